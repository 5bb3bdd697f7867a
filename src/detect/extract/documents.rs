//! A string that is, as a whole, a JSON, YAML or XML document.

use crate::codec::tree::{Tree, Value, ValueKind};
use crate::codec::{json, xml, yaml};
use crate::detect::context::DocumentKind;
use crate::limits::Limit;
use crate::rules::names::Vocabulary;

pub struct NestedDocument<'t> {
    pub tree: Tree<'t>,
}

/// `None` for any other text, also for a document that does not parse.
#[inline]
pub fn parse(text: &str) -> Result<Option<NestedDocument<'_>>, Limit> {
    let text = text.trim_start_matches('\u{feff}');
    let tree = match text.trim_ascii_start().as_bytes().first() {
        Some(b'{' | b'[' | b'"') => match json::parse(text) {
            Ok(tree) => Some(tree),
            Err(json::Error { fault: json::Fault::Limit(limit), .. }) => return Err(limit),
            // `yamlencode` quotes every key.
            Err(_) if text.starts_with('"') && text.contains('\n') => yaml::parse(text),
            Err(_) => None,
        },
        Some(b'<') => xml::parse(text).filter(has_only_elements),
        _ if text.contains('\n') && yaml::is_likely(text) => yaml::parse(text),
        _ => None,
    };
    Ok(tree.map(|tree| NestedDocument { tree }))
}

/// With no element, or with text outside its elements, it is a script or a page that only starts with a tag.
fn has_only_elements(tree: &Tree) -> bool {
    let root = tree.root();
    !root.is_empty() && root.children().all(|child| child.is_container())
}

impl NestedDocument<'_> {
    pub fn kind(&self, names: &Vocabulary) -> DocumentKind {
        let root = self.tree.root();
        // YAML is parsed as a list of documents.
        let first: Option<Value> = if root.kind() == ValueKind::Array { root.children().next() } else { Some(root) };
        if root.kind() == ValueKind::String {
            DocumentKind::OneString
        } else if first.is_some_and(|map| names.format_keys.iter().any(|key| map.get(key).is_some())) {
            DocumentKind::FixedFormat
        } else {
            DocumentKind::FreeForm
        }
    }

    fn is_json(&self) -> bool {
        self.tree.text().starts_with(['{', '['])
    }

    /// True for a JSON Web Key, which its rule knows by several members together.
    pub fn has_token_across_values(&self) -> bool {
        self.is_json() && self.tree.text().contains("\"kty\"")
    }

    /// What the tree leaves out: comments, and XML's declarations and processing instructions.
    /// They lie in the gaps between its values.
    pub fn skipped_text(&self) -> Vec<&str> {
        let text = self.tree.text();
        let mut comments = Vec::new();
        if self.is_json() || !(text.contains('#') || text.contains("<!") || text.contains("<?")) {
            return comments;
        }
        let mut done = 0;
        for value in self.tree.root().subtree().filter(|value| !value.is_container()) {
            let span = value.token().span();
            add_comments(text.get(done..span.start).unwrap_or_default(), &mut comments);
            done = done.max(span.end);
        }
        add_comments(&text[done..], &mut comments);
        comments
    }
}

fn add_comments<'t>(gap: &'t str, comments: &mut Vec<&'t str>) {
    let markup = ["<!", "<?"].iter().filter_map(|opening| gap.find(opening)).min();
    let (plain, markup) = gap.split_at(markup.unwrap_or(gap.len()));
    comments.extend(plain.lines().filter_map(|line| Some(&line[line.find('#')?..])));
    if !markup.is_empty() {
        comments.push(markup.trim_start_matches(['<', '!', '?', '-']));
    }
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn tells_documents_from_other_text() {
        for text in ["{\"a\": 1}", "\u{feff}[1]", "\"quoted\"", "\"a\": 1\n\"b\": 2\n", "a: 1\nb: 2", "<a>1</a>"] {
            assert!(parse(text).unwrap().is_some(), "{text}");
        }
        for text in ["{a = 1}", "a: 1", "echo hello\nexit", "<a>1</a> and more"] {
            assert!(parse(text).unwrap().is_none(), "{text}");
        }
    }

    #[test]
    fn finds_comments_but_no_hash_inside_a_value() {
        assert_eq!(parse("# one\na: 'x # y' # two\n").unwrap().unwrap().skipped_text(), ["# one", "# two"]);
    }

    #[test]
    fn finds_what_xml_has_beside_its_elements() {
        let document = parse("<!DOCTYPE a [<!ENTITY b 'c'>]><a>1<?run d?>2</a><!-- e -->").unwrap().unwrap();
        assert_eq!(document.skipped_text(), ["DOCTYPE a [<!ENTITY b 'c'>]><a>", "run d?>", " e -->"]);
        assert!(parse("<?php echo 1; ?>\n").unwrap().is_none());
    }
}
