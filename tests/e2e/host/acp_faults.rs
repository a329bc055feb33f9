//! What ACP agents really send, and what a careless one might.

use serde_json::{Value, json};

use super::acp::with_agent;
use super::puppet::Puppet;
use super::rig::{Rig, assert_mentions, text};

/// The frames of one run, in which the test plays the agent.
fn frames_of(rig: &Rig, play: impl FnOnce(&Puppet, &Value)) -> Vec<Value> {
    let (frames, _puppet) =
        with_agent(rig, "agent send helper go --approve-all --detach | agent wait; agent events | get data", || {
            let puppet = Puppet::ready(rig);
            play(&puppet, &puppet.expect("session/prompt"));
            puppet
        });
    frames.as_array().unwrap().clone()
}

fn of_type(frames: &[Value], kind: &str) -> String {
    json!(frames.iter().filter(|frame| frame["type"] == kind).collect::<Vec<_>>()).to_string()
}

fn chunk(id: &str, text: &str) -> Value {
    json!({"sessionUpdate": "agent_message_chunk", "messageId": id, "content": {"type": "text", "text": text}})
}

#[test]
fn each_message_is_a_paragraph_and_a_row_and_a_notice_is_neither() {
    let rig = Rig::acp();
    let frames = frames_of(&rig, |puppet, prompt| {
        puppet.update(
            prompt,
            json!({"sessionUpdate": "notice", "severity": "warning", "title": "Slow", "description": "a proxy"}),
        );
        puppet.update(prompt, chunk("a", "Checking."));
        puppet.update(prompt, chunk("b", "# Result"));
        puppet.update(
            prompt,
            json!({"sessionUpdate": "tool_call", "toolCallId": "c", "kind": "read", "status": "completed"}),
        );
        puppet.update(prompt, chunk("b", "Done."));
        puppet.end(prompt, "end_turn");
    });
    assert_mentions(&of_type(&frames, "notice"), &["Slow: a proxy"]);
    assert_eq!(rig.json("agent latest"), "Checking.\n\n# Result\n\nDone.");
    assert_eq!(rig.json("agent messages | get role"), json!(["user", "assistant", "assistant", "tool", "assistant"]));
}

#[test]
fn text_that_comes_just_after_the_answer_stays_in_its_turn_and_later_text_joins_no_other() {
    let rig = Rig::acp();
    let _host = rig.start_host(&[]);
    let first = rig.send("r1", "default", "one");
    let puppet = Puppet::ready(&rig);
    let prompt = puppet.expect("session/prompt");
    let late = json!({"method": "session/update", "params": {"sessionId": "s1", "update": chunk("a", "late")}});
    puppet.write_line(&format!("{}\n{late}", json!({"id": prompt["id"], "result": {"stopReason": "end_turn"}})));
    assert_eq!(text(&first.rest()), "late");
    puppet.say(&prompt, "too late");
    // The host has read that line once it has answered the next.
    puppet.write(json!({"id": 9, "method": "unknown/method"}));
    puppet.next();
    let second = rig.send("r2", "default", "two");
    let prompt = puppet.expect("session/prompt");
    puppet.say(&prompt, "second");
    puppet.end(&prompt, "end_turn");
    let frames = second.rest();
    assert_eq!(text(&frames), "second");
    assert_mentions(&of_type(&frames, "notice"), &["too late"]);
}

