//! The files that Terraform stores: state versions 1 to 4 and the backend settings in `.terraform`.

use super::{Address, Layout, Object, Role, Subject, marks};
use crate::codec::tree::Value;

pub fn version_4(root: Value, role: Role) -> Vec<Object> {
    let mut objects = Vec::from_iter(outputs(root.get("outputs"), "", role));
    for resource in root.each("resources") {
        let subject = Subject::resource(resource);
        for instance in resource.each("instances") {
            let (attributes, layout) = match (instance.get("attributes"), instance.get("attributes_flat")) {
                (Some(attributes), _) if !attributes.is_null() => (attributes, Layout::Typed),
                (_, Some(flat)) => (flat, Layout::Flat),
                _ => continue,
            };
            let object =
                Object::new(subject.clone(), role, Address::Instance { resource: resource.id }, instance, attributes);
            objects.push(Object {
                layout,
                marks: marks::from_paths(attributes, instance.each("sensitive_attributes")),
                ..object
            });
        }
    }
    objects
}

/// A map of `{"sensitive": …, "value": …}`, as states, views and `output -json` all write it.
pub fn outputs(map: Option<Value>, module: &str, role: Role) -> impl Iterator<Item = Object> {
    map.into_iter().flat_map(Value::children).filter_map(move |output| {
        let address = Address::Text(format!("{module}output.{}", output.key()));
        let value = output.get("value").or((!output.is_container()).then_some(output))?;
        Some(
            Object::new(Subject::Output(output.key().into_owned()), role, address, output, value)
                .marked_if(output.get("sensitive")),
        )
    })
}

pub fn legacy(root: Value) -> Vec<Object> {
    let mut objects = Vec::from_iter(settings(root));
    for module in root.each("modules") {
        let prefix: String =
            module.each("path").skip(1).filter_map(Value::string).map(|name| format!("module.{name}.")).collect();
        objects.extend(outputs(module.get("outputs"), &prefix, Role::State));
        for resource in module.each("resources") {
            let key = resource.key();
            let address = match key.rsplit_once('.').filter(|(_, index)| index.parse::<u32>().is_ok()) {
                Some((name, index)) => format!("{prefix}{name}[{index}]"),
                None => format!("{prefix}{key}"),
            };
            let mode = if key.starts_with("data.") { "data." } else { "" };
            let subject = Subject::Resource(format!("{mode}{}", resource.text_of("type").unwrap_or_default()));
            let deposed = resource
                .each("deposed")
                .enumerate()
                .map(|(number, instance)| (format!("{address} (deposed object {number})"), instance));
            for (address, instance) in
                resource.get("primary").map(|primary| (address.clone(), primary)).into_iter().chain(deposed)
            {
                let object = instance
                    .get("attributes")
                    .map(|values| Object::new(subject.clone(), Role::State, Address::Text(address), instance, values));
                objects.extend(object.map(|object| Object { layout: Layout::Flat, ..object }));
            }
        }
    }
    objects
}

/// Where the state is kept, and the credentials for getting there.
pub fn settings(root: Value) -> impl Iterator<Item = Object> {
    ["backend", "remote", "state_store"].into_iter().filter_map(move |name| {
        let block = root.get(name)?;
        let address = Address::Text(format!("{name}.{}", block.text_of("type").unwrap_or_default()));
        Some(Object::new(Subject::Settings, Role::Config, address, block, block.get("config")?))
    })
}
