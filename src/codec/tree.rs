//! A parsed JSON, YAML or XML text as a flat list of spans, in document order.

use std::borrow::Cow;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{Escape, Span};
use crate::limits::{self, Limit};
use crate::threads;

pub type NodeId = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueKind {
    Object,
    Array,
    String,
    Number,
    Bool,
    Null,
}

/// The text of a key or scalar, without its quotes.
#[derive(Clone, Copy, Default)]
pub struct Token {
    pub start: u32,
    pub end: u32,
    pub escape: Option<Escape>,
}

impl Token {
    pub fn new(span: Span, escape: Option<Escape>) -> Self {
        Self { start: span.start as u32, end: span.end as u32, escape }
    }

    pub fn span(self) -> Span {
        self.start as usize..self.end as usize
    }
}

/// A large state has millions of these, so they take as much memory as its text does.
struct Node {
    start: u32,
    end: u32,
    /// In an array, the index.
    key_start: u32,
    parent: NodeId,
    /// The first node after this one's subtree.
    after: NodeId,
    /// [`NO_KEY`], [`UNUSUAL_KEY`], or the length of a key with no escape in it.
    key_length: u16,
    kind: ValueKind,
    escape: Option<Escape>,
}

impl Node {
    fn first_offset(&self) -> usize {
        (if self.key_length == NO_KEY { self.start } else { self.key_start }) as usize
    }
}

const NO_KEY: u16 = u16::MAX;
/// The key is very long or has an escape, and is kept beside the nodes.
const UNUSUAL_KEY: u16 = u16::MAX - 1;

/// How many bytes of a typical state make one value.
const BYTES_PER_NODE: usize = 30;

#[derive(Clone, Copy, Default)]
struct OpenContainer {
    id: NodeId,
    /// `None` outside the root.
    kind: Option<ValueKind>,
    children: u32,
}

#[derive(Default)]
pub struct Builder {
    nodes: Vec<Node>,
    unusual_keys: FxHashMap<NodeId, Token>,
    innermost: OpenContainer,
    outer: Vec<OpenContainer>,
}

impl Builder {
    /// Room for the values of `bytes` of a typical state, so that the list is rarely moved.
    pub fn for_text(bytes: usize) -> Self {
        Self { nodes: Vec::with_capacity(bytes / BYTES_PER_NODE), ..Self::default() }
    }

    #[inline]
    pub fn leaf(&mut self, key: Token, kind: ValueKind, Token { start, end, escape }: Token) {
        let id = self.nodes.len() as NodeId;
        let (key_start, key_length) = if self.innermost.kind != Some(ValueKind::Object) {
            self.innermost.children += 1;
            (self.innermost.children - 1, NO_KEY)
        } else if key.escape.is_none() && key.end - key.start < u32::from(UNUSUAL_KEY) {
            (key.start, (key.end - key.start) as u16)
        } else {
            self.keep_unusual_key(id, key);
            (key.start, UNUSUAL_KEY)
        };
        let parent = self.innermost.id;
        self.nodes.push(Node { start, end, key_start, parent, after: id + 1, key_length, kind, escape });
    }

    #[cold]
    fn keep_unusual_key(&mut self, id: NodeId, key: Token) {
        self.unusual_keys.insert(id, key);
    }

    #[inline]
    pub fn open(&mut self, key: Token, kind: ValueKind, start: usize) -> Result<(), Limit> {
        if self.depth() >= limits::NESTING {
            return Err(Limit::Nesting);
        }
        self.leaf(key, kind, Token::new(start..start, None));
        self.outer.push(self.innermost);
        self.innermost = OpenContainer { id: self.nodes.len() as NodeId - 1, kind: Some(kind), children: 0 };
        Ok(())
    }

    #[inline]
    pub fn close(&mut self, end: usize) {
        if let Some(outer) = self.outer.pop() {
            let after = self.nodes.len() as NodeId;
            let node = &mut self.nodes[self.innermost.id as usize];
            node.end = end as u32;
            node.after = after;
            self.innermost = outer;
        }
    }

    #[inline]
    pub fn container(&self) -> Option<ValueKind> {
        self.innermost.kind
    }

