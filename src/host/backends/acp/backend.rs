use std::cell::OnceCell;
use std::rc::Rc;
use std::time::Duration;

use super::own_history::OwnHistory;
use super::prompt::PromptExchange;
use super::seat::Seat;
use super::worker::{AcpWorker, Workplace};
use super::workers::Workers;
use crate::abi::extension::{Choices, Env, MODE, Offer};
use crate::changes::undo::UndoNotes;
use crate::host::backends::backend::{Backend, Eventually};
use crate::host::fault::{Fault, Result};
use crate::host::store::{Definition, Ending};
use crate::host::text::clip;
use crate::host::turn::HostTurn;
use crate::presets::{Asking, Preset};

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

    fn offer<'a>(&'a self, definition: &'a Definition, cwd: &'a str, env: &'a Env) -> Eventually<'a, Result<Offer>> {
        Box::pin(async move {
            let worker = self.workers.at(workplace(cwd, definition.preset()), env)?;
            let seat = Seat::passing(worker.clone(), false).await.inspect_err(|_| worker.note_use(true))?;
            // A choice that is no longer offered must not hide those that are.
            let _ = worker.choose(&seat.session, &with_asking_mode(definition.choices(), definition, &seat)).await;
            let deadline = tokio::time::Instant::now() + COMMANDS_WAIT;
            while worker.process.session(&seat.session).commands.is_none() && tokio::time::Instant::now() < deadline {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
            let state = std::mem::take(&mut *worker.process.session(&seat.session));
            seat.leave().await;
            worker.note_use(false);
            Ok(Offer { options: state.settings.offered(), commands: state.commands.unwrap_or_default() })
        })
    }

    fn changes_files(&self) -> bool {
        true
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
            ending = run.halted() => return Ok(ending),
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
        let preface = notes.as_ref().map(|notes| format!("{}{}", seat.recap, notes.text())).unwrap_or_default();
        let history = OwnHistory::of(self.greeted_as.get().copied().flatten(), &seat.session, &turn.options.env);
        let ending = PromptExchange::new(&seat.worker.process, &seat.session, turn, history).run(&preface).await?;
        notes.into_iter().for_each(UndoNotes::mark_told);
        Ok(ending)
    }

    /// Opens the run's session, and gives it the run's choices.
    async fn prepare(&self, turn: &HostTurn) -> Result<Seat> {
        let (seat, choices) = match turn.options.deny_all {
            true => self.harmless_seat(turn).await?,
            false => {
                let seat = self.seat(workplace(&turn.run.opening.cwd, turn.definition.preset()), turn).await?;
                let choices = with_asking_mode(turn.choices(), &turn.definition, &seat);
                (seat, choices)
            }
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

    async fn seat(&self, place: Workplace, turn: &HostTurn) -> Result<Seat> {
        let worker = self.greeted(place, turn).await?;
        let seat = match worker.place {
            Workplace::Scratch => Seat::passing(worker.clone(), true).await,
            Workplace::Directory(..) => Seat::of(worker.clone(), turn).await,
        };
        seat.inspect_err(|_| worker.note_use(true))
    }

    async fn greeted(&self, place: Workplace, turn: &HostTurn) -> Result<Rc<AcpWorker>> {
        let worker = self.workers.at(place, &turn.options.env)?;
        let greeting = worker.greeting().await?;
        self.greeted_as.get_or_init(|| Preset::greeting_as(&greeting.agent_info.name));
        if !turn.options.images.is_empty() && !greeting.agent_capabilities.prompt_capabilities.image {
            return Err(Fault::invalid(format!("`{}` takes no images", turn.definition.name))
                .help("Send it text, or use another agent."));
        }
        Ok(worker)
    }

    /// A session in which the agent asks before it acts, or else one where acting does no harm.
    async fn harmless_seat(&self, turn: &HostTurn) -> Result<(Seat, Choices)> {
        let named = turn.definition.preset().or_else(|| Preset::started_by(&self.workers.command));
        if named.is_none() && self.greeted_as.get().is_none() {
            self.greeted(Workplace::Scratch, turn).await?;
        }
        let known = self.greeted_as.get().copied().flatten().or(named);
        let mut choices = turn.choices();
        choices.shift_remove(MODE);
        if let Some(asking) = known.and_then(Preset::asking) {
            let seat = self.seat(workplace(&turn.run.opening.cwd, known), turn).await?;
            match asking {
                Asking::Variable(..) => return Ok((seat, choices)),
                Asking::Mode(mode) if offers_mode(&seat, mode) => {
                    choices.insert(MODE.to_owned(), mode.into());
                    return Ok((seat, choices));
                }
                Asking::Mode(_) => seat.leave().await,
            }
        }
        let seat = self.seat(Workplace::Scratch, turn).await?;
        choices.extend(
            LIKELY_ASKING.into_iter().find(|mode| offers_mode(&seat, mode)).map(|mode| (MODE.to_owned(), mode.into())),
        );
        Ok((seat, choices))
    }
}

fn workplace(cwd: &str, preset: Option<&Preset>) -> Workplace {
    Workplace::Directory(
        cwd.to_owned(),
        preset.and_then(Preset::asking).filter(|asking| matches!(asking, Asking::Variable(..))),
    )
}

fn offers_mode(seat: &Seat, mode: &str) -> bool {
    seat.worker.process.session(&seat.session).settings.offers(MODE, mode)
}

/// A preset asks first, unless the user has chosen another mode.
fn with_asking_mode(mut choices: Choices, definition: &Definition, seat: &Seat) -> Choices {
    let has_modes = seat.worker.process.session(&seat.session).settings.find(MODE).is_some();
    if let Some(Asking::Mode(mode)) = definition.preset().and_then(Preset::asking).filter(|_| has_modes) {
        choices.entry(MODE).or_insert(mode.into());
    }
    choices
}
