//! Values that only their name or their position points to. The weaker the name, the more the value must show.

use super::shape::{Shape, shape_of};
use super::stand_ins::{is_dummy, is_label, is_placeholder, is_search_pattern};
use super::variables::Setting;
use super::words::{is_compound_name, is_scrambled, is_words, looks_generated, mixes_cases};
use crate::detect::context::Context;
use crate::rules::ContentRule;
use crate::rules::names::{NameClass, Vocabulary};

const SHORTEST_KEY: usize = 12;
const SHORTEST_TOKEN: usize = 8;
const SHORTEST_RANDOM_PASSWORD: usize = 4;
const SHORTEST_WORD_PASSWORD: usize = 3;
const SHORTEST_WORD_CREDENTIAL: usize = 6;
/// A secret-like word of up to this length, such as `password`, is a key's name even with no separator in it.
const LONGEST_BARE_NAME: usize = 8;

/// True if a name of this class is enough to make `text` a secret.
pub fn is_secret_by_name(name: NameClass, text: &str, names: &Vocabulary) -> bool {
    let is_stand_in = || {
        let is_made_up = if name == NameClass::Password { is_placeholder(text, names) } else { is_dummy(text, names) };
        is_made_up
            || sets_a_blank(text, names)
            || is_label(text, names)
            || (is_search_pattern(text) && !is_scrambled(text))
    };
    fits_name(name, text, names) && !is_stand_in()
}

/// True for `JWT_SECRET=your-secret-here`, which looks random as a whole.
pub fn sets_a_blank(text: &str, names: &Vocabulary) -> bool {
    Setting::parse(text).is_some_and(|setting| setting.name.contains('_') && is_placeholder(setting.value, names))
}

fn fits_name(name: NameClass, text: &str, names: &Vocabulary) -> bool {
    match name {
        NameClass::Public | NameClass::Benign | NameClass::Topic | NameClass::Neutral => false,
        NameClass::Key => {
            text.len() >= SHORTEST_KEY
                && (looks_generated(text) || is_long_run_of_capitals(text))
                && shape_of(text, names) == Shape::Random
        }
        NameClass::Token => {
            text.len() >= SHORTEST_TOKEN
                && !is_plain_pair(text)
                && matches!(shape_of(text, names), Shape::Random | Shape::Uuid)
                && !text.contains(char::is_whitespace)
        }
        NameClass::Credential | NameClass::Password => match shape_of(text, names) {
            Shape::Random | Shape::Uuid => text.len() >= SHORTEST_RANDOM_PASSWORD,
            Shape::Words => text.len() >= SHORTEST_WORD_PASSWORD && !names_a_secret(name, text, names),
            _ => false,
        },
    }
}

/// Erlang makes its cookies of capitals alone, and so may base32.
fn is_long_run_of_capitals(text: &str) -> bool {
    const SHORTEST: usize = 20;
    text.len() >= SHORTEST && text.bytes().all(|byte| byte.is_ascii_uppercase())
}

/// The same for a value in free text, which a backslash may continue on the next line.
pub fn is_assigned_secret(name: NameClass, text: &str, names: &Vocabulary) -> bool {
    if !text.contains('\n') {
        return is_secret_by_name(name, text, names);
    }
    let joined: String = text.split(['\\', '\r', '\n']).map(str::trim_start).collect();
    is_secret_by_name(name, &joined, names)
}

/// True if `text`, which stands where a credential goes, is one rather than a reference to one.
pub fn is_literal(text: &str, names: &Vocabulary) -> bool {
    is_secret_by_name(NameClass::Password, text, names)
}

/// A value in a map of passwords is one, unless it could be a setting or the name of something.
pub fn with_name_of_map(context: Context, text: &str, names: &Vocabulary) -> Context {
    let could_be_a_password = || match shape_of(text, names) {
        // `app_user` may stand for that user's password, or for the user.
        Shape::Random if context.name == NameClass::Benign => mixes_cases(text) && !is_compound_name(text),
        Shape::Random => looks_generated(text),
        Shape::Words if context.name > NameClass::Benign => {
            // Names and settings have separators too, but are written in one case.
            text.contains(char::is_numeric) && (text.chars().all(char::is_alphanumeric) || mixes_cases(text))
        }
        _ => false,
    };
    let is_password = context.is_in_password_map && could_be_a_password();
    if is_password { Context { name: NameClass::Password, ..context } } else { context }
}

