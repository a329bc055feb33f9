//! Commands that read what agents have stored. None needs a running agent.

mod calls;
pub mod children;
mod entries;
pub mod events;
mod latest;
mod list;
mod messages;
mod pack;
mod runs;
mod sessions;
mod status;
mod tools;

use std::time::Duration;

use nu_protocol::{PipelineData, Record, Span, Value};

use crate::app::select::Selection;
use crate::history::{OnProblem, Session, TreeError};
use crate::plugin::command::Command;
use crate::plugin::rows;
use crate::plugin::shell::Shell;
use crate::ui;

/// Through FUSE, timestamps are zero and inotify is silent, so following has to poll.
const POLL: Duration = Duration::from_millis(100);

pub fn commands() -> Vec<Box<dyn Command>> {
    vec![
        Box::new(list::List),
        Box::new(status::Status),
        Box::new(sessions::Sessions),
        Box::new(messages::Messages),
        Box::new(messages::History),
        Box::new(events::Events),
        Box::new(latest::Latest),
        Box::new(pack::Pack),
        Box::new(tools::Tools),
        Box::new(children::Children),
        Box::new(runs::Runs),
        Box::new(calls::Calls),
    ]
}

/// A row, led by `agent` and `session` if rows can come from several.
fn session_row(session: Option<&Session>, columns: Record, span: Span) -> Value {
    let Some(session) = session else { return Value::record(columns, span) };
    let origin = [("agent", &session.agent), ("session", &session.name)];
    let origin = origin.map(|(column, name)| (column.to_owned(), Value::string(name.as_str(), span)));
    Value::record(origin.into_iter().chain(columns).collect(), span)
}

/// Turns a problem that hides nothing else into a warning.
struct Warnings {
    /// With several sessions, one unreadable log must not hide the others.
    skips_files: bool,
    count: usize,
}

impl Warnings {
    const LIMIT: usize = 100;

    fn new(skips_files: bool) -> Self {
        Self { skips_files, count: 0 }
    }

    fn absorb(&mut self, problem: TreeError) -> Result<(), TreeError> {
        if matches!(problem, TreeError::Unreadable { .. }) && !self.skips_files {
            return Err(problem);
        }
        self.count += 1;
        if self.count <= Self::LIMIT {
            ui::warn(&format!("warning: {problem}. It was skipped."));
        } else if self.count == Self::LIMIT + 1 {
            ui::warn("warning: there is more damage, which is skipped and not listed.");
        }
        Ok(())
    }
}

/// A table whose rows are worked out from each selected session's whole log.
fn summarise<T: 'static>(
    shell: &Shell,
    input: PipelineData,
    read: fn(&Session, OnProblem) -> Result<Vec<T>, TreeError>,
    columns: impl Fn(T, Span) -> Record + Send + 'static,
) -> crate::app::Result<PipelineData> {
    let Selection { sessions, is_many, .. } = shell.select(input)?;
    let (span, reporter, mut warnings) = (shell.head, shell.clone(), Warnings::new(is_many));
    let rows =
        sessions.into_iter().flat_map(move |session| match read(&session, &mut |problem| warnings.absorb(problem)) {
            Ok(items) => items
                .into_iter()
                .map(|item| Ok(session_row(is_many.then_some(&session), columns(item, span), span)))
                .collect(),
            Err(problem) => vec![Err(reporter.tree_error(problem))],
        });
    Ok(rows::stream(shell, rows))
}
