//! Visits every key and value of a tree, each with its context. It never looks inside a string.

mod armour;
mod children;
mod siblings;

use std::ops::Range;

use self::armour::ArmouredLines;
pub use self::armour::BodyLine;
use self::children::{Members, Region};
pub use self::siblings::MOST_SEARCHED;
use super::claims::{self, Claim, ClaimedValue};
use super::context::{Child, Context};
use super::key_cache::KeyCache;
use crate::codec::tree::{NodeId, Token, Value, ValueKind};
use crate::document::{Object, Part};
use crate::rules::Rules;

/// A shorter key cannot be told from a name.
const SHORTEST_SECRET_KEY: usize = 12;

pub trait Visitor {
    /// A key that is unusual enough to hold a secret. `is_marked` is true if Terraform marks its map.
    fn key(&mut self, member: Value, key: Token, is_marked: bool);

    /// A string that is not empty.
    fn string(&mut self, value: Value, context: Context);

    /// The string that documents a variable or an output in a plan's configuration.
    fn description(&mut self, value: Value);

    /// A list's elements that together are `text`, which is in PEM's armour. Returns true for a private key.
    fn armoured_lines(&mut self, text: &str, lines: &[BodyLine]) -> bool;

    /// A number or a boolean with a binding claim. Other numbers and booleans are not visited.
    fn scalar(&mut self, value: Value, context: Context);

    /// A value that has a claim of its own. Calling `visit` visits the value and all that is in it.
    fn claimed(&mut self, value: Value, claim: Claim, visit: impl FnOnce(&mut Self));
}

/// Walks the `nodes` of one part of the input itself.
pub fn part(part: &Part, nodes: Range<NodeId>, rules: &'static Rules, keys: &KeyCache, visitor: &mut impl Visitor) {
    let objects_ahead = &part.objects[part.objects.partition_point(|object| object.value < nodes.start)..];
    let mut walk = Walk { rules, keys, nodes, objects_ahead, claims_ahead: Vec::new() };
    walk.enter(part.tree.root(), Region::BetweenObjects, Context::NEUTRAL, visitor);
}

/// Walks a document that was parsed from a string.
pub fn nested(root: Value, context: Context, rules: &'static Rules, keys: &KeyCache, visitor: &mut impl Visitor) {
    let mut walk = Walk { rules, keys, nodes: 0..NodeId::MAX, objects_ahead: &[], claims_ahead: Vec::new() };
    walk.visit(root, Region::NestedDocument, context, visitor);
}

/// Objects and claims are met in document order, so the walk only ever looks at the next of each.
struct Walk<'a> {
    rules: &'static Rules,
    keys: &'a KeyCache,
    /// Other values are passed over, but for the containers that lead to these.
    nodes: Range<NodeId>,
    objects_ahead: &'a [Object],
    /// The claims of the current object. The next one is the last.
    claims_ahead: Vec<ClaimedValue>,
}

impl<'a> Walk<'a> {
    /// Visits `value`, after taking up the object that starts there and the claim on it.
    #[inline]
    fn enter(&mut self, value: Value, region: Region<'a>, context: Context, visitor: &mut impl Visitor) {
        if let Some(object) = self.objects_ahead.first().filter(|object| object.value <= value.id) {
            self.enter_object(value, object, visitor);
        } else if let Some(claimed) = self.claims_ahead.pop_if(|claimed| claimed.node == value.id) {
            self.enter_claim(value, region, context, claimed.claim, visitor);
        } else {
            self.visit(value, region, context, visitor);
        }
    }

    fn enter_object(&mut self, value: Value, object: &'a Object, visitor: &mut impl Visitor) {
        self.objects_ahead = &self.objects_ahead[1..];
        self.claims_ahead = claims::on(object, value.tree(), self.rules);
        let class = object.subject.own_name().map(|name| self.keys.meaning(name).class_of(object.layout.unwrap(value)));
        let context = class.map_or(Context::NEUTRAL, Context::named);
        self.enter(value, Region::Object(object), context, visitor);
    }

    fn enter_claim(
        &mut self,
        value: Value,
        region: Region<'a>,
        context: Context,
        claim: Claim,
        visitor: &mut impl Visitor,
    ) {
        let named_by = claim.rule.and_then(|rule| rule.named_by.as_deref());
        let given_name = named_by.and_then(|sibling| {
            region.sibling_class(value, sibling, self.keys).or_else(|| region.label_class(value.tree(), self.keys))
        });
        let context = context.with_claim(claim, &value.key(), given_name);
        visitor.claimed(value, claim, |visitor| self.visit(value, region, context, visitor));
    }

