//! A report's findings as the things to act on: one entry for each credential, the most urgent first.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use jiff::Timestamp;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::Report;
use super::credentials::Credentials;
use super::holders::{SecretInState, SecretStatus, States};
use crate::document::address;
use crate::finding::{Evidence, Finding, Role, Severity};
use crate::rules::general;

/// How the entries are ordered, in the words that reports use.
pub const ORDER: &str =
    "Most urgent first: by severity, then whether it is still current, then how many states hold it.";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum EntryKind {
    /// A credential that can be read.
    Secret,
    /// A credential that a plan will store, and whose value does not exist yet.
    Future,
    /// All the findings of one rule that are no credentials: lints, the guard's, and low ones.
    Other,
}

/// A secret's status, with the secrets that a plan has yet to store told apart. In order of urgency.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Standing {
    Current,
    WillBeStored,
    Unknown,
    HistoryOnly,
}

impl Standing {
    pub const ALL: [Self; 4] = [Self::Current, Self::WillBeStored, Self::Unknown, Self::HistoryOnly];

    pub fn label(self) -> &'static str {
        match self {
            Self::Current => "current",
            Self::WillBeStored => "will be stored",
            Self::Unknown => "may be current",
            Self::HistoryOnly => "history only",
        }
    }
}

/// What is serialised is an element of the JSON report's `secrets`.
#[derive(Serialize)]
pub struct Entry<'a> {
    #[serde(skip)]
    pub kind: EntryKind,
    /// In the order of their sources.
    #[serde(rename = "findings", serialize_with = "as_count")]
    pub findings: Vec<&'a Finding>,
    pub fingerprint: &'a str,
    /// The fingerprints of its other forms.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub other_forms: BTreeSet<&'a str>,
    pub rule: &'a str,
    pub title: &'a str,
    pub identified_by: Option<&'a str>,
    pub owner: Option<&'a str>,
    pub severity: Severity,
    pub status: SecretStatus,
    pub will_be_stored: bool,
    pub origin: SecretOrigin<'a>,
    pub first_seen: Option<Timestamp>,
    pub last_seen: Option<Timestamp>,
    /// Empty for an entry that is no credential.
    pub states: Vec<SecretInState<'a>>,
    pub remedy: &'a str,
}

fn as_count<S: serde::Serializer>(findings: &[&Finding], serializer: S) -> Result<S::Ok, S::Error> {
    findings.len().serialize(serializer)
}

#[derive(Serialize)]
pub struct SecretOrigin<'a> {
    pub source: &'a str,
    pub address: &'a str,
    pub attribute: &'a str,
}

#[derive(PartialEq, Eq, Hash)]
enum EntryKey<'a> {
    Secret(&'a str),
    /// `what` is the rule that names all its forms, or else the attribute.
    Future {
        source: &'a str,
        address: &'a str,
        what: &'a str,
    },
    Other {
        rule: &'a str,
        is_serious: bool,
    },
}

impl<'a> EntryKey<'a> {
    fn of(finding: &'a Finding, credentials: &Credentials<'a>) -> Self {
        match finding.fingerprint.as_deref() {
            Some(fingerprint) if finding.is_credential() => Self::Secret(credentials.name(fingerprint)),
            _ if finding.pending && finding.severity.is_secret() => {
                let what: &str = if finding.evidence == Evidence::Rule { &finding.rule } else { &finding.attribute };
                Self::Future { source: &finding.source, address: &finding.address, what }
            }
            _ => Self::Other { rule: &finding.rule, is_serious: finding.severity.is_secret() },
        }
    }
}

pub fn list(report: &Report) -> Vec<Entry<'_>> {
    let credentials = Credentials::of(report.findings.iter().chain(&report.accepted));
    let states = States::of(report, &credentials);
    let mut groups = Vec::<Vec<&Finding>>::new();
    let mut index_of = FxHashMap::default();
    for finding in &report.findings {
        let index = *index_of.entry(EntryKey::of(finding, &credentials)).or_insert(groups.len());
        if index == groups.len() {
            groups.push(Vec::new());
        }
        groups[index].push(finding);
    }
    let entry = |findings: Vec<_>| Entry::new(EntryKey::of(findings[0], &credentials), findings, &states);
    let mut entries: Vec<_> = groups.into_iter().map(entry).collect();
    entries.sort_by_cached_key(|entry| {
        (!entry.is_harmful_plan(), Reverse(entry.severity), entry.standing(), Reverse(entry.states.len()))
    });
    entries
}

