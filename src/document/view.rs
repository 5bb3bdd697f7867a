//! What `terraform show -json` prints for a state or a plan.

use super::{Address, ChildIndex, Object, Role, Subject, address, configuration, marks, shape, state};
use crate::codec::tree::Value;

/// The roles of the two sides of a change.
#[derive(Clone, Copy)]
struct ChangeRoles {
    before: Role,
    after: Role,
}

const PLANNED: ChangeRoles = ChangeRoles { before: Role::Before, after: Role::After };
const DRIFT: ChangeRoles = ChangeRoles { before: Role::DriftBefore, after: Role::DriftAfter };

pub fn objects(root: Value) -> Vec<Object> {
    let mut objects = state::settings(root);
    if shape::is_test_state(root) {
        add_values(root, Role::State, &mut objects);
        return objects;
    }
    for section in root.children() {
        match &*section.key() {
            "values" => add_values(section, Role::State, &mut objects),
            "planned_values" => add_values(section, Role::Planned, &mut objects),
            "prior_state" => {
                if let Some(values) = section.get("values") {
                    add_values(values, Role::Prior, &mut objects);
                }
            }
            "variables" => {
                add_variables(section, root.at(&["configuration", "root_module", "variables"]), &mut objects)
            }
            "configuration" => configuration::add_objects(section, &mut objects),
            "output_changes" => add_output_changes(section, root.at(&["planned_values", "outputs"]), &mut objects),
            "resource_drift" => add_changes(section, DRIFT, &mut objects),
            "backend" | "state_store" => {}
            _ => add_changes(section, PLANNED, &mut objects),
        }
    }
    objects
}

fn add_values(section: Value, role: Role, objects: &mut Vec<Object>) {
    objects.extend(state::outputs(section.get("outputs"), "", role));
    let mut modules = Vec::from_iter(section.get("root_module"));
    while let Some(module) = modules.pop() {
        modules.extend(module.each("child_modules"));
        for resource in module.each("resources") {
            let Some(values) = resource.get("values") else { continue };
            let object =
                Object::new(Subject::resource(resource), role, full_address(module, resource), resource, values);
            objects.push(Object { marks: marks::from_mask(values, resource.get("sensitive_values")), ..object });
        }
    }
}

/// Terraform 0.12 leaves the module and the instance key out of `address`.
fn full_address(module: Value, resource: Value) -> Address {
    let stated = resource.text_of("address").unwrap_or_default();
    let missing_prefix = match module.text_of("address") {
        Some(module) if !stated.starts_with("module.") => format!("{module}."),
        _ => String::new(),
    };
    let missing_key = match resource.get("index") {
        Some(index) if !index.is_null() && !stated.ends_with(']') => match index.string() {
            Some(key) => address::index(&key),
            None => format!("[{}]", index.raw()),
        },
        _ => String::new(),
    };
    if missing_prefix.is_empty() && missing_key.is_empty() {
        return Address::Stated;
    }
    Address::Text(format!("{missing_prefix}{stated}{missing_key}"))
}

fn add_variables(section: Value, declarations: Option<Value>, objects: &mut Vec<Object>) {
    let index = ChildIndex::default();
    for variable in section.children() {
        let Some(value) = variable.get("value") else { continue };
        let name = variable.key();
        let address = Address::Text(format!("var.{name}"));
        let object = Object::new(Subject::Variable(name.to_string()), Role::Variable, address, variable, value);
        objects.push(object.marked_if(declarations.and_then(|all| index.member(all, &name)?.get("sensitive"))));
    }
}

fn add_output_changes(section: Value, planned: Option<Value>, objects: &mut Vec<Object>) {
    let index = ChildIndex::default();
    for output in section.children() {
        let subject = Subject::Output(output.key().into_owned());
        let address = Address::Text(format!("output.{}", output.key()));
        let change = output.get("change").unwrap_or(output);
        let mut sides = Vec::new();
        add_sides(subject, address, output, change, PLANNED, &mut sides);
        if change.get("after_sensitive").is_some() {
            objects.extend(sides);
        } else {
            // Older versions of Terraform say only among the planned values that an output is sensitive.
            let sensitive = planned.and_then(|all| index.member(all, &output.key())?.get("sensitive"));
            objects.extend(sides.into_iter().map(|side| side.marked_if(sensitive)));
        }
    }
}

/// Finds changes and masked values by their shape, so that sections added to the format later keep their marks.
fn add_changes(value: Value, roles: ChangeRoles, objects: &mut Vec<Object>) {
    if let Some(change) = value.get("change").filter(|change| change.get("actions").is_some()) {
        add_sides(Subject::resource(value), Address::Stated, value, change, roles, objects);
        return;
    }
    let index = ChildIndex::default();
    for child in value.children().filter(|child| child.is_container() || child.key_token().is_some()) {
        match child.key_token().and_then(|_| index.member(value, &mask_key(&child.key()))) {
            Some(mask) => {
                let object = Object::new(Subject::Settings, Role::Other, Address::Stated, value, child);
                objects.push(Object { marks: marks::from_mask(child, Some(mask)), ..object });
            }
            None => add_changes(child, roles, objects),
        }
    }
}

/// The key under which Terraform would put the mask for the value under `key`.
fn mask_key(key: &str) -> String {
    if key == "values" { "sensitive_values".into() } else { format!("{}_sensitive", key.trim_end_matches("_values")) }
}

/// Adds an object for the value before a change, and one for the value after it.
fn add_sides(
    subject: Subject,
    address: Address,
    envelope: Value,
    change: Value,
    roles: ChangeRoles,
    objects: &mut Vec<Object>,
) {
    let mut add = |role, value: Value, marks| {
        let object = Object::new(subject.clone(), role, address.clone(), envelope, value);
        objects.push(Object { marks, change: Some(change.id), ..object });
    };
    if let Some(before) = change.get("before") {
        add(roles.before, before, marks::from_mask(before, change.get("before_sensitive")));
    }
    if let Some(after) = change.get("after") {
        add(roles.after, after, marks::from_mask(after, change.get("after_sensitive")));
    } else if let Some(unknown) = change.get("after_unknown").filter(|unknown| unknown.is_true()) {
        // An output that is not known yet has no `after`.
        add(roles.after, unknown, Vec::new());
    }
}
