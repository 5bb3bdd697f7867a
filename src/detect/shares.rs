//! Splits the first pass over a large state between the cores. The result is the same as on one.

use std::ops::Range;

use super::{Detection, Detector, Place, ReadingId};
use crate::codec::tree::NodeId;
use crate::document::Document;
use crate::rules::Rules;
use crate::{limits, threads};

/// Some of a document's values, and how much may be decoded from them.
pub struct Share {
    /// In each part. No object lies partly inside.
    pub nodes: Range<NodeId>,
    pub decoding_budget: usize,
}

impl Share {
    pub fn whole(document: &Document) -> Self {
        let input_bytes = document.parts.iter().map(|part| part.tree.text().len()).sum();
        Self { nodes: 0..NodeId::MAX, decoding_budget: limits::expansion_bytes(input_bytes) }
    }
}

/// Returns the places of generated values, or `None` if `found` is unchanged and one thread must do the work.
pub fn first_pass(document: &Document, rules: &'static Rules, found: &mut Detection) -> Option<Vec<Place>> {
    let [part] = &document.parts[..] else { return None };
    let (bytes, objects) = (part.tree.text().len(), &part.objects);
    if !threads::is_worth_sharing(bytes) || objects.is_empty() {
        return None;
    }
    let first_node = |object: usize| match objects.get(object) {
        _ if object == 0 => 0,
        Some(object) => object.value,
        None => NodeId::MAX,
    };
    let budget_per_object = Share::whole(document).decoding_budget / objects.len();
    let results = threads::in_shares(bytes, objects.len(), |objects| {
        let nodes = first_node(objects.start)..first_node(objects.end);
        let share = Share { nodes, decoding_budget: budget_per_object * objects.len() };
        let mut of_share = Detection::default();
        (Detector::new(rules).first_pass(document, &share, &mut of_share), of_share)
    });
    // One share may need more than its part of the budget.
    if results.iter().any(|(_, of_share)| !of_share.limits.is_empty()) {
        return None;
    }
    found.readings.reserve(results.iter().map(|(_, of_share)| of_share.readings.len()).sum());
    let mut all_generated = Vec::new();
    for (generated, of_share) in results {
        all_generated.extend(generated);
        append(found, of_share);
    }
    Some(all_generated)
}

fn append(found: &mut Detection, Detection { secrets, mut hits, mut readings, .. }: Detection) {
    let secret_ids = found.secrets.absorb(secrets);
    let earlier_readings = found.readings.len() as ReadingId;
    for hit in &mut hits {
        hit.secret = secret_ids[hit.secret as usize];
        hit.reading = hit.reading.map(|id| id + earlier_readings);
    }
    for reading in &mut readings {
        reading.parent = reading.parent.map(|id| id + earlier_readings);
    }
    found.hits.append(&mut hits);
    found.readings.append(&mut readings);
}
