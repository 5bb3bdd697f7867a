use std::collections::BTreeSet;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use base64::Engine;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

pub const TFSCRUB: &str = env!("CARGO_BIN_EXE_tfscrub");
pub const PASSWORD: &str = "made-up-Hq52-vLx83Tn";
pub const OTHER_PASSWORD: &str = "made-up-Zr17-kWb64Pd";
pub const REDACTED: &str = "TFSCRUB_REDACTED";
pub const FORMATS: [&str; 9] = ["table", "json", "sarif", "github", "markdown", "junit", "gitlab", "html", "csv"];
/// The JSON fixtures that hold secrets.
pub const DOCUMENTS: [&str; 15] = [
    "app/terraform.tfstate",
    "app/terraform-1.5.tfstate",
    "app/tofu.tfstate",
    "app/show.json",
    "app/outputs.json",
    "app/create-plan.json",
    "app/update-plan.json",
    "app/tofu-plan.json",
    "azure/terraform.tfstate",
    "backend/backend.tfstate",
    "deposed/terraform.tfstate",
    "deposed/show.json",
    "deposed/plan.json",
    "sap/terraform.tfstate",
    "v3/terraform.tfstate",
];

pub fn fixture_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(name)
}

pub fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(fixture_path(name)).unwrap()
}

pub fn fixture_text(name: &str) -> String {
    String::from_utf8(fixture(name)).unwrap()
}

pub fn parse(text: impl AsRef<[u8]>) -> Value {
    serde_json::from_slice(text.as_ref()).unwrap()
}

/// Every value in the fixtures' `secrets.json` files.
pub fn fixture_secrets() -> BTreeSet<String> {
    ["app", "azure", "backend", "deposed", "old_plan", "sap", "v3"]
        .into_iter()
        .flat_map(|folder| leaves(&parse(fixture(&format!("{folder}/secrets.json")))))
        .map(|(_, secret)| secret.as_str().unwrap().to_owned())
        .collect()
}

/// Each scalar and empty container, by JSON pointer.
pub fn leaves(value: &Value) -> Vec<(String, Value)> {
    let children: Vec<_> = match value {
        Value::Object(map) => {
            map.iter().map(|(key, child)| (key.replace('~', "~0").replace('/', "~1"), child)).collect()
        }
        Value::Array(items) => items.iter().enumerate().map(|(index, child)| (index.to_string(), child)).collect(),
        _ => Vec::new(),
    };
    if children.is_empty() {
        return vec![(String::new(), value.clone())];
    }
    children
        .into_iter()
        .flat_map(|(step, child)| leaves(child).into_iter().map(move |(rest, leaf)| (format!("/{step}{rest}"), leaf)))
        .collect()
}

/// Fails if `text` has the secret, plain or in one of the forms in which an output would write it.
#[track_caller]
pub fn assert_hidden(text: &str, secret: &str) {
    let quoted = json!(secret).to_string();
    let escaped = &quoted[1..quoted.len() - 1];
    let forms = [
        secret.to_owned(),
        escaped.to_owned(),
        escaped.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026"),
        quick_xml::escape::escape(secret).into_owned(),
        percent(secret),
        base64(secret),
    ];
    for form in forms {
        assert!(!text.contains(&form), "{form} is readable in {:?}", text.lines().find(|line| line.contains(&form)));
    }
}

/// A panic ends tfscrub with the status of any other error, so only its message tells the two apart.
#[track_caller]
pub fn assert_no_panic(stderr: &str) {
    assert!(!stderr.contains("internal error"), "tfscrub panicked:\n{stderr}");
}

#[track_caller]
pub fn assert_contains(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "expected {part:?} in:\n{text}");
    }
}

/// Two runs differ in when they were made.
pub fn without_times(text: &str) -> String {
    regex::Regex::new(r"\d{4}-\d\d-\d\dT\d\d(?::|&#58;)\d\d(?::|&#58;)\d\dZ?")
        .unwrap()
        .replace_all(text, "[TIME]")
        .into()
}

pub fn base64(bytes: impl AsRef<[u8]>) -> String {
    base64::engine::general_purpose::STANDARD.encode(bytes)
}

