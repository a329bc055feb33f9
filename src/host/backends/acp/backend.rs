use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use super::own_history::OwnHistory;
use super::prompt::PromptExchange;
use super::protocol::requests::SessionSetup;
use super::worker::{AcpWorker, Workplace};
use super::workers::Workers;
use crate::abi::extension::{Access, Choices, Env, MODE, Offer, spelled};
use crate::changes::undo::UndoNotes;
use crate::host::backends::earlier_turns::earlier_turns;
use crate::host::backends::{Backend, Eventually};
use crate::host::fault::{Fault, Result};
use crate::host::mcp::McpServer;
use crate::host::store::{Definition, Ending, Root, StoredSession};
use crate::host::turn::HostTurn;
use crate::host::wire::clip;
use crate::presets::Preset;

/// What agents that are not known tend to call a mode that asks, surest first.
const LIKELY_ASKING: [&str; 4] = ["read-only", "ask", "manual", "default"];
/// Agents list their commands a moment after they have opened a session.
const COMMANDS_WAIT: Duration = Duration::from_millis(500);

const TOOLS_WAIT: Duration = Duration::from_secs(5);

pub struct AcpBackend {
    workers: Workers,
    /// Which coding agent this is, if any, once it has said.
    greeted_as: OnceCell<Option<&'static Preset>>,
}

impl Backend for AcpBackend {
    fn answer<'a>(&'a self, turn: &'a mut HostTurn) -> Eventually<'a, Result<Ending>> {
        Box::pin(self.perform(turn))
    }

    fn offer<'a>(
        &'a self,
        root: &'a Root,
        definition: &'a Definition,
        cwd: &'a str,
        env: &'a Env,
    ) -> Eventually<'a, Result<Offer>> {
        Box::pin(async move {
            let worker = self.restrained_worker(root, definition, cwd, Access::Reading, env).await?;
            let opened = RunSession::throwaway(
                worker.clone(),
                "Options",
                &worker.session_setup("Options", "").await.inspect_err(|_| worker.note_use(true))?,
            )
            .await
            .inspect_err(|_| worker.note_use(true))?;
            // A choice that is no longer offered must not hide those that are.
            let _ = worker.choose(&opened.session, &with_asking_mode(definition.choices(), definition, &opened)).await;
            let deadline = tokio::time::Instant::now() + COMMANDS_WAIT;
            while worker.process.session(&opened.session).commands.is_none() && tokio::time::Instant::now() < deadline {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
            let sign_in = worker.is_signed_out().await.then(|| worker.process.how_to_sign_in.clone());
            let state = std::mem::take(&mut *worker.process.session(&opened.session));
            opened.leave().await;
            worker.note_use(sign_in.is_some());
            Ok(Offer { options: state.settings.offered(), commands: state.commands.unwrap_or_default(), sign_in })
        })
    }

    fn can_change_files(&self, turn: &HostTurn) -> bool {
        turn.options.access == Access::Full || turn.definition.coding_preset().is_none()
    }

    fn retire_unused(&self, patience: Duration) {
        self.workers.retire(|worker| worker.unused_for() > patience);
    }

    fn stop<'a>(&'a self, cwd: Option<&'a str>) -> Eventually<'a, ()> {
        Box::pin(self.workers.stop(cwd))
    }
}

impl AcpBackend {
    pub fn new(command: Vec<String>) -> Self {
        Self { workers: Workers::new(command), greeted_as: OnceCell::new() }
    }

    async fn perform(&self, turn: &mut HostTurn) -> Result<Ending> {
        let server = turn.lending.clone().map(McpServer::open).transpose()?;
        let ending = self.perform_with(turn, server.as_deref()).await;
        server.iter().for_each(|server| server.close());
        self.workers.retire(|worker| worker.place.only_for.as_ref() == Some(turn.run.id()));
        match (ending, server) {
            (Ok(Ending::Ok), Some(server)) if !*server.has_listed.borrow() => {
                let fault = Fault::new(
                    "ENOSYS",
                    "the agent did not start the MCP server with what it was lent, so its answer is a guess",
                );
                Err(fault.help("Check that its own settings allow the server `lent`, or use another agent."))
            }
            (ending, _) => ending,
        }
    }

