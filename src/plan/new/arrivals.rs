//! Secrets on their way into a value that is not known yet, such as a password in a string beside a new host's name.

use rustc_hash::{FxHashMap, FxHashSet};

use super::carried::{Carried, CarriedSecret};
use super::changes::Changes;
use super::pending::PendingSecret;
use super::rotation::Rotations;
use super::secret_sources::SecretSources;
use super::unknown_arguments::{self, UnknownArgument};
use crate::codec::tree::NodeId;
use crate::detect::{Detector, Evidence, SecretId};
use crate::document::{Object, Role, Subject, address};
use crate::limits::Limit;
use crate::plan::planned_change::PlannedChange;
use crate::plan::reads::{Certainty, Follower, PlanConfiguration};

/// Adds a pending secret for each unknown value that would newly get a secret, or calls the one that is there new.
/// Returns a limit if some unknown value could not be followed to all that it reads.
pub fn add<'a>(
    changes: &'a Changes,
    configuration: &'a PlanConfiguration,
    detector: &'a mut Detector,
    pending: &'a mut Vec<PendingSecret>,
) -> Option<Limit> {
    let part = changes.document.main();
    let is_stored = |object: &Object| {
        let is_ephemeral = object.subject.type_name().is_some_and(|name| name.starts_with("ephemeral."));
        object.role == Role::After && !is_ephemeral && !changes.is_presumed_stored(object)
    };
    let stored = part.objects.iter().enumerate().filter(|(_, object)| is_stored(object));
    let mut with_unknown_values = stored.filter(|(_, object)| has_unknown_value(changes, object)).peekable();
    with_unknown_values.peek()?;
    let sources = SecretSources::new(changes.document, changes.found, pending, changes.rules);
    if sources.is_empty() {
        return None;
    }
    let mut search = ArrivalSearch {
        changes,
        configuration,
        detector,
        follower: Follower::new(sources, part),
        pending_at: pending.iter().enumerate().map(|(index, secret)| (secret.node, index)).collect(),
        pending,
        has_unread_source: configuration.has_unread_blocks(),
    };
    with_unknown_values.for_each(|(index, object)| search.object(index, object));
    if search.follower.is_exhausted() {
        return Some(Limit::References);
    }
    search.has_unread_source.then_some(Limit::UnparsedSource)
}

fn has_unknown_value(changes: &Changes, object: &Object) -> bool {
    let mask = object.change.and_then(|change| changes.document.main().tree.value(change).get("after_unknown"));
    mask.is_some_and(|mask| mask.subtree().any(|leaf| leaf.is_true()))
}

struct ArrivalSearch<'a> {
    changes: &'a Changes<'a>,
    configuration: &'a PlanConfiguration<'a>,
    detector: &'a mut Detector,
    follower: Follower<'a, SecretSources<'a>>,
    pending: &'a mut Vec<PendingSecret>,
    /// The index in `pending` of what marks, rules and schemas predict for an unknown value.
    pending_at: FxHashMap<NodeId, usize>,
    has_unread_source: bool,
}

impl<'a> ArrivalSearch<'a> {
    fn object(&mut self, index: usize, object: &Object) {
        let part = self.changes.document.main();
        let Some(change) = PlannedChange::of(part, object) else { return };
        let Some(block) = self.configuration.block_of(&part.address(object)) else { return };
        let unknown = change.unknown_values();
        let mut rotations = Rotations::of(self.changes, object);
        let mut held_by_attribute = FxHashMap::default();
        for argument in unknown_arguments::of(block, matches!(object.subject, Subject::Output(_)), &unknown) {
            let carried = self.follower.follow_all(argument.reads.iter().cloned());
            self.has_unread_source |= carried.has_unread_source;
            if carried.surest().is_none() {
                continue;
            }
            let held =
                held_by_attribute.entry(argument.attribute.clone()).or_insert_with(|| self.held(object, &argument));
            // Terraform marks all that is made from a sensitive value, which settles most doubts.
            let is_marked = argument.values.iter().any(|value| change.is_marked(&value.steps));
            let mut arriving = not_held(&carried, held);
            arriving.retain(|secret| secret.certainty < Certainty::Doubtful || is_marked);
            if let Some(secret) = rotations.first_new(&argument, &carried, arriving, self.detector) {
                self.report(index, &argument, secret);
            }
        }
    }

    /// The secrets that the attribute holds today, and those that show in it as planned, which are judged by value.
    fn held(&self, object: &Object, argument: &UnknownArgument) -> FxHashSet<SecretId> {
        let sides = self.changes.sides_of(object);
        let hits = sides.before.within(&argument.attribute).chain(sides.after.within(&argument.attribute));
        hits.map(|index| self.changes.found.hits[index].secret).collect()
    }

    fn report(&mut self, object: usize, argument: &UnknownArgument, secret: &CarriedSecret) {
        let predicted: Vec<usize> =
            argument.values.iter().filter_map(|value| self.pending_at.get(&value.leaf.id).copied()).collect();
        let is_secret = |index: &&usize| self.pending[**index].kind.severity.is_secret();
        if predicted.iter().filter(is_secret).any(|&index| self.pending[index].is_new) {
            return;
        }
        if let Some(&index) = predicted.iter().find(is_secret) {
            self.pending[index].is_new = true;
            return;
        }
        let first = argument.values[0];
        let arrival = PendingSecret {
            object,
            node: first.leaf.id,
            attribute: address::attribute(first.steps.iter().cloned()),
            kind: secret.kind,
            evidence: Evidence::Copy,
            is_new: true,
            may_hold_anything: false,
            is_switched_off: false,
        };
        match self.pending_at.get(&arrival.node) {
            Some(&index) => self.pending[index] = arrival,
            None => self.pending.push(arrival),
        }
    }
}

/// Those of the carried secrets whose sources the attribute has not read before.
fn not_held<'c>(carried: &'c Carried, held: &FxHashSet<SecretId>) -> Vec<&'c CarriedSecret> {
    if held.is_empty() {
        return Vec::from_iter(carried.surest());
    }
    let Some(list) = carried.list() else { return Vec::new() };
    let mut arriving: Vec<_> = list.certain.iter().filter(|secret| secret.source.secrets.is_disjoint(held)).collect();
    if list.possible_secrets.is_disjoint(held) {
        arriving.extend(&list.possible);
    }
    arriving
}
