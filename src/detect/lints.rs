//! Ways in which a stored secret is more exposed than it need be.

use super::pending::key;
use super::{Detection, Evidence, Remark};
use crate::codec::tree::Value;
use crate::document::{Document, Role, Subject};
use crate::rules::{Rules, general};

pub fn check(document: &Document, rules: &'static Rules, found: &mut Detection) {
    let mut remarks = Vec::<Remark>::new();
    for hit in found.credentials() {
        let part = &document.parts[hit.place.part as usize];
        let Some(index) =
            part.holder(hit.place.node).filter(|_| remarks.last().is_none_or(|last| last.place != hit.place))
        else {
            continue;
        };
        let object = &part.objects[index];
        let kind = match &object.subject {
            _ if !matches!(object.role, Role::State | Role::After) => continue,
            Subject::Output(_) if object.marks.is_empty() => general::OUTPUT_NOT_SENSITIVE,
            Subject::Resource(name) if name.starts_with("data.") && rules.ephemeral_twin(name).is_some() => {
                general::EPHEMERAL_AVAILABLE
            }
            Subject::Resource(name) if rules.profile(name).schema.has_write_only() => {
                let steps: Vec<_> = part.attribute_path(hit.place.node).into_iter().map(Value::step).collect();
                let path = steps.iter().filter_map(key).collect::<Vec<_>>().join(".");
                if rules.profile(name).schema.write_only_twin(&path).is_none() {
                    continue;
                }
                general::WRITE_ONLY_AVAILABLE
            }
            _ => continue,
        };
        let attribute = part.attribute(hit.place.node);
        remarks.push(Remark {
            place: hit.place,
            object: index,
            attribute,
            kind,
            evidence: Evidence::Lint,
            secret: Some(hit.secret),
            pending: false,
            new: hit.new,
        });
    }
    found.remarks.append(&mut remarks);
}
