//! What must hold for any input. In each, `§` stands for a planted secret, which no error or copy may contain.

use std::fmt::Display;
use std::io::Write;
use std::sync::LazyLock;

use age::secrecy::ExposeSecret;
use serde_json::json;

use crate::detect::Detector;
use crate::document::{self, Document, Unpacked};
use crate::hcl::ConfigFile;
use crate::keys::{self, Algorithm, Identities};
use crate::lifecycle::add_ignores;
use crate::rewrite::{self, Placeholder, RewriteError, mask};
use crate::rules::Rules;
use crate::seal::{self, PreviousSeal, Sealer};
use crate::{codec, settings_file};

const SECRET: &str = "made-up-Zq81-xLp4Tw";
static RULES: LazyLock<&Rules> = LazyLock::new(|| Rules::load(&[], &[]).expect("the built-in rules load"));
static IDENTITIES: LazyLock<Identities> = LazyLock::new(|| {
    let mut identities = Identities::default();
    identities.add(keys::generate(Algorithm::X25519).identity_file.expose_secret()).expect("a new identity parses");
    identities
});

fn planted(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).replace('§', SECRET)
}

fn quietly<T>(result: Result<T, impl Display>) -> Option<T> {
    result.inspect_err(|error| assert!(!format!("{error:#}").contains(SECRET), "an error quotes the secret")).ok()
}

fn read_and_redact(bytes: &[u8]) -> Option<Result<String, RewriteError>> {
    let document = quietly(Document::read(bytes))?;
    let mut detector = Detector::new(&RULES);
    detector.detect(&document);
    Some(rewrite::copy(&[document], &mut detector, Placeholder::Redacted, false).map(|copy| copy.text))
}

pub fn json(bytes: &[u8]) {
    let text = planted(bytes);
    let ours = codec::json::parse(&text);
    if let Ok(theirs) = serde_json::from_str::<serde_json::Value>(&text) {
        assert_eq!(ours.expect("serde takes it").root().string().as_deref(), theirs.as_str());
    }
    quietly(settings_file::parse_json::<seal::RunRecord>(&text));
    read_and_redact(text.as_bytes()).map(quietly);
}

pub fn decoders(bytes: &[u8]) {
    let text = planted(bytes);
    let instance = json!({"attributes": {"password": SECRET, "note": text, "credentials": text}});
    let state = json!({"version": 4, "resources": [{"type": "t", "name": "n", "instances": [instance]}]}).to_string();
    match read_and_redact(state.as_bytes()).expect("it is a state") {
        Ok(copy) => assert!(!copy.contains(SECRET), "the copy has the secret"),
        Err(error) => assert!(matches!(error, RewriteError::Incomplete(_)), "{error}"),
    }
    let (mut secrets, mut masked) = (mask::MaskBuilder::default(), Vec::new());
    secrets.add(&Detector::new(&RULES).detect(&Document::read(state.as_bytes()).expect("it is a state")), &RULES);
    mask::Mask::new(secrets).apply(text.as_bytes(), &mut masked);
    assert!(!String::from_utf8_lossy(&masked).contains(SECRET), "the masked text has the secret");
}

/// A fuzzer cannot get past a zip's checksums, so the input is also tried as the plan message inside one.
pub fn plan(bytes: &[u8]) {
    read_and_redact(bytes);
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    let stored = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    for (name, content) in [("tfplan", bytes), ("tfconfig/m-/main.tf", format!("password = \"{SECRET}\"").as_bytes())] {
        archive.start_file(name, stored).expect("it is in memory");
        archive.write_all(content).expect("it is in memory");
    }
    read_and_redact(&archive.finish().expect("it is in memory").into_inner());
}

/// Any state comes back exactly, and the same sealed state with the input spliced into it does not open.
pub fn sealed(bytes: &[u8]) {
    let text = planted(bytes);
    quietly(seal::open(text.as_bytes(), &IDENTITIES));
    quietly(PreviousSeal::unopened(text.as_bytes()));
    let mut sealer = Sealer::new(IDENTITIES.recipients(), &RULES);
    sealer.all = bytes.len().is_multiple_of(3);
    let Some(sealed) = quietly(sealer.seal(text.as_bytes(), &PreviousSeal::default())) else { return };
    assert!(seal::open(sealed.text.as_bytes(), &IDENTITIES).is_ok_and(|opened| opened.bytes() == text.as_bytes()));
    let mut changed = sealed.text.clone().into_bytes();
    let at = crc32fast::hash(bytes) as usize % sealed.text.trim_end().len();
    changed[at] = changed[at].wrapping_add(1 + bytes[0] % 2);
    assert!(quietly(seal::open(&changed, &IDENTITIES)).is_none());
}

/// Archives, Kubernetes Secrets, Consul exports and streams.
pub fn containers(bytes: &[u8]) {
    let text = planted(bytes);
    for input in [bytes, text.as_bytes()] {
        let mut visits = 0;
        let outcome = document::unpack("input", input, &mut |_, unpacked| {
            visits += 1;
            match unpacked {
                Unpacked::Document(document) => drop(Detector::new(&RULES).detect(document)),
                Unpacked::Unread(cause) => drop(quietly::<()>(Err(cause))),
                Unpacked::Empty => {}
            }
            0
        });
        assert!(quietly(outcome).is_none() || visits > 0, "an input counts as read, though nothing in it was");
        quietly(Document::read_each(input));
    }
}

/// A log, line by line, as `mask` reads it: with one known secret, and hiding what it recognises.
pub fn mask(bytes: &[u8]) {
    static MASK: LazyLock<mask::Mask> = LazyLock::new(|| {
        let instance = json!({"attributes": {"password": SECRET}});
        let state =
            json!({"version": 4, "resources": [{"type": "t", "name": "n", "instances": [instance]}]}).to_string();
        let mut secrets = mask::MaskBuilder::default();
        secrets.add(&Detector::new(&RULES).detect(&Document::read(state.as_bytes()).expect("it is a state")), &RULES);
        mask::Mask::new(secrets)
    });
    let mut filter = MASK.filter(Some(mask::Recogniser::new(&RULES)));
    let mut masked = Vec::new();
    for line in planted(bytes).split_inclusive('\n') {
        filter.push(line.as_bytes(), &mut masked);
    }
    filter.finish(&mut masked);
    assert!(!String::from_utf8_lossy(&masked).contains(SECRET), "the masked log has the secret");
}

pub fn hcl(bytes: &[u8]) {
    // The parser's time can double with each bracket that is left open, as `docs/limits.md` says.
    const MOST_LEFT_OPEN: usize = 10;
    let count = |brackets: &[u8]| bytes.iter().filter(|byte| brackets.contains(byte)).count();
    if count(b"([{") > count(b")]}") + MOST_LEFT_OPEN {
        return;
    }
    let name = if bytes.starts_with(b"{") { "main.tf.json" } else { "main.tf" };
    let file = ConfigFile::parse(name.into(), name.into(), &planted(bytes));
    if let Some(error) = &file.contents.error {
        quietly::<()>(Err(error));
        return;
    }
    for (index, block) in file.contents.blocks.iter().enumerate().filter(|(_, block)| block.kind == "resource").take(2)
    {
        let Some(lifecycle) = block.lifecycle.as_ref().filter(|lifecycle| !lifecycle.ignores("added")) else {
            continue;
        };
        let patched = file.edited(&[add_ignores(&file, lifecycle, &["added"], |_| true)]).contents;
        assert!(patched.error.is_none(), "the patch breaks the file");
        assert!(patched.blocks[index].lifecycle.as_ref().is_some_and(|lifecycle| lifecycle.ignores("added")));
    }
}
