//! `agent bash`, and what the hook knows of aliases.

use serde_json::json;

use crate::capture::installed::Installed;

#[test]
fn a_line_brings_back_its_variables_its_directory_and_its_exit_code() {
    let user = Installed::new();
    user.write("work/venv/activate", "export VIRTUAL_ENV='a b'\nPATH=/venv/bin:$PATH\nunset GONE\nprivate=1\n");
    let terminal = user.start();
    terminal.run("$env.GONE = 'x'");
    let shown = terminal.run("agent bash r#'source venv/activate && cd venv; for n in 1 2; do echo \"n$n\"; done'#");
    assert!(shown.contains("n1\nn2"), "{shown}");
    assert_eq!(
        user.ask(&terminal, "[$env.VIRTUAL_ENV $env.PATH.0 $env.GONE? $env.private? $env.PWD]"),
        json!(["a b", "/venv/bin", null, null, user.path("work/venv")])
    );
    assert!(terminal.run("'piped' | agent bash 'cat; echo; test -t 1 && echo tty'").contains("piped\ntty"));
    assert_eq!(user.ask(&terminal, "(agent bash 'echo a')"), "a");
    let failing = "agent bash r#'echo x: Permission denied; exit 7'#";
    terminal.enter(failing);
    let failure = user.failure_of(failing);
    assert_eq!((&failure["exit_code"], &failure["reason"]), (&json!(7), &json!("x: Permission denied")));
}

#[test]
fn an_alias_for_grep_that_finds_nothing_is_as_quiet_as_grep() {
    let user = Installed::with_config("alias g = grep -n");
    user.write("work/file", "hay\n");
    let terminal = user.start();
    let lines = ["grep needle file", "g needle file"];
    let [plain, aliased] = lines.map(|line| {
        assert!(!terminal.run(line).contains("Esc skip"));
        user.failure_of(line)["class"].clone()
    });
    assert_eq!(plain, aliased);
}
