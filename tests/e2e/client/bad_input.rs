use std::fs;

use serde_json::json;

use super::{SESSION, assert_has};
use crate::support::{MODULE, Outcome, Sandbox, nu_binary};

fn with_messages(content: impl AsRef<[u8]>) -> Sandbox {
    let sandbox = Sandbox::with_tree();
    sandbox.write(&format!("{SESSION}/messages.jsonl"), content);
    sandbox
}

fn message(text: &str) -> String {
    format!("{}\n", json!({"role": "user", "content": text}))
}

#[test]
fn bad_names_are_refused_at_their_span() {
    let sandbox = Sandbox::with_tree();
    for code in [
        "messages ..",
        "status a/b",
        "send coder.d hi",
        "messages coder -s ../team",
        "send coder hi -s index",
        "sessions --shared ..",
        "cancel coder 'a b'",
        "resume coder --after ''",
    ] {
        assert_has(&sandbox.error(&format!("agent {code}")), &["is not a valid"]);
    }
    assert_has(
        &sandbox.error("agent messages codr"),
        &["Unknown agent `codr`", "coder, reviewer", "agent messages codr"],
    );
    assert_has(&sandbox.error("agent messages coder --grep '('"), &["Invalid regex", "unclosed group"]);
    assert_has(&sandbox.error("agent messages coder --last -1"), &["--last is negative"]);
}

