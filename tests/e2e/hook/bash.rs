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

#[test]
fn what_bash_brought_in_is_taken_out_again() {
    let user = Installed::new();
    user.write("work/activate", "deactivate() { :; }\nexport VIRTUAL_ENV=v\nPATH=/venv/bin:$PATH\nunset GONE\n");
    let terminal = user.start();
    terminal.run("$env.GONE = 'x'; agent bash source activate; agent bash 'export LATER=1'; $env.PATH ++= [/mine]");
    terminal.run("deactivate");
    let state = "[$env.VIRTUAL_ENV? ('/venv/bin' in $env.PATH) ($env.PATH | last) $env.GONE $env.LATER?]";
    assert_eq!(user.ask(&terminal, state), json!([null, false, "/mine", "x", "1"]));
    terminal.run("agent bash --undo");
    assert_eq!(user.ask(&terminal, "$env.LATER?"), json!(null));
    assert!(terminal.run("agent bash --undo").contains("has changed no variable"));
}

#[test]
fn a_bashrc_that_returns_early_brings_its_exports_and_starts_no_shell() {
    let user = Installed::new();
    user.write("home/.bashrc", "case $- in *i*) ;; *) return;; esac\nexport FROM_RC=1\nexec nu\n");
    let terminal = user.start();
    terminal.run("agent bash 'source ~/.bashrc'");
    assert_eq!(user.ask(&terminal, "$env.FROM_RC"), "1");
}

#[test]
fn further_words_stay_words_and_ctrl_c_is_quiet() {
    let user = Installed::new();
    let terminal = user.start();
    assert_eq!(user.ask(&terminal, "(agent bash echo -n 'a; touch ran' '$HOME')"), "a; touch ran $HOME");
    // Bash misses a Ctrl-C that comes between two commands until the second has ended.
    terminal.enter(r#"agent bash 'sh -c "echo started; exec sleep 60"'; touch ran"#);
    terminal.wait_for("\nstarted");
    terminal.press("\x03");
    assert!(!terminal.wait_for_prompt().contains("Error") && !user.path("work/ran").exists());
}

#[test]
fn bash_that_succeeds_as_text_gets_a_line_unless_it_was_meant() {
    let user = Installed::new();
    let terminal = user.start();
    let said = "$HOME was passed as text · Fix (Right): mkdir $\"($env.HOME)/.tool\"";
    assert!(terminal.run("mkdir \"$HOME/.tool\"").contains(said));
    assert!(terminal.run("clear; 1").ends_with("1\nnu>"));
    assert!(terminal.run("echo 'export X=1' >> ~/.bashrc").replace('\n', "").contains("does not read .bashrc"));
    for meant in ["sh -c \"echo $HOME\"", "print \"costs $5\"", "print '$HOME'", "{a:1,b:2} | columns"] {
        terminal.run("clear");
        assert!(!terminal.run(meant).contains("Fix"), "{meant}");
    }
}

#[test]
fn a_subshell_that_is_left_after_a_typo_is_no_failure() {
    let user = Installed::new();
    let terminal = user.start();
    terminal.enter("PROMPT_COMMAND=true bash --norc");
    terminal.wait_for("bash-");
    terminal.press("gti\rexit\r");
    assert!(terminal.wait_for_prompt().ends_with("exit\nnu>"));
}
