//! Takes what `walk` meets in a tree, and sends each kind of node to the part of the first pass that handles it.

use super::{FirstPass, SHORTEST_WITH_CONTENT};
use crate::codec::tree::{Token, Value};
use crate::detect::Place;
use crate::detect::claims::Claim;
use crate::detect::classify::{self, Contents};
use crate::detect::context::Context;
use crate::detect::extract::{self, Candidate};
use crate::detect::recorder::Explanation;
use crate::detect::slice::Slice;
use crate::detect::walk::{BodyLine, Visitor};

/// Hands the first pass the keys and values of one tree, as slices.
pub(super) struct TreeVisitor<'p, 'a, 't> {
    pub pass: &'p mut FirstPass<'a>,
    /// The text that the tree was parsed from.
    pub text: Slice<'t>,
    pub is_nested: bool,
}

impl<'t> TreeVisitor<'_, '_, 't> {
    /// All of a nested document has the place of the string that holds it.
    #[inline]
    fn slice(&self, value: Value, token: Token, in_key: bool) -> Slice<'t> {
        let place = if self.is_nested { self.text.place } else { Place { node: value.id, in_key, ..self.text.place } };
        Slice { place, ..self.text.sub(token.span()) }
    }
}

impl Visitor for TreeVisitor<'_, '_, '_> {
    fn key(&mut self, member: Value, key: Token, is_marked: bool) {
        let raw = self.slice(member, key, true);
        self.pass.unescaped(raw, key.escape, |pass, key| pass.map_key(key, is_marked));
    }

    #[inline]
    fn string(&mut self, value: Value, context: Context) {
        let raw = self.slice(value, value.token(), false);
        if context.is_no_secret_alone {
            // A search would take the first line of a key for a second key.
            if context.claim.is_binding() {
                let first_hit = self.pass.recorder.hits().len();
                self.pass.claimed_value(raw, context, Contents::default(), first_hit);
            }
        } else if self.is_nested || raw.is_source || context.suggests_secret() || context.login.is_some() {
            self.pass.unescaped(raw, value.token().escape, |pass, text| pass.value(text, context));
        } else if raw.text.len() >= SHORTEST_WITH_CONTENT {
            self.pass.ordinary_string(raw, value.token().escape);
        }
    }

    fn description(&mut self, value: Value) {
        let raw = self.slice(value, value.token(), false);
        self.pass.recorder.explanation = Some(Explanation::Description);
        self.pass.unescaped(raw, value.token().escape, |pass, text| _ = pass.look_inside(text, Context::NEUTRAL));
        self.pass.recorder.explanation = None;
    }

    fn armoured_lines(&mut self, text: &str, lines: &[BodyLine]) -> bool {
        let mut is_key = false;
        let slice_of = |line: &BodyLine| self.slice(line.element, line.element.token(), false).sub(line.span.clone());
        let lines = Vec::from_iter(lines.iter().map(slice_of));
        extract::candidates(text, self.pass.rules, self.pass.keys, &mut |candidate| {
            let Candidate::PrivateKey { rule, lines: body, .. } = candidate else { return false };
            self.pass.recorder.add_key(&lines, &body, rule.kind());
            is_key = true;
            true
        });
        is_key
    }

    fn scalar(&mut self, value: Value, context: Context) {
        let slice = self.slice(value, value.token(), false);
        let kind = classify::claimed_scalar(context, slice.text).applied_to(context.claim.kind());
        self.pass.recorder.add_hit(slice, kind, context.claim.evidence()).whole = true;
        self.pass.recorder.back_last_hit(context.backing());
    }

    fn claimed(&mut self, value: Value, claim: Claim, visit: impl FnOnce(&mut Self)) {
        if claim.rule.is_some_and(|rule| rule.generated) {
            self.pass.generated.push(Place { node: value.id, ..self.text.place });
        }
        let first_hit = self.pass.recorder.hits().len();
        let first_weak_hit = self.pass.weak_hits.len();
        visit(self);
        let has_secret = self.pass.recorder.has_secret_from(first_hit);
        for weak in self.pass.weak_hits.drain(first_weak_hit..) {
            if !has_secret {
                self.pass.recorder.set_kind(weak.index, weak.kind);
            }
        }
    }
}
