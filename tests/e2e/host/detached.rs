//! Runs to come back to.

use serde_json::json;

use super::rig::{Model, Rig, assert_mentions};

#[test]
fn a_run_is_waited_for_by_its_id_or_its_row() {
    let rig = Rig::chat(&Model::echo());
    let code = "let run = agent send helper hi --detach
        [($run | agent wait) (agent wait $run) (agent wait helper $run) ([$run] | agent wait) (agent runs | agent wait)] | flatten | select status result | uniq";
    assert_eq!(rig.json(code), json!([{"status": "ok", "result": "re: hi"}]));
    assert_mentions(&rig.error("'run-000000000000' | agent wait"), &["no run"]);
}

#[test]
fn watching_shows_a_run_from_its_start_and_leaving_does_not_end_it() {
    let model = Model::echo();
    let rig = Rig::chat(&model);
    let terminal = rig.shell();
    terminal.run("agent send helper 'hold on' --detach");
    terminal.enter("agent watch");
    terminal.wait_for("re:");
    terminal.press("\x03");
    terminal.wait_for_prompt();
    model.release();
    assert_eq!(rig.json("agent runs | agent wait | get status"), json!(["ok"]));
    assert_eq!(terminal.run("1").matches("has ended").count(), 1);
    let screen = terminal.run("agent watch");
    assert!(screen.contains("re: hold on") && screen.matches("has ended").count() == 1, "{screen}");
}

#[test]
fn a_watcher_answers_approvals() {
    let rig = Rig::scripted();
    let terminal = rig.shell();
    terminal.run(r#"agent send helper "$ until [ -e ../go ]; do sleep 0.05; done\n? echo asked" --detach"#);
    terminal.enter("agent watch");
    terminal.wait_for("▸ execute until");
    rig.write("go", "");
    terminal.wait("the question", |screen| screen.ends_with("[y/N]"));
    terminal.press("y");
    terminal.wait_for_prompt();
    assert_eq!(rig.json("agent calls | get status"), json!(["ok", "ok"]));
}
