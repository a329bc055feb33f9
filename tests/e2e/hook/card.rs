//! The card, its keys, and local fixes.

use super::{KEYS, card_after, command_line_becomes, start_over};
use crate::capture::installed::Installed;

#[test]
fn each_key_does_what_the_card_says() {
    let user = Installed::new();
    user.program("deploy", "touch ran");
    let terminal = user.start();
    let screen = card_after(&terminal, "depoly now");
    for part in
        ["╭─ command not found ─", "│ Command `depoly` not found", "│ Fix: deploy now", "no agent to ask: agent add"]
    {
        assert!(screen.contains(part), "{screen}");
    }
    terminal.press("\x1b");
    assert!(!terminal.wait_for_prompt().contains(KEYS));

    let answers =
        [("\x1b[C", "deploy now"), ("\x1b[A", "depoly now"), ("l", "l"), ("é", "é"), ("\r", ""), ("\x03", "")];
    for (key, command_line) in answers {
        start_over(&terminal);
        card_after(&terminal, "depoly now");
        terminal.press(key);
        command_line_becomes(&terminal, command_line);
        assert_eq!(terminal.screen().matches("nu>").count(), 2, "{key:?}");
    }
    // Ctrl-C has not stuck.
    assert_eq!(user.ask(&terminal, "sleep 50ms; 'slept'"), "slept");
    assert!(!user.path("work/ran").exists());
}

#[test]
fn typing_through_the_card_loses_nothing() {
    let user = Installed::new();
    let terminal = user.start();
    for (keys, result) in [("0x2a\r", "\n42\n"), ("6 * 7\r", "\n42\n"), ("'long' + 'er'\r", "\nlonger\n")] {
        card_after(&terminal, "gti");
        terminal.press(keys);
        terminal.wait_for(result);
        terminal.wait_for_prompt();
        start_over(&terminal);
    }
}

#[test]
fn text_typed_ahead_never_answers_the_card() {
    let user = Installed::new();
    user.program(
        "slow",
        "echo waiting; until [ -e go ]; do sleep 0.02; done; rm go; echo 'x: Permission denied'; exit 1",
    );
    let terminal = user.start();
    for (typed, result) in [("print ahead", "nu> print ahead"), ("6 * 7\r", "42\nnu>"), ("\x1b[C", "nu>")] {
        terminal.enter("slow");
        terminal.wait_for("waiting");
        terminal.press(typed);
        terminal.wait("the echo", |screen| !screen.ends_with("waiting"));
        user.write("work/go", "");
        let screen = terminal.wait(result, |screen| screen.ends_with(result));
        assert!(screen.contains("╭─ permission denied") && !screen.contains(KEYS), "{screen}");
        start_over(&terminal);
    }
}

#[test]
fn escape_leaves_a_card_for_normal_mode_and_the_keys_work_in_every_mode() {
    for mode in ["vi", "helix"] {
        let prompts = "$env.PROMPT_INDICATOR_VI_INSERT = '> '; $env.PROMPT_INDICATOR_VI_NORMAL = '> '";
        let user = Installed::with_config(&format!("$env.config.edit_mode = '{mode}'; {prompts}"));
        let terminal = user.start();
        card_after(&terminal, "gti x");
        terminal.press("\x1b");
        terminal.wait_for_prompt();
        terminal.press("k");
        command_line_becomes(&terminal, "gti x");
        terminal.press("\x1ba");
        terminal.wait_for("No agent to ask");
    }
}

#[test]
fn a_card_names_the_next_step_of_a_well_known_cause() {
    let user = Installed::new();
    let banner = "echo '@ WARNING: UNPROTECTED PRIVATE KEY FILE! @'";
    user.program("login", &format!("{banner}; echo \"Permissions 0644 for 'id' are too open.\"; exit 255"));
    let screen = card_after(&user.start(), "login");
    assert!(screen.contains("│ Permissions 0644 for 'id'") && screen.contains("chmod 600 id"), "{screen}");
}

#[test]
fn lines_that_arrive_together_all_run() {
    let user = Installed::new();
    let terminal = user.start();
    terminal.press("gti\r6 * 7\r");
    assert!(terminal.wait_for("\n42\nnu>").contains("╭─ command not found"));
}

#[test]
fn a_paste_never_answers_the_card() {
    let user = Installed::new();
    let terminal = user.start();
    card_after(&terminal, "gti status");
    assert!(terminal.snapshot().bracketed_paste());
    terminal.press("\x1b[200~\t'one'\r'two'\x1b[201~");
    let screen = terminal.wait_for("'two'");
    assert!(screen.contains("'one'\n") && !screen.contains("No agent"), "{screen}");
}

#[test]
fn fixes_are_placed_and_never_run() {
    let user = Installed::with_settings("analysis_mode: manual");
    user.write("work/run.sh", "#!/bin/sh\ntouch ran\n");
    let terminal = user.start();
    for (line, fix) in [("./run.sh", "chmod +x ./run.sh; ./run.sh"), ("touch a && touch ran", "touch a; touch ran")] {
        card_after(&terminal, line);
        terminal.press("\r");
        terminal.wait_for_prompt();
        terminal.run("plugin stop agent");
        terminal.enter("agent fix");
        command_line_becomes(&terminal, fix);
        start_over(&terminal);
    }
    assert!(!user.path("work/ran").exists());
    assert_eq!(user.json("agent fix 2"), "touch a; touch ran");
    assert!(user.error("agent fix 99").contains("There is no failure 99"));
}

#[test]
fn with_no_agent_the_local_diagnosis_is_shown() {
    let user = Installed::new();
    assert!(user.error("agent analyze").contains("No command has failed yet"));
    let terminal = user.start();
    card_after(&terminal, "gti status");
    terminal.press("\t");
    assert!(terminal.wait_for_prompt().contains("agent add"));
    start_over(&terminal);
    let screen = terminal.run("agent analyze");
    assert!(screen.contains("Command `gti` not found") && screen.contains("agent add"), "{screen}");
    assert!(
        user.nu_without_module("agent analyze").success().starts_with("command_not_found: Command `gti` not found")
    );
}

#[test]
fn output_with_no_last_newline_is_not_overwritten() {
    let user = Installed::new();
    user.program("crash", r"printf 'half a line'; kill -SEGV $$");
    user.program("terse", r"printf 'x: Permission denied'; exit 1");
    let terminal = user.start();
    assert!(card_after(&terminal, "terse").contains("terse\nx: Permission denied\n╭─ permission denied"));
    terminal.press("\r");
    terminal.wait_for_prompt();
    assert!(card_after(&terminal, "crash").contains("╭─ crashed or killed"));
}

#[test]
fn a_resize_does_not_answer_the_card() {
    let user = Installed::new();
    let terminal = user.start();
    card_after(&terminal, "gti status");
    terminal.resize(50, 60);
    terminal.press("\x1b[A");
    command_line_becomes(&terminal, "gti status");
    start_over(&terminal);
    assert_eq!(user.ask(&terminal, "(term size).columns"), 60);
}
