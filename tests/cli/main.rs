//! Black-box tests of the binary. They need only Rust and git.
#![allow(clippy::unwrap_used, clippy::disallowed_methods)]
#![cfg_attr(
    not(feature = "backend"),
    allow(dead_code, unused_imports, reason = "the tests that use the rest are left out")
)]

#[cfg(feature = "backend")]
mod adopted_stacks;
mod bad_input;
mod common;
mod containers;
mod copies;
mod definitions;
#[cfg(feature = "backend")]
mod door;
mod encodings;
mod entries;
mod errors;
mod evidence;
mod false_alarms;
#[cfg(feature = "backend")]
mod fix_behaviours;
#[cfg(feature = "backend")]
mod fix_diff;
#[cfg(feature = "backend")]
mod fix_files;
#[cfg(feature = "backend")]
mod fix_migrate;
#[cfg(feature = "backend")]
mod fix_patch;
#[cfg(feature = "backend")]
mod fix_readers;
#[cfg(feature = "backend")]
mod fix_recovery;
#[cfg(feature = "backend")]
mod fix_verdicts;
#[cfg(feature = "backend")]
mod fixing;
mod formats;
mod gate;
mod git_history;
mod git_staged;
mod guard;
mod guard_saved_plans;
mod hidden;
mod hidden_copies;
mod history;
mod imports;
mod input_names;
mod journal;
#[cfg(feature = "backend")]
mod keyring;
mod ledger;
mod limits;
#[cfg(feature = "backend")]
mod locks;
mod mask;
mod mask_unaided;
mod mask_wrapped;
mod new_only;
mod old_plans;
mod owners;
mod pending_settings;
mod planning;
mod property;
#[cfg(feature = "backend")]
mod recipients;
#[cfg(feature = "backend")]
mod recover;
#[cfg(feature = "backend")]
mod recover_several;
#[cfg(feature = "backend")]
mod rekey;
mod report_memory;
mod rules;
#[cfg(feature = "backend")]
mod run;
#[cfg(feature = "backend")]
mod run_preflight;
#[cfg(feature = "backend")]
mod running;
mod saved_plan_secrets;
mod saved_plans;
mod scan;
mod scan_record;
#[cfg(feature = "backend")]
mod seal;
#[cfg(feature = "backend")]
mod seal_over;
#[cfg(feature = "backend")]
mod sealed_audit;
#[cfg(feature = "backend")]
mod sealed_plans;
#[cfg(not(feature = "cloud"))]
mod small_build;
#[cfg(feature = "backend")]
mod snapshots;
mod stored_formats;
mod stray_arguments;
mod streams;
mod unread;
mod version_ids;
mod wrapping;
