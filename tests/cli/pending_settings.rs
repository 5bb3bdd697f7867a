//! A marked value that is not known yet fails the gate, unless the plan shows that it is made of settings.

use serde_json::json;

use crate::common::*;
use crate::planning::*;

const CLUSTER: &str = "azurerm_kubernetes_cluster.main";
const MACHINE: &str = "azurerm_linux_virtual_machine.main";

/// True if something at `address` fails the gate, both with and without `--new-only`.
#[track_caller]
fn fails(plan: PlanFile, address: &str) -> bool {
    let plan = plan.change(CLUSTER, CREATE, &[json!({"id": UNKNOWN, "kube_config": UNKNOWN})]).zip();
    let [in_scan, in_gate] = ["-f json", "--new-only -f json"].map(|arguments| {
        let findings = piped(arguments, &plan, 1).findings();
        findings.iter().any(|finding| finding["address"] == address && finding["severity"] != "low")
    });
    assert_eq!(in_scan, in_gate);
    in_scan
}

fn sensitive_output(name: &str, expression: &str) -> PlanFile {
    sensitive_output_planned_as(name, expression, &json!(UNKNOWN))
}

fn sensitive_output_planned_as(name: &str, expression: &str, planned: &serde_json::Value) -> PlanFile {
    const IS_SENSITIVE: [u8; 2] = [3 << 3, 1];
    let change = [&[1 << 3, CREATE], &dynamic(2, planned)[..]].concat();
    let source = format!("output \"{name}\" {{\n  value = {expression}\n  sensitive = true\n}}\n");
    let hook = "resource \"acme_hook\" \"main\" {\n  name = var.name\n  port = 443\n  endpoint = local.target\n  ingress {\n    host = local.target\n  }\n}\n";
    PlanFile::of(&(source + hook)).with(4, [field(1, name), field(2, change), IS_SENSITIVE.into()].concat())
}

#[test]
fn a_sensitive_output_is_judged_by_what_it_reads() {
    for (name, expression, expected) in [
        ("host", "CLUSTER.kube_config[0].host", false),
        ("authority", "CLUSTER.kube_config.0.cluster_ca_certificate", false),
        ("main", "CLUSTER.id", false),
        ("login_server", "acme_widget.main.phrase", false),
        ("main", "acme_widget.main[*].public_ip", false),
        ("host", "CLUSTER.kube_config[0].password", true),
        ("host", "CLUSTER.kube_config[0]", true),
        ("main_password", "CLUSTER.id", true),
        ("main", "acme_widget.main.phrase", true),
        ("main", "acme_token.main.id", true),
        ("main", "random_id.main.id", true),
        ("access_key", "aws_iam_access_key.main.id", false),
        ("access_key", "aws_iam_access_key.main.secret", true),
        ("access_key", "yandex_iam_service_account_static_access_key.main.access_key", false),
        ("access_key", "yandex_iam_service_account_static_access_key.main.secret_key", true),
        ("access_key", "acme_store.main.access_key", true),
        ("storage_key", "azurerm_storage_account.main.primary_access_key", true),
        ("db_secret", "aws_secretsmanager_secret.main.arn", false),
        ("db_secret", "\"${aws_secretsmanager_secret.main.arn} swordfish\"", true),
        ("db_secret", "local.passwords.arn", true),
        ("cookie_key", "random_id.main.hex", true),
        ("main", "\"Server=${acme_widget.main.fqdn};User ID=${var.username};Encrypt=true\"", false),
        ("main", "\"Server=${acme_widget.main.fqdn};Password=${var.username}\"", true),
        ("main", "\"run --password ${var.username} ${CLUSTER.id}\"", true),
        ("main", "\"postgres://app:swordfish@${acme_widget.main.fqdn}\"", true),
        ("main", "\"${CLUSTER.id} qWzRtYpLkJhGfDsA\"", true),
        ("main", "\"postgres://${var.username}:***@${acme_widget.main.fqdn}\"", false),
        ("main", "\"postgres://${var.username}:**swordfish@${acme_widget.main.fqdn}\"", true),
        ("main", "\"${uuid()}${CLUSTER.id}\"", true),
        ("main", "\"${file(\"phrase.txt\")} ${CLUSTER.id}\"", true),
        ("main", "\"${CLUSTER.id}:${sensitive(\"swordfish\")}\"", true),
        ("main", "\"${CLUSTER.id}:k3j4h5g6f7d8\"", true),
        ("main", "join(\":\", [CLUSTER.id, \"purple-monkey-dishwasher\"])", true),
        ("main", "\"${CLUSTER.id}:${each.key}\"", true),
        ("main", "terraform_data.main.output.endpoint", true),
        ("main", "acme_hook.main.endpoint", true),
        ("main", "acme_hook.main.ingress[0].fqdn", false),
        ("main", "acme_hook.main.ingress[0].host", true),
        ("main", "acme_hook.main.ingress[0].phrase", true),
        ("main", "terraform_data.main.output[0].endpoint", true),
        ("main", "[acme_hook.main.name, acme_hook.main.arn]", false),
        ("main", "\"${CLUSTER.id} ABCD-1234-EFGH-5678\"", true),
        ("main", "jsonencode({ id = CLUSTER.id, pin = 48291736 })", true),
        ("main", "uuid()", true),
        ("main", "sensitive(aws_sqs_queue.main.url)", false),
        ("main", "aws_db_instance.main.master_user_secret[0].secret_arn", false),
        ("main", "acme_heartbeat.main.url", true),
        ("main", "\"${acme_hook.main.arn}:${acme_hook.main.port}\"", false),
        ("main", "\"Run: ssh ${var.username}@${acme_widget.main.fqdn}\"", false),
        ("main", "\"ssh ${var.username}:${var.size}@${acme_widget.main.fqdn}\"", true),
        ("main", "join(\"@\", [var.size, acme_widget.main.fqdn])", true),
        ("cluster_certificate_authority_data", "acme_widget.main.phrase", false),
        ("main", "\"${CLUSTER.id}${sensitive(var.username)}\"", true),
        ("main", "\"${file(\"phrase\")}@${CLUSTER.id}\"", true),
    ] {
        let plan = sensitive_output(name, &expression.replace("CLUSTER", CLUSTER));
        assert_eq!(fails(plan, &format!("output.{name}")), expected, "{name} = {expression}");
    }
}

