//! What the first pass has learned that holds in every document. States repeat their attribute names,
//! provider addresses, policies and private data thousands of times.

use rustc_hash::FxHashMap;

use super::hit::Slice;
use super::{Detection, Place, Reading, ReadingId};
use crate::codec::Layer;
use crate::rules::names::{NameClass, Vocabulary};

const NAMES: usize = 1 << 15;
const LONGEST_NAME: usize = 80;
const BARREN_BYTES: usize = 4 << 20;
const LONGEST_BARREN: usize = 1 << 14;
/// Roughly what an entry costs beside its text.
const ENTRY_BYTES: usize = 64;

#[derive(Clone, Copy)]
pub struct KeyInfo {
    pub class: NameClass,
    /// `value` and the like, whose name is in a sibling.
    pub holds_value: bool,
    pub holds_ciphertext: bool,
}

#[derive(Default)]
pub struct Memory {
    keys: FxHashMap<Box<str>, KeyInfo>,
    /// JSON strings with no evidence in them, and what they decode to, which the second pass still searches.
    /// Parents count from the first of those readings, and outermost spans from the string's start.
    barren: FxHashMap<Box<str>, Box<[Reading]>>,
    barren_bytes: usize,
}

impl Memory {
    #[inline]
    pub fn key(&mut self, key: &str, names: &Vocabulary) -> KeyInfo {
        self.keys.get(key).copied().unwrap_or_else(|| self.learn_key(key, names))
    }

    fn learn_key(&mut self, key: &str, names: &Vocabulary) -> KeyInfo {
        let info = KeyInfo {
            class: names.classify(key),
            holds_value: names.value_keys.iter().any(|known| known == key),
            holds_ciphertext: names.ciphertext.iter().any(|start| key.starts_with(start.as_str())),
        };
        if self.keys.len() >= NAMES {
            self.keys.clear();
        }
        if key.len() < LONGEST_NAME {
            self.keys.insert(key.into(), info);
        }
        info
    }

    /// If `raw` is known to be barren, adds its readings to `found` and returns their size.
    #[inline]
    pub fn replay(&self, raw: Slice, place: Place, found: &mut Detection) -> Option<usize> {
        let (readings, first) = (self.barren.get(raw.text)?, found.readings.len() as ReadingId);
        found.readings.extend(
            readings.iter().map(|reading| moved(reading, place, |parent| parent + first, |at| at + raw.offset)),
        );
        Some(readings.iter().map(|reading| reading.text.expose().len()).sum())
    }

    /// `first` is the index of the first reading that came from `raw`.
    pub fn remember_barren(&mut self, raw: Slice, found: &Detection, first: usize) {
        let readings = &found.readings[first..];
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
