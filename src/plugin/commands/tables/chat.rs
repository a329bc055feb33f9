//! The tables that `agent chat` shows for its slash commands.

use nu_protocol::PipelineData;

use super::{calls, children, events, list, messages, runs, sessions, status, tools};
use crate::abi::Name;
use crate::app::select::{SessionRequest, ShelfRequest};
use crate::app::tables::{self, ChildrenRequest, EntriesRequest};
use crate::app::{Given, Result};
use crate::history::{Form, Log, Query};
use crate::plugin::command::Command;
use crate::plugin::display::{self, View};
use crate::plugin::shell::Shell;

#[derive(Clone, Copy)]
pub enum TableKind {
    List,
    Status,
    Sessions,
    Tools,
    Messages,
    Events,
    Latest,
    Pack,
    Children,
    Runs,
    Calls,
}

impl TableKind {
    pub fn parse(name: &str) -> Option<Self> {
        Some(match name {
            "list" => Self::List,
            "status" => Self::Status,
            "sessions" => Self::Sessions,
            "tools" => Self::Tools,
            "messages" | "history" => Self::Messages,
            "events" => Self::Events,
            "latest" => Self::Latest,
            "pack" => Self::Pack,
            "children" => Self::Children,
            "runs" => Self::Runs,
            "calls" => Self::Calls,
            _ => return None,
        })
    }

    /// Rows, a record or a Markdown string, tagged for display. `last` limits messages and events.
    pub fn read(self, shell: &Shell, agent: &Name, session: &Name, last: usize) -> Result<PipelineData> {
        let (agent, session) = (Some(Given::unplaced(agent.clone())), Some(Given::unplaced(session.clone())));
        let sessions = SessionRequest { agent: agent.clone(), session: session.clone(), ..SessionRequest::default() };
        let entries = |log, with_data| EntriesRequest {
            sessions: sessions.clone(),
            query: Query { last: Some(last), ..Query::all(log, if with_data { Form::Data } else { Form::Text }) },
            follows: false,
        };
        let text = |text| display::markdown(shell, text);
        let result = match self {
            Self::List => list::table(shell),
            Self::Status => status::record(shell, agent.as_ref(), session.as_ref()),
            Self::Sessions => sessions::table(shell, agent, ShelfRequest::Own),
            Self::Tools => tools::table(shell, agent.as_ref(), false),
            Self::Messages => messages::table(shell, entries(Log::Messages, false)),
            Self::Events => events::table(shell, entries(Log::Events, true)),
            Self::Latest => tables::latest(shell, &sessions).map(text),
            Self::Pack => tables::pack(shell, &sessions).map(text),
            Self::Children => children::table(shell, ChildrenRequest { sessions, ..ChildrenRequest::default() }),
            Self::Runs => runs::table(shell, &sessions),
            Self::Calls => calls::table(shell, &sessions),
        }?;
        Ok(match self.view() {
            Some(view) => display::tagged(shell, &view, result),
            None => result,
        })
    }

    fn view(self) -> Option<View> {
        match self {
            Self::List => list::List.view(),
            Self::Status => status::Status.view(),
            Self::Sessions => sessions::Sessions.view(),
            Self::Tools => tools::Tools.view(),
            Self::Messages => messages::Messages.view(),
            Self::Events => events::Events.view(),
            Self::Latest | Self::Pack => None,
            Self::Children => children::Children.view(),
            Self::Runs => runs::Runs.view(),
            Self::Calls => calls::Calls.view(),
        }
    }
}
