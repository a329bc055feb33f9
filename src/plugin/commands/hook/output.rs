//! The output of the command that has just ended, by the `capture` setting.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use crate::app::Caller;
use crate::capture::tmux::{self, Pane};
use crate::capture::{Connection, RELAY_VARIABLE};
use crate::plugin::shell::Shell;

pub fn setting(shell: &Shell) -> String {
    shell.setting("capture").ok().flatten().unwrap_or_else(|| "relay".to_owned())
}

/// The output and its source, which is `off` whenever there is none to be had. tmux needs the command as it
/// stands on the screen, which one from a keybinding does not.
pub fn of(shell: &Shell, typed: Option<&str>) -> (String, &'static str) {
    let captured = match setting(shell).as_str() {
        "relay" => relay(shell).and_then(Connection::take_output).map(|output| (output, "relay")),
        "tmux" => typed.and_then(|command| Some((tmux::output_of(command, &pane_text(shell)?), "tmux"))),
        _ => None,
    };
    captured.unwrap_or((String::new(), "off"))
}

pub fn relay(shell: &Shell) -> Option<Connection> {
    Connection::open(&shell.env_string(RELAY_VARIABLE).ok()??)
}

pub fn pane_text(shell: &Shell) -> Option<String> {
    let variable = |name| shell.env_string(name).ok().flatten();
    let search_path = std::env::join_paths(shell.env_paths("PATH").ok()??).ok()?;
    let pane = Pane { server: variable("TMUX")?, id: variable("TMUX_PANE")?, search_path };
    let terminal: PathBuf = match relay(shell) {
        Some(relay) => relay.outer_terminal().into(),
        None => OsString::from_vec(rustix::termios::ttyname(std::io::stdin(), []).ok()?.into_bytes()).into(),
    };
    pane.text(&terminal)
}
