//! `seal`, `unseal` and `keygen`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use age::secrecy::ExposeSecret;
use miette::{Context, bail};

use super::backend_options::BackendOptions;
use super::identity_option::IdentityOption;
use super::key_options::SealOptions;
use super::options::{RuleOptions, Settings};
use super::terminal;
use crate::backend::convert::{self, Destination};
use crate::cloud;
use crate::door::{self, Writing};
use crate::keys::{self, Algorithm, Identities, Recipients};
use crate::policy::Config;
use crate::report::text::count;
use crate::seal::plan;
use crate::store::Location;
use crate::whole_input::WholeInput;

// What `seal` and `unseal` both take. clap would show a doc comment here as the help of both.
#[derive(clap::Args)]
struct ConversionArgs {
    /// A file, or an s3://, gs:// or az:// object [default: stdin]
    input: Option<String>,
    /// Write to an object, or to a file that only you can read [default: stdout]
    #[arg(short, long, value_name = "LOCATION")]
    output: Option<String>,
    #[command(flatten)]
    identity: IdentityOption,
    #[command(flatten)]
    backend: BackendOptions,
}

#[derive(clap::Args)]
pub struct SealArgs {
    #[command(flatten)]
    conversion: ConversionArgs,
    /// The last sealed version. Unchanged secrets keep the ciphertext that they have there (needs the identity)
    #[arg(long, value_name = "FILE")]
    previous: Option<String>,
    #[command(flatten)]
    options: SealOptions,
    #[command(flatten)]
    rules: RuleOptions,
}

#[derive(clap::Args)]
pub struct UnsealArgs {
    #[command(flatten)]
    conversion: ConversionArgs,
    /// Use FILE instead of the nearest .tfscrub.toml
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct KeygenArgs {
    /// Write the identity to FILE, which must not exist yet
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Make a key that also resists a quantum computer (ML-KEM-768 with X25519)
    #[arg(long)]
    post_quantum: bool,
}

impl ConversionArgs {
    fn destination(&self, backend: &cloud::Settings) -> Destination<'_> {
        Destination {
            output: self.output.as_deref(),
            input: self.input.as_deref(),
            backend: backend.clone(),
            write_stream: terminal::deliver,
        }
    }
}

pub fn seal(SealArgs { conversion, previous, options, rules }: SealArgs) -> miette::Result<()> {
    let Settings { config, rules } = rules.load()?;
    let mut identities = conversion.identity.load()?;
    let sealer = options.sealer(&config, &mut identities, rules)?;
    if previous.is_some() {
        IdentityOption::require(&identities)?;
    }
    let backend = conversion.backend.applied_to(&config);
    let input = convert::read(conversion.input.as_deref(), &backend)?;
    let previous = previous.as_deref().map(|location| convert::read(Some(location), &backend)).transpose()?;
    let values = convert::seal(&input, previous.as_ref(), &identities, &sealer, &conversion.destination(&backend))?;
    if !identities.is_empty() && !identities.may_open(&sealer.recipients) {
        terminal::warning("your own identity is not among the recipients, so you cannot open the result");
    }
    if conversion.output.is_some() {
        let recipients = sealer.recipients.names().len();
        terminal::note(&format!("sealed {} to {}", count(values, "value"), count(recipients, "recipient")));
    }
    Ok(())
}

pub fn unseal(UnsealArgs { conversion: args, config }: UnsealArgs) -> miette::Result<()> {
    let mut identities = args.identity.load()?;
    let mut settings = Config::default();
    let managed_keys = Config::load(config.as_deref()).and_then(|loaded| {
        settings = loaded;
        Recipients::parse_managed(&settings.seal.recipients).map_err(miette::Report::msg)
    });
    match managed_keys {
        Ok(recipients) => identities.add_managed_keys_of(&recipients),
        // Nothing may stand between the holder of an offline key and the state.
        Err(error) if config.is_none() && !identities.is_empty() => terminal::warning(&format!("{error:#}")),
        Err(error) => return Err(error),
    }
    IdentityOption::require(&identities)?;
    let backend = args.backend.applied_to(&settings);
    let input = convert::read(args.input.as_deref(), &backend)?;
    if plan::is_sealed(&input.bytes) {
        return unseal_plan(&input, &identities, &args);
    }
    convert::unseal(&input, &identities, &args.destination(&backend))
}

fn unseal_plan(input: &WholeInput, identities: &Identities, args: &ConversionArgs) -> miette::Result<()> {
    if args.output.as_deref().is_some_and(Location::is_remote) {
        bail!(help = "name a file", "a plan is not unsealed into a bucket");
    }
    let output = terminal::file_named(args.output.as_deref().map(Path::new));
    door::refuse_input(args.input.as_deref().map(Path::new), output)?;
    match output {
        Some(path) => door::check(path, Writing::SavedPlan)?,
        None if std::io::stdout().is_terminal() => bail!(help = "name a file with -o", "a saved plan is binary"),
        None => {}
    }
    let opened = plan::open(&input.bytes, identities).with_context(|| input.name.clone())?;
    terminal::deliver(output, Writing::SavedPlan, &opened)
}

pub fn keygen(args: KeygenArgs) -> miette::Result<()> {
    let key = keys::generate(if args.post_quantum { Algorithm::PostQuantum } else { Algorithm::X25519 });
    door::create(&args.output, Writing::Identity, key.identity_file.expose_secret().as_bytes())?;
    terminal::print(|out| writeln!(out, "{}", key.recipient))
}
