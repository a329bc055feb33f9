//! The v1 requests on an agent's socket, and what they leave in the tree.

use serde_json::{Value, json};

use super::rig::{Model, Rig, assert_mentions, outline, text};
use crate::support::wait_until;

#[test]
fn a_run_has_one_done_and_its_files_are_written_by_then() {
    let rig = Rig::chat(&Model::echo());
    let _host = rig.start_host(&[]);
    let mut stream = rig.send("r1", "work", "hi");
    assert_eq!(stream.until("done")["status"], "ok");
    assert_eq!(outline(&rig.records("work/events.jsonl")), "start usage message ok");
    let values = ["work/state", "work/latest.md", "work/current_run", "index/current", "index/list"];
    assert_eq!(values.map(|path| rig.value(path)), ["done", "re: hi", "r1", "work", "work"]);
    for record in [rig.records("work/messages.jsonl"), rig.records("work/events.jsonl")].concat() {
        assert_eq!(record["run"], "r1");
        assert!(chrono::DateTime::parse_from_rfc3339(record["ts"].as_str().unwrap()).is_ok());
    }
    assert!(stream.rest().is_empty());
}

#[test]
fn one_session_queues_in_order_while_another_runs() {
    let model = Model::echo();
    let rig = Rig::chat(&model);
    let _host = rig.start_host(&[]);
    let mut streams = ["hold", "second", "third"].map(|input| {
        let mut stream = rig.send(input, "a", input);
        stream.until("start");
        stream
    });
    streams[0].until("delta");
    assert_eq!(text(&rig.send("other", "b", "other").rest()), "re: other");
    assert_eq!((model.prompts(), rig.value("a/state")), (vec!["hold".into(), "other".into()], "active".into()));
    assert_eq!(rig.json("agent list | get status"), json!(["busy"]));
    model.release();
    streams.iter_mut().for_each(|stream| assert_eq!(stream.until("done")["status"], "ok"));
    let conversation = ["user: hold", "assistant: re: hold", "user: second", "assistant: re: second", "user: third"];
    assert_eq!(model.requests()[3].messages(), conversation);
    assert_eq!(rig.json("agent list | get status"), json!(["idle"]));
}

#[test]
fn cancel_finds_its_run_in_any_session_and_keeps_the_partial_text() {
    let model = Model::echo();
    let rig = Rig::chat(&model);
    let _host = rig.start_host(&[]);
    let (mut running, cancel) =
        (rig.send("r1", "a", "hold"), |id| rig.request(json!({"op": "cancel", "id": id})).rest());
    running.until("delta");
    let mut queued = rig.send("r2", "a", "never");
    queued.until("start");
    rig.send("r3", "b", "current now").rest();
    assert_eq!([outline(&cancel("r2")), outline(&queued.rest())], ["cancelled"; 2]);
    assert_eq!(rig.value("a/state"), "active");
    assert_eq!([outline(&cancel("r1")), outline(&running.rest())], ["cancelled"; 2]);
    assert_eq!(["a/state", "a/latest.md", "b/state"].map(|path| rig.value(path)), ["cancelled", "re:", "done"]);
    assert_eq!(cancel("r3")[0]["code"], "ENOENT");
    assert_eq!((rig.value("b/state").as_str(), model.requests().len()), ("done", 2));
}

#[test]
fn a_run_outlives_its_client_and_resume_follows_it() {
    let model = Model::echo();
    let rig = Rig::chat(&model);
    let _host = rig.start_host(&[]);
    rig.send("r1", "a", "first").rest();
    rig.send("r2", "a", "hold").until("delta");
    let resume = |after: Value| rig.request(json!({"op": "resume", "session": "a", "after": after}));
    let (mut whole, mut later) = (resume(Value::Null), resume("r2".into()));
    let mut frames: Vec<_> = whole.by_ref().take(6).collect();
    assert_eq!(later.next().unwrap()["text"], "re: ");
    model.release();
    frames.extend(whole);
    assert_eq!(outline(&frames), "start usage message ok start delta usage ok");
    assert_eq!([text(&frames), text(&later.rest())], ["re: hold", "hold"]);
    assert_eq!(outline(&resume("r2".into()).rest()), "usage message ok");
    assert!(resume("unknown".into()).rest().is_empty());
}

#[test]
fn a_detached_send_gives_its_id_and_finishes_after_the_shell() {
    let model = Model::echo();
    let rig = Rig::chat(&model);
    let started = rig.json("agent send helper hold --detach");
    model.release();
    wait_until("the run is done", || rig.value("default/state") == "done");
    assert_mentions(&started.to_string(), &[&rig.value("default/current_run")]);
    assert_eq!(rig.json("agent latest helper"), "re: hold");
}