    async fn perform_with(&self, turn: &mut HostTurn, server: Option<&McpServer>) -> Result<Ending> {
        let run = turn.run.clone();
        let opened = tokio::select! {
            biased;
            ending = run.halted() => {
                self.workers.retire(AcpWorker::is_stuck);
                return Ok(ending);
            }
            opened = self.prepare(turn, server) => opened?,
        };
        let ending = self.prompt(&opened, turn).await;
        opened.worker.note_use(ending.is_err());
        if turn.options.is_last && !opened.is_throwaway {
            opened.worker.close(&opened.session).await;
        }
        opened.leave().await;
        ending
    }

    async fn prompt(&self, opened: &RunSession, turn: &mut HostTurn) -> Result<Ending> {
        if !opened.worker.greeting().await?.meta.steering.supported {
            turn.steering = None;
        }
        let late = std::mem::take(&mut opened.worker.process.session(&opened.session).late_text);
        if !late.trim().is_empty() {
            turn.notice(&format!("After its last turn had ended, the agent said: {}", clip(late.trim(), 4000)))?;
        }
        // An agent knows one of its own commands by the first character.
        let is_command = turn.input().starts_with('/');
        let notes = (!is_command && !opened.is_throwaway)
            .then(|| UndoNotes::of(&turn.root.changes(&turn.definition.name), &turn.session_name));
        let preface = if is_command {
            String::new()
        } else {
            opened.recap.clone() + &notes.as_ref().map(UndoNotes::text).unwrap_or_default()
        };
        let history =
            OwnHistory::of(self.greeted_as.get().copied().flatten(), &opened.session, &opened.worker.launch.env);
        let ending = PromptExchange::new(&opened.worker.process, &opened.session, turn, history).run(&preface).await?;
        match (turn.session(), notes) {
            (Some(session), Some(notes)) => {
                notes.mark_told();
                session.set_unheard("")?;
            }
            (Some(session), None) if turn.options.access == Access::Reading => {
                session.set_unheard(&format!(
                    "{}user: {}\n\nassistant: {}\n\n",
                    session.unheard(),
                    turn.input(),
                    turn.answer.text
                ))?;
            }
            _ => {}
        }
        Ok(ending)
    }

    /// Opens the run's session, and gives it the run's choices.
    async fn prepare(&self, turn: &HostTurn, server: Option<&McpServer>) -> Result<RunSession> {
        let servers = Vec::from_iter(server.map(|server| server.launch(&turn.root.control_socket())).transpose()?);
        let (definition, cwd, options) = (&turn.definition, &turn.run.opening.cwd, &turn.options);
        let worker = match options.access {
            Access::Full => {
                if !options.approve_all {
                    turn.root.require_trust(definition, &turn.session_name, Path::new(cwd), &options.env)?;
                }
                let keeps_apart = definition
                    .coding_preset()
                    .and_then(Preset::coding)
                    .is_some_and(|agent| agent.keeps_servers_apart());
                let place = Workplace {
                    cwd: cwd.clone(),
                    access: Access::Full,
                    preset: definition.coding_preset(),
                    asks: definition.preset().is_some(),
                    only_for: (server.is_some() && !keeps_apart).then(|| turn.run.id().clone()),
                };
                if place.only_for.is_some() {
                    // What such a process knows of the session is about to go stale.
                    let known =
                        turn.session().and_then(|session| session.acp_sessions().remove(cwd)).unwrap_or_default();
                    self.workers.forget_session(&known);
                }
                self.greeted(&turn.root, definition, place, &options.env).await?
            }
            access => self.restrained_worker(&turn.root, definition, cwd, access, &options.env).await?,
        };
        if !options.images.is_empty() && !worker.greeting().await?.agent_capabilities.prompt_capabilities.image {
            return Err(Fault::invalid(format!("`{}` takes no images", definition.name))
                .help("Send it text, or use another agent."));
        }
        let opened = match RunSession::of(worker.clone(), turn, &servers).await {
            // It died while it loaded the session, and would again.
            Err(fault) if !worker.process.is_usable() && worker.was_loading() && options.resume.is_none() => {
                let worker = self
                    .greeted(&turn.root, definition, worker.place.clone(), &options.env)
                    .await
                    .map_err(|_| fault)?;
                RunSession::in_place_of_lost(worker, turn, &servers).await
            }
            opened => opened.inspect_err(|_| worker.note_use(true)),
        }?;
        let choices = match options.access {
            Access::Full => with_asking_mode(turn.choices(), definition, &opened),
            _ => with_harmless_mode(turn.choices(), &opened),
        };
        opened.worker.settle(&opened.session).await;
        if let Some(server) = server {
            // An agent may start its servers in the background, and would prompt its model without them.
            drop(
                tokio::time::timeout(TOOLS_WAIT, server.has_listed.subscribe().wait_for(|has_listed| *has_listed))
                    .await,
            );
        }
        match opened.worker.choose(&opened.session, &choices).await {
            Ok(()) => Ok(opened),
            Err(fault) => {
                opened.leave().await;
                Err(fault)
            }
        }
    }

