//! A key or a certificate that is written as a list of its lines, as people do where a string cannot have line breaks.

use crate::codec::Span;
use crate::codec::tree::{NodeId, Value};
use crate::detect::classify::{Shape, shape_of};
use crate::rules::names::Vocabulary;

const BEGIN: &str = "-----BEGIN ";
const END: &str = "-----END ";
const DASHES: &str = "-----";
/// An element that opens a block has at most a short command around its `BEGIN` line.
const LONGEST_OPENING: usize = 200;

/// One line of base64, which may be indented or be the argument of a command.
#[derive(Clone)]
pub struct BodyLine<'t> {
    pub element: Value<'t>,
    /// Where the base64 is in the element's raw text.
    pub span: Span,
    has_further_command: bool,
}

pub struct ArmouredLines<'t> {
    /// What follows `BEGIN`, such as `RSA PRIVATE KEY`.
    label: &'t str,
    pub body: Vec<BodyLine<'t>>,
}

impl<'t> ArmouredLines<'t> {
    /// `rest` is the elements of the list after `first`.
    #[inline]
    pub fn starting_at(first: Value<'t>, rest: impl Iterator<Item = Value<'t>>) -> Option<Self> {
        if first.is_container() || first.raw().len() > LONGEST_OPENING {
            return None;
        }
        let (command, after) = first.raw().split_once(BEGIN)?;
        let (label, after) = after.split_once(DASHES)?;
        if after.contains(END) {
            return None;
        }
        let mut body = Vec::new();
        let mut has_end = false;
        for element in rest.filter(|element| !element.is_null()) {
            match BodyLine::of(element, command) {
                Some(line) if line.span.is_empty() => {}
                Some(line) => body.push(line),
                None if body.is_empty() && is_header(element) => {}
                None => {
                    has_end = !element.is_container() && element.raw().contains(END);
                    break;
                }
            }
        }
        let mut block = Self { label, body };
        if !has_end {
            block.body.truncate(block.even_lines());
        }
        Some(block)
    }

    /// How many lines are as wide as the first, or are the shorter one that comes after those.
    fn even_lines(&self) -> usize {
        let mut widths = self.body.iter().map(|line| line.text().len());
        let first = widths.next();
        widths.position(|width| Some(width) != first).map_or(self.body.len(), |other| other + 2)
    }

    /// The same as one text.
    pub fn text(&self) -> String {
        let body = Vec::from_iter(self.body.iter().map(BodyLine::text)).join("\n");
        format!("{BEGIN}{0}{DASHES}\n{body}\n{END}{0}{DASHES}", self.label)
    }

    /// The elements that hold only a line of the body, in order. A further command may have a secret of its own.
    pub fn bare_lines(&self) -> Vec<NodeId> {
        self.body.iter().filter(|line| !line.has_further_command).map(|line| line.element.id).collect()
    }

    /// True for a certificate, a public key or ciphertext, with nothing else among its lines.
    pub fn is_harmless(&self, names: &Vocabulary) -> bool {
        self.even_lines() == self.body.len() && shape_of(&self.text(), names) == Shape::Harmless
    }
}

impl<'t> BodyLine<'t> {
    /// `command` is what stood before `BEGIN`. A script may repeat it for each line, as in `echo "…" >> key.pem`.
    fn of(element: Value<'t>, command: &str) -> Option<Self> {
        let raw = Some(element).filter(|element| !element.is_container())?.raw();
        let argument = raw.strip_prefix(command).filter(|_| !command.trim().is_empty());
        let line = argument.unwrap_or(raw).trim_start_matches("\\t").trim_start();
        let mut after = line;
        while let Some(rest) = after.strip_prefix(is_base64).or(after.strip_prefix("\\/")) {
            after = rest;
        }
        let is_line_end = after.replace("\\r", "").replace("\\n", "").trim().is_empty();
        let is_argument_end = argument.is_some() && !after.starts_with(['-', ':']);
        let span = raw.len() - line.len()..raw.len() - after.len();
        (is_line_end || is_argument_end).then_some(Self {
            element,
            span,
            has_further_command: after.contains(['|', ';', '&']),
        })
    }

    fn text(&self) -> String {
        self.element.raw()[self.span.clone()].replace('\\', "")
    }
}

fn is_base64(character: char) -> bool {
    character.is_ascii_alphanumeric() || "+/=".contains(character)
}

/// True for a line such as `Proc-Type: 4,ENCRYPTED`.
fn is_header(element: Value) -> bool {
    !element.is_container() && element.raw().contains(": ") && !element.raw().contains(DASHES)
}

/// True for an element that is only a `BEGIN` or an `END` line.
#[inline]
pub fn is_boundary(raw: &str) -> bool {
    let line = raw.trim_ascii_start();
    let label = line.strip_prefix(BEGIN).or(line.strip_prefix(END)).and_then(|rest| rest.split_once(DASHES));
    label.is_some_and(|(label, after)| {
        label.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b' ')
            && ["", "\\n", "\\r", "\\r\\n"].contains(&after.trim())
    })
}
