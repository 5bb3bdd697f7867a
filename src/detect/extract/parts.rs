//! The part of a credential that gives it away, where the rest only says whose it is or where it is used.

use super::logins;
use crate::detect::classify::{Setting, is_words, tokens_in_path};

/// The end of a generated password can be this short by chance, and would then match ordinary values.
const SHORTEST_PART: usize = 5;

/// The value of `NAME=value`, the password of `user:password`, or the tokens in a URL's path.
pub fn secret_parts(credential: &str) -> Vec<&str> {
    if credential.contains('\n') {
        return Vec::new();
    }
    let mut parts = Vec::new();
    let mut rest = credential;
    if let Some(setting) = Setting::parse(rest) {
        rest = setting.value;
        parts.push(rest);
    }
    if let Some(login) = logins::basic(rest).filter(|login| login.user.split('@').all(is_words)) {
        parts.push(login.password);
        parts.extend(login.password.rsplit_once('@').map(|(password, _host)| password));
    }
    parts.extend(tokens_in_path(rest));
    parts.retain(|part| part.len() >= SHORTEST_PART);
    parts
}

#[cfg(test)]
mod tests {
    #[test]
    fn finds_what_gives_a_credential_away() {
        for (credential, expected) in [
            ("ADMIN=Falcon24x", &["Falcon24x"][..]),
            ("ADMIN='app:Falcon24x'", &["app:Falcon24x", "Falcon24x"]),
            ("root:Falcon24x@10.0.0.4", &["Falcon24x@10.0.0.4", "Falcon24x"]),
            ("https://example.com/in/qWzRtYpLkJhGfDsA;v=2", &["qWzRtYpLkJhGfDsA"]),
            ("qWzRtYpL:kJhGfDsA", &[]),
            ("QW=ab", &[]),
        ] {
            assert_eq!(super::secret_parts(credential), expected, "{credential}");
        }
    }
}