    async fn greeted(
        &self,
        root: &Root,
        definition: &Definition,
        place: Workplace,
        env: &Env,
    ) -> Result<Rc<AcpWorker>> {
        let worker = self.workers.at(place, env, root.launch_folder(&definition.name)?).await?;
        let greeting = worker.greeting().await?;
        self.greeted_as.get_or_init(|| Preset::greeting_as(&greeting.agent_info.name));
        Ok(worker)
    }

    /// A process that can change nothing, or else one in an empty folder, where acting does no harm.
    async fn restrained_worker(
        &self,
        root: &Root,
        definition: &Definition,
        cwd: &str,
        access: Access,
        env: &Env,
    ) -> Result<Rc<AcpWorker>> {
        let empty = root.empty_folder(&definition.name).map(|folder: PathBuf| folder.to_string_lossy().into_owned())?;
        let named = definition.coding_preset();
        let in_empty = Workplace { cwd: empty, access, preset: named, asks: false, only_for: None };
        if named.is_none() && self.greeted_as.get().is_none() {
            self.greeted(root, definition, in_empty.clone(), env).await?;
        }
        let reads_project = access == Access::Reading
            && named.and_then(Preset::coding).is_some_and(|agent| agent.can_be_restrained_in_a_project());
        let place = match reads_project {
            true => Workplace { cwd: cwd.to_owned(), ..in_empty },
            false => Workplace { preset: named.or(self.greeted_as.get().copied().flatten()), ..in_empty },
        };
        self.greeted(root, definition, place, env).await
    }
}

/// A preset asks first, unless the user has chosen another mode, or has set the agent to one that allows even less.
fn with_asking_mode(mut choices: Choices, definition: &Definition, opened: &RunSession) -> Choices {
    let careful = definition.preset().and_then(Preset::coding).map(|agent| agent.careful_modes()).unwrap_or_default();
    if let (Some(own), Some(asking)) =
        (opened.worker.process.session(&opened.session).settings.own_value(MODE), careful.first())
    {
        choices.entry(MODE).or_insert(if careful.contains(&&*spelled(&own)) { own } else { (*asking).into() });
    }
    choices
}

fn with_harmless_mode(mut choices: Choices, opened: &RunSession) -> Choices {
    choices.shift_remove(MODE);
    let modes =
        opened.worker.place.preset.and_then(Preset::coding).map_or(&LIKELY_ASKING[..], |agent| agent.careful_modes());
    let state = opened.worker.process.session(&opened.session);
    choices.extend(
        modes.iter().find(|mode| state.settings.offers(MODE, mode)).map(|mode| (MODE.to_owned(), (*mode).into())),
    );
    choices
}

/// How much of the conversation an agent that has lost it is told again.
const RECAP_TOKENS: usize = 8000;

