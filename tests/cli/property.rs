//! A secret under random nestings of encodings, in random documents.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::common::*;

#[derive(Clone, Copy, Debug)]
enum Layer {
    Json,
    Yaml,
    Xml,
    Env,
    Url,
    Base64,
    Base64Url,
    Gzip,
    Percent,
}

use Layer::*;

/// The layers that give their content a name.
const NAMING: [Layer; 5] = [Json, Yaml, Xml, Env, Url];
const LAYERS: [Layer; 9] = [Json, Yaml, Xml, Env, Url, Base64, Base64Url, Gzip, Percent];

impl Layer {
    /// The text before and after the content, which redaction must leave alone.
    fn frame(self, name: &str) -> (String, String) {
        let (before, after) = match self {
            Json => (format!("{{\"port\": 5432, \"{name}\": "), ", \"debug\": false}".into()),
            Yaml => (format!("service:\n  port: 5432\n  {name}: "), "\n  debug: false\n".into()),
            Xml => (format!("<service><port>5432</port><{name}>"), format!("</{name}></service>")),
            Env => (format!("PORT=5432\n{}=", name.to_uppercase()), "\nDEBUG=false\n".into()),
            Url if name == "password" => ("postgres://app:".into(), "@db.example.com/app".into()),
            Url => (format!("https://example.com/start?{name}="), "&page=2".into()),
            Base64 | Base64Url | Gzip | Percent => Default::default(),
        };
        (before, after)
    }

    fn wrap(self, name: &str, inner: &str) -> String {
        let content = match self {
            Json | Yaml | Env => json!(inner).to_string(),
            Xml => quick_xml::escape::escape(inner).into_owned(),
            Url | Percent => percent(inner),
            Base64 => base64(inner),
            Base64Url => URL_SAFE_NO_PAD.encode(inner),
            Gzip => base64(gzip(inner)),
        };
        let (before, after) = self.frame(name);
        before + &content + &after
    }

    fn open(self, name: &str, outer: &str) -> String {
        let (before, after) = self.frame(name);
        let content = outer.strip_prefix(&before).and_then(|rest| rest.strip_suffix(&after));
        let content = content.unwrap_or_else(|| panic!("the {self:?} around the secret changed: {outer}"));
        match self {
            Json | Yaml | Env => serde_json::from_str(content).unwrap(),
            Xml => quick_xml::escape::unescape(content).unwrap().into_owned(),
            Url | Percent => percent_encoding::percent_decode_str(content).decode_utf8().unwrap().into_owned(),
            Base64 => String::from_utf8(unbase64(content)).unwrap(),
            // Text with neither `-` nor `_` does not show its alphabet, nor a multiple of four its padding.
            Base64Url => {
                let content = content.trim_end_matches('=').replace('+', "-").replace('/', "_");
                String::from_utf8(URL_SAFE_NO_PAD.decode(content).unwrap()).unwrap()
            }
            Gzip => gunzip(&unbase64(content)),
        }
    }
}

/// Values that are no secrets, under names that suggest none.
fn bystander() -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        "[g-j0-9 é<&\"\\\\/\n]{0,24}".prop_map(Value::from),
        "[g-j ]{12,40}".prop_map(|words| base64(words).into()),
    ];
    scalar.prop_recursive(3, 16, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::btree_map("[g-j]{1,6}", inner, 0..4).prop_map(Value::from_iter),
        ]
    })
}

/// A document of the given kind around a resource's attributes, and the pointer to them.
fn document(kind: &str, attributes: Value, others: &[Value]) -> (Value, &'static str) {
    let resources = [&[widget(attributes.clone())], others].concat();
    match kind {
        "state" => (parse(state(&resources)), "/resources/0/instances/0/attributes"),
        "outputs" => {
            (parse(state_with_outputs(others, json!({"settings": {"value": attributes}}))), "/outputs/settings/value")
        }
        _ => {
            let mut changes = vec![change("acme_widget.main", "create", Value::Null, attributes)];
            changes.extend(others.iter().map(|other| {
                change("aws_db_instance.main", "create", Value::Null, other["instances"][0]["attributes"].clone())
            }));
            (parse(plan(&changes)), "/resource_changes/0/change/after")
        }
    }
}

/// Plants `secret` under `layers`, innermost first, and checks the scan, the reports and the redacted copy.
fn check(secret: &str, layers: &[(Layer, &str)], kind: &str, around: [Value; 2], others: &[Value], format: &str) {
    let planted = layers.iter().fold(secret.to_owned(), |inner, (layer, name)| layer.wrap(name, &inner));
    let [first, last] = around;
    let (original, base) = document(kind, json!({"first": first, "body": planted, "last": last}), others);
    let (input, pointer) = (original.to_string(), format!("{base}/body"));

    let report = piped("-f json", &input, 1);
    assert!(report.secrets().iter().any(|finding| finding["pointer"] == pointer), "not found in {planted}");
    for output in [report.all(), piped(&format!("-v -f {format}"), &input, 1).all()] {
        assert_hidden(&output, secret);
        assert_hidden(&output, &planted);
    }

    let redacted = piped("redact", &input, 0);
    assert_hidden(&redacted.all(), secret);
    let copy = redacted.json();
    let outer = copy.pointer(&pointer).unwrap().as_str().unwrap().to_owned();
    assert_eq!(layers.iter().rev().fold(outer, |outer, (layer, name)| layer.open(name, &outer)), REDACTED);
    for (place, value) in leaves(&original).into_iter().filter(|(place, value)| *place != pointer && value != secret) {
        assert_eq!(copy.pointer(&place), Some(&value), "{place}");
    }
}

const SECRET: &str = "[A-Z][a-z]{3}[0-9]{2}[A-Za-z0-9]{4,12}[-_+/=&<>!@#:\"' ]{0,2}[a-z][0-9][A-Z]";

fn layers() -> impl Strategy<Value = Vec<(Layer, &'static str)>> {
    prop::collection::vec((select(&LAYERS[..]), select(&["payload", "content", "extra"][..])), 0..5)
}

fn kind() -> impl Strategy<Value = &'static str> {
    select(&["state", "outputs", "plan"][..])
}

proptest! {
    // PROPTEST_CASES and PROPTEST_RNG_SEED widen the search.
    #![proptest_config(Config {
        cases: if std::env::var_os("PROPTEST_CASES").is_some() { Config::default().cases } else { 96 },
        rng_seed: if std::env::var_os("PROPTEST_RNG_SEED").is_some() { Config::default().rng_seed } else { RngSeed::Fixed(1) },
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Config::default()
    })]

    #[test]
    fn a_named_secret_is_found_and_removed_alone(
        secret in SECRET,
        naming in select(&NAMING[..]),
        outer in layers(),
        kind in kind(),
        around in [bystander(), bystander()],
        format in select(&FORMATS[..]),
    ) {
        check(&secret, &[&[(naming, "password")], &outer[..]].concat(), kind, around, &[], format);
    }

    #[test]
    fn a_copy_of_a_known_secret_is_found_and_removed_alone(
        secret in SECRET,
        layers in layers(),
        kind in kind(),
        around in [bystander(), bystander()],
        format in select(&FORMATS[..]),
    ) {
        check(&secret, &layers, kind, around, &[database("main", &secret)], format);
    }
}
