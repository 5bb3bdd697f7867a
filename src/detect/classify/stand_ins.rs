//! Text that stands where a credential would, and is none: masks, dummies, labels, patterns and algorithms.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::shape::has_token_in_path;
use super::words::{has_key_among_code, is_words, is_words_without_digits, looks_like_a_key, words_between};
use crate::codec::Span;
use crate::rules::names::{NameClass, Vocabulary};

const MASKS: [&str; 4] = ["****", "•••", "xxxxxxxx", "XXXXXXXX"];
/// An API shows a vendor's prefix and the last few characters of a masked key, and no more than this in all.
const MOST_SHOWN: usize = 16;
/// After `...`, it shows no more than this.
const LONGEST_SHOWN_END: usize = 6;
const LONGEST_STAND_IN: usize = 200;
const MOST_DIGITS_IN_DUMMY: usize = 4;
/// Shorter parts of algorithms' names, such as `rs` and `p`, also occur in a row by chance.
const SHORTEST_TELLING_PART: usize = 3;

/// A regular expression that is all classes, groups and repetition, with no literal text to be a password.
/// A slash ends it, and after `.*` so does any other sign that people give `sed` in place of one.
static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?x-u)
          ^ (?: \\+. | \[ [^\]]* \]? | \{ \d+ ,? \d* \} | \(\? P? < \w+ > | [.*+?()|^$:"'%&=\]] )+ (?:/.*)? $
        | ^ \.\* \$? [|\#@~] [\w.-]+ (?: [=:] | $ )"#;
    Regex::new(pattern).expect("the pattern is valid")
});

/// True for a key as an API returns it, such as `****9f3c` or `sk-...9f3c`.
pub fn is_masked(text: &str) -> bool {
    let has_repeat = || text.as_bytes().windows(3).any(|three| three[0] == three[1] && three[1] == three[2]);
    if text.len() > LONGEST_STAND_IN || (text.is_ascii() && !has_repeat()) {
        return false;
    }
    let is_cut = text.split_once("...").is_some_and(|(start, end)| {
        (start.is_empty() || start.ends_with(['-', '_'])) && end.len() <= LONGEST_SHOWN_END
    });
    let shown = || text.chars().filter(|shown| shown.is_alphanumeric() && !matches!(shown, 'x' | 'X')).count();
    (is_cut || MASKS.iter().any(|mask| text.contains(mask))) && shown() <= MOST_SHOWN
}

/// True for `*REDACTED*`, `***REMOVED***` or `REDACTED_PASSWORD`.
pub fn is_struck_out(text: &str, names: &Vocabulary) -> bool {
    const LONGEST: usize = 40;
    // Every such word is a participle, and looking for its ending first spares most values the rest.
    if text.len() > LONGEST || !(text.contains("ED") || text.contains("ed")) || text.contains(char::is_numeric) {
        return false;
    }
    let lower_case = text.to_ascii_lowercase();
    let words = || lower_case.split(|character: char| !character.is_alphabetic()).filter(|word| !word.is_empty());
    words().count() <= 2 && words().any(|word| names.struck_out.contains(word))
}

/// True for `Name=value;Name=value` in which the key is masked, yet to be filled in, or left out in favour of an identity.
pub fn is_keyless_connection_string(text: &str, names: &Vocabulary) -> bool {
    let is_harmless = |setting: &str| {
        let Some((name, value)) = setting.split_once('=') else { return false };
        let is_name = name.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b' ');
        let is_keyless = match names.classify(name) {
            NameClass::Public | NameClass::Benign => !has_token_in_path(value),
            NameClass::Topic | NameClass::Neutral => !looks_like_a_key(value),
            _ => {
                value.trim_matches('*').is_empty()
                    || words_between(value, ["<", ">"]).is_some()
                    || is_placeholder(value, names)
            }
        };
        is_name && is_keyless
    };
    let settings = text.trim_end_matches(';');
    // With fewer than three settings, it could be a generated password.
    settings.matches(';').count() >= 2 && settings.split(';').all(is_harmless)
}

