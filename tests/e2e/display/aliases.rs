use serde_json::json;

use super::shell_with;
use crate::support::{Sandbox, Server};

const CONFIG: &str = "alias co = agent send coder; def ask [prompt] { agent send coder $prompt }";

fn serve(sandbox: &Sandbox) -> Server {
    sandbox.serve("coder", |peer| {
        peer.start();
        peer.frame(json!({"type": "tool_call", "name": "tsh", "arguments": {"args": ["rm", "old.txt"]}}));
        peer.delta("It is **gone**.");
        peer.done(if peer.input() == "fail" { "error" } else { "ok" });
    })
}

#[test]
fn an_alias_or_a_def_displays_as_the_command_does() {
    let sandbox = Sandbox::with_tree();
    let _server = serve(&sandbox);
    let shell = shell_with(&sandbox, CONFIG);
    for line in ["agent send coder x", "co x", "ask x"] {
        shell.run("clear");
        assert_eq!(shell.run(line), format!("nu> {line}\n▸ tsh rm old.txt\nIt is gone.\nnu>"));
    }
}

#[test]
fn a_reply_is_shown_though_a_statement_follows() {
    let sandbox = Sandbox::with_tree();
    let _server = serve(&sandbox);
    let shell = shell_with(&sandbox, CONFIG);
    for call in ["agent send coder x", "co x", "ask x"] {
        assert_eq!(shell.run(&format!("clear; {call}; print next")), "▸ tsh rm old.txt\nIt is gone.\nnext\nnu>");
    }
}

#[test]
fn a_piped_alias_gives_the_exact_text_and_still_shows_its_calls() {
    let sandbox = Sandbox::with_tree();
    let _server = serve(&sandbox);
    let shell = shell_with(&sandbox, CONFIG);
    for line in ["co x | save -f out", "let text = ask x; $text | save -f out", "co x | tee { save -f out }"] {
        sandbox.write("work/out", "");
        assert!(shell.run(&format!("clear; {line}")).contains("▸ tsh rm old.txt"), "{line}");
        crate::support::wait_until("it is saved", || sandbox.read("work/out") == "It is **gone**.");
    }
    assert!(shell.run("clear; co x | to json").contains(r#""It is **gone**.""#));
}

#[test]
fn a_failure_behind_an_alias_is_a_failure() {
    let sandbox = Sandbox::with_tree();
    let _server = serve(&sandbox);
    let shell = shell_with(&sandbox, &format!("{CONFIG}; $env.config.plugins.agent.analysis_mode = 'off'"));
    let screen = shell.run("co fail");
    assert!(screen.contains("status `error`"), "{screen}");
    assert!(shell.run("clear; print $'code ($env.LAST_EXIT_CODE)'").contains("code 1"));
    assert!(shell.run("clear; co --scope nowhere x | ^cat").contains("Unknown scope"));
}

#[test]
fn the_users_own_hook_gets_all_that_is_not_ours() {
    for hook in ["{|| $env.SEEN = 'yes'; 'mine' }", "\"$env.SEEN = 'yes'; 'mine' # a comment\""] {
        let sandbox = Sandbox::with_tree();
        let shell = shell_with(&sandbox, &format!("$env.config.hooks.display_output = {hook}"));
        assert!(shell.run("$env.SEEN = 'no'; [1 2]").ends_with("mine\nnu>"));
        assert!(shell.run("print $'seen ($env.SEEN)'").contains("seen yes"));
        assert!(shell.run("agent sessions | first").ends_with("mine\nnu>"));
        let screen = shell.run("clear; agent sessions coder");
        assert!(screen.contains("updated") && !screen.contains("mine"), "{screen}");
    }
}

#[test]
fn stored_markdown_is_rendered_only_as_it_was_stored() {
    let sandbox = Sandbox::with_tree();
    sandbox.write("ctx/home/1000/agent/coder/session/default/latest.md", "A **bold** word\n");
    let shell = shell_with(&sandbox, "alias again = agent latest coder");
    assert!(shell.run("again").contains("\nA bold word\n"));
    assert!(shell.run("again | str replace word claim").contains("\nA **bold** claim\n"));
}
