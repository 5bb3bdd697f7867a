//! The findings that a team knows about, by place and never by line.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::can_be_accepted;
use crate::document::address;
use crate::finding::{Evidence, Finding, HashKey, Outcome, Scanned};
use crate::settings_file;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Identity {
    pub source: String,
    pub address: String,
    /// Without list indexes, which shift when an element is added.
    pub attribute: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    lint: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Known {
    rules: BTreeSet<String>,
    /// How many credentials the place holds at a time, so that a second one in the same document is new.
    secrets: usize,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    fingerprints: BTreeSet<String>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    #[serde(flatten)]
    identity: Identity,
    #[serde(flatten)]
    known: Known,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    version: settings_file::Version1,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    key_id: Option<String>,
    entries: Vec<Entry>,
}

#[derive(Default)]
pub struct Baseline {
    key_id: Option<String>,
    entries: BTreeMap<Identity, Known>,
}

fn identity(finding: &Finding) -> Identity {
    let (attribute, lint) = (
        address::without_indexes(&finding.attribute),
        (finding.evidence == Evidence::Lint).then(|| finding.rule.to_string()),
    );
    Identity { source: finding.source.to_string(), address: finding.address.to_string(), attribute, lint }
}

/// What each place holds now.
fn summarise(all: &[Scanned]) -> BTreeMap<Identity, Known> {
    let mut places = BTreeMap::<Identity, Known>::new();
    let mut views = BTreeMap::<_, BTreeSet<&str>>::new();
    for finding in all.iter().flat_map(|scanned| &scanned.findings).filter(|finding| can_be_accepted(finding)) {
        let known = places.entry(identity(finding)).or_default();
        known.rules.insert(finding.rule.to_string());
        if finding.severity.is_secret() && finding.evidence < Evidence::Lint {
            let view = views.entry((identity(finding), finding.role, &finding.version)).or_default();
            view.insert(finding.fingerprint.as_deref().unwrap_or_default());
            known.secrets = known.secrets.max(view.len());
            known.fingerprints.extend(finding.fingerprint.as_deref().map(str::to_owned));
        }
    }
    places
}

fn fully_read(all: &[Scanned]) -> BTreeSet<&str> {
    let failed: BTreeSet<_> =
        all.iter().filter(|scanned| !scanned.problems.is_empty()).map(|scanned| &*scanned.source).collect();
    all.iter()
        .filter(|scanned| scanned.outcome != Outcome::PassedOver && !failed.contains(&*scanned.source))
        .map(|scanned| &*scanned.source)
        .collect()
}

impl Baseline {
    pub fn load(path: &Path) -> Result<Self, String> {
        let file: File = settings_file::read(path)
            .and_then(|text| settings_file::parse_json(&text))
            .map_err(|cause| format!("{}: {cause}", path.display()))?;
        Ok(Self {
            key_id: file.key_id,
            entries: file.entries.into_iter().map(|entry| (entry.identity, entry.known)).collect(),
        })
    }

    pub fn render(&self) -> String {
        let entries = self
            .entries
            .iter()
            .map(|(identity, known)| Entry { identity: identity.clone(), known: known.clone() })
            .collect();
        let file = File { version: settings_file::Version1, key_id: self.key_id.clone(), entries };
        serde_json::to_string_pretty(&file).unwrap_or_default() + "\n"
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether it holds fingerprints that `key` cannot check.
    pub fn has_other_key(&self, key: &HashKey) -> bool {
        self.key_id.as_ref().is_some_and(|id| *id != key.id())
    }

    /// The entries for sources just read that match nothing in them.
    pub fn stale(&self, all: &[Scanned]) -> Vec<Identity> {
        let (read, now) = (fully_read(all), summarise(all));
        self.entries
            .keys()
            .filter(|identity| read.contains(&*identity.source) && !now.contains_key(identity))
            .cloned()
            .collect()
    }

    pub fn accept(&self, all: &mut [Scanned], key: &HashKey) {
        let (now, compares) = (summarise(all), self.key_id == Some(key.id()));
        for finding in
            all.iter_mut().flat_map(|scanned| &mut scanned.findings).filter(|finding| can_be_accepted(finding))
        {
            let identity = identity(finding);
            let Some((known, current)) = self.entries.get(&identity).zip(now.get(&identity)) else { continue };
            let is_known = match finding.fingerprint.as_deref() {
                Some(fingerprint) if compares && finding.is_credential() && !known.fingerprints.is_empty() => {
                    known.fingerprints.contains(fingerprint)
                }
                _ => current.secrets <= known.secrets || !finding.severity.is_secret(),
            };
            finding.accepted = is_known.then(|| "in the baseline".into());
        }
    }

    /// Replaces the entries of the sources just read, and leaves the others.
    pub fn update(&mut self, all: &[Scanned], key: &HashKey) {
        let read = fully_read(all);
        let mut old: BTreeMap<_, _> =
            self.entries.extract_if(.., |identity, _| read.contains(&*identity.source)).collect();
        if key.lasting && self.key_id.replace(key.id()).is_some_and(|id| id != key.id()) {
            self.entries.values_mut().for_each(|known| known.fingerprints.clear());
        }
        for (identity, mut known) in summarise(all).into_iter().filter(|(identity, _)| read.contains(&*identity.source))
        {
            // Someone without the key can add places, and does not erase the fingerprints of the others.
            if !key.lasting {
                known.fingerprints = old
                    .remove(&identity)
                    .filter(|old| old.secrets == known.secrets)
                    .map(|old| old.fingerprints)
                    .unwrap_or_default();
            }
            self.entries.insert(identity, known);
        }
    }
}
