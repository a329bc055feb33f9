//! A real tmux, on a server of the test's own.

use serde_json::json;

use super::installed::Installed;
use crate::support::{Outcome, Terminal, wait_until};

const START: &str = "tmux -S ~/tmux -f /dev/null new-session nu ';' set status off";

struct Server<'a>(&'a Installed);

impl Server<'_> {
    fn attach(&self) -> Terminal {
        let mut command = self.0.command("sh");
        command.args(["-c", &format!("exec {START}")]);
        let terminal = Terminal::spawn(command, 50, 80);
        terminal.wait_for_prompt();
        terminal
    }

    fn ask(&self, args: &[&str]) -> String {
        Outcome::of(self.0.command("tmux").args(["-S", "../home/tmux"]).args(args)).stdout.trim().to_owned()
    }
}

impl Drop for Server<'_> {
    fn drop(&mut self) {
        self.ask(&["kill-server"]);
    }
}

#[test]
fn output_comes_from_the_scrollback() {
    let user = Installed::with_settings("capture: tmux");
    user.program("build", "echo 'a.c:1:1: error: early needle'; seq 300; exit 1");
    let server = Server(&user);
    let terminal = server.attach();
    terminal.press("print ('earlier' + ' output')\r");
    terminal.wait_for("earlier output\nnu>");
    terminal.press("build\r");
    terminal.wait_for("│ a.c:1:1: error: early needle");
    let failure = user.failure_of("build");
    assert_eq!(failure["source"], "tmux");
    assert!(failure["excerpt"].as_str().unwrap().starts_with("a.c:1:1"), "{failure}");
    terminal.press("gti status\r");
    terminal.wait_for("│ Command `gti` not found");
}

#[test]
fn another_terminals_pane_is_not_read() {
    let mut user = Installed::with_settings("capture: tmux");
    let owner = Installed::new();
    let server = Server(&owner);
    let _attached = server.attach();
    user.set_env("TMUX", format!("{},1,0", owner.path("home/tmux").display()));
    user.set_env("TMUX_PANE", server.ask(&["display", "-p", "#{pane_id}"]));
    user.start().run("^false");
    let failure = user.failure_of("^false");
    assert_eq!((&failure["source"], &failure["excerpt"]), (&json!("off"), &json!("")));
}

#[test]
fn tmux_sees_the_shells_directory_and_name() {
    let user = Installed::new();
    user.write("work/deeper/file", "");
    let server = Server(&user);
    let terminal = server.attach();
    terminal.press("cd deeper\r");
    let expected = format!("nu {}", user.path("work/deeper").display());
    wait_until("tmux follows", || {
        server.ask(&["display", "-p", "#{pane_current_command} #{pane_current_path}"]) == expected
    });
    terminal.press("gti\r");
    terminal.wait_for("Esc skip");
    assert_eq!(user.failure_of("gti")["source"], "relay");
    assert_eq!(server.ask(&["display", "-p", "nu #{pane_current_path}"]), expected);
}

#[test]
fn a_pane_inside_a_relayed_shell_gets_its_own_relay() {
    let user = Installed::new();
    let _server = Server(&user);
    let terminal = user.start();
    terminal.enter(START);
    terminal.wait("the pane", |screen| screen == "nu>" && terminal.snapshot().alternate_screen());
    terminal.press("gti status\r");
    terminal.wait_for("│ Command `gti` not found");
    assert_eq!(user.failure_of("gti status")["source"], "relay");
}
