//! Messages for a run that is going. One that the agent does not take becomes the next turn.

use std::time::Duration;

use super::request::Turn;
use crate::abi::{Event, Name, Request};
use crate::app::{Caller, Place, Result};
use crate::client::{Connection, Step};

/// The host answers at the latest when the run ends.
const LAST_WAIT: Duration = Duration::from_secs(5);
const GLANCE: Duration = Duration::from_millis(1);

#[derive(Default)]
pub struct Steering {
    /// With no connection, a message could not be offered.
    offered: Vec<(String, Option<Connection>)>,
    queued: Vec<String>,
}

impl Steering {
    pub fn offer(&mut self, turn: &Turn, run: Option<Name>, message: String) {
        let request =
            run.filter(|_| turn.runtime.has_extension()).map(|id| Request::Steer { id, input: message.clone() });
        self.offered.push((
            message,
            request.and_then(|request| Connection::open(&turn.agent.socket, request.encode().ok()?).ok()),
        ));
    }

    /// Gives the messages that have just been queued.
    pub fn poll(&mut self) -> &[String] {
        self.settle(GLANCE)
    }

    fn settle(&mut self, wait: Duration) -> &[String] {
        let known = self.queued.len();
        self.offered.retain_mut(|(message, connection)| {
            match connection.as_mut().map(|connection| connection.next(wait)) {
                Some(Ok(Step::Idle)) if wait == GLANCE => return true,
                Some(Ok(Step::Frame(frame))) if matches!(frame.event, Event::Start { .. }) => {}
                _ => self.queued.push(std::mem::take(message)),
            }
            false
        });
        &self.queued[known..]
    }

    /// Once the run has ended, all that it did not take.
    pub fn left_over(&mut self) -> Option<String> {
        self.settle(LAST_WAIT);
        Some(std::mem::take(&mut self.queued).join("\n\n")).filter(|text| !text.is_empty())
    }
}

impl Turn {
    /// The run that is going in the session.
    pub fn run_to_steer(&self, caller: &dyn Caller, place: Place) -> Result<Option<Name>> {
        self.runtime.require_extension("a message into a run", place)?;
        self.runtime.wake(caller)?;
        Ok(self.stored_session().open_runs().into_iter().next())
    }

    /// Gives the id of the run that has the message.
    pub fn steer(self, caller: &dyn Caller, run: Name, message: &str, place: Place) -> Result<Option<String>> {
        let mut steering = Steering::default();
        steering.offer(
            &self,
            Some(run.clone()).filter(|_| self.options.images.is_empty() && !self.options.must_query),
            message.to_owned(),
        );
        while steering.poll().is_empty() && !steering.offered.is_empty() {
            caller.pause(super::TICK);
            caller.check_interrupt()?;
        }
        if steering.queued.is_empty() {
            return Ok(Some(run.to_string()));
        }
        caller.warn(&format!("{} can't be steered now, so that is queued as its next turn.", self.agent.name));
        self.detach(caller, message, place)
    }
}
