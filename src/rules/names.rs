//! What a name says about the value under it. The words are in `rules/names.toml`.

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;

use super::attribute::Patterns;
use super::pair_key::PairKey;
use super::prefixes::Prefixes;

/// Ordered by how little else is needed to take the value for a secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum NameClass {
    /// A digest, ciphertext or the public half of a pair: `etag`, `client_id`. Not even a mark makes it a secret.
    Public,
    /// Names something other than a credential: `username`, `password_length`, `secret_arn`.
    Benign,
    /// `database`, `app`: benign on its own, but as good a key as any in a map of secrets.
    Topic,
    Neutral,
    /// `*_key`, which is as often an identifier: only a long random value counts.
    Key,
    /// `token` or `secret`, which may hold a secret's name: anything but plain words counts.
    Token,
    /// `client_secret`, `api_key`: plain words count too, unless they read as a name.
    Credential,
    /// Any literal counts.
    Password,
}

/// What a key says about where the name of its value is.
#[derive(Clone, Copy)]
pub enum KeyRole {
    /// Its value holds references or ciphertext, so the names in there say nothing.
    Indirect,
    /// It is `value` or the like, and a sibling holds the name.
    Value,
    /// It is `arg_value` or the like, and a sibling such as `arg_name` may hold the name.
    PrefixedValue,
    /// It is `api_keys` or the like. If its value is a map, that has this class.
    SecretMap(NameClass),
    /// It is `content` or the like, and a sibling holds the file's path.
    Content,
    /// It is `key`, `text` or `id`, which the resource's type or a sibling may say more about.
    Bare,
    /// It is what a rule compares a header or a field with, and that rule names the field.
    Compared,
    /// It holds the answer to a call, which a sibling names.
    Result,
    /// The key is the name.
    Other,
}

/// The words are borrowed from the built-in file, which spares every start a thousand allocations.
type Words = FxHashSet<&'static str>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, bound = "'de: 'static")]
pub struct Vocabulary {
    /// Every secret-like name contains one of these.
    pub(super) stems: Vec<String>,
    password: Words,
    token: Words,
    token_endings: Vec<&'static str>,
    key: Words,
    key_alone: Words,
    /// For a last word, the words before it that make a credential.
    credential: FxHashMap<String, Words>,
    /// For a last word, the words before it that make something else.
    not_after: FxHashMap<String, Words>,
    public_after: FxHashMap<String, Words>,
    derived: Words,
    enciphered: Words,
    filler: Words,
    benign: Words,
    topic: Words,
    negating: Words,
    glued: Vec<String>,
    whole_words: Words,
    indirect: Vec<String>,
    pub path_keys: Vec<String>,
    content_keys: Vec<String>,
    pub name_keys: Vec<String>,
    value_keys: Vec<String>,
    pub name_endings: Vec<&'static str>,
    pub value_endings: Vec<&'static str>,
    password_maps: Vec<&'static str>,
    secret_maps: Vec<&'static str>,
    bare_keys: Words,
    pub kind_keys: Vec<String>,
    secret_kinds: Words,
    pub secret_flags: Vec<String>,
    pub client_keys: Vec<String>,
    pub bearer_types: Vec<String>,
    pub action_keys: Vec<String>,
    result_keys: Words,
    compared_keys: Words,
    pub field_keys: Words,
    pub format_keys: Vec<String>,
    pub importing_types: Words,
    pub generated_if_unset: Patterns,
    pub generated_only_with: FxHashMap<String, String>,
    pub generated_only_without: FxHashMap<String, Vec<String>>,
    pub plain_arguments: Vec<&'static str>,
    pub plain_attributes: Patterns,
    pub reference_hosts: Vec<&'static str>,
    pub sample_openers: Words,
    pub cloud_id_prefixes: Words,
    pub script_keys: Words,
    pub digest_keys: Words,
    pub digest_types: FxHashMap<String, Words>,
    pub entry_name_keys: Words,
    secret_name_markers: Vec<String>,
    pub seldom_filled: Words,
    pub identifying_keys: Vec<String>,
    pub identified_by: FxHashMap<String, String>,
    pub tag_keys: Vec<String>,
    user_words: Vec<String>,
    pub element_keys: Vec<String>,
    pub password_options: Words,
    pub login_readers: Words,
    pub code_objects: Words,
    pub reporting_verbs: Words,
    pub fetching_verbs: Words,
    pub user_options: Words,
    pub dummy: Words,
    pub dummy_markers: Words,
    pub dummy_nouns: Words,
    pub placeholder: Words,
    pub placeholder_starts: Vec<&'static str>,
    pub placeholder_orders: Vec<&'static str>,
    setting_words: Words,
    pub secret_beside: FxHashMap<String, String>,
    id_maps: Vec<&'static str>,
    pub reference_beside: FxHashMap<String, Vec<String>>,
    pub struck_out: Words,
    pub labels: Vec<String>,
    pub algorithms: Prefixes,
    regions: Vec<String>,
    pub keywords: Words,
    pub common: Words,
    pub ordinary: Words,
    everyday: Words,
    region_words: Words,
    pub prose: Words,
    pub references: Prefixes,
    pub public: Prefixes,
    pub opaque: Prefixes,
    pub extensions: Words,
    pub domains: Words,
}

