//! Secrets of providers that no rule or index knows, which only what stands around them gives away.

use serde_json::{Value, json};

use crate::common::*;

const KEY: &str = "q8Zr2LxV7mKd4TnB9wYc6HsJ3fGp5RaE";
const HEX_KEY: &str = "7c41e09ab35df2680c9e1b74a5d3f826";

/// Each of `resources` is scanned alone, and must fail the gate and lose `secret` when it is redacted.
#[track_caller]
fn assert_found(secret: &str, resources: impl IntoIterator<Item = Value>) {
    let is_missed = |resource: &Value| {
        let input = state(std::slice::from_ref(resource));
        assert!(input.contains(secret));
        piped("redact", &input, 0).stdout.contains(secret)
            || Sandbox::new().tfscrub("scan").stdin(&input).run().status != 1
    };
    let missed: Vec<_> = resources.into_iter().filter(is_missed).map(|resource| resource.to_string()).collect();
    assert!(missed.is_empty(), "{}", missed.join("\n"));
}

fn with_body(body: String) -> Value {
    widget(json!({"body": body}))
}

#[test]
fn a_type_names_its_value() {
    assert_found(
        KEY,
        [
            resource("acme_agent_token", "main", json!({"name": "ci", "value": KEY})),
            resource("acme_delegatetoken", "main", json!({"name": "ci", "value": KEY})),
            resource("acme_worker_secret", "main", json!({"name": "greeting", "text": KEY})),
            resource("acme_api_key", "main", json!({"name": "ci", "key": KEY})),
            resource("acme_worker_secret", "main", json!({"name": "greeting", "content": KEY})),
        ],
    );
    assert_found(HEX_KEY, [resource("acme_join_token", "main", json!({"id": HEX_KEY, "metadata": {"name": HEX_KEY}}))]);
}

#[test]
fn a_sibling_names_a_value() {
    assert_found(
        KEY,
        [
            widget(json!({"bindings": [{"name": "GREETING", "type": "secret_text", "text": KEY}]})),
            widget(json!({"variables": [{"name": "GREETING", "is_secret": true, "value": KEY}]})),
            widget(json!({"action": "listKeys", "output": {"keys": [{"keyName": "key1", "value": KEY}]}})),
            widget(json!({"client_id": "portal", "key": KEY})),
            widget(json!({"variables": {"VAULT_ROLE_ID": "portal", "VAULT_SECRET_ID": KEY}})),
            widget(
                json!({"set": [{"name": "env[0].name", "value": "DB_PASSWORD"}, {"name": "env[0].value", "value": KEY}]}),
            ),
            widget(json!({"byte_match": {"field": {"single_header": {"name": "x-api-key"}}, "search_string": KEY}})),
        ],
    );
}

