//! Copies of known secrets, in the file's own text and in all that was decoded from it.

use rustc_hash::FxHashSet;

use super::{Needle, NeedleForm, Needles};
use crate::codec::tree::{Run, Token, Tree, ValueKind};
use crate::codec::{Decoding, Span, escape, last_bytes};
use crate::detect::classify::{Rating, TraceScope};
use crate::detect::slice::Slice;
use crate::detect::{Detection, Evidence, Hit, Place, Reading, ReadingId, Secrets};
use crate::document::{Document, Part, Syntax, structure};
use crate::limits::Limit;
use crate::rules::names::Vocabulary;
use crate::{plaintext, threads};

/// A shorter prefix of a public key, such as `AKIA`, can occur in any text by chance.
const SHORTEST_PUBLIC_PREFIX: usize = 8;

pub fn trace(document: &Document, needles: &Needles, names: &Vocabulary, found: &mut Detection) {
    let first_pass_readings = found.readings.len();
    for (index, part) in (0..).zip(&document.parts) {
        let text = Slice::of_part(document, index);
        let of_runs = part.tree.in_runs(|run| {
            let mut search =
                CopySearch { document, needles, names, secrets: &found.secrets, copies: Copies::default() };
            search.long_needles_in_run(text.sub(run.span()), &part.tree);
            search.short_needles_in_run(text, &run);
            search.undo_escapes_in_run(text, &run, part);
            search.copies
        });
        for copies in of_runs {
            copies.add_to(found);
        }
    }
    search_readings(document, needles, names, first_pass_readings, found);
}

/// The same for long secrets that became known after every escape was undone.
pub fn trace_again(document: &Document, needles: &Needles, names: &Vocabulary, found: &mut Detection) {
    let mut search = CopySearch { document, needles, names, secrets: &found.secrets, copies: Copies::default() };
    for (index, part) in (0..).zip(&document.parts) {
        search.long_needles_in_run(Slice::of_part(document, index), &part.tree);
    }
    search.copies.add_to(found);
    search_readings(document, needles, names, 0, found);
}

/// Searches every reading, and undoes the escapes in the first `to_unescape` of them, which adds further readings.
fn search_readings(
    document: &Document,
    needles: &Needles,
    names: &Vocabulary,
    to_unescape: usize,
    found: &mut Detection,
) {
    let mut searched = 0;
    while searched < found.readings.len() {
        let readings = &found.readings[searched..];
        let bytes = readings.iter().map(|reading| reading.layer.span.len()).sum();
        let of_shares = threads::in_shares(bytes, readings.len(), |share| {
            let mut search =
                CopySearch { document, needles, names, secrets: &found.secrets, copies: Copies::default() };
            search.readings(&readings[share.clone()], searched + share.start, to_unescape);
            search.copies
        });
        searched = found.readings.len();
        for copies in of_shares {
            copies.add_to(found);
        }
    }
}

/// What one search adds to a detection.
#[derive(Default)]
struct Copies {
    hits: Vec<Hit>,
    /// These have not been searched yet.
    readings: Vec<Reading>,
    limit: Option<Limit>,
}

impl Copies {
    fn add_to(self, found: &mut Detection) {
        found.hits.extend(self.hits);
        found.readings.extend(self.readings);
        if let Some(limit) = self.limit {
            found.note_limit(limit);
        }
    }
}

struct CopySearch<'a> {
    document: &'a Document<'a>,
    needles: &'a Needles,
    names: &'a Vocabulary,
    secrets: &'a Secrets,
    copies: Copies,
}

