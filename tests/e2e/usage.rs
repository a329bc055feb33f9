//! `agent usage`, its store, and the cost wherever else it is shown.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::claude_history::{answered, claude_user, replied, said, store, with};
use crate::histories::user_of;
use crate::host::rig::{Model, Rig, assert_mentions};
use crate::support::{Sandbox, data};

const STORE: &str = "home/.local/state/nu_plugin_agent/usage.db";
const INPUT: &str = "agent usage --by [] | get 0?.input_tokens";
const TINY_PRICES: &str = "$env.config.plugins.agent = {prices: {tiny: {input: 1000, output: 1000}}}";

#[test]
fn the_samples_add_up_to_what_their_models_billed() {
    let truth: Value = serde_json::from_slice(&std::fs::read(data("histories/expected.json")).unwrap()).unwrap();
    let user = user_of("home", "claude codex gemini qwen opencode");
    for agent in ["claude", "codex", "gemini", "qwen", "opencode"] {
        let sessions = truth["sessions"].as_array().unwrap().iter();
        let sessions = sessions.filter(|session| session["home"] == "home" && session["agent"] == agent);
        // opencode stores nothing of the calls that make its titles.
        let billed = sessions
            .flat_map(|session| [&session["tokens"], &session[if agent == "claude" { "side_tokens" } else { "" }]]);
        let sums = ["input", "cached", "output"]
            .map(|key| billed.clone().filter_map(|tokens| tokens[key].as_i64()).sum::<i64>());
        assert_eq!(
            user.json(&format!("agent usage {agent} --by agent | reject agent cost | first | values")),
            json!(sums)
        );
    }
    // Claude Code's own total for the session, its sub-agent and its compaction.
    let own = user.json(
        "open --raw (glob ~/.claude/projects/*/62b9*.jsonl).0 | from json --objects | where type == cost-state | last",
    );
    let ours = user.json("agent usage claude --by session | where session =~ '^(62b9|a0e4)' | get cost | math sum");
    assert!((ours.as_f64().unwrap() - own["totalCostUSD"].as_f64().unwrap()).abs() < 1e-8, "{ours} {own}");
    assert_eq!(
        user.json("agent runs claude --session 62b9294a-e6b1-4e00-a2fc-b51b636e288e | get cost_source"),
        json!(["reported", "reported", "estimated", "reported"])
    );
    let old = user_of("home-old", "qwen");
    assert_eq!(old.json(&format!("({INPUT}) - (agent runs --all | get input_tokens | math sum)")), 4100);
}

#[test]
fn days_are_local_and_since_takes_a_date_or_a_duration() {
    let user = claude_user();
    let at = |time: &str, line| with(line, json!({"timestamp": time}));
    let now = chrono::Utc::now().to_rfc3339();
    let requests =
        [("2026-02-28T12:00:00Z", 1), ("2026-03-01T02:00:00Z", 10), ("2026-03-01T06:00:00Z", 100), (&now, 1000)];
    let lines = requests.map(|(time, input)| at(time, replied(time, input)));
    store(&user, "p/s", &[&[said("go")], &lines[..]].concat());
    let tokens =
        |zone: &str, flags: &str| user.json(&format!("$env.TZ = '{zone}'; agent usage {flags} | get input_tokens"));
    assert_eq!(tokens("UTC", ""), json!([1, 110, 1000]));
    assert_eq!(tokens("EST5", "--by [month model]"), json!([11, 100, 1000]));
    assert_eq!(tokens("EST5", "--since 2026-03-01"), json!([100, 1000]));
    assert_eq!(tokens("EST5", "--since 2026-03-01T00:00:00Z"), json!([10, 100, 1000]));
    assert_eq!(tokens("UTC", "--since 1hr --by project"), json!([1000]));
    assert_eq!(user.json("$env.TZ = 'EST5'; (agent usage).0.day | format date %+"), "2026-02-28T00:00:00-05:00");
    assert_mentions(&user.error("agent usage --by week"), &["Can't group by `week`", "day, month"]);
    assert_mentions(&user.error("agent usage nobody"), &["Unknown agent"]);
}

