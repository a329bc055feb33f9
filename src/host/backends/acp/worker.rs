use std::cell::Cell;

use std::rc::Rc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use tokio::sync::watch;
use tokio::task::{spawn_blocking, spawn_local};

use super::process::AgentProcess;
use super::protocol::requests::{
    self, AgentCapabilities, CloseSession, DeleteSession, ForkSession, Greeting, Initialize, ListSessions, LoadSession,
    NewSession, OpenedSession, PROTOCOL_VERSION, ResumeSession, RpcMethod, SessionSetup, SetConfigOption, SetMode,
    SetModel, SetTitle,
};
use super::session::{SessionStage, SessionState};
use super::settings::{Lever, SessionSetting, SessionSettings};
use crate::abi::extension::{Access, Choices, Env, MODE, MODEL};
use crate::host::fault::{Fault, Result};
use crate::presets::{CodingAgent, Launch, Preset, SessionPurpose};

/// How long an agent may take to start or to open a session. A launcher may download it first.
const SETUP_TIMEOUT: Duration = Duration::from_secs(120);

/// How long a run's end waits for the agent to delete a session.
const TIDYING: Duration = Duration::from_secs(3);
const MAX_SETTLING: Duration = Duration::from_secs(5);

/// How long an agent that reports its sign-in may take to do so.
const SIGN_IN_WAIT: Duration = Duration::from_secs(6);
/// The variables that differ between two shells or two prompts, and that mean nothing to an agent.
const PASSING_VARIABLES: [&str; 22] = [
    "PWD",
    "OLDPWD",
    "SHLVL",
    "_",
    "LAST_EXIT_CODE",
    "CMD_DURATION_MS",
    "FILE_PWD",
    "CURRENT_FILE",
    "PROCESS_PATH",
    "COLUMNS",
    "LINES",
    "WINDOWID",
    "SSH_TTY",
    "GPG_TTY",
    "TMUX",
    "TERM",
    "NU_",
    "PROMPT_",
    "STARSHIP_",
    "ATUIN_",
    "KITTY_",
    "WEZTERM_",
];

/// What a process is started for. Runs that want the same share one.
#[derive(Clone)]
pub struct Workplace {
    pub cwd: String,
    pub access: Access,
    /// Which coding agent it is, if that is known.
    pub preset: Option<&'static Preset>,
    /// It was added as a preset, which asks before it acts.
    pub asks: bool,
    /// The one run that it is for.
    pub only_for: Option<crate::abi::Name>,
}

impl PartialEq for Workplace {
    fn eq(&self, other: &Self) -> bool {
        let key = |place: &Self| (place.access, place.preset.map(|preset| preset.name), place.asks);
        self.cwd == other.cwd && self.only_for == other.only_for && key(self) == key(other)
    }
}

impl Workplace {
    fn agent(&self) -> Option<&'static dyn CodingAgent> {
        self.preset.and_then(Preset::coding)
    }

    /// This may run the agent's program, to learn its settings.
    pub async fn set_up(self, mut launch: Launch) -> Result<Launch> {
        let Some(agent) = self.agent() else { return Ok(launch) };
        let set_up = spawn_blocking(move || {
            agent.prepare(&mut launch)?;
            match self.access {
                Access::Full if self.asks => agent.make_ask(&mut launch)?,
                Access::Full => {}
                access => agent.restrain(&mut launch, access)?,
            }
            Ok(launch)
        });
        let refused = |problem: String| {
            Fault::new("EIO", format!("the agent can't be set up: {problem}")).help("Check its own settings.")
        };
        set_up.await.map_err(|error| refused(error.to_string()))?.map_err(refused)
    }
}

/// A warm process in one directory.
pub struct AcpWorker {
    pub process: Rc<AgentProcess>,
    pub place: Workplace,
    pub launch: Launch,
    /// As the shell gave it.
    env: Env,
    /// Who the agent is and what it can do, once it has said.
    greeting: watch::Receiver<Option<Result<Greeting>>>,
    has_opened: Cell<bool>,
    is_loading: Cell<bool>,
    last_used: Cell<Instant>,
    failed: Cell<bool>,
}

