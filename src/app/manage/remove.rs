use crate::abi::extension::Control;
use crate::abi::{Name, SessionArea};
use crate::app::host::HostLink;
use crate::app::runtime::Runtime;
use crate::app::select::SessionRequest;
use crate::app::usage::UsageStore;
use crate::app::{Caller, Given, Place, Result, error, select};
use crate::changes::{UserGit, checkout};
use crate::history::{Session, Tree};
use crate::host::store::{Definition, Root};
use crate::presets::Preset;
use crate::text::{counted, listed};

pub enum Removal {
    /// Its history stays.
    Agent,
    AgentAndHistory,
    Session(Given<Name>),
}

/// What is running there is cancelled first.
pub fn remove(caller: &dyn Caller, agent: Option<Given<Name>>, removal: Removal) -> Result<()> {
    let tree = select::tree(caller)?;
    let (root, link) = (writable_root(caller, &tree)?, HostLink::new(caller)?);
    let program = agent
        .as_ref()
        .and_then(|name| Preset::named(&tree.agent(name.item.clone()).announcement()?.preset?))
        .filter(|preset| preset.coding().is_some());
    let remove_agent = |name: &Name| {
        Definition::remove(&root, name)?;
        link.stop(Some(name.clone()), None).map(drop)
    };
    match removal {
        Removal::Agent => remove_agent(&select::agent(caller, &tree, agent.as_ref())?.name)?,
        Removal::AgentAndHistory => {
            let name = match &agent {
                // Its usage may be all that is left of it.
                Some(name) if UsageStore::knows(caller, &name.item)? => name.item.clone(),
                _ => select::agent_with_history(caller, &tree, &SessionArea::Own, agent.as_ref())?,
            };
            remove_agent(&name)?;
            root.remove_history(&name)?;
            crate::app::rows::AnswerCache::remove(caller, &name)?;
            UsageStore::purge(caller, &name)?;
        }
        Removal::Session(session) => {
            if let Some((program, agent)) = program.zip(agent.as_ref())
                && !tree.session(&SessionArea::Own, &agent.item, session.item.clone()).exists()
                && select::library(caller, tree.clone()).source(&SessionArea::Own, &agent.item).has(&session.item)
            {
                let what =
                    format!("`{}` is in {}'s own history, which `agent rm` never deletes", session.item, program.title);
                return Err(error(
                    what,
                    "nothing was removed",
                    session.place,
                    format!("Delete it in {}.", program.title),
                ));
            }
            let request = SessionRequest { agent, session: Some(session), ..SessionRequest::default() };
            let session = select::stored_session(caller, &tree, &SessionArea::Own, &request)?;
            refuse_to_lose_checkouts(caller, &root, &session)?;
            link.ask_current(&Control::RemoveSession { agent: session.agent, session: session.name }, &[])?;
        }
    }
    program.iter().for_each(|program| {
        caller.warn(&format!("{}'s own history is never deleted, and stays as it is.", program.title))
    });
    Ok(())
}

/// Deletes the sessions of piped rows. Those that only an agent's own program has are left.
pub fn remove_sessions(caller: &dyn Caller, sessions: &[(Name, Name)]) -> Result<()> {
    let tree = select::tree(caller)?;
    let (root, link) = (writable_root(caller, &tree)?, HostLink::new(caller)?);
    let (ours, others): (Vec<_>, Vec<_>) = sessions
        .iter()
        .map(|(agent, name)| tree.session(&SessionArea::Own, agent, name.clone()))
        .partition(Session::exists);
    ours.iter().try_for_each(|session| refuse_to_lose_checkouts(caller, &root, session))?;
    for Session { agent, name, .. } in ours {
        caller.check_interrupt()?;
        link.ask_current(&Control::RemoveSession { agent, session: name }, &[])?;
    }
    if !others.is_empty() {
        let (count, names) = (counted(others.len(), "session"), listed(others.iter().map(|session| &session.name)));
        caller.warn(&format!(
            "left {count} that only an agent's own history has, which is never deleted, or that was gone: {names}."
        ));
    }
    Ok(())
}

/// A parent's session takes its children's checkouts with it, and the user has not named those.
fn refuse_to_lose_checkouts(caller: &dyn Caller, root: &Root, parent: &Session) -> Result<()> {
    for (store, child) in root.checkouts(&parent.agent, &parent.name) {
        let left = checkout::leftovers(&store, &UserGit::find(&caller.exported_env()?)?, &child)?;
        if left.are_kept_for_good() {
            let what = format!("The checkout of its child `{child}` has {}", left.describe());
            let next_step = format!("Apply that first, or give it up: `agent rm {} --session {child}`.", store.agent);
            return Err(error(what, "nothing was removed", Place::Command, next_step));
        }
    }
    Ok(())
}

/// Stops one agent, or all of them and the host. It gives how many runs and children were cancelled.
pub fn stop(caller: &dyn Caller, agent: Option<Given<Name>>) -> Result<usize> {
    let tree = select::tree(caller)?;
    writable_root(caller, &tree)?;
    let agent = agent.map(|name| select::existing_agent(caller, &tree, &name)).transpose()?;
    HostLink::new(caller)?.stop(agent.map(|agent| agent.name), None)
}

/// The local root, for a command that changes it.
pub fn writable_root(caller: &dyn Caller, tree: &Tree) -> Result<Root> {
    if Runtime::of_tree(caller, tree) == Runtime::CortexFs {
        let what = format!("{} is a CortexFS tree, which this command never changes", tree.layout.root.display());
        let next_step = format!("Select the local root first: $env.CTX_ROOT = {:?}", select::local_root(caller)?);
        return Err(error(what, "needs the local host", Place::Command, next_step));
    }
    let root = Root::new(tree.layout.root.clone());
    root.check_format()?;
    Ok(root)
}
