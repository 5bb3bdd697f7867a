//! What a value looks like, whatever it is called.

use crate::plaintext;
use crate::rules::names::Vocabulary;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// A keyword, a mask such as `****`, or our own placeholder.
    Setting,
    /// Digits, perhaps with the punctuation of a date, an address or a version.
    Number,
    /// A template, an ARN, a vault reference or a variable's name.
    Reference,
    /// A path, a URL, a host name or an e-mail address.
    Location,
    /// A public key, a certificate, a password hash or ciphertext.
    Harmless,
    /// Several lines, or a sentence.
    Text,
    Uuid,
    /// What a person would make up as a name or as a weak password.
    Words,
    Random,
}

const SEPARATORS: [char; 7] = ['-', '_', '.', '/', ':', ' ', ','];
const TEMPLATES: [(&str, &str); 12] = [
    ("${", "}"),
    ("{{", "}}"),
    ("$(", ")"),
    ("%{", "}"),
    ("#{", "}"),
    ("%(", ")s"),
    ("<%", "%>"),
    ("((", "))"),
    ("{%", "%}"),
    ("$[", "]"),
    ("[", "')]"),
    ("`", "`"),
];
const BRACKETS: [(&str, &str); 7] =
    [("<", ">"), ("{", "}"), ("[", "]"), ("(", ")"), ("%", "%"), ("__", "__"), ("@", "@")];

pub fn of(text: &str, names: &Vocabulary) -> Shape {
    let head = text[..text.floor_char_boundary(40)].to_ascii_lowercase();
    let repeats = |first: char| "*xX.-_#•".contains(first) && text.chars().all(|character| character == first);
    let is_keyword = names.keywords.contains(&head)
        || (text.len() < 24
            && head
                .split_once(' ')
                .is_some_and(|(first, rest)| names.keywords.contains(first) && !rest.contains(' ') && is_words(rest)));
    if is_keyword || text.chars().next().is_none_or(repeats) || ["{}", "[]", "\"\"", "''", "%s"].contains(&text) {
        Shape::Setting
    } else if is_harmless(text, names) {
        Shape::Harmless
    } else if text.contains('\n') {
        Shape::Text
    } else if plaintext::contains_placeholder(text) {
        Shape::Setting
    } else if is_uuid(text) {
        Shape::Uuid
    } else if is_number(text) {
        Shape::Number
    } else if is_template(text) || names.references.iter().any(|prefix| head.starts_with(prefix)) {
        Shape::Reference
    } else if is_location(text, names) {
        Shape::Location
    } else if text.contains(' ') && is_sentence(text, names) {
        Shape::Text
    } else if is_words(text) || is_slug(text) {
        Shape::Words
    } else {
        Shape::Random
    }
}

fn is_harmless(text: &str, names: &Vocabulary) -> bool {
    // A short random password can start with a short prefix by chance.
    let starts = |prefix: &String| {
        text.starts_with(prefix.as_str())
            && (prefix.len() > 3 || text.len() > if prefix.starts_with('$') { 25 } else { 200 })
    };
    names.public.iter().chain(&names.opaque).any(starts) && !text.contains("PRIVATE KEY")
}

pub fn is_uuid(text: &str) -> bool {
    text.len() == 36
        && text
            .bytes()
            .enumerate()
            .all(|(at, byte)| if [8, 13, 18, 23].contains(&at) { byte == b'-' } else { byte.is_ascii_hexdigit() })
}

fn is_number(text: &str) -> bool {
    let digits = text
        .trim_start_matches(['v', '-', '^', '~', '>', '='])
        .trim_end_matches(['s', 'm', 'h', 'd', 'Z', 'G', 'M', 'i', '%']);
    text.len() < 28
        && !digits.is_empty()
        && digits.bytes().all(|byte| byte.is_ascii_digit() || b".:-/+T, ".contains(&byte))
}

fn is_template(text: &str) -> bool {
    if !text.bytes().any(|byte| b"${<([%`@".contains(&byte)) && !text.starts_with("__") {
        return false;
    }
    let is_plain = |text: &str| text.split(['@', '#', '=', ';', '$', '{', '}', '"', '\'']).all(is_words);
    let interpolates = |(open, close): &(&str, &str)| {
        let parts = text.split_once(open).and_then(|(before, rest)| Some((before, rest.rsplit_once(close)?.1)));
        parts.is_some_and(|(before, after)| is_plain(before) && is_plain(after))
    };
    let encloses = |(open, close): &(&str, &str)| {
        text.strip_prefix(open).and_then(|rest| rest.strip_suffix(close)).is_some_and(is_words)
    };
    TEMPLATES.iter().any(interpolates) || BRACKETS.iter().any(encloses) || text.strip_prefix('$').is_some_and(is_plain)
}

