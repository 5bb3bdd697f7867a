//! Says in words what a report covers and what it leaves out. Every format shows these statements.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::ledger::{InputStatus, LedgerEntry};
use super::text::count;
use super::{ExceptionUse, Report, ScanRecord};
use crate::finding::Outcome;
use crate::recipient_names;
use crate::source::is_current;

/// How many items of a list are named, unless all are asked for.
pub const FEW: usize = 3;
pub const ALL: usize = usize::MAX;

#[derive(Serialize)]
pub struct Statement {
    pub label: &'static str,
    pub text: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum HistoryCoverage {
    Read,
    /// It was asked for, but a clone is shallow, a listing failed or the scan was stopped.
    Partly,
    NotRead,
}

impl HistoryCoverage {
    pub fn of(report: &Report) -> Self {
        let has_old_version =
            || report.sources.iter().any(|read| read.version.as_ref().is_some_and(|version| !version.current));
        let asked = report.scans.iter().filter(|scan| scan.history).count();
        if asked == 0 && !has_old_version() {
            Self::NotRead
        } else if asked < report.scans.len() || report.errors.iter().any(|problem| problem.version.is_none()) {
            Self::Partly
        } else {
            Self::Read
        }
    }

    fn words(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Partly => "not read in full",
            Self::NotRead => "not read",
        }
    }
}

/// Each list names at most `limit` items.
pub fn statements(report: &Report, limit: usize) -> Vec<Statement> {
    let of_scans =
        |items: fn(&ScanRecord) -> Vec<String>| -> BTreeSet<String> { report.scans.iter().flat_map(items).collect() };
    let made = of_scans(|scan| vec![format!("{} by tfscrub {}", scan.time, scan.tfscrub_version)]);
    let inputs = listed(of_scans(|scan| scan.inputs.clone()), limit);
    let history = HistoryCoverage::of(report).words();
    let named = |is_wanted: fn(&LedgerEntry) -> bool| -> BTreeSet<String> {
        report.ledger.iter().filter(|entry| is_wanted(entry)).map(|entry| entry.source.to_string()).collect()
    };
    let all = [
        (
            "Made",
            if made.is_empty() { "by a tfscrub that did not record its scans".into() } else { listed(made, limit) },
        ),
        ("Inputs", inputs),
        ("History", if report.has_only_plans() { String::new() } else { history.into() }),
        ("Options", listed(of_scans(options), limit.max(FEW * FEW))),
        ("Exceptions", listed(of_scans(|scan| scan.exceptions.iter().map(exception).collect()), limit)),
        ("Allowed", listed(allowed(report), limit)),
        ("Excluded", listed(named(LedgerEntry::is_excluded_by_user), limit)),
        ("Skipped", skipped(report, limit)),
        ("Sealed for", listed(recipients(report, limit), limit)),
    ];
    all.into_iter().filter(|(_, text)| !text.is_empty()).map(|(label, text)| Statement { label, text }).collect()
}

/// The statements as one paragraph.
pub fn paragraph(report: &Report) -> String {
    let sentences = statements(report, FEW).into_iter().map(|Statement { label, text }| format!("{label}: {text}."));
    sentences.collect::<Vec<_>>().join(" ")
}

fn listed(items: impl IntoIterator<Item = String, IntoIter: ExactSizeIterator>, limit: usize) -> String {
    let items = items.into_iter();
    let rest = (items.len() > limit).then(|| format!("and {} more", items.len() - limit));
    items.take(limit).chain(rest).collect::<Vec<_>>().join("; ")
}

fn options(scan: &ScanRecord) -> Vec<String> {
    let flags = [
        (scan.staged, "--staged"),
        (scan.ignore_unknown, "--ignore-unknown"),
        (scan.new_only, "--new-only"),
        (scan.require_sealed, "--require-sealed"),
        (scan.own_rules.is_some(), "own rules or schemas"),
    ];
    let mut options: Vec<_> = flags.iter().filter(|(is_set, _)| *is_set).map(|(_, name)| (*name).to_owned()).collect();
    options.extend(scan.include.iter().map(|glob| format!("--include {glob}")));
    options.extend(scan.exclude.iter().map(|glob| format!("--exclude {glob}")));
    options.extend(scan.shard.map(|shard| format!("--shard {}/{}", shard.index, shard.count)));
    options.extend(scan.baseline.iter().map(|path| format!("--baseline {path}")));
    options
}

fn exception(ExceptionUse { exception, matched }: &ExceptionUse) -> String {
    let effect = if *matched == 0 { "nothing".into() } else { count(*matched, "finding") };
    format!("{} ({}), which matches {effect}", exception.address, exception.reason)
}

/// Such as `8 findings: not new in this plan`.
fn allowed(report: &Report) -> Vec<String> {
    let mut by_reason = BTreeMap::<&str, usize>::new();
    for reason in report.accepted.iter().filter_map(|finding| finding.accepted.as_deref()) {
        *by_reason.entry(reason).or_default() += 1;
    }
    by_reason.into_iter().map(|(reason, findings)| format!("{} ({reason})", count(findings, "finding"))).collect()
}

fn skipped(report: &Report, limit: usize) -> String {
    if report.passed_over == 0 {
        return String::new();
    }
    let passed_over = report.ledger.iter().filter(|entry| entry.status == InputStatus::PassedOver);
    let mut names: Vec<_> = passed_over.take(limit).map(|entry| entry.source.to_string()).collect();
    // Each version of an object has an entry of its own.
    names.dedup();
    let names = listed(names, ALL);
    let such_as = if names.is_empty() {
        ""
    } else if report.passed_over > limit {
        ", such as "
    } else {
        ": "
    };
    format!("{} with no state or plan inside{such_as}{names}", count(report.passed_over, "file"))
}

/// Each set of recipients, with the current states that have it.
fn recipients(report: &Report, limit: usize) -> Vec<String> {
    let mut states = BTreeMap::<&[String], Vec<String>>::new();
    for read in report.sources.iter().filter(|read| read.outcome == Outcome::Sealed) {
        if is_current(&read.version) {
            states.entry(&read.state.recipients).or_default().push(read.source.to_string());
        }
    }
    states
        .into_iter()
        .map(|(names, states)| format!("{} ({})", recipient_names::listed(names), listed(states, limit)))
        .collect()
}
