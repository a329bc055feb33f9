//! Conversations to read: on the terminal as they looked live, or as Markdown.

use std::collections::VecDeque;
use std::sync::Arc;

use super::warnings::{Tolerance, Warnings};
use crate::abi::ToolResult;
use crate::app::select::{self, RunAddress, SessionRequest};
use crate::app::turn::fenced;
use crate::app::{Caller, Result};
use crate::history::Conversation;
use crate::history::transcript::{PastTurn, TurnPart, turns};
use crate::text::{one_line, rounded, scrub};

#[derive(Default)]
pub struct TranscriptRequest {
    pub sessions: SessionRequest,
    /// The runs of piped rows that name no session.
    pub strays: Vec<RunAddress>,
    /// If there are any, only these runs are shown.
    pub runs: Vec<String>,
    pub last: Option<usize>,
    /// With reasoning and what tools gave.
    pub is_long: bool,
}

pub struct Transcript {
    caller: Arc<dyn Caller>,
    pub sessions: Vec<Conversation>,
    runs: Vec<String>,
    last: Option<usize>,
    pub is_long: bool,
}

impl Transcript {
    pub fn select(caller: &dyn Caller, request: TranscriptRequest) -> Result<Self> {
        let TranscriptRequest { sessions, strays, runs, last, is_long } = request;
        let select::SessionSelection { library, mut sessions, .. } = select::sessions(caller, &sessions)?;
        for stray in strays {
            let is_in = |session: &Conversation| {
                session.source.runs(&session.name).flatten().any(|run| run.id == stray.run.item.as_str())
            };
            if !sessions.last().is_some_and(is_in) {
                let session = select::conversation_of_run(caller, &library, &stray)?;
                sessions.retain(|known| *known != session);
                sessions.push(session);
            }
        }
        Ok(Self { caller: caller.share(), sessions, runs, last, is_long })
    }

    pub fn turns_of(&self, session: &Conversation) -> Box<dyn Iterator<Item = PastTurn> + Send> {
        let (mut warnings, runs) = (Warnings::new(&*self.caller, Tolerance::Files), self.runs.clone());
        let is_wanted =
            move |turn: &PastTurn| runs.is_empty() || turn.run.as_ref().is_none_or(|run| runs.contains(run));
        let wanted = turns(session).filter_map(move |turn| warnings.keep(turn)).filter(is_wanted);
        let Some(last) = self.last else { return Box::new(wanted) };
        let mut kept = VecDeque::new();
        for turn in wanted {
            kept.push_back(turn);
            kept.drain(..kept.len().saturating_sub(last));
        }
        Box::new(kept.into_iter())
    }

    /// A piece of Markdown for each turn.
    pub fn markdown(self) -> impl Iterator<Item = String> + Send {
        self.sessions.clone().into_iter().flat_map(move |session| {
            let heading = (self.sessions.len() > 1).then(|| format!("# {} {}\n\n", session.agent, session.name));
            let is_long = self.is_long;
            heading.into_iter().chain(self.turns_of(&session).map(move |turn| markdown(&turn, &session.agent, is_long)))
        })
    }
}

fn markdown(turn: &PastTurn, agent: &str, is_long: bool) -> String {
    let quoted = |text: &str| text.trim().lines().map(|line| format!("> {line}\n")).collect::<String>();
    let mut blocks = Vec::new();
    let mut is_agents = false;
    for part in &turn.parts {
        let block = match part {
            TurnPart::Prompt(text) => format!("## You\n\n{text}"),
            TurnPart::Answer(text) | TurnPart::Plan(text) | TurnPart::Todo(text) => text.clone(),
            TurnPart::Question { text, answer } => {
                format!("{text}\n\n{}", quoted(answer.as_deref().unwrap_or("No answer was given.")))
            }
            TurnPart::Context(used, size) => quoted(&context_in_words(*used, *size)),
            TurnPart::Reasoning(text) if is_long => quoted(text),
            TurnPart::Reasoning(_) => continue,
            TurnPart::Call { summary, result, .. } => {
                let line = format!(
                    "- {} {}",
                    code_span(&one_line(summary, 200)),
                    result.as_ref().map(ToolResult::ending).unwrap_or_default()
                );
                match result.as_ref().filter(|result| is_long && !result.text.trim().is_empty()) {
                    Some(result) => format!("{line}\n\n{}", fenced(&scrub(result.text.as_str()))),
                    None => line,
                }
            }
            TurnPart::Remark(text) => quoted(text),
            TurnPart::Changes(files) => files
                .iter()
                .map(|file| format!("- {} {}\n", file.status, code_span(&one_line(&file.path, 200))))
                .collect(),
        };
        let was_agents = std::mem::replace(&mut is_agents, !matches!(part, TurnPart::Prompt(_)));
        if is_agents && !was_agents {
            blocks.push(format!("## {agent}\n\n"));
        }
        blocks.push(format!("{}\n\n", block.trim_end()));
    }
    blocks.concat()
}

pub fn context_in_words(used: i64, size: i64) -> String {
    format!("context {}% full ({} of {} tokens)", used.saturating_mul(100) / size.max(1), rounded(used), rounded(size))
}

fn code_span(text: &str) -> String {
    match text.split(|c| c != '`').map(str::len).max().unwrap_or(0) {
        0 => format!("`{text}`"),
        longest => format!("{0} {text} {0}", "`".repeat(longest + 1)),
    }
}
