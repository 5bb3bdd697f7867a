//! The rule files and the schema index. Built-in rules are parsed when first needed.

mod attribute;
mod built_in;
mod content;
mod file;
pub mod fill;
pub mod general;
pub mod import;
mod keywords;
mod kind;
mod manifest;
mod migration;
pub mod names;
pub mod pair_key;
mod prefixes;
mod profile;
mod schema;

use std::path::PathBuf;
use std::sync::{OnceLock, RwLock};

use rustc_hash::FxHashMap;

pub use self::attribute::{Behaviour, Cure, CureKind, Refresh, Rule, UnignoredEffect, Update};
use self::built_in::{ProviderRules, Staged};
pub use self::content::ContentRule;
pub use self::file::RuleError;
use self::file::RuleFile;
pub use self::keywords::{Keyword, Keywords};
pub use self::kind::{FindingKind, Severity};
use self::manifest::ManifestFile;
pub use self::manifest::SecretManifest;
use self::migration::MigrationFile;
pub use self::migration::{Hazard, SourceRule, StoreRule, TwinRule};
use self::names::Vocabulary;
pub use self::profile::{Pattern, Profile};
pub use self::schema::TypeSchema;
use crate::wildcard;

pub struct Rules {
    user: RuleFile,
    user_schemas: Vec<String>,
    providers: Vec<ProviderRules>,
    content: Vec<Staged<ContentRule>>,
    migrations: OnceLock<Vec<MigrationFile>>,
    manifests: Vec<SecretManifest>,
    keywords: OnceLock<Keywords>,
    profiles: RwLock<FxHashMap<String, &'static Profile>>,
    pub names: Vocabulary,
}

/// The provider in `aws_x`, `data.aws_x` or `provider.aws`.
fn provider_of(type_name: &str) -> &str {
    let name = type_name.rsplit('.').next().unwrap_or_default();
    name.split(['_', '-']).next().unwrap_or_default()
}

impl Rules {
    /// The rules live as long as the process, so that hits and findings can refer to them freely.
    pub fn load(folders: &[PathBuf], schemas: &[PathBuf]) -> Result<&'static Self, RuleError> {
        Ok(Box::leak(Box::new(Self {
            user: file::load_folders(folders)?,
            user_schemas: schemas.iter().map(|path| import::load(path)).collect::<Result<_, _>>()?,
            providers: ProviderRules::all(),
            content: built_in::content_rules(),
            manifests: built_in::parse_file::<ManifestFile>("manifests").manifests,
            migrations: OnceLock::new(),
            keywords: OnceLock::new(),
            profiles: RwLock::default(),
            names: built_in::parse_file("names"),
        })))
    }

    /// The user's rules, then those of `staged` that they do not override.
    fn with_user_rules(
        &'static self,
        staged: impl Iterator<Item = &'static Staged<Rule>>,
    ) -> impl Iterator<Item = &'static Rule> {
        self.user.rules.iter().chain(staged.map(Staged::rule).filter(|rule| !self.user.defines(&rule.id)))
    }

    /// Changes when the user's own rules or schemas do.
    pub fn user_digest(&self) -> Option<String> {
        let texts = [&self.user.texts[..], &self.user_schemas].concat();
        (!texts.is_empty()).then(|| hex::encode(<sha2::Sha256 as sha2::Digest>::digest(texts.join("\0"))))
    }

    pub fn attribute_rules(&'static self) -> impl Iterator<Item = &'static Rule> {
        self.with_user_rules(self.providers.iter().flat_map(ProviderRules::rules))
    }

    pub fn content_rules(&'static self) -> impl Iterator<Item = &'static ContentRule> {
        self.user.tokens.iter().chain(self.staged_content_rules().map(Staged::rule))
    }

    /// The built-in content rules that the user's own do not override. With none of those, no rule is parsed.
    fn staged_content_rules(&'static self) -> impl Iterator<Item = &'static Staged<ContentRule>> {
        self.content.iter().filter(|staged| self.user.rule_count() == 0 || !self.user.defines(&staged.rule().id))
    }

    /// The rules that name no attribute and no pattern.
    pub fn general(&'static self) -> impl Iterator<Item = FindingKind> {
        general::FIRST_PASS
            .into_iter()
            .chain(self.manifests.iter().map(SecretManifest::kind))
            .chain(general::DERIVED)
            .chain(general::SEALING)
    }

    pub fn user_defines(&self, id: &str) -> bool {
        self.user.defines(id)
    }

    pub fn manifests(&'static self) -> &'static [SecretManifest] {
        &self.manifests
    }

    pub fn keywords(&'static self) -> &'static Keywords {
        self.keywords.get_or_init(|| Keywords::new(&self.user.tokens, self.staged_content_rules(), &self.names.stems))
    }

    pub fn profile(&'static self, type_name: &str) -> &'static Profile {
        if let Some(profile) = self.profiles.read().ok().and_then(|profiles| profiles.get(type_name).copied()) {
            return profile;
        }
        let provider = provider_of(type_name);
        let indexes = self.user_schemas.iter().map(String::as_bytes).chain(built_in::schema_index(provider));
        let of_provider = self.providers.iter().filter(|rules| rules.provider == provider);
        let covers = |staged: &&Staged<Rule>| staged.triggers().any(|pattern| wildcard::matches(pattern, type_name));
        let staged = of_provider.flat_map(ProviderRules::rules).filter(covers);
        let rules = self.with_user_rules(staged).filter(|rule| rule.covers(type_name)).collect();
        let profile = Box::leak(Box::new(Profile::new(rules, TypeSchema::look_up(indexes, type_name))));
        if let Ok(mut profiles) = self.profiles.write() {
            profiles.insert(type_name.to_owned(), profile);
        }
        profile
    }

    fn migrations(&'static self) -> &'static [MigrationFile] {
        self.migrations.get_or_init(|| built_in::parse_folder("migrations").collect())
    }

    /// The arguments of a resource type that have a write-only twin.
    pub fn twins(&'static self, type_name: &str) -> Vec<&'static TwinRule> {
        self.migrations().iter().flat_map(|file| &file.twins).filter(|rule| rule.types.match_any(type_name)).collect()
    }

    /// How a generator or a data source becomes ephemeral.
    pub fn source(&'static self, type_name: &str) -> Option<&'static SourceRule> {
        self.migrations().iter().flat_map(|file| &file.sources).find(|rule| rule.type_name == type_name)
    }

    /// The version of the provider that the built-in index was made from.
    pub fn indexed_version(type_name: &str) -> Option<&'static str> {
        let index = str::from_utf8(built_in::schema_index(provider_of(type_name))?).ok()?;
        // The second line of an index ends in the version.
        index.lines().nth(1)?.rsplit(' ').next()
    }

    /// The ephemeral resource that can stand in for a resource or data source.
    pub fn ephemeral_twin(&'static self, type_name: &str) -> Option<String> {
        let name = type_name.trim_start_matches("data.");
        self.profile(&format!("ephemeral.{name}")).schema.ephemeral.then(|| name.to_owned())
    }
}
