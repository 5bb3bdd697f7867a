//! `--new-only` compares what a secret is, also where the value that it goes into is not known yet.

use serde_json::{Value, json};

use crate::common::*;
use crate::planning::*;

fn update(before: &str, after: &str) -> String {
    let side = |text: &str, secret| parse(text.replace("SECRET", secret));
    plan(&[change("acme_widget.main", "update", side(before, PASSWORD), side(after, OTHER_PASSWORD))])
}

#[test]
fn a_new_value_is_a_rotation_only_under_the_same_name_and_user() {
    let document = |inner: Value| json!({"body": inner.to_string()});
    for attributes in [
        json!({"username": "WHO", "password": "SECRET"}),
        json!({"env": [{"name": "WHO_PASSWORD", "value": "SECRET"}]}),
        json!({"login": [{"server": "WHO", "password": "SECRET"}]}),
        json!({"login": [{"team": "WHO", "password": "SECRET"}]}),
        json!({"arguments": ["--WHO-password", "SECRET"]}),
        json!({"body": "postgres://WHO:SECRET@db/app"}),
        json!({"body": "postgres://app:SECRET@WHO/app"}),
        json!({"body": "Server=db;User Id=WHO;Password=SECRET"}),
        json!({"body": "DB_USER=WHO\nDB_PASSWORD=SECRET\n"}),
        json!({"body": "WHO_PASSWORD=SECRET"}),
        json!({"body": "[WHO]\nregion = north\npassword = SECRET\n"}),
        json!({"body": "WHO:\n  password: SECRET\n"}),
        document(json!({"WHO": {"password": "SECRET"}})),
        document(json!({"users": [{"name": "WHO", "password": "SECRET"}]})),
    ] {
        let of = |who| attributes.to_string().replace("WHO", who);
        let status =
            |after: String| Sandbox::new().tfscrub("--new-only").stdin(update(&of("alice"), &after)).run().status;
        assert_eq!([status(of("alice")), status(of("bob"))], [0, 1], "{attributes}");
    }
}

#[test]
fn a_rotation_stays_one_beside_other_edits() {
    let before = json!({"body": "deploy --release 1 --password SECRET", "keys": [{"at": "2025", "token": "SECRET"}]});
    let after = json!({"body": "deploy --release 22 --password SECRET", "keys": [{"at": "2026", "token": "SECRET"}]});
    piped("--new-only", update(&before.to_string(), &after.to_string()), 0);
}

#[test]
fn another_kind_of_credential_in_the_same_place_is_new() {
    let token = |end: &str| format!("{}_Zk3Vb8Qm2Lx9Rr4Tn7Wc5Yd1Hs6Jf0Pg{end}", "ghr");
    let replacing = |before: &str, after: &str| {
        plan(&[change("aws_db_instance.main", "update", json!({"password": before}), json!({"password": after}))])
    };
    piped("--new-only", replacing(PASSWORD, &token("8aKe")), 1);
    piped("--new-only", replacing(&token("3uMo"), &token("8aKe")), 0);
}

#[test]
fn a_secret_that_is_not_known_yet_is_new_for_another_user() {
    let replacing = |user: &str| {
        let before = json!({"user": "alice", "secret": PASSWORD});
        let mut replaced = change("aws_iam_access_key.main", "update", before, json!({"user": user}));
        replaced["change"]["after_unknown"] = json!({"secret": true});
        plan(&[replaced])
    };
    piped("--new-only", replacing("alice"), 0);
    piped("--new-only", replacing("bob"), 1);
}

/// `terraform_data.app.input` is `before` today, and is planned to be something unknown that has `references`.
fn json_reading(references: &[&str], before: Value) -> String {
    let stored = json!({"password": OTHER_PASSWORD, "address": "db"});
    let mut app = change("terraform_data.app", "update", json!({"input": before}), json!({}));
    app["change"]["after_unknown"] = json!({"input": true});
    let mut plan = parse(plan(&[change("aws_db_instance.main", "no-op", stored.clone(), stored), app]));
    plan["variables"] = json!({"db": {"value": {"password": PASSWORD, "host": "db"}}});
    let block = json!({"address": "terraform_data.app", "expressions": {"input": {"references": references}}});
    plan["configuration"] = json!({"root_module": {"resources": [block]}});
    plan.to_string()
}

#[track_caller]
fn assert_arrives(plan: impl AsRef<[u8]>) {
    let scan = piped("--new-only -f json", plan, 1);
    assert_eq!(scan.places(), set(["terraform_data.app.input"]));
    assert!(scan.findings().iter().all(|finding| finding["pending"] == true && finding["new"] == true));
    assert_hidden(&scan.all(), PASSWORD);
}

#[test]
fn the_references_of_the_json_show_a_secret_on_its_way() {
    for references in [&["var.db.password", "var.db"][..], &["var.db"], &["aws_db_instance.main.password"]] {
        assert_arrives(json_reading(references, json!("none")));
    }
    for harmless in [&["var.db.host", "var.db"][..], &["aws_db_instance.main.address"], &["aws_db_instance.main"]] {
        piped("--new-only", json_reading(harmless, json!("none")), 0);
    }
}

