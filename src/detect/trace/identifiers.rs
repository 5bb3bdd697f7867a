//! Values that the same input shows to be a name, an id, or the public half of a login.
//!
//! People mark or output an id along with its secret. Alone, such an id cannot be told from a key.

use std::cell::LazyCell;

use rustc_hash::FxHashSet;

use crate::codec::tree::Value;
use crate::detect::claims::deciding_rule;
use crate::detect::classify::{is_uuid, is_words, may_be_key_id};
use crate::detect::walk::MOST_SEARCHED;
use crate::detect::{Detection, Evidence, Hit, SecretId};
use crate::document::{Document, Object};
use crate::rules::names::{NameClass, Vocabulary};
use crate::rules::{Rules, Severity};

/// Lowers each secret that only a mark or a name speaks for, and that is also the whole of an id.
pub fn lower(document: &Document, rules: &'static Rules, found: &mut Detection) {
    let names = &rules.names;
    // Few inputs have a marked name, and only those need this.
    let named_as_secrets = LazyCell::new(|| named_as_secrets(document, names, found));
    let is_identifier = |hit: &&Hit| {
        let secret = found.secrets.get(hit.secret);
        let value = hit.place.value(document);
        let is_doubtful = matches!(secret.evidence, Evidence::Mark | Evidence::Name);
        if !is_doubtful || hit.place.in_key || value.raw() != secret.text.expose() {
            return false;
        }
        let is_only_marked = secret.evidence == Evidence::Mark;
        if (is_only_marked && is_public_id(value, names)) || is_id_half(value, names) {
            return true;
        }
        let Some(holder) = document.parts[hit.place.part as usize].owner(value.id) else { return false };
        let is_attribute = value.parent().is_some_and(|map| map.id == holder.value);
        let Some(type_name) = holder.subject.type_name().filter(|_| is_attribute) else { return false };
        let is_marked_name = || is_only_marked && is_name(value, names) && !named_as_secrets.contains(&hit.secret);
        is_id_of_data_source(type_name, value)
            || is_id_with_location(value)
            || is_marked_name()
            || is_name_of_a_secret(type_name, value, names)
            || is_published(holder, type_name, value, rules)
    };
    let identifiers = found.hits.iter().filter(is_identifier).map(|hit| hit.secret).collect();
    found.lower(&identifiers);
}

/// The marked values that may stand under a secret-like name. A weak password may also be a database's name.
fn named_as_secrets(document: &Document, names: &Vocabulary, found: &Detection) -> FxHashSet<SecretId> {
    let has_secret_name = |hit: &&Hit| {
        // Only a variable or an output that is one string is known to have no other name, such as that of a pair.
        let owner = document.parts[hit.place.part as usize].owner(hit.place.node);
        let own_name =
            owner.filter(|object| object.value == hit.place.node).and_then(|object| object.subject.own_name());
        own_name.is_none_or(|name| names.classify(name) > NameClass::Neutral)
    };
    let marked = found.hits.iter().filter(|hit| hit.evidence == Evidence::Mark && hit.kind.severity.is_secret());
    marked.filter(has_secret_name).map(|hit| hit.secret).collect()
}

/// True for a `client_id` or an `account_id` that is a UUID, with or without its hyphens.
fn is_public_id(value: Value, names: &Vocabulary) -> bool {
    const DIGITS: usize = 32;
    let (text, key) = (value.raw(), value.key());
    let is_bare_uuid =
        text.len() == DIGITS && text.bytes().all(|byte| byte.is_ascii_hexdigit()) && key.ends_with("_id");
    (is_uuid(text) || is_bare_uuid) && names.classify(&key) == NameClass::Public
}

fn is_name(attribute: Value, names: &Vocabulary) -> bool {
    is_words(attribute.raw()) && names.names_a_setting(&attribute.key())
}

/// A store's entry is called `orders-db-password`, and people pass that name on as `db_password`.
fn is_name_of_a_secret(type_name: &str, attribute: Value, names: &Vocabulary) -> bool {
    let text = attribute.raw();
    names.entry_name_keys.contains(&*attribute.key())
        && names.classify_kind(type_name) > NameClass::Neutral
        && is_words(text)
        && names.classify(text) > NameClass::Neutral
        && text.contains(['-', '_', '/'])
}

/// An argument such as `signing_key` often takes the id of something that was looked up.
fn is_id_of_data_source(type_name: &str, attribute: Value) -> bool {
    type_name.starts_with("data.") && attribute.key() == "id" && is_uuid(attribute.raw())
}

/// True for a resource's `id` such as `fr-par/UUID`. A token may be its resource's id, but has no region in front.
fn is_id_with_location(attribute: Value) -> bool {
    let location_and_id = attribute.raw().rsplit_once('/').filter(|_| attribute.key() == "id");
    location_and_id.is_some_and(|(location, id)| is_words(location) && is_uuid(id))
}

/// True for what a service made up, and a rule knows to be public, such as the token that proves a domain's owner.
fn is_published(holder: &Object, type_name: &str, attribute: Value, rules: &'static Rules) -> bool {
    rules.profile(type_name).schema.is_computed(&attribute.key())
        && deciding_rule(holder, attribute.tree(), attribute.id, rules)
            .is_some_and(|deciding| deciding.rule.severity == Severity::None && !deciding.rule.generated)
}

/// True for an `access_key` beside a `secret_key` with another value, as attributes, outputs or variables.
fn is_id_half(value: Value, names: &Vocabulary) -> bool {
    // An output or a variable holds its text one level below its name.
    let named = value.parent().filter(|_| value.key() == "value").unwrap_or(value);
    let name = named.key();
    let is_secret_half = |other: Value| {
        names.are_halves(&name, &other.key())
            && names.classify(&other.key()) >= NameClass::Token
            && other.get("value").unwrap_or(other).string().is_some_and(|text| !text.is_empty() && text != value.raw())
    };
    may_be_key_id(&name, value.raw())
        && named.parent().is_some_and(|map| map.children().take(MOST_SEARCHED).any(is_secret_half))
}
