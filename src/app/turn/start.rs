//! The requests that a turn can make.

use std::time::Instant;

use super::approvals::Approvals;
use super::detached;
use super::explain::explain;
use super::reply::Reply;
use super::request::{SessionChoice, Turn, TurnRequest};
use crate::abi::extension::{Access, SendOptions};
use crate::abi::{Event, Name, Request, SendRequest, SessionArea};
use crate::app::runtime::{CancelError, Cancelled, Runtime};
use crate::app::{Caller, Given, Place, Result, error, select};
use crate::client::ClientError;
use crate::history::{Log, Query, Session};
use crate::shape::{Shape, Typed};

impl Turn {
    pub fn send(&self, caller: &dyn Caller, prompt: &str) -> Result<Reply> {
        let options = SendOptions {
            approve: self.approvals.tools(),
            expects_refusals: self.approvals.list.is_some(),
            max_ms: self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()).as_millis() as u64),
            approve_all: self.approvals.all,
            takes_questions: true,

            ..self.options.clone()
        };
        let request = SendRequest {
            id: Name::fresh_run(),
            session: self.session.clone(),
            scope: self.scope,
            cwd: Some(self.cwd.clone()),
            input: prompt.to_owned(),
            ext: self.runtime.prepare(caller, &self.agent, options)?,
        };
        Reply::start(caller, self, Request::Send(Box::new(request)))
    }

    /// Replays the session's stored events.
    pub fn resume(&self, caller: &dyn Caller, after: Option<Name>) -> Result<Reply> {
        self.runtime.wake(caller)?;
        Reply::start(caller, self, Request::Resume { session: self.session.clone(), after })
    }

    /// Follows a run from its start, without making it ours to cancel.
    pub fn watch(&self, caller: &dyn Caller, run: Name) -> Result<Reply> {
        self.runtime.wake(caller)?;
        Reply::start(caller, self, Request::Watch { id: run })
    }

    /// Starts a run and leaves it going. It gives the run's id. `place` is where that was asked for.
    pub fn detach(mut self, caller: &dyn Caller, prompt: &str, place: Place) -> Result<Option<String>> {
        self.runtime.check_detach(self.scope, place)?;
        self.options.detach = true;
        let mut reply = self.send(caller, prompt)?;
        while let Some(frame) = reply.next_frame(&mut crate::app::sink::Unattended)? {
            if let (Event::Start { .. }, run) = (&frame.event, frame.run()) {
                reply.leave_running();
                return Ok(run.inspect(|run| _ = detached::note(caller, &self, run)));
            }
        }
        Err(explain(ClientError::Unfinished, &self.agent, self.place))
    }
}

/// Asks for a value of this shape, and gives a reply that misses it one chance to be corrected.
pub fn ask_typed(caller: &dyn Caller, mut turn: Turn, shape: &Given<Shape>, task: &str) -> Result<Typed> {
    let Given { item: shape, place } = shape;
    turn.options.schema = shape.schema();
    let mut first = turn.send(caller, &shape.prompt(task))?;
    let reply = first.collect()?;
    let mismatch = match shape.read(reply) {
        Ok(value) => return Ok(value),
        Err(mismatch) => mismatch,
    };
    // The work was done in the first turn, and must not be done twice.
    turn.approvals = Approvals::default();
    turn.options.images.clear();
    turn.options.access = Access::TextOnly;
    let mut repair = turn.send(caller, &shape.repair_prompt(task, reply, &mismatch))?;
    shape.read(repair.collect()?).map_err(|mismatch| {
        let next_step =
            "It was asked twice. Try a simpler type or a clearer prompt, or leave out --as to see the text.";
        error(format!("The reply does not fit: {mismatch}"), "this type", *place, next_step)
    })
}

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

/// The one that is going, or else the last.
fn latest_run(session: &Session) -> Option<Name> {
    let last_start = Query { last: Some(1), ..Query::of_kind(Log::Events, "start") };
    session.open_runs().pop().or_else(|| Name::new(&session.scan(last_start).flatten().last()?.run?).ok())
}

/// The default is whatever the default agent is doing in its current session.
#[derive(Clone, Default)]
pub struct CancelRequest {
    pub agent: Option<Given<Name>>,
    pub session: Option<Given<Name>>,
    pub run: Option<Given<Name>>,
}

/// With nothing running, it says so and gives `None`.
pub fn cancel(caller: &dyn Caller, request: &CancelRequest) -> Result<Option<Cancelled>> {
    let tree = select::tree(caller)?;
    let agent = select::agent(caller, &tree, request.agent.as_ref())?;
    let session = select::session(caller, &tree, &SessionArea::Own, &agent.name, request.session.as_ref())?;
    let asked = request.run.as_ref().map(|run| &run.item);
    let cancelled = Runtime::of(&agent).cancel(&tree, &agent, &session, asked).map_err(|problem| match problem {
        CancelError::Client(problem) => explain(problem, &agent, Given::place_of(request.agent.as_ref())),
        CancelError::Unsafe { run, reason } => {
            let next_step = "Press Ctrl-C where the run was sent, which disconnects it, or wait for it to end.";
            let place = Given::place_of(request.run.as_ref());
            error(format!("Can't cancel `{run}`: {reason}"), "nothing was sent", place, next_step)
        }
    })?;
    if cancelled.is_none() {
        let which = asked.map_or(format!("in session `{}`", session.name), |run| format!("as `{run}`"));
        caller.warn(&format!("`{}` has nothing running {which}, so nothing was cancelled.", agent.name));
    }
    Ok(cancelled)
}
