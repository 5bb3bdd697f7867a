//! The texts to search for, to find a secret. `scan`, `redact`, `seal` and `mask` all use this list.
//!
//! Escapes and encodings that can be undone without knowing the secret are not in it: the searched text is decoded.

use super::{Needle, NeedleForm, Needles, NeedlesBuilder};
use crate::codec::skeleton::Skeleton;
use crate::codec::{encodings, packing};
use crate::detect::classify::{SHORTEST_TRACED, TraceScope, Tracing};
use crate::detect::{Secret, SecretId, Secrets};
use crate::plaintext::Plaintext;
use crate::rules::names::Vocabulary;

/// A shorter line of a key could be anything.
const SHORTEST_KEY_LINE: usize = 20;
/// A longer text is a document, which nobody puts in a form's field or a command's argument.
const LONGEST_RESPELLED: usize = 4096;

/// One way in which some syntax writes a text, where undoing it in any text would be ambiguous.
type Respelling = &'static [[&'static str; 2]];

const RESPELLINGS: [Respelling; 8] = [
    // A form or a query, as `urlencode` writes it.
    &[[" ", "+"]],
    // HCL's quoted strings, in source, addresses and plan output.
    &[["${", "$${"], ["%{", "%%{"]],
    // Go's `%q`, which Terraform uses in plan output and diagnostics.
    &[["\u{7}", "\\a"], ["\u{b}", "\\v"]],
    // The two together.
    &[["${", "$${"], ["%{", "%%{"], ["\u{7}", "\\a"], ["\u{b}", "\\v"]],
    // YAML's double quotes, as `yamlencode` writes them.
    &[
        ["\0", "\\0"],
        ["\u{7}", "\\a"],
        ["\u{b}", "\\v"],
        ["\u{1b}", "\\e"],
        ["\u{85}", "\\N"],
        ["\u{a0}", "\\_"],
        ["\u{2028}", "\\L"],
        ["\u{2029}", "\\P"],
    ],
    // Single quotes in YAML and SQL.
    &[["'", "''"]],
    // Single quotes in a shell.
    &[["'", "'\\''"]],
    // Lines that were joined into one.
    &[["\r\n", " "], ["\n", " "]],
];

/// The spellings of `text` other than itself.
fn others(text: &str) -> Vec<String> {
    let mut spellings = Vec::new();
    let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_+/=.".contains(&byte));
    if is_plain || text.len() > LONGEST_RESPELLED {
        return spellings;
    }
    for respelling in RESPELLINGS.iter().filter(|respelling| respelling.iter().any(|[from, _]| text.contains(from))) {
        spellings.push(respelling.iter().fold(text.to_owned(), |text, [from, to]| text.replace(from, to)));
    }
    spellings
}

/// What is left of `secret` when it is wrapped or escaped, if that is enough to know it by.
pub fn skeleton(secret: &Secret) -> Option<Skeleton> {
    let text = secret.text.expose();
    // Only text with spaces is wrapped on purpose, so nothing less than a credential is looked for at any other break.
    let may_be_wrapped = secret.must_be_hidden() || text.contains(char::is_whitespace);
    // The skeleton of a document would match the same data in another format, across that format's syntax.
    let is_document = text.starts_with(['{', '[', '<']) && text.ends_with(['}', ']', '>']);
    if !may_be_wrapped || is_document {
        return None;
    }
    Some(Skeleton::of(text)).filter(|skeleton| skeleton.text.len() >= SHORTEST_TRACED)
}

/// Adds each spelling of `secret`, and each of its lines if it is a key.
pub fn add(needles: &mut NeedlesBuilder, id: SecretId, secret: &Secret, tracing: Tracing) {
    let text = secret.text.expose();
    let needle = Needle { secret: id, form: NeedleForm::Spelling, tracing };
    needles.add(secret.text.clone(), needle);
    // The secrets inside a container have spellings of their own.
    if secret.is_container {
        return;
    }
    for spelling in others(text) {
        needles.add(Plaintext::new(&spelling), needle);
    }
    // A short run is not decoded, since any word might be one. One with control characters looks like binary data.
    if text.len() < SHORTEST_TRACED || text.bytes().any(packing::is_control) {
        for encoding in encodings::ALL.iter().filter(|_| tracing.scope > TraceScope::WholeValue) {
            needles.add(Plaintext::new(&encoding.encode_like("", text.as_bytes())), needle);
        }
    }
    if let Some(skeleton) = skeleton(secret) {
        needles.add(Plaintext::new(&skeleton.text), Needle { form: NeedleForm::Skeleton, ..needle });
    }
    for line in secret.lines.iter().filter(|line| line.expose().len() >= SHORTEST_KEY_LINE) {
        needles.add(line.clone(), Needle { form: NeedleForm::KeyLine, ..needle });
    }
}

/// Finds each of `secrets` that is not too common to trace.
pub fn needles(secrets: &Secrets, names: &Vocabulary) -> Needles {
    let mut needles = Needles::builder();
    for (id, secret) in secrets.all() {
        if let Some(tracing) = secret.tracing(names) {
            add(&mut needles, id, secret, tracing);
        }
    }
    needles.build()
}
