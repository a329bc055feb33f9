//! A log's later lines replace and take back earlier ones, so it is read twice: for what stands, and to tell it.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::messages::GeminiMessages;
use crate::history::programs::disk::LineReader;
use crate::history::programs::format::{Activities, BadRecord};
use crate::history::programs::lazy::{Lazy, LazyObject};
use crate::jsonl;

/// Compressing a chat stores this, and then the latest messages again under new ids.
const SUMMARY: &str = "<state_snapshot>";

/// What becomes of a message.
#[derive(Default)]
struct Fate {
    place: usize,
    /// How many of its forms are still to come.
    forms: usize,
    is_dropped: bool,
    is_copy: bool,
}

#[derive(Default)]
pub struct GeminiLines {
    fates: HashMap<String, Fate>,
    /// Last forms that wait for an earlier message's, by place.
    waiting: HashMap<usize, Activities>,
    next_place: usize,
    messages: GeminiMessages,
}

impl GeminiLines {
    pub fn new(path: &Path) -> Self {
        let mut lines = Self::default();
        // Where the summary is, in the unbroken row of messages that has just been read.
        let mut summary_at = None;
        jsonl::file::for_each(path, |line| {
            let Ok(record) = LazyObject::parse(line) else { return };
            let (messages, replaces_all) = messages_in(&record);
            for message in &messages {
                let place = lines.fates.len();
                let fate = lines.fates.entry(message.get("id").string()).or_insert(Fate { place, ..Fate::default() });
                (fate.forms, fate.is_dropped) = (fate.forms + 1, false);
                if summary_at.is_none()
                    && message.get("type").word() == "user"
                    && message.get("content").json().contains(SUMMARY)
                {
                    summary_at = Some(fate.place);
                }
            }
            if !record.has("id") {
                lines.change(&record, replaces_all.then_some(&messages), summary_at.take());
            }
        });
        lines
    }

    fn change(&mut self, record: &LazyObject, all: Option<&Vec<LazyObject>>, summary_at: Option<usize>) {
        let removed = record.get("$patch").get("removeIds").items();
        if let Some(start) = summary_at.filter(|_| all.is_some() || !removed.is_empty()) {
            // What was compressed did happen, so it stays, and its copies go.
            return self.fates.values_mut().for_each(|fate| fate.is_copy |= fate.place >= start);
        }
        if let Some(start) = self.fates.get(record.get("$rewindTo").word()).map(|fate| fate.place) {
            self.fates.values_mut().for_each(|fate| fate.is_dropped |= fate.place >= start);
        }
        for id in removed {
            self.fates.entry(id.string()).and_modify(|fate| fate.is_dropped = true);
        }
        if let Some(all) = all {
            let kept: HashSet<&str> = all.iter().map(|message| message.get("id").word()).collect();
            self.fates.iter_mut().for_each(|(id, fate)| fate.is_dropped |= !kept.contains(id.as_str()));
        }
    }
}

/// The messages that a record stores, and whether they replace all others.
fn messages_in<'a>(record: &LazyObject<'a>) -> (Vec<LazyObject<'a>>, bool) {
    if record.has("id") {
        return (vec![record.clone()], false);
    }
    let set = record.get("$set").get("messages");
    let list = if set.exists() { set } else { record.get("messages") };
    (list.items().into_iter().map(Lazy::object).collect(), set.exists())
}

impl LineReader for GeminiLines {
    const FORM: &str = "Gemini CLI's history";

    fn line(&mut self, line: &str, activities: &mut Activities) -> Result<bool, BadRecord> {
        let record = LazyObject::parse(line)?;
        for message in messages_in(&record).0 {
            // One that was written since the first reading is left for the next.
            let Some(fate) = self.fates.get_mut(message.get("id").word()).filter(|fate| fate.forms > 0) else {
                continue;
            };
            fate.forms -= 1;
            if fate.forms == 0 {
                let told = self.waiting.entry(fate.place).or_default();
                if !fate.is_copy {
                    self.messages.tell(&message, fate.is_dropped, told);
                }
            }
            while let Some(ready) = self.waiting.remove(&self.next_place) {
                activities.told.extend(ready.told);
                self.next_place += 1;
            }
        }
        Ok(record.has("sessionId") || record.has("id") && record.has("content"))
    }
}
