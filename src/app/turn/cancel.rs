use super::explain::explain;
use crate::abi::{Name, Shelf};
use crate::app::runtime::{CancelError, Cancelled, Runtime};
use crate::app::{Caller, Given, Result, error, select};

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
    let session = select::session(caller, &tree, &Shelf::Own, &agent.name, request.session.as_ref())?;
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
