//! All that the surroundings of a value say about it. A child's context is a pure function of its parent's.

use super::Evidence;
use super::claims::Claim;
use super::classify::Backing;
use super::extract::logins::LoginForm;
use crate::rules::names::NameClass;
use crate::rules::{FindingKind, SecretManifest, general};

/// A map or a document that is secret as a whole, so that any random-looking value in it may be a secret.
#[derive(Clone, Copy)]
pub enum Payload {
    /// Terraform marks it, perhaps only because one secret went into it.
    Marked,
    /// It has a secret-like name.
    Named,
    /// A rule says that it is what a secret store holds.
    Stored,
    /// It is the data of a manifest such as a Kubernetes Secret.
    Manifest(&'static SecretManifest),
}

impl Payload {
    /// True if holding secrets is what it is for.
    pub fn is_secret_store(self) -> bool {
        matches!(self, Self::Stored | Self::Manifest(_))
    }

    pub fn kind(self) -> FindingKind {
        match self {
            Self::Marked => general::MARKED,
            Self::Named => general::NAMED,
            Self::Stored => general::SCHEMA,
            Self::Manifest(manifest) => manifest.kind(),
        }
    }

    pub fn evidence(self) -> Evidence {
        match self {
            Self::Marked => Evidence::Mark,
            Self::Stored => Evidence::Schema,
            Self::Named | Self::Manifest(_) => Evidence::Name,
        }
    }
}

/// What a value is to the map or the list that holds it.
#[derive(Clone, Copy)]
pub enum Child {
    /// An ordinary member, named by its key.
    Attribute { name: NameClass },
    /// The real value inside one of Terraform's wrappers, such as `{"value": …, "type": …}`.
    Wrapped,
    /// Types, references and paths, which Terraform writes about values.
    Metadata,
    /// A map of references or ciphertext, such as `secretKeyRef`.
    Indirect,
    /// The `value` of a `{name, value}` pair. `name` is the class of the name beside it, if there is one.
    PairValue { name: Option<NameClass> },
    /// The same under a dotted key, as in Terraform 0.11 and Helm, where the parent holds many pairs.
    FlatPairValue { name: NameClass },
    /// A file's `content`. `path` is the class of the file's name.
    FileContent { path: NameClass },
    /// The data of a manifest such as a Kubernetes Secret.
    ManifestData { name: NameClass, manifest: &'static SecretManifest, is_base64: bool },
    /// A digest that a provider stores in place of a script, a file or a key.
    StoredDigest,
    /// A line of a key or a certificate that is written as a list of lines. Those are judged together.
    ArmouredLine,
    /// A string in a list.
    StringItem,
    /// Any other element of a list, such as a block.
    Item,
    /// An element that follows an option, as in `["--password", "…"]`.
    OptionArgument { option: NameClass },
    /// An element that may have a password in it, as in `["--user", "admin:…"]`.
    Login(LoginForm),
}

/// What a document that was parsed from a string is like.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DocumentKind {
    OneString,
    /// It has a fixed format, as a kubeconfig does, in which most values are settings.
    FixedFormat,
    FreeForm,
}

#[derive(Clone, Copy)]
pub struct Context {
    pub name: NameClass,
    pub claim: Claim,
    pub payload: Option<Payload>,
    /// A secret-like name says nothing here, because the values are references, types or ciphertext.
    pub ignores_names: bool,
    /// The value is base64 by definition, however short it is.
    pub is_base64: bool,
    /// The value is a stored digest or one line of many, and so no secret of its own, whatever a rule says.
    pub is_no_secret_alone: bool,
    /// False if a rule or a schema names this very value as one credential, rather than as whatever its user stores.
    pub is_general_purpose: bool,
    /// The value is in a map of passwords, under a key that says little, such as a user or an environment.
    pub is_in_password_map: bool,
    /// Set if the value is a command's argument that may have a password in it.
    pub login: Option<LoginForm>,
}

impl Context {
    /// Nothing is known about the value.
    pub const NEUTRAL: Self = Self::named(NameClass::Neutral);

    pub const fn named(name: NameClass) -> Self {
        Self {
            name,
            claim: Claim::NONE,
            payload: None,
            ignores_names: false,
            is_base64: false,
            is_no_secret_alone: false,
            is_general_purpose: true,
            is_in_password_map: false,
            login: None,
        }
    }

    /// True if the value's name, a mark or a rule suggests a secret, whatever the value looks like.
    #[inline]
    pub fn suggests_secret(self) -> bool {
        self.name > NameClass::Neutral || self.payload.is_some() || self.claim.is_binding()
    }