impl AcpWorker {
    pub fn start(launch: Launch, place: Workplace, env: &Env) -> Result<Self> {
        let sign_in = place.preset.and_then(|preset| preset.how_to_sign_in(&launch.command));
        let process = AgentProcess::start(&launch.command, &place.cwd, &launch.env, sign_in)?;
        let (sender, greeting) = watch::channel(None);
        let starting = process.clone();
        // A task of its own, so that cancelling the first turn leaves the process fit for the next.
        spawn_local(async move { sender.send(Some(initialize(&starting).await.inspect_err(|_| starting.stop()))) });
        Ok(Self {
            process,
            place,
            launch,
            is_loading: Cell::new(false),
            env: env.clone(),
            greeting,
            has_opened: Cell::new(false),
            last_used: Cell::new(Instant::now()),
            failed: Cell::new(false),
        })
    }

    pub fn note_use(&self, failed: bool) {
        self.last_used.set(Instant::now());
        self.failed.set(failed);
    }

    pub fn unused_for(&self) -> Duration {
        self.last_used.get().elapsed()
    }

    /// Whether a new process with `env` would differ. After a failure, the user may also have signed in.
    pub fn is_outdated_by(&self, env: &Env) -> bool {
        let lasting = |(name, _): &(&String, &String)| {
            !PASSING_VARIABLES.iter().any(|passing| *name == passing || passing.len() > 1 && name.starts_with(passing))
        };
        self.env.iter().filter(lasting).ne(env.iter().filter(lasting))
            || self.failed.get() && (!self.has_opened.get() || self.process.is_signed_out.get() == Some(true))
    }

    /// Whether it has greeted, and has since left a request unanswered.
    pub fn is_stuck(&self) -> bool {
        self.greeting.borrow().is_some() && self.process.has_open_calls()
    }

    pub fn was_loading(&self) -> bool {
        self.is_loading.get()
    }

    pub async fn is_signed_out(&self) -> bool {
        let reports =
            self.greeting().await.is_ok_and(|greeting| greeting.agent_capabilities.meta.auth_status.is_some());
        let began = Instant::now();
        while reports && self.process.is_signed_out.get().is_none() && began.elapsed() < SIGN_IN_WAIT {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        self.process.is_signed_out.get() == Some(true)
    }

    pub async fn greeting(&self) -> Result<Greeting> {
        let said = self.greeting.clone().wait_for(Option::is_some).await.ok().and_then(|said| said.clone());
        said.unwrap_or_else(|| Err(self.process.fault("did not start")))
    }

    /// How to open a session for this. `system` is added to the agent's own system prompt.
    pub async fn session_setup(&self, title: &str, system: &str) -> Result<SessionSetup> {
        let Workplace { cwd, access, .. } = &self.place;
        let takes_system = self.greeting().await?.agent_capabilities.session_capabilities.system_prompt.is_some();
        if !takes_system && !system.is_empty() && *access == Access::Full {
            return Err(Fault::new("ENOSYS", "the agent takes no system prompt")
                .help("Add it again without --system, and put that text in the agent's own instructions file."));
        }
        Ok(SessionSetup {
            cwd: cwd.clone(),
            mcp_servers: Vec::new(),
            system_prompt: (takes_system && !system.is_empty())
                .then(|| json!({"mode": "append", "content": [{"type": "text", "text": system}]})),
            meta: self
                .place
                .agent()
                .and_then(|agent| agent.session_meta(SessionPurpose { access: *access, cwd: cwd.as_ref(), title })),
        })
    }

    /// The agent's own copy of a session, if it can make one.
    pub async fn fork(&self, session_id: &str, how: &SessionSetup) -> Option<String> {
        self.greeting().await.ok()?.agent_capabilities.session_capabilities.fork?;
        let id = setup(&self.process, ForkSession { session_id, setup: how }).await.ok()?.session_id?;
        let opened = self.load(&id, &self.greeting().await.ok()?.agent_capabilities, how).await.ok()?;
        self.note_open(&id, &opened, how).late_text.clear();
        Some(id)
    }

    pub async fn new_session(&self, title: &str, how: &SessionSetup) -> Result<String> {
        let (agent, opened) = (self.place.agent(), setup(&self.process, NewSession { setup: how }).await?);
        let id = opened.session_id.clone().ok_or_else(|| self.process.fault("opened a session with no id"))?;
        self.note_open(&id, &opened, how).billed = Some(0.0);
        if agent.is_some_and(|agent| agent.needs_a_title()) {
            // An earlier release has no such request.
            let _ = setup(&self.process, SetTitle { session_id: &id, title }).await;
        }
        Ok(id)
    }

    fn note_open(&self, id: &str, opened: &OpenedSession, how: &SessionSetup) -> std::cell::RefMut<'_, SessionState> {
        self.has_opened.set(true);
        let mut state = self.process.session(id);
        (state.stage, state.settings) = (SessionStage::Open, SessionSettings::of(opened));
        state.mcp_servers.clone_from(&how.mcp_servers);
        state
    }

