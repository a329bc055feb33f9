//! The coding agents' own histories, against what their models really said.

use serde_json::{Value, json};

use crate::host::rig::assert_mentions;
use crate::support::{Outcome, Sandbox, data};

const CLAUDE_SESSION: &str = "62b9294a-e6b1-4e00-a2fc-b51b636e288e";

pub fn user_of(home: &str, agents: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    Outcome::of(sandbox.command("cp").arg("-R").arg(data(&format!("histories/{home}/."))).arg(sandbox.path("home")))
        .success();
    sandbox.nu(&format!("for name in [{agents}] {{ agent add $name }}")).success();
    sandbox
}

fn each(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

#[test]
fn every_sample_reads_as_its_true_contents() {
    let truth: Value = serde_json::from_slice(&std::fs::read(data("histories/expected.json")).unwrap()).unwrap();
    for home in ["home", "home-old"] {
        let user = user_of(home, "claude codex gemini qwen opencode");
        let files = "glob ~/{.claude,.codex,.gemini,.qwen,.local/share/opencode}/** --no-dir | sort | each {|file| [$file (open --raw $file | hash md5)] }";
        let before = user.json(files);
        let read = user.json(
            "agent sessions | each {|row| $row | merge {
            runs: ($row | agent runs), calls: ($row | agent calls), children: ($row | agent children).name,
            prompts: ($row | agent messages --role user).text, latest: ($row | agent latest) } }",
        );
        let sessions: Vec<&Value> =
            truth["sessions"].as_array().unwrap().iter().filter(|session| session["home"] == home).collect();
        assert_eq!(read.as_array().unwrap().len(), sessions.len());
        for session in sessions {
            let (id, runs) = (&session["id"], session["runs"].as_array().unwrap());
            let found =
                read.as_array().unwrap().iter().find(|row| row["session"] == *id).unwrap_or_else(|| panic!("no {id}"));
            for column in ["agent", "cwd", "parent", "children"] {
                assert_eq!(found[column], session[column], "{column} of {id}");
            }
            assert_eq!(found["source"], session["agent"]);
            assert_eq!(found["prompts"], each(&session["runs"], "prompt"), "{id}");
            assert_eq!(found["latest"], runs.last().unwrap()["answer"], "{id}");
            let calls: Value = runs.iter().flat_map(|run| run["tool_calls"].as_array().unwrap().clone()).collect();
            for column in ["tool", "status"] {
                assert_eq!(each(&found["calls"], column), each(&calls, column), "{column} of {id}");
            }
            let tokens = session.get("stored_tokens").unwrap_or(&session["tokens"]);
            for (column, key) in [("input_tokens", "input"), ("cached_tokens", "cached"), ("output_tokens", "output")] {
                let sum: i64 = each(&found["runs"], column).as_array().unwrap().iter().filter_map(Value::as_i64).sum();
                assert_eq!(sum, tokens[key], "{column} of {id}");
            }
        }
        assert_eq!(user.json(files), before);
    }
}

#[test]
fn only_the_histories_of_added_agents_are_read_and_each_only_once() {
    let user = user_of("home", "claude");
    assert_eq!(
        user.json("agent add coder --preset claude; agent sessions | get source | uniq --count"),
        json!([{"value": "claude", "count": 4}])
    );
    assert_eq!(user.json("$env.CLAUDE_CONFIG_DIR = '../nowhere'; agent sessions"), json!([]));
    assert_eq!(user.json("let times = (agent runs --all).started; $times == ($times | sort)"), true);
    assert_eq!(user.json("'Bash' in (agent tools claude).name"), true);
}

#[test]
fn a_search_leads_to_a_transcript() {
    let user = user_of("home", "claude codex");
    let markdown = user.json("agent messages claude --all --grep 'Are we done' | last | agent show");
    assert_mentions(
        markdown.as_str().unwrap(),
        &["## You What does calc.py do?", "## claude", "✗ exit 1", "Yes, all done."],
    );
    let last = user.json(&format!("agent runs claude --session {CLAUDE_SESSION} | last | agent show"));
    assert_eq!(last.as_str().unwrap().trim(), "## You\n\nAre we done?\n\n## claude\n\nYes, all done.");
    assert_eq!(user.json(&format!("agent show claude --session {CLAUDE_SESSION} --last 1")), last);
    let screen = user.shell().run(&format!("agent show claude --session {CLAUDE_SESSION}"));
    assert_mentions(&screen, &["> Run the tests", "▸ Bash python3", "Fixed add()"]);
}

#[test]
fn with_no_session_named_the_projects_newest_is_read() {
    let user = user_of("home", "claude");
    let file = format!("home/.claude/projects/-home-ada-calc/{CLAUDE_SESSION}.jsonl");
    assert_ne!(user.json("agent latest"), "");
    user.write(&file, user.read(&file).replace("/home/ada/calc", user.path("work").to_str().unwrap()));
    user.nu(&format!("touch --modified --timestamp 2020-01-01 ../{file}")).success();
    assert_eq!(user.json("agent latest"), "Yes, all done.");
}

#[test]
fn a_programs_history_is_never_removed() {
    let user = user_of("home", "claude");
    assert_mentions(&user.error(&format!("agent rm claude --session {CLAUDE_SESSION}")), &["never deletes"]);
    assert_mentions(&user.nu("agent rm claude --purge").stderr, &["never deleted"]);
    assert_eq!(user.json("agent add claude; agent sessions | length"), 4);
}

#[test]
fn a_form_that_is_not_understood_has_one_warning_and_a_huge_or_open_line_none() {
    let user = user_of("home", "claude");
    let file = format!("home/.claude/projects/-home-ada-calc/{CLAUDE_SESSION}.jsonl");
    let image = json!({"type": "user", "uuid": "u", "message": {"content": [{"type": "image", "source": {"data": "A".repeat(20 << 20)}}, {"type": "text", "text": "see"}]}});
    user.write(&file, format!("{}{image}\n{{\"type\":\"novel\"}}\n{{\"type\":\"user\",\"mess", user.read(&file)));
    let outcome = user.nu(&format!("agent messages --session {CLAUDE_SESSION} | last | get text"));
    assert_eq!((outcome.success().trim(), outcome.stderr.as_str()), ("[image]\nsee", ""));
    for name in ["a", "b"] {
        user.write(&format!("home/.claude/projects/x/{name}.jsonl"), "{\"type\":\"user\",\"parts\":[]}\n");
    }
    assert_eq!(user.nu("agent runs --all | length").stderr.matches("Claude Code's history").count(), 1);
}