/// True for `test`, `mock_secret_key` or `your-api-key`.
pub fn is_dummy(text: &str, names: &Vocabulary) -> bool {
    is_made_of_dummy_words(text, names) || is_example_key(text, names)
}

/// True for `sk_test_ShopExampleKey123456789`, which has a vendor's prefix and is long enough to pass a check.
pub fn is_example_key(text: &str, names: &Vocabulary) -> bool {
    let words = text.strip_suffix("123456789").or(text.strip_suffix("1234567890"));
    words.is_some_and(|words| {
        words.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
            && names.spaced(words).split(' ').any(|word| names.dummy_markers.contains(word))
            && !has_key_among_code(&words.replace(char::is_numeric, ""))
    })
}

fn is_made_of_dummy_words(text: &str, names: &Vocabulary) -> bool {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_ ".contains(&byte));
    if !is_plain || text.len() > LONGEST_STAND_IN || text.matches(char::is_numeric).count() > MOST_DIGITS_IN_DUMMY {
        return false;
    }
    let spaced = names.spaced(text);
    let words = || spaced.split_ascii_whitespace();
    let is_all_dummy = words().all(|word| names.dummy.contains(word) || names.dummy_nouns.contains(word));
    // `yourApiKey` has no separators, so it must also say what it stands for.
    let is_camel_case_blank = || {
        words().next().is_some_and(|first| names.placeholder.contains(first))
            && names.classify(text) > NameClass::Neutral
            && is_words_without_digits(text)
    };
    (is_all_dummy && words().any(|word| names.dummy.contains(word)))
        || is_placeholder(text, names)
        || is_camel_case_blank()
}

/// True for plain words that ask to be replaced, such as `your-password-here` or `CHANGE_ME`.
pub fn is_placeholder(text: &str, names: &Vocabulary) -> bool {
    const SEPARATORS: [char; 4] = ['-', '_', ' ', '.'];
    /// Only a long instruction has digits, as in `CHANGE_ME_TO_32_CHARS`. `Change-me-2031` is someone's password.
    const FEWEST_WORDS_WITH_DIGITS: usize = 5;
    let mut words = text.split(SEPARATORS);
    let asks =
        |word: Option<&str>| word.is_some_and(|word| names.placeholder.contains(word.to_ascii_lowercase().as_str()));
    let starts_with_one_of = |phrases: &[&str]| {
        let spaced = text.to_ascii_lowercase().replace(SEPARATORS, " ");
        phrases.iter().any(|start| spaced.starts_with(start))
    };
    let is_long_order = || {
        starts_with_one_of(&names.placeholder_orders)
            && text.split(SEPARATORS).count() >= FEWEST_WORDS_WITH_DIGITS
            && is_words(text)
    };
    text.chars().all(|character| character.is_ascii_alphanumeric() || SEPARATORS.contains(&character))
        && text.matches('.').count() <= 1
        && (asks(words.next()) || asks(words.next_back()) || starts_with_one_of(&names.placeholder_starts))
        && (!text.contains(char::is_numeric) || is_long_order())
}

/// True if what reads as an assignment of the text at `value` is a public key such as `nodekey:…`, or a default
/// that a program ships in a comment, such as `#password: "changeme"`.
pub fn assigns_nothing(text: &str, value: Span, is_commented: bool, names: &Vocabulary) -> bool {
    names.public.of(text).any(|prefix| prefix.len() == value.start)
        || (is_commented && names.common.contains(text[value].to_ascii_lowercase().as_str()))
}

