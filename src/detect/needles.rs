//! Finds any of a set of strings in text. Unlike an automaton it costs next to nothing to build, whether for
//! the dozen secrets of a small state or for 50,000 long keys.

use rustc_hash::{FxHashMap, FxHashSet};

use super::SecretId;
use crate::codec::Span;
use crate::limits::Limit;
use crate::plaintext::Plaintext;

pub const SHORTEST: usize = 8;
const STRIDE: usize = 4;

#[derive(Clone, Copy)]
pub struct Needle {
    pub secret: SecretId,
    /// One line of a key, rather than all of a secret.
    pub is_line: bool,
}

#[derive(Default)]
pub struct Needles {
    /// A bit for the hash of the five bytes at each of a needle's first four offsets. Wherever a needle starts,
    /// one of those lies at a multiple of four, so only every fourth position is looked at.
    filter: Vec<u64>,
    shift: u32,
    lengths: FxHashMap<u64, Vec<usize>>,
    /// First bytes, length and last bytes, which spare most comparisons of whole needles.
    outlines: FxHashSet<(u64, usize, u64)>,
    needles: FxHashMap<Plaintext, Needle>,
}

fn word(bytes: &[u8]) -> u64 {
    bytes.first_chunk().map_or(0, |chunk| u64::from_le_bytes(*chunk))
}

/// The positions at which a needle may start.
struct Starts<'a> {
    needles: &'a Needles,
    bytes: &'a [u8],
    next_probe: usize,
    pending: Span,
}

impl Iterator for Starts<'_> {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        if self.pending.is_empty() {
            let (needles, mut probe) = (self.needles, self.next_probe);
            let may_cover = |gram: u64| {
                let bit = needles.bit(gram);
                needles.filter[bit / 64] & (1 << (bit % 64)) != 0
            };
            while self.bytes.get(probe..probe + 8).is_some_and(|gram| !may_cover(word(gram))) {
                probe += STRIDE;
            }
            // The last few positions are not filtered.
            self.next_probe = probe + STRIDE;
            self.pending =
                probe.saturating_sub(STRIDE - 1)..(probe + 1).min((self.bytes.len() + 1).saturating_sub(SHORTEST));
        }
        self.pending.next()
    }
}

impl Needles {
    /// Of needles with the same text, the first counts.
    pub fn new(needles: impl IntoIterator<Item = (Plaintext, Needle)>) -> Self {
        let mut set = Self::default();
        for (text, needle) in needles.into_iter().filter(|(text, _)| text.expose().len() >= SHORTEST) {
            let bytes = text.expose().as_bytes();
            let lengths = set.lengths.entry(word(bytes)).or_default();
            if let Err(at) = lengths.binary_search(&bytes.len()) {
                lengths.insert(at, bytes.len());
            }
            set.outlines.insert((word(bytes), bytes.len(), word(&bytes[bytes.len() - SHORTEST..])));
            set.needles.entry(text).or_insert(needle);
        }
        let bits = (set.lengths.len() * 256).next_power_of_two().max(1 << 15);
        (set.shift, set.filter) = (64 - bits.trailing_zeros(), vec![0; bits / 64]);
        for bit in set
            .lengths
            .keys()
            .flat_map(|&head| (0..STRIDE).map(move |offset| head >> (8 * offset)))
            .map(|gram| set.bit(gram))
            .collect::<Vec<_>>()
        {
            set.filter[bit / 64] |= 1 << (bit % 64);
        }
        set
    }

    pub fn is_empty(&self) -> bool {
        self.needles.is_empty()
    }

    #[inline]
    fn bit(&self, gram: u64) -> usize {
        ((gram << 24).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> self.shift) as usize
    }

    /// Reports every occurrence, also of one needle inside another, in order of their starts.
    pub fn find(&self, text: &str, mut found: impl FnMut(Span, Needle)) -> Result<(), Limit> {
        if self.is_empty() {
            return Ok(());
        }
        let bytes = text.as_bytes();
        let (mut budget, mut previous) = (bytes.len() * 256 + (1 << 20), 0..0);
        let starts = Starts { needles: self, bytes, next_probe: 0, pending: 0..0 };
        for at in starts {
            let head = word(&bytes[at..]);
            for &length in
                self.lengths.get(&head).into_iter().flatten().take_while(|&&length| at + length <= bytes.len())
            {
                let overlaps_itself = at < previous.end && length == previous.len();
                let outlined =
                    !overlaps_itself && self.outlines.contains(&(head, length, word(&bytes[at + length - SHORTEST..])));
                budget = budget.checked_sub(if outlined { length } else { 1 }).ok_or(Limit::Tracing)?;
                if let Some(&needle) = outlined.then(|| self.needles.get(text.get(at..at + length)?)).flatten() {
                    previous = at..at + length;
                    found(previous.clone(), needle);
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn needles(texts: &[&str]) -> Needles {
        Needles::new((0..).zip(texts).map(|(secret, text)| (Plaintext::new(text), Needle { secret, is_line: false })))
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
