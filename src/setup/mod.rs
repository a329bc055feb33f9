//! `nu_plugin_agent setup`: installs the plugin and its module for the user, without editing the user's own files.

mod files;
mod nushell;

use crate::abi::Layout;
use crate::host::store::Root;
use crate::presets;
use crate::sys::file::find_program;
use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

pub use files::Files;
use files::quoted;
use nushell::Nushell;

const USAGE: &str = "\
Usage: nu_plugin_agent setup [--remove]

Registers the plugin with the `nu` on PATH, and writes its module and failure hook into
your vendor autoload folder. It is safe to repeat. --remove undoes it.";

/// `built_for` is the version of Nushell that this binary was built against.
pub fn main(args: &[OsString], built_for: &str) -> ExitCode {
    let report = match args {
        [] => install(built_for),
        [flag] if flag == "--remove" => remove(),
        [flag] if flag == "--help" || flag == "-h" => Ok(USAGE.to_owned()),
        _ => {
            eprintln!("{USAGE}");
            return ExitCode::from(2);
        }
    };
    match report {
        Ok(report) => {
            // The work is done, even if nobody reads about it.
            let _ = writeln!(std::io::stdout(), "{report}");
            ExitCode::SUCCESS
        }
        Err(problem) => {
            eprintln!("nu_plugin_agent setup: {problem}");
            ExitCode::FAILURE
        }
    }
}

fn install(built_for: &str) -> Result<String, String> {
    let plugin = std::env::current_exe().map_err(|error| format!("cannot find this program's own path: {error}"))?;
    let nu = Nushell::on_path()?;
    nu.check_version(built_for)?;
    nu.register(&plugin)?;
    let files = Files { autoload: nu.autoload };
    files.write(&plugin).map_err(|error| format!("cannot write to {}: {error}", files.autoload.display()))?;
    let mut report = format!(
        "Registered {} with Nushell {}, in\n  {}\nWrote the module and the failure hook to\n  {}\n",
        plugin.display(),
        nu.version,
        nu.registry.display(),
        files.autoload.join("nu_plugin_agent*").display(),
    );
    report += &format!(
        "\nOutside tmux, an interactive shell restarts under a relay to see a failed\n\
         command's output, so your config runs twice. To avoid that, you may start\n\
         {} with:\n\n  const agent_relay = {}; source (if ($agent_relay | path exists) {{ $agent_relay }})\n\n\
         For no relay, put `$env.config.plugins.agent.capture = \"off\"` in config.nu.\n",
        nu.env_file.display(),
        quoted(&files.relay_starter()),
    );
    if !has_agents() {
        let path = std::env::var_os("PATH").unwrap_or_default();
        report += &format!(
            "\nYou have no agent yet. {}\n",
            presets::suggestion(|program| find_program(program, std::env::split_paths(&path)).is_some())
        );
    }
    Ok(report + "\nStart a new `nu`, and try `agent doctor`. To undo: nu_plugin_agent setup --remove")
}

fn has_agents() -> bool {
    let local = crate::sys::xdg::data(crate::sys::xdg::own_variable).map(|data| data.join("ctx"));
    let roots = [crate::sys::xdg::own_variable("CTX_ROOT"), Some(Layout::MOUNT.into()), local];
    roots.into_iter().flatten().any(|root| !Root::new(root).agents().is_empty())
}

fn remove() -> Result<String, String> {
    let nu = Nushell::on_path()?;
    let files = Files { autoload: nu.autoload.clone() };
    let mut report = String::new();
    if files.remove().map_err(|error| format!("cannot delete from {}: {error}", files.autoload.display()))? {
        report += &format!("Deleted {}\n", files.autoload.join("nu_plugin_agent*").display());
    }
    if nu.unregister()? {
        report += &format!("Removed the plugin from {}\n", nu.registry.display());
    }
    if report.is_empty() {
        return Ok("Nothing to remove: the plugin is not set up.".to_owned());
    }
    Ok(report + "Your agents, their history and the failure log are kept. Open shells are not affected.")
}
