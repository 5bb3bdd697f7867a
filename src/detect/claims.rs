//! What rules, schemas and Terraform's marks say about the values of one object.

use std::collections::BTreeMap;

use super::Evidence;
use crate::codec::tree::{NodeId, Tree, Value};
use crate::document::Object;
use crate::rules::{Kind, Rule, Rules, Severity, general};

#[derive(Clone, Copy, Default)]
pub struct Claim {
    pub rule: Option<&'static Rule>,
    pub schema: bool,
    pub marked: bool,
    /// About this very value, rather than a container around it.
    pub direct: bool,
}

impl Claim {
    /// Whether the value is reported and rewritten whole, whatever it holds.
    pub fn is_binding(self) -> bool {
        self.schema || self.marked || self.rule.is_some_and(|rule| rule.severity.is_secret())
    }

    /// Whether a rule says that the attribute as such is no credential.
    pub fn is_dismissed(self) -> bool {
        self.rule.is_some_and(|rule| match rule.severity {
            // A user's own mark on an ordinary attribute knows more than the rule does.
            Severity::None => self.schema || !self.marked,
            severity => !severity.is_secret(),
        })
    }

    pub fn kind(self) -> (Kind, Evidence) {
        match self.rule.filter(|rule| rule.severity > Severity::None) {
            Some(rule) => (rule.kind(), Evidence::Rule),
            None if self.schema => (general::SCHEMA, Evidence::Schema),
            None => (general::MARKED, Evidence::Mark),
        }
    }

    pub fn within(self, outer: Self) -> Self {
        Self {
            rule: self.rule.or(outer.rule),
            schema: self.schema || outer.schema,
            marked: self.marked || outer.marked,
            direct: self.direct,
        }
    }
}

/// The claims on an object's values, last in the document first.
pub fn on(object: &Object, tree: &Tree, rules: &'static Rules) -> Vec<(NodeId, Claim)> {
    let mut claims = BTreeMap::<NodeId, Claim>::new();
    if let Some(profile) = object.subject.type_name().map(|name| rules.profile(name)) {
        let root = tree.value(object.value);
        for rule in &profile.rules {
            for pattern in &rule.attributes.0 {
                for value in object
                    .select(root, pattern)
                    .into_iter()
                    .filter(|&value| applies(rule, |name| object.sibling(value, name)))
                {
                    let claim = claims.entry(value.id).or_default();
                    claim.rule.get_or_insert(rule);
                    claim.direct |= !pattern.ends_with(".*");
                }
            }
        }
        for value in profile.schema.sensitive.iter().flat_map(|path| object.select(root, path)) {
            let claim = claims.entry(value.id).or_default();
            (claim.schema, claim.direct) = (true, true);
        }
    }
    for &node in &object.marks {
        let claim = claims.entry(node).or_default();
        (claim.marked, claim.direct) = (true, true);
    }
    claims.into_iter().rev().collect()
}

pub fn applies<'t>(rule: &Rule, sibling: impl Fn(&str) -> Option<Value<'t>>) -> bool {
    rule.when.iter().all(|(name, patterns)| match sibling(name).filter(|value| !value.is_empty()) {
        Some(value) => patterns.match_any(&value.string().unwrap_or(value.raw().into())),
        None => patterns.0.iter().any(String::is_empty),
    })
}

/// The rule that decides `node`, and the value at or around `node` that it names.
pub fn deciding_rule(
    object: &Object,
    tree: &Tree,
    node: NodeId,
    rules: &'static Rules,
) -> Option<(NodeId, &'static Rule)> {
    on(object, tree, rules)
        .into_iter()
        .filter(|&(id, _)| tree.value(id).contains(node))
        .find_map(|(id, claim)| Some((id, claim.rule?)))
}
