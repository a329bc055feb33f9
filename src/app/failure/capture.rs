//! The output of the command that has just ended, by the `capture` setting.

use std::path::PathBuf;

use crate::app::Caller;
use crate::capture::{Pane, RELAY_VARIABLE, RelayLink, output_in_scrollback};
use crate::sys::terminal;

pub fn setting(caller: &dyn Caller) -> String {
    caller.setting("capture").ok().flatten().unwrap_or_else(|| "auto".to_owned())
}

/// The output and its source, which is `off` whenever there is none to be had. A pane's text needs the command as it
/// stands on the screen, which one from a keybinding does not.
pub fn of(caller: &dyn Caller, typed: Option<&str>) -> (String, &'static str) {
    let setting = setting(caller);
    let streamed = || {
        let link = link(caller, &setting)?;
        let source = source_of(&link);
        Some((link.take_output()?, source))
    };
    let on_screen = || Some((output_in_scrollback(typed?, &pane_text(caller, &setting)?), "tmux"));
    streamed().or_else(on_screen).unwrap_or((String::new(), "off"))
}

/// Where output would come from now, if from anywhere.
pub fn source(caller: &dyn Caller) -> Option<&'static str> {
    let setting = setting(caller);
    link(caller, &setting).as_ref().map(source_of).or_else(|| pane_text(caller, &setting).map(|_| "tmux"))
}

fn source_of(link: &RelayLink) -> &'static str {
    if link.is_tap() { "tmux" } else { "relay" }
}

fn link(caller: &dyn Caller, setting: &str) -> Option<RelayLink> {
    any_link(caller).filter(|link| setting == "auto" || setting == source_of(link))
}

fn any_link(caller: &dyn Caller) -> Option<RelayLink> {
    RelayLink::open(&caller.env_string(RELAY_VARIABLE).ok()??)
}

fn pane(caller: &dyn Caller) -> Option<(Pane, PathBuf)> {
    let search_path = std::env::join_paths(caller.env_paths("PATH").ok()??).ok()?;
    let pane = Pane::of(|name| caller.env_string(name).ok().flatten(), search_path)?;
    let terminal = any_link(caller)
        .map(|link| link.outer_terminal().to_owned())
        .or_else(|| terminal::path_of(std::io::stdin()).ok())?;
    Some((pane, terminal))
}

fn pane_text(caller: &dyn Caller, setting: &str) -> Option<String> {
    let (pane, terminal) = matches!(setting, "auto" | "tmux").then(|| pane(caller))??;
    pane.text(&terminal)
}

/// Types keys into this shell's terminal. Gives false if there is no way to.
pub fn type_keys(caller: &dyn Caller, keys: &[u8]) -> bool {
    any_link(caller).is_some_and(|link| !link.is_tap() && link.type_keys(keys))
        || terminal::push_input(keys)
        || pane(caller).is_some_and(|(pane, terminal)| pane.type_keys(&terminal, keys))
}
