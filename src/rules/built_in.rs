//! The files of `rules/`, in the forms that `build.rs` gives them. Little of them is parsed, since a hook waits for it.

use std::sync::OnceLock;

use include_dir::{Dir, File, include_dir};
use serde::Deserialize;

use super::{ContentRule, Rule};

static FOLDER: Dir = include_dir!("$OUT_DIR/rules");

/// The attribute rules of one provider.
pub struct ProviderRules {
    pub provider: &'static str,
    file: &'static File<'static>,
    rules: OnceLock<Vec<Staged<Rule>>>,
}

/// A rule that is parsed on its first use. A scan needs few of them.
pub struct Staged<R> {
    json: &'static str,
    triggers: &'static str,
    parsed: OnceLock<Box<R>>,
}

impl ProviderRules {
    pub fn all() -> Vec<Self> {
        files("providers").map(|file| Self { provider: name_of(file), file, rules: OnceLock::new() }).collect()
    }

    pub fn rules(&self) -> &[Staged<Rule>] {
        self.rules.get_or_init(|| rules_in(self.file).collect())
    }
}

impl<R: Deserialize<'static>> Staged<R> {
    /// The type patterns of an attribute rule, or the keywords of a content rule.
    pub fn triggers(&self) -> impl Iterator<Item = &'static str> {
        self.triggers.split('\t')
    }

    pub fn rule(&self) -> &R {
        self.parsed.get_or_init(|| parse(self.json))
    }
}

pub fn content_rules() -> Vec<Staged<ContentRule>> {
    files("content").flat_map(rules_in).collect()
}

fn rules_in<R>(file: &'static File) -> impl Iterator<Item = Staged<R>> {
    let lines = text_of(file).lines().filter_map(|line| line.split_once('\t'));
    lines.map(|(json, triggers)| Staged { json, triggers, parsed: OnceLock::new() })
}

/// What each file in `folder` holds.
pub fn parse_folder<T: Deserialize<'static>>(folder: &str) -> impl Iterator<Item = T> + use<T> {
    files(folder).map(|file| parse(text_of(file)))
}

/// What the file `name`, which is in no folder, holds.
pub fn parse_file<T: Deserialize<'static>>(name: &str) -> T {
    parse(FOLDER.files().find(|file| name_of(file) == name).map(text_of).unwrap_or_default())
}

pub fn schema_index(provider: &str) -> Option<&'static [u8]> {
    // `Dir::get_file` would take every path apart to compare it.
    let path = format!("schemas/{provider}.txt");
    files("schemas").find(|file| *file.path().as_os_str() == *path).map(File::contents)
}

fn files(folder: &str) -> impl Iterator<Item = &'static File<'static>> + use<> {
    FOLDER.dirs().find(|staged| staged.path().as_os_str() == folder).into_iter().flat_map(Dir::files)
}

fn name_of(file: &'static File) -> &'static str {
    file.path().file_stem().and_then(|name| name.to_str()).unwrap_or_default()
}

fn text_of(file: &'static File) -> &'static str {
    file.contents_utf8().unwrap_or_default()
}

fn parse<T: Deserialize<'static>>(json: &'static str) -> T {
    serde_json::from_str(json).expect("the tests parse every built-in rule file")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::{file, provider_of};

    #[test]
    fn every_attribute_rule_is_staged_in_order_under_its_own_provider() {
        let written = file::load_folders(&["rules/providers".into()]).unwrap();
        assert!(written.tokens.is_empty(), "a token belongs in rules/content");
        let mut written = written.rules.iter();
        for of_provider in ProviderRules::all() {
            for staged in of_provider.rules() {
                let rule = written.next().unwrap();
                assert_eq!(staged.rule().id, rule.id);
                assert_eq!(Vec::from_iter(staged.triggers()), rule.types.0);
                for type_name in &rule.types.0 {
                    assert_eq!(provider_of(type_name).trim_end_matches('*'), of_provider.provider, "{type_name}");
                }
            }
        }
        assert!(written.next().is_none());
    }

    #[test]
    fn every_content_rule_is_staged_in_order_with_its_keywords() {
        let written = file::load_folders(&["rules/content".into()]).unwrap();
        assert!(written.rules.is_empty(), "an attribute rule belongs in rules/providers");
        let all_staged = content_rules();
        assert_eq!(all_staged.len(), written.tokens.len());
        for (staged, rule) in all_staged.iter().zip(&written.tokens) {
            assert_eq!(staged.rule().id, rule.id);
            assert_eq!(Vec::from_iter(staged.triggers()), rule.keywords);
        }
    }

    #[test]
    fn a_schema_index_is_sorted_and_holds_only_its_own_provider() {
        for file in files("schemas") {
            let provider = name_of(file);
            assert_eq!(schema_index(provider), Some(file.contents()));
            let lines: Vec<_> = text_of(file).lines().skip_while(|line| line.starts_with('#')).collect();
            assert!(lines.is_sorted(), "{provider}");
            assert!(lines.iter().all(|line| provider_of(line.split(' ').next().unwrap()) == provider), "{provider}");
        }
    }
}
