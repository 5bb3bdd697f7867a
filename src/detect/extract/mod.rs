//! Text in, candidates out. Nothing here decides whether a candidate is a secret.

mod assignments;
mod columns;
pub mod documents;
pub mod logins;
mod pieces;
mod tokens;
mod url;

use self::assignments::AssignedValue;
pub use self::pieces::{Piece, is_one_piece, pieces};
pub use self::tokens::tokens_across_values;
use super::classify::Setting;
use super::key_cache::KeyCache;
use crate::codec::Span;
use crate::codec::encodings::{self, EncodedRun};
use crate::rules::names::NameClass;
use crate::rules::{ContentRule, Keyword, Rules};

/// A stretch of text that stands where a secret might, or has the shape of one.
pub enum Candidate<'t> {
    UrlPassword {
        span: Span,
    },
    /// A value that is assigned to a secret-like name.
    Assigned {
        name: NameClass,
        value: AssignedValue,
    },
    /// A match of a content rule. `is_expansion` is true if a shell would replace it, as it would `$TOKEN`.
    Token {
        span: Span,
        rule: &'static ContentRule,
        is_expansion: bool,
    },
    /// A match of an `armoured` content rule, with the lines of its body.
    PrivateKey {
        span: Span,
        rule: &'static ContentRule,
        lines: Vec<&'t str>,
    },
}

impl Candidate<'_> {
    pub fn start(&self) -> usize {
        match self {
            Self::UrlPassword { span } | Self::Token { span, .. } | Self::PrivateKey { span, .. } => span.start,
            Self::Assigned { value, .. } => value.span.start,
        }
    }
}

/// Offers `take` each candidate in `text`. It returns true for a secret, inside which no other name is looked for.
#[inline]
pub fn candidates<'t>(
    text: &'t str,
    rules: &'static Rules,
    keys: &KeyCache,
    take: &mut impl FnMut(Candidate<'t>) -> bool,
) {
    let mut content_rules = Vec::new();
    let mut names_done_until = 0;
    rules.keywords().find(text, |at, keyword| match keyword {
        Keyword::Url => {
            if let Some(span) = url::password(text, at) {
                take(Candidate::UrlPassword { span });
            }
        }
        Keyword::Stem if at < names_done_until => {}
        Keyword::Stem => names_done_until = offer_assignment(text, at, rules, keys, take),
        Keyword::Rule(rule) => tokens::add_once(&mut content_rules, rule),
    });
    if names_done_until > 0 {
        columns::offer_cells(text, keys, take);
    }
    if !content_rules.is_empty() {
        tokens::offer_matches(text, &content_rules, take);
    }
}

/// Offers the value that is assigned to the name around `at`, and returns where the search for names goes on.
fn offer_assignment<'t>(
    text: &'t str,
    at: usize,
    rules: &Rules,
    keys: &KeyCache,
    take: &mut impl FnMut(Candidate<'t>) -> bool,
) -> usize {
    let name = assignments::name_around(text, at);
    // A bare `key` means little, except in a URL's query.
    let is_query_key = &text[name.clone()] == "key" && text[..name.start].ends_with(['?', '&']);
    let class = if is_query_key { NameClass::Key } else { keys.class(&text[name.clone()]) };
    if class <= NameClass::Neutral {
        return name.end;
    }
    let Some(value) = assignments::value_after(text, name.clone(), &rules.names) else { return name.end };
    let value_end = value.span.end;
    let is_secret = take(Candidate::Assigned { name: class.min(value.strongest_name), value });
    if is_secret { value_end.max(name.end) } else { name.end }
}

/// What all of `value` decodes to, if it is encoded text. `is_base64` says that its position requires base64.
pub fn encoded_value(value: &str, is_base64: bool, rules: &'static Rules) -> Option<EncodedRun> {
    let run = encodings::ALL.iter().find_map(|&encoding| {
        if !(encoding.is_unmistakable(value) || (is_base64 && encoding.name() == "base64")) {
            return None;
        }
        // A value that is over a limit is left to the search for runs, which reports that.
        let text = encodings::decode_text(encoding, value).ok()??;
        Some(EncodedRun { span: 0..value.len(), encoding, text })
    })?;
    // Some vendors' tokens are base64 of text, and are better reported as the tokens that they are.
    (!run.text.trim_ascii().is_empty() && !tokens::has_token(value, rules)).then_some(run)
}

/// The `NAME=value` lines of an `.env` file, or the one that an entry of a container's environment is.
pub fn settings(text: &str) -> Vec<Setting<'_>> {
    /// A line on its own may be a generated password that has a `=` after a few capitals.
    const SHORTEST_LONE_NAME: usize = 5;
    let shortest_name = if text.contains('\n') { 0 } else { SHORTEST_LONE_NAME };
    text.lines().filter_map(Setting::parse).filter(|setting| setting.name.len() >= shortest_name).collect()
}
