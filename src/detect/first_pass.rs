//! The first pass, which connects the other steps: each string from `walk` goes to `extract`, each candidate goes to
//! `classify`, and what is rated a secret is recorded. A document found inside a string is walked in turn.

use super::claims::Claim;
use super::classify::{self, Backing, Contents, Rating};
use super::context::{Context, Payload};
use super::extract::{self, Candidate, Piece, documents, logins};
use super::key_cache::KeyCache;
use super::no_findings::NoFindingsCache;
use super::recorder::{Explanation, Recorder};
use super::shares::Share;
use super::slice::Slice;
use super::walk::{self, BodyLine, Visitor};
use super::{Detection, Evidence, Place};
use crate::codec::tree::{Token, Value};
use crate::codec::{Decoding, Escape, encodings};
use crate::document::Document;
use crate::limits::{self, Limit};
use crate::plaintext;
use crate::rules::names::NameClass;
use crate::rules::{FindingKind, Rules, Severity, general};

/// Nothing shorter holds a name and a value, or a token.
const SHORTEST_WITH_CONTENT: usize = 7;
/// A stored document with more plain words than this, and no secret, is a program's settings.
const MOST_WEAK_VALUES: usize = 8;

/// Fills `found` with hits and readings, and returns the places of the values that a rule calls `generated`.
pub fn run(
    document: &Document,
    share: &Share,
    rules: &'static Rules,
    keys: &KeyCache,
    no_findings: &mut NoFindingsCache,
    found: &mut Detection,
) -> Vec<Place> {
    let mut pass = FirstPass {
        rules,
        keys,
        no_findings,
        recorder: Recorder::new(found, share.decoding_budget),
        weak_hits: Vec::new(),
        weak_nested_values: 0,
        generated: Vec::new(),
    };
    for (index, part) in (0..).zip(&document.parts) {
        let text = Slice::of_part(document, index);
        walk::part(
            part,
            share.nodes.clone(),
            rules,
            keys,
            &mut TreeVisitor { pass: &mut pass, text, is_nested: false },
        );
    }
    pass.generated
}

struct FirstPass<'a> {
    rules: &'static Rules,
    keys: &'a KeyCache,
    no_findings: &'a mut NoFindingsCache,
    recorder: Recorder<'a>,
    /// The weak hits under the claims that are being walked.
    weak_hits: Vec<WeakHit>,
    /// How many values in nested documents were rated weak. They get no hit; the value around them does.
    weak_nested_values: usize,
    generated: Vec<Place>,
}

/// A hit that is recorded as `low`, and is raised to `kind` if its claim turns out to cover no other secret.
struct WeakHit {
    index: usize,
    kind: FindingKind,
}

/// Hands the first pass the keys and values of one tree, as slices.
struct TreeVisitor<'p, 'a, 't> {
    pass: &'p mut FirstPass<'a>,
    /// The text that the tree was parsed from.
    text: Slice<'t>,
    is_nested: bool,
}

impl<'t> TreeVisitor<'_, '_, 't> {
    /// All of a nested document has the place of the string that holds it.
    #[inline]
    fn slice(&self, value: Value, token: Token, in_key: bool) -> Slice<'t> {
        let place = if self.is_nested { self.text.place } else { Place { node: value.id, in_key, ..self.text.place } };
        Slice { place, ..self.text.sub(token.span()) }
    }
}