#[test]
fn runs_and_messages_have_local_times_and_are_the_same_with_and_without_the_module() {
    let mut user = claude_user();
    // Some runs have no answer and so no duration, some no time, and one a time that nanoseconds can't hold.
    let run = |number: usize| {
        let time = match number {
            50 => json!("2999-01-01T00:00:00Z"),
            _ if number % 7 == 6 => Value::Null,
            _ => json!(format!("2026-{:02}-01T02:00:00.5Z", number % 12 + 1)),
        };
        let lines = [said(&format!("task {number}")), replied(&number.to_string(), 10)];
        lines.into_iter().take(1 + (number % 5).min(1)).map(move |line| with(line, json!({"timestamp": time})))
    };
    store(&user, "p/s", &Vec::from_iter((0..300).flat_map(run)));
    let tables = "[(agent runs --all) (agent messages --all)] | to nuon";
    let zone = "EST5EDT,M3.2.0,M11.1.0";
    let with_zone_set_later = user.nu(&format!("$env.TZ = '{zone}'; plugin stop agent; {tables}"));
    user.set_env("TZ", zone);
    let plain = user.nu_without_module(tables);
    assert_mentions(
        plain.success(),
        &["2025-12-31T21:00:00.500-05:00", "2026-06-30T22:00:00.500-04:00", "2998-12-31T19:00:00-05:00"],
    );
    assert_eq!(with_zone_set_later.success(), plain.success());
    let in_utc = plain.success().replace("2998-12-31T19:00:00-05:00", "2999-01-01T00:00:00+00:00");
    assert_eq!(user.nu(tables).success(), in_utc);
}

#[test]
fn a_model_with_no_price_is_null_and_said_until_the_setting_gives_it_one() {
    let user = claude_user();
    let mut novel = replied("b", 1_000_000);
    novel["message"]["model"] = "novel".into();
    let cached = json!({"input_tokens": 10_000, "cache_read_input_tokens": 100_000, "cache_creation_input_tokens": 20_000,
        "cache_creation": {"ephemeral_1h_input_tokens": 10_000}, "output_tokens": 1000});
    let lines = [
        said("a"),
        answered("a", json!({"type": "text", "text": "x"}), cached),
        said("b"),
        novel,
        said("c"),
        replied("c", 300_000),
    ];
    store(&user, "p/s", &lines);
    assert_eq!(
        user.json("agent runs | each { [$in.cost $in.cost_source] }"),
        json!([[0.1725, "estimated"], [null, null], [1.8, "estimated"]])
    );
    assert_eq!(user.json("agent usage --by model | get cost"), json!([1.9725, null]));
    assert_mentions(
        &user.shell().run("agent usage"),
        &[
            "leaves out 1.0M tokens with no price: novel",
            "2026-03-01",
            "Total: 1430000 input · 100000 cached · 1000 output · $1.97 or more",
        ],
    );
    let priced =
        user.nu("$env.config.plugins.agent = {prices: {novel: {input: 2, output: 2}}}; (agent usage).0.cost | to json");
    assert_eq!((priced.success().trim(), priced.stderr.as_str()), ("3.9725", ""));
    assert_mentions(
        &user.error("$env.config.plugins.agent = {prices: {novel: {inpt: 2}}}; agent usage"),
        &["novel", "inpt"],
    );
}