#[test]
fn a_literal_that_is_compared_with_a_secret_name_is_found() {
    let expressions = [
        format!(r#"any(http.request.headers["x-api-key"][*] eq "{KEY}")"#),
        format!("request.headers['x-origin-secret'] == '{KEY}'"),
        format!(r#"if (req.http.X-Auth-Token != "{KEY}") {{ error 403; }}"#),
        format!(r#"if ($http_x_api_key != "{KEY}") {{ return 403; }}"#),
        format!(r#""{KEY}" === request.headers["x-api-token"]"#),
        format!("acl trusted req.hdr(X-Auth-Token) -m str {KEY}"),
        format!("Host(`app.example.com`) && Header(`X-Api-Key`, `{KEY}`)"),
        format!("RewriteEngine On\nRewriteCond %{{HTTP:X-Origin-Token}} !^{KEY}$ [NC]"),
    ];
    assert_found(KEY, expressions.map(with_body));
}

#[test]
fn a_command_gives_away_its_password_or_token() {
    let commands = [
        format!("acmectl sync -u ci -p {KEY}"),
        format!("acmectl --user ci:{KEY} sync"),
        format!("#!/bin/sh\nacme-agent service install {KEY}\n"),
        format!("acmectl join hub.example.com {KEY} && reboot"),
    ];
    assert_found(KEY, commands.map(with_body));
    let lists = [json!(["mysql", "-u", "root", format!("-p{KEY}")]), json!(["curl", "--user", format!("ci:{KEY}")])];
    assert_found(KEY, lists.map(|command| widget(json!({"command": command}))));
}

#[test]
fn columns_salts_recovery_codes_and_short_keys_are_found() {
    assert_found(
        KEY,
        [
            with_body(format!("user,password,team\nana,{KEY},blue\n")),
            with_body(format!("\"user\";\"api token\"\r\n\"ana\";\"{KEY}\"\r\n")),
            widget(json!({"environment": {"HASH_SALT": KEY}})),
            widget(json!({"environment": {"RECOVERY_CODE": KEY}})),
        ],
    );
    assert_found("4hvqzkdnwrxm", [widget(json!({"set": [{"name": "controller_key", "value": "4hvqzkdnwrxm"}]}))]);
}

#[test]
fn a_random_id_is_a_secret_where_it_encrypts_or_signs() {
    let bytes = hex::decode(HEX_KEY).unwrap();
    let generated =
        resource("random_id", "main", json!({"byte_length": 16, "hex": HEX_KEY, "b64_std": base64(&bytes)}));
    let used_in = |setting: String| state(&[generated.clone(), with_body(setting)]);
    for setting in [format!("encrypt = \"{}\"", base64(&bytes)), format!("COOKIE_SIGNING={HEX_KEY}")] {
        let copy = piped("redact", used_in(setting), 0).stdout;
        assert_hidden(&copy, HEX_KEY);
        assert_hidden(&copy, &base64(&bytes));
    }
    piped("scan", used_in(format!("bucket = \"logs-{HEX_KEY}\"")), 0);
}

#[test]
fn the_settings_of_a_state_store_are_read() {
    let store = json!({"type": "acme_store", "provider": {"config": {"token": KEY}}, "config": {"password": PASSWORD}});
    let input = json!({"version": 3, "terraform_version": "1.15.5", "state_store": store}).to_string();
    assert_eq!(piped("-f json", &input, 1).secrets().len(), 2);
}

#[test]
fn a_token_is_found_after_a_colour_or_a_written_out_line_break() {
    let token = ["glpat", "qWzRtYpLkJhGfDsA4815"].join("-");
    assert_found(&token, [with_body(format!("\x1b[32m{token}\x1b[0m")), with_body(format!("echo -e done\\n{token}"))]);
}

#[test]
fn a_generated_password_in_a_script_is_not_taken_for_code_or_a_pattern() {
    let passwords =
        ["[qWzRt_YpLk+JhGfD=8", "eDY4-q1WzV(3:bRNtzKU", ")WqPz5xjR=9>TkTRb&", "<qWzRt!YpLk(JhGf", "$*WqP9]xK@zRtYp("];
    for password in passwords {
        for line in [format!("DB_PASSWORD={password}"), format!("export DB_PASSWORD=\"{password}\"")] {
            let input = state(&[widget(json!({"script": format!("#!/bin/sh\n{line}\n")}))]);
            assert_contains(
                &piped("redact", input, 0).stdout,
                &[&line.replace(password, "TFSCRUB_REDACTED").replace('"', "\\\"")],
            );
        }
    }
    for code in
        ["getSecretValue(dbPwId)", "$myDbPassword2", "<YourStrongPassw0rd>", "[A-Za-z0-9]{12,}", "ssm.getPw(dbId)"]
    {
        piped("scan", state(&[widget(json!({"script": format!("#!/bin/sh\nDB_PASSWORD={code}\n")}))]), 0);
    }
}

#[test]
fn a_pair_need_not_be_called_name_and_value() {
    let pairs = |name: &str| {
        [
            json!({"name": name, "text": KEY}),
            json!({"arg_name": name, "arg_value": KEY}),
            json!({"customHeaderName": name, "newHeaderValue": KEY}),
            json!({"httpHeaderName1": "Accept", "httpHeaderName2": name, "httpHeaderValue2": KEY}),
        ]
        .map(|pair| widget(json!({"options": [pair]})))
    };
    assert_found(KEY, pairs("X-Origin-Token"));
    for name in ["X-Request-Id", "_4f1c.auth.example.com."] {
        piped("scan", state(&pairs(name)), 0);
    }
    piped("scan", state(&[widget(json!({"secret_name": "db-password", "tag_value": KEY}))]), 0);
}

#[test]
fn a_maps_name_says_what_each_of_its_values_is() {
    const WEAK: &str = "FalconGate77";
    let map = |name: &str, value: Value| widget(json!({"input": {name: value}}));
    assert_found(WEAK, ["passwords", "db_password", "userPasswords"].map(|name| map(name, json!({"alice": WEAK}))));
    assert_found(WEAK, [marked(widget(json!({"passwords": {"app": WEAK}})), "passwords")]);
    assert_found(KEY, ["api_keys", "secureJsonData"].map(|name| map(name, json!({"alice": KEY}))));
    let outputs = json!({"passwords": {"value": {"alice": WEAK}, "type": ["map", "string"]}});
    piped("scan", state_with_outputs(&[], outputs), 1);
    let harmless = [
        map("password", json!({"name": "App2Secret", "key": "db2-password", "generator": "Random"})),
        map("existing_api_keys", json!({"alice": KEY})),
        map("api_keys", json!(["a1b2c3d4e5"])),
        map("tokens", json!({"alice": WEAK})),
    ];
    piped("scan", state(&harmless), 0);

    let sandbox = Sandbox::new();
    sandbox.write("prod.tfvars", format!("db_passwords = {{ dev = \"{WEAK}\" }}\n"));
    assert_eq!(sandbox.tfscrub("mask --from prod.tfvars").stdin(WEAK).exits(0).stdout, REDACTED);
}

#[test]
fn a_header_that_fastly_sets() {
    let service = |destination: &str, source: &str| {
        resource("fastly_service_vcl", "main", json!({"header": [{"destination": destination, "source": source}]}))
    };
    let quoted = format!("\"{KEY}\"");
    assert_found(KEY, [service("http.X-Api-Key", &quoted)]);
    piped("scan", state(&[service("http.X-Build", &quoted), service("http.X-Api-Key", "req.http.X-Client-Key")]), 0);
}

#[test]
fn a_map_of_passwords_may_be_keyed_by_its_users() {
    for password in ["Xk9mQ2vLp7zR4w", "Summer24!"] {
        assert_found(password, [widget(json!({"db_passwords": {"app_user": password}}))]);
    }
    piped("scan", state(&[widget(json!({"password": {"user": "Admin01", "version": HEX_KEY}}))]), 0);
}

#[test]
fn an_approles_secret_id_needs_no_role_id_beside_it() {
    const UUID: &str = "0b6f1c52-9d3e-4a87-b1c4-5e2f7a9d0c36";
    assert_found(UUID, ["VAULT_SECRET_ID", "approle_secret_id"].map(|name| widget(json!({"env": {name: UUID}}))));
    let reference = "https://shop.vault.azure.net/secrets/db/7c41e09ab35df2680c9e1b74a5d3f826";
    piped("scan", state(&[widget(json!({"secret_id": UUID, "key_vault_secret_id": reference}))]), 0);
}

#[test]
fn tabs_and_written_line_breaks_do_not_hide_a_password() {
    for (secret, script) in [
        ("Zx2LpW9vTr", r"echo 'Kq7\nZx2LpW9vTr' | docker login -u ci --password-stdin"),
        ("Newfalcon34", r#"echo -e "Oldfalcon12!\nNewfalcon34!\nNewfalcon34!" | passwd"#),
        ("admin123", r"#!/bin/bash\nexport DB_PASSWORD=admin123\nrun"),
        ("Falconwinter1234", "htpasswd\t-b\tusers\tci\tFalconwinter1234"),
        ("Falconwinter1234", "net user\tops\tFalconwinter1234"),
        (KEY, &format!("openssl passwd\t-6\t{KEY}")),
    ] {
        assert_found(secret, [with_body(script.to_owned())]);
    }
}

fn armoured(label: &str) -> Vec<String> {
    let body = (0..4).map(|line| base64(format!("{line}{KEY}{label:.14}")).chars().rev().collect());
    [format!("-----BEGIN {label}-----")].into_iter().chain(body).chain([format!("-----END {label}-----")]).collect()
}

#[test]
fn a_private_key_written_as_a_list_of_lines_is_one_secret() {
    let (mut key, certificate) = (armoured("RSA PRIVATE KEY"), armoured("CERTIFICATE"));
    // A real key starts so, and is known by that even without its armour.
    key[1].replace_range(..16, "MIIEowIBAAKCAQEA");
    let each = |form: &str| Vec::from_iter(key.iter().map(|line| form.replace("LINE", line)));
    let stored = |document: Value| {
        resource("aws_secretsmanager_secret_version", "main", json!({"secret_string": document.to_string()}))
    };
    for resource in [
        widget(json!({"lines": key})),
        marked(widget(json!({"lines": key})), "lines"),
        marked(widget(json!({"lines": each("  LINE\r\n")})), "lines"),
        widget(json!({"inline": each("echo \"LINE\" >> key.pem")})),
        widget(json!({"lines": key[..5]})),
        widget(json!({"lines": key, "copy": key.join("\n")})),
        with_body(json!({"lines": key}).to_string()),
        stored(json!({"sso.key": key, "sso.certificate": certificate, "url": "https://example.com/a%20b"})),
    ] {
        let input = state(&[resource]);
        assert_eq!(piped("-f json", &input, 1).json()["summary"]["secrets"], 1, "{input}");
        let copy = piped("redact", &input, 0).stdout;
        key[1..5].iter().for_each(|line| assert_hidden(&copy, line));
        piped("scan", copy, 0);
    }
    assert_found(HEX_KEY, [widget(json!({"inline": each(&format!("echo 'LINE' | sshpass -p {HEX_KEY} ssh web"))}))]);
    piped("scan", state(&[stored(json!({"sso": certificate}))]), 0);
    for at in [0, 2, certificate.len()] {
        let around_a_token = [&certificate[..at], &[KEY.to_owned()], &certificate[at..]].concat();
        piped("scan", state(&[marked(widget(json!({"lines": around_a_token})), "lines")]), 1);
    }
}

#[test]
fn a_password_that_a_person_chose_in_a_map_of_logins() {
    assert_found("Tiger_lamp_8273", [widget(json!({"db_passwords": {"alice": "Tiger_lamp_8273"}}))]);
    assert_found("Winter2024!", [widget(json!({"credentials": {"alice": "Winter2024!"}}))]);
}

#[test]
fn a_password_with_a_dot_is_not_taken_for_an_attribute() {
    for password in ["falcon.24", "myFalcon.42X", "Falcon.Winter7"] {
        assert_found(
            password,
            [
                with_body(format!("#!/bin/sh\nexport DB_PASSWORD={password}\n")),
                with_body(format!("Server=db;Password={password};Encrypt=true")),
                widget(json!({"env": [format!("MYSQL_ROOT_PASSWORD={password}")]})),
            ],
        );
    }
    assert_found(
        "Falcon.24",
        ["password = Falcon.24", "login --password=Falcon.24"].map(|line| with_body(line.into())),
    );
}

#[test]
fn chpasswd_reads_its_logins_from_a_here_document() {
    let scripts = ["chpasswd <<EOF", "cat <<'EOF' | sudo chpasswd"]
        .map(|command| format!("#!/bin/sh\n{command}\nroot:$ROOT_PASSWORD\n$ADMIN:swordfish\nEOF\n"));
    assert_found("swordfish", scripts.map(with_body));
}

#[test]
fn a_key_in_a_listed_variable_is_traced_without_the_variables_name() {
    let key = "q8Zr2LxV7mKd4TnB9wYc6HsJ";
    let copy = resource("acme_hook", "copy", json!({"note": key}));
    for holder in [
        with_body(format!("secrets:\n  - PAYMENTS={key}\n")),
        with_body(format!("auth:\n  environment:\n    - PAYMENTS={key}\n")),
        marked(widget(json!({"environment": [format!("PAYMENTS={key}")]})), "environment"),
    ] {
        let input = state(&[holder, copy.clone()]);
        assert_hidden(&piped("redact", &input, 0).stdout, key);
        assert_eq!(piped("scan -f json", &input, 1).json()["summary"]["secrets"], 1, "{input}");
    }
}

#[test]
fn a_password_with_a_dot_where_no_attribute_can_stand() {
    let lines = [
        "export DB_PASSWORD=falcon.winter",
        "spring.datasource.password=falcon.winter",
        "mysql --password=falcon.winter",
        "jdbc:mysql://db/app?user=a&password=falcon.winter",
        "Server=db;User Id=sa;Password=falcon.winter;",
    ];
    assert_found("falcon.winter", lines.map(|line| with_body(line.into())));
}

#[test]
fn a_default_password_in_code() {
    let lines = [
        "const password = process.env.DB_PASSWORD || 'Falcon24x';",
        "const password =\n  process.env.DB_PASSWORD ||\n  'Falcon24x';",
        "$password = getenv('DB_PASSWORD') ?: 'Falcon24x';",
        r#"secret = os.environ.get("DB_PASSWORD") or "Falcon24x""#,
        r#"var secret = config["DbPassword"] ?? "Falcon24x";"#,
    ];
    assert_found("Falcon24x", lines.map(|line| with_body(line.into())));
}

#[test]
fn a_key_of_capitals_alone() {
    assert_found("QWZRTYPLKJHGFDSAXMNB", [with_body("ERLANG_COOKIE=QWZRTYPLKJHGFDSAXMNB".into())]);
}

#[test]
fn a_stored_address_with_a_credential_in_it() {
    let stored =
        |name: &str, value: &str| resource("azurerm_key_vault_secret", "main", json!({"name": name, "value": value}));
    let id = "0b6f1c52-9d3e-4a87-b1c4-5e2f7a9d0c36";
    assert_found(id, [stored("flow-url", &format!("https://flows.example.com/webhook/{id}"))]);
    assert_found(
        "Falcon24x",
        [stored("ssh-host", "root:Falcon24x@10.0.0.4"), stored("db", "root:Falcon24x@db.internal:3306/app")],
    );
}

#[test]
fn a_key_under_a_name_that_is_harmless_with_plain_words() {
    assert_found(KEY, [widget(json!({"API_KEY_PAIR": KEY})), with_body(format!("check_pass \"{KEY}\""))]);
}