    fn visit(&mut self, value: Value, region: Region<'a>, context: Context, visitor: &mut impl Visitor) {
        if !needs_visit(value, context) {
            return;
        }
        match value.kind() {
            ValueKind::String => visitor.string(value, context),
            ValueKind::Object => self.members(value, region, context, visitor),
            ValueKind::Array => self.items(value, region, context, visitor),
            ValueKind::Number | ValueKind::Bool | ValueKind::Null => visitor.scalar(value, context),
        }
    }

    fn items(&mut self, list: Value, region: Region<'a>, context: Context, visitor: &mut impl Visitor) {
        let mut previous = None;
        let mut judged_lines = Vec::new();
        let mut items = list.children();
        while let Some(item) = items.next().filter(|item| item.id < self.nodes.end) {
            if let Some(block) = ArmouredLines::starting_at(item, items.clone()) {
                judged_lines = self.armoured_lines(&block, visitor);
            }
            if self.is_in_share(item) {
                let is_judged = judged_lines.binary_search(&item.id).is_ok();
                let child = if is_judged { Child::ArmouredLine } else { children::item(item, previous, self.keys) };
                self.enter(item, region, context.of_child(child), visitor);
            }
            previous = Some(item);
        }
    }

    /// Returns the elements that need no rating of their own.
    fn armoured_lines(&self, block: &ArmouredLines, visitor: &mut impl Visitor) -> Vec<NodeId> {
        let in_share = Vec::from_iter(block.body.iter().filter(|line| self.is_in_share(line.element)).cloned());
        let is_key = visitor.armoured_lines(&block.text(), &in_share);
        if is_key || block.is_harmless(&self.rules.names) { block.bare_lines() } else { Vec::new() }
    }

    fn members(&mut self, map: Value, region: Region<'a>, context: Context, visitor: &mut impl Visitor) {
        let members = Members::of(map, region, self.rules, self.keys);
        let is_ordinary_map = !context.suggests_secret() && !members.is_wrapper();
        for member in map.children() {
            let Some(token) = member.key_token().filter(|_| self.is_in_share(member)) else { continue };
            let key = member.key();
            if (token.escape.is_some() || may_hold_secret(&key)) && self.nodes.contains(&member.id) {
                visitor.key(member, token, context.claim.marked && !context.ignores_names);
            }
            // Most members are null, empty or numbers, and working out their context would be wasted.
            let is_special = self.starts_object_or_claim(member);
            if !is_special && !needs_visit(member, context) {
                continue;
            }
            let meaning = self.keys.meaning(&key);
            let is_plain_string = !is_special && member.kind() == ValueKind::String;
            if is_plain_string && matches!(region, Region::BetweenObjects) && key == "description" {
                visitor.description(member);
            } else if is_plain_string && is_ordinary_map && meaning.is_ordinary {
                // Most of the rest are strings about which nothing is said, and those all have the same context.
                visitor.string(member, Context::NEUTRAL);
            } else {
                self.enter(member, region, context.of_child(members.child(member, &key, meaning)), visitor);
            }
        }
    }

    #[inline]
    fn is_in_share(&self, value: Value) -> bool {
        self.nodes.contains(&value.id) || value.contains(self.nodes.start)
    }

    #[inline]
    fn starts_object_or_claim(&self, value: Value) -> bool {
        self.objects_ahead.first().is_some_and(|object| object.value == value.id)
            || self.claims_ahead.last().is_some_and(|claimed| claimed.node == value.id)
    }
}

#[inline]
fn needs_visit(value: Value, context: Context) -> bool {
    match value.kind() {
        ValueKind::Number | ValueKind::Bool => context.claim.is_binding(),
        _ => !value.is_empty(),
    }
}

/// False for a short key, and for one of lower-case letters and underscores, as an attribute's name is.
#[inline]
fn may_hold_secret(key: &str) -> bool {
    // Unlike `any`, `fold` does not stop early, which lets the compiler test many bytes at once.
    key.len() >= SHORTEST_SECRET_KEY && key.bytes().fold(false, |is_unusual, byte| is_unusual | (byte < b'_'))
}
