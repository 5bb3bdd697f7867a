//! A strict JSON parser that keeps spans instead of values, and whose errors quote nothing.

use super::Escape;
use super::tree::{Builder, Token, Tree, ValueKind};
use crate::limits::Limit;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error, miette::Diagnostic)]
pub enum Fault {
    #[error("the JSON ends too early: the file is truncated")]
    Truncated,
    #[error("invalid JSON: expected {0}")]
    Expected(&'static str),
    #[error("invalid JSON: more text follows the end of the document")]
    Trailing,
    #[error(transparent)]
    Limit(Limit),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Error {
    pub offset: usize,
    pub fault: Fault,
}

pub fn parse(text: &str) -> Result<Tree<'_>, Error> {
    Ok(index(text)?.finish(text))
}

/// The nodes of a whole text, for a caller that goes on to give the tree ownership of it.
pub fn index(text: &str) -> Result<Builder, Error> {
    let mut lexer = Lexer { bytes: text.as_bytes(), at: 0 };
    let builder = lexer.document(Builder::for_text(text.len()))?;
    match lexer.skip_space() {
        None => Ok(builder),
        Some(_) => Err(Error { offset: lexer.at, fault: Fault::Trailing }),
    }
}

/// The length of the JSON value that `text` starts with.
pub fn prefix_len(text: &str) -> Result<usize, Error> {
    let mut lexer = Lexer { bytes: text.as_bytes(), at: 0 };
    lexer.document(Builder::default()).map(|_| lexer.at)
}

struct Lexer<'a> {
    bytes: &'a [u8],
    at: usize,
}

// The lexer looks at eight bytes at a time, as one number. `ONES * byte` is that byte eight times.
const ONES: u64 = u64::from_le_bytes([1; 8]);
const HIGH_BITS: u64 = ONES * 0x80;

/// How many bytes at the start of `word` are spaces.
#[inline]
fn leading_spaces(word: u64) -> usize {
    (word ^ (ONES * u64::from(b' '))).trailing_zeros() as usize / 8
}

/// How many bytes at the start of `word` come before a quote, a backslash or a control character.
#[inline]
fn leading_plain_bytes(word: u64) -> usize {
    // Subtracting sets the high bit of each byte that is below the bound.
    let below = |word: u64, bound: u8| word.wrapping_sub(ONES * u64::from(bound)) & !word;
    let equal = |byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
    ((equal(b'"') | equal(b'\\') | below(word, b' ')) & HIGH_BITS).trailing_zeros() as usize / 8
}

