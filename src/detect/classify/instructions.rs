//! One line that tells a shell or a reader what to do. Terraform marks it if any marked name or address went into it.

use super::known_parts::is_setting_by_value;
use super::words::{has_key_among_code, is_like_a_chosen_password, is_words, is_words_without_digits};
use crate::rules::names::{NameClass, Vocabulary};

const SHELL_OPERATORS: [&str; 5] = ["&&", "||", "|", ">", ">>"];
/// A passphrase or a recovery phrase is a row of unrelated words.
const FEWEST_PROSE_WORDS: usize = 2;

/// True for a command or a sentence that is all plain words and settings.
pub fn is_instruction(text: &str, names: &Vocabulary) -> bool {
    if !text.contains(' ') || text.contains('\n') {
        return false;
    }
    let is_plain = |word: &str| {
        let word = word.trim_matches([',', '.', ':', ';', '"', '\'']);
        SHELL_OPERATORS.contains(&word) || is_words_without_digits(word) || is_setting_by_value(word, names)
    };
    let is_instruction =
        if is_command(text, names) { !has_password_option(text, names) } else { is_harmless_sentence(text, names) };
    is_instruction && text.split(' ').all(|word| is_plain(word) || is_user_at_host(word, names))
}

/// True for `kubectl get secret db -o yaml`, which an output may give in place of the password that it is named for.
pub fn is_command_that_fetches(text: &str, names: &Vocabulary) -> bool {
    let Some((program, arguments)) = text.split_once(' ') else { return false };
    let words = || arguments.split(' ');
    let fetches = |word: &str| word.split('-').next().is_some_and(|verb| names.fetching_verbs.contains(verb));
    // `--secret` and `--key` say which secret is to be fetched.
    let may_give_secret = |word: &str| {
        names.password_options.contains(word)
            || word.contains(['@', ':'])
            || word.split('=').any(|part| is_option(part) && names.classify(part) >= NameClass::Credential)
            || is_like_a_chosen_password(word)
    };
    program.bytes().all(|byte| byte.is_ascii_lowercase())
        && words().any(is_option)
        && words().any(fetches)
        && !words().any(may_give_secret)
        && !has_key_among_code(text)
}

/// True for `Hello, world!`. Only its first word tells such a sentence from a passphrase.
pub fn is_sample_text(text: &str, names: &Vocabulary) -> bool {
    let sentence = text.trim_end_matches(['.', '!', '?']);
    sentence.split_once([' ', ',']).is_some_and(|(first, _)| names.sample_openers.contains(first))
        && is_words_without_digits(sentence)
        && speaks_of_no_secret(sentence, names)
}

fn is_command(text: &str, names: &Vocabulary) -> bool {
    text.split(' ')
        .skip(1)
        .any(|word| is_option(word) || SHELL_OPERATORS.contains(&word) || is_user_at_host(word, names))
}

fn is_option(word: &str) -> bool {
    word.starts_with('-') && word.trim_start_matches('-').starts_with(char::is_alphabetic)
}

fn is_user_at_host(word: &str, names: &Vocabulary) -> bool {
    word.split_once('@').is_some_and(|(user, host)| {
        !user.contains(':') && is_words(user) && host.contains('.') && is_setting_by_value(host, names)
    })
}

/// Whatever follows `-p` or `--activationkey` may be the secret, unless it is a port.
fn has_password_option(command: &str, names: &Vocabulary) -> bool {
    let takes_secret = |word: &str| {
        names.password_options.contains(word) || (is_option(word) && names.classify(word) > NameClass::Neutral)
    };
    let mut pairs = command.split(' ').zip(command.split(' ').skip(1));
    pairs.any(|(option, argument)| takes_secret(option) && argument.parse::<u16>().is_err())
}

fn is_harmless_sentence(text: &str, names: &Vocabulary) -> bool {
    let is_prose = |word: &&str| names.prose.contains(word.to_ascii_lowercase().as_str());
    text.starts_with(char::is_uppercase)
        && text.split(' ').filter(is_prose).count() >= FEWEST_PROSE_WORDS
        && speaks_of_no_secret(text, names)
}

/// A sentence that speaks of a password may go on to give it.
fn speaks_of_no_secret(text: &str, names: &Vocabulary) -> bool {
    text.split(' ').all(|word| names.classify(word) <= NameClass::Neutral)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::detect::classify::vocabulary;

    #[test]
    fn tells_an_instruction_from_a_line_that_may_hold_a_secret() {
        let names = vocabulary();
        for text in [
            "az aks get-credentials --resource-group shop-rg --name shop",
            "sudo apt-get update; sudo apt-get install -y nginx",
            "echo 'It works' > ./status.txt",
            "ssh ec2-user@203.0.113.7",
            "ssh -p 22 -i web.pem ubuntu@203.0.113.7",
            "Your network has the id vpc-04f1c0d9be2a84c7f.",
        ] {
            assert!(is_instruction(text, names), "{text}");
        }
        for text in [
            "deploy --with hunter2",
            "docker login -u ci -p 4821-3975-1102-9983",
            "register --activationkey ABCD-EFGH-IJKL-MNOP",
            "deploy --with qWzRtYpLkJhGfDsA",
            "connect -t app:swordfish@db.example.com",
            "The password of the admin is swordfish",
            "The code for the door is 481516",
            "otter will desk this falcon lamp enter river stone",
        ] {
            assert!(!is_instruction(text, names), "{text}");
        }
    }
}
