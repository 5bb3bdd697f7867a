//! Whether a copy is hidden does not depend on how severe its original is rated.

use serde_json::{Value, json};

use crate::common::*;

fn marked(kind: &str, name: &str, attribute: &str, value: &str) -> Value {
    let mut resource = resource(kind, name, json!({attribute: value}));
    resource["instances"][0]["sensitive_attributes"] = json!([[{"type": "get_attr", "value": attribute}]]);
    resource
}

/// An instance whose key is `key`, with a secret of its own so that reports name it.
fn keyed(key: &str, attributes: Value) -> Value {
    let mut resource = widget(attributes);
    resource["instances"][0]["index_key"] = json!(key);
    resource["instances"][0]["attributes"]["password"] = json!(OTHER_PASSWORD);
    resource
}

/// Checks every command that shows a state or its names. `log` is a line for `mask` with the secret in it.
#[track_caller]
fn assert_hidden_everywhere(state: &str, secret: &str, log: &str) {
    let sandbox = Sandbox::new();
    sandbox.write("s", state).tfscrub("keygen -o key").exits(0);
    for format in FORMATS {
        let report = sandbox.tfscrub(&format!("s --verbose -f {format}")).exits(1).all();
        assert_contains(&report, &["widget"]);
        assert_hidden(&report, secret);
    }
    for command in ["redact s", "redact --all s", "hash s", "seal -i key s"] {
        let copy = sandbox.tfscrub(command).key("k").exits(0).stdout;
        assert_eq!(parse(&copy)["resources"][1]["type"], "acme_widget", "{command}");
        assert_hidden(&copy, secret);
    }
    let masked = sandbox.tfscrub("mask --from s").stdin(log).exits(0).stdout;
    assert_eq!(masked, log.replace(secret, REDACTED));
}

#[cfg(feature = "backend")]
#[test]
fn a_vouched_password_is_a_secret_whatever_it_looks_like() {
    let passwords = [
        "7730194465820193",
        "green-otter-desk-17",
        "Autumn2031@shop.com",
        "/Autumn/2031",
        "data.Autumn31",
        "Qe4${v}Lo9%{w}",
    ];
    for password in passwords {
        for holder in [database("main", password), resource("random_password", "main", json!({"result": password}))] {
            let copies =
                keyed(password, json!({"note": format!("connect app -p{password} now"), "tags": {password: "x"}}));
            let state = state(&[holder, copies]);
            assert_hidden_everywhere(&state, password, &format!("-p{password} now\n"));
            let places = piped("-f json", &state, 1).places();
            assert_eq!(
                places.iter().filter(|place| place.contains(".main.") || place.ends_with("note")).count(),
                2,
                "{places:?}"
            );
        }
    }
}

#[cfg(feature = "backend")]
#[test]
fn a_short_password_is_hidden_where_it_is_a_whole_value_or_key() {
    for password in ["Jq5%wZ", "otter", "k9!", "8203"] {
        let copies = json!({"note": password, "list": [password], "document": json!({"a": password}).to_string()});
        let state = state(&[database("main", password), keyed(password, copies)]);
        assert_hidden_everywhere(&state, &format!("\"{password}\""), "no secret\n");
        assert_hidden(&piped("--verbose", &state, 1).stdout, password);
        let log = format!("  + note = \"{password}\"\n");
        let masked = Sandbox::new().write("s", &state).tfscrub("mask --from s").stdin(&log).exits(0).stdout;
        assert_eq!(masked, log.replace(password, REDACTED));
    }
    let state = state(&[database("main", "otter"), widget(json!({"tags": {"otter": "1"}, "note": "spotter otters"}))]);
    let copy = parse(piped("redact", state, 0).stdout);
    let expected = json!({"tags": {"TFSCRUB_REDACTED_0": "1"}, "note": "spotter otters"});
    assert_eq!(copy["resources"][1]["instances"][0]["attributes"], expected);
}

#[cfg(feature = "backend")]
#[test]
fn a_copy_of_a_marked_value_is_hidden_but_does_not_fail_the_gate() {
    for value in ["Autumn2031@shop.com", "orders-reader", "207361945508", "10.44.3.17", "db7.corp.example.net"] {
        let holder = marked("terraform_data", "main", "owner", value);
        let note = json!({"note": format!("connect {value} now")});
        assert_hidden_everywhere(
            &state(&[holder.clone(), keyed(value, note.clone())]),
            value,
            &format!("as {value}.\n"),
        );
        let findings = piped("-f json", state(&[holder, widget(note)]), 0).findings();
        assert_eq!(Vec::from_iter(findings.iter().map(|finding| text(finding, "evidence"))), ["mark", "copy"]);
    }
}

