//! What a value looks like, whatever it is called.

use super::instructions::is_command_that_fetches;
use super::machine_forms::{is_timestamp, is_user_pool_id};
use super::stand_ins::{is_algorithm, is_masked, is_struck_out};
use super::words::{
    is_mixed_case_key, is_slug, is_words, looks_generated, looks_like_a_key, mixes_cases, mixes_cases_and_digits,
    words_between,
};
use crate::codec::span_in;
use crate::plaintext;
use crate::rules::names::{KeyRole, NameClass, Vocabulary};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// A keyword, an algorithm's name, a mask such as `****`, or our own placeholder.
    Setting,
    /// Digits, perhaps with the punctuation of a date, an address or a version.
    Number,
    /// A template, an ARN, a vault reference, a variable's name or a command that fetches a secret.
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

/// How each template language opens and closes an expression.
const TEMPLATES: [[&str; 2]; 12] = [
    ["${", "}"],
    ["{{", "}}"],
    ["$(", ")"],
    ["%{", "}"],
    ["#{", "}"],
    ["%(", ")s"],
    ["<%", "%>"],
    ["((", "))"],
    ["{%", "%}"],
    ["$[", "]"],
    ["[", "')]"],
    ["`", "`"],
];
/// What people put around a word that is to be replaced, as in `<your-token>`.
const BRACKETS: [[&str; 2]; 12] = [
    ["", "@azurekeyvault"],
    ["%%", "%%"],
    ["%env(", ")%"],
    ["@@", "@@"],
    ["##", "##"],
    ["<", ">"],
    ["{", "}"],
    ["[", "]"],
    ["(", ")"],
    ["%", "%"],
    ["__", "__"],
    ["@", "@"],
];
const EMPTY_VALUES: [&str; 5] = ["{}", "[]", "\"\"", "''", "%s"];
const MASK_CHARACTERS: &str = "*xX.-_#•";
const PATH_ROOTS: [&str; 5] = ["/", "./", "../", "~/", "\\\\"];

/// Keywords and the prefixes of references are no longer than this.
const HEAD_LENGTH: usize = 40;
const LONGEST_TWO_WORD_SETTING: usize = 23;
/// A random password can start with a prefix this short by chance, so the value must also be long enough for its kind.
const LONGEST_CHANCE_PREFIX: usize = 3;
const SHORTEST_PASSWORD_HASH: usize = 26;
const SHORTEST_CIPHERTEXT: usize = 201;
const UUID_LENGTH: usize = 36;
const UUID_HYPHENS: [usize; 4] = [8, 13, 18, 23];
/// The length of a timestamp with microseconds.
const LONGEST_NUMBER: usize = 27;
/// Base64 can start with `/`, as a path does.
const SHORTEST_BASE64_LIKE_PATH: usize = 24;
const MOST_WORDS_IN_PASSPHRASE: usize = 8;
const SHORTEST_BLANK: usize = 4;
const SHORTEST_TOKEN_IN_PATH: usize = 16;

pub fn shape_of(text: &str, names: &Vocabulary) -> Shape {
    let head = text[..text.floor_char_boundary(HEAD_LENGTH)].to_ascii_lowercase();
    if is_setting(text, &head, names) {
        Shape::Setting
    } else if is_harmless(text, names) {
        Shape::Harmless
    } else if text.contains('\n') {
        Shape::Text
    } else if plaintext::contains_placeholder(text) {
        Shape::Setting
    } else if is_uuid(text) {
        Shape::Uuid
    } else if is_number(text) || is_timestamp(text) {
        Shape::Number
    } else if is_template(text) || names.references.of(&head).next().is_some() || is_id_in_store(text, names) {
        Shape::Reference
    } else if is_location(text, names) {
        Shape::Location
    } else if is_attribute_of_resource(text, names) || is_command_that_fetches(text, names) {
        Shape::Reference
    } else if text.contains(' ') && is_sentence(text, names) {
        Shape::Text
    } else if is_words(text) || is_slug(text) {
        Shape::Words
    } else if is_algorithm(text, names) {
        Shape::Setting
    } else {
        Shape::Random
    }
}

/// `head` is the start of `text`, in lower case.
fn is_setting(text: &str, head: &str, names: &Vocabulary) -> bool {
    let is_keyword_and_word = text.len() <= LONGEST_TWO_WORD_SETTING
        && head
            .split_once(' ')
            .is_some_and(|(first, rest)| names.keywords.contains(first) && !rest.contains(' ') && is_words(rest));
    let is_mask = |first: char| MASK_CHARACTERS.contains(first) && text.chars().all(|character| character == first);
    names.keywords.contains(head)
        || is_keyword_and_word
        || text.chars().next().is_none_or(is_mask)
        || EMPTY_VALUES.contains(&text)
        || is_nil(text)
        || is_masked(text)
        || is_struck_out(text, names)
}

