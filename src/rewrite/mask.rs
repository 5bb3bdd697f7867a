//! Takes known secrets out of any text, a line at a time.

use super::edits::merged;
use crate::codec::{self, Edit, Encoding, Escape, Layer, base64};
use crate::detect::{Detection, Needle, Needles, is_traceable};
use crate::plaintext::{Plaintext, REDACTED};
use crate::rules::Rules;

/// Plan output quotes JSON that holds base64 that holds JSON; deeper than this nobody reads a log.
const DEPTH: usize = 4;

#[derive(Default)]
pub struct Secrets(Vec<Plaintext>);

impl Secrets {
    pub fn add(&mut self, found: &Detection, rules: &Rules) {
        let wrappers: std::collections::HashSet<_> =
            found.hits.iter().filter(|hit| hit.wraps).map(|hit| hit.secret).collect();
        for (id, secret) in found.secrets.credentials() {
            let text = secret.text.expose();
            // Terraform prints a long string a line at a time, and doubles the `$` of `${`.
            let lines = text.lines().map(str::trim).filter(|_| text.contains('\n') && !wrappers.contains(&id));
            let forms = [text.to_owned(), text.replace("${", "$${").replace("%{", "%%{"), text.replace(' ', "+")];
            let is_setting = wrappers.contains(&id) && text.contains([' ', '\n', '"', ';', ':']);
            let forms = forms.iter().map(String::as_str).filter(|_| !is_setting).chain(lines);
            self.0.extend(
                forms
                    .filter(|form| is_traceable(form, &rules.names))
                    .map(Plaintext::new)
                    .chain(secret.lines.iter().cloned()),
            );
        }
    }
}

#[derive(Default)]
pub struct Mask(Needles);

impl Mask {
    pub fn new(secrets: Secrets) -> Self {
        Self(Needles::new(secrets.0.into_iter().map(|text| (text, Needle { secret: 0, is_line: false }))))
    }

    /// Bytes that are not UTF-8 pass through.
    pub fn apply(&self, line: &[u8], into: &mut Vec<u8>) {
        for chunk in line.utf8_chunks() {
            into.extend(codec::splice(chunk.valid(), &self.edits(chunk.valid(), DEPTH)).as_bytes());
            into.extend(chunk.invalid());
        }
    }

    fn edits(&self, text: &str, depth: usize) -> Vec<Edit> {
        let hide = |span| Edit { span, text: REDACTED.into() };
        let everything = || vec![hide(0..text.trim_ascii_end().len())];
        let mut edits = Vec::new();
        if self.0.find(text, |span, _| edits.push(hide(span))).is_err() {
            return everything();
        }
        if depth == 0 {
            return merged(edits);
        }
        for escape in [Escape::Backslash, Escape::Percent, Escape::Entity] {
            let decoded = escape.decode(text);
            if decoded.len() != text.len() {
                let layer = Layer { encoding: Encoding::Escaped(escape), span: 0..text.len() };
                edits.extend(layer.lift(text, &decoded, self.edits(&decoded, depth - 1)));
            }
        }
        let mut from = 0;
        loop {
            match base64::find(text, from) {
                Ok(Some(run)) => {
                    from = run.span.end;
                    edits.extend((!self.edits(&run.text, depth - 1).is_empty()).then(|| hide(run.span)));
                }
                Ok(None) => return merged(edits),
                Err(_) => return everything(),
            }
        }
    }
}