pub struct RunSession {
    pub worker: Rc<AcpWorker>,
    /// The agent's own id for it.
    pub session: String,
    /// No later run will use the session.
    pub is_throwaway: bool,
    /// The earlier turns, if the agent no longer has them.
    pub recap: String,
}

impl RunSession {
    pub async fn throwaway(worker: Rc<AcpWorker>, title: &str, how: &SessionSetup) -> Result<Self> {
        Ok(Self { session: worker.new_session(title, how).await?, worker, is_throwaway: true, recap: String::new() })
    }

    async fn setup(worker: &AcpWorker, turn: &HostTurn, servers: &[serde_json::Value]) -> Result<SessionSetup> {
        Ok(SessionSetup {
            mcp_servers: servers.to_vec(),
            ..worker.session_setup(&title(turn), &turn.definition.system).await?
        })
    }

    /// The run's session in the worker's directory: open already, reloaded, or new.
    pub async fn of(worker: Rc<AcpWorker>, turn: &HostTurn, servers: &[serde_json::Value]) -> Result<Self> {
        let how = Self::setup(&worker, turn, servers).await?;
        let stored = match (turn.session(), turn.options.access) {
            (Some(stored), Access::Full) => stored,
            // The agent's own session has all its tools, so advice never takes place there.
            (Some(stored), Access::Reading) => {
                return Ok(Self { recap: recap_of(stored), ..Self::throwaway(worker, &title(turn), &how).await? });
            }
            _ => return Self::throwaway(worker, &title(turn), &how).await,
        };
        if let Some(original) = turn.options.fork.as_ref().and_then(|fork| fork.native_id.as_ref())
            && let Some(copy) = worker.fork(original, &how).await
        {
            stored.set_acp_session(&worker.place.cwd, &copy)?;
            stored.set_unheard("")?;
        }
        let session = match stored.acp_sessions().get(&worker.place.cwd).or(turn.options.resume.as_ref()) {
            None => worker.new_session(&title(turn), &how).await?,
            Some(id) => match worker.reopen(id, &how).await? {
                Ok(()) => id.clone(),
                Err(reason) if turn.options.resume.as_ref() == Some(id) => {
                    return Err(Fault::new("ENOENT", format!("the agent can't go on with session {id}: {reason}"))
                        .help("`agent show` piped into `agent send --new` gives a new session its text."));
                }
                Err(_) => return Self::in_place_of_lost(worker, turn, servers).await,
            },
        };
        stored.set_acp_session(&worker.place.cwd, &session)?;
        Ok(Self { worker, session, is_throwaway: false, recap: as_earlier_turns(stored.unheard()) })
    }

    /// A new session, for one that the agent can't reload.
    pub async fn in_place_of_lost(
        worker: Rc<AcpWorker>,
        turn: &HostTurn,
        servers: &[serde_json::Value],
    ) -> Result<Self> {
        let how = Self::setup(&worker, turn, servers).await?;
        let session = worker.new_session(&title(turn), &how).await?;
        turn.notice("The agent could not reload this session, and was given its latest turns as text.")?;
        turn.session().map_or(Ok(()), |stored| stored.set_acp_session(&worker.place.cwd, &session))?;
        Ok(Self { worker, session, is_throwaway: false, recap: turn.session().map(recap_of).unwrap_or_default() })
    }

    pub async fn leave(self) {
        if self.is_throwaway {
            self.worker.discard(&self.session).await;
        }
    }
}

fn recap_of(session: &StoredSession) -> String {
    let turns: String = earlier_turns(session, RECAP_TOKENS)
        .messages
        .iter()
        .map(|said| format!("{}: {}\n\n", said.role, said.content))
        .collect();
    as_earlier_turns(turns)
}

fn title(turn: &HostTurn) -> String {
    crate::text::one_line(turn.input().lines().find(|line| !line.trim().is_empty()).unwrap_or("Untitled"), 80)
}

fn as_earlier_turns(turns: String) -> String {
    if turns.is_empty() { turns } else { format!("<earlier_turns>\n{turns}</earlier_turns>\n\n") }
}
