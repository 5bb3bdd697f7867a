//! What real states have where a credential would be, and must not fail the gate.

use serde_json::{Value, json};

use crate::common::*;

const RANDOM: &str = "q8Zr2LxV7mKd4TnB9wYc6HsJ3fGp5RaE";
const MD5: &str = "7c41e09ab35df2680c9e1b74a5d3f826";

#[track_caller]
fn assert_quiet(resources: impl IntoIterator<Item = Value>) {
    let fails = |resource: &Value| {
        Sandbox::new().tfscrub("scan").stdin(state(std::slice::from_ref(resource))).run().status != 0
    };
    let failing: Vec<_> = resources.into_iter().filter(fails).map(|resource| resource.to_string()).collect();
    assert!(failing.is_empty(), "{}", failing.join("\n"));
}

fn with_body(body: &str) -> Value {
    widget(json!({"body": body}))
}

#[test]
fn commands_and_patterns_that_only_mention_a_secret() {
    let bodies = [
        "ssh -i web-key.pem ubuntu@203.0.113.7",
        "scp -i deploy-key.pem app.tar ec2-user@203.0.113.7:/tmp",
        r"filter @message like /password=\S+/",
        "s/password=([^&]*)/password=***/g",
        r#"{"StringLike": {"token.actions.example.com:sub": "repo:Acme4/Shop_2:*"}}"#,
        "docker run -u 1000:1000 -p 8080:80 app",
        "search_password for the orders domain",
    ];
    assert_quiet(bodies.map(with_body));
}

#[test]
fn stand_ins_under_secret_names() {
    let settings = [
        json!({"api_key": "****************************9f3c"}),
        json!({"api_key": "your-api-key"}),
        json!({"password": "Mot de passe"}),
        json!({"password": "<+secrets.getValue(\"db\")>"}),
        json!({"password": "$__env{DB_PASSWORD}"}),
        json!({"password": "<path:secret/data/db#password>"}),
        json!({"password": "***REMOVED***"}),
        json!({"secretKey": "dbuser", "remoteRef": {"key": "orders"}}),
        json!({"password_override_special": "!@#$%&*()-_=+[]{}<>:?"}),
        json!({"signing_key": "RSASSA_PKCS1_V1_5_SHA_256"}),
        json!({"db_secret": "rds!db-0b6f1c52-9d3e-4a87-b1c4-5e2f7a9d0c36"}),
        json!({"pvt_key": "./id_ed25519"}),
        json!({"policy": "<quota-by-key calls=\"9\" api-key=\"@(context.Request.IpAddress)\" />"}),
        json!({"project_key": "shop4checkout9web"}),
        json!({"token": format!("U2FsdGVkX1{RANDOM}")}),
    ];
    assert_quiet(settings.map(|settings| widget(json!({"settings": settings}))));
}

#[test]
fn marked_values_with_no_credential_in_them() {
    let script = base64("#!/bin/bash\napt-get update\necho \"<h1>Hello</h1>\" > /var/www/html/index.html\n");
    assert_quiet([
        marked(widget(json!({"etag": MD5})), "etag"),
        marked(widget(json!({"custom_data": script})), "custom_data"),
        marked(widget(json!({"api_key": "****************************9f3c"})), "api_key"),
        marked(widget(json!({"access_key_id": "K7Q2ZM4XW9RB5TLD"})), "access_key_id"),
        marked(widget(json!({"encrypted_password": RANDOM})), "encrypted_password"),
        marked(resource("aws_instance", "main", json!({"user_data": format!("{MD5}0a1b2c3d")})), "user_data"),
        marked(widget(json!({"target": "ipv4.pelican.harbour/*"})), "target"),
        marked(widget(json!({"command": "ssh -i ~/.ssh/shop4dev-key opc@203.0.113.7"})), "command"),
        marked(widget(json!({"username": "acme4x7qz2/identityservice/ops@example.com"})), "username"),
        database("main", "*REDACTED*"),
        marked(widget(json!({"folder_id": "b1gzxc3v4bn567mlkj2h"})), "folder_id"),
        marked(widget(json!({"files": {"content_base64sha256": null, "directory_permission": "0777"}})), "files"),
    ]);
}

#[test]
fn a_clusters_name_is_not_traced_out_of_its_kubeconfig() {
    let kubeconfig = |user: &str| {
        format!(
            "apiVersion: v1\nkind: Config\ncurrent-context: shop4dev\nclusters:\n- name: shop4dev\n  cluster:\n    \
             server: https://shop4dev.example.com\nusers:\n- name: clusterUser_shop4dev\n  user:\n    {user}\n"
        )
    };
    let cluster = |user: &str| {
        let attributes = json!({"name": "shop4dev", "kube_config_raw": kubeconfig(user)});
        marked(resource("azurerm_kubernetes_cluster", "main", attributes), "kube_config_raw")
    };
    assert_quiet([cluster("exec: {command: kubelogin}")]);
    let copy = piped("redact", state(&[cluster(&format!("token: {RANDOM}"))]), 0);
    assert_hidden(&copy.stdout, RANDOM);
    assert_eq!(copy.json()["resources"][0]["instances"][0]["attributes"]["name"], "shop4dev");
}

#[test]
fn only_the_secret_half_of_a_key_pair_is_reported() {
    let input = state(&[widget(json!({"access_key": "K7Q2ZM4XW9RB5TLD", "secret_key": RANDOM}))]);
    assert_eq!(piped("-f json", input, 1).places(), set(["acme_widget.main.secret_key"]));
}

