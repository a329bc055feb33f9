use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use tempfile::TempDir;

use super::{data, run};
use crate::failure::{Class, Disposition, FailureLog, Record, diagnose};

fn log_holding(content: &str) -> (TempDir, FailureLog) {
    let state = TempDir::new().unwrap();
    let log = FailureLog::locate(|_| Some(state.path().into())).unwrap();
    if !content.is_empty() {
        fs::create_dir_all(log.path().parent().unwrap()).unwrap();
        fs::write(log.path(), content).unwrap();
    }
    (state, log)
}

fn record(command: &str, exit_code: i64, output: &str) -> Record {
    let run = run(command, exit_code, output);
    Record::new(&run, &diagnose(&run), Disposition::Hint)
}

fn ids(log: &FailureLog) -> Vec<u64> {
    log.records().unwrap().iter().map(|record| record.id).collect()
}

fn mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

/// Every later version must pass this with the file unchanged.
#[test]
fn version_1_is_read_and_extended() {
    let (_state, log) = log_holding(&data("log-v1.jsonl"));
    let expected = Record {
        id: 1,
        time: "2026-03-01T09:30:00.250Z".parse().unwrap(),
        command: "gti status".into(),
        exit_code: 1,
        class: Class::CommandNotFound,
        disposition: Disposition::Card,
        duration: Some(Duration::from_millis(4)),
        cwd: "/home/user/project".into(),
        reason: "Command `gti` not found".into(),
        excerpt: "Error: nu::shell::external_command\n\n  × External command failed".into(),
        source: "relay".into(),
        fix: Some("git status".into()),
        analysis: Some("`gti` is a typo for `git`.".into()),
        place: None,
        failing_tests: None,
    };
    assert_eq!(log.get(1).unwrap(), Some(expected));
    assert_eq!(log.append(record("a", 1, "")).unwrap(), 3);
    assert_eq!(ids(&log), [1, 2, 3]);
    assert_eq!(mode(log.path()), 0o600);
}

#[test]
fn it_is_private_and_under_the_state_folder() {
    let (_state, log) = log_holding("");
    assert_eq!(ids(&log), [0; 0]);
    log.append(record("a", 1, "")).unwrap();
    assert_eq!((mode(log.path()), mode(log.path().parent().unwrap())), (0o600, 0o700));
    let fallback =
        FailureLog::locate(|name| Some(if name == "HOME" { "/home/ann" } else { "relative" }.into())).unwrap();
    assert_eq!(fallback.path(), Path::new("/home/ann/.local/state/nu_plugin_agent/failures.jsonl"));
}

#[test]
fn secrets_and_the_output_of_non_failures_are_not_stored() {
    let (_state, log) = log_holding("");
    log.append(record("diff a b", 1, "< private words")).unwrap();
    let id = log
        .append(Record { fix: Some("login --token hunter22".into()), ..record("logn --token hunter22", 1, "") })
        .unwrap();
    assert!(log.set_analysis(id, "Try TOKEN=hunter22", Some("TOKEN=hunter22 login")).unwrap());
    let stored = fs::read_to_string(log.path()).unwrap();
    assert!(!stored.contains("private words") && !stored.contains("hunter22"), "{stored}");
    assert_eq!(log.get(id).unwrap().unwrap().fix, None);
}

#[test]
fn an_analysis_changes_only_its_record_and_keeps_a_local_fix_unless_it_has_one() {
    let (_state, log) = log_holding(&data("log-v1.jsonl"));
    let other = log.get(2).unwrap();
    assert!(log.set_analysis(1, "first", None).unwrap());
    assert_eq!(log.get(1).unwrap().unwrap().fix.unwrap(), "git status");
    assert!(log.set_analysis(1, "second", Some("git st")).unwrap());
    let changed = log.get(1).unwrap().unwrap();
    assert_eq!((changed.analysis.unwrap(), changed.fix.unwrap()), ("second".into(), "git st".into()));
    assert_eq!(log.get(2).unwrap(), other);
    assert!(!log.set_analysis(9, "gone", None).unwrap());
}

#[test]
fn a_write_torn_at_any_byte_loses_only_itself() {
    let whole = data("log-v1.jsonl");
    let (_state, log) = log_holding(&whole);
    for end in whole.find('\n').unwrap() + 1..whole.len() - 1 {
        fs::write(log.path(), &whole[..end]).unwrap();
        assert_eq!(log.append(record("next", 1, "")).unwrap(), 2);
        assert_eq!(ids(&log), [1, 2]);
        assert_eq!(log.contents().unwrap().skipped_lines, [0; 0]);
    }
}

#[test]
fn a_later_format_is_passed_over_and_kept() {
    let later = "{\"version\":2,\"id\":7,\"argv\":[]}\n";
    let (_state, log) = log_holding(&format!("\u{feff}{}\n{later}", data("log-v1.jsonl").replace('\n', "\r\n")));
    assert_eq!(log.append(record("a", 1, "")).unwrap(), 8);
    log.set_analysis(8, "why", None).unwrap();
    assert_eq!(ids(&log), [1, 2, 8]);
    assert!(fs::read_to_string(log.path()).unwrap().contains(later));
}

#[test]
fn concurrent_writers_lose_nothing_but_the_oldest_records() {
    let (state, log) = log_holding("");
    let big = Record { excerpt: "x".repeat(8000), ..record("a", 1, "") };
    std::thread::scope(|scope| {
        for _ in 0..8 {
            let (log, big) = (FailureLog::locate(|_| Some(state.path().into())).unwrap(), &big);
            scope.spawn(move || (0..40).for_each(|_| assert!(log.append(big.clone()).unwrap() > 0)));
        }
    });
    let kept = ids(&log);
    assert!(kept.len() > 150 && kept.iter().copied().eq(kept[0]..=320), "{kept:?}");
    assert!(fs::metadata(log.path()).unwrap().len() <= 2_000_000);
}

#[test]
fn ids_are_not_reused_after_clearing() {
    let (_state, log) = log_holding(&data("log-v1.jsonl"));
    log.clear().unwrap();
    log.clear().unwrap();
    assert_eq!(fs::read(log.path()).unwrap(), b"");
    assert_eq!(log.append(record("a", 1, "")).unwrap(), 3);
}

#[test]
fn a_fifo_in_its_place_is_an_error_that_names_it() {
    let (_state, log) = log_holding("x");
    fs::remove_file(log.path()).unwrap();
    assert!(std::process::Command::new("mkfifo").arg(log.path()).status().unwrap().success());
    for error in [log.records().unwrap_err(), log.append(record("a", 1, "")).unwrap_err()] {
        assert!(error.to_string().ends_with("failures.jsonl: it is not a regular file"), "{error}");
    }
}
