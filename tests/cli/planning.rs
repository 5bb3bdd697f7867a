//! Writes saved plans, as Terraform and OpenTofu do, from a source text and a list of changes.

use std::io::{Cursor, Write};

use serde_json::{Value, json};

/// A string that stands for a value that is not known before the apply.
pub const UNKNOWN: &str = "(known after apply)";
pub const NO_OP: u8 = 0;
pub const CREATE: u8 = 1;
pub const UPDATE: u8 = 3;
pub const DELETE: u8 = 5;
pub const FORGET_THEN_CREATE: u8 = 10;

fn varint(mut number: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
    bytes
}

/// A length-delimited protobuf field.
pub fn field(number: usize, content: impl AsRef<[u8]>) -> Vec<u8> {
    let content = content.as_ref();
    [&varint(number << 3 | 2), &varint(content.len()), content].concat()
}

fn packed(value: &Value) -> rmpv::Value {
    match value {
        Value::String(text) if text == UNKNOWN => rmpv::Value::Ext(0, vec![0]),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => items.iter().map(packed).collect(),
        Value::Object(map) => {
            rmpv::Value::Map(map.iter().map(|(key, item)| (key.as_str().into(), packed(item))).collect())
        }
        Value::Number(number) => number.as_i64().unwrap().into(),
        Value::Bool(flag) => (*flag).into(),
        Value::Null => rmpv::Value::Nil,
    }
}

/// A field that holds a `DynamicValue` message.
pub fn dynamic(number: usize, value: &Value) -> Vec<u8> {
    let mut bytes = Vec::new();
    rmpv::encode::write_value(&mut bytes, &packed(value)).unwrap();
    field(number, field(1, bytes))
}

/// A field that holds the `Path` of a top-level attribute.
pub fn path(number: usize, attribute: &str) -> Vec<u8> {
    field(number, field(1, field(1, attribute)))
}

/// A `ResourceInstanceChange` message. `more` is added to its `Change`.
pub fn resource_change(address: &str, action: u8, values: &[Value], more: &[u8]) -> Vec<u8> {
    let values: Vec<u8> = values.iter().flat_map(|value| dynamic(2, value)).collect();
    [field(13, address), field(9, [&[1 << 3, action], &values[..], more].concat())].concat()
}

struct Member {
    name: String,
    text: String,
}

pub struct PlanFile {
    message: Vec<u8>,
    members: Vec<Member>,
}

impl PlanFile {
    pub fn of(source: &str) -> Self {
        const FORMAT_VERSION_3: [u8; 2] = [1 << 3, 3];
        Self { message: FORMAT_VERSION_3.to_vec(), members: Vec::new() }.member("tfconfig/m-/main.tf", source)
    }

    pub fn member(mut self, name: &str, text: &str) -> Self {
        self.members.push(Member { name: name.into(), text: text.into() });
        self
    }

    /// Adds a field to the `Plan` message.
    pub fn with(mut self, number: usize, content: impl AsRef<[u8]>) -> Self {
        self.message.extend(field(number, content));
        self
    }

    pub fn variable(self, name: &str, value: Value) -> Self {
        self.with(2, [field(1, name), dynamic(2, &value)].concat())
    }

    pub fn change(self, address: &str, action: u8, values: &[Value]) -> Self {
        self.with(3, resource_change(address, action, values, &[]))
    }

    pub fn creating(self, address: &str, input: &str) -> Self {
        self.change(address, CREATE, &[json!({"input": input})])
    }

    pub fn zip(&self) -> Vec<u8> {
        let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
        let options = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
        archive.start_file("tfplan", options).unwrap();
        archive.write_all(&self.message).unwrap();
        for member in &self.members {
            archive.start_file(member.name.as_str(), options).unwrap();
            archive.write_all(member.text.as_bytes()).unwrap();
        }
        archive.finish().unwrap().into_inner()
    }
}
