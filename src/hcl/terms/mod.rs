//! A plan's configuration as terms: expressions reduced to their literals and to what they read.
//!
//! Nothing is evaluated. A term keeps the shape of its value wherever that is known, so that a reader of
//! `local.db.host` can be told from a reader of `local.db.password`.

mod expression;
mod json_blocks;
mod module;
mod native_blocks;
mod outline;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value as Json;

pub use self::expression::parse_expression;
pub use self::module::{BlockTerms, ConfigurationTerms, LOCALS, ModuleTerms};

/// Deeper expressions and blocks are [`Term::Unread`]. Their literals must still fit in a JSON document.
const MAX_TERM_DEPTH: usize = 128;

/// One step from a value to a part of it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Selector {
    /// `.name`
    Name(String),
    /// `["key"]` or `[0]`
    Key(String),
    /// One element, by a key that is not a literal.
    Any,
    /// Each element in turn, as a `for` expression takes them.
    Every,
    /// Each element of a list, or else the value itself.
    Splat,
}

impl Selector {
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Name(text) | Self::Key(text) => Some(text),
            Self::Any | Self::Every | Self::Splat => None,
        }
    }
}

pub type TermsByName = BTreeMap<String, Term>;

pub enum Term {
    /// A string, a number, a boolean or null.
    Literal(Json),
    /// A name in the module's scope, such as `var.db.password`.
    Reference(Vec<Selector>),
    Object(TermsByName),
    List(Vec<Term>),
    /// All the nested blocks of one type. Their order means nothing, since they may form a set.
    Blocks(Vec<TermsByName>),
    /// A list or a map whose keys are not known, and whose elements are all given by this term.
    Collection(Box<Term>),
    /// A part of another term.
    Selected {
        from: Arc<Term>,
        path: Vec<Selector>,
    },
    /// All of these, each in its own shape, as `merge` gives them.
    Merged(Vec<Term>),
    /// This, which `sensitive` marks.
    Marked(Box<Term>),
    /// One of these.
    Either(Vec<Term>),
    /// A value of unknown shape that may contain these, such as a template or the result of `jsonencode`.
    Computed(Vec<Term>),
    /// A value that depends on these without containing them, such as a comparison or a digest.
    Influenced(Vec<Term>),
    /// Source text that could not be parsed.
    Unread,
}

impl Term {
    /// A value of which only this much is known: it reads nothing.
    pub const OPAQUE: Self = Self::Computed(Vec::new());

    pub fn is_reference_to_resource(&self) -> bool {
        // Only a resource's type has an underscore: `var`, `local`, `module` and `each` have none.
        matches!(self, Self::Reference(path) if path.first().and_then(Selector::text).is_some_and(|name| name.contains('_')))
    }

    pub fn select(self, selector: Selector) -> Self {
        match self {
            Self::Reference(mut path) => {
                path.push(selector);
                Self::Reference(path)
            }
            Self::Selected { from, mut path } => {
                path.push(selector);
                Self::Selected { from, path }
            }
            other => Self::Selected { from: Arc::new(other), path: vec![selector] },
        }
    }

    /// The value, if it consists of literals alone.
    pub fn constant(&self) -> Option<Json> {
        match self {
            Self::Literal(value) => Some(value.clone()),
            Self::List(items) => items.iter().map(Self::constant).collect(),
            Self::Object(fields) => fields.iter().map(|(key, field)| Some((key.clone(), field.constant()?))).collect(),
            _ => None,
        }
    }

    /// This term and all that is written inside it. What a bound name stands for is left out, since it is shared.
    pub fn descendants(&self) -> impl Iterator<Item = &Self> {
        let mut waiting = vec![self];
        std::iter::from_fn(move || {
            let term = waiting.pop()?;
            match term {
                Self::Object(fields) => waiting.extend(fields.values()),
                Self::Blocks(blocks) => waiting.extend(blocks.iter().flat_map(BTreeMap::values)),
                Self::Collection(inner) | Self::Marked(inner) => waiting.push(inner),
                Self::Selected { from, .. } if Arc::strong_count(from) == 1 => waiting.push(from),
                Self::List(inner)
                | Self::Merged(inner)
                | Self::Either(inner)
                | Self::Computed(inner)
                | Self::Influenced(inner) => waiting.extend(inner),
                Self::Selected { .. } | Self::Literal(_) | Self::Reference(_) | Self::Unread => {}
            }
            Some(term)
        })
    }

    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Literal(value) => value.as_str(),
            _ => None,
        }
    }
}
