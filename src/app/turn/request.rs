use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::approvals::Approvals;
use super::draft::Draft;
use super::lending::{Lender, TempTables};
use crate::abi::extension::{Choices, MODEL, SendOptions};
use crate::abi::{Name, Scope, SessionArea, check_cwd, file};
use crate::app::runtime::Runtime;
use crate::app::{Caller, Given, Place, Result, error, select};
use crate::history::{Agent, Session, Tree};
use crate::host::Fault;
use crate::host::store::Root;
use crate::project::project_root;

#[derive(Clone, Default)]
pub enum SessionChoice {
    /// `CORTEX_SESSION`, else the agent's current one.
    #[default]
    Current,
    Named(Name),
    Fresh,
}

/// What the user asked of a turn. The default is a private one in the current session, with every tool denied.
#[derive(Clone, Default)]
pub struct TurnRequest {
    /// Where errors about the agent point.
    pub place: Place,
    pub session: SessionChoice,
    pub scope: Scope,
    pub cwd: Option<Given<String>>,
    /// The longest silence. Zero means no limit.
    pub timeout: Option<Duration>,
    pub approvals: Approvals,
}

/// What one send, or one chat, uses in place of the agent's own settings.
#[derive(Clone, Default)]
pub struct ModelChoice {
    pub model: Option<Given<String>>,
    pub options: Option<Given<Choices>>,
}

impl ModelChoice {
    /// The options, with the model as one of them.
    pub fn for_runtime(self, runtime: Runtime) -> Result<Choices> {
        let mut choices = Choices::new();
        if let Some(options) = self.options.filter(|options| !options.item.is_empty()) {
            runtime.require_extension("options", options.place)?;
            choices = options.item;
        }
        if let Some(model) = self.model {
            runtime.require_extension("a model", model.place)?;
            choices.insert(MODEL.to_owned(), model.item.into());
        }
        Ok(choices)
    }
}

/// Everything about a send but its prompt.
#[derive(Clone)]
pub struct Turn {
    pub tree: Tree,
    pub agent: Agent,
    pub runtime: Runtime,
    pub place: Place,
    pub session: Name,
    pub scope: Scope,
    pub cwd: String,
    /// Where the agent works, unless its session has a directory of its own.
    asked_cwd: String,
    has_asked_cwd: bool,
    pub idle_limit: Option<Duration>,
    /// When the work must end, with all its tries.
    pub deadline: Option<Instant>,
    pub approvals: Approvals,
    /// For the local host. Approvals and the environment are filled in at each send.
    pub options: SendOptions,
    /// Whether a displayed send says so when it starts a session.
    pub names_new_session: bool,
    pub lender: Option<Arc<dyn Lender>>,
    pub temp_tables: Option<Arc<TempTables>>,
}

impl Turn {
    pub fn new(caller: &dyn Caller, tree: Tree, agent: Agent, request: TurnRequest) -> Result<Self> {
        let cwd = working_directory(caller, &agent, request.cwd.as_ref())?;
        let is_fresh = matches!(request.session, SessionChoice::Fresh);
        let session = match request.session {
            SessionChoice::Current => {
                select::session_in(caller, &tree, &SessionArea::Own, &agent.name, None, Some(Path::new(&cwd)))?.name
            }
            SessionChoice::Named(name) => name,
            SessionChoice::Fresh => Name::fresh_session(),
        };
        let mut turn = Self {
            runtime: Runtime::of(&agent),
            place: request.place,
            session: session.clone(),
            scope: request.scope,
            asked_cwd: cwd.clone(),
            has_asked_cwd: request.cwd.is_some(),
            cwd,
            idle_limit: idle_limit(caller, request.timeout)?,
            deadline: None,
            approvals: request.approvals.checked_for(&Root::new(tree.layout.root.clone()), &agent.name)?,
            options: SendOptions::default(),
            names_new_session: true,
            lender: None,
            temp_tables: None,
            tree,
            agent,
        };
        if !is_fresh {
            turn.switch_session(caller, session)?;
        }
        Ok(turn)
    }

    /// A turn with the agent that was asked for, else the default one.
    pub fn with_agent(caller: &dyn Caller, asked: Option<&Given<Name>>, request: TurnRequest) -> Result<Self> {
        let tree = select::tree(caller)?;
        let agent = select::agent(caller, &tree, asked)?;
        Self::new(caller, tree, agent, TurnRequest { place: Given::place_of(asked), ..request })
    }

    pub fn settle_trust(&self, caller: &dyn Caller) -> Result<()> {
        if self.runtime != Runtime::Local {
            return Ok(());
        }
        let (root, place) = (Root::new(self.tree.layout.root.clone()), (&self.session, Path::new(&self.cwd)));
        self.approvals.settle_trust(caller, &root, &self.agent.name, place, &caller.exported_env()?)
    }

