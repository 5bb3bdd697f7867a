//! The values that a stack takes from elsewhere: the outputs of other stacks, and its variables.
//!
//! A mark does not travel with such a value, so only the input that it comes from may show that it is a secret.

use super::{Detection, Place, classify};
use crate::document::{Document, Object, Subject};
use crate::plaintext::Plaintext;
use crate::rules::names::Vocabulary;

/// What stands around a secret in a command or a list.
const WORD_SEPARATORS: [char; 7] = [' ', '\t', '\n', '"', '\'', ',', ';'];

/// Those that are not known to be secrets, and that would be no coincidence if another input had them too.
pub fn unexplained(document: &Document, found: &Detection, names: &Vocabulary) -> Vec<Plaintext> {
    let mut values = Vec::new();
    for (index, part) in (0..).zip(&document.parts) {
        let objects = part.objects.iter().filter(|object| is_imported(object, names));
        for value in objects.flat_map(|object| part.tree.value(object.value).subtree()) {
            let Some(text) = value.string() else { continue };
            let hits = found.hits_at(Place { part: index, node: value.id, in_key: false });
            if hits.iter().any(|hit| hit.kind.severity.is_secret()) {
                continue;
            }
            let text = text.trim_ascii();
            let words = text.split(WORD_SEPARATORS).filter(|word| word.len() < text.len());
            values.extend(words.chain([text]).filter(|text| classify::is_distinctive(text, names)).map(Plaintext::new));
        }
    }
    values
}

fn is_imported(object: &Object, names: &Vocabulary) -> bool {
    match &object.subject {
        Subject::Resource(type_name) => names.importing_types.contains(type_name.as_str()),
        Subject::Variable(_) => true,
        _ => false,
    }
}
