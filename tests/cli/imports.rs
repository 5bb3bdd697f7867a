//! A secret that one input marks is found in the others of the same scan.

use serde_json::{Value, json};

use crate::common::*;

const RULE: &str = "secret-from-other-input";

fn producer() -> String {
    let outputs = json!({
        "handle": {"value": PASSWORD, "type": "string", "sensitive": true},
        "build": {"value": OTHER_PASSWORD, "type": "string"},
    });
    state_with_outputs(&[], outputs)
}

fn consumer() -> String {
    let outputs = json!({"value": {"handle": PASSWORD, "build": OTHER_PASSWORD}, "type": ["map", "string"]});
    let mut remote = resource("terraform_remote_state", "network", json!({"outputs": outputs}));
    remote["mode"] = json!("data");
    state(&[remote, widget(json!({"body": base64(format!("start {PASSWORD}"))}))])
}

#[track_caller]
fn assert_traced(outcome: &Outcome, source: &str) {
    let copies: Vec<Value> = outcome.secrets().into_iter().filter(|finding| finding["rule"] == RULE).collect();
    let attributes: Vec<_> =
        copies.iter().map(|finding| (text(finding, "source"), text(finding, "attribute"))).collect();
    assert_eq!(attributes, [(source, "outputs.handle"), (source, "body")]);
    assert_hidden(&outcome.all(), PASSWORD);
}

#[test]
fn an_output_is_traced_into_the_state_that_reads_it_and_on_from_there() {
    let sandbox = Sandbox::new();
    sandbox.write("app.tfstate", consumer()).write("network.tfstate", producer());
    sandbox.tfscrub("app.tfstate").exits(0);
    for inputs in [".", "app.tfstate network.tfstate", "network.tfstate app.tfstate"] {
        let outcome = sandbox.tfscrub(&format!("-f json {inputs}")).exits(1);
        assert_traced(&outcome, "app.tfstate");
        assert_eq!(outcome.json()["summary"]["scanned"], 2);
    }
}

#[test]
fn a_pipe_is_not_read_twice() {
    let sandbox = Sandbox::new();
    sandbox.write("network.tfstate", producer());
    assert_traced(&sandbox.tfscrub("-f json - network.tfstate").stdin(consumer()).exits(1), "stdin");
    #[cfg(unix)]
    assert_traced(&sandbox.tfscrub("-f json /dev/stdin network.tfstate").stdin(consumer()).exits(1), "/dev/stdin");
}

#[test]
fn the_documents_of_one_stream_are_traced_into_each_other() {
    assert_traced(&piped("-f json", consumer() + &producer(), 1), "stdin!1");
    assert_hidden(&piped("redact", consumer() + &producer(), 0).stdout, PASSWORD);
}

#[test]
fn old_versions_are_traced_with_and_without_a_journal() {
    let sandbox = Sandbox::repository();
    sandbox.write("app.tfstate", consumer()).write("network.tfstate", producer()).commit();
    assert_traced(&sandbox.tfscrub("--history -f json").exits(1), "app.tfstate");
    sandbox.write("app.tfstate", state(&[])).commit();
    let journal = Sandbox::new();
    for _ in 0..2 {
        let scan = sandbox.tfscrub("--history -f json --resume").more_arguments([journal.path("journal")]);
        assert_traced(&scan.env("TFSCRUB_HASH_KEY", "made-up").exits(1), "app.tfstate");
    }
    assert_hidden(&journal.read("journal"), OTHER_PASSWORD);
}

#[test]
fn the_table_lists_a_secret_under_its_original() {
    let sandbox = Sandbox::new();
    sandbox.write("app.tfstate", consumer()).write("network.tfstate", producer());
    let table = sandbox.tfscrub(".").exits(1).stdout;
    assert!(table.contains("[marked-sensitive]") && !table.contains(&format!("[{RULE}]")), "{table}");
}