#[test]
fn the_id_half_is_no_secret_in_an_output_either() {
    let id = "K7Q2ZM4XW9RB5TLD8HJC";
    let output = |text: &str| json!({"value": text, "type": "string", "sensitive": true});
    let failing = |resources: &[Value], outputs: Value| {
        let report = parse(piped("-f json", state_with_outputs(resources, outputs), 1).stdout);
        report["summary"]["secrets"].as_u64().unwrap()
    };
    assert_eq!(failing(&[], json!({"logs_access_key": output(id), "logs_secret_key": output(RANDOM)})), 1);
    let pair = widget(json!({"access_key": id, "secret_key": RANDOM}));
    assert_eq!(failing(&[pair], json!({"login_key": output(id)})), 1);
    // These two are not halves of one pair.
    assert_eq!(failing(&[], json!({"logs_access_key": output(id), "mail_secret_key": output(RANDOM)})), 2);
}

#[test]
fn the_id_of_a_data_source_is_a_reference_but_a_generated_one_is_not() {
    let uuid = "5d0c7a1e-93b4-4f68-a2d7-1c8e6b3f9042";
    for (kind, status) in [("data.acme_key_pair", 0), ("random_uuid", 1)] {
        let holder = resource(kind, "main", json!({"id": uuid}));
        piped("scan", state(&[holder, widget(json!({"signing_key": uuid}))]), status);
    }
}

#[test]
fn a_marked_digest_that_triggers_a_replacement() {
    let sha_1 = format!("{MD5}5be01c7a");
    let with = |attribute: &str, value: Value| {
        let wrapped = json!({"value": value, "type": "any"});
        state(&[marked(resource("terraform_data", "main", json!({attribute: wrapped})), attribute)])
    };
    piped("scan", with("triggers_replace", json!([sha_1, "v1.2"])), 0);
    piped("scan", with("triggers_replace", json!(sha_1)), 0);
    piped("scan", with("triggers_replace", json!([RANDOM, "v1.2"])), 1);
    piped("scan", with("input", json!([sha_1, "v1.2"])), 1);
}

#[test]
fn a_user_name_that_was_encoded_for_a_kubernetes_secret() {
    let secret =
        resource("kubernetes_secret", "main", json!({"data": {"username": base64("demouser"), "password": RANDOM}}));
    assert_eq!(piped("-f json", state(&[secret]), 1).json()["summary"]["secrets"], 1);
}

#[test]
fn the_digest_of_a_reported_secret_is_no_second_secret_unless_a_provider_takes_it_as_one() {
    let digest = hex::encode(<sha2::Sha256 as sha2::Digest>::digest(PASSWORD));
    let trigger = resource("null_resource", "main", json!({"triggers": {"password": digest}}));
    for (holder, secrets) in [(trigger, 1), (database("other", &digest), 2)] {
        let input = state(&[database("main", PASSWORD), holder]);
        assert_eq!(piped("-f json", &input, 1).json()["summary"]["secrets"], secrets);
        assert_hidden(&piped("redact", &input, 0).stdout, &digest);
    }
}

#[test]
fn a_connectors_marked_settings_are_judged_by_their_names() {
    for (name, status) in [("topics", 0), ("database.password", 1)] {
        let connector =
            resource("confluent_connector", "main", json!({"config_nonsensitive": {name: "cdc-db201EU_MAIN_V2"}}));
        piped("scan", state(&[marked(connector, "config_nonsensitive")]), status);
    }
}

#[test]
fn a_token_that_is_the_digest_of_a_harmless_marked_value_is_a_secret() {
    let digest = hex::encode(<sha2::Sha256 as sha2::Digest>::digest("orders-billing"));
    let holder = marked(widget(json!({"name": "orders-billing", "api_token": digest})), "name");
    assert_eq!(piped("-f json", state(&[holder]), 1).json()["summary"]["secrets"], 1);
}

#[test]
fn a_marked_uuid_is_a_secret_unless_it_is_a_clients_id() {
    let uuid = "5d0c7a1e-93b4-4f68-a2d7-1c8e6b3f9042";
    let outputs = json!({"login": {"value": uuid, "type": "string", "sensitive": true}, "sp": {"value": uuid, "sensitive": true}});
    for (attribute, status) in [("client_id", 0), ("result", 1)] {
        piped("scan", state_with_outputs(&[widget(json!({attribute: uuid}))], outputs.clone()), status);
    }
}

#[test]
fn a_client_key_is_predicted_only_if_it_is_asked_for() {
    for (is_issued, status) in [(false, 0), (true, 1)] {
        let after = json!({"master_auth": [{"client_certificate_config": [{"issue_client_certificate": is_issued}]}]});
        let mut created = change("google_container_cluster.main", "create", Value::Null, after);
        created["change"]["after_unknown"] = json!({"master_auth": [{"client_key": true}]});
        piped("scan", plan(&[created]), status);
    }
}

#[test]
fn an_emulators_dummy_key() {
    for (key, status) in [("test", 0), ("mock_secret_key", 0), (RANDOM, 1)] {
        let mut input = parse(plan(&[]));
        let provider = json!({"name": "aws", "expressions": {"secret_key": {"constant_value": key}}});
        input["configuration"] = json!({"provider_config": {"aws": provider}, "root_module": {}});
        piped("scan", input.to_string(), status);
    }
}

#[test]
fn an_optional_argument_is_predicted_only_if_it_is_set() {
    for (expressions, status) in [(json!({}), 0), (json!({"bindpass": {"references": ["acme_widget.main.id"]}}), 1)] {
        let address = "vault_ldap_auth_backend.main";
        let mut created = change(address, "create", Value::Null, json!({"path": "ldap"}));
        created["change"]["after_unknown"] = json!({"bindpass": true});
        created["change"]["after_sensitive"] = json!({"bindpass": true});
        let mut input = parse(plan(&[created]));
        let block = json!({
            "address": address, "mode": "managed", "type": "vault_ldap_auth_backend", "name": "main",
            "expressions": expressions,
        });
        input["configuration"] = json!({"root_module": {"resources": [block]}});
        piped("scan", input.to_string(), status);
    }
}

