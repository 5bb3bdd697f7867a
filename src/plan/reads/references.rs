//! Takes one step back from a term towards where its value comes from.

use super::scope::{ModuleScope, ScopedBlock, ScopedTerm};
use crate::hcl::terms::{LOCALS, Selector, Term};

/// A longer path is cut here, and then reads more than it says.
const MAX_PATH_STEPS: usize = 16;

/// How surely a value ends up in its reader, from the surest down.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Certainty {
    #[default]
    Certain,
    /// It is one of several candidates, such as a branch of a conditional.
    Alternative,
    /// It is in a resource or a module that is read whole, most likely for the sake of something else in it.
    Doubtful,
    /// The reader depends on it but does not contain it.
    Influence,
}

/// The part of a value that a reader takes.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Demand {
    pub path: Vec<Selector>,
    /// What the reader picks later, after a function that we cannot see through.
    pub later_pick: Option<Selector>,
    /// What it picks last of all, if it picks again after a further function.
    pub last_pick: Option<Selector>,
    pub certainty: Certainty,
}

impl Demand {
    fn at_most(mut self, certainty: Certainty) -> Self {
        self.certainty = self.certainty.max(certainty);
        self
    }

    /// The same demand on a value that holds this one at `path`.
    fn behind(&self, path: &[Selector]) -> Self {
        let mut longer = Self { path: [path, &self.path].concat(), ..self.clone() };
        if longer.path.len() > MAX_PATH_STEPS {
            longer.path.truncate(MAX_PATH_STEPS);
            longer.later_pick = Some(Selector::Any);
        }
        longer
    }

    /// The demand on what the first `steps` of the path lead to.
    fn after(&self, steps: usize) -> Self {
        Self { path: self.path.get(steps..).unwrap_or_default().to_vec(), ..self.clone() }
    }

    /// The demand on the inputs of a function, in whose result the path no longer means anything.
    fn through_function(&self) -> Self {
        let last_key = self.path.iter().rfind(|selector| selector.text().is_some());
        let pick = last_key.or(self.later_pick.as_ref()).or(self.path.iter().find(|step| **step == Selector::Any));
        let replaced_pick = self.later_pick.as_ref().filter(|pick| last_key.is_some() && pick.text().is_some());
        let last_pick = self.last_pick.as_ref().or(replaced_pick).cloned();
        Self { path: Vec::new(), later_pick: pick.cloned(), last_pick, certainty: self.certainty }
    }
}

