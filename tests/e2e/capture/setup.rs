//! `nu_plugin_agent setup`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::installed::{CONFIG, Installed};
use crate::support::{Outcome, PLUGIN, Sandbox, Terminal, nu_binary};

fn files_under(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths
        .flat_map(
            |path| if path.is_dir() { files_under(&path) } else { [(path.clone(), fs::read(path).unwrap())].into() },
        )
        .collect()
}

#[test]
fn it_is_safe_to_repeat_and_to_undo() {
    let user = Installed::new();
    let other = user.write("home/.local/share/nushell/vendor/autoload/other.nu", "$env.OTHER = 1");
    let before = files_under(&user.path("home"));
    let report = Outcome::of(user.command(PLUGIN).arg("setup"));
    assert!(report.success().contains("Registered") && report.stdout.contains("vendor/autoload"));
    assert_eq!(files_under(&user.path("home")), before);

    let remove = || Outcome::of(user.command(PLUGIN).args(["setup", "--remove"])).success().to_owned();
    assert!(remove().contains("Removed the plugin"));
    let left = files_under(&user.path("home"));
    let registry = user.path("home/.config/nushell/plugin.msgpackz");
    assert_eq!(left.keys().collect::<Vec<_>>(), [&user.path(CONFIG), &registry, &other]);
    assert_eq!(left[&user.path(CONFIG)], before[&user.path(CONFIG)]);
    assert!(remove().contains("Nothing to remove"));
    assert_eq!(user.ask(&user.start(), "scope commands | where name =~ '^agent' | length"), 0);
}

#[test]
fn it_works_in_a_new_home_with_odd_paths() {
    let mut sandbox = Sandbox::new();
    let odd = sandbox.path("it's \"$(odd)\" [x] \\n");
    fs::create_dir(&odd).unwrap();
    let plugin = odd.join("nu_plugin_agent");
    // A program of its own does the copying, so that no other test's child inherits the open file.
    Outcome::of(sandbox.command("cp").arg(PLUGIN).arg(&plugin)).success();
    sandbox.set_env("XDG_DATA_HOME", odd.join("data"));
    Outcome::of(sandbox.command(&plugin).arg("setup")).success();
    let mut command = sandbox.command(nu_binary());
    command.args(["-e", Terminal::PLAIN_PROMPT]);
    let terminal = Terminal::spawn(command, 50, 80);
    assert_eq!(terminal.wait_for_prompt(), "nu>");
    terminal.enter("sh -c 'echo cannot open x: Permission denied; exit 1'");
    terminal.wait_for("│ cannot open x: Permission denied");
}

#[test]
fn a_missing_or_different_nushell_is_explained() {
    let mut user = Installed::new();
    fs::remove_file(user.path("bin/nu")).unwrap();
    let bin = user.path("bin");
    user.set_env("PATH", bin);
    let problem = |user: &Installed| {
        let outcome = Outcome::of(user.command(PLUGIN).arg("setup"));
        assert_eq!(outcome.code, Some(1));
        outcome.stderr
    };
    assert!(problem(&user).contains("no `nu` on PATH"));
    user.program("nu", r#"echo '{"version": "0.99.0", "autoload": "a", "registry": "r", "env_file": "e"}'"#);
    assert!(problem(&user).contains("the `nu` on PATH is 0.99.0"));
    assert!(files_under(&user.path("work")).is_empty());
}

#[test]
fn the_module_is_quiet_outside_an_interactive_shell() {
    let outcome = Sandbox::new().nu("print ($env.config.hooks.pre_prompt | length) ('NU_AGENT' in $env)");
    assert_eq!((outcome.success(), outcome.stderr.as_str()), ("0\nfalse\n", ""));
}

#[test]
fn on_a_terminal_it_offers_the_line_that_runs_the_config_once() {
    let user = Installed::with_config("'ran ' | save --append ~/starts");
    let dotfile = user.write("home/dotfiles/env.nu", "$env.MINE = 1\n");
    let env_file = user.path("home/.config/nushell/env.nu");
    std::os::unix::fs::symlink(&dotfile, &env_file).unwrap();
    for (answer, is_added) in [("n\r", false), ("\r", true)] {
        let mut setup = user.command(PLUGIN);
        setup.arg("setup");
        let mut terminal = Terminal::spawn(setup, 50, 200);
        terminal.wait_for("Add it? [Y/n]");
        terminal.press(answer);
        assert!(terminal.wait_for_exit().success());
        assert_eq!(fs::read_to_string(&dotfile).unwrap().starts_with("const agent_relay"), is_added);
    }
    assert_eq!(
        user.ask(&user.start(), "[($env.NU_AGENT_RELAY_SHELL == $'($nu.pid)') $env.MINE]"),
        serde_json::json!([true, 1])
    );
    assert_eq!(fs::read_to_string(user.path("home/starts")).unwrap(), "ran ");
    Outcome::of(user.command(PLUGIN).args(["setup", "--remove"])).success();
    assert!(env_file.is_symlink() && fs::read_to_string(&dotfile).unwrap() == "$env.MINE = 1\n");
}

#[test]
fn a_terminal_can_start_the_relay_as_its_shell() {
    let user = Installed::with_config("'ran ' | save --append ~/starts");
    let mut relay = user.command(PLUGIN);
    relay.args(["relay", "nu", "--login"]);
    let terminal = Terminal::spawn(relay, 50, 80);
    terminal.wait_for_prompt();
    assert_eq!(user.ask(&terminal, "$nu.is-login"), true);
    terminal.run("sh -c 'echo error: no; exit 1'");
    assert_eq!(user.failure_of("sh -c 'echo error: no; exit 1'")["source"], "relay");
    assert_eq!(fs::read_to_string(user.path("home/starts")).unwrap(), "ran ");
    assert!(Outcome::of(user.command(PLUGIN).args(["relay", "no-such-nu"])).stderr.contains("full path"));
}

#[test]
fn the_shell_is_as_it_is_without_us() {
    for settings in ["", "$env.config.plugins.agent = {capture: off}"] {
        let user =
            Installed::with_config(&format!("{settings}; $env.PROMPT_COMMAND = {{|| $'($env.LAST_EXIT_CODE) nu' }}"));
        user.write("work/src/file", "");
        let terminal = Terminal::spawn(user.command(nu_binary()), 50, 80);
        assert_eq!(terminal.wait_for("nu>"), "0 nu>");
        terminal.enter("cd src; gti");
        terminal.wait_for("Fix: cd src; git");
        terminal.press("\r");
        terminal.wait_for("1 nu>");
        terminal.enter("pwd");
        terminal.wait_for("work/src");
    }
}
