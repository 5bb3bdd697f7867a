use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Cause, Finding, Version};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    State,
    Plan,
    Empty,
    /// Read, with its sealed values counted as safe.
    Sealed,
    /// Not read, and safe.
    Encrypted,
    /// Not Terraform's.
    PassedOver,
    Failed,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    pub source: Arc<str>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<Arc<Version>>,
    pub cause: Cause,
    pub message: String,
}

/// All that is kept of one input.
#[derive(Clone, Serialize, Deserialize)]
pub struct Scanned {
    pub source: Arc<str>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<Arc<Version>>,
    pub outcome: Outcome,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Finding>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<Problem>,
    /// The file on this machine, for the lints about files.
    #[serde(skip)]
    pub path: Option<std::path::PathBuf>,
}

impl Scanned {
    pub fn fail(&mut self, cause: Cause, message: impl ToString) {
        self.problems.push(Problem {
            source: self.source.clone(),
            version: self.version.clone(),
            cause,
            message: message.to_string(),
        });
    }
}