impl CopySearch<'_> {
    /// One sweep over the text of a run is quicker than one over each of its strings.
    fn long_needles_in_run(&mut self, text: Slice, tree: &Tree) {
        // A string with many lines of a key in it is checked only once.
        let mut checked_until = 0;
        let mut has_keys = false;
        let outcome = self.needles.find_long(text.text, |span, needle| {
            let Some(scalar) = tree.scalar_at(text.offset + span.start) else { return };
            let string = scalar.token.span();
            let is_string = scalar.is_key || tree.value(scalar.node).kind() == ValueKind::String;
            // A string with escapes in it is searched as a reading.
            if !is_string || scalar.token.escape.is_some() || text.offset + span.end > string.end {
                return;
            }
            if needle.form == NeedleForm::KeyLine && checked_until != string.end {
                checked_until = string.end;
                has_keys = holds_keys(&tree.text()[string], self.names);
            }
            if !(needle.form == NeedleForm::KeyLine && has_keys) {
                let place = Place { node: scalar.node, in_key: scalar.is_key, ..text.place };
                self.add_copy(Slice { place, ..text }, span, needle);
            }
        });
        self.note(outcome);
        // In JSON a line break is an escape, so only a source file has one in its own text.
        if text.is_source {
            self.wrapped(text);
        }
    }

    fn short_needles_in_run(&mut self, text: Slice, run: &Run) {
        let short = self.needles.short();
        if short.is_empty() {
            return;
        }
        let mut search = |token: Token, place| {
            if token.escape.is_none() && (text.is_source || short.may_be_in_value(&text.text[token.span()])) {
                let string = Slice { place, ..text.sub(token.span()) };
                short.find(string.text, |span, needle| self.add_copy(string, span, needle));
            }
        };
        for value in run.values() {
            let place = Place { node: value.id, ..text.place };
            if let Some(key) = value.key_token() {
                search(key, Place { in_key: true, ..place });
            }
            if value.kind() == ValueKind::String {
                search(value.token(), place);
            }
        }
    }

    fn readings(&mut self, readings: &[Reading], first_id: usize, to_unescape: usize) {
        // The readings of a repeated string share one allocation, so its address tells a text that was searched before.
        let mut without_matches = FxHashSet::default();
        for (id, reading) in (first_id..).zip(readings) {
            let address = reading.text.expose().as_ptr();
            if without_matches.contains(&address) {
                continue;
            }
            let slice = Slice::of_reading(reading, id as ReadingId);
            let readings_before = self.copies.readings.len();
            let has_match = self.reading(slice) | self.wrapped(slice);
            if id < to_unescape {
                self.undo_escapes(slice);
            }
            if !has_match && self.copies.readings.len() == readings_before {
                without_matches.insert(address);
            }
        }
    }

    /// Returns true if a needle matched.
    fn reading(&mut self, slice: Slice) -> bool {
        let mut has_keys = None;
        let mut has_match = false;
        let outcome = self.needles.find(slice.text, |span, needle| {
            if !(needle.form == NeedleForm::KeyLine
                && *has_keys.get_or_insert_with(|| holds_keys(slice.text, self.names)))
            {
                has_match = true;
                self.add_copy(slice, span, needle);
            }
        });
        self.note(outcome);
        has_match
    }

    /// Finds the copies that are indented, folded, wrapped or escaped several times. Returns true if there is one.
    fn wrapped(&mut self, slice: Slice) -> bool {
        let mut has_match = false;
        let outcome = self.needles.find_wrapped(slice.text, |span, needle| {
            has_match = true;
            self.add_copy(slice, span, needle);
        });
        self.note(outcome);
        has_match
    }

    fn note(&mut self, outcome: Result<(), Limit>) {
        self.copies.limit = self.copies.limit.or(outcome.err());
    }

    fn add_copy(&mut self, text: Slice, span: Span, needle: Needle) {
        if !needle.is_distinctive() && !self.is_in_users_data(text, &span, needle) {
            return;
        }
        let rating = if needle.tracing.is_certain { Rating::Secret } else { Rating::Harmless };
        let kind = rating.applied_to(self.secrets.get(needle.secret).kind);
        self.copies.hits.push(text.sub(span).hit(needle.secret, kind, Evidence::Copy));
    }

    /// A word can match Terraform's own structure by chance. Replacing it there would break the file and hide nothing.
    fn is_in_users_data(&self, text: Slice, span: &Span, needle: Needle) -> bool {
        let part = &self.document.parts[text.place.part as usize];
        let value = text.place.value(self.document);
        if text.place.in_key {
            return needle.tracing.scope > TraceScope::WholeValue && structure::is_users_key(part, value);
        }
        if plaintext::is_placeholder(value.raw()) {
            return false;
        }
        // The quotes of an instance key are escaped in JSON, so an address that has one is a reading.
        structure::is_users_value(part, value) || (text.reading.is_some() && is_in_instance_key(text.text, span))
    }

    fn undo_escapes_in_run(&mut self, text: Slice, run: &Run, part: &Part) {
        // In JSON, a string with a backslash in it is a reading already.
        let first_possible = match part.syntax {
            Syntax::Json | Syntax::Converted => escape::first_possible_but_backslash,
            Syntax::Source | Syntax::Text => escape::first_possible,
        };
        let Span { start: mut from, end } = run.span();
        while let Some(offset) = first_possible(&text.text.as_bytes()[from..end]) {
            let Some(scalar) = part.tree.scalar_at(from + offset) else {
                from += offset + 1;
                continue;
            };
            from = scalar.token.span().end;
            if scalar.token.escape.is_none() {
                let place = Place { node: scalar.node, in_key: scalar.is_key, ..text.place };
                self.undo_escapes(Slice { place, ..text.sub(scalar.token.span()) });
            }
        }
    }

    /// The first pass decodes words and quoted strings, but a secret can also be escaped in the middle of any text.
    #[inline]
    fn undo_escapes(&mut self, slice: Slice) {
        if escape::first_possible(slice.text.as_bytes()).is_none() {
            return;
        }
        for unescaped in escape::undo_each(slice.text) {
            self.copies.readings.push(slice.decoded_to(Decoding::Unescaped(unescaped.escape), &unescaped.text));
        }
    }
}

/// True if `span` lies between the `["` and the `"]` of an address. In `provider["…"]`, that is no instance key.
fn is_in_instance_key(address: &str, span: &Span) -> bool {
    const LONGEST_KEY: usize = 1024;
    let before = last_bytes(&address[..span.start], LONGEST_KEY);
    before.rsplit_once("[\"").is_some_and(|(block, key_so_far)| {
        !key_so_far.contains("\"]") && block != "provider" && !block.ends_with(".provider")
    })
}

/// True if `text` holds keys or certificates. A line that they share with a private key is then no copy of it:
/// a key's lines also hold its public half, and a header that all keys of its kind have.
fn holds_keys(text: &str, names: &Vocabulary) -> bool {
    let mut prefixes = names.public.all().iter().filter(|prefix| prefix.len() >= SHORTEST_PUBLIC_PREFIX);
    text.contains("PRIVATE KEY") || prefixes.any(|prefix| text.contains(prefix.as_str()))
}
