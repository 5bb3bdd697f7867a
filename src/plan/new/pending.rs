//! Secrets that a plan will store, and whose values it does not know yet.

use super::changes::Changes;
use super::unfilled::{is_seldom_filled, is_switched_off, is_unset_option};
use super::vacancies::Vacancies;
use crate::codec::tree::{NodeId, Step, Value};
use crate::detect::Evidence;
use crate::detect::claims::{self, Claim};
use crate::document::{Object, Part, Role, address};
use crate::plan::attribute_path::{covers, overlaps};
use crate::plan::planned_change::{PlannedChange, UnknownValue};
use crate::plan::reads::PlanConfiguration;
use crate::rules::names::{KeyRole, NameClass, Vocabulary};
use crate::rules::{FindingKind, Rule, Rules, Severity, TwinRule, TypeSchema};

pub struct PendingSecret {
    /// The index of its object in the plan's main part.
    pub object: usize,
    /// The `true` in `after_unknown` that stands for it.
    pub node: NodeId,
    pub attribute: String,
    pub kind: FindingKind,
    pub evidence: Evidence,
    /// It takes the place of no secret that is the same credential.
    pub is_new: bool,
    /// Its attribute is for whatever its author puts there, and has no secret-like name.
    pub may_hold_anything: bool,
    /// The provider makes it only for a feature that this plan leaves off.
    pub is_switched_off: bool,
}

/// The unknown values that marks, rules or the schema call secret.
pub fn predict(changes: &Changes, configuration: &PlanConfiguration) -> Vec<PendingSecret> {
    let part = changes.document.main();
    let rules = changes.rules;
    let mut pending = Vec::new();
    for (index, object) in part.objects.iter().enumerate().filter(|(_, object)| object.role == Role::After) {
        let Some(change) = PlannedChange::of(part, object) else { continue };
        let mut vacancies = None;
        for UnknownValue { leaf, steps } in change.unknown_values() {
            let Some(claim) = claim_on(object, &change, &steps, rules).filter(|claim| claim.is_binding()) else {
                continue;
            };
            let name = steps.iter().rev().find_map(Step::key).or(object.subject.own_name()).unwrap_or_default();
            let mut kind = claim.kind();
            let is_switched_off = is_switched_off(changes, configuration, object, &change, &steps);
            let stays_unset = || {
                (claim.schema && is_unset_option(changes, configuration, object, &steps))
                    || is_seldom_filled(object, &steps, &rules.names)
            };
            let is_harmless = || {
                (claim.rule.is_none()
                    && (rules.names.is_harmless(name) || is_in_reference(&steps, claim, &rules.names)))
                    || is_stored_setting(&change, &steps, claim.rule, &rules.names)
            };
            if claim.is_dismissed() || is_switched_off || is_harmless() || stays_unset() {
                kind.severity = Severity::Low;
            }
            let attribute = address::attribute(steps.iter().cloned());
            let vacancies = vacancies.get_or_insert_with(|| Vacancies::of(changes, object));
            let is_new = !changes.is_presumed_stored(object) && !vacancies.fill(&change, &steps);
            let evidence = claim.evidence();
            let may_hold_anything = may_hold_anything(part, object, &change, &steps, claim, &rules.names);
            pending.push(PendingSecret {
                object: index,
                node: leaf.id,
                attribute,
                kind,
                evidence,
                is_new,
                may_hold_anything,
                is_switched_off,
            });
        }
    }
    pending
}

/// True for what only a mark speaks for, in a block such as `secret_key_ref`, which says where a secret is.
fn is_in_reference(steps: &[Step], claim: Claim, names: &Vocabulary) -> bool {
    let mut keys = steps.iter().filter_map(Step::key).rev();
    let may_name_a_secret = keys.next().is_some_and(|name| names.classify(name) <= NameClass::Token);
    !claim.schema && may_name_a_secret && keys.any(|key| matches!(names.role(key), KeyRole::Indirect))
}

/// True for a marked value, a start-up script or a store's entry that is not named as a secret.
fn may_hold_anything(
    part: &Part,
    object: &Object,
    change: &PlannedChange,
    steps: &[Step],
    claim: Claim,
    names: &Vocabulary,
) -> bool {
    let is_plain = |name: &str| names.classify(name) <= NameClass::Neutral;
    let mut keys = steps.iter().filter_map(Step::key);
    let Some(rule) = claim.rule else {
        if claim.schema {
            return keys.next_back().is_some_and(|key| names.script_keys.contains(key));
        }
        // An output such as `access_key` is as often the id of a key pair.
        let is_plain_label = |name: &str| names.classify(name) <= NameClass::Key;
        return keys.all(is_plain) && object.subject.own_name().is_none_or(is_plain_label);
    };
    let Some(name_key) = &rule.named_by else { return false };
    match change.sibling(steps, name_key).and_then(Value::string) {
        Some(name) => is_plain(names.secret_name(&name)),
        // The entry's name is not known yet either, so the block's label stands in for it.
        None => is_plain(&address::label(&part.address(object))),
    }
}

