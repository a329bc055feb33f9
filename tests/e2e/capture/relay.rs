//! The shell behaves under the relay as it does without it.

use std::os::unix::process::{CommandExt, ExitStatusExt};

use rustix::process::{Pid, Signal, kill_process};
use rustix::termios::{LocalModes, Winsize, tcgetattr, tcsetwinsize};
use serde_json::json;

use super::installed::Installed;
use crate::support::{Outcome, PLUGIN, Terminal, nu_binary, wait_until};

const IS_RELAYED: &str = "$env.NU_AGENT.start_mark != ''";

fn is_cooked(terminal: &Terminal) -> bool {
    tcgetattr(&terminal.master).unwrap().local_modes.contains(LocalModes::ICANON | LocalModes::ECHO)
}

#[test]
fn the_shell_is_started_as_it_would_have_been() {
    let config = "$env.config.show_banner = 'short'; $env.PATH = $env.PATH | prepend /opt/extra";
    let state = "[$env.PATH $env.SHELL $env.SHLVL $env.ODD $env.FROM_E $nu.is-login (sh -c umask) (is-terminal --stdin) \
                 (sh -c 'grep SigIgn /proc/self/status; ls /dev/fd' | complete).stdout \
                 ($env | columns | where $it !~ '^NU_AGENT(_RELAY.*)?$' | sort)]";
    let [relayed, plain] = ["relay", "off"].map(|capture| {
        let mut user = Installed::with_config(&format!("{config}; $env.config.plugins.agent.capture = '{capture}'"));
        user.set_env("PATH", "/usr/bin:/bin");
        user.set_env("SHELL", "/bin/sh");
        user.set_env("ODD", "a b\n'\"$c=");
        let mut command = user.command(nu_binary());
        command.arg0("-nu").args(["-e", "$env.FROM_E = 'it is'"]);
        // SAFETY: umask is one system call.
        unsafe { command.pre_exec(|| Ok(_ = libc::umask(0o027))) };
        let terminal = Terminal::spawn(command, 50, 80);
        assert_eq!(terminal.wait_for_prompt().matches("Startup Time").count(), 1);
        assert_eq!(user.ask(&terminal, IS_RELAYED), capture == "relay");
        assert!(!terminal.received().contains("\x1b]7741"), "a mark reached the terminal");
        user.ask(&terminal, state)
    });
    assert_eq!(relayed, plain);
    assert_eq!((&relayed[0], &relayed[5]), (&json!(["/opt/extra", "/usr/bin", "/bin"]), &json!(true)));
}

#[test]
fn the_last_output_and_the_exit_status_arrive() {
    let user = Installed::new();
    let mut terminal = user.start();
    // The program left behind keeps the pty open.
    terminal.enter("sh -c 'trap \"\" HUP; sleep 3 &'; ^seq 20000; exit 7");
    assert_eq!(terminal.wait_for_exit().code(), Some(7));
    terminal.wait_for("19999\n20000");
    assert!(is_cooked(&terminal));

    let mut terminal = user.start();
    terminal.enter("kill --force $nu.pid");
    assert_eq!(terminal.wait_for_exit().signal(), Some(9));
    assert!(is_cooked(&terminal));
}

#[test]
fn sizes_are_forwarded_whole() {
    let user = Installed::new();
    let terminal = user.start();
    let inner = user.ask(&terminal, "$'/dev/(^ps -o tty= -p $nu.pid | str trim)'");
    let inner =
        rustix::fs::open(inner.as_str().unwrap(), rustix::fs::OFlags::NOCTTY, rustix::fs::Mode::empty()).unwrap();
    terminal.enter("head -n 1");
    for (ws_row, ws_col, ws_xpixel, ws_ypixel) in [(30, 100, 1000, 600), (0, 0, 0, 0), (1, 1, 8, 16), (50, 80, 0, 0)] {
        let size = Winsize { ws_row, ws_col, ws_xpixel, ws_ypixel };
        tcsetwinsize(&terminal.master, size).unwrap();
        wait_until("the size arrives", || rustix::termios::tcgetwinsize(&inner).unwrap() == size);
    }
    terminal.press("done\r");
    terminal.wait_for_prompt();
}

#[test]
fn a_terminal_with_no_size_works() {
    let user = Installed::new();
    for size in [0, 1] {
        let mut terminal = Terminal::spawn(user.command(nu_binary()), size, size);
        terminal.wait("a prompt", |_| terminal.received().contains("\x1b]133;B"));
        terminal.press("sh -c 'echo x: Permission denied; exit 1'\r");
        terminal.wait("a card", |_| terminal.received().contains('╯'));
        terminal.press("exit 3\r");
        assert_eq!(terminal.wait_for_exit().code(), Some(3));
    }
}