    /// True if the value is, or lies in, something whose purpose is to hold secrets.
    pub fn is_in_secret_store(self) -> bool {
        self.claim.has_secret_rule() || self.payload.is_some_and(Payload::is_secret_store)
    }

    /// What `NAME=value` in `text` is part of. A store's single line is one secret, and other text of several lines
    /// may be a script.
    pub fn payload_of_settings(self, text: &str) -> Option<Payload> {
        if self.is_in_secret_store() {
            text.contains('\n').then_some(Payload::Stored)
        } else if text.contains('\n') || self.claim.is_dismissed() || self.claim.schema {
            None
        } else {
            match self.name {
                NameClass::Topic | NameClass::Neutral if self.claim.marked => Some(Payload::Marked),
                NameClass::Topic | NameClass::Neutral => self.payload,
                NameClass::Token => Some(Payload::Named),
                _ => None,
            }
        }
    }

    /// True if a rule or a schema says that this very value is a password or the like, or that its provider made it.
    pub fn is_vouched_for(self) -> bool {
        let is_named_by_provider = (self.claim.has_secret_rule() || self.claim.schema) && !self.claim.is_dismissed();
        let is_generated = self.claim.has_secret_rule() && self.claim.computed;
        self.claim.direct && (is_generated || (is_named_by_provider && self.name >= NameClass::Credential))
    }

    pub fn backing(self) -> Backing {
        let is_stored_credential = self.is_in_secret_store() && self.name >= NameClass::Token;
        if self.is_vouched_for() || is_stored_credential {
            Backing::Vouched
        } else if self.claim.is_binding()
            || matches!(self.payload, Some(Payload::Marked | Payload::Stored | Payload::Manifest(_)))
        {
            Backing::Marked
        } else {
            Backing::Inferred
        }
    }

    #[inline]
    pub fn of_child(self, child: Child) -> Self {
        let inherited = Self {
            claim: Claim { direct: false, ..self.claim },
            is_no_secret_alone: false,
            is_general_purpose: true,
            is_in_password_map: false,
            login: None,
            ..self
        };
        match child {
            Child::Wrapped => self,
            Child::Metadata => Self { ignores_names: true, ..Self::named(NameClass::Benign) },
            Child::Indirect => Self { ignores_names: true, name: NameClass::Benign, payload: None, ..inherited },
            _ if self.ignores_names => inherited,
            Child::Attribute { name } => {
                let says_little = (NameClass::Benign..=NameClass::Neutral).contains(&name);
                let is_in_password_map = self.name == NameClass::Password && says_little;
                Self { name, payload: self.payload_of_attribute(), is_in_password_map, ..inherited }
            }
            // A harmless name beside the value does not cancel a secret-like name around the pair.
            Child::PairValue { name: Some(name) } if name > NameClass::Neutral || self.name <= NameClass::Neutral => {
                Self { name, ..inherited }
            }
            Child::PairValue { .. } => inherited,
            Child::FlatPairValue { name } | Child::OptionArgument { option: name } => Self { name, ..inherited },
            // A file called `password` may hold a note, so plain words in it are not enough.
            Child::FileContent { path } => Self { name: path.clamp(NameClass::Neutral, NameClass::Token), ..inherited },
            Child::ManifestData { name, manifest, is_base64 } => {
                Self { name, payload: Some(Payload::Manifest(manifest)), is_base64, ..inherited }
            }
            // A list of strings under `password` is as often a list of names.
            Child::StringItem if self.name == NameClass::Password => Self { name: NameClass::Token, ..inherited },
            Child::StoredDigest | Child::ArmouredLine => {
                Self { name: NameClass::Public, is_no_secret_alone: true, ..inherited }
            }
            Child::Login(form) => Self { login: Some(form), ..inherited },
            Child::StringItem | Child::Item => inherited,
        }
    }

    fn payload_of_attribute(self) -> Option<Payload> {
        match self.payload {
            None if self.name >= NameClass::Token => Some(Payload::Named),
            // `labels` inside a marked map is still only labels.
            Some(payload) if self.name <= NameClass::Benign && !payload.is_secret_store() => None,
            payload => payload,
        }
    }

