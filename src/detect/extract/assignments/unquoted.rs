//! Where a value without quotes ends, and whether it is a literal at all.

use std::ops::Range;

use super::{LONGEST_NAME, NameInText, in_name};
use crate::codec::span_in;
use crate::detect::classify::{Shape, is_scrambled, is_words, shape_of};
use crate::rules::names::{NameClass, Vocabulary};

/// What separates the pairs of a connection string or a query.
const PAIR_DELIMITERS: [char; 3] = [';', '&', ','];
/// How many of those a value may hold before we stop asking whether each one ends it.
const MOST_DELIMITERS: usize = 16;
const NEXT_NAME_LENGTHS: Range<usize> = 3..40;

/// What the text before a value says about it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Syntax {
    /// A line of a settings file, in which a value may have spaces in it.
    SettingsLine,
    /// A shell's variable, an option, a Java property, a query or a connection string. None has objects with attributes.
    Literal,
    Unknown,
}

impl Syntax {
    /// `gap` is what joins the name to its value.
    pub(super) fn of(name: NameInText, gap: &str) -> Self {
        let is_variable = !name.name.contains(char::is_lowercase);
        let is_option = name.name.starts_with("--");
        let is_property = name.starts_line && name.name.matches('.').count() >= 2;
        if name.starts_line && gap.ends_with(' ') && gap.contains(['=', ':']) {
            Self::SettingsLine
        } else if gap == "=" && (is_variable || is_property || is_option || name.before.ends_with([';', '?', '&'])) {
            Self::Literal
        } else {
            Self::Unknown
        }
    }
}

/// The literal that `rest` starts with.
pub(super) fn value<'t>(rest: &'t str, before: &str, syntax: Syntax, names: &Vocabulary) -> Option<&'t str> {
    let is_settings_line = syntax == Syntax::SettingsLine;
    // A long run of `name=name=…` is dismissed by its start, so that it is not read to its end for each name.
    if let Some(start) = rest.get(..LONGEST_NAME)
        && !start.contains([' ', '\n', '"', '\'', ';', '&', ','])
        && is_code(start, names)
    {
        return None;
    }
    let line = rest.split(['\n', '\r']).next()?;
    if let Some(value) = continued_on_next_line(rest, line) {
        return Some(value);
    }
    if is_settings_line && let Some(value) = passphrase(line, names) {
        return Some(value);
    }
    let word = line.split([' ', '\t', '"', '\'', '`']).next()?.split("\\n").next()?.split("</").next()?;
    let mut value = until_next_pair(word, line, before).trim_end_matches([';', ',', '\\']);
    // A bracket that was opened before the name closes after the value.
    for (open, close) in [('(', ')'), ('{', '}'), ('[', ']')] {
        if before.contains(open) && !value.contains(open) {
            value = value.trim_end_matches(close);
        }
    }
    let ends_sentence = line.ends_with('.') && before.ends_with(' ') && !is_settings_line;
    if ends_sentence {
        value = value.trim_end_matches('.');
    }
    let is_literal =
        !is_code(value, names) || is_scrambled(value) || (syntax == Syntax::Literal && is_dotted_words(value, names));
    (!value.is_empty() && is_literal).then_some(value)
}

/// True for `falcon.winter`. In `config.password` or `secret.value`, the words say that it stands for another value.
fn is_dotted_words(text: &str, names: &Vocabulary) -> bool {
    let says_nothing = |word: &str| {
        word.chars().all(char::is_alphanumeric)
            && word.starts_with(char::is_alphabetic)
            && names.classify(word) == NameClass::Neutral
            && !names.is_everyday(word)
            && !names.code_objects.contains(word.to_ascii_lowercase().as_str())
    };
    text.contains('.') && text.split('.').all(says_nothing)
}

