//! The ACP back end, against a puppet that also replays Qwen Code and opencode.

use std::thread::scope;

use serde_json::{Value, json};

use super::puppet::Puppet;
use super::rig::{Rig, assert_mentions, is_running, outline, text};
use crate::support::wait_until;

const END: &str = "no such note";

/// The value of `code`, while the test plays the agent.
pub fn with_agent<T>(rig: &Rig, code: &str, agent: impl FnOnce() -> T) -> (Value, T) {
    scope(|scope| {
        let shell = scope.spawn(|| rig.json(code));
        let played = agent();
        (shell.join().unwrap(), played)
    })
}

#[test]
fn a_recorded_fix_becomes_approvals_calls_tools_and_a_plan() {
    for (recording, calls, tokens) in [
        ("qwen-fix", json!(["execute", "read", "edit", "execute"]), 700),
        ("opencode-fix", json!(["todowrite", "execute", "read", "edit", "execute", "todowrite"]), 100),
    ] {
        let rig = Rig::acp();
        let _host = rig.start_host(&[]);
        let mut stream = rig.send("r1", "default", "fix tests");
        let (mut frames, mut asked) = (Vec::new(), Vec::new());
        scope(|scope| {
            let agent = scope.spawn(|| {
                let puppet = Puppet::attach(&rig);
                puppet.replay(recording, "initialize", END);
                puppet
            });
            while let Some(frame) = stream.next() {
                if frame["type"] == "approval_request" {
                    stream.write(json!({"op": "approve", "run": "r1", "id": frame["id"], "decision": "allow_once"}));
                    asked.push(frame.clone());
                }
                frames.push(frame);
            }
            agent.join().unwrap();
        });
        assert_eq!(text(&frames), "Fixed add(); the test passes.");
        assert_eq!(asked[0]["args"], json!(["python3 -B -m unittest -q"]));
        assert_mentions(asked[1]["diff"].as_str().unwrap(), &["calc.py", "- return a - b + return a + b"]);
        assert_eq!(rig.json("agent calls | get tool"), calls);
        assert_mentions(&rig.json("agent calls | where tool == execute | first").to_string(), &["unittest", "-1 != 5"]);
        assert_eq!(rig.json("agent tools | get name | first 3"), json!(["edit", "execute", "read"]));
        assert_eq!(rig.json("agent runs | get 0.input_tokens"), tokens);
        assert_mentions(rig.json("agent pack").as_str().unwrap(), &["- [x] Fix add()", "fix tests"]);
    }
}

#[test]
fn recorded_sub_agents_denials_and_errors() {
    for recording in ["qwen-subagent-cancel-error", "opencode-subagent-cancel-error"] {
        let rig = Rig::acp();
        let code = "[(agent send helper a) (agent send helper b --approve []) (try { agent send helper c | collect } catch { $in.rendered })]";
        let (replies, _puppet) = with_agent(&rig, code, || {
            let puppet = Puppet::ready(&rig);
            puppet.replay(recording, "[[delegate]]", "[[slow]]");
            puppet.replay(recording, "[[error]]", "[[delegatesh]]");
            puppet
        });
        assert_eq!(replies[0], "The reviewer agrees.");
        assert_mentions(replies[2].as_str().unwrap(), &["mock refuses this request"]);
        let children = rig.json("agent children | select status task");
        assert_eq!(children, json!([{"status": "done", "task": "[[child]] review calc.py"}]));
        assert_mentions(&rig.json("agent children | agent messages | last").to_string(), &["calc.py looks right."]);
        assert_mentions(&rig.json("agent calls | last").to_string(), &["touch rejected.txt", "Denied"]);
    }
}

#[test]
fn each_directory_has_its_own_warm_process_and_session() {
    let rig = Rig::acp();
    rig.write("other/file", "");
    let code = "$env.MARK = 'mine'; [(agent send helper 1x) (do { cd ../other; agent send helper 2x | collect }) (agent send helper 3x)]";
    let (replies, puppets) = with_agent(&rig, code, || {
        let turn = |puppet: &Puppet| {
            let prompt = puppet.expect("session/prompt");
            puppet.say(&prompt, &puppet.fact("cwd"));
            puppet.end(&prompt, "end_turn");
        };
        let first = Puppet::ready(&rig);
        turn(&first);
        let second = Puppet::attach(&rig);
        second.answer("initialize", json!({"protocolVersion": 1}));
        assert_eq!(second.answer("session/new", json!({"sessionId": "s2"}))["cwd"], json!(rig.path("other")));
        turn(&second);
        turn(&first);
        [first, second]
    });
    assert_eq!(replies, json!([rig.path("work"), rig.path("other"), rig.path("work")]));
    assert_eq!(puppets[0].fact("mark"), "mine");
    rig.nu("agent stop helper").success();
    assert!(!puppets.iter().flat_map(Puppet::processes).any(is_running));
}