/// True for what a form shows beside a password field, in any of several languages.
pub fn is_label(text: &str, names: &Vocabulary) -> bool {
    if text.len() > LONGEST_STAND_IN {
        return false;
    }
    let lower_case = text.trim_end_matches([':', '?', '*', '：', ' ']).to_lowercase();
    let is_prose =
        !lower_case.contains(|character: char| character.is_ascii_digit() || "!@#$%^&*_=+".contains(character));
    let is_phrase = lower_case.contains(' ') || !lower_case.is_ascii();
    // `password` in lower case is what people choose as one.
    text != "password"
        && is_prose
        && names.labels.iter().any(|label| *label == lower_case || (is_phrase && lower_case.contains(label.as_str())))
}

/// True for what a search puts after `password=`, such as `\S+` or `([^&]*)`.
pub fn is_search_pattern(text: &str) -> bool {
    // Looking at the first character spares most states the cost of compiling the expression.
    text.starts_with(['\\', '[', '(', '.', '*', '%', '^', '"', '\''])
        && text.contains(['*', '+', '{', '%', '\\', '^'])
        && PATTERN.is_match(text.as_bytes())
}

/// True for `SHA256withRSA` or `ECDHE-RSA-AES128-GCM-SHA256`.
pub fn is_algorithm(text: &str, names: &Vocabulary) -> bool {
    let mut rest = text;
    let mut has_telling_part = false;
    loop {
        rest = rest.trim_start_matches(|character: char| character.is_ascii_digit() || "-_/:+,".contains(character));
        let Some(first) = rest.bytes().next() else { return has_telling_part };
        let starts_rest = |part: &&String| rest.get(..part.len()).is_some_and(|start| start.eq_ignore_ascii_case(part));
        let Some(part) = names.algorithms.starting_with(first.to_ascii_lowercase()).iter().find(starts_rest) else {
            return false;
        };
        has_telling_part |= part.len() >= SHORTEST_TELLING_PART;
        rest = &rest[part.len()..];
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::detect::classify::vocabulary;

    #[track_caller]
    fn assert_tells(test: impl Fn(&str) -> bool, stand_ins: &str, secrets: &str) {
        for text in stand_ins.split('¦') {
            assert!(test(text), "{text}");
        }
        for text in secrets.split('¦') {
            assert!(!test(text), "{text}");
        }
    }

    #[test]
    fn tells_each_kind_of_stand_in_from_a_password_that_resembles_it() {
        let names = vocabulary();
        assert_tells(
            is_masked,
            "********9f3c¦sk-...9f3c¦••••ab12¦abcd****wxyz",
            "q7**Zx#2k¦Wait...1¦qWzRtYpLk****JhGfDsA91",
        );
        assert_tells(
            |text| is_dummy(text, names),
            "test¦mock_secret_key¦FOOBARSECRET¦your-api-key¦yourStorageAccountKey",
            "secret¦test-4815162342¦YourFalconWinter¦yourKey4Falcon",
        );
        assert_tells(
            |text| is_placeholder(text, names),
            "CHANGE_ME¦db-password-here¦TO_BE_SET¦your.password¦CHANGE_ME_N8N_KEY_MIN32",
            "changeme¦change-me-2031¦here-comes-the-sun-42¦change-me-to-this-q8Zr2LxV7mKd¦your-Pass-2031¦your.secret.garden",
        );
        assert_tells(
            |text| is_label(text, names),
            "Password¦Mot de passe¦Neues Passwort:¦新しいパスワード",
            "password¦Passwort1¦MyPassword",
        );
        assert_tells(
            is_search_pattern,
            r"\S+¦([^&]*)¦.*¦[A-Za-z0-9]{8,}¦\1¦.*$|db_password=",
            r".*q7Zx¦.*#q7!Zx¦(k3)Lq+9x¦\Sq7Zx+",
        );
        assert_tells(
            |text| is_algorithm(text, names),
            "SHA256withRSA¦ECDHE-RSA-AES128-GCM-SHA256¦RSAES_OAEP_SHA_1",
            "aes4Falcon¦r4p2k9x1",
        );
    }
}
