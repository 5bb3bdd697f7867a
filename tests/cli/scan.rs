use std::collections::BTreeSet;

use serde_json::json;

use crate::common::*;

#[test]
fn show_json_on_stdin_reports_the_database_password() {
    assert_contains(&piped("", fixture("app/show.json"), 1).stdout, &["aws_db_instance.main.password", "password_wo"]);
}

#[test]
fn a_state_without_secrets_is_clean() {
    assert!(piped("scan - -f json", fixture("clean/terraform.tfstate"), 0).findings().is_empty());
}

#[test]
fn every_place_in_the_application_is_found_and_no_other() {
    let expected = set([
        "aws_db_instance.main.password",
        "aws_ecs_task_definition.api.container_definitions",
        "aws_iam_access_key.deploy.secret",
        "aws_iam_access_key.deploy.ses_smtp_password_v4",
        "aws_secretsmanager_secret_version.broker.secret_string",
        "aws_ssm_parameter.webhook.value",
        "data.aws_ssm_parameter.webhook.value",
        "module.service[\"cart\"].random_password.session.result",
        "module.service[\"pay.v2\"].random_password.session.result",
        "output.broker_password.value",
        "random_password.broker.result",
        "terraform_data.safe.input.door.phrase",
        "terraform_data.safe.output.door.phrase",
        "tls_private_key.api.private_key_openssh",
        "tls_private_key.api.private_key_pem",
        "tls_private_key.api.private_key_pem_pkcs8",
        "tls_self_signed_cert.api.private_key_pem",
    ]);
    assert_eq!(piped("-f json", fixture("app/terraform.tfstate"), 1).places(), expected);
}

#[test]
fn every_engine_and_view_gives_the_same_findings() {
    let findings = |name| -> BTreeSet<_> {
        let describe = |finding| ["address", "attribute", "rule", "severity"].map(|key| text(finding, key).to_owned());
        piped("-f json", fixture(name), 1).findings().iter().map(describe).collect()
    };
    let expected = findings("app/terraform.tfstate");
    for name in ["app/terraform-1.5.tfstate", "app/tofu.tfstate", "app/show.json"] {
        assert_eq!(findings(name), expected, "{name}");
    }
}

#[test]
fn every_value_that_holds_a_known_secret_has_a_finding_that_points_at_it() {
    let secrets = fixture_secrets();
    for name in DOCUMENTS {
        let pointers = piped("-f json", fixture(name), 1).distinct("pointer");
        let document = parse(fixture(name));
        assert!(pointers.iter().all(|pointer| document.pointer(pointer).is_some()), "{name}");
        let mut holders = BTreeSet::new();
        for (pointer, value) in leaves(&document) {
            if value.as_str().is_some_and(|value| secrets.iter().any(|secret| value.contains(secret))) {
                holders.insert(pointer);
            }
        }
        assert!(!holders.is_empty(), "{name}");
        assert_eq!(&holders - &pointers, set([]), "{name}");
    }
}

#[test]
fn a_finding_has_the_documented_fields() {
    let input = state(&[database("main", PASSWORD)]);
    let outcome = piped("-f json --stdin-name prod/terraform.tfstate", &input, 1);
    let (report, finding) = (outcome.json(), &outcome.secrets()[0]);
    assert_eq!((&report["version"], &report["errors"]), (&json!(1), &json!([])));
    assert!(report["key_id"].is_string() && report["summary"].is_object());
    let expected = json!({
        "source": "prod/terraform.tfstate",
        "pointer": "/resources/0/instances/0/attributes/password",
        "line": input.lines().position(|line| line.contains(PASSWORD)).unwrap() + 1,
        "address": "aws_db_instance.main",
        "attribute": "password",
        "rule": "aws-db-instance-password",
        "severity": "high",
        "pending": false,
    });
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&finding[key], value, "{key}");
    }
    assert_eq!(text(finding, "fingerprint").len(), 32);
    assert!(!text(finding, "remedy").is_empty());
}

#[test]
fn fingerprints_depend_on_the_key_which_is_random_unless_given() {
    let sandbox = Sandbox::new();
    sandbox.write("s", state(&[database("main", PASSWORD)]));
    let with = |key| sandbox.tfscrub("s -f json").key(key).exits(1).distinct("fingerprint");
    let without = || sandbox.tfscrub("s -f json").exits(1).distinct("fingerprint");
    assert_eq!(with("one"), with("one"));
    assert_ne!(with("one"), with("two"));
    assert_ne!(without(), without());
}

#[test]
fn a_password_has_one_fingerprint_alone_and_inside_a_url() {
    let password = "made/up@Hq52:vLx83";
    let url = widget(json!({"endpoint": format!("postgres://app:{}@db.example.com/app", percent(password))}));
    let alone = piped("-f json", state(&[database("main", password)]), 1);
    assert_eq!(piped("-f json", state(&[url]), 1).distinct("fingerprint"), alone.distinct("fingerprint"));
}

#[test]
fn the_threshold_decides_the_status() {
    for (threshold, status) in [("low", 1), ("medium", 1), ("high", 1), ("critical", 0)] {
        piped(&format!("--fail-on {threshold}"), state(&[database("main", PASSWORD)]), status);
    }
    let plain = state(&[resource(
        "aws_ssm_parameter",
        "zone",
        json!({"name": "/zone", "type": "String", "value": "eu-west-1"}),
    )]);
    piped("", &plain, 0);
    piped("--fail-on low", &plain, 1);
}

#[test]
fn a_string_parameter_is_a_secret_if_its_name_says_so() {
    let attributes = json!({"name": "/app/db_password", "type": "String", "value": PASSWORD});
    let outcome = piped("-f json", state(&[resource("aws_ssm_parameter", "db", attributes)]), 1);
    assert_eq!(outcome.places(), set(["aws_ssm_parameter.db.value"]));
}

