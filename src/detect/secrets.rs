//! The distinct secrets of one input.

use rustc_hash::FxHashMap;

use super::Evidence;
use super::classify::{self, Backing, Tracing};
use crate::plaintext::Plaintext;
use crate::rules::names::Vocabulary;
use crate::rules::{FindingKind, general};

pub type SecretId = u32;

#[derive(Clone)]
pub struct Secret {
    pub text: Plaintext,
    /// The kind that came with the strongest evidence. Copies are reported as this kind.
    pub kind: FindingKind,
    pub(super) evidence: Evidence,
    backing: Backing,
    /// It is a value in which some other secret was found.
    pub is_container: bool,
    /// It is the part of a credential that gives that away. Its copies are `low`, but are hidden as a credential's are.
    is_part: bool,
    /// The lines of an armoured key, each of which gives part of it away.
    pub lines: Vec<Plaintext>,
}

impl Secret {
    /// Where its copies are hidden. `None` if it is too common for that.
    pub fn tracing(&self, names: &Vocabulary) -> Option<Tracing> {
        classify::tracing(self.text.expose(), self.must_be_hidden(), self.backing, names)
    }

    /// True for a credential or the secret part of one, as opposed to a value that is only marked.
    pub fn must_be_hidden(&self) -> bool {
        self.kind.severity.is_secret() || self.is_part
    }
}

#[derive(Clone, Default)]
pub struct Secrets {
    list: Vec<Secret>,
    ids: FxHashMap<Plaintext, SecretId>,
}

impl Secrets {
    /// Values that another input has shown to be secrets.
    pub fn imported(texts: &[Plaintext]) -> Self {
        let mut secrets = Self::default();
        for text in texts {
            secrets.add(text.expose(), general::IMPORTED, Evidence::Copy);
        }
        secrets
    }

    pub(super) fn add(&mut self, text: &str, kind: FindingKind, evidence: Evidence) -> SecretId {
        if let Some(&id) = self.ids.get(text) {
            self.strengthen(id, kind, evidence);
            return id;
        }
        let text = Plaintext::new(text);
        let id = self.list.len() as SecretId;
        self.ids.insert(text.clone(), id);
        self.list.push(Secret {
            text,
            kind,
            evidence,
            backing: Backing::Inferred,
            is_container: false,
            is_part: false,
            lines: Vec::new(),
        });
        id
    }

    /// Adds `later` as if each had been found here, and returns the id that each has now.
    pub(super) fn absorb(&mut self, later: Self) -> Vec<SecretId> {
        let absorb = |secret: Secret| {
            let Some(&id) = self.ids.get(&secret.text) else {
                self.ids.insert(secret.text.clone(), self.list.len() as SecretId);
                self.list.push(secret);
                return self.list.len() as SecretId - 1;
            };
            self.strengthen(id, secret.kind, secret.evidence);
            self.back(id, secret.backing);
            let known = &mut self.list[id as usize];
            known.is_container |= secret.is_container;
            known.is_part |= secret.is_part;
            if known.lines.is_empty() {
                known.lines = secret.lines;
            }
            id
        };
        later.list.into_iter().map(absorb).collect()
    }

    /// Takes on `kind` if it makes the secret a credential, or has stronger evidence.
    pub(super) fn strengthen(&mut self, id: SecretId, kind: FindingKind, evidence: Evidence) {
        let known = &mut self.list[id as usize];
        if (kind.severity.is_secret(), evidence) > (known.kind.severity.is_secret(), known.evidence) {
            known.kind = kind;
            known.evidence = evidence;
        }
    }

    pub(super) fn back(&mut self, id: SecretId, backing: Backing) {
        let known = &mut self.list[id as usize];
        known.backing = known.backing.max(backing);
    }

    pub(super) fn set_container(&mut self, id: SecretId) {
        self.list[id as usize].is_container = true;
    }

    pub(super) fn set_part(&mut self, id: SecretId) {
        self.list[id as usize].is_part = true;
    }

    pub(super) fn set_lines(&mut self, id: SecretId, lines: &[&str]) {
        let known = &mut self.list[id as usize];
        if known.lines.is_empty() {
            known.lines = lines.iter().map(|line| Plaintext::new(line)).collect();
        }
    }

    pub fn get(&self, id: SecretId) -> &Secret {
        &self.list[id as usize]
    }

    pub fn len(&self) -> usize {
        self.list.len()
    }

    pub fn all(&self) -> impl Iterator<Item = (SecretId, &Secret)> {
        (0..).zip(&self.list)
    }

    /// Those that are taken for credentials.
    pub fn credentials(&self) -> impl Iterator<Item = (SecretId, &Secret)> {
        self.all().filter(|(_, secret)| secret.kind.severity.is_secret())
    }
}