#[test]
fn a_spoiled_frame_is_recovered_or_reported_and_never_hangs_the_turn() {
    let rig = Rig::acp();
    let frames = frames_of(&rig, |puppet, prompt| {
        let update = |text: &str| {
            format!(
                r#"{{"jsonrpc":"2.0","method":"session/update","params":{{"sessionId":"s1","update":{{"sessionUpdate":"agent_message_chunk","content":{{"type":"text","text":{text}}}}}}}}}"#
            )
        };
        puppet.write_line(&update(r#""ok \ud83d""#));
        puppet.write_line(&format!("Loading...{}", update("\" two\nlines\"")));
        puppet.write_line(&update("NaN"));
        puppet.write_line(r#"{"jsonrpc":"2.0","id":5,"method":"session/request_permission","params":{oops}}"#);
        assert_eq!(puppet.next()["id"], 5);
        puppet.write_line(&format!(r#"{{"jsonrpc":"2.0","id":{},"result":{{"stopReason":"end"#, prompt["id"]));
    });
    assert_eq!(rig.json("agent latest"), "ok \u{fffd} two\nlines");
    assert_mentions(&of_type(&frames, "notice"), &["not valid JSON"]);
    assert_mentions(&of_type(&frames, "error"), &["not valid JSON"]);
}

#[test]
fn a_permission_under_another_id_is_the_same_call_and_may_offer_only_always() {
    let rig = Rig::acp();
    frames_of(&rig, |puppet, prompt| {
        let call = |id| json!({"sessionUpdate": "tool_call", "toolCallId": id, "kind": "execute", "rawInput": {"command": "make"}});
        puppet.update(prompt, call("c1"));
        let options = json!([{"optionId": "always", "kind": "allow_always"}]);
        puppet.write(json!({"id": 0, "method": "session/request_permission", "params": {"sessionId": "s1", "toolCall": call("p1"), "options": options}}));
        assert_eq!(puppet.next()["result"]["outcome"]["optionId"], "always");
        let meta = json!({"terminal_output_delta": {"data": "no rule"}, "terminal_exit": {"exit_code": 2}});
        puppet.update(
            prompt,
            json!({"sessionUpdate": "tool_call_update", "toolCallId": "c1", "status": "completed", "_meta": meta}),
        );
        puppet.end(prompt, "end_turn");
    });
    assert_eq!(
        rig.json("agent calls | select status result exit_code"),
        json!([{"status": "error", "result": "no rule", "exit_code": 2}])
    );
}

#[test]
fn an_unknown_reason_to_stop_is_no_whole_answer() {
    let frames = frames_of(&Rig::acp(), |puppet, prompt| puppet.end(prompt, "budget_spent"));
    assert_mentions(&of_type(&frames, "error"), &["budget_spent", "cut short"]);
}

#[test]
fn a_session_is_resumed_where_it_can_not_be_loaded_and_else_is_told_again() {
    let rig = Rig::acp();
    let turn = |can: Value, open: &dyn Fn(&Puppet)| {
        let (_, (_puppet, prompt)) =
            with_agent(&rig, "agent stop; agent send helper 'the word is plum' | collect", || {
                let puppet = Puppet::attach(&rig);
                puppet.answer("initialize", json!({"protocolVersion": 1, "agentCapabilities": can}));
                open(&puppet);
                let prompt = puppet.expect("session/prompt");
                puppet.say(&prompt, "noted");
                puppet.end(&prompt, "end_turn");
                (puppet, prompt["params"]["prompt"][0]["text"].as_str().unwrap().to_owned())
            });
        prompt
    };
    turn(json!({}), &|puppet| drop(puppet.answer("session/new", json!({"sessionId": "s1"}))));
    let resumed = turn(json!({"sessionCapabilities": {"resume": {}}}), &|puppet| {
        assert_eq!(puppet.answer("session/resume", json!({}))["sessionId"], "s1")
    });
    assert_eq!(resumed, "the word is plum");
    let retold = turn(json!({"loadSession": true}), &|puppet| {
        puppet.write(json!({"id": puppet.expect("session/load")["id"], "error": {"code": -32000, "message": "Authentication required"}}));
        puppet.answer("session/new", json!({"sessionId": "s2"}));
    });
    assert_mentions(&retold, &["user: the word is plum", "assistant: noted"]);
}

#[test]
fn a_variable_that_is_a_list_reaches_the_agent_as_it_would_any_program() {
    let code =
        "$env.ENV_CONVERSIONS = {LIBS: {from_string: {split row ':'}, to_string: {str join ':'}}}; $env.LIBS = [a b]
        agent send helper '$ echo $LIBS' | ignore; agent calls | get 0.result";
    assert_eq!(Rig::scripted().json(code), "a:b\n");
}

#[test]
fn a_title_that_only_repeats_a_prompt_is_not_taken_even_a_turn_late() {
    let rig = Rig::acp();
    let _host = rig.start_host(&[]);
    let mut puppet = None;
    let turns =
        [("one", "one", "one"), ("two", "two", "one"), ("three", "two", "one"), ("four", "Counting", "Counting")];
    for (input, sent_title, title) in turns {
        let run = rig.send(input, "default", input);
        let puppet = puppet.get_or_insert_with(|| Puppet::ready(&rig));
        let prompt = puppet.expect("session/prompt");
        puppet.update(&prompt, json!({"sessionUpdate": "session_info_update", "title": sent_title}));
        puppet.end(&prompt, "end_turn");
        run.rest();
        assert_eq!(rig.json("agent sessions | get title"), json!([title]));
    }
}
