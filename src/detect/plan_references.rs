//! Follows the references in a plan's `configuration` back to resource attributes.

use std::borrow::Cow;

use rustc_hash::FxHashSet;

use crate::codec::tree::Value;
use crate::document::address;

/// A module of the configuration, and the calls that lead to it.
#[derive(Clone)]
pub struct Scope<'t> {
    root: Value<'t>,
    calls: Vec<Value<'t>>,
}

#[derive(PartialEq, Eq)]
pub enum Read {
    /// A resource's block address, and the attribute unless all of it is read.
    Resource(String, Option<String>),
    /// The plan's JSON does not hold the definitions of locals.
    Local,
}

impl<'t> Scope<'t> {
    /// The scope and the block of a resource, by an address without keys.
    pub fn of(root: Value<'t>, address: &str) -> Option<(Self, Value<'t>)> {
        let (mut scope, mut rest) = (Self::root(root), address);
        while let Some((name, after)) = rest.strip_prefix("module.").and_then(|rest| rest.split_once('.')) {
            (scope, rest) = (scope.child(name)?, after);
        }
        let block = scope.body()?.each("resources").find(|block| block.text_of("address").as_deref() == Some(rest))?;
        Some((scope, block))
    }

    pub fn root(root: Value<'t>) -> Self {
        Self { root, calls: Vec::new() }
    }

    pub fn is_root(&self) -> bool {
        self.calls.is_empty()
    }

    fn body(&self) -> Option<Value<'t>> {
        self.calls.last().map_or(Some(self.root), |call| call.get("module"))
    }

    fn child(&self, name: &str) -> Option<Self> {
        let call = self.body()?.at(&["module_calls", name])?;
        Some(Self { root: self.root, calls: [&self.calls[..], &[call]].concat() })
    }

    /// What `expression`, which stands in `block`, reads in the end.
    pub fn reads(&self, block: Value<'t>, expression: Value<'t>) -> Vec<Read> {
        let (mut reads, mut seen) = (Vec::new(), FxHashSet::default());
        let mut pending = vec![(self.clone(), block, expression)];
        while let Some((scope, block, expression)) = pending.pop() {
            for reference in seen.insert(expression.id).then(|| references(expression)).into_iter().flatten() {
                let names: Vec<_> = reference.split('.').collect();
                let prefix: String = scope.calls.iter().map(|call| format!("module.{}.", call.key())).collect();
                let resource = |length: usize| {
                    Read::Resource(
                        prefix.clone() + &names[..length].join("."),
                        names.get(length).map(|name| (*name).to_owned()),
                    )
                };
                match names[..] {
                    ["var", name, ..] => {
                        let mut parent = scope.clone();
                        pending.extend(
                            parent.calls.pop().and_then(|call| Some((parent, call, call.at(&["expressions", name])?))),
                        );
                    }
                    ["each", "value", ..] => {
                        pending.extend(block.get("for_each_expression").map(|each| (scope.clone(), block, each)))
                    }
                    ["module", name, ..] => {
                        let Some(child) = scope.child(name) else { continue };
                        let outputs = child.body().into_iter().flat_map(|body| body.each("outputs"));
                        pending.extend(
                            outputs
                                .filter(|output| names.get(2).is_none_or(|name| output.key() == *name))
                                .map(|output| (child.clone(), output, output)),
                        );
                    }
                    ["local", ..] => reads.push(Read::Local),
                    ["data" | "ephemeral", _, _, ..] => reads.push(resource(3)),
                    [_, _, ..] => reads.push(resource(2)),
                    _ => {}
                }
            }
        }
        reads
    }
}

/// Terraform lists each reference, followed by each of its prefixes. This keeps only the references, without keys.
fn references(expression: Value) -> Vec<String> {
    let mut kept = Vec::new();
    for list in expression.subtree().filter(|value| value.key() == "references") {
        let mut previous = Cow::Borrowed("");
        for reference in list.children().filter_map(Value::string) {
            if !previous.strip_prefix(&*reference).is_some_and(|rest| rest.starts_with(['.', '['])) {
                kept.push(address::without_keys(&reference));
            }
            previous = reference;
        }
    }
    kept
}
