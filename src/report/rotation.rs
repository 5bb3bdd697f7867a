//! The result per secret: what to rotate, where it has been and since when.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;

use super::{Report, gravest, origin};
use crate::finding::{Cause, Finding, Outcome, Severity, Version};

const HISTORY_ONLY: &str = "history-only";

/// The states of which we cannot say what they hold now.
pub struct Doubts<'a> {
    hidden: HashSet<&'a str>,
    /// If the scan stopped short, a state with no current version may only not have been reached.
    reached: Option<HashSet<&'a str>>,
}

impl<'a> Doubts<'a> {
    pub fn of(report: &'a Report) -> Self {
        let is_current = |version: &Option<Arc<Version>>| version.as_ref().is_none_or(|version| version.current);
        let current = || report.sources.iter().filter(|source| is_current(&source.version));
        let protected = current()
            .filter(|source| matches!(source.outcome, Outcome::Encrypted | Outcome::Sealed))
            .map(|source| &*source.source);
        let failed =
            report.errors.iter().filter(|problem| is_current(&problem.version)).map(|problem| &*problem.source);
        let stopped_short = report.errors.iter().any(|problem| {
            problem.cause == Cause::Interrupted || (problem.version.is_none() && problem.source.contains("://"))
        });
        Self {
            hidden: protected.chain(failed).collect(),
            reached: stopped_short.then(|| current().map(|source| &*source.source).collect()),
        }
    }

    pub fn cover(&self, source: &str) -> bool {
        self.hidden.contains(source) || self.reached.as_ref().is_some_and(|reached| !reached.contains(source))
    }
}

#[derive(Serialize)]
pub struct Secret<'a> {
    pub fingerprint: &'a str,
    pub rule: &'a str,
    pub title: &'a str,
    pub severity: Severity,
    /// `current`, `history-only`, or `unknown` if a current version that may hold it was not read.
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
    pub status: &'static str,
    pub versions: usize,
    pub first_seen: Option<Timestamp>,
    pub last_seen: Option<Timestamp>,
    pub places: Vec<String>,
}

/// Those still in use first, then by severity.
pub fn list(report: &Report) -> Vec<Secret<'_>> {
    let doubts = Doubts::of(report);
    let mut secrets: Vec<_> =
        report.groups().iter().filter(|group| group[0].is_credential()).map(|group| secret(group, &doubts)).collect();
    secrets.sort_by_key(|secret| (secret.status == HISTORY_ONLY, secret.status));
    secrets
}

pub fn secret<'a>(group: &[&'a Finding], doubts: &Doubts) -> Secret<'a> {
    let mut by_source = BTreeMap::<&str, Vec<&Finding>>::new();
    group.iter().for_each(|finding| by_source.entry(&finding.source).or_default().push(finding));
    let states: Vec<_> = by_source.into_iter().map(|(source, findings)| holder(source, &findings, doubts)).collect();
    let first = origin(group);
    Secret {
        fingerprint: first.fingerprint.as_deref().unwrap_or_default(),
        rule: &first.rule,
        title: &first.title,
        severity: gravest(group),
        status: ["current", "unknown"]
            .into_iter()
            .find(|status| states.iter().any(|state| state.status == *status))
            .unwrap_or(HISTORY_ONLY),
        origin: Origin { source: &first.source, address: &first.address, attribute: &first.attribute },
        first_seen: states.iter().filter_map(|state| state.first_seen).min(),
        last_seen: states.iter().filter_map(|state| state.last_seen).max(),
        findings: group.len(),
        states,
        remedy: &first.remedy,
    }
}

fn holder<'a>(source: &'a str, findings: &[&Finding], doubts: &Doubts) -> Holder<'a> {
    let times = || findings.iter().filter_map(|finding| Some(finding.version.as_ref()?.time));
    let places: std::collections::BTreeSet<_> = findings.iter().map(|finding| finding.place()).collect();
    let current = findings.iter().any(|finding| finding.is_current());
    Holder {
        source,
        current,
        status: if current {
            "current"
        } else if doubts.cover(source) {
            "unknown"
        } else {
            HISTORY_ONLY
        },
        versions: findings.chunk_by(|a, b| a.version == b.version).count(),
        first_seen: times().min(),
        last_seen: times().max(),
        places: places.into_iter().collect(),
    }
}

pub fn day(time: Option<Timestamp>) -> String {
    time.map(|time| time.strftime("%Y-%m-%d").to_string()).unwrap_or_default()
}
