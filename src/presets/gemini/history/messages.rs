//! What each message tells.

use super::parts;
use crate::history::entry::{CUT, Spending};
use crate::history::programs::format::{Activities, Activity};
use crate::history::programs::lazy::{Lazy, LazyObject};

/// Google's models stop at 65,536 tokens.
const NEAR_OUTPUT_LIMIT: i64 = 65_500;

/// Tells messages in order, each in its last form.
#[derive(Default)]
pub struct GeminiMessages {
    has_run: bool,
    is_run_dropped: bool,
}

impl GeminiMessages {
    /// `is_dropped` is for a message that was taken back later.
    pub fn tell(&mut self, message: &LazyObject, is_dropped: bool, activities: &mut Activities) {
        activities.time = message.get("timestamp").time();
        match message.get("type").word() {
            "user" => {
                let content = message.get(if message.has("displayContent") { "displayContent" } else { "content" });
                let Some(text) = parts::typed(content) else { return };
                activities.prompt(message.get("id").string(), text);
                (self.has_run, self.is_run_dropped) = (true, is_dropped);
                if is_dropped {
                    activities.tell(Activity::Undone(1));
                }
            }
            "gemini" => {
                if !is_dropped || self.is_run_dropped {
                    response(message, activities);
                }
                spending(message, activities);
            }
            "error" if self.has_run && !is_dropped => activities.tell(Activity::Failed(message.get("content").prose())),
            _ => {}
        }
    }
}

fn response(message: &LazyObject, activities: &mut Activities) {
    for thought in message.get("thoughts").items().into_iter().map(Lazy::object) {
        let texts = ["subject", "description"].into_iter().filter_map(|key| thought.get(key).filled());
        activities.reasoning(texts.collect::<Vec<_>>().join(": "));
    }
    parts::tell_text(message.get("content"), activities);
    for stored in message.get("toolCalls").items() {
        activities.tell(parts::call(stored));
        let call = stored.object();
        let (id, tool, status) = (call.get("id").string(), call.get("name").word(), call.get("status").word());
        if !matches!(status, "success" | "error" | "cancelled") {
            continue;
        }
        let response =
            call.get("result").items().into_iter().map(|part| part.get("functionResponse")).find(|part| part.exists());
        let response = response.unwrap_or_default().get("response");
        activities.time = call.get("timestamp").time().or(activities.time);
        activities.tell(Activity::Returned(parts::ending(id, tool, status, response, call.get("resultDisplay"))));
        // This is how a sub-agent answers.
        if tool == "complete_task" && status == "success" {
            let result = call.get("args").get("result");
            let text = result.filled().or_else(|| result.get("response").filled());
            activities.answer(text.unwrap_or_else(|| call.get("args").json().to_owned()));
        }
    }
}

fn spending(message: &LazyObject, activities: &mut Activities) {
    if message.has("tokens") {
        let tokens = message.get("tokens").object();
        let [input, cached, output, thoughts] =
            ["input", "cached", "output", "thoughts"].map(|key| tokens.get(key).count());
        let spent = Spending::of_request(input, cached, output + thoughts, message.get("model").filled());
        activities.tell(Activity::spent_on(message.get("id").word(), spent));
        // It stores no reason for a reply's end.
        if output + thoughts >= NEAR_OUTPUT_LIMIT && !message.has("toolCalls") {
            activities.tell(Activity::Failed(CUT.to_owned()));
        }
    }
}
