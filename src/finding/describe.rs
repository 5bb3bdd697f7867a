//! Turns hits, a plan's review and lints into findings.

use std::sync::{Arc, OnceLock};

use super::labels::Labels;
use super::{Describer, Evidence, Finding, HashKey, Role, forms, lints, prevention};
use crate::detect::{Detection, Place, SecretId};
use crate::document::{Document, Object, Syntax};
use crate::plan::Review;
use crate::rules::{FindingKind, Rules};
use crate::source::Origin;
use crate::threads;

/// A finding, and where in its part's text it starts.
struct Positioned {
    part: u32,
    offset: usize,
    finding: Finding,
}

/// What is the same for every input of a scan.
#[derive(Clone, Copy)]
pub struct Describing<'a> {
    pub rules: &'static Rules,
    pub key: &'a HashKey,
    /// The name of the tag that holds a resource's owner.
    pub owner_tag: Option<&'a str>,
}

/// The findings of one input, in the order of its text.
pub fn describe(
    origin: &Origin,
    document: &Document,
    found: &Detection,
    review: &Review,
    Describing { rules, key, owner_tag }: Describing,
) -> Vec<Finding> {
    let describer = Describer::new(document, found);
    let labels =
        Labels { document, describer: &describer, names: &rules.names, owner_tag, commonest_owner: Default::default() };
    let findings = FindingMaker { origin, describer: &describer, labels };
    let first_forms = forms::first_forms(document, found, rules);
    let mut not_yet_stored = prevention::not_yet_stored(document, found);
    // A plan in a bucket or in a history has given its secrets away already.
    not_yet_stored.retain(|_| origin.version.is_none());
    let fingerprints: Vec<OnceLock<Arc<str>>> = vec![OnceLock::new(); found.secrets.len()];
    let fingerprint = |id: SecretId| {
        fingerprints[id as usize].get_or_init(|| key.fingerprint(&found.secrets.get(id).text).into()).clone()
    };
    let of_hit = |index: usize| {
        let hit = &found.hits[index];
        let object = describer.part(hit.place).owner(hit.place.node);
        let attribute = describer.attribute(hit.place);
        let mut finding = Finding {
            generated: hit.evidence > Evidence::Mark && is_computed(object, &attribute, rules),
            attribute: attribute.into(),
            fingerprint: Some(fingerprint(hit.secret)),
            form_of: first_forms.get(&hit.secret).map(|&first| fingerprint(first)),
            new: review.new_hits.contains(&index),
            ..findings.at(hit.place, object, hit.kind, hit.evidence)
        };
        if let Some(object) = object.filter(|_| hit.is_credential() && not_yet_stored.contains(&hit.secret)) {
            finding.remedy = prevention::remedy(object, &finding.attribute, rules);
        }
        Positioned { part: hit.place.part, offset: hit.outermost_span(&found.readings).start, finding }
    };
    let of_shares = threads::in_shares(document.main().tree.text().len(), found.hits.len(), |hits| {
        Vec::from_iter(hits.filter(|&index| found.hits[index].reported).map(of_hit))
    });
    let mut all = Vec::from_iter(of_shares.into_iter().flatten());
    for pending in &review.pending {
        let place = Place { node: pending.node, ..Place::default() };
        let object = &document.main().objects[pending.object];
        let mut about = findings.about_attribute(place, object, &pending.attribute, pending.kind, pending.evidence);
        about.finding.pending = true;
        if pending.kind.severity.is_secret() {
            about.finding.remedy = prevention::remedy(object, &pending.attribute, rules);
        }
        about.finding.new = pending.is_new;
        all.push(about);
    }
    for harmful in &review.harmful {
        let place = Place { node: harmful.node, ..Place::default() };
        let object = &document.main().objects[harmful.object];
        let mut about = findings.about_attribute(place, object, &harmful.attribute, harmful.kind, Evidence::Guard);
        about.finding.new = true;
        all.push(about);
    }
    for lint in lints::check(document, found, rules) {
        let hit = &found.hits[lint.hit];
        let part = describer.part(hit.place);
        let Some(object) = part.owner(hit.place.node) else { continue };
        let attribute = part.attribute(hit.place.node);
        let mut about = findings.about_attribute(hit.place, object, &attribute, lint.kind, Evidence::Lint);
        about.finding.fingerprint = Some(fingerprint(hit.secret));
        about.finding.new = review.new_hits.contains(&lint.hit);
        all.push(about);
    }
    with_lines(document, all)
}

/// True if only the provider can set the top-level attribute that `attribute` starts with.
fn is_computed(object: Option<&Object>, attribute: &str, rules: &'static Rules) -> bool {
    let Some(type_name) = object.and_then(|object| object.subject.type_name()) else { return false };
    rules.profile(type_name).schema.is_computed(attribute.split(['.', '[']).next().unwrap_or_default())
}

/// Fills in the fields that every finding of one input has.
struct FindingMaker<'a> {
    origin: &'a Origin,
    describer: &'a Describer<'a>,
    labels: Labels<'a>,
}

impl FindingMaker<'_> {
    fn at(&self, place: Place, object: Option<&Object>, kind: FindingKind, evidence: Evidence) -> Finding {
        let part = self.describer.part(place);
        let role = match object {
            Some(object) => object.role,
            None if part.syntax == Syntax::Source => Role::Config,
            None => Role::Other,
        };
        let holder_of_secret = object.filter(|_| kind.severity.is_secret());
        Finding {
            identified_by: holder_of_secret.and_then(|object| self.labels.identified_by(place.part, object)),
            owner: self.labels.owner(place.part, object),
            version: self.origin.version.clone(),
            member: part.member.as_deref().map(|member| self.describer.cleared(member).into()),
            pointer: (part.syntax == Syntax::Json).then(|| self.describer.pointer(place).into()),
            address: object.map(|object| self.describer.address(place.part, object).into()).unwrap_or_default(),
            role,
            ..Finding::about(self.origin.name.clone(), kind, evidence)
        }
    }

    /// A finding about a whole attribute, rather than a stretch of its text.
    fn about_attribute(
        &self,
        place: Place,
        object: &Object,
        attribute: &str,
        kind: FindingKind,
        evidence: Evidence,
    ) -> Positioned {
        let attribute = if attribute.is_empty() {
            "value".into()
        } else if self.describer.is_under_secret_key(place) {
            self.describer.attribute(place)
        } else {
            self.describer.cleared(attribute)
        };
        Positioned {
            part: place.part,
            offset: self.describer.part(place).tree.value(place.node).token().span().start,
            finding: Finding { attribute: attribute.into(), ..self.at(place, Some(object), kind, evidence) },
        }
    }
}

/// Sorts the findings, so that lines can be counted once, from each to the next.
fn with_lines(document: &Document, mut all: Vec<Positioned>) -> Vec<Finding> {
    all.sort_by_key(|positioned| (positioned.part, positioned.offset));
    for in_one_part in all.chunk_by_mut(|a, b| a.part == b.part) {
        let part = &document.parts[in_one_part[0].part as usize];
        if part.syntax == Syntax::Converted {
            continue;
        }
        let mut line = part.first_line;
        let mut counted_until = 0;
        for Positioned { offset, finding, .. } in in_one_part {
            line += memchr::memchr_iter(b'\n', &part.tree.text().as_bytes()[counted_until..*offset]).count() as u32;
            finding.line = Some(line);
            counted_until = *offset;
        }
    }
    let mut findings: Vec<_> = all.into_iter().map(|positioned| positioned.finding).collect();
    // An audit keeps the findings of thousands of inputs.
    findings.shrink_to_fit();
    findings
}