#[test]
fn the_digest_that_old_providers_keep_in_place_of_a_private_key() {
    let sha_1 = format!("{MD5}5be01c7a");
    for (text, status) in [(sha_1.as_str(), 0), (RANDOM, 1)] {
        piped("scan", state(&[resource("tls_cert_request", "main", json!({"private_key_pem": text}))]), status);
    }
    for (kind, status) in [("aws_iam_server_certificate", 0), ("acme_wallet", 1)] {
        piped("scan", state(&[resource(kind, "main", json!({"private_key": sha_1}))]), status);
    }
}

#[test]
fn the_digest_that_some_providers_keep_in_place_of_a_password() {
    let sha_256 = MD5.repeat(2);
    let sha3_512 = base64(RANDOM.repeat(2));
    for (kind, attributes, status) in [
        ("linode_instance", json!({"root_pass": sha3_512}), 0),
        ("linode_instance", json!({"disk": [{"root_pass": sha3_512}]}), 0),
        ("linode_instance", json!({"root_pass": RANDOM}), 1),
        ("linode_instance_disk", json!({"root_pass": sha3_512}), 1),
        ("mysql_user", json!({"plaintext_password": sha_256}), 0),
        ("mysql_user", json!({"password": sha_256}), 1),
        ("mysql_user_password", json!({"plaintext_password": sha_256}), 1),
        ("acme_wallet", json!({"private_key_pem": sha3_512}), 1),
    ] {
        let input = state(&[resource(kind, "main", attributes)]);
        piped("scan", input.clone(), status);
        let redacted = piped("redact", input, 0).stdout;
        assert!([&sha_256, &sha3_512, RANDOM].iter().all(|text| !redacted.contains(text)), "{kind}");
    }
}

fn plan_with_unknown(address: &str, after: Value, unknown: Value) -> String {
    let mut created = change(address, "create", Value::Null, after);
    created["change"]["after_unknown"] = unknown;
    plan(&[created])
}

#[test]
fn a_stored_setting_is_not_predicted_as_a_secret() {
    for (name, status) in
        [("db-username", 0), ("sql-fqdn", 0), ("db-url", 1), ("db-password", 1), ("service-account", 1), ("ssh-key", 1)]
    {
        let input = plan_with_unknown("azurerm_key_vault_secret.main", json!({"name": name}), json!({"value": true}));
        piped("scan", input, status);
    }
    piped("scan", plan_with_unknown("google_sql_user.main", json!({"name": "app-user"}), json!({"password": true})), 1);
}

fn plan_reading(address: &str, after: Value, unknown: Value) -> String {
    let mut input = parse(plan_with_unknown(address, after, unknown));
    input["resource_changes"][0]["mode"] = json!("data");
    input["resource_changes"][0]["change"]["actions"] = json!(["read"]);
    input.to_string()
}

#[test]
fn a_parameter_that_the_cloud_publishes_is_not_predicted_as_a_secret() {
    for (name, status) in [("/aws/service/eks/optimized-ami/recommended", 0), ("/orders/recommended", 1)] {
        let unknown = json!({"value": true, "type": true});
        piped("scan", plan_reading("aws_ssm_parameter.main", json!({"name": name}), unknown), status);
    }
}

#[test]
fn a_secret_that_will_be_read_is_predicted_once() {
    let unknown = json!({"secret_string": true, "secret_binary": true});
    let input = plan_reading("aws_secretsmanager_secret_version.main", json!({}), unknown);
    assert_eq!(piped("-f json", input, 1).json()["summary"]["pending"], 1);
}

#[test]
fn a_secret_that_only_some_settings_bring_about() {
    for (kind, secret, switch, with_secret, without_secret) in [
        ("aws_cognito_user_pool_client", "client_secret", "generate_secret", json!(true), json!(false)),
        ("azurerm_container_registry", "admin_password", "admin_enabled", json!(true), Value::Null),
        ("aws_iam_access_key", "secret", "pgp_key", Value::Null, json!("keybase:ops")),
        ("google_redis_instance", "auth_string", "auth_enabled", json!(true), json!(false)),
        ("azurerm_cognitive_account", "primary_access_key", "local_auth_enabled", json!(true), json!(false)),
        ("vault_token", "wrapped_token", "wrapping_ttl", json!("60s"), Value::Null),
        ("yandex_iam_service_account_key", "private_key", "output_to_lockbox", json!([]), json!([{"secret_id": "a"}])),
        (
            "vault_pki_secret_backend_intermediate_cert_request",
            "private_key",
            "type",
            json!("exported"),
            json!("internal"),
        ),
    ] {
        let address = format!("{kind}.main");
        piped("scan", plan_with_unknown(&address, json!({switch: with_secret}), json!({secret: true})), 1);
        piped("scan", plan_with_unknown(&address, json!({switch: without_secret}), json!({secret: true})), 0);
        piped("scan", plan_with_unknown(&address, json!({}), json!({secret: true, switch: true})), 1);
    }
}

#[test]
fn an_optional_argument_of_a_nested_block_is_predicted_unless_the_block_is_seen_to_leave_it_out() {
    let address = "azurerm_windows_web_app.main";
    let in_block = |stack: Value| json!({"site_config": [{"application_stack": [stack]}]});
    let password = json!({"docker_registry_password": {"references": ["acme_widget.main.id"]}});
    // A dynamic block is planned, but is not among the expressions.
    for (expressions, status) in [(in_block(json!({})), 0), (in_block(password), 1), (json!({"site_config": [{}]}), 1)]
    {
        let unknown = in_block(json!({"docker_registry_password": true}));
        let mut input = parse(plan_with_unknown(address, in_block(json!({})), unknown));
        let block = json!({"address": address, "expressions": expressions});
        input["configuration"] = json!({"root_module": {"resources": [block]}});
        piped("scan", input.to_string(), status);
    }
}

