//! Decides which results of a scan may pass: by exception, by baseline, by sealing, or as not new in a plan.

use std::collections::BTreeSet;
use std::path::Path;

use miette::{Context, bail};

use super::baseline::Baseline;
use super::{Config, can_be_accepted, coverage, sealed_states};
use crate::document::address;
use crate::door::{self, Writing};
use crate::finding::{Cause, Evidence, Finding, HashKey, Outcome, Problem, Role, Scanned, Severity};

pub struct GateOptions<'a> {
    pub baseline: Option<&'a Path>,
    pub update_baseline: bool,
    pub new_only: bool,
    pub require_sealed: bool,
    /// Only some files are scanned, as in a hook or a shard, so an exception may be meant for the others.
    pub is_partial: bool,
    /// One of the inputs is a pipe that has no name.
    pub has_unnamed_input: bool,
}

pub struct Gate<'a> {
    config: &'a Config,
    options: GateOptions<'a>,
    baseline: Option<Baseline>,
}

pub struct GateNotes {
    pub warnings: Vec<String>,
    /// How many places the baseline lists, if it was written.
    pub places_written: Option<usize>,
    /// How many findings each of the configured exceptions let pass.
    pub exception_uses: Vec<usize>,
}

#[derive(Clone, Copy)]
pub enum GateVerdict {
    Passed,
    Failed,
    /// Something was not read, so the scan cannot pass, whatever it found.
    Incomplete,
}

impl GateVerdict {
    /// `findings` are those that were not accepted.
    pub fn of(findings: &[Finding], problems: &[Problem], fail_on: Severity) -> Self {
        if !problems.is_empty() {
            Self::Incomplete
        } else if findings.iter().any(|finding| finding.severity >= fail_on) {
            Self::Failed
        } else {
            Self::Passed
        }
    }
}

impl<'a> Gate<'a> {
    /// Loads the baseline, so that a mistake in it shows before a long scan and not after.
    pub fn new(config: &'a Config, options: GateOptions<'a>) -> miette::Result<Self> {
        let baseline = match options.baseline {
            None if options.update_baseline => bail!("--update-baseline needs --baseline FILE"),
            None => None,
            Some(_) if options.has_unnamed_input => {
                bail!(help = "name it with --stdin-name PATH", "a baseline needs to know which state a pipe carries")
            }
            // Reading /dev/stdout would wait for ever.
            Some(path) if options.update_baseline && path.exists() && !path.is_file() => {
                bail!("{}: --update-baseline needs a regular file", path.display())
            }
            Some(path) if path.exists() => Some(Baseline::load(path).with_context(|| path.display().to_string())?),
            Some(_) if options.update_baseline => Some(Baseline::default()),
            Some(path) => bail!(help = "--update-baseline creates it", "{}: there is no such baseline", path.display()),
        };
        if let Some(path) = options.baseline.filter(|_| options.update_baseline) {
            door::check(path, Writing::Baseline)?;
        }
        Ok(Self { config, options, baseline })
    }

    /// Marks the findings that are accepted, and writes the baseline if that was asked for.
    pub fn apply(self, all: &mut [Scanned], key: &HashKey) -> miette::Result<GateNotes> {
        let mut notes = GateNotes {
            warnings: Vec::new(),
            places_written: None,
            exception_uses: vec![0; self.config.exceptions.len()],
        };
        let today = jiff::tz::Offset::UTC.to_datetime(jiff::Timestamp::now()).date();
        for scanned in all.iter_mut() {
            apply_config(self.config, &mut scanned.findings, today, &mut notes.exception_uses);
            coverage::apply(self.config, self.options.new_only, scanned);
            if let Some(warning) = &scanned.warning {
                notes.warnings.push(format!("{}: {warning}", scanned.source));
            }
            if scanned.outcome == Outcome::Empty && scanned.version.is_none() {
                notes.warnings.push(format!("{}: the state is empty", scanned.source));
            }
        }
        notes.warnings.extend(remote_states_warning(all));
        for (exception, &uses) in self.config.exceptions.iter().zip(&notes.exception_uses) {
            if exception.has_expired(today) {
                let last_day = exception.expires.unwrap_or_default();
                notes.warnings.push(format!("the exception for {} expired on {last_day}", exception.address));
            } else if uses == 0 && !self.options.is_partial {
                notes.warnings.push(format!("the exception for {} matches nothing in this scan", exception.address));
            }
        }
        if let Some(mut baseline) = self.baseline
            && let Some(path) = self.options.baseline
        {
            if self.options.update_baseline {
                baseline.update(all, key);
                door::write(path, Writing::Baseline, baseline.render().as_bytes())?;
                notes.places_written = Some(baseline.len());
            }
            notes.warnings.extend(baseline.warnings(all, key));
            baseline.accept(all, key);
        }
        if self.options.new_only {
            notes.warnings.extend(all.iter().filter_map(data_source_warning));
            for unopened in all.iter().filter(|scanned| scanned.outcome == Outcome::UnopenedPlan) {
                let source = &unopened.source;
                notes
                    .warnings
                    .push(format!("{source}: no key opened this sealed plan, so the guard could not be applied"));
            }
            all.iter_mut().for_each(accept_what_is_not_new);
        }
        // This comes last, so that nothing can accept its findings.
        if self.options.require_sealed {
            sealed_states::require(self.config, all, &mut notes.warnings)?;
        }
        Ok(notes)
    }
}

