//! The tables that `agent chat` shows for its slash commands.

use nu_protocol::PipelineData;

use super::{agents, children, entries, messages, runs, sessions};
use crate::abi::Name;
use crate::app::select::{AreaRequest, SessionRequest};
use crate::app::tables::{ChildrenRequest, EntriesRequest};
use crate::app::{Given, Result, tables};
use crate::history::{Form, Log, Query};
use crate::plugin::command::Command;
use crate::plugin::display;
use crate::plugin::display::View;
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
            Self::List => agents::table(shell),
            Self::Status => agents::record(shell, agent.as_ref(), session.as_ref()),
            Self::Sessions => sessions::table(shell, agent, AreaRequest::Own),
            Self::Tools => agents::tool_table(shell, agent.as_ref(), false),
            Self::Messages => messages::table(shell, entries(Log::Messages, false)),
            Self::Events => entries::table(shell, entries(Log::Events, true)),
            Self::Latest => tables::latest(shell, &sessions).map(text),
            Self::Pack => tables::pack(shell, &sessions).map(text),
            Self::Children => children::table(shell, ChildrenRequest { sessions, ..ChildrenRequest::default() }),
            Self::Runs => runs::table(shell, &sessions),
            Self::Calls => runs::call_table(shell, &sessions),
        }?;
        Ok(match self.view() {
            Some(view) => display::tagged(shell, &view, result),
            None => result,
        })
    }

    fn view(self) -> Option<View> {
        match self {
            Self::List => agents::List::view(),
            Self::Status => agents::Status::view(),
            Self::Sessions => sessions::Sessions::view(),
            Self::Tools => agents::Tools::view(),
            Self::Messages => messages::Messages::view(),
            Self::Events => entries::Events::view(),
            Self::Latest | Self::Pack => None,
            Self::Children => children::Children::view(),
            Self::Runs => runs::Runs::view(),
            Self::Calls => runs::Calls::view(),
        }
    }
}