impl Visitor for TreeVisitor<'_, '_, '_> {
    fn key(&mut self, member: Value, key: Token, is_marked: bool) {
        let raw = self.slice(member, key, true);
        self.pass.unescaped(raw, key.escape, |pass, key| pass.map_key(key, is_marked));
    }

    #[inline]
    fn string(&mut self, value: Value, context: Context) {
        let raw = self.slice(value, value.token(), false);
        if context.is_no_secret_alone {
            // A search would take the first line of a key for a second key.
            if context.claim.is_binding() {
                let first_hit = self.pass.recorder.hits().len();
                self.pass.claimed_value(raw, context, Contents::default(), first_hit);
            }
        } else if self.is_nested || raw.is_source || context.suggests_secret() || context.login.is_some() {
            self.pass.unescaped(raw, value.token().escape, |pass, text| pass.value(text, context));
        } else if raw.text.len() >= SHORTEST_WITH_CONTENT {
            self.pass.ordinary_string(raw, value.token().escape);
        }
    }

    fn description(&mut self, value: Value) {
        let raw = self.slice(value, value.token(), false);
        self.pass.recorder.explanation = Some(Explanation::Description);
        self.pass.unescaped(raw, value.token().escape, |pass, text| _ = pass.look_inside(text, Context::NEUTRAL));
        self.pass.recorder.explanation = None;
    }

    fn armoured_lines(&mut self, text: &str, lines: &[BodyLine]) -> bool {
        let mut is_key = false;
        let slice_of = |line: &BodyLine| self.slice(line.element, line.element.token(), false).sub(line.span.clone());
        let lines = Vec::from_iter(lines.iter().map(slice_of));
        extract::candidates(text, self.pass.rules, self.pass.keys, &mut |candidate| {
            let Candidate::PrivateKey { rule, lines: body, .. } = candidate else { return false };
            self.pass.recorder.add_key(&lines, &body, rule.kind());
            is_key = true;
            true
        });
        is_key
    }

    fn scalar(&mut self, value: Value, context: Context) {
        let slice = self.slice(value, value.token(), false);
        let kind = classify::claimed_scalar(context, slice.text).applied_to(context.claim.kind());
        self.pass.recorder.add_hit(slice, kind, context.claim.evidence()).whole = true;
        self.pass.recorder.back_last_hit(context.backing());
    }

    fn claimed(&mut self, value: Value, claim: Claim, visit: impl FnOnce(&mut Self)) {
        if claim.rule.is_some_and(|rule| rule.generated) {
            self.pass.generated.push(Place { node: value.id, ..self.text.place });
        }
        let first_hit = self.pass.recorder.hits().len();
        let first_weak_hit = self.pass.weak_hits.len();
        visit(self);
        let has_secret = self.pass.recorder.has_secret_from(first_hit);
        for weak in self.pass.weak_hits.drain(first_weak_hit..) {
            if !has_secret {
                self.pass.recorder.set_kind(weak.index, weak.kind);
            }
        }
    }
}

