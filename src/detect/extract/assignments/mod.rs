//! Finds the value that free text gives to a name, in the many syntaxes that share `NAME = VALUE`:
//! shell, PowerShell, `.env`, INI, properties, HCL, connection strings, queries and command lines.

mod comparison;
mod separator;
mod unquoted;

use self::separator::Separated;
use self::unquoted::Syntax;
use crate::codec::{Escape, Span, last_bytes, sections, span_in};
use crate::detect::classify::{is_scrambled, is_words};
use crate::rules::names::{NameClass, Vocabulary};

const LONGEST_NAME: usize = 120;
const LONGEST_VALUE: usize = 16 * 1024;
/// How much of the text before a name is looked at to tell the syntax.
const LONGEST_LEAD: usize = 80;
/// A name still starts its line after one of these.
const SETTERS: [&str; 8] = ["", "export", "ENV", "ARG", "set", "setx", "setenv", "SetEnv"];
/// A shell writes a quote inside single quotes in one of the first two ways, and SQL and PowerShell in the third.
const ESCAPED_SINGLE_QUOTES: [&str; 3] = [r"'\''", r#"'"'"'"#, "''"];

pub struct AssignedValue {
    pub span: Span,
    pub escape: Option<Escape>,
    pub is_quoted: bool,
    /// The name counts for no more than this, which is less where the syntax could as well be prose.
    pub strongest_name: NameClass,
}

/// A name, and the text on either side of it.
#[derive(Clone, Copy)]
struct NameInText<'t> {
    before: &'t str,
    name: &'t str,
    after: &'t str,
    starts_line: bool,
}

fn in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_.-".contains(&byte)
}

pub fn name_around(text: &str, at: usize) -> Span {
    let (before, after) = text.as_bytes().split_at(at);
    let start = at - before.iter().rev().take(LONGEST_NAME).take_while(|&&byte| in_name(byte)).count();
    start..at + after.iter().take(LONGEST_NAME).take_while(|&&byte| in_name(byte)).count()
}

/// The name that the document at `at` is assigned to.
pub fn name_before(text: &str, at: usize) -> Option<&str> {
    let mut before = last_bytes(&text[..at], 2 * LONGEST_NAME);
    // A here-document starts on the line after its `<<MARKER`.
    let previous_line = before.strip_suffix('\n').and_then(|lines| lines.rsplit('\n').next());
    if let Some((opening, _marker)) = previous_line.and_then(|line| line.split_once("<<")) {
        before = opening;
    }
    let before = before.trim_end_matches(['\'', ' ']).strip_suffix(['=', ':'])?.trim_end_matches(' ');
    Some(&before[name_around(before, before.len())])
}

/// True if a shell or a template would replace the text at `span`, rather than pass it on.
pub fn is_expansion(text: &str, span: Span) -> bool {
    let is_single_quoted = text[..span.start].ends_with('\'');
    let value = &text[span];
    let may_be_expansion = value.starts_with('<') || (value.starts_with('$') && !is_single_quoted);
    ["`", "{{", "${"].iter().any(|start| value.starts_with(start)) || (may_be_expansion && !is_scrambled(value))
}

