//! `redact` and `hash`.

use serde_json::{Value, json};

use crate::common::*;

fn attributes(copy: &Outcome, resource: usize) -> Value {
    copy.json()["resources"][resource]["instances"][0]["attributes"].clone()
}

fn copies_hold_no_secret_and_scan_clean(command: &str) {
    let secrets = fixture_secrets();
    for name in DOCUMENTS {
        let copy = piped(command, fixture(name), 0);
        secrets.iter().for_each(|secret| assert_hidden(&copy.all(), secret));
        assert_eq!(piped("-f json", &copy.stdout, 0).places(), set([]), "{name}");
    }
}

#[test]
fn redacted_copies_are_clean() {
    copies_hold_no_secret_and_scan_clean("redact");
}

#[test]
fn hashed_copies_are_clean() {
    copies_hold_no_secret_and_scan_clean("hash");
}

#[test]
fn copies_of_structure_alone_are_clean() {
    copies_hold_no_secret_and_scan_clean("redact --all");
}

#[test]
fn only_reported_values_change() {
    for name in DOCUMENTS {
        let (reported, copy) =
            (piped("-f json", fixture(name), 1).distinct("pointer"), piped("redact", fixture(name), 0).json());
        for (pointer, value) in leaves(&parse(fixture(name))) {
            assert!(reported.contains(&pointer) || copy.pointer(&pointer) == Some(&value), "{name} {pointer}");
        }
    }
}

#[test]
fn every_other_byte_survives() {
    let odd = r#"{"z":   12345678901234567890123.10, "a": "\u003c\/\u00e9", "n":1E+2}"#;
    let input =
        state(&[widget(json!("HERE")), database("main", PASSWORD)]).replace("\"HERE\"", odd).replace("\n  ", "\r\n\t");
    assert_eq!(piped("redact", &input, 0).stdout, input.replace(PASSWORD, REDACTED));
}

#[test]
fn a_clean_state_and_a_copy_are_copied_unchanged() {
    let copy = piped("redact", fixture("app/update-plan.json"), 0).stdout;
    for input in [fixture_text("clean/terraform.tfstate"), copy] {
        assert_eq!(piped("redact", &input, 0).stdout, input);
    }
}

#[test]
fn a_marked_number_becomes_null() {
    let copy = piped("redact", fixture("app/create-plan.json"), 0).json();
    assert_eq!(copy["variables"]["unlock"]["value"], json!({"phrase": REDACTED, "pin": null}));
}

#[test]
fn a_copy_of_a_plan_is_labelled_and_a_copy_of_a_state_keeps_its_serial() {
    assert!(piped("redact", fixture("app/update-plan.json"), 0).json()["tfscrub"].is_object());
    let copy = piped("redact", state(&[database("main", PASSWORD)]), 0).json();
    assert_eq!((&copy["serial"], copy.get("tfscrub")), (&json!(7), None));
}

#[test]
fn an_encoded_value_loses_only_its_secret() {
    let script = |secret| format!("#!/bin/sh\nexport DB_PASSWORD={secret}\nexec app\n");
    let containers = |secret| json!([{"name": "api", "environment": [{"name": "TOKEN", "value": secret}]}]).to_string();
    let input =
        state(&[widget(json!({"script": base64(gzip(script(PASSWORD))), "containers": containers(OTHER_PASSWORD)}))]);
    let copy = attributes(&piped("redact", input, 0), 0);
    assert_eq!(gunzip(&unbase64(text(&copy, "script"))), script(REDACTED));
    assert_eq!(copy["containers"], containers(REDACTED));
}

#[test]
fn all_hides_every_string_but_structure() {
    let copy = piped("redact --all", fixture("app/update-plan.json"), 0).stdout;
    for value in ["db.t4g.micro", "mail.example.com", "/orders/webhook", "front office", "us-east-1"] {
        assert!(fixture_text("app/update-plan.json").contains(value), "{value}");
        assert_hidden(&copy, value);
    }
    let outline = |plan: Value| -> Vec<_> {
        let changes = plan["resource_changes"].as_array().unwrap();
        changes.iter().map(|change| (change["address"].clone(), change["change"]["actions"].clone())).collect()
    };
    assert_eq!(outline(parse(copy)), outline(parse(fixture("app/update-plan.json"))));
}

#[test]
fn equal_secrets_hash_alike_and_long_ones_differ_by_their_last_byte() {
    let token = |last| format!("{}{last}", &PASSWORD.repeat(103)[..2047]);
    let copy =
        piped("hash", state(&[database("a", &token('1')), database("b", &token('2')), database("c", &token('1'))]), 0);
    let [a, b, c] = [0, 1, 2].map(|index| text(&attributes(&copy, index), "password").to_owned());
    assert_ne!(a, b);
    assert_eq!(a, c);
    let digits = a.strip_prefix("TFSCRUB_HMAC_").unwrap();
    assert!(digits.len() == 32 && digits.bytes().all(|digit| digit.is_ascii_hexdigit()));
}

