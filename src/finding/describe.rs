//! Turns hits into findings. Addresses and paths are built only here, and cleared of secrets here.

use std::sync::Arc;

use super::{Evidence, Finding, HashKey, Role};
use crate::codec::tree::{NodeId, Step, Value};
use crate::detect::{Detection, Place, SecretId};
use crate::document::{Document, Object, Part, Syntax, address};
use crate::plaintext::REDACTED;
use crate::rules::{Kind, Rules};
use crate::source::Origin;

const HIDDEN_KEY: &str = "[\"TFSCRUB_REDACTED\"]";

/// Names places without giving away a secret that is part of a name.
pub struct Describer<'a> {
    document: &'a Document<'a>,
    found: &'a Detection,
    any_secret_key: bool,
}

impl<'a> Describer<'a> {
    pub fn new(document: &'a Document, found: &'a Detection) -> Self {
        Self { document, found, any_secret_key: found.hits.iter().any(|hit| hit.place.in_key) }
    }

    fn part(&self, place: Place) -> &'a Part<'a> {
        &self.document.parts[place.part as usize]
    }

    fn is_secret_key(&self, part: u32, node: NodeId) -> bool {
        self.any_secret_key && !self.found.hits_at(Place { part, node, in_key: true }).is_empty()
    }

    /// The last check on any text that leaves: it holds no traced secret.
    pub fn cleared(&self, text: &str) -> String {
        let mut spans = Vec::new();
        if self.found.needles.find(text, |span, _| spans.push(span)).is_err() {
            return REDACTED.into();
        }
        let (mut result, mut done) = (String::new(), 0);
        for span in spans {
            if span.start >= done {
                result.extend([&text[done..span.start], REDACTED]);
            }
            done = done.max(span.end);
        }
        result + &text[done..]
    }

    pub fn address(&self, part_index: u32, object: &Object) -> String {
        let part = &self.document.parts[part_index as usize];
        let holds_secret =
            |value: &Value| !self.found.hits_at(Place { part: part_index, node: value.id, in_key: false }).is_empty();
        let envelope = part.tree.value(object.envelope);
        if envelope.ancestors().any(|value| self.is_secret_key(part_index, value.id)) {
            return REDACTED.into();
        }
        let full = part.address(object);
        if full.contains("[\"") && address::sources(&part.tree, object).iter().any(holds_secret) {
            return self
                .cleared(&address::map_keys(&full, |key| if key.starts_with("[\"") { HIDDEN_KEY } else { key }));
        }
        self.cleared(&full)
    }

    pub fn attribute(&self, place: Place) -> String {
        let (part, node) = (self.part(place), self.node(place).id);
        let step = |value: Value<'a>| {
            if self.is_secret_key(place.part, value.id) { Step::Key(REDACTED.into()) } else { value.step() }
        };
        match address::attribute(part.attribute_path(node).into_iter().map(step)) {
            own if own.is_empty() && part.owner(node).is_some_and(|object| object.subject.own_name().is_some()) => {
                "value".into()
            }
            path => self.cleared(&path),
        }
    }

    /// The value that holds the secret: for a key, the map.
    fn node(&self, place: Place) -> Value<'a> {
        let value = self.part(place).tree.value(place.node);
        value.parent().filter(|_| place.in_key).unwrap_or(value)
    }

    /// Stops at a map whose key is a secret.
    fn pointer(&self, place: Place) -> String {
        let mut pointer = String::with_capacity(64);
        for value in
            self.node(place).path_from(0).into_iter().take_while(|value| !self.is_secret_key(place.part, value.id))
        {
            pointer.push('/');
            match value.step() {
                Step::Index(index) => pointer.push_str(&index.to_string()),
                Step::Key(key) if key.contains(['~', '/']) => {
                    pointer.push_str(&key.replace('~', "~0").replace('/', "~1"))
                }
                Step::Key(key) => pointer.push_str(&key),
            }
        }
        pointer
    }

    fn finding(
        &self,
        origin: &Origin,
        place: Place,
        object: Option<&Object>,
        kind: Kind,
        evidence: Evidence,
    ) -> Finding {
        let part = self.part(place);
        let role =
            object.map_or(if part.syntax == Syntax::Source { Role::Config } else { Role::Other }, |object| object.role);
        Finding {
            version: origin.version.clone(),
            member: part.member.as_deref().map(|member| self.cleared(member).into()),
            pointer: (part.syntax == Syntax::Json).then(|| self.pointer(place).into()),
            address: object.map(|object| self.address(place.part, object).into()).unwrap_or_default(),
            role,
            ..Finding::about(origin.name.clone(), kind, evidence)
        }
    }
}

