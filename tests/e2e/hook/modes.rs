//! What each mode shows, and what is logged.

use serde_json::json;

use super::{KEYS, card_after, start_over};
use crate::capture::installed::Installed;

#[test]
fn each_mode_shows_what_the_table_says() {
    let user = Installed::new();
    user.program("runtime", "echo 'fatal: could not connect to the database'; exit 1");
    user.program("usage", "echo 'Usage: usage [options] FILE'; exit 2");
    user.program("mute", "exit 3");
    let terminal = user.start();
    let commands = ["gti", "runtime", "mute", "usage", "grep absent /dev/null"];
    let table = [
        ("smart", ["card", "hint", "hint", "silent", "silent"]),
        ("manual", ["card", "card", "hint", "silent", "silent"]),
        ("auto", ["analyze", "analyze", "card", "hint", "silent"]),
        ("off", ["silent"; 5]),
    ];
    for (mode, expected) in table {
        terminal.run(&format!("agent mode {mode}; plugin stop agent"));
        let shown = commands.map(|command| {
            start_over(&terminal);
            terminal.enter(command);
            let screen =
                terminal.wait("a card or a prompt", |screen| screen.ends_with("\nnu>") || screen.contains(KEYS));
            if screen.contains(KEYS) {
                terminal.press("\r");
                terminal.wait_for_prompt();
                return "card";
            }
            let signs = [("No agent to ask", "analyze"), (" · no agent to ask", "hint")];
            signs.iter().find(|(sign, _)| screen.contains(sign)).map_or("silent", |(_, shown)| shown)
        });
        assert_eq!(shown, expected, "in mode {mode}");
    }
    let logged = user.json("agent failures | sort-by id | get disposition");
    assert_eq!(logged, json!(table[..3].iter().flat_map(|(_, row)| row).collect::<Vec<_>>()));
    assert_eq!(user.ask(&terminal, "agent mode"), "off");
    assert_eq!(user.ask(&user.start(), "agent mode"), "smart");
}

#[test]
fn the_mode_needs_only_the_plugin() {
    let user = Installed::new();
    let code = "$env.config.plugins.agent = {analysis_mode: manual}; print (agent mode); agent mode auto; agent mode";
    assert_eq!(user.nu_without_module(code).success(), "manual\nauto\n");
    assert!(user.error("agent mode loud").contains("Use smart, auto, manual or off"));
}

#[test]
fn an_interrupt_is_silent_and_logged_without_output() {
    let user = Installed::new();
    user.program("serve", "echo listening; exec sleep 100");
    let terminal = user.start();
    terminal.enter("serve");
    terminal.wait_for("listening");
    terminal.press("\x03");
    assert!(!terminal.wait_for_prompt().contains("agent analyze"));
    let failure = user.failure_of("serve");
    assert_eq!((&failure["class"], &failure["excerpt"]), (&json!("user_interrupt"), &json!("")));
}

#[test]
fn with_capture_off_a_missing_command_is_still_named() {
    let theirs = "$env.config.hooks.command_not_found = {|name| $'their advice about ($name)' }";
    let user = Installed::with_config(&format!("$env.config.plugins.agent = {{capture: off}}; {theirs}"));
    user.program("deploy", "echo unseen; exit 1");
    let terminal = user.start();
    let screen = card_after(&terminal, "depoly now");
    assert!(screen.contains("their advice about depoly") && screen.contains("Fix: deploy now"), "{screen}");
    terminal.press("\r");
    terminal.wait_for_prompt();
    terminal.run("try { depoly }");
    terminal.run("deploy");
    let failure = user.failure_of("deploy");
    assert_eq!(json!([failure["class"], failure["source"], failure["excerpt"]]), json!(["unknown_failure", "off", ""]));
}

#[test]
fn the_doctor_reports_on_the_hook() {
    let user = Installed::new();
    let terminal = user.start();
    let rows = "(agent doctor | where check in [setup hook capture analyze_key]).status";
    assert_eq!(user.ask(&terminal, rows), json!(["ok", "ok", "ok", "ok"]));
    terminal.run("$env.config.plugins.agent = {capture: tmux, analyze_key: q, analysis_mode: 3}");
    assert_eq!(user.ask(&terminal, rows), json!(["ok", "error", "warning", "error"]));
    // Bad settings leave the shell working.
    assert!(card_after(&terminal, "gti").contains("command not found"));
}
