//! Finds any of a set of strings in text.
//!
//! Each file has its own secrets, so the set is built anew for each. This one costs next to nothing to build. With
//! `aho-corasick` in its place, the benchmark's folder of states took over three times as long.

use rustc_hash::{FxHashMap, FxHashSet};

use super::scope;
use super::short_needles::ShortNeedles;
use crate::codec::Span;
use crate::codec::skeleton::Skeleton;
use crate::detect::SecretId;
use crate::detect::classify::{SHORTEST_TRACED, TraceScope, Tracing};
use crate::limits::{self, Limit};
use crate::plaintext::Plaintext;

/// A needle's first and last bytes are each compared as one number of this size.
const WORD_BYTES: usize = size_of::<u64>();
const _: () = assert!(SHORTEST_TRACED >= WORD_BYTES);
/// The filter is asked at every fourth position, about the five bytes there.
const STRIDE: usize = 4;
const PROBE_BYTES: usize = WORD_BYTES - (STRIDE - 1);
const FILTER_BITS_PER_NEEDLE: usize = 256;
const FEWEST_FILTER_BITS: usize = 1 << 15;
/// 2⁶⁴ divided by the golden ratio, which spreads the bits of what it multiplies.
const HASH_MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;

#[derive(Clone, Copy)]
pub struct Needle {
    pub secret: SecretId,
    pub form: NeedleForm,
    pub tracing: Tracing,
}

/// What a needle's text is to its secret.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NeedleForm {
    /// Its letters and digits, which only [`Needles::find_wrapped`] looks for.
    Skeleton,
    KeyLine,
    Spelling,
}

impl Needle {
    /// True if a match is a copy wherever it stands, even in a name or in the file's own structure.
    pub fn is_distinctive(self) -> bool {
        self.tracing == Tracing::CERTAIN
    }

    /// Of two needles with the same text, a whole secret counts, and then the one that is traced further.
    pub(super) fn widen_to(&mut self, other: Self) {
        if (other.form == NeedleForm::Spelling, other.tracing) > (self.form == NeedleForm::Spelling, self.tracing) {
            *self = other;
        }
    }
}

#[derive(Default)]
pub struct Needles {
    /// Has a bit set for the five bytes at each of a needle's first four offsets. Wherever a needle starts, one of
    /// those offsets lies at a multiple of four.
    filter: Vec<u64>,
    /// Cuts a hash down to the number of a bit of the filter.
    shift: u32,
    /// For the first word of each needle, the lengths that such needles have, in ascending order.
    lengths: FxHashMap<u64, Vec<usize>>,
    /// Spares most comparisons of whole needles.
    outlines: FxHashSet<Outline>,
    needles: FxHashMap<Plaintext, Needle>,
    short: ShortNeedles,
}

#[derive(PartialEq, Eq, Hash)]
struct Outline {
    first_word: u64,
    length: usize,
    last_word: u64,
}

impl Outline {
    #[inline]
    fn of(bytes: &[u8]) -> Self {
        Self { first_word: word(bytes), length: bytes.len(), last_word: word(&bytes[bytes.len() - WORD_BYTES..]) }
    }
}

fn word(bytes: &[u8]) -> u64 {
    bytes.first_chunk().map_or(0, |chunk| u64::from_le_bytes(*chunk))
}

#[derive(Default)]
pub struct NeedlesBuilder(Needles);

impl NeedlesBuilder {
    pub fn add(&mut self, text: Plaintext, needle: Needle) {
        let bytes = text.expose().as_bytes();
        if bytes.len() < SHORTEST_TRACED {
            return self.0.short.add(text, needle);
        }
        let lengths = self.0.lengths.entry(word(bytes)).or_default();
        if let Err(at) = lengths.binary_search(&bytes.len()) {
            lengths.insert(at, bytes.len());
        }
        self.0.outlines.insert(Outline::of(bytes));
        self.0.needles.entry(text).or_insert(needle).widen_to(needle);
    }

    pub fn build(self) -> Needles {
        let mut needles = self.0;
        let bits = (needles.lengths.len() * FILTER_BITS_PER_NEEDLE).next_power_of_two().max(FEWEST_FILTER_BITS);
        needles.shift = u64::BITS - bits.trailing_zeros();
        let mut filter = vec![0; bits / 64];
        for first_word in needles.lengths.keys() {
            for offset in 0..STRIDE {
                let bit = needles.filter_bit(first_word >> (8 * offset));
                filter[bit / 64] |= 1 << (bit % 64);
            }
        }
        Needles { filter, ..needles }
    }
}

impl Needles {
    pub fn builder() -> NeedlesBuilder {
        NeedlesBuilder::default()
    }

    pub fn is_empty(&self) -> bool {
        self.needles.is_empty() && self.short.is_empty()
    }

    pub(super) fn short(&self) -> &ShortNeedles {
        &self.short
    }

    /// Reports every occurrence that its needle's scope admits, also of one needle inside another.
    pub fn find(&self, text: &str, mut found: impl FnMut(Span, Needle)) -> Result<(), Limit> {
        self.short.find(text, &mut found);
        self.find_long(text, found)
    }