const LONGEST_NAME: usize = 120;
const LONGEST_REGION: usize = 23;
const LONGEST_COUNTRY_CODE: usize = 2;

impl Vocabulary {
    pub fn role(&self, key: &str) -> KeyRole {
        let ends_in_one_of = |endings: &[&str]| endings.iter().any(|ending| key.ends_with(ending));
        if self.indirect.iter().any(|prefix| key.starts_with(prefix.as_str())) {
            KeyRole::Indirect
        // An XML element holds its text under the empty key.
        } else if key.is_empty() || self.value_keys.iter().any(|known| known == key) {
            KeyRole::Value
        } else if self.content_keys.iter().any(|known| known == key) {
            KeyRole::Content
        } else if self.bare_keys.contains(key) || self.secret_beside.contains_key(key) {
            KeyRole::Bare
        } else if self.compared_keys.contains(key) {
            KeyRole::Compared
        } else if self.result_keys.contains(key) {
            KeyRole::Result
        } else if PairKey::parse(key, &self.value_endings).is_some() {
            KeyRole::PrefixedValue
        } else if ends_in_one_of(&self.password_maps) {
            KeyRole::SecretMap(NameClass::Password)
        } else if ends_in_one_of(&self.secret_maps) {
            KeyRole::SecretMap(NameClass::Token)
        } else {
            KeyRole::Other
        }
    }

    /// True for a name such as `db_user` or `masterUsername`.
    pub fn names_a_user(&self, name: &str) -> bool {
        let spaced: String = self.spaced(name).split_ascii_whitespace().flat_map(|word| [" ", word]).collect();
        self.user_words.iter().any(|word| spaced.strip_suffix(word.as_str()).is_some_and(|rest| rest.ends_with(' ')))
    }

    /// True if the name alone suggests no secret. A URL may have a password in it.
    pub fn is_harmless(&self, name: &str) -> bool {
        self.classify(name) <= NameClass::Benign && !name.ends_with("url")
    }

    /// True if no credential is ever stored under such a name, as one may be under `ssh_key`, `login` or `url`.
    pub fn names_a_setting(&self, name: &str) -> bool {
        let is_setting = |word: &str| has_singular_of(&self.setting_words, word);
        match self.classify(name) {
            NameClass::Public => true,
            NameClass::Benign => self.spaced(name).split_ascii_whitespace().next_back().is_some_and(is_setting),
            _ => false,
        }
    }

