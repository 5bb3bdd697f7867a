//! Which findings a team has accepted: configuration, exceptions and baselines.

pub mod baseline;
mod config;

pub use self::config::Config;
use crate::finding::{Evidence, Finding, Severity};

/// The guard is about harm to come, which nobody can have accepted beforehand.
fn can_be_accepted(finding: &Finding) -> bool {
    finding.evidence != Evidence::Guard && finding.accepted.is_none()
}

pub fn accept_what_is_not_new(findings: &mut [Finding]) {
    for finding in findings.iter_mut().filter(|finding| can_be_accepted(finding) && !finding.new) {
        finding.accepted = Some("not new in this plan".into());
    }
}

/// Applies the configured lint levels and the exceptions that hold on `today`.
pub fn apply_config(config: &Config, findings: &mut Vec<Finding>, today: jiff::civil::Date) {
    for finding in findings.iter_mut().filter(|finding| can_be_accepted(finding)) {
        if let Some(level) = config.lints.get(&*finding.rule).filter(|_| finding.evidence == Evidence::Lint) {
            finding.severity = level.severity();
        }
        let exception =
            config.exceptions.iter().find(|exception| !exception.has_expired(today) && exception.covers(finding));
        finding.accepted = exception.map(|exception| format!("exception: {}", exception.reason).into());
    }
    findings.retain(|finding| finding.severity != Severity::None);
}
