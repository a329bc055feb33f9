//! The chat back end, against scripted servers and llama.cpp's recorded answers.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::rig::{Exchange, Model, Rig, assert_mentions, outline, text};
use crate::support::{Sandbox, data};

fn recorded(name: &str) -> Vec<u8> {
    std::fs::read(data(&format!("backends/{name}"))).unwrap()
}

/// The frames of one send to a server with this script.
fn frames(script: impl Fn(&mut Exchange) + Send + Sync + 'static) -> (Vec<Value>, Rig, Model) {
    let model = Model::start(script);
    let rig = Rig::chat(&model);
    let _host = rig.start_host(&[]);
    (rig.send("r1", "default", "hi").rest(), rig, model)
}

#[test]
fn history_and_the_system_prompt_go_to_the_model_and_into_the_pack() {
    let model = Model::echo();
    let rig = Rig::chat_with(&model, "--system 'Be brief.'");
    assert_eq!(rig.json("agent send helper one | ignore; agent send helper two"), "re: two");
    let request = &model.requests()[1];
    assert!(request.head.starts_with("POST /v1/chat/completions ") && !request.head.contains("authorization"));
    assert_eq!(request.messages(), ["system: Be brief.", "user: one", "assistant: re: one", "user: two"]);
    assert_mentions(rig.json("agent pack").as_str().unwrap(), &["Be brief.", "assistant: re: one user: two"]);
    assert_eq!(rig.json("agent pack --items | get kind"), json!(["system", "recent_messages"]));
}

#[test]
fn a_unix_socket_serves_as_well() {
    let sandbox = Sandbox::new();
    let model = Model::on_socket(&sandbox.path("model.sock"), Exchange::echo);
    assert_eq!(Rig::chat(&model).json("agent send helper hi"), "re: hi");
}

#[test]
fn the_key_is_read_at_each_send_and_never_stored() {
    let model = Model::start(|exchange| match exchange.request.head.contains("Bearer sk-good") {
        true => exchange.say("in"),
        false => exchange.refuse(401, "", "Incorrect API key: sk-stale"),
    });
    let rig = Rig::chat_with(&model, "--key-env MY_KEY");
    assert_mentions(&rig.error("agent send helper hi"), &["$env.MY_KEY is not set"]);
    let refused = rig.error("$env.MY_KEY = ('sk-' + 'stale'); agent send helper hi");
    assert_mentions(&refused, &["401", "Incorrect API key: [key]", "$env.MY_KEY"]);
    assert_eq!(rig.json("$env.MY_KEY = 'sk-good'; agent send helper hi"), "in");
    let search = rig.command("grep").args(["-rE", "sk-(good|stale)"]).arg(rig.path("home")).status();
    assert_eq!(search.unwrap().code(), Some(1));
}

#[test]
fn a_recorded_stream_is_right_one_byte_at_a_time_with_crlf_and_comments() {
    let (frames, ..) = frames(|exchange| {
        let stream = String::from_utf8(recorded("llama-stream-usage.sse")).unwrap();
        exchange.begin();
        for byte in format!(": hello\n\n{stream}").replace('\n', "\r\n").replace("France", "Françe").bytes() {
            exchange.write([byte]);
            std::thread::yield_now();
        }
    });
    assert_eq!([text(&frames), outline(&frames)], ["The capital of Françe is Paris.", "start delta usage ok"]);
    let usage = &frames[frames.len() - 2];
    assert_eq!([&usage["input_tokens"], &usage["output_tokens"]], [37, 8]);
}

#[test]
fn a_reply_cut_at_the_token_limit_says_so() {
    let (frames, ..) = frames(|exchange| {
        exchange.begin();
        exchange.write(recorded("llama-stream-length-no-usage.sse"));
    });
    assert_eq!(outline(&frames), "start delta error error");
}

#[test]
fn a_server_that_does_not_stream_is_understood() {
    let (frames, ..) = frames(|exchange| {
        exchange.write(format!("HTTP/1.1 200 OK\r\n\r\n{:#}", json!({"choices": [{"message": {"content": "whole"}}]})));
    });
    assert_eq!([text(&frames), outline(&frames)], ["whole", "start delta ok"]);
}

#[test]
fn reasoning_is_kept_apart_from_the_answer() {
    let (frames, rig, _) = frames(|exchange| {
        exchange.begin();
        exchange.event(json!({"choices": [{"delta": {"reasoning_content": "Hm. "}}]}));
        for part in ["<thi", "nk>Well.</think>\n", "Yes"] {
            exchange.delta(part);
        }
        exchange.end();
    });
    assert_eq!(text(&frames), "Yes");
    assert_eq!(rig.json("agent messages | get text"), json!(["hi", "Yes"]));
    assert_eq!(rig.json("agent events --type reasoning_message | get text"), json!(["Hm. Well."]));
}

#[test]
fn an_error_under_http_200_is_an_error_and_is_not_retried_after_text() {
    let (frames, rig, model) = frames(|exchange| {
        exchange.begin();
        let events =
            [json!({"choices": [{"delta": {"content": "part"}}]}), json!({"error": {"code": 503, "message": "gone"}})];
        exchange.write(events.map(|event| format!("data: {event}\n\n")).concat());
    });
    assert_eq!(outline(&frames), "start delta error error");
    assert_mentions(frames[2]["message"].as_str().unwrap(), &["gone"]);
    assert_eq!([rig.value("default/latest.md"), rig.value("default/state")], ["part", "error"]);
    assert_eq!(model.requests().len(), 1);
}