pub fn unbase64(text: &str) -> Vec<u8> {
    base64::engine::general_purpose::STANDARD.decode(text).unwrap()
}

pub fn percent(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

pub fn gunzip(bytes: &[u8]) -> String {
    let mut text = String::new();
    flate2::read::GzDecoder::new(bytes).read_to_string(&mut text).unwrap();
    text
}

/// No built-in rule was recorded on a later one.
const CURRENT_SCHEMA_VERSION: u64 = 4;

pub fn resource(kind: &str, name: &str, attributes: Value) -> Value {
    let provider = kind.split('_').next().unwrap();
    json!({
        "mode": "managed",
        "type": kind,
        "name": name,
        "provider": format!("provider[\"registry.terraform.io/hashicorp/{provider}\"]"),
        "instances": [{"schema_version": CURRENT_SCHEMA_VERSION, "attributes": attributes}],
    })
}

pub fn database(name: &str, password: &str) -> Value {
    resource("aws_db_instance", name, json!({"engine": "postgres", "password": password}))
}

/// A resource of a provider that no rule or schema knows.
pub fn widget(attributes: Value) -> Value {
    resource("acme_widget", "main", attributes)
}

/// `resource`, with Terraform's mark on its top-level `attribute`.
pub fn marked(mut resource: Value, attribute: &str) -> Value {
    resource["instances"][0]["sensitive_attributes"] = json!([[{"type": "get_attr", "value": attribute}]]);
    resource
}

pub fn state(resources: &[Value]) -> String {
    state_with_outputs(resources, json!({}))
}

pub fn state_with_outputs(resources: &[Value], outputs: Value) -> String {
    let state = json!({
        "version": 4,
        "terraform_version": "1.15.5",
        "serial": 7,
        "lineage": "0b6f3c1e-52aa-4d0c-9e41-7d2f8a6b5c03",
        "outputs": outputs,
        "resources": resources,
    });
    format!("{state:#}\n")
}

/// An element of a plan's `resource_changes`.
pub fn change(address: &str, action: &str, before: Value, after: Value) -> Value {
    let (kind, name) = address.split_once('.').unwrap();
    json!({
        "address": address,
        "mode": "managed",
        "type": kind,
        "name": name,
        "provider_name": format!("registry.terraform.io/hashicorp/{}", kind.split('_').next().unwrap()),
        "change": {"actions": [action], "before": before, "after": after, "after_unknown": {}},
    })
}

pub fn plan(changes: &[Value]) -> String {
    json!({"format_version": "1.2", "terraform_version": "1.15.5", "planned_values": {}, "resource_changes": changes})
        .to_string()
}

/// A scratch folder in which commands run, away from the user's settings.
pub struct Sandbox(tempfile::TempDir);

impl Sandbox {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn repository() -> Self {
        let sandbox = Self::new();
        sandbox.git(&["init", "--initial-branch=main"]);
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Writes a file that only its owner can read.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        #[cfg(unix)]
        self.set_mode(name, 0o600);
        self
    }

    #[cfg(unix)]
    pub fn set_mode(&self, name: &str, mode: u32) {
        std::fs::set_permissions(self.path(name), std::os::unix::fs::PermissionsExt::from_mode(mode)).unwrap();
    }

    #[cfg(unix)]
    pub fn mode(&self, name: &str) -> u32 {
        std::os::unix::fs::MetadataExt::mode(&self.path(name).metadata().unwrap()) & 0o777
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// The path of every file from the sandbox's root, with `/` between folders on every system.
    pub fn file_names(&self) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        for entry in walkdir::WalkDir::new(self.0.path()) {
            let path = entry.unwrap().into_path();
            if path.is_file() {
                let name = path.strip_prefix(self.0.path()).unwrap().to_str().unwrap();
                names.insert(name.replace(std::path::MAIN_SEPARATOR, "/"));
            }
        }
        names
    }

    /// A command that runs in the sandbox, with an almost empty environment.
    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        let inherited = ["PATH", "SYSTEMROOT", "LLVM_PROFILE_FILE"];
        command
            .current_dir(self.0.path())
            .env_clear()
            .envs(inherited.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))))
            .env("HOME", self.0.path())
            .env("GIT_CONFIG_NOSYSTEM", "1");
        command
    }

    pub fn git(&self, arguments: &[&str]) {
        let identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"];
        let output = self.program("git").args(identity).args(arguments).output().unwrap();
        assert!(output.status.success(), "git {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
    }

    pub fn commit(&self) {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--message=Change"]);
    }

    /// tfscrub with `arguments`, which are split at spaces.
    pub fn tfscrub(&self, arguments: &str) -> Invocation {
        let mut command = self.program(TFSCRUB);
        command.args(arguments.split_whitespace());
        Invocation { command, stdin: Vec::new() }
    }
}

