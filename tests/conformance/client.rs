use std::process::{Child, Stdio};

use serde_json::json;

use crate::runtime::{Runtime, program};
use crate::support::{Sandbox, wait_until};

#[test]
fn a_turn_is_stored_by_the_time_send_returns() {
    let runtime = Runtime::start(&[]);
    let code = "agent send coder tool; 'a diff' | agent send coder 'review this'; agent send coder 'linger 0.3'; agent messages coder | get text";
    let texts = json!([
        "tool",
        "line 1\nline \"2\"\n",
        "Reading. It has two lines.",
        "review this\n\na diff",
        "Got 19 bytes.",
        "linger 0.3",
        "Done early."
    ]);
    assert_eq!(runtime.sandbox.json(code), texts);
    assert_eq!(
        runtime.sandbox.json(
            "agent sessions | where updated > (date now) - 1day | agent messages | where role == tool | get tool"
        ),
        json!(["tsh"])
    );
    assert_eq!(runtime.sandbox.json("(agent resume coder) == (agent events coder)"), true);
}

#[test]
fn answers_are_exact() {
    let runtime = Runtime::start(&[]);
    let answers = runtime.sandbox.json("[hello both reason strmsg twodone] | each { agent send coder }");
    assert_eq!(answers, json!(["Hello, world.", "Same text.", "Answer.", "String content.", "One. Two."]));
    assert_eq!(runtime.sandbox.json("agent send coder 'stream 10000' | split words | length"), 10_000);
}

#[test]
fn every_bad_ending_is_an_error() {
    let runtime = Runtime::start(&[]);
    for (prompt, words) in [
        ("error", "EHOSTDOWN"),
        ("partial", "stream broke"),
        ("crash", "no `done`"),
        ("fail", "EIO"),
        ("silent", "no `done`"),
        ("nul", "NUL"),
    ] {
        let error = runtime.sandbox.error(&format!("agent send coder {prompt}"));
        assert!(error.contains(words), "{error}");
    }
    let forbidden = Runtime::start(&["--peer", "54321"]).sandbox.error("agent send coder hello");
    assert!(forbidden.contains("Permission denied"), "{forbidden}");
}

#[test]
fn the_input_limit_is_explained() {
    let runtime = Runtime::start(&[]);
    assert_eq!(runtime.sandbox.json("'' | fill -w 131071 -c x | agent send coder"), "Got 131071 bytes.");
    assert!(runtime.sandbox.error("'' | fill -w 131072 -c x | agent send coder").contains("131,071"));
}

#[test]
fn scopes_and_sessions_land_where_they_should() {
    let runtime = Runtime::start(&[]);
    let code = "agent send coder hello -s a --scope shared --cwd /x; agent send coder hello -s b --scope temp; agent send coder hello
        agent sessions coder | select session current scope cwd";
    assert_eq!(
        runtime.sandbox.json(code),
        json!([{"session": "a", "current": true, "scope": "private", "cwd": "/workspace"}])
    );
}

