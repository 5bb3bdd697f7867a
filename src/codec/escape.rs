//! Encodings that replace single characters, so that an offset can be mapped back exactly.

use std::borrow::Cow;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Escape {
    /// JSON, and the double-quoted strings of shells and HCL.
    Backslash,
    Percent,
    /// XML and HTML character references.
    Entity,
    QuotedPrintable,
    YamlDoubleQuoted,
    YamlSingleQuoted,
    /// A plain YAML scalar that runs over several lines.
    YamlFolded,
}

/// One escape sequence in a raw text.
#[derive(Clone, Copy)]
struct Sequence {
    length: usize,
    /// `None` for a line continuation, which stands for nothing.
    character: Option<char>,
}

impl Sequence {
    fn of(character: char, length: usize) -> Self {
        Self { length, character: Some(character) }
    }

    fn continuation(length: usize) -> Self {
        Self { length, character: None }
    }
}

#[derive(Clone, Copy)]
struct FoundSequence {
    start: usize,
    sequence: Sequence,
}

/// A text with one kind of escape undone.
pub struct Unescaped {
    pub escape: Escape,
    pub text: String,
}

/// The escapes that can stand in the middle of any text, with no quotes or markup around them to announce them.
const IN_ANY_TEXT: [Escape; 3] = [Escape::Percent, Escape::Entity, Escape::Backslash];

/// The offset of the first character that may start one of the escapes that [`undo_each`] knows.
#[inline]
pub fn first_possible(text: &[u8]) -> Option<usize> {
    memchr::memchr3(b'%', b'&', b'\\', text)
}

pub fn first_possible_but_backslash(text: &[u8]) -> Option<usize> {
    memchr::memchr2(b'%', b'&', text)
}

/// `text` once for each kind of escape that it holds, with that kind undone throughout.
pub fn undo_each(text: &str) -> impl Iterator<Item = Unescaped> {
    IN_ANY_TEXT.into_iter().filter_map(move |escape| match escape.decode(text) {
        Cow::Owned(text) => Some(Unescaped { escape, text }),
        Cow::Borrowed(_) => None,
    })
}

impl Escape {
    /// Borrows `raw` if it holds no escape.
    pub fn decode(self, raw: &str) -> Cow<'_, str> {
        let mut decoded = String::new();
        let mut done = 0;
        while let Some(FoundSequence { start, sequence }) = self.next(raw, done) {
            decoded.reserve(raw.len() - done);
            decoded.push_str(&raw[done..start]);
            decoded.extend(sequence.character);
            done = start + sequence.length;
        }
        if done == 0 { Cow::Borrowed(raw) } else { Cow::Owned(decoded + &raw[done..]) }
    }

    /// Escapes a replacement. Replacements are placeholders and encoded runs, so few characters need it.
    pub fn encode(self, mut text: String) -> String {
        let pairs: &[(char, &str)] = match self {
            Self::Backslash | Self::YamlDoubleQuoted => &[('\\', "\\\\"), ('\n', "\\n"), ('\r', "\\r"), ('\t', "\\t")],
            Self::Percent => &[
                ('%', "%25"),
                ('+', "%2B"),
                ('/', "%2F"),
                ('=', "%3D"),
                ('\\', "%5C"),
                ('\n', "%0A"),
                ('\r', "%0D"),
                (' ', "%20"),
            ],
            Self::QuotedPrintable => &[('=', "=3D")],
            Self::Entity | Self::YamlSingleQuoted | Self::YamlFolded => &[],
        };
        for &(character, escaped) in pairs {
            if text.contains(character) {
                text = text.replace(character, escaped);
            }
        }
        text
    }

    pub fn offsets(self, raw: &str) -> Offsets<'_> {
        Offsets { escape: self, raw, raw_at: 0, decoded_at: 0, upcoming: self.next(raw, 0) }
    }

    /// The first escape sequence at or after `from`.
    fn next(self, raw: &str, mut from: usize) -> Option<FoundSequence> {
        loop {
            let start = from + self.first_special(&raw.as_bytes()[from..])?;
            let rest = &raw[start..];
            let sequence = match rest.as_bytes()[0] {
                b'\\' => backslash(rest, self == Self::YamlDoubleQuoted),
                b'=' if rest.starts_with("=\n") => Some(Sequence::continuation("=\n".len())),
                b'=' if rest.starts_with("=\r\n") => Some(Sequence::continuation("=\r\n".len())),
                b'%' | b'=' => hex_bytes(rest),
                b'&' => entity(rest),
                b'\'' => rest.starts_with("''").then_some(Sequence::of('\'', "''".len())),
                _ => Some(folded_line(rest)),
            };
            match sequence {
                Some(sequence) => return Some(FoundSequence { start, sequence }),
                None => from = start + 1,
            }
        }
    }

    #[inline]
    fn first_special(self, bytes: &[u8]) -> Option<usize> {
        match self {
            Self::Backslash => memchr::memchr(b'\\', bytes),
            Self::Percent => memchr::memchr(b'%', bytes),
            Self::Entity => memchr::memchr(b'&', bytes),
            Self::QuotedPrintable => memchr::memchr(b'=', bytes),
            Self::YamlDoubleQuoted => memchr::memchr3(b'\\', b'\n', b'\r', bytes),
            Self::YamlSingleQuoted => memchr::memchr3(b'\'', b'\n', b'\r', bytes),
            Self::YamlFolded => memchr::memchr2(b'\n', b'\r', bytes),
        }
    }
}

