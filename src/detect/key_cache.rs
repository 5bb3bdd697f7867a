//! Remembers what each key means, because a state repeats the same few hundred attribute names thousands of times.
//!
//! The resources of one type also list their keys in one order, so the next key can mostly be guessed without hashing it.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use crate::codec::tree::{Value, ValueKind};
use crate::rules::names::{KeyRole, NameClass, Vocabulary};

const MOST_KEYS: usize = 1 << 15;
/// A longer key is data rather than an attribute's name, and is unlikely to come again.
const LONGEST_KEY: usize = 80;

#[derive(Clone, Copy)]
pub struct KeyMeaning {
    pub class: NameClass,
    pub role: KeyRole,
    /// Neither the key nor anything beside it can suggest that its value is a secret.
    pub is_ordinary: bool,
}

impl KeyMeaning {
    /// The class of this key when `value` stands under it.
    pub fn class_of(self, value: Value) -> NameClass {
        match self.role {
            // A list of `api_keys` is as often one of ids, and `existing_api_keys` are references.
            KeyRole::SecretMap(class) if value.kind() == ValueKind::Object && self.class >= NameClass::Neutral => class,
            _ => self.class,
        }
    }
}

#[derive(Default)]
struct KnownKeys {
    keys: Vec<KnownKey>,
    indexes: FxHashMap<Box<str>, usize>,
    /// The index of the key that was last asked about.
    latest: usize,
}

struct KnownKey {
    text: Box<str>,
    meaning: KeyMeaning,
    /// The index of the key that came after it last time.
    next: usize,
}

/// Gives the same answers as the vocabulary, so a function that uses it is still pure.
pub struct KeyCache {
    pub names: &'static Vocabulary,
    known: RefCell<KnownKeys>,
    kinds: RefCell<FxHashMap<Box<str>, NameClass>>,
}

impl KeyCache {
    pub fn new(names: &'static Vocabulary) -> Self {
        Self { names, known: RefCell::default(), kinds: RefCell::default() }
    }

    #[inline]
    pub fn meaning(&self, key: &str) -> KeyMeaning {
        let known = &mut *self.known.borrow_mut();
        let guess = known.keys.get(known.latest).map_or(0, |latest| latest.next);
        if let Some(next) = known.keys.get(guess).filter(|next| *next.text == *key) {
            known.latest = guess;
            return next.meaning;
        }
        let Some(&index) = known.indexes.get(key) else { return self.learn(known, key) };
        known.keys[known.latest].next = index;
        known.latest = index;
        known.keys[index].meaning
    }

    pub fn class(&self, name: &str) -> NameClass {
        self.meaning(name).class
    }

    /// What the name of a type, a kind or an action says that it holds.
    pub fn class_of_kind(&self, kind: &str) -> NameClass {
        let mut kinds = self.kinds.borrow_mut();
        if let Some(&class) = kinds.get(kind) {
            return class;
        }
        let class = self.names.classify_kind(kind);
        if kinds.len() < MOST_KEYS && kind.len() <= LONGEST_KEY {
            kinds.insert(kind.into(), class);
        }
        class
    }

    /// The class of a command's option, such as `--password` or `-p`.
    pub fn option_class(&self, option: &str) -> NameClass {
        if self.names.password_options.contains(option) { NameClass::Token } else { self.class(option) }
    }

    #[cold]
    fn learn(&self, known: &mut KnownKeys, key: &str) -> KeyMeaning {
        let (class, role) = (self.names.classify(key), self.names.role(key));
        let is_ordinary = class <= NameClass::Neutral && matches!(role, KeyRole::Other) && !key.ends_with(".value");
        let meaning = KeyMeaning { class, role, is_ordinary };
        if known.keys.len() >= MOST_KEYS {
            *known = KnownKeys::default();
        }
        if key.len() <= LONGEST_KEY {
            known.indexes.insert(key.into(), known.keys.len());
            known.keys.push(KnownKey { text: key.into(), meaning, next: 0 });
        }
        meaning
    }
}
