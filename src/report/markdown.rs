//! Markdown for a job summary or a pull-request comment.

use std::collections::BTreeSet;
use std::io::{self, Write};

use super::text::log_line;
use super::{Report, Style, Summary, gravest, origin};

/// GitHub refuses a comment of more than 65,536 characters.
const BUDGET: usize = 60_000;
const PLACES_SHOWN: usize = 5;
const ERRORS_SHOWN: usize = 20;

pub fn write(report: &Report, style: &Style, out: &mut dyn Write) -> io::Result<()> {
    let verdict = match () {
        () if !report.errors.is_empty() => "incomplete",
        () if report.fails(style.fail_on) => "failed",
        () => "passed",
    };
    let mut page = format!("## tfscrub: {verdict}\n\n{}\n", Summary::of(report).sentence());
    if !report.errors.is_empty() {
        page += "\n### Not read\n\n";
        page.extend(
            report
                .errors
                .iter()
                .take(ERRORS_SHOWN)
                .map(|problem| format!("- {}: {}\n", code(&problem.source), escaped(&problem.message))),
        );
    }
    let groups = report.groups();
    if !groups.is_empty() {
        page += "\n| Severity | Finding | Where | What to do |\n|---|---|---|---|\n";
    }
    for (index, group) in groups.iter().enumerate() {
        let first = origin(group);
        let places: BTreeSet<_> = group.iter().map(|finding| (&finding.source, finding.place())).collect();
        let describe = |(source, place): &(&std::sync::Arc<str>, String)| {
            if place.is_empty() { code(source) } else { format!("{} in {}", code(place), code(source)) }
        };
        let mut shown: Vec<_> = places.iter().take(PLACES_SHOWN).map(describe).collect();
        shown.extend((places.len() > PLACES_SHOWN).then(|| format!("and {} more", places.len() - PLACES_SHOWN)));
        let title = format!("{}{}", escaped(&first.title), if first.pending { ", known after apply" } else { "" });
        let row =
            format!("| {} | {title} | {} | {} |\n", gravest(group).name(), shown.join("<br>"), escaped(&first.remedy));
        if page.len() + row.len() > BUDGET {
            page += &format!("\n{} more rows do not fit; the JSON report has them all.\n", groups.len() - index);
            break;
        }
        page += &row;
    }
    out.write_all(page.as_bytes())
}

/// A code element keeps GitHub from making links and mentions of a name; entities keep everything else inert.
fn code(text: &str) -> String {
    format!("<code>{}</code>", entities(text, "&<>|\\`*[]~$@#:!\"'"))
}

pub fn escaped(text: &str) -> String {
    entities(text, "&<>|\\`*[]~$@")
}

fn entities(text: &str, special: &str) -> String {
    let characters: Vec<_> = log_line(text).chars().collect();
    let is_inside_word = |at: usize| {
        at > 0
            && characters[at - 1].is_alphanumeric()
            && characters.get(at + 1).is_some_and(|next| next.is_alphanumeric())
    };
    let encode = |(at, &character): (usize, &char)| {
        if special.contains(character) || (character == '_' && !is_inside_word(at)) {
            format!("&#{};", u32::from(character))
        } else {
            character.to_string()
        }
    };
    characters.iter().enumerate().map(encode).collect()
}