    /// Opens an earlier session again, unless it is open. The inner error says why the agent can't.
    pub async fn reopen(&self, id: &str, how: &SessionSetup) -> Result<Result<(), String>> {
        let can = self.greeting().await?.agent_capabilities;
        if self.process.session(id).stage == SessionStage::Open {
            if self.process.session(id).mcp_servers == how.mcp_servers {
                return Ok(Ok(()));
            }
            // An agent takes its MCP servers only as it opens a session.
            self.close(id).await;
        }
        if !can.load_session && can.session_capabilities.resume.is_none() {
            return Ok(Err("it can't reopen sessions".to_owned()));
        }
        // A list may lack a session that has moved, so it is asked only where a load proves nothing.
        let may_load_anything = self.place.agent().is_none_or(|agent| agent.loads_unknown_sessions());
        if may_load_anything && can.session_capabilities.list.is_some() && self.is_unlisted(id).await {
            return Ok(Err("it does not have that session".to_owned()));
        }
        self.process.session(id).stage = SessionStage::Loading;
        self.is_loading.set(true);
        let loaded = self.load(id, &can, how).await;
        self.is_loading.set(!self.process.is_usable());
        match loaded {
            Ok(opened) => {
                let mut state = self.note_open(id, &opened, how);
                (state.late_text, state.billed) = (String::new(), None);
                Ok(Ok(()))
            }
            Err(fault) if !self.process.is_usable() => Err(fault),
            Err(fault) => Ok(Err(fault.message)),
        }
    }

    async fn load(&self, id: &str, can: &AgentCapabilities, how: &SessionSetup) -> Result<OpenedSession> {
        // The session keeps the title that it has.
        let (session_id, how) = (id, &SessionSetup { meta: None, ..how.clone() });
        if !can.load_session {
            return setup(&self.process, ResumeSession { session_id, setup: how }).await;
        }
        // Nobody listens for this session yet, so the history that the agent replays is dropped.
        let opened = setup(&self.process, LoadSession { session_id, setup: how }).await?;
        // Some go on replaying after they have answered.
        self.process.session(id).unsettle();
        self.settle(id).await;
        Ok(opened)
    }

    /// Waits until the agent has stopped sending what belongs to an earlier turn.
    pub async fn settle(&self, id: &str) {
        let deadline = tokio::time::Instant::now() + MAX_SETTLING;
        let unsettled = || self.process.session(id).unsettled_until.map(|until| until.min(deadline));
        while let Some(until) = unsettled().filter(|until| *until > tokio::time::Instant::now()) {
            tokio::time::sleep_until(until).await;
        }
    }

    /// Gives a session these choices, and takes back those of earlier turns.
    pub async fn choose(&self, id: &str, choices: &Choices) -> Result<()> {
        let outdated = self.process.session(id).settings.take_outdated(choices);
        for (name, value) in &outdated {
            let setting =
                self.process.session(id).settings.setting(name).filter(|setting| setting.offered.value != *value);
            if let Some(setting) = setting {
                self.set(id, &setting, value).await?;
            }
        }
        // The model decides which other options there are, and may reset the mode.
        let mut choices: Vec<_> = choices.iter().collect();
        choices.sort_by_key(|(name, _)| (*name != MODEL, *name == MODE));
        for (name, wanted) in choices {
            let change = self.process.session(id).settings.change(name, wanted)?;
            if let Some((setting, value)) = change {
                self.process.session(id).settings.keep_default(&setting);
                self.set(id, &setting, &value).await?;
            }
        }
        Ok(())
    }

