//! One search for every literal that makes a closer look at a text worthwhile.
//!
//! Most values are a few dozen bytes and hold no keyword. A table of each keyword's first four bytes rules those out,
//! and takes no time to build. With `aho-corasick` in its place, a scan of the benchmark's small state ran 15% more
//! instructions, and one of its large states 3% more. The small state is what a hook waits for.

use super::ContentRule;
use super::built_in::Staged;

pub const SHORTEST_KEYWORD: usize = 3;
const TABLE_BITS: u32 = 14;
const FILTER_BITS: u32 = 15;
const HEAD_BYTES: usize = size_of::<u64>();
/// Setting this bit turns a capital into lower case. It changes other bytes too, so a match must be confirmed.
const LOWER_CASE_BIT: u8 = 0x20;
/// 2³² divided by the golden ratio, which spreads the bits of what it multiplies.
const HASH_MULTIPLIER: u32 = 0x9e37_79b1;

#[derive(Clone, Copy)]
pub enum Keyword {
    Rule(&'static ContentRule),
    /// Part of a secret-like name.
    Stem,
    Url,
}

enum Meaning {
    Ready(Keyword),
    Staged(&'static Staged<ContentRule>),
}

struct KnownWord {
    word: &'static str,
    /// The word's first eight bytes in lower case, and which of those bytes it has.
    head: u64,
    head_mask: u64,
    meaning: Meaning,
}

pub struct Keywords {
    /// For the hash of four bytes, whether a word may start with them.
    filter: Box<[bool; 1 << FILTER_BITS]>,
    /// For the hash of three bytes, the index of the group of words that may start with them.
    table: Box<[u16; 1 << TABLE_BITS]>,
    /// The first group is empty, and stands for all bytes that start no word.
    groups: Vec<Vec<KnownWord>>,
}

#[inline]
fn lower_case_head(bytes: &[u8]) -> u64 {
    let head = match bytes.first_chunk() {
        Some(chunk) => u64::from_le_bytes(*chunk),
        None => bytes.iter().rfold(0, |head, &byte| head << 8 | u64::from(byte)),
    };
    head | u64::from_le_bytes([LOWER_CASE_BIT; HEAD_BYTES])
}

/// The hash of the three low bytes, whatever their case.
#[inline]
fn table_index(bytes: u32) -> usize {
    let lower_case = (bytes | u32::from_le_bytes([LOWER_CASE_BIT; 4])) << 8;
    (lower_case.wrapping_mul(HASH_MULTIPLIER) >> (u32::BITS - TABLE_BITS)) as usize
}

/// The hash of all four bytes, whatever their case.
#[inline]
fn filter_index(bytes: u32) -> usize {
    let lower_case = bytes | u32::from_le_bytes([LOWER_CASE_BIT; 4]);
    (lower_case.wrapping_mul(HASH_MULTIPLIER) >> (u32::BITS - FILTER_BITS)) as usize
}

impl Keywords {
    pub(super) fn new(
        user_rules: &'static [ContentRule],
        built_in: impl Iterator<Item = &'static Staged<ContentRule>>,
        stems: &'static [String],
    ) -> Self {
        let mut keywords = Self {
            filter: Box::new([false; 1 << FILTER_BITS]),
            table: Box::new([0; 1 << TABLE_BITS]),
            groups: vec![Vec::new()],
        };
        for stem in stems {
            keywords.add(stem, Meaning::Ready(Keyword::Stem));
        }
        keywords.add("://", Meaning::Ready(Keyword::Url));
        for rule in user_rules {
            for word in &rule.keywords {
                keywords.add(word, Meaning::Ready(Keyword::Rule(rule)));
            }
        }
        for staged in built_in {
            for word in staged.triggers() {
                keywords.add(word, Meaning::Staged(staged));
            }
        }
        keywords
    }

    fn add(&mut self, word: &'static str, meaning: Meaning) {
        let head_mask = u64::MAX >> (8 * (HEAD_BYTES - word.len().clamp(1, HEAD_BYTES)));
        let head = lower_case_head(word.as_bytes()) & head_mask;
        if word.len() > SHORTEST_KEYWORD {
            self.filter[filter_index(head as u32)] = true;
        } else {
            for next_byte in 0..=u32::from(u8::MAX) {
                self.filter[filter_index(head as u32 | next_byte << 24)] = true;
            }
        }
        let group = &mut self.table[table_index(head as u32)];
        if *group == 0 {
            *group = self.groups.len() as u16;
            self.groups.push(Vec::new());
        }
        self.groups[usize::from(*group)].push(KnownWord { word, head, head_mask, meaning });
    }

    /// Calls `found` with the start of each keyword, in order.
    #[inline]
    pub fn find(&self, text: &str, mut found: impl FnMut(usize, Keyword)) {
        let bytes = text.as_bytes();
        let mut start = 0;
        while start + SHORTEST_KEYWORD <= bytes.len() {
            start += self.ruled_out(&bytes[start..]);
            let rest = &bytes[start..];
            let head = lower_case_head(rest);
            let group = &self.groups[usize::from(self.table[table_index(head as u32)])];
            for known in group.iter().filter(|known| head & known.head_mask == known.head) {
                if rest.get(..known.word.len()).is_some_and(|word| word.eq_ignore_ascii_case(known.word.as_bytes())) {
                    let keyword = match known.meaning {
                        Meaning::Ready(keyword) => keyword,
                        Meaning::Staged(staged) => Keyword::Rule(staged.rule()),
                    };
                    found(start, keyword);
                }
            }
            start += 1;
        }
    }

    /// How many bytes come before the first four that may start a word, or else before the last three.
    #[inline]
    fn ruled_out(&self, bytes: &[u8]) -> usize {
        let may_start = |four: &[u8; 4]| self.filter[filter_index(u32::from_le_bytes(*four))];
        bytes.array_windows().position(may_start).unwrap_or(bytes.len() - SHORTEST_KEYWORD)
    }
}
