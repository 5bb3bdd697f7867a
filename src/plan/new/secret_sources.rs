//! The secrets that an expression can read: those in variables, in resources and in literals.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::carried::{Carried, CarriedSecret};
use super::pending::PendingSecret;
use super::settings::is_setting;
use crate::codec::tree::{Step, Value};
use crate::detect::{Detection, SecretId};
use crate::document::{Document, Object, Part, Role, Subject, address};
use crate::hcl::terms::Selector;
use crate::plan::reads::{Certainty, Demand, Provenance, ReadJudge};
use crate::rules::names::NameClass;
use crate::rules::{FindingKind, Rules};

/// One value that holds a secret, or will. The instances of a module share it.
#[derive(Default)]
pub struct SecretSource {
    /// `None` if the value only held a secret before the plan.
    pub kind: Option<FindingKind>,
    /// The name of its variable or attribute.
    pub name: String,
    /// A secret that it holds, unless that is not known yet.
    pub current: Option<SecretId>,
    /// All that it holds or held. A reader that has one of them has read this value before.
    pub secrets: FxHashSet<SecretId>,
}

/// The paths that lead to secrets within one variable or resource. A resource's first level is its instance key.
#[derive(Default)]
struct SourceTree {
    source: Option<Rc<SecretSource>>,
    children: BTreeMap<String, SourceTree>,
    is_list: bool,
}

impl SourceTree {
    fn source_at(&mut self, steps: &[Step], name: &str) -> Option<&mut SecretSource> {
        let mut tree = self;
        for step in steps {
            tree.is_list = step.key().is_none();
            let key = match step {
                Step::Key(key) => key.to_string(),
                Step::Index(index) => index.to_string(),
            };
            tree = tree.children.entry(key).or_default();
        }
        let name = steps.iter().rev().find_map(Step::key).unwrap_or(name);
        Rc::get_mut(
            tree.source.get_or_insert_with(|| Rc::new(SecretSource { name: name.into(), ..Default::default() })),
        )
    }
}

pub struct SecretSources<'a> {
    found: &'a Detection,
    rules: &'static Rules,
    /// By the address of a block, without keys.
    trees: FxHashMap<String, SourceTree>,
    credentials_by_text: FxHashMap<&'a str, SecretId>,
}

impl<'a> SecretSources<'a> {
    pub fn new(document: &Document, found: &'a Detection, pending: &[PendingSecret], rules: &'static Rules) -> Self {
        let credentials_by_text = found.secrets.credentials().map(|(id, secret)| (secret.text.expose(), id)).collect();
        let mut sources = Self { found, rules, trees: FxHashMap::default(), credentials_by_text };
        let main = document.main();
        let planned = main.objects.iter().filter(|object| object.role == Role::After);
        let planned: FxHashSet<_> = planned.map(|object| main.address(object)).collect();
        for hit in found.credentials() {
            let part = &document.parts[hit.place.part as usize];
            let Some(object) = part.holder(hit.place.node).map(|index| &part.objects[index]) else { continue };
            let is_current = match object.role {
                Role::Variable | Role::After => true,
                Role::Prior => !planned.contains(&part.address(object)),
                Role::Before | Role::Previous | Role::DriftBefore => false,
                _ => continue,
            };
            let Some(source) = sources.source_at(part, object, part.attribute_path(hit.place.node)) else { continue };
            source.secrets.insert(hit.secret);
            if is_current {
                source.kind = Some(hit.kind);
                source.current = Some(hit.secret);
            }
        }
        for secret in pending.iter().filter(|secret| secret.kind.severity.is_secret()) {
            let leaf = main.tree.value(secret.node);
            let Some(mask) = leaf.ancestors().filter(|mask| mask.key() == "after_unknown").last() else { continue };
            if let Some(source) = sources.source_at(main, &main.objects[secret.object], leaf.path_from(mask.id)) {
                source.kind = Some(secret.kind);
            }
        }
        sources
    }

    pub fn is_empty(&self) -> bool {
        self.trees.is_empty() && self.credentials_by_text.is_empty()
    }

    fn source_at(&mut self, part: &Part, object: &Object, path: Vec<Value>) -> Option<&mut SecretSource> {
        let address = part.address(object);
        let instance = match object.subject {
            Subject::Resource(_) => Some(Step::Key(instance_key(&address).into())),
            Subject::Variable(_) => None,
            _ => return None,
        };
        let steps: Vec<_> = instance.into_iter().chain(path.into_iter().map(Value::step)).collect();
        let tree = self.trees.entry(address::without_keys(&address)).or_default();
        tree.source_at(&steps, object.subject.own_name().unwrap_or_default())
    }

