//! Failure analysis as a user meets it: a real interactive `nu`, and real failing programs.

mod analysis;
mod assumptions;
mod bash;
mod card;
mod living_together;
mod modes;
mod offers;
mod secrets;

use crate::support::Terminal;

const KEYS: &str = "Esc skip";

/// Runs a line that fails, and gives the screen once the card waits for a key.
#[track_caller]
fn card_after(terminal: &Terminal, line: &str) -> String {
    terminal.enter(line);
    terminal.wait("a card", |screen| screen.lines().last().is_some_and(|last| last.contains(KEYS)))
}

#[track_caller]
fn command_line_becomes(terminal: &Terminal, text: &str) {
    terminal.wait(text, |screen| screen.lines().last() == Some(format!("nu> {text}").trim_end()));
}

/// Empties the command line and the screen.
#[track_caller]
fn start_over(terminal: &Terminal) {
    terminal.press("\x15\x0c");
    terminal.wait("an empty screen", |screen| screen == "nu>");
}
