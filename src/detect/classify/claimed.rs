//! A value that Terraform marks, or that a rule or a schema names.

use super::by_name::is_secret_by_name;
use super::instructions::{is_instruction, is_sample_text};
use super::machine_forms::{is_address_or_id, is_cloudformation_name};
use super::payload::in_payload;
use super::shape::{Shape, has_token_in_path, shape_of};
use super::stand_ins::{is_dummy, is_keyless_connection_string, is_placeholder};
use super::variables::{self, Variable};
use super::words::{
    CODE_PUNCTUATION, has_key_among_code, is_compound_name, is_like_a_chosen_password, is_like_a_digest, is_words,
    looks_generated, mixes_cases_and_digits,
};
use super::{Contents, Rating};
use crate::detect::context::Context;
use crate::rules::names::{NameClass, Vocabulary};

const SHORTEST_PIN: usize = 4;
const SHORTEST_WORD: usize = 6;
const SHORTEST_RANDOM: usize = 12;
const SHORTEST_HEX_KEY: usize = 32;
const LONGEST_ID: usize = 40;
const SHORTEST_RANDOM_IN_SCRIPT: usize = 8;
/// A longer value that starts as an ARN or a resource id does is one.
const LONGEST_GENERATED_REFERENCE: usize = 32;

/// Rates a number or a boolean.
pub fn claimed_scalar(context: Context, text: &str) -> Rating {
    Rating::secret_if(may_be_a_pin(text) && context.name >= NameClass::Credential)
}

pub fn may_be_a_pin(text: &str) -> bool {
    text.len() >= SHORTEST_PIN && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Rates a string, after the search inside it came to `contents`.
pub fn claimed_string(context: Context, text: &str, contents: Contents, names: &Vocabulary) -> Rating {
    if contents.has_secret {
        Rating::Secret
    } else if contents.is_document {
        if contents.has_weak_value { Rating::Weak } else { Rating::Harmless }
    } else if holds_no_key(context, text, names) {
        Rating::Harmless
    } else if let Some(Variable { name, value }) = harmless_variable(context, text, names) {
        claimed_string(Context { name, ..context }, value, contents, names)
    } else if context.claim.is_dismissed() {
        Rating::secret_if(is_secret_by_name(context.name, text, names))
    } else if context.is_vouched_for() && !is_stand_in(context, text, names) {
        Rating::Secret
    } else if context.claim.direct {
        Rating::secret_if(is_secret_by_shape(context, text, names))
    } else {
        in_payload(context.name, text, context.is_in_secret_store(), names)
    }
}

fn holds_no_key(context: Context, text: &str, names: &Vocabulary) -> bool {
    if context.name < NameClass::Password {
        // An API that demands a token where none is needed gets a letter.
        return context.is_no_secret_alone
            || text.len() == 1
            || is_dummy(text, names)
            || is_keyless_connection_string(text, names);
    }
    // A store keeps `CHANGE_ME` until someone sets the secret by hand, while a database would take it as its password.
    context.is_general_purpose && is_placeholder(text, names)
}

fn harmless_variable<'t>(context: Context, text: &'t str, names: &Vocabulary) -> Option<Variable<'t>> {
    if context.name > NameClass::Neutral || context.is_in_secret_store() {
        return None;
    }
    variables::harmless(text, !context.claim.direct, names)
}

/// True for what stands in a credential's place without being one. Any other value there is one, whatever it looks like.
fn is_stand_in(context: Context, text: &str, names: &Vocabulary) -> bool {
    match shape_of(text, names) {
        Shape::Setting | Shape::Harmless => true,
        // A generator can draw any characters, while a person may have written a reference.
        Shape::Reference if context.claim.computed => {
            text.contains([':', '/']) && text.len() > LONGEST_GENERATED_REFERENCE
        }
        Shape::Reference => context.name < NameClass::Password || is_whole_template(text) || text.contains([':', '/']),
        Shape::Location if context.claim.computed || context.name == NameClass::Password => text.contains("://"),
        // A key or a client secret may be given as the name of its file.
        Shape::Location => text.contains(['/', '\\']) || !text.contains('@'),
        Shape::Number | Shape::Uuid | Shape::Words | Shape::Text | Shape::Random => false,
    }
}

