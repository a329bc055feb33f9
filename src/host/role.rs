//! `nu_plugin_agent host`: its arguments, and setting up its process.

use std::ffi::OsString;
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use super::agent::own_env;
use super::backends::guard;
use super::fault::{Fault, Result, report};
use super::server::Server;
use super::store::Root;
use super::wire::line;
use crate::abi::extension::Build;
use crate::lend::query;
use crate::sys;
use crate::sys::xdg;

const USAGE: &str = "\
Usage: nu_plugin_agent host [--root FOLDER] [--idle SECONDS]

Serves the agents made by `agent add`. The plugin starts it when it is needed.

  --root FOLDER    the tree to serve (default: $XDG_DATA_HOME/nu_plugin_agent/ctx)
  --idle SECONDS   exit after this long with nothing to do (default: 600)";

/// The exit code of a host that found another one serving its root.
pub const ALREADY_RUNNING: u8 = 3;

struct HostOptions {
    root: PathBuf,
    idle: Duration,
    /// Started by the plugin, which follows up with the variables that pending children need.
    background: bool,
}

pub fn main(args: &[OsString]) -> ExitCode {
    let served = match args.first().and_then(|first| first.to_str()) {
        Some(guard::FLAG) => return guard::main(&args[1..]),
        Some(super::mcp::FLAG) if args.len() == 2 => return super::mcp::main(args[1].as_ref()),
        Some(query::FLAG) if args.len() == 3 => {
            return query::main(args[1].as_ref(), args[2].to_string_lossy().parse().unwrap_or(0));
        }
        Some("--help" | "-h") => {
            return writeln!(std::io::stdout(), "{USAGE}").map_or(ExitCode::FAILURE, |()| 0.into());
        }
        _ => HostOptions::parse(args).and_then(serve),
    };
    served.unwrap_or_else(|fault| {
        // The plugin that started this host reads the reason there.
        if args.iter().any(|flag| flag == "--background") {
            let _ = std::io::stdout().write_all(&line(&fault.frame()));
        }
        let code = if fault.code == "EBUSY" { ALREADY_RUNNING } else { 1 };
        report(Err(fault));
        code.into()
    })
}

fn serve(options: HostOptions) -> Result<ExitCode> {
    let system = |error: std::io::Error| Fault::new("EIO", format!("the local host can't run: {error}"));
    let root = Root::new(std::path::absolute(&options.root).map_err(system)?);
    root.prepare()?;
    let lock = root.try_lock()?.ok_or_else(|| {
        Fault::new("EBUSY", format!("a host already serves {}", root.path().display())).help("`agent stop` ends it.")
    })?;
    if options.background
        && let Ok(log) = root.start_log()
    {
        sys::process::redirect_errors(&log).map_err(system)?;
    }
    let build = build_of(&std::env::current_exe().map_err(system)?);
    std::env::set_current_dir(root.path()).map_err(system)?;
    sys::process::survive_file_size_limit().map_err(system)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().max_blocking_threads(4).build();
    let runtime = runtime.map_err(system)?;
    let served = tokio::task::LocalSet::new().block_on(&runtime, async {
        let server = Server::open(root, build)?;
        if !options.background {
            server.work.batches().iter().for_each(|spawned| spawned.start(&own_env()));
        }
        server.serve(&lock, options.idle).await.map_err(system)
    });
    runtime.shutdown_timeout(Duration::from_secs(1));
    served.map(|()| ExitCode::SUCCESS)
}

impl HostOptions {
    fn parse(args: &[OsString]) -> Result<Self> {
        let (mut root, mut idle, mut background) = (None, Duration::from_secs(600), false);
        let mut args = args.iter();
        let bad = |problem: String| Fault::invalid(problem).help(USAGE);
        while let Some(flag) = args.next() {
            match flag.to_str() {
                Some("--root") => root = Some(args.next().ok_or_else(|| bad("--root needs a folder".into()))?.into()),
                Some("--idle") => {
                    idle = (args.next().and_then(|seconds| seconds.to_str()?.parse().ok()))
                        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
                        .ok_or_else(|| bad("--idle needs a number of seconds".into()))?;
                }
                Some("--background") => background = true,
                _ => return Err(bad(format!("unknown argument {}", flag.display()))),
            }
        }
        let default_root = || Some(xdg::data(xdg::own_variable)?.join("ctx"));
        let root = root.or_else(default_root).ok_or_else(|| bad("HOME is not set, so --root is needed".into()))?;
        Ok(Self { root, idle, background })
    }
}

/// The build of this binary, whose file is `executable`.
pub fn build_of(executable: &Path) -> Build {
    let version = [env!("CARGO_PKG_VERSION_MAJOR"), env!("CARGO_PKG_VERSION_MINOR"), env!("CARGO_PKG_VERSION_PATCH")];
    Build {
        version: version.map(|number| number.parse().unwrap_or(0)),
        modified: executable.metadata().map_or(0, |file| file.mtime()),
    }
}