#[test]
fn a_start_up_script_is_judged_by_what_goes_into_it() {
    for (input, expected) in [
        ("azurerm_network_interface.main.private_ip_address", false),
        ("values(azurerm_network_interface.main)[*].private_ip_address", false),
        ("[var.size, CLUSTER.id]", false),
        ("[var.phrase, CLUSTER.id]", true),
        ("{ password = \"swordfish\", id = CLUSTER.id }", true),
        ("\"postgres://app:${var.size}@${CLUSTER.id}\"", true),
        ("[var.admin_password, CLUSTER.id]", true),
        ("CLUSTER.kube_config[0].password", true),
        ("acme_widget.main.phrase", true),
    ] {
        let script =
            format!("base64encode(templatefile(\"init.sh\", {{ input = {} }}))", input.replace("CLUSTER", CLUSTER));
        let plan = PlanFile::of(&format!(
            "resource \"azurerm_linux_virtual_machine\" \"main\" {{\n  custom_data = {script}\n}}\n"
        ))
        .variable("size", json!("large"))
        .variable("admin_password", json!("quiet7harbour"))
        .change(MACHINE, CREATE, &[json!({"custom_data": UNKNOWN})]);
        assert_eq!(fails(plan, MACHINE), expected, "{input}");
    }
}

#[test]
fn a_plans_json_does_not_show_the_literals_beside_an_id() {
    let mut input = parse(plan(&[]));
    input["output_changes"] = json!({"main": {"actions": ["create"], "after_unknown": true, "after_sensitive": true}});
    let expression = json!({"references": ["acme_widget.main.id", "acme_widget.main"]});
    input["configuration"] =
        json!({"root_module": {"outputs": {"main": {"expression": expression, "sensitive": true}}}});
    piped("--new-only", input.to_string(), 1);
}

#[test]
fn a_stores_entry_is_judged_by_its_name_and_by_what_goes_into_it() {
    for (label, fields, expected) in [
        ("cache", "engine = \"valkey\"", false),
        ("cache_password", "engine = \"valkey\"", true),
        ("cache", "auth_token = \"swordfish\"", true),
        ("cache", "extra = local.password", true),
        ("cache", "extra = var.extra", true),
        ("cache", "extra = aws_elasticache_replication_group.main.auth_token", true),
    ] {
        let address = format!("aws_secretsmanager_secret_version.{label}");
        let value = format!(
            "jsonencode({{ host = aws_elasticache_replication_group.main.primary_endpoint_address, {fields} }})"
        );
        let source = format!(
            "locals {{\n  password = \"swordfish\"\n}}\n\
             resource \"aws_secretsmanager_secret_version\" \"{label}\" {{\n  secret_string = {value}\n}}\n"
        );
        let plan =
            PlanFile::of(&source).change(&address, CREATE, &[json!({"secret_id": UNKNOWN, "secret_string": UNKNOWN})]);
        assert_eq!(fails(plan, &address), expected, "{label}: {fields}");
    }
}

