//! Reads a state's lineage and recipients, and in an audit of history, which secrets are sealed in it now.

use super::Unopened;
use super::scanner::Scanner;
use crate::detect::{Detection, Detector};
use crate::document::{Document, Format, OUR_KEY};
use crate::finding::{Describer, Scanned};
use crate::source::is_current;

pub fn add(document: &Document, found: &Detection, scanner: &Scanner, detector: &mut Detector, scanned: &mut Scanned) {
    let describer = Describer::new(document, found);
    let root = document.main().tree.root();
    let backend = root.get("backend").or(root.get("state_store")).and_then(|backend| backend.text_of("type"));
    scanned.names_remote_state = backend.is_some_and(|name| name != "local");
    let lineage = root.get("lineage");
    scanned.state.lineage = lineage.and_then(|lineage| describer.harmless_text(0, lineage)).map(Into::into);
    if document.format != Format::SealedState {
        return;
    }
    let recipients = root.get(OUR_KEY).into_iter().flat_map(|header| header.each("recipients"));
    scanned.state.recipients = recipients.filter_map(|name| Some(describer.cleared(&name.string()?))).collect();
    // Only an old version can have a secret of which it is not known whether it is still in use.
    if scanner.request.history && is_current(&scanned.version) {
        match sealed_secrets(document, scanner, detector) {
            Ok(secrets) => scanned.state.sealed_secrets = secrets,
            Err(cause) => scanned.warning = Some(format!("the sealed state was not opened: {cause}")),
        }
    }
}

/// `None` if there is no key.
fn sealed_secrets(
    sealed: &Document,
    scanner: &Scanner,
    detector: &mut Detector,
) -> Result<Option<Vec<String>>, String> {
    let opened = match scanner.keys.open_state(sealed.main().tree.text().as_bytes()) {
        Ok(opened) => opened,
        Err(Unopened::NoKey) => return Ok(None),
        Err(Unopened::Refused(error) | Unopened::Invalid(error)) => return Err(error.to_string()),
        Err(Unopened::BadKey(message)) => return Err(message),
    };
    let found = detector.detect(&Document::read(opened.expose().as_bytes()).map_err(|error| error.to_string())?);
    if let Some(limit) = found.limits.first() {
        return Err(limit.to_string());
    }
    let key = scanner.describing.key;
    Ok(Some(found.secrets.credentials().map(|(_, secret)| key.fingerprint(&secret.text)).collect()))
}