    /// Reports the occurrences that have a line break or an escape in them, whatever became of the secret's own.
    pub fn find_wrapped(&self, text: &str, mut found: impl FnMut(Span, Needle)) -> Result<(), Limit> {
        let is_broken = |text: &str| memchr::memchr2(b'\n', b'\\', text.as_bytes()).is_some();
        if !is_broken(text.trim_ascii_end()) {
            return Ok(());
        }
        let skeleton = Skeleton::of(text);
        self.find_in_any_scope(&skeleton.text, |span, needle| {
            let span = skeleton.raw_span(span);
            let is_traced = needle.form != NeedleForm::KeyLine && needle.tracing.scope >= TraceScope::Word;
            if is_traced && is_broken(&text[span.clone()]) {
                found(span, needle);
            }
        })
    }

    /// As [`Self::find`], for the needles of eight bytes or more, in the order of their starts.
    pub fn find_long(&self, text: &str, mut found: impl FnMut(Span, Needle)) -> Result<(), Limit> {
        self.find_in_any_scope(text, |span, needle| {
            if needle.form != NeedleForm::Skeleton && scope::admits(needle.tracing.scope, text, &span) {
                found(span, needle);
            }
        })
    }

    fn find_in_any_scope(&self, text: &str, mut found: impl FnMut(Span, Needle)) -> Result<(), Limit> {
        if self.needles.is_empty() {
            return Ok(());
        }
        let bytes = text.as_bytes();
        let mut work_left = limits::tracing_work(bytes.len());
        let mut previous = 0..0;
        for start in (PossibleStarts { needles: self, bytes, next_probe: 0, pending: 0..0 }) {
            let Some(lengths) = self.lengths.get(&word(&bytes[start..])) else { continue };
            for &length in lengths.iter().take_while(|&&length| start + length <= bytes.len()) {
                let span = start..start + length;
                let overlaps_itself = start < previous.end && length == previous.len();
                let may_match = !overlaps_itself && self.outlines.contains(&Outline::of(&bytes[span.clone()]));
                work_left = work_left.checked_sub(if may_match { length } else { 1 }).ok_or(Limit::Tracing)?;
                if may_match && let Some(&needle) = text.get(span.clone()).and_then(|text| self.needles.get(text)) {
                    previous = span.clone();
                    found(span, needle);
                }
            }
        }
        Ok(())
    }

    /// The bit for the first five bytes of `word`.
    #[inline]
    fn filter_bit(&self, word: u64) -> usize {
        let probe = word << (8 * (WORD_BYTES - PROBE_BYTES));
        (probe.wrapping_mul(HASH_MULTIPLIER) >> self.shift) as usize
    }

    /// How many bytes come before the first probe that passes the filter, or that has no whole word left to look at.
    /// Every byte of a state comes through this loop, which is fastest as a function of its own.
    #[inline(never)]
    fn ruled_out(&self, bytes: &[u8]) -> usize {
        let mut rest = bytes;
        while let Some(word) = rest.first_chunk::<WORD_BYTES>() {
            let bit = self.filter_bit(u64::from_le_bytes(*word));
            if self.filter[bit / 64] & (1 << (bit % 64)) != 0 {
                break;
            }
            rest = &rest[STRIDE..];
        }
        bytes.len() - rest.len()
    }
}

/// The positions at which the filter says that a needle may start.
struct PossibleStarts<'a> {
    needles: &'a Needles,
    bytes: &'a [u8],
    next_probe: usize,
    pending: Span,
}

impl Iterator for PossibleStarts<'_> {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        if self.pending.is_empty() {
            let probe = self.next_probe + self.needles.ruled_out(self.bytes.get(self.next_probe..).unwrap_or_default());
            self.next_probe = probe + STRIDE;
            let starts_end = (self.bytes.len() + 1).saturating_sub(WORD_BYTES);
            self.pending = probe.saturating_sub(STRIDE - 1)..starts_end.min(probe + 1);
        }
        self.pending.next()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn needles(texts: &[&str]) -> Needles {
        let mut needles = Needles::builder();
        for (secret, text) in (0..).zip(texts) {
            needles.add(Plaintext::new(text), Needle { secret, form: NeedleForm::Spelling, tracing: Tracing::CERTAIN });
        }
        needles.build()
    }

    #[test]
    fn finds_needles_inside_each_other() {
        let mut found = Vec::new();
        needles(&["abcdefgh", "abcdefghij", "cdefghij"])
            .find("é abcdefghij", |span, needle| found.push((span, needle.secret)))
            .unwrap();
        assert_eq!(found, [(3..11, 0), (3..13, 1), (5..13, 2)]);
    }

    #[test]
    fn finds_the_shortest_needle_at_any_offset() {
        for (before, after) in (0..9).flat_map(|before| (0..5).map(move |after| (before, after))) {
            let mut found = Vec::new();
            needles(&["abcdefgh"])
                .find(&format!("{}abcdefgh{}", ".".repeat(before), ".".repeat(after)), |span, _| found.push(span.start))
                .unwrap();
            assert_eq!(found, [before]);
        }
    }

    #[test]
    fn gives_up_on_a_repetitive_text() {
        let needle = format!("{0}b{0}", "a".repeat(5_000));
        assert_eq!(needles(&[&needle]).find(&"a".repeat(50_000), |_, _| ()), Err(Limit::Tracing));
    }
}
