//! Finds the process and the session that a run takes place in.

use std::rc::Rc;

use super::worker::AcpWorker;
use crate::host::backends::earlier_turns::earlier_turns;
use crate::host::fault::{Fault, Result};
use crate::host::store::StoredSession;
use crate::host::turn::HostTurn;

/// How much of the conversation an agent that has lost it is told again.
const RECAP_TOKENS: usize = 8000;

pub struct Seat {
    pub worker: Rc<AcpWorker>,
    /// The agent's own id for it.
    pub session: String,
    /// No later run will use the session.
    pub is_passing: bool,
    /// The earlier turns, if the agent no longer has them.
    pub recap: String,
}

impl Seat {
    pub async fn passing(worker: Rc<AcpWorker>, denies_all: bool) -> Result<Self> {
        Ok(Self { session: worker.new_session(denies_all).await?, worker, is_passing: true, recap: String::new() })
    }

    /// The run's session in the worker's directory: open already, reloaded, or new.
    pub async fn of(worker: Rc<AcpWorker>, turn: &HostTurn) -> Result<Self> {
        let Some(stored) = turn.session() else { return Self::passing(worker, turn.options.deny_all).await };
        let mut recap = String::new();
        let session = match stored.acp_sessions().get(&worker.cwd).or(turn.options.resume.as_ref()) {
            None => worker.new_session(false).await?,
            Some(id) => match worker.reopen(id).await? {
                Ok(()) => id.clone(),
                Err(reason) if turn.options.resume.as_ref() == Some(id) => {
                    return Err(Fault::new("ENOENT", format!("the agent can't go on with session {id}: {reason}"))
                        .help("`agent show` piped into `agent send --new` gives a new session its text."));
                }
                Err(_) => {
                    let fresh = worker.new_session(false).await?;
                    turn.notice("The agent could not reload this session, and was given its latest turns as text.")?;
                    recap = recap_of(stored);
                    fresh
                }
            },
        };
        stored.set_acp_session(&worker.cwd, &session)?;
        Ok(Self { worker, session, is_passing: false, recap })
    }

    pub async fn leave(self) {
        if self.is_passing {
            self.worker.discard(&self.session).await;
        }
    }
}

fn recap_of(session: &StoredSession) -> String {
    let turns: String = earlier_turns(session, RECAP_TOKENS)
        .messages
        .iter()
        .map(|said| format!("{}: {}\n\n", said.role, said.content))
        .collect();
    if turns.is_empty() { turns } else { format!("<earlier_turns>\n{turns}</earlier_turns>\n\n") }
}
