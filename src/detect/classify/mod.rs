//! A candidate and its context in, a rating out. Every function here is pure.

mod by_name;
mod claimed;
mod comments;
mod instructions;
mod known_parts;
mod machine_forms;
mod parts;
mod payload;
mod shape;
mod stand_ins;
mod traceable;
mod variables;
mod words;

pub use self::by_name::{is_assigned_secret, is_literal, is_secret_by_name, is_token, with_name_of_map};
pub use self::claimed::{claimed_scalar, claimed_string};
pub use self::comments::{is_in_comment, is_like_a_sample};
pub use self::known_parts::{is_file_name, is_plain_text, is_setting_by_value, words_in};
pub use self::parts::secret_parts;
pub use self::payload::{in_marked_document, in_payload};
pub use self::shape::{Shape, is_uuid, may_be_key_id, shape_of};
pub use self::stand_ins::assigns_nothing;
pub use self::traceable::{Backing, FEWEST_DIGITS, SHORTEST_TRACED, TraceScope, Tracing, is_distinctive, tracing};
pub use self::variables::Setting;
pub use self::words::{
    is_like_a_digest, is_like_a_digest_in_base64, is_like_an_example, is_mixed_case_key, is_scrambled, is_words,
    looks_like_a_key,
};
use crate::rules::{FindingKind, Severity};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rating {
    Secret,
    /// Plain words in a secret store's payload. They are the secret if nothing beside them is.
    Weak,
    Harmless,
}

impl Rating {
    /// `kind`, lowered to `low` unless this is [`Rating::Secret`].
    pub fn applied_to(self, kind: FindingKind) -> FindingKind {
        if self == Self::Secret { kind } else { FindingKind { severity: Severity::Low, ..kind } }
    }

    fn secret_if(is_secret: bool) -> Self {
        if is_secret { Self::Secret } else { Self::Harmless }
    }
}

/// What the search inside a string came to.
#[derive(Clone, Copy, Default)]
pub struct Contents {
    /// The string is a JSON, YAML or XML document, whose values were rated one by one.
    pub is_document: bool,
    pub has_secret: bool,
    pub has_weak_value: bool,
}

impl Contents {
    /// True if any secret is what was found inside `text`, and the rest is only the settings around that.
    pub fn is_only_a_container(self, text: &str) -> bool {
        self.is_document || (self.has_secret && text.contains([' ', ';', '\n', ':']))
    }
}

#[cfg(test)]
fn vocabulary() -> &'static crate::rules::names::Vocabulary {
    &crate::rules::Rules::load(&[], &[]).unwrap().names
}
