//! Answering an agent's requests: ahead, by a rule, or by asking.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use super::grants::{Grant, GrantMemory, Grants};
use super::request::Turn;
use crate::abi::extension::{Env, TOOL_KINDS};
use crate::abi::{Approval, Decision, Name, Scope};
use crate::app::sink::{ApprovalQuestion, Consent, ReplySink};
use crate::app::{Caller, Error, Given, Place, Result, error};
use crate::client::Exchange;
use crate::failure::nearest;
use crate::host::Fault;
use crate::host::store::{BackendSettings, Definition, Root};
use crate::presets::trust;
use crate::text::one_line;

/// What the agents' own programs call the kinds of tool.
const OWN_NAMES: [(&str, &str); 5] = [
    ("execute", "bash shell run exec command terminal run_shell_command exec_command"),
    ("edit", "write multiedit patch apply_patch write_file replace"),
    ("read", "read_file view"),
    ("search", "grep glob"),
    ("fetch", "webfetch web_fetch"),
];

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
        let is_coding =
            || Definition::load(root, agent).is_ok_and(|own| matches!(own.backend, BackendSettings::Acp { .. }));
        let Some(Given { item: names, place }) = self.list.as_mut().filter(|_| is_coding()) else { return Ok(self) };
        let kinds = TOOL_KINDS.map(|(kind, _)| kind);
        for name in
            names.iter_mut().filter(|name| !Name::new(name).is_ok_and(|name| root.tools(agent).join(name).exists()))
        {
            let lower = name.to_lowercase();
            if kinds.contains(&&*lower) {
                *name = lower;
                continue;
            }
            let own =
                OWN_NAMES.iter().find(|(_, names)| names.split(' ').any(|own| own == lower)).map(|(kind, _)| *kind);
            let meant = match Name::new(name) {
                Ok(_) => own.or_else(|| nearest(&lower, kinds)).map(str::to_owned),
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
        if self.all && !self.trusts || !matches!(definition.backend, BackendSettings::Acp { .. }) {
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

pub struct OpenApproval<'a> {
    pub caller: &'a dyn Caller,
    pub turn: &'a Turn,
    pub project: &'a Path,
    pub approval: &'a Approval,
}

impl OpenApproval<'_> {
    /// Decides, and tells the agent.
    pub fn settle(&self, exchange: &mut Exchange, sink: &mut dyn ReplySink) -> Consent {
        let consent = self.standing_answer().unwrap_or_else(|| self.answer_of_user(exchange, sink));
        match &consent {
            Consent::Allow | Consent::AllowAgain => exchange.approve(self.approval, Decision::AllowOnce, None, false),
            Consent::Deny | Consent::Interrupt => exchange.approve(self.approval, Decision::Deny, None, false),
            Consent::DenyWith(message) => exchange.approve(self.approval, Decision::Deny, Some(message.clone()), false),
            Consent::Unattended => {
                exchange.approve(self.approval, Decision::Deny, None, self.turn.runtime.has_extension())
            }
            Consent::Expired => {}
        }
        consent
    }

    fn standing_answer(&self) -> Option<Consent> {
        let approvals = &self.turn.approvals;
        if approvals.allows(&self.approval.name) {
            return Some(Consent::Allow);
        }
        if !approvals.ask {
            return Some(Consent::Deny);
        }
        match approvals.rule.as_ref()?.judge(&self.call()) {
            Ok(verdict) => verdict.map(|is_allowed| if is_allowed { Consent::Allow } else { Consent::Deny }),
            Err(problem) => {
                self.caller.warn(&format!("approve_if failed, and decides nothing: {}", problem.what));
                None
            }
        }
    }

    fn call(&self) -> RequestedCall<'_> {
        let Approval { name, args, command, paths, cwd, .. } = self.approval;
        // CortexFS sends only the tool's arguments.
        let from_args = || (cwd.is_none() && !args.is_empty()).then(|| args.join(" "));
        RequestedCall {
            agent: &self.turn.agent.name,
            tool: name,
            command: command.clone().or_else(from_args),
            paths,
            cwd: self.cwd(),
        }
    }

    fn cwd(&self) -> &str {
        self.approval.cwd.as_deref().unwrap_or(&self.turn.cwd)
    }

    fn answer_of_user(&self, exchange: &mut Exchange, sink: &mut dyn ReplySink) -> Consent {
        // Sends that run side by side take turns, and one's grant may answer the next.
        static ASKING: Mutex<()> = Mutex::new(());
        let _turn = ASKING.lock();
        let is_stored = self.turn.scope != Scope::Temp;
        let grants = Grants::of(self.caller, &self.turn.approvals.memory, &self.turn.stored_session(), is_stored);
        let grant = Grant::like(self.approval, self.cwd(), self.project);
        let consent = match () {
            () if self.caller.stop().is_some() => Consent::Interrupt,
            () if grants.has(&grant) => Consent::Allow,
            () => self.ask(&grant, exchange, sink),
        };
        if let (Consent::Unattended, tool) = (&consent, one_line(&self.approval.name, 64)) {
            self.caller
                .warn(&format!("denied `{tool}`, as there is no terminal to ask on. --approve [{tool}] allows it."));
        }
        if consent == Consent::AllowAgain
            && let Err(problem) = grants.add(&grant)
        {
            self.caller.warn(&format!("the next send will ask again, as this can't be stored: {problem}"));
        }
        consent
    }

    fn ask(&self, grant: &Grant, exchange: &mut Exchange, sink: &mut dyn ReplySink) -> Consent {
        let question = ApprovalQuestion {
            agent: &self.turn.agent.name,
            approval: self.approval,
            cwd: self.cwd(),
            project: self.project,
            again: grant.description,
            takes_message: self.turn.runtime.has_extension(),
        };
        sink.make_way();
        sink.approve(&question, &mut || {
            exchange.awaits(self.approval)
                && self.caller.stop().is_none()
                && self.turn.deadline.is_none_or(|deadline| Instant::now() < deadline)
        })
    }
}
