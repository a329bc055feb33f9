//! How a call ended. Codex's output records have no flag for it.

use crate::abi::CallStatus;
use crate::history::programs::format::CallEnding;
use crate::history::programs::lazy::{Lazy, LazyObject};

/// How its own messages start, for a call that it could not make.
const FAILURES: [&str; 8] = [
    "apply_patch verification failed",
    "failed to parse function arguments",
    "failed in sandbox",
    "exec_command failed",
    "write_stdin failed",
    "execution error",
    "unsupported call",
    "aborted",
];
const HEADER_STARTS: [&str; 3] = ["Chunk ID: ", "Exit code: ", "Wall time: "];

/// What newer versions say of a call in an `item_completed`, before its output.
#[derive(Default)]
pub struct ItemEnding {
    status: Option<CallStatus>,
    exit_code: Option<i64>,
}

impl ItemEnding {
    pub fn of(item: &LazyObject) -> Self {
        let status = match item.get("status").word() {
            "declined" => Some(CallStatus::Denied),
            "failed" => Some(CallStatus::Error),
            _ => None,
        };
        Self { status, exit_code: item.get("exit_code").int() }
    }
}

pub fn ending(id: String, output: Lazy, item: ItemEnding) -> CallEnding {
    let whole = output.prose();
    let (text, exit_code) = with_header(&whole).or_else(|| as_json(&whole)).unwrap_or((whole, None));
    let first_line = text.lines().next().filter(|_| exit_code.is_none()).unwrap_or_default();
    let status = match item.status {
        Some(status) => status,
        None if first_line.contains("rejected by user") => CallStatus::Denied,
        None if FAILURES.iter().any(|start| first_line.starts_with(start)) => CallStatus::Error,
        None => CallStatus::Ok,
    };
    CallEnding::new(id, text, status, exit_code.or(item.exit_code).filter(|_| status != CallStatus::Denied))
}

/// Only the header is searched, as the output may quote anything.
fn with_header(output: &str) -> Option<(String, Option<i64>)> {
    let (header, text) =
        output.split_once("\nOutput:").filter(|_| HEADER_STARTS.iter().any(|start| output.starts_with(start)))?;
    let code =
        |line: &str| line.strip_prefix("Process exited with code ").or(line.strip_prefix("Exit code: "))?.parse().ok();
    Some((text.strip_prefix('\n').unwrap_or(text).to_owned(), header.lines().find_map(code)))
}

fn as_json(output: &str) -> Option<(String, Option<i64>)> {
    let record = LazyObject::parse(output).ok()?;
    Some((record.get("output").string(), Some(record.get("metadata").get("exit_code").int()?)))
}
