//! The result of scanning one input.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Cause, Finding, ShortFingerprint, Version};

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
    /// A sealed plan that was opened and read.
    SealedPlan,
    /// A sealed plan that no key opened. It is not read, and safe.
    UnopenedPlan,
    /// It holds states or plans, each of which has a result of its own.
    Container,
    /// Not Terraform's.
    PassedOver,
    Excluded,
    Failed,
}

impl Outcome {
    pub fn is_protected(self) -> bool {
        matches!(self, Self::Encrypted | Self::Sealed | Self::SealedPlan | Self::UnopenedPlan)
    }
}

/// Why an input was not read to its end. Reports store the message, so it includes any advice.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    pub source: Arc<str>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<Arc<Version>>,
    pub cause: Cause,
    pub message: String,
}

/// What a report says of a state, apart from its findings.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct StateFacts {
    /// It stays the same when the state moves to another key.
    /// Under Terraform's own name for it, a report would look like a damaged state.
    #[serde(default, rename = "lineage_id", skip_serializing_if = "Option::is_none")]
    pub lineage: Option<Arc<str>>,
    /// Who can open it, as its header says, if it is sealed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub recipients: Vec<String>,
    /// The fingerprints of the secrets that are sealed in it, if a key opened it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sealed_secrets: Option<Vec<String>>,
}

/// All that is kept of one input.
#[derive(Clone, Serialize, Deserialize)]
pub struct Scanned {
    pub source: Arc<str>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<Arc<Version>>,
    pub outcome: Outcome,
    #[serde(default)]
    pub state: StateFacts,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Finding>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<Problem>,
    /// The values that it takes from other stacks, and that only another input could show to be secrets.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub imports: Vec<ShortFingerprint>,
    /// Why it was passed over or excluded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub skip_reason: Option<Cow<'static, str>>,
    /// The states and plans inside a container. They stay with it until the journal has recorded it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub members: Vec<Scanned>,
    /// The file on this machine, for the lints about files.
    #[serde(skip)]
    pub path: Option<std::path::PathBuf>,
    /// A plan that Terraform could not finish.
    #[serde(skip)]
    pub errored: bool,
    /// The folder whose stack it would belong to: that of a file, or the working folder for a pipe.
    #[serde(skip)]
    pub folder: Option<std::path::PathBuf>,
    /// The type of backend that a saved plan was made for. A plan's JSON does not say.
    #[serde(skip)]
    pub plan_backend: Option<String>,
    /// It is what `terraform init` records of a backend that keeps the state somewhere else.
    #[serde(skip)]
    pub names_remote_state: bool,
    #[serde(skip)]
    pub warning: Option<String>,
}

impl Scanned {
    pub fn new(origin: &crate::source::Origin, outcome: Outcome) -> Self {
        Self {
            source: origin.name.clone(),
            version: origin.version.clone(),
            outcome,
            state: StateFacts::default(),
            findings: Vec::new(),
            problems: Vec::new(),
            imports: Vec::new(),
            skip_reason: None,
            members: Vec::new(),
            path: None,
            errored: false,
            folder: None,
            plan_backend: None,
            names_remote_state: false,
            warning: None,
        }
    }

    /// The versions of a state mostly have the same findings, so an audit keeps each text once.
    pub fn share_texts(&mut self, texts: &mut rustc_hash::FxHashSet<Arc<str>>) {
        for finding in self.findings.iter_mut().filter(|finding| finding.version.is_some()) {
            let own_texts = [&mut finding.address, &mut finding.attribute];
            let labels = [&mut finding.form_of, &mut finding.identified_by, &mut finding.owner];
            for text in own_texts
                .into_iter()
                .chain(&mut finding.pointer)
                .chain(&mut finding.fingerprint)
                .chain(labels.into_iter().flatten())
            {
                match texts.get(text) {
                    Some(known) => *text = known.clone(),
                    None => _ = texts.insert(text.clone()),
                }
            }
        }
        for member in &mut self.members {
            member.share_texts(texts);
        }
    }

    pub fn with_members(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(&self.members)
    }

    /// Whether it and everything inside it were read without a problem.
    pub fn is_complete(&self) -> bool {
        self.problems.is_empty() && self.members.iter().all(Self::is_complete)
    }

    /// Turns a result that has the name of a container into the result for `path` inside it.
    pub fn name_as_member(&mut self, path: &str) {
        let container = self.source.clone();
        self.source = [&container, path].concat().into();
        for finding in &mut self.findings {
            finding.source = self.source.clone();
            finding.container = Some(container.clone());
        }
        for problem in &mut self.problems {
            problem.source = self.source.clone();
        }
    }

    /// The members, with the container's version: if they come from a journal, theirs may be out of date.
    pub fn take_members(&mut self) -> Vec<Self> {
        let mut members = std::mem::take(&mut self.members);
        for member in &mut members {
            member.version.clone_from(&self.version);
            for finding in &mut member.findings {
                finding.version.clone_from(&self.version);
            }
        }
        members
    }

    pub fn skip(&mut self, outcome: Outcome, reason: impl Into<Cow<'static, str>>) {
        self.outcome = outcome;
        self.skip_reason = Some(reason.into());
    }

    pub fn leave_unread(&mut self, cause: Cause, message: impl ToString) {
        self.outcome = Outcome::Failed;
        self.fail(cause, message);
    }

    /// Records a problem, and leaves the outcome to say what was read in spite of it.
    pub fn fail(&mut self, cause: Cause, message: impl ToString) {
        self.problems.push(Problem {
            source: self.source.clone(),
            version: self.version.clone(),
            cause,
            message: message.to_string(),
        });
    }
}
