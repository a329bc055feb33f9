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
fn by_default_tmux_sees_the_program_that_runs() {
    let user = Installed::new();
    let server = Server(&user);
    let terminal = server.attach();
    terminal.press("^sleep 100\r");
    wait_until("tmux sees it", || server.ask(&["display", "-p", "#{pane_current_command}"]) == "sleep");
    terminal.press("\x03");
    terminal.wait_for_prompt();
    terminal.press("gti\r");
    terminal.wait_for("Esc skip");
    assert_eq!(user.failure_of("gti")["source"], "tmux");
}

#[test]
fn tmux_and_the_relay_give_the_same_class_and_cause() {
    let wrapped = format!("a.c:1:1: error: {}", ["a long name"; 20].join(" "));
    let [tmux, relay] = ["tmux", "relay"].map(|capture| {
        let user = Installed::with_settings(&format!("capture: {capture}"));
        user.program("wrapped", &format!("echo '{wrapped}'; exit 1"));
        user.program("long", "seq 9000; echo 'b.c:2:1: error: in the middle'; seq 9000; exit 1");
        user.program(
            "again",
            "if [ -e ran ]; then echo 'x: Permission denied'; else touch ran; echo 'c.c:3:1: error: first'; fi; exit 1",
        );
        user.program("redrawn", "printf '10%%\\r90%%\\r\\033[Kcurl: (6) Could not resolve host: x\\n'; exit 6");
        let server = Server(&user);
        let terminal = server.attach();

        for (count, line) in
            ["wrapped", "long", "again", "again", "redrawn", "clear; ^ls /no/such", "1 +"].iter().enumerate()
        {
            terminal.wait_for_prompt();
            terminal.press(&format!("{line}\r"));
            wait_until(line, || user.json("agent failures | length") == count + 1);
            terminal.wait("a card or the prompt", |screen| screen.contains("Esc skip") || screen.ends_with("nu>"));
            terminal.press("\x03");
        }
        assert_eq!(user.json("(agent failures).source | uniq"), json!([capture]));
        user.json("agent failures | select command class reason")
    });
    assert_eq!(tmux, relay);
    assert_eq!(
        (&tmux[1]["reason"], &tmux[3]["reason"]),
        (&json!("b.c:2:1: error: in the middle"), &json!("x: Permission denied"))
    );
}

#[test]
fn tmux_sees_a_relayed_shells_directory_and_name() {
    let user = Installed::with_settings("capture: relay");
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
fn a_pane_inside_a_relayed_shell_is_captured_apart() {
    let user = Installed::new();
    let _server = Server(&user);
    let terminal = user.start();
    terminal.enter(START);
    terminal.wait("the pane", |screen| screen == "nu>" && terminal.snapshot().alternate_screen());
    terminal.press("gti status\r");
    terminal.wait_for("│ Command `gti` not found");
    assert_eq!(user.failure_of("gti status")["source"], "tmux");
}