#[test]
fn one_of_several_marked_blocks_is_told_from_the_others_by_its_name() {
    const ADDRESS: &str = "acme_environment.main";
    for (unknown, other_name, expected) in [
        ("acme_role.main.arn", "\"Batch\"", false),
        ("tostring(acme_role.main.arn)", "\"Batch\"", false),
        ("\"${var.environment}-${acme_role.main.name}\"", "\"Batch\"", false),
        ("acme_widget.main.phrase", "\"Batch\"", true),
        ("sensitive(\"swordfish${acme_role.main.arn}\")", "\"Batch\"", true),
        ("acme_role.main.arn", "\"Extra\"", true),
        ("acme_role.main.arn", "var.name", true),
    ] {
        let blocks = [("\"Extra\"", unknown), (other_name, "acme_widget.main.phrase")]
            .map(|(name, value)| format!("  setting {{\n    name = {name}\n    value = {value}\n  }}\n"));
        let after = json!({"setting": [{"name": "Extra", "value": UNKNOWN}]});
        let plan = PlanFile::of(&format!("resource \"acme_environment\" \"main\" {{\n{}}}\n", blocks.concat()))
            .variable("environment", json!("staging"))
            .with(3, resource_change(ADDRESS, CREATE, &[after], &path(4, "setting")));
        assert_eq!(fails(plan, ADDRESS), expected, "{unknown} beside {other_name}");
    }
}

#[test]
fn a_stores_entry_that_is_named_as_a_list_of_settings() {
    const ADDRESS: &str = "aws_ssm_parameter.main";
    for (name, expected) in [("/shop/allowed_cidrs", false), ("/shop/db_hosts", false), ("/shop/db_urls", true)] {
        let after = json!({"name": name, "type": "SecureString", "value": UNKNOWN});
        assert_eq!(fails(PlanFile::of("").change(ADDRESS, CREATE, &[after]), ADDRESS), expected, "{name}");
    }
}

#[test]
fn a_saved_plan_names_a_new_entry_by_its_label() {
    for (label, expected) in [("container_image", false), ("main", true)] {
        let address = format!("aws_secretsmanager_secret_version.{label}");
        let after = json!({"secret_id": UNKNOWN, "secret_string": "amazon/aws-cli:latest"});
        assert_eq!(fails(PlanFile::of("").change(&address, CREATE, &[after]), &address), expected, "{label}");
    }
}

#[test]
fn a_variable_with_a_neutral_name_is_judged_by_its_value() {
    for (expression, value, expected) in [
        ("var.extra", json!("westeurope"), false),
        ("var.extra", json!("swordfish"), true),
        ("var.extra", json!(48_291_736), true),
        ("var.extra", json!("4821"), true),
        ("var.extra", json!({"log_level": "verbose", "retries": 3, "tls": true}), false),
        ("var.extra", json!({"log_level": "verbose", "phrase": "swordfish"}), true),
        ("var.extra", json!({"app_user": "k3j4h5g6f7d8"}), true),
        ("var.extra", json!({"admin_pin": 4829}), true),
        ("var.extra.log_level", json!({"log_level": "verbose", "phrase": "swordfish"}), false),
    ] {
        let plan = sensitive_output("main", &format!("jsonencode([{expression}, {CLUSTER}.id])"));
        assert_eq!(fails(plan.variable("extra", value.clone()), "output.main"), expected, "{expression}: {value}");
    }
}

#[test]
fn a_kubeconfig_that_runs_a_program_to_log_in() {
    let program = "exec:\n      apiVersion: client.authentication.k8s.io/v1beta1\n      command: aws\n      \
                   args:\n      - eks\n      - get-token\n      - --cluster-name\n      - ${aws_eks_cluster.main.name}";
    for (authority, login, expected) in [
        ("aws_eks_cluster.main.certificate_authority[0].data", program, false),
        ("google_container_cluster.main.master_auth[0].cluster_ca_certificate", program, false),
        ("google_container_cluster.main.master_auth[0].client_key", program, true),
        ("aws_eks_cluster.main.certificate_authority[0].data", "token: ${aws_eks_cluster.main.id}", true),
    ] {
        let kubeconfig = format!(
            "<<EOT\napiVersion: v1\nclusters:\n- cluster:\n    certificate-authority-data: ${{{authority}}}\n    \
             server: ${{aws_eks_cluster.main.endpoint}}\n  name: main\nusers:\n- name: main\n  user:\n    {login}\nEOT"
        );
        assert_eq!(fails(sensitive_output("kubeconfig", &kubeconfig), "output.kubeconfig"), expected, "{kubeconfig}");
    }
}

