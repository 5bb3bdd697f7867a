//! Unknown values that only a mark or a store speaks for, and that are made of ids, names, addresses and plain text.

use rustc_hash::FxHashMap;

use super::changes::Changes;
use super::pending::PendingSecret;
use super::switched_off::{Reads, SwitchedOff};
use super::text_labels::is_secret_name;
use super::unknown_arguments::{self, UnknownArgument};
use crate::codec::tree::{NodeId, Step, Value};
use crate::detect::{is_file_name, is_plain_text, is_setting_by_value};
use crate::document::{Role, Subject, address};
use crate::hcl::terms::{Selector, Term};
use crate::plan::attribute_path::covers;
use crate::plan::planned_change::PlannedChange;
use crate::plan::reads::{
    Certainty, Demand, Follower, PlanConfiguration, Provenance, Read, ReadJudge, ReadTarget, ScopedBlock,
};
use crate::rules::names::{KeyRole, NameClass, Vocabulary};
use crate::rules::{Rules, Severity};

/// A larger number may be a PIN.
const HIGHEST_PORT: u64 = u16::MAX as u64;

/// Lowers each such value. If a secret goes into one after all, `arrivals` raises it again.
pub fn lower(changes: &Changes, configuration: &PlanConfiguration, pending: &mut [PendingSecret]) {
    // The JSON lists only an expression's references, and a literal beside them may be a password.
    if !configuration.is_from_source() {
        return;
    }
    let part = changes.document.main();
    let variables = part.objects.iter().filter(|object| object.role == Role::Variable);
    let variables = variables.filter_map(|object| Some((object.subject.own_name()?, part.tree.value(object.value))));
    let switched_off = SwitchedOff::of(part, pending);
    let judge = SettingsJudge {
        rules: changes.rules,
        configuration,
        variables: variables.collect(),
        switched_off: &switched_off,
    };
    let mut lowering = Lowering {
        rules: changes.rules,
        settings: Follower::new(judge, part),
        switched_off: Follower::new(&switched_off, part),
    };
    let doubtful = pending.iter_mut().filter(|secret| secret.kind.severity.is_secret());
    let mut by_node: FxHashMap<NodeId, _> = doubtful.map(|secret| (secret.node, secret)).collect();
    let mut objects = Vec::from_iter(by_node.values().map(|secret| secret.object));
    objects.sort_unstable();
    objects.dedup();
    for object in objects.into_iter().map(|index| &part.objects[index]) {
        let Some(change) = PlannedChange::of(part, object) else { continue };
        let Some(block) = configuration.block_of(&part.address(object)) else { continue };
        let unknown = change.unknown_values();
        let is_output_of_ids = object.subject.own_name().is_some_and(|name| changes.rules.names.is_map_of_ids(name));
        for argument in unknown_arguments::of(block, matches!(object.subject, Subject::Output(_)), &unknown) {
            lowering.argument(block, &change, &argument, is_output_of_ids, &mut by_node);
        }
    }
}

struct Lowering<'a> {
    rules: &'static Rules,
    settings: Follower<'a, SettingsJudge<'a>>,
    switched_off: Follower<'a, &'a SwitchedOff>,
}