impl FirstPass<'_> {
    /// Calls `inspect` with `raw`, or with what it decodes to if it holds an escape.
    #[inline]
    fn unescaped(&mut self, raw: Slice, escape: Option<Escape>, inspect: impl FnOnce(&mut Self, Slice)) {
        let Some(escape) = escape else { return inspect(self, raw) };
        let text = escape.decode(raw.text);
        if text == raw.text {
            inspect(self, raw);
        } else if let Some(decoded) = self.recorder.add_reading(raw, Decoding::Unescaped(escape), &text) {
            inspect(self, decoded);
        }
    }

    /// A string of the file whose context says nothing, so that the result depends on its text alone and can be cached.
    #[inline]
    fn ordinary_string(&mut self, raw: Slice, escape: Option<Escape>) {
        let is_repeated = self.no_findings.meet(raw.text);
        if is_repeated && !self.recorder.is_exhausted() && self.no_findings.replay(raw, &mut self.recorder) {
            return;
        }
        let first_hit = self.recorder.hits().len();
        let first_reading = self.recorder.readings().len();
        self.unescaped(raw, escape, |pass, text| _ = pass.look_inside(text, Context::NEUTRAL));
        if is_repeated && self.recorder.hits().len() == first_hit && !self.recorder.has_reached_a_limit() {
            self.no_findings.insert(raw, self.recorder.readings(), first_reading);
        }
    }

    /// Terraform hides the keys of a marked map too. One that looks random may be a token that the map is indexed by.
    fn map_key(&mut self, key: Slice, is_marked: bool) {
        self.look_inside(key, Context::NEUTRAL);
        if is_marked
            && classify::looks_like_a_key(key.text)
            && classify::is_secret_by_name(NameClass::Key, key.text, &self.rules.names)
        {
            self.recorder.add_hit(key, FindingKind { severity: Severity::Medium, ..general::MARKED }, Evidence::Mark);
            self.recorder.back_last_hit(Backing::Marked);
        }
    }

    /// Searches inside a string, and then rates the string itself.
    fn value(&mut self, untrimmed: Slice, context: Context) {
        if let Some(password) = context.login.and_then(|form| form.password(untrimmed.text)) {
            self.assigned_value(untrimmed.narrow(password), NameClass::Token);
        }
        if !context.suggests_secret() {
            self.look_inside(untrimmed, context);
            return;
        }
        let slice = untrimmed.narrow(untrimmed.text.trim_ascii());
        if slice.text.is_empty() || plaintext::is_placeholder(slice.text) || self.decode_whole(slice, context) {
            return;
        }
        let context = classify::with_name_of_map(context, slice.text, &self.rules.names);
        let first_hit = self.recorder.hits().len();
        let weak_before = self.weak_nested_values;
        let is_document = self.look_inside(untrimmed, context);
        if !is_document && context.is_in_secret_store() {
            self.stored_settings(slice);
        }
        let contents = Contents {
            is_document,
            has_secret: self.recorder.has_secret_from(first_hit),
            has_weak_value: (1..=MOST_WEAK_VALUES).contains(&(self.weak_nested_values - weak_before)),
        };
        if context.claim.is_binding() {
            self.claimed_value(slice, context, contents, first_hit);
        } else if !contents.is_only_a_container(slice.text) {
            self.unclaimed_value(slice, context, contents);
        }
    }

    /// A value with a binding claim always gets a hit. Its rating decides only the severity.
    fn claimed_value(&mut self, slice: Slice, context: Context, contents: Contents, first_inner: usize) {
        let claim = context.claim;
        let rating = classify::claimed_string(context, slice.text, contents, &self.rules.names);
        let mut kind = rating.applied_to(claim.kind());
        let mut evidence = claim.evidence();
        // The rule says that such an attribute is no credential, so the reason is what is in this one, or its name.
        if rating == Rating::Secret && claim.is_dismissed() {
            let inner = self.recorder.hits().get(first_inner);
            kind = inner.map_or(general::NAMED, |hit| hit.kind);
            evidence = if inner.is_some() { Evidence::Copy } else { Evidence::Name };
        }
        if rating == Rating::Weak {
            self.weak_hits.push(WeakHit { index: self.recorder.hits().len(), kind: claim.kind() });
        }
        self.recorder.add_whole_value(slice, kind, evidence, first_inner).rule = claim.rule;
        self.recorder.back_last_hit(context.backing());
    }

    fn unclaimed_value(&mut self, slice: Slice, context: Context, contents: Contents) {
        let names = &self.rules.names;
        if classify::is_secret_by_name(context.name, slice.text, names) {
            self.recorder.add_hit(slice, general::NAMED, Evidence::Name).rule = context.claim.rule;
            self.recorder.back_last_hit(context.backing());
            return;
        }
        let Some(payload) = context.payload.filter(|_| !contents.has_secret) else { return };
        if context.name > NameClass::Benign
            && let Some(passwords) = logins::passwords_of_lines(slice.text)
        {
            for password in passwords {
                self.assigned_value(slice.narrow(password), NameClass::Token);
            }
            return;
        }
        let rating = match payload {
            Payload::Marked => classify::in_marked_document(context.name, slice.text, names),
            _ => classify::in_payload(context.name, slice.text, payload.is_secret_store(), names),
        };
        if rating == Rating::Secret {
            self.recorder.add_hit(slice, payload.kind(), payload.evidence());
            self.recorder.back_last_hit(context.backing());
        } else if payload.is_secret_store() && context.name >= NameClass::Neutral {
            self.recorder.add_marked_text(slice.text, rating.applied_to(payload.kind()), payload.evidence());
        }
        if rating == Rating::Weak && matches!(payload, Payload::Stored) {
            self.weak_nested_values += 1;
        }
    }

    /// A secret store's payload that is written as `NAME=value` lines is rated a value at a time, as one in JSON is.
    fn stored_settings(&mut self, slice: Slice) {
        for setting in extract::settings(slice.text) {
            let name = self.keys.class(setting.name);
            // A value under a secret-like name was found as an assignment already.
            if name <= NameClass::Neutral
                && classify::in_payload(name, setting.value, false, &self.rules.names) == Rating::Secret
            {
                self.recorder.add_hit(slice.narrow(setting.value), Payload::Stored.kind(), Payload::Stored.evidence());
            }
        }
    }

    /// Rates a value that free text assigns to a name. The text around it is searched anyway, so it is not searched.
    fn assigned_value(&mut self, slice: Slice, name: NameClass) {
        if !self.decode_whole(slice, Context::named(name))
            && classify::is_assigned_secret(name, slice.text, &self.rules.names)
        {
            self.recorder.add_hit(slice, general::NAMED, Evidence::Name);
        }
    }

    /// If all of the value is encoded text, rates that text in its place and returns true.
    fn decode_whole(&mut self, slice: Slice, context: Context) -> bool {
        if self.recorder.is_exhausted() || slice.depth >= limits::DECODING_DEPTH {
            return false;
        }
        let Some(run) = extract::encoded_value(slice.text, context.is_base64, self.rules) else { return false };
        if let Some(decoded) = self.recorder.add_reading(slice, Decoding::Decoded(run.encoding), &run.text) {
            self.decoded_value(decoded.one_layer_deeper(), Context { is_base64: false, ..context });
        }
        true
    }

    /// Under a secret-like name, a decoded `user:password` is Basic authentication or a Docker login.
    fn decoded_value(&mut self, slice: Slice, context: Context) {
        match logins::basic(slice.text).filter(|_| context.name >= NameClass::Token) {
            // Some services take a token as the user, with no password.
            Some(login) if login.password.is_empty() => self.value(slice.narrow(login.user), context),
            Some(login) => self.value(slice.narrow(login.password), Context { name: NameClass::Password, ..context }),
            None => self.value(slice, context),
        }
    }

    /// Searches the content of a string, and returns true if it is a JSON, YAML or XML document.
    fn look_inside(&mut self, slice: Slice, context: Context) -> bool {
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