#[test]
fn usage_outlives_the_history_and_a_forks_copies_never_count() {
    let user = claude_user();
    let origin = [said("a secret prompt"), replied("a", 1)];
    store(&user, "p/origin", &origin);
    let copied = [said("a secret prompt"), with(replied("a", 1), json!({"requestSessionId": "origin"}))];
    store(&user, "p/fork", &[&copied[..], &[said("b"), replied("b", 10)]].concat());
    assert_eq!(user.json(&format!("0..7 | par-each --threads 8 {{ {INPUT} }} | uniq")), json!([11]));
    std::fs::remove_file(user.path("home/.claude/projects/p/origin.jsonl")).unwrap();
    store(&user, "p/fork", &[&copied[..], &[said("b"), replied("b", 10), replied("c", 100)]].concat());
    assert_eq!(
        user.json("agent usage --by session | select session input_tokens | transpose -rd"),
        json!({"fork": 110, "origin": 1})
    );
    assert_eq!(user.json(&format!("rm -rf ~/.claude; agent rm claude; {INPUT}")), 111);

    assert_eq!(user.path(STORE).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(!String::from_utf8_lossy(&std::fs::read(user.path(STORE)).unwrap()).contains("secret"));
    user.nu("agent rm claude --purge").success();
    assert!(!user.path(STORE).exists());
}

#[test]
fn a_damaged_store_is_set_aside_and_a_later_format_is_left_alone() {
    let user = claude_user();
    store(&user, "p/s", &[said("a"), replied("a", 1)]);
    user.json(INPUT);
    let sound = std::fs::read(user.path(STORE)).unwrap();
    for damaged in [b"no database at all".repeat(99), [&sound[..4096], &vec![0xff; sound.len() - 4096]].concat()] {
        user.write(STORE, &damaged);
        let outcome = user.nu(INPUT);
        assert_eq!(outcome.success().trim(), "1");
        assert_mentions(&outcome.stderr, &["damaged", "set aside"]);
        let aside = user.json("glob ~/.local/state/nu_plugin_agent/usage.damaged-* | sort | last");
        assert_eq!(std::fs::read(aside.as_str().unwrap()).unwrap(), damaged);
    }
    let mut later = sound;
    later[63] = 2;
    user.write(STORE, &later);
    assert_mentions(&user.error("agent usage"), &["has format 2"]);
    assert_eq!(std::fs::read(user.path(STORE)).unwrap(), later);
}

#[test]
fn a_store_of_format_1_opens_whole_and_its_histories_add_nothing_to_it() {
    for user in [Sandbox::new(), user_of("home", "claude codex gemini")] {
        user.write(STORE, std::fs::read(data("usage-format-1.db")).unwrap());
        assert_eq!(
            user.json("agent usage --by agent | select agent input_tokens | transpose -rd"),
            json!({"claude": 27_000, "codex": 24_500, "gemini": 19_800})
        );
    }
}

#[test]
fn sends_turns_that_are_not_stored_and_rows_all_count_and_show_their_cost() {
    let rig = Rig::chat(&Model::echo());
    let terminal = rig.shell();
    assert!(!terminal.run("agent send helper one").contains('$'));
    terminal.run(TINY_PRICES);
    assert_mentions(&terminal.run("agent send helper two --scope temp"), &["re: two ~$0.010"]);
    let job = format!("{TINY_PRICES}; [a b] | agent insert said hello");
    assert!(rig.json(&format!("{job} --dry-run | get cost")).as_f64().unwrap() > 0.0);
    assert_mentions(&rig.nu(&job).stderr, &["2 asked", "20 tokens, ~$0.020."]);
    assert_eq!(rig.json("[c] | agent insert said hello --dry-run | get cost"), Value::Null);
    assert_eq!(
        rig.json(&format!("{TINY_PRICES}; agent usage --by [agent model project]")),
        json!([{"agent": "helper", "model": "tiny", "project": rig.path("work"),
            "input_tokens": 28, "cached_tokens": 0, "output_tokens": 12, "cost": 0.04}])
    );
}

#[test]
fn piped_sessions_narrow_it_and_agents_sessions_of_one_name_stay_apart() {
    let model = Model::echo();
    let rig = Rig::chat(&model);
    rig.nu(&format!("agent add other --url '{}' --model tiny", model.url)).success();
    rig.json("[(agent send helper a -s same) (agent send other a -s same) (agent send other b -s apart)]");
    assert_eq!(rig.json("agent usage --by session | get agent"), json!(["helper", "other", "other"]));
    assert_eq!(rig.json(&format!("agent sessions other | where session == same | {INPUT}")), 7);
    assert_eq!(rig.json("[] | agent usage"), json!([]));
}

#[test]
fn histories_are_found_where_the_programs_settings_put_them() {
    let user = user_of("home", "gemini qwen");
    let before = user.json("agent sessions | get session | sort");
    user.write("home/.qwen/settings.json", r#"{"advanced": {"runtimeOutputDir": "~/elsewhere"}} // moved"#);
    user.nu("mkdir ~/elsewhere ~/.cache; mv ~/.qwen/projects ~/elsewhere; mv ~/.gemini ~/.cache").success();
    assert_eq!(user.json("agent sessions | get session | sort"), before);
}
