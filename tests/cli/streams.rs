//! Documents among the log lines of Terragrunt, of a CI wrapper and of `terraform test`.

use serde_json::{Value, json};

use crate::common::*;

fn plan_with(password: &str) -> String {
    plan(&[change("aws_db_instance.main", "create", Value::Null, json!({"password": password}))])
}

/// The source and the line of each secret.
fn found_in(stream: &str) -> Vec<(String, u64)> {
    let outcome = piped("-f json", stream, 1);
    assert_hidden(&outcome.all(), PASSWORD);
    let place = |finding: &Value| (text(finding, "source").to_owned(), finding["line"].as_u64().unwrap());
    outcome.secrets().iter().map(place).collect()
}

#[test]
fn each_plan_of_a_stream_is_scanned_redacted_and_learned() {
    let stream = format!("{}\r\n{{}}\r\n{}\r\n", plan_with(PASSWORD), plan_with(OTHER_PASSWORD));
    assert_eq!(found_in(&stream), [("stdin!1".into(), 1), ("stdin!2".into(), 3)]);

    let copy = piped("redact", &stream, 0).stdout;
    let passwords: Vec<_> =
        copy.lines().map(|line| parse(line)["resource_changes"][0]["change"]["after"]["password"].clone()).collect();
    assert_eq!(passwords, [REDACTED, REDACTED]);
    piped("scan", &copy, 0);

    let sandbox = Sandbox::new();
    sandbox.write("plans", &stream);
    let masked = sandbox.tfscrub("mask --from plans").stdin(format!("{PASSWORD} {OTHER_PASSWORD}")).exits(0);
    assert_eq!(masked.stdout, format!("{REDACTED} {REDACTED}"));
}

#[cfg(target_os = "linux")]
#[test]
fn the_copy_of_a_stream_replaces_an_earlier_copy_but_no_original() {
    let sandbox = Sandbox::new();
    let stream = format!("{}\n{}\n", plan_with(PASSWORD), plan_with(OTHER_PASSWORD));
    sandbox.write("plans", &stream).write("other", &stream);
    sandbox.tfscrub("redact plans -o other").exits(2);
    assert_eq!(sandbox.read("other"), stream);
    sandbox.tfscrub("redact plans -o copy").exits(0);
    sandbox.tfscrub("redact plans -o copy").exits(0);
}

#[test]
fn a_terragrunt_unit_gives_its_name() {
    let stream = format!(
        "12:00:00.000 INFO   [db] Downloading\n12:00:01.000 STDOUT [db] terraform: {}\n\
         \x1b[0;90m12:00:02.000\x1b[0m \x1b[0;97mSTDOUT\x1b[0m \x1b[0;38;5;66m[web/app] \x1b[0m\x1b[0;36mtofu: \x1b[0m{}\n\
         - Unit db\n\n❯❯ Run Summary  2 units  61ms\n   ────────────\n   Succeeded    2\n",
        plan_with(PASSWORD),
        plan_with(OTHER_PASSWORD)
    );
    assert_eq!(found_in(&stream), [("stdin!db".into(), 2), ("stdin!web/app".into(), 3)]);
}

#[test]
fn a_plan_among_the_setup_actions_lines_is_read_once() {
    let json = plan_with(PASSWORD);
    let log = format!(
        "[command]/opt/terraform-bin show -json plan\n{json}\n::debug::Terraform exited with code 0.\n\
         ::debug::stdout: {json}%0A\n::debug::exitcode: 0\n\n::set-output name=stdout::{json}%0A\n"
    );
    let with_times: String = log.lines().flat_map(|line| ["2026-01-02T03:04:05.1234567Z ", line, "\n"]).collect();
    for log in [log, with_times] {
        assert_eq!(found_in(&log), [("stdin".into(), 2)]);
        assert_eq!(piped("redact", &log, 0).stdout, piped("redact", &json, 0).stdout);
    }
}

#[test]
fn the_plans_and_states_of_a_test_run_are_read() {
    let record = |run: &str, key: &str, document: Value| json!({"@level": "info", "@testfile": "main.tftest.hcl", "@testrun": run, key: document, "type": key});
    let versions = |first: &str| json!({first: "1.2", "provider_format_version": "1.0"});
    let mut planned = versions("plan_format_version");
    planned["resource_changes"] = parse(plan_with(PASSWORD))["resource_changes"].clone();
    let mut applied = versions("state_format_version");
    applied["outputs"] = json!({"handle": {"sensitive": true, "value": OTHER_PASSWORD}});
    applied["root_module"] = json!({});
    let stream = format!(
        "{}\n{}\n{}\n",
        json!({"@level": "info", "@message": "Terraform 1.15.5", "type": "version"}),
        record("check", "test_plan", planned),
        record("create", "test_state", applied)
    );
    let expected = [("stdin!main.tftest.hcl/check".into(), 2), ("stdin!main.tftest.hcl/create".into(), 3)];
    assert_eq!(found_in(&stream), expected);
}

#[test]
fn a_stream_with_a_part_that_cannot_be_read_is_never_clean() {
    let (clean, secret) = (plan(&[]), plan_with(PASSWORD));
    let cut = &secret[..secret.len() - 2];
    let streams = [
        format!("{clean}\n{cut}\n"),
        format!("{clean}\n12:00:00.000 STDOUT [db] terraform: password = \"{PASSWORD}\"\n"),
        format!("{clean}\n::debug::stdout: {secret}\n"),
        format!("{clean}\n12:00:00.000 ERROR  [db] cannot parse {secret}\n"),
        format!("{clean}\n{}\n", json!({"password": PASSWORD})),
        format!("{clean}\n{}\n", json!({"@level": "info", "@message": secret})),
        format!("{clean}\n{}\n", secret.replace("\"1.2\"", "\"9.0\"")),
    ];
    for stream in streams {
        for command in ["--ignore-unknown", "redact"] {
            assert_hidden(&piped(command, &stream, 2).all(), PASSWORD);
        }
    }
}

#[test]
fn terragrunts_log_in_key_value_form() {
    let log = "time=2031-01-02T03:04:05Z level=info msg=The stack at /x will be processed in this order:\nGroup 1\n- Module /x/a";
    assert_eq!(found_in(&format!("{log}\n\n{}\n", plan_with(PASSWORD))), [("stdin".into(), 5)]);
}

#[test]
fn an_error_names_the_document_that_is_cut_short() {
    let whole = plan_with(PASSWORD);
    let error = piped("scan", format!("{whole}\n{whole}\n{}", &whole[..whole.len() / 2]), 2).all();
    assert!(error.contains("line 3") && error.contains("truncated"), "{error}");
}
