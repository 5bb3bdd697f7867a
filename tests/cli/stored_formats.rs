//! Files that users keep must open in every later release. Never regenerate `fixtures/formats/v1`.

use crate::common::*;

const KEY: &str = "version 1";

fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    for name in ["rules/acme.toml", "config.toml", "baseline.json", "report.json", "terraform.tfstate"] {
        sandbox.write(name, fixture(&format!("formats/v1/{name}")));
    }
    sandbox
}

#[test]
fn a_version_1_rule_file_opens() {
    let sandbox = project();
    sandbox.tfscrub("rules check --rules rules").exits(0);
    let rules = sandbox.tfscrub("terraform.tfstate --rules rules -f json").exits(1).distinct("rule");
    assert!(rules.is_superset(&set(["acme-door-code", "acme-token"])), "{rules:?}");
}

#[test]
fn a_version_1_configuration_opens() {
    let outcome = project().tfscrub("terraform.tfstate --config config.toml -f json").key(KEY).exits(0);
    assert_contains(&outcome.stdout, &["in the baseline", "exception: The door is a demonstration"]);
}

#[test]
fn a_version_1_baseline_opens_and_its_fingerprints_hold() {
    let sandbox = project();
    let scan = || sandbox.tfscrub("terraform.tfstate --baseline baseline.json").key(KEY);
    assert_eq!(scan().exits(0).stderr, "");
    sandbox.write("terraform.tfstate", sandbox.read("terraform.tfstate").replace(PASSWORD, OTHER_PASSWORD));
    scan().exits(1);
}

#[test]
fn a_version_1_report_opens_and_merges_with_a_new_one() {
    let sandbox = project();
    for format in FORMATS {
        assert_contains(
            &sandbox.tfscrub(&format!("report report.json -f {format}")).exits(1).stdout,
            &["terraform.tfstate"],
        );
    }
    sandbox.tfscrub("--stdin-name new -o new.json").key(KEY).stdin(state(&[database("main", PASSWORD)])).exits(1);
    let merged = sandbox.tfscrub("report report.json new.json -f json").exits(1);
    assert_eq!((merged.distinct("source").len(), merged.distinct("fingerprint").len()), (2, 1));
}