/// True for a key or a UUID that is all zeros.
fn is_nil(text: &str) -> bool {
    const SHORTEST: usize = 32;
    text.len() >= SHORTEST && text.bytes().all(|byte| byte == b'0' || byte == b'-')
}

fn is_harmless(text: &str, names: &Vocabulary) -> bool {
    let is_long_enough = |prefix: &str| {
        let shortest = if prefix.starts_with('$') { SHORTEST_PASSWORD_HASH } else { SHORTEST_CIPHERTEXT };
        prefix.len() > LONGEST_CHANCE_PREFIX || text.len() >= shortest
    };
    let mut prefixes = names.public.of(text).chain(names.opaque.of(text));
    prefixes.any(|prefix| is_long_enough(prefix)) && !text.contains("PRIVATE KEY")
}

pub fn is_uuid(text: &str) -> bool {
    let fits = |at, byte: u8| if UUID_HYPHENS.contains(&at) { byte == b'-' } else { byte.is_ascii_hexdigit() };
    text.len() == UUID_LENGTH && text.bytes().enumerate().all(|(at, byte)| fits(at, byte))
}

/// True if `text` could be the id of a key pair, given a secret half beside it.
/// An `api_key` may be a secret of its own beside an `api_secret`, so it must also be written as ids are.
pub fn may_be_key_id(name: &str, text: &str) -> bool {
    // An Azure `access_key`, which is the secret, is longer.
    const LONGEST_KEY_ID: usize = 40;
    let is_access_key = || name.to_ascii_lowercase().contains("access");
    ["key", "Key", "KEY"].iter().any(|ending| name.ends_with(ending))
        && text.len() <= LONGEST_KEY_ID
        && (is_access_key() || !text.contains(char::is_lowercase))
}

fn is_number(text: &str) -> bool {
    let without_version_sign = text.trim_start_matches(['v', '-', '^', '~', '>', '=']);
    let digits = without_version_sign.trim_end_matches(['s', 'm', 'h', 'd', 'Z', 'G', 'M', 'i', '%']);
    text.len() <= LONGEST_NUMBER
        && !digits.is_empty()
        && digits.bytes().all(|byte| byte.is_ascii_digit() || b".:-/+T, ".contains(&byte))
}

fn is_template(text: &str) -> bool {
    if !text.bytes().any(|byte| matches!(byte, b'$' | b'{' | b'<' | b'(' | b'[' | b'%' | b'`' | b'@' | b'#'))
        && !text.starts_with("__")
    {
        return false;
    }
    // A random password can hold such brackets too, but then the text around them is random.
    let is_plain = |text: &str| text.split(['@', '#', '=', ';', '$', '{', '}', '"', '\'']).all(is_words);
    let interpolates = |[open, close]: [&str; 2]| {
        // Looking for one byte is much quicker than setting up the search for a string.
        if !text.as_bytes().contains(&open.as_bytes()[0]) {
            return false;
        }
        let Some((before, rest)) = text.split_once(open) else { return false };
        rest.rsplit_once(close).is_some_and(|(_, after)| is_plain(before) && is_plain(after))
    };
    TEMPLATES.into_iter().any(interpolates)
        || BRACKETS.into_iter().any(|brackets| words_between(text, brackets).is_some())
        || text.strip_prefix('$').is_some_and(is_plain)
        || text.strip_prefix('\\').is_some_and(is_shell_expansion)
        || is_blank_behind_label(text)
        || text.split_once(':').is_some_and(|(user, password)| is_words(user) && is_named_variable(password))
}

/// True for `$NAME`, `${name}` or the start of `$(command)`. Other text after a `$` may be a password.
fn is_shell_expansion(text: &str) -> bool {
    let Some(rest) = text.strip_prefix('$') else { return false };
    let name = rest.trim_start_matches(['{', '(']);
    let is_bracketed = name.len() < rest.len();
    let is_like_a_variable =
        (name.contains('_') || !name.contains(char::is_lowercase)) && !name.ends_with(char::is_numeric);
    name.starts_with(char::is_alphabetic)
        && is_words(name.trim_end_matches(['}', ')']))
        && (is_bracketed || is_like_a_variable)
}

/// True for `$admin_password`. Without an underscore, or in mixed case, it could be a password that starts with `$`.
fn is_named_variable(text: &str) -> bool {
    text.contains('_') && !mixes_cases(text) && is_shell_expansion(text)
}

