//! A disk that takes no more. A file size limit stands in for it, since mounting one needs privileges.

use super::rig::{Model, Rig, assert_mentions};

/// Only Linux can change the limits of another process.
#[cfg(target_os = "linux")]
fn limit_files(rig: &Rig, bytes: Option<u64>) {
    use rustix::process::{Pid, Resource, Rlimit, prlimit};
    prlimit(Pid::from_raw(rig.host_pid().unwrap()), Resource::Fsize, Rlimit { current: bytes, maximum: None }).unwrap();
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_a_clear_error_and_the_history_stays_whole() {
    let model = Model::start(|exchange| match exchange.request.prompt().as_str() {
        "essay" => exchange.say(&"word ".repeat(2000)),
        _ => exchange.echo(),
    });
    let rig = Rig::chat(&model);
    rig.nu("agent send helper before").success();
    limit_files(&rig, Some(4096));
    assert_mentions(&rig.error("agent send helper essay | collect"), &["can't write", "too large"]);
    assert_eq!(rig.value("default/state"), "error");
    limit_files(&rig, Some(0));
    for code in ["agent send helper refused | collect", "1..3 | agent spawn helper"] {
        assert_mentions(&rig.error(code), &["can't write", "too large"]);
    }
    assert_eq!(rig.json("agent send helper still --scope temp"), "re: still");
    limit_files(&rig, None);
    rig.nu("agent send helper after").success();
    assert_eq!(
        rig.json("agent messages --strict | get text"),
        serde_json::json!(["before", "re: before", "essay", "after", "re: after"])
    );
    assert_eq!(rig.json("[(agent runs).status (agent children)]"), serde_json::json!([["ok", "error", "ok"], []]));
}

#[test]
fn a_host_that_can_not_start_says_why_and_tables_still_work() {
    let rig = Rig::chat(&Model::echo());
    rig.nu("agent send helper before | ignore; agent stop").success();
    let lock = rig.local_root().join(".host/lock");
    std::fs::remove_file(&lock).unwrap();
    std::fs::create_dir(&lock).unwrap();
    assert_mentions(&rig.error("agent send helper hi"), &["can't lock", "directory"]);
    assert_eq!(rig.json("agent latest"), "re: before");
}
