use serde_json::json;

use super::assert_has;
use crate::support::Sandbox;

#[test]
fn a_reply_becomes_typed_values() {
    let sandbox = Sandbox::with_tree();
    let reply = "Sure!\n```json\n[{\"n\": 2, \"at\": \"2024-05-01\", \"took\": \"90sec\", \"size\": \"1.5MB\", \"f\": 1, \"s\": \"(rm x)\", \"extra\": 0}]\n```";
    let server = sandbox.serve_answer("coder", reply);
    let shape = "table<n: int, at: datetime, took: duration, size: filesize, f: float, s: string>";
    let code = format!(
        "$env.CORTEX_RAW_EVENTS = '1'; let rows = agent send coder count --as '{shape}'
        [($rows | describe) ($rows == [{{n: 2, at: 2024-05-01, took: 90sec, size: 1.5MB, f: 1.0, s: '(rm x)'}}])]"
    );
    assert_eq!(sandbox.json(&code), json!([shape, true]));
    let sent = server.requests("send");
    assert_eq!(sent.len(), 1);
    assert_has(sent[0]["input"].as_str().unwrap(), &["count", shape]);
}

#[test]
fn a_mismatch_gets_one_repair_turn() {
    let sandbox = Sandbox::with_tree();
    let server = sandbox.serve("coder", |peer| {
        let is_repaired = peer.input().contains("can't be used") && peer.input().contains("learns");
        peer.answer(if is_repaired { "[{\"n\": 1}]" } else { "[{\"n\": \"one\"}]" });
    });
    assert_eq!(sandbox.json("agent send coder learns --new --as 'table<n: int>'"), json!([{"n": 1}]));
    let sent = server.requests("send");
    assert_eq!(sent[0]["session"], sent[1]["session"]);
    assert_has(
        &sandbox.error("agent send coder stubborn --as 'table<n: int>'"),
        &["at $.0.n, expected int but got the string \"one\""],
    );
    assert_eq!(server.requests("send").len(), 4);
}

#[test]
fn a_bad_type_is_an_error_at_its_span_before_anything_is_sent() {
    let sandbox = Sandbox::with_tree();
    let server = sandbox.serve_answer("coder", "");
    let code = "try { agent send coder x --as 'list<strng>' } catch {|e| $e.details.labels.0.span | view span $in.start $in.end }";
    assert_eq!(sandbox.json(code), "strng");
    assert!(server.requests("send").is_empty());
}
