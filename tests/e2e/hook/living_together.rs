//! The hook beside the user's prompt, history, hooks and keys, and without its plugin.

use serde_json::json;

use super::{KEYS, card_after, command_line_becomes, start_over};
use crate::capture::installed::Installed;
use crate::support::{MODULE, Outcome, PLUGIN, Terminal, nu_binary};

const SHOW_EXIT_CODE: &str = "$env.PROMPT_COMMAND = {|| $\"exit ($env.LAST_EXIT_CODE)\\nnu\" }";
const NOTICE: &str = "Run `nu_plugin_agent setup`";

#[test]
fn the_prompt_keeps_its_exit_code_and_nothing_is_shown_twice() {
    let user = Installed::with_config(SHOW_EXIT_CODE);
    user.program("denied", "echo 'x: Permission denied'; exit 13");
    user.write("work/folder/file", "");
    let terminal = user.start();
    card_after(&terminal, "denied");
    terminal.press("\r");
    terminal.wait_for("╯\nexit 13\nnu>");
    for (count, keys) in [(2, "\r"), (3, "\x03")] {
        terminal.press(keys);
        terminal.wait("another prompt", |screen| screen.matches("exit 13\nnu>").count() == count);
    }
    // Changing directory by typing its name leaves $ans as it was.
    assert_eq!(terminal.run("./folder").matches('╭').count(), 1);
    assert_eq!(user.failures().len(), 1);
    card_after(&terminal, "denied");
    assert_eq!(user.failures().len(), 2);
}

#[test]
fn a_missing_or_outdated_plugin_gives_one_notice() {
    for is_registered in [false, true] {
        let user = Installed::with_config(SHOW_EXIT_CODE);
        user.program("agent", "touch ran");
        user.program("nu_plugin_agent", &format!("exec '{PLUGIN}' \"$@\""));
        let registry = "--plugin-config ~/.config/nushell/plugin.msgpackz";
        let change = if is_registered {
            format!("add {registry} ../bin/nu_plugin_agent")
        } else {
            format!("rm {registry} agent")
        };
        Outcome::of(user.command(nu_binary()).args(["-n", "-c", &format!("plugin {change}")])).success();
        // How a plugin for another Nushell introduces itself.
        let hello = r#"{"Hello":{"protocol":"nu-plugin","version":"0.99.0","features":[]}}"#;
        user.program("nu_plugin_agent", &format!("printf '\\004json%s\\n' '{hello}'; sleep 1"));

        let terminal = user.start();
        terminal.run("sh -c 'exit 5'");
        let screen = terminal.run("sh -c 'exit 6'");
        assert!(screen.contains("\nexit 5\n") && screen.ends_with("'exit 6'\nexit 6\nnu>"), "{screen}");
        assert!(screen.matches(NOTICE).count() == 1 && !screen.contains("Error"), "{screen}");
        assert!(!user.path("work/ran").exists());
    }
}

#[test]
fn a_success_does_not_start_the_plugin() {
    let user = Installed::new();
    let terminal = user.start();
    for line in [
        "^true",
        "ls | where size > 1kb",
        "if 3 > 2 { ^echo '>' \"&\" }",
        "echo (2 > 1) '>'",
        "^true o> out",
        "^ls -lah",
        "ls -h",
    ] {
        terminal.run(line);
    }
    assert_eq!(user.ask(&terminal, "(plugin list).0.status"), "loaded");
    assert!(!user.path("home/.local/state").exists());
}

#[test]
fn the_history_does_not_matter() {
    for setting in ["max_size = 0", "file_format = 'sqlite'"] {
        let user = Installed::with_config(&format!("$env.config.history.{setting}"));
        let terminal = user.start();
        terminal.run("print earlier");
        card_after(&terminal, "gti status");
        terminal.press("\x1b[A");
        command_line_becomes(&terminal, "gti status");
        assert_eq!(user.json("(agent failures).command"), json!(["gti status"]));
    }
}

#[test]
fn there_is_one_hook_however_often_it_is_loaded() {
    let theirs =
        "[{|| print 'their error: a closure' } '$env.COUNT = ($env.COUNT? | default 0) + 1' {code: {|| null }}]";
    let user = Installed::with_config(&format!("$env.config.hooks.pre_prompt = {theirs}"));
    let terminal = user.start();
    let installed = "~/.local/share/nushell/vendor/autoload/nu_plugin_agent/agent";
    let steps = [&format!("use {installed} *"), "overlay new scratch", &format!("overlay use {installed}"), "nu"];
    for (count, step) in (1..).zip(steps) {
        terminal.run(step);
        start_over(&terminal);
        assert!(card_after(&terminal, "gti").contains("their error: a closure"));
        terminal.press("\r");
        assert_eq!(terminal.wait_for_prompt().matches("╭─ command not found").count(), 1, "after {step}");
        let counts = "[$env.config.hooks.pre_prompt $env.config.hooks.pre_execution ($env.config.keybindings \
                      | where name == agent_analyze)] | each { length }";
        assert_eq!(user.ask(&terminal, counts), json!([4, 1, 1]));
        assert_eq!(user.failures().len(), count);
    }
    let failure = user.failure_of("gti");
    assert!(failure["source"] == "relay" && !failure["excerpt"].as_str().unwrap().contains("their"), "{failure}");
}

