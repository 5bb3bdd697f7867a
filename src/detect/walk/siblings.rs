//! What the values beside a value, and its resource's type, say about it.

use std::borrow::Cow;

use super::children::Region;
use crate::codec::tree::{Value, ValueKind};
use crate::detect::classify::{Shape, is_uuid, may_be_key_id, shape_of};
use crate::detect::key_cache::KeyCache;
use crate::rules::Rules;
use crate::rules::names::{KeyRole, NameClass};
use crate::rules::pair_key::PairKey;

/// How many values are searched for the one that goes with another. Without a bound, a wide map takes quadratic time.
pub const MOST_SEARCHED: usize = 256;
/// A shorter id is a name or a service's own key for the resource.
const SHORTEST_TOKEN_AS_ID: usize = 32;
/// Someone's own settings have fewer UUIDs than this, or have other values among them.
const FEWEST_IN_CATALOGUE: usize = 50;
/// In a catalogue, only the odd name sounds like a secret.
const ENTRIES_PER_SECRET_LIKE_NAME: usize = 4;

/// The members of one map.
#[derive(Clone, Copy)]
pub struct Siblings<'a> {
    pub map: Value<'a>,
    pub region: Region<'a>,
    pub rules: &'static Rules,
    pub keys: &'a KeyCache,
}

