//! Reads the protobuf wire format without a schema, so that unknown fields can still be searched for secrets.

pub type FieldNumber = u64;

/// The low bits of a field's tag are its wire type, and the rest is its number.
const WIRE_TYPE_BITS: u32 = 3;
const VARINT: u64 = 0;
const FIXED_64: u64 = 1;
const LENGTH_DELIMITED: u64 = 2;
const FIXED_32: u64 = 5;

/// Each byte of a varint has this many bits of the number. Its top bit says that another byte follows.
const VARINT_BITS: usize = 7;
const VARINT_CONTINUES: u8 = 0x80;

/// Readable text that is shorter than this is most likely binary data.
const MIN_READABLE_BYTES: usize = 4;

enum WireValue<'a> {
    Number(u64),
    Bytes(&'a [u8]),
}

struct WireField<'a> {
    number: FieldNumber,
    value: WireValue<'a>,
}

/// A field that is absent reads as its default, as in protobuf. `None` always means that the bytes are invalid.
pub struct Message<'a> {
    fields: Vec<WireField<'a>>,
}

impl<'a> Message<'a> {
    pub fn parse(mut bytes: &'a [u8]) -> Option<Self> {
        let mut fields = Vec::new();
        while !bytes.is_empty() {
            let tag = read_varint(&mut bytes)?;
            let value = match tag % (1 << WIRE_TYPE_BITS) {
                VARINT => WireValue::Number(read_varint(&mut bytes)?),
                FIXED_64 => WireValue::Bytes(bytes.split_off(..size_of::<u64>())?),
                FIXED_32 => WireValue::Bytes(bytes.split_off(..size_of::<u32>())?),
                LENGTH_DELIMITED => {
                    let length = usize::try_from(read_varint(&mut bytes)?).ok()?;
                    WireValue::Bytes(bytes.split_off(..length)?)
                }
                _ => return None,
            };
            fields.push(WireField { number: tag >> WIRE_TYPE_BITS, value });
        }
        Some(Self { fields })
    }

    fn bytes_where(&self, is_wanted: impl Fn(FieldNumber) -> bool) -> impl Iterator<Item = &'a [u8]> {
        self.fields.iter().filter_map(move |field| match field.value {
            WireValue::Bytes(bytes) if is_wanted(field.number) => Some(bytes),
            _ => None,
        })
    }

    /// The bytes of a field, if it is present.
    pub fn bytes(&self, number: FieldNumber) -> Option<&'a [u8]> {
        self.bytes_where(|found| found == number).next()
    }

    pub fn message(&self, number: FieldNumber) -> Option<Self> {
        Self::parse(self.bytes(number).unwrap_or_default())
    }

    /// The messages of a repeated field.
    pub fn messages(&self, number: FieldNumber) -> Option<Vec<Self>> {
        self.bytes_where(|found| found == number).map(Self::parse).collect()
    }

    pub fn text(&self, number: FieldNumber) -> String {
        String::from_utf8_lossy(self.bytes(number).unwrap_or_default()).into_owned()
    }

    /// The strings of a repeated field.
    pub fn texts(&self, number: FieldNumber) -> Vec<String> {
        self.bytes_where(|found| found == number).map(|bytes| String::from_utf8_lossy(bytes).into_owned()).collect()
    }

    pub fn number(&self, number: FieldNumber) -> u64 {
        self.stated_number(number).unwrap_or(0)
    }

    /// The number in a field, if it is present. A member of a `oneof` is written even if it is zero.
    pub fn stated_number(&self, number: FieldNumber) -> Option<u64> {
        self.fields.iter().find_map(|field| match field.value {
            WireValue::Number(value) if field.number == number => Some(value),
            _ => None,
        })
    }

    pub fn flag(&self, number: FieldNumber) -> bool {
        self.number(number) != 0
    }

    /// The stretches of readable text in all other fields, so that a field added later is still searched.
    pub fn text_outside(&self, known: &[FieldNumber]) -> Vec<String> {
        self.bytes_where(|number| !known.contains(&number))
            .flat_map(<[u8]>::utf8_chunks)
            .flat_map(|chunk| chunk.valid().split(|character: char| character.is_control() && character != '\n'))
            .filter(|text| text.len() >= MIN_READABLE_BYTES)
            .map(str::to_owned)
            .collect()
    }
}

fn read_varint(bytes: &mut &[u8]) -> Option<u64> {
    let mut value = 0;
    for shift in (0..u64::BITS).step_by(VARINT_BITS) {
        let byte = *bytes.split_off_first()?;
        value |= u64::from(byte & !VARINT_CONTINUES) << shift;
        if byte & VARINT_CONTINUES == 0 {
            return Some(value);
        }
    }
    None
}
