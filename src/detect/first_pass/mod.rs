//! The first pass, which connects the other steps: each string from `walk` goes to `extract`, each candidate goes to
//! `classify`, and what is rated a secret is recorded. A document found inside a string is walked in turn.

mod content;
mod values;
mod visitor;

use self::visitor::TreeVisitor;
use super::key_cache::KeyCache;
use super::no_findings::NoFindingsCache;
use super::recorder::Recorder;
use super::shares::Share;
use super::slice::Slice;
use super::{Detection, Place, walk};
use crate::codec::{Decoding, Escape};
use crate::document::Document;
use crate::rules::{FindingKind, Rules};

/// Nothing shorter holds a name and a value, or a token.
const SHORTEST_WITH_CONTENT: usize = 7;

/// Fills `found` with hits and readings, and returns the places of the values that a rule calls `generated`.
pub fn run(
    document: &Document,
    share: &Share,
    rules: &'static Rules,
    keys: &KeyCache,
    no_findings: &mut NoFindingsCache,
    found: &mut Detection,
) -> Vec<Place> {
    let mut pass = FirstPass {
        rules,
        keys,
        no_findings,
        recorder: Recorder::new(found, share.decoding_budget),
        weak_hits: Vec::new(),
        weak_nested_values: 0,
        generated: Vec::new(),
    };
    for (index, part) in (0..).zip(&document.parts) {
        let text = Slice::of_part(document, index);
        walk::part(
            part,
            share.nodes.clone(),
            rules,
            keys,
            &mut TreeVisitor { pass: &mut pass, text, is_nested: false },
        );
    }
    pass.generated
}

struct FirstPass<'a> {
    rules: &'static Rules,
    keys: &'a KeyCache,
    no_findings: &'a mut NoFindingsCache,
    recorder: Recorder<'a>,
    /// The weak hits under the claims that are being walked.
    weak_hits: Vec<WeakHit>,
    /// How many values in nested documents were rated weak. They get no hit; the value around them does.
    weak_nested_values: usize,
    generated: Vec<Place>,
}

/// A hit that is recorded as `low`, and is raised to `kind` if its claim turns out to cover no other secret.
struct WeakHit {
    index: usize,
    kind: FindingKind,
}

impl FirstPass<'_> {
    /// Calls `inspect` with `raw`, or with what it decodes to if it holds an escape.
    #[inline]
    fn unescaped(&mut self, raw: Slice, escape: Option<Escape>, inspect: impl FnOnce(&mut Self, Slice)) {
        let Some(escape) = escape else { return inspect(self, raw) };
        let text = escape.decode(raw.text);
        if text == raw.text {
            inspect(self, raw);
        } else if let Some(decoded) = self.recorder.add_reading(raw, Decoding::Unescaped(escape), &text) {
            inspect(self, decoded);
        }
    }
}
