//! What `terraform show -json` prints for a state or a plan.

use super::{Address, Object, Role, Subject, configuration, marks, state};
use crate::codec::tree::Value;

pub fn objects(root: Value) -> Vec<Object> {
    let mut objects = Vec::from_iter(state::settings(root));
    for section in root.children() {
        match &*section.key() {
            "values" => values(section, Role::State, &mut objects),
            "planned_values" => values(section, Role::Planned, &mut objects),
            "prior_state" => {
                section.get("values").into_iter().for_each(|prior| values(prior, Role::Prior, &mut objects))
            }
            "variables" => objects.extend(variables(section, root.at(&["configuration", "root_module", "variables"]))),
            "configuration" => configuration::objects(section, &mut objects),
            "output_changes" => {
                for output in section.children() {
                    let (subject, address) =
                        (Subject::Output(output.key().into_owned()), Address::Text(format!("output.{}", output.key())));
                    objects.extend(sides(
                        subject,
                        address,
                        output,
                        output.get("change").unwrap_or(output),
                        [Role::Before, Role::After],
                    ));
                }
            }
            "resource_drift" => changes(section, [Role::DriftBefore, Role::DriftAfter], &mut objects),
            "backend" | "state_store" => {}
            _ => changes(section, [Role::Before, Role::After], &mut objects),
        }
    }
    objects
}

fn values(section: Value, role: Role, objects: &mut Vec<Object>) {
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
    let prefix =
        module.text_of("address").filter(|_| !stated.starts_with("module.")).map(|module| format!("{module}."));
    let index = resource.get("index").filter(|index| !index.is_null() && !stated.ends_with(']'));
    let key = index
        .map(|index| index.string().map_or_else(|| format!("[{}]", index.raw()), |key| super::address::index(&key)));
    if prefix.is_none() && key.is_none() {
        return Address::Stated;
    }
    Address::Text(format!("{}{stated}{}", prefix.unwrap_or_default(), key.unwrap_or_default()))
}

fn variables<'t>(section: Value<'t>, declared: Option<Value<'t>>) -> impl Iterator<Item = Object> {
    section.children().filter_map(move |variable| {
        let name = variable.key();
        let object = Object::new(
            Subject::Variable(name.to_string()),
            Role::Variable,
            Address::Text(format!("var.{name}")),
            variable,
            variable.get("value")?,
        );
        Some(object.marked_if(declared.and_then(|declared| declared.at(&[&name, "sensitive"]))))
    })
}

/// Finds changes and masked values by their shape, so that sections added to the format later keep their marks.
fn changes(value: Value, roles: [Role; 2], objects: &mut Vec<Object>) {
    if let Some(change) = value.get("change").filter(|change| change.get("actions").is_some()) {
        return objects.extend(sides(Subject::resource(value), Address::Stated, value, change, roles));
    }
    for child in value.children().filter(|child| child.is_container() || child.key_token().is_some()) {
        let key = child.key();
        let mask_key = if key == "values" {
            "sensitive_values".to_owned()
        } else {
            format!("{}_sensitive", key.trim_end_matches("_values"))
        };
        match value.get(&mask_key) {
            Some(mask) => {
                let object = Object::new(Subject::Settings, Role::Other, Address::Stated, value, child);
                objects.push(Object { marks: marks::from_mask(child, Some(mask)), ..object });
            }
            None => changes(child, roles, objects),
        }
    }
}

fn sides<'t>(
    subject: Subject,
    address: Address,
    envelope: Value<'t>,
    change: Value<'t>,
    roles: [Role; 2],
) -> impl Iterator<Item = Object> {
    [("before", "before_sensitive"), ("after", "after_sensitive")].into_iter().zip(roles).filter_map(
        move |((side, mask), role)| {
            // An output that is not known yet has no `after`.
            let value = change
                .get(side)
                .or_else(|| change.get("after_unknown").filter(|unknown| side == "after" && unknown.is_true()))?;
            let marks = if value.key() == side { marks::from_mask(value, change.get(mask)) } else { Vec::new() };
            Some(Object {
                marks,
                change: Some(change.id),
                ..Object::new(subject.clone(), role, address.clone(), envelope, value)
            })
        },
    )
}
