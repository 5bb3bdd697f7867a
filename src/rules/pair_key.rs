//! The two keys of a name and its value, where they are more than `name` and `value`.

/// What `httpHeaderName1` and `newHeaderValue1` have in common.
pub struct PairKey<'k> {
    /// The word before the ending.
    subject: &'k str,
    number: &'k str,
}

impl<'k> PairKey<'k> {
    /// `None` if `key` has none of the `endings`.
    pub fn parse(key: &'k str, endings: &[&str]) -> Option<Self> {
        let unnumbered = key.trim_end_matches(|character: char| character.is_ascii_digit());
        let start = endings.iter().find_map(|ending| unnumbered.strip_suffix(ending))?;
        let last_word = start.rsplit('_').next().unwrap_or_default();
        let last_hump = &last_word[last_word.rfind(char::is_uppercase).unwrap_or(0)..];
        Some(Self { subject: last_hump, number: &key[unnumbered.len()..] })
    }

    pub fn goes_with(&self, other: &PairKey) -> bool {
        self.number == other.number && self.subject.eq_ignore_ascii_case(other.subject)
    }
}
