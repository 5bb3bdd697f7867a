//! Stages `rules/` for `include_dir!`, with the TOML turned into JSON, which is several times quicker to parse at start-up.
//!
//! Also works out a digest of all that decides the results of a scan, by which a journal knows its maker.
#![allow(clippy::disallowed_methods, reason = "it writes only in the build folder")]

use std::error::Error;
use std::path::Path;
use std::{env, fs};

use sha2::{Digest, Sha256};

/// The rules and schemas, the code, and the versions of the parsers that the code calls.
const DECIDES_RESULTS: [&str; 3] = ["rules", "src", "Cargo.lock"];

fn main() -> Result<(), Box<dyn Error>> {
    let mut digest = Sha256::new();
    for name in DECIDES_RESULTS {
        println!("cargo:rerun-if-changed={name}");
        add_to_digest(Path::new(name), &mut digest)?;
    }
    println!("cargo:rustc-env=TFSCRUB_BUILD_DIGEST={}", hex::encode(digest.finalize()));

    let staged = Path::new(&env::var("OUT_DIR")?).join("rules");
    if staged.exists() {
        fs::remove_dir_all(&staged)?;
    }
    stage(Path::new("rules"), &staged)
}

fn add_to_digest(path: &Path, digest: &mut Sha256) -> std::io::Result<()> {
    for entry in walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name() {
        let entry = entry?;
        if entry.file_type().is_file() {
            digest.update(entry.path().as_os_str().as_encoded_bytes());
            digest.update(Sha256::digest(fs::read(entry.path())?));
        }
    }
    Ok(())
}

fn stage(folder: &Path, staged: &Path) -> Result<(), Box<dyn Error>> {
    fs::create_dir(staged)?;
    for entry in fs::read_dir(folder)? {
        let (path, target) = entry.map(|entry| (entry.path(), staged.join(entry.file_name())))?;
        if path.is_dir() {
            stage(&path, &target)?;
        } else if path.extension().is_some_and(|extension| extension == "toml") {
            let table: toml::Table =
                fs::read_to_string(&path)?.parse().map_err(|error| format!("{}: {error}", path.display()))?;
            if folder.ends_with("providers") {
                fs::write(target.with_extension("txt"), one_rule_per_line(&table, "rule", "type")?)?;
            } else if folder.ends_with("content") {
                fs::write(target.with_extension("txt"), one_rule_per_line(&table, "token", "keywords")?)?;
            } else {
                fs::write(target.with_extension("json"), serde_json::to_string(&table)?)?;
            }
        } else {
            // Git on Windows may have changed the line ends.
            fs::write(target, fs::read_to_string(&path)?.replace("\r\n", "\n"))?;
        }
    }
    Ok(())
}

/// Each line has a rule's JSON and then its triggers, with tabs between them. A scan parses a rule when it meets one.
fn one_rule_per_line(file: &toml::Table, rules_key: &str, triggers_key: &str) -> Result<String, Box<dyn Error>> {
    let mut lines = String::new();
    for rule in file.get(rules_key).and_then(toml::Value::as_array).into_iter().flatten() {
        let triggers = match rule.get(triggers_key) {
            Some(toml::Value::Array(several)) => several.iter().filter_map(toml::Value::as_str).collect(),
            one => Vec::from_iter(one.and_then(toml::Value::as_str)),
        };
        lines += &format!("{}\t{}\n", serde_json::to_string(rule)?, triggers.join("\t"));
    }
    Ok(lines)
}
