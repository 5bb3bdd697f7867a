//! One value in a map or a document that is secret as a whole.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::Rating;
use super::by_name::{is_secret_by_name, sets_a_blank};
use super::machine_forms::is_address_or_id;
use super::shape::{Shape, has_token_in_path, shape_of};
use super::stand_ins::{is_example_key, is_keyless_connection_string, is_placeholder};
use super::variables;
use super::words::{has_key_among_code, is_like_a_chosen_password, is_words, looks_generated, mixes_cases};
use crate::rules::names::{NameClass, Vocabulary};

/// A shorter random-looking value could be a code, unless it lies in a secret store.
const SHORTEST_RANDOM: usize = 12;
const SHORTEST_RANDOM_IN_STORE: usize = 8;

/// `in_store` says that the payload exists to hold secrets, rather than being marked because one went into it.
pub fn in_payload(name: NameClass, text: &str, in_store: bool, names: &Vocabulary) -> Rating {
    if is_secret_by_name(name, text, names) {
        return Rating::Secret;
    }
    if !in_store
        && name <= NameClass::Neutral
        && let Some(variable) = variables::harmless(text, true, names)
    {
        return in_payload(variable.name, variable.value, false, names);
    }
    let shape = shape_of(text, names);
    if name == NameClass::Public
        || is_address_or_id(name, text, names)
        || is_placeholder(text, names)
        || sets_a_blank(text, names)
        || (name < NameClass::Password && is_example_key(text, names))
        || is_keyless_connection_string(text, names)
    {
        return Rating::Harmless;
    }
    if name == NameClass::Benign {
        let is_chosen = shape == Shape::Random && is_like_a_chosen_password(text);
        return Rating::secret_if(is_chosen || (in_store && outweighs_a_harmless_name(shape, text)));
    }
    let is_secret = match shape {
        Shape::Location => has_token_in_path(text) || (in_store && name == NameClass::Password && !text.contains('/')),
        Shape::Random if in_store => text.len() >= SHORTEST_RANDOM_IN_STORE,
        Shape::Random => (text.len() >= SHORTEST_RANDOM && looks_generated(text)) || is_like_a_chosen_password(text),
        Shape::Uuid => in_store && name >= NameClass::Neutral,
        Shape::Number => name >= NameClass::Credential,
        Shape::Words => in_store && name >= NameClass::Token,
        _ => false,
    };
    if is_secret {
        return Rating::Secret;
    }
    let may_be_chosen = matches!(shape, Shape::Random | Shape::Words | Shape::Text) && !names.ordinary.contains(text);
    if may_be_chosen && in_store && name >= NameClass::Neutral { Rating::Weak } else { Rating::Harmless }
}

/// One value of a document that is marked because a secret went into it. Most of it is names, ids and digests.
pub fn in_marked_document(name: NameClass, text: &str, names: &Vocabulary) -> Rating {
    let is_only_odd = name < NameClass::Key && shape_of(text, names) == Shape::Random && !has_key_among_code(text);
    if is_only_odd { Rating::Harmless } else { in_payload(name, text, false, names) }
}

fn outweighs_a_harmless_name(shape: Shape, text: &str) -> bool {
    match shape {
        Shape::Location => has_token_in_path(text),
        // Ids and host names are written in one case.
        Shape::Random => {
            // What is called the user may be all of `user:password`.
            let text = text.split_once(':').filter(|(user, _)| is_words(user)).map_or(text, |(_, password)| password);
            text.len() >= SHORTEST_RANDOM
                && mixes_cases(text)
                && !text.contains(['/', ':', '.', ' '])
                && !is_words_in_base64(text)
        }
        _ => false,
    }
}

/// People encode what they put in a Kubernetes Secret, also where the provider would do that for them.
fn is_words_in_base64(text: &str) -> bool {
    BASE64_STANDARD.decode(text).is_ok_and(|bytes| str::from_utf8(&bytes).is_ok_and(is_words))
}

#[cfg(test)]
mod tests {
    use super::NameClass::{Benign, Credential, Neutral, Token, Topic};
    use super::Rating::{Harmless, Secret, Weak};
    use super::*;
    use crate::detect::classify::vocabulary;

    #[test]
    fn a_secret_store_is_rated_more_strictly_than_a_marked_map() {
        let names = vocabulary();
        let uuid = "0b6f1c52-9d3e-4a87-b1c4-5e2f7a9d0c36";
        let webhook = "https://hooks.example.com/in/qWzRtYpLkJhGfDsA";
        for (name, text, in_marked_map, in_store) in [
            (Neutral, "qWzRtYpLkJhGfDsA", Secret, Secret),
            (Neutral, "q7!Zx#2k", Secret, Secret),
            (Neutral, "q7Zx2kLw", Harmless, Secret),
            (Neutral, "q7!Zx#2", Harmless, Weak),
            (Neutral, "hunter2", Harmless, Weak),
            (Neutral, "production", Harmless, Harmless),
            (Neutral, uuid, Harmless, Secret),
            (Topic, uuid, Harmless, Harmless),
            (Topic, "orders", Harmless, Harmless),
            (Token, "hunter2", Harmless, Secret),
            (Credential, "481516", Secret, Secret),
            (Neutral, "5432", Harmless, Harmless),
            (Neutral, webhook, Secret, Secret),
            (Neutral, "https://example.com/docs/getting-started", Harmless, Harmless),
            (Benign, webhook, Harmless, Secret),
            (Benign, "https://certs.example.com/x509/deploy%40shop-481516.iam.example.com", Harmless, Harmless),
            (Benign, "qWzRtYpLkJhGfDsA", Harmless, Secret),
            (Benign, "Summer24!", Secret, Secret),
            (Benign, "#Alerts-31", Harmless, Harmless),
            (Benign, "deploy:qWzRtYpLkJhGfDsA", Harmless, Secret),
            (Credential, "CHANGE_ME", Harmless, Harmless),
            (Neutral, "Server=shop4dev;Database=orders;Authentication=Managed Identity", Harmless, Harmless),
            (Benign, "4f1c0d9be2a84c7f", Harmless, Harmless),
        ] {
            assert_eq!(in_payload(name, text, false, names), in_marked_map, "{text} under {name:?}, marked");
            assert_eq!(in_payload(name, text, true, names), in_store, "{text} under {name:?}, stored");
        }
    }
}
