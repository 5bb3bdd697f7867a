//! Adds hits and readings to a detection, and keeps all that is decoded within the expansion limit.

use super::classify::{Backing, Rating, is_like_a_sample, is_like_an_example};
use super::slice::Slice;
use super::{Detection, Evidence, Hit, Reading, ReadingId};
use crate::codec::Decoding;
use crate::limits::Limit;
use crate::rules::FindingKind;

pub struct Recorder<'a> {
    found: &'a mut Detection,
    /// How many more bytes may be decoded.
    budget: usize,
    /// Set while text is searched that explains a setting, rather than making one.
    pub explanation: Option<Explanation>,
}

#[derive(Clone, Copy)]
pub enum Explanation {
    /// A variable's description shows how to set it.
    Description,
    Comment,
}

impl<'a> Recorder<'a> {
    pub fn new(found: &'a mut Detection, budget: usize) -> Self {
        Self { found, budget, explanation: None }
    }

    pub fn hits(&self) -> &[Hit] {
        &self.found.hits
    }

    /// True if a hit from the one at `first` on is more than `low`.
    pub fn has_secret_from(&self, first: usize) -> bool {
        self.found.hits[first..].iter().any(|hit| hit.kind.severity.is_secret())
    }

    pub fn readings(&self) -> &[Reading] {
        &self.found.readings
    }

    /// Records `slice` as a secret.
    pub fn add_hit(&mut self, slice: Slice, kind: FindingKind, evidence: Evidence) -> &mut Hit {
        let is_example = match self.explanation {
            Some(Explanation::Description) => evidence == Evidence::Name && is_like_an_example(slice.text),
            Some(Explanation::Comment) => is_like_a_sample(slice.text),
            None => false,
        };
        let kind = if is_example { Rating::Harmless.applied_to(kind) } else { kind };
        let secret = self.found.secrets.add(slice.text, kind, evidence);
        if is_example {
            // Someone may have used the example, so its copies are still hidden.
            self.found.secrets.back(secret, Backing::Marked);
        }
        self.found.hits.push_mut(slice.hit(secret, kind, evidence))
    }

    /// Records `slices` as one private key, which is the same secret however it is wrapped, indented or escaped.
    pub fn add_key(&mut self, slices: &[Slice], lines: &[&str], kind: FindingKind) {
        let secret = self.found.secrets.add(&lines.concat(), kind, Evidence::Content);
        self.found.secrets.set_lines(secret, lines);
        self.found.hits.extend(slices.iter().map(|slice| slice.hit(secret, kind, Evidence::Content)));
    }

    /// Records `slice` as a value that is rewritten whole. The hits from `first_inner` on lie inside it.
    pub fn add_whole_value(
        &mut self,
        slice: Slice,
        kind: FindingKind,
        evidence: Evidence,
        first_inner: usize,
    ) -> &mut Hit {
        // A private key's secret leaves out its armour. A value that is just that key is the same secret.
        let is_same = |hit: &&Hit| hit.reading == slice.reading && hit.span == slice.span();
        let secret = match self.found.hits[first_inner..].iter().find(is_same) {
            Some(hit) => hit.secret,
            None => self.found.secrets.add(slice.text, kind, evidence),
        };
        self.found.secrets.strengthen(secret, kind, evidence);
        if self.found.hits[first_inner..].iter().any(|inner| inner.secret != secret) {
            self.found.secrets.set_container(secret);
        }
        self.found.hits.push_mut(Hit { whole: true, ..slice.hit(secret, kind, evidence) })
    }

    /// Notes who says that the secret of the latest hit is sensitive.
    pub fn back_last_hit(&mut self, backing: Backing) {
        if let Some(hit) = self.found.hits.last() {
            self.found.secrets.back(hit.secret, backing);
        }
    }

    /// Records `text` as a value whose copies are hidden, although it gets no hit where it stands.
    pub fn add_marked_text(&mut self, text: &str, kind: FindingKind, evidence: Evidence) {
        let secret = self.found.secrets.add(text, kind, evidence);
        self.found.secrets.back(secret, Backing::Marked);
    }

    /// Records `text` as the secret part of the latest hit, so that a copy of it alone is hidden too.
    pub fn add_part_of_last_hit(&mut self, text: &str) {
        if let Some(whole) = self.found.hits.last() {
            let part = self.found.secrets.add(text, Rating::Harmless.applied_to(whole.kind), Evidence::Copy);
            self.found.secrets.set_part(part);
        }
    }

    pub fn set_kind(&mut self, hit: usize, kind: FindingKind) {
        self.found.hits[hit].kind = kind;
    }

    /// Records `text` as what `encoded` decodes to, and returns all of it as a slice. `None` past the limit.
    pub fn add_reading<'t>(&mut self, encoded: Slice, decoding: Decoding, text: &'t str) -> Option<Slice<'t>> {
        self.spend(text.len() + size_of::<Reading>());
        if self.is_exhausted() {
            return None;
        }
        let reading = Some(self.found.readings.len() as ReadingId);
        self.found.readings.push(encoded.decoded_to(decoding, text));
        Some(Slice {
            text,
            reading,
            offset: 0,
            place: encoded.place,
            depth: encoded.depth,
            is_source: encoded.is_source,
        })
    }

    /// Records a reading that was decoded earlier, from an equal string.
    pub fn add_cached_reading(&mut self, reading: Reading) {
        self.spend(reading.text.expose().len());
        self.found.readings.push(reading);
    }

    fn spend(&mut self, bytes: usize) {
        self.budget = self.budget.saturating_sub(bytes);
        if self.is_exhausted() {
            self.note_limit(Limit::Expansion);
        }
    }

    pub fn is_exhausted(&self) -> bool {
        self.budget == 0
    }

    pub fn note_limit(&mut self, limit: Limit) {
        self.found.note_limit(limit);
    }

    pub fn has_reached_a_limit(&self) -> bool {
        !self.found.limits.is_empty()
    }
}
