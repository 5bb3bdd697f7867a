//! Encodings and text formats: finding one in text, decoding it, and carrying an edit back out.

pub mod colour;
pub mod encodings;
pub mod escape;
pub mod gzip;
pub mod json;
mod layer;
pub mod packing;
pub mod sections;
pub mod skeleton;
pub mod tree;
pub mod xml;
pub mod yaml;

use std::ops::Range;

pub use self::escape::Escape;
pub use self::layer::{Decoding, Layer};

pub type Span = Range<usize>;

/// Text to put in place of a span.
#[derive(Clone)]
pub struct Edit {
    pub span: Span,
    pub text: String,
}

/// Applies sorted, disjoint edits.
pub fn splice(text: &str, edits: &[Edit]) -> String {
    let mut result = String::with_capacity(text.len() + edits.iter().map(|edit| edit.text.len()).sum::<usize>());
    let mut done = 0;
    for edit in edits {
        result.push_str(&text[done..edit.span.start]);
        result.push_str(&edit.text);
        done = edit.span.end;
    }
    result.push_str(&text[done..]);
    result
}

/// Where `inner`, a slice of `outer`, lies in it.
pub fn span_in(outer: &str, inner: &str) -> Span {
    let start = inner.as_ptr() as usize - outer.as_ptr() as usize;
    start..start + inner.len()
}

/// About the last `count` bytes of `text`, from the start of a character.
pub fn last_bytes(text: &str, count: usize) -> &str {
    &text[text.floor_char_boundary(text.len().saturating_sub(count))..]
}

/// Both count from 1.
pub struct LineColumn {
    pub line: usize,
    pub column: usize,
}

/// Where a byte offset lies, as an editor shows it.
pub fn position(text: &str, offset: usize) -> LineColumn {
    let before = &text[..text.floor_char_boundary(offset)];
    let line_start = before.rfind('\n').map_or(0, |at| at + 1);
    LineColumn {
        line: memchr::memchr_iter(b'\n', before.as_bytes()).count() + 1,
        column: before[line_start..].chars().count() + 1,
    }
}
