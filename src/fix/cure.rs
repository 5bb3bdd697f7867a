//! The change that keeps a secret out of state for good, from its rule or else from the schema.

use crate::rules::{Cure, CureKind, Rule, Rules};

pub fn for_attribute(rules: &'static Rules, rule: Option<&Rule>, type_name: &str, path: &str) -> Vec<Cure> {
    let (schema, is_data) = (&rules.profile(type_name).schema, type_name.starts_with("data."));
    let mut cures: Vec<_> = rule
        .iter()
        .flat_map(|rule| &rule.cures)
        .filter(|cure| !is_data || cure.kind == CureKind::Ephemeral)
        .cloned()
        .collect();
    let from_schema = |kind, terraform: &str, change| Cure {
        kind,
        change,
        terraform: Some(terraform.into()),
        provider: None,
        hazard: None,
    };
    let last = |path: &'static str| path.rsplit('.').next().unwrap_or(path);
    if let Some(twin) =
        schema.write_only_twin(path).filter(|_| cures.iter().all(|cure| cure.kind != CureKind::WriteOnly))
    {
        let companion = schema
            .version_companion(twin)
            .map(|version| format!("\n{} = 1 # raise it to send a new value", last(version)));
        let change =
            format!("{} = var.secret # declared with ephemeral = true{}", last(twin), companion.unwrap_or_default());
        cures.push(from_schema(CureKind::WriteOnly, "1.11", change));
    }
    if let Some(twin) =
        rules.ephemeral_twin(type_name).filter(|_| cures.is_empty() && (is_data || schema.is_computed(path)))
    {
        cures.push(from_schema(
            CureKind::Ephemeral,
            "1.10",
            format!("ephemeral \"{twin}\" \"this\" {{\n  # the same arguments\n}}"),
        ));
    }
    for cure in cures.iter_mut().filter(|cure| cure.kind != CureKind::Managed) {
        cure.provider = cure
            .provider
            .take()
            .or_else(|| Some(format!("{} (or an earlier one that has it)", Rules::indexed_version(type_name)?)));
    }
    cures
}