#[test]
fn a_session_is_reloaded_after_a_restart_or_else_begun_anew() {
    let rig = Rig::acp();
    let restart = "agent stop | ignore; agent send helper hi --events | collect";
    let turns = [("qwen-fix", "[[fix]]"), ("qwen-load", "load unknown"), ("opencode-load", "session/load")];
    let frames = turns.map(|(recording, end)| {
        let (frames, _puppet) = with_agent(&rig, restart, || {
            let puppet = Puppet::attach(&rig);
            puppet.replay(recording, "initialize", end);
            if recording == "opencode-load" {
                puppet.answer("session/new", json!({"sessionId": "fresh"}));
            }
            if recording != "qwen-load" {
                puppet.answer("session/prompt", json!({"stopReason": "end_turn"}));
            }
            puppet
        });
        frames.as_array().unwrap().clone()
    });
    assert_eq!(text(&frames[1]), "Hello again.");
    assert_eq!(outline(&frames[2]), "start notice ok");
}

#[test]
fn when_it_dies_the_error_has_its_stderr_and_the_next_send_restarts_it() {
    let rig = Rig::acp();
    for _ in 0..2 {
        let (error, processes) =
            with_agent(&rig, "try { agent send helper hi --new | collect } catch { $in.rendered }", || {
                let puppet = Puppet::ready(&rig);
                puppet.say(&puppet.expect("session/prompt"), "so far");
                puppet.processes()
            });
        assert_mentions(error.as_str().unwrap(), &["exited with code 7", "fatal: out of cheese"]);
        assert_eq!(rig.json("agent latest"), "so far");
        assert!(!processes.into_iter().any(is_running));
    }
}

#[test]
fn cancel_withdraws_an_open_question_and_stops_an_agent_that_ignores_it() {
    let rig = Rig::acp();
    let _host = rig.start_host(&[]);
    let mut stream = rig.send("r1", "default", "go");
    let puppet = Puppet::ready(&rig);
    let prompt = puppet.expect("session/prompt");
    puppet.ask(&prompt, "touch x");
    stream.until("approval_request");
    let cancel = rig.request(json!({"op": "cancel", "id": "r1"}));
    puppet.expect("session/cancel");
    assert_eq!(puppet.next()["result"]["outcome"], json!({"outcome": "cancelled"}));
    puppet.end(&prompt, "cancelled");
    assert_eq!([outline(&cancel.rest()), outline(&stream.rest())], ["cancelled", "message cancelled"]);

    let mut stream = rig.send("r2", "default", "go on");
    puppet.say(&puppet.expect("session/prompt"), "partial");
    stream.until("delta");
    rig.request(json!({"op": "cancel", "id": "r2"}));
    assert_mentions(stream.until("error")["message"].as_str().unwrap(), &["ignored the cancel"]);
    assert_eq!(rig.value("default/latest.md"), "partial");
    assert!(!puppet.processes().into_iter().any(is_running));
}

#[test]
fn an_approval_is_denied_once_its_client_has_left_and_a_killed_host_leaves_no_process() {
    let rig = Rig::acp();
    let _host = rig.start_host(&[]);
    let mut stream = rig.send("r1", "default", "go");
    let puppet = Puppet::ready(&rig);
    puppet.ask(&puppet.expect("session/prompt"), "touch x");
    stream.until("approval_request");
    drop(stream);
    assert_eq!(puppet.next()["result"]["outcome"]["optionId"], "reject_once");
    let mut follower = rig.request(json!({"op": "resume"}));
    assert_eq!(outline(&follower.by_ref().take(4).collect::<Vec<_>>()), "start tool_call approval_result message");
    rig.kill_host();
    wait_until("nothing is left", || !puppet.processes().into_iter().any(is_running));
}

#[test]
fn children_are_denied_unless_approved_ahead() {
    let rig = Rig::acp();
    let code = "agent spawn helper a --approve [] | agent wait; agent spawn helper b --approve [edit] | agent wait; \
        agent spawn helper c --approve [execute] | agent wait; agent spawn helper d --approve-all | agent wait; \
        agent children | sort-by task | get result";
    let (results, _puppet) = with_agent(&rig, code, || {
        let puppet = Puppet::attach(&rig);
        puppet.answer("initialize", json!({"protocolVersion": 1}));
        for session in ["a", "b", "c", "d"] {
            puppet.answer("session/new", json!({"sessionId": session}));
            let prompt = puppet.expect("session/prompt");
            puppet.ask(&prompt, "touch x");
            puppet.say(&prompt, puppet.next()["result"]["outcome"]["optionId"].as_str().unwrap());
            puppet.end(&prompt, "end_turn");
        }
        puppet
    });
    assert_eq!(results, json!(["reject_once", "reject_once", "allow_once", "allow_once"]));
}

#[test]
fn the_terminal_shows_the_command_and_waits_for_the_user() {
    let rig = Rig::acp();
    let terminal = rig.shell();
    terminal.enter("agent send helper go");
    let puppet = Puppet::ready(&rig);
    let prompt = puppet.expect("session/prompt");
    puppet.ask(&prompt, "make install");
    terminal.wait("the question", |screen| screen.contains("make install") && screen.contains("Allow"));

    terminal.press("y");
    assert_eq!(puppet.next()["result"]["outcome"]["optionId"], "allow_once");
    puppet.say(&prompt, "Installed.");
    puppet.end(&prompt, "end_turn");
    assert!(terminal.wait_for_prompt().contains("Installed."));
}
