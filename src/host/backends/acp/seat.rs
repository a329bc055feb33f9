//! Finds the process and the session that a run takes place in.

use std::rc::Rc;

use super::worker::AcpWorker;
use crate::abi::extension::Access;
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
    pub async fn passing(worker: Rc<AcpWorker>, title: &str) -> Result<Self> {
        Ok(Self { session: worker.new_session(title).await?, worker, is_passing: true, recap: String::new() })
    }

    /// The run's session in the worker's directory: open already, reloaded, or new.
    pub async fn of(worker: Rc<AcpWorker>, turn: &HostTurn) -> Result<Self> {
        let stored = match (turn.session(), turn.options.access) {
            (Some(stored), Access::Full) => stored,
            // The agent's own session has all its tools, so advice never takes place there.
            (Some(stored), Access::Reading) => {
                return Ok(Self { recap: recap_of(stored), ..Self::passing(worker, &title(turn)).await? });
            }
            _ => return Self::passing(worker, &title(turn)).await,
        };
        let session = match stored.acp_sessions().get(&worker.place.cwd).or(turn.options.resume.as_ref()) {
            None => worker.new_session(&title(turn)).await?,
            Some(id) => match worker.reopen(id).await? {
                Ok(()) => id.clone(),
                Err(reason) if turn.options.resume.as_ref() == Some(id) => {
                    return Err(Fault::new("ENOENT", format!("the agent can't go on with session {id}: {reason}"))
                        .help("`agent show` piped into `agent send --new` gives a new session its text."));
                }
                Err(_) => return Self::in_place_of_lost(worker, turn).await,
            },
        };
        stored.set_acp_session(&worker.place.cwd, &session)?;
        Ok(Self { worker, session, is_passing: false, recap: as_earlier_turns(stored.unheard()) })
    }

    /// A new session, for one that the agent can't reload.
    pub async fn in_place_of_lost(worker: Rc<AcpWorker>, turn: &HostTurn) -> Result<Self> {
        let session = worker.new_session(&title(turn)).await?;
        turn.notice("The agent could not reload this session, and was given its latest turns as text.")?;
        turn.session().map_or(Ok(()), |stored| stored.set_acp_session(&worker.place.cwd, &session))?;
        Ok(Self { worker, session, is_passing: false, recap: turn.session().map(recap_of).unwrap_or_default() })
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
    as_earlier_turns(turns)
}

fn title(turn: &HostTurn) -> String {
    crate::text::one_line(turn.input().lines().find(|line| !line.trim().is_empty()).unwrap_or("Untitled"), 80)
}

fn as_earlier_turns(turns: String) -> String {
    if turns.is_empty() { turns } else { format!("<earlier_turns>\n{turns}</earlier_turns>\n\n") }
}
