//! The tool calls of one run, from their pieces to one `tool_call` and one result each.

use std::path::Path;

use super::call::AcpCall;
use super::protocol::updates::{CallUpdate, Progress};
use crate::abi::{Event, Name, Scope, ToolCall, ToolResult, file};
use crate::host::fault::{Fault, Result};
use crate::host::store::{Ending, Opening, StoredChild, StoredSession};
use crate::host::turn::HostTurn;
use crate::host::wire::{clip, fresh_child_name};

#[derive(Default)]
pub struct CallLedger {
    calls: Vec<TrackedCall>,
}

#[derive(Default)]
pub struct TrackedCall {
    pub id: String,
    /// Some agents ask permission under another id than the call's.
    alias: Option<String>,
    pub call: AcpCall,
    /// Set once the call is on record, and the same from then on.
    name: Option<String>,
    was_asked: bool,
    was_reported: bool,
    has_result: bool,
    is_delegating: bool,
    sub_agent: Option<SubAgent>,
    /// The id and text of its sub-agent's latest message.
    last_message: (Option<String>, String),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CallNews {
    Start,
    Update,
    Permission,
}

impl TrackedCall {
    /// Such a call is approved and recorded where it is made, and not from what the agent reports.
    pub fn lent_tool(&self, turn: &HostTurn) -> Option<String> {
        let lending = turn.lending.as_ref().filter(|_| self.name.is_none())?;
        let by_id = || {
            turn.definition
                .coding_preset()?
                .coding()?
                .mcp_tool_in(&self.id)?
                .strip_prefix(crate::lend::SERVER)?
                .strip_prefix('_')
        };
        self.call.lent_tool().or_else(|| by_id().map(str::to_owned)).filter(|tool| lending.has_tool(tool))
    }
}

impl CallLedger {
    pub fn call(&self, position: usize) -> &TrackedCall {
        &self.calls[position]
    }

    /// Adds what `update` says to its call, and gives that call's position.
    pub fn track(&mut self, update: CallUpdate, news: CallNews) -> usize {
        let id = update.tool_call_id.clone().unwrap_or_else(|| "call".to_owned());
        let position =
            self.with_id(&id, news).or_else(|| self.under_other_id(&update, &id, news)).unwrap_or_else(|| {
                self.calls.push(TrackedCall { id, ..TrackedCall::default() });
                self.calls.len() - 1
            });
        let tracked = &mut self.calls[position];
        if news == CallNews::Permission {
            tracked.was_asked = true
        } else {
            tracked.was_reported = true
        }
        tracked.call.merge(update);
        position
    }

    fn with_id(&self, id: &str, news: CallNews) -> Option<usize> {
        let position =
            self.calls.iter().rposition(|tracked| tracked.id == id || tracked.alias.as_deref() == Some(id))?;
        // Some models number their calls afresh at each step.
        let is_another = self.calls[position].has_result
            && match news {
                CallNews::Start => self.calls[position].was_reported,
                CallNews::Update => false,
                CallNews::Permission => true,
            };
        (!is_another).then_some(position)
    }

    fn under_other_id(&mut self, update: &CallUpdate, id: &str, news: CallNews) -> Option<usize> {
        let lacks_it = |tracked: &TrackedCall| match news {
            CallNews::Permission => !tracked.was_asked && !tracked.has_result && !tracked.is_delegating,
            _ => !tracked.was_reported,
        };
        let open: Vec<usize> = (0..self.calls.len()).filter(|position| lacks_it(&self.calls[*position])).collect();
        let described = open.iter().copied().find(|position| self.calls[*position].call.is_described_by(update));
        let only = || match open[..] {
            [only] if !self.calls[only].has_result && self.calls[only].call.may_be(update) => Some(only),
            _ => None,
        };
        let position = described.or_else(only)?;
        self.calls[position].alias = Some(id.to_owned());
        Some(position)
    }

    pub fn is_open(&self, position: usize) -> bool {
        !self.calls[position].has_result
    }

    /// Whether a sub-agent is at work, and its caller waits for it.
    pub fn is_delegating(&self) -> bool {
        self.calls.iter().any(|tracked| tracked.is_delegating && !tracked.has_result)
    }

    pub fn hear_sub_agent(&mut self, call: &str, message: Option<String>, text: &str) {
        if let Some(tracked) = self.calls.iter_mut().rfind(|tracked| tracked.id == call) {
            if tracked.last_message.0 != message {
                tracked.last_message = (message, String::new());
            }
            tracked.last_message.1 += text;
        }
    }

    /// What a sub-agent said before one of its calls is not its answer.
    pub fn forget_sub_agent_message(&mut self, call: &str) {
        self.calls
            .iter_mut()
            .filter(|tracked| tracked.id == call)
            .for_each(|tracked| tracked.last_message = Default::default());
    }

