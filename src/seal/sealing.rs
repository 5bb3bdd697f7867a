//! Chooses the values to encrypt, encrypts them, and checks the result both ways.

use std::collections::{BTreeSet, HashSet};

use super::keys::{DataKey, Recipients};
use super::open::{is_token, open_with};
use super::{Header, Opened, Previous, SealError, Session, VERSION, binding};
use crate::codec::tree::{NodeId, Tree, Value};
use crate::codec::{self, Edit};
use crate::detect::{Detection, Detector, Secrets};
use crate::document::{Document, Format, Part};
use crate::rules::Rules;

/// Sealing a value can change what its neighbours look like; a further round takes those too.
const ROUNDS: usize = 4;

pub struct Sealer {
    pub recipients: Recipients,
    pub all: bool,
    pub drop_recipients: bool,
    pub rules: &'static Rules,
}

pub struct Sealed {
    pub text: String,
    pub values: usize,
    /// The result of opening `text` again.
    pub opened: Opened,
    body: String,
}

impl Sealed {
    /// The same state with `session` in its header.
    pub fn for_recovery(&self, session: &Session) -> String {
        let Previous { header, key, .. } = &self.opened.previous;
        key.iter()
            .map(|key| Header { recovery: Some(session.clone()), ..header.clone() }.attach(&self.body, key))
            .collect()
    }
}

impl Sealer {
    pub fn check_recipients(&self, previous: &Previous) -> Result<(), SealError> {
        let names = self.recipients.names();
        let dropped: Vec<_> =
            previous.header.recipients.iter().filter(|recipient| !names.contains(recipient)).cloned().collect();
        if dropped.is_empty() || self.drop_recipients { Ok(()) } else { Err(SealError::DropsRecipients(dropped)) }
    }

    pub fn seal(&self, bytes: &[u8], previous: &Previous) -> Result<Sealed, SealError> {
        self.check_recipients(previous)?;
        let document = Document::read(bytes)?;
        let part = sealable(&document)?;
        let kept_key = previous.key.as_ref().filter(|_| previous.header.recipients == self.recipients.names());
        let key = kept_key.map_or_else(|| DataKey::generate(&self.recipients), |key| Ok(key.clone()))?;
        let mut detector = Detector::new(self.rules);
        // What was a secret in the last version is one wherever it has moved to.
        let earlier = previous.state.as_ref().and_then(|state| Document::read(state.expose().as_bytes()).ok());
        let known = earlier.map_or_else(Secrets::default, |earlier| detector.detect(&earlier).secrets);
        let found = detector.detect_with(&document, known);
        let bom = encoding_rs::Encoding::for_bom(bytes).map(|(encoding, _)| encoding.name().to_owned());
        let header = Header {
            recipients: self.recipients.names(),
            wrapped: key.wrapped.clone(),
            all: self.all || previous.header.all,
            bom,
            ..Header::default()
        };
        // What could not be read to its end may hold anything.
        let mut targets = if header.all || !found.limits.is_empty() { everything(part) } else { BTreeSet::new() };
        targets.extend(
            holders(&part.tree, &found)
                .chain(part.tree.root().subtree().filter(|&value| is_token(value)))
                .map(|value| value.id),
        );
        targets.extend(equal_values(part, &found));
        let mut inherited: HashSet<_> = previous.places.keys().cloned().collect();
        for _ in 0..ROUNDS {
            targets.extend(at_bindings(&part.tree, &inherited, &targets));
            let (body, values) = encrypted(&part.tree, &targets, &key, kept_key.map(|_| previous))?;
            let text = header.attach(&body, &key);
            let result = Document::read(text.as_bytes())
                .map_err(|_| SealError::Failed("a secret is in the state's own structure"))?;
            let left = detector.detect_with(&result, found.secrets.clone());
            inherited = holders(&result.main().tree, &left)
                .map(|value| binding::of(&result.main().tree, value, is_token))
                .collect();
            if inherited.is_empty() && left.limits.is_empty() {
                let opened = open_with(&result, key).ok().filter(|opened| opened.text() == part.tree.text());
                let opened =
                    opened.ok_or(SealError::Failed("the result did not open to the original; please report this"))?;
                drop(result);
                return Ok(Sealed { text, values, opened, body });
            }
        }
        Err(SealError::Failed("a second scan still found a secret in the result; please report this"))
    }
}