/// Some tokens start with their own name, as `user@pve!deploy=<paste-here>` and `PVEAPIToken=${token}` do.
fn is_blank_behind_label(text: &str) -> bool {
    let Some((label, value)) = text.rsplit_once('=') else { return false };
    let blank = words_between(value, ["${", "}"]).or_else(|| words_between(value, ["<", ">"]));
    let variable = value.strip_prefix('$').filter(|_| is_shell_expansion(value));
    blank.or(variable).is_some_and(|name| name.len() >= SHORTEST_BLANK)
        && !label.split(['@', '!']).any(|part| part.contains(char::is_numeric) && looks_like_a_key(part))
}

/// True for `random_password.db.result`, which someone put in quotes by mistake.
fn is_attribute_of_resource(text: &str, names: &Vocabulary) -> bool {
    let Some((block, attribute)) = text.rsplit_once('.') else { return false };
    let Some((type_name, _label)) = block.split_once('.') else { return false };
    let is_name = |part: &str| !part.contains(char::is_uppercase) && !part.contains([' ', ':', '/']) && is_words(part);
    let is_known = || {
        names.classify(attribute) != NameClass::Neutral
            || matches!(names.role(attribute), KeyRole::Value | KeyRole::Result)
    };
    type_name.contains('_') && text.split('.').all(is_name) && !attribute.ends_with(char::is_numeric) && is_known()
}

/// True for `https://VAULT/secrets/NAME/VERSION`.
fn is_id_in_store(text: &str, names: &Vocabulary) -> bool {
    let Some((host, path)) = text.strip_prefix("https://").and_then(|rest| rest.split_once('/')) else { return false };
    names.reference_hosts.iter().any(|ending| host.ends_with(ending))
        && path.split('/').count() == 3
        && path.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-/".contains(&byte))
}

fn is_location(text: &str, names: &Vocabulary) -> bool {
    if let Some((scheme, _)) = text.split_once("://") {
        return scheme.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+:-.".contains(&byte));
    }
    let after_drive = || text.get(1..)?.strip_prefix(":\\");
    match PATH_ROOTS.iter().find_map(|root| text.strip_prefix(root)).or_else(after_drive) {
        Some(after_root) => is_path(text, after_root),
        None => is_host_or_file_name(text, names),
    }
}

fn is_path(text: &str, after_root: &str) -> bool {
    let is_base64 = text.len() >= SHORTEST_BASE64_LIKE_PATH
        && text.contains(char::is_uppercase)
        && !text.contains(['.', '-', '_', '\\'])
        && !is_words(text);
    if is_base64 || text.contains('+') {
        return false;
    }
    let first_folder = after_root.split(['/', '\\']).next().unwrap_or_default();
    // Neither base64 nor hexadecimal starts with `./` or `~/`, so a name such as `id_ed25519` need not be words.
    let is_plain_name = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"-_./".contains(&byte);
    let is_relative = text.starts_with(['.', '~']) && after_root.bytes().all(is_plain_name);
    text == "/" || is_relative || (first_folder.len() > 2 && is_words(first_folder)) || is_words(text)
}

fn is_host_or_file_name(text: &str, names: &Vocabulary) -> bool {
    if !text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.:/@*+".contains(&byte)) {
        return false;
    }
    // A database's address may be written with its login and without a scheme.
    let password = text.split_once('@').and_then(|(login, _)| Some(login.split_once(':')?.1));
    let has_port = || text.split_once('@').is_some_and(|(_, host)| host.contains(':'));
    // Before a domain alone, it could as well be the member of a role, such as `group:Admins2@example.com`.
    let is_chosen = |password: &str| mixes_cases_and_digits(password) && (is_at_ip_address(text) || has_port());
    if password.is_some_and(|password| is_mixed_case_key(password) || is_chosen(password)) {
        return false;
    }
    // Some clouds put the name of a tenant in front of a user's e-mail address.
    let address = text.rsplit('/').next().filter(|last| last.contains('@') && last.contains('.'));
    let host = address.or(text.split('/').next()).unwrap_or_default();
    if is_at_ip_address(host) {
        return true;
    }
    let host = host.trim_end_matches(|character: char| character.is_ascii_digit() || character == ':');
    host.rsplit_once('.').is_some_and(|(_, domain)| names.domains.contains(domain))
        || text.rsplit_once('.').is_some_and(|(_, extension)| names.extensions.contains(extension))
}

/// True for `user@10.0.0.4`, with or without a port.
fn is_at_ip_address(text: &str) -> bool {
    let address = text.split_once('@').and_then(|(_, rest)| rest.split([':', '/']).next());
    address.is_some_and(|address| address.parse::<std::net::Ipv4Addr>().is_ok())
}

