use serde_json::json;

use crate::rig::{Model, Rig, assert_mentions};

#[test]
fn a_broken_server_is_an_error_that_names_the_cause_and_keeps_the_text() {
    let model = Model::start(|exchange| {
        let prompt = exchange.request.prompt();
        match prompt.as_str() {
            "mute" => return exchange.hold(),
            "rude" => return,
            "fine" => return exchange.say("fine"),
            _ => exchange.begin(),
        }
        exchange.delta(&prompt);
        match prompt.as_str() {
            "stall" => exchange.hold(),
            "flood" => while exchange.write([b'x'; 1 << 16]) {},
            "loop" => while exchange.delta(&"again ".repeat(10_000)) {},
            "junk" => drop(exchange.write(b"data: \xff{]\n\n")),
            _ => drop(exchange.write(r#"data: {"choices":[{"delta":{"con"#)),
        }
    });
    let rig = Rig::chat_with(&model, "--timeout 3sec");
    for (prompt, cause, keeps_text) in [
        ("mute", "sent nothing for 3s", false),
        ("rude", "closed the connection without a reply", false),
        ("stall", "sent nothing for 3s", true),
        ("flood", "longer than 16 MiB", true),
        ("loop", "8 MiB", true),
        ("junk", "not JSON", true),
        ("cut", "hung up", true),
    ] {
        assert_mentions(&rig.error(&format!("agent send helper {prompt} | collect")), &[cause]);
        assert_eq!(rig.value("default/state"), "error");
        assert_eq!(rig.value("default/latest.md").starts_with(prompt), keeps_text, "{prompt}");
    }
    assert_eq!(
        rig.json("agent send helper fine | ignore; agent messages --strict | last 2 | get text"),
        json!(["fine", "fine"])
    );
}
