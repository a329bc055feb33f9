//! Tables and commands that are lent to an agent.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use super::puppet::Puppet;
use super::rig::{HostProcess, Model, Rig, assert_mentions};
use crate::support::Sandbox;

/// Makes the call that its prompt's first line gives as `[tool, arguments]`, and answers with the result.
fn caller() -> Model {
    Model::start(|exchange| {
        let last = exchange.request.body["messages"].as_array().unwrap().last().unwrap().clone();
        let text = last["content"].as_str().unwrap();
        match serde_json::from_str::<(String, Value)>(text.lines().next().unwrap_or_default()) {
            Ok((name, arguments)) if last["role"] == "user" => {
                exchange.begin();
                for function in [json!({"name": name}), json!({"arguments": arguments.to_string()})] {
                    exchange
                        .event(json!({"choices": [{"delta": {"tool_calls": [{"index": 0, "function": function}]}}]}));
                }
                exchange.event(json!({"choices": [{"delta": {}, "finish_reason": "tool_calls"}]}));
                exchange.end();
            }
            _ => exchange.say(text),
        }
    })
}

fn query(sql: &str) -> String {
    format!("r###'{}'###", json!(["query", {"sql": sql}]))
}

#[test]
fn a_large_table_stays_here_for_the_whole_conversation() {
    let model = caller();
    let rig = Rig::chat(&model);
    let sum = query("select sum(amount) from input");
    let lent = rig.nu(&format!("1..50000 | wrap amount | agent send {sum}"));
    assert_mentions(
        &format!("{} {}", lent.success(), lent.stderr),
        &["[[1250025000]]", "`input` stays here, with its 50000 rows"],
    );
    assert!(model.requests()[0].prompt().len() < 4000 && model.requests()[0].prompt().contains("\"amount\" (int)"));
    let later = format!(
        "[(agent send {sum}) (agent send {sum} --fork) (agent send {sum} --detach | agent wait).0.result (agent spawn helper {sum} --fork | agent wait).0.result] | uniq | length"
    );
    assert_eq!((rig.json(&later), rig.json("agent calls --all | get tool | uniq")), (json!(1), json!(["query"])));
    rig.nu("agent sessions | agent rm; [[a]; [1]] | agent send helper small").success();
    assert!(model.requests().pop().unwrap().body.get("tools").is_none());
    assert_eq!(rig.local_root().join(".host/tables-1/helper").read_dir().unwrap().count(), 0);
}

