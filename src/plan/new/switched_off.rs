//! Attributes that get no secret because the plan leaves their feature off, and the values that only read those.

use rustc_hash::{FxHashMap, FxHashSet};

use super::pending::PendingSecret;
use crate::document::{Part, Role, address};
use crate::hcl::terms::{Selector, Term};
use crate::plan::reads::{Certainty, Demand, Provenance, ReadJudge};

/// The attributes, as `BLOCK.ATTRIBUTE`, that get no secret in any instance of their block that the plan has.
pub struct SwitchedOff(FxHashSet<String>);

impl SwitchedOff {
    pub fn of(part: &Part, pending: &[PendingSecret]) -> Self {
        let block_of = |object| address::without_keys(&part.address(object));
        let mut instances = FxHashMap::<_, usize>::default();
        for secret in pending.iter().filter(|secret| secret.is_switched_off) {
            *instances.entry((block_of(&part.objects[secret.object]), secret.attribute.as_str())).or_default() += 1;
        }
        if instances.is_empty() {
            return Self(FxHashSet::default());
        }
        let mut all_instances = FxHashMap::<_, usize>::default();
        for object in part.objects.iter().filter(|object| object.role == Role::After) {
            *all_instances.entry(block_of(object)).or_default() += 1;
        }
        let everywhere = instances.into_iter().filter(|((block, _), count)| all_instances.get(block) == Some(count));
        Self(everywhere.map(|((block, attribute), _)| format!("{block}.{attribute}")).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// True if what `demand` takes from the resource block at `address` is such an attribute.
    pub fn has(&self, address: &str, demand: &Demand) -> bool {
        let attribute = demand.path.first().and_then(Selector::text);
        attribute.is_some_and(|attribute| self.0.contains(&format!("{address}.{attribute}")))
    }
}

/// What a value reads, from the least suspect up.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reads {
    #[default]
    Nothing,
    OnlySwitchedOff,
    Anything,
}

impl ReadJudge for &SwitchedOff {
    type Summary = Reads;

    fn judge(&self, provenance: &Provenance, demand: &Demand) -> Reads {
        match provenance {
            _ if demand.certainty == Certainty::Influence => Reads::Nothing,
            Provenance::Resource { address, .. } if self.has(address, demand) => Reads::OnlySwitchedOff,
            Provenance::Literal("") => Reads::Nothing,
            _ => Reads::Anything,
        }
    }

    /// A function may make up a secret, and a number or a key of `for_each` may be one. None of those is followed.
    fn judge_term(&self, term: &Term) -> Option<Reads> {
        let is_suspect = match term {
            Term::Computed(inputs) => inputs.is_empty(),
            Term::Literal(value) => !value.is_string() && !value.is_null(),
            Term::Reference(path) => path.first().and_then(Selector::text) == Some("each"),
            _ => false,
        };
        is_suspect.then_some(Reads::Anything)
    }

    fn join(parts: Vec<Reads>) -> Reads {
        parts.into_iter().max().unwrap_or_default()
    }
}
