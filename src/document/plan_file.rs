//! A saved plan: a zip of the planned changes, two states and the configuration's source.

use std::borrow::Cow;
use std::io::{Cursor, Read};

use super::recognise::{self, Unreadable};
use super::{Document, Format, Part, Role, Syntax, plan_message, state, view};
use crate::codec::tree::Tree;
use crate::limits::{self, Limit};

const CHANGES: &str = "tfplan";

/// Whether the first member's name, which a zip holds at byte 30, is a plan's.
pub fn starts_like_plan(head: &[u8]) -> bool {
    head.get(30..)
        .is_some_and(|name| [CHANGES, "tfstate", "tfconfig"].iter().any(|member| name.starts_with(member.as_bytes())))
}

pub fn read(bytes: &[u8]) -> Result<Document<'static>, Unreadable> {
    let members = unzip(bytes)?;
    let sensitive = sensitive_variables(&members);
    let part = |(name, content): (String, Vec<u8>)| {
        part(&name, &content, &sensitive).map_err(|fault| match fault {
            Unreadable::Limit(_) => fault,
            _ => Unreadable::Malformed(format!("the plan's member {name}: {fault}")),
        })
    };
    Ok(Document { format: Format::PlanFile, parts: members.into_iter().map(part).collect::<Result<_, _>>()? })
}

/// The members, with the changes first.
fn unzip(bytes: &[u8]) -> Result<Vec<(String, Vec<u8>)>, Unreadable> {
    let foreign = || Unreadable::Foreign(String::new());
    let damaged = || {
        if starts_like_plan(bytes) {
            Unreadable::Malformed("the plan's zip archive is truncated or damaged".into())
        } else {
            foreign()
        }
    };
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(|_| damaged())?;
    archive.index_for_name(CHANGES).ok_or_else(foreign)?;
    let (mut members, mut budget) =
        (Vec::new(), limits::expansion_bytes(bytes.len() * 16).min(limits::FILE_BYTES as usize));
    for index in 0..archive.len() {
        let member = archive.by_index(index).map_err(|_| damaged())?;
        let (name, mut content) = (member.name().map_err(|_| damaged())?.into_owned(), Vec::new());
        member.take(budget as u64 + 1).read_to_end(&mut content).map_err(|_| damaged())?;
        budget = budget.checked_sub(content.len()).ok_or(Limit::Expansion)?;
        members.push((name, content));
    }
    members.sort_by_key(|(name, _)| name != CHANGES);
    Ok(members)
}

fn part(name: &str, content: &[u8], sensitive: &[String]) -> Result<Part<'static>, Unreadable> {
    let member = Some(name.to_owned());
    if name == CHANGES {
        let converted = plan_message::to_view(content, sensitive)
            .ok_or(Unreadable::Malformed("it is not a plan message that this tfscrub reads".into()))?;
        let tree = recognise::parse(Cow::Owned(converted.to_string()))?;
        let objects = view::objects(tree.root());
        return Ok(Part::new(member, Syntax::Converted, tree, objects));
    }
    let text = encoding_rs::UTF_8.decode(content).0.into_owned();
    let role = match name {
        "tfstate" if !text.is_empty() => Role::Prior,
        "tfstate-prev" if !text.is_empty() => Role::Previous,
        _ => return Ok(Part::new(member, Syntax::Source, Tree::plain(text), Vec::new())),
    };
    let tree = recognise::parse(Cow::Owned(text))?;
    let objects = state::version_4(tree.root(), role);
    Ok(Part::new(member, Syntax::Json, tree, objects))
}

/// The plan message does not say which root variables are sensitive; the source does.
fn sensitive_variables(members: &[(String, Vec<u8>)]) -> Vec<String> {
    let mut names = Vec::new();
    for (_, content) in members.iter().filter(|(name, _)| name.starts_with("tfconfig/m-/")) {
        let (text, ..) = encoding_rs::UTF_8.decode(content);
        if let Ok(serde_json::Value::Object(file)) = serde_json::from_str(&text) {
            let declared = file.get("variable").and_then(serde_json::Value::as_object).into_iter().flatten();
            names.extend(declared.filter(|(_, body)| body["sensitive"] == true).map(|(name, _)| name.clone()));
        }
        for block in format!("\n{text}").split("\nvariable").skip(1) {
            let body: String = block.split("\n}").next().unwrap_or_default().split_whitespace().collect();
            let name = body.split('{').next().unwrap_or_default().trim_matches('"');
            names.extend(body.contains("sensitive=true").then(|| name.to_owned()));
        }
    }
    names
}
