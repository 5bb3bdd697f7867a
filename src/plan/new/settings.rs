//! Unknown values that only a mark speaks for, and that are made of ids, names and addresses.

use super::changes::Changes;
use super::pending::PendingSecret;
use crate::detect::{Evidence, Shape, shape_of};
use crate::document::{Subject, address};
use crate::hcl::terms::Selector;
use crate::plan::attribute_path::covers;
use crate::plan::reads::{Certainty, Demand, Follower, PlanConfiguration, Provenance, Read, ReadJudge};
use crate::rules::names::{NameClass, Vocabulary};
use crate::rules::{Rules, Severity};

/// Lowers each such output and start-up script. If a secret goes into one after all, `arrivals` raises it again.
pub fn lower(changes: &Changes, configuration: &PlanConfiguration, pending: &mut [PendingSecret]) {
    // The JSON lists only an expression's references, and a literal beside them may be a password.
    if !configuration.is_from_source() {
        return;
    }
    let part = changes.document.main();
    let names = &changes.rules.names;
    let mut follower = Follower::new(SettingsJudge { rules: changes.rules }, part);
    for secret in pending.iter_mut().filter(|secret| matches!(secret.evidence, Evidence::Mark | Evidence::Schema)) {
        let object = &part.objects[secret.object];
        let (argument, most_allowed) = match &object.subject {
            Subject::Output(name) if names.classify(name) <= NameClass::Neutral => ("value", MadeOf::Settings),
            // A provider marks every script, so only what goes into this one tells.
            Subject::Resource(_)
                if secret.evidence == Evidence::Schema && names.script_keys.contains(&*secret.attribute) =>
            {
                (secret.attribute.as_str(), MadeOf::SettingsAndFiles)
            }
            _ => continue,
        };
        let Some(term) = configuration.block_of(&part.address(object)).and_then(|block| block.argument(argument))
        else {
            continue;
        };
        let made_of = follower.follow(Read::of(term, Demand::default()));
        if (MadeOf::Settings..=most_allowed).contains(&made_of) && !follower.is_exhausted() {
            secret.kind.severity = Severity::Low;
        }
    }
}

/// True if what `demand` takes from the resource block at `address` is no secret, whatever it turns out to be.
pub fn is_setting(address: &str, demand: &Demand, rules: &'static Rules) -> bool {
    let block = address::within_module(address);
    let Some((type_name, _label)) = block.rsplit_once('.') else { return false };
    let path = if demand.path.is_empty() { demand.later_pick.as_slice() } else { &demand.path };
    if path.last().and_then(Selector::text).is_none() {
        return false;
    }
    let is_index = |key: &&str| key.bytes().all(|byte| byte.is_ascii_digit());
    let keys: Vec<_> = path.iter().filter_map(Selector::text).filter(|key| !is_index(key)).collect();
    let Some(last) = keys.last() else { return false };
    let profile = rules.profile(type_name);
    match profile.rules.iter().find(|rule| rule.attributes.0.iter().any(|pattern| covers(pattern, &keys))) {
        Some(rule) if rule.generated => false,
        Some(rule) if !rule.severity.is_secret() && rule.when.is_empty() && rule.named_by.is_none() => true,
        // The id of a token may be the token.
        None if keys == ["id"] => rules.names.classify_kind(type_name) == NameClass::Neutral,
        _ => rules.names.names_a_setting(last),
    }
}

/// What a value is made of, from the least suspect up.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum MadeOf {
    #[default]
    NothingSeen,
    Settings,
    /// Also the name of a file, such as a template, that the plan does not hold.
    SettingsAndFiles,
    Anything,
}

struct SettingsJudge {
    rules: &'static Rules,
}

impl ReadJudge for SettingsJudge {
    type Summary = MadeOf;

    fn judge(&self, provenance: &Provenance, demand: &Demand) -> MadeOf {
        match provenance {
            Provenance::HiddenLocal | Provenance::Unread => MadeOf::Anything,
            _ if demand.certainty == Certainty::Influence => MadeOf::NothingSeen,
            Provenance::Resource { address, .. } if is_setting(address, demand, self.rules) => MadeOf::Settings,
            Provenance::Variable(name) if is_harmless_name(name, &self.rules.names) => MadeOf::Settings,
            Provenance::Literal(text) if is_file_name(text, &self.rules.names) => MadeOf::SettingsAndFiles,
            Provenance::Resource { .. } | Provenance::Variable(_) | Provenance::Literal(_) => MadeOf::Anything,
        }
    }

    fn join(parts: Vec<MadeOf>) -> MadeOf {
        parts.into_iter().max().unwrap_or_default()
    }
}

/// True if the name alone suggests no secret. A URL may have a password in it.
pub fn is_harmless_name(name: &str, names: &Vocabulary) -> bool {
    names.classify(name) <= NameClass::Benign && !name.ends_with("url")
}

fn is_file_name(text: &str, names: &Vocabulary) -> bool {
    !text.contains([':', ' ', '=']) && shape_of(text, names) == Shape::Location
}
