//! Where another occurrence of a secret's text counts as a copy, and so is hidden.
//!
//! This is the one decision behind `redact`, `seal`, `mask` and the names in reports. How severe a value was rated
//! decides only how its copies are reported.

use super::shape::{Shape, shape_of};
use crate::rules::names::Vocabulary;

/// A shorter secret would turn up inside other words by chance.
pub const SHORTEST_TRACED: usize = 8;
/// A shorter secret would turn up as a word of other text by chance.
const SHORTEST_TRACED_WORD: usize = 5;
const SHORTEST_CERTAIN_RANDOM: usize = 6;
/// With fewer significant digits, a number is a port, a size or a version.
pub const FEWEST_DIGITS: usize = 6;
const LONGEST_COMMON: usize = 40;
const SHORTEST_WORD: usize = 12;
/// Lower-case words with separators between them are how resources are named.
const SHORTEST_LOWER_CASE_NAME: usize = 20;
const FEWEST_WORDS_IN_PASSPHRASE: usize = 3;
const WORD_SEPARATORS: [char; 4] = ['-', '_', '.', '/'];
const COUNTING: &str = "01234567890";

/// Who says that a value is sensitive, from the weakest word to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Backing {
    /// Only its name or its content.
    Inferred,
    /// Terraform marks it, or it lies in something that a rule or a schema names.
    Marked,
    /// A rule or a schema says that this very value is a credential.
    Vouched,
}

/// From the narrowest to the widest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TraceScope {
    WholeValue,
    WholeValueOrKey,
    /// With no letter or digit touching it.
    Word,
    Anywhere,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tracing {
    pub scope: TraceScope,
    /// A match is no coincidence, so it is as severe as the secret. Any other match is `low`.
    pub is_certain: bool,
}

impl Tracing {
    pub const CERTAIN: Self = Self { scope: TraceScope::Anywhere, is_certain: true };

    pub const fn possible(scope: TraceScope) -> Self {
        Self { scope, is_certain: false }
    }
}

/// `None` for a text that is so common that hiding its copies would only fill a file with placeholders.
pub fn tracing(text: &str, is_credential: bool, backing: Backing, names: &Vocabulary) -> Option<Tracing> {
    if !is_credential && backing == Backing::Inferred {
        return None;
    }
    let shape = shape_of(text, names);
    let is_distinctive = has_distinctive_shape(text, shape, names);
    if is_credential && is_distinctive {
        return Some(Tracing::CERTAIN);
    }
    if is_common(text, shape, names) {
        let is_vouched = is_credential && backing == Backing::Vouched;
        return is_vouched.then_some(Tracing::possible(TraceScope::WholeValue));
    }
    let is_plain_word = text.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
    if text.len() < SHORTEST_TRACED {
        if !is_credential || is_plain_word || text.len() < SHORTEST_TRACED_WORD {
            return Some(Tracing::possible(TraceScope::WholeValueOrKey));
        }
        let is_certain = shape == Shape::Random && text.len() >= SHORTEST_CERTAIN_RANDOM;
        return Some(Tracing { scope: TraceScope::Word, is_certain });
    }
    if is_credential && !is_plain_word {
        return Some(Tracing {
            scope: TraceScope::Anywhere,
            is_certain: backing == Backing::Vouched && is_passphrase(text),
        });
    }
    let is_unique = is_distinctive && !matches!(shape, Shape::Words | Shape::Number);
    Some(Tracing::possible(if is_unique { TraceScope::Anywhere } else { TraceScope::Word }))
}

/// True if the text alone shows that another occurrence of it is a copy rather than a coincidence.
pub fn is_distinctive(text: &str, names: &Vocabulary) -> bool {
    has_distinctive_shape(text, shape_of(text, names), names)
}

