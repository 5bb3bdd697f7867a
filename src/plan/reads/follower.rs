//! Follows a term through locals, variables and modules to all that it reads, for the guard and for `--new-only`.
//!
//! Each read is worked out once, however many changes share it, so that the time grows only with the plan's size.

use rustc_hash::FxHashMap;

use super::references::{self, Demand, Provenance, Read, ReadTarget};
use crate::document::Part;
use crate::hcl::terms::Term;

/// A configuration can be written so that the paths through it multiply. No real one needs more reads than this.
const READS_IN_ANY_PLAN: usize = 1 << 20;
const PLAN_BYTES_PER_FURTHER_READ: usize = 16;

/// What one check wants to know about the ends of the references.
pub trait ReadJudge {
    /// The default stands for "nothing of interest".
    type Summary: Clone + Default;

    fn judge(&self, provenance: &Provenance, demand: &Demand) -> Self::Summary;

    /// What a term says by itself, apart from all that it reads.
    fn judge_term(&self, _term: &Term) -> Option<Self::Summary> {
        None
    }

    fn join(parts: Vec<Self::Summary>) -> Self::Summary;
}

pub struct Follower<'c, J: ReadJudge> {
    pub judge: J,
    summaries: FxHashMap<Read<'c>, J::Summary>,
    reads_left: usize,
}

/// A read that waits for the reads that it leads to.
struct OpenRead<'c, S> {
    read: Read<'c>,
    waiting: Vec<Read<'c>>,
    parts: Vec<S>,
}

impl<'c, J: ReadJudge> Follower<'c, J> {
    pub fn new(judge: J, plan: &Part) -> Self {
        let reads_left = READS_IN_ANY_PLAN + plan.tree.text().len() / PLAN_BYTES_PER_FURTHER_READ;
        Self { judge, summaries: FxHashMap::default(), reads_left }
    }

    /// True if some summary is incomplete.
    pub fn is_exhausted(&self) -> bool {
        self.reads_left == 0
    }

    pub fn follow_all(&mut self, reads: impl IntoIterator<Item = Read<'c>>) -> J::Summary {
        J::join(reads.into_iter().map(|read| self.follow(read)).collect())
    }

    /// This keeps its own stack, because a chain of locals can be of any length.
    pub fn follow(&mut self, read: Read<'c>) -> J::Summary {
        let mut open = Vec::new();
        let mut finished = self.start(read, &mut open);
        while let Some(innermost) = open.last_mut() {
            innermost.parts.extend(finished);
            finished = match innermost.waiting.pop() {
                Some(next) => self.start(next, &mut open),
                None => open.pop().map(|done| self.remember(done.read, J::join(done.parts))),
            };
        }
        finished.unwrap_or_default()
    }

    /// Gives the summary at once if it can, and otherwise adds the read to `open`.
    fn start(&mut self, read: Read<'c>, open: &mut Vec<OpenRead<'c, J::Summary>>) -> Option<J::Summary> {
        if let Some(known) = self.summaries.get(&read) {
            return Some(known.clone());
        }
        if self.is_exhausted() {
            return Some(J::Summary::default());
        }
        self.reads_left -= 1;
        match &read.target {
            ReadTarget::End(provenance) => {
                let summary = self.judge.judge(provenance, &read.demand);
                Some(self.remember(read, summary))
            }
            ReadTarget::Term(term) => {
                let waiting = references::reads(*term, &read.demand);
                let parts = Vec::from_iter(self.judge.judge_term(term.term));
                // If the references go round in a circle, this entry ends it.
                self.summaries.insert(read.clone(), J::Summary::default());
                open.push(OpenRead { read, waiting, parts });
                None
            }
        }
    }

    fn remember(&mut self, read: Read<'c>, summary: J::Summary) -> J::Summary {
        self.summaries.insert(read, summary.clone());
        summary
    }
}
