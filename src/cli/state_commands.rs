//! The commands that change or encrypt a state. They are what the cargo feature `backend` adds.

use std::path::Path;

use super::{EXIT_SUCCESS, adopt, fix, rekey, run, seal, stand_in};
use crate::backend::arguments::program_named;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum StateCommand {
    /// Find the secrets that can safely leave a state, and remove them with ignore_changes or write-only arguments
    #[command(
        after_help = "Examples:\n  tfscrub fix .\n  tfscrub fix . --state terraform.tfstate -o fixed.tfstate --patch fix.diff\n  tfscrub fix . --push -- -var-file=prod.tfvars"
    )]
    Fix(fix::FixArgs),
    /// Encrypt the secrets in a state, and leave the rest readable
    #[command(
        after_help = "Example:\n  terraform state pull | tfscrub seal --recipient age1... -o s3://states/app.sealed"
    )]
    Seal(seal::SealArgs),
    /// Turn a sealed state back into the original
    #[command(after_help = "Example:\n  tfscrub unseal app.sealed --identity key.txt -o terraform.tfstate")]
    Unseal(seal::UnsealArgs),
    /// Seal every stack and workspace below a folder, on its own backend and with no change to its configuration
    #[command(
        after_help = "Example:\n  tfscrub adopt stacks/ --recipient awskms://alias/terraform --recipient age1..."
    )]
    Adopt(adopt::AdoptArgs),
    /// Run Terraform on a sealed state
    #[command(
        after_help = "Examples:\n  tfscrub run -- terraform apply\n  tfscrub run --store s3://states/app.sealed --identity key.txt -- terraform apply\n\nThe exit status is the command's, or 125 if tfscrub itself fails."
    )]
    Run(run::RunArgs),
    /// Upload the state that `run` could not save, then unlock the store and remove the local copy
    Recover(run::RecoverArgs),
    /// Make links named terraform and tofu that act as `tfscrub run`, for Terragrunt and Atlantis
    #[command(after_help = "Example:\n  tfscrub stand-in ~/.tfscrub/bin && export TG_TF_PATH=~/.tfscrub/bin/terraform")]
    StandIn(stand_in::StandInArgs),
    /// Give sealed states new data keys, and change who can open them
    #[command(after_help = "Example:\n  tfscrub rekey s3://states/ --drop-recipients")]
    Rekey(rekey::RekeyArgs),
    /// Write a new age identity (a private key), and print its recipient (the public key)
    Keygen(seal::KeygenArgs),
}

/// True if the program was started through one of the links that `stand-in` makes.
pub fn is_called_as_terraform() -> bool {
    std::env::args_os().next().is_some_and(|name| program_named(Path::new(&name)).is_some())
}

/// Returns the exit status.
pub fn execute(command: StateCommand) -> miette::Result<u8> {
    match command {
        StateCommand::Run(args) => return run::run(args),
        StateCommand::Adopt(args) => return adopt::run(args),
        StateCommand::Rekey(args) => return rekey::run(args),
        StateCommand::Fix(args) => fix::run(args)?,
        StateCommand::Seal(args) => seal::seal(args)?,
        StateCommand::Unseal(args) => seal::unseal(args)?,
        StateCommand::Recover(args) => run::recover(args)?,
        StateCommand::StandIn(args) => stand_in::install(args)?,
        StateCommand::Keygen(args) => seal::keygen(args)?,
    }
    Ok(EXIT_SUCCESS)
}
