//! Tells what a value is to the map or the list that holds it.

use std::cell::OnceCell;

use super::armour;
use super::siblings::Siblings;
use crate::codec::tree::{NodeId, Tree, Value, ValueKind};
use crate::detect::classify::{is_like_a_digest, is_like_a_digest_in_base64};
use crate::detect::context::Child;
use crate::detect::extract::logins::LoginForm;
use crate::detect::key_cache::{KeyCache, KeyMeaning};
use crate::document::{Layout, Object, address};
use crate::rules::Rules;
use crate::rules::names::{KeyRole, NameClass};

/// Between objects, Terraform writes names, types and paths under these keys, and never values.
const METADATA_KEYS: [&str; 6] =
    ["type", "references", "sensitive_attributes", "relevant_attributes", "provider_schemas", "description"];

/// Where in the input the walk is.
#[derive(Clone, Copy)]
pub enum Region<'a> {
    /// In the file's own structure, around its resources, outputs and variables.
    BetweenObjects,
    Object(&'a Object),
    NestedDocument,
}

impl<'a> Region<'a> {
    fn type_name(self) -> Option<&'a str> {
        let Self::Object(object) = self else { return None };
        object.subject.type_name()
    }

    pub fn layout(self) -> Layout {
        match self {
            Self::Object(object) => object.layout,
            Self::BetweenObjects | Self::NestedDocument => Layout::Plain,
        }
    }

    fn is_metadata(self, key: &str) -> bool {
        match self {
            Self::BetweenObjects => METADATA_KEYS.contains(&key),
            Self::Object(object) => object.layout == Layout::Expressions && key == "references",
            Self::NestedDocument => false,
        }
    }

    /// The class of the label of the resource's block, which stands in for a name that a plan does not know yet.
    pub fn label_class(self, tree: &Tree, keys: &KeyCache) -> Option<NameClass> {
        let Self::Object(object) = self else { return None };
        let envelope = tree.value(object.envelope);
        // A saved plan gives only the address.
        let in_address = || Some(address::label(&envelope.text_of("address")?).into());
        let label = envelope.ancestors().take(3).find_map(|block| block.text_of("name")).or_else(in_address)?;
        Some(keys.class(&label))
    }

    /// The class of the name that the attribute `sibling`, beside `value`, holds.
    pub fn sibling_class(self, value: Value, sibling: &str, keys: &KeyCache) -> Option<NameClass> {
        let Self::Object(object) = self else { return None };
        Some(keys.class(keys.names.secret_name(&object.sibling(value, sibling)?.string()?)))
    }
}

/// The members of one map.
pub struct Members<'a> {
    siblings: Siblings<'a>,
    /// The member that holds the real value, if the map is one of Terraform's wrappers.
    wrapped: Option<NodeId>,
    /// Looked up once, since an XML element can have any number of texts.
    pair_name: OnceCell<Option<NameClass>>,
}

impl<'a> Members<'a> {
    pub fn of(map: Value<'a>, region: Region<'a>, rules: &'static Rules, keys: &'a KeyCache) -> Self {
        let wrapped = region.layout().inside(map).map(|inside| inside.id);
        Self { siblings: Siblings { map, region, rules, keys }, wrapped, pair_name: OnceCell::new() }
    }

    pub fn is_wrapper(&self) -> bool {
        self.wrapped.is_some()
    }

