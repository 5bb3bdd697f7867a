//! Converts a saved plan's protobuf message to the shape of `show -json`, so that one reader serves both.
//!
//! Each function returns `None` if its message is invalid.

use serde_json::{Map, Value, json};

use super::address;
use super::plan_configuration::object;
use super::plan_fields::{
    action, action_invocation, address_part, backend, change, check, checked_object, deferred, importing, map_entry,
    output_change, path, plan, relevant_attribute, resource_change, store_provider,
};
use super::plan_values::{PlanValue, sensitivity_mask, step_key};
use super::protobuf::{FieldNumber, Message};

/// The plan's other fields are searched for readable text.
const CONVERTED_FIELDS: [FieldNumber; 11] = [
    plan::VARIABLES,
    plan::RESOURCE_CHANGES,
    plan::OUTPUT_CHANGES,
    plan::BACKEND,
    plan::RELEVANT_ATTRIBUTES,
    plan::RESOURCE_DRIFT,
    plan::CHECKS,
    plan::DEFERRED_CHANGES,
    plan::STATE_STORE,
    plan::ACTION_INVOCATIONS,
    plan::DEFERRED_ACTION_INVOCATIONS,
];

pub fn to_view(bytes: &[u8]) -> Option<Value> {
    let message = Message::parse(bytes)?;
    if message.number(plan::VERSION) == 0 {
        return None;
    }
    let list = |field, convert: fn(&Message) -> Option<Value>| {
        message.messages(field)?.iter().map(convert).collect::<Option<Value>>()
    };
    let relevant_attributes = if message.text(plan::TERRAFORM_VERSION).starts_with("0.") {
        json!([])
    } else {
        list(plan::RELEVANT_ATTRIBUTES, convert_relevant_attribute)?
    };
    Some(object([
        ("variables", convert_variables(&message.messages(plan::VARIABLES)?)?.into()),
        ("resource_changes", list(plan::RESOURCE_CHANGES, convert_resource_change)?),
        ("resource_drift", list(plan::RESOURCE_DRIFT, convert_resource_change)?),
        ("deferred_changes", list(plan::DEFERRED_CHANGES, convert_deferred_change)?),
        ("output_changes", convert_output_changes(&message.messages(plan::OUTPUT_CHANGES)?)?.into()),
        ("action_invocations", list(plan::ACTION_INVOCATIONS, convert_invocation)?),
        ("deferred_action_invocations", list(plan::DEFERRED_ACTION_INVOCATIONS, convert_deferred_invocation)?),
        ("relevant_attributes", relevant_attributes),
        ("checks", list(plan::CHECKS, convert_check)?),
        ("errored", message.flag(plan::ERRORED).into()),
        ("backend", convert_backend(&message.message(plan::BACKEND)?)?),
        ("state_store", convert_backend(&message.message(plan::STATE_STORE)?)?),
        ("other", message.text_outside(&CONVERTED_FIELDS).into()),
    ]))
}

/// The known part of the `DynamicValue` in a field, or null if the field is absent.
fn known_value(message: &Message, field: FieldNumber) -> Option<Value> {
    Some(PlanValue::decode(&message.message(field)?)?.known)
}

fn convert_variables(entries: &[Message]) -> Option<Map<String, Value>> {
    let mut variables = Map::new();
    for entry in entries {
        let value = PlanValue::decode(&entry.message(map_entry::VALUE)?)?;
        variables.insert(entry.text(map_entry::KEY), json!({"value": value.known}));
    }
    Some(variables)
}

fn convert_output_changes(messages: &[Message]) -> Option<Map<String, Value>> {
    let mut outputs = Map::new();
    for message in messages {
        let mut change = convert_change(&message.message(output_change::CHANGE)?)?;
        let is_sensitive = message.flag(output_change::SENSITIVE);
        change["before_sensitive"] = is_sensitive.into();
        change["after_sensitive"] = is_sensitive.into();
        outputs.insert(message.text(output_change::NAME), change);
    }
    Some(outputs)
}

fn convert_relevant_attribute(message: &Message) -> Option<Value> {
    let steps = message.message(relevant_attribute::PATH)?.messages(path::STEPS)?;
    let attribute = steps.iter().map(step_key).collect::<Option<_>>()?;
    Some(object([("resource", message.text(relevant_attribute::RESOURCE).into()), ("attribute", attribute)]))
}

fn convert_backend(message: &Message) -> Option<Value> {
    Some(object([
        ("type", message.text(backend::TYPE).into()),
        ("config", known_value(message, backend::CONFIG)?),
        ("provider", object([("config", known_value(&message.message(backend::PROVIDER)?, store_provider::CONFIG)?)])),
    ]))
}

fn convert_check(message: &Message) -> Option<Value> {
    let convert_instance = |instance: &Message| {
        let failures = instance.texts(checked_object::FAILURE_MESSAGES);
        let problems: Value = failures.into_iter().map(|text| object([("message", text.into())])).collect();
        json!({"address": {"to_display": instance.text(checked_object::ADDRESS)}, "problems": problems})
    };
    Some(object([("instances", message.messages(check::OBJECTS)?.iter().map(convert_instance).collect())]))
}

fn convert_deferred_invocation(message: &Message) -> Option<Value> {
    Some(object([("action_invocation", convert_invocation(&message.message(deferred::SUBJECT)?)?)]))
}

