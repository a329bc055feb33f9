//! The user's closures in children's directories: a setup before they start, and a check once they have ended.

use super::address::ChildRef;
use crate::abi::extension::{Batch, Control, Env};
use crate::abi::{Name, State, file};
use crate::app::host::{HostLink, env_for};
use crate::app::turn::{Until, until};
use crate::app::{Caller, Result, error};
use crate::changes::{ChangeStore, UserGit, checkout};
use crate::failure::Record;
use crate::text::one_line;

/// Makes the checkouts of a spawn, and runs `setup` in each.
pub fn set_up(caller: &dyn Caller, store: &ChangeStore, batch: &Batch, env: &Env, setup: &Until) -> Result<()> {
    checkout::freeze(store, env, batch.cwd.as_ref(), &batch.id)?;
    let mut progress = caller.progress();
    for (child, number) in batch.children().zip(0..) {
        progress.show(number, batch.count, &format!("checkouts of {} set up", batch.agent));
        let cwd = checkout::create(store, env, &batch.id, &child)?;
        if let Some(failure) = run_for(caller, store, &child, &cwd.to_string_lossy(), setup)? {
            let what = format!("The setup failed in a checkout: {}", one_line(&until::cause(&failure), 300));
            let next_step = format!(
                "A checkout has no ignored files, but for those that .worktreeinclude lists.\n{}",
                failure.excerpt
            );
            return Err(error(what, "nothing was started", setup.place, next_step.trim_end()));
        }
    }
    Ok(())
}

fn run_for(caller: &dyn Caller, store: &ChangeStore, child: &Name, cwd: &str, check: &Until) -> Result<Option<Record>> {
    let run = || Ok(check.failure_in(caller, Some(cwd))?.map(|(record, _)| record));
    if checkout::cwd(store, child).is_none() {
        return run();
    }
    checkout::without_credit(store, &UserGit::find(&caller.exported_env()?)?, child, run)?
}

/// Checks a child that has ended for the `tried`th time. `None` means that it was sent back to work.
pub fn check(caller: &dyn Caller, reference: &ChildRef, until: &Until, tried: usize) -> Result<Option<bool>> {
    let (child, link) = (reference.read()?, HostLink::new(caller)?);
    let place = child.own_session().zip(child.control(file::CWD)).filter(|(_, cwd)| std::path::Path::new(cwd).is_dir());
    let Some(((agent, _), cwd)) = place.filter(|_| child.status.as_deref() == Some(State::Done.as_str())) else {
        return Ok(Some(false));
    };
    let Some(failure) = run_for(caller, &link.root.changes(&agent), &child.name, &cwd, until)? else {
        return Ok(Some(true));
    };
    let (cause, is_last) = (one_line(&until::cause(&failure), 200), tried >= until.tries);
    caller.warn(&format!("{agent}'s {} fails check {tried} of {}: {cause}", child.name, until.tries));
    if is_last {
        return Ok(Some(false));
    }
    let request = Control::Retry {
        parent_agent: reference.parent.agent.clone(),
        parent_session: reference.parent.name.clone(),
        names: vec![child.name],
        approve: None,
        approve_all: false,
        follow_up: Some(until::follow_up(&failure)),
        env: env_for(caller, &link.root, &agent)?,
    };
    link.ask_current(&request, &[]).map(|_| None)
}
