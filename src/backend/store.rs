//! A state and its lock, in a file or a bucket, with conditional writes.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use sha2::{Digest, Sha256};

use crate::private_file;
use crate::store::{self, Bucket, Fault, Location, StoreError};

#[derive(Clone, Copy)]
pub enum Object {
    State,
    /// Beside the state, under the name that Terraform's S3 backend uses.
    Lock,
}

impl Object {
    fn suffix(self) -> &'static str {
        match self {
            Self::State => "",
            Self::Lock => ".tflock",
        }
    }
}

pub enum Store {
    File(PathBuf),
    Remote(Box<Remote>),
}

pub struct Remote {
    location: Location,
    bucket: Bucket,
    runtime: tokio::runtime::Runtime,
}

impl Remote {
    fn key(&self, object: Object) -> String {
        format!("{}{}", self.location.key, object.suffix())
    }
}

pub fn digest(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

impl Store {
    pub fn connect(location: &str) -> Result<Self, StoreError> {
        if !location.contains("://") {
            return Ok(Self::File(std::path::absolute(location)?));
        }
        let (location, runtime) = (Location::parse(location)?, store::runtime()?);
        if location.key.is_empty() || location.key.ends_with('/') {
            return Err(StoreError::new(Fault::Other, format!("{location} is a prefix; name an object")));
        }
        let bucket = runtime.block_on(Bucket::connect(&location))?;
        Ok(Self::Remote(Box::new(Remote { location, bucket, runtime })))
    }

    pub fn state(&self) -> Result<Option<Vec<u8>>, StoreError> {
        Ok(self.get(Object::State)?.map(|(bytes, _)| bytes))
    }

    /// The bytes, and the tag that a write must name to replace them.
    pub fn get(&self, object: Object) -> Result<Option<(Vec<u8>, String)>, StoreError> {
        let found = match self {
            Self::File(path) => {
                std::fs::read(beside(path, object)).map(|bytes| (Some(digest(&bytes)), bytes)).map_err(StoreError::from)
            }
            Self::Remote(remote) => remote
                .runtime
                .block_on(remote.bucket.get(&remote.key(object), None, None))
                .map(|(bytes, tag)| (tag, bytes)),
        };
        match found {
            Ok((tag, bytes)) => Ok(Some((bytes, tag.ok_or_else(untagged)?))),
            Err(error) if error.fault == Fault::Missing => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Replaces the version tagged `expected`, or with none creates the object.
    pub fn put(&self, object: Object, bytes: &[u8], expected: Option<&str>) -> Result<String, StoreError> {
        let remote = match self {
            Self::File(path) => return put_file(&beside(path, object), bytes, expected).map(|()| digest(bytes)),
            Self::Remote(remote) => remote,
        };
        match remote.runtime.block_on(remote.bucket.put(&remote.key(object), bytes, expected)) {
            Ok(tag) => tag.ok_or_else(untagged),
            // A retry conflicts with its own first attempt if only the answer was lost.
            Err(error) if error.fault == Fault::Conflict => {
                self.get(object)?.filter(|(stored, _)| stored == bytes).map(|(_, tag)| tag).ok_or(error)
            }
            Err(error) => Err(error),
        }
    }

    pub fn delete_lock(&self) -> Result<(), StoreError> {
        let outcome = match self {
            Self::File(path) => std::fs::remove_file(beside(path, Object::Lock)).map_err(StoreError::from),
            Self::Remote(remote) => remote.runtime.block_on(remote.bucket.delete(&remote.key(Object::Lock))),
        };
        outcome.or_else(|error| if error.fault == Fault::Missing { Ok(()) } else { Err(error) })
    }
}

fn untagged() -> StoreError {
    StoreError::new(Fault::Other, "the store names no version, so a write could not be made conditional")
}

fn beside(path: &Path, object: Object) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(object.suffix());
    name.into()
}

fn put_file(path: &Path, bytes: &[u8], expected: Option<&str>) -> Result<(), StoreError> {
    let Some(expected) = expected else { return Ok(private_file::create(path, bytes)?) };
    // Holding the folder makes comparing and renaming one step, even under `-lock=false`. Windows cannot open a folder.
    let _turn =
        path.parent().and_then(|folder| std::fs::File::open(folder).ok()).filter(|folder| folder.lock().is_ok());
    if digest(&std::fs::read(path)?) != expected {
        return Err(io::Error::from(io::ErrorKind::AlreadyExists).into());
    }
    Ok(private_file::write(path, bytes)?)
}

impl From<io::Error> for StoreError {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound => Self::new(Fault::Missing, error),
            io::ErrorKind::AlreadyExists => Self::new(Fault::Conflict, "it was changed by someone else"),
            _ => Self::new(Fault::Other, error),
        }
    }
}

impl fmt::Display for Store {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(formatter),
            Self::Remote(remote) => remote.location.fmt(formatter),
        }
    }
}
