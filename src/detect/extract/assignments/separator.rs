//! What joins a name to its value: `=`, `:`, a space, a closing tag, or the rest of a record.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{NameInText, comparison};
use crate::detect::classify::is_in_comment;
use crate::rules::names::{NameClass, Vocabulary};

/// How far after a name the second field of its record may start.
const LONGEST_FIELD_GAP: usize = 400;
/// A longer word at the start of a line is a setting's name, and a shorter one may start a sentence.
const LONGEST_PROSE_WORD: usize = 8;

/// What separates a name from its value when the two are fields of one record, or a variable and its default.
static SECOND_FIELD: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?xi-u) ^ ["']? (?:
        # `NAME</name><value>`, `NAME, value:`, `NAME --value`, `NAME,ParameterValue=`
        (?:</\w+>)? [\s,;\\\#]* (?:<|--?|["'])? (?:parameter)? (?:value|secret-string) ["']? (?:\s*[:=>]\s*|\s+)
        # `env[0].name=NAME --set env[0].value=`
        | [\s,\\]+ (?:--set[\w-]*[\s=]+)? ["']? [\w.-]+ \\?\[\d+\\?\] \.value ["']? =
        # `variable "NAME" { default =`
        | \s* \{ [^{}]*? \bdefault \s* = \s*
    )"#;
    Regex::new(pattern).expect("the pattern is valid")
});

pub struct Separated<'t> {
    /// The text from the start of the value on.
    pub rest: &'t str,
    pub strongest_name: NameClass,
}

fn separated(rest: &str, strongest_name: NameClass) -> Option<Separated<'_>> {
    Some(Separated { rest: rest.trim_start_matches([' ', '\t']), strongest_name })
}

/// The syntax surely assigns a value, so any literal counts.
fn assignment(rest: &str) -> Option<Separated<'_>> {
    separated(rest, NameClass::Password)
}

/// The syntax may as well be a sentence, so plain words do not count.
fn perhaps_prose(rest: &str) -> Option<Separated<'_>> {
    separated(rest, NameClass::Token)
}

fn starts_quoted(text: &str) -> bool {
    text.trim_start().starts_with(['"', '\''])
}

/// Skips what joins the name to its value. `None` if nothing is assigned to the name.
pub fn skip<'t>(name: NameInText<'t>, names: &Vocabulary) -> Option<Separated<'t>> {
    let NameInText { before, after, .. } = name;
    if let Some(end) = second_field_end(after) {
        return assignment(after.get(end..)?);
    }
    if let Some(rest) = comparison::literal_after(after) {
        return perhaps_prose(rest);
    }
    if before.ends_with("${") {
        return shell_default(after);
    }
    if let Some(rest) = default_in_code(name) {
        // A plain word there is as often a stand-in, such as `missing`.
        return perhaps_prose(rest);
    }
    let after_quote = after.strip_prefix(['"', '\'']).map(|rest| rest.strip_prefix(']').unwrap_or(rest));
    let is_name_quoted = after_quote.is_some();
    let rest = after_quote.unwrap_or(after).trim_start_matches([' ', '\t']);
    let touches_name = rest.len() == after.len();

    let mut characters = rest.chars();
    let sign = characters.next()?;
    let value = characters.as_str();
    match sign {
        '=' if value.starts_with(['=', '~']) => None,
        // In a shell, `PASSWORD= command` assigns nothing.
        '=' if touches_name && value.starts_with(' ') && !starts_quoted(value) => perhaps_prose(value),
        '=' => assignment(value.strip_prefix('>').unwrap_or(value)),
        ':' => after_colon(name, is_name_quoted, value),
        '>' if before.ends_with('<') => assignment(value),
        // `define('NAME', 'value')` and `["--name", "value"]`
        ',' if before.ends_with("('") || before.ends_with("(\"") || name.name.starts_with('-') => {
            if starts_quoted(value) { assignment(value) } else { None }
        }
        '-' | '<' | '>' | '|' => None,
        _ if touches_name || is_name_quoted => None,
        _ if is_file_name(name, names) => None,
        _ => after_space(name, rest, names),
    }
}

fn second_field_end(after: &str) -> Option<usize> {
    let nearby = &after[..after.floor_char_boundary(LONGEST_FIELD_GAP)];
    // Looking for the pattern's words first spares most states the cost of compiling it.
    if !["value", "Value", "default", "secret-string"].iter().any(|word| nearby.contains(word)) {
        return None;
    }
    Some(SECOND_FIELD.find(nearby.as_bytes())?.end())
}

