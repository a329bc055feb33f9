use std::collections::HashMap;
use std::time::Duration;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::{Value, json};

use crate::rig::{Model, Rig, Stream};

#[test]
fn a_host_killed_at_random_moments_loses_nothing_acknowledged() {
    let model = Model::echo();
    let rig = Rig::chat(&model);
    let mut random = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    // Each run that the host accepted, and whether it said `done`.
    let mut accepted: HashMap<String, bool> = HashMap::new();
    for round in 0..200 {
        let host = rig.start_host(&[]);
        let sends = [("a", 0), ("a", 1), ("b", 2)].map(|(session, number)| (session, format!("r{round}-{number}")));
        let mut streams = sends.each_ref().map(|(session, id)| rig.send(id, session, id));
        // Counting frames as well as time reaches every stage of a run on a machine of any speed.
        let early: Vec<Value> = streams[0].by_ref().take(random.next_u32() as usize % 6).collect();
        std::thread::sleep(Duration::from_micros(u64::from(random.next_u32() % 3000)));
        drop(host);
        for frame in early.into_iter().chain(streams.into_iter().flat_map(Stream::rest)) {
            assert_ne!(frame["type"], "error", "{frame}");
            *accepted.entry(frame["run"].as_str().unwrap().to_owned()).or_default() |= frame["type"] == "done";
        }
    }
    let _host = rig.start_host(&[]);
    let all = |log: &str| [rig.records(&format!("a/{log}")), rig.records(&format!("b/{log}"))].concat();
    let (events, messages) = (all("events.jsonl"), all("messages.jsonl"));
    let count = |records: &[Value], run: &str, key: &str, value: &str| {
        records.iter().filter(|record| record["run"] == run && record[key] == value).count()
    };
    for run in events.iter().map(|event| event["run"].as_str().unwrap()).chain(accepted.keys().map(String::as_str)) {
        assert_eq!([count(&events, run, "type", "start"), count(&events, run, "type", "done")], [1, 1], "{run}");
    }
    for (run, was_done) in &accepted {
        assert_eq!(count(&messages, run, "content", run), 1, "the prompt of {run}");
        if *was_done {
            assert_eq!(
                [count(&events, run, "status", "ok"), count(&messages, run, "role", "assistant")],
                [1, 1],
                "{run}"
            );
        }
    }
    // No run is left open, and none is `ok` without its whole answer.
    for run in rig.json("agent runs --all").as_array().unwrap() {
        let id = run["run"].as_str().unwrap();
        let has_answer =
            messages.iter().any(|message| message["run"] == id && message.to_string().contains(&format!("re: {id}")));
        assert!(run["status"] == "error" || has_answer, "{run}");
    }
    let done = accepted.values().filter(|was_done| **was_done).count();
    assert!(done > 0 && done < accepted.len(), "the kills must fall both before and after `done`");
    assert_eq!(rig.json("agent sessions | where state == active"), json!([]));
    assert_eq!(rig.json("agent send helper last -s a"), "re: last");
}

#[test]
fn a_child_has_the_state_of_its_run_whenever_the_host_was_killed() {
    let rig = Rig::chat(&Model::echo());
    let mut random = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    for _ in 0..25 {
        rig.nu("1..24 | agent spawn helper --jobs 8").success();
        std::thread::sleep(Duration::from_micros(u64::from(random.next_u32() % 30_000)));
        rig.kill_host();
    }
    let joined = "let children = agent children | agent wait; let runs = agent runs --all | select session status | rename session run
        $children | each {|child| [$child.status ($child.result == $'re: ($child.input)') ($runs | where session == $child.session).0?.run] } | uniq | sort";
    let states = rig.json(joined);
    let is_true = |state: &Value| *state == json!(["done", true, "ok"]) || (state[0] == "error" && state[2] != "ok");
    assert!(states.as_array().unwrap().iter().all(is_true) && states[0][0] == "done", "{states}");
}
