//! Everything known about one resource type, arranged so that an instance is matched in one pass.

use rustc_hash::FxHashMap;

use super::{Rule, TypeSchema};
use crate::wildcard;

/// One attribute path of a rule or, with no rule, of the schema.
pub struct Pattern {
    pub rule: Option<&'static Rule>,
    pub path: &'static str,
    pub segments: Vec<&'static str>,
    /// Of patterns that name one value, the lowest decides.
    pub rank: usize,
}

pub struct Profile {
    /// The first that applies decides an attribute.
    pub rules: Vec<&'static Rule>,
    pub schema: TypeSchema,
    pub patterns: Vec<Pattern>,
    by_name: FxHashMap<&'static str, Vec<usize>>,
    /// A bit for the length of each name in `by_name`, which spares most look-ups.
    name_lengths: u64,
    /// Each with the byte that a name must end in, if there is one.
    with_wildcard: Vec<(usize, Option<u8>)>,
}

impl Profile {
    pub(super) fn new(rules: Vec<&'static Rule>, schema: TypeSchema) -> Self {
        // A write-only argument is null in a state, but its literal is in a plan's configuration.
        let of_rules =
            rules.iter().flat_map(|&rule| rule.attributes.0.iter().map(move |path| (Some(rule), path.as_str())));
        let paths = of_rules.chain(schema.sensitive.iter().chain(&schema.write_only).map(|&path| (None, path)));
        let patterns: Vec<_> = paths
            .enumerate()
            .map(|(rank, (rule, path))| Pattern { rule, path, segments: path.split('.').collect(), rank })
            .collect();
        let (mut by_name, mut with_wildcard) = (FxHashMap::<_, Vec<_>>::default(), Vec::new());
        for pattern in &patterns {
            let first = pattern.segments[0];
            if first.contains('*') {
                with_wildcard.push((pattern.rank, first.bytes().next_back().filter(|&last| last != b'*')));
            } else {
                by_name.entry(first).or_default().push(pattern.rank);
            }
        }
        let name_lengths = by_name.keys().fold(0, |bits, name| bits | 1 << (name.len() % 64));
        Self { rules, schema, patterns, by_name, name_lengths, with_wildcard }
    }

    #[inline]
    pub fn has_name_of_length(&self, length: usize) -> bool {
        self.name_lengths >> (length % 64) & 1 == 1
    }

    /// The patterns that start with exactly this top-level attribute.
    #[inline]
    pub fn starting_at(&self, name: &str) -> impl Iterator<Item = &Pattern> + use<'_> {
        let ranks = self.has_name_of_length(name.len()).then(|| self.by_name.get(name)).flatten();
        ranks.map_or(&[][..], Vec::as_slice).iter().map(|&rank| &self.patterns[rank])
    }

    /// The patterns that start with a wildcard which `name` fits.
    #[inline]
    pub fn fitting<'a>(&'a self, name: &'a str, is_container: bool) -> impl Iterator<Item = &'a Pattern> {
        let last = name.bytes().next_back();
        let candidates = self
            .with_wildcard
            .iter()
            .filter(move |(_, ending)| ending.is_none() || *ending == last)
            .map(|&(rank, _)| &self.patterns[rank]);
        candidates.filter(move |pattern| {
            (is_container || pattern.segments.len() == 1) && wildcard::matches(pattern.segments[0], name)
        })
    }
}
