//! Finds the documents in what a program printed around or between them.
//!
//! Terragrunt prints a plan for each unit, a CI wrapper puts its own lines around one, and `terraform test` puts them
//! inside log records. A text counts as such a stream only if every line of it is accounted for. Any other is left to
//! [`signs`], which will not let it pass as clean.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use super::{Document, Unreadable, recognise, signs};
use crate::codec::tree::Value;
use crate::codec::{self, colour, json};

/// What a CI runner and Terragrunt put at the start of a line: a time, a level, the unit, and the program's name.
static LINE_PREFIX: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x)\A
        (?: \d{4}-\d\d-\d\dT[\d:.]+Z \x20? )?
        (?: COLOUR \d\d:\d\d:\d\d\.\d+ COLOUR \x20+ COLOUR (?<level>[A-Z]+) COLOUR \x20+ COLOUR
            (?: \[ COLOUR (?<unit>[^\]\x1b\n]+) COLOUR \] COLOUR \x20+ )?
            (?: COLOUR (?:terraform|tofu)[\w.-]* COLOUR : \x20 COLOUR )? )?";
    Regex::new(&pattern.replace("COLOUR", r"(?:\x20*\x1b\[[0-9;]*m)*")).expect("the pattern is valid")
});
/// How the lines of a CI runner and of the setup-terraform wrapper start.
const WRAPPER_LINE_STARTS: [&str; 3] = ["[command]", "::", "##["];
/// Terragrunt's list of units, its closing summary, and its log in the form `time=… level=…`, which have no prefix.
static TERRAGRUNT_LISTING: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x)\A\s*(?:
        time=\S+\x20level=\w+\x20 | -\x20(?:Unit|Module)\x20 | Group\x20\d | [❯─│├└╰] | \.?\s*\z
        | (?:Succeeded|Failed|Early\x20Exits|Excluded)\s+\d )";
    Regex::new(pattern).expect("the pattern is valid")
});
/// After these, the wrapper prints all of Terraform's output again.
const REPEAT_STARTS: [&str; 3] = ["::debug::stdout: ", "##[debug]stdout: ", "::set-output name=stdout::"];
/// The keys under which a record of `terraform test -json -verbose` has a document.
const TEST_KEYS: [&str; 2] = ["test_plan", "test_state"];

/// One document of a stream.
pub(super) struct Printed<'t> {
    pub document: Result<Document<'t>, Unreadable>,
    /// The Terragrunt unit or the test run that it comes from, if the stream says.
    pub name: Option<String>,
}

/// `None` if `text` is not a stream, or has no document in it.
pub(super) fn split(text: &str) -> Option<Vec<Printed<'_>>> {
    if !signs::has_hint(text.as_bytes()) {
        return None;
    }
    let mut stream = Stream { text, printed: Vec::new(), line: 1, counted_until: 0 };
    let mut rest = text.trim_ascii_start();
    while !rest.is_empty() {
        let prefix = LINE_PREFIX.captures(rest)?;
        let unit = prefix.name("unit").map(|unit| unit.as_str());
        // What Terraform itself printed is no log line, so it must be a document.
        let has_prefix = !prefix[0].is_empty() && prefix.name("level").is_none_or(|level| level.as_str() != "STDOUT");
        rest = &rest[prefix[0].len()..];
        let length = if rest.starts_with('{') {
            let length = json::prefix_len(rest).ok()?;
            stream.add_json(&rest[..length], unit)?;
            length
        } else {
            let line = rest.lines().next().unwrap_or_default();
            let is_log_line = has_prefix
                || WRAPPER_LINE_STARTS.iter().any(|start| line.starts_with(start))
                || TERRAGRUNT_LISTING.is_match(&colour::blanked(line));
            if !is_log_line || (may_hold_document(line) && !stream.is_repeat(line)) {
                return None;
            }
            line.len()
        };
        rest = rest[length..].trim_ascii_start();
    }
    (!stream.printed.is_empty()).then_some(stream.printed)
}

struct Stream<'t> {
    text: &'t str,
    printed: Vec<Printed<'t>>,
    /// The number of the line at `counted_until`.
    line: u32,
    counted_until: usize,
}

impl<'t> Stream<'t> {
    /// `None` if `json` is something that no such stream has.
    fn add_json(&mut self, json: &'t str, unit: Option<&str>) -> Option<()> {
        match recognise::read_json(Cow::Borrowed(json)) {
            // What `output -json` prints for a unit with no outputs.
            Err(Unreadable::EmptyObject) => Some(()),
            Err(error) if error.is_foreign() => self.add_log_record(json),
            document => {
                self.add(json, document, unit.map(String::from));
                Some(())
            }
        }
    }

    fn add_log_record(&mut self, json: &'t str) -> Option<()> {
        let tree = json::parse(json).ok()?;
        let record = tree.root();
        record.get("@level")?;
        let Some(inner) = TEST_KEYS.iter().find_map(|key| record.get(key)) else {
            return signs::in_text(json.as_bytes()).is_none().then_some(());
        };
        let inner = &json[inner.token().span()];
        let document = recognise::read_json(Cow::Borrowed(inner));
        if document.as_ref().is_err_and(Unreadable::is_foreign) {
            return None;
        }
        self.add(inner, document, name_of_test(record));
        Some(())
    }

    fn add(&mut self, json: &'t str, mut document: Result<Document<'t>, Unreadable>, name: Option<String>) {
        let start = codec::span_in(self.text, json).start;
        self.line += memchr::memchr_iter(b'\n', &self.text.as_bytes()[self.counted_until..start]).count() as u32;
        self.counted_until = start;
        if let Ok(document) = &mut document {
            document.parts[0].first_line = self.line;
        }
        self.printed.push(Printed { document, name });
    }

    /// Whether `line` only repeats the document before it, with the escapes of a workflow command.
    fn is_repeat(&self, line: &str) -> bool {
        let Some(escaped) = REPEAT_STARTS.iter().find_map(|start| line.strip_prefix(start)) else { return false };
        let repeated = escaped.replace("%0A", "\n").replace("%0D", "\r").replace("%25", "%");
        let last = self.printed.last().and_then(|printed| printed.document.as_ref().ok());
        last.is_some_and(|document| document.main().tree.text().lines().eq(repeated.trim_ascii().lines()))
    }
}

fn may_hold_document(line: &str) -> bool {
    signs::in_broken_json(line) || signs::in_text(line.as_bytes()).is_some()
}

fn name_of_test(record: Value) -> Option<String> {
    Some(format!("{}/{}", record.text_of("@testfile")?, record.text_of("@testrun")?))
}
