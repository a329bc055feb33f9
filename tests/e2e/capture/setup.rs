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
