use std::collections::HashSet;
use std::io::{self, Write};

use crate::fix::patch::Diff;
use crate::fix::{Action, Decision, Fix};
use crate::report::text::{inert_json, log_line, wrapped};
use crate::rules::{Cure, CureKind};

const INDENT: &str = "    ";
const RISK: &str = "RISK: a forced secret is a placeholder in the state. A new or replaced resource that reads it is given the placeholder, \
    and a provider that resends stored values overwrites the real secret on an unrelated update, while the plan looks harmless. \
    Run `terraform show -json PLAN | tfscrub` before every apply: it fails the harmful plans that it can see, which is not all of them.";

pub fn json(fix: &Fix, diff: &Diff, out: &mut dyn Write) -> io::Result<()> {
    let summary = serde_json::json!({"removed": fix.removed.len(), "forced": fix.forced.len(), "kept": fix.kept});
    let report = serde_json::json!({"version": 1, "decisions": fix.decisions, "diff": diff.text, "summary": summary});
    writeln!(out, "{}", inert_json(&format!("{report:#}")))
}

pub fn table(fix: &Fix, diff: &Diff, width: usize, out: &mut dyn Write) -> io::Result<()> {
    let mut decisions: Vec<_> = fix.decisions.iter().collect();
    decisions.sort_by_key(|decision| (decision.action as u8, decision.secret, std::cmp::Reverse(decision.verdict)));
    let mut shown_cures = HashSet::new();
    for group in decisions.chunk_by(|a, b| a.secret == b.secret) {
        group.iter().try_for_each(|decision| place(decision, width, &mut shown_cures, out))?;
        if group.iter().all(|decision| decision.action == Action::Kept && decision.cures.is_empty()) {
            out.write_all(
                wrapped(
                    INDENT,
                    "The schema offers no write-only or ephemeral form. `tfscrub seal` encrypts it where it is.",
                    width,
                )
                .as_bytes(),
            )?;
        }
        writeln!(out)?;
    }
    if !diff.text.is_empty() {
        diff.text.lines().try_for_each(|line| writeln!(out, "{}", log_line(&line.replace('\t', "  "))))?;
        writeln!(out, "\nLater changes to an ignored argument will no longer be applied.")?;
    }
    if !fix.forced.is_empty() {
        out.write_all(wrapped("", RISK, width).as_bytes())?;
    }
    let forced = if fix.forced.is_empty() { String::new() } else { format!(", forced {}", fix.forced.len()) };
    writeln!(out, "removed {}, kept {}{forced}", fix.removed.len(), fix.kept)
}

fn place<'a>(
    decision: &'a Decision,
    width: usize,
    shown_cures: &mut HashSet<&'a str>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let action = match decision.action {
        Action::Removed => " -> null",
        Action::Forced => " -> placeholder",
        Action::Kept => "",
    };
    writeln!(
        out,
        "{}",
        log_line(&format!("{:<11} {}.{}{action}", decision.verdict.name(), decision.address, decision.attribute))
    )?;
    let mut say = |text: &str| out.write_all(wrapped(INDENT, text, width).as_bytes());
    say(&decision.reason)?;
    for reader in &decision.readers {
        let patched = if reader.patched { ", now ignored" } else { "" };
        say(&format!("read by {} at {}:{}{patched}", reader.name, reader.file, reader.line))?;
    }
    for cure in &decision.cures {
        if shown_cures.insert(&cure.change) {
            self::cure(cure, width, out)?
        } else {
            writeln!(out, "{INDENT}Cure: {}, as above.", name(cure))?
        }
    }
    Ok(())
}

fn name(cure: &Cure) -> &'static str {
    match cure.kind {
        CureKind::WriteOnly => "a write-only argument",
        CureKind::Ephemeral => "an ephemeral resource",
        CureKind::Managed => "let the service manage it",
    }
}

fn cure(cure: &Cure, width: usize, out: &mut dyn Write) -> io::Result<()> {
    let versions = [
        cure.terraform.as_ref().map(|version| format!("Terraform {version}")),
        cure.provider.as_ref().map(|version| format!("provider {version}")),
    ];
    let needs = versions.into_iter().flatten().collect::<Vec<_>>().join(" and ");
    out.write_all(
        wrapped(
            INDENT,
            &format!("Cure: {}{}{needs}:", name(cure), if needs.is_empty() { "" } else { ", with " }),
            width,
        )
        .as_bytes(),
    )?;
    cure.change.trim().lines().try_for_each(|line| writeln!(out, "{INDENT}{INDENT}{}", log_line(line)))?;
    cure.hazard.iter().try_for_each(|hazard| out.write_all(wrapped("      Mind: ", hazard, width).as_bytes()))
}
