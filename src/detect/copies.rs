//! The second pass: every other place from which a known secret can be read or guessed.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rustc_hash::{FxHashMap, FxHashSet};
use sha2::Digest;

use super::hit::Slice;
use super::needles::Needle;
use super::secrets::SHORTEST_KEY_LINE;
use super::shape::{self, Shape};
use super::{Detection, Evidence, Needles, Place, Reading, SecretId, judge};
use crate::codec::tree::Kind as ValueKind;
use crate::codec::{Encoding, Escape, Layer};
use crate::document::{Document, Subject};
use crate::plaintext::Plaintext;
use crate::rules::names::{NameClass, Vocabulary};
use crate::rules::{Rules, general};

/// Fewer significant digits are a port or a size.
const SHORTEST_NUMBER: usize = 6;

pub fn trace(document: &Document, rules: &'static Rules, generated: &[Place], found: &mut Detection) {
    numbers(document, found);
    if found.secrets.credentials().next().is_none() {
        return;
    }
    let names = &rules.names;
    ingredients(document, names, generated, found);
    let needles = needles(found, names);
    let mut digests = Vec::new();
    // Readings made here, by undoing escapes throughout a text, are searched in turn.
    let mut next_reading = 0;
    let first_pass_readings = found.readings.len();
    for (part, tree) in (0..).zip(document.parts.iter().map(|part| &part.tree)) {
        let text = Slice::whole(tree.text(), None);
        for value in tree.root().subtree() {
            let place = Place { part, node: value.id, in_key: false };
            if let Some(key) = value.key_token().filter(|key| key.escape.is_none()) {
                search(&needles, text.part(key.span()), Place { in_key: true, ..place }, names, found);
            }
            if value.kind() == ValueKind::String && value.token().escape.is_none() {
                let slice = text.part(value.token().span());
                search(&needles, slice, place, names, found);
                undo_escapes(slice, place, found);
                digests.extend(as_digest(slice).map(|digest| (place, digest)));
            }
        }
    }
    while let Some(reading) = found.readings.get(next_reading) {
        let (text, place) = (reading.text.clone(), reading.place);
        let slice = Slice::whole(text.expose(), Some(next_reading as u32));
        search(&needles, slice, place, names, found);
        if next_reading < first_pass_readings {
            undo_escapes(slice, place, found);
        }
        next_reading += 1;
    }
    found.needles = needles;
    match_digests(document, digests, found);
}

/// A marked number is not text, so its copies are the numbers equal to it.
fn numbers(document: &Document, found: &mut Detection) {
    let value = |place: Place| document.parts[place.part as usize].tree.value(place.node);
    let is_telling = |digits: &str| digits.trim_end_matches('0').len() >= SHORTEST_NUMBER;
    let marked = found.hits.iter().filter(|hit| {
        value(hit.place).kind() == ValueKind::Number && !hit.place.in_key && is_telling(value(hit.place).raw())
    });
    let marked: FxHashMap<_, _> = marked.map(|hit| (value(hit.place).raw(), hit.clone())).collect();
    for (part, content) in (0..).zip(&document.parts).filter(|_| !marked.is_empty()) {
        for copy in content
            .tree
            .root()
            .subtree()
            .filter(|copy| copy.kind() == ValueKind::Number && content.holder(copy.id).is_some())
        {
            let (place, span) = (Place { part, node: copy.id, in_key: false }, copy.token().span());
            found.hits.extend(marked.get(copy.raw()).map(|hit| super::Hit {
                place,
                span,
                evidence: Evidence::Copy,
                ..hit.clone()
            }));
        }
    }
}

fn needles(found: &Detection, names: &Vocabulary) -> Needles {
    let (mut whole, mut lines) = (Vec::new(), Vec::new());
    for (id, secret) in
        found.secrets.credentials().filter(|(_, secret)| judge::is_traceable(secret.text.expose(), names))
    {
        let (text, needle) = (secret.text.expose(), Needle { secret: id, is_line: false });
        whole.push((secret.text.clone(), needle));
        // Form encoding, which percent-decoding does not undo.
        whole.extend(
            (text.len() < 200 && text.contains(' ')).then(|| (Plaintext::new(&text.replace(' ', "+")), needle)),
        );
        lines.extend(
            secret
                .lines
                .iter()
                .filter(|line| line.expose().len() >= SHORTEST_KEY_LINE)
                .map(|line| (line.clone(), Needle { is_line: true, ..needle })),
        );
    }
    Needles::new(whole.into_iter().chain(lines))
}

#[inline]
fn search(needles: &Needles, slice: Slice, place: Place, names: &Vocabulary, found: &mut Detection) {
    if slice.text.len() < super::needles::SHORTEST {
        return;
    }
    // A key's lines also hold its public half, and a header that all keys of its kind share.
    let mut is_key_material = None;
    let mut holds_keys = || {
        *is_key_material.get_or_insert_with(|| {
            slice.text.contains("PRIVATE KEY")
                || names.public.iter().any(|start| start.len() > 7 && slice.text.contains(start.as_str()))
        })
    };
    let outcome = needles.find(slice.text, |span, needle| {
        if !(needle.is_line && holds_keys()) {
            found.hits.push(slice.part(span).hit(
                place,
                needle.secret,
                found.secrets.get(needle.secret).kind,
                Evidence::Copy,
            ));
        }
    });
    if let Err(limit) = outcome {
        found.reach(limit);
    }
}