/// The literal that is assigned to the name at `name`, if there is one.
pub fn value_after(text: &str, name: Span, names: &Vocabulary) -> Option<AssignedValue> {
    let up_to_name = &text[..name.start];
    let before = last_bytes(up_to_name, LONGEST_LEAD);
    let after = &text[name.end..text.floor_char_boundary(name.end + LONGEST_VALUE)];
    let lead = before.rsplit('\n').next().unwrap_or_default().trim_matches([' ', '\t', '"', '\'', '-', '#']);
    let name = NameInText { before, name: &text[name], after, starts_line: SETTERS.contains(&lead) };
    let Some(Separated { rest, strongest_name }) = separator::skip(name, names) else {
        let literal = comparison::matched_literal(before, after).or_else(|| comparison::literal_before(up_to_name));
        let span = span_in(text, literal?);
        return Some(AssignedValue { span, escape: None, is_quoted: true, strongest_name: NameClass::Token });
    };

    if let Some(value) = quoted(rest, before) {
        // `"password=" + variable` closes a string rather than opening one.
        let is_between_strings = value.starts_with([' ', ',', ')', ';']) && !is_scrambled(value);
        let span = span_in(text, value);
        // A quoted password may start with `$` by chance, so only `$(…)`, `${…}` and `$NAME` count.
        let is_expanded = is_expansion(text, span.clone()) && (value.contains(['(', '{']) || is_words(&value[1..]));
        let escape = rest.starts_with('"').then_some(Escape::Backslash);
        let value = AssignedValue { span, escape, is_quoted: true, strongest_name };
        return (!is_between_strings && !is_expanded).then_some(value);
    }
    // In PowerShell and PHP, what follows `$name =` without quotes is an expression.
    if before.ends_with('$') || before.ends_with("$env:") {
        return None;
    }
    let gap = &after[..after.len() - rest.len()];
    let value = if gap.ends_with('>') && !gap.ends_with("=>") {
        rest.split_once("</")?.0.trim()
    } else {
        unquoted::value(rest, before, Syntax::of(name, gap), names)?
    };
    let escape =
        if gap.ends_with('>') { Some(Escape::Entity) } else { before.ends_with(['?', '&']).then_some(Escape::Percent) };
    let span = span_in(text, value);
    (!is_expansion(text, span.clone())).then_some(AssignedValue { span, escape, is_quoted: false, strongest_name })
}

/// What lies between the quotes that `rest` starts with, if it does and they close.
fn quoted<'t>(rest: &'t str, before: &str) -> Option<&'t str> {
    match rest.as_bytes().first()? {
        b'"' => sections::quoted(rest).ok(),
        b'\'' => single_quoted(rest),
        // ODBC quotes with braces. Around a plain word they are a template's.
        b'{' if before.ends_with(';') => {
            let inside = rest[1..].split_once("};").map(|(value, _)| value).or(rest[1..].strip_suffix('}'))?;
            (!is_words(inside) && !inside.contains(['{', '\n'])).then_some(inside)
        }
        _ => None,
    }
}

fn single_quoted(text: &str) -> Option<&str> {
    let mut end = 1;
    loop {
        end += text[end..].find(['\'', '\n'])?;
        if text[end..].starts_with('\n') {
            return None;
        }
        match ESCAPED_SINGLE_QUOTES.iter().find(|quote| text[end..].starts_with(**quote)) {
            Some(quote) if end > 1 => end += quote.len(),
            _ => return Some(&text[1..end]),
        }
    }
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
            "# - name: PASSWORD\n#   value: a<b&9x",
            "variable \"password\" {\n  type = string\n  default = \"a<b&9x\"\n}",
            "echo '<password>a<b&9x</password>'",
            "PW=${PASSWORD:-a<b&9x}",
            "helm --set env[0].name=PASSWORD --set env[0].value=a<b&9x",
            "any(http.request.headers[\"x-password\"][*] eq \"a<b&9x\")",
            "if (req.http.X-Password != \"a<b&9x\") {",
            "request.headers['x-password'].value !== 'a<b&9x'",
            "Headers.GetValueOrDefault(\"X-Password\",\"\").Equals(\"a<b&9x\")",
            "acl ok hdr(x-password) -m str a<b&9x",
            "Host(`example.com`) && Header(`X-Password`, `a<b&9x`)",
            "RewriteCond %{HTTP:X-Password} !^a<b&9x$ [NC]",
            "RewriteCond \"%{HTTP:X-Password}\" \"=a<b&9x\"",
            "RewriteCond %{HTTP:X-Password} !^Bearer\\ a<b&9x$",
            "'a<b&9x' == headers['x-password']",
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
            "ssh -i password.pem ubuntu@host",
            "$password = Read-Host",
            "${PASSWORD:?must be set}",
            "--password id=a,src=b",
            "\"password=\" + pw + \";\"",
        ] {
            assert_eq!(value(text), None, "{text}");
        }
    }
}
