//! `tests/data/root-format-1` is a root as format 1 left it, killed during a run and a spawn.
//! Its empty files are left out. Every later version must go on from it, so never regenerate it.

use serde_json::json;

use super::rig::{Model, Rig, assert_mentions};
use crate::support::{Outcome, Sandbox, data};

fn restore() -> (Rig, Model) {
    let rig = Rig(Sandbox::new());
    let (root, model) = (
        rig.local_root(),
        Model::on_socket(&rig.path("model.sock"), |exchange| match exchange.request.prompt().contains("{n: 3}") {
            true => exchange.say(r#"{"n": 3}"#),
            false => exchange.echo(),
        }),
    );
    std::fs::create_dir_all(root.parent().unwrap()).unwrap();
    Outcome::of(rig.command("cp").arg("-r").arg(data("root-format-1")).arg(&root)).success();
    std::fs::rename(root.join("home/1000"), root.join(format!("home/{}", rustix::process::getuid().as_raw()))).unwrap();
    let meta = root.join("agent/helper.d/meta.json");
    let moved = std::fs::read_to_string(&meta).unwrap().replace("unix:/run/model.sock", &model.url);
    std::fs::write(meta, moved).unwrap();
    (rig, model)
}

#[test]
fn a_root_of_format_1_is_read_recovered_and_continued() {
    let (rig, model) = restore();
    assert_eq!(rig.json("agent list | get name"), json!(["coder", "helper"]));
    let children = rig.json("agent children helper | agent wait | select status input result");
    let child = |status, n: i32, result| json!({"status": status, "input": {"n": n}, "result": result});
    assert_eq!(
        children,
        json!([child("done", 1, json!({"n": 1})), child("error", 2, json!(null)), child("done", 3, json!({"n": 3}))])
    );
    assert_eq!(rig.json("agent runs helper | get status"), json!(["ok", "error", "error"]));
    assert_eq!(rig.json("agent send helper again"), "re: again");
    let context = ["system: Be brief.", "user: hello", "assistant: re: hello", "user: again"];
    assert_eq!(model.requests().last().unwrap().messages(), context);
    let first = rig.records("default/events.jsonl")[0]["id"].clone();
    assert_eq!(
        rig.send(first.as_str().unwrap(), "default", "hello").until("message")["content"][0]["text"],
        "re: hello"
    );
}

#[test]
fn a_root_of_a_later_format_is_left_alone() {
    let (rig, _model) = restore();
    std::fs::write(rig.local_root().join("format"), "2\n").unwrap();
    for code in ["agent send helper hi", "agent add new --acp [sh]", "agent rm helper --purge"] {
        assert_mentions(&rig.error(code), &["has format 2", "newer"]);
    }
    assert_eq!(rig.value("default/state"), "active");
}