impl Lexer<'_> {
    fn document(&mut self, mut builder: Builder) -> Result<Builder, Error> {
        loop {
            let key = if builder.container() == Some(ValueKind::Object) { self.key()? } else { Token::default() };
            if self.value(key, &mut builder)? {
                continue;
            }
            loop {
                let Some(container) = builder.container() else { return Ok(builder) };
                match (self.skip_space(), container) {
                    (Some(b','), _) => break self.at += 1,
                    (Some(b'}'), ValueKind::Object) | (Some(b']'), ValueKind::Array) => {
                        self.at += 1;
                        builder.close(self.at);
                    }
                    _ => return Err(self.expected("a comma or a closing bracket")),
                }
            }
        }
    }

    /// Reads a scalar or an opening bracket, and tells whether a first child follows.
    #[inline]
    fn value(&mut self, key: Token, builder: &mut Builder) -> Result<bool, Error> {
        let (kind, token) = match self.skip_space() {
            Some(b'"') => (ValueKind::String, self.string()?),
            Some(bracket @ (b'{' | b'[')) => {
                let kind = if bracket == b'{' { ValueKind::Object } else { ValueKind::Array };
                builder
                    .open(key, kind, self.at)
                    .map_err(|limit| Error { offset: self.at, fault: Fault::Limit(limit) })?;
                self.at += 1;
                return Ok(!matches!(self.skip_space(), Some(b'}' | b']')));
            }
            Some(b't') => (ValueKind::Bool, self.word(b"true")?),
            Some(b'f') => (ValueKind::Bool, self.word(b"false")?),
            Some(b'n') => (ValueKind::Null, self.word(b"null")?),
            Some(b'-' | b'0'..=b'9') => (ValueKind::Number, self.number()?),
            _ => return Err(self.expected("a value")),
        };
        builder.leaf(key, kind, token);
        Ok(false)
    }

    #[inline]
    fn key(&mut self) -> Result<Token, Error> {
        if self.skip_space() != Some(b'"') {
            return Err(self.expected("a quoted key"));
        }
        let key = self.string()?;
        if self.bytes.get(self.at..self.at + 2) == Some(b": ") {
            self.at += 2;
            return Ok(key);
        }
        if self.skip_space() != Some(b':') {
            return Err(self.expected("a colon"));
        }
        self.at += 1;
        Ok(key)
    }

    #[inline]
    fn next_eight_bytes(&self) -> Option<u64> {
        self.bytes.get(self.at..)?.first_chunk().map(|chunk| u64::from_le_bytes(*chunk))
    }

    #[inline]
    fn skip_space(&mut self) -> Option<u8> {
        loop {
            let byte = *self.bytes.get(self.at)?;
            if byte > b' ' {
                return Some(byte);
            }
            match byte {
                b'\n' => {
                    self.at += 1;
                    // Indentation is about half of a state's bytes.
                    while let Some(word) = self.next_eight_bytes() {
                        let spaces = leading_spaces(word);
                        self.at += spaces;
                        if spaces < 8 {
                            break;
                        }
                    }
                }
                b' ' | b'\t' | b'\r' => self.at += 1,
                _ => return Some(byte),
            }
        }
    }

    #[inline(always)]
    fn string(&mut self) -> Result<Token, Error> {
        self.at += 1;
        let start = self.at;
        let mut escape = None;
        loop {
            while let Some(word) = self.next_eight_bytes() {
                let plain = leading_plain_bytes(word);
                self.at += plain;
                if plain < 8 {
                    break;
                }
            }
            match self.bytes.get(self.at) {
                Some(b'"') => {
                    self.at += 1;
                    return Ok(Token::new(start..self.at - 1, escape));
                }
                Some(b'\\') => {
                    escape = Some(Escape::Backslash);
                    self.escape()?;
                }
                Some(0x20..) => self.at += 1,
                _ => return Err(self.expected("a closing quote")),
            }
        }
    }

    fn escape(&mut self) -> Result<(), Error> {
        self.at += 1;
        let digits = match self.bytes.get(self.at) {
            Some(b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't') => 0,
            Some(b'u') => 4,
            _ => return Err(self.expected("an escape sequence")),
        };
        self.at += 1;
        for _ in 0..digits {
            if !self.bytes.get(self.at).is_some_and(u8::is_ascii_hexdigit) {
                return Err(self.expected("four hexadecimal digits"));
            }
            self.at += 1;
        }
        Ok(())
    }

    #[inline]
    fn word(&mut self, word: &[u8]) -> Result<Token, Error> {
        let start = self.at;
        let rest = &self.bytes[start..];
        if !rest.starts_with(word) {
            if word.starts_with(rest) {
                self.at = self.bytes.len();
            }
            return Err(self.expected("a value"));
        }
        self.at += word.len();
        Ok(Token::new(start..self.at, None))
    }

    fn number(&mut self) -> Result<Token, Error> {
        let start = self.at;
        self.accept(b"-");
        if !self.accept(b"0") {
            self.digits()?;
        }
        if self.accept(b".") {
            self.digits()?;
        }
        if self.accept(b"eE") {
            self.accept(b"+-");
            self.digits()?;
        }
        Ok(Token::new(start..self.at, None))
    }

    fn accept(&mut self, any: &[u8]) -> bool {
        let found = self.bytes.get(self.at).is_some_and(|byte| any.contains(byte));
        self.at += usize::from(found);
        found
    }

    fn digits(&mut self) -> Result<(), Error> {
        let count = self.bytes[self.at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.at += count;
        if count == 0 { Err(self.expected("a digit")) } else { Ok(()) }
    }

    fn expected(&self, what: &'static str) -> Error {
        let ended = self.bytes[self.at..].trim_ascii().is_empty();
        Error { offset: self.at, fault: if ended { Fault::Truncated } else { Fault::Expected(what) } }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn keeps_the_text_of_numbers_and_decodes_strings() {
        let tree = parse(r#"{"a\u00e9": [1.00000000000000000000001, "x\n\ud83d\ude00"], "b": {}}"#).unwrap();
        let items: Vec<_> = tree.root().each("aé").collect();
        assert_eq!(items[0].raw(), "1.00000000000000000000001");
        assert_eq!(items[1].string().unwrap(), "x\n😀");
        assert!(tree.root().get("b").unwrap().is_empty());
    }

    #[test]
    fn finds_a_key_of_any_length() {
        for length in [0, 65_533, 65_534, 65_535, 70_000] {
            let key = "k".repeat(length);
            let text = format!(r#"{{"a": 1, "{key}": 2}}"#);
            let tree = parse(&text).unwrap();
            let member = tree.root().get(&key).unwrap();
            assert_eq!((member.raw(), member.key().len()), ("2", length));
        }
    }

    #[test]
    fn every_proper_prefix_is_truncated() {
        let text = r#"{"a": [true, null, -1.5e3, "x\u0041\n"], "b": {"c": false}}"#;
        for end in 0..text.len() {
            assert_eq!(parse(&text[..end]).err().map(|error| error.fault), Some(Fault::Truncated), "{end}");
        }
    }

    proptest! {
        #[test]
        fn accepts_what_serde_accepts(text in r#"([\[\]{}:,"\\ \n01a.-]|true|null|"key"){0,12}"#) {
            prop_assert_eq!(parse(&text).is_ok(), serde_json::from_str::<serde_json::Value>(&text).is_ok());
        }
    }
}
