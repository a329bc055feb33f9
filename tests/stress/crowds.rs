use std::collections::HashSet;

use serde_json::json;

use crate::rig::{Model, Rig};

#[test]
fn fifty_shells_send_at_once() {
    let model = Model::echo();
    let rig = Rig::chat(&model);
    std::thread::scope(|scope| {
        for shell in 0..50 {
            let code = format!("[(agent send helper a{shell} -s shared) (agent send helper b{shell} -s own{shell})]");
            let (rig, replies) = (&rig, json!([format!("re: a{shell}"), format!("re: b{shell}")]));
            scope.spawn(move || assert_eq!(rig.json(&code), replies));
        }
    });
    let shared = rig.records("shared/messages.jsonl");
    assert_eq!((shared.len(), model.requests().len()), (100, 100));
    assert!(shared.chunks(2).all(|turn| turn[0]["role"] == "user" && turn[0]["run"] == turn[1]["run"]));
    assert_eq!(rig.value("index/list").lines().count(), 51);
}

#[test]
fn a_thousand_children_each_run_once() {
    let model = Model::echo();
    let rig = Rig::chat(&model);
    let code = "1..1000 | agent spawn helper --jobs 16 | agent wait | where result == $'re: ($it.input)' | get input";
    assert_eq!(rig.json(code), json!(Vec::from_iter(1..=1000)));
    assert_eq!(model.requests().len(), 1000);
}

#[test]
fn a_thousand_children_outlast_a_kill() {
    let model = Model::start(|exchange| {
        if exchange.number >= 400 {
            exchange.hold();
        }
        exchange.echo();
    });
    let rig = Rig::chat(&model);
    rig.nu("1..1000 | agent spawn helper").success();
    model.wait_for_requests(404);
    rig.kill_host();
    model.release();
    let counts = rig.json("agent children | agent wait | get status | uniq --count | sort-by value | get count");
    assert_eq!(counts, json!([996, 4]));
    assert_eq!((model.requests().len(), HashSet::<String>::from_iter(model.prompts()).len()), (1000, 1000));
    assert_eq!(rig.local_root().join(".host/batch").read_dir().unwrap().count(), 0);
}

#[test]
fn children_wait_their_turn_when_few_files_may_be_open() {
    let model = Model::start(|exchange| {
        // A slow model, so that many requests are open at once.
        std::thread::sleep(std::time::Duration::from_millis(500));
        exchange.echo();
    });
    let rig = Rig::chat(&model);
    let _host =
        rig.start_host_with(rig.command("sh").args(["-c", "ulimit -n 256; exec \"$0\" host", crate::support::PLUGIN]));
    assert_eq!(rig.json("1..300 | agent spawn helper --jobs 256 | agent wait | get status | uniq"), json!(["done"]));
}
