use crate::abi::Name;
use crate::abi::extension::Env;
use crate::app::{Caller, Result, select};
use crate::history::Agent;
use crate::host::NETWORK_VARIABLES;
use crate::host::store::{BackendSettings, Definition, Root};

/// The variables that a hosted agent's back end needs from the caller's shell.
pub fn send_env(caller: &dyn Caller, agent: &Agent) -> Result<Env> {
    env_for(caller, &Root::new(select::tree(caller)?.layout.root), &agent.name)
}

pub fn env_for(caller: &dyn Caller, root: &Root, agent: &Name) -> Result<Env> {
    let definition = Definition::load(root, agent)?;
    let mut env = caller.exported_env()?;
    if let BackendSettings::Chat(chat) = definition.backend {
        env.retain(|name, _| {
            NETWORK_VARIABLES.contains(&name.as_str())
                || crate::debug_log::VARIABLES.contains(&name.as_str())
                || name == "OLLAMA_HOST"
                || chat.variables().any(|own| own == name)
        });
        chat.credentials(&env)?;
    }
    Ok(env)
}
