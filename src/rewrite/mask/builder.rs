//! Collects what a mask hides from the detections of one or more files.

use std::collections::HashSet;

use super::wrapped::WrappedSecret;
use crate::detect::{
    Detection, Needle, NeedleForm, NeedlesBuilder, Secret, TraceScope, Tracing, digests, is_distinctive, spellings,
};
use crate::plaintext::Plaintext;
use crate::rules::Rules;
use crate::rules::names::Vocabulary;

/// A shorter secret is more likely to be a word of the log than the secret.
const SHORTEST_MASKED_WORD: usize = 5;
/// Every secret gets the same placeholder, so a needle need not say whose it is.
const ANYWHERE: Needle = Needle { secret: 0, form: NeedleForm::Spelling, tracing: Tracing::CERTAIN };

#[derive(Default)]
pub struct MaskBuilder {
    pub(super) needles: NeedlesBuilder,
    pub(super) wrapped: Vec<WrappedSecret>,
    /// How many credentials are too short or too common to hide in the middle of a line.
    pub unmasked: usize,
}

impl MaskBuilder {
    pub fn add(&mut self, found: &Detection, rules: &Rules) {
        let standing_alone: HashSet<_> = found.hits.iter().filter(|hit| !hit.wraps).map(|hit| hit.secret).collect();
        for (id, secret) in found.secrets.all() {
            // Of a document or a connection string, only the secrets inside are masked.
            if secret.is_container
                && !standing_alone.contains(&id)
                && secret.text.expose().contains([' ', '\n', '"', ';', ':'])
            {
                continue;
            }
            let tracing = tracing_in_a_log(secret, &rules.names);
            if secret.kind.severity.is_secret() && tracing.is_none_or(|tracing| tracing.scope < TraceScope::Word) {
                self.unmasked += 1;
            }
            if let Some(tracing) = tracing {
                self.add_secret(secret, tracing, &rules.names);
            }
        }
        // An apply prints digests that its plan did not have yet, such as the id of a `local_file`.
        for digest in digests::spellings(found, &rules.names) {
            self.needles.add(digest, ANYWHERE);
        }
    }

    fn add_secret(&mut self, secret: &Secret, tracing: Tracing, names: &Vocabulary) {
        let text = secret.text.expose();
        spellings::add(&mut self.needles, 0, secret, tracing);
        if let Some(skeleton) = spellings::skeleton(secret).filter(|_| tracing.scope >= TraceScope::Word) {
            WrappedSecret::add(text, &skeleton, &mut self.wrapped);
        }
        if !secret.kind.severity.is_secret() {
            return;
        }
        // A plan shows only the lines of a long string that change.
        let lines = text.lines().map(str::trim).filter(|line| line.len() < text.len() && is_distinctive(line, names));
        for line in lines.chain(secret.lines.iter().map(Plaintext::expose).filter(|line| is_distinctive(line, names))) {
            self.needles.add(Plaintext::new(line), ANYWHERE);
        }
    }
}

/// A log is not read back by a program, so a credential is hidden as a word even where a file would keep it.
fn tracing_in_a_log(secret: &Secret, names: &Vocabulary) -> Option<Tracing> {
    let text = secret.text.expose();
    let is_log_word = text.len() < SHORTEST_MASKED_WORD || names.ordinary.contains(text) || text == "password";
    let tracing = secret.tracing(names);
    if secret.must_be_hidden() && !is_log_word {
        return tracing.max(Some(Tracing::possible(TraceScope::Word)));
    }
    tracing
}
