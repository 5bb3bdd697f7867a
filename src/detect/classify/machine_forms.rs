//! Values in a fixed form that look random and are not: times, addresses, and the ids and names that clouds make up.

use std::net::Ipv6Addr;

use super::words::{is_slug, is_words};
use crate::rules::names::{NameClass, Vocabulary};

/// True for an address or an id under a name that suggests no secret. `Dec::2031` is an address, and a password too.
pub fn is_address_or_id(name: NameClass, text: &str, names: &Vocabulary) -> bool {
    name <= NameClass::Neutral
        && (is_network_address(text)
            || is_cloud_id(text, names)
            || is_zone_id(text)
            || is_user_pool_id(text)
            || is_path_of_names(text)
            || has_unique_suffix(text)
            || is_git_remote(text))
}

/// True for a date and a time of day, with any fraction of a second and any zone after them.
pub fn is_timestamp(text: &str) -> bool {
    const LONGEST: usize = "2031-01-02 03:04:05.123456789 +0000 CEST".len();
    let starts_as = |form: &str| {
        let fits = |(byte, wanted): (u8, u8)| if wanted == b'0' { byte.is_ascii_digit() } else { byte == wanted };
        (form.len()..=LONGEST).contains(&text.len()) && text.bytes().zip(form.bytes()).all(fits)
    };
    starts_as("0000-00-00T00:00:00") || starts_as("0000-00-00 00:00:00")
}

/// True for a MAC address, or an IPv6 address or network.
fn is_network_address(text: &str) -> bool {
    const MAC_BYTES: usize = 6;
    if !text.contains(':') {
        return false;
    }
    let is_byte = |digits: &str| digits.len() == 2 && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
    let network = text.split_once('/').filter(|(_, bits)| bits.parse::<u8>().is_ok());
    (text.split(':').all(is_byte) && text.split(':').count() == MAC_BYTES)
        || network.map_or(text, |(address, _)| address).parse::<Ipv6Addr>().is_ok()
}

/// True for `sg-0a1b2c3d4e5f67890`.
fn is_cloud_id(text: &str, names: &Vocabulary) -> bool {
    const DIGIT_COUNTS: [usize; 2] = [8, 17];
    let Some((prefix, digits)) = text.split_once('-') else { return false };
    DIGIT_COUNTS.contains(&digits.len())
        && digits.bytes().all(|digit| digit.is_ascii_hexdigit())
        && names.cloud_id_prefixes.contains(prefix)
}

/// True for `use1-az1` or `apne1-az4`, as AWS numbers its zones.
fn is_zone_id(text: &str) -> bool {
    const REGION_LENGTHS: std::ops::RangeInclusive<usize> = 4..=6;
    text.split_once("-az").is_some_and(|(region, zone)| {
        REGION_LENGTHS.contains(&region.len())
            && region.ends_with(char::is_numeric)
            && !region.contains(char::is_uppercase)
            && zone.parse::<u8>().is_ok()
    })
}

/// True for `eu-west-1_aB3dE5fG7`: a region and nine characters, as Cognito names a pool.
pub fn is_user_pool_id(text: &str) -> bool {
    const SUFFIX_LENGTH: usize = 9;
    text.split_once('_').is_some_and(|(region, suffix)| {
        suffix.len() == SUFFIX_LENGTH
            && suffix.bytes().all(|byte| byte.is_ascii_alphanumeric())
            && region.matches('-').count() >= 2
            && region.ends_with(char::is_numeric)
            && !region.contains(char::is_uppercase)
            && is_words(region)
    })
}

/// True for `lab/node1/local-zfs/vm-9999-data`. A passphrase has one kind of separator, and base64 has capitals.
fn is_path_of_names(text: &str) -> bool {
    const LONGEST_ID: usize = 17;
    let is_name = |part: &str| part.split(['-', '_', '.']).all(|run| run.len() <= LONGEST_ID);
    text.matches('/').count() >= 2
        && text.contains(['-', '_'])
        && !text.contains(':')
        && is_slug(text)
        && text.split('/').all(is_name)
}

/// True for what a provider makes of a `name_prefix`: it adds the time in 18 digits, and a counter in 8.
fn has_unique_suffix(text: &str) -> bool {
    const SUFFIX_LENGTH: usize = 26;
    let Some((prefix, suffix)) = text.split_at_checked(text.len().saturating_sub(SUFFIX_LENGTH)) else { return false };
    let Some((time, counter)) = suffix.split_at_checked(18) else { return false };
    time.starts_with("20")
        && time.bytes().all(|byte| byte.is_ascii_digit())
        && counter.starts_with("0000")
        && counter.bytes().all(|byte| byte.is_ascii_hexdigit())
        && (is_words(prefix) || is_slug(prefix))
}

/// True for `git@example.com:shop/orders.git`.
fn is_git_remote(text: &str) -> bool {
    let remote = text.strip_prefix("git@").and_then(|rest| rest.split_once(':'));
    remote
        .is_some_and(|(host, path)| host.contains('.') && path.ends_with(".git") && !text.contains(char::is_whitespace))
}

/// True for `shop-Balancer-1Q7ZRT4YPLK2J`. CloudFormation joins the stack's name, the resource's and a random suffix.
pub fn is_cloudformation_name(text: &str) -> bool {
    const SUFFIX_LENGTHS: [usize; 2] = [12, 13];
    let Some((names, suffix)) = text.rsplit_once('-') else { return false };
    SUFFIX_LENGTHS.contains(&suffix.len())
        && suffix.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit())
        && names.contains('-')
        && names.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'-')
}