impl<'a> Entry<'a> {
    fn new(key: EntryKey, findings: Vec<&'a Finding>, known_states: &States<'a>) -> Self {
        let (kind, states) = match key {
            EntryKey::Secret(credential) => (EntryKind::Secret, known_states.holding(credential, &findings)),
            EntryKey::Future { .. } => (EntryKind::Future, known_states.holding("", &findings)),
            EntryKey::Other { .. } => (EntryKind::Other, Vec::new()),
        };
        let first = likely_origin(&findings);
        let fingerprint = first.fingerprint.as_deref().unwrap_or_default();
        let of_credential = if kind == EntryKind::Other { &[][..] } else { &findings };
        let origin_first = || of_credential.iter().take(1).map(|_| first).chain(of_credential.iter().copied());
        let forms = of_credential.iter().filter_map(|finding| finding.fingerprint.as_deref());
        Self {
            kind,
            fingerprint,
            other_forms: forms.filter(|form| *form != fingerprint).collect(),
            rule: &first.rule,
            title: &first.title,
            identified_by: origin_first().find_map(|finding| finding.identified_by.as_deref()),
            owner: origin_first().find_map(|finding| finding.owner.as_deref()),
            severity: findings.iter().map(|finding| finding.severity).max().unwrap_or(Severity::Low),
            status: states.iter().map(|state| state.status).min().unwrap_or(SecretStatus::Current),
            will_be_stored: kind == EntryKind::Future || (kind == EntryKind::Secret && is_only_planned(&findings)),
            origin: SecretOrigin { source: &first.source, address: &first.address, attribute: &first.attribute },
            first_seen: states.iter().filter_map(|state| state.first_seen).min(),
            last_seen: states.iter().filter_map(|state| state.last_seen).max(),
            states,
            remedy: &first.remedy,
            findings,
        }
    }

    pub fn is_credential(&self) -> bool {
        self.kind != EntryKind::Other
    }

    pub fn is_harmful_plan(&self) -> bool {
        self.findings[0].evidence == Evidence::Guard
    }

    /// A low finding under a secret's rule is not that secret, so the rule's remedy does not apply.
    pub fn has_remedy(&self) -> bool {
        self.severity.is_secret() || self.findings[0].evidence >= Evidence::Lint
    }

    pub fn standing(&self) -> Standing {
        match self.status {
            _ if self.will_be_stored => Standing::WillBeStored,
            SecretStatus::Current => Standing::Current,
            SecretStatus::Unknown => Standing::Unknown,
            SecretStatus::HistoryOnly => Standing::HistoryOnly,
        }
    }

    /// The title, with a note if no state has it yet.
    pub fn heading(&self) -> String {
        if self.will_be_stored { format!("{} will be stored", self.title) } else { self.title.to_owned() }
    }
}

/// A plan in a bucket or a history is itself a stored file.
fn is_only_planned(findings: &[&Finding]) -> bool {
    let is_planned = |finding: &&Finding| matches!(finding.role, Role::After | Role::Planned);
    let is_input = |finding: &&Finding| matches!(finding.role, Role::Variable | Role::Config);
    findings.iter().any(is_planned)
        && findings.iter().all(|finding| finding.version.is_none() && (is_planned(finding) || is_input(finding)))
}

/// The finding that a secret most likely comes from. In order, it prefers a place where a provider generated the
/// secret, an original to an import, a resource to a data source, an output or a variable, stronger evidence, and an
/// earlier version.
fn likely_origin<'a>(group: &[&'a Finding]) -> &'a Finding {
    let rank = |finding: &&Finding| {
        let within_module = address::within_module(&finding.address);
        let is_reader = ["data.", "output.", "var."].iter().any(|start| within_module.starts_with(start));
        let time = finding.version.as_ref().map(|version| version.time);
        let is_import = *finding.rule == *general::IMPORTED.id;
        (!finding.generated, is_import, is_reader, Reverse(finding.evidence), time)
    };
    group.iter().copied().min_by_key(rank).unwrap_or(group[0])
}