    /// Adds a claim on this very value. `given_name` is the class of the sibling that the rule's `named_by` names.
    pub fn with_claim(self, claim: Claim, key: &str, given_name: Option<NameClass>) -> Self {
        let combined = claim.within(self.claim);
        let name = match given_name {
            _ if claim.rule.is_none() => self.name,
            // `orders-db` says less about a store's secret than its attribute does.
            Some(name) if name > NameClass::Benign && claim.has_secret_rule() => name.max(self.name),
            Some(name) => name,
            None if combined.is_dismissed() => NameClass::Benign,
            // The rule knows better than a harmless key. A `value`, though, has its name from the pair that it is in.
            None if claim.has_secret_rule() && claim.direct && !key.ends_with("value") => {
                self.name.max(NameClass::Neutral)
            }
            None => self.name,
        };
        let is_general_purpose = claim.rule.map_or(!claim.schema, |rule| rule.named_by.is_some() || !claim.direct);
        Self { name, claim: combined, is_general_purpose, ..self }
    }

    /// The context of the root of a document that was parsed from this value.
    pub fn of_nested_document(self, kind: DocumentKind) -> Self {
        let is_free_form = kind != DocumentKind::FixedFormat;
        let payload = if self.claim.is_dismissed() {
            None
        } else if self.claim.is_binding() && self.is_in_secret_store() && is_free_form {
            Some(Payload::Stored)
        } else if self.claim.is_binding() {
            // Where the provider marks every value, the mark says nothing about this one.
            let says_nothing = (self.claim.schema || self.claim.has_secret_rule()) && self.name < NameClass::Key;
            (kind == DocumentKind::OneString || !says_nothing).then_some(Payload::Marked)
        } else if self.name >= NameClass::Token && is_free_form {
            self.payload.or(Some(Payload::Named))
        } else {
            self.payload.filter(|payload| is_free_form || !payload.is_secret_store())
        };
        Self { payload, ..Self::named(if kind == DocumentKind::OneString { self.name } else { NameClass::Neutral }) }
    }
}

#[cfg(test)]
mod tests {
    use super::NameClass::{Benign, Neutral, Password, Token};
    use super::*;

    const MARK: Claim = Claim { marked: true, direct: true, ..Claim::NONE };

    #[test]
    fn a_child_takes_its_name_from_its_position() {
        for (parent, child, expected) in [
            (Neutral, Child::Attribute { name: Password }, Password),
            (Password, Child::Attribute { name: Benign }, Benign),
            (Password, Child::Wrapped, Password),
            (Password, Child::Metadata, Benign),
            (Password, Child::Indirect, Benign),
            (Neutral, Child::PairValue { name: Some(Password) }, Password),
            (Neutral, Child::PairValue { name: Some(Benign) }, Benign),
            (Password, Child::PairValue { name: Some(Benign) }, Password),
            (Password, Child::PairValue { name: None }, Password),
            (Neutral, Child::FlatPairValue { name: Password }, Password),
            (Neutral, Child::FileContent { path: Password }, Token),
            (Neutral, Child::FileContent { path: Benign }, Neutral),
            (Password, Child::StringItem, Token),
            (Password, Child::Item, Password),
            (Benign, Child::OptionArgument { option: Password }, Password),
        ] {
            assert_eq!(Context::named(parent).of_child(child).name, expected, "under {parent:?}");
        }
    }

    #[test]
    fn names_stay_ignored_below_a_reference_but_a_mark_still_holds() {
        let reference = Context::NEUTRAL.with_claim(MARK, "env", None).of_child(Child::Indirect);
        let below = reference.of_child(Child::Item).of_child(Child::Attribute { name: Password });
        assert_eq!(below.name, Benign);
        assert!(below.claim.marked && !below.claim.direct);
        assert!(!reference.of_child(Child::Metadata).suggests_secret());
    }

    #[test]
    fn a_harmless_name_ends_a_payload_unless_that_is_a_secret_store() {
        let below_labels = |payload| {
            let parent = Context { payload: Some(payload), ..Context::named(Benign) };
            parent.of_child(Child::Attribute { name: Neutral }).payload
        };
        assert!(below_labels(Payload::Marked).is_none());
        assert!(matches!(below_labels(Payload::Stored), Some(Payload::Stored)));
    }

    #[test]
    fn a_nested_document_is_a_payload_of_what_held_it() {
        let payload = |context: Context| context.of_nested_document(DocumentKind::FreeForm).payload;
        assert!(payload(Context::NEUTRAL).is_none());
        assert!(matches!(payload(Context::named(Token)), Some(Payload::Named)));
        assert!(matches!(payload(Context::NEUTRAL.with_claim(MARK, "body", None)), Some(Payload::Marked)));
        assert!(payload(Context::NEUTRAL.with_claim(Claim { schema: true, ..MARK }, "body", None)).is_none());
    }
}