/// What is at the end of a chain of references.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Provenance<'c> {
    /// `address` has no keys. The demand's path starts at an attribute, and is empty if the whole resource is read.
    Resource {
        address: String,
        instance: Selector,
    },
    /// A variable of the root module.
    Variable(String),
    Literal(&'c str),
    /// A plan's JSON does not hold the definitions of locals.
    HiddenLocal,
    /// Source that could not be parsed.
    Unread,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum ReadTarget<'c> {
    Term(ScopedTerm<'c>),
    End(Provenance<'c>),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Read<'c> {
    pub target: ReadTarget<'c>,
    pub demand: Demand,
}

impl<'c> Read<'c> {
    pub fn of(term: ScopedTerm<'c>, demand: Demand) -> Self {
        Self { target: ReadTarget::Term(term), demand }
    }

    fn end(provenance: Provenance<'c>, demand: Demand) -> Vec<Self> {
        vec![Self { target: ReadTarget::End(provenance), demand }]
    }
}

/// What `term` reads directly to meet `demand`.
pub fn reads<'c>(term: ScopedTerm<'c>, demand: &Demand) -> Vec<Read<'c>> {
    let all = |inner: &'c [Term], demand: Demand| reads_of_all(term, inner, demand);
    match term.term {
        Term::Literal(value) => {
            value.as_str().map_or(Vec::new(), |text| Read::end(Provenance::Literal(text), demand.clone()))
        }
        Term::Reference(path) => reference(term.block, &demand.behind(path)),
        Term::Selected { from, path } => vec![Read::of(term.inner(from), demand.behind(path))],
        Term::Object(fields) => match demand.path.first() {
            Some(Selector::Name(key) | Selector::Key(key)) => reads_of_all(term, fields.get(key), demand.after(1)),
            Some(Selector::Splat) => vec![Read::of(term, demand.after(1))],
            _ => reads_of_all(term, fields.values(), on_elements(demand)),
        },
        Term::List(items) => match demand.path.first().and_then(Selector::text).and_then(|key| key.parse().ok()) {
            Some(index) => reads_of_all(term, items.get::<usize>(index), demand.after(1)),
            None => all(items, on_elements(demand)),
        },
        Term::Collection(element) => vec![Read::of(term.inner(element), on_elements(demand))],
        Term::Blocks(blocks) => reads_of_all(term, blocks.iter().flat_map(|block| block.values()), Demand::default()),
        Term::Merged(parts) => all(parts, demand.clone()),
        Term::Marked(inner) => vec![Read::of(term.inner(inner), demand.clone())],
        Term::Either(branches) => all(branches, demand.clone().at_most(Certainty::Alternative)),
        Term::Computed(inputs) => all(inputs, demand.through_function()),
        Term::Influenced(inputs) => all(inputs, Demand::default().at_most(Certainty::Influence)),
        Term::Unread => Read::end(Provenance::Unread, Demand::default()),
    }
}

fn reads_of_all<'c>(outer: ScopedTerm<'c>, inner: impl IntoIterator<Item = &'c Term>, demand: Demand) -> Vec<Read<'c>> {
    inner.into_iter().map(|term| Read::of(outer.inner(term), demand.clone())).collect()
}

/// The demand on each element of a collection, where we cannot tell which one the path picks.
fn on_elements(demand: &Demand) -> Demand {
    let takes_all = match demand.path.first() {
        Some(first) => matches!(first, Selector::Every | Selector::Splat),
        None => demand.later_pick.is_none(),
    };
    demand.after(1).at_most(if takes_all { Certainty::Certain } else { Certainty::Alternative })
}

/// The demand's path starts with a name in the block's scope.
fn reference<'c>(block: ScopedBlock<'c>, demand: &Demand) -> Vec<Read<'c>> {
    let module = block.module;
    let follow = |term: Option<ScopedTerm<'c>>, demand: Demand| Vec::from_iter(term.map(|term| Read::of(term, demand)));
    let names: Vec<_> = demand.path.iter().map_while(Selector::text).collect();
    match names[..] {
        ["var", name, ..] if module.is_root() => Read::end(Provenance::Variable(name.into()), demand.after(2)),
        ["var", name, ..] => follow(module.variable(name), demand.after(2)),
        ["local", ..] if !module.configuration.is_from_source => Read::end(Provenance::HiddenLocal, Demand::default()),
        ["local", name, ..] => follow(module.block(LOCALS).and_then(|locals| locals.argument(name)), demand.after(2)),
        ["each", "value", ..] => follow(block.argument("for_each"), demand.after(2).behind(&[Selector::Any])),
        ["module", call, ..] => module_outputs(module, call, demand.after(2)),
        ["each" | "count" | "self" | "path" | "terraform" | "tofu", ..] => Vec::new(),
        ["data" | "ephemeral", _, _, ..] => resource(module, &names[..3].join("."), demand.after(3)),
        ["resource", _, _, ..] => resource(module, &names[1..3].join("."), demand.after(3)),
        [_, _, ..] => resource(module, &names[..2].join("."), demand.after(2)),
        _ => Vec::new(),
    }
}

fn resource<'c>(module: ModuleScope<'c>, address: &str, demand: Demand) -> Vec<Read<'c>> {
    let InstanceDemand { instance, demand } = on_instance(module, address, demand);
    Read::end(Provenance::Resource { address: format!("{}{address}", module.prefix), instance }, demand)
}

fn module_outputs<'c>(module: ModuleScope<'c>, call: &str, demand: Demand) -> Vec<Read<'c>> {
    let Some(child) = module.child(call) else { return Vec::new() };
    let demand = on_instance(module, &format!("module.{call}"), demand).demand;
    let read = |output: ScopedBlock<'c>, demand| Some(Read::of(output.argument("value")?, demand));
    if let Some(name) = demand.path.first().and_then(Selector::text) {
        return Vec::from_iter(child.block(&format!("output.{name}")).and_then(|output| read(output, demand.after(1))));
    }
    let outputs = child.terms.blocks_under("output.").map(|(_, terms)| ScopedBlock { module: child, terms });
    outputs.filter_map(|output| read(output, on_elements(&demand))).collect()
}

struct InstanceDemand {
    instance: Selector,
    demand: Demand,
}

/// Splits the instance key off a demand on a resource or a module call.
fn on_instance(module: ModuleScope, address: &str, demand: Demand) -> InstanceDemand {
    let is_from_source = module.configuration.is_from_source;
    let is_repeated = module.block(address).is_some_and(|block| block.terms.is_repeated());
    let has_instance_key = match demand.path.first() {
        Some(Selector::Splat) => true,
        // The JSON leaves out a `for_each` that has neither references nor a constant value.
        Some(Selector::Key(_)) if !is_from_source => true,
        first => first.is_some() && is_repeated,
    };
    let instance = demand.path.first().filter(|_| has_instance_key).cloned().unwrap_or(Selector::Every);
    let mut demand = demand.after(usize::from(has_instance_key));
    // The JSON lists `aws_db_instance.main[*].endpoint` as a reference to the whole resource.
    if demand.path.is_empty() && (!is_from_source || demand.later_pick.is_some()) {
        demand = demand.at_most(Certainty::Doubtful);
    }
    InstanceDemand { instance, demand }
}
