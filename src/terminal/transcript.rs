//! A conversation as it looked live.

use std::path::{Path, PathBuf};

use super::Tty;
use super::reply_view::{ReplyView, Showing};
use crate::app::Result;
use crate::app::tables::transcript::{Transcript, context_in_words};
use crate::history::Conversation;
use crate::history::transcript::TurnPart;
use crate::project::project_root;

pub fn show(transcript: &Transcript, caller: &dyn Tty) -> Result<()> {
    for session in &transcript.sessions {
        let mut view =
            ReplyView::new(&session.agent, Showing::Everything, caller.colour()).in_project(&project_of(session));
        if transcript.sessions.len() > 1 {
            view.note(&format!("── {} {}", session.agent, session.name));
        }
        for turn in transcript.turns_of(session) {
            caller.check_interrupt()?;
            turn.parts.iter().for_each(|part| show_part(&mut view, part, transcript.is_long));
            view.note("");
        }
    }
    Ok(())
}

fn project_of(session: &Conversation) -> PathBuf {
    let cwd = session.source.summary(&session.name).ok().flatten().and_then(|summary| summary.cwd);
    cwd.map(|cwd| project_root(Path::new(&cwd))).unwrap_or_default()
}

fn show_part(view: &mut ReplyView, part: &TurnPart, is_long: bool) {
    match part {
        TurnPart::Prompt(text) => view.prompt(text),
        TurnPart::Answer(text) => {
            view.text(text);
            view.end_line();
        }
        TurnPart::Reasoning(text) if is_long => view.aside(text),
        TurnPart::Reasoning(_) => {}
        TurnPart::Call { summary, result, .. } => view.past_call(summary, result.as_ref(), is_long),
        TurnPart::Remark(text) => view.notice(text),
        TurnPart::Changes(files) => view.changes(files),
        TurnPart::Plan(text) => view.plan(text),
        TurnPart::Todo(text) => view.todo(text),
        TurnPart::Question { text, answer } => {
            view.aside(text);
            view.prompt(answer.as_deref().unwrap_or("(no answer)"));
        }
        TurnPart::Context(used, size) => view.note(&context_in_words(*used, *size)),
    }
}
