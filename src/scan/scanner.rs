//! Gives each input its outcome, with a thread for each core. Every input of every source ends here.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use rustc_hash::{FxHashMap, FxHashSet};

use super::contents::ContentScan;
use super::keys::ScanKeys;
use crate::detect::Detector;
use crate::document::{self, FileName, Unreadable};
use crate::finding::{Describing, Outcome, Scanned, ShortFingerprint};
use crate::source::{self, Cause, Content, Failure, Input, Naming, Origin, SourceRequest, files};
use crate::{door, threads};

pub struct Scanner<'a> {
    pub request: &'a SourceRequest,
    pub naming: &'a Naming,
    pub describing: Describing<'a>,
    pub keys: &'a ScanKeys,
    /// The values that one input imports and another has shown to be secrets. Empty in a first reading.
    pub imported_secrets: FxHashSet<ShortFingerprint>,
    /// What came through each pipe that may need a second reading. Standard input has no path.
    pub piped: Mutex<FxHashMap<Option<PathBuf>, Vec<u8>>>,
}

/// Whether an input must be read past `head`, its first bytes. If not, those alone are scanned.
pub fn is_wanted(origin: &Origin, head: &[u8], _size: u64) -> bool {
    // Sources call this on their own threads. The scan asks again, and there a panic fails only this input.
    catch_unwind(|| document::is_wanted(&origin.name, head)).unwrap_or(true)
}

/// What one thread keeps from one input to the next.
#[derive(Default)]
struct ScanMemory {
    detector: Option<Detector>,
    buffer: Vec<u8>,
}

impl Scanner<'_> {
    /// Calls `done` with each result, in no particular order.
    pub fn scan_all(&self, inputs: impl Iterator<Item = Input> + Send, done: impl Fn(Scanned) + Sync) {
        // Counting the cores and starting their threads would be a twentieth of the time that an empty state takes.
        let helpers = if self.request.is_single_input() { 0 } else { threads::spare_cores() };
        scan_in_parallel(helpers, inputs, |input, memory| self.scan(input, memory), done);
    }

    fn scan(&self, Input { origin, content }: Input, memory: &mut ScanMemory) -> Scanned {
        let ScanMemory { detector, buffer } = memory;
        let detector = detector.get_or_insert_with(|| Detector::new(self.describing.rules));
        buffer.clear();
        let mut scanned = Scanned::new(&origin, Outcome::Failed);
        let mut scan_bytes = |bytes: &[u8], scanned: &mut Scanned| {
            if let Err(error) = ContentScan::new(&origin, self, detector).run(bytes, scanned) {
                self.record_unreadable(&origin, error, scanned);
            }
        };
        let is_stdin = matches!(content, Content::Stdin);
        if let Content::File(path) = &content {
            scanned.path = Some(path.clone());
        }
        scanned.folder = if is_stdin { Some(".".into()) } else { scanned.path.as_deref().map(folder_of) };
        let piped = || self.piped.lock().unwrap_or_else(PoisonError::into_inner);
        let read_before = if is_stdin || scanned.path.is_some() { piped().remove(&scanned.path) } else { None };
        let read = match read_before.map_or(content, |bytes| Content::Bytes { bytes, reservation: None }) {
            Content::File(path) => files::read(&path, buffer, |head, size| is_wanted(&origin, head, size))
                .map(|_| scan_bytes(buffer, &mut scanned)),
            Content::Stdin => read_stdin(buffer).map(|()| scan_bytes(buffer, &mut scanned)),
            Content::Bytes { bytes, reservation: _held_until_scanned } => {
                scan_bytes(&bytes, &mut scanned);
                Ok(())
            }
            Content::Failed(failure) => Err(failure),
        };
        if let Err(failure) = read {
            self.record_failure(&origin, failure, &mut scanned);
        }
        let has_imports = scanned.with_members().any(|scanned| !scanned.imports.is_empty());
        if has_imports && (is_stdin || scanned.path.as_deref().is_some_and(door::is_stream)) {
            piped().insert(scanned.path.clone(), std::mem::take(buffer));
        }
        scanned
    }

    /// Whether the user named the input, and so expects it to be Terraform's.
    fn is_expected(&self, origin: &Origin) -> bool {
        origin.named && !self.request.ignore_unknown
    }

    /// The input's bytes were there, but were not a state or a plan that could be read.
    fn record_unreadable(&self, origin: &Origin, error: Unreadable, scanned: &mut Scanned) {
        match error {
            // What `terraform output -json` prints when there are no outputs.
            Unreadable::EmptyObject if origin.named && scanned.path.is_none() && origin.version.is_none() => {
                scanned.outcome = Outcome::Empty;
            }
            _ if error.is_foreign() && !self.is_expected(origin) => scanned.skip(Outcome::PassedOver, error.reason()),
            _ => scanned.leave_unread(super::contents::cause_of(&error), error),
        }
    }

    /// The source could not give the input's bytes.
    fn record_failure(&self, origin: &Origin, failure: Failure, scanned: &mut Scanned) {
        let name = FileName::of(&origin.name);
        let is_special_file = failure.cause == Cause::Unrecognised && !name.is_state();
        // A lock lasts only as long as a run of Terraform, and is often gone by the time that it is read.
        let is_missed_lock = name.is_lock() && failure.cause != Cause::Limit;
        if (is_special_file || is_missed_lock) && !self.is_expected(origin) {
            scanned.skip(Outcome::PassedOver, failure.message);
        } else {
            scanned.leave_unread(failure.cause, failure.message);
        }
    }
}

