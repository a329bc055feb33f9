//! When each edit and command could write, from the loose timing that agents report.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, SystemTime};

use super::call::AcpCall;
use super::protocol::updates::Progress;
use crate::changes::{CallKind, CallWindow, ReportedEdit, named_by_command, real_paths};
use crate::host::turn::HostTurn;

/// Calls that were pending behind one that took this long had not begun.
const LONG_WAIT: Duration = Duration::from_secs(2);

/// By each call's position in the ledger.
#[derive(Default)]
pub struct CallWindows(BTreeMap<usize, OpenWindow>);

struct OpenWindow {
    window: CallWindow,
    /// The command and the paths that its names were made from.
    subject: (Option<String>, Vec<String>),
    is_asking: bool,
    is_pending: bool,
}

impl CallWindows {
    pub fn reported(&mut self, turn: &HostTurn, position: usize, call: &AcpCall, time: SystemTime) {
        let Some(open) = self.update(turn, position, call, time) else { return };
        if call.status().has_ended() {
            // An agent that stops waiting for an answer reports the call as over.
            let has_done_nothing = open.is_asking && call.status() == Progress::Failed
                || call.is_edit() && call.status() == Progress::Failed;
            (open.is_asking, open.window.end) = (has_done_nothing, Some(time));
        }
        let was_long = open.window.end.is_some_and(|end| open.window.start + LONG_WAIT < end);
        open.tell(turn, edits_of(turn, call));
        if was_long {
            self.postpone_pending(turn, time);
        }
    }

    /// Agents open a call before its approval, and it does nothing until then.
    pub fn asked(&mut self, turn: &HostTurn, position: usize, call: &AcpCall) {
        if let Some(open) = self.update(turn, position, call, SystemTime::now()) {
            open.is_asking = true;
            open.tell(turn, Vec::new());
        }
    }

    /// Call this before the agent is told, so that what the user wrote meanwhile is seen apart from the call.
    pub async fn answered(&mut self, turn: &HostTurn, position: usize, is_allowed: bool) {
        if let Some(recorder) = turn.recorder.as_ref().filter(|_| is_allowed && self.0.contains_key(&position)) {
            recorder.look().await;
        }
        let now = SystemTime::now();
        if let Some(open) = self.0.get_mut(&position) {
            (open.is_asking, open.window.start, open.window.was_approved) = (!is_allowed, now, true);
            open.window.end = (!is_allowed).then_some(now);
            open.tell(turn, Vec::new());
        }
        self.postpone_pending(turn, now);
    }

    /// Claude Code opens all the calls of a message at once, and never says when one begins.
    fn postpone_pending(&mut self, turn: &HostTurn, time: SystemTime) {
        let is_queued =
            |open: &&mut OpenWindow| open.is_pending && !open.window.was_approved && open.window.end.is_none();
        for open in self.0.values_mut().filter(is_queued) {
            open.window.start = time;
            open.tell(turn, Vec::new());
        }
    }

    fn update(
        &mut self,
        turn: &HostTurn,
        position: usize,
        call: &AcpCall,
        time: SystemTime,
    ) -> Option<&mut OpenWindow> {
        if !(call.is_edit() || call.is_command()) {
            return None;
        }
        let window = CallWindow {
            run: turn.run.id().clone(),
            number: position,
            is_edit: call.is_edit(),
            kind: CallKind::Idle,
            names: Default::default(),
            start: time,
            was_approved: false,
            end: None,
        };
        let new = OpenWindow { window, subject: (None, Vec::new()), is_asking: false, is_pending: true };
        let open = self.0.entry(position).or_insert(new);
        let subject = (call.command(), if call.is_edit() { call.paths() } else { Vec::new() });
        if subject != open.subject {
            let cwd = Path::new(&turn.run.opening.cwd).join(call.cwd().unwrap_or_default());
            open.window.names.extend(subject.0.iter().flat_map(|command| named_by_command(command, &cwd)));
            open.window.names.extend(subject.1.iter().flat_map(|path| real_paths(&cwd.join(path))));
            open.subject = subject;
        }
        // The arguments of a pending call may take long to come, and it can't begin without them.
        if open.is_pending && !open.window.was_approved && call.status() == Progress::Pending {
            open.window.start = if call.has_new_arguments() { time } else { open.window.start };
        }
        open.is_pending = call.status() == Progress::Pending;
        open.window.kind = match () {
            () if call.is_edit() => CallKind::Edit,
            () if call.leaves_a_command_running() || open.window.kind == CallKind::Background => CallKind::Background,
            () => CallKind::Command,
        };
        Some(open)
    }
}

impl OpenWindow {
    fn tell(&self, turn: &HostTurn, edits: Vec<ReportedEdit>) {
        let kind = if self.is_asking { CallKind::Idle } else { self.window.kind };
        turn.recorder
            .iter()
            .zip([edits])
            .for_each(|(recorder, edits)| recorder.note(&CallWindow { kind, ..self.window.clone() }, edits));
    }
}

fn edits_of(turn: &HostTurn, call: &AcpCall) -> Vec<ReportedEdit> {
    let edit = |diff: &super::protocol::updates::CallContent| {
        let path = real_paths(&Path::new(&turn.run.opening.cwd).join(&diff.path)).last()?;
        Some(ReportedEdit { path, old: diff.old_text.clone()?, new: diff.new_text.clone() })
    };
    call.diffs().filter_map(edit).collect()
}
