//! Scores on commands that were recorded in a real Nushell. `--nocapture` shows the figures, and the misses of the
//! sets that rules may be written from.

use serde::Deserialize;

use super::{data, diagnosis};
use crate::failure::Class;

#[derive(Deserialize)]
struct Case {
    command: String,
    exit_code: i64,
    output: String,
    /// A set that labels only causes has none.
    class: Option<Class>,
    #[serde(default)]
    accept: Vec<Class>,
    key_line: Option<String>,
}

#[derive(Debug, Default)]
struct Score {
    cases: usize,
    right: usize,
    non_failures: usize,
    false_alarms: usize,
    key_lines: usize,
    in_excerpt: usize,
    key_lines_of_failures: usize,
    in_reason: usize,
}

#[derive(PartialEq)]
enum Use {
    Study,
    /// No rule may be written from such a set, or its score no longer says how an unknown tool fares. So its misses are
    /// never shown, and its gate is far enough below its score that an honest change need not look at it.
    Blind,
}

fn check(files: &[&str], usage: Use) {
    let mut score = Score::default();
    for line in files.iter().map(|file| data(file)).collect::<String>().lines() {
        let case: Case = serde_json::from_str(line).unwrap();
        let found = diagnosis(&case.command, case.exit_code, &case.output);
        let tally = |count: &mut usize, holds: bool, what: &str| match holds {
            true => *count += 1,
            false if usage == Use::Blind => {}
            false => println!(
                "{what}: {} => {:?} ({:?}): {} / {:?}",
                case.command, found.class, case.class, found.reason, case.key_line
            ),
        };
        score.cases += 1;
        tally(&mut score.right, case.class.is_none() || case.accept.contains(&found.class), "class");
        let is_failure = case.class.is_none_or(Class::is_failure);
        if !is_failure {
            score.non_failures += 1;
            score.false_alarms += usize::from(found.class.is_failure() && !case.accept.contains(&found.class));
        }
        if let Some(key_line) = &case.key_line {
            score.key_lines += 1;
            tally(&mut score.in_excerpt, found.excerpt.contains(key_line), "excerpt");
            if is_failure {
                score.key_lines_of_failures += 1;
                tally(&mut score.in_reason, found.reason.contains(key_line), "reason");
            }
        }
    }
    println!("{files:?}: {score:?}");
    let (percent_right, percent_in_reason) = if usage == Use::Blind { (84, 85) } else { (95, 88) };
    assert!(score.right * 100 >= score.cases * percent_right, "{score:?}");
    assert!(score.false_alarms * if usage == Use::Blind { 10 } else { 20 } <= score.non_failures, "{score:?}");
    assert!(score.in_excerpt * 100 >= score.key_lines * 97, "{score:?}");
    assert!(score.in_reason * 100 >= score.key_lines_of_failures * percent_in_reason, "{score:?}");
}

#[test]
fn common_tools() {
    check(&["cases.jsonl"], Use::Study);
}

#[test]
fn other_tools_and_misleading_output() {
    check(&["tools-1.jsonl", "tools-2.jsonl", "tools-3.jsonl", "misleading.jsonl"], Use::Study);
}

#[test]
fn answers_closed_pipes_and_cancellations() {
    check(&["tools-4.jsonl", "tools-5.jsonl"], Use::Study);
}

#[test]
fn linters_task_runners_and_system_tools() {
    check(&["tools-6.jsonl", "tools-7.jsonl", "tools-8.jsonl"], Use::Study);
}

#[test]
fn libraries_package_managers_and_nested_causes() {
    check(&["tools-9.jsonl"], Use::Study);
}

#[test]
fn wrappers_logs_and_report_layouts() {
    check(&["tools-10.jsonl", "tools-11.jsonl"], Use::Study);
}

#[test]
fn everyday_causes() {
    check(&["causes.jsonl"], Use::Study);
}

#[test]
fn held_out_tools() {
    check(&["held-out.jsonl"], Use::Blind);
}
