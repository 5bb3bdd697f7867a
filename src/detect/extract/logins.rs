//! Logins that are written as `user:password`.

use crate::codec::last_bytes;
use crate::rules::names::Vocabulary;

const LONGEST_SYSTEM_USER: usize = 32;
/// A user can be an e-mail address or `DOMAIN\name`.
const LONGEST_BASIC_USER: usize = 80;
const BASIC_SCHEME: &[u8; 6] = b"basic ";

pub struct Login<'t> {
    pub user: &'t str,
    pub password: &'t str,
}

/// How one argument of a command holds a password.
#[derive(Clone, Copy)]
pub enum LoginForm {
    /// `user:password`, after an option such as `--user`.
    UserAndPassword,
    /// `-pPASSWORD`
    GluedOption,
}

impl LoginForm {
    pub fn password(self, argument: &str) -> Option<&str> {
        match self {
            Self::UserAndPassword => Some(basic(argument)?.password),
            Self::GluedOption => {
                // Go's programs write long options, such as `-project=x`, with one hyphen.
                let is_option =
                    |(name, _): (&str, &str)| !name.contains(char::is_uppercase) && is_made_of(name, b"-_.");
                argument.strip_prefix("-p").filter(|rest| !rest.split_once('=').is_some_and(is_option))
            }
        }
    }
}

/// The login that all of `text` is, as Basic authentication and Docker's `auth` encode one.
pub fn basic(text: &str) -> Option<Login<'_>> {
    let (user, password) = text.split_once(':')?;
    let is_user = user.len() <= LONGEST_BASIC_USER && is_made_of(user, b"-_.@$+\\");
    let is_yaml_or_url = password.starts_with([' ', '\n', '\r']) || password.starts_with("//");
    (is_user && !is_yaml_or_url).then_some(Login { user, password })
}

/// True if the text before `offset` ends in the `Basic` of an `Authorization` header.
pub fn follows_basic(text: &str, offset: usize) -> bool {
    text.as_bytes()[..offset].last_chunk::<6>().is_some_and(|word| word.eq_ignore_ascii_case(BASIC_SCHEME))
}

/// The passwords, if every line of `text` is a login, as in cloud-init's `chpasswd`.
pub fn passwords_of_lines(text: &str) -> Option<Vec<&str>> {
    let password = |line| {
        let (user, password) = str::trim(line).split_once(':')?;
        let is_user = user.len() <= LONGEST_SYSTEM_USER && user != "arn" && is_made_of(user, b"-_");
        (is_user && !password.contains([' ', ':', '/'])).then_some(password)
    };
    text.lines().map(password).collect()
}

/// The passwords in a here-document that follows `before`, if that ends in a command that reads logins.
pub fn passwords_of_input<'t>(before: &str, input: &'t str, names: &Vocabulary) -> Vec<&'t str> {
    const LONGEST_COMMAND: usize = 200;
    let line = last_bytes(before, LONGEST_COMMAND).lines().next_back().unwrap_or_default();
    let command = line.split([';', '&']).find(|command| command.contains("<<")).unwrap_or_default();
    let mut words = command.split(|character: char| !character.is_alphanumeric());
    if !words.any(|word| names.login_readers.contains(word)) {
        return Vec::new();
    }
    // The user may be a variable, and the password is all the rest of its line.
    input.lines().filter_map(|line| Some(line.split_once(':')?.1)).collect()
}

fn is_made_of(name: &str, punctuation: &[u8]) -> bool {
    name.bytes().all(|byte| byte.is_ascii_alphanumeric() || punctuation.contains(&byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_logins_from_other_text_with_a_colon() {
        assert_eq!(basic("ops@example.com:a:b").unwrap().password, "a:b");
        assert!(basic("https://example.com").is_none() && basic("name: value").is_none());
        assert_eq!(passwords_of_lines("root:one\n  app:two\n").unwrap(), ["one", "two"]);
        assert!(passwords_of_lines("root:one\nsome prose").is_none());
    }
}
