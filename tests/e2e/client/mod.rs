//! The tables and the socket client, against CortexFS's recordings and scripted servers.

mod approvals;
mod bad_input;
mod ending;
mod examples;
mod screen;
mod send;
mod tables;
mod typed;

/// The recorded tree's main session, inside a sandbox.
const SESSION: &str = "ctx/home/1000/agent/coder/session/default";

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    // Nushell folds long messages.
    let flat = text.split_whitespace().collect::<Vec<_>>().join(" ");
    for part in parts {
        assert!(flat.contains(part), "no `{part}` in:\n{text}");
    }
}