    pub fn depth(&self) -> usize {
        self.outer.len()
    }

    pub fn finish<'a>(self, text: impl Into<Cow<'a, str>>) -> Tree<'a> {
        Tree { text: text.into(), nodes: self.nodes, unusual_keys: self.unusual_keys }
    }
}

/// The text of a key, or of a value that is no container.
#[derive(Clone, Copy)]
pub struct Scalar {
    pub node: NodeId,
    pub token: Token,
    pub is_key: bool,
}

pub struct Tree<'a> {
    text: Cow<'a, str>,
    nodes: Vec<Node>,
    unusual_keys: FxHashMap<NodeId, Token>,
}

impl<'a> Tree<'a> {
    /// A tree that is one string: all of `text`.
    pub fn plain(text: impl Into<Cow<'a, str>>) -> Self {
        let text = text.into();
        let mut builder = Builder::default();
        builder.leaf(Token::default(), ValueKind::String, Token::new(0..text.len(), None));
        builder.finish(text)
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The key or the scalar value that `offset` lies in.
    pub fn scalar_at(&self, offset: usize) -> Option<Scalar> {
        let node = self.nodes.partition_point(|node| node.first_offset() <= offset).checked_sub(1)? as NodeId;
        let value = self.value(node);
        match value.key_token() {
            Some(token) if token.span().contains(&offset) => Some(Scalar { node, token, is_key: true }),
            _ if value.is_container() || !value.token().span().contains(&offset) => None,
            _ => Some(Scalar { node, token: value.token(), is_key: false }),
        }
    }

    /// What `work` makes of each run of values, in order. A large tree is shared out between the cores.
    pub fn in_runs<T: Send>(&self, work: impl Fn(Run) -> T + Sync) -> Vec<T> {
        threads::in_shares(self.text.len(), self.nodes.len(), |nodes| work(Run { tree: self, nodes }))
    }

    pub fn root(&self) -> Value<'_> {
        self.value(0)
    }

    pub fn value(&self, id: NodeId) -> Value<'_> {
        Value { tree: self, id }
    }
}

/// Values that follow each other in a JSON text, at whatever depth.
pub struct Run<'t> {
    tree: &'t Tree<'t>,
    nodes: Range<usize>,
}

impl<'t> Run<'t> {
    pub fn values(&self) -> impl Iterator<Item = Value<'t>> + use<'t> {
        let tree = self.tree;
        self.nodes.clone().map(move |id| tree.value(id as NodeId))
    }

    /// The stretch of the text that holds their keys and strings, quotes included.
    pub fn span(&self) -> Span {
        let before = |id: usize| match self.tree.nodes.get(id) {
            _ if id == 0 => 0,
            Some(node) => node.first_offset() - 1,
            None => self.tree.text.len(),
        };
        before(self.nodes.start)..before(self.nodes.end)
    }
}

/// How a value is reached from its parent.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Step<'t> {
    Key(Cow<'t, str>),
    Index(usize),
}