#[test]
fn the_module_alone_installs_the_hook() {
    let user = Installed::new();
    let mut command = user.nu_command();
    command.args(["-e", &format!("use '{MODULE}' *; {}", Terminal::PLAIN_PROMPT)]);
    let terminal = Terminal::spawn(command, 50, 80);
    terminal.wait_for_prompt();
    assert!(card_after(&terminal, "gti").contains("command not found"));
    assert_eq!(user.failure_of("gti")["source"], "off");
}

#[test]
fn path_may_be_a_string_or_a_list() {
    let user = Installed::new();
    user.program("deploy", "");
    let terminal = user.start();
    for change in ["str join :", "split row :"] {
        terminal.run(&format!("$env.PATH = $env.PATH | {change}; $env.CTX_PATH = $env.PATH"));
        start_over(&terminal);
        card_after(&terminal, "depoly");
        terminal.press("\x1b[C");
        command_line_becomes(&terminal, "deploy");
        start_over(&terminal);
    }
}

#[test]
fn a_failing_keybinding_gets_no_card() {
    let event = "{send: executehostcommand, cmd: 'gti status'}";
    let binding = format!("{{name: mine, modifier: alt, keycode: char_a, mode: emacs, event: {event}}}");
    let user = Installed::with_config(&format!("$env.config.keybindings ++= [{binding}]"));
    let terminal = user.start();
    terminal.press("half\x1ba");
    terminal.wait_for("Command `gti` not found");
    command_line_becomes(&terminal, "half");
    assert!(!terminal.screen().contains(KEYS));
}

#[test]
fn a_log_that_cannot_be_written_is_mentioned_once() {
    let user = Installed::new();
    user.write("home/.local/state", "a file where the folder should be");
    user.program("deploy", "");
    let terminal = user.start();
    for _ in 0..2 {
        card_after(&terminal, "depoly");
        terminal.press("\r");
        terminal.wait_for_prompt();
    }
    assert_eq!(terminal.screen().matches("the failure log").count(), 1);
    terminal.enter("agent fix");
    command_line_becomes(&terminal, "deploy");
}

#[test]
fn ctrl_c_while_the_plugin_starts_does_not_stick() {
    let user = Installed::new();
    let slow =
        format!("[ -e ~/hold ] && touch ~/starting; while [ -e ~/hold ]; do sleep 0.02; done; exec '{PLUGIN}' \"$@\"");
    user.program("nu_plugin_agent", &slow);
    let register = "plugin add --plugin-config ~/.config/nushell/plugin.msgpackz ../bin/nu_plugin_agent";
    Outcome::of(user.command(nu_binary()).args(["-n", "-c", register])).success();
    let terminal = user.start();
    let hold = user.write("home/hold", "");
    terminal.enter("sh -c 'exit 3'");
    terminal.wait("the plugin", |_| user.path("home/starting").exists());
    terminal.press("\x03");
    terminal.wait_for("^C");
    std::fs::remove_file(hold).unwrap();
    assert!(!terminal.wait_for_prompt().contains("Error"));
    assert_eq!(user.ask(&terminal, "sleep 50ms; 'slept'"), "slept");
    card_after(&terminal, "gti");
}

#[test]
fn the_hook_logs_again_when_the_plugin_is_back_and_the_doctor_says_what_is_left() {
    let user = Installed::new();
    user.program("nu_plugin_agent", &format!("[ -e ~/gone ] && exit 1; exec '{PLUGIN}' \"$@\""));
    let register = "plugin add --plugin-config ~/.config/nushell/plugin.msgpackz ../bin/nu_plugin_agent";
    Outcome::of(user.command(nu_binary()).args(["-n", "-c", register])).success();
    let terminal = user.start();
    let gone = user.write("home/gone", "");
    assert!(terminal.run("gti").contains(NOTICE));
    std::fs::remove_file(gone).unwrap();
    let health = "(agent doctor | where check == hook).0.status";
    assert_eq!(user.ask(&terminal, health), "warning");
    terminal.run("gti again");
    assert_eq!(user.failure_of("gti again")["class"], "command_not_found");
    let detail = user.ask(&terminal, "(agent doctor | where check == hook).0.detail");
    assert!(detail.as_str().unwrap().contains("cards need a new shell"), "{detail}");
}
