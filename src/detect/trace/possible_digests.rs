//! Text that has the form of a digest: a run of hexadecimal anywhere, or a whole value in base64.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::codec::tree::{Run, Value, ValueKind};
use crate::codec::{Decoding, Span};
use crate::detect::{Place, Reading};
use crate::document::Document;

pub const MD5_BYTES: usize = 16;
pub const SHA1_BYTES: usize = 20;
pub const SHA256_BYTES: usize = 32;
const SHA512_BYTES: usize = 64;
pub const DIGEST_BYTES: [usize; 4] = [MD5_BYTES, SHA1_BYTES, SHA256_BYTES, SHA512_BYTES];
/// A text is only sampled, at intervals so short that every digest in hexadecimal covers a whole sample.
const SAMPLE_BYTES: usize = 8;
const SAMPLE_INTERVAL: usize = 2 * MD5_BYTES - SAMPLE_BYTES;

/// Digits and letters come at random, so comparing with ranges would be slower.
static IS_HEX_DIGIT: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < table.len() {
        table[byte] = (byte as u8).is_ascii_hexdigit();
        byte += 1;
    }
    table
};

pub struct PossibleDigest<'t> {
    pub text: &'t str,
    pub bytes: Vec<u8>,
    /// `None` in a reading.
    position: Option<Position>,
}

#[derive(Clone, Copy)]
struct Position {
    part: u32,
    offset: usize,
}

impl PossibleDigest<'_> {
    /// The string of the file that is this digest and nothing more.
    pub fn whole_value(&self, document: &Document) -> Option<Place> {
        let Position { part, offset } = self.position?;
        let tree = &document.parts[part as usize].tree;
        let scalar = tree.scalar_at(offset).filter(|scalar| !scalar.is_key)?;
        let value = tree.value(scalar.node);
        let is_whole = value.kind() == ValueKind::String && value.raw() == self.text;
        is_whole.then_some(Place { part, node: value.id, in_key: false })
    }
}

pub fn find<'t>(document: &'t Document, readings: &'t [Reading]) -> Vec<PossibleDigest<'t>> {
    let mut digests = Vec::new();
    for (index, part) in (0..).zip(&document.parts) {
        let text = part.tree.text();
        let at = |offset| Some(Position { part: index, offset });
        let in_run = |run: Run| {
            let span = run.span();
            let mut found = in_hexadecimal(&text[span.clone()], |offset| at(span.start + offset));
            for span in run.values().filter_map(base64_span) {
                if let Ok(bytes) = STANDARD.decode(&text[span.clone()]) {
                    found.push(PossibleDigest { bytes, position: at(span.start), text: &text[span] });
                }
            }
            found
        };
        digests.extend(part.tree.in_runs(in_run).into_iter().flatten());
    }
    // Escapes leave digits as they are, so those of an unescaped reading have been seen already.
    for reading in readings.iter().filter(|reading| matches!(reading.layer.decoding, Decoding::Decoded(_))) {
        digests.extend(in_hexadecimal(reading.text.expose(), |_| None));
    }
    digests
}

fn in_hexadecimal(text: &str, position: impl Fn(usize) -> Option<Position>) -> Vec<PossibleDigest<'_>> {
    let bytes = text.as_bytes();
    let mut digests = Vec::new();
    let mut end = 0;
    let is_digit = |byte: u8| IS_HEX_DIGIT[usize::from(byte)];
    for at in (0..bytes.len()).step_by(SAMPLE_INTERVAL) {
        let Some(sample) = bytes[at..].first_chunk::<SAMPLE_BYTES>() else { break };
        if !sample.iter().fold(true, |all, &byte| all & is_digit(byte)) || at < end {
            continue;
        }
        let start = at - bytes[..at].iter().rev().take_while(|&&byte| is_digit(byte)).count();
        end = at + bytes[at..].iter().take_while(|&&byte| is_digit(byte)).count();
        let digits = &text[start..end];
        if DIGEST_BYTES.contains(&(digits.len() / 2)) {
            let mut decoded = vec![0; digits.len() / 2];
            if hex::decode_to_slice(digits, &mut decoded).is_ok() {
                digests.push(PossibleDigest { text: digits, bytes: decoded, position: position(start) });
            }
        }
    }
    digests
}

/// The span of a string that is as long as a digest in base64. The length rules out most without a look at the text.
#[inline]
fn base64_span(value: Value) -> Option<Span> {
    let span = value.token().span();
    let is_as_long = DIGEST_BYTES.iter().any(|bytes| span.len() == bytes.div_ceil(3) * 4);
    (is_as_long && value.kind() == ValueKind::String && value.raw().ends_with('=')).then_some(span)
}

#[cfg(test)]
mod tests {
    use super::in_hexadecimal;

    #[test]
    fn finds_a_digest_at_any_offset_and_no_longer_run() {
        let digest = "0123456789abcdefABCDEF0123456789";
        for offset in 0..40 {
            let text = format!("{}{digest} {digest}0 é{digest}", "g".repeat(offset));
            assert_eq!(Vec::from_iter(in_hexadecimal(&text, |_| None).iter().map(|found| found.text)), [digest; 2]);
        }
    }
}
