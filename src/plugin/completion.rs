use nu_plugin::EngineInterface;
use nu_protocol::DynamicSuggestion;
use nu_protocol::ast::Call;

use super::arguments::Arguments;
use super::shell::Shell;
use crate::abi::Name;
use crate::app::{select, tables};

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
            let agent = call.positional_iter().next().and_then(|argument| argument.as_string());
            let flag = call.named_iter().find(|(name, ..)| name.item == "session");
            let typed = flag.and_then(|(.., value)| value.as_ref()?.as_string()).unwrap_or_default();
            // Nushell has added a character at the cursor, to have something to parse.
            let typed = typed.strip_suffix('a').unwrap_or(&typed);
            let sessions = tables::session_completions(&shell, agent.as_deref().as_slice(), typed).ok()?;
            Some(sessions.into_iter().map(|(name, title)| suggestion(&name, Some(title))).collect())
        }
        _ => None,
    }
}
