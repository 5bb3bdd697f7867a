//! The result per secret: what to rotate, where it has been and since when.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;

use super::{Report, gravest, origin};
use crate::finding::{Finding, Severity};

#[derive(Serialize)]
pub struct Secret<'a> {
    pub fingerprint: &'a str,
    pub rule: &'a str,
    pub title: &'a str,
    pub severity: Severity,
    /// `current` or `history-only`.
    pub status: &'static str,
    pub origin: Origin<'a>,
    pub first_seen: Option<Timestamp>,
    pub last_seen: Option<Timestamp>,
    pub findings: usize,
    pub states: Vec<Holder<'a>>,
    pub remedy: &'a str,
}

#[derive(Serialize)]
pub struct Origin<'a> {
    pub source: &'a str,
    pub address: &'a str,
    pub attribute: &'a str,
}

#[derive(Serialize)]
pub struct Holder<'a> {
    pub source: &'a str,
    pub current: bool,
    pub versions: usize,
    pub first_seen: Option<Timestamp>,
    pub last_seen: Option<Timestamp>,
    pub places: Vec<String>,
}

/// Those still in use first, then by severity.
pub fn list(report: &Report) -> Vec<Secret<'_>> {
    let mut secrets: Vec<_> =
        report.groups().iter().filter(|group| group[0].is_credential()).map(|group| secret(group)).collect();
    secrets.sort_by_key(|secret| secret.status);
    secrets
}

pub fn secret<'a>(group: &[&'a Finding]) -> Secret<'a> {
    let mut by_source = BTreeMap::<&str, Vec<&Finding>>::new();
    group.iter().for_each(|finding| by_source.entry(&finding.source).or_default().push(finding));
    let states: Vec<_> = by_source.into_iter().map(|(source, findings)| holder(source, &findings)).collect();
    let first = origin(group);
    Secret {
        fingerprint: first.fingerprint.as_deref().unwrap_or_default(),
        rule: &first.rule,
        title: &first.title,
        severity: gravest(group),
        status: if states.iter().any(|state| state.current) { "current" } else { "history-only" },
        origin: Origin { source: &first.source, address: &first.address, attribute: &first.attribute },
        first_seen: states.iter().filter_map(|state| state.first_seen).min(),
        last_seen: states.iter().filter_map(|state| state.last_seen).max(),
        findings: group.len(),
        states,
        remedy: &first.remedy,
    }
}

fn holder<'a>(source: &'a str, findings: &[&Finding]) -> Holder<'a> {
    let times = || findings.iter().filter_map(|finding| Some(finding.version.as_ref()?.time));
    let places: std::collections::BTreeSet<_> = findings.iter().map(|finding| finding.place()).collect();
    Holder {
        source,
        current: findings.iter().any(|finding| finding.is_current()),
        versions: findings.chunk_by(|a, b| a.version == b.version).count(),
        first_seen: times().min(),
        last_seen: times().max(),
        places: places.into_iter().collect(),
    }
}

pub fn day(time: Option<Timestamp>) -> String {
    time.map(|time| time.strftime("%Y-%m-%d").to_string()).unwrap_or_default()
}
