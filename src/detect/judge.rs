//! Weighs a value's shape against its name and position.

use super::claims::Claim;
use super::needles;
use super::shape::{self, Shape};
use crate::rules::names::{NameClass, Vocabulary};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rating {
    Secret,
    /// Plain words in a secret store's payload: the secret if nothing beside them is.
    Doubtful,
    Harmless,
}

/// Whether the name alone makes this value a secret.
pub fn by_name(name: NameClass, text: &str, names: &Vocabulary) -> bool {
    let shape = || shape::of(text, names);
    match name {
        NameClass::Benign | NameClass::Topic | NameClass::Neutral => false,
        NameClass::Key => text.len() >= 16 && is_generated(text) && shape() == Shape::Random,
        NameClass::Token
            if text.split_once('=').is_some_and(|(key, value)| {
                !value.trim_matches('=').is_empty() && shape::is_words(key) && shape::is_words(value)
            }) =>
        {
            false
        }
        NameClass::Token => {
            text.len() >= 8 && matches!(shape(), Shape::Random | Shape::Uuid) && !text.contains(char::is_whitespace)
        }
        NameClass::Credential | NameClass::Password => match shape() {
            Shape::Random | Shape::Uuid => text.len() >= 4,
            Shape::Words => text.len() >= 3 && !reads_as_name(name, text, names),
            _ => false,
        },
    }
}

/// `DB_PASSWORD` or `prod/db` says where the secret is, and `secretKey: password` which key it has there.
fn reads_as_name(name: NameClass, text: &str, names: &Vocabulary) -> bool {
    let is_variable = text.contains('_') && !text.contains(char::is_lowercase);
    let class = names.classify(text);
    is_variable
        || text.contains('/')
        || (text.contains(':') && class > NameClass::Neutral)
        || (name == NameClass::Credential
            && (text.len() < 6 || (class > NameClass::Neutral && (text.len() <= 8 || text.contains(['-', '_', '.'])))))
}

pub fn is_generated(text: &str) -> bool {
    let has = |test: fn(&u8) -> bool| text.as_bytes().iter().any(test);
    let mixed = has(u8::is_ascii_uppercase) && has(u8::is_ascii_lowercase);
    (mixed || (has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic)))
        && !text.contains(char::is_whitespace)
        && !text.contains("::")
}

/// Whether a value, in a position that holds a credential, is one rather than a reference to one.
pub fn is_literal(text: &str, names: &Vocabulary) -> bool {
    by_name(NameClass::Password, text, names)
}

/// Rates one of the values in a map or document that is secret as a whole.
pub fn in_payload(name: NameClass, text: &str, certain: bool, names: &Vocabulary) -> Rating {
    if by_name(name, text, names) {
        return Rating::Secret;
    }
    match shape::of(text, names) {
        Shape::Location if hides_token(text) && (certain || name != NameClass::Benign) => Rating::Secret,
        // Ids and host names are in one case.
        Shape::Random
            if certain
                && text.len() >= 12
                && text.contains(char::is_uppercase)
                && text.contains(char::is_lowercase)
                && !text.contains(['/', ':', '.', ' ']) =>
        {
            Rating::Secret
        }
        _ if name == NameClass::Benign => Rating::Harmless,
        Shape::Random if certain && text.len() >= 8 => Rating::Secret,
        Shape::Random if text.len() >= 12 && is_generated(text) => Rating::Secret,
        Shape::Uuid if certain && name >= NameClass::Neutral => Rating::Secret,
        Shape::Number if name >= NameClass::Credential => Rating::Secret,
        Shape::Words if name > NameClass::Key && certain => Rating::Secret,
        Shape::Random | Shape::Words | Shape::Text
            if certain && name >= NameClass::Neutral && !names.ordinary.contains(text) =>
        {
            Rating::Doubtful
        }
        _ => Rating::Harmless,
    }
}

/// Rates a value that is itself marked, or named by a rule or a schema.
pub fn claimed(claim: Claim, name: NameClass, text: &str, names: &Vocabulary) -> Rating {
    let by_rule = claim.rule.is_some_and(|rule| rule.severity.is_secret());
    let is_secret = match shape::of(text, names) {
        Shape::Reference => {
            name >= NameClass::Neutral
                && by_rule
                && text.len() >= 12
                && !text.contains([':', '/', '_', '.', ' '])
                && !text.ends_with(['}', ')'])
        }
        Shape::Harmless => false,
        Shape::Location => hides_token(text) || (name == NameClass::Password && !text.contains('/')),
        Shape::Setting => {
            name == NameClass::Password
                && text.len() > 5
                && text.chars().all(char::is_alphabetic)
                && !text.starts_with(['x', 'X'])
        }
        Shape::Number => name >= NameClass::Token && text.len() >= 4,
        Shape::Uuid => by_rule || name >= NameClass::Neutral,
        Shape::Words => {
            name > NameClass::Neutral
                || (name == NameClass::Neutral && text.len() >= 6 && !names.ordinary.contains(text) && !is_region(text))
        }
        // A script is marked for what went into it, or only because its attribute is.
        Shape::Text if text.starts_with("#!") && !by_rule => text
            .split(|character: char| character.is_whitespace() || "=\"'".contains(character))
            .any(|word| word.len() >= 8 && is_generated(word) && shape::of(word, names) == Shape::Random),
        Shape::Text => by_rule || name >= NameClass::Topic || text.contains('\n'),
        Shape::Random => by_rule || name >= NameClass::Topic || (!claim.schema && text.len() >= 12),
    };
    if is_secret { Rating::Secret } else { Rating::Harmless }
}

/// A URL whose path is its credential, as a webhook's is.
fn hides_token(text: &str) -> bool {
    let path = text.split_once("://").and_then(|(_, rest)| rest.split_once(['/', '?'])).map_or("", |(_, path)| path);
    path.split(['/', '?', '&', '=']).any(|segment| {
        segment.len() >= 16 && is_generated(segment) && !shape::is_uuid(segment) && !shape::is_words(segment)
    })
}

fn is_region(text: &str) -> bool {
    text.len() < 24
        && text.ends_with(|last: char| last.is_ascii_digit())
        && ["east", "west", "north", "south", "central"].iter().any(|side| text.contains(side))
}

/// Whether another occurrence of this text is a copy rather than a coincidence.
pub fn is_traceable(text: &str, names: &Vocabulary) -> bool {
    if text.len() < needles::SHORTEST || (text.len() < 16 && names.common.contains(&text.to_ascii_lowercase())) {
        return false;
    }
    match shape::of(text, names) {
        Shape::Setting => false,
        Shape::Number => text.bytes().all(|byte| byte.is_ascii_digit()) && !"01234567890".contains(text),
        Shape::Words if text.contains(['-', '_', '.', '/']) => {
            text.len() >= 20 || (text.len() >= 12 && text.contains(char::is_uppercase))
        }
        Shape::Words => text.len() >= 12 || text.contains(|character: char| character.is_ascii_digit()),
        _ => true,
    }
}