#[test]
fn a_log_as_editors_save_it_reads_like_a_clean_one() {
    let sandbox = with_messages(
        "\u{feff}{\"role\":\"user\",\"content\":\"a\",\"new\":{}}\r\n\r\n  \n{\"role\":\"user\",\"content\":\"b\"}",
    );
    sandbox.write("ctx/home/1000/agent/coder/session/index/current", "\u{feff}default\r\n");
    for flags in ["--strict", "--last 5"] {
        assert_eq!(
            sandbox.json(&format!("agent messages coder {flags} | select seq text")),
            json!([{"seq": 0, "text": "a"}, {"seq": 3, "text": "b"}])
        );
    }
    let old_mac = with_messages(message("a").repeat(2).replace('\n', "\r"));
    assert_has(&old_mac.error("agent messages coder --strict"), &["bare carriage return"]);
    let utf16: Vec<u8> = format!("\u{feff}{}", message("a")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_has(&with_messages(utf16).error("agent messages coder"), &["UTF-16", "saved as UTF-8"]);
}

#[test]
fn an_unfinished_last_line_is_left_for_later() {
    let sandbox = with_messages(message("a") + "{\"role\":\"user\",\"cont");
    let outcome = sandbox.nu("(agent messages coder --strict).text ++ (agent messages coder --last 1).text | str join");
    assert_eq!((outcome.success(), outcome.stderr.as_str()), ("aa", ""));
}

#[test]
fn a_damaged_line_warns_and_hides_nothing() {
    let deep = format!("{{\"extra\":{}{}}}\n", "[".repeat(99_999), "]".repeat(99_999));
    let long = message(&"x".repeat(17 << 20));
    let sandbox = with_messages(
        [
            message("a").as_bytes(),
            b"{oops\n",
            b"\xff\n",
            deep.as_bytes(),
            long.as_bytes(),
            b"[1]\n",
            message("b").as_bytes(),
        ]
        .concat(),
    );
    let outcome = sandbox.nu("agent messages coder | get text | str join");
    assert_eq!(outcome.success(), "ab");
    let warnings = [
        "messages.jsonl:2 is damaged",
        ":3 is damaged: it is not a JSON object",
        ":5 is damaged: it is longer than 16 MiB",
        ":6 is",
    ];
    assert_has(&outcome.stderr, &warnings);
    assert_has(&sandbox.error("agent messages coder --strict | length"), &["messages.jsonl:2", "--strict"]);
}

#[test]
fn nesting_up_to_the_limit_reaches_nushell() {
    let sandbox = with_messages(format!("{{\"content\":{}\"deep\"{}}}\n", "[".repeat(127), "]".repeat(127)));
    assert_eq!(sandbox.json("agent messages coder --long --strict | length"), 1);
}

#[test]
fn control_sequences_are_kept_out_of_text_but_not_content() {
    let sandbox = with_messages(message("a\x1b]52;c;x\x07\x1b[1mb"));
    let row = sandbox.json("agent messages coder --long --grep ab | first | select text content");
    assert_eq!(row, json!({"text": "ab", "content": "a\x1b]52;c;x\x07\x1b[1mb"}));
}

#[test]
fn a_fifo_does_not_hang() {
    let sandbox = Sandbox::with_tree();
    for file in ["messages.jsonl", "latest.md", "state", "context/child/task-done/result.md"] {
        let path = sandbox.path(&format!("{SESSION}/{file}"));
        fs::remove_file(&path).unwrap();
        assert!(sandbox.command("mkfifo").arg(path).status().unwrap().success());
    }
    for command in ["messages", "latest"] {
        assert_has(&sandbox.error(&format!("agent {command} coder")), &["not a regular file"]);
    }
    let outcome =
        sandbox.nu("[(agent sessions) (agent children coder) (agent messages --all)] | each { length } | to nuon");
    assert_eq!(outcome.success(), "[7, 5, 10]\n");
    assert_has(&outcome.stderr, &["result.md", "messages.jsonl"]);
}

#[test]
fn the_first_rows_of_a_huge_file_need_no_more_of_it() {
    let sandbox = with_messages(message("a").repeat(20_000));
    // A terabyte with no blocks behind it: reading to its end would outlast the test.
    let log = fs::File::options().write(true).open(sandbox.path(&format!("{SESSION}/messages.jsonl"))).unwrap();
    log.set_len(1 << 40).unwrap();
    assert_eq!(sandbox.json("agent messages coder | first 5 | length"), 5);
}

#[test]
fn a_wrapper_without_the_plugin_runs_nothing_else() {
    let sandbox = Sandbox::new();
    let impostor = sandbox.write("bin/agent", "#!/bin/sh\ntouch ran\n");
    fs::set_permissions(impostor, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    let outcome =
        Outcome::of(sandbox.command(nu_binary()).args(["-n", "-c", &format!("use '{MODULE}' *; agent send coder hi")]));
    assert_has(&outcome.stderr, &["not loaded", "nu_plugin_agent setup"]);
    assert!(!sandbox.path("work/ran").exists());
}

#[test]
fn an_unreadable_log_warns_once_while_it_is_followed() {
    let sandbox = Sandbox::with_tree();
    let log = sandbox.path("ctx/home/1000/agent/coder/session/failed/messages.jsonl");
    std::fs::remove_file(&log).unwrap();
    std::fs::create_dir(&log).unwrap();
    // Each message calls for the next, so the logs are polled several times.
    let add = r#"{|text| $"({role: user, content: $text} | to json --raw)\n" | save --append $"($env.CTX_HOME)/agent/coder/session/default/messages.jsonl" }"#;
    let outcome = sandbox.nu(&format!("let add = {add}; do $add one
    agent messages --all --follow | each {{|row| match $row.text {{ one => (do $add two), two => (do $add late) }}; $row }} | where text == late | first | get text"));
    assert_eq!((outcome.success().trim(), outcome.stderr.matches("failed/messages.jsonl").count()), ("late", 1));
}

#[test]
fn a_time_whose_offset_has_no_colon_is_read() {
    let sandbox = Sandbox::with_tree();
    sandbox.write("ctx/home/1000/agent/coder/session/default/updated_at", "2026-01-02T03:04:05+0000\n");
    assert_eq!(
        sandbox.json("(agent sessions coder | where session == default).0.updated == 2026-01-02T03:04:05Z"),
        true
    );
}
