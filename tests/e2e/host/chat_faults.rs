//! What chat servers do by their own docs, and what a send may choose.

use serde_json::json;

use super::rig::{Model, Rig, assert_mentions};

#[test]
fn what_may_pass_is_retried_and_what_can_not_is_an_error_at_once() {
    let model = Model::start(|exchange| match exchange.request.prompt().as_str() {
        "quota" => drop(
            exchange
                .write("HTTP/1.1 429 No\r\n\r\n{\"error\":{\"message\":\"spent\",\"code\":\"insufficient_quota\"}}"),
        ),
        "large" => exchange.refuse(429, "", "Request too large for the model"),
        "credit" => drop(exchange.write(
            "HTTP/1.1 402 No\r\n\r\n{\"error\":{\"message\":\"Provider error\",\"metadata\":{\"raw\":\"no funds\"}}}",
        )),
        status if exchange.number % 2 == 0 => exchange.refuse(status.parse().unwrap(), "Retry-After: 0\r\n", "later"),
        _ => exchange.say("fine"),
    });
    let rig = Rig::chat(&model);
    assert_eq!(rig.json("[408 409 500 502 504 529] | each { agent send helper | collect } | uniq"), json!(["fine"]));
    for (prompt, reason) in [("quota", "out of credit"), ("large", "Send less"), ("credit", "no funds")] {
        assert_mentions(&rig.error(&format!("agent send helper {prompt} --new")), &[reason]);
        assert_eq!(model.prompts().iter().filter(|sent| *sent == prompt).count(), 1);
    }
}

#[test]
fn a_refusal_a_cut_and_an_empty_answer_are_errors() {
    let model = Model::start(|exchange| {
        exchange.begin();
        let (delta, reason) = match exchange.request.prompt().as_str() {
            "refuse" => (json!({"refusal": "I will not"}), "stop"),
            "cut" => (json!({"content": "half"}), "insufficient_system_resource"),
            "think" => (json!({"reasoning_content": "hm"}), "stop"),
            _ => (json!({"content": "ok"}), "stop"),
        };
        exchange.event(json!({"choices": [{"delta": delta, "finish_reason": reason}], "usage": {"prompt_tokens": 4096, "completion_tokens": 1}}));
    });
    let rig = Rig::chat(&model);
    assert_mentions(&rig.error("agent send helper refuse"), &["refused: I will not"]);
    assert_mentions(&rig.error("agent send helper cut"), &["cut short"]);
    assert_mentions(&rig.error("agent send helper think"), &["only reasoning"]);
    assert_mentions(&rig.error("seq 1 7000 | str join ' ' | agent send helper"), &["4096", "dropped"]);
    assert_eq!(rig.nu("agent send helper short --new").stderr, "");
}

#[test]
fn reasoning_that_only_a_closing_tag_marks_is_no_part_of_the_answer() {
    let model = Model::start(|exchange| {
        exchange.begin();
        let pieces = if exchange.request.prompt() == "tag" {
            ["Use `</think>` ", "there", "."]
        } else {
            ["3 or 4?", "\n</thi", "nk>\n\n5"]
        };
        for piece in pieces {
            exchange.delta(piece);
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        exchange.end();
    });
    let rig = Rig::chat(&model);
    assert_eq!(
        rig.json("[(agent send helper sum --as int) (agent latest) (agent send helper again)]"),
        json!([5, "5", "5"])
    );
    assert_eq!(model.requests()[1].messages()[1], "assistant: 5");
    assert_eq!(rig.json("agent send helper tag"), "Use `</think>` there.");
}

#[test]
fn a_schema_is_strict_until_the_server_objects() {
    let model =
        Model::start(|exchange| match exchange.request.body["response_format"]["json_schema"]["strict"].as_bool() {
            Some(true) => exchange.refuse(400, "", "strict is not supported"),
            _ => exchange.say(r#"{"n": 1}"#),
        });
    assert_eq!(Rig::chat(&model).json("agent send helper count --as 'record<n: int>'"), json!({"n": 1}));
    assert!(model.requests()[1].body["response_format"]["json_schema"]["schema"].is_object());
}

#[test]
fn a_send_chooses_its_model_and_fields_and_attaches_files() {
    let model = Model::start(|exchange| exchange.say("ok"));
    let rig = Rig::chat_with(&model, "--options {seed: 1, temperature: 1}");
    rig.write("work/a.rs", "fn main() {}\n");
    rig.write("work/shot.png", [b"\x89PNG".as_slice(), &vec![0; 10_000_000]].concat());
    rig.nu("agent send 'look at these' --model large --options {temperature: 0} --files [shot.png a.rs]").success();
    let body = &model.requests()[0].body;
    assert_eq!([&body["model"], &body["seed"], &body["temperature"]], [&json!("large"), &json!(1), &json!(0)]);
    let parts = &body["messages"][0]["content"];
    assert_eq!(parts[0]["text"], "look at these\n\na.rs:\n```\nfn main() {}\n```");
    assert!(parts[1]["image_url"]["url"].as_str().unwrap().starts_with("data:image/png;base64,iVBORw"));
    assert_eq!(rig.json("agent runs | get model"), json!(["large"]));
    assert_mentions(&rig.error("agent send helper hi --model huge"), &["no model `huge`", "tiny, large"]);
    assert_eq!(
        rig.json("agent options | first"),
        json!({"option": "model", "value": "tiny", "choices": ["tiny", "large"]})
    );
}

#[test]
fn a_stray_byte_is_replaced_and_a_secret_is_hidden_when_that_is_asked() {
    let rig = Rig::chat(&Model::echo());
    assert_eq!(rig.json(r"^printf 'caf\351 noir' | agent send helper"), "re: caf\u{fffd} noir");
    assert!(!rig.json("'API_KEY=x9Kq2vLmZ7' | agent send helper --redact").to_string().contains("x9Kq2vLmZ7"));
}

#[test]
fn nothing_that_turns_or_controls_a_terminal_reaches_one() {
    let rig = Rig::chat(&Model::start(|exchange| exchange.say("a\u{202e}b\u{9d}c")));
    let terminal = rig.shell();
    for line in [
        "agent send helper hi",
        "agent send helper hi --raw",
        "agent send helper hi --events",
        "agent messages",
        "agent show",
        "agent events",
    ] {
        terminal.run(line);
    }
    assert!(!terminal.received().contains(['\u{202e}', '\u{9d}']));
    assert_eq!(
        rig.json("agent send helper hi --raw | lines | each { from json } | where type == delta | get 0.text"),
        "a\u{202e}b\u{9d}c"
    );
}
