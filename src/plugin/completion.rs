use nu_plugin::EngineInterface;
use nu_protocol::DynamicSuggestion;
use nu_protocol::ast::Call;

use super::arguments::Arguments;
use super::shell::Shell;
use crate::abi::{Name, Shelf};
use crate::app::select;

/// The names that an argument can take. `None` leaves it to Nushell.
pub fn suggest(engine: &EngineInterface, argument: &str, call: &Call) -> Option<Vec<DynamicSuggestion>> {
    let suggestion =
        |name: &Name, description| DynamicSuggestion { value: name.to_string(), description, ..Default::default() };
    let shell = Shell::new(engine, Arguments::none(call.head));
    match argument {
        "agent" | "parent" => {
            let agents = select::tree(&shell).ok()?.agents().ok()?;
            Some(agents.iter().map(|agent| suggestion(&agent.name, None)).collect())
        }
        "session" => {
            let tree = select::tree(&shell).ok()?;
            let mut agents = tree.agents_with_history(&Shelf::Own).ok()?;
            let typed = call.positional_iter().next().and_then(|argument| argument.as_string());
            if agents.iter().any(|agent| Some(agent.as_str()) == typed.as_deref()) {
                agents.retain(|agent| Some(agent.as_str()) == typed.as_deref());
            }
            let sessions = tree.sessions(&Shelf::Own, &agents).ok()?;
            Some(sessions.iter().map(|session| suggestion(&session.name, Some(session.agent.to_string()))).collect())
        }
        _ => None,
    }
}
