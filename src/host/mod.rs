//! The local runtime and its back ends: the `host` role of the binary.

mod agent;
mod backends;
mod control;
mod fault;
mod requests;
mod run;
mod server;
mod spawn;
pub mod store;
mod text;
mod turn;
mod wire;

use std::ffi::OsString;
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

pub use backends::{Endpoint, NETWORK_VARIABLES};
pub use fault::Fault;
use fault::Result;
use server::Host;
use store::{Root, files};
pub use text::fresh_child_name;

use crate::abi::extension::{Build, Env};

const USAGE: &str = "\
Usage: nu_plugin_agent host [--root FOLDER] [--idle SECONDS]

Serves the agents made by `agent add`. The plugin starts it when it is needed.

  --root FOLDER    the tree to serve (default: $XDG_DATA_HOME/nu_plugin_agent/ctx)
  --idle SECONDS   exit after this long with nothing to do (default: 600)";

/// The exit code of a host that found another one serving its root.
pub const ALREADY_RUNNING: u8 = 3;

struct Options {
    root: PathBuf,
    idle: Duration,
    /// Started by the plugin, which follows up with the variables that pending children need.
    background: bool,
}

pub fn main(args: &[OsString]) -> ExitCode {
    let served = match args.first().and_then(|first| first.to_str()) {
        Some(backends::guard::FLAG) => return backends::guard::main(&args[1..]),
        Some("--help" | "-h") => {
            return writeln!(std::io::stdout(), "{USAGE}").map_or(ExitCode::FAILURE, |()| 0.into());
        }
        _ => Options::parse(args).and_then(serve),
    };
    served.unwrap_or_else(|fault| {
        // The plugin that started this host reads the reason there.
        if args.iter().any(|flag| flag == "--background") {
            let _ = std::io::stdout().write_all(&text::line(&fault.frame()));
        }
        let code = if fault.code == "EBUSY" { ALREADY_RUNNING } else { 1 };
        report(Err(fault));
        code.into()
    })
}

fn serve(options: Options) -> Result<ExitCode> {
    let system = |error: std::io::Error| Fault::new("EIO", format!("the local host can't run: {error}"));
    let root = Root::new(std::path::absolute(&options.root).map_err(system)?);
    root.prepare()?;
    let lock = root.try_lock()?.ok_or_else(|| {
        Fault::new("EBUSY", format!("a host already serves {}", root.path().display())).help("`agent stop` ends it.")
    })?;
    if options.background
        && let Ok(log) = files::open(&root.log_file(), std::fs::File::options().write(true).create(true).truncate(true))
    {
        rustix::stdio::dup2_stderr(log).map_err(|error| system(error.into()))?;
    }
    let build = build_of(&std::env::current_exe().map_err(system)?);
    std::env::set_current_dir(root.path()).map_err(system)?;
    // A handled SIGXFSZ makes a file size limit an error from `write`, instead of the host's death.
    signal_hook::flag::register(libc::SIGXFSZ, Default::default()).map_err(system)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().max_blocking_threads(4).build();
    let runtime = runtime.map_err(system)?;
    let served = tokio::task::LocalSet::new().block_on(&runtime, async {
        let host = Host::open(root, build)?;
        if !options.background {
            host.batches().iter().for_each(|spawned| spawned.start(&own_env()));
        }
        host.serve(&lock, options.idle).await.map_err(system)
    });
    runtime.shutdown_timeout(Duration::from_secs(1));
    served.map(|()| ExitCode::SUCCESS)
}

impl Options {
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
        let root = root.or_else(default_root).ok_or_else(|| bad("HOME is not set, so --root is needed".into()))?;
        Ok(Self { root, idle, background })
    }
}

fn default_root() -> Option<PathBuf> {
    let folder = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let data = folder("XDG_DATA_HOME").or_else(|| Some(folder("HOME")?.join(".local/share")))?;
    Some(data.join("nu_plugin_agent/ctx"))
}

/// The build of this binary, whose file is `executable`.
pub fn build_of(executable: &Path) -> Build {
    let version = [env!("CARGO_PKG_VERSION_MAJOR"), env!("CARGO_PKG_VERSION_MINOR"), env!("CARGO_PKG_VERSION_PATCH")];
    Build {
        version: version.map(|number| number.parse().unwrap_or(0)),
        modified: executable.metadata().map_or(0, |file| file.mtime()),
    }
}

/// The host's own variables. It has some only if it was started by hand.
fn own_env() -> Env {
    std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .collect()
}

/// Logs a fault that no client is there to hear of.
fn report(result: Result<()>) {
    if let Err(fault) = result {
        let _ = writeln!(std::io::stderr(), "{}", fault.explain());
    }
}
