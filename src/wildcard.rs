//! Patterns in which `*` is the only special character, since addresses are full of `[` and `"`.

#[inline]
pub fn matches(pattern: &str, text: &str) -> bool {
    // The last byte rules out most texts.
    pattern.bytes().next_back().is_none_or(|last| last == b'*' || text.bytes().next_back() == Some(last))
        && fits(pattern, text)
}

fn fits(pattern: &str, text: &str) -> bool {
    if pattern == "*" {
        return true;
    }
    let is_star = |byte: u8| byte == b'*';
    let Some((first, last)) = pattern.bytes().position(is_star).zip(pattern.bytes().rposition(is_star)) else {
        return pattern == text;
    };
    let Some(between) = text.strip_prefix(&pattern[..first]).and_then(|rest| rest.strip_suffix(&pattern[last + 1..]))
    else {
        return false;
    };
    first == last
        || pattern[first + 1..last]
            .split('*')
            .try_fold(between, |rest, piece| Some(rest.split_once(piece)?.1))
            .is_some()
}

/// An absent pattern allows any text.
pub fn allows(pattern: Option<&str>, text: &str) -> bool {
    pattern.is_none_or(|pattern| matches(pattern, text))
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn only_the_star_is_special() {
        assert!(matches("module.*.aws_*[\"a\"]", "module.x.aws_db.main[\"a\"]"));
        assert!(matches("*", ""));
        assert!(!matches("a*a", "a"));
        assert!(!matches("a[0]", "a0"));
        assert!(!matches("*b*c*", "cb"));
    }
}
