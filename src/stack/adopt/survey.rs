//! Reads every state of the stacks, to show what `adopt` would do. It changes nothing.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use miette::{Context, bail};
use rayon::prelude::*;

use super::{StackFailure, StackKeys};
use crate::backend::native::NativeBackend;
use crate::detect::{Detection, Detector, Hit};
use crate::document::{Document, Format, Part, Subject};
use crate::finding::{self, Finding, HashKey};
use crate::seal::PreviousSeal;
use crate::source::Origin;
use crate::stack::borrowed::SecretOutput;
use crate::stack::own_backend::OwnBackend;
use crate::stack::remote_source::RemoteSource;
use crate::{plan, seal, threads};

/// Most of the time goes in waiting for the stores.
const STACKS_AT_ONCE: usize = 8;

pub struct Stack {
    pub folder: PathBuf,
    pub keys: StackKeys,
    /// The workspaces that have a state.
    pub states: Vec<StackState>,
    /// False for an S3 backend that configures no locking.
    pub has_lock: bool,
    pub(super) backend: NativeBackend,
    /// The secret outputs of the Terragrunt units that it depends on, directly or not.
    pub(super) secrets_from_dependencies: Vec<SecretOutput>,
}

pub struct StackState {
    pub workspace: String,
    pub location: String,
    pub is_sealed: bool,
    /// One finding for each secret. `None` if the state is sealed, and the keys do not open it.
    pub secrets: Option<Vec<Finding>>,
    /// True if it is sealed, but not to all the recipients that are configured now.
    pub needs_rekey: bool,
    /// The locations of its remote states, and of its Terragrunt dependencies.
    pub(super) reads: Vec<String>,
    secret_outputs: Vec<SecretOutput>,
}

pub fn survey(stacks: Vec<(OwnBackend, StackKeys)>, failures: &mut Vec<StackFailure>) -> miette::Result<Vec<Stack>> {
    let hash_key = HashKey::from_environment().map_err(|error| miette::miette!("{error}"))?;
    let read = |(own, keys): (OwnBackend, StackKeys)| {
        read_stack(&own, keys, &hash_key).map_err(|error| StackFailure { folder: own.folder, error })
    };
    let pool = threads::pool(STACKS_AT_ONCE).context("cannot start threads")?;
    let outcomes: Vec<_> = pool.install(|| stacks.into_par_iter().map(read).collect());
    Ok(outcomes.into_iter().filter_map(|outcome| outcome.map_err(|failure| failures.push(failure)).ok()).collect())
}

/// Terragrunt hands a dependency's outputs over as variables, without their `sensitive` mark.
pub fn link_dependencies(stacks: &mut [Stack], dependencies: &HashMap<PathBuf, Vec<PathBuf>>) {
    let real_folders =
        stacks.iter().enumerate().filter_map(|(index, stack)| Some((stack.folder.canonicalize().ok()?, index)));
    let by_folder: HashMap<_, _> = real_folders.collect();
    let direct = |stack: &Stack| -> Vec<usize> {
        dependencies
            .get(&stack.folder)
            .into_iter()
            .flatten()
            .filter_map(|folder| by_folder.get(folder).copied())
            .collect()
    };
    for index in 0..stacks.len() {
        let mut pending = direct(&stacks[index]);
        let states = pending.iter().flat_map(|&other| &stacks[other].states);
        let reads: Vec<_> = states.map(|state| state.location.clone()).collect();
        let mut seen = HashSet::new();
        let mut secrets = Vec::new();
        while let Some(other) = pending.pop() {
            if seen.insert(other) {
                secrets.extend(stacks[other].states.iter().flat_map(|state| state.secret_outputs.clone()));
                pending.extend(direct(&stacks[other]));
            }
        }
        stacks[index].secrets_from_dependencies = secrets;
        stacks[index].states.iter_mut().for_each(|state| state.reads.extend(reads.clone()));
    }
}

fn read_stack(own: &OwnBackend, keys: StackKeys, hash_key: &HashKey) -> miette::Result<Stack> {
    let backend = own.connect()?;
    let mut stack = Stack {
        folder: own.folder.clone(),
        keys,
        states: Vec::new(),
        has_lock: true,
        backend,
        secrets_from_dependencies: Vec::new(),
    };
    for workspace in stack.backend.workspaces()? {
        let store = stack.backend.store(&workspace)?;
        stack.has_lock = store.has_lock();
        let location = store.to_string();
        if let Some(stored) = store.state().context(location.clone())?.filter(|bytes| !bytes.is_empty()) {
            let state = read_state(&stack, workspace, location.clone(), &stored, hash_key).context(location)?;
            stack.states.push(state);
        }
    }
    Ok(stack)
}

fn read_state(
    stack: &Stack,
    workspace: String,
    location: String,
    stored: &[u8],
    hash_key: &HashKey,
) -> miette::Result<StackState> {
    let is_sealed = match Document::read(stored)?.format {
        Format::State => false,
        Format::SealedState => true,
        Format::Encrypted => bail!(help = "leave it out with --exclude", "OpenTofu encrypts it already"),
        Format::LegacyState => {
            bail!(help = "apply it once with Terraform 0.12 or later", "its format is too old to seal")
        }
        _ => bail!("it is not a state"),
    };
    let opened = if is_sealed { seal::open(stored, &stack.keys.identities).ok() } else { None };
    let document = Document::read(opened.as_ref().map_or(stored, |opened| opened.text().as_bytes()))?;
    let remotes = RemoteSource::recorded_in(&document.main().tree).into_iter().map(|remote| remote.source);
    let reads =
        remotes.filter_map(|source| source.backend(&stack.folder).ok()?.location(&source.workspace).ok()).collect();
    let found = (!is_sealed || opened.is_some()).then(|| Detector::new(stack.keys.rules).detect(&document));
    let secrets = found.as_ref().map(|found| secrets_in(&document, found, &location, stack, hash_key));
    let secret_outputs = found.map(|found| secret_outputs(document.main(), &found)).unwrap_or_default();
    let lacks_one = |previous: PreviousSeal| {
        stack.keys.recipients.names().iter().any(|name| !previous.header.recipients.contains(name))
    };
    let needs_rekey = PreviousSeal::unopened(stored).is_ok_and(lacks_one);
    Ok(StackState { workspace, location, is_sealed, secrets, needs_rekey, reads, secret_outputs })
}

fn secret_outputs(state: &Part, found: &Detection) -> Vec<SecretOutput> {
    let in_output = |hit: &Hit| {
        let Subject::Output(name) = &state.owner(hit.place.node)?.subject else { return None };
        Some(SecretOutput::new(name, state.tree.value(hit.place.node)))
    };
    found.credentials().filter_map(in_output).collect()
}

/// Each at the place where it was made, if the state has that.
fn secrets_in(
    document: &Document,
    found: &Detection,
    location: &str,
    stack: &Stack,
    hash_key: &HashKey,
) -> Vec<Finding> {
    let rules = stack.keys.rules;
    let review = plan::review(document, found, rules);
    let mut findings = finding::describe(
        &Origin::named(location),
        document,
        found,
        &review,
        finding::Describing { rules, key: hash_key, owner_tag: None },
    );
    findings.retain(Finding::is_credential);
    let credential = |finding: &Finding| finding.form_of.clone().or(finding.fingerprint.clone());
    findings
        .sort_by_key(|finding| (credential(finding), finding.form_of.is_some(), !finding.generated, finding.evidence));
    findings.dedup_by_key(|finding| credential(finding));
    findings.sort_by_key(|finding| (std::cmp::Reverse(finding.severity), finding.line));
    findings
}
