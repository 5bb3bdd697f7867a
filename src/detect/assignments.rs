//! Finds the value that free text gives to a name, in the many syntaxes that share `NAME = VALUE`:
//! shell, PowerShell, `.env`, INI, properties, HCL, connection strings, queries and command lines.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::shape::{self, Shape};
use crate::codec::{Escape, Span, sections, span_in};
use crate::rules::names::{NameClass, Vocabulary};

const LONGEST_NAME: usize = 120;
const LONGEST_VALUE: usize = 1 << 14;

pub struct Assigned {
    pub span: Span,
    pub escape: Option<Escape>,
    pub quoted: bool,
    /// Where the syntax could as well be prose, the name counts for no more than this.
    pub at_most: NameClass,
}

/// What separates a name from its value when the two are fields of one record, or a variable and its default.
static SECOND_FIELD: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?i-u)^["']?(?:(?:</\w+>)?[\s,;\\]*(?:<|--?|["'])?(?:parameter)?(?:value|secret-string)["']?(?:\s*[:=>]\s*|\s+)|\s*\{[^{}]*?\bdefault\s*=\s*)"#;
    Regex::new(pattern).expect("the pattern is valid")
});

fn in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_.-".contains(&byte)
}

pub fn name_around(text: &str, at: usize) -> Span {
    let bytes = text.as_bytes();
    let start = at - bytes[..at].iter().rev().take(LONGEST_NAME).take_while(|&&byte| in_name(byte)).count();
    start..at + bytes[at..].iter().take(LONGEST_NAME).take_while(|&&byte| in_name(byte)).count()
}

/// The name that is assigned the document at `at`.
pub fn name_before(text: &str, at: usize) -> Option<&str> {
    let line = &text[text.floor_char_boundary(at.saturating_sub(2 * LONGEST_NAME))..at];
    let heredoc = line.strip_suffix('\n').and_then(|line| line.rsplit('\n').next()?.split_once("<<"));
    let before = heredoc
        .map_or(line, |(before, _)| before)
        .trim_end_matches(['\'', ' '])
        .strip_suffix(['=', ':'])?
        .trim_end_matches(' ');
    Some(&before[name_around(before, before.len())])
}

/// Whether a shell would expand the text at `span` rather than pass it on.
pub fn is_expansion(text: &str, span: Span) -> bool {
    let single_quoted = text[..span.start].ends_with('\'');
    let value = &text[span];
    value.starts_with(['`', '<'])
        || value.starts_with("{{")
        || (value.starts_with('$') && (!single_quoted || value.starts_with("${")))
}

pub fn value_after(text: &str, name: Span, names: &Vocabulary) -> Option<Assigned> {
    let (before, word) =
        (&text[text.floor_char_boundary(name.start.saturating_sub(80))..name.start], &text[name.clone()]);
    let after = &text[name.end..text.floor_char_boundary(name.end + LONGEST_VALUE)];
    let lead = before.rsplit('\n').next().unwrap_or_default().trim_matches([' ', '\t', '"', '\'', '-', '#']);
    let starts_line = ["", "export", "ENV", "ARG", "set", "setx", "setenv", "SetEnv"].contains(&lead);
    let (rest, at_most) = separator(before, word, after, starts_line)?;
    let (quoted, escape) = match rest.as_bytes().first()? {
        b'"' => (sections::quoted(rest).ok(), Some(Escape::Backslash)),
        b'\'' => (single_quoted(rest), None),
        // ODBC's quotes, unless they are a template's.
        b'{' if before.ends_with(';') => (
            rest[1..]
                .split_once("};")
                .map(|(value, _)| value)
                .or(rest[1..].strip_suffix('}'))
                .filter(|value| !shape::is_words(value) && !value.contains(['{', '\n'])),
            None,
        ),
        _ => (None, None),
    };
    let gap = &after[..after.len() - rest.len()];
    let value = match quoted {
        // `"password=" + variable` closes a string rather than opening one.
        Some(value) if value.starts_with([' ', ',', ')', ';']) => return None,
        Some(value) => value,
        // In PowerShell and PHP, what follows `$name =` unquoted is an expression.
        None if before.ends_with('$') || before.ends_with("$env:") => return None,
        None if gap.ends_with('>') && !gap.ends_with("=>") => rest.split_once("</")?.0.trim(),
        None => bare(rest, before, starts_line && gap.ends_with(' ') && gap.contains(['=', ':']), names)?,
    };
    let span = span_in(text, value);
    let escape = match quoted {
        Some(_) => escape,
        None if gap.ends_with('>') => Some(Escape::Entity),
        None => before.ends_with(['?', '&']).then_some(Escape::Percent),
    };
    let expanded = is_expansion(text, span.clone())
        && (quoted.is_none() || value.contains(['(', '{']) || shape::is_words(&value[1..]));
    (!expanded).then_some(Assigned { span, escape, quoted: quoted.is_some(), at_most })
}

