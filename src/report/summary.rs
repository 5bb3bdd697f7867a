use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::Report;
use super::text::count;
use crate::finding::{Cause, Finding, Outcome, Severity};

#[derive(Serialize)]
pub struct Summary {
    pub complete: bool,
    pub scanned: usize,
    pub protected: usize,
    pub passed_over: usize,
    pub not_read: BTreeMap<Cause, usize>,
    pub findings: usize,
    pub accepted: usize,
    pub pending: usize,
    pub secrets: usize,
    pub history_only: usize,
    pub by_severity: BTreeMap<Severity, usize>,
    #[serde(skip)]
    has_history: bool,
}

#[derive(Default, Serialize)]
pub struct Totals {
    pub findings: usize,
    pub secrets: usize,
}

fn tally<K: Ord>(keys: impl Iterator<Item = K>) -> BTreeMap<K, usize> {
    keys.fold(BTreeMap::new(), |mut counts, key| {
        *counts.entry(key).or_default() += 1;
        counts
    })
}

pub fn totals<'a>(findings: &'a [Finding], key: impl Fn(&'a Finding) -> &'a str) -> BTreeMap<&'a str, Totals> {
    let (mut totals, mut seen) = (BTreeMap::<_, Totals>::new(), FxHashSet::default());
    for finding in findings {
        let entry = totals.entry(key(finding)).or_default();
        entry.findings += 1;
        entry.secrets += usize::from(finding.is_credential() && seen.insert((key(finding), &finding.fingerprint)));
    }
    totals
}

impl Summary {
    pub fn of(report: &Report) -> Self {
        let (mut is_current, doubts) = (FxHashMap::<_, bool>::default(), super::rotation::Doubts::of(report));
        for finding in report.findings.iter().filter(|finding| finding.is_credential()) {
            *is_current.entry(&finding.fingerprint).or_default() |=
                finding.is_current() || doubts.cover(&finding.source);
        }
        let with =
            |outcomes: &[Outcome]| report.sources.iter().filter(|source| outcomes.contains(&source.outcome)).count();
        Self {
            has_history: report
                .sources
                .iter()
                .any(|source| source.version.as_ref().is_some_and(|version| !version.current)),
            complete: report.errors.is_empty(),
            scanned: report.sources.len() - with(&[Outcome::Encrypted]),
            protected: with(&[Outcome::Encrypted, Outcome::Sealed]),
            passed_over: report.passed_over,
            not_read: tally(report.errors.iter().map(|problem| problem.cause)),
            findings: report.findings.len(),
            accepted: report.accepted.len(),
            pending: report.findings.iter().filter(|finding| finding.pending && finding.severity.is_secret()).count(),
            secrets: is_current.len(),
            history_only: is_current.values().filter(|current| !**current).count(),
            by_severity: tally(report.findings.iter().map(|finding| finding.severity)),
        }
    }

    pub fn sentence(&self) -> String {
        let listed = |parts: &[(usize, &str)]| {
            parts
                .iter()
                .filter(|(number, _)| *number > 0)
                .map(|(number, what)| format!(", {number} {what}"))
                .collect::<String>()
        };
        let low = self.by_severity.get(&Severity::Low).copied().unwrap_or(0);
        let found = listed(&[
            (self.history_only, "of them only in history"),
            (self.pending, "pending"),
            (low, "low"),
            (self.accepted, "accepted"),
        ]);
        let files = listed(&[
            (self.protected, "protected"),
            (self.passed_over, "passed over"),
            (self.not_read.values().sum(), "not read"),
        ]);
        let opening = if self.complete { "" } else { "INCOMPLETE: " };
        format!(
            "{opening}{}{found}; {} scanned{files}.",
            count(self.secrets, "secret"),
            count(self.scanned, if self.has_history { "version" } else { "file" })
        )
    }
}