fn has_distinctive_shape(text: &str, shape: Shape, names: &Vocabulary) -> bool {
    if text.len() < SHORTEST_TRACED
        || (text.len() <= LONGEST_COMMON && names.common.contains(text.to_ascii_lowercase().as_str()))
    {
        return false;
    }
    match shape {
        Shape::Setting => false,
        Shape::Number => text.bytes().all(|byte| byte.is_ascii_digit()) && !COUNTING.contains(text),
        Shape::Words if text.contains(WORD_SEPARATORS) => {
            text.len() >= SHORTEST_LOWER_CASE_NAME || (text.len() >= SHORTEST_WORD && text.contains(char::is_uppercase))
        }
        Shape::Words => text.len() >= SHORTEST_WORD || text.contains(|character: char| character.is_ascii_digit()),
        _ => true,
    }
}

fn is_common(text: &str, shape: Shape, names: &Vocabulary) -> bool {
    let significant_digits = || text.trim_end_matches('0').bytes().filter(u8::is_ascii_digit).count();
    match shape {
        Shape::Setting => true,
        Shape::Number if significant_digits() < FEWEST_DIGITS => true,
        _ => text.len() <= LONGEST_COMMON && names.is_everyday(&text.to_ascii_lowercase()),
    }
}

/// `blue-horse-lamp` is a passphrase, while `orders-prod` may as well be the name of half the stack.
fn is_passphrase(text: &str) -> bool {
    text.len() >= SHORTEST_WORD
        && (text.split(WORD_SEPARATORS).count() >= FEWEST_WORDS_IN_PASSPHRASE
            || text.contains(|character: char| character.is_ascii_digit()))
}

#[cfg(test)]
mod tests {
    use super::Backing::{Inferred, Marked, Vouched};
    use super::TraceScope::{Anywhere, WholeValue, WholeValueOrKey, Word};
    use super::*;
    use crate::detect::classify::vocabulary;

    #[test]
    fn a_credential_is_always_traced_unless_it_is_common_and_nobody_vouches_for_it() {
        let names = vocabulary();
        let possible = |scope| Some(Tracing::possible(scope));
        for (text, backing, expected) in [
            ("q7!Zx#2k", Inferred, Some(Tracing::CERTAIN)),
            ("48151623", Inferred, Some(Tracing::CERTAIN)),
            ("Winter-Falcon", Inferred, Some(Tracing::CERTAIN)),
            ("green-otter-desk-17", Vouched, Some(Tracing::CERTAIN)),
            ("green-otter-desk-17", Inferred, possible(Anywhere)),
            ("orders-prod", Vouched, possible(Anywhere)),
            ("dragonfly", Vouched, possible(Word)),
            ("q7!Zx#2", Inferred, Some(Tracing { scope: Word, is_certain: true })),
            ("hunter2", Vouched, possible(Word)),
            ("otter", Vouched, possible(WholeValueOrKey)),
            ("q7!", Vouched, possible(WholeValueOrKey)),
            ("4815", Vouched, possible(WholeValue)),
            ("postgres", Vouched, possible(WholeValue)),
            ("postgres", Inferred, None),
            ("Password123", Marked, None),
        ] {
            assert_eq!(tracing(text, true, backing, names), expected, "{text}");
        }
    }

    #[test]
    fn a_marked_value_is_traced_unless_it_is_common() {
        let names = vocabulary();
        for (text, scope) in [
            ("ops@example.com", Anywhere),
            ("orders-reader", Word),
            ("481516234200", Word),
            ("10.20.3.17", Word),
            ("jsmith", WholeValueOrKey),
        ] {
            assert_eq!(tracing(text, false, Marked, names), Some(Tracing::possible(scope)), "{text}");
        }
        let common = "admin|true|5432|1.2.3|0.0.0.0/0|us-east-1|eu-west-1a|northamerica-northeast1-b|westeurope|Southeast Asia|TCP";
        for text in common.split('|') {
            assert_eq!(tracing(text, false, Marked, names), None, "{text}");
        }
    }
}
