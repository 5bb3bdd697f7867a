//! Up to Terraform 1.0, a saved plan has the parts of each address, and before that the providers' checksums too.

use serde_json::json;

use crate::common::*;
use crate::planning::*;

#[test]
fn a_saved_plan_of_terraform_0_12_gives_what_its_json_gives() {
    let places = piped("-f json", fixture("old_plan/plan.bin"), 1).places();
    assert_eq!(places, piped("-f json", fixture("old_plan/plan.json"), 1).places());
    let expected = set([
        "module.team.random_password.user[\"build.bot\"].result",
        "random_password.admin[0].result",
        "random_password.admin[1].result",
    ]);
    assert_eq!(places, expected);
    let new = piped("--new-only -f json", fixture("old_plan/plan.bin"), 1);
    assert_eq!(new.places(), set(["random_password.admin[1].result"]));
}

#[test]
fn the_parts_of_a_data_sources_address_bring_its_rule_to_bear() {
    const IS_DATA_SOURCE: [u8; 2] = [2 << 3, 1];
    let change = [&[1 << 3, CREATE], &dynamic(2, &json!({"secret_string": "quiet7harbour"}))[..]].concat();
    let parts =
        [IS_DATA_SOURCE.into(), field(3, "aws_secretsmanager_secret_version"), field(4, "main"), field(9, change)];
    let scan = piped("-f json", PlanFile::of("").with(3, parts.concat()).zip(), 1);
    assert_eq!(scan.places(), set(["data.aws_secretsmanager_secret_version.main.secret_string"]));
}

#[test]
fn a_previous_address_is_not_reported_as_a_value() {
    let address = "aws_db_instance.main[\"quiet7harbour\"]";
    for previous in [address, "aws_db_instance.old[\"quiet7harbour\"]"] {
        let change = resource_change(address, CREATE, &[json!({"password": "quiet7harbour"})], &[]);
        let scan = piped("-f json", PlanFile::of("").with(3, [change, field(14, previous)].concat()).zip(), 1);
        assert_hidden(&scan.stdout, "quiet7harbour");
        assert!(scan.places().iter().all(|place| !place.contains("other")), "{:?}", scan.places());
    }
}

#[test]
fn an_old_plans_json_says_among_its_planned_values_that_an_output_is_sensitive() {
    for sensitive in [true, false] {
        let mut input = parse(plan(&[]));
        input["output_changes"] = json!({"password": {"actions": ["create"], "after": "quiet7harbour"}});
        input["planned_values"] = json!({"outputs": {"password": {"sensitive": sensitive, "value": "quiet7harbour"}}});
        let scan = piped("-f json", input.to_string(), 1);
        assert_eq!(scan.findings().iter().any(|finding| finding["rule"] == "output-not-sensitive"), !sensitive);
    }
}