/// True for the value of a store's entry that is called `db-username`, `sql-host` or the like.
fn is_stored_setting(change: &PlannedChange, steps: &[Step], rule: Option<&Rule>, names: &Vocabulary) -> bool {
    let [.., Step::Key(attribute)] = steps else { return false };
    let is_pair = matches!(names.role(attribute), KeyRole::Value);
    let Some(name_key) = rule.and_then(|rule| rule.named_by.as_deref()).or(is_pair.then_some("name")) else {
        return false;
    };
    change
        .sibling(steps, name_key)
        .and_then(Value::string)
        .is_some_and(|name| names.names_a_setting(names.secret_name(&name)))
}

/// What marks, rules and the schema say about the unknown value at `steps`. `None` if no secret will be stored there.
fn claim_on(object: &Object, change: &PlannedChange, steps: &[Step], rules: &'static Rules) -> Option<Claim> {
    let marked = change.is_marked(steps);
    let Some(profile) = object.subject.type_name().map(|name| rules.profile(name)) else {
        return Some(Claim { marked, ..Claim::NONE });
    };
    let keys: Vec<_> = steps.iter().filter_map(Step::key).collect();
    let sibling = |name: &str| change.sibling(steps, name);

    // With its write-only twin in use, the attribute stays null.
    if sibling(&write_only_version(&profile.schema, &keys)?).is_some_and(|version| !version.is_null()) {
        return None;
    }
    let is_emptied = |rule: &TwinRule| {
        let is_in_use = |plain: &String| sibling(&rule.version_name(plain)).is_some_and(|version| !version.is_null());
        keys.last().is_some_and(|name| rule.state.contains_key(*name)) && rule.arguments.0.iter().any(is_in_use)
    };
    if profile.schema.has_write_only() && rules.twins(object.subject.type_name()?).into_iter().any(is_emptied) {
        return None;
    }
    // A block that only the provider fills will hold the secrets inside it.
    let is_block_of_secrets = profile.schema.is_computed(&keys.join("."))
        && profile.schema.sensitive.iter().any(|pattern| overlaps(pattern, &keys));
    let is_named_by = |pattern: &str| covers(pattern, &keys) || (is_block_of_secrets && overlaps(pattern, &keys));
    let applies =
        |rule: &&Rule| rule.attributes.0.iter().any(|pattern| is_named_by(pattern)) && claims::applies(rule, sibling);
    let applicable = || profile.rules.iter().copied().filter(applies);
    let rule = applicable()
        .find(|rule| rule.attributes.0.iter().any(|pattern| covers(pattern, &keys)))
        .or_else(|| applicable().find(|rule| rule.severity.is_secret()));
    let schema = profile.schema.sensitive.iter().any(|pattern| is_named_by(pattern));
    if rule.is_some_and(|rule| rule.severity == Severity::None) && (schema || !marked) {
        return None;
    }
    // Where a mark overrules a rule, the value is judged as any other marked one.
    let rule = rule.filter(|rule| rule.severity != Severity::None || rule.generated);
    // A general-purpose value, such as a parameter, is a secret if its name says so, whatever its rule's severity.
    let has_secret_name = |rule: &Rule| {
        let name = rule.named_by.as_deref().and_then(sibling).and_then(Value::string);
        name.is_some_and(|name| rules.names.classify(&name) >= NameClass::Token)
    };
    let rule = rule.filter(|rule| rule.severity.is_secret() || !has_secret_name(rule));
    Some(Claim { rule, schema, marked, direct: true, ..Claim::NONE })
}

/// The name of the argument that is set when the attribute's write-only twin is in use.
fn write_only_version(schema: &TypeSchema, keys: &[&str]) -> Option<String> {
    let name = keys.last()?;
    let companion = schema.write_only_twin(&keys.join(".")).and_then(|twin| schema.version_companion(twin));
    Some(match companion {
        Some(path) => path.rsplit('.').next().unwrap_or(path).to_owned(),
        None => format!("{name}_wo_version"),
    })
}
