//! Sensitive attributes that a plan shows as unknown, although they will stay empty.

use super::changes::Changes;
use crate::codec::tree::{Step, Value};
use crate::document::Object;
use crate::hcl::terms::{Selector, Term, TermsByName};
use crate::plan::planned_change::PlannedChange;
use crate::plan::reads::{PlanConfiguration, ScopedBlock};
use crate::rules::names::Vocabulary;

/// True for an optional argument that the configuration leaves out. A plan shows it as unknown, but it stays empty.
pub fn is_unset_option(changes: &Changes, configuration: &PlanConfiguration, object: &Object, steps: &[Step]) -> bool {
    let Some(type_name) = object.subject.type_name() else { return false };
    let keys: Vec<_> = steps.iter().filter_map(Step::key).collect();
    let name = &keys.join(".");
    let rules = changes.rules;
    let planned = changes.document.main().tree.value(object.value);
    let schema = &rules.profile(type_name).schema;
    let block = || configuration.block_of(&changes.document.main().address(object));
    schema.sensitive.contains(&&**name)
        && !schema.is_computed(name)
        && !type_name.starts_with("data.")
        && !rules.names.generated_if_unset.match_any(&format!("{type_name}.{name}"))
        && !configuration.has_unread_blocks()
        && block().is_some_and(|block| is_left_out(&block.terms.arguments, planned, &keys))
}

/// True if each of the `planned` blocks on the way to the argument at `keys` is written out, and none has the argument.
fn is_left_out(arguments: &TermsByName, planned: Value, keys: &[&str]) -> bool {
    let Some((key, rest)) = keys.split_first() else { return false };
    match arguments.get(*key) {
        None => rest.is_empty(),
        // The JSON of a plan leaves out dynamic blocks, so a planned block may have no written one.
        Some(Term::Blocks(written)) => match (&written[..], &Vec::from_iter(planned.each(key))[..]) {
            ([written], [planned]) => is_left_out(written, *planned, rest),
            _ => false,
        },
        Some(_) => false,
    }
}

/// `ARGUMENT` or `ARGUMENT=TEXT`, as `rules/names.toml` writes what turns a feature on.
struct Switch<'s> {
    argument: &'s str,
    wanted: Option<&'s str>,
}

impl<'s> Switch<'s> {
    fn parse(text: &'s str) -> Self {
        match text.split_once('=') {
            Some((argument, wanted)) => Self { argument, wanted: Some(wanted) },
            None => Self { argument: text, wanted: None },
        }
    }
}

/// True for a secret that the provider makes only for a feature that this plan leaves off.
pub fn is_switched_off(
    changes: &Changes,
    configuration: &PlanConfiguration,
    object: &Object,
    change: &PlannedChange,
    steps: &[Step],
) -> bool {
    let Some(attribute) = listed_name(object, steps) else { return false };
    let names = &changes.rules.names;
    let is_set = |switch: &String| {
        let Switch { argument, wanted } = Switch::parse(switch);
        let mut is_set = false;
        let planned = changes.document.main().tree.value(object.value);
        object.select(planned, &Vec::from_iter(argument.split('.')), &mut |value| {
            is_set |= !value.is_empty() && wanted.map_or(value.raw() != "false", |wanted| value.raw() == wanted);
        });
        is_set
    };
    let is_unknown = |switch: &str| {
        change.at("after_unknown", &[Step::Key(Switch::parse(switch).argument.into())]).is_some_and(Value::is_true)
    };
    // An argument that is left out is unknown too if the provider fills it in, and so is one that a variable sets to null.
    let block = || configuration.block_of(&changes.document.main().address(object));
    let may_be_given_later = |switch: &str| {
        let is_written = |block: ScopedBlock| block.argument(Switch::parse(switch).argument).is_some();
        is_unknown(switch) && (configuration.has_unread_blocks() || block().is_none_or(is_written))
    };
    let is_given_later = |switch: &str| {
        // A value that is not known yet will be there, but may not be the one that is wanted.
        let Switch { argument, wanted: None } = Switch::parse(switch) else { return false };
        let written = block().and_then(|block| block.argument(argument));
        is_unknown(switch) && written.is_some_and(|written| is_taken_from_a_resource(written.term, configuration))
    };
    let is_given = |switch: &String| is_set(switch) || is_given_later(switch);
    names.generated_only_with.get(&attribute).is_some_and(|switch| !is_set(switch) && !may_be_given_later(switch))
        || names.generated_only_without.get(&attribute).is_some_and(|switches| switches.iter().any(is_given))
}

/// The JSON lists only an expression's references. With one alone, to a block that has no `count`, nothing makes it null.
fn is_taken_from_a_resource(term: &Term, configuration: &PlanConfiguration) -> bool {
    match term {
        Term::Computed(references) if !configuration.is_from_source() => match &references[..] {
            [only @ Term::Reference(path)] => {
                only.is_reference_to_resource() && matches!(path[..], [_, _, Selector::Name(_)])
            }
            _ => false,
        },
        _ => term.is_reference_to_resource(),
    }
}

/// True for an attribute that is empty whenever another one holds the secret, as it mostly does.
pub fn is_seldom_filled(object: &Object, steps: &[Step], names: &Vocabulary) -> bool {
    listed_name(object, steps).is_some_and(|attribute| names.seldom_filled.contains(attribute.as_str()))
}

/// `TYPE.ATTRIBUTE`, as `rules/names.toml` lists the top-level attribute that `steps` lead into.
fn listed_name(object: &Object, steps: &[Step]) -> Option<String> {
    Some(format!("{}.{}", object.subject.type_name()?, steps.first()?.key()?))
}
