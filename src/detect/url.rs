//! The password in a URL. No URL parser helps here: templates put passwords in unescaped, and hosts in lists.

use super::shape;
use crate::codec::{Span, span_in};

const LONGEST_AUTHORITY: usize = 4096;

/// `at` is the offset of `://`.
pub fn password(text: &str, at: usize) -> Option<Span> {
    let rest = &text[at + 3..text.floor_char_boundary(at + LONGEST_AUTHORITY)];
    let end = rest.bytes().enumerate().position(|(index, byte)| {
        byte.is_ascii_whitespace() || byte == b'"' || rest.as_bytes()[index..].starts_with(b"://")
    });
    let url = &rest[..end.unwrap_or(rest.len())];
    let first_at = url.find('@')?;
    let authority = &url[..url[first_at..].find(['/', '?', ',', ';']).map_or(url.len(), |slash| first_at + slash)];
    let (login, host) = authority.rsplit_once('@')?;
    let token = ["", "x", "X", "x-oauth-basic", "api_token"]
        .iter()
        .find_map(|filler| login.strip_suffix(filler)?.strip_suffix(':'));
    if let Some(token) = token.filter(|token| token.len() >= 16 && !shape::is_words(token)) {
        return Some(span_in(text, token));
    }
    let Some((user, password)) = login.split_once(':') else {
        // A token can stand alone as the user. Thirty-two hexadecimal digits there are a public client key.
        let is_token = login.len() >= 20
            && login.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
            && !shape::is_words(login);
        return (is_token
            && login.len() != 32
            && !shape::is_uuid(login)
            && login.contains(char::is_uppercase) | !login.contains('-'))
        .then(|| span_in(text, login));
    };
    let after_port = password.trim_start_matches(|character: char| character.is_ascii_digit());
    let is_port = after_port.len() < password.len() && after_port.starts_with(['/', '?', ',', ';']);
    let is_path = user.contains(['/', '?', '[']) || (user.contains('@') && password.contains('/'));
    let is_example = user.starts_with("user") && ["pass", "password"].contains(&password);
    let is_login = !(is_path || is_example || is_port || host.starts_with("sha256:"));
    is_login.then(|| span_in(text, password))
}

#[cfg(test)]
mod tests {
    #[test]
    fn finds_only_passwords() {
        for (url, expected) in [
            ("postgres://app:p<a&s/s@db:5432/x?a=b@c", Some("p<a&s/s")),
            ("rediss://:pw@host", Some("pw")),
            ("https://4f1c0d9be2a84c7f:x-oauth-basic@host", Some("4f1c0d9be2a84c7f")),
            ("mysql://app@server:p@ss@host/db", Some("p@ss")),
            ("https://host:443/path?mail=a@example.com", None),
            ("ssh://git@host:22/repo", None),
            ("postgres://user:password@localhost", None),
            ("docker://image:tag@sha256:abc", None),
        ] {
            assert_eq!(super::password(url, url.find("://").unwrap()).map(|span| &url[span]), expected, "{url}");
        }
    }
}