fn is_sentence(text: &str, names: &Vocabulary) -> bool {
    text.split(' ').count() > MOST_WORDS_IN_PASSPHRASE
        || text.split(' ').any(|word| names.prose.contains(word.to_ascii_lowercase().as_str()))
}

/// True for a URL whose path is its credential, as a webhook's is.
pub fn has_token_in_path(url: &str) -> bool {
    tokens_in_path(url).next().is_some()
}

pub fn tokens_in_path(url: &str) -> impl Iterator<Item = &str> {
    let path =
        url.split_once("://").and_then(|(_scheme, rest)| rest.split_once(['/', '?'])).map_or("", |(_, path)| path);
    // A service account's key file has the account's e-mail address in the URL of its certificate.
    let is_email = |segment: &str| {
        segment.split_once("%40").or(segment.split_once('@')).is_some_and(|(_, host)| host.contains('.'))
    };
    // Any other UUID in a path is the id of a tenant or a resource.
    let names_a_webhook = |uuid: &str| path[..span_in(path, uuid).start].ends_with("webhook/");
    let is_token = move |segment: &&str| {
        segment.len() >= SHORTEST_TOKEN_IN_PATH
            && looks_generated(segment)
            && (!is_uuid(segment) || names_a_webhook(segment))
            && !(is_words(segment) || is_email(segment) || is_dotted_name(segment) || is_user_pool_id(segment))
    };
    path.split(['/', '?', '&', '=', ';']).filter(is_token)
}

/// True for the name of a host or a file, such as `app.d3k2j9x7q1m4z.example.com` or `agent-1.2.3-x86_64.tar.gz`.
fn is_dotted_name(segment: &str) -> bool {
    let ends_in_letters =
        segment.rsplit('.').next().is_some_and(|last| last.bytes().all(|byte| byte.is_ascii_lowercase()));
    segment.matches('.').count() >= 2
        && ends_in_letters
        && !segment.contains(char::is_uppercase)
        && !is_uuid(segment.split('.').next().unwrap_or_default())
        && segment.split(['.', '-', '_']).all(|run| run.len() < SHORTEST_TOKEN_IN_PATH)
}

#[cfg(test)]
mod tests {
    use super::Shape::*;

    #[test]
    fn tells_shapes_apart() {
        let names = crate::detect::classify::vocabulary();
        for (shape, examples) in [
            (
                Setting,
                "true|None|*REDACTED*|removed_password|00000000-0000-0000-0000-000000000000|00000000000000000000000000000000|********|TFSCRUB_REDACTED",
            ),
            (Number, "3600|10.0.0.0/16|2024-01-02T03:04:05Z|2024-01-02 03:04:05.678 +0000 UTC|v1.2.3|^9.0.2|30s"),
            (
                Reference,
                "${DB_PASSWORD}|$DB_PASSWORD|{{ .Values.pw }}|<your-token>|arn:aws:ssm:x:1:parameter/a|$(cat /run/pw)|%TOKEN%|%%env_DB_PASS%%|db-key@azurekeyvault|\\$DB_PASSWORD|\\$(kubectl|token=$VAULT_TOKEN|PVEAPIToken=${var.token}|ci@pve!deploy=<paste-here>|[parameters('pw')]",
            ),
            (
                Location,
                "/run/secrets/db|./id_ed25519|~/.ssh/id_ed25519|https://login.example.com/token|db.example.com:5432|ops@example.com|acme4x7/users/ops@example.com|key.pem|C:\\keys\\a",
            ),
            (Harmless, "$2a$10$abcdefghijklmnopqrstuv|ssh-ed25519 AAAAC3Nza"),
            (Text, "The password of the admin"),
            (
                Words,
                "hunter2|Ec2InstanceMetadata|AWSManagedKey|us-east-1|db.t3.micro|app-logs-3f9a1c|SecureString|correct horse battery staple",
            ),
            (
                Random,
                "Falconwinter1234|Summer24!|q8Zr2LxV7mKd=${var.x}|ci@pve!deploy=4f1c0d9be2a84c7f|4f1c0d9be2a84c7f|qWzRtYpLkJhGfDsA|ZoyIfuDgfxrEd5QO3NKU|RqeCINClFU3GGishYkd2|/Jq8x+Lm2Zr7Tw|$k3(Lq)9x{Zt}2|\\$ecret2031|\\$ECRET_2031|q7Zx=$Lw9k",
            ),
        ] {
            for text in examples.split('|') {
                assert_eq!(super::shape_of(text, names), shape, "{text}");
            }
        }
    }
}
