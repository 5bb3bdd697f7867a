//! A build without the default features says which one a request needs.

use crate::common::*;

#[test]
fn each_missing_command_and_source_names_its_feature() {
    let sandbox = Sandbox::new();
    for command in ["fix", "seal", "unseal", "adopt", "run", "recover", "stand-in", "rekey", "keygen"] {
        // A file of that name must not turn the command into a scan that passes.
        sandbox.write(command, state(&[]));
        let status = if command == "run" { 125 } else { 2 };
        assert_contains(&sandbox.tfscrub(command).exits(status).stderr, &["feature `backend`"]);
    }
    assert_contains(&sandbox.tfscrub("help fix").exits(2).stderr, &["feature `backend`"]);
    for arguments in ["s3://states/", "hcp://acme", "mask --from gs://states/app"] {
        assert_contains(&sandbox.tfscrub(arguments).exits(2).stderr, &["feature `cloud`"]);
    }
}

#[test]
fn what_is_sealed_counts_as_protected_unless_a_key_is_given() {
    let sandbox = Sandbox::new();
    sandbox.write("plan.bin", fixture("formats/v1/sealed/plan.sealed"));
    assert_eq!(sandbox.tfscrub("plan.bin -f json").exits(0).json()["summary"]["protected"], 1);
    assert_contains(&sandbox.tfscrub("plan.bin -i key.txt").exits(2).stderr, &["feature `backend`"]);
}
