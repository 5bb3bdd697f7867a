//! The secrets that a plan would store for the first time, whether their values are known yet or not.

mod arrivals;
mod carried;
mod changes;
mod identity;
mod pending;
mod rotation;
mod secret_sources;
mod settings;
mod switched_off;
mod text_labels;
mod unfilled;
mod unknown_arguments;
mod vacancies;

use rustc_hash::FxHashSet;

use self::changes::Changes;
pub use self::pending::PendingSecret;
use super::reads::PlanConfiguration;
use crate::detect::{Detection, Detector};
use crate::document::Document;
use crate::limits::Limit;
use crate::rules::Rules;

pub struct NewSecrets {
    /// Indexes in [`Detection::hits`].
    pub hits: FxHashSet<usize>,
    pub pending: Vec<PendingSecret>,
    pub limit: Option<Limit>,
}

pub fn check(
    document: &Document,
    configuration: &PlanConfiguration,
    found: &Detection,
    rules: &'static Rules,
) -> NewSecrets {
    let mut detector = Detector::new(rules);
    let changes = Changes::of(document, found, rules, &mut detector);
    let mut pending = pending::predict(&changes, configuration);
    settings::lower(&changes, configuration, &mut pending);
    let limit = arrivals::add(&changes, configuration, &mut detector, &mut pending);
    NewSecrets { hits: changes.new_hits, pending, limit }
}