/// True for `${password}`, `<password>` or `$PASSWORD`, with nothing around it.
fn is_whole_template(text: &str) -> bool {
    let is_variable = text.starts_with('$') && !text.contains(char::is_lowercase);
    let is_enclosed = !text.starts_with(char::is_alphanumeric) && !text.ends_with(char::is_alphanumeric);
    is_variable || is_enclosed
}

/// A mark alone proves little, because Terraform passes it on to all that is computed from a marked value.
fn is_secret_by_shape(context: Context, text: &str, names: &Vocabulary) -> bool {
    let name = context.name;
    let has_rule = context.claim.has_secret_rule();
    let is_stores_entry = has_rule && context.is_general_purpose;
    match shape_of(text, names) {
        Shape::Harmless => false,
        _ if is_address_or_id(name, text, names) => false,
        _ if name <= NameClass::Neutral && !has_rule && is_instruction(text, names) => false,
        _ if name <= NameClass::Neutral && !is_stores_entry && is_sample_text(text, names) => false,
        Shape::Reference => has_rule && name >= NameClass::Neutral && is_reference_by_chance(text),
        Shape::Location => has_token_in_path(text) || (name == NameClass::Password && !text.contains('/')),
        Shape::Setting => name == NameClass::Password && is_keyword_as_password(text),
        Shape::Number => name >= NameClass::Token && text.len() >= SHORTEST_PIN,
        Shape::Random if (has_rule || !context.claim.schema) && is_like_a_chosen_password(text) => true,
        Shape::Words if name == NameClass::Benign && is_stores_entry && is_login(text) => true,
        Shape::Uuid | Shape::Random if name == NameClass::Public => {
            has_rule && text.len() > LONGEST_ID && !is_like_an_id(&text.replace(':', "-"))
        }
        Shape::Uuid => has_rule || name >= NameClass::Neutral,
        Shape::Words if name == NameClass::Neutral => {
            text.len() >= SHORTEST_WORD
                && !names.ordinary.contains(text)
                && !names.is_region(text)
                && !text.split(',').all(|zone| names.names_a_region(zone))
                && !is_like_a_host(text)
        }
        Shape::Words => name > NameClass::Neutral,
        // A script is marked because of what went into it, or only because its attribute always is.
        Shape::Text if is_script(text, name) && !has_rule => !context.claim.schema && has_random_word(text, names),
        Shape::Text => has_rule || name >= NameClass::Topic || (name > NameClass::Public && text.contains('\n')),
        // A store's entry that is named as a setting may be a tag, a channel or a list of ids.
        Shape::Random if name == NameClass::Benign && is_stores_entry && has_no_key(text) => false,
        Shape::Random
            if name == NameClass::Benign
                && (is_like_an_id(text) || is_compound_name(text) || is_cloudformation_name(text)) =>
        {
            has_rule
        }
        Shape::Random if name == NameClass::Topic && is_like_an_id(text) && starts_with_a_word(text) => has_rule,
        Shape::Random if name <= NameClass::Topic && is_like_a_title(text) => has_rule,
        // A command or a list of names looks random as a whole.
        Shape::Random if name <= NameClass::Topic && text.contains([' ', ',']) => {
            has_rule || has_random_word(text, names)
        }
        Shape::Random if name <= NameClass::Neutral && is_like_a_host(text) => has_rule,
        Shape::Random => {
            has_rule || name >= NameClass::Topic || (!context.claim.schema && text.len() >= SHORTEST_RANDOM)
        }
    }
}

/// What is called the user may be all of `user:password`. An image's tag or a port has no capitals.
fn is_login(text: &str) -> bool {
    text.split_once(':').is_some_and(|(_, password)| mixes_cases_and_digits(password))
}