#[test]
fn values_come_through_and_tables_join() {
    let rig = Rig::chat(&caller());
    let tables = r#"--tables {t: [{id: 1, 'a "b"': 2024-03-01T00:30:00+02:00, A: 1kb, a: 2sec, n: {x: [1min]}, z: null} {id: 2, late: true}], u: [[id name]; [2 two]]}"#;
    let sql =
        query(r#"select substr("a ""b""", 1, 7), A, a_2, n ->> '$.x[0]', z, late, name from t left join u using (id)"#);
    let expected = json!([
        ["2024-03", 1000, 2_000_000_000, 60_000_000_000_i64, null, null, null],
        [null, null, null, null, null, 1, "two"]
    ]);
    assert_eq!(rig.json(&format!("agent send {sql} {tables} --scope temp | from json | get rows")), expected);
    assert_eq!(
        rig.json(&format!("agent spawn helper {sql} {tables} | agent wait | get 0.result | from json | get rows")),
        expected
    );
}

#[test]
fn a_query_can_only_read_and_only_so_much() {
    let rig = Rig::chat(&caller());
    rig.nu(&format!("agent send {} --tables {{t: [[a]; [1]]}}", query("select 1"))).success();
    let numbers = "with recursive n(i) as (select 1 union all select i + 1 from n)";
    for (sql, said) in [
        ("delete from t", "Only SELECT"),
        ("attach 'made.db' as other", "Only SELECT"),
        ("vacuum into 'made.db'", "Error"),
        ("pragma query_only = off", "Only SELECT"),
        ("select load_extension('x')", "Error"),
        ("select readfile('/etc/passwd')", "no such function"),
        ("select \"b\" from t", "no such column"),
        ("select 1; select 2", "Error"),
        ("select length(group_concat(randomblob(200000000))) from (values (1), (2), (3))", "500 MB"),
        (&format!("{numbers} select i from n"), "was cut after"),
        ("select name from pragma_table_info('t')", "[[\"a\"]]"),
    ] {
        assert_mentions(rig.nu(&format!("agent send {}", query(sql))).success(), &[said]);
    }
    assert!(!rig.local_root().join("made.db").exists());
    let file = std::fs::File::open(rig.local_root().join(".host/tables-1/helper/default")).unwrap();
    file.set_modified(std::time::SystemTime::now() - std::time::Duration::from_secs(90_000)).unwrap();
    assert_mentions(&rig.nu("agent send helper later").stderr, &["unused for a day"]);
}

#[test]
fn a_model_that_calls_no_tool_gives_no_guess() {
    let rig = Rig::chat(&Model::start(|exchange| exchange.say("About 7.")));
    let error = rig.error("agent send helper total --tables {t: [1 2]}");
    assert!(error.contains("can't call the tools") && !error.contains("About 7"), "{error}");
    let refusing = Rig::chat(&Model::start(|exchange| exchange.refuse(400, "", "smol does not support tools")));
    assert_mentions(&refusing.error("agent send helper total --tables {t: [1 2]}"), &["can't call the tools"]);
    assert_mentions(&Sandbox::with_tree().error("agent send coder x --lend [ls]"), &["CortexFS"]);
}

const COMMANDS: &str = r#"
let zone = 'north'; $env.TEAM = 'ops'
# Rolls a service out.
def deploy [
    service: string # Which one.
    count?: int = 2
    --wait: duration
    --force
    ...notes: string
] { {to: $'($service) ($zone) ($env.TEAM)', count: $count, wait: $wait, force: $force, notes: $notes, password: 'hunter2!x'} }
def failing [] { sh -c 'echo out; echo err >&2; exit 3' }
def many [] { 1..9000 | wrap n }

def send [call: list] { agent send ($call | to json --raw) --lend [deploy failing many 'str length'] --approve [deploy failing many 'str length'] }
"#;

#[test]
fn a_command_runs_in_the_live_shell_with_values_that_stay_data() {
    let model = caller();
    let rig = Rig::chat(&model);
    let said = |call: &str| rig.nu(&format!("{COMMANDS}; send {call}")).success().to_owned();
    let deployed: Value = serde_json::from_str(&said(
        "[deploy {service: '(touch x); $zone --force', count: 3, wait: 90sec, notes: ['--force']}]"
            .replace("90sec", "'90sec'")
            .as_str(),
    ))
    .unwrap();
    assert_eq!(deployed["result"]["to"], "(touch x); $zone --force north ops");
    assert_eq!(
        json!([deployed["result"]["wait"], deployed["result"]["force"], deployed["result"]["notes"]]),
        json!(["1min 30sec", false, ["--force"]])
    );
    assert!(!rig.path("work/x").exists() && !deployed.to_string().contains("hunter2"), "{deployed}");
    let tool = &model.requests()[0].body["tools"][0]["function"];
    assert_eq!(
        json!([tool["description"], tool["parameters"]["required"], tool["parameters"]["properties"]["service"]]),
        json!(["Rolls a service out.", ["service"], {"type": "string", "description": "Which one."}])
    );
    for (call, parts) in [
        ("[deploy {service: 1}]", &["expected string"][..]),
        ("[deploy {service: a, extra: 1}]", &["no argument `extra`"]),
        ("[deploy {service: a}]", &["\"count\":2"]),
        ("[failing {}]", &["out", "err", "Exit code 3"]),
        ("[str_length {input: four}]", &["{\"result\":4}"]),
        ("[many {}]", &["many_1", "9000 rows"]),
        ("[query {sql: 'select max(n) from many_1'}]", &["9000"]),
    ] {
        assert_mentions(&said(call), parts);
    }
    let script = rig.write(
        "script.nu",
        format!(
            "use {}/nu/agent *\n{COMMANDS}\ndef main [] {{ send [str_length {{input: ab}}] }}",
            env!("CARGO_MANIFEST_DIR")
        ),
    );
    assert_mentions(crate::support::Outcome::of(rig.nu_command().arg(script)).success(), &["{\"result\":2}"]);
    for (flags, cause) in [
        ("--lend [each]", "closure"),
        ("--lend [run-external]", "takes code"),
        ("--lend [nope]", "no such command"),
        ("--lend [ls] --detach", "--detach"),
    ] {
        assert_mentions(&rig.error(&format!("agent send helper x {flags}")), &[cause]);
    }
}

#[test]
fn each_call_is_asked_once_and_ctrl_c_stops_one_that_runs() {
    let rig = Rig::chat(&caller());
    let terminal = rig.shell();
    terminal.run("def slow [why: string] { print begun; sleep 5min }");
    terminal.enter(r#"agent send '["slow", {"why": "a b"}]' --lend [slow]"#);
    assert_mentions(
        &terminal.wait("the question", |screen| screen.ends_with("[y/N]")),
        &["helper asks to use slow", r#"slow "a b""#],
    );
    terminal.press("y");
    terminal.wait_for("\nbegun");
    terminal.press("\x03");
    terminal.wait_for_prompt();
    assert_eq!(rig.json("agent runs | agent wait | get status"), json!(["cancelled"]));
}

#[test]
fn the_server_answers_its_own_run_and_a_call_that_is_given_up_never_runs() {
    let rig = Rig::acp();
    let terminal = rig.shell();
    terminal.enter("def wipe [] { touch wiped }; agent send helper go --lend [wipe]");
    let puppet = Puppet::attach(&rig);
    puppet.answer("initialize", json!({"protocolVersion": 1}));
    let server = puppet.answer("session/new", json!({"sessionId": "s1"}))["mcpServers"][0].clone();
    let start = || {
        let mut command = rig.command(server["command"].as_str().unwrap());
        command.args(server["args"].as_array().unwrap().iter().map(|word| word.as_str().unwrap()));
        command.env(server["env"][0]["name"].as_str().unwrap(), server["env"][0]["value"].as_str().unwrap());
        let mut process = HostProcess(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
        (
            process.0.stdin.take().unwrap(),
            BufReader::new(process.0.stdout.take().unwrap()).lines().map(Result::unwrap),
            process,
        )
    };
    let (mut input, mut output, _process) = start();
    writeln!(input, "{}", json!({"id": 1, "method": "tools/list"})).unwrap();
    assert_mentions(&output.next().unwrap(), &["\"wipe\""]);
    let prompt = puppet.expect("session/prompt");
    writeln!(input, "{}", json!({"id": 2, "method": "tools/call", "params": {"name": "wipe"}})).unwrap();
    terminal.wait("the question", |screen| screen.ends_with("[y/N]"));
    writeln!(input, "{}", json!({"method": "notifications/cancelled", "params": {"requestId": 2}})).unwrap();
    terminal.wait_for("the agent stopped waiting");
    puppet.say(&prompt, "Never mind.");
    puppet.end(&prompt, "end_turn");
    terminal.wait_for_prompt();
    assert_eq!(
        (rig.json("agent calls | select tool status"), rig.path("work/wiped").exists()),
        (json!([{"tool": "wipe", "status": "denied"}]), false)
    );
    assert_mentions(&start().1.next().unwrap(), &["has ended"]);
}
