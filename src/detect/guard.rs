//! Catches a plan that would send one of our placeholders, or a null that `fix` left, to a real system.

use std::collections::{BTreeMap, BTreeSet};

use super::pending::{covers, key};
use super::plan_references::{Read, Scope};
use super::{Detection, Evidence, Place, Remark, claims};
use crate::codec::tree::{Kind as ValueKind, NodeId, Value};
use crate::document::{Document, Format, Object, Part, Role, Subject, address};
use crate::limits::Limit;
use crate::plaintext;
use crate::rules::{Refresh, Rules, Update, general};

struct Guard<'a> {
    part: &'a Part<'a>,
    rules: &'static Rules,
    /// The values from which a placeholder can be read, in any encoding.
    placeholders: BTreeSet<NodeId>,
    configuration: Option<Value<'a>>,
    /// The scrubbed attributes of each resource block.
    scrubbed: BTreeMap<String, BTreeSet<String>>,
}

pub fn check(document: &Document, rules: &'static Rules, found: &mut Detection) {
    let part = document.main();
    let decoded = found
        .readings
        .iter()
        .filter(|reading| reading.place.part == 0 && plaintext::contains_placeholder(reading.text.expose()));
    let mut placeholders: BTreeSet<_> = decoded.map(|reading| reading.place.node).collect();
    if plaintext::contains_placeholder(part.tree.text()) {
        let holds = |value: &Value| {
            (!value.is_container() && plaintext::contains_placeholder(value.raw()))
                || plaintext::contains_placeholder(&value.key())
        };
        placeholders.extend(part.tree.root().subtree().filter(holds).map(|value| value.id));
    }
    let mut guard = Guard {
        part,
        rules,
        placeholders,
        configuration: part
            .tree
            .root()
            .at(&["configuration", "root_module"])
            .filter(|_| document.format != Format::PlanFile),
        scrubbed: BTreeMap::new(),
    };
    guard.find_scrubbed();
    let applies_anything = part.objects.iter().any(|object| guard.sends(object));
    for (index, object) in part.objects.iter().enumerate() {
        let harmful = match object.subject {
            Subject::Provider(_) if applies_anything => guard.provider_arguments(object),
            _ if guard.sends(object) => guard.harmful_attributes(object),
            _ => continue,
        };
        for (attribute, node) in harmful {
            let place = Place { node, ..Place::default() };
            found.remarks.push(Remark {
                place,
                object: index,
                attribute,
                kind: general::GUARD,
                evidence: Evidence::Guard,
                secret: None,
                pending: false,
                new: true,
            });
        }
    }
    let may_read_scrubbed =
        guard.a_change_reads_scrubbed() || (!guard.scrubbed.is_empty() && !guard.placeholders.is_empty());
    let is_caught = found.remarks.iter().any(|remark| remark.evidence == Evidence::Guard);
    if document.format == Format::PlanFile && applies_anything && may_read_scrubbed && !is_caught {
        found.reach(Limit::SavedPlanReferences);
    }
}

impl<'a> Guard<'a> {
    fn sends(&self, object: &Object) -> bool {
        let writes = object.actions(&self.part.tree).any(|action| matches!(action, "create" | "update" | "read"));
        object.role == Role::After && object.subject.type_name().is_some() && writes
    }

    fn holds_placeholder(&self, value: Value) -> bool {
        self.placeholders.range(value.id..).next().is_some_and(|&node| value.contains(node))
    }

    fn block(&self, object: &Object) -> Option<(Scope<'a>, Value<'a>)> {
        Scope::of(self.configuration?, &address::without_keys(&self.part.address(object)))
    }

    fn is_configured(&self, object: &Object, attribute: &str) -> bool {
        self.block(object).and_then(|(_, block)| block.at(&["expressions", attribute])).is_some_and(|expression| {
            expression.get("references").is_some()
                || expression.get("constant_value").is_some_and(|value| !value.is_null())
        })
    }