fn convert_invocation(message: &Message) -> Option<Value> {
    let config = PlanValue::decode(&message.message(action_invocation::CONFIG)?)?;
    let converted = [action_invocation::ADDRESS, action_invocation::CONFIG, action_invocation::SENSITIVE_PATHS];
    Some(object([
        ("address", message.text(action_invocation::ADDRESS).into()),
        ("config_values", config.known),
        ("config_unknown", config.unknown_mask),
        ("config_sensitive", sensitivity_mask(&message.messages(action_invocation::SENSITIVE_PATHS)?)?),
        ("other", message.text_outside(&converted).into()),
    ]))
}

fn convert_deferred_change(message: &Message) -> Option<Value> {
    Some(object([("resource_change", convert_resource_change(&message.message(deferred::SUBJECT)?)?)]))
}

fn convert_resource_change(message: &Message) -> Option<Value> {
    let has_address = message.bytes(resource_change::ADDRESS).is_some();
    let address = if has_address { message.text(resource_change::ADDRESS) } else { address_from_parts(message) };
    let previous_address = message.text(resource_change::PREVIOUS_ADDRESS);
    let has_moved = !previous_address.is_empty() && previous_address != address;
    let block = address::within_module(&address);
    let (mode, type_name) = match block.split('.').collect::<Vec<_>>()[..] {
        [mode, type_name, _] => (mode, type_name),
        [type_name, _] => ("managed", type_name),
        _ => ("managed", ""),
    };
    let mut change = convert_change(&message.message(resource_change::CHANGE)?)?;
    if mode == "ephemeral" {
        change["actions"] = json!(["open"]);
    }
    let mut converted = vec![
        resource_change::DEPOSED_KEY,
        resource_change::CHANGE,
        resource_change::ADDRESS,
        resource_change::PREVIOUS_ADDRESS,
    ];
    if !has_address {
        converted.extend(address_part::MODULE..=address_part::INDEX);
    }
    let mut resource = object([
        ("address", address.into()),
        ("mode", mode.into()),
        ("type", type_name.into()),
        ("change", change),
        ("other", message.text_outside(&converted).into()),
    ]);
    let deposed_key = message.text(resource_change::DEPOSED_KEY);
    if !deposed_key.is_empty() {
        resource["deposed"] = deposed_key.into();
    }
    if has_moved {
        resource["previous_address"] = previous_address.into();
    }
    Some(resource)
}

fn address_from_parts(message: &Message) -> String {
    let mode = if message.flag(address_part::IS_DATA_SOURCE) { "data" } else { "" };
    let parts = [
        message.text(address_part::MODULE),
        mode.to_owned(),
        message.text(address_part::TYPE),
        message.text(address_part::NAME),
    ];
    let block = Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join(".");
    if message.bytes(address_part::KEY).is_some() {
        block + &address::index(&message.text(address_part::KEY))
    } else if let Some(index) = message.stated_number(address_part::INDEX) {
        format!("{block}[{index}]")
    } else {
        block
    }
}

fn convert_change(message: &Message) -> Option<Value> {
    let actions = action_names(message.number(change::ACTION));
    // There is one value if only one side exists or both are the same, and otherwise there are two.
    let values = message.messages(change::VALUES)?;
    let side = |value: Option<&Message>| value.map_or(Some(PlanValue::default()), PlanValue::decode);
    let before = side(values.first().filter(|_| actions != ["create"]))?;
    let after = side(values.last().filter(|_| actions != ["delete"] && actions != ["forget"]))?;
    let converted: Vec<_> = (change::VALUES..=change::AFTER_IDENTITY).collect();
    let mut view = object([
        ("actions", actions.into()),
        ("before", before.known),
        ("after", after.known),
        ("after_unknown", after.unknown_mask),
        ("before_sensitive", sensitivity_mask(&message.messages(change::BEFORE_SENSITIVE_PATHS)?)?),
        ("after_sensitive", sensitivity_mask(&message.messages(change::AFTER_SENSITIVE_PATHS)?)?),
        ("generated_config", message.text(change::GENERATED_CONFIG).into()),
        ("before_identity", known_value(message, change::BEFORE_IDENTITY)?),
        ("after_identity", known_value(message, change::AFTER_IDENTITY)?),
        ("other", message.text_outside(&converted).into()),
    ]);
    if let Some(bytes) = message.bytes(change::IMPORTING) {
        view["importing"] = convert_import(&Message::parse(bytes)?)?;
    }
    Some(view)
}

fn convert_import(message: &Message) -> Option<Value> {
    let is_from_opentofu = message.bytes(importing::OPENTOFU_IDENTITY).is_some();
    let identity = if is_from_opentofu { importing::OPENTOFU_IDENTITY } else { importing::TERRAFORM_IDENTITY };
    Some(object([
        ("id", message.text(importing::ID).into()),
        ("identity", known_value(message, identity)?),
        ("other", message.text_outside(&[importing::ID, identity]).into()),
    ]))
}

/// The order within a replacement does not matter.
fn action_names(number: u64) -> &'static [&'static str] {
    match number {
        action::NO_OP => &["no-op"],
        action::CREATE => &["create"],
        action::READ => &["read"],
        action::UPDATE => &["update"],
        action::DELETE => &["delete"],
        action::FORGET => &["forget"],
        action::DELETE_THEN_CREATE | action::CREATE_THEN_DELETE => &["delete", "create"],
        action::FORGET_THEN_CREATE | action::CREATE_THEN_FORGET => &["forget", "create"],
        // Both sides of such a change are searched, and the guard assumes that it sends all of its values.
        _ => &["unknown"],
    }
}
