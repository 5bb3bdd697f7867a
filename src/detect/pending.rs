//! Secrets that a plan will store and does not know yet.

use super::claims::{self, Claim};
use super::{Detection, Place, Remark};
use crate::codec::tree::{Step, Value};
use crate::document::{Object, Part, Role, address};
use crate::rules::names::NameClass;
use crate::rules::{Kind, Rules, Severity};
use crate::wildcard;

pub fn predict(part: &Part, rules: &'static Rules, found: &mut Detection) {
    for (index, object) in part.objects.iter().enumerate().filter(|(_, object)| object.role == Role::After) {
        let Some(change) = object.change.map(|change| part.tree.value(change)) else { continue };
        let Some(unknown) = change.get("after_unknown") else { continue };
        for leaf in unknown.subtree().filter(|leaf| leaf.is_true()) {
            let steps: Vec<_> = leaf.path_from(unknown.id).into_iter().map(Value::step).collect();
            let Some(claim) = claim(object, change, &steps, rules).filter(|claim| claim.is_binding()) else { continue };
            let (mut kind, evidence) = claim.kind();
            let name = steps.iter().rev().find_map(key).or(object.subject.own_name()).unwrap_or_default();
            if claim.is_dismissed()
                || (claim.rule.is_none() && rules.names.classify(name) == NameClass::Benign && !name.ends_with("url"))
            {
                kind = Kind { severity: Severity::Low, ..kind };
            }
            let (place, attribute) =
                (Place { node: leaf.id, ..Place::default() }, address::attribute(steps.iter().cloned()));
            found.remarks.push(Remark {
                place,
                object: index,
                attribute,
                kind,
                evidence,
                secret: None,
                pending: true,
                new: false,
            });
        }
    }
}

pub fn key<'s>(step: &'s Step) -> Option<&'s str> {
    if let Step::Key(key) = step { Some(key) } else { None }
}

/// Whether `pattern` names the attribute at `keys` or a container around it.
pub fn covers(pattern: &str, keys: &[&str]) -> bool {
    pattern.split('.').count() <= keys.len() && leads_to(pattern, keys)
}

fn leads_to(pattern: &str, keys: &[&str]) -> bool {
    pattern.split('.').zip(keys).all(|(segment, key)| wildcard::matches(segment, key))
}

fn claim(object: &Object, change: Value, steps: &[Step], rules: &'static Rules) -> Option<Claim> {
    let mask = change.get("after_sensitive");
    let marked = steps
        .iter()
        .fold(mask, |mask, step| mask.and_then(|mask| if mask.is_true() { Some(mask) } else { mask.child(step) }))
        .is_some_and(Value::is_true);
    let Some(profile) = object.subject.type_name().map(|name| rules.profile(name)) else {
        return Some(Claim { marked, ..Claim::default() });
    };
    let keys: Vec<_> = steps.iter().filter_map(key).collect();
    let (&last, path) = (keys.last()?, keys.join("."));
    let block = steps[..steps.len() - 1].iter().fold(change.get("after"), |value, step| value?.child(step));
    let sibling = |name: &str| block?.get(name);
    // With its write-only twin in use, the attribute stays null.
    let companion = profile.schema.write_only_twin(&path).and_then(|twin| profile.schema.version_companion(twin));
    if sibling(companion.map_or(&format!("{last}_wo_version"), |path| path.rsplit('.').next().unwrap_or(path)))
        .is_some_and(|version| !version.is_null())
    {
        return None;
    }
    // A block that only the provider fills will hold the secrets inside it.
    let holds_secrets =
        profile.schema.is_computed(&path) && profile.schema.sensitive.iter().any(|pattern| leads_to(pattern, &keys));
    let names = |pattern: &str| covers(pattern, &keys) || (holds_secrets && leads_to(pattern, &keys));
    let applicable = || {
        profile
            .rules
            .iter()
            .copied()
            .filter(|rule| rule.attributes.0.iter().any(|pattern| names(pattern)) && claims::applies(rule, sibling))
    };
    let exact = applicable().find(|rule| rule.attributes.0.iter().any(|pattern| covers(pattern, &keys)));
    let rule = exact.or_else(|| applicable().find(|rule| rule.severity.is_secret()));
    let schema = profile.schema.sensitive.iter().any(|pattern| names(pattern));
    if rule.is_some_and(|rule| rule.severity == Severity::None) && (schema || !marked) {
        return None;
    }
    // A general-purpose value is a secret when its name says so.
    let is_named = |name: Value| name.string().is_some_and(|name| rules.names.classify(&name) >= NameClass::Token);
    let rule = rule
        .filter(|rule| rule.severity.is_secret() || !rule.named_by.as_deref().and_then(sibling).is_some_and(is_named));
    Some(Claim { rule, schema, marked, direct: true })
}