/// A backslash that touches the value continues it on the next line.
fn continued_on_next_line<'t>(rest: &'t str, line: &str) -> Option<&'t str> {
    if line.len() < 2 || !line.ends_with('\\') || line.contains(' ') {
        return None;
    }
    let next = rest[line.len()..].split_ascii_whitespace().next()?;
    let is_next_argument = next.contains('=') || next.starts_with('-');
    (!is_next_argument).then(|| &rest[..span_in(rest, next).end])
}

/// The line up to its comment, if that is several words and no expression.
fn passphrase<'t>(line: &'t str, names: &Vocabulary) -> Option<&'t str> {
    let value = line.split(" #").next()?.split(" ;").next()?.trim_end();
    let is_passphrase = value.contains(' ')
        && matches!(shape_of(value, names), Shape::Words | Shape::Random)
        && !value.contains(['(', '.', '=', ':', ',', '"', '{', '|']);
    is_passphrase.then_some(value)
}

/// `word`, which starts `line`, up to the next pair of its connection string or query.
fn until_next_pair<'t>(word: &'t str, line: &str, before: &str) -> &'t str {
    // The delimiter before the name is the one that this syntax uses.
    let known_delimiter = match before.trim_end_matches(' ').chars().next_back() {
        Some('?') => Some('&'),
        last => last.filter(|last| PAIR_DELIMITERS.contains(last)),
    };
    let is_name = |text: &str| NEXT_NAME_LENGTHS.contains(&text.len()) && !text.contains(',') && is_words(text);
    for (at, delimiter) in word.match_indices(PAIR_DELIMITERS).take(MOST_DELIMITERS) {
        let ends_value = match known_delimiter {
            Some(known) => delimiter.starts_with(known),
            None => line[at + 1..].split_once('=').is_some_and(|(name, _)| is_name(name)),
        };
        if ends_value {
            return &word[..at];
        }
    }
    word
}

/// True for an operator, a call, an index, an attribute, or a variable that is itself named as a secret.
fn is_code(value: &str, names: &Vocabulary) -> bool {
    if value.starts_with(['|', '>', '&', '*', '!', '[', '{', '(']) && (value.len() < 3 || is_words(&value[1..])) {
        return true;
    }
    // In `dumps(sort_keys=True).encode()`, the value ends at the bracket.
    if ["True)", "False)", "None)", "true)", "false)"].iter().any(|argument| value.starts_with(argument)) {
        return true;
    }
    // At the end, `=` is base64's padding.
    let value = value.trim_end_matches('=');
    let head = value.split(['(', '[', '=']).next().unwrap_or_default();
    if !head.bytes().all(in_name) {
        return false;
    }
    if !is_words(head) {
        return value[head.len()..].starts_with('(') && is_method(head);
    }
    // A random password can start with a letter or two and then a bracket.
    let is_call_or_index = head.len() < value.len() && (head.len() > 2 || head.is_empty() || head == "id");
    is_call_or_index || is_attribute(head, names) || (head.contains('_') && names.classify(head) > NameClass::Neutral)
}

/// True for `document.getElementById`, whose last part has too many short words in it to be taken for words.
fn is_method(text: &str) -> bool {
    const SHORTEST_OBJECT: usize = 4;
    text.split_once('.').is_some_and(|(object, method)| {
        object.len() >= SHORTEST_OBJECT
            && object.chars().all(char::is_lowercase)
            && is_words(object)
            && method.starts_with(char::is_lowercase)
            && method.chars().all(char::is_alphabetic)
    })
}

/// True for `args.password`. People also put dots in passwords, and add digits, as in `falcon.24` or `Falcon.Winter9`.
fn is_attribute(text: &str, names: &Vocabulary) -> bool {
    let Some((owner, last)) = text.rsplit_once('.') else { return false };
    // No attribute starts with a digit, although one digit may be an index.
    let is_no_name = last.len() > 1 && last.starts_with(char::is_numeric);
    let is_like_a_password = || {
        owner.starts_with(char::is_uppercase)
            && last.ends_with(char::is_numeric)
            && names.classify(last) == NameClass::Neutral
    };
    text.contains('_') || !(is_no_name || is_like_a_password())
}
