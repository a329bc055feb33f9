//! `--until`, and the answers to approvals that last.

use serde_json::json;

use super::rig::{Model, Rig, assert_mentions};
use crate::support::{Terminal, wait_until};

#[test]
fn the_checks_output_goes_back_until_it_passes() {
    let model = Model::echo();
    let rig = Rig::chat(&model);
    rig.write(
        "work/check.sh",
        "echo >> runs; [ $(wc -l < runs) -ge 2 ] && exit; echo 'TOKEN=x9Kq2vLmZ7'; echo 'error: 1 != 2' >&2; exit 4",
    );
    rig.nu("agent send helper fix --until { sh check.sh }").success();
    let prompts = model.prompts();
    assert_eq!(prompts.len(), 2);
    assert_mentions(&prompts[1], &["``` sh check.sh ```", "exit code 4", "error: 1 != 2"]);
    assert!(!prompts[1].contains("x9Kq2vLmZ7"));
}

#[test]
fn a_check_that_never_passes_is_an_error_with_its_last_cause() {
    let model = Model::echo();
    let rig = Rig::chat(&model);
    for (check, cause) in [
        ("sh -c 'echo error: broken; exit 1'", "error: broken"),
        ("error make {msg: wrong}", "wrong"),
        ("1 == 2", "false"),
    ] {
        assert_mentions(
            &rig.error(&format!("agent send helper fix --tries 2 --until {{ {check} }}")),
            &["after 2 runs", cause],
        );
    }
    assert_eq!(model.prompts().len(), 6);
}

#[test]
fn ctrl_c_during_the_check_ends_it() {
    let model = Model::echo();
    let rig = Rig::chat(&model);
    let terminal = rig.shell();
    // `sh` can lose a Ctrl-C that comes while it forks, so it does not fork.
    terminal.enter("agent send helper fix --until { sh -c ': > began; exec sleep 600' }");
    wait_until("the check runs", || rig.path("work/began").exists());
    terminal.press("\x03");
    terminal.wait_for_prompt();
    assert_eq!(model.prompts().len(), 1);
}

#[test]
fn job_kill_ends_a_typed_send() {
    let model = Model::echo();
    let rig = Rig::chat(&model);
    let terminal = rig.shell();
    terminal.run("let id = job spawn { agent send helper hold --as int }");
    model.wait_for_requests(1);
    terminal.run("job kill $id");
    wait_until("the run is cancelled", || rig.json("agent runs | get status") == json!(["cancelled"]));
}

fn answer(terminal: &Terminal, command: &str, keys: &str) {
    terminal.wait(command, |screen| screen.contains(&format!("  {command}\n")) && screen.ends_with("[y/N]"));
    terminal.press(keys);
}

#[test]
fn one_key_allows_the_same_again_and_one_denies_with_a_message() {
    let rig = Rig::scripted();
    let terminal = rig.shell();
    terminal.enter(r#"agent send helper "? echo a\n? echo a\n? echo b""#);
    answer(&terminal, "echo a", "a");
    answer(&terminal, "echo b", "m");
    terminal.wait_for("Message:");
    terminal.press("use c\r");
    terminal.wait_for("I did not allow");
    terminal.wait_for_prompt();
    terminal.run("agent send helper '? echo a'");
    assert_eq!(rig.json("agent calls | get status"), json!(["ok", "ok", "denied", "ok"]));
    assert_mentions(&rig.json("agent messages | get text").to_string(), &["`echo b`: use c"]);
    assert_eq!(rig.json("agent runs | get denied"), json!([1, 0]));
}

#[test]
fn a_rule_allows_denies_or_leaves_the_question() {
    let rig = Rig::scripted();
    let rule = "$env.config.plugins.agent.approve_if = {|call| match $call.command { 'echo yes' => true, 'echo no' => false, 'echo bad' => (1 / 0) } }";
    let outcome = rig.nu(&format!(r#"{rule}; agent send helper "? echo yes\n? echo no\n? echo ask\n? echo bad""#));
    assert_eq!(rig.json("agent calls | get status"), json!(["ok", "denied", "denied", "denied"]));
    assert_eq!(outcome.stderr.matches("no terminal to ask on").count(), 2, "{outcome:?}");
}
