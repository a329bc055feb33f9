//! What the work-arounds in `src/plugin/compat` assume of Nushell.

use serde_json::json;

use crate::support::{Sandbox, Terminal, wait_until};

#[test]
fn a_built_in_ignores_our_flag_and_keeps_the_enclosing_calls() {
    let sandbox = Sandbox::with_tree();
    let _server = sandbox.serve("coder", |peer| {
        let input = peer.input().to_owned();
        peer.answer(&input)
    });
    // `to nuon` is called with no arguments, while those of `each`, `do` and `append` are in use.
    let code = "[1] | each {|n| do {|m| [$n] | append ({a: $m} | agent send coder) } 2 }";
    assert_eq!(sandbox.json(code), json!([[1, "{a: 2}"]]));
}

#[test]
fn only_a_def_knows_whether_it_is_displayed() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.nu_command();
    command.args(["-c", "def probe [] { print $'redirected (is-redirected)' }; probe | ignore; probe"]);
    Terminal::spawn(command, 10, 80).wait_for("redirected true\nredirected false");
}

#[test]
fn a_wrappers_error_points_at_the_users_own_words() {
    let error = Sandbox::with_tree().error("agent messages nobody_here");
    assert!(error.contains("Unknown agent") && !error.contains("wrappers.nu"), "{error}");
}

#[test]
fn a_streams_error_arrives_whole_after_its_text() {
    let sandbox = Sandbox::with_tree();
    let _server = sandbox.serve("coder", |peer| {
        peer.start();
        peer.delta("half");
        peer.frame(json!({"type": "error", "code": "EBROKE", "message": "the model fell over"}));
        peer.done("error");
    });
    let caught = sandbox.json("try { agent send coder x --stream | save out } catch {|error| $error.msg }");
    assert!(caught.as_str().unwrap().contains("the model fell over"), "{caught}");
    assert_eq!(sandbox.read("work/out"), "half");
}

#[test]
fn a_silent_stream_learns_that_its_consumer_has_gone() {
    let sandbox = Sandbox::with_tree();
    let server = sandbox.serve("coder", |peer| {
        peer.start();
        peer.stall();
    });
    let shell = sandbox.shell();
    shell.run("agent send coder x --events | first | get type");
    wait_until("the plugin hangs up", || !server.requests("hangup").is_empty());
}

#[test]
fn rows_come_through_a_pipe_that_stops_early_and_leaves_nothing_behind() {
    let sandbox = Sandbox::with_tree();
    let line = "{\"role\":\"user\",\"content\":\"one of very many\"}\n";
    sandbox.write("ctx/home/1000/agent/coder/session/default/messages.jsonl", line.repeat(50_000));
    let messages = "agent messages coder --session default";
    assert_eq!(sandbox.json(&format!("[({messages} | length) ({messages} | first 2 | length)]")), json!([50_000, 2]));
    let pipe = sandbox.json(&format!(
        "{} --from-module {{unpacks_at: (date now), displayed: false, metadata: {{}}, env: {{}}}} | first",
        messages.replace("agent ", "agent-internal ")
    ));
    wait_until("the unopened pipe is removed", || !std::path::Path::new(pipe.as_str().unwrap()).exists());
}
