//! Entries such as `DB_USER=app`, as a container's environment lists them. Taken whole, each looks random.

use std::iter::successors;

use super::shape::{Shape, shape_of};
use super::words::is_words;
use crate::rules::names::{NameClass, Vocabulary};

/// A longer number may be a code.
const LONGEST_PLAIN_NUMBER: usize = 5;
const LONGEST_NAME: usize = 63;
/// A variable's value is rated in turn, so a long `A_B=A_B=…` would be read to its end once for each name.
const MOST_NESTED: usize = 8;

/// A line that reads `NAME=value`.
pub struct Setting<'t> {
    pub name: &'t str,
    /// Without its quotes.
    pub value: &'t str,
}

impl<'t> Setting<'t> {
    pub fn parse(line: &'t str) -> Option<Self> {
        let (name, value) = line.split_once('=')?;
        let is_variable = name.len() <= LONGEST_NAME
            && name.starts_with(char::is_uppercase)
            && name.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || b"_-.".contains(&byte))
            && is_words(name);
        is_variable.then(|| Self { name, value: value.trim().trim_matches(['"', '\'']) })
    }
}

pub struct Variable<'t> {
    pub name: NameClass,
    pub value: &'t str,
}

/// The variable that `text` sets, if its name or its value shows that it is a setting.
/// `is_one_of_many` says that only a list or a map around the text is suspect, and not the text itself.
pub fn harmless<'t>(text: &'t str, is_one_of_many: bool, names: &Vocabulary) -> Option<Variable<'t>> {
    let Setting { name, value } = Setting::parse(text).filter(|_| !text.contains('\n'))?;
    if successors(Setting::parse(value), |inner| Setting::parse(inner.value)).nth(MOST_NESTED).is_some() {
        return None;
    }
    // On its own, a single word before `=` could be the start of a password.
    let class = (name.contains('_') || is_one_of_many).then(|| names.classify(name))?;
    // A name that we do not know may be an abbreviation of "password", or that word in another language.
    let is_known_name = class < NameClass::Neutral && name.contains('_');
    let is_harmless = is_known_name || (class <= NameClass::Neutral && is_plain_setting(value, names));
    is_harmless.then_some(Variable { name: class, value })
}

fn is_plain_setting(value: &str, names: &Vocabulary) -> bool {
    match shape_of(value, names) {
        Shape::Setting | Shape::Location | Shape::Reference => true,
        Shape::Number => value.len() <= LONGEST_PLAIN_NUMBER,
        Shape::Words => value.chars().all(char::is_alphabetic),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_few_variables_are_taken_to_stand_inside_one_another() {
        let names = crate::detect::classify::vocabulary();
        let is_harmless = |depth| super::harmless(&("DB_USER=".repeat(depth) + "app"), true, names).is_some();
        assert!(is_harmless(2));
        assert!(!is_harmless(100));
    }
}
