//! Finds the run that `agent watch` means.

use super::request::{SessionChoice, Turn, TurnRequest};
use crate::abi::Name;
use crate::app::{Caller, Given, Place, Result, error, select};
use crate::history::{Log, Query, Session};

/// The default is the default agent's latest run in its current session.
pub struct WatchRequest {
    pub agent: Option<Given<Name>>,
    pub run: Option<Given<Name>>,
    pub turn: TurnRequest,
}

/// The run, and a turn in its session.
pub fn watched_run(caller: &dyn Caller, request: WatchRequest) -> Result<(Turn, Name)> {
    let tree = select::tree(caller)?;
    let WatchRequest { mut agent, mut run, turn } = request;
    // A run's id may stand alone.
    if run.is_none() {
        run = agent
            .take_if(|name| !tree.agent(name.item.clone()).exists() && select::run(caller, &tree, None, name).is_ok());
    }
    let Some(run) = run else {
        let turn = Turn::with_agent(caller, agent.as_ref(), turn)?;
        turn.runtime.require_watching(turn.place)?;
        let run = latest_run(&turn.stored_session()).ok_or_else(|| {
            let what = format!("`{}` has no run in session `{}`", turn.agent.name, turn.session);
            error(
                what,
                "nothing to watch",
                Place::Command,
                "`agent runs --all` lists the runs, and `agent send --detach` starts one.",
            )
        })?;
        return Ok((turn, run));
    };
    let session = select::run(caller, &tree, agent.as_ref(), &run)?;
    let agent = Given { item: session.agent, place: run.place };
    let turn =
        Turn::with_agent(caller, Some(&agent), TurnRequest { session: SessionChoice::Named(session.name), ..turn })?;
    turn.runtime.require_watching(turn.place)?;
    Ok((turn, run.item))
}

/// A session runs one at a time, so this is the one that is going, if any is.
fn latest_run(session: &Session) -> Option<Name> {
    let last_start = Query { last: Some(1), ..Query::of_kind(Log::Events, "start") };
    Name::new(&session.scan(last_start).flatten().last()?.run?).ok()
}