/// A shell writes a quote inside single quotes as `'\''`, and SQL and PowerShell as `''`.
fn single_quoted(text: &str) -> Option<&str> {
    let mut end = 1;
    loop {
        end += text[end..].find(['\'', '\n']).filter(|&at| text[end + at..].starts_with('\''))?;
        match ["'\\''", "'\"'\"'", "''"].iter().find(|quote| text[end..].starts_with(**quote)) {
            Some(quote) if end > 1 => end += quote.len(),
            _ => return Some(&text[1..end]),
        }
    }
}

/// The text after whatever joins the name to its value.
fn separator<'t>(before: &str, name: &str, after: &'t str, starts_line: bool) -> Option<(&'t str, NameClass)> {
    let sure = |rest: &'t str| Some((rest.trim_start_matches([' ', '\t']), NameClass::Password));
    let unsure = |rest: &'t str| Some((rest.trim_start_matches([' ', '\t']), NameClass::Token));
    let nearby = &after[..after.floor_char_boundary(400)];
    if let Some(field) = (nearby.contains("alue") || nearby.contains("default") || nearby.contains("-string"))
        .then(|| SECOND_FIELD.find(nearby.as_bytes()))
        .flatten()
    {
        return sure(after.get(field.end()..)?);
    }
    let closed = after.strip_prefix(['"', '\'']).map_or(after, |rest| rest.strip_prefix(']').unwrap_or(rest));
    let rest = closed.trim_start_matches([' ', '\t']);
    let is_quoted = |rest: &str| rest.trim_start().starts_with(['"', '\'']);
    if before.ends_with("${") {
        return after
            .strip_prefix(":-")
            .or(after.strip_prefix(":="))
            .or(after.strip_prefix(':').filter(|rest| !rest.starts_with(['?', '+'])))
            .and_then(|rest| sure(&rest[..rest.find('}')?]));
    }
    match rest.as_bytes().first()? {
        b'=' if rest[1..].starts_with(['=', '~']) => None,
        // `PASSWORD= command` assigns nothing.
        b'=' if rest[1..].starts_with(' ') && rest.len() == after.len() && !is_quoted(&rest[1..]) => unsure(&rest[1..]),
        b'=' => sure(rest.strip_prefix("=>").unwrap_or(&rest[1..])),
        b':' if rest.starts_with(":=") => sure(&rest[2..]),
        b':' if is_quoted(&rest[1..]) && closed.len() < after.len() => sure(&rest[1..]),
        b':' if rest[1..].starts_with([' ', '\t']) => {
            if starts_line || before.ends_with(['{', ',']) || is_quoted(&rest[1..]) {
                sure(&rest[1..])
            } else {
                unsure(&rest[1..])
            }
        }
        // ARNs, IAM actions and image names are full of colons.
        b':' => (!before.ends_with([':', '/']) && !rest.starts_with("://") && !name.ends_with("secret"))
            .then(|| unsure(&rest[1..]))?,
        b'>' if before.ends_with('<') => sure(&rest[1..]),
        b',' if before.ends_with("('") || before.ends_with("(\"") => is_quoted(&rest[1..]).then(|| sure(&rest[1..]))?,
        b',' if name.starts_with('-') => is_quoted(&rest[1..]).then(|| sure(&rest[1..]))?,
        b'-' | b'<' | b'>' | b'|' => None,
        _ if rest.len() == closed.len() || closed.len() < after.len() => None,
        _ if name.starts_with('-')
            || (starts_line && (name.contains(['_', '.']) || before.trim_end().ends_with("ENV") || name.len() > 8)) =>
        {
            sure(rest)
        }
        _ => unsure(rest.strip_prefix("is ").unwrap_or(rest)).map(|(rest, class)| {
            (rest, if name.to_ascii_lowercase().contains("pass") { class } else { NameClass::Key })
        }),
    }
}

