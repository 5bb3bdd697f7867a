//! Tells text that a person would write from text that a program would generate.

const SEPARATORS: [char; 7] = ['-', '_', '.', '/', ':', ' ', ','];
pub const CODE_PUNCTUATION: [char; 16] =
    ['<', '>', '(', ')', '{', '}', '[', ']', '$', '|', ';', ',', '\\', '=', '"', '`'];
/// A code or an abbreviation, such as `t3` or `HTTPS`, need not be pronounceable.
const LONGEST_CODE: usize = 5;
/// With more codes than this, the text is a licence key or the like.
const MOST_CODES: usize = 2;
const MOST_DIGITS_IN_WORD: usize = 2;
const LONGEST_WORD: usize = 48;
/// From this length on, at least a quarter of a word's letters are vowels.
const SHORTEST_WITH_VOWEL_SHARE: usize = 12;
const MOST_CONSONANTS_IN_WORD: usize = 5;
const MOST_CONSONANTS_IN_HUMP: usize = 4;
/// From this many humps on, they must be of some length on average. Random letters make many short ones.
const FEWEST_HUMPS_TO_AVERAGE: usize = 4;
const SHORTEST_AVERAGE_HUMP: f64 = 3.5;
/// One abbreviation is allowed, and one more for each this many humps.
const HUMPS_PER_ABBREVIATION: usize = 6;
/// A name with a random suffix is a name if at least this percentage of it is words.
const SLUG_PERCENT_WORDS: usize = 40;
const SHORTEST_LOWER_CASE_WORD: usize = 4;
const SHORTEST_MIXED_RUN: usize = 6;
const SHORTEST_PLAIN_RUN: usize = 20;
/// SHA-1, as a commit is named, and SHA-256, in hexadecimal.
const DIGEST_LENGTHS: [usize; 2] = [40, 64];

/// True if `text` mixes cases, or letters and digits, in one unbroken run.
pub fn looks_generated(text: &str) -> bool {
    let has = |test: fn(&u8) -> bool| text.as_bytes().iter().any(test);
    let mixes_cases = has(u8::is_ascii_uppercase) && has(u8::is_ascii_lowercase);
    (mixes_cases || (has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic)))
        && !text.contains(char::is_whitespace)
        && !text.contains("::")
}

/// True if `text` is more than a name with digits in it: it mixes cases, or is one long run that is no common digest.
pub fn looks_like_a_key(text: &str) -> bool {
    !is_like_a_digest(text) && text.split(SEPARATORS).any(is_key_run)
}

/// The same for a piece of code or of settings, in which signs stand between identifiers and amounts.
pub fn has_key_among_code(text: &str) -> bool {
    /// An amount such as `1024Mi` has fewer.
    const FEWEST_LETTERS: usize = 4;
    let is_key = |run: &str| {
        is_key_run(run) && run.matches(char::is_alphabetic).count() >= FEWEST_LETTERS && !is_identifier(run)
    };
    // A password has signs in it too, and may have no long run between them.
    let has_word = text.split(|character: char| !character.is_alphanumeric()).any(is_lower_case_word);
    if !has_word && text.contains(CODE_PUNCTUATION) && is_scrambled(text) {
        return true;
    }
    !is_like_a_digest(text) && text.split(CODE_PUNCTUATION).flat_map(|piece| piece.split(SEPARATORS)).any(is_key)
}

fn is_lower_case_word(run: &str) -> bool {
    run.len() >= SHORTEST_LOWER_CASE_WORD && run.chars().all(char::is_lowercase) && is_word(run)
}

fn is_key_run(run: &str) -> bool {
    run.len() >= if mixes_cases(run) { SHORTEST_MIXED_RUN } else { SHORTEST_PLAIN_RUN } && !is_words(run)
}

/// True for camel case with short words or capitals in it, such as `dateTimeAsIso` or `LimitNOFILE`.
fn is_identifier(text: &str) -> bool {
    const SHORTEST_AVERAGE: usize = 3;
    let is_syllables = |hump: &&str| {
        hump.len() > 1 && hump.contains(is_vowel) && hump.split(is_vowel).all(|run| run.len() < MOST_CONSONANTS_IN_HUMP)
    };
    let Some(humps) = humps(text).filter(|_| text.chars().all(char::is_alphabetic)) else { return false };
    text.len() >= humps.len() * SHORTEST_AVERAGE && humps.iter().all(is_syllables)
}

