//! Whose a change is, from when it was made and which calls were open then.
//!
//! No system tells an ordinary user which process wrote a file, but each file has the time of its last write.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::change_set::{Author, Doubt, FileChange};
use super::disk::MAX_FILE_BYTES;
use super::path::ProjectPath;
use super::snapshot::SeenFile;
use crate::abi::Name;

/// In a longer command, the user has had time to write something.
const SHORT_COMMAND: Duration = Duration::from_secs(5);
/// An agent that does not ask may write before it reports the call: Codex by up to 75 ms.
const EARLY_WRITE: Duration = Duration::from_millis(150);
const LATE_REPORT: Duration = Duration::from_secs(1);
/// Of a longer command, the rest is a document that it writes.
const MOST_WORDS: usize = 400;

/// The time in which an edit or a command could write.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallWindow {
    pub run: Name,
    /// Which of the run's calls it is.
    pub number: usize,
    pub is_edit: bool,
    pub kind: CallKind,
    pub names: BTreeSet<PathBuf>,
    pub start: SystemTime,
    /// It could not begin before `start`, as it waited for an approval.
    pub was_approved: bool,
    pub end: Option<SystemTime>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CallKind {
    Edit,
    Command,
    /// A command that goes on after it is reported as complete.
    Background,
    /// A command whose end was never reported.
    Unfinished,
    /// It was denied or has yet to be allowed, or it is an edit that failed.
    Idle,
}

impl CallWindow {
    pub fn earliest_write(&self) -> SystemTime {
        if self.was_approved { self.start } else { self.start - EARLY_WRITE }
    }

    /// An edit has written something. If nothing was written while it was open, a busy host heard of it late.
    fn was_heard_late(&self, step: &Step, all_steps: &[Step]) -> bool {
        let last = all_steps.iter().rfind(|other| self.covers(other, self.start - LATE_REPORT));
        self.kind == CallKind::Edit && !self.was_approved && last.is_some_and(|last| std::ptr::eq(last, step))
    }

    /// Writing a file begins by emptying it, and a look may fall there before the host has heard of the call.
    fn began_with(&self, step: &Step) -> bool {
        let is_emptied = step.after.as_ref().is_some_and(|file| file.stamp.size == 0);
        is_emptied && !self.was_approved && self.covers(step, self.start - LATE_REPORT)
    }

    fn covers(&self, step: &Step, start: SystemTime) -> bool {
        self.kind != CallKind::Idle && start <= step.latest && self.end.is_none_or(|end| step.earliest <= end)
    }

    fn is_short_command(&self) -> bool {
        let took = self.end.map(|end| end.duration_since(self.start).unwrap_or_default());
        self.kind == CallKind::Command && took.is_some_and(|took| took < SHORT_COMMAND)
    }
}

/// One write, or several that no look at the project fell between.
#[derive(Clone, Serialize, Deserialize)]
pub struct Step {
    pub after: Option<SeenFile>,
    pub earliest: SystemTime,
    pub latest: SystemTime,
}

/// A file as it was, and what became of it.
#[derive(Clone, Serialize, Deserialize)]
pub struct FileHistory {
    pub before: Option<SeenFile>,
    pub steps: Vec<Step>,
}

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Ours { by: Author, is_named: bool },
    Theirs,
}

impl Verdict {
    fn unknown(doubt: Doubt) -> Self {
        Self::Ours { by: Author::Unknown(doubt), is_named: false }
    }
}

/// What is known of the calls of a run, and of the other runs in its project.
pub struct Evidence<'a> {
    pub run: &'a Name,
    pub root: &'a Path,
    pub calls: &'a [CallWindow],
    /// When the run lost its host, if it did.
    pub crash: Option<SystemTime>,
}

