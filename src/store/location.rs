use std::fmt;

use super::{Fault, Result, StoreError};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cloud {
    S3,
    Gcs,
    Azure,
}

const SCHEMES: [(&str, Cloud); 3] = [("s3://", Cloud::S3), ("gs://", Cloud::Gcs), ("az://", Cloud::Azure)];

/// An object, or a prefix of objects.
#[derive(Clone)]
pub struct Location {
    pub cloud: Cloud,
    pub bucket: String,
    pub key: String,
}

impl Location {
    pub fn is_remote(text: &str) -> bool {
        SCHEMES.iter().any(|(scheme, _)| text.starts_with(scheme))
    }

    pub fn parse(url: &str) -> Result<Self> {
        let parsed = SCHEMES.iter().find_map(|(scheme, cloud)| {
            let rest = url.strip_prefix(scheme)?;
            let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
            let is_name = !bucket.is_empty()
                && bucket.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._$".contains(&byte));
            is_name.then(|| Self { cloud: *cloud, bucket: bucket.into(), key: key.into() })
        });
        parsed.ok_or_else(|| {
            StoreError::new(Fault::Other, "expected s3://BUCKET/KEY, gs://BUCKET/KEY or az://CONTAINER/KEY")
        })
    }

    pub fn with_key(&self, key: &str) -> Self {
        Self { key: key.into(), ..self.clone() }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}{}/{}", SCHEMES[self.cloud as usize].0, self.bucket, self.key)
    }
}