/// True for a key that cannot be an id or a host name, which are written in one case.
pub fn is_mixed_case_key(text: &str) -> bool {
    // A shorter one may be a person's initials and name.
    const SHORTEST: usize = 14;
    text.len() >= SHORTEST && mixes_cases(text) && looks_like_a_key(text)
}

/// True for a generated password with signs in it. Code and patterns have the same signs, but have words between them.
pub fn is_scrambled(text: &str) -> bool {
    const LENGTHS: std::ops::RangeInclusive<usize> = 12..=128;
    /// Random text starts a new word, number or run of signs at about 60% of its characters, and code at about 30%.
    const PERCENT_STARTS: usize = 45;
    if !LENGTHS.contains(&text.len()) || text.contains([' ', '\n', '"', '\'', '\\']) || !mixes_cases(text) {
        return false;
    }
    let is_balanced = |[open, close]: [char; 2]| text.matches(open).count() == text.matches(close).count();
    let is_plain_code =
        text.trim_start_matches('$').bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.,:()[]".contains(&byte))
            && [['(', ')'], ['[', ']']].into_iter().all(is_balanced);
    let has_range = ["a-z", "A-Z", "0-9"].iter().any(|range| text.contains(range));
    let starts = text.as_bytes().array_windows().filter(|&&[previous, byte]| !continues(previous, byte)).count();
    // A remark in brackets, such as `(GPL-2.0-or-later`, has many short parts too.
    let is_aside = || text.strip_prefix('(').is_some_and(|rest| rest.matches('-').count() >= 2 && is_words(rest));
    !is_plain_code && !has_range && !is_aside() && starts * 100 >= text.len() * PERCENT_STARTS
}

/// True if `byte` belongs to the same word, number or run of signs as the one before it.
fn continues(previous: u8, byte: u8) -> bool {
    match byte {
        b'a'..=b'z' => previous.is_ascii_alphabetic(),
        b'A'..=b'Z' => previous.is_ascii_uppercase(),
        b'0'..=b'9' => previous.is_ascii_digit(),
        _ => !previous.is_ascii_alphanumeric(),
    }
}

/// True for what a rule on passwords makes people choose, such as `Summer24!`. No name, id or host has such signs.
pub fn is_like_a_chosen_password(text: &str) -> bool {
    const SHORTEST: usize = 8;
    let is_sign = |character: char| "!#$%^&*?".contains(character);
    text.len() >= SHORTEST
        && text
            .chars()
            .all(|character| character.is_ascii_alphanumeric() || is_sign(character) || "@-_".contains(character))
        && text.trim_start_matches(['#', '$']).contains(is_sign)
        && mixes_cases_and_digits(text)
}

/// True for `Falcon24`. Names, tags and ids are written in one case, or have no digits.
pub fn mixes_cases_and_digits(text: &str) -> bool {
    mixes_cases(text) && text.contains(char::is_numeric)
}

pub fn mixes_cases(text: &str) -> bool {
    text.contains(char::is_uppercase) && text.contains(char::is_lowercase)
}

/// True for words that may end in digits and signs, such as `testPassword123!`.
pub fn is_like_an_example(text: &str) -> bool {
    let words = text.trim_end_matches(|character: char| !character.is_alphabetic());
    !words.is_empty() && is_words(words)
}

pub fn is_like_a_digest(text: &str) -> bool {
    DIGEST_LENGTHS.contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// True for SHA-1 or SHA-512 in base64. Many keys look the same, so only a provider's known habit makes it a digest.
pub fn is_like_a_digest_in_base64(text: &str) -> bool {
    const LENGTHS: [usize; 2] = [28, 88];
    LENGTHS.contains(&text.len()) && text.ends_with('=')
}

/// True for words, numbers and a few short codes, with separators between them.
pub fn is_words(text: &str) -> bool {
    let mut codes = 0;
    for segment in text.split(SEPARATORS) {
        let letters = segment.trim_matches(|character: char| character.is_ascii_digit());
        if letters.is_empty() {
            continue;
        }
        let is_word = is_word(letters);
        let is_code = segment.len() <= LONGEST_CODE && segment.bytes().all(|byte| byte.is_ascii_alphanumeric());
        let has_few_digits = segment.bytes().filter(u8::is_ascii_digit).count() <= MOST_DIGITS_IN_WORD;
        if !(is_code || (is_word && has_few_digits)) {
            return false;
        }
        if !is_word || letters.len() < segment.len() {
            codes += 1;
        }
    }
    codes <= MOST_CODES
}

/// Digits are what people add to words to make a password of them.
pub fn is_words_without_digits(text: &str) -> bool {
    !text.contains(char::is_numeric) && is_words(text)
}

/// The words that `text` has between `open` and `close`, if it is nothing more, as `<your-token>` is.
pub fn words_between<'t>(text: &'t str, [open, close]: [&str; 2]) -> Option<&'t str> {
    text.strip_prefix(open)?.strip_suffix(close).filter(|inside| is_words(inside))
}