impl Evidence<'_> {
    /// The file's changes, oldest first. What is surely another run's is left out.
    pub fn changes(&self, path: &ProjectPath, history: &FileHistory) -> Vec<FileChange> {
        let is_ignored = (history.steps.iter().map(|step| &step.after).chain([&history.before]).flatten())
            .any(|file| file.is_ignored);
        let (mut changes, mut before) = (Vec::<FileChange>::new(), history.before.as_ref().map(SeenFile::version));
        // Changes from here on may still be joined.
        let mut open_from = 0;
        for (verdict, after) in self.verdicts(&path.under(self.root), &history.steps) {
            let after = after.map(SeenFile::version);
            let before = std::mem::replace(&mut before, after.clone());
            let Verdict::Ours { by, is_named } = verdict else {
                open_from = changes.len();
                continue;
            };
            let mut change = FileChange { path: path.clone(), before, after, by, is_ignored, is_named };
            while changes.len() > open_from
                && let Some(earlier) = changes.pop_if(|earlier| earlier.by.is_known() || !change.by.is_known())
            {
                change.by = match (earlier.by, change.by) {
                    (Author::Edit | Author::Command, Author::Unknown(Doubt::BetweenCalls)) => {
                        Author::Unknown(Doubt::OnTop)
                    }
                    (Author::Command, Author::Edit) => Author::Command,
                    (_, later) => later,
                };
                (change.before, change.is_named) = (earlier.before, earlier.is_named || change.is_named);
            }
            changes.push(change);
        }
        changes.retain(|change| change.before != change.after || !change.is_kept());
        changes
    }

    /// A version whose bytes were not stored can't part two authors, so its step goes with the next.
    fn verdicts<'s>(&self, place: &Path, steps: &'s [Step]) -> Vec<(Verdict, Option<&'s SeenFile>)> {
        let mut verdicts: Vec<(Verdict, Option<&SeenFile>)> = Vec::new();
        for step in steps {
            let mut verdict = self.verdict(place, step, steps);
            let is_unstored = |file: &SeenFile| file.blob.is_none() && file.stamp.size <= MAX_FILE_BYTES;
            if let Some((earlier, _)) = verdicts.pop_if(|(_, after)| after.is_some_and(is_unstored)) {
                verdict = match (earlier, verdict) {
                    (Verdict::Theirs, Verdict::Theirs) => verdict,
                    (Verdict::Ours { by, .. }, Verdict::Ours { .. }) if by.is_known() => verdict,
                    (Verdict::Ours { .. }, Verdict::Ours { .. }) => earlier,
                    _ => Verdict::unknown(Doubt::OtherRun),
                };
            }
            verdicts.push((verdict, step.after.as_ref()));
        }
        verdicts
    }

    fn verdict(&self, place: &Path, step: &Step, all_steps: &[Step]) -> Verdict {
        // A write just before a call is that call's only if the file has none during it.
        let is_open = |call: &&CallWindow| {
            call.covers(step, call.start)
                || call.covers(step, call.earliest_write())
                    && !all_steps.iter().any(|other| call.covers(other, call.start))
                || call.names.contains(place) && (call.was_heard_late(step, all_steps) || call.began_with(step))
        };
        let open: Vec<&CallWindow> = self.calls.iter().filter(is_open).collect();
        let is_ours = |call: &CallWindow| call.run == *self.run;
        let naming: Vec<_> = open.iter().filter(|call| call.names.contains(place)).collect();
        if let Some(first) = naming.first() {
            let by = if naming.iter().any(|call| call.kind == CallKind::Edit) { Author::Edit } else { Author::Command };
            return match naming.iter().all(|call| is_ours(call) == is_ours(first)) {
                true if is_ours(first) => Verdict::Ours { by, is_named: true },
                true => Verdict::Theirs,
                false => Verdict::unknown(Doubt::OtherRun),
            };
        }
        let in_background =
            || self.calls.iter().filter(|call| call.kind == CallKind::Background && call.start <= step.latest);
        let is_alone = |run: &Name| open.iter().copied().chain(in_background()).all(|call| call.run == *run);
        match open.iter().find(|call| call.is_short_command() && is_alone(&call.run)) {
            Some(call) if is_ours(call) => Verdict::Ours { by: Author::Command, is_named: false },
            Some(_) => Verdict::Theirs,
            None if self.crash.is_some_and(|crash| crash < step.latest) => Verdict::unknown(Doubt::Crash),
            None if !is_alone(self.run) => Verdict::unknown(Doubt::OtherRun),
            None if in_background().next().is_some() => Verdict::unknown(Doubt::Background),
            None if open.iter().any(|call| call.kind != CallKind::Edit) => Verdict::unknown(Doubt::LongCommand),
            None => Verdict::unknown(Doubt::BetweenCalls),
        }
    }
}

/// The files that a command may mean. The line is only split, at whatever can end a path in a shell or in a script
/// that it quotes.
pub fn named_by_command(command: &str, cwd: &Path) -> BTreeSet<PathBuf> {
    let ends_a_word = |c: char| c.is_whitespace() || ";|&<>()'\"`=,".contains(c);
    let plain = command.split(ends_a_word).filter(|word| !word.is_empty()).map(str::to_owned);
    let quoted = shlex::Shlex::new(command).map(|word| word.trim_matches([';', '>', '<']).to_owned());
    let words: Vec<String> = plain.take(MOST_WORDS).chain(quoted.take(MOST_WORDS)).collect();
    let entered = words.windows(2).filter(|pair| pair[0] == "cd").map(|pair| cwd.join(&pair[1]));
    let folders: BTreeSet<PathBuf> = entered.take(8).chain([cwd.to_owned()]).collect();
    let words: BTreeSet<&String> = words.iter().filter(|word| !word.starts_with('-') && word.len() < 1000).collect();
    folders.iter().flat_map(|folder| words.iter().flat_map(|word| real_paths(&folder.join(word)))).collect()
}

/// A path with the links among its folders followed and, if it is a link itself, where that leads. It need not exist.
pub fn real_paths(path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let through_folders = path.ancestors().skip(1).find_map(|folder| {
        let rest = path.strip_prefix(folder).ok()?;
        let is_plain = rest.components().all(|part| matches!(part, Component::Normal(_)));
        Some(folder.canonicalize().ok().filter(|_| is_plain)?.join(rest))
    });
    through_folders.into_iter().chain(path.canonicalize())
}
