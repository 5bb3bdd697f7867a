//! The ways in which text is turned into bytes before it is encoded: UTF-8, gzip, or UTF-16 in either byte order.

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};

use super::gzip;
use crate::limits::{self, Limit};

/// Text may have one control character in this many bytes. Compact programs have a few; random bytes have many.
const BYTES_PER_CONTROL: usize = 16;

/// The text in `bytes`, or `None` if they are something else.
pub fn unpack(bytes: Vec<u8>) -> Result<Option<String>, Limit> {
    if bytes.starts_with(gzip::MAGIC) {
        let (inflated, _) = gzip::inflate(&bytes, limits::GZIP_VALUE_BYTES);
        if inflated.len() as u64 > limits::GZIP_VALUE_BYTES {
            return Err(Limit::GzipValue);
        }
        return Ok(Some(String::from_utf8_lossy(&inflated).into_owned()));
    }
    let text = match utf16_order(&bytes) {
        Some(order) => order.decode_without_bom_handling_and_without_replacement(&bytes).map(String::from),
        None => String::from_utf8(bytes).ok(),
    };
    Ok(text.filter(|text| {
        let controls = text.bytes().filter(|&byte| is_control(byte)).count();
        controls * BYTES_PER_CONTROL < text.len().max(BYTES_PER_CONTROL)
    }))
}

/// `text` as bytes, packed the way that `original` is.
pub fn pack_like(original: &[u8], text: &str) -> Vec<u8> {
    if original.starts_with(gzip::MAGIC) {
        return gzip::deflate(text.as_bytes());
    }
    match utf16_order(original) {
        Some(order) if order == UTF_16LE => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        Some(_) => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        None => text.as_bytes().to_vec(),
    }
}

/// Judges by the first few bytes, which lets an encoding rule out nearly every id without decoding all of it.
#[inline]
pub fn may_start_text(head: &[u8; 6]) -> bool {
    // The bytes of an id are random, so a branch on each would often go wrong.
    if has_stray_byte(head) || head.iter().any(|&byte| is_control(byte)) {
        return head.starts_with(gzip::MAGIC) || utf16_order(head).is_some();
    }
    head.is_ascii() || is_cut_utf8(head)
}

/// True if a byte that starts a character of UTF-8 is not continued, or one that continues a character follows ASCII.
#[inline]
fn has_stray_byte(head: &[u8; 6]) -> bool {
    const TOP_BITS: u64 = 0x8080_8080_8080;
    // All six bytes are tested at once, as one number. Shifting it by eight bits moves each byte onto the next.
    let bytes = head.iter().fold(0, |bytes, &byte| bytes << 8 | u64::from(byte));
    let not_ascii = bytes & TOP_BITS;
    let starts = not_ascii & (bytes << 1);
    let continues = not_ascii & !starts;
    ((starts >> 8) & !continues) | (continues & !(not_ascii >> 8)) != 0
}

/// The same for a longer start, such as the first line of a wrapped block.
pub fn may_be_cut_text(start: &[u8]) -> bool {
    start.starts_with(gzip::MAGIC) || utf16_order(start).is_some() || is_cut_utf8(start)
}

fn is_cut_utf8(bytes: &[u8]) -> bool {
    // An error with no length means that the bytes end in the middle of a character.
    str::from_utf8(bytes).err().is_none_or(|error| error.error_len().is_none())
}

/// A script starts with a byte order mark or an ASCII character, and goes on with another, whose high byte is zero.
fn utf16_order(bytes: &[u8]) -> Option<&'static Encoding> {
    match bytes {
        [0xff, _, 1..=0xff, 0, ..] | [_, 0, 1..=0xff, 0, ..] => Some(UTF_16LE),
        [0xfe, 0xff, 0, 1..=0xff, ..] | [0, 1..=0xff, 0, 1..=0xff, ..] => Some(UTF_16BE),
        _ => None,
    }
}

/// Tabs, line ends and the escape that starts a colour are part of ordinary text.
#[inline]
pub fn is_control(byte: u8) -> bool {
    (byte < b' ') & (byte != b'\t') & (byte != b'\n') & (byte != b'\r') & (byte != 0x1b) | (byte == 0x7f)
}
