//! The files from which an interrupted write is finished, and finishing it.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};

use super::store::{Object, digest};
use super::target::Position;
use super::{Setup, lock};
use crate::private_file;
use crate::seal::{self, Session};

/// In the folder where Terraform runs.
pub struct Recovery(PathBuf);

impl Recovery {
    pub fn in_folder(folder: &Path) -> Self {
        Self(folder.to_owned())
    }

    /// A sealed state that the store has not taken yet.
    pub fn file(&self) -> PathBuf {
        self.0.join("tfscrub-recovery.tfstate")
    }

    /// What Terraform writes, in clear, when its backend does not answer.
    fn errored(&self) -> PathBuf {
        self.0.join("errored.tfstate")
    }

    /// Says which stored version and lock an `errored.tfstate` belongs to.
    fn session_file(&self) -> PathBuf {
        self.0.join(".tfscrub-session.json")
    }

    pub fn waiting(&self) -> Vec<PathBuf> {
        [self.file(), self.errored()].into_iter().filter(|path| path.exists()).collect()
    }

    pub fn is_needed(&self) -> bool {
        !self.waiting().is_empty()
    }

    pub(super) fn save(&self, sealed: &str) -> io::Result<()> {
        private_file::write(&self.file(), sealed.as_bytes())
    }

    pub(super) fn note(&self, session: &Session) -> io::Result<()> {
        private_file::write(&self.session_file(), &serde_json::to_vec(session)?)
    }

    /// If this fails the next run asks for a recovery, which finds nothing to do.
    pub(super) fn discard(&self) {
        _ = std::fs::remove_file(self.file());
    }

    pub(super) fn forget(&self) {
        _ = std::fs::remove_file(self.session_file());
    }
}

struct Candidate {
    state: Vec<u8>,
    position: Position,
    session: Option<Session>,
}

/// Uploads the last state that Terraform wrote, releases its lock and removes the local files. Returns its serial.
pub fn recover(setup: &Setup) -> anyhow::Result<u64> {
    let Setup { store, recovery, .. } = setup;
    let candidate = latest(setup)?;
    let session = candidate.session.as_ref();
    if let Some(session) = session.filter(|session| {
        session.store != store.to_string() && (session.store.contains("://") || store.to_string().contains("://"))
    }) {
        bail!("the state to recover belongs to {}, not to {store}", session.store);
    }
    let is_ours = |holder: &lock::Holder| session.is_some_and(|session| session.lock.as_ref() == Some(&holder.id));
    match lock::holder(store).with_context(|| store.to_string())? {
        Some(holder) if is_ours(&holder) => upload(setup, &candidate).and_then(|()| lock::release(store, is_ours)),
        Some(holder) => bail!(
            "{store}: {holder}; if that run is dead, release it with `tfscrub run -- terraform force-unlock {}`",
            holder.id
        ),
        None => lock::while_held(store, "tfscrub recover", || upload(setup, &candidate)),
    }
    .with_context(|| store.to_string())?;
    recovery.waiting().iter().try_for_each(|path| {
        std::fs::remove_file(path)
            .with_context(|| format!("the store is up to date, but {} cannot be removed", path.display()))
    })?;
    recovery.forget();
    Ok(candidate.position.serial)
}

fn latest(Setup { identities, recovery, .. }: &Setup) -> anyhow::Result<Candidate> {
    let noted = || serde_json::from_slice::<Session>(&std::fs::read(recovery.session_file()).ok()?).ok();
    let read = |path: &PathBuf| -> anyhow::Result<Candidate> {
        let bytes = std::fs::read(path)?;
        let (state, session) = match *path == recovery.file() {
            true => seal::open(&bytes, identities).map(|opened| (opened.bytes(), opened.previous.header.recovery))?,
            false => (bytes, noted()),
        };
        Ok(Candidate { position: Position::of(&state)?, state, session })
    };
    let candidates = recovery
        .waiting()
        .iter()
        .map(|path| read(path).with_context(|| path.display().to_string()))
        .collect::<anyhow::Result<Vec<_>>>()?;
    if candidates.windows(2).any(|pair| pair[0].position.lineage != pair[1].position.lineage) {
        bail!(
            "the recovery file and errored.tfstate are of different lineages; move away the one that is not this store's"
        );
    }
    let any_session = candidates.iter().find_map(|candidate| candidate.session.clone());
    // Of equal serials the last wins, and errored.tfstate is written after anything else.
    let latest = candidates
        .into_iter()
        .max_by_key(|candidate| candidate.position.serial)
        .context("there is nothing to recover: no tfscrub-recovery.tfstate and no errored.tfstate")?;
    Ok(Candidate { session: latest.session.or(any_session), ..latest })
}

fn upload(Setup { store, identities, sealer, .. }: &Setup, candidate: &Candidate) -> anyhow::Result<()> {
    let Some((bytes, tag)) = store.get(Object::State)? else {
        return Ok(store
            .put(Object::State, sealer.seal(&candidate.state, &Default::default())?.text.as_bytes(), None)
            .map(drop)?);
    };
    let (stored, position) = (seal::open(&bytes, identities)?, Position::of(&bytes)?);
    if stored.bytes() == candidate.state {
        return Ok(());
    }
    let is_base = candidate
        .session
        .as_ref()
        .map_or(position.serial < candidate.position.serial, |session| session.bases.contains(&digest(&bytes)));
    if !is_base {
        bail!(
            "someone else has written it since (its serial is {}, yours {}), so nothing was changed; compare the two with `tfscrub unseal`, \
             move yours out of this folder, and import or push what is missing",
            position.serial,
            candidate.position.serial
        );
    }
    candidate.position.check_replaces(&position)?;
    Ok(store
        .put(Object::State, sealer.seal(&candidate.state, &stored.previous)?.text.as_bytes(), Some(&tag))
        .map(drop)?)
}
