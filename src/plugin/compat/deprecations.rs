//! Only `scope commands` says what is deprecated, and its value can't be sent to a plugin: one example has a result of
//! a custom type. So a second Nushell, with no config, is asked.
//!
//! Tested by `the_check_stops_wrong_and_stale_lines`, in `tests/e2e/ask.rs`.

use std::process::{Command, Stdio};
use std::sync::LazyLock;

use serde::Deserialize;

use crate::suggestion::Deprecation;
use crate::sys::process::program_of;

const CODE: &str = "scope commands | each {|command| $command.deprecation_info | select flag help | insert command $command.name } | flatten | to json";

#[derive(Deserialize)]
struct ScopeCommand {
    command: String,
    flag: Option<String>,
    help: Option<String>,
}

pub fn of(command: &str) -> Vec<Deprecation> {
    static ALL: LazyLock<Vec<ScopeCommand>> = LazyLock::new(|| ask_nushell().unwrap_or_default());
    let own = ALL.iter().filter(|listed| listed.command == command);
    own.map(|listed| Deprecation { flag: listed.flag.clone(), advice: listed.help.clone().unwrap_or_default() })
        .collect()
}

fn ask_nushell() -> Option<Vec<ScopeCommand>> {
    let parent = program_of(std::os::unix::process::parent_id())
        .ok()
        .filter(|program| program.ends_with("nu") && program.exists());
    let mut nu = Command::new(parent.unwrap_or_else(|| "nu".into()));
    let output = nu.args(["--no-config-file", "--no-std-lib", "-c", CODE]).stdin(Stdio::null()).output().ok()?;
    serde_json::from_slice(&output.stdout).ok()
}
