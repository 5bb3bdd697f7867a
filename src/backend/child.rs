//! Runs the user's command, and passes signals and its exit status through.

use std::ffi::OsString;
use std::io;
use std::process::Command;

pub const IDENTITY_VARIABLE: &str = "TFSCRUB_IDENTITY";

pub fn run(words: &[OsString], variables: &[(&str, String)]) -> io::Result<u8> {
    let (program, arguments) = words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut command = Command::new(program);
    // Settings meant for some other HTTP backend would not work with ours.
    for (name, _) in std::env::vars_os().filter(|(name, _)| {
        name.to_str().is_some_and(|name| name.starts_with("TF_HTTP_") && !name.starts_with("TF_HTTP_RETRY_"))
    }) {
        command.env_remove(name);
    }
    command.args(arguments).env_remove(IDENTITY_VARIABLE).envs(variables.iter().cloned());
    wait(command)
}

/// Terraform stops gracefully on one interrupt and abandons its work on a second, so each must reach it exactly once.
#[cfg(unix)]
fn wait(mut command: Command) -> io::Result<u8> {
    use std::os::unix::process::{CommandExt, ExitStatusExt};

    use rustix::process::{self, Pid, Signal};
    use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    use signal_hook::iterator::SignalsInfo;
    use signal_hook::iterator::exfiltrator::WithOrigin;

    process::umask(rustix::fs::Mode::from_raw_mode(0o077));
    // With a terminal the child must stay in our group to read from it, and gets its signals directly.
    // Without one it gets a group of its own, so that a signal to ours does not reach it twice.
    let has_terminal = std::fs::File::open("/dev/tty").is_ok();
    if !has_terminal {
        command.process_group(0);
    }
    let mut signals = SignalsInfo::<WithOrigin>::new(
        [SIGINT, SIGTERM, SIGHUP, SIGQUIT].into_iter().filter(|&signal| !(signal == SIGHUP && is_ignored(signal))),
    )?;
    let (handle, mut child) = (signals.handle(), command.spawn()?);
    let pid = Pid::from_child(&child);
    std::thread::spawn(move || {
        for origin in signals.forever().filter(|origin| !has_terminal || origin.process.is_some()) {
            // Providers ignore an interrupt, so it can go to a wrapper script's whole group; anything else would kill them.
            let send = if origin.signal == SIGINT && !has_terminal {
                process::kill_process_group
            } else {
                process::kill_process
            };
            _ = Signal::from_named_raw(origin.signal).map(|signal| send(pid, signal));
        }
    });
    let status = child.wait();
    handle.close();
    status.map(|status| status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}

/// As under `nohup`. A handler of ours would take that protection from the child. Only Linux tells without unsafe code.
#[cfg(unix)]
fn is_ignored(signal: i32) -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    mask.is_some_and(|mask| mask >> (signal - 1) & 1 == 1)
}

/// The console gives Ctrl-C to the child too; we only have to survive it.
#[cfg(not(unix))]
fn wait(mut command: Command) -> io::Result<u8> {
    signal_hook::flag::register(signal_hook::consts::SIGINT, Default::default())?;
    Ok(command.status()?.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(1))
}