    /// Puts a call on record if it is not yet, and gives its name.
    pub fn announce(&mut self, turn: &mut HostTurn, position: usize) -> Result<String> {
        let tracked = &mut self.calls[position];
        if let Some(name) = &tracked.name {
            return Ok(name.clone());
        }
        if let Some(tool) = tracked.lent_tool(turn) {
            return turn.end_message().map(|()| tool);
        }
        let (call, name) = (&tracked.call, tracked.name.insert(tracked.call.name()));
        turn.end_message()?;
        let title = call.caption().filter(|title| title != name).map(|title| clip(&title, 1000));
        let made = ToolCall {
            id: Some(tracked.id.clone()),
            name: Some(name.clone()),
            tool: None,
            arguments: call.arguments(),
            title,
        };
        turn.record(&Event::ToolCall(made.into()))?;
        if let (Some(_), Ok(tool)) = (turn.session(), Name::new(name)) {
            turn.definition.note_tool(&turn.root, &tool, call.description())?;
        }
        tracked.is_delegating = SubAgent::is_started_by(call);
        if tracked.is_delegating {
            tracked.sub_agent = SubAgent::start(turn, call)?;
        }
        Ok(name.clone())
    }

    /// Claude Code never says that a call has begun, so those with arguments are shown once its message is whole.
    pub fn announce_waiting(&mut self, turn: &mut HostTurn) -> Result<()> {
        for position in 0..self.calls.len() {
            if self.calls[position].call.has_arguments() {
                self.announce(turn, position)?;
            }
        }
        Ok(())
    }

    /// Records the result that the agent gave.
    pub fn finish(&mut self, turn: &mut HostTurn, position: usize, exit_code: Option<i64>) -> Result<()> {
        self.announce(turn, position)?;
        let tracked = &mut self.calls[position];
        if tracked.is_delegating && tracked.call.runs_in_background() {
            let text = "The sub-agent goes on in the background. `agent children` has its result.".to_owned();
            return self.record(turn, position, ToolResult { text, ..ToolResult::default() });
        }
        let text = tracked.call.result(Path::new(&turn.run.opening.cwd));
        let failed = tracked.call.status() == Progress::Failed || exit_code.is_some_and(|code| code != 0);
        let ending = if failed { Ending::Failed(Fault::new("EIO", &text)) } else { Ending::Ok };
        let answer = Some(&tracked.last_message.1).filter(|said| !said.is_empty()).unwrap_or(&text);
        tracked.sub_agent.take().map_or(Ok(()), |sub_agent| sub_agent.finish(ending, answer))?;
        self.record(turn, position, ToolResult { text, failed, exit_code, ..ToolResult::default() })
    }

    pub fn deny(&mut self, turn: &mut HostTurn, position: usize, reason: &str) -> Result<()> {
        let text = format!("Denied: {reason}.");
        let ending = Ending::Failed(Fault::new("EACCES", &text));
        self.calls[position].sub_agent.take().map_or(Ok(()), |sub_agent| sub_agent.finish(ending, ""))?;
        self.record(turn, position, ToolResult { text, failed: true, denied: true, ..ToolResult::default() })
    }

    fn record(&mut self, turn: &mut HostTurn, position: usize, result: ToolResult) -> Result<()> {
        if self.calls[position].has_result {
            return Ok(());
        }
        let name = self.announce(turn, position)?;
        let tracked = &mut self.calls[position];
        tracked.has_result = true;
        if let Some((tool, lending)) = tracked.lent_tool(turn).zip(turn.lending.as_ref()) {
            result.failed.then(|| lending.hear_of_failure(&tool));
            return Ok(());
        }
        if tracked.was_reported {
            tracked.call = AcpCall::default();
        }
        turn.tool_result(&name, &ToolResult { call_id: Some(tracked.id.clone()), ..result })
    }

    /// Gives a result to each call that the agent left without one, and an ending to each sub-agent.
    pub fn close(&mut self, turn: &mut HostTurn, ending: &Ending) -> Result<()> {
        let closed: Vec<_> = (0..self.calls.len()).map(|position| self.close_call(turn, position, ending)).collect();
        closed.into_iter().collect()
    }

    fn close_call(&mut self, turn: &mut HostTurn, position: usize, ending: &Ending) -> Result<()> {
        let text = "The turn ended before this call did.".to_owned();
        let was_in_background = self.calls[position].has_result;
        let recorded = self.record(turn, position, ToolResult { text, failed: true, ..ToolResult::default() });
        let TrackedCall { sub_agent, last_message: (_, answer), .. } = &mut self.calls[position];
        let ending = match ending {
            Ending::Ok if !was_in_background || answer.is_empty() => {
                Ending::Failed(Fault::new("EIO", "The turn ended before this sub-agent had answered."))
            }
            other => other.clone(),
        };
        sub_agent.take().map_or(Ok(()), |sub_agent| sub_agent.finish(ending, answer)).and(recorded)
    }
}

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
