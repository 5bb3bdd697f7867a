//! A key or a certificate that is written as a list of its lines, as people do where a string cannot have line breaks.

use crate::codec::tree::{NodeId, Value, ValueKind};
use crate::detect::classify::{Shape, shape_of};
use crate::rules::names::Vocabulary;

const DASHES: &str = "-----";

pub struct ArmouredLines<'t> {
    /// From the `BEGIN` line to the `END` line.
    lines: Vec<Value<'t>>,
}

impl<'t> ArmouredLines<'t> {
    /// `rest` is the elements of the list after `first`.
    #[inline]
    pub fn starting_at(first: Value<'t>, rest: impl Iterator<Item = Value<'t>>) -> Option<Self> {
        if !first.raw().starts_with("-----BEGIN ") || first.raw().matches(DASHES).count() > 2 {
            return None;
        }
        let mut lines = vec![first];
        for line in rest.take_while(|line| line.kind() == ValueKind::String) {
            lines.push(line);
            // Stopping at any such line, rather than only at an `END`, keeps the time linear.
            if line.raw().starts_with(DASHES) {
                return line.raw().starts_with("-----END ").then_some(Self { lines });
            }
        }
        None
    }

    pub fn text(&self) -> String {
        self.lines.iter().filter_map(|line| line.string()).collect::<Vec<_>>().join("\n")
    }

    pub fn body(&self) -> &[Value<'t>] {
        &self.lines[1..self.lines.len() - 1]
    }

    /// The first node after the `END` line.
    pub fn end(&self) -> NodeId {
        self.lines.last().map_or(0, |line| line.id + 1)
    }

    /// True for a certificate, a public key or ciphertext.
    pub fn is_harmless(&self, names: &Vocabulary) -> bool {
        let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || b"+/=\\".contains(&byte);
        shape_of(&self.text(), names) == Shape::Harmless
            && self.body().iter().all(|line| line.raw().bytes().all(is_base64))
    }
}