    /// A null counts as scrubbed where the provider or the configuration would have put a secret that refresh does not restore.
    fn find_scrubbed(&mut self) {
        // A replaced instance makes its secrets anew.
        let is_replaced = |object: &&Object| object.actions(&self.part.tree).count() == 2;
        let replaced: BTreeSet<_> =
            self.part.objects.iter().filter(is_replaced).map(|object| self.part.address(object)).collect();
        let stays = |object: &&Object| {
            matches!(object.role, Role::Prior | Role::Before) && !replaced.contains(&self.part.address(object))
        };
        for object in self.part.objects.iter().filter(stays) {
            let Some(name) = object.subject.type_name() else { continue };
            let (values, schema) = (self.part.tree.value(object.value), &self.rules.profile(name).schema);
            let mut attributes: BTreeSet<_> = values
                .children()
                .filter(|&value| self.holds_placeholder(value))
                .map(|value| value.key().into_owned())
                .collect();
            for (value, claim) in claims::on(object, &self.part.tree, self.rules)
                .into_iter()
                .map(|(node, claim)| (self.part.tree.value(node), claim))
            {
                let is_kept = claim.rule.is_some_and(|rule| {
                    rule.severity.is_secret()
                        && rule.behaviour.as_ref().is_some_and(|known| known.refresh == Refresh::Keeps)
                });
                let attribute = value.key();
                let is_top_level = value.parent().is_some_and(|parent| parent.id == object.value);
                if is_kept
                    && value.is_null()
                    && is_top_level
                    && (schema.is_computed(&attribute)
                        || self.configuration.is_none()
                        || self.is_configured(object, &attribute))
                {
                    attributes.insert(attribute.into_owned());
                }
            }
            if !attributes.is_empty() {
                self.scrubbed
                    .entry(address::without_keys(&self.part.address(object)))
                    .or_default()
                    .append(&mut attributes);
            }
        }
    }

    fn harmful_attributes(&self, object: &Object) -> BTreeMap<String, NodeId> {
        let (after, mut harmful) = (self.part.tree.value(object.value), BTreeMap::new());
        let (Some(change), Some(name)) = (after.parent(), object.subject.type_name()) else { return harmful };
        let (profile, is_update) = (self.rules.profile(name), object.actions(&self.part.tree).eq(["update"]));
        let update_of = |keys: &[&str]| {
            let rule = profile.rules.iter().find(|rule| rule.attributes.0.iter().any(|pattern| covers(pattern, keys)));
            rule.and_then(|rule| rule.behaviour.as_ref()).map(|behaviour| behaviour.update)
        };
        for value in self
            .placeholders
            .range(after.id..)
            .take_while(|&&node| after.contains(node))
            .map(|&node| self.part.tree.value(node))
        {
            let steps: Vec<_> = value.path_from(after.id).into_iter().map(Value::step).collect();
            let keys: Vec<_> = steps.iter().filter_map(key).collect();
            let before = steps.iter().fold(change.get("before"), |value, step| value?.child(step));
            let is_sent = match update_of(&keys) {
                _ if !is_update || before.is_none_or(|before| before.raw() != value.raw()) => true,
                Some(update) => update == Update::Resends,
                None => !profile.schema.is_computed(&keys.join(".")),
            };
            harmful.extend(is_sent.then(|| (address::attribute(steps), value.id)));
        }
        let Some((scope, block)) = (is_update || !self.scrubbed.is_empty()).then(|| self.block(object)).flatten()
        else {
            return harmful;
        };
        for argument in block.each("expressions") {
            let attribute = argument.key();
            let side = |side: &str| change.at(&[side, &attribute]);
            let is_flagged = |mask: &str| side(mask).is_some_and(|mask| mask.subtree().any(Value::is_true));
            let write_only = profile.schema.is_write_only(&attribute) || attribute.ends_with("_wo");
            let unknown = is_flagged("after_unknown");
            let changes =
                !is_update || write_only || unknown || side("before").map(Value::raw) != side("after").map(Value::raw);
            let is_null = side("after").is_none_or(Value::is_null) && !unknown && !write_only;
            let resends_null = is_update
                && is_null
                && update_of(&[&attribute]) == Some(Update::Resends)
                && self.is_ignored_null(&scope, argument);
            let carries_secret = write_only || is_null || is_flagged("after_sensitive");
            let is_reported = harmful.keys().any(|known: &String| known.split(['.', '[']).next() == Some(&attribute));
            if !is_reported
                && (resends_null || (changes && self.reads_scrubbed(&scope, block, argument, carries_secret)))
            {
                harmful.insert(attribute.to_string(), side("after").unwrap_or(after).id);
            }
        }
        // The JSON leaves dynamic blocks out of the configuration, but what they read still marks the result.
        let is_dynamic = |value: &Value| {
            value.kind() == ValueKind::Array && !value.is_empty() && block.at(&["expressions", &value.key()]).is_none()
        };
        for value in after.children().filter(is_dynamic).filter(|_| self.a_change_reads_scrubbed()) {
            let is_marked =
                change.at(&["after_sensitive", &value.key()]).is_some_and(|mask| mask.subtree().any(Value::is_true));
            let is_changed = !is_update || change.at(&["before", &value.key()]).map(Value::raw) != Some(value.raw());
            harmful.extend(
                (is_marked && is_changed && !self.holds_placeholder(value))
                    .then(|| (value.key().into_owned(), value.id)),
            );
        }
        if !is_update
            && block.each("provisioners").any(|provisioner| self.reads_scrubbed(&scope, block, provisioner, false))
        {
            harmful.insert("provisioner".into(), after.id);
        }
        harmful
    }

