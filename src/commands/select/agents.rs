use nu_protocol::{LabeledError, Span, Spanned};

use super::{listing, parse_name};
use crate::abi::{Name, Shelf};
use crate::commands::{Result, Shell, error};
use crate::tree::{Agent, Tree};

impl Shell {
    /// The `agent` argument, else the default agent. It must exist.
    pub fn agent(&self, tree: &Tree) -> Result<Agent> {
        self.existing_agent(tree, self.agent_name(tree)?, self.span_of("agent"))
    }

    pub fn existing_agent(&self, tree: &Tree, name: Name, span: Span) -> Result<Agent> {
        let agent = tree.agent(name);
        if agent.exists() { Ok(agent) } else { Err(self.not_one_agent(tree, Some(&agent.name), span)) }
    }

    /// As `agent`, but one that was removed and left its history will do.
    pub fn agent_with_history(&self, tree: &Tree, shelf: &Shelf) -> Result<Name> {
        let name = self.agent_name(tree)?;
        if tree.sessions_folder(shelf, &name).is_dir() {
            return Ok(name);
        }
        Ok(self.existing_agent(tree, name, self.span_of("agent"))?.name)
    }

    fn agent_name(&self, tree: &Tree) -> Result<Name> {
        self.default_agent_name(tree)?.ok_or_else(|| self.not_one_agent(tree, None, self.head))
    }

    /// The `agent` argument, else the `default_agent` setting, else the only agent.
    pub fn default_agent_name(&self, tree: &Tree) -> Result<Option<Name>> {
        if let Some(name) = self.name_arg("agent", "agent")? {
            return Ok(Some(name));
        }
        if let Some(item) = self.setting("default_agent")? {
            let from_setting =
                |error: LabeledError| error.with_help("Correct $env.config.plugins.agent.default_agent.");
            return parse_name("agent", &Spanned { item, span: self.head }).map(Some).map_err(from_setting);
        }
        let mut agents = tree.agents().map_err(|problem| self.tree_error(problem))?;
        Ok(agents.pop().filter(|_| agents.is_empty()).map(|agent| agent.name))
    }

    fn not_one_agent(&self, tree: &Tree, asked: Option<&Name>, span: Span) -> LabeledError {
        let known: Vec<Name> = match tree.agents() {
            Ok(agents) => agents.into_iter().map(|agent| agent.name).collect(),
            Err(problem) => return self.tree_error(problem),
        };
        let is_local = self.is_local(&tree.layout);
        if !is_local && !tree.layout.root.is_dir() {
            return self.no_root(tree);
        }
        let next_step = match (known.is_empty(), is_local) {
            (true, true) => "Add one: `agent add coder --acp [gemini --acp]`, or see `help agent add`.".to_owned(),
            (true, false) => format!("{} has no agents. Check $env.CTX_ROOT.", tree.layout.root.display()),
            _ if asked.is_some() => format!("The agents are: {}.", listing(&known)),
            _ => format!("Name one of {}, or set $env.config.plugins.agent.default_agent.", listing(&known)),
        };
        match asked {
            Some(name) => error(format!("Unknown agent `{name}`"), "no such agent", span, next_step),
            None if known.is_empty() => error("There are no agents", "needs one", span, next_step),
            None => error(format!("Which agent? There are {}", listing(&known)), "no agent is named", span, next_step),
        }
    }
}
