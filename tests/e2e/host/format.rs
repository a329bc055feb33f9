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

/// `changes-format-1.tar.gz` has two runs, the second of them undone, and a child's checkout. Never regenerate it.
#[test]
fn snapshots_of_format_1_keep_their_meaning() {
    const RECORDED_IN: &str = "/tmp/nuaFIXTUR";
    let rig = Rig(Sandbox::new());
    let place = rig.path("work").parent().unwrap().to_str().unwrap().to_owned();
    Outcome::of(rig.command("tar").args(["-xozf"]).arg(data("changes-format-1.tar.gz")).args(["-C", &place])).success();
    let root = rig.local_root();
    std::fs::rename(root.join("home/0"), root.join(format!("home/{}", rustix::process::getuid().as_raw()))).unwrap();
    let holders = Outcome::of(rig.command("grep").args(["-rl", RECORDED_IN, &place]));
    let old_path = regex::bytes::Regex::new(&format!(r"(?s-u)([\xa0-\xbf]|\xd9.)?{RECORDED_IN}")).unwrap();
    for file in holders.success().lines() {
        // In MessagePack, a string's length stands before it.
        let moved = |found: &regex::bytes::Captures| {
            let length = found.get(1).map(|header| match header.as_bytes() {
                [short] => usize::from(short & 0x1f),
                long => usize::from(long[1]),
            });
            let header = length.map(|length| {
                [[0xda].as_slice(), &((length + place.len() - RECORDED_IN.len()) as u16).to_be_bytes()].concat()
            });
            [header.unwrap_or_default(), place.clone().into_bytes()].concat()
        };
        std::fs::write(file, old_path.replace_all(&std::fs::read(file).unwrap(), moved)).unwrap();
    }
    // They would have aged out by now.
    std::fs::write(root.join(".host/changes-1/helper/written"), format!("{}\n", chrono::Utc::now().timestamp()))
        .unwrap();

    let all = json!([["a.txt", "command", false], ["b.txt", "command", false], ["a.txt", "command", true]]);
    assert_eq!(rig.json("agent changes --all | select path by undone | each { values }"), all);
    assert_eq!(rig.json("agent undo | get status"), json!(["restored", "removed"]));
    rig.json("agent redo; agent redo");
    assert_eq!(rig.read("work/a.txt"), "one\ntwo\nthree\n");
    assert_eq!(rig.json("agent children | agent apply | get path"), json!(["c.txt"]));
}
