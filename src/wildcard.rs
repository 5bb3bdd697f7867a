//! Patterns in which `*` is the only special character, since addresses are full of `[` and `"`.

pub fn matches(pattern: &str, text: &str) -> bool {
    let Some((head, tail)) = pattern.split_once('*') else {
        return pattern == text;
    };
    let (middle, last) = tail.rsplit_once('*').unwrap_or(("", tail));
    let Some(between) = text.strip_prefix(head).and_then(|rest| rest.strip_suffix(last)) else {
        return false;
    };
    middle.split('*').try_fold(between, |rest, piece| rest.split_once(piece).map(|(_, after)| after)).is_some()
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
