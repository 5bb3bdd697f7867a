//! Rules that know a secret by its shape or by the text around it.

use std::borrow::Cow;
use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};
use serde::Deserialize;

use super::{FindingKind, Severity};
use crate::codec::{Span, colour};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ContentRule {
    pub id: String,
    #[serde(default)]
    title: String,
    pub keywords: Vec<String>,
    pattern: String,
    checksum: Option<Checksum>,
    /// The pattern finds a position, such as a command's argument, where a reference may stand instead of a secret.
    #[serde(default)]
    pub positional: bool,
    /// The position may as well hold a name, so plain words there are no secret.
    #[serde(default)]
    pub random: bool,
    /// The secret is a key in armour: line breaks and indentation are no part of it.
    #[serde(default)]
    pub armoured: bool,
    pub severity: Severity,
    #[serde(default)]
    remedy: String,
    pub reference: Option<String>,
    #[serde(default)]
    pub matches: Vec<String>,
    #[serde(default)]
    pub ignores: Vec<String>,
    #[serde(skip)]
    compiled: OnceLock<Result<Regex, regex::Error>>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Checksum {
    /// The last six characters, over what lies between the first `_` and them.
    Crc32Base62,
    /// The eight characters after the last `_`, little-endian, over all before it.
    Crc32Hex,
}

pub const BASE62: &[u8; 62] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

const BASE62_CHECKSUM_DIGITS: usize = 6;

pub fn crc32_base62(body: &str) -> String {
    let sum = crc32fast::hash(body.as_bytes()) as usize;
    let digit = |place: usize| char::from(BASE62[sum / BASE62.len().pow(place as u32) % BASE62.len()]);
    (0..BASE62_CHECKSUM_DIGITS).rev().map(digit).collect()
}

pub fn crc32_hex(body: &str) -> String {
    hex::encode(crc32fast::hash(body.as_bytes()).to_le_bytes())
}

impl Checksum {
    fn holds(self, token: &str) -> bool {
        match self {
            Self::Crc32Base62 => {
                let Some((_prefix, rest)) = token.split_once('_') else { return false };
                let parts = rest.len().checked_sub(BASE62_CHECKSUM_DIGITS).and_then(|at| rest.split_at_checked(at));
                parts.is_some_and(|(body, sum)| crc32_base62(body) == sum)
            }
            Self::Crc32Hex => token.rsplit_once('_').is_some_and(|(body, sum)| crc32_hex(body) == sum),
        }
    }
}

impl ContentRule {
    pub fn kind(&'static self) -> FindingKind {
        FindingKind::new(&self.id, &self.title, self.severity, &self.remedy)
    }

    pub fn regex(&self) -> Result<&Regex, &regex::Error> {
        self.compiled.get_or_init(|| RegexBuilder::new(&self.pattern).unicode(false).build()).as_ref()
    }

    /// The span of each secret in `text`.
    pub fn find_all(&self, text: &str) -> Vec<Span> {
        let Ok(regex) = self.regex() else { return Vec::new() };
        let text = &*self.with_gaps_as_spaces(text);
        let mut spans = Vec::new();
        let mut from = 0;
        while from <= text.len()
            && let Some(span) = next_secret(regex, text.as_bytes(), from)
        {
            // The search goes on after the secret and not the match, because two secrets may share a delimiter.
            from = span.end.max(from + 1);
            let Some(secret) = text.get(span.clone()) else { continue };
            if !secret.is_empty() && self.checksum.is_none_or(|checksum| checksum.holds(secret)) {
                spans.push(span);
            }
        }
        spans
    }

    /// A colour code or a written-out `\n` ends in a letter, which a pattern would take for a part of the token after it.
    fn with_gaps_as_spaces<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let text = colour::blanked(text);
        // A password may have a backslash in it, and a key's pattern knows how its lines are broken.
        if self.positional || self.armoured || !text.contains("\\n") { text } else { text.replace("\\n", "  ").into() }
    }
}

/// The first group that took part in the next match, or else all of that match.
fn next_secret(regex: &Regex, text: &[u8], from: usize) -> Option<Span> {
    // Finding a group costs far more than finding a match.
    let has_groups = regex.captures_len() > 1;
    if !has_groups {
        return Some(regex.find_at(text, from)?.range());
    }
    let groups = regex.captures_at(text, from)?;
    Some(groups.iter().skip(1).flatten().next().unwrap_or(groups.get_match()).range())
}
