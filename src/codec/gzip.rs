use std::io::{self, Read, Write};

use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;

pub const MAGIC: &[u8] = b"\x1f\x8b\x08";

/// Inflates up to `limit` bytes and one more. A damaged stream still yields what came before the damage.
pub fn inflate(bytes: &[u8], limit: u64) -> (Vec<u8>, io::Result<usize>) {
    let mut inflated = Vec::new();
    let outcome = MultiGzDecoder::new(bytes).take(limit + 1).read_to_end(&mut inflated);
    (inflated, outcome)
}

pub fn deflate(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).expect("writing to memory cannot fail")
}
