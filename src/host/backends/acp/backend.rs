use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use super::own_history::OwnHistory;
use super::prompt::PromptExchange;
use super::seat::Seat;
use super::worker::{AcpWorker, Workplace};
use super::workers::Workers;
use crate::abi::extension::{Access, Choices, Env, MODE, Offer, spelled};
use crate::changes::undo::UndoNotes;
use crate::host::backends::backend::{Backend, Eventually};
use crate::host::fault::{Fault, Result};
use crate::host::store::{Definition, Ending, Root};
use crate::host::text::clip;
use crate::host::turn::HostTurn;
use crate::presets::Preset;

/// What agents that are not known tend to call a mode that asks, surest first.
const LIKELY_ASKING: [&str; 4] = ["read-only", "ask", "manual", "default"];
/// Agents list their commands a moment after they have opened a session.
const COMMANDS_WAIT: Duration = Duration::from_millis(500);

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
            let seat = Seat::passing(worker.clone(), "Options").await.inspect_err(|_| worker.note_use(true))?;
            // A choice that is no longer offered must not hide those that are.
            let _ = worker.choose(&seat.session, &with_asking_mode(definition.choices(), definition, &seat)).await;
            let deadline = tokio::time::Instant::now() + COMMANDS_WAIT;
            while worker.process.session(&seat.session).commands.is_none() && tokio::time::Instant::now() < deadline {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
            let sign_in = worker.is_signed_out().await.then(|| worker.process.how_to_sign_in.clone());
            let state = std::mem::take(&mut *worker.process.session(&seat.session));
            seat.leave().await;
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
        let run = turn.run.clone();
        let seat = tokio::select! {
            biased;
            ending = run.halted() => {
                self.workers.retire(AcpWorker::is_stuck);
                return Ok(ending);
            }
            seat = self.prepare(turn) => seat?,
        };
        let ending = self.prompt(&seat, turn).await;
        seat.worker.note_use(ending.is_err());
        seat.leave().await;
        ending
    }

    async fn prompt(&self, seat: &Seat, turn: &mut HostTurn) -> Result<Ending> {
        let late = std::mem::take(&mut seat.worker.process.session(&seat.session).late_text);
        if !late.trim().is_empty() {
            turn.notice(&format!("After its last turn had ended, the agent said: {}", clip(late.trim(), 4000)))?;
        }
        // An agent knows one of its own commands by the first character.
        let is_command = turn.input().starts_with('/');
        let notes = (!is_command && !seat.is_passing)
            .then(|| UndoNotes::of(&turn.root.changes(&turn.definition.name), &turn.session_name));
        let preface = if is_command {
            String::new()
        } else {
            seat.recap.clone() + &notes.as_ref().map(UndoNotes::text).unwrap_or_default()
        };
        let history = OwnHistory::of(self.greeted_as.get().copied().flatten(), &seat.session, &seat.worker.launch.env);
        let ending = PromptExchange::new(&seat.worker.process, &seat.session, turn, history).run(&preface).await?;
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
    async fn prepare(&self, turn: &HostTurn) -> Result<Seat> {
        let (definition, cwd, options) = (&turn.definition, &turn.run.opening.cwd, &turn.options);
        let worker = match options.access {
            Access::Full => {
                if !options.approve_all {
                    turn.root.require_trust(definition, &turn.session_name, Path::new(cwd), &options.env)?;
                }
                let place = Workplace {
                    cwd: cwd.clone(),
                    access: Access::Full,
                    preset: definition.coding_preset(),
                    asks: definition.preset().is_some(),
                };
                self.greeted(&turn.root, definition, place, &options.env).await?
            }
            access => self.restrained_worker(&turn.root, definition, cwd, access, &options.env).await?,
        };
        if !options.images.is_empty() && !worker.greeting().await?.agent_capabilities.prompt_capabilities.image {
            return Err(Fault::invalid(format!("`{}` takes no images", definition.name))
                .help("Send it text, or use another agent."));
        }
        let seat = match Seat::of(worker.clone(), turn).await {
            // It died while it loaded the session, and would again.
            Err(fault) if !worker.process.is_usable() && worker.was_loading() && options.resume.is_none() => {
                let worker = self
                    .greeted(&turn.root, definition, worker.place.clone(), &options.env)
                    .await
                    .map_err(|_| fault)?;
                Seat::in_place_of_lost(worker, turn).await
            }
            seat => seat.inspect_err(|_| worker.note_use(true)),
        }?;
        let choices = match options.access {
            Access::Full => with_asking_mode(turn.choices(), definition, &seat),
            _ => with_harmless_mode(turn.choices(), &seat),
        };
        seat.worker.settle(&seat.session).await;
        match seat.worker.choose(&seat.session, &choices).await {
            Ok(()) => Ok(seat),
            Err(fault) => {
                seat.leave().await;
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
        let in_empty = Workplace { cwd: empty, access, preset: named, asks: false };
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
fn with_asking_mode(mut choices: Choices, definition: &Definition, seat: &Seat) -> Choices {
    let careful = definition.preset().and_then(Preset::coding).map(|agent| agent.careful_modes()).unwrap_or_default();
    if let (Some(own), Some(asking)) =
        (seat.worker.process.session(&seat.session).settings.own_value(MODE), careful.first())
    {
        choices.entry(MODE).or_insert(if careful.contains(&&*spelled(&own)) { own } else { (*asking).into() });
    }
    choices
}

fn with_harmless_mode(mut choices: Choices, seat: &Seat) -> Choices {
    choices.shift_remove(MODE);
    let modes =
        seat.worker.place.preset.and_then(Preset::coding).map_or(&LIKELY_ASKING[..], |agent| agent.careful_modes());
    let state = seat.worker.process.session(&seat.session);
    choices.extend(
        modes.iter().find(|mode| state.settings.offers(MODE, mode)).map(|mode| (MODE.to_owned(), (*mode).into())),
    );
    choices
}