    /// Null although the configuration gives a value: only `ignore_changes` does that.
    fn is_ignored_null(&self, scope: &Scope, argument: Value) -> bool {
        let variable = argument
            .each("references")
            .next()
            .and_then(|name| self.part.tree.root().at(&["variables", name.raw().strip_prefix("var.")?, "value"]));
        let given = argument
            .get("constant_value")
            .or(variable.filter(|_| scope.is_root() && argument.each("references").count() == 1));
        given.is_some_and(|value| value.kind() == ValueKind::String && !value.is_empty())
    }

    fn provider_arguments(&self, provider: &Object) -> BTreeMap<String, NodeId> {
        let (arguments, is_root) = (
            self.part.tree.value(provider.value),
            self.part.tree.value(provider.envelope).get("module_address").is_none(),
        );
        let Some(scope) = self.configuration.filter(|_| is_root && !self.scrubbed.is_empty()).map(Scope::root) else {
            return BTreeMap::new();
        };
        let harmful = arguments.children().filter(|&argument| self.reads_scrubbed(&scope, arguments, argument, false));
        harmful.map(|argument| (argument.key().into_owned(), argument.id)).collect()
    }

    /// A local or a whole resource may be read for something else; `carries_secret` says that the result looks like one.
    fn reads_scrubbed(&self, scope: &Scope<'a>, block: Value<'a>, expression: Value<'a>, carries_secret: bool) -> bool {
        !self.scrubbed.is_empty()
            && scope.reads(block, expression).iter().any(|read| match read {
                Read::Resource(resource, Some(attribute)) => {
                    self.scrubbed.get(resource).is_some_and(|attributes| attributes.contains(attribute))
                }
                Read::Resource(resource, None) => carries_secret && self.scrubbed.contains_key(resource),
                Read::Local => carries_secret && self.a_change_reads_scrubbed(),
            })
    }

    /// `relevant_attributes` lists what the plan's changes read, through locals too.
    fn a_change_reads_scrubbed(&self) -> bool {
        self.part.tree.root().each("relevant_attributes").any(|read| {
            let attributes =
                read.text_of("resource").and_then(|resource| self.scrubbed.get(&address::without_keys(&resource)));
            attributes.is_some_and(|attributes| {
                read.each("attribute").next().is_none_or(|first| attributes.contains(first.raw()))
            })
        })
    }
}