/// Maps ascending offsets in a decoded text to offsets in the raw one.
pub struct Offsets<'a> {
    escape: Escape,
    raw: &'a str,
    raw_at: usize,
    decoded_at: usize,
    upcoming: Option<FoundSequence>,
}

impl Offsets<'_> {
    pub fn advance_to(&mut self, decoded: usize) -> usize {
        while let Some(FoundSequence { start, sequence }) = self.upcoming {
            let decoded_start = self.decoded_at + start - self.raw_at;
            if decoded_start >= decoded {
                break;
            }
            self.decoded_at = decoded_start + sequence.character.map_or(0, char::len_utf8);
            self.raw_at = start + sequence.length;
            self.upcoming = self.escape.next(self.raw, self.raw_at);
        }
        self.raw_at + decoded - self.decoded_at
    }
}

/// The number that the first `digits` characters of `text` spell in hexadecimal.
fn hex_number(text: &str, digits: usize) -> Option<u32> {
    text.get(..digits)?.chars().try_fold(0, |sum, digit| Some(sum * 16 + digit.to_digit(16)?))
}

/// A backslash and the character after it.
const INTRODUCER: usize = 2;

fn backslash(text: &str, is_yaml: bool) -> Option<Sequence> {
    let code_point = |digits| {
        let character = char::from_u32(hex_number(&text[INTRODUCER..], digits)?)?;
        Some(Sequence::of(character, INTRODUCER + digits))
    };
    let character = match *text.as_bytes().get(1)? {
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        literal @ (b'"' | b'\\' | b'/' | b'\'' | b'$' | b'`' | b' ') => char::from(literal),
        b'u' => return utf16_units(text),
        b'U' => return code_point(8),
        b'x' => return code_point(2),
        b'\n' | b'\r' if is_yaml => return Some(Sequence::continuation(1 + folded_line(&text[1..]).length)),
        _ => return None,
    };
    Some(Sequence::of(character, INTRODUCER))
}

/// One `\uXXXX`, or two of them that make a surrogate pair.
fn utf16_units(text: &str) -> Option<Sequence> {
    const UNIT_LENGTH: usize = "\\u0000".len();
    let unit = |text: &str| Some(hex_number(text.strip_prefix("\\u")?, 4)? as u16);
    let units = std::iter::once(unit(text)?).chain(unit(&text[UNIT_LENGTH..]));
    let character = char::decode_utf16(units).next()?.unwrap_or(char::REPLACEMENT_CHARACTER);
    Some(Sequence::of(character, UNIT_LENGTH * character.len_utf16()))
}

/// One UTF-8 character, written as `%XX` or `=XX` for each of its bytes.
fn hex_bytes(text: &str) -> Option<Sequence> {
    const GROUP_LENGTH: usize = "%00".len();
    let sign = &text[..1];
    let mut bytes = [0; 4];
    for count in 1..=bytes.len() {
        bytes[count - 1] = hex_number(text[GROUP_LENGTH * (count - 1)..].strip_prefix(sign)?, 2)? as u8;
        if let Ok(decoded) = str::from_utf8(&bytes[..count]) {
            return Some(Sequence::of(decoded.chars().next()?, GROUP_LENGTH * count));
        }
    }
    None
}

fn entity(text: &str) -> Option<Sequence> {
    const LONGEST_ENTITY: usize = 12;
    let length = text.bytes().take(LONGEST_ENTITY).position(|byte| byte == b';')? + 1;
    let character = quick_xml::escape::unescape(&text[..length]).ok()?.parse().ok()?;
    Some(Sequence::of(character, length))
}

/// A YAML line break with its indentation stands for a space, or for a newline if an empty line follows.
fn folded_line(text: &str) -> Sequence {
    let blank = &text[..text.len() - text.trim_ascii_start().len()];
    Sequence::of(if blank.matches('\n').count() > 1 { '\n' } else { ' ' }, blank.len())
}

#[cfg(test)]
mod tests {
    use super::Escape;

    #[test]
    fn decodes_and_maps_offsets_back() {
        for (escape, raw, raw_middle) in [
            (Escape::Backslash, r"\t\u003cé>\n", r"\u003cé>"),
            (Escape::Percent, "%09%3C%C3%A9>%0a", "%3C%C3%A9>"),
            (Escape::Entity, "&#9;&lt;&#xe9;&gt;\n", "&lt;&#xe9;&gt;"),
            (Escape::QuotedPrintable, "=09<=\r\n=C3=A9>=0A", "<=\r\n=C3=A9>"),
        ] {
            assert_eq!(escape.decode(raw), "\t<é>\n");
            let mut offsets = escape.offsets(raw);
            assert_eq!(&raw[offsets.advance_to(1)..offsets.advance_to(5)], raw_middle);
        }
    }

    #[test]
    fn leaves_what_is_no_escape() {
        assert_eq!(Escape::Percent.decode("100% %zz %C3"), "100% %zz %C3");
        assert_eq!(Escape::Entity.decode("a&b;&"), "a&b;&");
        assert_eq!(Escape::YamlSingleQuoted.decode("it''s\n   here"), "it's here");
    }
}