/// `${NAME:-value}`, `${NAME:=value}`, and Spring's `${NAME:value}`.
fn shell_default(after: &str) -> Option<Separated<'_>> {
    let rest = after.strip_prefix(':').filter(|rest| !rest.starts_with(['?', '+']))?;
    let rest = rest.strip_prefix(['-', '=']).unwrap_or(rest);
    assignment(&rest[..rest.find('}')?])
}

/// `env.NAME || "value"`, `ENV["NAME"] ?? "value"` and `getenv("NAME") or "value"`.
fn default_in_code<'t>(name: NameInText<'t>) -> Option<&'t str> {
    let after_lookup = name.after.trim_start_matches(['"', '\'', ']', ')']);
    let is_looked_up = name.after[..name.after.len() - after_lookup.len()].ends_with([']', ')']);
    let rest = after_lookup.trim_start_matches(' ');
    // After a bare name, `or` is a word of a sentence, and `||` joins two strings in SQL.
    let value = match rest.strip_prefix("or ") {
        Some(value) if is_looked_up => value,
        _ if is_looked_up || name.name.contains('.') => {
            ["||", "??", "?:"].iter().find_map(|sign| rest.strip_prefix(sign))?
        }
        _ => return None,
    };
    starts_quoted(value).then(|| value.trim_start())
}

fn after_colon<'t>(name: NameInText, is_name_quoted: bool, value: &'t str) -> Option<Separated<'t>> {
    if let Some(value) = value.strip_prefix('=') {
        return assignment(value);
    }
    if is_name_quoted && starts_quoted(value) {
        return assignment(value);
    }
    if value.starts_with([' ', '\t']) {
        let is_mapping = name.starts_line || name.before.ends_with(['{', ',']) || starts_quoted(value);
        return if is_mapping { assignment(value) } else { perhaps_prose(value) };
    }
    // ARNs, IAM actions, URLs and image names are full of colons.
    let is_identifier = name.before.ends_with([':', '/'])
        || value.starts_with("//")
        || value.starts_with(':')
        || name.name.ends_with("secret");
    if is_identifier { None } else { perhaps_prose(value) }
}

/// In `ssh -i web-key.pem HOST`, the name is that of a file, and what follows is the next argument.
fn is_file_name(name: NameInText, names: &Vocabulary) -> bool {
    let has_extension = name.name.rsplit_once('.').is_some_and(|(_, extension)| names.extensions.contains(extension));
    let is_argument = name.before.ends_with('/') || name.before.ends_with(" -i ");
    !name.starts_line && !name.name.starts_with('-') && (has_extension || is_argument)
}

/// An option's argument, a line of a settings file, or a sentence such as "the password is …".
fn after_space<'t>(name: NameInText, rest: &'t str, names: &Vocabulary) -> Option<Separated<'t>> {
    let word = name.name;
    let is_setting =
        word.contains(['_', '.']) || word.len() > LONGEST_PROSE_WORD || name.before.trim_end().ends_with("ENV");
    // A description can start as a setting does: `db_password for the orders service`.
    let is_sentence = || rest.split_once(' ').is_some_and(|(next_word, _)| names.prose.contains(next_word));
    // So can a comment that documents one: `## db.password Password of the user`.
    let is_documentation = || starts_sentence(rest) && is_in_comment(name.before);
    // A script reports that a check has passed with `log_pass "All files are there"`.
    if word.strip_suffix("_pass").is_some_and(|verb| names.reporting_verbs.contains(verb)) && starts_quoted(rest) {
        return perhaps_prose(rest);
    }
    if word.starts_with('-') || (name.starts_line && is_setting && !is_sentence() && !is_documentation()) {
        return assignment(rest);
    }
    let rest = rest.strip_prefix("is ").unwrap_or(rest);
    if word.to_ascii_lowercase().contains("pass") { perhaps_prose(rest) } else { separated(rest, NameClass::Key) }
}

/// True if `text` starts with a capitalised word, and another word follows.
fn starts_sentence(text: &str) -> bool {
    let line = text.lines().next().unwrap_or_default();
    line.split_once(' ').is_some_and(|(first, others)| {
        first.starts_with(char::is_uppercase)
            && first.chars().all(char::is_alphabetic)
            && others.starts_with(char::is_alphabetic)
    })
}
