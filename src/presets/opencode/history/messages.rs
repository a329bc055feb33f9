//! What each message and its parts tell.

use std::path::Path;

use super::storage::{FORM, Storage};
use crate::abi::{CallStatus, RunStatus};
use crate::history::entry::{CUT, Spending, TreeError};
use crate::history::programs::format::{Activities, Activity, COMPACTED, CallEnding};
use crate::history::programs::lazy::{IMAGE, LazyObject};
use crate::history::programs::prompts;

const REFUSALS: [&str; 2] = ["The user rejected permission", "The user has specified a rule"];

/// `path` is for a warning.
pub fn read(storage: &dyn Storage, path: &Path, session: &str, id: &str) -> Result<Activities, TreeError> {
    let unknown = || TreeError::NotUnderstood { form: FORM, path: path.to_owned() };
    let data = storage.message(session, id)?;
    let message = LazyObject::parse(&data).map_err(|_| unknown())?;
    let each_part = |visit: &mut dyn FnMut(&LazyObject)| {
        storage.each_part(id, &mut |part| LazyObject::parse(part).iter().for_each(&mut *visit))
    };
    let mut activities = Activities { time: message.get("time").get("created").time(), ..Activities::default() };
    match message.get("role").word() {
        "user" => {
            let mut texts = Vec::new();
            each_part(&mut |part| texts.extend(typed(part)))?;
            if let Some(text) = prompts::typed(texts, &[]) {
                activities.prompt(id.to_owned(), text);
            }
        }
        // Compaction is billed, and no part of the conversation.
        "assistant" if message.get("summary").is_true() => {
            spending(&message, &mut activities);
            activities.tell(Activity::Notice(COMPACTED.to_owned()));
        }
        "assistant" => {
            each_part(&mut |part| response_part(part, &mut activities))?;
            activities.time = message.get("time").get("completed").time().or(activities.time);
            spending(&message, &mut activities);
            finish(&message, &mut activities);
        }
        "" => return Err(unknown()),
        _ => {}
    }
    Ok(activities)
}

fn typed(part: &LazyObject) -> Option<String> {
    match part.get("type").word() {
        "text" if !part.get("synthetic").is_true() && !part.get("ignored").is_true() => {
            Some(unquoted(&part.get("text").string()))
        }
        "file" if part.get("mime").word().starts_with("image") => Some(IMAGE.to_owned()),
        _ => None,
    }
}

/// `opencode run` puts quotes around an argument that has spaces.
fn unquoted(text: &str) -> String {
    let inner = text.trim_end().strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    let is_one_argument = |inner: &&str| inner.contains(' ') && !inner.replace("\\\"", "").contains('"');
    inner
        .filter(is_one_argument)
        .map_or_else(|| text.trim_end_matches('\n').to_owned(), |inner| inner.replace("\\\"", "\""))
}

fn response_part(part: &LazyObject, activities: &mut Activities) {
    activities.time = part.get("time").get("end").time().or(activities.time);
    match part.get("type").word() {
        "text" if !part.get("synthetic").is_true() => activities.answer(part.get("text").string()),
        "reasoning" => activities.reasoning(part.get("text").string()),
        "tool" => call(part, activities),
        _ => {}
    }
}

fn call(part: &LazyObject, activities: &mut Activities) {
    let (id, tool, state) = (part.get("callID").string(), part.get("tool").string(), part.get("state").object());
    let error = state.get("error").string();
    let status = match state.get("status").word() {
        "error" if REFUSALS.iter().any(|refusal| error.starts_with(refusal)) => Some(CallStatus::Denied),
        "error" => Some(CallStatus::Error),
        // A call of a tool that does not exist is stored as a completed call of this one.
        "completed" => Some(if tool == "invalid" { CallStatus::Error } else { CallStatus::Ok }),
        _ => None,
    };
    activities.time = state.get("time").get("start").time().or(activities.time);
    activities.tell(Activity::Call { id: id.clone(), tool, arguments: state.get("input").value() });
    if let Some(status) = status {
        let (text, exit_code) =
            (state.get("output").filled().unwrap_or(error), state.get("metadata").get("exit").int());
        activities.time = state.get("time").get("end").time().or(activities.time);
        activities.tell(Activity::Returned(CallEnding::new(id, text, status, exit_code)));
    }
}

fn spending(message: &LazyObject, activities: &mut Activities) {
    if message.has("tokens") {
        let tokens = message.get("tokens").object();
        let [cached, written] = ["read", "write"].map(|key| tokens.get("cache").get(key).count());
        let (input, total) = (tokens.get("input").count() + cached + written, tokens.get("total").count());
        // Whether reasoning is inside the output count depends on the version.
        let output =
            if total > input { total - input } else { tokens.get("output").count() + tokens.get("reasoning").count() };
        let spent = Spending {
            cache_write_tokens: (written > 0).then_some(written),
            // It gives 0 for a model that it has no price for.
            cost: message.get("cost").float().filter(|cost| *cost > 0.0),
            ..Spending::of_request(input, cached, output, message.get("modelID").filled())
        };
        // A fork's copy has a new id, and the same time.
        let created = message.get("time").get("created").json();
        activities.tell(Activity::spent_on(&format!("{created} {input} {output}"), spent));
    }
}

fn finish(message: &LazyObject, activities: &mut Activities) {
    let error = message.get("error").object();
    match error.get("name").word() {
        "" if ["length", "content-filter"].contains(&message.get("finish").word()) => {
            activities.tell(Activity::Failed(CUT.to_owned()))
        }
        "" => {}
        "MessageAbortedError" => activities.tell(Activity::Ended(RunStatus::Cancelled)),
        name => activities.tell(Activity::Failed(error.get("data").get("message").filled().unwrap_or(name.to_owned()))),
    }
}
