//! Learns the secrets of a state, a plan or a file of variables, so that they can be hidden in other text.

use miette::{bail, miette};
use serde_json::{Map, Value, json};

use super::contents::decoded_bytes;
use super::{ScanKeys, Unopened};
use crate::detect::{Detection, Detector, looks_like_a_key};
use crate::document::{self, Document, Format, Unpacked};
use crate::hcl::GivenVariable;
use crate::recipient_names::IDENTITY_VARIABLE;
use crate::rewrite;

/// Calls `learn` for each state or plan in `bytes`.
///
/// Fails unless all of them were read whole, because a secret that is missed here would be shown later.
pub fn learn_secrets(
    bytes: &[u8],
    keys: &ScanKeys,
    detector: &mut Detector,
    mut learn: impl FnMut(&Detection),
) -> miette::Result<()> {
    let mut first_error = None;
    let unpacked = document::unpack("", bytes, &mut |path, unpacked| match detect_all(unpacked, keys, detector) {
        Ok(found) => {
            learn(&found);
            decoded_bytes(&found)
        }
        Err(error) => {
            // A member's name is not shown, since it may hold one of the secrets that were not learned.
            first_error.get_or_insert(if path.is_empty() { error } else { error.wrap_err("a file inside it") });
            crate::limits::GZIP_VALUE_BYTES
        }
    });
    match first_error {
        Some(error) => Err(error),
        None => unpacked.map_err(|error| error.into_report()),
    }
}

/// Variables are rated as outputs are: by their marks, their names and their content.
pub fn detect_in_variables(variables: &[GivenVariable], detector: &mut Detector) -> miette::Result<Detection> {
    if variables.is_empty() {
        return Ok(Detection::default());
    }
    let mut outputs = Map::new();
    let mut keys = Vec::new();
    for GivenVariable { name, value, is_sensitive } in variables {
        outputs.insert(name.clone(), json!({"sensitive": is_sensitive, "value": value}));
        add_keys(value, &mut keys);
    }
    // No provider's mark backs a variable with a bland name, so one that looks like a key is taken for one.
    for (index, key) in keys.into_iter().enumerate() {
        outputs.insert(index.to_string(), json!({"sensitive": true, "value": key}));
    }
    let text = Value::Object(outputs).to_string();
    let document = Document::read(text.as_bytes()).map_err(|error| error.into_report())?;
    Ok(rewrite::complete(detector.detect(&document))?)
}

fn add_keys<'v>(value: &'v Value, keys: &mut Vec<&'v str>) {
    match value {
        Value::String(text) if !text.contains(char::is_whitespace) && looks_like_a_key(text) => keys.push(text),
        Value::Array(items) => items.iter().for_each(|item| add_keys(item, keys)),
        Value::Object(members) => members.values().for_each(|member| add_keys(member, keys)),
        _ => {}
    }
}

fn explain(unopened: Unopened) -> miette::Report {
    match unopened {
        Unopened::NoKey => miette!(
            help = format!("give its key with --identity, or in {IDENTITY_VARIABLE}"),
            "it is sealed, so its secrets cannot be learned without a key"
        ),
        Unopened::Refused(error) | Unopened::Invalid(error) => error,
        Unopened::BadKey(message) => miette!("{message}"),
    }
}

fn detect_all(unpacked: Unpacked, keys: &ScanKeys, detector: &mut Detector) -> miette::Result<Detection> {
    match unpacked {
        Unpacked::Document(sealed) if sealed.format == Format::SealedPlan => {
            let bytes = keys.open_plan(sealed.main().tree.text().as_bytes()).map_err(explain)?;
            let plan = Document::read(&bytes).map_err(|error| error.into_report())?;
            if plan.format != Format::PlanFile {
                bail!("what is sealed in it is not a plain saved plan, so its secrets cannot be learned");
            }
            Ok(rewrite::complete(detector.detect(&plan))?)
        }
        Unpacked::Document(sealed) if sealed.format == Format::SealedState => {
            let opened = keys.open_state(sealed.main().tree.text().as_bytes()).map_err(explain)?;
            let state = Document::read(opened.expose().as_bytes()).map_err(|error| error.into_report())?;
            Ok(rewrite::complete(detector.detect(&state))?)
        }
        Unpacked::Document(document) if document.format == Format::Encrypted => {
            bail!(help = "use --from <(tofu state pull)", "it is encrypted, so its secrets cannot be learned")
        }
        Unpacked::Document(document) => Ok(rewrite::complete(detector.detect(document))?),
        Unpacked::Empty => Ok(Detection::default()),
        Unpacked::Unread(error) => Err(error.into_report()),
    }
}