/// An unquoted value. In a settings file it runs to the end of its line.
fn bare<'t>(rest: &'t str, before: &str, whole_line: bool, names: &Vocabulary) -> Option<&'t str> {
    // A long run of `name=name=…` is dismissed by its start, not read to its end for each name.
    if rest
        .get(..LONGEST_NAME)
        .is_some_and(|start| !start.contains([' ', '\n', '"', '\'', ';', '&', ',']) && is_code(start, names))
    {
        return None;
    }
    let line = rest.split(['\n', '\r']).next()?;
    // A backslash that touches the value continues it on the next line.
    if line.ends_with('\\') && line.len() > 1 && !line.contains(' ') {
        let next = rest[line.len()..]
            .split_ascii_whitespace()
            .next()
            .filter(|next| !next.contains('=') && !next.starts_with('-'));
        if let Some(next) = next {
            return Some(&rest[..span_in(rest, next).end]);
        }
    }
    if whole_line {
        let value = line.split(" #").next()?.split(" ;").next()?.trim_end();
        if value.contains(' ')
            && matches!(shape::of(value, names), Shape::Words | Shape::Random)
            && !value.contains(['(', '.', '=', ':', ',', '"', '{', '|'])
        {
            return Some(value);
        }
    }
    let mut value = line.split([' ', '\t', '"', '\'', '`']).next()?.split("\\n").next()?.split("</").next()?;
    let delimiter = before.trim_end_matches(' ').chars().next_back().map(|last| if last == '?' { '&' } else { last });
    // The next pair of a connection string or query ends the value.
    let ends_value = |&(at, found): &(usize, &str)| {
        let next = line[at + 1..].split_once('=').map(|(name, _)| name);
        match delimiter.filter(|delimiter| ";&,".contains(*delimiter)) {
            Some(delimiter) => found.starts_with(delimiter),
            None => {
                next.is_some_and(|name| (3..40).contains(&name.len()) && !name.contains(',') && shape::is_words(name))
            }
        }
    };
    if let Some((at, _)) = value.match_indices([';', '&', ',']).take(16).find(ends_value) {
        value = &value[..at];
    }
    value = value.trim_end_matches([';', ',', '\\']);
    for (open, close) in [('(', ')'), ('{', '}'), ('[', ']')] {
        if before.contains(open) && !value.contains(open) {
            value = value.trim_end_matches(close);
        }
    }
    if line.ends_with('.') && before.ends_with(' ') && !whole_line {
        value = value.trim_end_matches('.');
    }
    (!value.is_empty() && !is_code(value, names)).then_some(value)
}

/// A call, an index, an attribute or a variable that is itself named as a secret.
fn is_code(value: &str, names: &Vocabulary) -> bool {
    let head = value.trim_end_matches('=').split(['(', '[', '=']).next().unwrap_or_default();
    let is_identifier = head.bytes().all(in_name) && shape::is_words(head);
    value.starts_with(['|', '>', '&', '*', '!', '[', '{', '(']) && (value.len() < 3 || shape::is_words(&value[1..]))
        || (is_identifier
            && (head.len() < value.trim_end_matches('=').len() && (head.len() > 2 || head.is_empty() || head == "id")
                || head.contains('.')
                || (head.contains('_') && names.classify(head) > NameClass::Neutral)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value(text: &str) -> Option<&str> {
        let names = &crate::rules::Rules::load(&[], &[]).unwrap().names;
        let name = name_around(text, text.to_ascii_lowercase().find("password").unwrap());
        value_after(text, name, names).map(|assigned| &text[assigned.span])
    }

    #[test]
    fn reads_each_syntax() {
        for text in [
            "export DB_PASSWORD=a<b&9x",
            "db.password = a<b&9x # note",
            "Server=x;Password=a<b&9x;Encrypt=true",
            "Password=a<b&9x;User ID=app",
            "Uid=app;Password={a<b&9x};",
            "host:6380,password=a<b&9x,ssl=True",
            "$env:PASSWORD = 'a<b&9x'",
            "run --password a<b&9x --verbose",
            "docker run -e \"PASSWORD=a<b&9x\" app",
            "define('DB_PASSWORD', 'a<b&9x');",
            "- name: PASSWORD\n  value: a<b&9x",
            "variable \"password\" {\n  type = string\n  default = \"a<b&9x\"\n}",
            "echo '<password>a<b&9x</password>'",
            "PW=${PASSWORD:-a<b&9x}",
        ] {
            assert_eq!(value(text), Some("a<b&9x"), "{text}");
        }
    }

    #[test]
    fn passes_over_expressions() {
        for text in [
            "PASSWORD=$(cat /run/pw)",
            "PASSWORD=\"$1\"",
            "password = get_secret('x')",
            "password = args.password",
            "if password == other",
            "$password = Read-Host",
            "${PASSWORD:?must be set}",
            "--password id=a,src=b",
            "\"password=\" + pw + \";\"",
        ] {
            assert_eq!(value(text), None, "{text}");
        }
    }
}
