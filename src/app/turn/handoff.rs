//! A conversation as text, for an agent that has not had it.

use std::collections::BTreeMap;

use super::approvals::kind_of;
use crate::abi::extension::Fork;
use crate::abi::{Name, SessionArea, ToolResult};
use crate::app::select::{self, SessionRequest};
use crate::app::{Caller, Given, Place, Result, error};
use crate::failure::Redactor;
use crate::history::transcript::{PastTurn, TurnPart, turns};
use crate::history::{Conversation, Tree};
use crate::text::one_line;

/// About 8,000 tokens.
const BUDGET_BYTES: usize = 24_000;
const MOST_FILES: usize = 60;

/// Another agent's conversation, with the files that it changed. It may go to another company, so secrets are hidden.
pub fn handoff(caller: &dyn Caller, agent: Given<Name>, session: Option<Given<Name>>) -> Result<String> {
    let place = agent.place;
    let selection =
        select::sessions(caller, &SessionRequest { agent: Some(agent), session, ..SessionRequest::default() })?;
    let source = selection.only()?;
    let files: String = changed_files(source)
        .iter()
        .take(MOST_FILES)
        .map(|(path, how)| format!("{how} {}\n", one_line(path, 120)))
        .collect();
    let turns =
        latest_turns(source, BUDGET_BYTES - files.len()).ok_or_else(|| nothing_in(source, "hand over", place))?;
    caller.warn(&format!("handing over {}'s session {}.", source.agent, source.name));
    let files = if files.is_empty() { files } else { format!("\nThe files that it changed:\n{files}") };
    let text = format!(
        "You take over from another agent, {}. Its conversation so far:\n<earlier_turns>\n{turns}</earlier_turns>\n{files}",
        source.agent
    );
    Ok(Redactor::new("", &Vec::from_iter(caller.exported_env()?)).apply(&text))
}

/// What the host needs to copy a session for work in `cwd`.
pub fn fork_of(caller: &dyn Caller, tree: &Tree, agent: &Name, session: &Name, cwd: &str) -> Result<Fork> {
    let source = select::library(caller, tree.clone()).conversation(&SessionArea::Own, agent, session.clone());
    let recap = latest_turns(&source, BUDGET_BYTES).ok_or_else(|| nothing_in(&source, "fork", Place::Command))?;
    let ours = tree.session(&SessionArea::Own, agent, session.clone());
    let native_id = if ours.exists() { ours.agent_ids().remove(cwd) } else { Some(session.clone()) };
    Ok(Fork { session: session.clone(), native_id: native_id.map(|id| id.to_string()), recap })
}

fn nothing_in(source: &Conversation, verb: &str, place: Place) -> crate::app::Error {
    let what = format!("`{}` has no conversation to {verb} in session `{}`", source.agent, source.name);
    error(what, "nothing was sent", place, "Name one with --session. `agent sessions` lists them.")
}

/// The first prompt, which has the task, and as many of the last turns as fit.
fn latest_turns(session: &Conversation, budget: usize) -> Option<String> {
    let blocks: Vec<String> = turns(session).flatten().flat_map(|turn| blocks_of(&turn, budget / 4)).collect();
    let (first, rest) = blocks.split_first()?;
    let mut room = budget - first.len();
    let fitting = rest
        .iter()
        .rev()
        .take_while(|block| room.checked_sub(block.len()).inspect(|left| room = *left).is_some())
        .count();
    let gap = if fitting < rest.len() { "[Some turns are left out here.]\n\n" } else { "" };
    Some(format!("{first}{gap}{}", rest[rest.len() - fitting..].concat()))
}

fn blocks_of(turn: &PastTurn, most: usize) -> Vec<String> {
    let block = |part: &TurnPart| match part {
        TurnPart::Prompt(text) => Some(format!("user: {}\n\n", without_middle(text, most))),
        TurnPart::Answer(text) | TurnPart::Plan(text) => Some(format!("assistant: {}\n\n", without_middle(text, most))),
        TurnPart::Todo(text) => Some(format!("to-do list:\n{}\n", without_middle(text, most))),
        TurnPart::Question { text, answer: Some(answer) } => {
            Some(format!("assistant: {}\n\nuser: {}\n\n", one_line(text, 500), one_line(answer, 500)))
        }
        TurnPart::Call { summary, result, .. } => Some(format!(
            "tool: {} {}\n\n",
            one_line(summary, 160),
            result.as_ref().map(ToolResult::ending).unwrap_or_default()
        )),
        _ => None,
    };
    turn.parts.iter().filter_map(block).collect()
}

pub fn without_middle(text: &str, most: usize) -> String {
    if text.len() <= most {
        return text.trim().to_owned();
    }
    format!(
        "{}\n[…]\n{}",
        &text[..text.floor_char_boundary(most / 2)],
        &text[text.ceil_char_boundary(text.len() - most / 2)..]
    )
}

/// As the host recorded them, or else as the agent's edits named them.
fn changed_files(session: &Conversation) -> BTreeMap<String, String> {
    let mut files = BTreeMap::new();
    for part in turns(session).flatten().flat_map(|turn| turn.parts) {
        if let TurnPart::Changes(changed) = part {
            let own = changed.into_iter().filter(|file| file.by.as_deref() != Some("unknown"));
            own.for_each(|file| _ = files.entry(file.path).or_insert(file.status));
        }
    }
    let calls = session.source.calls(&session.name).flatten();
    for call in calls.filter(|call| {
        call.status == Some(crate::abi::CallStatus::Ok) && call.tool.as_deref().and_then(kind_of) == Some("edit")
    }) {
        let named = ["file_path", "filePath", "path"].into_iter().filter_map(|name| call.arguments[name].as_str());
        let texts = call
            .arguments
            .as_object()
            .into_iter()
            .flat_map(|fields| fields.values())
            .chain([&call.arguments])
            .filter_map(|text| text.as_str());
        let patched =
            texts.flat_map(str::lines).filter_map(|line| Some(line.strip_prefix("*** ")?.split_once(" File: ")?.1));
        for path in named.chain(patched) {
            if !files.keys().any(|known| std::path::Path::new(path).ends_with(known)) {
                files.insert(path.to_owned(), "edited".to_owned());
            }
        }
    }
    files
}