impl<'a> Lowering<'a> {
    fn argument(
        &mut self,
        block: ScopedBlock<'a>,
        change: &PlannedChange,
        argument: &UnknownArgument<'_, 'a>,
        is_output_of_ids: bool,
        doubtful: &mut FxHashMap<NodeId, &mut PendingSecret>,
    ) {
        // Following a read takes from the plan's allowance, so the argument is followed once, and only if needed.
        if !argument.values.iter().any(|value| doubtful.contains_key(&value.leaf.id)) {
            return;
        }
        let is_no_secret = self.is_no_secret_under_any_name(&argument.reads, is_output_of_ids);
        let mut of_all_blocks = None;
        for value in &argument.values {
            let Some(secret) = doubtful.get_mut(&value.leaf.id) else { continue };
            let mut is_made_of_settings = || {
                let of_all_blocks =
                    *of_all_blocks.get_or_insert_with(|| self.settings.follow_all(argument.reads.clone()));
                let own_reads = unknown_arguments::in_named_block(block, change, &value.steps);
                let made_of = own_reads.map_or(of_all_blocks, |reads| self.settings.follow_all(reads));
                let is_harmless = is_filled_in(block, change, &value.steps)
                    || made_of.is_harmless_at(&value.steps, &self.rules.names);
                is_harmless && !self.settings.is_exhausted()
            };
            if is_no_secret || (secret.may_hold_anything && is_made_of_settings()) {
                secret.kind.severity = Severity::Low;
            }
        }
    }

    /// True for an ARN, an id among ids, and a copy of what a feature that is off leaves empty.
    fn is_no_secret_under_any_name(&mut self, reads: &[Read<'a>], is_output_of_ids: bool) -> bool {
        let is_id = |read: &Read| is_reference_to_id(read, self.rules);
        if !reads.is_empty() && (reads.iter().all(is_reference_to_arn) || (is_output_of_ids && reads.iter().all(is_id)))
        {
            return true;
        }
        !self.switched_off.judge.is_empty()
            && self.switched_off.follow_all(reads.iter().cloned()) == Reads::OnlySwitchedOff
            && !self.switched_off.is_exhausted()
    }
}

/// A mark on a block also covers what the provider fills in there, such as the size of a disk.
fn is_filled_in(block: ScopedBlock, change: &PlannedChange, steps: &[Step]) -> bool {
    let keys = Vec::from_iter(steps.iter().filter_map(Step::key));
    change.is_marked(&steps[..steps.len().saturating_sub(1)]) && unknown_arguments::is_left_to_provider(block, &keys)
}

/// The path that `read` refers to, if it is a reference to a resource and nothing more.
fn path_in_resource<'c>(read: &Read<'c>) -> Option<&'c [Selector]> {
    let ReadTarget::Term(scoped) = &read.target else { return None };
    let Term::Reference(path) = scoped.term else { return None };
    scoped.term.is_reference_to_resource().then_some(path)
}

/// An ARN says where a secret is, so it is none itself, even in an output called `db_secret`.
fn is_reference_to_arn(read: &Read) -> bool {
    let last = path_in_resource(read).and_then(|path| path.last()?.text());
    last.is_some_and(|last| last == "arn" || last.ends_with("_arn"))
}

/// True for the `id` of a resource, if no rule or schema takes that for a secret or a generated value.
fn is_reference_to_id(read: &Read, rules: &'static Rules) -> bool {
    let Some([type_name, _label, attribute]) = path_in_resource(read) else { return false };
    let (Some(type_name), Some("id")) = (type_name.text(), attribute.text()) else { return false };
    let profile = rules.profile(type_name);
    let covers_id = |pattern: &str| covers(pattern, &["id"]);
    !profile.rules.iter().any(|rule| rule.attributes.0.iter().any(|pattern| covers_id(pattern)))
        && !profile.schema.sensitive.iter().any(|pattern| covers_id(pattern))
}

