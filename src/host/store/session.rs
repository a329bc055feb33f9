use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::json;

use super::child::StoredChild;
use super::files;
use super::log::StoredLog;
use super::run::{Ending, Opening};
use crate::abi::extension::Batch;
use crate::abi::{Content, Event, Message, Name, Scope, State, file};
use crate::host::fault::{Fault, Result};
use crate::host::wire::stamped;
use crate::jsonl::Fields;

/// One session's folder.
///
/// A run sets `state` to active before it writes anything else, and sets it again after
/// everything else. So after a crash only active sessions need a look.
#[derive(Clone)]
pub struct StoredSession {
    pub agent: Name,
    pub name: Name,
    pub path: PathBuf,
}

impl StoredSession {
    pub fn messages(&self) -> StoredLog {
        StoredLog(self.path.join(file::MESSAGES))
    }

    pub fn events(&self) -> StoredLog {
        StoredLog(self.path.join(file::EVENTS))
    }

    pub fn children(&self) -> PathBuf {
        self.path.join(file::CHILDREN)
    }

    pub fn child(&self, name: &Name) -> StoredChild {
        StoredChild(self.children().join(name))
    }

    /// Makes the folder, unless it is there.
    pub fn create(&self, model: &str, scope: Scope, cwd: &str) -> Result<()> {
        if self.path.is_dir() {
            return Ok(());
        }
        let now = chrono::Utc::now().timestamp().to_string();
        let meta = json!({"client": "nu_plugin_agent", "model": model, "scope": scope}).to_string();
        let pack = json!({"items": [], "session": self.name}).to_string();
        files::publish_folder(&self.path, |folder| {
            for name in [file::CHILDREN].into_iter().chain(file::UNUSED_FOLDERS) {
                files::make_folder(&folder.join(name))?;
            }
            let values = [
                (file::STATE, State::Idle.as_str()),
                (file::CWD, cwd),
                (file::CREATED_AT, &now),
                (file::UPDATED_AT, &now),
            ];
            let more = [(file::META, meta.as_str()), (file::PACK_JSON, &pack), (file::BUDGET, "0")];
            for (name, value) in values.into_iter().chain(more) {
                files::create(&folder.join(name), format!("{value}\n"))?;
            }
            let empty = [file::MESSAGES, file::EVENTS, file::LATEST, file::PACK_MD, file::SUMMARY, file::TODO];
            empty.into_iter().chain(file::UNUSED_FILES).try_for_each(|name| files::create(&folder.join(name), ""))
        })
    }

    /// Takes the messages of another session. Its runs stay its own, and so does what they cost.
    pub fn copy_messages(&self, original: &Self) -> Result<()> {
        let (from, to) = (original.messages().0, self.messages().0);
        if from.exists() {
            std::fs::copy(&from, to).map_err(|error| Fault::file("copy", &from, &error))?;
        }
        Ok(())
    }

    /// Records the start of a run, and gives the length that `events.jsonl` had before it.
    pub fn begin(&self, opening: &Opening) -> Result<u64> {
        self.close_broken_run(Ending::interrupted())?;
        let events_before = self.events().size();
        self.set_state(State::Active)?;
        files::set(&self.path.join(file::CURRENT_RUN), &opening.run)?;
        files::set(&self.path.join(file::CWD), &opening.cwd)?;
        self.events().append(&opening.start())?;
        self.add_prompt(opening)?;
        self.dequeue(&opening.run)?;
        Ok(events_before)
    }

    pub(super) fn add_prompt(&self, opening: &Opening) -> Result<()> {
        self.messages().append(&stamped(&Message::new("user", opening.content()), &opening.run))
    }

    /// Closes a run whose `begin` failed, as far as the disk allows.
    pub fn abandon(&self, run: &Name, fault: &Fault) {
        let _ = self.dequeue(run);
        if self.last_event(run).is_some() {
            let _ = self.events().append(&Ending::Failed(fault.clone()).lines(run));
        }
        let _ = self.set_state(State::Error);
    }

    /// Records a run that ended while it was queued. No model saw its prompt, so that is no message.
    pub fn skip(&self, opening: &Opening, ending: &Ending) -> Result<()> {
        let stored = self
            .events()
            .append(&[opening.start_with(Some(opening.input.clone())), ending.lines(&opening.run)].concat());
        self.dequeue(&opening.run).and(stored)
    }

    /// Stores a message in both logs.
    pub fn add_message(&self, run: &Name, message: Message) -> Result<()> {
        self.messages().append(&stamped(&message, run))?;
        self.events().append(&stamped(&Event::Message(message.into()), run))
    }

    /// Stores the whole answer's last message, and the ending. What can't be stored turns the ending into an error.
    pub fn finish(&self, run: &Name, last_message: &str, answer: &str, ending: Ending) -> Ending {
        let or_failed = |ending: Ending, stored: Result<()>| match (ending, stored) {
            (ending @ Ending::Failed(_), _) | (ending, Ok(())) => ending,
            (_, Err(fault)) => Ending::Failed(fault),
        };
        let ending = or_failed(ending, self.add_answer(run, last_message).and_then(|()| self.set_latest(answer)));
        let stored = self.events().append(&ending.lines(run));
        let ending = or_failed(ending, stored);
        // The logs have the ending by now, and it is too late to change it.
        let _ = self.set_state(ending.state());
        ending
    }