#[test]
fn a_busy_server_is_retried_no_sooner_than_it_asks() {
    let refused = Mutex::new(Instant::now());
    let (frames, ..) = frames(move |exchange| match exchange.number {
        0 => drop(exchange.write(recorded("llama-error-loading.http"))),
        1 => {
            *refused.lock().unwrap() = Instant::now();
            exchange.refuse(429, "Retry-After: 2\r\n", "slow down");
        }
        _ => exchange.say(if refused.lock().unwrap().elapsed() < Duration::from_secs(2) { "early" } else { "in time" }),
    });
    assert_eq!([text(&frames), outline(&frames)], ["in time", "start notice notice delta usage ok"]);
}

#[test]
fn each_refusal_gives_the_reason_and_a_next_step_after_bounded_tries() {
    let model = Model::start(|exchange| match exchange.request.prompt().as_str() {
        "busy" => exchange.refuse(429, "Retry-After: 0\r\n", "slow down"),
        "tomorrow" => exchange.refuse(429, "Retry-After: 86400\r\n", "quota"),
        "key" => exchange.refuse(401, "", "no key given"),
        "model" => exchange.refuse(404, "", "model 'tiny' not found"),
        "moved" => exchange.refuse(307, "Location: /elsewhere\r\n", ""),
        "page" => drop(exchange.write("HTTP/1.1 200 OK\r\n\r\n<html>Welcome</html>")),
        "long" => drop(exchange.write(recorded("llama-error-context.http"))),
        _ => drop(exchange.write(recorded("llama-error-bad-json.http"))),
    });
    let rig = Rig::chat(&model);
    for (prompt, tries, parts) in [
        ("busy", 5, ["slow down", "later"]),
        ("tomorrow", 1, ["quota", "86400 seconds"]),
        ("key", 1, ["no key given", "--key-env"]),
        ("model", 1, ["'tiny' not found", "--model"]),
        ("moved", 1, ["/elsewhere", "--url"]),
        ("page", 1, ["Welcome", "--url"]),
        ("long", 1, ["exceeds the available context size", "Send less"]),
        ("other", 5, ["parse_error", "log"]),
    ] {
        assert_mentions(&rig.error(&format!("agent send helper {prompt}")), &parts);
        assert_eq!(model.prompts().iter().filter(|sent| *sent == prompt).count(), tries);
    }
}

#[test]
fn a_dead_server_is_named() {
    let sandbox = Sandbox::new();
    let socket = sandbox.path("dead.sock");
    drop(std::os::unix::net::UnixListener::bind(&socket).unwrap());
    let error = sandbox.error(&format!("agent add a --url unix:{} --model m; agent send a hi", socket.display()));
    assert_mentions(&error, &["can't reach", "dead.sock", "is running"]);
}

#[test]
fn the_oldest_turns_are_dropped_to_fit_the_budget_or_the_server() {
    let small = |exchange: &mut Exchange| match exchange.request.messages().concat().len() {
        ..2000 => exchange.say("ok"),
        _ => exchange.refuse(400, "", "This model's maximum context length is 500 tokens"),
    };
    for (flags, is_refused) in [("--context 500", false), ("", true)] {
        let model = Model::start(small);
        let rig = Rig::chat_with(&model, flags);
        rig.nu("for turn in 1..9 { agent send helper ($'turn ($turn)' | fill --width 400 -c .) | ignore }").success();
        let last = model.requests().pop().unwrap().messages().concat();
        assert!(last.starts_with("user: ") && last.contains("turn 8") && !last.contains("turn 1"), "{last}");
        assert_eq!(model.requests().len() > 9, is_refused);
    }
}

#[test]
fn a_schema_is_passed_and_dropped_where_the_server_refuses_it() {
    let model = Model::start(|exchange| match &exchange.request.body {
        body if !body["stream_options"].is_null() => exchange.refuse(400, "", "unknown field stream_options"),
        body if !body["response_format"].is_null() => exchange.refuse(400, "", "unsupported"),
        _ => exchange.say(r#"{"n": 4}"#),
    });
    let rig = Rig::chat(&model);
    for requests in [3, 4] {
        assert_eq!(rig.json("agent send helper count --as 'record<n: int>'"), json!({"n": 4}));
        assert_eq!(model.requests().len(), requests);
    }
    let format = &model.requests()[0].body["response_format"];
    assert_eq!(format["json_schema"]["schema"]["properties"]["n"]["type"], "integer");
}

#[test]
fn the_shells_proxy_is_used_except_for_loopback() {
    let model = Model::echo();
    let rig = Rig::chat(&model);
    let (proxy, remote) = (model.url.trim_end_matches("/v1"), model.url.replace("127.0.0.1", "0.0.0.0"));
    let code = format!("agent add far --url {remote} --model m; $env.http_proxy = '{proxy}'");
    rig.nu(&format!("{code}; agent send far hi | ignore; agent send helper hi")).success();
    let targets: Vec<_> = model.requests().iter().map(|sent| sent.head.split(' ').nth(1).unwrap().to_owned()).collect();
    assert_eq!(targets, [format!("{remote}/chat/completions"), "/v1/chat/completions".into()]);
}