/// True for a lower-case name with a random suffix, such as `app-logs-3f9a1c`.
pub fn is_slug(text: &str) -> bool {
    if !text.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"-_./:".contains(&byte)) {
        return false;
    }
    let has_digit = |segment: &str| segment.bytes().any(|byte| byte.is_ascii_digit());
    let words = text.split(SEPARATORS).filter(|segment| !has_digit(segment) && is_word(segment));
    words.map(str::len).sum::<usize>() * 100 >= text.len() * SLUG_PERCENT_WORDS
}

/// True for a name that is put together from other names, such as `clusterUser_rg-shop01-dev-2_aks-shop01-dev-2`.
pub fn is_compound_name(text: &str) -> bool {
    const FEWEST_PARTS: usize = 4;
    let parts = || text.split(SEPARATORS);
    let letters = parts().map(|part| part.trim_end_matches(|character: char| character.is_ascii_digit()));
    let words = letters.filter(|letters| is_word(letters) && is_identifier(letters));
    parts().count() >= FEWEST_PARTS
        && parts().all(|part| part.chars().all(char::is_alphanumeric) && !is_key_run(part))
        && words.map(str::len).sum::<usize>() * 100 >= text.len() * SLUG_PERCENT_WORDS
}

/// True for letters that can be pronounced, in one case or in camel case.
fn is_word(text: &str) -> bool {
    if text.len() > LONGEST_WORD {
        return false;
    }
    let Some(humps) = humps(text) else { return false };
    let has_long_humps =
        humps.len() < FEWEST_HUMPS_TO_AVERAGE || text.len() as f64 >= humps.len() as f64 * SHORTEST_AVERAGE_HUMP;
    let has_vowels = text.len() < SHORTEST_WITH_VOWEL_SHARE || text.matches(is_vowel).count() * 4 >= text.len();
    let mut abbreviations = 0;
    for hump in humps.iter().filter(|hump| !is_pronounceable(hump, humps.len() == 1)) {
        if hump.len() > LONGEST_CODE {
            return false;
        }
        abbreviations += 1;
    }
    has_long_humps && has_vowels && abbreviations <= 1 + humps.len() / HUMPS_PER_ABBREVIATION
}

/// Splits camel case. `None` if there is a symbol, or a digit that does not end a hump as it does in `Ec2Instance`.
fn humps(text: &str) -> Option<Vec<&str>> {
    let mut humps = Vec::new();
    let mut start = 0;
    let mut previous = ' ';
    for (at, character) in text.char_indices() {
        let is_digit_inside = previous.is_ascii_digit() && !character.is_uppercase() && !character.is_ascii_digit();
        if !character.is_alphanumeric() || is_digit_inside {
            return None;
        }
        let starts_word = text[at + character.len_utf8()..].starts_with(char::is_lowercase);
        if at > 0 && character.is_uppercase() && (!previous.is_uppercase() || starts_word) {
            humps.push(&text[start..at]);
            start = at;
        }
        previous = character;
    }
    humps.push(&text[start..]);
    Some(humps)
}

fn is_pronounceable(hump: &str, is_whole_word: bool) -> bool {
    let most_consonants = if is_whole_word { MOST_CONSONANTS_IN_WORD } else { MOST_CONSONANTS_IN_HUMP };
    (is_whole_word || hump.chars().filter(|letter| letter.is_lowercase()).count() >= 2)
        && hump.len() > 2
        && hump.contains(is_vowel)
        && hump.split(is_vowel).all(|consonants| consonants.len() <= most_consonants)
}

/// Generators use ASCII, so any other letter counts as a vowel.
fn is_vowel(character: char) -> bool {
    !character.is_ascii() || "aeiouyAEIOUY".contains(character)
}