#[test]
fn a_mark_on_a_block_also_covers_references_and_what_the_provider_fills_in() {
    const ADDRESS: &str = "acme_service.main";
    let reference = "secret_key_ref {\n secret = acme_widget.main.phrase\n }";
    for (written, planned, expected) in [
        ("name = \"data\"", json!({"size_gb": UNKNOWN}), false),
        ("name = \"data\"", json!({"password": UNKNOWN}), true),
        ("size_gb = acme_widget.main.phrase", json!({"size_gb": UNKNOWN}), true),
        ("inner {\n }", json!({"inner": [{"size_gb": UNKNOWN}]}), false),
        ("inner = acme_widget.main.phrase", json!({"inner": [{"size_gb": UNKNOWN}]}), true),
        (reference, json!({"secret_key_ref": [{"secret": UNKNOWN}]}), false),
        ("value_from {\n }", json!({"value_from": [{"password": UNKNOWN}]}), true),
        ("secret = acme_widget.main.phrase", json!({"secret": UNKNOWN}), true),
    ] {
        let plain = format!("part {{\n {written}\n }}");
        let dynamic = format!("dynamic \"part\" {{\n for_each = var.parts\n content {{\n {written}\n }}\n }}");
        for block in [plain, dynamic] {
            let change = resource_change(ADDRESS, CREATE, &[json!({"part": [planned]})], &path(4, "part"));
            let plan = PlanFile::of(&format!("resource \"acme_service\" \"main\" {{\n {block}\n}}\n")).with(3, change);
            assert_eq!(fails(plan, ADDRESS), expected, "{block}: {planned}");
        }
    }
}

#[test]
fn a_public_key_in_a_marked_block() {
    let after = json!({"admin_ssh_key": [{"public_key": UNKNOWN}]});
    let change = resource_change(MACHINE, CREATE, &[after], &path(4, "admin_ssh_key"));
    assert!(!fails(PlanFile::of("").with(3, change), MACHINE));
}

#[test]
fn a_provider_makes_no_private_key_if_another_resource_gives_it_the_public_one() {
    for (kind, argument) in [("aws_iot_certificate", "certificate_pem"), ("openstack_compute_keypair_v2", "public_key")]
    {
        for (expression, expected) in [("acme_key.main.pem", false), ("var.optional", true), ("null", true)] {
            let address = format!("{kind}.main");
            let plan = PlanFile::of(&format!("resource \"{kind}\" \"main\" {{\n  {argument} = {expression}\n}}\n"))
                .change(&address, CREATE, &[json!({argument: UNKNOWN, "private_key": UNKNOWN})]);
            assert_eq!(fails(plan, &address), expected, "{kind}: {expression}");
        }
    }
}

#[test]
fn a_switch_that_the_provider_fills_in_is_off() {
    const ADDRESS: &str = "oci_core_volume_attachment.main";
    for (argument, expected) in [("", false), ("use_chap = acme_widget.main.is_shared", true)] {
        let plan = PlanFile::of(&format!("resource \"oci_core_volume_attachment\" \"main\" {{\n  {argument}\n}}\n"))
            .change(ADDRESS, CREATE, &[json!({"use_chap": UNKNOWN, "chap_secret": UNKNOWN})]);
        assert_eq!(fails(plan, ADDRESS), expected, "{argument}");
    }
}