#[test]
fn a_connection_string_with_no_key_in_it() {
    for (last, status) in [
        ("SharedAccessKey=****", 0),
        ("SharedAccessKey=<device-key>", 0),
        ("Authentication=Managed Identity", 0),
        ("Password=481516", 1),
        ("X=q8Zr2LxV", 1),
    ] {
        let text = format!("HostName=shop4dev.example.net;SharedAccessKeyName=owner;{last}");
        let hub = resource("azurerm_iothub_dps", "main", json!({"linked_hub": [{"connection_string": text}]}));
        piped("scan", state(&[hub]), status);
    }
}

#[test]
fn a_secret_store_also_holds_settings_and_ids() {
    let uuid = "5d0c7a1e-93b4-4f68-a2d7-1c8e6b3f9042";
    for (name, value, status) in [
        ("db-username", "orders", 0),
        ("tenant-id", uuid, 0),
        ("zone-id", "Z04K7Q2ZM4XW9RB5TLD8", 0),
        ("db-password", "REPLACE_ME", 0),
        ("db-username", RANDOM, 1),
        ("orders-db", "hunter2", 1),
        ("db-password", "orders", 1),
        ("passwords/app-user", "orders", 1),
        ("db-password-for-user", "orders", 1),
        ("orders-db", "app:qWzRtYpLkJhGfDsA@db.example.com:5432/orders", 1),
        ("orders-member", "user:ops@example.com", 0),
    ] {
        let arn = format!("arn:aws:secretsmanager:us-east-1:123456789012:secret:prod/{name}-Xq3ZtB");
        let path = format!("projects/shop/secrets/{name}");
        for stored in [
            resource("azurerm_key_vault_secret", "main", json!({"name": name, "value": value})),
            resource("aws_ssm_parameter", "main", json!({"name": name, "type": "SecureString", "value": value})),
            resource("github_actions_secret", "main", json!({"secret_name": name, "plaintext_value": value})),
            resource("aws_secretsmanager_secret_version", "main", json!({"secret_id": arn, "secret_string": value})),
            resource("google_secret_manager_secret_version", "main", json!({"secret": path, "secret_data": value})),
        ] {
            let input = state(&[stored]);
            assert_eq!(Sandbox::new().tfscrub("scan").stdin(&input).run().status, status, "{input}");
            assert!(!piped("redact", &input, 0).stdout.contains(&format!("\"{value}\"")), "{input}");
        }
    }
}

#[test]
fn a_placeholder_is_a_password_where_a_service_takes_it_as_one() {
    piped("scan", state(&[database("main", "REPLACE_ME")]), 1);
    let mut stored = resource("kubernetes_secret", "main", json!({"data": {"DB_PASSWORD": "your-password-here"}}));
    let key = json!({"type": "index", "value": {"value": "DB_PASSWORD", "type": "string"}});
    stored["instances"][0]["sensitive_attributes"] = json!([[{"type": "get_attr", "value": "data"}, key]]);
    piped("scan", state(&[stored]), 0);
}

#[test]
fn a_stored_document_of_many_plain_words_is_settings_and_one_of_few_is_a_secret() {
    for (count, status) in [(12, 0), (2, 1)] {
        let config: String = (0..count).map(|number| format!("step{number}: forward\n")).collect();
        piped("scan", state(&[resource("kubernetes_secret", "main", json!({"data": {"config": config}}))]), status);
    }
}

#[test]
fn a_sensitive_output_that_repeats_a_name_or_a_published_token() {
    let registry = widget(json!({"name": "pelicanharbour"}));
    let identity = resource("aws_ses_domain_identity", "main", json!({"verification_token": RANDOM}));
    let generated = resource("random_string", "main", json!({"result": RANDOM}));
    for (holder, name, text, status) in [
        (&registry, "registry", "pelicanharbour", 0),
        (&registry, "registry_password", "pelicanharbour", 1),
        (&identity, "registry", "pelicanharbour", 1),
        (&identity, "proof_token", RANDOM, 0),
        (&generated, "proof_token", RANDOM, 1),
    ] {
        let outputs = json!({name: {"value": text, "type": "string", "sensitive": true}});
        piped("scan", state_with_outputs(std::slice::from_ref(holder), outputs), status);
    }
}

#[test]
fn a_blocks_label_names_a_stored_value_whose_secret_is_not_created_yet() {
    for (label, status) in [("db_name", 0), ("db_password", 1), ("main", 1)] {
        let address = format!("google_secret_manager_secret_version.{label}");
        piped("scan", plan_with_unknown(&address, json!({"secret_data": "pelican"}), json!({"secret": true})), status);
    }
}

#[test]
fn an_example_in_a_variables_description_is_redacted_with_its_copies_and_only_a_random_one_fails() {
    let describing = |description: String| {
        let copy = change("terraform_data.app", "create", Value::Null, json!({"input": "testFalcon123!"}));
        let mut input = parse(plan(&[copy]));
        input["configuration"] = json!({"root_module": {"variables": {"login": {"description": description}}}});
        input.to_string()
    };
    let example = describing("Example:\nlogin = {\n  password = \"testFalcon123!\"\n}\n".into());
    piped("scan", &example, 0);
    assert_hidden(&piped("redact", &example, 0).stdout, "testFalcon123!");
    piped("scan", describing(format!("Set password={RANDOM}")), 1);
    piped("scan", describing(format!("Use postgres://app:{RANDOM}@db.example.com/app")), 1);
}

#[test]
fn a_connection_string_is_predicted_only_for_its_kind_of_database() {
    for (after, is_kind_unknown, status) in
        [(json!({"kind": "GlobalDocumentDB"}), false, 0), (json!({"kind": "MongoDB"}), false, 1), (json!({}), true, 1)]
    {
        let unknown = json!({"primary_mongodb_connection_string": true, "kind": is_kind_unknown});
        piped("scan", plan_with_unknown("azurerm_cosmosdb_account.main", after, unknown), status);
    }
}

