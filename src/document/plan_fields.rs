//! The numbers in `planfile.proto` that are read, with one module for each message.
//!
//! Terraform and OpenTofu agree on these, except where a comment says otherwise.

pub mod plan {
    pub const VERSION: u64 = 1;
    pub const VARIABLES: u64 = 2;
    pub const RESOURCE_CHANGES: u64 = 3;
    pub const OUTPUT_CHANGES: u64 = 4;
    pub const BACKEND: u64 = 13;
    pub const TERRAFORM_VERSION: u64 = 14;
    /// Before Terraform 1.0, this field held the providers' checksums.
    pub const RELEVANT_ATTRIBUTES: u64 = 15;
    pub const RESOURCE_DRIFT: u64 = 18;
    pub const CHECKS: u64 = 19;
    pub const ERRORED: u64 = 20;
    // Only Terraform has the rest.
    pub const DEFERRED_CHANGES: u64 = 27;
    pub const STATE_STORE: u64 = 29;
    pub const ACTION_INVOCATIONS: u64 = 30;
    pub const DEFERRED_ACTION_INVOCATIONS: u64 = 31;
}

/// Protobuf writes a map as a list of these.
pub mod map_entry {
    pub const KEY: u64 = 1;
    pub const VALUE: u64 = 2;
}

/// A state store has the same fields, and also a provider.
pub mod backend {
    pub const TYPE: u64 = 1;
    pub const CONFIG: u64 = 2;
    pub const PROVIDER: u64 = 4;
}

pub mod store_provider {
    pub const CONFIG: u64 = 3;
}

/// Wraps a resource change or an action invocation.
pub mod deferred {
    pub const SUBJECT: u64 = 2;
}

pub mod action_invocation {
    pub const ADDRESS: u64 = 1;
    pub const CONFIG: u64 = 4;
    pub const SENSITIVE_PATHS: u64 = 5;
}

pub mod check {
    pub const OBJECTS: u64 = 4;
}

pub mod checked_object {
    pub const ADDRESS: u64 = 1;
    pub const FAILURE_MESSAGES: u64 = 3;
}

pub mod resource_change {
    pub const DEPOSED_KEY: u64 = 7;
    pub const CHANGE: u64 = 9;
    pub const ADDRESS: u64 = 13;
    pub const PREVIOUS_ADDRESS: u64 = 14;
}

/// Up to Terraform 1.0, a resource change has these in place of its address.
pub mod address_part {
    pub const MODULE: u64 = 1;
    pub const IS_DATA_SOURCE: u64 = 2;
    pub const TYPE: u64 = 3;
    pub const NAME: u64 = 4;
    pub const KEY: u64 = 5;
    pub const INDEX: u64 = 6;
}

pub mod output_change {
    pub const NAME: u64 = 1;
    pub const CHANGE: u64 = 2;
    pub const SENSITIVE: u64 = 3;
}

/// An attribute of a resource that some change reads.
pub mod relevant_attribute {
    pub const RESOURCE: u64 = 1;
    pub const PATH: u64 = 2;
}

pub mod change {
    pub const ACTION: u64 = 1;
    pub const VALUES: u64 = 2;
    pub const BEFORE_SENSITIVE_PATHS: u64 = 3;
    pub const AFTER_SENSITIVE_PATHS: u64 = 4;
    pub const IMPORTING: u64 = 5;
    pub const GENERATED_CONFIG: u64 = 6;
    pub const BEFORE_IDENTITY: u64 = 7;
    pub const AFTER_IDENTITY: u64 = 8;
}

pub mod importing {
    pub const ID: u64 = 1;
    /// In Terraform this field is a flag, so the wire type tells the two apart.
    pub const OPENTOFU_IDENTITY: u64 = 2;
    pub const TERRAFORM_IDENTITY: u64 = 3;
}

pub mod path {
    pub const STEPS: u64 = 1;
}

/// A step has one of these two fields.
pub mod path_step {
    pub const ATTRIBUTE_NAME: u64 = 1;
    pub const ELEMENT_KEY: u64 = 2;
}

pub mod dynamic_value {
    pub const MSGPACK: u64 = 1;
}

/// The values of a change's `ACTION` field.
pub mod action {
    pub const NO_OP: u64 = 0;
    pub const CREATE: u64 = 1;
    pub const READ: u64 = 2;
    pub const UPDATE: u64 = 3;
    pub const DELETE: u64 = 5;
    pub const DELETE_THEN_CREATE: u64 = 6;
    pub const CREATE_THEN_DELETE: u64 = 7;
    pub const FORGET: u64 = 8;
    /// OpenTofu 1.11 uses this number for opening an ephemeral resource.
    pub const CREATE_THEN_FORGET: u64 = 9;
    /// Only OpenTofu has this.
    pub const FORGET_THEN_CREATE: u64 = 10;
}
