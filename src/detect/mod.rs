//! Finds the secrets in a document. No I/O.
//!
//! The first pass finds each secret that some evidence points to: [`walk`] visits every value with its context,
//! [`extract`] finds candidates in text, and [`classify`] rates them. The second pass, [`trace`], finds the copies
//! of those secrets.

pub mod claims;
mod classify;
mod context;
mod deduplicate;
mod detection;
pub mod examples;
mod extract;
mod first_pass;
pub mod imports;
mod key_cache;
mod no_findings;
mod recorder;
mod secrets;
mod shares;
mod slice;
mod trace;
mod walk;

pub use self::claims::deciding_rule;
pub use self::classify::{
    SHORTEST_TRACED, TraceScope, Tracing, is_distinctive, is_file_name, is_plain_text, is_setting_by_value,
    looks_like_a_key, words_in,
};
pub use self::detection::{Detection, Evidence, Hit, Place, Reading, ReadingId};
pub use self::extract::documents::parse as parse_nested_document;
use self::key_cache::KeyCache;
use self::no_findings::NoFindingsCache;
pub use self::secrets::{Secret, SecretId, Secrets};
use self::shares::Share;
pub use self::trace::{Needle, NeedleForm, Needles, NeedlesBuilder, digests, spellings};
pub use self::walk::MOST_SEARCHED;
use crate::document::{Document, Format};
use crate::rules::Rules;

/// Keeps its caches from one document to the next, so use one for many.
pub struct Detector {
    rules: &'static Rules,
    keys: KeyCache,
    no_findings: NoFindingsCache,
}

impl Detector {
    pub fn new(rules: &'static Rules) -> Self {
        Self { rules, keys: KeyCache::new(&rules.names), no_findings: NoFindingsCache::default() }
    }

    pub fn detect(&mut self, document: &Document) -> Detection {
        self.detect_with(document, Secrets::default())
    }

    /// Also traces `known`, the secrets of some other document.
    pub fn detect_with(&mut self, document: &Document, known: Secrets) -> Detection {
        let mut found = Detection { secrets: known, ..Detection::default() };
        if matches!(document.format, Format::Encrypted | Format::SealedPlan) {
            return found;
        }
        let generated = shares::first_pass(document, self.rules, &mut found)
            .unwrap_or_else(|| self.first_pass(document, &Share::whole(document), &mut found));
        trace::run(document, self.rules, &generated, &mut found);
        deduplicate::run(&mut found);
        found
    }

    fn first_pass(&mut self, document: &Document, share: &Share, found: &mut Detection) -> Vec<Place> {
        first_pass::run(document, share, self.rules, &self.keys, &mut self.no_findings, found)
    }
}