/// True if what `demand` takes from the resource block at `address` is no secret, whatever it turns out to be.
pub fn is_setting(address: &str, demand: &Demand, rules: &'static Rules) -> bool {
    let block = address::within_module(address);
    let Some((type_name, _label)) = block.rsplit_once('.') else { return false };
    let path = if demand.path.is_empty() { demand.later_pick.as_slice() } else { &demand.path };
    if path.last().and_then(Selector::text).is_none() {
        return false;
    }
    let keys = keys_of(path);
    let Some(last) = keys.last() else { return false };
    let profile = rules.profile(type_name);
    match profile.rules.iter().find(|rule| rule.attributes.0.iter().any(|pattern| covers(pattern, &keys))) {
        Some(rule) if rule.generated => false,
        Some(rule) if !rule.severity.is_secret() && rule.when.is_empty() && rule.named_by.is_none() => true,
        _ if rules.names.plain_attributes.match_any(&format!("{type_name}.{}", keys.join("."))) => true,
        None if matches!(keys[..], [name] if is_id_of_key_pair(type_name, name, rules)) => true,
        // The id of a token may be the token.
        None if keys == ["id"] => rules.names.classify_kind(type_name) == NameClass::Neutral,
        None if !profile.schema.sensitive.iter().any(|pattern| covers(pattern, &keys)) => {
            // What lies deeper may be any value of the author's, as in the `output` of `terraform_data`.
            let is_in_block = path.get(1).is_some_and(|step| step.text().is_none_or(is_index))
                && !matches!(rules.names.role(keys[0]), KeyRole::Result);
            if keys.len() == 1 {
                rules.names.is_harmless(last)
            } else {
                is_in_block && rules.names.names_a_setting(last)
            }
        }
        _ => rules.names.names_a_setting(last),
    }
}

/// True for what identifies a resource's key, such as an `access_key` where the provider marks only the `secret_key`.
fn is_id_of_key_pair(type_name: &str, attribute: &str, rules: &'static Rules) -> bool {
    let sensitive = &rules.profile(type_name).schema.sensitive;
    let has_secret_half = || sensitive.iter().any(|secret| rules.names.are_halves(attribute, secret));
    !sensitive.contains(&attribute)
        && (rules.names.identified_by.get(type_name).is_some_and(|known| known == attribute)
            || (attribute.contains("access") && has_secret_half()))
}

fn keys_of(path: &[Selector]) -> Vec<&str> {
    path.iter().filter_map(Selector::text).filter(|key| !is_index(key)).collect()
}

fn is_index(key: &str) -> bool {
    key.bytes().all(|byte| byte.is_ascii_digit())
}

/// What a value is made of, from the least suspect up.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum MadeOf {
    /// Whatever makes it unknown has not been seen.
    #[default]
    OnlyText,
    Settings,
    /// Also a file, such as a template, that the plan does not hold. That is usual only for a start-up script.
    SettingsAndFiles,
    Anything,
}

impl MadeOf {
    fn is_harmless_at(self, steps: &[Step], names: &Vocabulary) -> bool {
        let is_script = steps.last().and_then(Step::key).is_some_and(|key| names.script_keys.contains(key));
        self == Self::Settings || (self == Self::SettingsAndFiles && is_script)
    }
}

struct SettingsJudge<'a> {
    rules: &'static Rules,
    configuration: &'a PlanConfiguration<'a>,
    /// The values of the root module's variables, by name.
    variables: FxHashMap<&'a str, Value<'a>>,
    switched_off: &'a SwitchedOff,
}

impl SettingsJudge<'_> {
    /// True if the variable's name says that it is a setting, or else the key or the value of each part that is read.
    fn is_setting_variable(&self, name: &str, demand: &Demand) -> bool {
        let names = &self.rules.names;
        let is_named_as_setting = |name: &str| names.is_harmless(name) || names.classify(name) == NameClass::Topic;
        if is_named_as_setting(name) {
            return true;
        }
        let Some(&variable) = self.variables.get(name).filter(|_| !is_secret_name(name, names)) else { return false };
        let picked = demand.path.first().and_then(Selector::text).and_then(|key| variable.get(key)).unwrap_or(variable);
        let is_setting = |part: Value| {
            let key = if part.id == variable.id { "".into() } else { part.key() };
            // In a map that is indexed by user, `app_user` stands for a password, so the text must be plain too.
            let is_plain = || names.is_harmless(&key) && is_plain_text(part.raw(), names);
            !is_secret_name(&key, names)
                && (part.is_container() || is_setting_by_value(part.raw(), names) || is_plain())
        };
        picked.subtree().all(is_setting)
    }

    /// An `endpoint` that the provider makes up is an address, while one that the author writes may have a login in it.
    fn is_written_by_author(&self, address: &str, demand: &Demand) -> bool {
        let attribute = demand.path.first().or(demand.later_pick.as_ref()).and_then(Selector::text);
        let is_written = |name| {
            self.configuration.block_of(address).is_some_and(|block| {
                block.argument(name).is_some() && !unknown_arguments::is_left_to_provider(block, &keys_of(&demand.path))
            })
        };
        let is_plain = |name: &str| self.rules.names.plain_arguments.iter().any(|ending| name.ends_with(ending));
        attribute.is_some_and(|name| !is_plain(name) && is_written(name))
    }
}

