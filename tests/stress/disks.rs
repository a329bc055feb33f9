//! A real disk that fills up, and then turns read-only: a small tmpfs in a namespace of its own.

use crate::namespace::unshare;
use crate::rig::{Model, assert_mentions};
use crate::support::{Outcome, PLUGIN, Sandbox, nu_binary};

const SCRIPT: &str = r#"
def refusal [code: closure] { try { do $code | collect; 'no error' } catch {|error| $error.msg } }
def fail [] { {command: make, exit_code: 2} | agent hook }

^mount -t tmpfs -o size=1m scratch $env.HOME
agent add helper --url $env.MODEL_URL --model tiny
agent send helper before | ignore
fail

^dd if=/dev/zero $"of=($env.HOME)/filler" | complete | ignore
let full = refusal { '' | fill -w 20000 -c x | agent send helper }
for _ in 1..30 { try { fail } }
rm ~/filler
agent send helper after | ignore
agent stop | ignore

^mount -o remount,ro $env.HOME
{
    full: $full
    read_only: [(refusal { agent send helper again }) (refusal { agent rm helper }) (refusal { agent failures --clear })]
    history: (agent messages --strict).text
    first_failure: (agent failures).0.id
} | to json | save outcome.json
"#;

#[test]
fn a_full_or_read_only_disk_names_itself_and_loses_nothing() {
    let mut sandbox = Sandbox::new();
    let model = Model::echo();
    sandbox.set_env("MODEL_URL", &model.url);
    let Some(mut command) = unshare(&sandbox, &["--mount"]) else { return };
    Outcome::of(command.arg(nu_binary()).args(["-n", "--plugins", PLUGIN, "-c", SCRIPT])).success();

    let outcome: serde_json::Value = serde_json::from_str(&sandbox.read("work/outcome.json")).unwrap();
    assert_mentions(outcome["full"].as_str().unwrap(), &["No space left"]);
    for refusal in outcome["read_only"].as_array().unwrap() {
        assert_mentions(refusal.as_str().unwrap(), &["Read-only"]);
    }
    assert_eq!(outcome["history"], serde_json::json!(["before", "re: before", "after", "re: after"]));
    assert_eq!(outcome["first_failure"], 1);
}

const SNAPSHOT_SCRIPT: &str = r#"
^mount -t tmpfs -o size=8m scratch $env.HOME
for name in 1..12 { random binary 1mb | save $"($name).bin" }
agent add helper --acp [python3 $env.SCRIPT_AGENT]
print (agent send helper first) (agent send helper second)
agent stop | ignore
print ((du ~).0.physical < 1mb)
"#;

#[test]
fn a_snapshot_that_fills_the_disk_leaves_nothing_and_the_send_goes_on() {
    let mut sandbox = Sandbox::new();
    sandbox.set_env("SCRIPT_AGENT", crate::support::data("script_agent.py"));
    let Some(mut command) = unshare(&sandbox, &["--mount"]) else { return };
    let outcome = Outcome::of(command.arg(nu_binary()).args(["-n", "--plugins", PLUGIN, "-c", SNAPSHOT_SCRIPT]));
    assert_mentions(outcome.success(), &["re: first", "re: second", "true"]);
    assert_mentions(&outcome.stderr, &["can't be undone"]);
}
