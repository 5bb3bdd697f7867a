//! Reduces the hits in each place to one report for each innermost secret.

use rustc_hash::FxHashMap;

use super::{Detection, Evidence, Hit, Reading, ReadingId, SecretId, Secrets};
use crate::codec::Span;
use crate::rules::FindingKind;

/// Sorts the hits into document order, and decides which of them are reported.
pub fn run(found: &mut Detection) {
    found.hits.sort_by_key(|hit| hit.place);
    for hits in found.hits.chunk_by_mut(|a, b| a.place == b.place).filter(|hits| hits.len() > 1) {
        hide_wrappers(hits, &found.readings);
        hide_copied_containers(hits, &found.secrets);
        keep_strongest_evidence(hits);
        apply_attribute_rule(hits);
    }
}

/// A stretch of one text that holds a credential.
struct Occupied {
    reading: Option<ReadingId>,
    span: Span,
    secret: SecretId,
    /// The credential lies in what this stretch decodes to, rather than in the stretch itself.
    is_encoded: bool,
}

impl Occupied {
    /// True if this is another secret that lies inside `hit`. It must start inside `hit`.
    fn is_wrapped_by(&self, hit: &Hit) -> bool {
        // Of two secrets over the same text, the one that was found first is the key without its armour.
        let is_smaller = self.is_encoded || self.span.len() < hit.span.len() || self.secret < hit.secret;
        self.secret != hit.secret && self.span.end <= hit.span.end && is_smaller
    }
}

/// Where each credential lies, in its own reading and in each text around that, in order of reading and start.
fn occupied_stretches(hits: &[Hit], readings: &[Reading]) -> Vec<Occupied> {
    let mut stretches = Vec::new();
    for hit in hits.iter().filter(|hit| hit.kind.severity.is_secret()) {
        let secret = hit.secret;
        stretches.push(Occupied { reading: hit.reading, span: hit.span.clone(), secret, is_encoded: false });
        for reading in hit.layers(readings) {
            let span = reading.layer.span.clone();
            stretches.push(Occupied { reading: reading.parent, span, secret, is_encoded: true });
        }
    }
    stretches.sort_by_key(|stretch| (stretch.reading, stretch.span.start));
    stretches
}

/// A marked document or a connection string is reported as the secrets inside it.
fn hide_wrappers(hits: &mut [Hit], readings: &[Reading]) {
    let stretches = occupied_stretches(hits, readings);
    let has_credential = !stretches.is_empty();
    let has_whole_value = hits.iter().any(|hit| hit.whole);
    for hit in hits.iter_mut() {
        let first =
            stretches.partition_point(|other| (other.reading, other.span.start) < (hit.reading, hit.span.start));
        hit.wraps = stretches[first..]
            .iter()
            .take_while(|other| other.reading == hit.reading && other.span.start < hit.span.end)
            .any(|other| other.is_wrapped_by(hit));
        let is_part_of_whole = has_whole_value && !hit.whole && hit.evidence == Evidence::Copy;
        hit.reported = !hit.wraps && (hit.kind.severity.is_secret() || !(has_credential || is_part_of_whole));
    }
    // A place with hits must never go unreported.
    if !hits.iter().any(|hit| hit.reported) {
        for hit in hits {
            hit.reported = true;
        }
    }
}

/// A copy of a marked document and the secret inside it may have been found under different ways of undoing escapes.
fn hide_copied_containers(hits: &mut [Hit], secrets: &Secrets) {
    let is_copied_container = |hit: &Hit| hit.evidence == Evidence::Copy && secrets.get(hit.secret).is_container;
    if hits.iter().any(|hit| hit.is_credential() && !is_copied_container(hit)) {
        for hit in hits.iter_mut().filter(|hit| is_copied_container(hit)) {
            hit.reported = false;
        }
    }
}

fn keep_strongest_evidence(hits: &mut [Hit]) {
    let mut strongest = FxHashMap::<SecretId, usize>::default();
    for (index, hit) in hits.iter().enumerate().filter(|(_, hit)| hit.reported) {
        let chosen = strongest.entry(hit.secret).or_insert(index);
        if hit.evidence > hits[*chosen].evidence {
            *chosen = index;
        }
    }
    for (index, hit) in hits.iter_mut().enumerate() {
        hit.reported = strongest.get(&hit.secret) == Some(&index);
    }
}

/// The attribute's own rule has the remedy that fits this place, so the secrets inside the value are reported under it.
fn apply_attribute_rule(hits: &mut [Hit]) {
    let Some(whole) = hits.iter().find(|hit| hit.whole).cloned() else { return };
    let is_secret_rule = whole.evidence == Evidence::Rule && whole.kind.severity.is_secret();
    for hit in hits {
        hit.rule = whole.rule;
        if is_secret_rule && hit.reported {
            hit.kind = FindingKind { severity: hit.kind.severity.max(whole.kind.severity), ..whole.kind };
            hit.evidence = Evidence::Rule;
        }
    }
}