/// The first pass decodes words and quoted strings; a secret can also be escaped in the middle of any text.
#[inline]
fn undo_escapes(slice: Slice, place: Place, found: &mut Detection) {
    if slice.text.len() <= super::needles::SHORTEST
        || memchr::memchr3(b'%', b'&', b'\\', slice.text.as_bytes()).is_none()
    {
        return;
    }
    for escape in [Escape::Percent, Escape::Entity, Escape::Backslash] {
        let decoded = escape.decode(slice.text);
        if decoded.len() != slice.text.len() {
            let layer = Layer { encoding: Encoding::Escaped(escape), span: slice.span() };
            found.add_reading(Reading { place, parent: slice.reading, layer, text: Plaintext::new(&decoded) });
        }
    }
}

/// Adds the generated values and variables that make up most of a secret, in each form that their resource keeps.
fn ingredients(document: &Document, names: &Vocabulary, generated: &[Place], found: &mut Detection) {
    let variables = (0..).zip(&document.parts).flat_map(|(part, content)| {
        let is_input =
            |subject: &Subject| matches!(subject, Subject::Variable(name) if names.classify(name) > NameClass::Benign);
        content.objects.iter().filter(move |object| is_input(&object.subject)).map(move |object| Place {
            part,
            node: object.value,
            in_key: false,
        })
    });
    let value = |place: Place| document.parts[place.part as usize].tree.value(place.node);
    let candidates: Vec<_> =
        generated.iter().copied().chain(variables).filter_map(|place| Some((place, value(place).string()?))).collect();
    let usable =
        (0..).zip(&candidates).filter(|(_, (_, text))| matches!(shape::of(text, names), Shape::Random | Shape::Uuid));
    let needles =
        Needles::new(usable.map(|(secret, (_, text))| (Plaintext::new(text), Needle { secret, is_line: false })));
    if needles.is_empty() {
        return;
    }
    let owner =
        |place: Place| (place.part, document.parts[place.part as usize].owner(place.node).map(|object| object.value));
    let mut used = FxHashSet::default();
    for (_, secret) in
        found.secrets.credentials().filter(|(_, secret)| !secret.text.expose().contains([' ', '\n', '"']))
    {
        let text = secret.text.expose();
        let outcome = needles.find(text, |span, needle| {
            used.extend(
                (span.len() * 2 >= text.len() && !text.contains("://"))
                    .then(|| owner(candidates[needle.secret as usize].0)),
            )
        });
        debug_assert!(outcome.is_ok() || text.len() > 4096);
    }
    for (place, text) in candidates
        .iter()
        .filter(|(place, text)| used.contains(&owner(*place)) && text.len() >= super::needles::SHORTEST)
    {
        let secret = found.secrets.add(text, general::GENERATED, Evidence::Copy);
        let slice =
            Slice::whole(document.parts[place.part as usize].tree.text(), None).part(value(*place).token().span());
        found.hits.push(slice.hit(*place, secret, found.secrets.get(secret).kind, Evidence::Copy));
    }
}

/// The bytes of a value that could be an MD5, SHA-1, SHA-256 or SHA-512 digest.
#[inline]
fn as_digest(slice: Slice) -> Option<Vec<u8>> {
    match slice.text.len() {
        32 | 40 | 64 | 128 if slice.text.as_bytes()[..4].iter().all(u8::is_ascii_hexdigit) => {
            hex::decode(slice.text).ok()
        }
        24 | 28 | 44 | 88 if slice.text.ends_with('=') => STANDARD.decode(slice.text).ok(),
        _ => None,
    }
}

/// Finds the digests of each secret, and of each text that holds one.
fn match_digests(document: &Document, digests: Vec<(Place, Vec<u8>)>, found: &mut Detection) {
    let lengths: FxHashSet<_> = digests.iter().map(|(_, digest)| digest.len()).collect();
    if lengths.is_empty() {
        return;
    }
    let value = |place: Place| document.parts[place.part as usize].tree.value(place.node);
    let mut texts = FxHashMap::<&str, SecretId>::default();
    for hit in found.hits.iter().filter(|hit| hit.kind.severity.is_secret()) {
        texts.entry(found.secrets.get(hit.secret).text.expose()).or_insert(hit.secret);
        let layers = std::iter::successors(hit.reading, |&id| found.readings[id as usize].parent)
            .map(|id| found.readings[id as usize].text.expose());
        let outermost = Some(value(hit.place)).filter(|value| value.token().escape.is_none()).map(|value| value.raw());
        // Hashing a long text once for each of its hits would be quadratic.
        for text in layers.chain(outermost).filter(|text| text.len() < 1 << 16) {
            texts.entry(text).or_insert(hit.secret);
        }
    }
    let mut known = FxHashSet::default();
    for (text, length) in texts.keys().flat_map(|text| lengths.iter().map(move |length| (text, length))) {
        known.insert(match length {
            16 => md5::Md5::digest(text).to_vec(),
            20 => sha1::Sha1::digest(text).to_vec(),
            32 => sha2::Sha256::digest(text).to_vec(),
            _ => sha2::Sha512::digest(text).to_vec(),
        });
    }
    for (place, _) in digests.iter().filter(|(_, digest)| known.contains(digest)) {
        let slice =
            Slice::whole(document.parts[place.part as usize].tree.text(), None).part(value(*place).token().span());
        let secret = found.secrets.add(slice.text, general::DIGEST, Evidence::Digest);
        found.hits.push(slice.hit(*place, secret, general::DIGEST, Evidence::Digest));
    }
}
