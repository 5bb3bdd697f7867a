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

/// An escape sequence's length, and the character it stands for, if any.
type Sequence = (usize, Option<char>);

impl Escape {
    pub fn decode(self, raw: &str) -> Cow<'_, str> {
        let (mut decoded, mut done) = (String::new(), 0);
        while let Some((at, (length, character))) = self.next(raw, done) {
            decoded.reserve(raw.len() - done);
            decoded.push_str(&raw[done..at]);
            decoded.extend(character);
            done = at + length;
        }
        if done == 0 { Cow::Borrowed(raw) } else { Cow::Owned(decoded + &raw[done..]) }
    }

    /// Escapes a replacement. Those are placeholders and base64, so little needs it.
    pub fn encode(self, text: String) -> String {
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
        pairs.iter().fold(
            text,
            |text, &(character, escaped)| {
                if text.contains(character) { text.replace(character, escaped) } else { text }
            },
        )
    }

    pub fn offsets(self, raw: &str) -> Offsets<'_> {
        Offsets { escape: self, raw, raw_at: 0, decoded_at: 0, upcoming: self.next(raw, 0) }
    }

    /// The first escape sequence at or after `from`.
    fn next(self, raw: &str, mut from: usize) -> Option<(usize, Sequence)> {
        loop {
            let rest = &raw.as_bytes()[from..];
            let at = from
                + match self {
                    Self::Backslash => memchr::memchr(b'\\', rest),
                    Self::Percent => memchr::memchr(b'%', rest),
                    Self::Entity => memchr::memchr(b'&', rest),
                    Self::QuotedPrintable => memchr::memchr(b'=', rest),
                    Self::YamlDoubleQuoted => memchr::memchr3(b'\\', b'\n', b'\r', rest),
                    Self::YamlSingleQuoted => memchr::memchr3(b'\'', b'\n', b'\r', rest),
                    Self::YamlFolded => memchr::memchr2(b'\n', b'\r', rest),
                }?;
            let rest = &raw[at..];
            let sequence = match rest.as_bytes()[0] {
                b'\\' => backslash(rest, self == Self::YamlDoubleQuoted),
                b'=' if rest[1..].starts_with('\n') => Some((2, None)),
                b'=' if rest[1..].starts_with("\r\n") => Some((3, None)),
                b'%' | b'=' => hex_bytes(rest),
                b'&' => entity(rest),
                b'\'' => rest.starts_with("''").then_some((2, Some('\''))),
                _ => Some(fold(rest)),
            };
            match sequence {
                Some(sequence) => return Some((at, sequence)),
                None => from = at + 1,
            }
        }
    }
}

/// Maps ascending offsets in a decoded text to offsets in the raw one.
pub struct Offsets<'a> {
    escape: Escape,
    raw: &'a str,
    raw_at: usize,
    decoded_at: usize,
    upcoming: Option<(usize, Sequence)>,
}

impl Offsets<'_> {
    pub fn advance_to(&mut self, decoded: usize) -> usize {
        while let Some((at, (length, character))) =
            self.upcoming.filter(|&(at, _)| self.decoded_at + at - self.raw_at < decoded)
        {
            self.decoded_at += at - self.raw_at + character.map_or(0, char::len_utf8);
            self.raw_at = at + length;
            self.upcoming = self.escape.next(self.raw, self.raw_at);
        }
        self.raw_at + decoded - self.decoded_at
    }
}

fn hex(text: &str, start: usize, digits: usize) -> Option<u32> {
    text.get(start..start + digits)?.chars().try_fold(0, |sum, digit| Some(sum * 16 + digit.to_digit(16)?))
}

fn backslash(text: &str, yaml: bool) -> Option<Sequence> {
    let simple = match *text.as_bytes().get(1)? {
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        literal @ (b'"' | b'\\' | b'/' | b'\'' | b'$' | b'`' | b' ') => char::from(literal),
        b'u' => return unicode(text),
        b'U' => return Some((10, Some(char::from_u32(hex(text, 2, 8)?)?))),
        b'x' => return Some((4, Some(char::from_u32(hex(text, 2, 2)?)?))),
        b'\n' | b'\r' if yaml => return Some((1 + fold(&text[1..]).0, None)),
        _ => return None,
    };
    Some((2, Some(simple)))
}

fn unicode(text: &str) -> Option<Sequence> {
    let first = hex(text, 2, 4)? as u16;
    let second = text[6..].starts_with("\\u").then(|| hex(text, 8, 4)).flatten().map(|unit| unit as u16);
    let character =
        char::decode_utf16([first].into_iter().chain(second)).next()?.unwrap_or(char::REPLACEMENT_CHARACTER);
    Some((6 * character.len_utf16(), Some(character)))
}

/// One UTF-8 character written as `%XX` or `=XX` groups.
fn hex_bytes(text: &str) -> Option<Sequence> {
    let mut bytes = [0; 4];
    for count in 0..4 {
        if text.as_bytes().get(3 * count) != text.as_bytes().first() {
            return None;
        }
        bytes[count] = hex(text, 3 * count + 1, 2)? as u8;
        if let Ok(decoded) = std::str::from_utf8(&bytes[..=count]) {
            return Some((3 * count + 3, decoded.chars().next()));
        }
    }
    None
}

fn entity(text: &str) -> Option<Sequence> {
    let end = text.bytes().take(12).position(|byte| byte == b';')?;
    let decoded = quick_xml::escape::unescape(&text[..=end]).ok()?;
    (decoded.chars().count() == 1).then(|| (end + 1, decoded.chars().next()))
}

/// A YAML line break with its indentation: a space, or a newline before an empty line.
fn fold(text: &str) -> Sequence {
    let blank = &text[..text.len() - text.trim_ascii_start().len()];
    (blank.len(), Some(if blank.matches('\n').count() > 1 { '\n' } else { ' ' }))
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
