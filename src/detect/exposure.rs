//! Which of a plan's secrets it would store for the first time.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Detection, SecretId};
use crate::codec::tree::NodeId;
use crate::document::{Document, Object, Part, Role, address};
use crate::rules::names::{NameClass, Vocabulary};

/// The secrets on one side of a change, by attribute. List indexes are left out, since elements shift.
type Side = FxHashMap<NodeId, FxHashMap<String, Vec<(usize, SecretId)>>>;

pub fn mark_new(document: &Document, names: &Vocabulary, found: &mut Detection) {
    let part = document.main();
    let (mut before, mut after, mut new) = (Side::default(), Side::default(), Vec::new());
    let is_credential = |hit: &super::Hit| hit.reported && hit.kind.severity.is_secret();
    for (index, hit) in found.hits.iter().enumerate().filter(|(_, hit)| is_credential(hit) && hit.place.part == 0) {
        let Some((object, change)) = part.owner(hit.place.node).and_then(|object| Some((object, object.change?)))
        else {
            continue;
        };
        let side = match object.role {
            // In the address or the import id.
            _ if !part.tree.value(object.value).contains(hit.place.node) => {
                new.extend((is_import(part, object) || object.actions(&part.tree).eq(["create"])).then_some(index));
                continue;
            }
            Role::After | Role::DriftAfter => &mut after,
            _ if is_import(part, object) => continue,
            _ => &mut before,
        };
        side.entry(change)
            .or_default()
            .entry(address::without_indexes(&part.attribute(hit.place.node)))
            .or_default()
            .push((index, hit.secret));
    }
    for (change, attribute, now) in
        after.iter().flat_map(|(change, side)| side.iter().map(move |(attribute, now)| (change, attribute, now)))
    {
        let then = before.get(change).and_then(|side| side.get(attribute)).map_or(&[][..], Vec::as_slice);
        let old: FxHashSet<_> = then.iter().map(|(_, secret)| secret).collect();
        // As many secrets as before, under the same names, is a rotation.
        let label = |index: &usize| label(part, found, &found.hits[*index], names);
        let labels: FxHashSet<_> = then.iter().map(|(index, _)| label(index)).collect();
        new.extend(
            now.iter()
                .filter(|(index, secret)| !old.contains(secret) && !labels.contains(&label(index)))
                .map(|(index, _)| index),
        );
        if now.len() > then.len() {
            let added: Vec<_> = now.iter().filter(|(_, secret)| !old.contains(secret)).collect();
            new.extend(
                if added.is_empty() { now[then.len()..].iter().collect() } else { added }
                    .into_iter()
                    .map(|(index, _)| index),
            );
        }
    }
    new.into_iter().for_each(|index| found.hits[index].new = true);
    let creates = part
        .objects
        .iter()
        .any(|object| object.subject.type_name().is_some() && object.actions(&part.tree).eq(["create"]));
    for remark in found.remarks.iter_mut().filter(|remark| remark.pending) {
        let (object, attribute) = (&part.objects[remark.object], address::without_indexes(&remark.attribute));
        let mut earlier = object.change.and_then(|change| before.get(&change)).into_iter().flat_map(|side| side.keys());
        // A data source read during apply has no "before" even if it is in the state today.
        let is_reread = object.actions(&part.tree).eq(["read"]) && !creates;
        remark.new = !is_reread
            && !earlier.any(|known| {
                known
                    .strip_prefix(&attribute)
                    .is_some_and(|rest| attribute.is_empty() || rest.is_empty() || rest.starts_with(['.', '[']))
            });
    }
    mark_new_data_sources(document, found);
}

/// The secret-like name just before a secret that is part of a larger text.
fn label<'a>(part: &'a Part, found: &'a Detection, hit: &super::Hit, names: &Vocabulary) -> Option<&'a str> {
    let (mut reading, mut start) = (hit.reading, hit.span.start);
    while let Some(inner) = reading.map(|id| &found.readings[id as usize]).filter(|_| start == 0) {
        (reading, start) = (inner.parent, inner.layer.span.start);
    }
    let (text, floor) = reading
        .map_or((part.tree.text(), part.tree.value(hit.place.node).token().start as usize), |id| {
            (found.readings[id as usize].text.expose(), 0)
        });
    let before = text.get(text.floor_char_boundary(start.saturating_sub(100)).max(floor)..start)?;
    let words = before
        .rsplit(|character: char| !character.is_alphanumeric() && !"_-.".contains(character))
        .filter(|word| !word.is_empty());
    words.take(3).find(|word| names.classify(word) > NameClass::Neutral)
}

fn is_import(part: &Part, object: &Object) -> bool {
    object.change.is_some_and(|change| part.tree.value(change).get("importing").is_some())
}

/// A data source read while planning is in no change. Only a saved plan, which has the state from before, shows that it is new.
fn mark_new_data_sources(document: &Document, found: &mut Detection) {
    if !document.parts.iter().any(|part| part.member.as_deref() == Some("tfstate-prev")) {
        return;
    }
    let known: FxHashSet<_> = document
        .parts
        .iter()
        .flat_map(|part| {
            part.objects.iter().filter(|object| object.role == Role::Previous).map(|object| part.address(object))
        })
        .collect();
    for hit in &mut found.hits {
        let part = &document.parts[hit.place.part as usize];
        let is_data = |object: &&Object| {
            object.role == Role::Prior && object.subject.type_name().is_some_and(|name| name.starts_with("data."))
        };
        hit.new |=
            part.owner(hit.place.node).filter(is_data).is_some_and(|object| !known.contains(&part.address(object)));
    }
}
