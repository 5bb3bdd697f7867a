//! Converts a saved plan's protobuf message to the shape of `show -json`, so that one reader serves both.

use serde_json::{Map, Value, json};

use super::address;

/// Below the JSON nesting limit, which the converted text must still meet.
const VALUE_DEPTH: usize = 400;

enum Field<'a> {
    Number(u64),
    Bytes(&'a [u8]),
}

struct Message<'a>(Vec<(u64, Field<'a>)>);

impl<'a> Message<'a> {
    fn parse(mut bytes: &'a [u8]) -> Option<Self> {
        let mut fields = Vec::new();
        while !bytes.is_empty() {
            let tag = varint(&mut bytes)?;
            let length = match tag & 7 {
                0 => {
                    fields.push((tag >> 3, Field::Number(varint(&mut bytes)?)));
                    continue;
                }
                1 => 8,
                2 => usize::try_from(varint(&mut bytes)?).ok()?,
                5 => 4,
                _ => return None,
            };
            fields.push((tag >> 3, Field::Bytes(bytes.split_off(..length)?)));
        }
        Some(Self(fields))
    }

    fn all(&self, number: u64) -> impl Iterator<Item = &'a [u8]> {
        self.0.iter().filter_map(move |field| match field {
            (found, Field::Bytes(bytes)) if *found == number => Some(*bytes),
            _ => None,
        })
    }

    fn messages(&self, number: u64) -> Option<Vec<Self>> {
        self.all(number).map(Self::parse).collect()
    }

    fn message(&self, number: u64) -> Option<Self> {
        Self::parse(self.all(number).next().unwrap_or_default())
    }

    fn text(&self, number: u64) -> String {
        String::from_utf8_lossy(self.all(number).next().unwrap_or_default()).into_owned()
    }

    fn number(&self, number: u64) -> u64 {
        self.0
            .iter()
            .find_map(|field| {
                if let (found, Field::Number(value)) = field { (*found == number).then_some(*value) } else { None }
            })
            .unwrap_or(0)
    }

    /// The readable stretches of every field not in `known`, so that a field added later is still searched.
    fn rest(&self, known: &[u64]) -> Vec<String> {
        let unknown = self.0.iter().filter_map(|field| {
            if let (number, Field::Bytes(bytes)) = field { (!known.contains(number)).then_some(*bytes) } else { None }
        });
        let readable = |chunk: std::str::Utf8Chunk<'a>| {
            chunk.valid().split(|character: char| character.is_control() && character != '\n')
        };
        unknown
            .flat_map(<[u8]>::utf8_chunks)
            .flat_map(readable)
            .filter(|text| text.len() > 3)
            .map(str::to_owned)
            .collect()
    }
}

fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let byte = *bytes.split_off_first()?;
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}

pub fn to_view(bytes: &[u8], sensitive_variables: &[String]) -> Option<Value> {
    let plan = Message::parse(bytes).filter(|plan| plan.number(1) != 0)?;
    let variables = plan
        .messages(2)?
        .iter()
        .map(|entry| Some((entry.text(1), json!({"value": dynamic(&entry.message(2)?)?.0}))))
        .collect::<Option<Map<_, _>>>()?;
    let declared: Map<_, _> =
        sensitive_variables.iter().map(|name| (name.clone(), json!({"sensitive": true}))).collect();
    let resources = |number| plan.messages(number)?.iter().map(resource_change).collect::<Option<Vec<_>>>();
    let output = |output: &Message| {
        let mut change = change(&output.message(2)?)?;
        (change["before_sensitive"], change["after_sensitive"]) =
            (json!(output.number(3) != 0), json!(output.number(3) != 0));
        Some((output.text(1), change))
    };
    let read = |read: &Message| {
        Some(
            json!({"resource": read.text(1), "attribute": Vec::from_iter(read.message(2)?.messages(1)?.first().map(|step| step.text(1)))}),
        )
    };
    let backend = plan.message(13)?;
    Some(json!({
        "variables": variables,
        "resource_changes": resources(3)?,
        "resource_drift": resources(18)?,
        "output_changes": plan.messages(4)?.iter().map(output).collect::<Option<Map<_, _>>>()?,
        "relevant_attributes": plan.messages(15)?.iter().map(read).collect::<Option<Vec<_>>>()?,
        "errored": plan.number(20) != 0,
        "backend": {"type": backend.text(1), "config": dynamic(&backend.message(2)?)?.0},
        "configuration": {"root_module": {"variables": declared}},
        "other": plan.rest(&[2, 3, 4, 13, 18]),
    }))
}

