//! What the free text around a secret says about it: its name, its user and its section.

use crate::codec::last_bytes;
use crate::detect::words_in;
use crate::rules::names::{NameClass, Vocabulary};

/// How far before a secret its name is looked for.
const NAME_BYTES: usize = 100;
const NAME_WORDS: usize = 3;
/// How far its user and its section are looked for.
const CONTEXT_BYTES: usize = 500;

pub fn is_secret_name(word: &str, names: &Vocabulary) -> bool {
    names.classify(word) > NameClass::Neutral
}

/// `before` and `after` are the text on either side of the secret.
pub fn around(before: &str, after: &str, names: &Vocabulary) -> Vec<String> {
    let before = last_bytes(before, CONTEXT_BYTES);
    let after = &after[..after.floor_char_boundary(CONTEXT_BYTES)];
    let mut labels = Vec::from_iter(section(before));
    let own_line = before.rsplit('\n').next().unwrap_or_default();
    let rest_of_line = after.split('\n').next().unwrap_or_default();
    let name = words_in(last_bytes(before, NAME_BYTES)).rev().take(NAME_WORDS).find(|word| is_secret_name(word, names));
    labels.extend(name);
    if let Some(login) = own_line.strip_suffix(':') {
        // `user:password`, and in a URL the host after it.
        labels.extend(words_in(login).next_back());
        labels.extend(rest_of_line.strip_prefix('@').and_then(|host| words_in(host).next()));
    } else {
        // What a line assigns to, if no name suggests a secret.
        labels.extend(words_in(own_line).next_back().filter(|_| name.is_none() && is_assignment(own_line)));
        let on_own_line = user(own_line, names).or_else(|| user(rest_of_line, names));
        let neighbours = before.rsplit('\n').nth(1).into_iter().chain(after.split('\n').nth(1));
        labels.extend(on_own_line.or_else(|| neighbours.filter_map(|line| user(line, names)).next()));
    }
    labels.into_iter().map(str::to_owned).collect()
}

fn is_assignment(line: &str) -> bool {
    line.trim_end_matches([' ', '"', '\'']).ends_with(['=', ':'])
}

/// The header of the section of an INI or TOML file that the text ends in.
fn section(before: &str) -> Option<&str> {
    before.rsplit('\n').skip(1).map(str::trim).find(|line| line.starts_with('[') && line.ends_with(']'))
}

/// The word after one such as `user`, `DB_USER` or `-u`. In `User Id=app`, that is `app`.
fn user<'t>(line: &'t str, names: &Vocabulary) -> Option<&'t str> {
    let mut rest = words_in(line).skip_while(|word| !names.names_a_user(word));
    rest.find(|word| !names.names_a_user(word) && !word.eq_ignore_ascii_case("id"))
}
