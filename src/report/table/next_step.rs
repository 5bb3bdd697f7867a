//! The one thing to do after reading the report.

use std::io::{self, Write};

use crate::finding::{Cause, HashKey};
use crate::policy::{CONFIG_FILE_NAME, GateVerdict};
use crate::report::entries::{Entry, Standing};
use crate::report::text::{log_line, wrapped};
use crate::report::{Report, ReportStyle};
use crate::rules::general;
use crate::source::is_current;

struct Step {
    advice: String,
    command: Option<String>,
}

fn step(advice: &str, command: Option<String>) -> Step {
    Step { advice: advice.into(), command }
}

/// `is_cut_short` says that some entries were not shown.
pub fn write(
    report: &Report,
    entries: &[Entry],
    verdict: GateVerdict,
    is_cut_short: bool,
    style: &ReportStyle,
    out: &mut dyn Write,
) -> io::Result<()> {
    let step = match verdict {
        GateVerdict::Incomplete => Some(after_incomplete(report)),
        GateVerdict::Failed => Some(after_failure(report, entries, is_cut_short)),
        GateVerdict::Passed => after_success(report),
    };
    let Some(Step { advice, command }) = step else { return Ok(()) };
    out.write_all(wrapped("Next: ", &advice, style.width).as_bytes())?;
    // A command is not wrapped, so that it can be pasted.
    command.map_or(Ok(()), |command| writeln!(out, "  {}", log_line(&command)))
}

fn after_incomplete(report: &Report) -> Step {
    if report.errors.iter().all(|problem| problem.cause == Cause::Interrupted) {
        return step("finish the scan. With --resume FILE, a scan goes on where it stopped.", None);
    }
    step("mend or exclude each input that the errors name, and scan again.", None)
}

fn after_failure(report: &Report, entries: &[Entry], is_cut_short: bool) -> Step {
    let has_rule = |id: &str| entries.iter().any(|entry| entry.rule == id);
    let has = |standing| entries.iter().any(|entry| entry.is_credential() && entry.standing() == standing);
    // A secret is also current if it is sealed now, and was found in an old version.
    let is_in_plain_state =
        |entry: &Entry| entry.is_credential() && entry.findings.iter().any(|finding| is_current(&finding.version));
    if entries.iter().any(Entry::is_harmful_plan) {
        step("do not apply this plan. The first entry says what to change.", None)
    } else if has_rule(general::NOT_SEALED.id) {
        step(
            "seal the states. Above the stacks' folders, this shows what that would cover:",
            Some("tfscrub adopt . --recipient KEY --dry-run".into()),
        )
    } else if has_rule(general::OTHER_RECIPIENTS.id) {
        step("give the states the configured recipients. This says how:", Some("tfscrub rekey --help".into()))
    } else if let Some(command) =
        scan_again(report, "-o audit.html").filter(|_| is_cut_short && !report.has_only_plans())
    {
        step("work through the whole list, by state or by owner:", Some(command))
    } else if has(Standing::WillBeStored) {
        let advice = "change the configuration as the entries say, and plan again. Or seal the stack:";
        step(advice, Some("tfscrub adopt --help".into()))
    } else if entries.iter().any(is_in_plain_state) {
        step("in a stack's folder, see which secrets can leave its state:", Some("tfscrub fix . --migrate".into()))
    } else if has(Standing::Current) || has(Standing::Unknown) || has(Standing::HistoryOnly) {
        let has_key = report.scans.iter().all(|scan| scan.has_hash_key);
        let first = if has_key {
            String::new()
        } else {
            format!("set {}, so that fingerprints last. Then ", HashKey::VARIABLE)
        };
        let advice =
            format!("{first}rotate each secret, and record its fingerprint under [[rotated]] in {CONFIG_FILE_NAME}.");
        Step { advice, command: None }
    } else {
        step("do as the entries say, and scan again.", None)
    }
}

fn after_success(report: &Report) -> Option<Step> {
    let is_bucket = report.sources.iter().any(|read| read.version.is_some());
    let command =
        scan_again(report, "--history").filter(|_| is_bucket && report.scans.iter().all(|scan| !scan.history))?;
    Some(step("old versions may still hold secrets, so scan those too:", Some(command)))
}

/// The same scan with `option`. `None` if there is no short command for that.
fn scan_again(report: &Report, option: &str) -> Option<String> {
    let [scan] = &report.scans[..] else { return None };
    let [input] = &scan.inputs[..] else { return None };
    if scan.staged || input.starts_with("stdin") || input.starts_with('-') {
        return None;
    }
    let history = if scan.history { " --history" } else { "" };
    Some(format!("tfscrub {}{history} {option}", shlex::try_quote(input).ok()?))
}
