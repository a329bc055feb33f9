//! A model over the rows of a table.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use serde_json::json;

use super::rig::{Model, Rig, assert_mentions};
use crate::support::{Sandbox, wait_until};

/// What stands in the prompt's fence.
fn row_of(prompt: &str) -> &str {
    prompt.split("```\n").nth(1).unwrap().trim_end_matches("\n```").trim_end()
}

/// Answers each row with its own text.
fn mirror() -> Model {
    Model::start(|exchange| exchange.say(row_of(&exchange.request.prompt())))
}

#[test]
fn rows_keep_their_order_and_values_and_are_paid_for_once() {
    let model = mirror();
    let rig = Rig::chat(&model);
    let table = "[[name size took]; [b 1kb 2min] [SECRETIVE 2kb 1sec] [b 3kb 1day]]";
    let code = format!(
        "let rows = {table}; let got = $rows | agent insert echo 'Say it' --columns [name]; [(($got | reject echo) == $rows) $got.echo]"
    );
    let expected = json!([true, [r#"{"name":"b"}"#, r#"{"name":"SECRETIVE"}"#, r#"{"name":"b"}"#]]);
    assert_eq!((rig.json(&code), rig.json(&code), model.requests().len()), (expected.clone(), expected, 2));
    assert!(model.requests().iter().all(|request| request.messages().len() == 1));
    assert_eq!(
        rig.json("[(agent runs | select status prompt) (agent sessions | length) (agent messages)]"),
        json!([[{"status": "ok", "prompt": "agent insert echo: Say it"}], 1, []])
    );
    let forecast = |flags: &str| {
        rig.json(&format!("{table} | agent insert echo 'Say it' --columns [name] --dry-run {flags} | [$in.rows $in.requests $in.cached]"))
    };
    assert_eq!(
        [forecast(""), forecast("--no-cache"), forecast("--options {seed: 1}"), forecast("--as string")],
        [json!([3, 0, 3]), json!([3, 2, 0]), json!([3, 2, 0]), json!([3, 2, 0])]
    );
    assert_eq!(rig.json("[true false true] | agent where 'it is so'"), json!([true, true]));
    let cache = rig.path("home/.local/state/nu_plugin_agent/answers-1/helper");
    std::fs::write(cache.join("answers.db"), "no database, though it is long enough to have a header").unwrap();
    assert_mentions(
        &rig.nu("[1] | agent insert n x --as int").stderr,
        &["damaged", "1 row: 1 asked, 0 cached, 0 failed"],
    );
    rig.nu("agent rm helper --purge").success();
    assert!(!cache.exists());
}

#[test]
fn bad_input_is_refused_before_anything_is_sent() {
    let model = mirror();
    let rig = Rig::chat(&model);
    for (code, cause) in [
        ("[{a: 1}] | agent insert a x", "a column `a` already"),
        ("[{a: 1}] | agent insert b x --columns [c]", "No row has the column `c`"),
        ("[1] | agent insert b x --as 'enum<>'", "expected a choice"),
        ("[1] | agent insert b x --as {name: string}", "needs a `type`"),
        ("1.. | agent where x", "more than 10000 rows"),
        ("'text' | agent reduce x", "`lines`"),
        ("[0x[01]] | agent where x", "can't read a binary"),
    ] {
        assert_mentions(&rig.error(code), &[cause]);
    }
    assert_eq!(rig.json("[([] | agent insert a x) ([] | agent where x) ([] | agent reduce x)]"), json!([[], [], null]));
    assert!(model.requests().is_empty());
}

#[test]
fn a_failed_row_is_named_and_the_rest_is_kept() {
    static IS_MENDED: AtomicBool = AtomicBool::new(false);
    let model = Model::start(|exchange| match row_of(&exchange.request.prompt()) {
        "3" if !IS_MENDED.load(Relaxed) => exchange.refuse(400, "", "no threes"),
        row => exchange.say(row),
    });
    let rig = Rig::chat(&model);
    assert_mentions(&rig.error("1..30 | agent insert n x --as int"), &["Row 2 failed", "no threes", "cached"]);
    let kept = rig.json("1..30 | agent insert n x --as int --keep-going | where n == null");
    assert_mentions(kept[0]["n_error"].as_str().unwrap(), &["no threes"]);
    IS_MENDED.store(true, Relaxed);
    let sent = model.requests().len();
    assert_eq!(
        (rig.json("1..30 | agent insert n x --as int | get n | math sum"), model.requests().len()),
        (json!(465), sent + 1)
    );
    assert_mentions(&rig.error("[maybe] | agent where x"), &["Row 0 failed", "does not fit"]);
}

#[test]
fn a_bad_key_a_budget_and_a_reader_that_leaves_each_stop_the_requests() {
    let refusing = Model::start(|exchange| exchange.refuse(401, "", "bad key"));
    assert_mentions(&Rig::chat(&refusing).error("1..500 | agent insert n x --keep-going"), &["bad key"]);
    assert!(refusing.requests().len() <= 64);
    let model = Model::start(|exchange| {
        std::thread::sleep(Duration::from_millis(50));
        exchange.say("ok")
    });
    let rig = Rig::chat(&model);
    assert_mentions(&rig.error("1..500 | agent insert n x --token-budget 1000"), &["budget is spent"]);
    assert!(model.requests().len() < 120);
    assert_eq!(rig.json("1..5000 | agent insert n y --stream | first 5 | get item"), json!([1, 2, 3, 4, 5]));
    wait_until("the job has ended", || rig.json("agent runs | length") == 2);
    assert!(model.requests().len() < 300);
}

#[test]
fn an_interrupted_job_goes_on_where_it_was_and_a_large_one_asks_first() {
    let model = Model::start(|exchange| {
        let row = row_of(&exchange.request.prompt()).to_owned();
        if row == "7" {
            exchange.hold();
        }
        exchange.say(&row)
    });
    let rig = Rig::chat(&model);
    let terminal = rig.shell();
    terminal.enter("1..1001 | agent insert n x");
    terminal.wait_for("That is 1001 requests to helper");
    terminal.press("n");
    terminal.wait_for_prompt();
    terminal.enter("1..20 | agent insert n x");
    terminal.wait_for("19/20 rows");
    terminal.press("\x03");
    terminal.wait_for_prompt();
    model.release();
    assert_eq!((rig.json("1..20 | agent insert n x | length"), model.requests().len()), (json!(20), 21));
}

#[test]
fn no_row_or_child_is_lost_to_a_limit_or_a_queue() {
    static BUSY: AtomicUsize = AtomicUsize::new(0);
    let limited = Model::start(|exchange| {
        let is_full = BUSY.fetch_add(1, Relaxed) >= 4;
        std::thread::sleep(Duration::from_millis(if is_full { 0 } else { 20 }));
        BUSY.fetch_sub(1, Relaxed);
        if is_full { exchange.refuse(429, "", "slow down") } else { exchange.say("ok") }
    });
    let code = "[(1..100 | agent insert n x | get n | uniq) (1..40 | agent spawn helper --jobs 40 | agent wait | get status | uniq)]";
    assert_eq!(Rig::chat(&limited).json(code), json!([["ok"], ["done"]]));
    static SLOT: Mutex<()> = Mutex::new(());
    let queueing = Model::start(|exchange| {
        let _slot = SLOT.lock();
        std::thread::sleep(Duration::from_millis(100));
        exchange.say("ok")
    });
    assert_eq!(Rig::chat_with(&queueing, "--timeout 2sec").json("1..40 | agent insert n x | length"), 40);
}

#[test]
fn a_fold_sends_each_row_once_within_the_context() {
    let model = Model::start(|exchange| {
        let prompt = exchange.request.prompt();
        if prompt.len() > 1500 {
            return exchange.refuse(400, "", "the context length is exceeded");
        }
        exchange.say(&row_of(&prompt).lines().filter_map(|line| line.parse::<u64>().ok()).sum::<u64>().to_string())
    });
    assert_eq!(Rig::chat_with(&model, "--context 900").json("1..3000 | agent reduce 'the sum' --as int"), 4_501_500);
    let of_rows = model.prompts().into_iter().filter(|prompt| prompt.contains("The rows are"));
    assert_eq!(of_rows.map(|prompt| row_of(&prompt).lines().count()).sum::<usize>(), 3000);
    assert_eq!(Rig::chat(&model).json("1..3000 | agent reduce 'the sum' --as int"), 4_501_500);
}

#[test]
fn cortexfs_gets_each_row_as_a_temp_run_and_secrets_can_be_hidden() {
    let sandbox = Sandbox::with_tree();
    let server = sandbox.serve_answer("coder", "Bug");
    let code = "[a 'TOKEN=ghp_16C7e42F292c6912E7710c838347Ae178B4a'] | agent insert kind x --as 'enum<bug, idea>' --agent coder --redact | get kind";
    assert_eq!(sandbox.json(code), json!(["bug", "bug"]));
    assert!(
        server.requests("send").iter().all(|send| send["scope"] == "temp" && !send.to_string().contains("ghp_16C7"))
    );
}
