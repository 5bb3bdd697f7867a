//! Searches inside a string: nested documents, encoded runs, and the candidates in free text.

use super::visitor::TreeVisitor;
use super::{FirstPass, SHORTEST_WITH_CONTENT};
use crate::codec::{Decoding, Escape, encodings};
use crate::detect::context::Context;
use crate::detect::extract::{self, Candidate, Piece, documents, logins};
use crate::detect::recorder::Explanation;
use crate::detect::slice::Slice;
use crate::detect::{Evidence, classify, walk};
use crate::limits::{self, Limit};
use crate::rules::general;
use crate::rules::names::NameClass;

impl FirstPass<'_> {
    /// Searches the content of a string, and returns true if it is a JSON, YAML or XML document.
    pub(super) fn look_inside(&mut self, slice: Slice, context: Context) -> bool {
        if slice.text.len() < SHORTEST_WITH_CONTENT {
            return false;
        }
        if slice.depth >= limits::DECODING_DEPTH {
            self.recorder.note_limit(Limit::DecodingDepth);
            return false;
        }
        let slice = slice.one_layer_deeper();
        if extract::is_one_piece(slice.text) {
            self.lines(slice);
            self.encoded_runs(slice);
            return false;
        }
        match documents::parse(slice.text) {
            Ok(Some(document)) => {
                self.nested_document(&document, slice, context);
                return true;
            }
            Ok(None) => {}
            Err(limit) => self.recorder.note_limit(limit),
        }
        self.free_text(slice);
        false
    }

    fn nested_document(&mut self, document: &documents::NestedDocument, around: Slice, context: Context) {
        let root = document.tree.root();
        let text = Slice { is_source: false, ..around.narrow(document.tree.text()) };
        let context = context.of_nested_document(document.kind(&self.rules.names));
        walk::nested(root, context, self.rules, self.keys, &mut TreeVisitor { pass: self, text, is_nested: true });
        if document.has_token_across_values() {
            extract::tokens_across_values(text.text, self.rules, &mut |candidate| self.candidate(text, candidate));
        }
        for skipped in document.skipped_text() {
            self.free_text(text.narrow(skipped));
        }
    }

    /// Searches text that is no single document: scripts, settings files, command lines, URLs and prose.
    fn free_text(&mut self, slice: Slice) {
        extract::pieces(slice.text, &mut |piece| match piece {
            Piece::Lines(span) => self.lines(slice.sub(span)),
            Piece::Words(span) => self.encoded_runs(slice.sub(span)),
            Piece::Nested { section, name } => {
                let (before, inner) = (&slice.text[..section.span.start], &slice.text[section.span.clone()]);
                for password in logins::passwords_of_input(before, inner, &self.rules.names) {
                    self.assigned_value(slice.narrow(password), NameClass::Password);
                }
                let context = name.map_or(Context::NEUTRAL, |name| Context::named(self.keys.class(name)));
                self.unescaped(slice.sub(section.span), section.escape, |pass, inner| pass.value(inner, context));
            }
        });
    }

    fn lines(&mut self, slice: Slice) {
        extract::candidates(slice.text, self.rules, self.keys, &mut |candidate| self.candidate(slice, candidate));
    }

    fn encoded_runs(&mut self, slice: Slice) {
        let outcome = encodings::find_runs(slice.text, |run| {
            let is_login = logins::follows_basic(slice.text, run.span.start);
            let context = if is_login { Context::named(NameClass::Token) } else { Context::NEUTRAL };
            let decoded = self.recorder.add_reading(slice.sub(run.span), Decoding::Decoded(run.encoding), &run.text);
            self.decoded_value(decoded.ok_or(Limit::Expansion)?, context);
            Ok(())
        });
        if let Err(limit) = outcome {
            self.recorder.note_limit(limit);
        }
    }

    /// Rates a candidate that was found in `text`, and returns true if it led to a hit.
    fn candidate(&mut self, text: Slice, candidate: Candidate) -> bool {
        let names = &self.rules.names;
        let first_hit = self.recorder.hits().len();
        let outer_explanation = self.recorder.explanation;
        let is_commented = classify::is_in_comment(&text.text[..candidate.start()]);
        if outer_explanation.is_none() && is_commented {
            self.recorder.explanation = Some(Explanation::Comment);
        }
        match candidate {
            Candidate::UrlPassword { span } => {
                self.unescaped(text.sub(span), Some(Escape::Percent), |pass, password| {
                    if classify::is_literal(password.text, names) {
                        pass.recorder.add_hit(password, general::URL_PASSWORD, Evidence::Content);
                    }
                })
            }
            Candidate::Assigned { value, .. } if text.is_source && !value.is_quoted => {}
            Candidate::Assigned { value, .. }
                if classify::assigns_nothing(text.text, value.span.clone(), is_commented, names) => {}
            Candidate::Assigned { name, value } => {
                self.unescaped(text.sub(value.span), value.escape, |pass, value| pass.assigned_value(value, name));
            }
            Candidate::Token { span, rule, is_expansion } => {
                let token = text.sub(span);
                if classify::is_token(rule, token.text, is_expansion, names) {
                    self.recorder.add_hit(token, rule.kind(), Evidence::Content);
                }
            }
            Candidate::PrivateKey { span, rule, lines } => {
                self.recorder.add_key(&[text.sub(span)], &lines, rule.kind())
            }
        }
        self.recorder.explanation = outer_explanation;
        self.recorder.hits().len() > first_hit
    }
}