/// True for short ids in lower case and for words, with none of a password's signs.
fn has_no_key(text: &str) -> bool {
    let is_like_a_licence = text.contains(char::is_uppercase) && text.contains(char::is_numeric);
    let has_sign = text.contains(['!', '$', '%', '^', '&', '*', '?', ':']);
    !is_like_a_licence && !has_sign && !is_like_a_digest(text) && !has_key_among_code(text)
}

/// Clouds write ids and generated names in one case, and keep each part shorter than a key in hexadecimal.
fn is_like_an_id(text: &str) -> bool {
    text.split('-').all(|part| part.len() < SHORTEST_HEX_KEY)
        && text.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-')
}

fn starts_with_a_word(text: &str) -> bool {
    let is_word =
        |first: &str| first.len() >= SHORTEST_WORD && first.chars().all(char::is_alphabetic) && is_words(first);
    text.split_once('-').is_some_and(|(first, _)| is_word(first))
}

/// True for words with brackets or signs between them, such as `[prod] Orders & billing`.
fn is_like_a_title(text: &str) -> bool {
    text.contains(' ') && is_words(&text.replace(|character: char| character.is_ascii_punctuation(), " "))
}

/// True for three labels or more under any top-level domain, with or without a path.
fn is_like_a_host(text: &str) -> bool {
    let host = text.split('/').next().unwrap_or_default();
    let Some((subdomains, top_level)) = host.rsplit_once('.') else { return false };
    subdomains.contains('.')
        && top_level.bytes().all(|byte| byte.is_ascii_lowercase())
        && !text.contains(char::is_uppercase)
        && is_words(text.trim_matches(['*', '.']))
}

/// A generated password can start with `$`, as a variable does.
fn is_reference_by_chance(text: &str) -> bool {
    text.len() >= SHORTEST_RANDOM && !text.contains([':', '/', '_', '.', ' ']) && !text.ends_with(['}', ')'])
}

/// Someone may have chosen `default` as a password, but not `true` or `xxxxxx`.
fn is_keyword_as_password(text: &str) -> bool {
    text.len() >= SHORTEST_WORD && text.chars().all(char::is_alphabetic) && !text.starts_with(['x', 'X'])
}

/// True for commands, settings or a page, as opposed to a key or a list of codes, which has one word on each line.
fn is_script(text: &str, name: NameClass) -> bool {
    let has_lines_of_words = || text.contains('\n') && text.lines().any(|line| line.trim().contains([' ', '<']));
    let has_sections = || text.starts_with('[') && text.lines().next().is_some_and(|line| line.trim().ends_with(']'));
    text.starts_with("#!") || (name <= NameClass::Neutral && (has_lines_of_words() || has_sections()))
}

fn has_random_word(script: &str, names: &Vocabulary) -> bool {
    // What lies between the lines of some armour is a certificate: a private key would have been found already.
    let outside_armour =
        script.split("-----BEGIN").map(|piece| piece.split_once("-----END").map_or(piece, |(_, rest)| rest));
    let is_gap = |character: char| character.is_whitespace() || "=\"'".contains(character);
    let is_random = |word: &str| {
        word.len() >= SHORTEST_RANDOM_IN_SCRIPT
            && looks_generated(word)
            && has_key_among_code(word)
            && shape_of(word, names) == Shape::Random
    };
    // Code and markup look random as a whole, so only what stands between their punctuation counts.
    let words = outside_armour.flat_map(|text| text.split(is_gap)).filter(|word| is_random(word));
    words.flat_map(|word| word.split(CODE_PUNCTUATION)).any(is_random)
}

#[cfg(test)]
mod tests {
    use super::NameClass::{Benign, Credential, Neutral, Password, Public, Token};
    use super::Rating::{Harmless, Secret, Weak};
    use super::*;
    use crate::detect::claims::Claim;
    use crate::detect::classify::vocabulary;

    const MARK: Claim = Claim { marked: true, direct: true, ..Claim::NONE };
    const SCHEMA: Claim = Claim { schema: true, direct: true, ..Claim::NONE };

