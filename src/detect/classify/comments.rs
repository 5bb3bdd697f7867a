//! Comments in scripts and settings files, where programs ship their defaults and show how to set a password.

use super::words::is_words_without_digits;
use crate::codec::last_bytes;

/// True if the line that `before` ends in is a comment from its start.
pub fn is_in_comment(before: &str) -> bool {
    const LONGEST_LINE: usize = 200;
    let nearby = last_bytes(before, LONGEST_LINE);
    let line = nearby.rsplit_once(['\n', '\r']).map(|(_, line)| line);
    let Some(line) = line.or((nearby.len() == before.len()).then_some(nearby)) else { return false };
    // In a script that was escaped once more, a line also ends at a written `\n`.
    let line = line.rsplit("\\n").next().unwrap_or_default().trim_start();
    match line.strip_prefix("//") {
        // A share in `fstab` and a registry in `.npmrc` start in the same way.
        Some(rest) => !rest.split([' ', '\t']).next().unwrap_or_default().contains('/'),
        None => line.starts_with(['#', ';']) && !["#!", "#define", ";;"].iter().any(|code| line.starts_with(code)),
    }
}

/// True for `strongpassword` or `abcde12345`. With other digits or with signs, it is more likely an old password.
pub fn is_like_a_sample(text: &str) -> bool {
    is_words_without_digits(text.trim_end_matches("password")) || is_counted_out(text)
}

/// True if all of `text` is stretches of the alphabet or of the digits.
fn is_counted_out(text: &str) -> bool {
    const SHORTEST_STRETCH: usize = 3;
    let mut stretches = text.as_bytes().chunk_by(|previous, next| previous.checked_add(1) == Some(*next));
    stretches.all(|stretch| stretch.len() >= SHORTEST_STRETCH)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_a_comment_from_a_line_that_starts_like_one() {
        for before in ["# password: ", "a: 1\n  ## password: ", ";password=", "// see a/b, password=", "//password="] {
            assert!(is_in_comment(before), "{before}");
        }
        for before in [
            "# note\npassword: ",
            "# note\rpassword: ",
            r"# note\npassword: ",
            ";; b) export PASSWORD=",
            "#!/bin/sh -c PASSWORD=",
            "#define WIFI_PASSWORD \"",
            "//files/share /mnt cifs username=app,password=",
            "//registry.example.com/:_password=",
        ] {
            assert!(!is_in_comment(before), "{before}");
        }
    }

    #[test]
    fn tells_a_sample_from_an_old_password() {
        for text in ["strongpassword", "not-a-secure-password", "mySecret", "ABCDEabcde12345", "abc123abc123"] {
            assert!(is_like_a_sample(text), "{text}");
        }
        for text in ["hunter2", "Summer24!", "qWzRtYpLkJhGfDsA", "abcq7Zx123"] {
            assert!(!is_like_a_sample(text), "{text}");
        }
    }
}
