//! What the first pass has learned that holds in every document. States repeat their attribute names,
//! provider addresses, policies and private data thousands of times.

use std::hash::BuildHasher;

use rustc_hash::FxHashMap;

use super::hit::Slice;
use super::{Detection, Place, Reading, ReadingId};
use crate::codec::Layer;
use crate::rules::names::{NameClass, Vocabulary};

const SLOTS: usize = 1 << 10;
const NAMES: usize = 1 << 15;
const LONGEST_NAME: usize = 80;
const BARREN_BYTES: usize = 1 << 20;
const LONGEST_BARREN: usize = 1 << 14;
/// Roughly what an entry costs beside its text.
const ENTRY_BYTES: usize = 64;

#[derive(Clone, Copy)]
pub struct KeyInfo {
    pub class: NameClass,
    /// `value` and the like, whose name is in a sibling.
    pub holds_value: bool,
    /// `content` and the like, whose path is in a sibling.
    pub holds_content: bool,
    pub is_indirect: bool,
}

/// A text of up to 32 bytes, exactly: its length, and its first and last bytes, which together are all of it.
type Short = (u128, u128, u8);

#[inline]
fn short(text: &str) -> Option<Short> {
    let bytes = text.as_bytes();
    let (first, last) = match (bytes.first_chunk().zip(bytes.last_chunk()), bytes.first_chunk().zip(bytes.last_chunk()))
    {
        _ if bytes.len() > 32 => return None,
        (Some((first, last)), _) => (u128::from_le_bytes(*first), u128::from_le_bytes(*last)),
        (_, Some((first, last))) => (u64::from_le_bytes(*first).into(), u64::from_le_bytes(*last).into()),
        _ => (bytes.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)).into(), 0),
    };
    Some((first, last, bytes.len() as u8))
}

/// One entry a slot, held in place: a look-up touches one cache line, and a collision only forgets.
struct Slots<V>(Vec<Option<(Short, V)>>);

impl<V: Copy> Default for Slots<V> {
    fn default() -> Self {
        Self(vec![None; SLOTS])
    }
}

impl<V: Copy> Slots<V> {
    #[inline]
    fn index((first, last, _): Short) -> usize {
        let mixed = (first ^ last.rotate_left(29)).wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835);
        (mixed >> 100) as usize % SLOTS
    }

    #[inline]
    fn get(&self, key: Short) -> Option<V> {
        self.0[Self::index(key)].filter(|(known, _)| *known == key).map(|(_, value)| value)
    }

    fn set(&mut self, key: Short, value: V) {
        self.0[Self::index(key)] = Some((key, value));
    }
}

#[derive(Default)]
pub struct Memory {
    short_keys: Slots<KeyInfo>,
    keys: FxHashMap<Box<str>, KeyInfo>,
    /// Short strings with no evidence in them and nothing to decode.
    short_barren: Slots<()>,
    /// Other JSON strings with no evidence in them, and what they decode to, which the second pass still searches.
    /// Parents count from the first of those readings, and outermost spans from the string's start.
    barren: FxHashMap<Box<str>, Box<[Reading]>>,
    barren_bytes: usize,
    /// Hashes of strings met once. Most are ids that never come again, and would only crowd out the rest.
    seen: Slots<()>,
}

impl Memory {
    #[inline]
    pub fn key(&mut self, key: &str, names: &Vocabulary) -> KeyInfo {
        short(key).and_then(|short| self.short_keys.get(short)).unwrap_or_else(|| self.learn_key(key, names))
    }

    fn learn_key(&mut self, key: &str, names: &Vocabulary) -> KeyInfo {
        let info = self.keys.get(key).copied().unwrap_or_else(|| {
            let info = KeyInfo {
                class: names.classify(key),
                holds_value: names.value_keys.iter().any(|known| known == key),
                holds_content: names.content_keys.iter().any(|known| known == key),
                is_indirect: names.indirect.iter().any(|start| key.starts_with(start.as_str())),
            };
            if self.keys.len() >= NAMES {
                self.keys.clear();
            }
            self.keys.extend((key.len() < LONGEST_NAME).then(|| (key.into(), info)));
            info
        });
        short(key).into_iter().for_each(|short| self.short_keys.set(short, info));
        info
    }

    /// If `raw` is known to be barren, adds its readings to `found` and returns their size.
    #[inline]
    pub fn replay(&self, raw: Slice, place: Place, found: &mut Detection) -> Option<usize> {
        if short(raw.text).is_some_and(|short| self.short_barren.get(short).is_some()) {
            return Some(0);
        }
        let (readings, first) = (self.barren.get(raw.text)?, found.readings.len() as ReadingId);
        found.readings.extend(
            readings.iter().map(|reading| moved(reading, place, |parent| parent + first, |at| at + raw.offset)),
        );
        Some(readings.iter().map(|reading| reading.text.expose().len()).sum())
    }

    /// `first` is the index of the first reading that came from `raw`.
    pub fn remember_barren(&mut self, raw: Slice, found: &Detection, first: usize) {
        let readings = &found.readings[first..];
        if let Some(short) = short(raw.text).filter(|_| readings.is_empty()) {
            return self.short_barren.set(short, ());
        }
        let hash = (rustc_hash::FxBuildHasher.hash_one(raw.text).into(), 0, 0);
        if self.seen.get(hash).is_none() {
            return self.seen.set(hash, ());
        }
        let bytes = raw.text.len()
            + ENTRY_BYTES
            + readings.iter().map(|reading| reading.text.expose().len() + ENTRY_BYTES).sum::<usize>();
        if bytes > LONGEST_BARREN {
            return;
        }
        if self.barren_bytes + bytes > BARREN_BYTES {
            self.barren.clear();
            self.barren_bytes = 0;
        }
        self.barren_bytes += bytes;
        let relative =
            |reading| moved(reading, Place::default(), |parent| parent - first as ReadingId, |at| at - raw.offset);
        self.barren.insert(raw.text.into(), readings.iter().map(relative).collect());
    }
}

fn moved(
    reading: &Reading,
    place: Place,
    parent: impl Fn(ReadingId) -> ReadingId,
    offset: impl Fn(usize) -> usize,
) -> Reading {
    let Layer { encoding, span } = reading.layer.clone();
    let span = if reading.parent.is_none() { offset(span.start)..offset(span.end) } else { span };
    Reading { place, parent: reading.parent.map(parent), layer: Layer { encoding, span }, text: reading.text.clone() }
}
