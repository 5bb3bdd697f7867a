//! The part of a credential that gives it away, where the rest only says whose it is or where it is used.

use super::machine_forms::is_address_or_id;
use super::shape::{Shape, shape_of, tokens_in_path};
use super::variables::Setting;
use super::words::{is_words, mixes_cases, mixes_cases_and_digits};
use crate::codec::{last_bytes, span_in};
use crate::rules::names::{NameClass, Vocabulary};

/// The end of a generated password can be this short by chance, and would then match ordinary values.
const SHORTEST_PART: usize = 5;
const SHORTEST_IN_ONE_CASE: usize = 9;

/// The value of `NAME=value`, the password of `user:password`, or the tokens in a URL's path.
/// People keep settings in secret stores too, so a part counts only if it is like no name, address or id.
pub fn secret_parts<'t>(credential: &'t str, names: &Vocabulary) -> Vec<&'t str> {
    if credential.contains('\n') {
        return Vec::new();
    }
    let mut parts = Vec::new();
    let mut rest = credential;
    if let Some(setting) = Setting::parse(credential.trim_start_matches("export ")) {
        rest = setting.value;
        if names.classify(setting.name) >= NameClass::Neutral {
            parts.push(rest);
        }
    }
    if let Some((user, password)) = rest.split_once(':')
        && user.split(['@', '\\']).all(is_words)
        && !password.starts_with("//")
    {
        parts.push(password);
        parts.extend(password.rsplit_once('@').map(|(password, _host)| password));
    }
    parts.retain(|part| part.len() >= SHORTEST_PART && is_like_a_secret(part, names));
    parts.extend(tokens_in_path(rest).filter(|token| mixes_cases(token) || !is_named_as_id(rest, token, names)));
    parts
}

/// True if the segment of `url` before `token` says what that is the id of, as in `zones/…`.
fn is_named_as_id(url: &str, token: &str, names: &Vocabulary) -> bool {
    const LONGEST_SEGMENT: usize = 64;
    let before = last_bytes(&url[..span_in(url, token).start], LONGEST_SEGMENT).trim_end_matches('/');
    before.rsplit('/').next().is_some_and(|collection| {
        names.classify(collection.strip_suffix('s').unwrap_or(collection)) < NameClass::Neutral
    })
}

fn is_like_a_secret(text: &str, names: &Vocabulary) -> bool {
    match shape_of(text, names) {
        // An image's tag may be the start of a commit.
        Shape::Random if text.len() < SHORTEST_IN_ONE_CASE && !text.contains(char::is_uppercase) => false,
        Shape::Random => !is_address_or_id(NameClass::Neutral, text, names),
        Shape::Words => mixes_cases_and_digits(text),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn finds_what_gives_a_credential_away() {
        let names = crate::detect::classify::vocabulary();
        for (credential, expected) in [
            ("ADMIN=Falcon24x", &["Falcon24x"][..]),
            ("export ADMIN='Falcon24'", &["Falcon24"]),
            ("CORP\\bob:Falcon24x", &["Falcon24x"]),
            ("root:Falcon24x@10.0.0.4", &["Falcon24x"]),
            ("https://example.com/in/qWzRtYpLkJhGfDsA;v=2", &["qWzRtYpLkJhGfDsA"]),
            ("https://example.com/zones/4f1c0d9be2a84c7f4f1c0d9be2a84c7f", &[]),
            ("qWzRtYpL:kJhGfDsA", &[]),
            ("DEBUG=false", &[]),
            ("ECS_CLUSTER=Orders4x7", &[]),
            ("TARGET=vpc-04f1c0d9be2a84c7f", &[]),
            ("grafana:grafana", &[]),
            ("mongo:27017", &[]),
            ("orders:9f3c2ab", &[]),
            ("https://example.com/v3/4f1c0d9be2a84c7f", &["4f1c0d9be2a84c7f"]),
        ] {
            assert_eq!(super::secret_parts(credential, names), expected, "{credential}");
        }
    }
}
