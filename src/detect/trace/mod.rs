//! The second pass: every other place from which a known secret can be read or guessed.

mod copies;
pub mod digests;
mod identifiers;
mod ingredients;
mod needles;
mod numbers;
mod possible_digests;
mod scope;
mod short_needles;
pub mod spellings;

pub use self::needles::{Needle, NeedleForm, Needles, NeedlesBuilder};
use super::{Detection, Place};
use crate::document::Document;
use crate::rules::Rules;

/// `generated` are the places of the values that a rule calls `generated`.
pub fn run(document: &Document, rules: &'static Rules, generated: &[Place], found: &mut Detection) {
    let names = &rules.names;
    numbers::trace(document, found);
    if found.secrets.credentials().next().is_some() {
        ingredients::trace(document, names, generated, found);
    }
    let needles = spellings::needles(&found.secrets, names);
    if needles.is_empty() {
        return;
    }
    copies::trace(document, &needles, names, found);
    identifiers::lower(document, rules, found);
    digests::trace(document, names, found);
    found.needles = needles;
}