    fn rule(severity: &str) -> Claim {
        let text = format!("id = 'a'\ntype = 'a_b'\nattribute = 'c'\nseverity = '{severity}'");
        Claim { rule: Some(Box::leak(Box::new(toml::from_str(&text).unwrap()))), direct: true, ..Claim::NONE }
    }

    #[test]
    fn a_rule_vouches_for_more_than_a_mark_does() {
        let names = vocabulary();
        let uuid = "0b6f1c52-9d3e-4a87-b1c4-5e2f7a9d0c36";
        let generated = Claim { computed: true, ..rule("high") };
        let dismissed = Claim { schema: true, ..rule("none") };
        let in_marked_list = Claim { direct: false, ..MARK };
        for (claim, name, text, expected) in [
            (MARK, Neutral, "hunter2", Secret),
            (MARK, Neutral, "us-east-1", Harmless),
            (MARK, Neutral, "us-east-1a,us-east-1b", Harmless),
            (MARK, Neutral, "production", Harmless),
            (MARK, Neutral, "aws eks update-kubeconfig --region us-east-1 --name shop", Harmless),
            (MARK, Token, "The otter is in the garden", Secret),
            (rule("high"), Neutral, "The otter is in the garden", Secret),
            (MARK, Benign, "hunter2", Harmless),
            (MARK, Benign, "Summer24!", Secret),
            (MARK, Benign, "[EU][orders-api] Health check", Harmless),
            (MARK, Benign, "[EU] qWzRtYpLkJhGfDsA", Secret),
            (MARK, NameClass::Topic, "POSTGRES_USER=orders", Harmless),
            (MARK, Neutral, "POSTGRES_USER=qWzRtYpLkJhGfDsA", Secret),
            (MARK, Password, "POSTGRES_USER=orders", Secret),
            (in_marked_list, Neutral, "STORE_S3_BUCKET_NAME=media-files", Harmless),
            (in_marked_list, Neutral, "SPRING_SQL_INIT-MODE=always", Harmless),
            (in_marked_list, Neutral, "SPRING_PROFILES_ACTIVE=dev", Harmless),
            (in_marked_list, Neutral, "LANGUAGE=english", Harmless),
            (in_marked_list, Neutral, "SPRING_EXTRA=qWzRtYpLkJhGfDsA", Secret),
            (in_marked_list, Neutral, "DB_SENHA=Verao2031!", Secret),
            (in_marked_list, Neutral, "DB_SALASANA=Verao2031!", Secret),
            (in_marked_list, Neutral, "USER=bob;Tiger2031", Secret),
            (in_marked_list, Neutral, "ACCESS_CODE=482917", Secret),
            (in_marked_list, Neutral, "QW7ZRT4YPLK2JHGF====", Secret),
            (MARK, Benign, "orders-db-2031041012251938230000000a", Harmless),
            (MARK, Benign, "clusterUser_rg-shop01-staging-2_cluster-shop01-staging-2", Harmless),
            (MARK, Neutral, "clusterUser_rg-shop01-staging-2_cluster-shop01-staging-2", Secret),
            (MARK, Benign, "clusterUser_staging-cluster-q8Zr2LxV7mKd", Secret),
            (MARK, Benign, "shop-Balancer-1Q7ZRT4YPLK2J", Harmless),
            (MARK, Neutral, "shop-Balancer-1Q7ZRT4YPLK2J", Secret),
            (MARK, Benign, "Q7ZRT-4YPLK-2JHGF-DSA9X", Secret),
            (MARK, NameClass::Topic, "project-4f1c0d9b-e2a8-4c7f-9b1", Harmless),
            (MARK, NameClass::Topic, "q7zx2k-4f1c0d9b-e2a84c", Secret),
            (MARK, Benign, "orders-4f1c0d9be2a84c7f4f1c0d9be2a84c7f", Secret),
            (MARK, Neutral, "02:4f:1c:0d:9b:e2", Harmless),
            (MARK, Neutral, "fd00:4f1c::9be2/64", Harmless),
            (MARK, Neutral, "sg-04f1c0d9be2a84c7f", Harmless),
            (MARK, Neutral, "sk-04f1c0d9be2a84c7f", Secret),
            (MARK, Token, "Dec::2031", Secret),
            (MARK, Password, "default", Secret),
            (MARK, Password, "xxxxxxxx", Harmless),
            (MARK, Password, "$2a$10$abcdefghijklmnopqrstuv", Harmless),
            (MARK, Password, "ops@example.com", Secret),
            (MARK, Neutral, "ops@example.com", Harmless),
            (MARK, Token, "481516", Secret),
            (MARK, Neutral, "481516", Harmless),
            (MARK, Benign, uuid, Harmless),
            (rule("high"), Benign, uuid, Secret),
            (MARK, Benign, "qWzRtYpLkJhGfDsA", Secret),
            (SCHEMA, Benign, "qWzRtYpLkJhGfDsA", Harmless),
            (MARK, Neutral, "#!/bin/sh\nsystemctl restart app", Harmless),
            (MARK, Neutral, "#!/bin/sh\njoin qWzRtYpLkJhGfDsA", Secret),
            (MARK, Neutral, "#!/bin/sh\necho '<h1>Hello</h1>' >index.html", Harmless),
            (MARK, Neutral, "[web]\nweb1 ansible_host=10.0.0.4", Harmless),
            (MARK, Neutral, "otter-desk\nfalcon-lamp", Secret),
            (SCHEMA, Neutral, "#!/bin/sh\ndeploy qWzRtYpLkJhGfDsA", Harmless),
            (MARK, Public, "4f1c0d9be2a84c7f4f1c0d9be2a84c7f", Harmless),
            (rule("high"), Credential, "test", Harmless),
            (rule("high"), Password, "test", Secret),
            (rule("high"), Neutral, "#!/bin/sh\nsystemctl restart app", Secret),
            (rule("high"), Password, "${var.password}", Harmless),
            (rule("high"), Password, "$winterfalcon", Secret),
            (rule("high"), Password, "/Winter/2031", Secret),
            (rule("high"), Password, "data.Winter31", Secret),
            (SCHEMA, Password, "10.20.30", Secret),
            (SCHEMA, Credential, "Winter31@example.com", Secret),
            (SCHEMA, Credential, "/run/keys/app.pem", Harmless),
            (generated, Neutral, "4815162342", Secret),
            (generated, Neutral, "q7@example.io", Secret),
            (generated, Neutral, "${abc}", Secret),
            (generated, Neutral, "********", Harmless),
            (dismissed, Neutral, "qWzRtYpLkJhGfDsA", Harmless),
            (dismissed, Password, "qWzRtYpLkJhGfDsA", Secret),
            (Claim { direct: false, ..MARK }, Neutral, "hunter2", Harmless),
            (Claim { direct: false, ..rule("high") }, Neutral, "hunter2", Weak),
        ] {
            let context = Context { claim, ..Context::named(name) };
            assert_eq!(claimed_string(context, text, Contents::default(), names), expected, "{text} under {name:?}");
        }
    }

    #[test]
    fn a_document_is_rated_by_what_is_in_it() {
        let context = Context { claim: MARK, ..Context::named(Password) };
        let document = Contents { is_document: true, ..Contents::default() };
        for (contents, expected) in [
            (document, Harmless),
            (Contents { has_weak_value: true, ..document }, Weak),
            (Contents { has_secret: true, ..document }, Secret),
        ] {
            assert_eq!(claimed_string(context, "{\"a\": 1}", contents, vocabulary()), expected);
        }
    }

    #[test]
    fn a_number_needs_a_strong_name_and_four_digits() {
        for (name, text, expected) in [
            (Credential, "4815", Secret),
            (Credential, "481", Harmless),
            (Token, "4815", Harmless),
            (Password, "true", Harmless),
        ] {
            assert_eq!(claimed_scalar(Context { claim: MARK, ..Context::named(name) }, text), expected, "{text}");
        }
    }
}
