//! The JSON report, version 1: writing it, reading it back and merging.

use std::collections::BTreeSet;
use std::io::{self, Write};

use serde::{Deserialize, Serialize};

use super::text::inert_json;
use super::{Report, Shard, Source, Summary, rotation, summary};
use crate::finding::{Cause, Finding, Problem};
use crate::settings_file::{self, Version1};

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    std::thread::scope(|scope| {
        let derived = || -> io::Result<Vec<u8>> {
            let totals = serde_json::json!({
                "by_state": summary::totals(&report.findings, |finding| &finding.source),
                "by_rule": summary::totals(&report.findings, |finding| &finding.rule),
            });
            let mut text = Vec::new();
            list(&mut text, "secrets", &rotation::list(report))?;
            write!(text, ",\n\"totals\":{}", inert_json(&totals.to_string()))?;
            Ok(text)
        };
        // In a large report, working these out takes as long as writing the findings.
        let helper = (report.findings.len() > 1000).then(|| scope.spawn(derived));
        let head = serde_json::json!({"version": Version1, "key_id": report.key_id, "shard": report.shard}).to_string();
        write!(out, "{}", head.strip_suffix('}').unwrap_or(&head))?;
        list(out, "findings", &report.findings)?;
        list(out, "accepted", &report.accepted)?;
        list(out, "sources", &report.sources)?;
        list(out, "errors", &report.errors)?;
        list(out, "warnings", &report.warnings)?;
        let summary = serde_json::to_string(&Summary::of(report))?;
        out.write_all(
            &helper.map_or_else(derived, |helper| {
                helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })?,
        )?;
        writeln!(out, ",\n\"summary\":{summary}}}")
    })
}

/// An element a line keeps a large report small, and still easy to read and to diff.
fn list<T: Serialize>(out: &mut dyn Write, name: &str, items: &[T]) -> io::Result<()> {
    write!(out, ",\n\"{name}\":[")?;
    let mut line = Vec::new();
    for (index, item) in items.iter().enumerate() {
        line.clear();
        line.extend(if index == 0 { "\n " } else { ",\n " }.as_bytes());
        serde_json::to_writer(&mut line, item)?;
        out.write_all(inert_json(str::from_utf8(&line).map_err(io::Error::other)?).as_bytes())?;
    }
    out.write_all(b"]")
}

/// The rest of a saved report is derived from these.
#[derive(Deserialize)]
struct Saved {
    #[serde(rename = "version")]
    _version: Version1,
    key_id: String,
    shard: Option<Shard>,
    findings: Vec<Finding>,
    accepted: Vec<Finding>,
    sources: Vec<Source>,
    errors: Vec<Problem>,
    warnings: Vec<String>,
    summary: SavedSummary,
}

#[derive(Deserialize)]
struct SavedSummary {
    passed_over: usize,
}

pub fn read(text: &str) -> Result<Report, String> {
    let Saved { key_id, shard, findings, accepted, sources, errors, warnings, summary, .. } =
        settings_file::parse_json(text)?;
    Ok(Report { key_id, findings, accepted, errors, warnings, sources, passed_over: summary.passed_over, shard })
}

/// What one run over all their inputs would have given. An object version that is in two reports counts once.
pub fn merge(reports: Vec<Report>) -> Result<Report, String> {
    let mut merged =
        Report { key_id: reports.first().map(|report| report.key_id.clone()).unwrap_or_default(), ..Report::default() };
    let (mut seen, mut shards) = (BTreeSet::new(), BTreeSet::new());
    for mut report in reports {
        if report.key_id != merged.key_id {
            return Err("the reports were made with different keys, so their fingerprints cannot be compared; set the same TFSCRUB_HASH_KEY for every run".into());
        }
        shards.extend(report.shard);
        // Without a version, a name such as `stdin` does not say that two inputs were the same.
        let is_new = |finding: &Finding| {
            finding.version.is_none() || !seen.contains(&(finding.source.clone(), finding.version.clone()))
        };
        merged.findings.extend(report.findings.into_iter().filter(is_new));
        merged.accepted.extend(report.accepted.into_iter().filter(is_new));
        merged.sources.extend(
            report.sources.into_iter().filter(|source| {
                source.version.is_none() || seen.insert((source.source.clone(), source.version.clone()))
            }),
        );
        merged.errors.append(&mut report.errors);
        merged.warnings.append(&mut report.warnings);
        merged.passed_over += report.passed_over;
    }
    for findings in [&mut merged.findings, &mut merged.accepted] {
        findings.sort_by(|a, b| (&a.source, &a.version).cmp(&(&b.source, &b.version)));
    }
    merged.sources.sort_by(|a, b| (&a.source, &a.version).cmp(&(&b.source, &b.version)));
    merged.errors.sort_by(|a, b| (&a.source, &a.version).cmp(&(&b.source, &b.version)));
    merged.errors.dedup();
    merged.warnings.sort();
    merged.warnings.dedup();
    for count in shards.iter().map(|shard| shard.count).collect::<BTreeSet<_>>() {
        let missing: Vec<_> = (1..=count)
            .filter(|&index| !shards.contains(&Shard { index, count }))
            .take(20)
            .map(|index| format!("{index}/{count}"))
            .collect();
        let message = format!("the report of shard {} is missing", missing.join(", "));
        merged.errors.extend((!missing.is_empty()).then(|| Problem {
            source: "report".into(),
            version: None,
            cause: Cause::Interrupted,
            message,
        }));
    }
    Ok(merged)
}