impl ReadJudge for SettingsJudge<'_> {
    type Summary = MadeOf;

    fn judge(&self, provenance: &Provenance, demand: &Demand) -> MadeOf {
        let names = &self.rules.names;
        match provenance {
            _ if demand.certainty == Certainty::Influence => MadeOf::OnlyText,
            Provenance::Resource { address, .. } if self.is_written_by_author(address, demand) => MadeOf::Anything,
            Provenance::Resource { address, .. } if is_setting(address, demand, self.rules) => MadeOf::Settings,
            Provenance::Resource { address, .. } if self.switched_off.has(address, demand) => MadeOf::Settings,
            Provenance::Variable(name) if self.is_setting_variable(name, demand) => MadeOf::OnlyText,
            Provenance::Literal(text) if is_file_name(text, names) => MadeOf::SettingsAndFiles,
            Provenance::Literal(text) if is_plain_text(text, names) => MadeOf::OnlyText,
            _ => MadeOf::Anything,
        }
    }

    fn judge_term(&self, term: &Term) -> Option<MadeOf> {
        let is_named_as_secret = |name: &str| is_secret_name(name, &self.rules.names);
        let is_suspect = match term {
            Term::Object(fields) => fields.keys().any(|key| is_named_as_secret(key)),
            // The keys of `for_each` are not followed, just as files are not.
            Term::Reference(path) if path.iter().filter_map(Selector::text).eq(["each", "key"]) => {
                return Some(MadeOf::SettingsAndFiles);
            }
            // Its author calls it secret, so only what a resource makes up is still judged by its name.
            Term::Marked(inner) => !inner.is_reference_to_resource(),
            Term::Literal(value) => value.as_u64().is_some_and(|number| number > HIGHEST_PORT),
            Term::Reference(path) => path.last().and_then(Selector::text).is_some_and(|last| {
                let type_name = path.first().and_then(Selector::text).unwrap_or_default();
                is_named_as_secret(last) && !is_id_of_key_pair(type_name, last, self.rules)
            }),
            // A function such as `uuid`, which reads nothing, may make up a secret.
            Term::Computed(inputs) => inputs.is_empty() || puts_value_before_at_sign(inputs),
            _ => false,
        };
        is_suspect.then_some(MadeOf::Anything)
    }

    fn join(parts: Vec<MadeOf>) -> MadeOf {
        parts.into_iter().max().unwrap_or_default()
    }
}

/// True if a template puts a value in front of an `@`, other than as the user in `ssh ${user}@${host}`.
fn puts_value_before_at_sign(parts: &[Term]) -> bool {
    let follows_ssh = |at: usize| {
        let before_value = at.checked_sub(2).and_then(|before| parts[before].as_text());
        before_value
            .and_then(|text| text.lines().next_back())
            .is_some_and(|line| line.contains("ssh ") && line.ends_with(' '))
    };
    let starts_with_at = |part: &Term| part.as_text().is_some_and(|text| text.starts_with('@'));
    parts.iter().enumerate().any(|(at, part)| starts_with_at(part) && !follows_ssh(at))
}
