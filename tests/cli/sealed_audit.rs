//! What an audit says about sealed states.

use serde_json::{Value, json};

use crate::common::*;
use crate::keyring::keygen;

/// Seals `plain` at `name`, for the identity in `keys`.
fn seal(sandbox: &Sandbox, keys: &Sandbox, name: &str, plain: &str) {
    sandbox.write(name, keys.tfscrub("seal -i key.txt").stdin(plain).exits(0).stdout);
}

fn statuses(report: &Value) -> Vec<String> {
    let status = |secret: &Value| format!("{} {}", text(&secret["origin"], "address"), text(secret, "status"));
    report["secrets"].as_array().unwrap().iter().map(status).collect()
}

#[test]
fn a_key_tells_a_live_secret_from_a_retired_one_even_after_the_state_has_moved() {
    let keys = Sandbox::new();
    keygen(&keys, "key");
    for new_name in ["old.tfstate", "moved.tfstate"] {
        let sandbox = Sandbox::repository();
        sandbox
            .write("old.tfstate", state(&[database("kept", PASSWORD), database("retired", OTHER_PASSWORD)]))
            .commit();
        sandbox.git(&["rm", "old.tfstate"]);
        seal(&sandbox, &keys, new_name, &state(&[database("kept", PASSWORD)]));
        sandbox.commit();
        let without_key = sandbox.tfscrub("--history -f json").exits(1).json();
        assert_eq!(statuses(&without_key), ["aws_db_instance.kept unknown", "aws_db_instance.retired unknown"]);

        let with_key = sandbox.tfscrub("--history -f json -i").more_arguments([keys.path("key.txt")]).exits(1);
        assert_hidden(&with_key.all(), PASSWORD);
        let expected = ["aws_db_instance.kept current", "aws_db_instance.retired history-only"];
        assert_eq!(statuses(&with_key.json()), expected);
        let holders = with_key.json()["secrets"][0]["states"].as_array().unwrap().clone();
        assert!(holders.iter().any(|holder| holder["source"] == new_name && holder["sealed"] == true));
        let table = sandbox.tfscrub("--history -i").more_arguments([keys.path("key.txt")]).exits(1).stdout;
        assert!(table.contains("[[rotated]]") && !table.contains("tfscrub fix"), "{table}");
        keys.write("report.json", &with_key.stdout);
        assert_eq!(statuses(&keys.tfscrub("report report.json -f json").exits(1).json()), expected);
    }
}

#[test]
fn require_sealed_fails_a_plain_state_and_other_recipients() {
    let (sandbox, keys) = (Sandbox::new(), Sandbox::new());
    let (recipient, stranger) = (keygen(&keys, "key"), keygen(&keys, "other"));
    let configure = |key: &str| _ = sandbox.write(".tfscrub.toml", format!("[seal]\nrecipients = [\"{key}\"]\n"));
    let rules =
        |status| sandbox.tfscrub(". --require-sealed --fail-on critical -f json").exits(status).distinct("rule");
    seal(&sandbox, &keys, "sealed.tfstate", &state(&[database("main", PASSWORD)]));
    sandbox.write("encrypted.tfstate", fixture("encrypted/terraform.tfstate"));
    sandbox.write(
        ".terraform/terraform.tfstate",
        json!({"version": 3, "serial": 1, "lineage": "a", "backend": {"config": {}}}).to_string(),
    );
    assert_contains(
        &sandbox.tfscrub(". --require-sealed").exits(0).all(),
        &["no recipients are configured", &recipient],
    );

    configure(&recipient);
    assert_eq!(rules(0), set([]));
    configure(&stranger);
    assert_eq!(rules(1), set(["state-has-other-recipients"]));
    configure(&recipient);
    for plain in [state(&[]), state(&[widget(json!({}))])] {
        sandbox.write("plain.tfstate", plain);
        assert_eq!(rules(1), set(["state-not-sealed"]));
        assert_contains(&sandbox.tfscrub(". --require-sealed").exits(1).stdout, &["1 other serious finding"]);
        assert_contains(&sandbox.tfscrub(". --require-sealed -f csv").exits(1).stdout, &["not-sealed"]);
        sandbox.tfscrub(".").exits(0);
    }
}

#[test]
fn mask_learns_the_secrets_of_a_sealed_state_only_with_its_key() {
    let keys = Sandbox::new();
    keygen(&keys, "key");
    seal(&keys, &keys, "sealed.tfstate", &state(&[database("main", PASSWORD)]));
    let log = format!("saw {PASSWORD}\n");
    let masked = keys.tfscrub("mask --from sealed.tfstate -i key.txt").stdin(&log).exits(0);
    assert_eq!(masked.stdout, format!("saw {REDACTED}\n"));
    let refused = keys.tfscrub("mask --from sealed.tfstate").stdin(&log).exits(2);
    assert_contains(&refused.all(), &["it is sealed", "--identity"]);
    assert_hidden(&refused.all(), PASSWORD);
}
