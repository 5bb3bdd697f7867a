//! The files that Terraform stores: state versions 1 to 4 and the backend settings in `.terraform`.

use super::{Address, Layout, Object, Role, Subject, marks};
use crate::codec::tree::Value;
use crate::threads;

pub fn version_4(root: Value, role: Role) -> Vec<Object> {
    let mut objects = Vec::from_iter(outputs(root.get("outputs"), "", role));
    let resources = Vec::from_iter(root.each("resources"));
    let bytes = root.tree().text().len();
    for share in threads::in_shares(bytes, resources.len(), |share| instances(&resources[share], role)) {
        objects.extend(share);
    }
    objects
}

fn instances(resources: &[Value], role: Role) -> Vec<Object> {
    let mut objects = Vec::with_capacity(resources.len());
    for &resource in resources {
        let subject = Subject::resource(resource);
        for instance in resource.each("instances") {
            let (attributes, layout) = match instance.get("attributes") {
                Some(attributes) if !attributes.is_null() => (attributes, Layout::Typed),
                _ if let Some(flat) = instance.get("attributes_flat") => (flat, Layout::Flat),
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

/// Reads a map of `{"sensitive": …, "value": …}`, as states, `show -json` and `output -json` all write it.
pub fn outputs(map: Option<Value>, module: &str, role: Role) -> impl Iterator<Item = Object> {
    map.into_iter().flat_map(Value::children).filter_map(move |output| {
        // The oldest states have the value itself in the map.
        let value = if output.is_container() { output.get("value")? } else { output };
        let address = Address::Text(format!("{module}output.{}", output.key()));
        let object = Object::new(Subject::Output(output.key().into_owned()), role, address, output, value);
        Some(object.marked_if(output.get("sensitive")))
    })
}

/// Reads state versions 1 to 3.
pub fn legacy(root: Value) -> Vec<Object> {
    let mut objects = settings(root);
    for module in root.each("modules") {
        // Every path starts with "root".
        let calls = module.each("path").skip(1).filter_map(Value::string);
        let prefix: String = calls.map(|name| format!("module.{name}.")).collect();
        objects.extend(outputs(module.get("outputs"), &prefix, Role::State));
        for resource in module.each("resources") {
            add_legacy_resource(resource, &prefix, &mut objects);
        }
    }
    objects
}

/// A resource's key is its address, with an instance's index after a dot.
fn add_legacy_resource(resource: Value, prefix: &str, objects: &mut Vec<Object>) {
    let key = resource.key();
    let address = match key.rsplit_once('.') {
        Some((name, index)) if index.parse::<u32>().is_ok() => format!("{prefix}{name}[{index}]"),
        _ => format!("{prefix}{key}"),
    };
    let mode = if key.starts_with("data.") { "data." } else { "" };
    let subject = Subject::Resource(format!("{mode}{}", resource.text_of("type").unwrap_or_default()));
    let mut add_instance = |address, instance: Value| {
        if let Some(attributes) = instance.get("attributes") {
            let object = Object::new(subject.clone(), Role::State, Address::Text(address), instance, attributes);
            objects.push(Object { layout: Layout::Flat, ..object });
        }
    };
    if let Some(primary) = resource.get("primary") {
        add_instance(address.clone(), primary);
    }
    for (number, deposed) in resource.each("deposed").enumerate() {
        add_instance(format!("{address} (deposed object {number})"), deposed);
    }
}

/// The settings that say where the state is kept, which may include credentials.
pub fn settings(root: Value) -> Vec<Object> {
    let mut objects = Vec::new();
    for name in ["backend", "remote", "state_store"] {
        let Some(block) = root.get(name) else { continue };
        let type_name = block.text_of("type").unwrap_or_default();
        let address = format!("{name}.{type_name}");
        // A state store belongs to a provider, whose own settings are stored with it.
        if let Some(provider) = block.get("provider")
            && let Some(config) = provider.get("config")
        {
            let subject = Subject::Provider(format!("provider.{}", type_name.split('_').next().unwrap_or_default()));
            objects.push(Object::new(
                subject,
                Role::Config,
                Address::Text(format!("{address}.provider")),
                provider,
                config,
            ));
        }
        if let Some(config) = block.get("config") {
            objects.push(Object::new(Subject::Settings, Role::Config, Address::Text(address), block, config));
        }
    }
    objects
}
