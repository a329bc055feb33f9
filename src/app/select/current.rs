//! The session that a command means when it names none.

use std::path::Path;

use super::agents::{NameKind, library, parse_name};
use crate::abi::{Name, SessionArea};
use crate::app::{Caller, Given, Place, Result, error};
use crate::history::{Agent, Conversation, Library, Session, Source, Tree};
use crate::project::{first_session_of, project_root};

/// The session that was asked for, else `CORTEX_SESSION`.
pub fn chosen_session(caller: &dyn Caller, asked: Option<&Given<Name>>) -> Result<Option<Name>> {
    if let Some(name) = asked {
        return Ok(Some(name.item.clone()));
    }
    let Some(variable) = caller.env_string("CORTEX_SESSION")? else { return Ok(None) };
    let name = parse_name(NameKind::Session, &Given::unplaced(variable))
        .map_err(|error| error.with_next_step("Correct or unset $env.CORTEX_SESSION."))?;
    Ok(Some(name.item))
}

fn is_per_project(tree: &Tree, area: &SessionArea, agent: &Name) -> bool {
    *area == SessionArea::Own && tree.agent(agent.clone()).announcement().is_some_and(|own| own.per_project)
}

/// The agent's current session for work in `cwd`, or in the shell's directory. It need not exist.
pub fn current_session(
    caller: &dyn Caller,
    tree: &Tree,
    area: &SessionArea,
    agent: &Name,
    cwd: Option<&Path>,
) -> Result<Option<Name>> {
    let of_shell = |cwd| tree.shell_session(agent, &caller.identity().filter(|_| *area == SessionArea::Own)?, cwd);
    if !is_per_project(tree, area, agent) {
        return Ok(of_shell(None).or_else(|| tree.current_session(area, agent)));
    }
    let cwd = cwd.map_or_else(|| caller.cwd(), |cwd| Ok(cwd.to_owned()))?;
    let used = of_shell(Some(&cwd)).or_else(|| tree.project_session(agent, &cwd));
    Ok(Some(used.unwrap_or_else(|| first_session_of(&cwd))))
}

/// The chosen session, else the agent's current one, else `default`. It need not exist.
pub fn session(
    caller: &dyn Caller,
    tree: &Tree,
    area: &SessionArea,
    agent: &Name,
    asked: Option<&Given<Name>>,
) -> Result<Session> {
    session_in(caller, tree, area, agent, asked, None)
}

pub fn session_in(
    caller: &dyn Caller,
    tree: &Tree,
    area: &SessionArea,
    agent: &Name,
    asked: Option<&Given<Name>>,
    cwd: Option<&Path>,
) -> Result<Session> {
    let name = match chosen_session(caller, asked)? {
        Some(name) => name,
        None => current_session(caller, tree, area, agent, cwd)?.unwrap_or_else(Name::default_session),
    };
    Ok(tree.session(area, agent, name))
}

/// What to read for an agent with no current session: the project's newest, else the newest.
pub fn newest(
    caller: &dyn Caller,
    library: &Library,
    area: &SessionArea,
    agent: &Name,
) -> Result<Option<Conversation>> {
    // An agent with one index has no current session only before its first send.
    if *area == SessionArea::Own
        && !is_per_project(&library.tree, area, agent)
        && library.program(area, agent).is_none()
    {
        return Ok(None);
    }
    let listed = library.conversations(area, std::slice::from_ref(agent))?;
    listed.problems.iter().for_each(|problem| caller.warn(&format!("warning: {problem}.")));
    let (project, children) = (project_root(&caller.cwd()?), library.parents(area));
    let mut newest = None;
    for session in
        listed.found.into_iter().filter(|session| !children.contains_key(&(agent.clone(), session.name.clone())))
    {
        match session.source.summary(&session.name) {
            Ok(Some(summary)) if summary.parent.is_some() => {}
            Ok(Some(summary)) if summary.cwd.as_ref().is_some_and(|cwd| project_root(Path::new(cwd)) == project) => {
                return Ok(Some(session));
            }
            // Reading one that has a problem says what that is.
            Ok(Some(_)) | Err(_) => newest = newest.or(Some(session)),
            Ok(None) => {}
        }
    }
    Ok(newest)
}

/// For a session that the agent's own program began, the directory in which it goes on.
pub fn resumable(caller: &dyn Caller, tree: &Tree, agent: &Agent, name: &Name) -> Result<Option<String>> {
    if agent.announcement().is_none_or(|own| own.preset.is_none()) {
        return Ok(None);
    }
    let ours = tree.session(&SessionArea::Own, &agent.name, name.clone());
    let ids = ours.agent_ids();
    // That folder may be left from a try that the agent refused.
    if !ids.is_empty() || *name == first_session_of(&caller.cwd()?) {
        return Ok(ids.into_iter().find(|(cwd, id)| id == name && cwd.starts_with('/')).map(|(cwd, _)| cwd));
    }
    let program = library(caller, tree.clone()).program(&SessionArea::Own, &agent.name);
    let Some(summary) = program.map(|program| program.summary(name)).transpose()?.flatten() else { return Ok(None) };
    if let Some(parent) = summary.parent {
        let next_step = format!("Go on with the session that started it: --session {parent}");
        return Err(error(format!("`{name}` is the session of a sub-agent"), "can't go on", Place::Command, next_step));
    }
    summary.cwd.map_or_else(|| Ok(caller.cwd()?.to_string_lossy().into_owned()), Ok).map(Some)
}
