//! A literal that an expression compares with a header or a field, in the languages of firewalls, proxies and code.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::codec::last_bytes;

/// How far from the name its operator and the literal's opening quote may be.
const LONGEST_GAP: usize = 60;
const LONGEST_LITERAL: usize = 200;
/// Every operator has one of these. Looking for them first spares most states the cost of compiling the patterns.
const OPERATOR_SIGNS: [&str; 11] = ["==", "!=", "<>", "eq", "Eq", "ne ", "~", " in ", "contains", "With(", "-m str"];

static AFTER_NAME: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?x-u) ^
        # What closes the look-up and picks its value: `"][0]`, `","")`, `'].value`, `.toLowerCase()`
        ["'}]* (?: ,\s*(?:""|''|null) )? (?: [\])] | \[[0-9*]\] | \.\w+ | \(\) )*
        (?: \s* (?: [!=]==? | <> | ~= | !?~ ) \s*
          | \s+ (?: -?(?:eq|ne|ceq|cne) | equals | contains | -m\ str ) \s+
          | \s+ in \s* [\[{(] \s*
          | \. (?: [eE]quals\w* | contains | startsWith ) \( \s*
        )"#;
    Regex::new(pattern).expect("the pattern is valid")
});

static BEFORE_NAME: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r#"(?x-u) ["'] ([^"'\s]+) ["'] (?: \s*[!=]==?\s* | \s+in\s+ | \.[eE]quals\( ) [\w.$]* (?:[\[(]["'])? $"#;
    Regex::new(pattern).expect("the pattern is valid")
});

fn has_operator(text: &str) -> bool {
    OPERATOR_SIGNS.iter().any(|sign| text.contains(sign))
}

/// The text from the literal on, if `after`, which follows a name, compares that with one.
pub fn literal_after(after: &str) -> Option<&str> {
    // This is by far the most common thing to follow a name.
    if after.starts_with(':') || (after.starts_with('=') && !after.starts_with("==")) {
        return None;
    }
    let nearby = &after[..after.floor_char_boundary(LONGEST_GAP)];
    if !has_operator(nearby) {
        return None;
    }
    let operator = AFTER_NAME.find(nearby.as_bytes())?;
    let rest = &after[operator.end()..];
    // Only HAProxy leaves a literal unquoted. Elsewhere that would be a variable.
    (rest.starts_with(['"', '\'']) || nearby[..operator.end()].contains("-m str")).then_some(rest)
}

/// The literal that a proxy's rule matches the header between `before` and `after` against.
pub fn matched_literal<'t>(before: &str, after: &'t str) -> Option<&'t str> {
    // Traefik: Header(`NAME`, `literal`)
    if before.ends_with("(`") {
        let (literal, _) = after.strip_prefix("`,")?.trim_start().strip_prefix('`')?.split_once('`')?;
        return Some(literal);
    }
    // Apache: RewriteCond %{HTTP:NAME} !^literal$
    let pattern = after.strip_prefix('}').filter(|_| before.ends_with("%{HTTP:"))?;
    let pattern = pattern.trim_start_matches([' ', '"', '!', '=', '^']);
    let literal = pattern.strip_prefix("Bearer\\ ").unwrap_or(pattern).split(char::is_whitespace).next()?;
    Some(literal.trim_end_matches(['"', '$']))
}

/// The literal that `before`, which a name follows, compares with that name.
pub fn literal_before(before: &str) -> Option<&str> {
    let nearby = last_bytes(before, LONGEST_GAP + LONGEST_LITERAL);
    if !has_operator(last_bytes(nearby, LONGEST_GAP)) {
        return None;
    }
    nearby.get(BEFORE_NAME.captures(nearby.as_bytes())?.get(1)?.range())
}
