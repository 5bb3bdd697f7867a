//! What each command does with a sealed plan. Never regenerate the samples in `fixtures/formats/v1/sealed`.

use serde_json::json;

use crate::common::*;
use crate::keyring::keygen;

const OPENED: &str = "formats/v1/sealed/plan.bin";

/// `plan.bin` adds a database with a password. `harmful.bin` would apply a placeholder.
fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    let parts = fixture_text("formats/v1/sealed/identity.parts").replace('\n', "");
    sandbox.write("key.txt", format!("AGE-SECRET-KEY-{parts}"));
    sandbox.write("plan.bin", fixture("formats/v1/sealed/plan.sealed"));
    sandbox.write("harmful.bin", fixture("formats/v1/sealed/harmful-plan.sealed"));
    sandbox
}

#[test]
fn it_unseals_to_the_exact_bytes_whatever_happened_to_its_text() {
    let sandbox = project();
    let sealed = sandbox.read("plan.bin");
    let marked = format!("\u{feff}{}", sealed.replace('\n', "\r\n"));
    let utf_16 = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for form in [sealed.clone().into_bytes(), parse(&sealed).to_string().into_bytes(), marked.into_bytes(), utf_16] {
        sandbox.tfscrub("unseal -i key.txt -o opened.bin").stdin(form).exits(0);
        assert_eq!(std::fs::read(sandbox.path("opened.bin")).unwrap(), fixture(OPENED));
    }
}

#[test]
fn a_plan_replaces_a_plan_and_nothing_that_must_be_kept() {
    let sandbox = project();
    sandbox.write("notes.txt", "notes").write("empty.tfplan", "");
    for name in ["notes.txt", "empty.tfplan", "harmful.bin"] {
        sandbox.tfscrub(&format!("unseal plan.bin -i key.txt -o {name}")).exits(0);
        assert_eq!(std::fs::read(sandbox.path(name)).unwrap(), fixture(OPENED));
    }
    sandbox.write("state", state(&[])).write("terraform.tfstate", "").write("app.tflock", "{}");
    sandbox.write("recovery", fixture("formats/v1/sealed/recovery.sealed"));
    for name in ["state", "terraform.tfstate", "app.tflock", "recovery", "key.txt"] {
        let before = sandbox.read(name);
        let refusal = sandbox.tfscrub(&format!("unseal plan.bin -i key.txt -o {name}")).exits(2);
        assert_contains(&refusal.stderr, &["the plan would overwrite it"]);
        assert_eq!(sandbox.read(name), before);
    }
}

#[test]
fn no_report_or_copy_replaces_it_and_it_cannot_be_redacted() {
    let sandbox = project();
    for command in ["scan", "redact"] {
        let refusal = sandbox.tfscrub(&format!("{command} -o plan.bin")).stdin(state(&[])).exits(2);
        assert_contains(&refusal.stderr, &["it is a sealed plan"]);
    }
    for command in ["redact", "hash"] {
        let refusal = sandbox.tfscrub(&format!("{command} plan.bin")).exits(2);
        assert_contains(&refusal.stderr, &["it is a sealed plan", "terraform show -json"]);
    }
}

#[test]
fn with_the_key_its_secrets_are_accepted_and_the_guard_still_fails() {
    let sandbox = project();
    for mode in ["", "--new-only"] {
        let scan = sandbox.tfscrub(&format!("plan.bin -i key.txt -f json {mode}")).exits(0);
        assert_hidden(&scan.all(), PASSWORD);
        assert!(!scan.stdout.contains("seal the state"));
        let report = scan.json();
        assert_eq!(report["accepted"][0]["accepted"], "sealed");
        assert_eq!(report["accepted"][0]["address"], "aws_db_instance.main");
        assert_eq!((&report["sources"][0]["outcome"], &report["warnings"]), (&json!("sealed-plan"), &json!([])));

        let guard = sandbox.tfscrub(&format!("harmful.bin -f json {mode}"));
        let guard = guard.env("TFSCRUB_IDENTITY", &sandbox.read("key.txt")).exits(1);
        assert_eq!(guard.distinct("rule"), set(["scrubbed-value-applied"]));
    }
}

#[test]
fn without_the_key_it_is_protected() {
    let sandbox = project();
    let scan = sandbox.tfscrub(". -f json").exits(0).json();
    assert_eq!((&scan["summary"]["protected"], &scan["warnings"]), (&json!(2), &json!([])));
    assert_contains(&sandbox.tfscrub("harmful.bin --new-only").exits(0).all(), &["the guard could not be applied"]);
    keygen(&sandbox, "other");
    assert_contains(&sandbox.tfscrub("plan.bin -i other.txt").exits(0).all(), &["warning", "cannot open it"]);
}

#[test]
fn a_key_is_loaded_only_for_a_sealed_plan() {
    let sandbox = project();
    sandbox.write("clean.tfstate", state(&[widget(json!({"size": "small"}))]));
    assert_eq!(sandbox.tfscrub("clean.tfstate -i absent.txt").exits(0).stderr, "");
    assert_contains(&sandbox.tfscrub("plan.bin -i absent.txt").exits(2).all(), &["cannot load the key"]);
}

#[test]
fn damage_is_an_error_with_or_without_the_key() {
    let sandbox = project();
    let sealed = sandbox.read("plan.bin");
    for (damaged, message) in [
        (sealed[..sealed.len() / 2].to_owned(), "INCOMPLETE"),
        (sealed[..35].to_owned(), "INCOMPLETE"),
        (sealed.replace("\"ciphertext\": \"", "\"ciphertext\": \"AAAA"), "damaged"),
        (sealed.replace("\"checksum\"", &format!("\"password\": \"{PASSWORD}\", \"checksum\"")), "damaged"),
        (sealed.replace("tfscrub-plan-1", "tfscrub-plam-1"), "damaged"),
        (sealed.replace("tfscrub-plan-1", "tfscrub-plan-2"), "upgrade tfscrub"),
    ] {
        sandbox.write("artifacts/output", damaged);
        for key in ["", "-i key.txt"] {
            let scan = sandbox.tfscrub(&format!("artifacts --ignore-unknown {key}")).exits(2);
            assert_contains(&scan.all(), &[message]);
            assert_hidden(&scan.all(), PASSWORD);
        }
    }
}

#[test]
fn mask_needs_the_key_and_passes_nothing_on_without_it() {
    let sandbox = project();
    let mask = |key| sandbox.tfscrub(&format!("mask --from plan.bin {key}")).stdin(format!("is {PASSWORD}\n"));
    assert_eq!(mask("-i key.txt").exits(0).stdout, format!("is {REDACTED}\n"));
    let refusal = mask("").exits(2);
    assert_eq!(refusal.stdout, "");
    assert_contains(&refusal.stderr, &["it is sealed", "--identity"]);
}

#[test]
fn a_scan_without_the_key_hides_nothing_from_a_journal_or_a_merged_report() {
    let sandbox = project();
    sandbox.git(&["init"]);
    sandbox.commit();
    sandbox.git(&["rm", "harmful.bin"]);
    sandbox.commit();
    sandbox.tfscrub(". --history --resume journal -o without.json").key("test key").exits(0);
    sandbox.tfscrub(". --history --resume journal -o with.json -i key.txt").key("test key").exits(1);
    for order in ["without.json with.json", "with.json without.json"] {
        let merged = sandbox.tfscrub(&format!("report {order} -f json")).key("test key").exits(1);
        assert_eq!(merged.distinct("rule"), set(["scrubbed-value-applied"]));
        assert_eq!(merged.json()["summary"]["protected"], 2);
    }
}
