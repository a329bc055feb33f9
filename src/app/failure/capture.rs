//! The output of the command that has just ended, by the `capture` setting.

use std::path::PathBuf;

use crate::app::Caller;
use crate::capture::tmux::{self, Pane};
use crate::capture::{RELAY_VARIABLE, RelayLink};
use crate::sys::terminal;

pub fn setting(caller: &dyn Caller) -> String {
    caller.setting("capture").ok().flatten().unwrap_or_else(|| "relay".to_owned())
}

/// The output and its source, which is `off` whenever there is none to be had. tmux needs the command as it
/// stands on the screen, which one from a keybinding does not.
pub fn of(caller: &dyn Caller, typed: Option<&str>) -> (String, &'static str) {
    let captured = match setting(caller).as_str() {
        "relay" => relay(caller).and_then(RelayLink::take_output).map(|output| (output, "relay")),
        "tmux" => typed.and_then(|command| Some((tmux::output_of(command, &pane_text(caller)?), "tmux"))),
        _ => None,
    };
    captured.unwrap_or((String::new(), "off"))
}

pub fn relay(caller: &dyn Caller) -> Option<RelayLink> {
    RelayLink::open(&caller.env_string(RELAY_VARIABLE).ok()??)
}

pub fn pane_text(caller: &dyn Caller) -> Option<String> {
    let variable = |name| caller.env_string(name).ok().flatten();
    let search_path = std::env::join_paths(caller.env_paths("PATH").ok()??).ok()?;
    let pane = Pane { server: variable("TMUX")?, id: variable("TMUX_PANE")?, search_path };
    let terminal: PathBuf = match relay(caller) {
        Some(relay) => relay.outer_terminal().into(),
        None => terminal::path_of(std::io::stdin()).ok()?,
    };
    pane.text(&terminal)
}

/// Types keys into this shell's terminal. Gives false if there is no way to.
pub fn type_keys(_: &dyn Caller, keys: &[u8]) -> bool {
    terminal::push_input(keys).is_ok()
}
