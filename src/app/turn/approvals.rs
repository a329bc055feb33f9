//! How an agent's requests are to be answered: ahead, by a rule, or by asking.

use std::path::Path;
use std::sync::Arc;

use super::grants::GrantMemory;
use crate::abi::Name;
use crate::abi::extension::{Env, TOOL_KINDS};
use crate::app::{Caller, Error, Given, Place, Result, error};

use crate::failure::nearest;
use crate::host::Fault;
use crate::host::store::{Definition, Root};
use crate::presets::trust;

/// What the agents' own programs call the kinds of tool.
const OWN_NAMES: [(&str, &str); 5] = [
    ("execute", "bash shell run exec command terminal run_shell_command exec_command"),
    ("edit", "write multiedit patch apply_patch write_file replace"),
    ("read", "read_file view"),
    ("search", "grep glob"),
    ("fetch", "webfetch web_fetch"),
];

/// The kind of a tool, by its name in any agent.
pub fn kind_of(tool: &str) -> Option<&'static str> {
    let is_it = |name: &str| name.eq_ignore_ascii_case(tool);
    OWN_NAMES.iter().find(|(kind, names)| is_it(kind) || names.split(' ').any(is_it)).map(|(kind, _)| *kind)
}

/// How requests are answered. The default denies them all.
#[derive(Clone, Default)]
pub struct Approvals {
    /// The tools that are allowed. With a list, even an empty one, a refusal is no failure.
    pub list: Option<Given<Vec<String>>>,
    pub all: bool,
    /// The project's own settings for the agent are trusted, as they are now.
    pub trusts: bool,
    /// Ask about the others, if there is a terminal.
    pub ask: bool,
    /// The names of the commands that are lent.
    pub lent: Vec<String>,
    /// Has its say before the user is asked.
    pub rule: Option<Arc<dyn ApprovalRule>>,
    pub memory: GrantMemory,
}

impl Approvals {
    pub fn tools(&self) -> Vec<String> {
        self.list.iter().flat_map(|list| list.item.clone()).collect()
    }

    pub fn allows(&self, tool: &str) -> bool {
        self.all || self.tools().iter().any(|allowed| allowed == tool)
    }

    /// Refuses a name that no request of this agent could have, as it would allow nothing.
    pub fn checked_for(mut self, root: &Root, agent: &Name) -> Result<Self> {
        let is_coding = || Definition::load(root, agent).is_ok_and(|own| own.is_acp());
        let Some(Given { item: names, place }) = self.list.as_mut().filter(|_| is_coding()) else { return Ok(self) };
        let kinds = TOOL_KINDS.map(|(kind, _)| kind);
        for name in
            names.iter_mut().filter(|name| !Name::new(name).is_ok_and(|name| root.tools(agent).join(name).exists()))
        {
            if self.lent.contains(name) {
                continue;
            }
            let lower = name.to_lowercase();
            if kinds.contains(&&*lower) {
                *name = lower;
                continue;
            }

            let meant = match Name::new(name) {
                Ok(_) => kind_of(name).or_else(|| nearest(&lower, kinds)).map(str::to_owned),
                Err(_) => Some(lower.replace(',', " ").split_whitespace().collect::<Vec<_>>().join(" ")),
            };
            if let Some(meant) = meant {
                let next_step =
                    format!("Did you mean `--approve [{meant}]`? The kinds of tool are {}.", kinds.join(", "));
                return Err(error(format!("`{agent}` has no tool `{name}`"), "nothing was sent", *place, next_step));
            }
        }
        Ok(self)
    }

    /// Has the user trust what the project around `cwd` would make a coding agent start or allow.
    pub fn settle_trust(
        &self,
        caller: &dyn Caller,
        root: &Root,
        agent: &Name,
        (session, cwd): (&Name, &Path),
        env: &Env,
    ) -> Result<()> {
        let definition = Definition::load(root, agent)?;
        if self.all && !self.trusts || !definition.is_acp() {
            return Ok(());
        }
        let findings = root.untrusted(&definition, session, cwd, env);
        if findings.is_empty() {
            return Ok(());
        }
        let question = || {
            format!(
                "This project has settings that make {agent} start programs or act unasked:\n{}Trust them?",
                trust::shown(&findings)
            )
        };
        match if self.trusts { Some(true) } else { caller.confirm(&question())? } {
            Some(true) => Ok(root.trust(&findings)?),
            Some(false) => Err(error(
                "The project is not trusted",
                "nothing was sent",
                Place::Command,
                "`agent ask` and `agent analyze` work here, and load none of those files.",
            )),
            None => Err(Error::from(Fault::untrusted(&findings))),
        }
    }
}

/// A call, as a rule sees it.
pub struct RequestedCall<'a> {
    pub agent: &'a str,
    pub tool: &'a str,
    pub command: Option<String>,
    pub paths: &'a [String],
    pub cwd: &'a str,
}

/// The user's own rule.
pub trait ApprovalRule: Send + Sync {
    /// Whether the call is allowed, or `None` to ask.
    fn judge(&self, call: &RequestedCall) -> Result<Option<bool>>;
}