    /// Adds the secrets that `path` leads to within `tree`.
    fn select(
        &self,
        tree: &SourceTree,
        path: &[Selector],
        demand: &Demand,
        certainty: Certainty,
        into: &mut Vec<Carried>,
    ) {
        let Some((first, rest)) = path.split_first() else { return self.select_later(tree, demand, certainty, into) };
        let mut certainty = certainty;
        let children: Vec<_> = match first {
            Selector::Name(key) | Selector::Key(key) => Vec::from_iter(tree.children.get(key)),
            Selector::Splat if !tree.is_list => vec![tree],
            Selector::Splat | Selector::Every => tree.children.values().collect(),
            Selector::Any => {
                certainty = certainty.max(Certainty::Alternative);
                tree.children.values().collect()
            }
        };
        for child in children {
            self.select(child, rest, demand, certainty, into);
        }
        // A value that is not known yet may turn out to have parts.
        if tree.source.as_ref().is_some_and(|source| source.current.is_none()) && *first != Selector::Splat {
            add_all(tree, certainty.max(Certainty::Doubtful), into);
        }
    }

    /// Past a function, only the name of what the reader picks suggests whether that is the secret.
    fn select_later(&self, tree: &SourceTree, demand: &Demand, certainty: Certainty, into: &mut Vec<Carried>) {
        let Some(pick) = &demand.later_pick else { return add_all(tree, certainty, into) };
        // `each.value.name` does not read the secret that was decoded into another field of the same entry.
        let last_key = demand.last_pick.as_ref().and_then(Selector::text);
        let ends_harmlessly = last_key.is_some_and(|key| self.rules.names.classify(key) <= NameClass::Benign);
        let certainty = if ends_harmlessly { certainty.max(Certainty::Doubtful) } else { certainty };
        if let Some(picked) = pick.text().and_then(|key| tree.children.get(key)) {
            return add_all(picked, certainty, into);
        }
        let class = pick.text().map(|key| self.rules.names.classify(key));
        if tree.children.is_empty() && class.is_none_or(|class| class >= NameClass::Neutral) {
            add_all(tree, certainty, into);
        } else if class.is_none_or(|class| class > NameClass::Neutral) {
            add_all(tree, certainty.max(Certainty::Alternative), into);
        }
    }

    fn in_literal(&self, text: &str, demand: &Demand, into: &mut Vec<Carried>) {
        let mut secrets = Vec::from_iter(self.credentials_by_text.get(text.trim_ascii()).copied());
        // A text on which this reaches its limit has made the scan incomplete already.
        _ = self.found.needles.find(text, |_, needle| secrets.push(needle.secret));
        secrets.sort_unstable();
        secrets.dedup();
        for id in secrets.into_iter().filter(|&id| self.found.secrets.get(id).kind.severity.is_secret()) {
            let kind = Some(self.found.secrets.get(id).kind);
            let source =
                SecretSource { kind, name: String::new(), current: Some(id), secrets: [id].into_iter().collect() };
            let tree = SourceTree { source: Some(Rc::new(source)), ..SourceTree::default() };
            self.select(&tree, &demand.path, demand, demand.certainty, into);
        }
    }
}

impl ReadJudge for SecretSources<'_> {
    type Summary = Carried;

    fn judge(&self, provenance: &Provenance, demand: &Demand) -> Carried {
        let mut carried = Vec::new();
        match provenance {
            Provenance::Unread => return Carried::unread(),
            _ if demand.certainty == Certainty::Influence => {}
            Provenance::Resource { address, instance } => {
                if let Some(tree) = self.trees.get(address) {
                    let instance = if *instance == Selector::Splat { Selector::Every } else { instance.clone() };
                    let path = [&[instance], &demand.path[..]].concat();
                    self.select(tree, &path, demand, demand.certainty, &mut carried);
                    // The host in a block of credentials that is not known yet is none of them.
                    if !carried.is_empty() && !demand.path.is_empty() && is_setting(address, demand, self.rules) {
                        carried.retain(|part| {
                            part.surest().is_some_and(|secret| {
                                secret.source.current.is_some() || secret.certainty < Certainty::Doubtful
                            })
                        });
                    }
                }
            }
            Provenance::Variable(name) => {
                if let Some(tree) = self.trees.get(&format!("var.{name}")) {
                    self.select(tree, &demand.path, demand, demand.certainty, &mut carried);
                }
            }
            Provenance::Literal(text) => self.in_literal(text, demand, &mut carried),
            Provenance::HiddenLocal => {}
        }
        Carried::join(carried)
    }

    fn join(parts: Vec<Carried>) -> Carried {
        Carried::join(parts)
    }
}

fn add_all(tree: &SourceTree, certainty: Certainty, into: &mut Vec<Carried>) {
    if let Some(source) = &tree.source
        && let Some(kind) = source.kind
    {
        into.push(Carried::one(CarriedSecret { source: source.clone(), kind, certainty }));
    }
    tree.children.values().for_each(|child| add_all(child, certainty, into));
}

/// The key of a resource instance without its brackets and quotes, or nothing if it has none.
fn instance_key(address: &str) -> &str {
    match address.strip_suffix("\"]") {
        Some(rest) => rest.rsplit_once("[\"").map_or("", |(_, key)| key),
        None => address.strip_suffix(']').and_then(|rest| rest.rsplit_once('[')).map_or("", |(_, index)| index),
    }
}