#[cfg(feature = "backend")]
#[test]
fn a_word_in_a_secret_store_is_hidden_elsewhere() {
    let payload = json!({"door": "green-otter-desk", "token": PASSWORD}).to_string();
    let holder = resource("aws_secretsmanager_secret_version", "main", json!({"secret_string": payload}));
    let state = state(&[holder, keyed("a", json!({"note": "say green-otter-desk"}))]);
    assert_hidden_everywhere(&state, "green-otter-desk", "say green-otter-desk\n");
}

#[test]
fn a_common_marked_value_leaves_its_look_alikes_alone() {
    for value in ["admin", "us-east-1", "westeurope", "postgres", "5432", "true", "0.0.0.0/0", "1.15.5", "default"] {
        let others = json!({"a": value, "b": format!("in {value} now"), "tags": {value: "x"}});
        let state = state(&[marked("terraform_data", "main", "owner", value), widget(others.clone())]);
        let copy = parse(piped("redact", state, 0).stdout);
        assert_eq!(copy["resources"][0]["instances"][0]["attributes"]["owner"], REDACTED);
        assert_eq!(copy["resources"][1]["instances"][0]["attributes"], others);
    }
}

#[cfg(feature = "backend")]
#[test]
fn a_password_that_is_also_one_of_terraforms_words_leaves_the_structure_whole() {
    let sandbox = Sandbox::new();
    sandbox.tfscrub("keygen -o key").exits(0);
    for word in ["terraform", "resources", "managed", "string", "password", "acme_widget", "main", "hashicorp", "value"]
    {
        let typed = json!({"input": {"value": {"a": "b"}, "type": ["object", {"a": "string"}]}});
        let state = state(&[database("main", word), widget(typed)]);
        sandbox.write("s", &state);
        for command in ["redact s", "seal -i key s"] {
            let copy = parse(sandbox.tfscrub(command).exits(0).stdout);
            assert_eq!(copy["resources"][1]["instances"], parse(&state)["resources"][1]["instances"].clone(), "{word}");
            assert_ne!(copy["resources"][0]["instances"][0]["attributes"]["password"], word);
        }
        assert_eq!(piped("-f json", &state, 1).places(), set(["aws_db_instance.main.password"]), "{word}");
    }
}

#[cfg(feature = "backend")]
#[test]
fn a_state_can_be_sealed_to_a_recipient_that_it_marks() {
    let sandbox = Sandbox::new();
    let recipient = sandbox.tfscrub("keygen -o key").exits(0).stdout;
    let state = state(&[marked("terraform_data", "main", "input", recipient.trim())]);
    let sealed = sandbox.tfscrub("seal -i key").stdin(&state).exits(0).stdout;
    assert_eq!(sandbox.tfscrub("unseal -i key").stdin(sealed).exits(0).stdout, state);
}

#[test]
fn an_indented_or_wrapped_copy_is_replaced_whole() {
    let secret = "first Hq52 line\nsecond vLx83 line";
    let copies = json!({
        "indented": "#!/bin/sh\nrun '\n    first Hq52 line\r\n    second vLx83 line' now",
        "joined": "run first Hq52 line second vLx83 line now",
        "wrapped": format!("run {}\n  {} now", &PASSWORD[..9], &PASSWORD[9..]),
    });
    let state = state(&[database("a", secret), widget(copies), database("b", PASSWORD)]);
    let expected = json!({
        "indented": format!("#!/bin/sh\nrun '\n    {REDACTED}' now"),
        "joined": format!("run {REDACTED} now"),
        "wrapped": format!("run {REDACTED} now"),
    });
    assert_eq!(parse(piped("redact", state, 0).stdout)["resources"][1]["instances"][0]["attributes"], expected);
}

#[test]
fn a_digit_password_is_hidden_where_it_became_a_number() {
    let state = state(&[database("main", "7730194465820193"), widget(json!({"size": 7730194465820193u64}))]);
    assert_eq!(
        parse(piped("redact", state, 0).stdout)["resources"][1]["instances"][0]["attributes"],
        json!({"size": null})
    );
}

