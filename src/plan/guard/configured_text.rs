//! Tells whether the configuration gives an argument a value that the plan does not show.

use crate::codec::tree::{Value, ValueKind};
use crate::document::ChildIndex;
use crate::hcl::terms::{LOCALS, Selector, Term};
use crate::plan::reads::ScopedTerm;

/// How many variables and locals a value is followed through.
const MAX_HOPS: usize = 64;

/// False for an argument that is null, and for one of which the JSON says nothing.
pub fn is_given(argument: ScopedTerm) -> bool {
    match argument.term {
        Term::Literal(value) => !value.is_null(),
        Term::Computed(inputs) => !inputs.is_empty(),
        _ => true,
    }
}

/// The values of the root module's variables.
pub struct RootVariables<'a> {
    section: Option<Value<'a>>,
    children: ChildIndex<'a>,
}

impl<'a> RootVariables<'a> {
    pub fn of(plan: Value<'a>) -> Self {
        Self { section: plan.get("variables"), children: ChildIndex::default() }
    }

    /// True if the argument is surely a string that is not empty.
    pub fn gives_text(&self, mut argument: ScopedTerm) -> bool {
        for _ in 0..MAX_HOPS {
            let module = argument.block.module;
            let next = match argument.term {
                Term::Literal(value) => return value.as_str().is_some_and(|text| !text.is_empty()),
                // A template, or a function such as `jsonencode`, never gives null.
                Term::Computed(_) if module.configuration.is_from_source => return true,
                Term::Computed(inputs) | Term::Merged(inputs) if inputs.len() == 1 => Some(argument.inner(&inputs[0])),
                Term::Marked(inner) => Some(argument.inner(inner)),
                Term::Reference(path) => match path.iter().map(Selector::text).collect::<Option<Vec<_>>>().as_deref() {
                    Some(["var", name, keys @ ..]) if module.is_root() => return self.has_text(name, keys),
                    Some(["var", name]) => module.variable(name),
                    Some(["local", name]) => module.block(LOCALS).and_then(|locals| locals.argument(name)),
                    _ => None,
                },
                _ => None,
            };
            let Some(next) = next else { break };
            argument = next;
        }
        false
    }

    fn has_text(&self, name: &str, keys: &[&str]) -> bool {
        let whole = self.section.and_then(|section| self.children.member(section, name)?.get("value"));
        let given = keys.iter().fold(whole, |value, key| self.children.member(value?, key));
        given.is_some_and(|value| value.kind() == ValueKind::String && !value.is_empty())
    }
}