#[test]
fn what_the_library_writes_is_read() {
    let runtime = Runtime::start(&[]);
    runtime.sandbox.json("agent send coder hello");
    runtime.record("handoff", Runtime::SESSION, &["one", "reviewer", "default", "Review it."]);
    runtime.record("handoff", Runtime::SESSION, &["two", "reviewer", "default", "Test it."]);
    runtime.record("result", Runtime::SESSION, &["one", "done", "Fine.", ""]);
    runtime.record("deny", Runtime::SESSION, &["r9", "shell.exec"]);
    runtime.record("pack", Runtime::SESSION, &["coder", "4"]);
    runtime.record("tool", "ctx/home/1000", &["mine", "My tool.", r#"{"type":"object"}"#]);
    let json = |code| runtime.sandbox.json(code);
    assert_eq!(
        json("agent children coder | where status != done | select name task"),
        json!([{"name": "two", "task": "Test it."}])
    );
    assert_eq!(json("agent calls coder | get status"), json!(["denied"]));
    assert_eq!(json("'child_result' in (agent pack coder --items).kind"), true);
    assert_eq!(
        json("agent tools coder -l | where name == mine | first | [$in.tier $in.schema.type]"),
        json!(["user", "object"])
    );
}

#[test]
fn ctrl_c_cancels_a_run_in_the_current_session() {
    let runtime = Runtime::start(&[]);
    let shell = runtime.sandbox.shell();
    shell.enter("agent send coder 'sleep 30'");
    wait_until("the run starts", || runtime.state() == "active");
    shell.wait_for("coder waiting");
    shell.press("\x03");
    assert!(!shell.wait_for_prompt().contains("may still be running"));
    wait_until("the run is cancelled", || runtime.state() == "cancelled");
    assert!(shell.run("agent send coder hello").contains("Hello, world."));
}

#[test]
fn a_serial_server_gets_no_cancel() {
    let runtime = Runtime::start(&["--serial"]);
    let outcome = runtime.sandbox.nu("agent send coder 'sleep 3' --events | first; agent send coder hello; agent events coder | get status | compact | to nuon");
    assert_eq!(outcome.success().trim(), "[ok]");
    assert!(outcome.stderr.contains("may still be running"), "{outcome:?}");
}

#[test]
fn cancel_ends_a_live_run_and_leaves_a_dead_one_alone() {
    let runtime = Runtime::start(&[]);
    runtime.sandbox.error("agent send coder error");
    assert_eq!(runtime.sandbox.json("agent cancel coder | get status"), "not_running");
    assert_eq!(runtime.state(), "active");
    let code = "job spawn { try { agent send coder 'sleep 30' | collect } catch {|e| $e.msg } | job send 0 }
        agent events coder --follow --type start | first 2
        [(agent cancel coder).status (job recv)]";
    let ended = runtime.sandbox.json(code);
    assert_eq!(ended[0], "cancelled");
    assert!(ended[1].as_str().unwrap().contains("no `done`"), "{ended}");
}

struct Mount<'a>(&'a Sandbox, Child);

impl Drop for Mount<'_> {
    fn drop(&mut self) {
        let _ = self.0.command("fusermount3").arg("-uz").arg(self.0.path("mount")).status();
        let _ = self.1.kill();
        let _ = self.1.wait();
    }
}

#[test]
fn reading_right_after_a_send_is_whole_through_fuse() {
    if std::fs::File::options().read(true).write(true).open("/dev/fuse").is_err() {
        return eprintln!("not run: this machine has no usable /dev/fuse");
    }
    let runtime = Runtime::start(&[]);
    let sandbox = &runtime.sandbox;
    // A socket seen through the mount refuses connections, but a link to one outside it works.
    std::fs::rename(sandbox.path("ctx/agent/coder.sock"), sandbox.path("coder.sock")).unwrap();
    std::os::unix::fs::symlink(sandbox.path("coder.sock"), sandbox.path("ctx/agent/coder.sock")).unwrap();
    std::fs::create_dir(sandbox.path("mount")).unwrap();
    let mut command = sandbox.command(program("cortexfs-mount"));
    command.arg("--source").args([sandbox.path("ctx"), sandbox.path("mount")]).stdout(Stdio::null());
    let _mount = Mount(sandbox, command.spawn().unwrap());
    wait_until("the tree is mounted", || sandbox.path("mount/status").exists());
    let code = "$env.CTX_ROOT = '../mount'; $env.CTX_HOME = '../mount/home/1000'
        1..4 | each {|turn|
            null | agent send coder $'big ($turn * 100)' | ignore
            [(agent messages coder --strict | length) (agent messages coder --last 1).0.seq (agent latest coder | str length)]
        }";
    assert_eq!(sandbox.json(code), json!([[2, 1, 100], [4, 3, 200], [6, 5, 300], [8, 7, 400]]));
}