pub fn describe(
    origin: &Origin,
    document: &Document,
    found: &Detection,
    rules: &'static Rules,
    key: &HashKey,
) -> Vec<Finding> {
    let describer = Describer::new(document, found);
    let mut fingerprints: Vec<Option<Arc<str>>> = vec![None; found.secrets.len()];
    let mut fingerprint = |id: SecretId| {
        fingerprints[id as usize].get_or_insert_with(|| key.fingerprint(&found.secrets.get(id).text).into()).clone()
    };
    let start = |place: Place| describer.part(place).tree.value(place.node).token().start as usize;
    let mut located = Vec::new();
    for hit in found.hits.iter().filter(|hit| hit.reported) {
        let (part, attribute) = (describer.part(hit.place), describer.attribute(hit.place));
        let object = part.owner(hit.place.node);
        let is_computed =
            |name| rules.profile(name).schema.is_computed(attribute.split(['.', '[']).next().unwrap_or_default());
        let generated = hit.evidence > Evidence::Mark
            && object.and_then(|object| object.subject.type_name()).is_some_and(is_computed);
        let finding = describer.finding(origin, hit.place, object, hit.kind, hit.evidence);
        let offset = hit.outermost_span(&found.readings).start;
        located.push((
            hit.place.part,
            offset,
            Finding {
                attribute: attribute.into(),
                fingerprint: Some(fingerprint(hit.secret)),
                generated,
                new: hit.new,
                ..finding
            },
        ));
    }
    for remark in &found.remarks {
        let object = &describer.part(remark.place).objects[remark.object];
        let finding = describer.finding(origin, remark.place, Some(object), remark.kind, remark.evidence);
        let hidden =
            describer.node(remark.place).ancestors().any(|value| describer.is_secret_key(remark.place.part, value.id))
                || remark.place.in_key;
        let attribute = match remark.attribute.as_str() {
            "" => "value".into(),
            _ if hidden => describer.attribute(remark.place).into(),
            attribute => describer.cleared(attribute).into(),
        };
        let fingerprint = remark.secret.map(&mut fingerprint);
        located.push((
            remark.place.part,
            start(remark.place),
            Finding { attribute, fingerprint, pending: remark.pending, new: remark.new, ..finding },
        ));
    }
    with_lines(document, located)
}

/// Counts lines once, from one finding to the next.
fn with_lines(document: &Document, mut located: Vec<(u32, usize, Finding)>) -> Vec<Finding> {
    located.sort_by_key(|(part, offset, _)| (*part, *offset));
    for group in located.chunk_by_mut(|a, b| a.0 == b.0) {
        let part = &document.parts[group[0].0 as usize];
        let (mut line, mut done) = (1, 0);
        for (_, offset, finding) in group.iter_mut().filter(|_| part.syntax != Syntax::Converted) {
            line += memchr::memchr_iter(b'\n', &part.tree.text().as_bytes()[done..*offset]).count() as u32;
            (finding.line, done) = (Some(line), *offset);
        }
    }
    let mut findings: Vec<_> = located.into_iter().map(|(.., finding)| finding).collect();
    findings.shrink_to_fit();
    findings
}