#[test]
fn text_that_an_xml_parser_skips_is_searched() {
    for content in [
        format!("<?php\ndefine('DB_PASSWORD', '{PASSWORD}');\n?>\n"),
        format!("<?php $db_password = '{PASSWORD}'; ?>\n<html><p>Hello</p></html>"),
        format!("<?xml version=\"1.0\"?><a><?login password=\"{PASSWORD}\"?><b>1</b></a>"),
        format!("<!DOCTYPE a [<!ENTITY db_password \"{PASSWORD}\">]><a>1</a>"),
        format!("<a>1</a><!-- password={PASSWORD} -->"),
        format!("<!-- <password>{PASSWORD}</password> -->"),
    ] {
        let state = state(&[widget(json!({"page": content}))]);
        assert_eq!(piped("redact", &state, 0).stdout, state.replace(PASSWORD, REDACTED));
    }
}

#[test]
fn a_baseline_that_spells_out_a_key_which_is_now_hidden_still_holds() {
    let entry = json!({"source": "s", "address": "acme_widget.main[\"jsmith\"]", "attribute": "password", "rules": [], "secrets": 1});
    let sandbox = Sandbox::new();
    sandbox.write("baseline.json", json!({"version": 1, "entries": [entry]}).to_string());
    sandbox.write("s", state(&[marked("terraform_data", "main", "owner", "jsmith"), keyed("jsmith", json!({}))]));
    let outcome = sandbox.tfscrub("s --baseline baseline.json --verbose").exits(0).all();
    assert_contains(&outcome, &["1 allowed"]);
    assert_hidden(&outcome, "jsmith");
}

#[test]
fn encodings_of_either_byte_order_and_of_control_characters_are_hidden() {
    let big_endian = |text: &str| base64(text.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>());
    for (password, spelling) in [
        (PASSWORD, big_endian(PASSWORD)),
        (PASSWORD, big_endian(&format!("\u{feff}{PASSWORD}"))),
        ("Wk8x\u{7}Lm2Vw7rr", base64("Wk8x\u{7}Lm2Vw7rr")),
    ] {
        let state = state(&[database("main", password), keyed("a", json!({"note": spelling}))]);
        assert!(!piped("redact", &state, 0).stdout.contains(&spelling));
        let masked = Sandbox::new().write("s", state).tfscrub("mask --from s").stdin(&spelling).exits(0).stdout;
        assert_eq!(masked, REDACTED);
    }
}

#[cfg(feature = "backend")]
#[test]
fn the_digest_of_a_marked_value_with_white_space_around_it_is_hidden() {
    for value in ["green-otter-desk-17\n", " 83749261057 "] {
        let digest = hex::encode(<sha2::Sha256 as sha2::Digest>::digest(value));
        let state = state(&[marked("acme_thing", "a", "pin", value), keyed("a", json!({"note": digest}))]);
        assert_hidden_everywhere(&state, &digest, &format!("id={digest}\n"));
    }
}

#[test]
fn a_marked_word_stays_in_the_address_of_a_provider() {
    let mut holder = marked("acme_thing", "a", "owner", "hashicorp");
    holder["provider"] = json!("module.app.provider[\"registry.terraform.io/hashicorp/acme\"]");
    let copy = parse(piped("redact", state(&[holder.clone()]), 0).stdout);
    assert_eq!(copy["resources"][0]["provider"], holder["provider"]);
}

#[test]
fn mask_hides_all_of_a_password_that_has_another_in_it() {
    let longer = format!("{PASSWORD} and \"more\" Kt61");
    let state = state(&[database("one", PASSWORD), database("other", &longer)]);
    let masked = Sandbox::new().write("s", state).tfscrub("mask --from s").stdin(&longer).exits(0).stdout;
    assert_eq!(masked, REDACTED);
}

#[cfg(feature = "backend")]
#[test]
fn the_secret_part_of_a_credential_is_hidden_on_its_own() {
    for (credential, part) in [
        ("ADMIN=Falcon24x", "Falcon24x"),
        ("ADMIN=Fal24x", "Fal24x"),
        ("deploy:Falcon24x", "Falcon24x"),
        ("https://example.com/in/qWzRtYpLkJhGfDsA;v=2", "qWzRtYpLkJhGfDsA"),
    ] {
        let note = format!("sent {part} today");
        let state = state(&[marked("acme_store", "main", "token", credential), keyed("a", json!({"note": note}))]);
        assert_hidden_everywhere(&state, part, &note);
    }
}
