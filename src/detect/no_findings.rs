//! Remembers the strings in which nothing was found. States repeat their provider addresses, policies and private
//! data thousands of times.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::recorder::Recorder;
use super::slice::Slice;
use super::{Reading, ReadingId};

const CACHE_BYTES: usize = 1 << 20;
const LARGEST_ENTRY_BYTES: usize = 1 << 14;
/// Roughly what a string or a reading costs beside its text.
const OVERHEAD_BYTES: usize = 64;
const RECENT_SLOTS: usize = 1 << 12;

pub struct NoFindingsCache {
    strings: FxHashMap<Box<str>, CachedReadings>,
    bytes: usize,
    /// The hashes of the latest strings. Each hash has one slot, which it takes over from any other.
    recent: Vec<u32>,
}

impl Default for NoFindingsCache {
    fn default() -> Self {
        Self { strings: FxHashMap::default(), bytes: 0, recent: vec![0; RECENT_SLOTS] }
    }
}

/// What a string decodes to. The second pass still searches that for copies.
struct CachedReadings {
    readings: Box<[Reading]>,
    /// The id that the first reading had, and the offset that the string had, where they were decoded.
    first_id: ReadingId,
    offset: usize,
}

impl NoFindingsCache {
    /// Notes `text`, and returns true if it was probably met a short while ago. Only such a string is worth caching:
    /// most others are ids that never come again, and would crowd out the rest.
    #[inline]
    pub fn meet(&mut self, text: &str) -> bool {
        let hash = FxBuildHasher.hash_one(text);
        let upper_half = (hash >> u32::BITS) as u32;
        std::mem::replace(&mut self.recent[hash as usize % RECENT_SLOTS], upper_half) == upper_half
    }

    /// If nothing was found in a string equal to `raw`, records the readings of `raw` and returns true.
    #[inline]
    pub fn replay(&self, raw: Slice, recorder: &mut Recorder) -> bool {
        let Some(cached) = self.strings.get(raw.text) else { return false };
        let first_id = recorder.readings().len() as ReadingId;
        for reading in &cached.readings {
            let mut reading = Reading { place: raw.place, ..reading.clone() };
            if let Some(parent) = &mut reading.parent {
                *parent = *parent - cached.first_id + first_id;
            } else {
                let start = reading.layer.span.start - cached.offset + raw.offset;
                reading.layer.span = start..start + reading.layer.span.len();
            }
            recorder.add_cached_reading(reading);
        }
        true
    }

    /// Notes that nothing was found in `raw`. The readings from `first_reading` on came from it.
    pub fn insert(&mut self, raw: Slice, all_readings: &[Reading], first_reading: usize) {
        let readings = &all_readings[first_reading..];
        let text_bytes: usize = readings.iter().map(|reading| reading.text.expose().len()).sum();
        let bytes = raw.text.len() + text_bytes + (1 + readings.len()) * OVERHEAD_BYTES;
        if bytes > LARGEST_ENTRY_BYTES {
            return;
        }
        if self.bytes + bytes > CACHE_BYTES {
            self.strings.clear();
            self.bytes = 0;
        }
        self.bytes += bytes;
        let cached =
            CachedReadings { readings: readings.into(), first_id: first_reading as ReadingId, offset: raw.offset };
        self.strings.insert(raw.text.into(), cached);
    }
}
