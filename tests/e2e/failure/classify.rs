//! `agent classify` and `agent failures` in a real Nushell.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::{Sandbox, data};

const LOG: &str = "state/nu_plugin_agent/failures.jsonl";

fn sandbox_with_log() -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.set_env("XDG_STATE_HOME", sandbox.path("state"));
    sandbox.write(LOG, fs::read(data("failures/log-v1.jsonl")).unwrap());
    sandbox
}

/// Runs each line in a Nushell of its own, and gives the fix for what that printed.
fn fixes(sandbox: &Sandbox, lines: &[&str]) -> serde_json::Value {
    sandbox.write("work/lines.json", json!(lines).to_string());
    sandbox.json("open lines.json | each {|line| ^$nu.current-exe -n -c $line | complete | insert command $line } | agent classify | get fix")
}

#[test]
fn a_complete_record_keeps_its_columns_and_gains_a_diagnosis() {
    let row = Sandbox::new().json("^sh -c 'printf out; echo no-such-tool: command not found >&2; exit 127' | complete | agent classify --mode auto");
    let expected = json!({
        "stdout": "out",
        "stderr": "no-such-tool: command not found\n",
        "exit_code": 127,
        "class": "command_not_found",
        "disposition": "analyze",
        "reason": "no-such-tool: command not found",
        "excerpt": "out\nno-such-tool: command not found",
        "fix": null,
        "next_step": null,
        "rule": "missing_program",
    });
    assert_eq!(row, expected);
}

#[test]
fn a_table_gives_a_table() {
    let table = "[[command exit_code output origin]; [a -11 null null] ['grep a b' 1 '' user] [a 1 0x[ff] agent]]";
    let rows = Sandbox::new().json(&format!("{table} | agent classify | each {{ [$in.class $in.disposition] }}"));
    let expected =
        [["abnormal_signal", "card"], ["pipeline_normal", "silent"], ["provider_or_internal_artifact", "silent"]];
    assert_eq!(rows, json!(expected));
}

#[test]
fn a_huge_output_keeps_its_cause() {
    let sandbox = Sandbox::new();
    let noise = "copied another file to the archive\n".repeat(100_000);
    sandbox.write("work/log", format!("{noise}cp: a.txt: Permission denied\n{noise}"));
    let row = sandbox.json("{exit_code: 1, output: (open --raw log)} | agent classify | update output { str length }");
    assert_eq!(row["reason"], "cp: a.txt: Permission denied");
    assert!(row["output"].as_u64().unwrap() > 7_000_000);
}

#[test]
fn bad_input_is_explained() {
    let sandbox = Sandbox::new();
    for (code, message) in [
        ("{command: a} | agent classify", "no `exit_code`"),
        ("[{exit_code: 1} {exit_code: one}] | agent classify | collect", "`exit_code` is of type string"),
        ("{exit_code: 1, output: [a]} | agent classify", "`output` is of type list"),
        ("[1] | agent classify | collect", "Expected a record"),
        ("{exit_code: 1} | agent classify --mode loud", "smart, auto, manual or off"),
    ] {
        let error = sandbox.error(code);
        assert!(error.contains(message), "{code}: {error}");
    }
}

#[test]
fn real_mistakes_get_fixes_and_nothing_is_run() {
    let sandbox = Sandbox::new();
    sandbox.write("work/deploy.sh", "#!/bin/sh\ntouch ran\n");
    fs::set_permissions(sandbox.write("bin/frobnicate", "#!/bin/sh\n"), Permissions::from_mode(0o755)).unwrap();
    sandbox.write("bin/frobnicatr", "not a program");
    let cases = [
        ("frobnicat -x", Some("frobnicate -x")),
        ("[1] | lenght", Some("[1] | length")),
        ("[1] | enumerte", Some("[1] | enumerate")),
        ("./deploy.sh", Some("chmod +x ./deploy.sh; ./deploy.sh")),
        ("touch ran && ls", Some("touch ran; ls")),
        ("echo \"hi there", Some("echo \"hi there\"")),
        ("git commit -m 'it's in'", Some("git commit -m \"it's in\"")),
        ("[1] | each {|n| $n * 2", Some("[1] | each {|n| $n * 2}")),
        // Nushell's `cp` goes on after a file that it could not write.
        ("cp deploy.sh a && rm deploy.sh", Some("^cp deploy.sh a; rm deploy.sh")),
        ("cat a 2>&1 | lines", Some("cat a o+e>| lines")),
        ("export X=1", Some("$env.X = \"1\"")),
        ("echo $(touch ran)", Some("agent bash r#'echo $(touch ran)'#")),
        ("echo $HOME", Some("echo $env.HOME")),
        ("ls --lon", Some("ls --long")),
        ("ls --lnog", Some("ls --long")),
        ("ls -1", Some("^ls -1")),
        ("cat deploy.sh >copy", Some("cat deploy.sh o> copy")),
        ("no-such-program-here", None),
        // Mending `&&` would leave a line that still does not parse.
        ("ls && first 1 2 3", None),
    ];
    assert_eq!(fixes(&sandbox, &cases.map(|(line, _)| line)), json!(cases.map(|(_, fix)| fix)));
    assert!(!sandbox.path("work/ran").exists());
}

#[test]
fn a_secret_from_the_environment_is_redacted() {
    let code = "$env.CI_TOKEN = 'opaque-value'; ^sh -c 'echo refused $CI_TOKEN; exit 1' | complete | agent classify | get excerpt";
    assert_eq!(Sandbox::new().json(code), "refused [REDACTED]");
}

#[test]
fn the_log_is_a_typed_table() {
    let sandbox = sandbox_with_log();
    let columns = "id time command exit_code class disposition duration cwd excerpt source fix analysis reason";
    assert_eq!(sandbox.json("agent failures | columns | str join ' '"), columns);
    let code = "agent failures | where time < 2026-03-01T09:30:30Z and duration == 4ms | select id fix";
    assert_eq!(sandbox.json(code), json!([{"id": 1, "fix": "git status"}]));
    assert_eq!(sandbox.json("agent failures | agent classify | get id"), json!([1, 2]));
}

#[test]
fn a_damaged_line_is_reported_and_hides_nothing_else() {
    let sandbox = sandbox_with_log();
    sandbox.write(LOG, sandbox.read(LOG).replacen('\n', "\nnonsense\n", 1));
    let outcome = sandbox.nu("agent failures | length");
    assert_eq!(outcome.success().trim(), "2");
    assert!(outcome.stderr.contains("failures.jsonl:2 is damaged"), "{}", outcome.stderr);
}

#[test]
fn a_displayed_row_is_not_as_tall_as_its_excerpt() {
    let sandbox = sandbox_with_log();
    sandbox.write(LOG, sandbox.read(LOG).replace("failed", &"failed\\n".repeat(100)));
    let screen = sandbox.shell().run("agent failures");
    assert!(screen.contains("gti status") && screen.contains("^sleep 60"), "{screen}");
}

#[test]
fn clearing_empties_the_log() {
    let sandbox = sandbox_with_log();
    assert_eq!(sandbox.json("agent failures --clear; agent failures"), json!([]));
    assert_eq!(sandbox.read(LOG), "");
    assert_eq!(Sandbox::new().json("agent failures --clear; agent failures"), json!([]));
}

#[test]
fn a_log_that_cannot_be_read_is_named() {
    let sandbox = sandbox_with_log();
    fs::remove_file(sandbox.path(LOG)).unwrap();
    fs::create_dir(sandbox.path(LOG)).unwrap();
    assert!(sandbox.error("agent failures").contains("Cannot read the failure log"));
}