#[test]
fn a_hash_is_the_hmac_sha256_of_the_secret() {
    let copy = piped("hash", state(&[database("main", PASSWORD)]), 0);
    assert_eq!(attributes(&copy, 0)["password"], "TFSCRUB_HMAC_9e16640a2b45db8f155ebfa99e2c509e");
    assert_eq!(copy.stderr, "");
}

#[test]
fn hash_says_when_its_key_is_random() {
    let hash = || Sandbox::new().tfscrub("hash").stdin(state(&[database("main", PASSWORD)])).exits(0);
    assert_contains(&hash().stderr, &["TFSCRUB_HASH_KEY"]);
    assert_ne!(hash().stdout, hash().stdout);
}

#[test]
fn binary_and_encrypted_files_are_refused() {
    assert_contains(&piped("redact", fixture("app/plan.bin"), 2).stderr, &["show -json"]);
    assert_contains(&piped("redact", fixture("encrypted/terraform.tfstate"), 2).stderr, &["encrypted"]);
}

#[test]
fn a_copy_never_replaces_its_input() {
    let (sandbox, secret) = (Sandbox::new(), state(&[database("main", PASSWORD)]));
    sandbox.write("s", &secret);
    assert_contains(&sandbox.tfscrub("redact s -o ./s").exits(2).stderr, &["the output is the input"]);
    assert_eq!(sandbox.read("s"), secret);
}

#[test]
fn a_failure_leaves_the_output_as_it_was() {
    let sandbox = Sandbox::new();
    sandbox.write("out.json", "earlier");
    let failed = sandbox.tfscrub("redact -o out.json").stdin(&fixture("app/terraform.tfstate")[..5000]).exits(2);
    assert_contains(&failed.stderr, &["truncated"]);
    assert_eq!(sandbox.read("out.json"), "earlier");
    assert_eq!(sandbox.path("").read_dir().unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn output_files_are_private() {
    let sandbox = Sandbox::new();
    sandbox.write("s", state(&[database("main", PASSWORD)])).write("old", "").set_mode("old", 0o644);
    for (command, name, status) in [("redact", "new", 0), ("hash", "old", 0), ("scan", "report.json", 1)] {
        sandbox.tfscrub(&format!("{command} s -o {name}")).exits(status);
        assert_eq!(sandbox.mode(name), 0o600, "{command}");
    }
}

/// A state of a few megabytes is shared out between the cores, here with a secret and four kinds of copy at each end.
#[test]
fn a_large_state_gives_what_a_small_one_gives() {
    let copy = |name, secret: &str| {
        let note = format!("use {secret} here");
        let digest = hex::encode(<sha2::Sha256 as sha2::Digest>::digest(secret));
        let escaped = note.replace('-', "%2D");
        resource(
            "acme_widget",
            name,
            json!({"encoded": base64(&note), "plain": note, "escaped": escaped, "id": digest}),
        )
    };
    let with_padding = |resources: usize| {
        let filler =
            |number| resource("acme_filler", &format!("n{number}"), json!({"note": "plain words ".repeat(900)}));
        let mut all = vec![database("first", PASSWORD), copy("early", OTHER_PASSWORD)];
        all.extend((0..resources).map(filler));
        all.extend([copy("late", PASSWORD), database("last", OTHER_PASSWORD), database("again", PASSWORD)]);
        state(&all)
    };
    let found = |input: String| {
        let findings = piped("-f json", input, 1).findings();
        let fields = ["address", "attribute", "rule", "evidence", "severity", "fingerprint"];
        findings.iter().map(|finding| fields.map(|field| finding[field].clone())).collect::<Vec<_>>()
    };
    let in_small = found(with_padding(0));
    assert_eq!(in_small.iter().filter(|[_, _, _, evidence, ..]| evidence != "lint").count(), 3 + 2 * 4);
    assert_eq!(found(with_padding(250)), in_small);
    let redacted = piped("redact", with_padding(250), 0).stdout;
    assert_eq!(redacted.matches(&base64(format!("use {REDACTED} here"))).count(), 2);
}

#[test]
fn a_digest_is_hidden_inside_any_text() {
    let digest = hex::encode(<sha2::Sha256 as sha2::Digest>::digest(PASSWORD));
    let as_whole_value = state(&[database("main", PASSWORD), widget(json!({"note": digest}))]);
    assert!(piped("-f json", as_whole_value, 1).distinct("evidence").contains("digest"));
    let script = format!("#!/bin/sh\ncheck {digest}\n");
    for attributes in [
        json!({"note": format!("sha256:{digest}")}),
        json!({"note": format!("é {}", digest.to_uppercase())}),
        json!({"note": json!({"checksum": digest}).to_string()}),
        json!({"notes": {&digest: "in use"}}),
        json!({"note": base64(&script)}),
    ] {
        let input = state(&[database("main", PASSWORD), resource("acme_widget", "main", attributes)]);
        let findings = piped("-f json", &input, 1).findings();
        let in_widget = findings.iter().find(|finding| finding["address"] == "acme_widget.main").unwrap();
        assert_eq!(in_widget["severity"], "low");
        let copy = piped("redact", &input, 0).stdout;
        assert!(!copy.to_lowercase().contains(&digest) && !copy.contains(&base64(&script)), "{copy}");
    }
}
