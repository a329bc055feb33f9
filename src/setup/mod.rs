//! `nu_plugin_agent setup`: installs the plugin and its module for the user.

mod env_file;
mod files;
mod nushell;

use crate::abi::Layout;
use crate::host::store::Root;
use crate::presets;
use crate::sys::file::find_program;
use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

pub use files::Files;

use nushell::Nushell;

const USAGE: &str = "\
Usage: nu_plugin_agent setup [--remove]

Registers the plugin with the `nu` on PATH, and writes its module and failure hook into
your vendor autoload folder. On a terminal it offers to add one line to env.nu.
It is safe to repeat. --remove undoes it.";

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
    let files = Files { autoload: nu.autoload.clone() };
    files.write(&plugin).map_err(|error| format!("cannot write to {}: {error}", files.autoload.display()))?;
    let mut report = format!(
        "Registered {} with Nushell {}, in\n  {}\nWrote the module and the failure hook to\n  {}\n",
        plugin.display(),
        nu.version,
        nu.registry.display(),
        files.autoload.join("nu_plugin_agent*").display(),
    );
    report += &shorter_start(&nu.env_file, &files);
    if !has_agents() {
        let path = std::env::var_os("PATH").unwrap_or_default();
        report += &format!(
            "\nYou have no agent yet. {}\n",
            presets::suggestion(|program| find_program(program, std::env::split_paths(&path)).is_some())
        );
    }
    Ok(report + "\nStart a new `nu`, and try `agent doctor`. To undo: nu_plugin_agent setup --remove")
}

/// The relay starts the shell again. From the top of env.nu, it does so before any of the user's config has run.
fn shorter_start(env_file: &Path, files: &Files) -> String {
    if env_file::has_line(env_file) {
        return String::new();
    }
    let (file, line) = (env_file.display(), env_file::line(&files.relay_starter()));
    let why = "Outside tmux, an interactive shell restarts under a relay to see a failed\n\
               command's output, so your config runs twice.";
    let added = env_file::user_agrees(&format!("{why} One line at the top of\n{file} prevents that. Add it?"))
        .then(|| env_file::add(env_file, &line));
    let start = match added {
        Some(Ok(())) => return format!("Added one line to\n  {file}\n"),
        Some(Err(error)) => format!("Cannot write to {file}: {error}.\nTo run your config once, start it with"),
        None => format!("{why} To avoid that, you may start\n{file} with"),
    };
    format!("\n{start}:\n\n  {line}\n\nFor no relay, put `$env.config.plugins.agent.capture = \"off\"` in config.nu.\n")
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
    let env_file = nu.env_file.display();
    match env_file::remove(&nu.env_file) {
        Ok(true) => report += &format!("Took the relay's line out of {env_file}\n"),
        Ok(false) => {}
        Err(error) => report += &format!("Could not take the relay's line, now idle, out of {env_file}: {error}\n"),
    }
    if nu.unregister()? {
        report += &format!("Removed the plugin from {}\n", nu.registry.display());
    }
    if report.is_empty() {
        return Ok("Nothing to remove: the plugin is not set up.".to_owned());
    }
    Ok(report + "Your agents, their history and the failure log are kept. Open shells are not affected.")
}
