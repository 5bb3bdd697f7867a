//! Finds the term of the configuration that each unknown value of a change comes from.

use std::collections::BTreeMap;

use crate::codec::tree::Step;
use crate::detect::MOST_SEARCHED;
use crate::document::address;
use crate::hcl::terms::{Selector, Term, TermsByName};
use crate::plan::planned_change::{PlannedChange, UnknownValue};
use crate::plan::reads::{Demand, Read, ScopedBlock, ScopedTerm};

/// The unknown values of a change that the configuration does not tell apart, such as the elements of one list.
pub struct UnknownArgument<'u, 'c> {
    pub values: Vec<&'u UnknownValue<'u>>,
    pub reads: Vec<Read<'c>>,
    /// The attribute that those reads surely end up within, without list indexes.
    pub attribute: String,
}

/// `block` is a resource, or else an output.
pub fn of<'u, 'c>(
    block: ScopedBlock<'c>,
    is_output: bool,
    unknown: &'u [UnknownValue<'u>],
) -> Vec<UnknownArgument<'u, 'c>> {
    let mut by_keys = BTreeMap::<Vec<&str>, Vec<&UnknownValue>>::new();
    for value in unknown {
        by_keys.entry(value.steps.iter().filter_map(Step::key).collect()).or_default().push(value);
    }
    let mut arguments = Vec::<UnknownArgument>::new();
    for (keys, values) in by_keys {
        let (name, inner_keys) = if is_output {
            ("value", &keys[..])
        } else {
            (keys.first().copied().unwrap_or_default(), keys.get(1..).unwrap_or_default())
        };
        let Some(argument) = block.argument(name) else { continue };
        let Descent { terms, keys_left } = descend(argument, inner_keys);
        let reached = &keys[..keys.len() - keys_left];
        let attribute = address::attribute(reached.iter().map(|key| Step::Key((*key).into())));
        let is_from_source = block.module.configuration.is_from_source;
        match arguments.last_mut() {
            // The JSON has one list of references for all that is in an argument.
            Some(previous) if !is_from_source && previous.attribute == attribute => previous.values.extend(values),
            _ => {
                let path = if is_from_source { path_of_last_keys(&values[0].steps, keys_left) } else { Vec::new() };
                let demand = Demand { path, ..Demand::default() };
                let reads = terms.into_iter().map(|term| Read::of(term, demand.clone())).collect();
                arguments.push(UnknownArgument { values, reads, attribute });
            }
        }
    }
    arguments
}

/// What one of several blocks such as `setting { name = "…", value = … }` reads for the unknown value at `steps`.
/// Such blocks form a set, so only the name tells which is which. `None` if no block is written with that name.
pub fn in_named_block<'c>(block: ScopedBlock<'c>, change: &PlannedChange, steps: &[Step]) -> Option<Vec<Read<'c>>> {
    let [Step::Key(block_type), Step::Index(_), Step::Key(attribute)] = steps else { return None };
    let name = change.sibling(steps, "name")?.string()?;
    let argument = block.argument(block_type)?;
    let Term::Blocks(written) = argument.term else { return None };
    let written_name = |nested: &'c TermsByName| nested.get("name").and_then(Term::as_text);
    if written.len() > MOST_SEARCHED || !written.iter().any(|nested| written_name(nested) == Some(&name)) {
        return None;
    }
    // A name that is not a literal may be this one too.
    let candidates = written.iter().filter(|nested| written_name(nested).is_none_or(|other| other == name));
    let terms = candidates.filter_map(|nested| nested.get(&**attribute));
    Some(terms.map(|term| Read::of(argument.inner(term), Demand::default())).collect())
}

/// True if `keys` lead into nested blocks that are written out, and none of those sets the argument.
pub fn is_left_to_provider(block: ScopedBlock, keys: &[&str]) -> bool {
    fn is_left_out(term: &Term, keys: &[&str]) -> bool {
        let (Term::Blocks(blocks), [key, rest @ ..]) = (term, keys) else { return false };
        blocks.iter().filter_map(|block| block.get(*key)).all(|inner| is_left_out(inner, rest))
    }
    let [first, rest @ ..] = keys else { return false };
    !block.module.configuration.has_unread_blocks()
        && block.argument(first).is_some_and(|written| is_left_out(written.term, rest))
}

struct Descent<'c> {
    terms: Vec<ScopedTerm<'c>>,
    keys_left: usize,
}

/// Follows `keys` into an argument for as long as it is written out as blocks, objects and lists.
fn descend<'c>(argument: ScopedTerm<'c>, keys: &[&str]) -> Descent<'c> {
    let mut terms = vec![argument.term];
    let mut keys_left = keys.len();
    for key in keys {
        let mut members = Vec::new();
        if !terms.iter().all(|term| add_members(term, key, &mut members)) {
            break;
        }
        terms = members;
        keys_left -= 1;
    }
    Descent { terms: terms.into_iter().map(|term| argument.inner(term)).collect(), keys_left }
}

/// Returns false if the members of `term` are not written out.
fn add_members<'c>(term: &'c Term, key: &str, members: &mut Vec<&'c Term>) -> bool {
    match term {
        Term::Object(fields) => members.extend(fields.get(key)),
        Term::Blocks(blocks) => members.extend(blocks.iter().filter_map(|block| block.get(key))),
        Term::List(items) => return items.iter().all(|item| add_members(item, key, members)),
        _ => return false,
    }
    true
}

/// The end of a path, from its last `count` keys on. A splat before each key passes through a list if there is one.
fn path_of_last_keys(steps: &[Step], count: usize) -> Vec<Selector> {
    let keys: Vec<_> = steps.iter().filter_map(Step::key).collect();
    keys[keys.len() - count..].iter().flat_map(|key| [Selector::Splat, Selector::Key((*key).to_owned())]).collect()
}