    #[inline]
    pub fn child(&self, member: Value, key: &str, meaning: KeyMeaning) -> Child {
        if let Some(wrapped) = self.wrapped {
            return if member.id == wrapped { Child::Wrapped } else { Child::Metadata };
        }
        let siblings = self.siblings;
        if siblings.region.is_metadata(key) {
            return Child::Metadata;
        }
        let or_own_name = |class: Option<NameClass>| self.attribute(member, key, class.unwrap_or(meaning.class));
        match meaning.role {
            KeyRole::Indirect if meaning.class == NameClass::Public && !member.is_container() => or_own_name(None),
            KeyRole::Indirect => Child::Indirect,
            KeyRole::Value => {
                Child::PairValue { name: *self.pair_name.get_or_init(|| siblings.class_of_value(member)) }
            }
            KeyRole::PrefixedValue => or_own_name(siblings.class_of_prefixed_value(key).max(Some(meaning.class))),
            KeyRole::SecretMap(_) => or_own_name(Some(meaning.class_of(siblings.region.layout().unwrap(member)))),
            KeyRole::Content => {
                let path = siblings.text(&siblings.rules.names.path_keys);
                let by_path = path.map_or(meaning.class, |path| siblings.keys.class(&path));
                Child::FileContent { path: by_path.max(siblings.class_of_type()) }
            }
            KeyRole::Bare => or_own_name(siblings.class_of_bare(member, key)),
            KeyRole::Compared => or_own_name(siblings.class_of_compared()),
            KeyRole::Result => or_own_name(siblings.class_of_result()),
            KeyRole::Other if meaning.class > NameClass::Neutral && siblings.is_id_half(member, key) => {
                Child::Attribute { name: NameClass::Public }
            }
            KeyRole::Other
                if meaning.class > NameClass::Neutral && siblings.is_listed_id(member, key, meaning.class) =>
            {
                Child::Attribute { name: NameClass::Neutral }
            }
            // The name of a key in some other secret is plain words, which do not count under a token's name.
            KeyRole::Other if meaning.class > NameClass::Token && siblings.is_part_of_reference(key) => {
                Child::Attribute { name: NameClass::Token }
            }
            KeyRole::Other if is_stored_digest(member, key, siblings) => Child::StoredDigest,
            KeyRole::Other => or_own_name(None),
        }
    }

    #[inline]
    fn attribute(&self, member: Value, key: &str, name: NameClass) -> Child {
        let Siblings { map, region, rules, keys } = self.siblings;
        let layout = region.layout();
        if key.ends_with(".value") {
            let pair_name = match layout {
                Layout::Flat => region.sibling_class(member, "name", keys),
                _ => self.siblings.class_of_dotted_value(key),
            };
            return Child::FlatPairValue { name: pair_name.unwrap_or(name) };
        }
        if member.kind() == ValueKind::Object {
            for manifest in rules.manifests() {
                if manifest.has_data_under(key) && manifest.describes(|key| Some(layout.unwrap(map.get(key)?).raw())) {
                    return Child::ManifestData { name, manifest, is_base64: manifest.is_base64_under(key) };
                }
            }
        }
        Child::Attribute { name }
    }
}

fn is_stored_digest(member: Value, key: &str, siblings: Siblings) -> bool {
    let names = siblings.keys.names;
    if member.is_container() {
        // Terraform wraps a value that may have any type.
        return names.digest_keys.contains(key) && member.get("value").is_some_and(|text| is_like_a_digest(text.raw()));
    }
    let is_in_digest_type = || match (names.digest_types.get(key), siblings.region.type_name()) {
        (Some(types), Some(type_name)) => types.contains(type_name),
        _ => false,
    };
    if is_like_a_digest(member.raw()) {
        return names.digest_keys.contains(key) || is_in_digest_type();
    }
    is_like_a_digest_in_base64(member.raw()) && is_in_digest_type()
}

fn is_in_list_of_digests(item: Value, keys: &KeyCache) -> bool {
    let mut list_and_wrapper =
        std::iter::successors(item.parent(), |list| list.parent().filter(|_| list.key() == "value"));
    list_and_wrapper.any(|list| keys.names.digest_keys.contains(&*list.key()))
}

/// What `item` is, given the element before it.
#[inline]
pub fn item(item: Value, previous: Option<Value>, keys: &KeyCache) -> Child {
    let previous = previous.filter(|previous| previous.kind() == ValueKind::String).map_or("", Value::raw);
    if !item.is_container() && armour::is_boundary(item.raw()) {
        return Child::ArmouredLine;
    }
    let follows_option = previous.starts_with('-') && !previous.starts_with("---") && !previous.contains('=');
    if follows_option && !item.raw().starts_with('-') {
        if keys.names.user_options.contains(previous) && item.raw().contains(':') {
            return Child::Login(LoginForm::UserAndPassword);
        }
        return Child::OptionArgument { option: keys.option_class(previous) };
    }
    if item.raw().starts_with("-p") && !previous.is_empty() {
        return Child::Login(LoginForm::GluedOption);
    }
    if is_like_a_digest(item.raw()) && is_in_list_of_digests(item, keys) {
        return Child::StoredDigest;
    }
    if item.kind() == ValueKind::String { Child::StringItem } else { Child::Item }
}
