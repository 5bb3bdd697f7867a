//! Reads and validates rule files.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::keywords::SHORTEST_KEYWORD;
use super::{ContentRule, Rule};
use crate::settings_file::TomlStep::{Index, Key};
use crate::settings_file::{FileKind, Mistake, SettingsError, SettingsFile, Signature, Version1};

const RULE_FILE: FileKind = FileKind {
    signature: Signature::Toml { keys: &["version", "rule", "token"], file_name: None },
    nested_keys: &[
        "armoured",
        "attribute",
        "behaviour",
        "checksum",
        "cure",
        "generated",
        "id",
        "ignores",
        "keywords",
        "matches",
        "named_by",
        "one_credential",
        "pattern",
        "positional",
        "random",
        "reference",
        "remedy",
        "severity",
        "title",
        "type",
        "when",
        "change",
        "effect",
        "evidence",
        "hazard",
        "kind",
        "note",
        "provider",
        "refresh",
        "schema_version",
        "terraform",
        "unignored",
        "update",
    ],
};

#[derive(Debug, thiserror::Error, miette::Diagnostic)]
#[error("{file}: {cause}")]
#[diagnostic(forward(cause))]
pub struct RuleError {
    file: String,
    cause: SettingsError,
}

impl RuleError {
    pub fn new(path: &Path, cause: impl ToString) -> Self {
        Self::in_file(path, SettingsError::new(cause))
    }

    /// Keeps the help and the place that `cause` has.
    pub fn in_file(path: &Path, cause: SettingsError) -> Self {
        Self { file: path.display().to_string(), cause }
    }
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RuleFile {
    #[serde(default, rename = "version")]
    _version: Version1,
    #[serde(default, rename = "rule")]
    pub rules: Vec<Rule>,
    #[serde(default, rename = "token")]
    pub tokens: Vec<ContentRule>,
    /// The text of each file that the rules came from.
    #[serde(skip)]
    pub texts: Vec<String>,
}

impl RuleFile {
    pub fn defines(&self, id: &str) -> bool {
        self.rules.iter().any(|rule| rule.id == id) || self.tokens.iter().any(|token| token.id == id)
    }

    pub fn rule_count(&self) -> usize {
        self.rules.len() + self.tokens.len()
    }

    fn add_file(&mut self, path: &Path) -> Result<(), SettingsError> {
        let file = SettingsFile::read(path, &RULE_FILE)?;
        let parsed: Self = file.parse_toml()?;
        let error_at = |table, index, key, message: String| {
            file.error_at(&[Key(table), Index(index), Key(key)], Mistake::Other(&message))
        };
        for (index, rule) in parsed.rules.into_iter().enumerate() {
            if self.defines(&rule.id) {
                return Err(error_at("rule", index, "id", format!("rule `{}` is defined twice", rule.id)));
            }
            self.rules.push(rule);
        }
        for (index, token) in parsed.tokens.into_iter().enumerate() {
            let id = &token.id;
            if self.defines(id) {
                return Err(error_at("token", index, "id", format!("rule `{id}` is defined twice")));
            }
            if let Err(error) = token.regex() {
                // The lines before the last one quote the pattern.
                let error = error.to_string();
                let reason = error.lines().last().unwrap_or_default();
                let message = format!("rule `{id}`: its pattern is invalid: {reason}");
                return Err(error_at("token", index, "pattern", message));
            }
            if token.keywords.is_empty() || token.keywords.iter().any(|keyword| keyword.len() < SHORTEST_KEYWORD) {
                let message =
                    format!("rule `{id}`: it needs a keyword, of three characters or more, that every match contains");
                return Err(error_at("token", index, "keywords", message));
            }
            self.tokens.push(token);
        }
        self.texts.push(file.text);
        Ok(())
    }
}

pub fn load_folders(folders: &[PathBuf]) -> Result<RuleFile, RuleError> {
    let mut all = RuleFile::default();
    for folder in folders {
        let count_before = all.rule_count();
        for entry in walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name() {
            let path = entry.map_err(|error| RuleError::new(folder, error))?.into_path();
            if path.extension().is_some_and(|extension| extension == "toml") {
                all.add_file(&path).map_err(|cause| RuleError::in_file(&path, cause))?;
            }
        }
        if all.rule_count() == count_before {
            let cause = SettingsError::new("there is no rule in it")
                .with_help("expected .toml files with [[rule]] or [[token]] tables");
            return Err(RuleError::in_file(folder, cause));
        }
    }
    Ok(all)
}
