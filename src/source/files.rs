//! Files and folders. `.gitignore` is not obeyed, since states are usually ignored.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use walkdir::{DirEntry, WalkDir};

use super::{Cause, Content, Failure, Filter, HEAD_BYTES, Input, Naming, Origin, read_limited};
use crate::limits::{self, Limit};

pub fn walk<'a>(root: &Path, naming: &'a Naming, filter: &'a Filter) -> impl Iterator<Item = Input> + use<'a> {
    let is_entered = |entry: &DirEntry| {
        entry.depth() == 0
            || !entry.file_type().is_dir()
            || !(is_bulk(entry.path()) || filter.excludes(&naming.name(entry.path())))
    };
    let input = |path: &Path, named, content| Input { origin: Origin::new(naming.name(path), named), content };
    let entries = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_entered);
    let inputs = entries.filter_map(move |entry| match entry {
        Ok(entry) if entry.file_type().is_dir() => None,
        // A named pipe, as from `<(terraform show -json)`, is read. One met in a folder would block for ever.
        Ok(entry) if entry.file_type().is_file() || entry.depth() == 0 => {
            Some(input(entry.path(), entry.depth() == 0, Content::File(entry.path().to_owned())))
        }
        Ok(entry) => Some(input(
            entry.path(),
            false,
            Content::Failed(Failure::new(Cause::Unrecognised, "it is not a regular file")),
        )),
        Err(error) => {
            let (path, named) = (error.path().unwrap_or(Path::new("")).to_owned(), error.depth() == 0);
            let is_link = !named && path.is_symlink() && !path.exists();
            let failure = match error.into_io_error() {
                None => Failure::new(Cause::Unrecognised, "it is a symbolic link to a folder above it"),
                Some(_) if is_link => Failure::new(Cause::Unrecognised, "it is a symbolic link that leads nowhere"),
                Some(error) => error.into(),
            };
            Some(input(&path, named, Content::Failed(failure)))
        }
    });
    inputs.filter(|input| {
        if matches!(input.content, Content::Failed(_)) {
            !filter.excludes(&input.origin.name)
        } else {
            filter.admits(&input.origin.name)
        }
    })
}

/// Git's own data, and provider binaries.
fn is_bulk(folder: &Path) -> bool {
    [".git", ".terraform/providers", ".terraform/plugins", ".terraform.d/plugins", ".terraform.d/plugin-cache"]
        .iter()
        .any(|name| folder.ends_with(name))
}

/// Reads a file into `bytes`, unless `is_wanted` says from its beginning that it is not.
pub fn read(path: &Path, bytes: &mut Vec<u8>, is_wanted: impl FnOnce(&[u8], u64) -> bool) -> Result<bool, Failure> {
    let file = open(path)?;
    let size = file.metadata()?.len();
    (&file).take(HEAD_BYTES as u64).read_to_end(bytes)?;
    if !is_wanted(bytes, size) {
        return Ok(false);
    }
    if size > limits::FILE_BYTES {
        return Err(Limit::FileSize.into());
    }
    bytes
        .try_reserve_exact(size as usize)
        .map_err(|_| Failure::new(Cause::Limit, "there is not enough memory to read it"))?;
    read_limited(file, bytes).map(|()| true)
}

/// Opening a FIFO that nothing writes to would hang; this way it reads as empty.
#[cfg(unix)]
fn open(path: &Path) -> std::io::Result<File> {
    use rustix::fs::{Mode, OFlags};
    let file = rustix::fs::open(path, OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty())?;
    rustix::fs::fcntl_setfl(&file, OFlags::empty())?;
    let file = File::from(file);
    if std::os::unix::fs::FileTypeExt::is_fifo(&file.metadata()?.file_type()) {
        // Gives a writer that was started beside us the time to open its end.
        let wait = rustix::event::Timespec { tv_sec: 2, tv_nsec: 0 };
        rustix::event::poll(&mut [rustix::event::PollFd::new(&file, rustix::event::PollFlags::IN)], Some(&wait))?;
    }
    Ok(file)
}

#[cfg(not(unix))]
fn open(path: &Path) -> std::io::Result<File> {
    File::open(path)
}

pub fn others_can_read(path: &Path) -> bool {
    #[cfg(unix)]
    return path
        .metadata()
        .is_ok_and(|file| file.is_file() && std::os::unix::fs::MetadataExt::mode(&file) & 0o004 != 0);
    #[cfg(not(unix))]
    return path.as_os_str().is_empty();
}