fn resource_change(message: &Message) -> Option<Value> {
    let (full, deposed) = (message.text(13), message.text(7));
    let block = address::without_keys(&full);
    let mut names = block.rsplit('.').skip(1);
    let type_name = names.next().unwrap_or_default();
    let is_data = names.next() == Some("data") && names.count().is_multiple_of(2);
    let mode = if is_data { "data" } else { "managed" };
    let mut resource = json!({"address": full, "mode": mode, "type": type_name, "change": change(&message.message(9)?)?, "other": message.rest(&[7, 9, 13])});
    if !deposed.is_empty() {
        resource["deposed"] = deposed.into();
    }
    Some(resource)
}

fn change(message: &Message) -> Option<Value> {
    let values = message.messages(2)?.iter().map(dynamic).collect::<Option<Vec<_>>>()?;
    let nothing = (Value::Null, Value::Null);
    let (first, last) = (values.first().unwrap_or(&nothing), values.last().unwrap_or(&nothing));
    let (actions, before, after): (&[&str], _, _) = match message.number(1) {
        0 => (&["no-op"], first, last),
        1 => (&["create"], &nothing, last),
        2 => (&["read"], first, last),
        5 | 8 => (&["delete"], first, &nothing),
        6 | 7 | 9 => (&["delete", "create"], first, last),
        _ => (&["update"], first, last),
    };
    let mut change = json!({
        "actions": actions, "before": before.0, "after": after.0, "after_unknown": after.1,
        "before_sensitive": mask(&message.messages(3)?)?, "after_sensitive": mask(&message.messages(4)?)?,
        "other": message.rest(&[2, 3, 4, 5]),
    });
    if message.all(5).next().is_some() {
        change["importing"] = json!({"id": message.message(5)?.text(1), "other": message.message(5)?.rest(&[1])});
    }
    Some(change)
}

fn mask(paths: &[Message]) -> Option<Value> {
    let mut mask = Value::Null;
    'paths: for path in paths {
        let mut place = &mut mask;
        for step in path.messages(1)?.iter().take(VALUE_DEPTH) {
            let key =
                if step.all(1).next().is_some() { Value::String(step.text(1)) } else { dynamic(&step.message(2)?)?.0 };
            place = match (key, &*place) {
                (_, Value::Bool(_)) => continue 'paths,
                (Value::String(key), Value::Null | Value::Object(_)) => &mut place[key],
                (Value::Number(index), Value::Null | Value::Array(_)) => {
                    let Some(index) = index.as_u64().filter(|&index| index < 1 << 12).map(|index| index as usize)
                    else {
                        break;
                    };
                    if place.is_null() {
                        *place = json!([]);
                    }
                    let items = place.as_array_mut()?;
                    items.resize(items.len().max(index + 1), Value::Null);
                    &mut items[index]
                }
                _ => break,
            };
        }
        *place = Value::Bool(true);
    }
    Some(mask)
}

/// A MessagePack value, and the mask of what is not known yet.
fn dynamic(message: &Message) -> Option<(Value, Value)> {
    let Some(mut bytes) = message.all(1).next() else { return Some((Value::Null, Value::Null)) };
    Some(convert(&rmpv::decode::read_value_ref_with_max_depth(&mut bytes, VALUE_DEPTH).ok()?))
}

fn convert(value: &rmpv::ValueRef) -> (Value, Value) {
    use rmpv::ValueRef;
    let known = match value {
        ValueRef::Ext(..) => return (Value::Null, Value::Bool(true)),
        // A dynamic value is its type, as bytes, and then itself.
        ValueRef::Array(pair) if matches!(pair[..], [ValueRef::Binary(_), _]) => return convert(&pair[1]),
        ValueRef::Array(items) => {
            let (values, masks) = items.iter().map(convert).unzip();
            return (Value::Array(values), Value::Array(masks));
        }
        ValueRef::Map(entries) => {
            let (mut values, mut masks) = (Map::new(), Map::new());
            for (key, item) in entries {
                let (key, (value, mask)) = (convert(key).0.as_str().unwrap_or_default().to_owned(), convert(item));
                masks.extend((!mask.is_null()).then(|| (key.clone(), mask)));
                values.insert(key, value);
            }
            return (Value::Object(values), Value::Object(masks));
        }
        ValueRef::Nil => Value::Null,
        ValueRef::Boolean(flag) => json!(flag),
        ValueRef::Integer(number) => number.as_i64().map_or(json!(number.as_u64()), Value::from),
        ValueRef::F32(number) => json!(number),
        ValueRef::F64(number) => json!(number),
        ValueRef::String(text) => json!(String::from_utf8_lossy(text.as_bytes())),
        ValueRef::Binary(bytes) => json!(String::from_utf8_lossy(bytes)),
    };
    (known, Value::Null)
}
