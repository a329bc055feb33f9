//! The requests that a turn can make.

use std::time::Instant;

use super::detached;
use super::explain::explain;
use super::reply::Reply;
use super::request::Turn;
use crate::abi::extension::SendOptions;
use crate::abi::{Event, Name, Request, SendRequest};
use crate::app::{Caller, Place, Result};
use crate::client::ClientError;

impl Turn {
    pub fn send(&self, caller: &dyn Caller, prompt: &str) -> Result<Reply> {
        let options = SendOptions {
            approve: self.approvals.tools(),
            expects_refusals: self.approvals.list.is_some(),
            max_ms: self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()).as_millis() as u64),
            approve_all: self.approvals.all,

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
