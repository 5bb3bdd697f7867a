//! Decodes and parses a file's JSON, and explains what is wrong with it when that fails.

use std::borrow::Cow;

use super::format::Format;
use super::signature::has_signature;
use super::signs;
use super::unreadable::Unreadable;
use crate::codec::tree::Tree;
use crate::codec::{LineColumn, json, position};

const SAVE_AS_UTF_8: &str = "save the file as UTF-8";
/// UTF-16 text has a NUL among this many of its first bytes.
const UTF_16_PROBE_CHARACTERS: usize = 4;
/// What comes before JSON that is an example in a page or a string in a program.
const EXAMPLE_OPENINGS: [&str; 5] = ["```", "<<", "\"\"\"", "= `", "r#"];

/// A program that mixes its own log lines into Terraform's output.
struct LogWrapper {
    sign: &'static str,
    lines: &'static str,
    help: &'static str,
}

const LOG_WRAPPERS: [LogWrapper; 4] = [
    LogWrapper {
        sign: "[command]",
        lines: "the log lines of the setup-terraform or setup-opentofu wrapper",
        help: "set `terraform_wrapper: false` (or `tofu_wrapper: false`)",
    },
    LogWrapper {
        sign: "::debug::",
        lines: "GitHub Actions log lines, as the setup-terraform wrapper adds",
        help: "set `terraform_wrapper: false`",
    },
    LogWrapper { sign: "##[", lines: "a CI runner's log lines", help: "save the command's own output" },
    LogWrapper { sign: "STDOUT terraform:", lines: "Terragrunt's log lines", help: "run it with --tf-forward-stdout" },
];

pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Unreadable> {
    let (text, encoding, is_damaged) = encoding_rs::UTF_8.decode(bytes);
    if is_damaged {
        let line = position(&text, text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0)).line;
        return Err(wrong_encoding(&text, &format!("line {line}: the text is not valid {}", encoding.name())));
    }
    Ok(text)
}

pub fn parse(text: Cow<'_, str>) -> Result<Tree<'_>, Unreadable> {
    match json::index(&text) {
        Ok(builder) => Ok(builder.finish(text)),
        Err(error) => Err(explain(&text, error)),
    }
}

/// Damage is an error in one of Terraform's files. In any other file it only shows that the file is not one.
fn is_terraform_json(text: &str) -> bool {
    text.trim_start_matches(['\0', ' ', '\t', '\r', '\n']).starts_with('{')
        && signs::in_broken_json(&text.replace('\0', ""))
}

fn wrong_encoding(text: &str, cause: &str) -> Unreadable {
    if is_terraform_json(text) {
        Unreadable::malformed(cause).with_help(SAVE_AS_UTF_8)
    } else {
        Unreadable::foreign_with(&format!(" ({cause}; {SAVE_AS_UTF_8})"))
    }
}

fn explain(text: &str, error: json::Error) -> Unreadable {
    if text.trim().is_empty() {
        return Unreadable::Empty;
    }
    if signs::is_log_stream(text.as_bytes()) {
        return Unreadable::foreign_with(": it is the log stream of `-json`")
            .with_help("use `terraform show -json` on a saved plan, or filter it with `tfscrub mask`");
    }
    if has_signature(text)
        && let Some(explained) = explain_with_signature(text, error)
    {
        return explained;
    }
    if !text.trim_start().starts_with('{') {
        return Unreadable::foreign();
    }
    let error = in_later_document(text, error).unwrap_or(error);
    let LineColumn { line, column } = position(text, error.offset);
    let cause = format!("line {line}, column {column}: {}", error.fault);
    if is_terraform_json(text) {
        signs::merge_conflict(text.as_bytes()).unwrap_or_else(|| Unreadable::malformed(cause))
    } else {
        Unreadable::foreign_with(&format!(" ({cause})"))
    }
}

/// Several documents may follow one another, so what is wrong then is the first broken one.
fn in_later_document(text: &str, error: json::Error) -> Option<json::Error> {
    let mut start = (error.fault == json::Fault::Trailing).then_some(error.offset)?;
    while text[start..].trim_ascii_start().starts_with('{') {
        match json::prefix_len(&text[start..]) {
            Ok(length) => start += length,
            Err(later) => return Some(json::Error { offset: start + later.offset, ..later }),
        }
    }
    None
}

/// The known reasons for which a text with Terraform's keys in it is not JSON.
fn explain_with_signature(text: &str, error: json::Error) -> Option<Unreadable> {
    let line = position(text, error.offset).line;
    let stray_line = text[text.floor_char_boundary(error.offset)..].trim_start().lines().next().unwrap_or_default();
    let is_shown = |wrapper: &&LogWrapper| stray_line.contains(wrapper.sign) || text.starts_with(wrapper.sign);
    if let Some(LogWrapper { lines, help, .. }) = LOG_WRAPPERS.iter().find(is_shown) {
        return Some(Unreadable::malformed(format!("line {line}: the JSON is wrapped in {lines}")).with_help(help));
    }
    if text.chars().take(UTF_16_PROBE_CHARACTERS).any(|character| character == '\0') {
        return Some(wrong_encoding(text, "it has NUL bytes, like UTF-16 without a byte order mark"));
    }
    if let json::Fault::Limit(limit) = error.fault {
        return Some(limit.into());
    }
    if text.trim_start().starts_with('{') || signs::merge_conflict(text.as_bytes()).is_some() {
        return None;
    }
    let cause = format!("line {line} has other text before the JSON, such as the log lines of a CI wrapper");
    Some(if is_in_a_log(text) { Unreadable::malformed(cause) } else { Unreadable::foreign_with(&format!(": {cause}")) })
}

/// Whether a whole document follows some lines of text, other than as an example in a page or a program.
fn is_in_a_log(text: &str) -> bool {
    let Some(separator) = text.find("\n{").or(text.find(" {\"")) else { return false };
    let (before, rest) = text.split_at(separator + 1);
    if EXAMPLE_OPENINGS.iter().any(|opening| before.contains(opening)) {
        return false;
    }
    let Ok(length) = json::prefix_len(rest) else { return false };
    json::parse(&rest[..length]).is_ok_and(|tree| Format::of(tree.root()).is_ok())
}
