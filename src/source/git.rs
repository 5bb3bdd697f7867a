//! The index and the history of a repository, through the user's own `git`.

use std::collections::{HashMap, HashSet};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::Arc;

use super::{Cause, Content, Failure, HEAD_BYTES, Input, Origin, Version};
use crate::limits::{self, Limit};

pub fn repository_of(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|folder| folder.join(".git").exists())
}

fn command(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new("git");
    // A repository that is being audited must not get to run a monitor of its own choosing.
    command
        .arg("-C")
        .arg(folder)
        .args(["--literal-pathspecs", "-c", "core.fsmonitor=false", "-c", "log.showSignature=false"])
        .args(arguments);
    command
}

fn run(folder: &Path, arguments: &[&str]) -> Result<String, Failure> {
    let output = command(folder, arguments)
        .output()
        .map_err(|error| Failure::new(Cause::Unreadable, format!("cannot run git: {error}")))?;
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        return Err(Failure::new(Cause::Unreadable, format!("git: {}", complaint.lines().next().unwrap_or_default())));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

pub fn tracked_files(repository: &Path) -> HashSet<PathBuf> {
    run(repository, &["ls-files", "-z"]).unwrap_or_default().split('\0').map(|path| repository.join(path)).collect()
}

/// The files below `folder` that are as `HEAD` has them.
pub fn unchanged_files(folder: &Path) -> HashSet<PathBuf> {
    let paths = |arguments: &[&str]| {
        run(folder, arguments).map(|list| list.split('\0').map(|path| folder.join(path)).collect::<HashSet<_>>())
    };
    let (committed, changed) = (
        paths(&["ls-tree", "-r", "-z", "--name-only", "HEAD"]),
        paths(&["diff-index", "-z", "--name-only", "--relative", "HEAD"]),
    );
    committed.and_then(|committed| Ok(&committed - &changed?)).unwrap_or_default()
}

pub struct Blob {
    id: String,
    /// From the repository's root.
    pub origin: Origin,
}

/// The id and path of each regular file that `--raw -z` output adds or changes, with the last commit time printed before it.
fn changed_files(raw: &str) -> Vec<(i64, &str, &str)> {
    let (mut files, mut time, mut fields) =
        (Vec::new(), 0, raw.split('\0').map(|field| field.trim_start_matches('\n')));
    while let Some(field) = fields.next() {
        match field.split(' ').collect::<Vec<_>>()[..] {
            [old_mode, mode, _, id, _] if old_mode.starts_with(':') => {
                files.extend(fields.next().filter(|_| mode.starts_with("100")).map(|path| (time, id, path)))
            }
            _ => time = field.trim().parse().unwrap_or(time),
        }
    }
    files
}

/// What the next commit would add or change, within `paths` if there are any.
pub fn staged(folder: &Path, paths: &[&str]) -> Result<Vec<Blob>, Failure> {
    run(folder, &["rev-parse", "--git-dir"])?;
    let raw = run(
        folder,
        &[&["diff", "--cached", "--raw", "-z", "--no-abbrev", "--no-renames", "--no-relative", "--"], paths].concat(),
    )?;
    Ok(changed_files(&raw)
        .into_iter()
        .map(|(_, id, path)| Blob { id: id.into(), origin: Origin::new(path, false) })
        .collect())
}

/// Every file version on any ref, each blob once, with the time at which it was first committed.
pub fn history(folder: &Path, path: &str) -> Result<Vec<Blob>, Failure> {
    let log = [
        "log",
        "--all",
        "--full-history",
        "--reverse",
        "--date-order",
        "--root",
        "-m",
        "--raw",
        "-z",
        "--no-abbrev",
        "--no-renames",
        "--no-relative",
    ];
    let raw = run(folder, &[&log[..], &["--format=%ct", "--", path]].concat())?;
    // A repository with no commit on its branch has no HEAD.
    let head = run(folder, &["ls-tree", "-r", "-z", "--full-tree", "HEAD"]).unwrap_or_default();
    let current: HashMap<_, _> =
        head.split('\0').filter_map(|entry| entry.splitn(3, ' ').nth(2)?.split_once('\t')).collect();
    let mut seen = HashSet::new();
    let blob = |(time, id, path): (i64, &str, &str)| {
        let version = Version {
            time: jiff::Timestamp::from_second(time).unwrap_or_default(),
            id: id.into(),
            current: current.contains_key(id),
        };
        Blob {
            id: id.into(),
            origin: Origin {
                version: Some(Arc::new(version)),
                ..Origin::new(*current.get(id).unwrap_or(&path), false)
            },
        }
    };
    Ok(changed_files(&raw).into_iter().filter(|(_, id, _)| seen.insert(*id)).map(blob).collect())
}

pub fn is_shallow(folder: &Path) -> bool {
    run(folder, &["rev-parse", "--is-shallow-repository"]).is_ok_and(|answer| answer.trim() == "true")
}

pub fn is_bare(folder: &Path) -> bool {
    run(folder, &["rev-parse", "--is-bare-repository"]).is_ok_and(|answer| answer.trim() == "true")
}

/// One `git cat-file` that serves blobs in turn.
struct Reader {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Reader {
    fn start(folder: &Path) -> io::Result<Self> {
        let mut child =
            command(folder, &["cat-file", "--batch"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        Ok(Self { output: BufReader::new(child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?), child })
    }

    fn read(&mut self, id: &str, is_wanted: impl FnOnce(&[u8], u64) -> bool) -> Result<Content, Failure> {
        writeln!(self.child.stdin.as_ref().ok_or(io::Error::from(io::ErrorKind::BrokenPipe))?, "{id}")?;
        let mut header = String::new();
        self.output.read_line(&mut header)?;
        let size = header.split_whitespace().nth(2).and_then(|size| size.parse::<u64>().ok());
        let size = size.ok_or(Failure::new(Cause::Unreadable, "the blob is missing from the repository"))?;
        let (mut blob, mut bytes) = ((&mut self.output).take(size), Vec::new());
        (&mut blob).take(HEAD_BYTES as u64).read_to_end(&mut bytes)?;
        let content = match is_wanted(&bytes, size) {
            true if size > limits::FILE_BYTES => Content::Failed(Limit::FileSize.into()),
            true => blob.read_to_end(&mut bytes).map(|_| Content::Bytes(bytes, None))?,
            false => Content::Unwanted,
        };
        io::copy(&mut blob, &mut io::sink())?;
        self.output.read_exact(&mut [0])?;
        Ok(content)
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        // Closes its input, which ends it.
        _ = self.child.wait();
    }
}

pub fn read(
    folder: &Path,
    blobs: Vec<Blob>,
    is_wanted: fn(&Origin, &[u8], u64) -> bool,
) -> Result<impl Iterator<Item = Input> + use<>, Failure> {
    let mut reader = Reader::start(folder)?;
    Ok(blobs.into_iter().map(move |Blob { id, origin }| {
        let content = reader.read(&id, |head, size| is_wanted(&origin, head, size)).unwrap_or_else(Content::Failed);
        Input { origin, content }
    }))
}