impl<'a> Siblings<'a> {
    /// The string under the first of `keys` that the map has.
    pub fn text(self, keys: &[String]) -> Option<Cow<'a, str>> {
        keys.iter().find_map(|key| {
            let value = self.get(key)?;
            // An XML element holds its text under the empty key.
            value.get("").unwrap_or(value).string()
        })
    }

    /// The class of the `value` in this map: by the name beside it, or by what the map says that it holds.
    pub fn class_of_value(self, value: Value) -> Option<NameClass> {
        let named = self.text(&self.rules.names.name_keys).map(|name| self.class_of_pair(&name, value));
        // A store of secrets holds user names and host names too.
        let text = self.region.layout().unwrap(value).raw();
        let is_setting = |class| match class {
            NameClass::Benign => matches!(shape_of(text, self.keys.names), Shape::Words | Shape::Number),
            NameClass::Topic => self.keys.names.ordinary.contains(text),
            _ => false,
        };
        if named.is_some_and(|class| class == NameClass::Public || class >= NameClass::Token || is_setting(class)) {
            return named;
        }
        named.max(Some(self.declared_class()).filter(|class| *class > NameClass::Neutral))
    }

    /// The class of a bare `key`, `text` or `id`.
    pub fn class_of_bare(self, member: Value, key: &str) -> Option<NameClass> {
        let names = &self.rules.names;
        let class = match key {
            "id" => return self.is_token_as_id(member).then_some(NameClass::Token),
            "key" if member.kind() != ValueKind::String && member.get("constant_value").is_none() => return None,
            // Beside a `value`, it is that value's name.
            "key" if self.get("value").is_some() => return None,
            "key" if self.text(&names.client_keys).is_some() => NameClass::Token,
            "key" => self.class_of_type(),
            _ if let Some(partner) = names.secret_beside.get(key) => {
                return self.get(partner).map(|_| NameClass::Token);
            }
            "text" => {
                let name = self.text(&names.name_keys).filter(|name| self.ends_as_secret(name));
                match name.map(|name| self.class_of_pair(&name, member)) {
                    Some(NameClass::Public) => return Some(NameClass::Public),
                    named => self.declared_class().max(named.unwrap_or(NameClass::Neutral)),
                }
            }
            _ => self.declared_class(),
        };
        Some(class).filter(|class| *class > NameClass::Neutral)
    }

    /// The class of an `arg_value`, by the `arg_name` beside it.
    pub fn class_of_prefixed_value(self, key: &str) -> Option<NameClass> {
        let names = &self.rules.names;
        let pair = PairKey::parse(key, &names.value_endings)?;
        let is_its_name =
            |key: &str| PairKey::parse(key, &names.name_endings).is_some_and(|name| name.goes_with(&pair));
        let name = self.map.children().take(MOST_SEARCHED).find(|other| is_its_name(&other.key()))?;
        let name = self.region.layout().unwrap(name).string()?;
        self.ends_as_secret(&name).then(|| self.keys.class(&name))
    }

    /// Such a name may be that of a DNS record or a page, in which `auth` or `token` says nothing about the value.
    fn ends_as_secret(self, name: &str) -> bool {
        self.keys.class_of_kind(name) > NameClass::Neutral
    }

    /// The class of what this rule of a firewall or a router compares a header or a field with.
    pub fn class_of_compared(self) -> Option<NameClass> {
        let layout = self.region.layout();
        let fields = self.map.subtree().take(MOST_SEARCHED);
        let fields = fields.filter(|field| self.rules.names.field_keys.contains(&*field.key()));
        let mut classes = fields.filter_map(|field| Some(self.keys.class(&layout.unwrap(field).string()?)));
        classes.any(|class| class > NameClass::Neutral).then_some(NameClass::Token)
    }

    /// The class of the answer to the call that this map describes.
    pub fn class_of_result(self) -> Option<NameClass> {
        let action = self.text(&self.rules.names.action_keys)?;
        (self.keys.class_of_kind(&action) > NameClass::Neutral).then_some(NameClass::Token)
    }

    /// True for an `access_key` beside a `secret_key`.
    pub fn is_id_half(self, member: Value, key: &str) -> bool {
        let mut others = self.map.children().take(MOST_SEARCHED).map(Value::key);
        self.may_be_id_half(key, member) && others.any(|other| self.is_secret_half(key, &other))
    }

    /// True for a `secretKey` beside a `secretName`.
    pub fn is_part_of_reference(self, key: &str) -> bool {
        let partners = self.rules.names.reference_beside.get(key);
        partners.is_some_and(|partners| {
            partners.iter().any(|partner| self.get(partner).is_some_and(|value| !value.is_empty()))
        })
    }

    /// True for a UUID in a map that lists ids by name, as a directory does for its roles and applications.
    pub fn is_listed_id(self, member: Value, key: &str, class: NameClass) -> bool {
        let layout = self.region.layout();
        let is_id = |value: Value| is_uuid(layout.unwrap(value).raw());
        if !is_id(member) {
            return false;
        }
        // A `client_secret` or an `approle_secret_id` may stand among ids, but no secret is called `User.ChangePassword`.
        let is_weak_name = (class <= NameClass::Token && !key.to_ascii_lowercase().ends_with("id"))
            || (key.contains('.') && key.starts_with(char::is_uppercase));
        let is_named_as_ids = || self.rules.names.is_map_of_ids(&self.map.key());
        let is_catalogue = || {
            let first = || self.map.children().take(MOST_SEARCHED);
            let secret_like = || first().filter(|other| self.keys.class(&other.key()) > NameClass::Neutral).count();
            first().count() >= FEWEST_IN_CATALOGUE
                && first().all(is_id)
                && secret_like() * ENTRIES_PER_SECRET_LIKE_NAME <= first().count()
        };
        is_weak_name && (is_named_as_ids() || is_catalogue())
    }

    /// The class of `env[0].value`, whose name is under `env[0].name` in the same map.
    pub fn class_of_dotted_value(self, key: &str) -> Option<NameClass> {
        let name_key = name_key_for(key)?;
        let name = self.map.children().take(MOST_SEARCHED).find(|other| other.key() == name_key)?;
        Some(self.keys.class(&self.region.layout().unwrap(name).string()?))
    }

    fn get(self, key: &str) -> Option<Value<'a>> {
        Some(self.region.layout().unwrap(self.map.get(key)?))
    }

    /// The class of `name`, which may depend on the other pairs in the list that this pair is in.
    fn class_of_pair(self, name: &str, value: Value) -> NameClass {
        let name_keys = &self.rules.names.name_keys;
        let mut other_pairs =
            self.map.parent().into_iter().flat_map(Value::children).take(MOST_SEARCHED).filter_map(|map| {
                let pair = Self { map, ..self };
                Some((pair.text(name_keys)?, pair))
            });
        // Helm's `set` spreads one variable over two pairs.
        if let Some(name_key) = name_key_for(name)
            && let Some((_, pair)) = other_pairs.find(|(other, _)| *other == name_key)
            && let Some(real_name) = pair.get("value").and_then(Value::string)
        {
            return self.keys.class(&real_name);
        }
        if self.may_be_id_half(name, value) && other_pairs.any(|(other, _)| self.is_secret_half(name, &other)) {
            return NameClass::Public;
        }
        self.keys.class(name)
    }

    fn may_be_id_half(self, name: &str, value: Value) -> bool {
        may_be_key_id(name, self.region.layout().unwrap(value).raw())
    }

    fn is_secret_half(self, id: &str, other: &str) -> bool {
        self.keys.class(other) >= NameClass::Token && self.rules.names.are_halves(id, other)
    }

    /// What the resource's type, a `type` or a flag says that the map holds.
    fn declared_class(self) -> NameClass {
        let names = &self.rules.names;
        let is_flag = |member: Value| {
            self.region.layout().unwrap(member).is_true() && names.secret_flags.iter().any(|flag| *flag == member.key())
        };
        if self.map.children().take(MOST_SEARCHED).any(is_flag) {
            return NameClass::Token;
        }
        let kind = self.text(&names.kind_keys).map_or(NameClass::Neutral, |kind| self.keys.class_of_kind(&kind));
        kind.max(self.class_of_type())
    }

    /// The resource's type, if this map is its attributes.
    fn type_name(self) -> Option<&'a str> {
        let Region::Object(object) = self.region else { return None };
        object.subject.type_name().filter(|_| object.value == self.map.id)
    }

    /// What the resource's type says that it holds, as `*_secret` does.
    pub fn class_of_type(self) -> NameClass {
        self.type_name().map_or(NameClass::Neutral, |name| self.keys.class_of_kind(name))
    }

    /// Most ids only identify. One is the secret if the type is a token, and nothing else in the resource could be that.
    fn is_token_as_id(self, id: Value) -> bool {
        let names = &self.rules.names;
        let Some(type_name) = self.type_name() else { return false };
        if !names.bearer_types.iter().any(|ending| type_name.ends_with(ending.as_str())) {
            return false;
        }
        let text = id.raw();
        let could_be_the_secret = |other: Value| {
            let meaning = self.keys.meaning(&other.key());
            let is_second_id = other.key().ends_with("id") && other.raw() == text;
            meaning.class > NameClass::Neutral || matches!(meaning.role, KeyRole::Value | KeyRole::Bare) || is_second_id
        };
        text.len() >= SHORTEST_TOKEN_AS_ID
            && !is_uuid(text)
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
            && self.class_of_type() == NameClass::Token
            && self.rules.profile(type_name).schema.sensitive.is_empty()
            && !self.map.children().filter(|other| other.id != id.id).any(could_be_the_secret)
    }
}

/// `env[0].name` for `env[0].value`.
fn name_key_for(value_key: &str) -> Option<String> {
    Some(format!("{}.name", value_key.strip_suffix(".value")?))
}