    /// The part of a stored secret's name, ARN or path that says what it holds.
    pub fn secret_name<'t>(&self, reference: &'t str) -> &'t str {
        let mut splits = self.secret_name_markers.iter().filter_map(|marker| reference.split_once(marker.as_str()));
        let name = match splits.next() {
            // An ARN ends in a random suffix.
            Some((start, name)) if start.starts_with("arn:") => name.rsplit_once('-').map_or(name, |(name, _)| name),
            Some((start, name)) if start.starts_with("projects/") => name,
            _ => reference,
        };
        // In `passwords/app-user` and `password-for-user`, the end only says whose password it is.
        let folders = name.rsplit('/').skip(1);
        let before_for = ["-for-", "_for_"].into_iter().filter_map(|word| Some(name.split_once(word)?.0));
        let is_password = |part: &&str| self.classify(part.trim_end_matches('s')) == NameClass::Password;
        folders.chain(before_for).find(is_password).map_or(name, |part| part.trim_end_matches('s'))
    }

    pub fn is_region(&self, text: &str) -> bool {
        text.len() <= LONGEST_REGION
            && text.ends_with(|last: char| last.is_ascii_digit())
            && self.regions.iter().any(|word| text.contains(word.as_str()))
    }

    /// True if `text`, in lower case, is a region or a word that many stacks hold for no secret reason.
    pub fn is_everyday(&self, text: &str) -> bool {
        [&self.common, &self.ordinary, &self.everyday].iter().any(|words| words.contains(text))
            || self.names_a_region(text)
    }

    /// True for `eu-west-1a`, `westeurope` or `east us 2`: a direction, with only places, numbers and a zone around it.
    pub fn names_a_region(&self, text: &str) -> bool {
        let mut rest = text.to_owned();
        for direction in &self.regions {
            rest = rest.replace(direction.as_str(), " ");
        }
        let mut words = rest.split(|character: char| !character.is_alphabetic());
        rest != text
            && words.all(|word| word.len() <= LONGEST_COUNTRY_CODE || self.region_words.contains(word))
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"- ".contains(&byte))
    }

    /// True for a name such as `secret_ids`.
    pub fn is_map_of_ids(&self, name: &str) -> bool {
        self.id_maps.iter().any(|ending| name.ends_with(ending))
    }

    pub fn classify(&self, name: &str) -> NameClass {
        if name.len() > LONGEST_NAME {
            return NameClass::Neutral;
        }
        let spaced = self.spaced(name);
        let class = self.classify_words(&spaced);
        // What follows `for` says what a value is used for, and not what it is: `client_id_for_secret_store`.
        let subject = spaced.split_once(" for ").map(|(subject, _)| self.classify_words(subject));
        match subject {
            Some(NameClass::Public) if class < NameClass::Credential => NameClass::Public,
            Some(subject) if subject > NameClass::Neutral => class.max(subject),
            _ => class,
        }
    }

    fn classify_words(&self, spaced: &str) -> NameClass {
        let words = self.without_filler(spaced);
        let Some((&last, before)) = words.split_last() else { return NameClass::Neutral };
        let ends_in =
            |ending: &&str| ending.rsplit(' ').eq(words.iter().rev().take(ending.split(' ').count()).copied());
        if self.token_endings.iter().filter(|ending| ending.ends_with(last)).any(ends_in) {
            return NameClass::Token;
        }
        let class = self.ending(before.last().copied(), last);
        if class == NameClass::Public || words.iter().any(|word| self.enciphered.contains(*word)) {
            return NameClass::Public;
        }
        // The two words that make a credential, as in `HASH_SALT`, do not negate themselves.
        let others = if class == NameClass::Credential { &words[..words.len() - 2] } else { &words };
        if others.iter().any(|word| self.negating.contains(*word)) {
            return NameClass::Benign;
        }
        if !matches!(class, NameClass::Topic | NameClass::Neutral | NameClass::Key) {
            return class;
        }
        // An earlier word counts too, as in `PASSWORD_ADMIN`, but for no more than `token` would.
        let earlier = (0..before.len()).map(|at| self.ending(before[..at].last().copied(), before[at])).max();
        match earlier {
            Some(earlier) if earlier > NameClass::Neutral => earlier.clamp(class, NameClass::Token),
            _ => class,
        }
    }

    /// What the name of a type, a kind or an action says that it holds. Only its end counts: a `token_role` is a role.
    pub fn classify_kind(&self, kind: &str) -> NameClass {
        if kind.len() > LONGEST_NAME {
            return NameClass::Neutral;
        }
        if self.secret_kinds.contains(kind.to_ascii_lowercase().as_str()) {
            return NameClass::Token;
        }
        let spaced = self.spaced(kind);
        let words = self.without_filler(&spaced);
        // A `secret_version` holds what a `secret` does.
        let words = words.strip_suffix(&["version"]).unwrap_or(&words);
        let Some((&last, before)) = words.split_last() else { return NameClass::Neutral };
        self.ending(before.last().copied(), last).clamp(NameClass::Neutral, NameClass::Token)
    }

    /// True if `secret` names the other half of the key pair that `id` is of, as `secret_key` does for `access_key`.
    pub fn are_halves(&self, id: &str, secret: &str) -> bool {
        let (id, secret) = (self.spaced(id), self.spaced(secret));
        let is_qualifier = |word: &&str| !["access", "key", "secret"].contains(word);
        secret.contains("secret")
            && !id.contains("secret")
            && id.split_ascii_whitespace().filter(is_qualifier).eq(secret.split_ascii_whitespace().filter(is_qualifier))
    }

    fn without_filler<'s>(&self, spaced: &'s str) -> Vec<&'s str> {
        let mut words: Vec<&str> = spaced.split_ascii_whitespace().collect();
        while words.len() > 1 && words.last().is_some_and(|last| self.filler.contains(*last)) {
            words.pop();
        }
        words
    }

    /// The class of a name whose last two words these are.
    fn ending(&self, previous: Option<&str>, last: &str) -> NameClass {
        let follows = |table: &FxHashMap<String, Words>| {
            table.get(last).is_some_and(|words| words.contains(previous.unwrap_or_default()))
        };
        if self.derived.contains(last) || follows(&self.public_after) {
            NameClass::Public
        } else if follows(&self.not_after) {
            NameClass::Benign
        } else if follows(&self.credential) {
            NameClass::Credential
        } else if self.password.contains(last) {
            NameClass::Password
        } else if self.token.contains(last) {
            NameClass::Token
        } else if (self.key.contains(last) && previous.is_some()) || self.key_alone.contains(last) {
            NameClass::Key
        } else if has_singular_of(&self.benign, last) {
            NameClass::Benign
        } else if self.topic.contains(last) {
            NameClass::Topic
        } else {
            NameClass::Neutral
        }
    }

    /// The name's words in lower case, split at separators, digits, capitals and glued endings (`PGPASSWORD`).
    pub fn spaced(&self, name: &str) -> String {
        let bytes = name.as_bytes();
        let mut spaced = String::with_capacity(2 * name.len());
        for (at, byte) in bytes.iter().enumerate() {
            let starts_word = byte.is_ascii_uppercase()
                && at > 0
                && (bytes[at - 1].is_ascii_lowercase() || bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase));
            if starts_word || !byte.is_ascii_alphabetic() {
                self.end_word(&mut spaced);
            }
            if byte.is_ascii_alphabetic() {
                spaced.push(char::from(byte.to_ascii_lowercase()));
            }
        }
        self.end_word(&mut spaced);
        spaced
    }

    /// Adds a space to `spaced`, and another before a glued ending of its last word.
    fn end_word(&self, spaced: &mut String) {
        let word = spaced.rsplit(' ').next().unwrap_or_default();
        if let Some(ending) = self.glued.iter().find(|ending| word.ends_with(ending.as_str()))
            && !self.password.contains(word)
            && !self.whole_words.contains(word)
        {
            spaced.insert(spaced.len() - ending.len(), ' ');
        }
        spaced.push(' ');
    }
}

