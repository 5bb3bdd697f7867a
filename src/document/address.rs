//! Addresses and attribute paths, spelled as Terraform prints them.

use std::borrow::Cow;
use std::fmt::Write;

use super::{Address, Object};
use crate::codec::sections;
use crate::codec::tree::{Step, Tree, Value, ValueKind};

pub(super) fn of<'t>(tree: &'t Tree, object: &Object) -> Cow<'t, str> {
    let envelope = tree.value(object.envelope);
    let address = match &object.address {
        Address::Text(text) => return Cow::Owned(text.clone()),
        Address::Stated => envelope.text_of("address").unwrap_or_default(),
        Address::Instance { resource } => Cow::Owned(instance(tree.value(*resource), envelope, object)),
    };
    match envelope.text_of("deposed").or_else(|| envelope.text_of("deposed_key")) {
        Some(key) => Cow::Owned(format!("{address} (deposed object {key})")),
        None => address,
    }
}

/// The values that an object's address is made from.
pub fn sources<'t>(tree: &'t Tree, object: &Object) -> Vec<Value<'t>> {
    let envelope = tree.value(object.envelope);
    match object.address {
        Address::Text(_) => Vec::new(),
        Address::Stated => envelope.get("address").into_iter().collect(),
        Address::Instance { resource } => {
            tree.value(resource).get("module").into_iter().chain(envelope.get("index_key")).collect()
        }
    }
}

fn instance(resource: Value, instance: Value, object: &Object) -> String {
    let mut address = resource.text_of("module").map(|module| format!("{module}.")).unwrap_or_default();
    address.extend([
        object.subject.type_name().unwrap_or_default(),
        ".",
        &resource.text_of("name").unwrap_or_default(),
    ]);
    if let Some(key) = instance.get("index_key") {
        if key.kind() == ValueKind::Number {
            address.extend(["[", key.raw(), "]"]);
        } else if let Some(key) = key.string() {
            address.push_str(&index(&key));
        }
    }
    address
}

/// A string key in brackets, escaped as HCL.
pub fn index(key: &str) -> String {
    let mut quoted = String::from("[\"");
    for character in key.replace("${", "$${").replace("%{", "%%{").chars() {
        match character {
            '"' | '\\' => quoted.extend(['\\', character]),
            '\n' => quoted.push_str("\\n"),
            '\r' => quoted.push_str("\\r"),
            '\t' => quoted.push_str("\\t"),
            _ if character.is_control() || (character.is_whitespace() && character != ' ') => {
                _ = write!(quoted, "\\u{:04x}", u32::from(character))
            }
            _ => quoted.push(character),
        }
    }
    quoted + "\"]"
}

pub fn attribute<'t>(steps: impl IntoIterator<Item = Step<'t>>) -> String {
    let mut path = String::new();
    for step in steps {
        match step {
            Step::Index(number) => _ = write!(path, "[{number}]"),
            Step::Key(key) if path.is_empty() => path.push_str(&key),
            Step::Key(key) if is_identifier(&key) => path.extend([".", &key]),
            Step::Key(key) => path.push_str(&index(&key)),
        }
    }
    path
}

fn is_identifier(key: &str) -> bool {
    key.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && key.chars().all(|character| character.is_alphanumeric() || "_-".contains(character))
}

/// Calls `replace` with each bracketed key of an address or attribute, and puts its answer there.
pub fn map_keys(address: &str, replace: impl Fn(&str) -> &str) -> String {
    let mut result = String::new();
    let mut rest = address;
    while let Some(open) = rest.find('[') {
        let end = open + bracketed_len(&rest[open..]);
        result.push_str(&rest[..open]);
        result.push_str(replace(&rest[open..end]));
        rest = &rest[end..];
    }
    result + rest
}

/// The length of the key that `text` starts with, brackets included. A bracket in quotes does not close it.
fn bracketed_len(text: &str) -> usize {
    let mut after_key = 0;
    if text.starts_with("[\"") {
        let Ok(key) = sections::quoted(&text[1..]) else { return text.len() };
        after_key = r#"["""#.len() + key.len();
    }
    text[after_key..].find(']').map_or(text.len(), |close| after_key + close + 1)
}

/// `main`, for `module.db["eu"].aws_db_instance.main[0]`.
pub fn label(address: &str) -> String {
    without_keys(address).rsplit('.').next().unwrap_or_default().to_owned()
}

/// The address of the block that an instance comes from.
pub fn without_keys(address: &str) -> String {
    let mut block = map_keys(address, |_| "");
    block.truncate(block.find(" (deposed").unwrap_or(block.len()));
    block
}

/// What the addresses in an object's module start with, such as `module.app.`. The address must have no keys.
pub fn module_prefix(block_address: &str) -> &str {
    let mut rest = block_address;
    while let Some((_, inside)) = rest.strip_prefix("module.").and_then(|call| call.split_once('.')) {
        rest = inside;
    }
    &block_address[..block_address.len() - rest.len()]
}

/// The address of an instance's block within its module, such as `data.aws_region.current`.
pub fn within_module(address: &str) -> String {
    let mut block = without_keys(address);
    block.split_off(module_prefix(&block).len())
}

/// An attribute path without its list indexes. String keys stay.
pub fn without_indexes(attribute: &str) -> String {
    map_keys(attribute, |key| if key.starts_with("[\"") { key } else { "" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_escaped_and_can_be_taken_out() {
        let key = index("a.\"]\n${b}");
        assert_eq!(key, r#"["a.\"]\n$${b}"]"#);
        assert_eq!(without_keys(&format!("module.m{key}.t.n[0] (deposed object 1)")), "module.m.t.n");
    }
}
