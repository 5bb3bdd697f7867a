use std::path::{Component, Path, PathBuf};

/// Names local files relative to the repository, so that a baseline holds from any folder and on any machine.
#[derive(Clone)]
pub struct Naming {
    root: PathBuf,
    working: PathBuf,
}

impl Naming {
    /// The root is the repository around `anchor`, or else `anchor` itself.
    pub fn around(anchor: &Path) -> std::io::Result<Self> {
        let working = std::env::current_dir()?;
        let anchor = normalised(&working.join(anchor));
        Ok(Self { root: super::git::repository_of(&anchor).unwrap_or(&anchor).to_owned(), working })
    }

    pub fn name(&self, path: &Path) -> String {
        let absolute = normalised(&self.working.join(path));
        let name = absolute.strip_prefix(&self.root).unwrap_or(path).to_string_lossy();
        if name.is_empty() { ".".into() } else { name.replace(std::path::MAIN_SEPARATOR, "/") }
    }
}

fn normalised(path: &Path) -> PathBuf {
    let mut result = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => _ = result.pop(),
            other => result.push(other),
        }
    }
    result
}
