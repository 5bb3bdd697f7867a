//! The associated data that ties a ciphertext to its place. It is part of the stored format, so it depends
//! on the JSON alone and not on how this version spells an address.

use super::VERSION;
use crate::codec::tree::{Step, Tree, Value};

pub fn of(tree: &Tree, value: Value, is_sealed: impl Fn(Value) -> bool) -> String {
    let path = value.path_from(0);
    let (resource, instance, steps) = match path[..] {
        [resources, resource, instances, instance, ref steps @ ..]
            if resources.key() == "resources" && instances.key() == "instances" && !steps.is_empty() =>
        {
            (Some(resource), Some(instance), steps)
        }
        ref steps => (None, None, steps),
    };
    let holders = [Some(tree.root()), resource, resource, resource, resource, instance, instance];
    let mut binding = String::from(VERSION);
    for (holder, name) in holders.into_iter().zip(["lineage", "module", "mode", "type", "name", "index_key", "deposed"])
    {
        let field = holder
            .and_then(|holder| holder.get(name))
            .filter(|&field| !field.is_container() && !field.is_null() && !is_sealed(field));
        binding.extend(["\0", &field.map(|field| field.string().unwrap_or(field.raw().into())).unwrap_or_default()]);
    }
    binding.push('\0');
    for step in steps {
        binding.push('/');
        match step.step() {
            Step::Index(index) => binding.push_str(&index.to_string()),
            Step::Key(key) => binding.push_str(&key.replace('~', "~0").replace('/', "~1")),
        }
    }
    binding
}
