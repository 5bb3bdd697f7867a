//! Splits free text into the documents that are nested in it and the text between them.

use super::assignments;
use crate::codec::sections::{self, Section};
use crate::codec::{Escape, Span};

pub enum Piece<'t> {
    /// Text to search for assignments, URLs and tokens.
    Lines(Span),
    /// Text to search for encoded runs.
    Words(Span),
    /// A value of its own, such as a here-document, and the name that it is assigned to.
    Nested { section: Section, name: Option<&'t str> },
}

/// True for text such as a name, an id or a URL: it is no document, and has nothing nested in it. Most values are.
#[inline]
pub fn is_one_piece(text: &str) -> bool {
    static MAY_NEST: [bool; 256] = {
        let mut table = [false; 256];
        let mut byte = 0;
        while byte < table.len() {
            table[byte] = matches!(byte as u8, b'<' | b'{' | b'[' | b'"' | b'%' | b'\n');
            byte += 1;
        }
        table
    };
    !text.bytes().fold(false, |any, byte| any | MAY_NEST[usize::from(byte)])
}

/// Calls `found` with each piece. Every byte outside a nested piece is in one `Lines` and in one `Words`.
pub fn pieces<'t>(text: &'t str, found: &mut impl FnMut(Piece<'t>)) {
    let mut nested = sections::mime_parts(text);
    if nested.is_empty() {
        nested = sections::embedded(text);
    }
    // A section that is the whole text would be searched without end.
    nested.retain(|section| section.span.len() < text.len());

    let mut done = 0;
    for section in &nested {
        // A quoted string is part of the line around it, which may assign it to a name.
        let is_quoted = section.escape == Some(Escape::Backslash) || text[..section.span.start].ends_with('"');
        if !is_quoted {
            found(Piece::Lines(done..section.span.start));
            done = section.span.end;
        }
    }
    found(Piece::Lines(done..text.len()));

    let mut done = 0;
    for section in nested {
        words(text, done..section.span.start, found);
        done = section.span.end;
        let name = if section.escape.is_none() { assignments::name_before(text, section.span.start) } else { None };
        found(Piece::Nested { section, name });
    }
    words(text, done..text.len(), found);
}

/// Splits `within` into its percent-encoded words and the text between them.
fn words<'t>(text: &'t str, within: Span, found: &mut impl FnMut(Piece<'t>)) {
    let mut done = within.start;
    for word in sections::percent_encoded(&text[within.clone()]) {
        let span = within.start + word.span.start..within.start + word.span.end;
        found(Piece::Words(done..span.start));
        done = span.end;
        found(Piece::Nested { section: Section { span, ..word }, name: None });
    }
    found(Piece::Words(done..within.end));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_here_document_is_a_value_of_its_own() {
        let text = "token=<<EOF\nbody\nEOF\nget a%20b";
        let mut all = Vec::new();
        pieces(text, &mut |piece| {
            all.push(match piece {
                Piece::Lines(span) => format!("lines {}", &text[span]),
                Piece::Words(span) => format!("words {}", &text[span]),
                Piece::Nested { section, name } => format!("{name:?} {}", &text[section.span]),
            })
        });
        let expected = [
            "lines token=<<EOF\n",
            "lines EOF\nget a%20b",
            "words token=<<EOF\n",
            "Some(\"token\") body\n",
            "words EOF\nget ",
            "None a%20b",
            "words ",
        ];
        assert_eq!(all, expected);
    }
}