#[test]
fn a_cluster_that_logs_in_through_entra_id_has_no_credential_in_its_kubeconfig() {
    let cluster = |entra_id: &[serde_json::Value]| {
        [json!({"azure_active_directory_role_based_access_control": entra_id, "kube_config_raw": UNKNOWN})]
    };
    let (with_entra_id, without) = (cluster(&[json!({"azure_rbac_enabled": true})]), cluster(&[]));
    for (second, expected) in [(&with_entra_id, false), (&without, true)] {
        let plan = || {
            sensitive_output("kubeconfig", "azurerm_kubernetes_cluster.team[1].kube_config_raw")
                .member("tfconfig/m-/team.tf", "resource \"azurerm_kubernetes_cluster\" \"team\" {\n  count = 2\n}\n")
                .change("azurerm_kubernetes_cluster.team[0]", CREATE, &with_entra_id)
                .change("azurerm_kubernetes_cluster.team[1]", CREATE, second)
        };
        assert_eq!(fails(plan(), "azurerm_kubernetes_cluster.team[1]"), expected);
        assert_eq!(fails(plan(), "output.kubeconfig"), expected);
    }
}

#[test]
fn a_copy_of_a_password_that_is_switched_off_is_no_secret_under_any_name() {
    const REGISTRY: &str = "azurerm_container_registry.main";
    for (expression, is_enabled, expected) in [
        ("REGISTRY.admin_password", false, false),
        ("try(REGISTRY.admin_password, null)", false, false),
        ("REGISTRY.admin_password", true, true),
        ("coalesce(REGISTRY.admin_password, \"swordfish\")", false, true),
        ("coalesce(REGISTRY.admin_password, 48291736)", false, true),
        ("coalesce(REGISTRY.admin_password, uuid())", false, true),
        ("coalesce(REGISTRY.admin_password, acme_widget.main.phrase)", false, true),
    ] {
        let plan = sensitive_output("registry_password", &expression.replace("REGISTRY", REGISTRY))
            .member("tfconfig/m-/registry.tf", "resource \"azurerm_container_registry\" \"main\" {\n}\n")
            .change(REGISTRY, CREATE, &[json!({"admin_enabled": is_enabled, "admin_password": UNKNOWN})]);
        assert_eq!(fails(plan, "output.registry_password"), expected, "{expression}");
    }
}

#[test]
fn the_json_of_a_plan_also_shows_that_another_resource_gives_the_public_key() {
    const KIND: &str = "openstack_compute_keypair_v2";
    let address = format!("{KIND}.main");
    for (references, expected) in [
        (json!(["tls_private_key.main.public_key_openssh", "tls_private_key.main"]), 0),
        (json!(["var.has_key", "tls_private_key.main.public_key_openssh", "tls_private_key.main"]), 1),
        (json!(["var.public_key"]), 1),
        (json!(["tls_private_key.main"]), 1),
        (json!(["tls_private_key.main[0].public_key_openssh", "tls_private_key.main[0]", "tls_private_key.main"]), 1),
    ] {
        let change = json!({"actions": ["create"], "before": null, "after": {},
            "after_unknown": {"public_key": true, "private_key": true}});
        let block = json!({"address": address, "mode": "managed", "type": KIND, "name": "main"});
        let (mut changed, mut written) = (block.clone(), block);
        changed["change"] = change;
        written["expressions"] = json!({"public_key": {"references": references}});
        let plan = json!({"format_version": "1.2", "terraform_version": "1.9.0", "planned_values": {},
            "resource_changes": [changed], "configuration": {"root_module": {"resources": [written]}}});
        piped("scan", plan.to_string(), expected);
    }
}

#[test]
fn a_flag_that_is_not_known_yet_may_turn_out_false() {
    const ADDRESS: &str = "okta_app_oauth.main";
    for (expression, planned, expected) in
        [("true", json!(true), false), ("acme_widget.main.flag", json!(UNKNOWN), true)]
    {
        let plan =
            PlanFile::of(&format!("resource \"okta_app_oauth\" \"main\" {{\n  omit_secret = {expression}\n}}\n"))
                .change(ADDRESS, CREATE, &[json!({"omit_secret": planned, "client_secret": UNKNOWN})]);
        assert_eq!(fails(plan, ADDRESS), expected, "{expression}");
    }
}

#[test]
fn an_output_of_ids_may_name_each_after_its_secret() {
    for (name, expression, expected) in [
        ("secret_ids", "scaleway_secret.main.id", false),
        ("secrets", "scaleway_secret.main.id", true),
        ("secret_ids", "random_id.main.id", true),
        ("secret_ids", "vault_approle_auth_backend_role_secret_id.main.secret_id", true),
        ("secret_ids", "local.secrets.id", true),
    ] {
        let map = format!("{{ db_password = {expression} }}");
        let plan = sensitive_output_planned_as(name, &map, &json!({"db_password": UNKNOWN}));
        assert_eq!(fails(plan, &format!("output.{name}")), expected, "{name}: {expression}");
    }
}
