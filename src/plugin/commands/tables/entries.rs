//! What `agent messages` and `agent events` share: their flags, and reading one or many logs.

use std::collections::HashSet;
use std::sync::Arc;

use nu_protocol::{PipelineData, Record, Signature, Span, Spanned, SyntaxShape, Type};

use super::{POLL, Warnings, session_row};
use crate::app::select::Selection;
use crate::app::{Caller, Result, error};
use crate::history::{Entry, Log, Query, Scan, Search, Session, TreeError, scan_all};
use crate::plugin::rows;
use crate::plugin::selection::SelectionFlags;
use crate::plugin::shell::Shell;

pub fn signature(base: Signature) -> Signature {
    base.agent_arg()
        .session_flag()
        .all_flag()
        .named("last", SyntaxShape::Int, "Only the last N that match, from each session.", Some('n'))
        .named("grep", SyntaxShape::String, "Only those whose text matches this regex.", Some('g'))
        .switch("follow", "Keep giving rows as they are stored, until Ctrl-C.", Some('f'))
        .switch("strict", "Fail on a damaged line, instead of warning.", None)
        .shelf_flags()
        .input_output_type(Type::Any, Type::table())
}

type Item = (Arc<Session>, std::result::Result<Entry, TreeError>);

pub fn run(
    shell: &Shell,
    input: PipelineData,
    log: Log,
    with_data: bool,
    columns: impl Fn(Entry, Span) -> Record + Send + 'static,
) -> Result<PipelineData> {
    let is_strict = shell.args.switch("strict");
    let query = Arc::new(Query {
        log,
        kind: shell.arg(log.kind_field())?.map(|kind| kind.item),
        search: shell.arg("grep")?.map(search).transpose()?,
        last: shell.args.count("last")?,
        with_data,
        thorough: is_strict,
    });
    let selection = shell.select(input)?;
    let is_many = selection.is_many;
    // Some consumers, such as `length`, pass over an error in a stream. So fail before the first row.
    if is_strict {
        let problem = scan_all(selection.sessions.clone(), query.clone()).find_map(|(_, entry)| entry.err());
        problem.map_or(Ok(()), |problem| Err(shell.tree_error(problem)))?;
    } else if !is_many {
        selection
            .sessions
            .iter()
            .try_for_each(|session| session.check_log(log))
            .map_err(|problem| shell.tree_error(problem))?;
    }
    let items: Box<dyn Iterator<Item = Item> + Send> = match shell.args.switch("follow") {
        true => Box::new(Follow::new(shell.clone(), selection, query)),
        false => Box::new(scan_all(selection.sessions, query)),
    };
    let (span, reporter, mut warnings) = (shell.head, shell.clone(), Warnings::new(is_many));
    let rows = items.filter_map(move |(session, entry)| match entry {
        Ok(entry) => Some(Ok(session_row(is_many.then_some(&session), columns(entry, span), span))),
        Err(problem) if is_strict => Some(Err(reporter.tree_error(problem))),
        Err(problem) => warnings.absorb(problem).err().map(|problem| Err(reporter.tree_error(problem))),
    });
    Ok(rows::packed(shell, !with_data && !shell.args.switch("follow"), rows))
}

fn search(pattern: Spanned<String>) -> Result<Search> {
    Search::new(&pattern.item).map_err(|problem| {
        let problem = problem.to_string();
        let cause = problem.lines().last().unwrap_or_default().trim_start_matches("error: ");
        error(
            "Invalid regex",
            cause,
            pattern.span,
            "Escape special characters with a backslash. Look-around is not supported.",
        )
    })
}

/// Goes round the logs for as long as the call lasts. With `--all` it takes up new sessions too.
struct Follow {
    shell: Shell,
    selection: Selection,
    query: Arc<Query>,
    scans: Vec<(Arc<Session>, Scan)>,
    position: usize,
    rounds: usize,
}

impl Follow {
    fn new(shell: Shell, selection: Selection, query: Arc<Query>) -> Self {
        let scans =
            selection.sessions.iter().map(|session| (Arc::new(session.clone()), session.scan(query.clone()))).collect();
        let query = Arc::new(Query { last: None, ..Query::clone(&query) });
        Self { shell, selection, query, scans, position: 0, rounds: 0 }
    }

    fn add_new_sessions(&mut self) {
        let known: HashSet<Arc<Session>> = self.scans.iter().map(|(session, _)| session.clone()).collect();
        let sessions = self.shell.all_sessions(&self.selection.tree, &self.selection.shelf).unwrap_or_default();
        for session in sessions.into_iter().filter(|session| !known.contains(session)) {
            let scan = session.scan(self.query.clone());
            self.scans.push((Arc::new(session), scan));
        }
    }
}

impl Iterator for Follow {
    type Item = Item;

    fn next(&mut self) -> Option<Item> {
        loop {
            while let Some((session, scan)) = self.scans.get_mut(self.position) {
                match scan.next() {
                    // Saying it once is enough: the file is not tried again.
                    Some(Err(problem @ TreeError::Unreadable { .. })) => {
                        self.position += 1;
                        return Some((session.clone(), Err(problem)));
                    }
                    Some(entry) => return Some((session.clone(), entry)),
                    None => scan.resume(),
                }
                self.position += 1;
            }
            if !self.shell.pause(POLL) {
                return None;
            }
            (self.position, self.rounds) = (0, self.rounds + 1);
            if self.shell.args.switch("all") && self.rounds.is_multiple_of(5) {
                self.add_new_sessions();
            }
        }
    }
}