#[test]
fn a_repeated_id_runs_nothing_twice_even_after_a_restart() {
    let model = Model::echo();
    let rig = Rig::chat(&model);
    let host = rig.start_host(&[]);
    rig.send("r1", "a", "hold").until("delta");
    let mut again = rig.send("r1", "a", "hold");
    again.until("start");
    model.release();
    assert_eq!(text(&again.rest()), "re: hold");
    drop(host);
    let _host = rig.start_host(&[]);
    assert_eq!(outline(&rig.send("r1", "a", "hold").rest()), "start usage message ok");
    for (session, input) in [("a", "different"), ("b", "hold")] {
        assert_eq!(rig.send("r1", session, input).rest()[0]["code"], "EINVAL");
    }
    assert_eq!((model.requests().len(), rig.records("a/messages.jsonl").len()), (1, 2));
}

#[test]
fn temp_writes_nothing_and_sees_no_history() {
    let model = Model::echo();
    let rig = Rig::chat(&model);
    rig.nu("agent send helper kept").success();
    let listing = format!("ls --all ...(glob '{}/**') | select name size modified", rig.local_root().display());
    let before = rig.json(&listing);
    assert_eq!(rig.json("agent send helper gone --scope temp"), "re: gone");
    assert_eq!(rig.json(&listing), before);
    assert_eq!(model.requests()[1].messages(), ["user: gone"]);
}

#[test]
fn a_bad_request_is_told_its_cause() {
    let rig = Rig::chat(&Model::echo());
    let _host = rig.start_host(&[]);
    let send = |key: &str, value: Value| {
        let mut request = json!({"op": "send", "id": "r", "input": "x"});
        request[key] = value;
        request
    };
    for (request, code, cause) in [
        (send("op", "fly".into()), "EINVAL", "fly"),
        (send("session", "../x".into()), "EINVAL", "a name starts"),
        (send("session", "index".into()), "EINVAL", "reserved"),
        (send("cwd", "work".into()), "EINVAL", "absolute"),
        (send("input", "a\0".into()), "EINVAL", "NUL"),
        (send("input", "x".repeat(1 << 20).into()), "EMSGSIZE", "1 MiB"),
        (json!({"op": "resume", "session": "none"}), "ENOENT", "no session"),
    ] {
        let frames = rig.request(request).rest();
        assert_eq!((frames.len(), frames[0]["code"].as_str()), (1, Some(code)));
        assert_mentions(frames[0]["message"].as_str().unwrap(), &[cause]);
    }
    assert!(!rig.stored("").exists());
    assert_eq!(outline(&rig.request(json!({"op": "ping"})).rest()), "pong");
}

#[test]
fn history_as_an_editor_saved_it_is_the_next_context() {
    let model = Model::echo();
    let rig = Rig::chat(&model);
    let _host = rig.start_host(&[]);
    rig.send("r1", "a", "typo").rest();
    for log in ["a/messages.jsonl", "a/events.jsonl"] {
        let saved = format!("\u{feff}{}", rig.value(log).replace("typo", "edited").replace('\n', "\r\n\r\n"));
        std::fs::write(rig.stored("a/saved"), saved).unwrap();
        std::fs::rename(rig.stored("a/saved"), rig.stored(log)).unwrap();
    }
    assert_eq!(text(&rig.send("r2", "a", "two").rest()), "re: two");
    assert_eq!(model.requests()[1].messages(), ["user: edited", "assistant: re: edited", "user: two"]);
    assert_eq!(rig.json("agent messages --strict | get text"), json!(["edited", "re: edited", "two", "re: two"]));
    let replayed = rig.request(json!({"op": "resume", "session": "a"})).rest();
    assert_eq!(outline(&replayed), "start usage message ok start usage message ok");
    std::fs::write(rig.stored("a/messages.jsonl"), format!("{{oops\n{}\n", rig.value("a/messages.jsonl"))).unwrap();
    assert_eq!(outline(&rig.send("r3", "a", "three").rest()), "start notice delta usage ok");
    assert_eq!(model.requests()[2].messages().len(), 5);
}

#[test]
fn history_saved_as_utf_16_is_refused_and_left_as_it_is() {
    let rig = Rig::chat(&Model::echo());
    rig.nu("agent send helper one").success();
    let log = rig.stored("default/messages.jsonl");
    let saved: Vec<u8> = format!("\u{feff}{}\n", rig.value("default/messages.jsonl"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    std::fs::write(&log, &saved).unwrap();
    assert_mentions(&rig.error("agent send helper two"), &["messages.jsonl: it is UTF-16", "UTF-8"]);
    assert_eq!(std::fs::read(log).unwrap(), saved);
}
