//! Tells a rotation from another credential, where the value that a secret goes into is not known yet.
//!
//! The plan does not hold a variable's earlier value. So a secret counts as rotated if the attribute loses one of the
//! same kind, under a name that the expression or the secret's source still has.

use rustc_hash::FxHashSet;

use super::carried::{Carried, CarriedSecret};
use super::changes::{Changes, Sides};
use super::identity::{self, Identifier};
use super::text_labels::is_secret_name;
use super::unknown_arguments::UnknownArgument;
use crate::detect::{Detector, words_in};
use crate::document::Object;
use crate::hcl::terms::{Selector, Term};
use crate::plan::reads::ReadTarget;

/// A longer word is no name.
const LONGEST_NAME: usize = 80;

pub struct Rotations<'a> {
    changes: &'a Changes<'a>,
    sides: &'a Sides,
    identifier: Identifier<'a>,
}

impl<'a> Rotations<'a> {
    pub fn of(changes: &'a Changes, object: &Object) -> Self {
        let identifier = Identifier::new(changes.document, changes.found, changes.rules, object.change);
        Self { changes, sides: changes.sides_of(object), identifier }
    }

    /// The first of the `arriving` secrets that replaces none that the argument loses.
    pub fn first_new<'s>(
        &mut self,
        argument: &UnknownArgument,
        carried: &Carried,
        arriving: Vec<&'s CarriedSecret>,
        detector: &mut Detector,
    ) -> Option<&'s CarriedSecret> {
        let found = self.changes.found;
        let first = *arriving.first()?;
        let mut vacated = self.sides.vacated.within(&argument.attribute).map(|index| &found.hits[index]).peekable();
        if vacated.peek().is_none() {
            return Some(first);
        }
        let still_read = &carried.list()?.all_secrets;
        let names = NamesInUse::of(argument, &arriving);
        let mut lost_kinds = Vec::new();
        for hit in vacated.filter(|hit| !still_read.contains(&hit.secret)) {
            let lost = self.identifier.of(hit, detector);
            let own_name = lost.labels.iter().rfind(|label| is_secret_name(label, &self.changes.rules.names));
            if own_name.is_none_or(|name| names.has(name)) {
                lost_kinds.push(lost.token_rule);
            }
        }
        arriving.into_iter().find(|secret| {
            let text = secret.source.current.map(|id| found.secrets.get(id).text.expose());
            let kind = text.map(|text| identity::token_rule(text, detector));
            // A secret that is not known yet may be of any kind.
            let replaced = lost_kinds.iter().rposition(|lost| kind.is_none_or(|kind| kind == *lost));
            replaced.map(|index| lost_kinds.swap_remove(index)).is_none()
        })
    }
}

/// Two names match if one ends in the other, as `db_password` and `PASSWORD` do.
#[derive(Default)]
struct NamesInUse {
    whole: FxHashSet<String>,
    endings: FxHashSet<String>,
}

impl NamesInUse {
    fn of(argument: &UnknownArgument, arriving: &[&CarriedSecret]) -> Self {
        let mut names = Self::default();
        arriving.iter().for_each(|secret| names.add(&secret.source.name));
        for read in &argument.reads {
            if let ReadTarget::Term(written) = read.target {
                written.term.descendants().for_each(|term| names.add_term(term));
            }
        }
        argument.attribute.split('.').for_each(|key| names.add(key));
        names
    }

    fn add_term(&mut self, term: &Term) {
        match term {
            Term::Object(fields) => fields.keys().for_each(|key| self.add(key)),
            Term::Reference(path) => path.iter().filter_map(Selector::text).for_each(|name| self.add(name)),
            _ => words_in(term.as_text().unwrap_or_default()).for_each(|word| self.add(word)),
        }
    }

    fn add(&mut self, name: &str) {
        let name = squeezed(name);
        if name.len() <= LONGEST_NAME {
            self.endings.extend(endings(&name).map(str::to_owned));
            self.whole.insert(name);
        }
    }

    fn has(&self, name: &str) -> bool {
        let name = squeezed(name);
        self.endings.contains(&name) || endings(&name).any(|ending| self.whole.contains(ending))
    }
}

/// The name without its case and its separators.
fn squeezed(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|letter| letter.to_ascii_lowercase()).collect()
}

/// The endings that are long enough to be a word such as `key`.
fn endings(name: &str) -> impl Iterator<Item = &str> {
    (0..name.len()).map(|start| &name[start..]).filter(|ending| ending.len() >= "key".len())
}
