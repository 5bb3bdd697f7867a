//! Base64 in both alphabets, wrapped or not, around text, gzipped text or PowerShell's UTF-16.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_PAD_INDIFFERENT, URL_SAFE, URL_SAFE_PAD_INDIFFERENT};

use super::{Span, gzip};
use crate::limits::{self, Limit};

/// Eight bytes, the shortest secret that is traced.
pub const SHORTEST_RUN: usize = 11;
/// Encoders wrap at 64 or 76; a shorter line is no part of a block.
const SHORTEST_WRAPPED_LINE: usize = 56;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Packing {
    Utf8,
    Utf16,
    Gzip,
}

const INVALID: u8 = 0xff;
static SEXTETS: [u8; 256] = {
    let mut table = [INVALID; 256];
    let mut index = 0;
    while index < 64 {
        table[b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"[index] as usize] = index as u8;
        index += 1;
    }
    (table[b'-' as usize], table[b'_' as usize]) = (62, 63);
    table
};

fn in_alphabet(byte: u8) -> bool {
    SEXTETS[usize::from(byte)] != INVALID
}

fn run_end(bytes: &[u8], start: usize) -> usize {
    start + bytes[start..].iter().take_while(|&&byte| in_alphabet(byte)).count()
}

fn padded_end(bytes: &[u8], end: usize) -> usize {
    end + bytes[end..].iter().take(2).take_while(|&&byte| byte == b'=').count()
}

fn is_control(byte: u8) -> bool {
    matches!(byte, 0..=8 | 11 | 12 | 14..=26 | 28..=31 | 127)
}

/// Judges a run by its first bytes, which rules out nearly every id and word without decoding it.
fn starts_like_text(run: &[u8]) -> bool {
    let Some(head) = run.first_chunk::<8>() else { return true };
    // These would decode to a byte that cannot start a character.
    if matches!(head[0], b'g'..=b'v') {
        return false;
    }
    let bits = head.iter().fold(0u64, |bits, &byte| bits << 6 | u64::from(SEXTETS[usize::from(byte)] & 63));
    let bytes = &bits.to_be_bytes()[2..];
    if bytes.iter().any(|&byte| is_control(byte)) {
        return bytes.starts_with(gzip::MAGIC)
            || (bytes[3] == 0 && bytes[2] != 0 && (bytes[1] == 0 || bytes[0] == 0xff));
    }
    bytes.is_ascii() || std::str::from_utf8(bytes).err().is_none_or(|error| error.error_len().is_none())
}

/// The text that all of `raw` encodes, if it encodes text.
pub fn decode(raw: &str) -> Result<Option<(Packing, String)>, Limit> {
    if raw.len() < 4 || !starts_like_text(raw.as_bytes()) {
        return Ok(None);
    }
    let mut symbols = raw.as_bytes().to_vec();
    if raw.contains('\n') {
        symbols.retain(|byte| !byte.is_ascii_whitespace());
    }
    let Ok(bytes) = STANDARD_PAD_INDIFFERENT.decode(&symbols).or_else(|_| URL_SAFE_PAD_INDIFFERENT.decode(&symbols))
    else {
        return Ok(None);
    };
    if bytes.starts_with(gzip::MAGIC) {
        let (inflated, _) = gzip::inflate(&bytes, limits::GZIP_VALUE_BYTES);
        if inflated.len() as u64 > limits::GZIP_VALUE_BYTES {
            return Err(Limit::GzipValue);
        }
        return Ok(Some((Packing::Gzip, String::from_utf8_lossy(&inflated).into_owned())));
    }
    let decoded = if bytes.get(3) == Some(&0) {
        encoding_rs::UTF_16LE
            .decode_without_bom_handling_and_without_replacement(&bytes)
            .map(|text| (Packing::Utf16, text.into_owned()))
    } else {
        String::from_utf8(bytes).ok().map(|text| (Packing::Utf8, text))
    };
    // Compact programs and protocols put a control character here and there; noise is full of them.
    Ok(decoded.filter(|(_, text)| text.bytes().filter(|&byte| is_control(byte)).count() * 16 < text.len().max(16)))
}

pub struct Run {
    pub span: Span,
    pub packing: Packing,
    pub text: String,
}

/// The runs that encode text, in order. A limit ends them.
pub fn runs(text: &str) -> impl Iterator<Item = Result<Run, Limit>> {
    let (mut from, mut failed_block_end) = (0, 0);
    std::iter::from_fn(move || {
        let run = find(text, from, &mut failed_block_end).transpose()?;
        from = run.as_ref().map_or(text.len(), |run| run.span.end);
        Some(run)
    })
}

/// A wrapped block that failed as a whole is not tried again from each of its lines, which would be quadratic.
fn find(text: &str, mut from: usize, failed_block_end: &mut usize) -> Result<Option<Run>, Limit> {
    let bytes = text.as_bytes();
    while from + SHORTEST_RUN <= bytes.len() {
        if let Some(last_other) = bytes[from..from + SHORTEST_RUN].iter().rposition(|&byte| !in_alphabet(byte)) {
            from += last_other + 1;
            continue;
        }
        let end = run_end(bytes, from + SHORTEST_RUN);
        let attempt = |span: Span| Ok(decode(&text[span.clone()])?.map(|(packing, text)| Run { span, packing, text }));
        if from >= *failed_block_end && end - from >= SHORTEST_WRAPPED_LINE {
            let (full_lines, with_tail) = block_ends(bytes, from, end);
            for block_end in [with_tail, full_lines].into_iter().filter(|&block_end| block_end > end) {
                if let Some(run) = attempt(from..padded_end(bytes, block_end))? {
                    return Ok(Some(run));
                }
            }
            *failed_block_end = with_tail;
        }
        // A path or a prefix such as `token-` in front shares the alphabet.
        let prefixes =
            (from..end - SHORTEST_RUN).take(48).filter(|&at| matches!(bytes[at], b'/' | b'-' | b'_')).map(|at| at + 1);
        for start in [from].into_iter().chain(prefixes).filter(|&start| starts_like_text(&bytes[start..end])) {
            if let Some(run) = attempt(start..padded_end(bytes, end))? {
                return Ok(Some(run));
            }
        }
        from = end;
    }
    Ok(None)
}

/// Where a wrapped block ends after its lines of equal width, and after a shorter last line.
fn block_ends(bytes: &[u8], start: usize, mut end: usize) -> (usize, usize) {
    let width = end - start;
    loop {
        let gap = bytes[end..].iter().take_while(|byte| byte.is_ascii_whitespace()).count();
        if bytes[end..end + gap].iter().filter(|&&byte| byte == b'\n').count() != 1 {
            return (end, end);
        }
        let line_end = run_end(bytes, end + gap);
        match line_end - end - gap {
            length if length == width => end = line_end,
            length if length == 0 || length > width => return (end, end),
            _ => return (end, line_end),
        }
    }
}

/// Encodes `text` with the alphabet, padding and line width of `original`.
pub fn encode_like(original: &str, packing: Packing, text: &str) -> String {
    let bytes = match packing {
        Packing::Utf8 => text.as_bytes().to_vec(),
        Packing::Utf16 => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        Packing::Gzip => gzip::deflate(text.as_bytes()),
    };
    let mut encoded = if original.contains(['-', '_']) { URL_SAFE } else { STANDARD }.encode(bytes);
    if !original.bytes().filter(|byte| !byte.is_ascii_whitespace()).count().is_multiple_of(4) {
        encoded.truncate(encoded.trim_end_matches('=').len());
    }
    let Some(width) = original.find(|character: char| character.is_ascii_whitespace()).filter(|&width| width > 0)
    else {
        return encoded;
    };
    let separator = &original[width..original.len() - original[width..].trim_ascii_start().len()];
    let lines: Vec<_> =
        (0..encoded.len()).step_by(width).map(|at| &encoded[at..encoded.len().min(at + width)]).collect();
    lines.join(separator)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_a_wrapped_block_and_writes_it_back_alike() {
        let plain = "a line of an ordinary script\n".repeat(7);
        let block = encode_like(&format!("{0}\r\n  {0}", "A".repeat(76)), Packing::Utf8, &plain);
        let text = format!("content: |\n  {block}\nnext: 1");
        let run = runs(&text).next().unwrap().unwrap();
        assert_eq!((run.text.as_str(), &text[run.span]), (plain.as_str(), block.as_str()));
    }

    #[test]
    fn reads_each_packing() {
        for packing in [Packing::Utf8, Packing::Utf16, Packing::Gzip] {
            let text = format!("/path/{}", encode_like("AAAA", packing, "Write-Host héllo"));
            let run = runs(&text).next().unwrap().unwrap();
            assert_eq!((run.packing, run.text.as_str()), (packing, "Write-Host héllo"));
        }
    }

    #[test]
    fn passes_over_ids() {
        assert!(runs("subnet-0a1b2c3d4e5f60718 4f1c0d9be2a84c7f8a3b6d5e9c0f1a2b").next().is_none());
    }
}
