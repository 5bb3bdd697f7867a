//! The command line, with one file for each command. It turns arguments into calls and results into text.
//! No other module prints.

#[cfg(feature = "backend")]
mod adopt;
mod backend_options;
mod copy;
mod errors;
#[cfg(feature = "backend")]
mod fix;
mod identity_option;
mod inputs;
#[cfg(feature = "backend")]
mod key_options;
mod manual;
mod mask;
mod options;
mod output;
mod progress;
#[cfg(feature = "backend")]
mod rekey;
mod report;
mod rules;
#[cfg(feature = "backend")]
mod run;
mod scan;
#[cfg(feature = "backend")]
mod seal;
#[cfg(feature = "backend")]
mod stand_in;
#[cfg(feature = "backend")]
mod state_commands;
mod terminal;
mod usage;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::threads;

const EXAMPLES: &str = "\
Examples:
  tfscrub .                                      scan every state and plan in this folder
  tfscrub --new-only plan.bin                    fail if a plan would store a new secret
  tfscrub s3://states/ --history -f html -o audit.html
                                                 audit a bucket, old versions included
  tfscrub redact terraform.tfstate -o safe.json  make a copy to share
  tfscrub fix .                                  see which secrets can leave the state
  tfscrub adopt stacks/ --recipient awskms://alias/terraform
                                                 seal every state where it is
  tfscrub run -- terraform apply                 work on a sealed state

Exit status: 0 clean, 1 findings at or above --fail-on, 2 an error or an incomplete scan.";

const EXIT_SUCCESS: u8 = 0;
const EXIT_FINDINGS: u8 = 1;
const EXIT_ERROR: u8 = 2;
/// `run` passes on its command's status, so its own failure has one that commands do not use.
const EXIT_OWN_FAILURE: u8 = 125;

/// The commands in `state_commands.rs`. Without this list, each would be taken for the name of a file to scan.
#[cfg(not(feature = "backend"))]
const STATE_COMMANDS: [&str; 9] = ["fix", "seal", "unseal", "adopt", "run", "recover", "stand-in", "rekey", "keygen"];

#[derive(Parser)]
#[command(name = "tfscrub", version, about, after_help = EXAMPLES, args_conflicts_with_subcommands = true, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Option<CliCommand>,
    #[command(flatten)]
    scan: scan::ScanArgs,
}

// Building the options of every command would be an eighth of the work of starting.
#[derive(Subcommand)]
#[command(defer = true)]
enum CliCommand {
    /// Report the secrets in states and plans (the default)
    #[command(after_help = EXAMPLES)]
    Scan(Box<scan::ScanArgs>),
    /// Write a copy with each secret replaced by TFSCRUB_REDACTED
    #[command(after_help = "Example:\n  terraform show -json plan.bin | tfscrub redact --all -o plan.json")]
    Redact(copy::CopyArgs),
    /// Write a copy with each secret replaced by a keyed hash, so that changes stay visible
    #[command(after_help = "Example:\n  TFSCRUB_HASH_KEY=$key tfscrub hash terraform.tfstate -o hashed.json")]
    Hash(copy::CopyArgs),
    /// Copy stdin to stdout, hiding tokens, keys and the secrets of the given states or plans
    #[command(after_help = "Example:\n  terraform apply plan.bin 2>&1 | tfscrub mask --from plan.bin")]
    Mask(mask::MaskArgs),
    #[cfg(feature = "backend")]
    #[command(flatten)]
    State(state_commands::StateCommand),
    /// Merge saved JSON reports and render them in any format
    #[command(after_help = "Example:\n  tfscrub report shard-*.json --format html -o audit.html")]
    Report(report::ReportArgs),
    /// List, test and generate rules
    #[command(subcommand)]
    Rules(rules::RulesCommand),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Print the manual page, in roff
    Man,
}

pub fn main() -> ExitCode {
    // A panic's own message is not shown, because it can quote the text that was being sliced.
    std::panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(ToString::to_string).unwrap_or_default();
        errors::show(&miette::miette!(help = "please report it", "internal error at {place}"));
    }));
    #[cfg(feature = "backend")]
    if state_commands::is_called_as_terraform() {
        return on_large_stack(|| stand_in::run(std::env::args_os().collect()), EXIT_OWN_FAILURE);
    }
    let is_run = std::env::args_os().nth(1).is_some_and(|command| command == "run");
    let failure = if is_run { EXIT_OWN_FAILURE } else { EXIT_ERROR };
    #[cfg(not(feature = "backend"))]
    if let Some(given) = std::env::args_os().skip(1).take(2).find(|argument| argument != "help")
        && let Some(name) = STATE_COMMANDS.iter().find(|name| given == **name)
    {
        terminal::error(&crate::features::missing(&format!("`tfscrub {name}`"), "backend"));
        return ExitCode::from(failure);
    }
    let cli = match parse() {
        Ok(cli) => cli,
        Err(error) => {
            let status = if error.use_stderr() { failure } else { EXIT_SUCCESS };
            _ = usage::without_typed_values(error).print();
            return ExitCode::from(status);
        }
    };
    let command = cli.command.unwrap_or(CliCommand::Scan(Box::new(cli.scan)));
    on_large_stack(|| execute(command), failure)
}

/// The main thread's stack is too small for a deeply nested input. `failure` is the exit status after an error.
fn on_large_stack(work: impl FnOnce() -> miette::Result<u8> + Send + 'static, failure: u8) -> ExitCode {
    let worker =
        std::thread::Builder::new().stack_size(threads::STACK_BYTES).spawn(|| work().inspect_err(errors::show).ok());
    let status = match worker {
        // If it panicked, the hook above has said so.
        Ok(worker) => worker.join().unwrap_or(None),
        Err(error) => {
            terminal::error(&format!("cannot start a thread: {error}"));
            None
        }
    };
    ExitCode::from(status.unwrap_or(failure))
}

fn parse() -> Result<Cli, clap::Error> {
    let mut command = Cli::command();
    let matches = command.try_get_matches_from_mut(std::env::args_os())?;
    usage::refuse_misplaced_secrets(&command, &matches)?;
    Cli::from_arg_matches(&matches)
}

/// Returns the exit status.
fn execute(command: CliCommand) -> miette::Result<u8> {
    match command {
        CliCommand::Scan(args) => return scan::run(*args),
        CliCommand::Report(args) => return report::run(args),
        #[cfg(feature = "backend")]
        CliCommand::State(command) => return state_commands::execute(command),
        CliCommand::Redact(args) => copy::redact(args)?,
        CliCommand::Hash(args) => copy::hash(args)?,
        CliCommand::Mask(args) => mask::run(args)?,
        CliCommand::Rules(command) => rules::run(command)?,
        CliCommand::Completions { shell } => manual::completions(shell, Cli::command())?,
        CliCommand::Man => manual::page(Cli::command())?,
    }
    Ok(EXIT_SUCCESS)
}
