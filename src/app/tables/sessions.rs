use std::collections::HashMap;
use std::sync::OnceLock;

use super::warnings::Warnings;
use crate::abi::{Name, SessionArea};
use crate::app::select::{self, AreaRequest, SessionRequest, SessionSelection};
use crate::app::{Caller, Given, Result};
use crate::history::{Conversation, SessionSummary};
use crate::parallel::in_batches;

/// More would not fit a menu, and each costs a look at its files. Typing more of a name brings up the others.
const MOST_COMPLETIONS: usize = 100;

pub struct SessionListing {
    pub session: Conversation,
    pub summary: SessionSummary,
    pub is_current: bool,
}

/// The sessions of one agent or of all, newest first.
pub fn sessions(
    caller: &dyn Caller,
    agent: Option<Given<Name>>,
    area: AreaRequest,
) -> Result<impl Iterator<Item = SessionListing> + Send + use<>> {
    let request = SessionRequest { agent, area, all: true, ..SessionRequest::default() };
    let selection = select::sessions(caller, &request)?;
    let mut warnings = Warnings::for_sessions(caller, &selection);
    let SessionSelection { library, sessions, .. } = selection;
    let mut current = HashMap::new();
    for Conversation { agent, area, .. } in &sessions {
        if !current.contains_key(agent) {
            current.insert(agent.clone(), select::current_session(caller, &library.tree, area, agent, None)?);
        }
    }
    let (parents, holders) =
        (library.parents(sessions.first().map_or(&SessionArea::Own, |first| &first.area)), OnceLock::new());
    let agents: Vec<Name> = current.keys().cloned().collect();
    let summaries = in_batches(sessions, 256, 16, |session| (session.clone(), session.source.summary(&session.name)));
    Ok(summaries.filter_map(move |(session, summary)| {
        let mut summary = warnings.keep(summary)??;
        summary.parent = match summary.parent {
            Some(id) => {
                Some(holders.get_or_init(|| library.holders(&agents)).get(&id).map_or(id, |ours| ours.name.clone()))
            }
            None => parents.get(&(session.agent.clone(), session.name.clone())).cloned(),
        };
        Some(SessionListing { summary, is_current: current[&session.agent].as_ref() == Some(&session.name), session })
    }))
}

/// The newest sessions whose names start with `typed`, with their titles, and children last. They are those of the
/// agent that is one of `words`, or else of all.
pub fn session_completions(caller: &dyn Caller, words: &[&str], typed: &str) -> Result<Vec<(Name, String)>> {
    let library = select::library(caller, select::tree(caller)?);
    let mut agents = library.tree.agents_with_history(&SessionArea::Own)?;
    if agents.iter().any(|agent| words.contains(&agent.as_str())) {
        agents.retain(|agent| words.contains(&agent.as_str()));
    }
    let (listed, parents) = std::thread::scope(|scope| {
        let parents = scope.spawn(|| library.parents(&SessionArea::Own));
        (library.conversations(&SessionArea::Own, &agents), parents.join().unwrap_or_default())
    });
    let mut sessions = listed?.found;
    let typed = typed.to_lowercase();
    sessions.retain(|session| session.name.to_lowercase().starts_with(&typed));
    let is_child = |session: &Conversation| parents.contains_key(&(session.agent.clone(), session.name.clone()));
    sessions.sort_by_cached_key(is_child);
    sessions.truncate(MOST_COMPLETIONS);
    let summaries = in_batches(sessions, MOST_COMPLETIONS, 16, |session| {
        Some((session.clone(), session.source.summary(&session.name).ok()??))
    });
    let mut summaries: Vec<_> = summaries.flatten().collect();
    summaries.sort_by_key(|(session, summary)| is_child(session) || summary.parent.is_some());
    let described = |(session, summary): (Conversation, SessionSummary)| {
        let title = summary.title().map(|title| crate::text::one_line(&title, 60));
        let agent = (agents.len() > 1 || title.is_none()).then(|| session.agent.to_string());
        (session.name, agent.into_iter().chain(title).collect::<Vec<_>>().join(": "))
    };
    Ok(summaries.into_iter().map(described).collect())
}
