//! Unsalted digests, against which a guess of a secret can be tested.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rustc_hash::FxHashSet;
use sha2::Digest;

use super::possible_digests::{self, DIGEST_BYTES, MD5_BYTES, SHA1_BYTES, SHA256_BYTES};
use super::{Needle, NeedleForm, Needles, copies};
use crate::detect::classify::Tracing;
use crate::detect::slice::Slice;
use crate::detect::{Detection, Evidence, Hit, Place};
use crate::document::Document;
use crate::plaintext::Plaintext;
use crate::rules::general;
use crate::rules::names::Vocabulary;
use crate::threads;

/// A text is looked up once for each of its hits, which would be quadratic for a long one.
const LONGEST_TEXT_AROUND: usize = (1 << 16) - 1;

/// A text of the file that is the digest of a secret.
struct KnownDigest {
    text: Plaintext,
    bytes: Vec<u8>,
    whole_value: Option<Place>,
}

/// Finds the digests of each secret, and of each text that holds one.
pub fn trace(document: &Document, names: &Vocabulary, found: &mut Detection) {
    found.enclosing_values = enclosing_values(document, names, found);
    let possible = possible_digests::find(document, &found.readings);
    if possible.is_empty() {
        return;
    }
    let is_in_file = |length: &usize| possible.iter().any(|digest| digest.bytes.len() == *length);
    let lengths = Vec::from_iter(DIGEST_BYTES.into_iter().filter(is_in_file));
    let texts = Vec::from_iter(secret_texts(found, names));
    let of_shares = threads::in_shares(document.main().tree.text().len(), texts.len(), |share| {
        Vec::from_iter(texts[share].iter().flat_map(|text| lengths.iter().map(|&length| digest_of(text, length))))
    });
    let known: FxHashSet<_> = of_shares.into_iter().flatten().collect();
    let matching = possible.into_iter().filter(|digest| known.contains(&digest.bytes));
    let digests = Vec::from_iter(matching.map(|digest| KnownDigest {
        text: Plaintext::new(digest.text),
        whole_value: digest.whole_value(document),
        bytes: digest.bytes,
    }));
    if digests.is_empty() {
        return;
    }
    let mut needles = Needles::builder();
    let mut taken_for_secrets = Vec::new();
    let mut whole_values = FxHashSet::default();
    for KnownDigest { text, bytes, whole_value } in digests {
        let secret = found.secrets.add(text.expose(), general::DIGEST, Evidence::Digest);
        if let Some(place) = whole_value {
            // `triggers = { password = md5(…) }` names a password and holds none. A provider's own attribute may take one.
            if matches!(found.secrets.get(secret).evidence, Evidence::Name | Evidence::Mark) {
                taken_for_secrets.push((secret, bytes));
            }
            whole_values.insert(place);
            found.hits.push(Slice::of_value(document, place).hit(secret, general::DIGEST, Evidence::Digest));
        }
        needles.add(text, Needle { secret, form: NeedleForm::Spelling, tracing: Tracing::CERTAIN });
    }
    let first_copy = found.hits.len();
    copies::trace_again(document, &needles.build(), names, found);
    let copies = found.hits.split_off(first_copy);
    found.hits.extend(copies.into_iter().filter(|hit| !whole_values.contains(&hit.place)));
    if !taken_for_secrets.is_empty() {
        // A token that was made from a harmless value is the only credential there is, so it must go on failing a scan.
        let mut of_credentials = FxHashSet::default();
        for hit in found.credentials() {
            let text = found.secrets.get(hit.secret).text.expose();
            of_credentials.extend(lengths.iter().map(|&length| digest_of(text, length)));
        }
        taken_for_secrets.retain(|(_, bytes)| of_credentials.contains(bytes));
        found.lower(&taken_for_secrets.iter().map(|(secret, _)| *secret).collect());
    }
}

/// Every digest that [`trace`] would find, whether or not the file has it.
pub fn spellings(found: &Detection, names: &Vocabulary) -> Vec<Plaintext> {
    let mut spellings = Vec::new();
    for text in secret_texts(found, names) {
        for digest in DIGEST_BYTES.map(|length| digest_of(text, length)) {
            let written = [hex::encode(&digest), hex::encode_upper(&digest), STANDARD.encode(&digest)];
            spellings.extend(written.map(|text| Plaintext::new(&text)));
        }
    }
    spellings
}

/// A credential, or a marked value whose copies are hidden. Terraform digests it with any white space around it.
fn is_digested(hit: &Hit, found: &Detection, names: &Vocabulary) -> bool {
    hit.kind.severity.is_secret() || (hit.whole && found.secrets.get(hit.secret).tracing(names).is_some())
}

/// The values that hold more than a secret, and that are not among the readings because they have no escape.
fn enclosing_values(document: &Document, names: &Vocabulary, found: &Detection) -> Vec<Plaintext> {
    let mut places = FxHashSet::default();
    let mut values = Vec::new();
    for hit in &found.hits {
        let value = hit.place.value(document);
        let is_only_the_secret = hit.reading.is_none() && hit.span == value.token().span();
        let is_plain = value.token().escape.is_none() && value.raw().len() <= LONGEST_TEXT_AROUND;
        if is_plain && !is_only_the_secret && is_digested(hit, found, names) && places.insert(hit.place) {
            values.push(Plaintext::new(value.raw()));
        }
    }
    values
}

/// Each credential, each text around one, and each marked value that is not common.
fn secret_texts<'a>(found: &'a Detection, names: &Vocabulary) -> FxHashSet<&'a str> {
    let mut texts: FxHashSet<_> = found.enclosing_values.iter().map(Plaintext::expose).collect();
    for (_, secret) in found.secrets.all() {
        if secret.kind.severity.is_secret() || secret.tracing(names).is_some() {
            texts.insert(secret.text.expose());
        }
    }
    for hit in found.hits.iter().filter(|hit| hit.reading.is_some() && is_digested(hit, found, names)) {
        let around = hit.layers(&found.readings).map(|reading| reading.text.expose());
        texts.extend(around.filter(|text| text.len() <= LONGEST_TEXT_AROUND));
    }
    texts
}

fn digest_of(text: &str, length: usize) -> Vec<u8> {
    match length {
        MD5_BYTES => md5::Md5::digest(text).to_vec(),
        SHA1_BYTES => sha1::Sha1::digest(text).to_vec(),
        SHA256_BYTES => sha2::Sha256::digest(text).to_vec(),
        _ => sha2::Sha512::digest(text).to_vec(),
    }
}
