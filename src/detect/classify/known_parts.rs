//! The known parts of a value that a plan does not know as a whole: its literals, and the variables that it reads.

use super::claimed::may_be_a_pin;
use super::machine_forms::is_address_or_id;
use super::shape::{Shape, shape_of};
use crate::rules::names::{NameClass, Vocabulary};

/// Words of this length may be a password or a licence, if they stand alone or have digits among them.
const SHORTEST_PASSPHRASE: usize = 12;

/// The runs of letters, digits and the signs that names have in them.
pub fn words_in(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|character: char| !character.is_alphanumeric() && !"_-.".contains(character))
        .filter(|word| !word.is_empty())
}

/// A plan does not say which function takes a text, so any that could name a file is taken to be read.
pub fn is_file_name(text: &str, names: &Vocabulary) -> bool {
    !text.contains([':', ' ', '=']) && shape_of(text, names) == Shape::Location
}

/// False if the text could hold a secret, or says that one follows it, as `PASSWORD=` and `postgres://app:` do.
pub fn is_plain_text(text: &str, names: &Vocabulary) -> bool {
    let starts_login = text.contains("://") && text.ends_with(':');
    // An `@` that starts a part of a template is judged with the parts before it.
    let after_mask = text.strip_prefix(":**").map_or(text, |rest| rest.trim_start_matches('*'));
    let has_login = starts_login || after_mask.trim_start_matches('@').contains('@');
    let last_name = |text: &str| words_in(text).next_back().map(|word| names.classify(word));
    // A weaker name, as in `Encrypt=true`, counts only for a value that the text does not show.
    let ends_in_label = text.trim_end_matches([' ', '"', '\'']).ends_with(['=', ':']);
    let labels_next_value = ends_in_label && last_name(text) > Some(NameClass::Neutral);
    let assigns_secret = text.split(['=', ':']).any(|piece| last_name(piece) >= Some(NameClass::Token));
    let is_suspect = |word: &str| match shape_of(word, names) {
        Shape::Random | Shape::Uuid => !is_api_version(word),
        Shape::Words | Shape::Number if word.len() >= SHORTEST_PASSPHRASE => {
            word == text || word.contains(char::is_numeric)
        }
        _ => word.starts_with('-') && names.classify(word) > NameClass::Neutral,
    };
    !has_login && !labels_next_value && !assigns_secret && !words_in(text).any(is_suspect)
}

/// True for `v1beta1`, as Kubernetes numbers its APIs.
fn is_api_version(word: &str) -> bool {
    const LONGEST: usize = "v10alpha10".len();
    word.len() <= LONGEST && ["valpha", "vbeta"].contains(&word.replace(char::is_numeric, "").as_str())
}

/// True if a variable's value is a setting, whatever the variable is called. Other plain words may be a password.
pub fn is_setting_by_value(text: &str, names: &Vocabulary) -> bool {
    match shape_of(text, names) {
        Shape::Setting | Shape::Harmless => true,
        Shape::Number => !may_be_a_pin(text),
        Shape::Location => is_plain_text(text, names),
        Shape::Reference => text.starts_with("arn:"),
        _ => {
            names.ordinary.contains(text)
                || names.names_a_region(text)
                || is_address_or_id(NameClass::Neutral, text, names)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::detect::classify::vocabulary;

    #[test]
    fn tells_a_setting_by_its_value_alone() {
        let names = vocabulary();
        for text in [
            "",
            "true",
            "443",
            "10.0.0.0/16",
            "staging",
            "westeurope",
            "https://example.com/api",
            "arn:aws:iam::1:role/a",
        ] {
            assert!(is_setting_by_value(text, names), "{text}");
        }
        for text in [
            "swordfish",
            "northwind1",
            "4829",
            "$swordfish",
            "https://app:swordfish@example.com",
            "https://example.com/qWzRtYpLkJhGfDsA",
        ] {
            assert!(!is_setting_by_value(text, names), "{text}");
        }
    }
}
