//! A fix or a follow-up that one key takes at the next prompt, and the dim line that says so.

use super::state;
use crate::abi::Scope;
use crate::app::turn::Turn;
use crate::app::{Caller, Result};
use crate::failure::Record;
use crate::ui::card;

/// Whether a local fix gets a line where there is no card.
pub fn shows_fixes(caller: &dyn Caller) -> bool {
    caller.setting("show_fixes").ok().flatten().is_none_or(|setting| setting != "false")
}

/// Lets Right take the fix, if `keys_are_free`, and gives the words that show it. Keys that were typed before the
/// fix could be seen must not take it.
pub fn fix(caller: &dyn Caller, fix: &str, keys_are_free: bool) -> Result<String> {
    if !keys_are_free || !caller.is_hooked() {
        return Ok(format!("Fix (agent fix): {fix}"));
    }
    caller.offer_on_line(Some(fix), None)?;
    Ok(format!("Fix (Right): {fix}"))
}

pub fn after_analysis(caller: &dyn Caller, turn: &Turn, failure: &Record, keys_are_free: bool) -> Result<()> {
    let is_last = state::last(caller).is_some_and(|last| last.time == failure.time);
    let id = match failure.id {
        0 if is_last => Some("last".to_owned()),
        0 => None,
        id => Some(id.to_string()),
    };
    let has_keys = keys_are_free && caller.is_hooked();
    if let Some(fix) = &failure.fix {
        let way = match &id {
            _ if has_keys => " (Right)".to_owned(),
            _ if is_last => " (agent fix)".to_owned(),
            Some(id) => format!(" (agent fix {id})"),
            None => String::new(),
        };
        card::hint(&format!("Fix{way}: {fix}"), caller.colour());
    }
    let follow_up = id.map(|id| follow_up(turn, &id));
    if let Some(line) = &follow_up {
        card::hint(&format!("Follow up{}: {line}", if has_keys { " (Tab)" } else { "" }), caller.colour());
    }
    if has_keys { caller.offer_on_line(failure.fix.as_deref(), follow_up.as_deref()) } else { Ok(()) }
}

fn follow_up(turn: &Turn, failure: &str) -> String {
    let session =
        if turn.scope == Scope::Temp { String::new() } else { format!(" --session {}", word(turn.session.as_str())) };
    format!("agent send {}{session} --failure {failure} \"\"", word(turn.agent.name.as_str()))
}

/// A name as an argument that Nushell takes as that text.
fn word(name: &str) -> String {
    let is_plain =
        name.starts_with(char::is_alphabetic) && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    if is_plain && !matches!(name, "true" | "false" | "null") { name.to_owned() } else { format!("r#'{name}'#") }
}