fn is_location(text: &str, names: &Vocabulary) -> bool {
    if let Some((scheme, _)) = text.split_once("://") {
        return scheme.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+:-.".contains(&byte));
    }
    let rooted = ["/", "./", "../", "~/", "\\\\"]
        .iter()
        .find_map(|root| text.strip_prefix(root))
        .or_else(|| text.get(1..)?.strip_prefix(":\\"));
    if let Some(first) = rooted.and_then(|rest| rest.split(['/', '\\']).next()) {
        let is_base64 = text.len() >= 24
            && text.contains(char::is_uppercase)
            && !text.contains(['.', '-', '_', '\\'])
            && !is_words(text);
        return !is_base64
            && !text.contains('+')
            && (text.len() == 1 || (first.len() > 2 && is_words(first)) || is_words(text));
    }
    let ending = |name: &str| {
        name.rsplit_once('.').map(|(_, ending)| {
            ending.trim_end_matches(|character: char| character.is_ascii_digit() || character == ':').to_owned()
        })
    };
    let is_name = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.:/@*+".contains(&byte));
    let host = text.split('/').next().unwrap_or_default();
    is_name
        && (ending(host).is_some_and(|ending| names.domains.contains(&ending))
            || text.rsplit_once('.').is_some_and(|(_, ending)| names.extensions.contains(ending)))
}

fn is_sentence(text: &str, names: &Vocabulary) -> bool {
    text.split(' ').count() > 8 || text.split(' ').any(|word| names.prose.contains(&word.to_ascii_lowercase()))
}

pub fn is_words(text: &str) -> bool {
    let mut codes = 0;
    let mut is_plain = |segment: &str| {
        let letters = segment.trim_matches(|character: char| character.is_ascii_digit());
        let is_code = segment.len() <= 5 && segment.bytes().all(|byte| byte.is_ascii_alphanumeric());
        codes += usize::from(!letters.is_empty() && (letters.len() < segment.len() || !is_word(letters)));
        letters.is_empty() || is_code || (segment.bytes().filter(u8::is_ascii_digit).count() <= 2 && is_word(letters))
    };
    text.split(SEPARATORS).all(&mut is_plain) && codes < 3
}

/// A lower-case name with a random suffix, such as `app-logs-3f9a1c`.
fn is_slug(text: &str) -> bool {
    let spelled: usize = text
        .split(SEPARATORS)
        .filter(|segment| !segment.contains(|character: char| character.is_ascii_digit()) && is_word(segment))
        .map(str::len)
        .sum();
    spelled * 5 >= text.len() * 2
        && text.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"-_./:".contains(&byte))
}

/// Letters that can be pronounced, in one case or in camel case. A digit may end a hump, as in `Ec2Instance`.
fn is_word(text: &str) -> bool {
    let is_vowel = |character: char| !character.is_ascii() || "aeiouyAEIOUY".contains(character);
    let (mut humps, mut start, mut previous) = (Vec::new(), 0, ' ');
    for (at, character) in text.char_indices() {
        if !character.is_alphanumeric()
            || (previous.is_ascii_digit() && !character.is_uppercase() && !character.is_ascii_digit())
        {
            return false;
        }
        let follows = text[at + character.len_utf8()..].starts_with(char::is_lowercase);
        if at > 0 && character.is_uppercase() && (!previous.is_uppercase() || follows) {
            humps.push(&text[std::mem::replace(&mut start, at)..at]);
        }
        previous = character;
    }
    humps.push(&text[start..]);
    let is_spoken = |hump: &str| {
        (humps.len() == 1 || hump.chars().filter(|letter| letter.is_lowercase()).count() >= 2)
            && hump.len() > 2
            && hump.contains(is_vowel)
            && hump.split(is_vowel).all(|run| run.len() <= if humps.len() == 1 { 5 } else { 4 })
    };
    let abbreviations = humps.iter().filter(|hump| !is_spoken(hump)).count();
    let has_vowels = text.len() < 12 || text.matches(is_vowel).count() * 4 >= text.len();
    text.len() <= 48
        && (humps.len() < 4 || humps.len() * 7 <= text.len() * 2)
        && has_vowels
        && abbreviations <= 1 + humps.len() / 6
        && humps.iter().all(|hump| is_spoken(hump) || hump.len() <= 5)
}

#[cfg(test)]
mod tests {
    use super::Shape::*;

    #[test]
    fn tells_shapes_apart() {
        let names = &crate::rules::Rules::load(&[], &[]).unwrap().names;
        for (shape, examples) in [
            (Setting, "true|None|********|TFSCRUB_REDACTED"),
            (Number, "3600|10.0.0.0/16|2024-01-02T03:04:05Z|v1.2.3|^9.0.2|30s"),
            (
                Reference,
                "${DB_PASSWORD}|$DB_PASSWORD|{{ .Values.pw }}|<your-token>|arn:aws:ssm:x:1:parameter/a|$(cat /run/pw)|%TOKEN%|[parameters('pw')]",
            ),
            (
                Location,
                "/run/secrets/db|https://login.example.com/token|db.example.com:5432|ops@example.com|key.pem|C:\\keys\\a",
            ),
            (Harmless, "$2a$10$abcdefghijklmnopqrstuv|ssh-ed25519 AAAAC3Nza"),
            (Text, "The password of the admin"),
            (
                Words,
                "hunter2|Ec2InstanceMetadata|AWSManagedKey|us-east-1|db.t3.micro|app-logs-3f9a1c|SecureString|correct horse battery staple",
            ),
            (
                Random,
                "Falconwinter1234|Summer24!|4f1c0d9be2a84c7f|qWzRtYpLkJhGfDsA|ZoyIfuDgfxrEd5QO3NKU|RqeCINClFU3GGishYkd2|/Jq8x+Lm2Zr7Tw|$k3(Lq)9x{Zt}2",
            ),
        ] {
            for text in examples.split('|') {
                assert_eq!(super::of(text, names), shape, "{text}");
            }
        }
    }
}
