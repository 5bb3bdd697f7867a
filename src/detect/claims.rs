//! What rules, schemas and Terraform's marks say about the values of one object.

use super::Evidence;
use crate::codec::tree::{NodeId, Tree, Value};
use crate::document::{Layout, Object, flat_key_matches};
use crate::rules::{Kind, Pattern, Rule, Rules, Severity, general};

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
    let mut claims: Vec<_> = object
        .marks
        .iter()
        .map(|&node| (node, usize::MAX, Claim { marked: true, direct: true, ..Claim::default() }))
        .collect();
    let profile =
        object.subject.type_name().map(|name| rules.profile(name)).filter(|profile| !profile.patterns.is_empty());
    for (profile, attribute) in profile
        .into_iter()
        .flat_map(|profile| tree.value(object.value).children().map(move |attribute| (profile, attribute)))
    {
        let length = attribute.key_token().map_or(0, |key| key.span().len());
        if attribute.is_empty() && object.layout != Layout::Flat && !profile.has_name_of_length(length) {
            continue;
        }
        let name = attribute.key();
        let mut claim = |pattern: &Pattern, value: Value| {
            if pattern.rule.is_none_or(|rule| applies(rule, |name| object.sibling(value, name))) {
                let direct = pattern.rule.is_none() || !pattern.path.ends_with(".*");
                claims.push((
                    value.id,
                    pattern.rank,
                    Claim { rule: pattern.rule, schema: pattern.rule.is_none(), marked: false, direct },
                ));
            }
        };
        if object.layout == Layout::Flat {
            profile
                .patterns
                .iter()
                .filter(|pattern| flat_key_matches(&pattern.segments, &name))
                .for_each(|pattern| claim(pattern, attribute));
            continue;
        }
        let mut follow =
            |pattern: &Pattern| object.select(attribute, &pattern.segments[1..], &mut |value| claim(pattern, value));
        profile.starting_at(&name).for_each(&mut follow);
        if !attribute.is_empty() {
            profile.fitting(&name, attribute.is_container()).for_each(follow);
        }
    }
    claims.sort_unstable_by_key(|&(node, rank, _)| (std::cmp::Reverse(node), rank));
    let merged = |same: &[(NodeId, usize, Claim)]| {
        let all = same.iter().fold(Claim::default(), |first, (.., next)| Claim {
            direct: first.direct || next.direct,
            ..first.within(*next)
        });
        (same[0].0, all)
    };
    claims.chunk_by(|a, b| a.0 == b.0).map(merged).collect()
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