/// True if `words` has `word`, or has it without a final `s`.
fn has_singular_of(words: &Words, word: &str) -> bool {
    words.contains(word) || word.strip_suffix('s').is_some_and(|one| words.contains(one))
}

#[cfg(test)]
mod tests {
    use super::NameClass::*;

    #[test]
    fn classifies_names() {
        let names = &crate::rules::Rules::load(&[], &[]).unwrap().names;
        for (class, examples) in [
            (
                Password,
                "password --requirepass DBPASS PGPASSWORD adminPassword spring.datasource.password DB_PASS_2 /prod/db/password password_base64 Pwd DB_PSW DB_SENHA password_for_admin_user user_for_db_password",
            ),
            (Credential, "client_secret APIKey x-api-key AccountKey authToken secret_key_base HASH_SALT RECOVERY_CODE"),
            (
                Token,
                "secret RUNNER_TOKEN passwords PASSWORD_ADMIN AWS_SECRET_ACCESS_KEY VAULT_SECRET_ID appRoleSecretId value_for_token SECRET_ID_FOR_VAULT url_for_upload_token",
            ),
            (Key, "STRIPE_KEY encrypt salt COOKIE_SIGNING_MATERIAL"),
            (
                Public,
                "etag content_md5 public_key encrypted_password client_id AWS_ACCESS_KEY_ID password_hash client_id_for_secret_store",
            ),
            (Neutral, "key seed prod/valkey/connection"),
            (
                Benign,
                "bypass password_length secretName existingSecret kms_key hash_key sonar.projectKey next_token TOKEN_TTL_SECONDS username secret_id",
            ),
        ] {
            for name in examples.split(' ') {
                assert_eq!(names.classify(name), class, "{name}");
            }
        }
    }
}
