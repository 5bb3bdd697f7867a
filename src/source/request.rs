//! What the user asked to scan.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::{Shard, is_remote};
use crate::cloud::Settings;

#[derive(Default)]
pub struct SourceRequest {
    /// Files, folders, bucket prefixes, or `-` for stdin.
    pub inputs: Vec<OsString>,
    /// Read git's index instead of the working files.
    pub staged: bool,
    /// Read old versions too.
    pub history: bool,
    /// Pass over a named file that is not Terraform's.
    pub ignore_unknown: bool,
    pub stdin_name: Option<PathBuf>,
    pub include: Vec<String>,
    pub exclude: Vec<String>,
    pub shard: Option<Shard>,
    /// How many requests to a bucket may be in flight at once.
    pub concurrency: usize,
    /// How to reach a bucket.
    pub backend: Settings,
}

impl SourceRequest {
    /// True if nothing was named, which means stdin.
    pub fn defaults_to_stdin(&self) -> bool {
        self.inputs.is_empty() && !self.staged && !self.history
    }

    pub fn has_unnamed_stdin(&self) -> bool {
        self.stdin_name.is_none() && (self.defaults_to_stdin() || self.inputs.iter().any(|input| input == "-"))
    }

    /// A commit or a shard often holds no state. In any other scan, finding none suggests a wrong path.
    pub fn may_find_nothing(&self) -> bool {
        self.ignore_unknown || self.staged || self.shard.is_some()
    }

    /// True for a history, a bucket or a folder.
    pub fn may_take_long(&self) -> bool {
        let is_many = |input: &OsString| input.to_str().is_some_and(is_remote) || Path::new(input).is_dir();
        self.history || self.inputs.iter().any(is_many)
    }

    /// True for stdin or one file.
    pub fn is_single_input(&self) -> bool {
        self.inputs.len() <= 1 && !self.staged && !self.may_take_long()
    }

    /// What a report says was scanned.
    pub fn input_names(&self) -> Vec<String> {
        let stdin = || self.stdin_name.as_ref().map_or("stdin".into(), |name| format!("stdin, as {}", name.display()));
        match &self.inputs[..] {
            [] if self.defaults_to_stdin() => vec![stdin()],
            [] => vec![".".into()],
            inputs => {
                inputs.iter().map(|input| if input == "-" { stdin() } else { input.to_string_lossy().into() }).collect()
            }
        }
    }

    /// The name to give a problem that concerns the whole scan.
    pub fn name(&self) -> String {
        self.inputs.iter().map(|input| input.to_string_lossy()).collect::<Vec<_>>().join(" ")
    }
}
