//! One planned change, with its two sides and their masks.

use crate::codec::tree::{Step, Value};
use crate::document::{ChildIndex, Object, Part};

pub struct PlannedChange<'a> {
    /// The plan's `change`, which holds `before`, `after` and their masks.
    sides: Value<'a>,
    pub is_update: bool,
    children: ChildIndex<'a>,
}

impl<'a> PlannedChange<'a> {
    pub fn of(part: &'a Part, object: &Object) -> Option<Self> {
        let is_update = object.actions(&part.tree).eq(["update"]);
        Some(Self { sides: part.tree.value(object.change?), is_update, children: ChildIndex::default() })
    }

    /// The value at `steps` in a side or a mask.
    pub fn at(&self, side: &str, steps: &[Step]) -> Option<Value<'a>> {
        self.children.follow(self.sides.get(side)?, steps)
    }

    /// The planned value under `key`, beside the one at `steps`.
    pub fn sibling(&self, steps: &[Step], key: &str) -> Option<Value<'a>> {
        let (_, steps_to_block) = steps.split_last()?;
        self.children.member(self.at("after", steps_to_block)?, key)
    }

    pub fn value(&self, side: &str, attribute: &str) -> Option<Value<'a>> {
        self.children.member(self.sides.get(side)?, attribute)
    }

    /// True if `mask` covers any part of the attribute.
    pub fn is_flagged(&self, mask: &str, attribute: &str) -> bool {
        self.value(mask, attribute).is_some_and(|mask| mask.subtree().any(Value::is_true))
    }

    /// True if `after_sensitive` covers the value at `steps`.
    pub fn is_marked(&self, steps: &[Step]) -> bool {
        (0..=steps.len()).any(|length| self.at("after_sensitive", &steps[..length]).is_some_and(Value::is_true))
    }

    pub fn sets(&self, attribute: &str) -> bool {
        let raw = |side| self.value(side, attribute).map(Value::raw);
        !self.is_update || raw("before") != raw("after")
    }

    /// The values that are not known before the apply.
    pub fn unknown_values(&self) -> Vec<UnknownValue<'a>> {
        let Some(mask) = self.sides.get("after_unknown") else { return Vec::new() };
        let steps = |leaf: Value<'a>| leaf.path_from(mask.id).into_iter().map(Value::step).collect();
        mask.subtree().filter(|leaf| leaf.is_true()).map(|leaf| UnknownValue { leaf, steps: steps(leaf) }).collect()
    }
}

pub struct UnknownValue<'a> {
    /// The `true` in `after_unknown` that stands for it.
    pub leaf: Value<'a>,
    pub steps: Vec<Step<'a>>,
}