/// A scan of a stack's folder finds a file that is called a state, and its user may believe that the state was read.
fn remote_states_warning(all: &[Scanned]) -> Option<String> {
    let is_record = |scanned: &&Scanned| scanned.source.ends_with(".terraform/terraform.tfstate");
    let mut remote =
        all.iter().filter(is_record).filter(|scanned| scanned.names_remote_state && scanned.path.is_some());
    let first = &remote.next()?.source;
    if all.iter().any(|scanned| scanned.source.contains("://")) {
        return None;
    }
    let others = match remote.count() {
        0 => String::new(),
        count => format!(" (and {count} more like it)"),
    };
    Some(format!(
        "{first}{others} holds only the settings of a backend. To read the state itself, \
         scan its bucket, or run `terraform state pull | tfscrub`"
    ))
}

/// Applies the configured lint levels and the exceptions that hold on `today`.
fn apply_config(config: &Config, findings: &mut Vec<Finding>, today: jiff::civil::Date, exception_uses: &mut [usize]) {
    for finding in findings.iter_mut().filter(|finding| can_be_accepted(finding)) {
        if finding.evidence == Evidence::Lint
            && let Some(level) = config.lints.get(&*finding.rule)
        {
            finding.severity = level.severity();
        }
        for (exception, uses) in config.exceptions.iter().zip(&mut *exception_uses) {
            if !exception.has_expired(today) && exception.covers(finding) {
                finding.accepted.get_or_insert_with(|| format!("exception: {}", exception.reason).into());
                *uses += 1;
            }
        }
    }
    findings.retain(|finding| finding.severity != Severity::None);
}

/// A plan's JSON lists a data source that was read while planning as if the state had always held it.
fn data_source_warning(scanned: &Scanned) -> Option<String> {
    let is_undecided = |finding: &&Finding| {
        let is_in_json = finding.member.is_none() && finding.role == Role::Prior;
        is_in_json && finding.is_credential() && finding.accepted.is_none()
    };
    let addresses = scanned.findings.iter().filter(is_undecided).map(|finding| &*finding.address);
    let mut data_sources: BTreeSet<_> =
        addresses.filter(|holder| address::within_module(holder).starts_with("data.")).collect();
    let first = data_sources.pop_first()?;
    let subject = match data_sources.len() {
        0 => format!("the data source {first} holds a secret"),
        others => format!("the data source {first} and {others} more hold secrets"),
    };
    Some(format!(
        "{}: {subject}, and a plan's JSON does not show whether a data source is new; scan the saved plan instead",
        scanned.source
    ))
}

/// Only a complete plan shows what is new. Any other input fails, so that it cannot pass the gate by mistake.
fn accept_what_is_not_new(scanned: &mut Scanned) {
    match scanned.outcome {
        Outcome::Plan | Outcome::SealedPlan if scanned.errored => {
            scanned.fail(Cause::Malformed, "the plan failed part-way, so it does not show all that would be stored");
        }
        Outcome::Plan | Outcome::SealedPlan => {
            for finding in scanned.findings.iter_mut().filter(|finding| can_be_accepted(finding) && !finding.new) {
                finding.accepted = Some("not new in this plan".into());
            }
        }
        Outcome::State | Outcome::Sealed | Outcome::Empty => {
            let message =
                "--new-only needs a plan, and this is a state; use the file that `terraform plan -out` writes";
            scanned.fail(Cause::Unrecognised, message);
        }
        Outcome::Encrypted => {
            scanned.fail(Cause::Encrypted, "--new-only cannot read an encrypted file; use `tofu show -json PLAN`");
        }
        Outcome::UnopenedPlan | Outcome::Container | Outcome::PassedOver | Outcome::Excluded | Outcome::Failed => {}
    }
}