#[test]
fn the_name_of_a_stores_entry_is_not_the_password_that_it_is_passed_on_as() {
    let entry = |kind: &str, name: &str| resource(kind, "main", json!({"secret_id": name}));
    for (kind, name, status) in [
        ("google_secret_manager_secret", "shop-dev-db-password", 0),
        ("google_secret_manager_secret", "pelican-harbour", 1),
        ("acme_widget", "shop-dev-db-password", 1),
    ] {
        let outputs = json!({"secrets": {"value": {"db_password": name}, "type": "object"}});
        piped("scan", state_with_outputs(&[entry(kind, name)], outputs), status);
    }
}

#[test]
fn a_long_id_in_a_store_is_no_secret_unless_a_part_of_it_could_be_a_key() {
    for (text, status) in [(format!("1:481516234200:web:{}", &MD5[..22]), 0), (format!("481516234200:{RANDOM}"), 1)] {
        piped(
            "scan",
            state(&[resource("azurerm_key_vault_secret", "main", json!({"name": "web-app-id", "value": text}))]),
            status,
        );
    }
}

#[test]
fn settings_and_identifiers_in_a_marked_document_or_script() {
    let in_each = |text: &str| [json!({"extra": text}).to_string(), format!("#!/bin/sh\nrun {text}\n")];
    for (text, status) in [
        ("memory.available<5%,nodefs.available<1024Mi", 0),
        ("cpu=250m,memory=512Mi", 0),
        ("LimitNOFILE=524288", 0),
        ("dateTimeAsIso", 0),
        ("--enable-skip-login=readOnlyMode", 0),
        ("mode=q8Zr2LxV7mKd", 1),
        ("Falconwinter1234", 1),
        ("qWzRtYpLkJhGfDsA", 1),
    ] {
        for body in in_each(text) {
            piped("scan", state(&[marked(with_body(&body), "body")]), status);
        }
    }
    piped("scan", state(&[marked(with_body(r#"{"extra": "q8Z(r2L=xV7[mK"}"#), "body")]), 1);
    assert_quiet([marked(with_body("[web]\n203.0.113.7\n[db]\n203.0.113.8\n"), "body")]);
}

#[test]
fn a_services_own_id_in_a_stored_document() {
    for (name, status) in [("voice_id", 0), ("STRIPE_PRICE_ID", 0), ("secret_id", 1), ("session_id", 1), ("voice", 1)] {
        let attributes = json!({"secret_string": json!({name: RANDOM}).to_string()});
        piped("scan", state(&[resource("aws_secretsmanager_secret_version", "main", attributes)]), status);
    }
}

#[test]
fn a_command_takes_no_password_from_the_next_line() {
    let commands = ["htpasswd -nb admin $PW", "rabbitmqctl add_user admin", "net user guest", "vault login"];
    assert_quiet(commands.map(|command| with_body(&format!("{command}\nFalconwinter1234 --start\n"))));
    let continued = "rabbitmqctl add_user admin \\\n  Falconwinter1234";
    for command in
        ["htpasswd -nb admin Falconwinter1234\nrestart", "htpasswd -b -c users ci Falconwinter1234", continued]
    {
        let redacted = piped("redact", state(&[with_body(command)]), 0).stdout;
        assert!(!redacted.contains("Falconwinter1234"), "{command}");
        assert_eq!(redacted.matches("TFSCRUB_REDACTED").count(), 1, "{command}");
    }
}

#[test]
fn the_id_of_an_account_inside_a_marked_token() {
    let token = base64(json!({"a": MD5, "s": RANDOM}).to_string());
    let tunnel = marked(widget(json!({"account_id": MD5, "tunnel_token": token})), "tunnel_token");
    let secrets = piped("-f json", state(&[tunnel]), 1).secrets();
    assert_eq!(Vec::from_iter(secrets.iter().map(|finding| text(finding, "attribute"))), ["tunnel_token"]);
}

#[test]
fn the_public_keys_of_a_tailscale_device() {
    assert_quiet(["nodekey", "mkey", "nlpub"].map(|kind| widget(json!({"node_key": format!("{kind}:{MD5}{MD5}")}))));
}

#[test]
fn a_stores_entry_that_is_named_as_a_setting_and_could_be_no_key() {
    let entry =
        |name: &str, value: &str| resource("azurerm_key_vault_secret", "main", json!({"name": name, "value": value}));
    let settings = [
        ("image-tag", "sha-8d512c9"),
        ("storage-account-name", "stshopprod9f14"),
        ("slack-channel", "#ops-alerts"),
        ("mail-from", "Shop <no-reply@example.com>"),
        ("subnet-ids", "subnet-036f99eee3692f09e,subnet-02e8c662248b483b7"),
        ("ldap-bind-dn", "cn=svc,dc=shop,dc=example"),
        ("sql-admin-login", "sqladmin"),
        ("tz", "Europe/Berlin"),
    ];
    assert_quiet(settings.map(|(name, value)| entry(name, value)));
    for (name, _) in settings {
        for secret in [RANDOM, MD5, "Summer24!", "admin:falcon2031"] {
            piped("scan", state(&[entry(name, secret)]), 1);
        }
    }
}

#[test]
fn an_id_with_double_colons_a_blank_and_a_keys_id_in_a_list_of_fields() {
    let fields = json!([{"name": "access_key", "text": RANDOM}, {"name": "secret_key", "text": ""}]);
    assert_quiet([
        widget(json!({"id": format!("backend=approle::role=auth-svc::accessor={MD5}")})),
        resource("github_actions_secret", "main", json!({"secret_name": "JWT_SECRET", "plaintext_value": "TO_BE_SET"})),
        marked(widget(json!({"field": fields})), "field"),
    ]);
}

#[test]
fn a_programs_default_password_in_a_comment() {
    for (line, status) in [
        ("  #password: \"changeme\"", 0),
        ("; password = changeit", 0),
        ("  password: \"changeme\"", 1),
        ("  #password: \"Falconwinter1234\"", 1),
    ] {
        piped("scan", state(&[with_body(&format!("# Settings\noutput:\n  hosts: search\n{line}\n"))]), status);
    }
}

#[test]
fn a_sample_password_in_a_comment_passes_and_is_still_redacted() {
    for (line, sample) in [
        ("# adminPassword: strongphrase", "strongphrase"),
        ("  #   value: \"Bearer ABCDEabcde12345\"", "ABCDEabcde12345"),
        ("## for example https://admin:falconwinter@db.example.com", "falconwinter"),
    ] {
        let values = format!("replicas: 1\nimage: web\n{line}\n");
        let input = state(&[marked(with_body(&values), "body")]);
        piped("scan", &input, 0);
        piped("scan", state(&[with_body(&values)]), 0);
        assert!(!piped("redact", state(&[with_body(&values)]), 0).stdout.contains(sample), "{line}");
        piped("scan", state(&[with_body(&format!("{values}password: {sample}\n"))]), 1);
    }
    piped("scan", state(&[with_body("//files/share /mnt cifs username=app,password=falconwinter 0 0\n")]), 1);
}

#[test]
fn a_comment_that_documents_a_setting_assigns_nothing() {
    let input = state(&[with_body("mysql:\n  ## mysql.rootPassword Sets root password\n  rootPassword: \"\"\n")]);
    assert_eq!(piped("scan -f json", &input, 0).findings(), Vec::<Value>::new());
    piped("scan", state(&[with_body(&format!("port 6379\n# requirepass {RANDOM} until June\n"))]), 1);
    for (line, password, status) in [
        ("# requirepass hunter22 # old", "hunter22", 1),
        ("# requirepass Falconwinter # old", "Falconwinter", 0),
        ("# db_password falcon winter lamp", "falcon winter lamp", 0),
    ] {
        let input = state(&[with_body(&format!("port 6379\n{line}\n"))]);
        piped("scan", &input, status);
        assert!(!piped("redact", &input, 0).stdout.contains(password), "{line}");
    }
}

#[test]
fn scripts_that_pass_a_password_on_without_holding_it() {
    let bodies = [
        "vault login token=$VAULT_TOKEN",
        r#"echo "PGPASSWORD=\$POSTGRES_PASSWORD psql""#,
        r"echo export DB_PASSWORD=\$(kubectl get secret db)",
        r#"sed -i "s|^db_password=.*$|db_password=$PASSWORD|" app.conf"#,
    ];
    assert_quiet(bodies.map(with_body));
}

#[test]
fn a_certificate_in_base64_in_a_marked_script_and_the_digest_of_a_script() {
    let script = |pem: &str| {
        let script = format!("#!/bin/bash\n/etc/eks/bootstrap.sh --b64-cluster-ca '{}' shop\n", base64(pem));
        state(&[marked(with_body(&script), "body")])
    };
    let armoured = |label: &str| format!("-----BEGIN {label}-----\n{}\n-----END {label}-----\n", RANDOM.repeat(2));
    piped("scan", script(&armoured("CERTIFICATE")), 0);
    piped("scan", script(&(armoured("CERTIFICATE") + &armoured("PRIVATE KEY"))), 1);

    let attributes = json!({"user_data": format!("{}=", &RANDOM[..27])});
    piped("scan", state(&[marked(resource("hcloud_server", "web", attributes.clone()), "user_data")]), 0);
    piped("scan", state(&[marked(widget(attributes), "user_data")]), 1);
}

#[test]
fn ids_that_are_listed_by_name() {
    let id = |number: usize| format!("0b6f1c52-9d3e-4a87-b1c4-5e2f7a9d{number:04x}");
    let catalogue = |count: usize, ending: &str| {
        let entries = (0..count).map(|number| (format!("Service{number}{ending}"), json!(id(number))));
        Value::Object(entries.chain([("MultiFactorAuth".to_owned(), json!(id(count)))]).collect())
    };
    assert_quiet([
        widget(json!({"app_role_ids": {"DeviceLocalCredential.Read.All": id(1)}})),
        widget(json!({"published": catalogue(80, "")})),
        widget(json!({"settings": {"client_id_for_secret_store": id(1)}})),
        widget(json!({"scope_ids": {"User.ChangePassword": id(1)}})),
    ]);
    let mut with_password = catalogue(80, "");
    with_password["password"] = json!(id(99));
    for attributes in [
        json!({"azure_ids": {"client_secret": id(1)}}),
        json!({"app_role_ids": {"deploy_token": RANDOM}}),
        json!({"published": catalogue(5, "")}),
        json!({"published": catalogue(80, "Token")}),
        json!({"settings": {"password_for_admin_user": "falconwinter"}}),
        json!({"approle_ids": {"approle_secret_id": id(1)}}),
        json!({"published": with_password}),
    ] {
        piped("scan", state(&[widget(attributes)]), 1);
    }
}

#[test]
fn an_escaped_copy_of_a_stored_document_is_not_a_second_credential() {
    let document = json!({"password": "otter"}).to_string();
    let store = resource("vault_kv_secret", "main", json!({"data_json": document}));
    let copy = with_body(&json!({"extra": {"data_json": document}}).to_string());
    let input = state(&[store, copy]);
    let outcome = piped("-f json", &input, 1);
    assert_eq!(outcome.secrets().len(), 2);
    assert_eq!(outcome.json()["summary"]["secrets"], 1);
    assert!(!piped("redact", &input, 0).stdout.contains("otter"));
}

#[test]
fn names_that_a_cloud_or_a_provider_puts_together() {
    let marked_as = |text: &str| marked(widget(json!({"handle": text})), "handle");
    let names = [
        "lab/pve1/local-zfs/vm-9999-grafana-data",
        "orders-2031041012251938230000000a",
        "git@example.com:Shop4x7/Web2.git",
    ];
    assert_quiet(names.map(marked_as));
    for text in [
        "otter/falcon/lamp",
        "orders/db-main/k3j4h5g6f7d8s9a0q1w2",
        "q8Zr/2LxV-7mKd/4TnB",
        "q8Zr2LxV7mKd2031041012251938230000000a",
    ] {
        piped("scan", state(&[marked_as(text)]), 1);
    }
}

#[test]
fn a_letter_or_a_dummy_where_no_service_takes_it_as_a_password() {
    let stored = |document: Value| {
        resource("aws_secretsmanager_secret_version", "main", json!({"secret_string": document.to_string()}))
    };
    assert_quiet([
        resource("azurerm_container_registry_task", "main", json!({"docker_step": [{"context_access_token": "a"}]})),
        stored(json!({"host": "localhost", "password": "fake_pass"})),
        stored(json!({"api_key": "PASTE_YOUR_KEY"})),
    ]);
    piped("scan", state(&[database("main", "fake_pass")]), 1);
}

#[test]
fn a_host_or_a_file_in_the_path_of_a_marked_url() {
    let marked_url = |path: &str| marked(widget(json!({"url": format!("https://example.com/{path}")})), "url");
    assert_quiet(["shop-dashboard.d3k2j9x7q1m4z.example.com", "agent-1.22.3-x86_64.tar.gz"].map(marked_url));
    for path in [format!("{MD5}.v1.json"), "5d0c7a1e-93b4-4f68-a2d7-1c8e6b3f9042.tar.gz".into()] {
        piped("scan", state(&[marked_url(&path)]), 1);
    }
}

#[test]
fn a_pass_of_windows_setup() {
    assert_quiet([
        widget(json!({"additional_unattend_config": [{"pass": "oobeSystem"}]})),
        with_body("pass = \"oobeSystem\""),
    ]);
}

#[test]
fn a_marked_trigger_that_looks_like_an_md5_may_be_a_key() {
    piped("scan", state(&[marked(resource("null_resource", "main", json!({"triggers": {"dd": MD5}})), "triggers")]), 1);
}

#[test]
fn code_that_reads_a_password() {
    let bodies = [
        "const password = document.getElementById('password').value;",
        "connect(PASSWORD=args.password)",
        "run(env=dict(os.environ, PGPASSWORD=secret.value))",
        "password = Form.Password2",
        "#!/bin/sh\nchpasswd </run/logins && cat <<EOF >/etc/app\nlisten:localhost\nEOF\n",
        "password = items.0",
        "DB_PASSWORD=random_password.db.result",
        "PRIVATE_KEY=server.der",
        r"echo password=\$db_password",
        "#!/bin/sh\nchpasswd <<EOF\nroot:$ROOT_PASSWORD\nEOF\n",
        "#!/bin/sh\ncat <<EOF >/etc/owners\nroot:operators\nEOF\n",
    ];
    assert_quiet(bodies.map(with_body));
}

#[test]
fn the_environment_of_a_service_with_a_secret_like_name() {
    let service = |variable: &str| with_body(&format!("services:\n  auth:\n    environment:\n      - {variable}\n"));
    assert_quiet(["REDIS_PORT=6379", "NODE_ENV=production"].map(service));
    piped("scan", state(&[service(&format!("EXTRA={RANDOM}"))]), 1);
}

#[test]
fn every_store_judges_an_entry_by_its_name() {
    for (kind, name_key, value_key) in [
        ("alicloud_kms_secret", "secret_name", "secret_data"),
        ("awscc_secretsmanager_secret", "name", "secret_string"),
        ("azurerm_app_configuration_key", "key", "value"),
        ("azurerm_automation_variable_string", "name", "value"),
        ("cloudflare_workers_secret", "name", "secret_text"),
        ("databricks_secret", "key", "string_value"),
        ("docker_secret", "name", "data"),
        ("github_actions_secret", "secret_name", "value"),
        ("gitlab_project_variable", "key", "value"),
        ("hcp_vault_secrets_secret", "secret_name", "secret_value"),
        ("ibm_sm_arbitrary_secret", "name", "payload"),
        ("newrelic_synthetics_secure_credential", "key", "value"),
        ("openstack_keymanager_secret_v1", "name", "payload"),
        ("tfe_variable", "key", "value"),
    ] {
        let entry = |name: &str, value: &str| {
            let flags = [("encrypted", true), ("masked", true), ("sensitive", true)];
            let mut attributes = Value::from_iter(flags);
            attributes[name_key] = json!(name);
            attributes[value_key] = json!(value);
            resource(kind, "main", attributes)
        };
        assert_quiet([entry("db-username", "sqladmin"), entry("sql-warehouse-id", &MD5[..16])]);
        for secret in [entry("db-password", "sqladmin"), entry("api-key", MD5)] {
            piped("scan", state(&[secret]), 1);
        }
    }
    for (name, value) in [("BASIC_AUTH_USER", "app:Falcon24"), ("SERVER_ID", "Wint3r!Falcon82")] {
        let entry = json!({"secret_name": name, "plaintext_value": value});
        piped("scan", state(&[resource("github_actions_secret", "main", entry)]), 1);
    }
}

#[test]
fn sample_text_in_a_sensitive_file() {
    let file = |name: &str, content: &str| {
        resource("local_sensitive_file", "main", json!({"filename": name, "content": content}))
    };
    assert_quiet([file("hello.txt", "Hello, world!"), marked(widget(json!({"note": "use1-az1"})), "note")]);
    for secret in [
        file("password.txt", "Hello, world!"),
        file("note.txt", "This password is swordfish."),
        file("admin.txt", "Blue Falcon!"),
        file("note.txt", "Hello world 2031!"),
        resource(
            "aws_ssm_parameter",
            "main",
            json!({"type": "SecureString", "name": "main", "value": "Hello, world!"}),
        ),
    ] {
        piped("scan", state(&[secret]), 1);
    }
}

#[test]
fn a_version_or_a_digest_that_inherits_a_mark() {
    let link = |host: &str| marked(widget(json!({"link": format!("https://{host}/secrets/db/{MD5}")})), "link");
    let triggers = json!({"triggers": {"redeployment": format!("{MD5}4f1c0d9b")}});
    assert_quiet([
        link("shop.vault.azure.net"),
        marked(resource("aws_api_gateway_deployment", "main", triggers), "triggers"),
    ]);
    piped("scan", state(&[link("hooks.example.com")]), 1);
}

#[test]
fn a_well_known_password_counts_only_outside_a_comment() {
    for password in ["s3cret", "pa$$word"] {
        assert_quiet([with_body(&format!("[inputs]\n# password = \"{password}\"\n"))]);
        piped("scan", state(&[with_body(&format!("[inputs]\npassword = \"{password}\"\n"))]), 1);
    }
}

#[test]
fn example_keys_ids_and_variables_where_a_credential_would_be() {
    let stored = |name: &str, value: &str| {
        let entry = resource("azurerm_key_vault_secret", "main", json!({"name": name, "value": value}));
        [entry, resource("kubernetes_secret", "main", json!({"data": {name: value}}))]
    };
    assert_quiet(stored("mail-api-key", "MK.ShopExampleMailKey123456789"));
    assert_quiet(stored("aks-spn-id", "0b6f1c52-9d3e-4a87-b1c4-5e2f7a9d0c36"));
    assert_quiet([with_body("#!/bin/sh\nCREDS=\"admin:$admin_password\"\n")]);
    let secrets = [
        stored("mail-api-key", &format!("example-{RANDOM}123456789")),
        stored("mail-api-key", "ShopFalconMailKey123456789"),
        stored("db-password", "ShopExampleKey123456789"),
        [with_body("#!/bin/sh\nCREDS=\"admin:$ecret2031\"\n"), with_body(&format!("CREDS='admin:{RANDOM}'"))],
    ];
    for secret in secrets.into_iter().flatten() {
        piped("scan", state(&[secret]), 1);
    }
}

#[test]
fn attributes_in_code_and_in_quotes() {
    let lines = ["DB_PASSWORD=result.stdout", "SMTP_PASSWORD=settings.smtp", "connect(password=falcon.winter)"];
    assert_quiet(lines.map(with_body));
    assert_quiet(
        ["const key = process.env.API_KEY || 'missing'", "select password || '@localhost/app'"].map(with_body),
    );
    let stored =
        |name: &str, value: &str| resource("azurerm_key_vault_secret", "main", json!({"name": name, "value": value}));
    assert_quiet([
        stored("storage-key", "azurerm_storage_account.main.primary_access_key"),
        stored("jwks-url", "https://cognito-idp.us-east-1.amazonaws.com/us-east-1_aB3dE5fG7"),
        stored("members", "group:Admins2@example.com"),
        stored("login-url", "https://login.example.com/0b6f1c52-9d3e-4a87-b1c4-5e2f7a9d0c36"),
        widget(json!({"password": "random_password.db.result"})),
    ]);
}

#[test]
fn scripts_that_report_checks_and_remarks_in_brackets() {
    let bodies = [
        "if true; then\n  log_pass \"All directories created\"\nfi",
        "digest = md5(dumps(task, sort_keys=True).encode()).hexdigest()",
        "galaxy_info:\n  license: license (GPL-2.0-or-later, MIT, etc)\n",
        "services:\n  auth:\n    environment:\n      - JWT_SECRET_KEY=your-super-secret-jwt-key\n",
    ];
    assert_quiet(bodies.map(with_body));
}

#[test]
fn a_command_that_fetches_the_password_that_it_is_named_for() {
    for (name, value, expected) in [
        ("admin_password", "kubectl -n cd get secret admin -o jsonpath='{.data.password}' | base64 -d", 0),
        ("get_credentials", "az aks get-credentials -g rg-prod -n aks-prod", 0),
        ("db_password", "gcloud secrets versions access latest --secret=orders-db", 0),
        ("db_password", "store get orders -p swordfish", 1),
        ("db_password", "store get orders --with qWzRtYpLkJhGfDsA", 1),
        ("db_password", "otters get falcon lamps", 1),
        ("key_pair", "cluster-auth-key", 0),
        ("key_pair", "qWzRtYpLkJhGfDsA", 1),
    ] {
        piped("scan", state(&[marked(widget(json!({name: value})), name)]), expected);
    }
}

#[test]
fn the_id_of_a_stored_secret_under_that_secrets_name() {
    let uuid = "0b6f1c52-9d3e-4a87-b1c4-5e2f7a9d0c36";
    for (id, expected) in [(format!("fr-par/{uuid}"), 0), (uuid.to_owned(), 1)] {
        let mut input = parse(state(&[resource("scaleway_secret", "main", json!({"id": id}))]));
        input["outputs"] = json!({"stored": {"value": {"db_password": id}, "sensitive": true}});
        piped("scan", input.to_string(), expected);
    }
}

#[test]
fn a_stored_user_name_under_a_name_with_no_separator() {
    assert_quiet([resource(
        "azurerm_key_vault_secret",
        "main",
        json!({"name": "adminusername", "value": "operations"}),
    )]);
}