fn sealable<'d>(document: &'d Document) -> Result<&'d Part<'d>, SealError> {
    // With a second `version`, Terraform would take the one that is still a number.
    let versions =
        document.main().tree.root().children().filter(|member| member.key().eq_ignore_ascii_case("version")).count();
    match document.format {
        Format::State if versions == 1 => Ok(document.main()),
        Format::SealedState => Err(SealError::AlreadySealed),
        _ => Err(SealError::NotAState),
    }
}

/// The value of each hit; for a key, its map.
fn holders<'t>(tree: &'t Tree, found: &'t Detection) -> impl Iterator<Item = Value<'t>> {
    found
        .hits
        .iter()
        .map(|hit| (tree.value(hit.place.node), hit.place.in_key))
        .map(|(value, in_key)| value.parent().filter(|_| in_key).unwrap_or(value))
}

/// Copies of secrets that are too short to trace. Sealing a coincidence does no harm.
fn equal_values(part: &Part, found: &Detection) -> Vec<NodeId> {
    let secrets: HashSet<_> = found
        .secrets
        .credentials()
        .map(|(_, secret)| secret.text.expose())
        .filter(|text| (4..24).contains(&text.len()))
        .collect();
    let values = part.objects.iter().flat_map(|object| part.tree.value(object.value).subtree());
    values
        .filter(|value| !value.is_container() && value.raw().len() < 24 && secrets.contains(value.raw()))
        .map(|value| value.id)
        .collect()
}

fn everything(part: &Part) -> BTreeSet<NodeId> {
    let mut targets = BTreeSet::new();
    for object in &part.objects {
        let (value, envelope) = (part.tree.value(object.value), part.tree.value(object.envelope));
        match object.subject.own_name() {
            Some(_) => targets.extend([value.id]),
            None => targets.extend(
                value.children().chain(envelope.get("private")).chain(envelope.get("identity")).map(|value| value.id),
            ),
        }
    }
    targets
}

fn at_bindings(tree: &Tree, bindings: &HashSet<String>, targets: &BTreeSet<NodeId>) -> Vec<NodeId> {
    // Most values are ruled out by their last step, without building a binding.
    let last_steps: HashSet<_> = bindings
        .iter()
        .filter_map(|binding| Some(binding.rsplit_once('/')?.1.replace("~1", "/").replace("~0", "~")))
        .collect();
    let is_candidate =
        |value: &Value| !bindings.is_empty() && (value.key_token().is_none() || last_steps.contains(&*value.key()));
    let is_bound = |value: &Value| bindings.contains(&binding::of(tree, *value, |field| targets.contains(&field.id)));
    tree.root().subtree().skip(1).filter(is_candidate).filter(is_bound).map(|value| value.id).collect()
}

/// The state with a token for each outermost target, and how many there are.
fn encrypted(
    tree: &Tree,
    targets: &BTreeSet<NodeId>,
    key: &DataKey,
    previous: Option<&Previous>,
) -> Result<(String, usize), SealError> {
    let mut edits = Vec::<Edit>::new();
    for value in targets.iter().map(|&id| tree.value(id)) {
        let span = value.json_span();
        if edits.last().is_some_and(|outer| span.start < outer.span.end) {
            continue;
        }
        let (original, binding) =
            (&tree.text()[span.clone()], binding::of(tree, value, |field| targets.contains(&field.id)));
        let earlier = previous.and_then(|previous| previous.places.get(&binding));
        let token = match earlier
            .filter(|(_, plaintext)| plaintext.as_ref().is_some_and(|plaintext| plaintext.expose() == original))
        {
            Some((token, _)) => token.clone(),
            None => key.encrypt(original, &binding)?,
        };
        edits.push(Edit { span, text: format!("\"{token}\"") });
    }
    let values = edits.len();
    edits.extend(
        tree.root().get("version").map(|version| Edit { span: version.json_span(), text: format!("\"{VERSION}\"") }),
    );
    edits.sort_by_key(|edit| edit.span.start);
    if edits.windows(2).any(|pair| pair[0].span.end > pair[1].span.start) {
        return Err(SealError::Failed("a secret is in the state's own structure"));
    }
    Ok((codec::splice(tree.text(), &edits), values))
}
