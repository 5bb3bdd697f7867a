//! The findings that a team knows about, by place and never by line.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::can_be_accepted;
use crate::document::address;
use crate::finding::{Evidence, Finding, HashKey, Outcome, Role, Scanned, Version};
use crate::plaintext::REDACTED;
use crate::settings_file::{FileKind, SettingsError, SettingsFile, Signature, Version1};
use crate::wildcard;

const BASELINE_FILE: FileKind = FileKind {
    signature: Signature::StartsWith(r#"\A\s*\{\s*"version":\s*\d+,\s*("key_id":\s*"\w*",\s*)?"entries":"#),
    nested_keys: &[
        "version",
        "key_id",
        "entries",
        "source",
        "address",
        "attribute",
        "lint",
        "rules",
        "secrets",
        "fingerprints",
    ],
};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct BaselinePlace {
    source: String,
    address: String,
    /// Without list indexes, which shift when an element is added.
    attribute: String,
    lint: Option<String>,
}

#[derive(Clone, Default)]
struct KnownFindings {
    rules: BTreeSet<String>,
    /// How many credentials the place holds at a time, so that a second one in the same document is new.
    secrets: usize,
    fingerprints: BTreeSet<String>,
}

/// A place and its findings. With `#[serde(flatten)]`, an error would point at the end of the entry and not at its field.
#[derive(Serialize, Deserialize)]
struct BaselineEntry {
    source: String,
    address: String,
    attribute: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    lint: Option<String>,
    rules: BTreeSet<String>,
    secrets: usize,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    fingerprints: BTreeSet<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct BaselineFile {
    version: Version1,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    key_id: Option<String>,
    entries: Vec<BaselineEntry>,
}

#[derive(Default)]
pub struct Baseline {
    key_id: Option<String>,
    entries: BTreeMap<BaselinePlace, KnownFindings>,
}

impl BaselinePlace {
    /// True if this is `other` with placeholders for some of its keys.
    fn hides(&self, other: &Self) -> bool {
        let fits = |hidden: &str, shown: &str| wildcard::matches(&hidden.replace(REDACTED, "*"), shown);
        self.source == other.source
            && self.lint == other.lint
            && fits(&self.address, &other.address)
            && fits(&self.attribute, &other.attribute)
    }

    fn of(finding: &Finding) -> Self {
        Self {
            source: finding.source.to_string(),
            address: finding.address.to_string(),
            attribute: address::without_indexes(&finding.attribute),
            lint: (finding.evidence == Evidence::Lint).then(|| finding.rule.to_string()),
        }
    }
}

/// A place at one moment: in one version of a state, or in one section of a plan.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct PlaceAtMoment<'a> {
    place: BaselinePlace,
    role: Role,
    version: Option<&'a Version>,
}

/// What this scan found in each place.
fn summarise(all: &[Scanned]) -> BTreeMap<BaselinePlace, KnownFindings> {
    let mut places = BTreeMap::<BaselinePlace, KnownFindings>::new();
    let mut held_together = BTreeMap::<PlaceAtMoment, BTreeSet<&str>>::new();
    for finding in all.iter().flat_map(|scanned| &scanned.findings).filter(|finding| can_be_accepted(finding)) {
        let place = BaselinePlace::of(finding);
        let known = places.entry(place.clone()).or_default();
        known.rules.insert(finding.rule.to_string());
        if finding.severity.is_secret() && finding.evidence < Evidence::Lint {
            let moment = PlaceAtMoment { place, role: finding.role, version: finding.version.as_deref() };
            let fingerprints = held_together.entry(moment).or_default();
            fingerprints.insert(finding.fingerprint.as_deref().unwrap_or_default());
            known.secrets = known.secrets.max(fingerprints.len());
            if let Some(fingerprint) = &finding.fingerprint {
                known.fingerprints.insert(fingerprint.to_string());
            }
        }
    }
    places
}

/// The sources of which every version was read without a problem.
fn fully_read(all: &[Scanned]) -> BTreeSet<&str> {
    let failed: BTreeSet<_> =
        all.iter().filter(|scanned| !scanned.problems.is_empty()).map(|scanned| &*scanned.source).collect();
    all.iter()
        .filter(|scanned| !matches!(scanned.outcome, Outcome::PassedOver | Outcome::Excluded | Outcome::UnopenedPlan))
        .filter(|scanned| !failed.contains(&*scanned.source))
        .map(|scanned| &*scanned.source)
        .collect()
}

impl Baseline {
    pub fn load(path: &Path) -> Result<Self, SettingsError> {
        let file: BaselineFile = SettingsFile::read(path, &BASELINE_FILE)?.parse_json()?;
        let mut entries = BTreeMap::new();
        for BaselineEntry { source, address, attribute, lint, rules, secrets, fingerprints } in file.entries {
            entries.insert(
                BaselinePlace { source, address, attribute, lint },
                KnownFindings { rules, secrets, fingerprints },
            );
        }
        Ok(Self { key_id: file.key_id, entries })
    }

    pub fn render(&self) -> String {
        let mut file = BaselineFile { version: Version1, key_id: self.key_id.clone(), entries: Vec::new() };
        for (place, known) in &self.entries {
            let BaselinePlace { source, address, attribute, lint } = place.clone();
            let KnownFindings { rules, secrets, fingerprints } = known.clone();
            file.entries.push(BaselineEntry { source, address, attribute, lint, rules, secrets, fingerprints });
        }
        serde_json::to_string_pretty(&file).unwrap_or_default() + "\n"
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Warns of each entry that matches nothing in a source that was read, and of fingerprints from another key.
    pub fn warnings(&self, all: &[Scanned], key: &HashKey) -> Vec<String> {
        let read = fully_read(all);
        let found = summarise(all);
        let with_hidden_keys: Vec<_> = found
            .keys()
            .filter(|place| place.address.contains(REDACTED) || place.attribute.contains(REDACTED))
            .collect();
        let mut warnings = Vec::new();
        for place in self.entries.keys() {
            // Its name is not repeated, since it has a key in it that is hidden now.
            let is_now_hidden = || with_hidden_keys.iter().any(|hidden| hidden.hides(place));
            if read.contains(&*place.source) && !found.contains_key(place) && !is_now_hidden() {
                // A lint about a whole file has no address.
                let named = format!("{} {} {}", place.source, place.address, place.attribute);
                warnings.push(format!("stale baseline entry: {}; --update-baseline prunes it", named.trim_end()));
            }
        }
        if self.has_other_key(key) {
            let variable = HashKey::VARIABLE;
            warnings.push(format!("without the {variable} that made the baseline, a changed value is not noticed"));
        }
        warnings
    }

    /// An earlier release may have written out a key that is hidden now, such as a copy of a marked user name.
    fn entry_for(&self, place: &BaselinePlace) -> Option<&KnownFindings> {
        if let Some(known) = self.entries.get(place) {
            return Some(known);
        }
        if !place.address.contains(REDACTED) && !place.attribute.contains(REDACTED) {
            return None;
        }
        let (block, _) = place.address.split_once(REDACTED).unwrap_or((&place.address, ""));
        let first = BaselinePlace { address: block.to_owned(), attribute: String::new(), lint: None, ..place.clone() };
        let mut of_block = self.entries.range(first..).take_while(|(other, _)| other.address.starts_with(block));
        of_block.find(|(other, _)| place.hides(other)).map(|(_, known)| known)
    }

    fn has_other_key(&self, key: &HashKey) -> bool {
        self.key_id.as_ref().is_some_and(|id| *id != key.id())
    }

    /// Marks the findings that the baseline lists as accepted.
    pub fn accept(&self, all: &mut [Scanned], key: &HashKey) {
        let found = summarise(all);
        let has_same_key = self.key_id == Some(key.id());
        let findings = all.iter_mut().flat_map(|scanned| &mut scanned.findings);
        for finding in findings.filter(|finding| can_be_accepted(finding)) {
            let place = BaselinePlace::of(finding);
            let Some(known) = self.entry_for(&place) else { continue };
            let Some(current) = found.get(&place) else { continue };
            let is_known = match finding.fingerprint.as_deref() {
                Some(fingerprint) if has_same_key && finding.is_credential() && !known.fingerprints.is_empty() => {
                    known.fingerprints.contains(fingerprint)
                }
                _ => current.secrets <= known.secrets || !finding.severity.is_secret(),
            };
            if is_known {
                finding.accepted = Some("in the baseline".into());
            }
        }
    }

    /// Replaces the entries of the sources just read, and leaves the others.
    pub fn update(&mut self, all: &[Scanned], key: &HashKey) {
        let read = fully_read(all);
        let mut replaced: BTreeMap<_, _> =
            self.entries.extract_if(.., |place, _| read.contains(&*place.source)).collect();
        if key.lasting {
            if self.has_other_key(key) {
                for known in self.entries.values_mut() {
                    known.fingerprints.clear();
                }
            }
            self.key_id = Some(key.id());
        }
        for (place, mut known) in summarise(all) {
            if !read.contains(&*place.source) {
                continue;
            }
            // Fingerprints from a random key are useless, so someone without the key keeps those that are there.
            if !key.lasting {
                known.fingerprints = match replaced.remove(&place) {
                    Some(old) if old.secrets == known.secrets => old.fingerprints,
                    _ => BTreeSet::new(),
                };
            }
            self.entries.insert(place, known);
        }
    }
}
