//! The models and slash commands that a chat's agent offers, and completion from them.

use std::sync::{Arc, OnceLock};

use super::line::own_commands;

use crate::abi::extension::{AgentOption, MODEL, Offer, spelled};
use crate::app::turn::Turn;
use crate::app::{Result, manage, tables};
use crate::terminal::Tty;

/// Asked for when first needed, since that may start the agent.
#[derive(Clone)]
pub struct LazyOffer {
    caller: Arc<dyn Tty>,
    turn: Turn,
    known: Arc<OnceLock<Offer>>,
}

impl LazyOffer {
    pub fn new(caller: &dyn Tty, turn: &Turn) -> Self {
        Self { caller: caller.share_tty(), turn: turn.clone(), known: Arc::default() }
    }

    pub fn get(&self) -> Result<&Offer> {
        if let Some(offer) = self.known.get() {
            return Ok(offer);
        }
        let offer = match self.turn.runtime.has_extension() {
            true => manage::offer(&*self.caller, &self.turn.agent, &self.turn.cwd)?,
            false => Offer::default(),
        };
        Ok(self.known.get_or_init(|| offer))
    }

    pub fn models(&self) -> Result<Option<&AgentOption>> {
        Ok(self.get()?.options.iter().find(|option| option.option == MODEL))
    }

    pub fn has_command(&self, name: &str) -> Result<bool> {
        Ok(self.get()?.commands.iter().any(|command| command.name == name))
    }

    /// The whole lines that `typed` may become.
    pub fn completions(&self, typed: &str) -> Vec<String> {
        let Some(rest) = typed.strip_prefix('/') else { return Vec::new() };
        let mut lines: Vec<String> = match rest.split_once(' ') {
            None => {
                let agents =
                    self.get().into_iter().flat_map(|offer| &offer.commands).map(|command| command.name.as_str());
                own_commands()
                    .map(str::to_owned)
                    .chain(agents.map(str::to_owned))
                    .map(|name| format!("/{name}"))
                    .collect()
            }
            Some((MODEL, _)) => {
                let models = self.models().ok().flatten().into_iter().flat_map(|models| &models.choices);
                models.map(|model| format!("/model {}", spelled(model))).collect()
            }
            Some(("session", start)) => {
                let sessions = tables::session_completions(&*self.caller, &[&self.turn.agent.name], start);
                sessions.unwrap_or_default().iter().map(|(name, _)| format!("/session {name}")).collect()
            }
            Some(_) => Vec::new(),
        };
        lines.retain(|line| line.starts_with(typed));
        lines.sort();
        lines.dedup();
        lines
    }
}