#[test]
fn a_plan_is_read_in_every_section() {
    let mut plan = parse(fixture("app/update-plan.json"));
    plan["added_in_future"] = json!({"note": plan["variables"]["db_password"]["value"]});
    let pointers = piped("-f json", plan.to_string(), 1).distinct("pointer");
    for section in [
        "variables",
        "planned_values",
        "resource_changes",
        "resource_drift",
        "prior_state",
        "configuration",
        "added_in_future",
    ] {
        assert!(pointers.iter().any(|pointer| pointer.starts_with(&format!("/{section}/"))), "{section}");
    }
}

#[test]
fn a_secret_that_a_plan_does_not_know_yet_is_pending() {
    let findings = piped("-f json", fixture("app/create-plan.json"), 1).secrets();
    let pending = |address| &findings.iter().find(|finding| finding["address"] == address).unwrap()["pending"];
    assert_eq!(pending("aws_iam_access_key.deploy"), true);
    assert_eq!(pending("aws_db_instance.main"), false);
}

#[test]
fn a_saved_plan_gives_all_that_its_json_does() {
    let saved = piped("-f json", fixture("app/plan.bin"), 1);
    assert!(saved.distinct("member").is_superset(&set(["tfplan", "tfstate", "tfstate-prev"])));
    assert!(saved.distinct("member").iter().any(|member| member.ends_with("main.tf")));
    assert!(
        saved
            .distinct("fingerprint")
            .is_superset(&piped("-f json", fixture("app/update-plan.json"), 1).distinct("fingerprint"))
    );
}

#[test]
fn backend_credentials_are_found() {
    for name in ["backend/plan.bin", "backend/backend.tfstate"] {
        assert_eq!(piped("-f json", fixture(name), 1).places(), set(["backend.s3.secret_key"]), "{name}");
    }
}

#[test]
fn a_deposed_object_has_its_own_address() {
    for name in ["deposed/terraform.tfstate", "deposed/show.json"] {
        let places = Vec::from_iter(piped("-f json", fixture(name), 1).places());
        assert_eq!(places.len(), 2);
        assert!(places[0].starts_with("random_password.admin (deposed object "));
        assert_eq!(places[1], "random_password.admin.result");
    }
}

#[test]
fn legacy_states_and_flat_attributes_are_read() {
    let places = piped("-f json", fixture("v3/terraform.tfstate"), 1).places();
    assert!(
        places
            .is_superset(&set(["random_password.admin[1].result", "module.network.random_id.tunnel.keepers.password"]))
    );
    let flat = state(&[database("main", PASSWORD)]).replace("\"attributes\"", "\"attributes_flat\"");
    assert_eq!(piped("-f json", flat, 1).places(), set(["aws_db_instance.main.password"]));
}

#[test]
fn encrypted_files_are_protected_and_fail_nothing() {
    for name in ["encrypted/terraform.tfstate", "encrypted/plan.bin"] {
        let summary = &piped("-f json", fixture(name), 0).json()["summary"];
        assert_eq!((&summary["protected"], &summary["scanned"]), (&json!(1), &json!(0)));
    }
}

#[test]
fn a_folder_is_scanned_by_content_whatever_git_ignores() {
    let (sandbox, secret) = (Sandbox::repository(), state(&[database("main", PASSWORD)]));
    let found = ["a/terraform.tfstate.backup", "a/errored.tfstate", "b/notes.txt", ".terraform/terraform.tfstate"];
    for name in found.into_iter().chain([".git/old.tfstate", "a/.terraform/providers/x.tfstate"]) {
        sandbox.write(name, &secret);
    }
    sandbox.write(".gitignore", "*\n").write("package.json", r#"{"name": "app", "version": "1.0.0"}"#);
    let outcome = sandbox.tfscrub(". -f json").exits(1);
    assert_eq!(outcome.distinct("source"), set(found));
    assert_eq!(outcome.json()["summary"]["passed_over"], 2);
}

#[test]
fn globs_choose_the_files() {
    let (sandbox, secret) = (Sandbox::new(), state(&[database("main", PASSWORD)]));
    sandbox.write("prod/a.tfstate", &secret).write("prod/b.json", &secret).write("test/c.tfstate", &secret);
    let sources = |options| sandbox.tfscrub(&format!(". -f json {options}")).exits(1).distinct("source");
    assert_eq!(sources("--exclude test/**"), set(["prod/a.tfstate", "prod/b.json"]));
    assert_eq!(sources("--include *.tfstate"), set(["prod/a.tfstate", "test/c.tfstate"]));
}

#[test]
fn help_completions_and_the_manual_are_printed() {
    assert_contains(&piped("--help", "", 0).stdout, &["Examples:", "Exit status"]);
    assert_contains(&piped("man", "", 0).stdout, &[".TH", "REDACT"]);
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert_contains(&piped(&format!("completions {shell}"), "", 0).stdout, &["new-only"]);
    }
}

#[test]
fn a_record_of_a_remote_backend_is_not_taken_for_its_state() {
    let sandbox = Sandbox::new();
    let initialise = |folder: &str, backend: &str| {
        let record = json!({"version": 3, "serial": 1, "lineage": "a", "backend": {"type": backend, "config": {}}});
        sandbox.write(&format!("{folder}/.terraform/terraform.tfstate"), record.to_string());
        sandbox.tfscrub(". -f json").exits(0).json()["warnings"].to_string()
    };
    assert_eq!(initialise("a", "local"), "[]");
    assert_contains(&initialise("b", "s3"), &["b/.terraform/terraform.tfstate holds only", "terraform state pull"]);
    assert_contains(&initialise("c", "gcs"), &["and 1 more"]);
}
