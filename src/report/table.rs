//! The report for a terminal: each secret, where it is, and what to do.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style as Paint};
use rustc_hash::{FxHashMap, FxHashSet};

use super::text::{count, wrapped};
use super::{Report, Style, Summary, gravest, origin, rotation, summary};
use crate::finding::{Finding, Role, Severity};

const PLACES_SHOWN: usize = 8;
const LOW_PLACES_SHOWN: usize = 3;
const TOTALS_SHOWN: usize = 10;

pub fn write(report: &Report, style: &Style, out: &mut dyn Write) -> io::Result<()> {
    let (mut remedies, mut shortened) = (FxHashMap::default(), false);
    let doubts = rotation::Doubts::of(report);
    let mut groups = report.groups();
    groups.sort_by_key(|group| (!group[0].severity.is_secret(), !group.iter().any(|finding| finding.is_current())));
    for group in &groups {
        let (first, severity) = (origin(group), gravest(group));
        let paint = match severity {
            _ if !style.colour => Paint::new(),
            Severity::Critical | Severity::High => AnsiColor::Red.on_default().bold(),
            Severity::Medium => AnsiColor::Yellow.on_default().bold(),
            _ => Paint::new().dimmed(),
        };
        let title =
            format!("{}{} [{}]", first.title, if first.pending { ", known after apply" } else { "" }, first.rule);
        let label = format!("{:<9}", severity.name().to_uppercase());
        write!(out, "{paint}{label}{paint:#}{}", &wrapped(&label, &title, style.width)[label.len()..])?;
        let lines =
            if first.version.is_some() && first.is_credential() { history(group, &doubts) } else { places(group) };
        let limit = if style.verbose {
            usize::MAX
        } else if severity < style.fail_on && !severity.is_secret() {
            LOW_PLACES_SHOWN
        } else {
            PLACES_SHOWN
        };
        let mut source = "";
        for (name, line) in lines.iter().take(limit) {
            if std::mem::replace(&mut source, name) != *name {
                out.write_all(wrapped("  ", name, style.width).as_bytes())?;
            }
            if !line.is_empty() {
                out.write_all(wrapped("    ", line, style.width).as_bytes())?;
            }
        }
        if lines.len() > limit {
            shortened = true;
            writeln!(out, "    and {} more", lines.len() - limit)?;
        }
        // A low finding under a secret's rule is not that secret, so the rule's remedy does not apply.
        if severity.is_secret() || first.evidence >= crate::finding::Evidence::Lint {
            out.write_all(
                remedies.entry(&first.remedy).or_insert_with(|| wrapped("  > ", &first.remedy, style.width)).as_bytes(),
            )?;
        }
        writeln!(out)?;
    }
    if report.sources.len() > 1 && report.sources.iter().any(|source| source.version.is_some()) {
        totals(out, "Secrets by state", summary::totals(&report.findings, |finding| &finding.source), style)?;
        totals(out, "Secrets by rule", summary::totals(&report.findings, |finding| &finding.rule), style)?;
    }
    out.write_all(wrapped("", &Summary::of(report).sentence(), style.width).as_bytes())?;
    if shortened {
        writeln!(out, "--verbose lists every place.")?;
    }
    Ok(())
}

/// One line for each place, however many of a plan's sections repeat it.
fn places<'a>(group: &[&'a Finding]) -> Vec<(&'a str, String)> {
    let mut seen = FxHashSet::default();
    let describe = |finding: &&'a Finding| {
        let (place, member) = (finding.place(), finding.member.as_deref());
        let note = match (member, finding.line) {
            (Some(member), Some(line)) if place.is_empty() => format!("{member}, line {line}"),
            (Some(member), _) => format!("  (in {member})"),
            _ if finding.role == Role::Config => "  (configuration)".into(),
            (None, Some(line @ 2..)) => format!("  (line {line})"),
            _ => String::new(),
        };
        (&*finding.source, place + &note)
    };
    group
        .iter()
        .filter(|finding| {
            seen.insert((
                &finding.source,
                &finding.address,
                &finding.attribute,
                finding.address.is_empty().then_some(finding.line),
            ))
        })
        .map(describe)
        .collect()
}

/// One line for each state, however many versions it has.
fn history<'a>(group: &[&'a Finding], doubts: &rotation::Doubts) -> Vec<(&'a str, String)> {
    let mut lines = Vec::new();
    for state in rotation::secret(group, doubts).states {
        let status = if state.status == "unknown" { "may be current".into() } else { state.status.replace('-', " ") };
        let dates = state
            .first_seen
            .map(|_| format!(", {} to {}", rotation::day(state.first_seen), rotation::day(state.last_seen)));
        lines.push((
            state.source,
            format!("{status}: {}{}", count(state.versions, "version"), dates.unwrap_or_default()),
        ));
        lines.extend(state.places.into_iter().map(|place| (state.source, place)));
    }
    lines
}

fn totals(
    out: &mut dyn Write,
    heading: &str,
    totals: std::collections::BTreeMap<&str, summary::Totals>,
    style: &Style,
) -> io::Result<()> {
    let mut rows: Vec<_> = totals.into_iter().filter(|(_, totals)| totals.secrets > 0).collect();
    if rows.is_empty() {
        return Ok(());
    }
    rows.sort_by_key(|(_, totals)| std::cmp::Reverse(totals.secrets));
    let limit = if style.verbose { usize::MAX } else { TOTALS_SHOWN };
    writeln!(out, "{heading}")?;
    for (name, totals) in rows.iter().take(limit) {
        out.write_all(wrapped(&format!("{:>7}  ", totals.secrets), name, style.width).as_bytes())?;
    }
    if rows.len() > limit {
        writeln!(out, "         and {} more", rows.len() - limit)?;
    }
    writeln!(out)
}