#[test]
fn commands_and_scripts_are_never_wrapped() {
    let user = Installed::new();
    let starter = "home/.local/share/nushell/vendor/autoload/nu_plugin_agent-1-relay.nu";
    user.write("home/.config/nushell/env.nu", format!("source '{}'", user.path(starter).display()));
    let code = "print $'relay: ($env.NU_AGENT_RELAY? | default none)'";
    user.write("work/script.nu", code);
    for args in [&["-c", code][..], &["-l", "-c", code], &["-l", "-i", "-c", code], &["-l", "-i", "script.nu"]] {
        let mut command = user.command(nu_binary());
        command.args(args);
        assert_eq!(Terminal::spawn(command, 24, 80).wait_for("relay: "), "relay: none", "{args:?}");
        // As `ssh host cmd` runs it.
        assert_eq!(Outcome::of(user.command(nu_binary()).args(args)).success(), "relay: none\n");
    }
}

#[test]
fn the_line_for_env_nu_makes_the_config_run_once() {
    let user = Installed::with_config("'ran ' | save --append ~/runs");
    let report = Outcome::of(user.command(PLUGIN).arg("setup")).stdout;
    assert!(report.contains("config runs twice"));
    drop(user.start());
    assert_eq!(user.read("home/runs"), "ran ran ");

    user.write("home/runs", "");
    user.write("home/.config/nushell/env.nu", report.lines().find(|line| line.contains("source")).unwrap());
    assert_eq!(user.ask(&user.start(), IS_RELAYED), true);
    assert_eq!(user.read("home/runs"), "ran ");

    Outcome::of(user.command(PLUGIN).args(["setup", "--remove"])).success();
    assert_eq!(user.start().screen(), "nu>");
}

#[test]
fn job_control_and_full_screen_programs_work() {
    let user = Installed::new();
    user.program(
        "full",
        r"printf '\033[?1049hprivate screen'; read -r _; printf '\033[?1049l'; echo 'it broke'; exit 1",
    );
    let terminal = user.start();
    terminal.enter("sh -c 'echo started; read -r line; echo \"got $line\"'");
    terminal.wait("the program", |screen| screen.ends_with("\nstarted"));
    terminal.press("\x1a");
    terminal.wait_for_prompt();
    terminal.enter("job unfreeze");
    terminal.press("back\r");
    terminal.wait_for("got back\nnu>");

    terminal.enter("full");
    terminal.wait_for("private screen");
    terminal.press("\r");
    assert_eq!(user.failure_of("full")["excerpt"].as_str().unwrap().trim(), "it broke");
}

#[test]
fn a_parent_gets_its_terminal_back_however_the_relay_ends() {
    for signal in [None, Some(Signal::TERM), Some(Signal::HUP), Some(Signal::KILL)] {
        let user = Installed::new();
        let mut command = user.command("sh");
        command.args(["-c", "nu; echo ended; until [ -e go ]; do sleep 0.02; done; read -r line; echo \"got $line\""]);
        let terminal = Terminal::spawn(command, 50, 80);
        terminal.wait_for_prompt();
        let relay = rustix::termios::tcgetpgrp(&terminal.master).unwrap();
        match signal {
            Some(signal) => kill_process(relay, signal).unwrap(),
            None => terminal.press("exit\r"),
        }
        terminal.wait_for("ended");
        let parent = Pid::from_child(&terminal.child);
        wait_until("the terminal is back", || rustix::termios::tcgetpgrp(&terminal.master) == Ok(parent));
        assert!(is_cooked(&terminal), "{signal:?}");
        user.write("work/go", "");
        terminal.press("more\r");
        terminal.wait_for("got more");
    }
}

#[test]
fn closing_the_terminal_ends_the_shell() {
    let user = Installed::new();
    let terminal = user.start();
    let shell = user.ask(&terminal, "$nu.pid");
    kill_process(Pid::from_child(&terminal.child), Signal::HUP).unwrap();
    wait_until("the shell ends", || !crate::host::rig::is_running(shell.as_i64().unwrap() as i32));
}

#[test]
fn a_shell_starts_without_a_relay_that_cannot_start() {
    let user = Installed::new();
    let starter = "home/.local/share/nushell/vendor/autoload/nu_plugin_agent-1-relay.nu";
    let script = user.read(starter);
    user.write(starter, script.replace(PLUGIN, user.path("bin/broken").to_str().unwrap()));
    user.program("broken", "exit 127");
    let terminal = user.start();
    assert_eq!(terminal.screen(), "nu>");
    assert_eq!(user.ask(&terminal, IS_RELAYED), false);

    // The check passes, and then the relay runs out of descriptors. A stand-in for the shell shows what it is given.
    let hex = |text: &str| text.bytes().map(|byte| format!("{byte:02x}")).collect::<String>();
    let mut command = user.command("sh");
    command.args(["-c", "ulimit -S -n 7; exec \"$0\" relay", PLUGIN]).env("NU_AGENT_LAUNCH_PROGRAM_0", hex("/bin/sh"));
    let resume = format!("sh\0-c\0ulimit -S -n 1024; exec '{}'\0", nu_binary().display());
    command.env("NU_AGENT_LAUNCH_ARGUMENTS_0", hex(&resume));
    command.env("NU_AGENT_LAUNCH_ENVIRONMENT_0", hex(&format!("HOME={}\0", user.path("home").display())));
    user.write(starter, script);
    let terminal = Terminal::spawn(command, 50, 80);
    assert_eq!(terminal.wait_for_prompt(), "nu>");
    assert_eq!(user.ask(&terminal, "$env.NU_AGENT_RELAY"), format!("failed-{}", terminal.child.id()));
}