    async fn set(&self, session_id: &str, setting: &SessionSetting, value: &Value) -> Result<()> {
        let (process, config_id) = (&self.process, setting.offered.option.as_str());
        match setting.lever {
            Lever::Mode => setup(process, SetMode { session_id, mode_id: value }).await?,
            Lever::Model => setup(process, SetModel { session_id, model_id: value }).await?,
            Lever::ConfigOption => {
                let r#type = value.is_boolean().then_some("boolean");
                let now = setup(process, SetConfigOption { session_id, config_id, value, r#type }).await?;
                process.session(session_id).settings.update(&now.config_options);
            }
        }
        process.session(session_id).settings.note(config_id, value);
        Ok(())
    }

    /// Has the agent free a session, which a later turn can reload.
    pub async fn close(&self, session_id: &str) {
        let can = self.greeting().await.unwrap_or_default().agent_capabilities;
        if can.session_capabilities.close.is_some() && (can.load_session || can.session_capabilities.resume.is_some()) {
            *self.process.session(session_id) = SessionState { stage: SessionStage::Closed, ..SessionState::default() };
            drop(tokio::time::timeout(TIDYING, self.process.call(CloseSession { session_id })).await);
        }
    }

    /// Has the agent free a session that no turn will use again, and delete it from its history.
    pub async fn discard(&self, session_id: &str) {
        *self.process.session(session_id) = SessionState { stage: SessionStage::Closed, ..SessionState::default() };
        let Ok(greeting) = self.greeting().await else { return };
        let can = greeting.agent_capabilities.session_capabilities;
        let (process, id) = (self.process.clone(), session_id.to_owned());
        let (deletes, agent, launch) = (can.delete.is_some(), self.place.agent(), self.launch.clone());
        let tidying = spawn_local(async move {
            if can.close.is_some() {
                drop(process.call(CloseSession { session_id: &id }).await);
            }
            if deletes {
                drop(process.call(DeleteSession { session_id: &id }).await);
            }
            if let Some(agent) = agent {
                drop(spawn_blocking(move || agent.forget(&launch, &id)).await);
            }
        });
        if deletes || agent.is_some() {
            drop(tokio::time::timeout(TIDYING, tidying).await);
        }
    }

    async fn is_unlisted(&self, id: &str) -> bool {
        let Ok(list) = setup(&self.process, ListSessions { cwd: &self.place.cwd }).await else { return false };
        let is_whole = list.next_cursor.is_none();
        is_whole && list.sessions.is_some_and(|all| all.iter().all(|session| session.session_id.as_deref() != Some(id)))
    }
}

async fn initialize(process: &AgentProcess) -> Result<Greeting> {
    let (client_info, client_capabilities) = (&requests::client_info(), &requests::client_capabilities());
    let params = Initialize { protocol_version: PROTOCOL_VERSION, client_info, client_capabilities };
    let answer = setup(process, params).await?;
    if answer.protocol_version != PROTOCOL_VERSION {
        let message = format!("the agent speaks ACP version {}, and the host speaks 1", answer.protocol_version);
        return Err(Fault::new("ENOSYS", message).help("Use a release of the agent that offers version 1."));
    }
    Ok(answer)
}

async fn setup<M: RpcMethod>(process: &AgentProcess, params: M) -> Result<M::Answer> {
    tokio::time::timeout(SETUP_TIMEOUT, process.call(params)).await.unwrap_or_else(|_| {
        process.stop();
        Err(process
            .fault(&format!("did not answer `{}` within {} seconds", M::NAME, SETUP_TIMEOUT.as_secs()))
            .help("Check that its command has the flag that makes it speak ACP."))
    })
}
