//! What a resource says about its secrets without giving them away: which they are, and whose.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use super::Describer;
use crate::codec::tree::Value;
use crate::detect::looks_like_a_key;
use crate::document::{Document, Object};
use crate::rules::names::Vocabulary;

pub struct Labels<'a> {
    pub document: &'a Document<'a>,
    pub describer: &'a Describer<'a>,
    pub names: &'a Vocabulary,
    /// The name of the tag that holds a resource's owner.
    pub owner_tag: Option<&'a str>,
    pub commonest_owner: OnceLock<Option<Arc<str>>>,
}

impl<'a> Labels<'a> {
    /// Such as `name /app/webhook`.
    pub fn identified_by(&self, part: u32, object: &Object) -> Option<Arc<str>> {
        let text_at = |path: &str| self.describer.harmless_text(part, self.first_at(part, object, path)?);
        let label = |path: &str, text: String| format!("{path} {text}").into();
        if let Some(path) = self.names.identified_by.get(object.subject.type_name()?) {
            return Some(label(path, text_at(path)?));
        }
        // Some providers put a token where others put a name.
        let mut paths = self.names.identifying_keys.iter();
        paths.find_map(|path| Some(label(path, text_at(path).filter(|text| !looks_like_a_key(text))?)))
    }

    /// Many holders of secrets, such as `random_password`, cannot be tagged. They go to whoever owns most of the state.
    pub fn owner(&self, part: u32, object: Option<&Object>) -> Option<Arc<str>> {
        self.owner_tag?;
        let own = object.and_then(|object| self.tagged_owner(part, object)).map(Arc::from);
        own.or_else(|| self.commonest_owner.get_or_init(|| self.find_commonest_owner()).clone())
    }

    fn tagged_owner(&self, part: u32, object: &Object) -> Option<String> {
        let is_owner_tag = |tag: &Value| self.owner_tag.is_some_and(|name| tag.key().eq_ignore_ascii_case(name));
        let mut maps = self.names.tag_keys.iter().filter_map(|path| self.first_at(part, object, path));
        maps.find_map(|tags| self.describer.harmless_text(part, tags.children().find(is_owner_tag)?))
            .filter(|owner| !looks_like_a_key(owner))
    }

    fn find_commonest_owner(&self) -> Option<Arc<str>> {
        let mut counts = BTreeMap::<String, usize>::new();
        for (index, part) in (0..).zip(&self.document.parts) {
            for owner in part.objects.iter().filter_map(|object| self.tagged_owner(index, object)) {
                *counts.entry(owner).or_default() += 1;
            }
        }
        counts.into_iter().max_by_key(|(_, count)| *count).map(|(owner, _)| owner.into())
    }

    /// The value at a dotted path. A list of blocks stands for its first.
    fn first_at(&self, part: u32, object: &Object, path: &str) -> Option<Value<'a>> {
        let attributes = self.document.parts[part as usize].tree.value(object.value);
        path.split('.').try_fold(attributes, |block, key| {
            let member =
                block.get(key).or_else(|| block.children().next().filter(|_| block.id != object.value)?.get(key));
            member.map(|member| object.layout.unwrap(member))
        })
    }
}
