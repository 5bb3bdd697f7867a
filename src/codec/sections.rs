//! Stretches of free text that hold a document of their own: MIME parts, here-documents, JSON, XML,
//! escaped strings and percent-encoded words.

use super::{Escape, Span, json, span_in};

const MOST_UNCLOSED: usize = 16;

pub struct Section {
    pub span: Span,
    pub escape: Option<Escape>,
}

/// The bodies of a multipart message's parts.
pub fn mime_parts(text: &str) -> Vec<Section> {
    let trimmed = text.trim_start();
    let is_message = ["content-type:", "mime-version:"]
        .iter()
        .any(|header| trimmed.get(..header.len()).is_some_and(|head| head.eq_ignore_ascii_case(header)));
    let Some((_, rest)) = is_message.then(|| trimmed.split_once("boundary=")).flatten() else { return Vec::new() };
    let boundary = rest.trim_start_matches('"').split(['"', ';', '\r', '\n']).next().unwrap_or_default();
    let body = |part: &str| {
        let blank = ["\n\r\n", "\n\n"].iter().filter_map(|blank| Some(part.find(blank)? + blank.len())).min()?;
        let printable = part[..blank].to_ascii_lowercase().contains("quoted-printable");
        Some(Section { span: span_in(text, &part[blank..]), escape: printable.then_some(Escape::QuotedPrintable) })
    };
    rest.split(&format!("\n--{boundary}")).skip(1).filter_map(body).collect()
}

/// Sections in order, none overlapping.
pub fn embedded(text: &str) -> Vec<Section> {
    let (mut sections, mut from) = (Vec::new(), 0);
    // A failed search is not repeated over the same text, which keeps hostile input linear.
    let (mut json_failed_until, mut unclosed) = (0, 0);
    while let Some(found) = memchr::memchr3(b'<', b'{', b'"', &text.as_bytes()[from..]) {
        let at = from + found;
        let rest = &text[at..];
        from = at + 1;
        let (content, escape) = match rest.as_bytes()[0] {
            b'<' if unclosed < MOST_UNCLOSED => {
                let heredoc = heredoc_marker(rest).map(|marker| heredoc_body(rest, marker));
                match heredoc.or_else(|| element_name(rest).map(|name| element(rest, name))) {
                    Some(Some(body)) => (body, None),
                    opened => {
                        unclosed += usize::from(opened.is_some());
                        continue;
                    }
                }
            }
            b'{' if at >= json_failed_until && rest[1..].trim_ascii_start().starts_with('"') => {
                match json::prefix_len(rest) {
                    Ok(length) => (&rest[..length], None),
                    Err(error) => {
                        json_failed_until = at + error.offset;
                        continue;
                    }
                }
            }
            b'"' => match quoted(rest) {
                Ok(content) if content.contains('\\') => (content, Some(Escape::Backslash)),
                Ok(content) if content.starts_with('<') && content.ends_with('>') => (content, None),
                Ok(skipped) | Err(skipped) => {
                    from += skipped.len() + usize::from(rest[1 + skipped.len()..].starts_with('"'));
                    continue;
                }
            },
            _ => continue,
        };
        let span = span_in(text, content);
        from = span.end + usize::from(rest.starts_with('"'));
        sections.push(Section { span, escape });
    }
    sections
}

/// The content of the double-quoted string that `text` starts with, or the rest of the line if it never closes.
pub fn quoted(text: &str) -> Result<&str, &str> {
    let mut escaped = false;
    for (at, byte) in text.bytes().enumerate().skip(1) {
        match byte {
            b'"' if !escaped => return Ok(&text[1..at]),
            b'\n' => return Err(&text[1..at]),
            _ => escaped = byte == b'\\' && !escaped,
        }
    }
    Err(&text[1..])
}

fn element_name(text: &str) -> Option<&str> {
    let length =
        text[1..].bytes().take(64).take_while(|byte| byte.is_ascii_alphanumeric() || b"_-:".contains(byte)).count();
    (length > 0 && text[1 + length..].starts_with(['>', ' '])).then(|| &text[1..=length])
}

fn element<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let closing = format!("</{name}>");
    Some(&text[..text.find(&closing)? + closing.len()])
}

fn heredoc_marker(text: &str) -> Option<&str> {
    let rest = text.strip_prefix("<<")?.trim_start_matches(['-', '~', ' ', '\'', '"']);
    let length = rest.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count();
    (length > 1).then(|| &rest[..length])
}

fn heredoc_body<'a>(text: &'a str, marker: &str) -> Option<&'a str> {
    let (_, body) = text.split_once('\n')?;
    let closing = body.lines().find(|line| line.trim() == marker)?;
    Some(&body[..span_in(body, closing).start])
}

/// The words that hold a percent escape, cut at the characters that give a URL its structure.
pub fn percent_encoded(text: &str) -> impl Iterator<Item = Section> {
    let words = text
        .contains('%')
        .then(|| text.split(|character: char| character.is_whitespace() || "&=:@/?\"',;<>".contains(character)));
    let encoded = |word: &&str| word.contains('%') && Escape::Percent.decode(word).len() < word.len();
    words
        .into_iter()
        .flatten()
        .filter(encoded)
        .map(|word| Section { span: span_in(text, word), escape: Some(Escape::Percent) })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(text: &str, sections: Vec<Section>) -> Vec<&str> {
        sections.into_iter().map(|section| &text[section.span]).collect()
    }

    #[test]
    fn finds_documents_in_a_script() {
        let script = "cat <<'EOF' >x\na: 1\nEOF\necho \"plain\" '{\"b\": 2}' \"c\\\"d\"\n";
        assert_eq!(texts(script, embedded(script)), ["a: 1\n", "{\"b\": 2}", "c\\\"d"]);
    }

    #[test]
    fn splits_a_multipart_message() {
        let message = "Content-Type: multipart/mixed; boundary=\"B\"\n\n--B\r\nContent-Type: x\r\n\r\none\n--B\nA: b\n\ntwo\n--B--\n";
        assert_eq!(texts(message, mime_parts(message)), ["one", "two"]);
    }
}