pub struct Invocation {
    command: Command,
    stdin: Vec<u8>,
}

impl Invocation {
    pub fn stdin(mut self, input: impl AsRef<[u8]>) -> Self {
        self.stdin = input.as_ref().to_vec();
        self
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.command.env(name, value);
        self
    }

    /// Adds arguments that may have spaces in them.
    pub fn more_arguments(mut self, arguments: impl IntoIterator<Item = impl AsRef<std::ffi::OsStr>>) -> Self {
        self.command.args(arguments);
        self
    }

    pub fn key(self, key: &str) -> Self {
        self.env("TFSCRUB_HASH_KEY", key)
    }

    pub fn within(mut self, folder: &str) -> Self {
        let folder = self.command.get_current_dir().unwrap().join(folder);
        self.command.current_dir(folder);
        self
    }

    pub fn spawn(&mut self) -> std::process::Child {
        self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    pub fn run(mut self) -> Outcome {
        let child = self.spawn();
        self.finish(child)
    }

    /// Gives the spawned `child` its input, waits for it, and checks that it did not panic.
    pub fn finish(self, mut child: std::process::Child) -> Outcome {
        let mut pipe = child.stdin.take().unwrap();
        // A command that fails early does not read its input.
        let writer = std::thread::spawn(move || _ = pipe.write_all(&self.stdin));
        let output = child.wait_with_output().unwrap();
        writer.join().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
        assert_no_panic(&stderr);
        let Some(status) = output.status.code() else { panic!("tfscrub ended with {}:\n{stderr}", output.status) };
        Outcome { status, stdout: String::from_utf8_lossy(&output.stdout).into_owned(), stderr }
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Outcome {
        let command = format!("{:?}", self.command.get_args().collect::<Vec<_>>());
        let outcome = self.run();
        assert_eq!(outcome.status, status, "{command}\n{}", outcome.all());
        outcome
    }
}

/// Runs tfscrub on `input` in an empty folder.
#[track_caller]
pub fn piped(arguments: &str, input: impl AsRef<[u8]>, status: i32) -> Outcome {
    Sandbox::new().tfscrub(arguments).key("test key").stdin(input).exits(status)
}

pub struct Outcome {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn all(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    pub fn json(&self) -> Value {
        parse(&self.stdout)
    }

    /// The JSON report, without the record of when and how it was made.
    pub fn results(&self) -> Value {
        let mut report = self.json();
        report["scans"] = json!([]);
        report
    }

    pub fn findings(&self) -> Vec<Value> {
        self.json()["findings"].as_array().unwrap().clone()
    }

    /// The findings at `medium` or above.
    pub fn secrets(&self) -> Vec<Value> {
        self.findings().into_iter().filter(|finding| finding["severity"] != "low").collect()
    }

    /// `address.attribute` of each finding at `medium` or above.
    pub fn places(&self) -> BTreeSet<String> {
        self.secrets()
            .iter()
            .map(|finding| format!("{}.{}", text(finding, "address"), text(finding, "attribute")))
            .collect()
    }

    /// The values that the findings have for `field`.
    pub fn distinct(&self, field: &str) -> BTreeSet<String> {
        self.findings().iter().filter_map(|finding| finding[field].as_str()).map(str::to_owned).collect()
    }
}

#[track_caller]
pub fn text<'a>(object: &'a Value, key: &str) -> &'a str {
    object[key].as_str().unwrap_or_else(|| panic!("no string {key} in {object}"))
}

pub fn set<const N: usize>(items: [&str; N]) -> BTreeSet<String> {
    items.into_iter().map(str::to_owned).collect()
}
