//! The `configuration` section of a plan, where literals from the source appear unmarked.

use super::{Address, Layout, Object, Role, Subject};
use crate::codec::tree::Value;

pub fn objects(section: Value, objects: &mut Vec<Object>) {
    for provider in section.each("provider_config") {
        let subject = Subject::Provider(format!("provider.{}", provider.text_of("name").unwrap_or_default()));
        objects.extend(expressions(subject, format!("provider.{}", provider.key()), provider));
    }
    if let Some(root) = section.get("root_module") {
        module(root, "", objects);
    }
}

fn expressions(subject: Subject, address: String, block: Value) -> Option<Object> {
    let object = Object::new(subject, Role::Config, Address::Text(address), block, block.get("expressions")?);
    Some(Object { layout: Layout::Expressions, ..object })
}

fn module(body: Value, prefix: &str, objects: &mut Vec<Object>) {
    for resource in body.each("resources") {
        let address = format!("{prefix}{}", resource.text_of("address").unwrap_or_default());
        objects.extend(
            resource.each("provisioners").filter_map(|provisioner| {
                expressions(Subject::Settings, format!("{address}.provisioner"), provisioner)
            }),
        );
        objects.extend(expressions(Subject::resource(resource), address, resource));
    }
    let single = |block: Value, kind: &str, subject: fn(String) -> Subject, path: &[&str]| {
        let address = Address::Text(format!("{prefix}{kind}.{}", block.key()));
        let object = Object::new(subject(block.key().into_owned()), Role::Config, address, block, block.at(path)?);
        Some(object.marked_if(block.get("sensitive")))
    };
    objects
        .extend(body.each("variables").filter_map(|variable| single(variable, "var", Subject::Variable, &["default"])));
    objects.extend(
        body.each("outputs")
            .filter_map(|output| single(output, "output", Subject::Output, &["expression", "constant_value"])),
    );
    for call in body.each("module_calls") {
        let address = format!("{prefix}module.{}", call.key());
        let is_sensitive = |argument: &Value| {
            call.at(&["module", "variables", &argument.key(), "sensitive"]).is_some_and(Value::is_true)
        };
        let marks = call
            .each("expressions")
            .filter(is_sensitive)
            .filter_map(|argument| argument.get("constant_value"))
            .map(|value| value.id)
            .collect();
        if let Some(child) = call.get("module") {
            module(child, &format!("{address}."), objects);
        }
        objects.extend(expressions(Subject::Settings, address, call).map(|object| Object { marks, ..object }));
    }
}