impl Step<'_> {
    pub fn key(&self) -> Option<&str> {
        match self {
            Self::Key(key) => Some(key),
            Self::Index(_) => None,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Value<'t> {
    tree: &'t Tree<'t>,
    pub id: NodeId,
}

impl<'t> Value<'t> {
    #[inline]
    fn node(self) -> &'t Node {
        &self.tree.nodes[self.id as usize]
    }

    pub fn tree(self) -> &'t Tree<'t> {
        self.tree
    }

    #[inline]
    pub fn kind(self) -> ValueKind {
        self.node().kind
    }

    pub fn is_container(self) -> bool {
        matches!(self.kind(), ValueKind::Object | ValueKind::Array)
    }

    #[inline]
    pub fn token(self) -> Token {
        let node = self.node();
        Token { start: node.start, end: node.end, escape: node.escape }
    }

    /// The value's bytes in a JSON text, quotes included.
    pub fn json_span(self) -> Span {
        let span = self.token().span();
        let quote = usize::from(self.kind() == ValueKind::String);
        span.start - quote..span.end + quote
    }

    #[inline]
    pub fn raw(self) -> &'t str {
        &self.tree.text[self.token().span()]
    }

    #[inline(always)]
    fn decode(self, token: Token) -> Cow<'t, str> {
        let raw = &self.tree.text[token.span()];
        match token.escape {
            Some(escape) => escape.decode(raw),
            None => Cow::Borrowed(raw),
        }
    }

    pub fn string(self) -> Option<Cow<'t, str>> {
        (self.kind() == ValueKind::String).then(|| self.decode(self.token()))
    }

    pub fn is_true(self) -> bool {
        self.kind() == ValueKind::Bool && self.raw() == "true"
    }

    pub fn is_null(self) -> bool {
        self.kind() == ValueKind::Null
    }

    /// Null, or a string or container with nothing in it.
    #[inline]
    pub fn is_empty(self) -> bool {
        match self.kind() {
            ValueKind::Object | ValueKind::Array => self.node().after == self.id + 1,
            ValueKind::String => self.node().start == self.node().end,
            kind => kind == ValueKind::Null,
        }
    }

    pub fn parent(self) -> Option<Value<'t>> {
        (self.id != 0).then(|| self.tree.value(self.node().parent))
    }

    /// This value, then each container around it.
    pub fn ancestors(self) -> impl Iterator<Item = Value<'t>> {
        std::iter::successors(Some(self), |value| value.parent())
    }

    #[inline]
    pub fn key_token(self) -> Option<Token> {
        let node = self.node();
        match node.key_length {
            NO_KEY => None,
            UNUSUAL_KEY => self.unusual_key(),
            length => Some(Token { start: node.key_start, end: node.key_start + u32::from(length), escape: None }),
        }
    }

    #[cold]
    fn unusual_key(self) -> Option<Token> {
        self.tree.unusual_keys.get(&self.id).copied()
    }

    /// The key, or nothing for an array's element.
    #[inline(always)]
    pub fn key(self) -> Cow<'t, str> {
        match self.key_token() {
            Some(token) => self.decode(token),
            None => Cow::Borrowed(""),
        }
    }

    pub fn step(self) -> Step<'t> {
        self.key_token().map_or(Step::Index(self.node().key_start as usize), |token| Step::Key(self.decode(token)))
    }

    pub fn children(self) -> impl Iterator<Item = Value<'t>> + Clone {
        let tree = self.tree;
        let end = self.node().after;
        let within = move |id: NodeId| (id < end).then(|| tree.value(id));
        std::iter::successors(within(self.id + 1), move |child| within(child.node().after))
    }

    /// This value and everything in it.
    pub fn subtree(self) -> impl Iterator<Item = Value<'t>> {
        (self.id..self.node().after).map(move |id| self.tree.value(id))
    }

    pub fn contains(self, id: NodeId) -> bool {
        (self.id..self.node().after).contains(&id)
    }

    pub fn get(self, key: &str) -> Option<Value<'t>> {
        if self.kind() != ValueKind::Object {
            return None;
        }
        // The length rules out most keys without a look at the text.
        let may_match = |length: u16| usize::from(length) == key.len() || length == UNUSUAL_KEY;
        self.children().find(|child| may_match(child.node().key_length) && child.key() == key)
    }

    pub fn child(self, step: &Step) -> Option<Value<'t>> {
        match step {
            Step::Key(key) => self.get(key),
            Step::Index(index) => self.children().nth(*index).filter(|_| self.kind() == ValueKind::Array),
        }
    }

    pub fn at(self, keys: &[&str]) -> Option<Value<'t>> {
        keys.iter().try_fold(self, |value, key| value.get(key))
    }

    /// The string under `key`.
    pub fn text_of(self, key: &str) -> Option<Cow<'t, str>> {
        self.get(key)?.string()
    }

    /// The children of the container under `key`.
    pub fn each(self, key: &str) -> impl Iterator<Item = Value<'t>> + use<'t> {
        self.get(key).into_iter().flat_map(Value::children)
    }

    /// The values from just below `ancestor` down to this one.
    pub fn path_from(self, ancestor: NodeId) -> Vec<Value<'t>> {
        let mut path: Vec<_> = self.ancestors().take_while(|value| value.id > ancestor).collect();
        path.reverse();
        path
    }
}
