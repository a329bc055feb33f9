//! The message parts and tool results of Gemini's API, which Gemini CLI and Qwen Code both store.

use crate::abi::CallStatus;
use crate::history::programs::format::{Activities, Activity, CallEnding};
use crate::history::programs::lazy::{IMAGE, Lazy};
use crate::history::programs::prompts;

const SHELL: &str = "run_shell_command";
/// The files that a prompt names with `@` follow this.
const ATTACHED_FILES: &str = "--- Content from referenced files ---";
const NOT_TYPED: [&str; 3] = ["<state_snapshot>", "<task-notification>", "System: "];
const REFUSALS: [&str; 4] = ["User denied", "User did not allow", "was canceled by the user", "denied by policy"];
/// The lines that the shell tool puts after a command's output.
const TRAILERS: [&str; 4] = ["Process Group PGID: ", "Background PIDs: ", "Signal: ", "</untrusted_context>"];

/// What the user typed, in content that is a string or parts.
pub fn typed(content: Lazy) -> Option<String> {
    let parts = content.items().into_iter().map(Lazy::object).collect::<Vec<_>>();
    if parts.iter().any(|part| part.has("functionResponse")) {
        return None;
    }
    let texts =
        parts.iter().filter_map(|part| part.get("text").filled().or(part.has("inlineData").then(|| IMAGE.to_owned())));
    let mut text = prompts::typed(content.filled().into_iter().chain(texts), &NOT_TYPED)?;
    if let Some(files) = text.find(ATTACHED_FILES) {
        text.truncate(text[..files].trim_end().len());
    }
    Some(text).filter(|text| !text.is_empty())
}

/// Tells the reasoning and then the answer in a model's content.
pub fn tell_text(content: Lazy, activities: &mut Activities) {
    let (mut reasoning, mut answer) = (String::new(), content.string());
    for part in content.items().into_iter().map(Lazy::object) {
        let text = if part.get("thought").is_true() { &mut reasoning } else { &mut answer };
        text.push_str(&part.get("text").text().unwrap_or_default());
    }
    activities.reasoning(reasoning);
    activities.answer(answer);
}

pub fn call(call: Lazy) -> Activity {
    let call = call.object();
    Activity::Call { id: call.get("id").string(), tool: call.get("name").string(), arguments: call.get("args").value() }
}

/// `response` is what the model was given, and `shown` is what the user saw.
pub fn ending(id: String, tool: &str, status: &str, response: Lazy, shown: Lazy) -> CallEnding {
    let response = response.object();
    let told = response.get("error").filled().unwrap_or_else(|| response.get("output").prose());
    let has_failed = response.has("error") || matches!(status, "error" | "cancelled");
    let first_line = told.lines().next().unwrap_or_default();
    let status = match has_failed {
        true if REFUSALS.iter().any(|refusal| first_line.contains(refusal)) => CallStatus::Denied,
        true => CallStatus::Error,
        false => CallStatus::Ok,
    };
    if tool != SHELL {
        return CallEnding::new(id, told, status, None);
    }
    let output = shown.filled().or_else(|| shown.get("output").filled());
    let exit_code = shown.get("exitCode").int().or_else(|| exit_code(&told, output.as_deref()));
    CallEnding::new(id, output.unwrap_or(told), status, exit_code)
}

/// Only the lines after the output are searched, as it may quote anything. Newer versions leave out a code of 0.
fn exit_code(told: &str, output: Option<&str>) -> Option<i64> {
    let after_output =
        output.and_then(|output| told.split_once(&format!("Output: {output}"))).map_or(told, |(_, after)| after);
    let last = after_output.lines().rev().find(|line| !TRAILERS.iter().any(|trailer| line.starts_with(trailer)));
    match last.and_then(|line| line.strip_prefix("Exit Code: ")) {
        Some(code) => code.trim().parse().ok(),
        None => (after_output.contains("\nProcess Group PGID: ") && !after_output.contains("\nSignal: ")).then_some(0),
    }
}