/// `helpers` is how many threads work beside the calling one.
fn scan_in_parallel(
    helpers: usize,
    inputs: impl Iterator<Item = Input> + Send,
    scan: impl Fn(Input, &mut ScanMemory) -> Scanned + Sync,
    done: impl Fn(Scanned) + Sync,
) {
    let inputs = Mutex::new(inputs.fuse());
    let next_input = || inputs.lock().ok()?.next();
    // Each thread runs this once, so it has one detector and one buffer, and takes an input only when it is free.
    let work = || {
        let mut memory = ScanMemory::default();
        let mut shared_texts = FxHashSet::default();
        while let Some(input) = next_input() {
            let origin = input.origin.clone();
            let mut scanned = catch_unwind(AssertUnwindSafe(|| scan(input, &mut memory))).unwrap_or_else(|_| {
                // The detector's caches may be half written, and could make it skip a value of the next input.
                memory = ScanMemory::default();
                let mut failed = Scanned::new(&origin, Outcome::Failed);
                failed.fail(Cause::Unreadable, "tfscrub had an internal error while reading it; please report it");
                failed
            });
            scanned.share_texts(&mut shared_texts);
            done(scanned);
        }
    };
    match threads::pool(helpers) {
        Some(pool) => pool.in_place_scope(|scope| {
            scope.spawn_broadcast(|_, _| work());
            work();
        }),
        None => work(),
    }
}

/// What a shell's `<(…)` names is a pipe from a command in the working folder.
fn folder_of(path: &Path) -> PathBuf {
    path.parent().filter(|_| !door::is_stream(path)).unwrap_or(Path::new(".")).to_owned()
}

fn read_stdin(buffer: &mut Vec<u8>) -> Result<(), Failure> {
    source::read_limited(std::io::stdin().lock(), buffer)?;
    if buffer.trim_ascii().is_empty() {
        return Err(Failure::new(Cause::Malformed, "the input is empty: did the command before the pipe fail?"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_fails_its_own_input_and_leaves_nothing_behind() {
        const INPUTS: usize = 200;
        let is_faulty = |name: &str| name.ends_with('3');
        let input = |number: usize| Input { origin: Origin::found(number.to_string()), content: Content::Stdin };
        let scan = |input: Input, memory: &mut ScanMemory| {
            assert!(memory.buffer.is_empty(), "the memory of a scan that panicked was used again");
            if is_faulty(&input.origin.name) {
                memory.buffer.push(1);
                panic!("text from the input");
            }
            Scanned::new(&input.origin, Outcome::State)
        };
        let results = Mutex::new(Vec::new());
        scan_in_parallel(1, (0..INPUTS).map(input), scan, |scanned| results.lock().unwrap().push(scanned));

        let results = results.into_inner().unwrap();
        assert_eq!(results.len(), INPUTS);
        for scanned in results {
            if is_faulty(&scanned.source) {
                assert_eq!(scanned.outcome, Outcome::Failed);
                assert!(scanned.problems[0].message.contains("internal error"));
                assert!(!scanned.problems[0].message.contains("text from the input"));
            } else {
                assert_eq!((scanned.outcome, scanned.problems.len()), (Outcome::State, 0));
            }
        }
    }
}
