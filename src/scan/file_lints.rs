//! Lints about where a state with secrets is kept.

use std::collections::HashMap;

use crate::finding::{Evidence, Finding, Outcome, Role, Scanned};
use crate::rules::general;
use crate::source::{files, git};

pub fn add(all: &mut [Scanned]) {
    let (mut repositories, mut tracked) = (HashMap::new(), HashMap::new());
    for scanned in all
        .iter_mut()
        .filter(|scanned| scanned.outcome == Outcome::State && scanned.findings.iter().any(Finding::is_credential))
    {
        let Some(path) = scanned.path.as_ref().and_then(|path| std::path::absolute(path).ok()) else { continue };
        let Some((folder, name)) = path.parent().zip(path.file_name()) else { continue };
        let located = repositories.entry(folder.to_owned()).or_insert_with(|| {
            let folder = folder.canonicalize().ok()?;
            Some((git::repository_of(&folder)?.to_owned(), folder))
        });
        let is_tracked = located.as_ref().is_some_and(|(repository, folder)| {
            tracked
                .entry(repository.clone())
                .or_insert_with(|| git::tracked_files(repository))
                .contains(&folder.join(name))
        });
        for (kind, applies) in
            [(general::STATE_IN_GIT, is_tracked), (general::STATE_READABLE, files::others_can_read(&path))]
        {
            scanned.findings.extend(applies.then(|| Finding {
                role: Role::State,
                pointer: Some("".into()),
                ..Finding::about(scanned.source.clone(), kind, Evidence::Lint)
            }));
        }
    }
}
