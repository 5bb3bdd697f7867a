//! Rates a value as a whole, by its name and by what claims it.

use super::{FirstPass, WeakHit};
use crate::codec::{Decoding, Escape};
use crate::detect::Evidence;
use crate::detect::classify::{self, Backing, Contents, Rating};
use crate::detect::context::{Context, Payload};
use crate::detect::extract::{self, logins};
use crate::detect::slice::Slice;
use crate::rules::names::NameClass;
use crate::rules::{FindingKind, Severity, general};
use crate::{limits, plaintext};

/// A stored document with more plain words than this, and no secret, is a program's settings.
const MOST_WEAK_VALUES: usize = 8;

impl FirstPass<'_> {
    /// A string of the file whose context says nothing, so that the result depends on its text alone and can be cached.
    #[inline]
    pub(super) fn ordinary_string(&mut self, raw: Slice, escape: Option<Escape>) {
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
    pub(super) fn map_key(&mut self, key: Slice, is_marked: bool) {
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
    pub(super) fn value(&mut self, untrimmed: Slice, context: Context) {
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
        let first_setting = self.recorder.hits().len();
        if !is_document && let Some(payload) = context.payload_of_settings(slice.text) {
            self.settings(slice, payload);
        }
        let contents = Contents {
            is_document,
            has_secret: self.recorder.has_secret_from(first_hit),
            has_weak_value: (1..=MOST_WEAK_VALUES).contains(&(self.weak_nested_values - weak_before)),
        };
        if context.claim.is_binding() {
            self.claimed_value(slice, context, contents, first_hit);
        } else if !contents.is_only_a_container(slice.text) && !self.recorder.has_secret_from(first_setting) {
            self.unclaimed_value(slice, context, contents);
        }
        let is_one_credential = !contents.has_secret && self.recorder.has_secret_from(first_hit);
        if is_one_credential {
            for part in classify::secret_parts(slice.text, &self.rules.names) {
                self.recorder.add_part_of_last_hit(part);
            }
        }
    }

    /// A value with a binding claim always gets a hit. Its rating decides only the severity.
    pub(super) fn claimed_value(&mut self, slice: Slice, context: Context, contents: Contents, first_inner: usize) {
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
        let rating = self.rating_in(payload, context.name, slice.text, payload.is_secret_store());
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

    /// `NAME=value` lines are rated a value at a time, as JSON is, so that a copy of one value alone is traced too.
    fn settings(&mut self, slice: Slice, payload: Payload) {
        for setting in extract::settings(slice.text) {
            let name = self.keys.class(setting.name);
            // A value under a secret-like name was found as an assignment already.
            if name <= NameClass::Neutral && self.rating_in(payload, name, setting.value, false) == Rating::Secret {
                self.recorder.add_hit(slice.narrow(setting.value), payload.kind(), payload.evidence());
            }
        }
    }

    fn rating_in(&self, payload: Payload, name: NameClass, text: &str, in_store: bool) -> Rating {
        match payload {
            Payload::Marked => classify::in_marked_document(name, text, &self.rules.names),
            _ => classify::in_payload(name, text, in_store, &self.rules.names),
        }
    }

    /// Rates a value that free text assigns to a name. The text around it is searched anyway, so it is not searched.
    pub(super) fn assigned_value(&mut self, slice: Slice, name: NameClass) {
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
    pub(super) fn decoded_value(&mut self, slice: Slice, context: Context) {
        match logins::basic(slice.text).filter(|_| context.name >= NameClass::Token) {
            // Some services take a token as the user, with no password.
            Some(login) if login.password.is_empty() => self.value(slice.narrow(login.user), context),
            Some(login) => self.value(slice.narrow(login.password), Context { name: NameClass::Password, ..context }),
            None => self.value(slice, context),
        }
    }
}