/// True if a match of `rule` is a secret. `is_expansion` says that a shell would replace the text.
pub fn is_token(rule: &ContentRule, text: &str, is_expansion: bool, names: &Vocabulary) -> bool {
    if rule.random && !is_secret_by_name(NameClass::Token, text, names) {
        return false;
    }
    !rule.positional || (!is_expansion && !is_redirection(text) && is_literal(text, names))
}

/// True for `>nul` or `2>/dev/null`, which may follow a command that is given no password.
fn is_redirection(text: &str) -> bool {
    let target = text.trim_start_matches(['1', '2', '*']).strip_prefix(['>', '<']);
    target
        .map(|target| target.trim_start_matches(['>', '<', '$']))
        .is_some_and(|target| target.starts_with('/') || is_words(target))
}

/// True for a setting such as `id=npmrc`.
fn is_plain_pair(text: &str) -> bool {
    let Some((key, value)) = text.split_once('=') else { return false };
    let is_base64_padding = value.trim_matches('=').is_empty();
    !is_base64_padding && is_words(key) && is_words(value)
}

/// `DB_PASSWORD` or `prod/db` says where the secret is, and `secretKey: password` says which key it has there.
fn names_a_secret(name: NameClass, text: &str, names: &Vocabulary) -> bool {
    let is_variable = text.contains('_') && !text.contains(char::is_lowercase);
    let is_secret_like = names.classify(text) > NameClass::Neutral;
    if is_variable || text.contains('/') || (is_secret_like && text.contains(':')) {
        return true;
    }
    let is_key_name = is_secret_like && (text.len() <= LONGEST_BARE_NAME || text.contains(['-', '_', '.', ' ']));
    name == NameClass::Credential && (text.len() < SHORTEST_WORD_CREDENTIAL || is_key_name)
}

#[cfg(test)]
mod tests {
    use super::NameClass::{Credential, Key, Neutral, Password, Token};
    use super::*;
    use crate::detect::classify::vocabulary;

    #[test]
    fn a_weaker_name_asks_more_of_its_value() {
        let names = vocabulary();
        for (text, weakest_name) in [
            ("qWzRtYpLkJhG", Some(Key)),
            ("qWzRtYpLkJh", Some(Token)),
            ("0b6f1c52-9d3e-4a87-b1c4-5e2f7a9d0c36", Some(Token)),
            ("q7!Zx#2", Some(Credential)),
            ("hunter2", Some(Credential)),
            ("mode=shared", Some(Credential)),
            ("cat", Some(Password)),
            ("db-password", Some(Password)),
            ("ab", None),
            ("DB_PASSWORD", None),
            ("prod/db", None),
            ("${var.password}", None),
            ("/run/secrets/db", None),
            ("true", None),
            ("3600", None),
        ] {
            for name in [Neutral, Key, Token, Credential, Password] {
                let expected = weakest_name.is_some_and(|weakest| name >= weakest);
                assert_eq!(is_secret_by_name(name, text, names), expected, "{text} under {name:?}");
            }
        }
    }

    #[test]
    fn a_continued_value_is_rated_as_one_line() {
        let (names, continued) = (vocabulary(), "qWzRtYpL\\\n    kJhGfDsA");
        assert!(is_assigned_secret(Key, continued, names));
        assert!(!is_secret_by_name(Key, continued, names));
    }

    #[test]
    fn a_positional_rule_passes_over_references() {
        let names = vocabulary();
        for (options, text, is_expansion, expected) in [
            ("", "${TOKEN}", true, true),
            ("positional = true", "hunter2", false, true),
            ("positional = true", "${TOKEN}", false, false),
            ("positional = true", "2>$null", false, false),
            ("positional = true", ">q7Zx#2k", false, true),
            ("positional = true", "$k3(Lq)9x", true, false),
            ("positional = true\nrandom = true", "hunter2", false, false),
            ("positional = true\nrandom = true", "qWzRtYpLkJhGfDsA", false, true),
        ] {
            let rule = format!("id = 'a'\nkeywords = ['abc']\npattern = 'abc'\nseverity = 'high'\n{options}");
            assert_eq!(is_token(&toml::from_str(&rule).unwrap(), text, is_expansion, names), expected, "{text}");
        }
    }
}
