use std::collections::HashMap;
use std::time::{Duration, Instant};

use nu_protocol::{PipelineData, Record, Signature, Span, Type, Value, record};

use super::{POLL, Warnings};
use crate::app::select::Selection;
use crate::app::{Caller, Result};
use crate::history::{Child, Descendants, Session};
use crate::plugin::command::{Command, Wrapper};
use crate::plugin::selection::SelectionFlags;
use crate::plugin::shell::Shell;
use crate::plugin::{display, rows, values};
use crate::text::one_line;

pub struct Children;

impl Command for Children {
    fn name(&self) -> &'static str {
        "agent children"
    }

    fn description(&self) -> &'static str {
        "List the child tasks of a session, or of the sessions piped in."
    }

    fn extra_description(&self) -> &'static str {
        "`agent` and `session` name the child's own session. The local host adds `started`, `duration` and `tokens`."
    }

    fn signature(&self, base: Signature) -> Signature {
        base.agent_arg()
            .session_flag()
            .all_flag()
            .switch("long", "Add `handoff`, `refs` and `artifacts`.", Some('l'))
            .switch("recursive", "Add the children's own children, and `depth`.", Some('r'))
            .switch("follow", "Keep giving a row at each change of status, until Ctrl-C.", Some('f'))
            .shelf_flags()
            .input_output_type(Type::Any, Type::table())
    }

    fn examples(&self) -> &'static [(&'static str, &'static str)] {
        &[
            ("List what has not succeeded", "agent children coder | where status != done"),
            ("Show the whole family", "agent children coder --recursive | select depth name status"),
            ("Watch until one has failed", "agent children coder --follow | where status == error | first"),
        ]
    }

    fn wrapper(&self) -> Option<Wrapper> {
        Some(Wrapper::Packed)
    }

    fn essentials(&self) -> &'static [&'static str] {
        &["depth", "name", "status", "task", "result"]
    }

    fn run(&self, shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        let Selection { tree, shelf, sessions, .. } = shell.select(input)?;
        let (is_long, is_recursive, follows) =
            (shell.args.switch("long"), shell.args.switch("recursive"), shell.args.switch("follow"));
        let is_hosted = shell.is_local(&tree.layout)
            || sessions.first().is_some_and(|first| tree.agent(first.agent.clone()).is_hosted());
        let walk = move || Descendants::new(&tree, &shelf, sessions.clone(), is_recursive);
        let (span, watcher, mut warnings) = (shell.head, shell.clone(), Warnings::new(true));
        let mut began = Instant::now();
        let later_walks = std::iter::repeat_with(walk.clone()).take_while(move |_| {
            // Thousands of children are polled less often, so that following never takes a core.
            let due = Instant::now() + (began.elapsed() * 3).min(Duration::from_secs(2));
            while follows && watcher.pause(POLL) && Instant::now() < due {}
            began = Instant::now();
            follows && watcher.stop().is_none()
        });
        let (mut statuses, is_displayed) = (HashMap::new(), shell.is_displayed());
        let rows = walk().chain(later_walks.flatten()).filter_map(move |found| {
            let found = found.map_err(|problem| warnings.absorb(problem)).ok()?;
            let child = &found.child;
            // The status is written just before the result, so a follower gives the result a moment.
            if follows && !has_changed(&mut statuses, child) {
                return None;
            }
            if let Some(problem) = &child.problem {
                crate::ui::warn(&format!("warning: {problem}"));
            }
            let mut columns = columns(child, &found.parent, is_hosted, span);
            if is_displayed && !is_long {
                display::abridge(&mut columns, &["result"]);
            }
            if is_long {
                columns.extend(long_columns(child, &mut warnings, span));
            }
            if is_recursive {
                columns.push("depth", Value::int(found.depth as i64, span));
            }
            Some(Ok(Value::record(columns, span)))
        });
        Ok(rows::packed(shell, !(is_long || follows || is_hosted), rows))
    }
}

/// The status last given for each child, and whether its result is being waited for.
type Statuses = HashMap<std::path::PathBuf, (Option<String>, bool)>;

fn has_changed(statuses: &mut Statuses, child: &Child) -> bool {
    let (given, is_waiting) = statuses.entry(child.folder.clone()).or_default();
    if *given == child.status || child.status.is_none() {
        return false;
    }
    *is_waiting = !*is_waiting && given.is_some() && child.has_ended() && child.result.is_empty();
    if !*is_waiting {
        given.clone_from(&child.status);
    }
    !*is_waiting
}

/// A child row.
pub fn columns(child: &Child, parent: &Session, is_hosted: bool, span: Span) -> Record {
    let task = child.handoff.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
    let mut columns = record! {
        "name" => Value::string(child.name.as_str(), span),
        "status" => values::text(child.status.as_deref(), span),
        "agent" => values::text(child.agent.as_deref(), span),
        "session" => values::text(child.session.as_deref(), span),
        "task" => Value::string(one_line(task, 200), span),
        "result" => values::text(Some(&child.result).filter(|result| !result.is_empty()), span),
        "parent_agent" => Value::string(parent.agent.as_str(), span),
        "parent_session" => Value::string(parent.name.as_str(), span),
    };
    if is_hosted {
        let started = child.time("started_at");
        columns.push("started", values::time(started, span));
        columns.push("duration", values::elapsed(started, child.time("finished_at"), span));
        columns.push("tokens", values::int(child.control("tokens").and_then(|count| count.parse().ok()), span));
    }
    columns
}

fn long_columns(child: &Child, warnings: &mut Warnings, span: Span) -> Record {
    let refs = child.refs().into_iter().filter_map(|line| line.map_err(|problem| warnings.absorb(problem)).ok());
    let refs = refs.map(|line| values::safe_json(line, span)).collect();
    let artifacts = child.artifacts().map_err(|problem| warnings.absorb(problem)).unwrap_or_default();
    record! {
        "handoff" => values::text(Some(&child.handoff), span),
        "refs" => Value::list(refs, span),
        "artifacts" => Value::list(artifacts.iter().map(|path| values::path(path, span)).collect(), span),
    }
}
