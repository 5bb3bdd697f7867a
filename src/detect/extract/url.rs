//! The password in a URL. No URL parser helps here, because templates put passwords in unescaped, and hosts in lists.

use crate::codec::{Span, span_in};
use crate::detect::classify::{is_mixed_case_key, is_uuid, is_words};

const LONGEST_AUTHORITY: usize = 4096;
/// What stands as the password when the user is a token.
const FILLER_PASSWORDS: [&str; 5] = ["", "x", "X", "x-oauth-basic", "api_token"];
const SHORTEST_TOKEN_WITH_FILLER: usize = 16;
const SHORTEST_TOKEN_ALONE: usize = 20;
/// An error tracker's DSN has a public key of this length as its user, and ends in the number of a project.
const CLIENT_KEY_LENGTH: usize = 32;
const AUTHORITY_ENDS: [char; 4] = ['/', '?', ',', ';'];

/// The secret in the URL whose `://` is at `at`.
pub fn password(text: &str, at: usize) -> Option<Span> {
    let url = until_url_ends(&text[at + "://".len()..text.floor_char_boundary(at + LONGEST_AUTHORITY)]);
    let first_at_sign = url.find('@')?;
    let authority_end = url[first_at_sign..].find(AUTHORITY_ENDS).map_or(url.len(), |end| first_at_sign + end);
    let (login, host) = url[..authority_end].rsplit_once('@')?;

    let before_filler = FILLER_PASSWORDS.iter().find_map(|filler| login.strip_suffix(filler)?.strip_suffix(':'));
    let is_web = text[..at].ends_with("http") || text[..at].ends_with("https");
    let secret = match (before_filler, login.split_once(':')) {
        (Some(token), _) if token.len() >= SHORTEST_TOKEN_WITH_FILLER && !is_words(token) => token,
        (Some(token), _) if token.contains("${") => return None,
        (_, Some((user, password))) if is_login(user, password, host) => password,
        (_, None) if is_token(login) && !(is_web && is_trackers_dsn(login, &url[authority_end..])) => login,
        _ => return None,
    };
    Some(span_in(text, secret))
}

/// `rest` up to a space, a quote or the next URL.
fn until_url_ends(rest: &str) -> &str {
    let bytes = rest.as_bytes();
    let ends_url =
        |&at: &usize| bytes[at].is_ascii_whitespace() || bytes[at] == b'"' || bytes[at..].starts_with(b"://");
    &rest[..(0..bytes.len()).find(ends_url).unwrap_or(rest.len())]
}

/// True if a user with no password is a token rather than a name or an id.
fn is_token(user: &str) -> bool {
    (user.len() >= SHORTEST_TOKEN_ALONE || is_mixed_case_key(user))
        && user.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        && (user.contains(char::is_uppercase) || !user.contains('-'))
        && !is_words(user)
        && !is_uuid(user)
}

fn is_trackers_dsn(user: &str, path: &str) -> bool {
    let names_a_project = |folder: &str| folder.starts_with(|first: char| first.is_ascii_digit());
    user.len() == CLIENT_KEY_LENGTH && (!path.contains(char::is_alphabetic) || path.split('/').any(names_a_project))
}

/// False where the colon and the at sign belong to a port, a path, an image's digest or an example.
fn is_login(user: &str, password: &str, host: &str) -> bool {
    let after_digits = password.trim_start_matches(|character: char| character.is_ascii_digit());
    let is_port = after_digits.len() < password.len() && after_digits.starts_with(AUTHORITY_ENDS);
    let is_path = user.contains(['/', '?', '[']) || (user.contains('@') && password.contains('/'));
    let is_example = user.starts_with("user") && ["pass", "password"].contains(&password);
    !(is_port || is_path || is_example || host.starts_with("sha256:"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn finds_only_passwords() {
        for (url, expected) in [
            ("postgres://app:p<a&s/s@db:5432/x?a=b@c", Some("p<a&s/s")),
            ("rediss://:pw@host", Some("pw")),
            ("https://4f1c0d9be2a84c7f:x-oauth-basic@host", Some("4f1c0d9be2a84c7f")),
            ("redis://qWzRtYpLkJhGfDsA@host:6379", Some("qWzRtYpLkJhGfDsA")),
            ("https://4f1c0d9be2a84c7f4f1c0d9be2a84c7f@host/team/app.git", Some("4f1c0d9be2a84c7f4f1c0d9be2a84c7f")),
            ("https://4f1c0d9be2a84c7f4f1c0d9be2a84c7f@host/4815", None),
            ("redis://4f1c0d9be2a84c7f4f1c0d9be2a84c7f@host:6379/0", Some("4f1c0d9be2a84c7f4f1c0d9be2a84c7f")),
            ("https://ContosoRetailGroup@host/team/_git/app", None),
            ("mysql://app@server:p@ss@host/db", Some("p@ss")),
            ("https://host:443/path?mail=a@example.com", None),
            ("https://${token}:x-oauth-basic@host", None),
            ("ssh://git@host:22/repo", None),
            ("postgres://user:password@localhost", None),
            ("docker://image:tag@sha256:abc", None),
        ] {
            assert_eq!(super::password(url, url.find("://").unwrap()).map(|span| &url[span]), expected, "{url}");
        }
    }
}
