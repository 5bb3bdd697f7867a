use std::path::PathBuf;

use anyhow::anyhow;

use super::options::OutputOptions;
use crate::policy::Config;
use crate::report::json;
use crate::settings_file;

#[derive(clap::Args)]
pub struct Args {
    /// Reports from `tfscrub scan --format json`
    #[arg(required = true, value_name = "FILE")]
    reports: Vec<PathBuf>,
    #[command(flatten)]
    output: OutputOptions,
}

pub fn run(args: Args) -> anyhow::Result<u8> {
    let config = Config::load(None).map_err(anyhow::Error::msg)?;
    args.output.check_target()?;
    let read = |path: &PathBuf| {
        settings_file::read(path)
            .and_then(|text| json::read(&text))
            .map_err(|cause| anyhow!("{}: cannot read it as a tfscrub JSON report: {cause}", path.display()))
    };
    let merged = json::merge(args.reports.iter().map(read).collect::<Result<_, _>>()?).map_err(anyhow::Error::msg)?;
    args.output.present(&merged, &config, false)
}