#[test]
fn a_secret_that_the_attribute_held_or_that_replaces_its_namesake_is_not_new() {
    let reading = |before: String| json_reading(&["var.db.password", "var.db"], json!(before));
    piped("--new-only", reading(format!("use {PASSWORD}")), 0);
    piped("--new-only", reading("DB_PASSWORD=Hn4Kq8Wz2Lp6Vc".into()), 0);
    assert_arrives(reading("API_TOKEN=Hn4Kq8Wz2Lp6Vc".into()));
    let both = ["var.db.password", "aws_db_instance.main.password"];
    assert_arrives(json_reading(&both, json!(format!("password={PASSWORD}"))));
}

fn saved_reading(expression: &str) -> PlanFile {
    let source = format!(
        "locals {{\n db = merge(var.db, {{ port = 1 }})\n api_key = \"{OTHER_PASSWORD}\"\n}}\n\
         resource \"terraform_data\" \"app\" {{\n input = {expression}\n}}\n"
    );
    PlanFile::of(&source).variable("db", json!({"password": PASSWORD, "host": "db"}))
}

#[test]
fn a_saved_plan_shows_it_through_locals_and_in_literals() {
    let plan = |expression: &str| saved_reading(expression).creating("terraform_data.app", UNKNOWN).zip();
    for expression in [
        "\"${local.db.password}@${uuid()}\"",
        "jsonencode([local.db, uuid()])",
        "\"${zipmap([\"name\", \"login\"], [uuid(), jsondecode(local.api_key).token]).login}\"",
        "join(\"\", [local.api_key, uuid()])",
        "\"postgres://app:Hn4Kq8Wz2Lp6Vc@${uuid()}/app\"",
        "jsonencode({ password = \"Hn4Kq8Wz2Lp6Vc\", id = uuid() })",
        "\"Server=${uuid()};User Id=app;Password=Hn4Kq8Wz2Lp6Vc;\"",
        "base64encode(<<-E\n  export DB_HOST=${uuid()}\n  export DB_PASSWORD=Hn4Kq8Wz2Lp6Vc\n  E\n)",
    ] {
        assert_arrives(plan(expression));
    }
    for harmless in [
        "\"${local.db.host}:${uuid()}\"",
        "\"${zipmap([\"name\", \"login\"], [uuid(), jsondecode(local.api_key).token]).name}\"",
        "bcrypt(local.db.password)",
        "local.api_key == \"\" ? uuid() : 1",
        "\"DB_PASSWORD=${uuid()}\"",
        "\"DB_PASSWORD=prefix-${uuid()}\"",
        "\"DB_PASSWORD=${uuid()}-suffix9\"",
        "\"PASSWORD=$(fetch --id ${uuid()})\"",
        "\"postgres://app:${uuid()}@db/app\"",
        "\"arn:aws:secretsmanager:${uuid()}:secret:app-Hn4Kq8\"",
        "\"Authorization: Bearer ${uuid()}\"",
        "replace(uuid(), \"password=\", \"nothing9\")",
    ] {
        piped("--new-only", plan(harmless), 0);
    }
}

#[test]
fn a_variable_that_was_not_set_gives_its_default() {
    let declaration = format!("variable \"token\" {{ default = \"{PASSWORD}\" }}");
    let plan = saved_reading("[var.token, uuid()]").member("tfconfig/m-/variables.tf", &declaration);
    assert_arrives(plan.creating("terraform_data.app", UNKNOWN).zip());
}

#[test]
fn a_known_field_does_not_make_its_unknown_neighbour_new() {
    let sides = [json!({"input": {"a": PASSWORD, "b": "old"}}), json!({"input": {"a": PASSWORD, "b": UNKNOWN}})];
    let plan = |b: &str| {
        saved_reading(&format!("{{ a = var.db.password, b = {b} }}")).change("terraform_data.app", UPDATE, &sides)
    };
    piped("--new-only", plan("uuid()").zip(), 0);
    let copied = piped("--new-only -f json", plan("\"${var.db.password}${uuid()}\"").zip(), 1);
    assert_eq!(copied.places(), set(["terraform_data.app.input.b"]));
}

#[test]
fn only_a_saved_plan_shows_that_a_data_source_is_new_and_the_json_says_so() {
    let values = json!({"type": "SecureString", "value": PASSWORD});
    let mut read = resource("aws_ssm_parameter", "key", values.clone());
    read["mode"] = json!("data");
    let with_it = state(&[read]);
    let saved = |previous: &str| PlanFile::of("").member("tfstate", &with_it).member("tfstate-prev", previous).zip();
    piped("--new-only", saved(&state(&[])), 1);
    assert!(!piped("--new-only", saved(&with_it), 0).stderr.contains("data source"));

    let mut shown = parse(plan(&[]));
    let listed =
        json!({"address": "data.aws_ssm_parameter.key", "mode": "data", "type": "aws_ssm_parameter", "values": values});
    shown["prior_state"] = json!({"values": {"root_module": {"resources": [listed]}}});
    assert_contains(&piped("--new-only", shown.to_string(), 0).stderr, &["data.aws_ssm_parameter.key", "saved plan"]);
}