#[test]
fn the_cause_survives_from_the_middle_of_a_long_log() {
    let user = Installed::with_settings("analysis_mode: manual");
    user.program("build", "seq 100000; echo 'main.c:3:1: error: the needle is missing'; seq 100000; exit 2");
    let terminal = user.start();
    terminal.run("print 'an earlier command'");
    terminal.enter("build");
    terminal.wait_for("│ main.c:3:1: error: the needle is missing");
    let failure = user.failure_of("build");
    let excerpt = failure["excerpt"].as_str().unwrap();
    assert!(excerpt.contains("the needle") && excerpt.contains("100000") && !excerpt.contains("earlier"), "{excerpt}");
    assert_eq!(failure["source"], "relay");
}

#[test]
fn output_is_captured_without_nushells_own_marks() {
    let user = Installed::with_config("$env.config.shell_integration.osc133 = false");
    let terminal = user.start();
    let command = "sh -c 'test -t 1 && echo on a terminal; exit 4'";
    terminal.run(command);
    assert_eq!(user.failure_of(command)["excerpt"].as_str().unwrap().trim(), "on a terminal");
}

#[test]
fn only_the_relays_own_terminal_may_ask_for_output() {
    let mut user = Installed::new();
    let first = user.start();
    let token = user.ask(&first, "$env.NU_AGENT_RELAY");
    assert_eq!(user.ask(&first, "nu -c 'print $env.NU_AGENT_RELAY'"), token);

    // A terminal that inherits the token, as an editor's does, gets a relay of its own.
    user.set_env("NU_AGENT_RELAY", token.as_str().unwrap());
    assert_ne!(user.ask(&user.start(), "$env.NU_AGENT_RELAY"), token);

    first.enter("sh -c 'echo private; read -r _; exit 1'");
    let other = user.shell();
    other.run("^false");
    let failure = user.failure_of("^false");
    assert_eq!((&failure["source"], &failure["excerpt"]), (&json!("off"), &json!("")));
}

#[test]
fn a_shell_that_stops_itself_hands_the_terminal_to_its_parent_and_goes_on() {
    let user = Installed::new();
    let mut command = user.command("bash");
    command.env("PS1", "parent$ ").args(["--norc", "--noprofile", "-i"]);
    let terminal = Terminal::spawn(command, 50, 80);
    terminal.press("nu\r");
    terminal.wait_for_prompt();
    terminal.enter("^kill -STOP $nu.pid");
    terminal.wait("the parent", |screen| screen.contains("Stopped") && screen.ends_with("parent$"));
    terminal.press("fg\r");
    terminal.wait_for_prompt();
    assert_eq!(user.ask(&terminal, IS_RELAYED), true);
}

#[test]
fn a_config_that_changes_the_directory_is_found_again() {
    let user = Installed::new();
    user.write("work/my.nu", format!("{}\ncd proj", Terminal::PLAIN_PROMPT));
    user.write("work/proj/my.nu", "touch ~/ran-the-wrong-one");
    let mut command = user.command(nu_binary());
    command.args(["--config", "my.nu"]);
    let terminal = Terminal::spawn(command, 50, 80);
    terminal.wait_for_prompt();
    assert_eq!(
        user.ask(&terminal, &format!("[$env.PWD ({IS_RELAYED})]")),
        serde_json::json!([user.path("work/proj"), true])
    );
    assert!(!user.path("home/ran-the-wrong-one").exists());
}

#[test]
fn a_stalled_terminal_loses_no_output_and_no_cause() {
    let user = Installed::new();
    let mut terminal = user.start();
    let stall = |line: &str| {
        terminal.press(&format!("sleep 300ms; {line}\r"));
        terminal.stall(std::time::Duration::from_secs(7));
    };
    stall("sh -c 'seq 3000; echo x: Permission denied; exit 1'");
    terminal.wait("the failure", |_| user.failures().iter().any(|row| row["reason"] == "x: Permission denied"));
    terminal.press("\x03");
    terminal.wait_for_prompt();
    stall("^seq 100001 103000; exit");
    terminal.wait_for("103000");
    assert_eq!(terminal.wait_for_exit().code(), Some(0));
}