    pub fn choosing(mut self, choice: ModelChoice) -> Result<Self> {
        self.options.choices = choice.for_runtime(self.runtime)?;
        Ok(self)
    }

    /// This turn with the draft's images, and the draft's text.
    pub fn with_draft(mut self, caller: &dyn Caller, draft: Draft) -> Result<(Self, String)> {
        if !draft.images.is_empty() {
            self.runtime.require_extension("images", self.place)?;
        }
        let prompt = draft.text(caller)?;
        self.options.images = draft.images;
        self.options.must_query = draft.has_tables;
        Ok((self, prompt))
    }

    /// A session that the agent's own program stored goes on there, in its own directory.
    pub fn switch_session(&mut self, caller: &dyn Caller, session: Name) -> Result<()> {
        let own_directory = select::resumable(caller, &self.tree, &self.agent, &session)?;
        self.options.fork = None;
        self.options.resume = own_directory.is_some().then(|| session.to_string());
        let own_directory = match own_directory {
            None if !self.has_asked_cwd => self.directory_of_child(&session)?,
            own_directory => own_directory,
        };
        self.cwd = own_directory.unwrap_or_else(|| self.asked_cwd.clone());
        self.session = session;
        Ok(())
    }

    /// Goes on in a copy of the session.
    pub fn fork(&mut self, caller: &dyn Caller, place: Place) -> Result<()> {
        self.runtime.require_extension("a fork", place)?;
        if self.scope == Scope::Temp {
            return Err(error("A temp run has no session to fork", "here", place, "Leave out --scope temp."));
        }
        // A copy that nothing has been sent to is still the original.
        if self.options.fork.is_none() || self.has_history() {
            self.options.fork = Some(super::fork_of(caller, &self.tree, &self.agent.name, &self.session, &self.cwd)?);
        }
        let original = self.tables();
        (self.session, self.options.resume) = (Name::fresh_session(), None);
        original.share_with(&self.tables()).map_err(|problem| Fault::file("share", &original.0, &problem).into())
    }

    /// A follow-up to a child goes on where the child worked, which may be its checkout.
    fn directory_of_child(&self, session: &Name) -> Result<Option<String>> {
        let Some(cwd) = self.tree.session_of_child(&self.agent.name, session).and_then(|own| own.control(file::CWD))
        else {
            return Ok(None);
        };
        if Path::new(&cwd).is_dir() {
            return Ok(Some(cwd));
        }
        let next_step = "A checkout goes once all of it is applied. To go on in this project, add `--cwd .`.";
        Err(error(
            format!("The directory of the child `{session}` is gone"),
            "nothing was sent",
            Place::Command,
            next_step,
        ))
    }

    pub fn has_history(&self) -> bool {
        self.options.resume.is_some() || self.stored_session().exists()
    }

    pub fn project(&self) -> PathBuf {
        project_root(Path::new(&self.cwd))
    }

    /// Where the turn is stored. It need not exist yet.
    pub fn stored_session(&self) -> Session {
        self.tree.session(&SessionArea::Own, &self.agent.name, self.session.clone())
    }
}

/// An agent with a `cwd` control file lives in a sandbox, where the shell's paths mean nothing.
pub fn working_directory(caller: &dyn Caller, agent: &Agent, asked: Option<&Given<String>>) -> Result<String> {
    let cwd = match (asked, agent.control(file::CWD)) {
        (Some(asked), Some(_)) => asked.item.clone(),
        (None, Some(in_sandbox)) => in_sandbox,
        (Some(asked), None) => plain_path(caller, &asked.item)?,
        (None, None) => plain_path(caller, ".")?,
    };
    check_cwd(&cwd).map_err(|rule| {
        let next_step = "Give --cwd a plain absolute path, such as /workspace.";
        error(format!("The agent can't work in `{cwd}`"), rule, Given::place_of(asked), next_step)
    })?;
    Ok(cwd)
}

/// An absolute path with no `.` or `..`.
fn plain_path(caller: &dyn Caller, path: &str) -> Result<String> {
    let mut plain = PathBuf::new();
    for part in caller.absolute(path)?.components() {
        match part {
            Component::ParentDir => _ = plain.pop(),
            _ => plain.push(part),
        }
    }
    Ok(plain.to_string_lossy().into_owned())
}

fn idle_limit(caller: &dyn Caller, asked: Option<Duration>) -> Result<Option<Duration>> {
    let limit = match asked {
        Some(limit) => Some(limit),
        None => caller.env_duration("CORTEX_SOCKET_TIMEOUT")?,
    };
    Ok(limit.filter(|limit| !limit.is_zero()))
}