    pub fn add_answer(&self, run: &Name, text: &str) -> Result<()> {
        if text.is_empty() {
            return Ok(());
        }
        self.add_message(run, Message::new("assistant", Content::parts(text, &[])))
    }

    fn set_latest(&self, answer: &str) -> Result<()> {
        if answer.is_empty() { Ok(()) } else { files::replace(&self.path.join(file::LATEST), format!("{answer}\n")) }
    }

    pub fn set_title(&self, title: &str) -> Result<()> {
        files::set(&self.path.join(file::TITLE), title)
    }

    pub fn keep_spawn(&self, batch: &Batch) -> Result<()> {
        files::make_folder(&self.path.join(file::SPAWNS))?;
        files::replace(&self.path.join(file::SPAWNS).join(&batch.id), json!(batch).to_string())
    }

    pub fn spawns(&self) -> impl Iterator<Item = Batch> + use<> {
        let folder = self.path.join(file::SPAWNS);
        files::names(&folder, "")
            .into_iter()
            .filter_map(move |id| serde_json::from_str(&files::value(&folder.join(id))).ok())
    }

    pub fn spawn_of(&self, child: &Name) -> Option<Batch> {
        serde_json::from_str(&files::value(&self.path.join(file::SPAWNS).join(Batch::id_of(child)))).ok()
    }

    pub(super) fn set_state(&self, state: State) -> Result<()> {
        files::set_state(&self.path.join(file::UPDATED_AT), &chrono::Utc::now().timestamp().to_string())?;
        files::set_state(&self.path.join(file::STATE), state.as_str())
    }

    /// An ACP agent's own session id for each directory.
    pub fn acp_sessions(&self) -> BTreeMap<String, String> {
        serde_json::from_str(&files::value(&self.path.join(file::ACP_SESSIONS))).unwrap_or_default()
    }

    pub fn set_acp_session(&self, cwd: &str, id: &str) -> Result<()> {
        let mut ids = self.acp_sessions();
        // The agent's history still has the session that this one replaces, and readers must know that it is ours.
        if let Some(replaced) = ids.insert(cwd.to_owned(), id.to_owned()).filter(|earlier| earlier != id) {
            ids.insert(format!("before {id}"), replaced);
        }
        files::set(&self.path.join(file::ACP_SESSIONS), &json!(ids).to_string())
    }

    /// What an agent's session had cost in all, as of its last turn here.
    pub fn billed(&self, id: &str) -> Option<f64> {
        self.bills().remove(id)
    }

    pub fn set_billed(&self, id: &str, total: f64) -> Result<()> {
        let mut bills = self.bills();
        bills.insert(id.to_owned(), total);
        files::set(&self.path.join(file::ACP_COSTS), &json!(bills).to_string())
    }

    fn bills(&self) -> BTreeMap<String, f64> {
        serde_json::from_str(&files::value(&self.path.join(file::ACP_COSTS))).unwrap_or_default()
    }

    /// The turns of advice that the agent's own session has yet to be told of.
    pub fn unheard(&self) -> String {
        files::read(&self.path.join(file::UNHEARD)).unwrap_or_default()
    }

    pub fn set_unheard(&self, turns: &str) -> Result<()> {
        let path = self.path.join(file::UNHEARD);
        if turns.is_empty() { files::remove(&path) } else { files::replace(&path, turns) }
    }

    pub fn plan(&self) -> Option<String> {
        Some(files::value(&self.path.join(file::TODO))).filter(|plan| !plan.is_empty())
    }

    pub fn set_plan(&self, plan: &str) -> Result<()> {
        files::replace(&self.path.join(file::TODO), plan)
    }

    /// Asks the disk to keep the logs through a power cut. It may take a while.
    pub fn sync(&self) {
        for log in [self.messages(), self.events()] {
            let _ = log.open().and_then(|file| file.sync_data());
        }
    }

    /// Keeps the prompt of a run that waits for its turn, in case the host dies first.
    pub fn enqueue(&self, opening: &Opening) -> Result<()> {
        files::make_folder(&self.queue())?;
        files::replace(&self.queue().join(&opening.run), json!(opening).to_string())
    }

    pub(super) fn dequeue(&self, run: &Name) -> Result<()> {
        files::remove(&self.queue().join(run))
    }

    pub(super) fn queue(&self) -> PathBuf {
        self.path.join(file::QUEUE)
    }

    pub(super) fn last_event(&self, run: &Name) -> Option<Event> {
        self.typed_events_of(run).next()
    }

    pub(super) fn typed_events_of(&self, run: &Name) -> impl Iterator<Item = Event> {
        self.events_of(run).filter_map(|line| Some(Event::read(&Fields::parse(&line).ok()?)))
    }

    /// A run's stored events, last first.
    pub fn events_of(&self, run: &Name) -> impl Iterator<Item = String> {
        let mut unread = self.events().backwards().flatten();
        let mut started = false;
        std::iter::from_fn(move || {
            while !started {
                let line = unread.next()?;
                let Some(fields) =
                    Fields::parse(&line).ok().filter(|fields| fields.string("run").as_deref() == Some(run))
                else {
                    continue;
                };
                started = fields.string("type").as_deref() == Some("start");
                return Some(line);
            }
            None
        })
    }
}
