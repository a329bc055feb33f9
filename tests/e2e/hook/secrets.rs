//! Secrets reach neither the log nor the prompt.

use super::{card_after, command_line_becomes};
use crate::capture::installed::Installed;

const LOG: &str = "home/.local/state/nu_plugin_agent/failures.jsonl";

#[test]
fn secrets_are_hidden_and_lookalikes_are_kept() {
    let user = Installed::new();
    let token = format!("ghp_{}", "Zq81".repeat(9));
    let kept =
        "sk-hynix npm_package_version 3f786850e387550fdab836ed7f89de881b3f23aa 123e4567-e89b-12d3-a456-426614174000";
    let key = "-----BEGIN RSA PRIVATE KEY-----\nMIIEowZq81CAQEA7\n-----END RSA PRIVATE KEY-----";
    user.write("work/output", format!("密钥{token}无效\n{key}\nhttps://me:Zq81pass@example.com/a\n{kept}\n"));
    user.program("leak", "cat output; echo \"$TOKEN: Permission denied\"; exit 1");
    let terminal = user.start();
    let lines = [
        "$env.TOKEN = 'Zq81fromenv'; leak",
        "with-env {API_KEY: Zq81withenv} { leak }",
        r"sh -c 'leak --password Zq81\ Zq81two'",
    ];
    for line in lines {
        card_after(&terminal, line);
        terminal.press("\r");
        terminal.wait_for_prompt();
        let prompt = user.ask(&terminal, "agent analyze --dry-run");
        let prompt = prompt.as_str().unwrap();
        assert!(!prompt.contains("Zq81") && prompt.contains(kept) && prompt.contains("无效"), "{prompt}");
    }
    assert_eq!(user.failures().len(), 3);
    assert!(!user.read(LOG).contains("Zq81"), "{}", user.read(LOG));
}

#[test]
fn no_cut_leaves_part_of_a_secret() {
    let user = Installed::new();
    // Wherever the relay and the excerpt cut this, they cut inside a key.
    let body = |key: usize| {
        (0..50).map(|line| format!("MIIE{key:04}{line:04}{}\n", "Zq81/wXy+aB3dE".repeat(4))).collect::<String>()
    };
    let block = |key| format!("-----BEGIN PRIVATE KEY-----\n{}-----END PRIVATE KEY-----\n", body(key));
    user.write("work/keys", (0..200).map(block).collect::<String>());
    user.write("work/tokens", format!("ghp_{} ", "Zq81".repeat(9)).repeat(20_000));
    let terminal = user.start();
    for file in ["keys", "tokens"] {
        let line = format!("sh -c 'cat {file}; echo; echo x: Permission denied; exit 1'");
        card_after(&terminal, &line);
        terminal.press("\r");
        terminal.wait_for_prompt();
        assert!(!user.failure_of(&line).to_string().contains("Zq81"), "{}", user.failure_of(&line));
    }
}

#[test]
fn a_line_that_starts_with_a_space_is_explained_but_not_logged() {
    let user = Installed::new();
    user.program("deploy", "");
    let terminal = user.start();
    card_after(&terminal, " depoly private");
    terminal.press("\r");
    terminal.wait_for_prompt();
    terminal.run("plugin stop agent");
    assert!(user.ask(&terminal, "agent analyze --dry-run").as_str().unwrap().contains("depoly private"));
    assert!(!user.ask(&terminal, "^env | complete").to_string().contains("private"));
    terminal.enter("agent fix");
    command_line_becomes(&terminal, "deploy private");
    assert!(!user.path(LOG).exists());
}

#[test]
fn what_is_typed_while_a_command_runs_is_not_its_output() {
    let user = Installed::new();
    let waits = "until [ -e $step ]; do sleep 0.02; done; echo $step";
    user.program(
        "slow",
        &format!("echo connecting; for step in one two; do {waits}; done; echo 'error: refused'; exit 1"),
    );
    let terminal = user.start();
    terminal.enter("slow");
    terminal.wait_for("connecting");
    for (keys, step) in [("correct hor", "one"), ("se battery\r", "two")] {
        terminal.press(keys);
        terminal.wait_for(keys.trim());
        user.write(&format!("work/{step}"), "");
        terminal.wait_for(step);
    }
    assert_eq!(user.failure_of("slow")["excerpt"], "connecting\none\n[typed]\ntwo\nerror: refused");
}
