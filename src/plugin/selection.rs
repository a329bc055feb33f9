//! The arguments and piped rows that choose sessions, which several commands share.

use nu_protocol::{PipelineData, Signature, SyntaxShape, Value};

use super::arguments::Arguments;
use crate::abi::{Name, SessionArea};
use crate::app::select::{AreaRequest, NameKind, RunAddress, SessionAddress, SessionRequest, parse_name};
use crate::app::{Given, Place, Result, error};

pub trait SelectionFlags {
    fn agent_arg(self) -> Self;
    fn session_flag(self) -> Self;
    fn area_flags(self) -> Self;
    fn all_flag(self) -> Self;
}

impl SelectionFlags for Signature {
    fn agent_arg(self) -> Self {
        self.optional("agent", SyntaxShape::String, "The agent. Default: the `default_agent` setting, or the only one.")
    }

    fn session_flag(self) -> Self {
        let description = "The session. Default: CORTEX_SESSION, or the current one.";
        self.named("session", SyntaxShape::String, description, Some('s'))
    }

    fn area_flags(self) -> Self {
        let shared = self.named("shared", SyntaxShape::String, "Read the sessions of this shared space.", None);
        shared.switch("archived", "Read archived sessions.", None)
    }

    fn all_flag(self) -> Self {
        self.switch("all", "Read every session: of the agent if one is named, else of all agents.", Some('a'))
    }
}

/// For a command with `area_flags`.
pub fn area_request(args: &Arguments) -> Result<AreaRequest> {
    args.at_most_one(&["shared", "archived"])?;
    Ok(match args.name("shared", NameKind::Space)? {
        Some(space) => AreaRequest::Shared(space),
        None if args.switch("archived") => AreaRequest::Archived,
        None => AreaRequest::Own,
    })
}

/// `--all`, else `--session`, else the rows piped in, else the current session.
pub fn session_request(args: &Arguments, input: PipelineData) -> Result<SessionRequest> {
    let (all, session) = (args.is_declared("all") && args.switch("all"), args.session()?);
    if all {
        args.at_most_one(&["all", "session"])?;
    }
    let reads_rows = is_rows(&input) && !all && session.is_none();
    Ok(SessionRequest {
        agent: args.agent()?,
        area: area_request(args)?,
        piped: reads_rows.then(|| input.into_iter().map(address_in).collect()).transpose()?,
        may_be_missing: false,
        all,
        session,
    })
}

/// Inside `each`, a command is given the current item unasked, so other single values are ignored.
pub fn is_rows(input: &PipelineData) -> bool {
    match input {
        PipelineData::ListStream(..) | PipelineData::Value(Value::List { .. }, _) => true,
        PipelineData::Value(value, _) => value.get_data_by_key("session").is_some(),
        _ => false,
    }
}

/// The name in a row's column, if it has one.
pub fn name_in(row: &Value, column: &str, kind: NameKind) -> Result<Option<Name>> {
    let text = row.get_data_by_key(column).and_then(|value| value.coerce_into_string().ok());
    text.map(|item| Ok(parse_name(kind, &Given { item, place: row.span().into() })?.item)).transpose()
}

pub fn is_child_row(row: &Value) -> bool {
    row.get_data_by_key("parent_session").is_some()
}

/// A run's id, or a row with a `run`.
pub fn run_address(item: &Value) -> Result<RunAddress> {
    let id = item.get_data_by_key("run").unwrap_or_else(|| item.clone()).into_string().map_err(|_| {
        let next_step = "Pipe in run ids, or the rows of runs or children with all their columns.";
        error(
            "A row that was piped in is no run and no child",
            "no `run` or `parent_session`",
            Place::Command,
            next_step,
        )
    })?;
    let run = parse_name(NameKind::Run, &Given::unplaced(id.trim().to_owned()))?;
    Ok(RunAddress { agent: name_in(item, "agent", NameKind::Agent)?.map(Given::unplaced), run })
}

pub fn address_in(row: Value) -> Result<SessionAddress> {
    let row = row.unwrap_error()?;
    let Some(session) = name_in(&row, "session", NameKind::Session)? else {
        let next_step = "Pipe in rows with `agent` and `session`, as `agent sessions` and `agent children` give.";
        return Err(error("A row that was piped in names no session", "no `session` column", row.span(), next_step));
    };
    let is_archived = row.get_data_by_key("archived").is_some_and(|archived| archived.is_true());
    let area = name_in(&row, "shared", NameKind::Space)?
        .map(SessionArea::Shared)
        .or(is_archived.then_some(SessionArea::Archived));
    Ok(SessionAddress { agent: name_in(&row, "agent", NameKind::Agent)?, area, session })
}
