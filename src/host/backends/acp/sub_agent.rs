use super::call::AcpCall;
use crate::abi::{Scope, file};
use crate::host::fault::Result;
use crate::host::store::{Ending, Opening, StoredChild, StoredSession};
use crate::host::text::fresh_child_name;
use crate::host::turn::HostTurn;

/// A task that the agent handed to one of its own sub-agents, recorded as a child of the session.
pub struct SubAgent {
    child: StoredChild,
    session: StoredSession,
}

impl SubAgent {
    pub fn is_started_by(call: &AcpCall) -> bool {
        call.common().subagent_type.is_some()
    }

    pub fn start(turn: &HostTurn, call: &AcpCall) -> Result<Option<Self>> {
        let Some(parent) = turn.session() else { return Ok(None) };
        let name = fresh_child_name();
        let input = call.common().prompt.as_deref().or(call.title()).unwrap_or_default().to_owned();
        let opening = Opening::new(name.clone(), input, turn.run.opening.cwd.clone());
        let (child, session) = (parent.child(&name), turn.root.session(&parent.agent, &name));
        session.create(&turn.definition.model, Scope::Private, &opening.cwd)?;
        child.create(&parent.agent, &name, &opening.input, &[(file::PARENT_RUN, Some(turn.run.id()))])?;
        child.start()?;
        session.begin(&opening)?;
        Ok(Some(Self { child, session }))
    }

    pub fn finish(self, ending: Ending, answer: &str) -> Result<()> {
        let answer = if ending == Ending::Ok { answer } else { "" };
        let ending = self.session.finish(&self.session.name, answer, answer, ending);
        self.child.finish(&ending, answer, None)
    }
}
