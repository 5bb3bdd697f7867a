//! The type of a secret's text, and the placeholders that stand in for one.

use std::borrow::Borrow;
use std::sync::Arc;

pub const REDACTED: &str = "TFSCRUB_REDACTED";
pub const HASHED: &str = "TFSCRUB_HMAC_";
pub const SEALED: &str = "TFSCRUB_SEALED_";

/// Has no `Display`, `Debug` or `Serialize`: every use of the text goes through [`Plaintext::expose`].
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Plaintext(Arc<str>);

impl Plaintext {
    pub fn new(text: &str) -> Self {
        Self(text.into())
    }

    pub fn expose(&self) -> &str {
        &self.0
    }
}

/// Lets a table of secrets be searched without copying the candidate.
impl Borrow<str> for Plaintext {
    fn borrow(&self) -> &str {
        &self.0
    }
}

/// Whether `text` is one of our placeholders and nothing else.
pub fn is_placeholder(text: &str) -> bool {
    let Some(rest) = [REDACTED, HASHED].iter().find_map(|prefix| text.strip_prefix(prefix)) else {
        return is_sealed(text);
    };
    rest.bytes().all(|byte| byte == b'_' || byte.is_ascii_hexdigit())
}

pub fn is_sealed(text: &str) -> bool {
    text.strip_prefix(SEALED)
        .is_some_and(|rest| rest.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte)))
}

pub fn contains_placeholder(text: &str) -> bool {
    [REDACTED, HASHED, SEALED].iter().any(|placeholder| text.contains(placeholder))
}
