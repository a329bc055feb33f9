//! Fixes and follow-ups that one key takes at the prompt, and the keys that must not be lost to them.

use serde_json::json;

use super::{card_after, command_line_becomes, start_over};
use crate::capture::installed::Installed;
use crate::support::Sandbox;

const RIGHT: &str = "\x1b[C";
const LEFT: &str = "\x1b[D";

#[test]
fn a_fix_with_no_card_gets_a_line_and_right_takes_it() {
    for settings in ["", "$env.config.edit_mode = 'vi'; $env.PROMPT_INDICATOR_VI_INSERT = '> '"] {
        let user = Installed::with_config(settings);
        let terminal = user.start();
        assert!(terminal.run("git comit").contains("\nFix (Right): git commit\nnu>"));
        terminal.press(&format!("{RIGHT} -v"));
        command_line_becomes(&terminal, "git commit -v");
        assert_eq!(user.failure_of("git comit")["disposition"], "silent");
    }
}

#[test]
fn flags_that_show_nushells_help_get_the_program() {
    let user = Installed::new();
    let terminal = user.start();
    for (line, fix) in [("ls -lah", "ls -la"), ("ls -hlt .", "^ls -hlt ."), ("du -ah", "^du -ah")] {
        assert!(terminal.run(line).ends_with(&format!("asks Nushell for help · Fix (Right): {fix}\nnu>")), "{line}");
    }
    terminal.run("alias ls = ^ls --color=never");
    assert!(!terminal.run("clear; ls -lah").contains("Fix"));
}

#[test]
fn a_variable_with_two_letters_swapped_is_mended_unless_the_line_deletes() {
    let user = Installed::new();
    let terminal = user.start();
    terminal.run("let name = 'a'");
    for (line, fix) in [("print $naem", json!("print $name")), ("rm $naem", json!(null)), ("print $other", json!(null))]
    {
        terminal.enter(line);
        assert_eq!(user.failure_of(line)["fix"], fix);
        start_over(&terminal);
    }
}

#[test]
fn the_line_can_be_turned_off() {
    for settings in ["show_fixes: false", "analysis_mode: off"] {
        let user = Installed::with_settings(settings);
        let terminal = user.start();
        assert!(!terminal.run("git comit").contains("Fix"));
        terminal.press(&format!("{RIGHT}x"));
        command_line_becomes(&terminal, "x");
    }
}

#[test]
fn an_offer_ends_with_the_next_command() {
    let user = Installed::new();
    let terminal = user.start();
    let bindings = user.ask(&terminal, "$env.config.keybindings");
    terminal.run("git comit");
    assert_eq!(user.ask(&terminal, "$env.config.keybindings"), bindings);
    terminal.press(&format!("{RIGHT}x"));
    command_line_becomes(&terminal, "x");
}

fn user_with_an_agent() -> Installed {
    Installed::within(Sandbox::with_tree(), "$env.config.plugins.agent = {default_agent: coder, analysis_mode: auto}")
}

#[test]
fn after_an_analysis_right_takes_the_fix_and_tab_follows_up() {
    let user = user_with_an_agent();
    let _server = user.serve_answer("coder", "No folder.\n\n```nu\nmkdir out\n```\n");
    let terminal = user.start();
    for line in ["sh -c 'echo x: Permission denied; exit 1'", "agent analyze"] {
        assert!(terminal.run(line).contains("Fix (Right): mkdir out\nFollow up (Tab)"));
        terminal.press(RIGHT);
        command_line_becomes(&terminal, "mkdir out");
        terminal.press("\x15\t");
        command_line_becomes(&terminal, "agent send coder --failure 1 \"\"");
        terminal.press("fix that");
        command_line_becomes(&terminal, "agent send coder --failure 1 \"fix that\"");
        terminal.press("\x05");
        start_over(&terminal);
    }
}

#[test]
fn right_and_tab_keep_their_meaning_on_a_line_with_text() {
    let user = user_with_an_agent();
    user.write("work/unusual-name", "");
    let _server = user.serve_answer("coder", "```nu\nmkdir out\n```\n");
    let terminal = user.start();
    terminal.run("sh -c 'echo x: Permission denied; exit 1'");
    terminal.press(&format!("ls{LEFT}{LEFT}{RIGHT}{RIGHT} unus"));
    command_line_becomes(&terminal, "ls unus");
    terminal.press("\t");
    command_line_becomes(&terminal, "ls unusual-name");
}

#[test]
fn keys_that_mean_nothing_to_the_card_reach_the_line_editor() {
    let user = Installed::new();
    let terminal = user.start();
    terminal.run("'an earlier line' | ignore");
    card_after(&terminal, "gti");
    terminal.press("\x0c");
    terminal.wait("a cleared screen", |screen| screen == "nu>");
    card_after(&terminal, "gti");
    terminal.press("\x12");
    terminal.wait_for("an earlier line");
    terminal.press("\x03");
    terminal.wait_for_prompt();
    start_over(&terminal);
    terminal.press("gti\r\x12");
    terminal.wait_for("an earlier line");
}

#[test]
fn a_function_key_analyzes_on_the_card() {
    let user = Installed::with_settings("analyze_key: f5");
    let terminal = user.start();
    card_after(&terminal, "gti");
    terminal.press("\x1b[15~");
    // The card itself took the key: no prompt came between.
    terminal.wait_for("╯\nNo agent to ask");
}

#[test]
fn both_keys_are_bound_at_the_first_prompt_unless_they_are_taken() {
    let theirs = "$env.config.keybindings ++= [{name: mine, modifier: alt, keycode: char_e, mode: emacs, \
                  event: {edit: insertstring, value: mine}}]";
    let user = Installed::with_config(theirs);
    let terminal = user.start();
    terminal.press("\x1be");
    command_line_becomes(&terminal, "mine");
    terminal.press("\x1ba");
    terminal.wait_for("No command has failed yet");
    command_line_becomes(&terminal, "mine");
    start_over(&terminal);
    assert_eq!(user.ask(&terminal, "(agent doctor | where check == ask_key).status"), json!(["info"]));

    let user = Installed::with_settings("analyze_key: ctrl-g, ask_key: f6");
    let terminal = user.start();
    terminal.press("\x07");
    terminal.wait_for("No command has failed yet");
    terminal.wait_for_prompt();
    let ours = "$env.config.keybindings | where name =~ ^agent_ | each { [$in.keycode $in.event.cmd] }";
    assert_eq!(user.ask(&terminal, ours), json!([["char_g", "agent analyze"], ["f6", "agent ask --line"]]));
}
