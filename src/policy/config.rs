//! `.tfscrub.toml`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use jiff::civil::Date;
use serde::{Deserialize, Deserializer};

use crate::finding::{Finding, Severity};
use crate::rules::general;
use crate::{settings_file, wildcard};

const FILE_NAME: &str = ".tfscrub.toml";

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Config {
    #[serde(rename = "version")]
    _version: settings_file::Version1,
    pub fail_on: Option<Threshold>,
    pub rules: Vec<PathBuf>,
    pub schemas: Vec<PathBuf>,
    pub exclude: Vec<String>,
    pub baseline: Option<PathBuf>,
    pub(super) lints: BTreeMap<String, LintLevel>,
    #[serde(rename = "exception")]
    pub exceptions: Vec<Exception>,
    pub seal: Seal,
    /// Where the file is; its paths start there.
    #[serde(skip)]
    pub folder: Option<PathBuf>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Seal {
    pub recipients: Vec<String>,
    pub store: Option<String>,
    pub all: bool,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Threshold {
    Low,
    Medium,
    High,
    Critical,
}

impl Threshold {
    pub fn severity(self) -> Severity {
        [Severity::Low, Severity::Medium, Severity::High, Severity::Critical][self as usize]
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(untagged, expecting = "expected off, low, medium, high or critical")]
pub(super) enum LintLevel {
    On(Threshold),
    Off(Off),
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Off {
    Off,
}

impl LintLevel {
    pub fn severity(self) -> Severity {
        match self {
            Self::On(level) => level.severity(),
            Self::Off(Off::Off) => Severity::None,
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Exception {
    pub address: String,
    attribute: Option<String>,
    source: Option<String>,
    rule: Option<String>,
    pub reason: String,
    /// The last day on which it holds.
    #[serde(default, deserialize_with = "date")]
    pub expires: Option<Date>,
}

/// A TOML date, quoted or not.
fn date<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Date>, D::Error> {
    let text = match toml::Value::deserialize(deserializer)? {
        toml::Value::String(text) => text,
        other => other.as_datetime().map(ToString::to_string).unwrap_or_default(),
    };
    text.parse().map(Some).map_err(|_| serde::de::Error::custom("expected a date written as YYYY-MM-DD"))
}

impl Exception {
    pub fn has_expired(&self, today: Date) -> bool {
        self.expires.is_some_and(|last_day| last_day < today)
    }

    pub(super) fn covers(&self, finding: &Finding) -> bool {
        let allows = |pattern: &Option<String>, text: &str| {
            pattern.as_deref().is_none_or(|pattern| wildcard::matches(pattern, text))
        };
        // A plan's configuration names the block, where its changes name each instance.
        let names =
            [finding.address.to_string(), finding.place(), crate::document::address::without_keys(&finding.address)];
        names.iter().any(|name| wildcard::matches(&self.address, name))
            && allows(&self.attribute, &finding.attribute)
            && allows(&self.source, &finding.source)
            && allows(&self.rule, &finding.rule)
    }
}

impl Config {
    /// The given file, or the nearest one from the working folder upward, or the defaults.
    pub fn load(given: Option<&Path>) -> Result<Self, String> {
        let nearest = || {
            std::env::current_dir().ok()?.ancestors().map(|folder| folder.join(FILE_NAME)).find(|path| path.exists())
        };
        let Some(path) = given.map(Path::to_owned).or_else(nearest) else { return Ok(Self::default()) };
        let config = settings_file::read(&path)
            .and_then(|text| settings_file::parse_toml::<Self>(&text))
            .and_then(Self::validated);
        config
            .map(|config| config.rooted(path.parent().unwrap_or(Path::new(""))))
            .map_err(|cause| format!("{}: {cause}", path.display()))
    }

    fn validated(self) -> Result<Self, String> {
        let lints = || general::LINTS.iter().map(|lint| lint.id);
        if let Some(unknown) = self.lints.keys().find(|id| !lints().any(|known| known == *id)) {
            let hint = settings_file::closest(unknown, lints()).map_or_else(
                || format!("expected one of {}", lints().collect::<Vec<_>>().join(", ")),
                |id| format!("did you mean `{id}`?"),
            );
            return Err(format!("unknown key `{unknown}` under [lints]; {hint}"));
        }
        match self.exceptions.iter().find(|exception| exception.reason.trim().is_empty()) {
            Some(exception) => Err(format!("the exception for {} needs a reason", exception.address)),
            None => Ok(self),
        }
    }

    fn rooted(mut self, folder: &Path) -> Self {
        self.rules
            .iter_mut()
            .chain(&mut self.schemas)
            .chain(&mut self.baseline)
            .for_each(|path| *path = folder.join(&path));
        if let Some(store) = self.seal.store.as_mut().filter(|store| !store.contains("://")) {
            *store = folder.join(&store).to_string_lossy().into_owned();
        }
        Self { folder: Some(folder.to_owned()), ..self }
    }
}
