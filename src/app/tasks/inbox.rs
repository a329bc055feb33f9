//! The requests and questions that wait for the user, and answering them.

use std::collections::HashSet;
use std::time::Instant;

use crate::abi::extension::{Control, ControlReply, WaitingRequest};
use crate::abi::{Asking, Name, Question, UserAnswer};
use crate::app::host::HostLink;
use crate::app::runtime::Runtime;
use crate::app::sink::{Asker, Consent, Progress, Unattended};
use crate::app::turn::{Approvals, OpenRequest, SessionChoice, Turn, TurnRequest};
use crate::app::{Caller, Error, Given, Place, Result, error, select};
use crate::history::{Log, Query};
use crate::text::{counted, listed, one_line};

/// Oldest first.
pub fn waiting(caller: &dyn Caller) -> Result<Vec<WaitingRequest>> {
    let link = HostLink::new(caller)?;
    if Runtime::of_tree(caller, &select::tree(caller)?) != Runtime::Local {
        return Ok(Vec::new());
    }
    let left = link.root.inbox().ids();
    if !left.is_empty() && link.root.try_lock()?.is_some() {
        link.wake(|_| false)?;
        let count = counted(left.len(), "request");
        caller
            .warn(&format!("the local host ended with {count} waiting, and those runs have failed: agent runs --all"));
    }
    Ok(link.root.inbox().all())
}

/// Gives each of these the same answer: `yes`, `no`, some choices, or the user's own words.
pub fn answer(caller: &dyn Caller, ids: &[Name], words: &Given<Vec<String>>) -> Result<()> {
    let (link, mut open) = (HostLink::new(caller)?, waiting(caller)?);
    open.retain(|request| ids.contains(&request.id));
    let answers = open.iter().map(|request| meaning(&request.asking, words)).collect::<Result<Vec<_>>>()?;
    let mut gone: Vec<&Name> = ids.iter().filter(|id| open.iter().all(|request| request.id != **id)).collect();
    for (request, answer) in open.iter().zip(answers) {
        if !deliver(&link, request, answer)? {
            gone.push(&request.id);
        }
    }
    if gone.is_empty() { Ok(()) } else { Err(no_longer_waiting(&gone, ids.len())) }
}

fn no_longer_waiting(gone: &[&Name], asked: usize) -> Error {
    let others = if gone.len() < asked { "The others were answered. " } else { "" };
    let next_step =
        format!("{others}It was answered elsewhere, or its run has ended. `agent inbox` lists what waits now.");
    error(format!("The request {} no longer waits", listed(gone)), "not answered", Place::Command, next_step)
}

fn deliver(link: &HostLink, request: &WaitingRequest, answer: UserAnswer) -> Result<bool> {
    Ok(matches!(link.ask_current(&Control::Answer { id: request.id.clone(), answer }, &[])?, ControlReply::Accepted))
}

fn meaning(asking: &Asking, words: &Given<Vec<String>>) -> Result<UserAnswer> {
    let text = words.item.join(" ");
    let is = |word: &str| text.trim().eq_ignore_ascii_case(word);
    let picked = |question: &Question, words: &[String]| -> Option<Vec<String>> {
        let label =
            |word: &String| question.choices.iter().find(|choice| choice.label.eq_ignore_ascii_case(word.trim()));
        words.iter().map(|word| Some(label(word)?.label.clone())).collect()
    };
    let Asking::Question(question) = asking else {
        return Ok(if is("yes") {
            UserAnswer::allowing()
        } else {
            UserAnswer { message: (!is("no")).then_some(text), ..UserAnswer::default() }
        });
    };
    let refuse = |what: &str| {
        let next_step = format!("Its choices are: {}.", listed(question.choices.iter().map(|choice| &choice.label)));
        Err(error(
            format!("\"{}\" {what}", one_line(&question.text, 80)),
            "nothing was answered",
            words.place,
            next_step,
        ))
    };
    match picked(question, std::slice::from_ref(&text)).or_else(|| picked(question, &words.item)) {
        Some(choices) if choices.len() > 1 && !question.multiple => refuse("takes one choice"),
        Some(choices) => Ok(UserAnswer { choices, ..UserAnswer::allowing() }),
        None if is("no") => Ok(UserAnswer::default()),
        None if question.words => Ok(UserAnswer { message: Some(text), ..UserAnswer::allowing() }),
        None => refuse("takes only its own choices"),
    }
}

/// Asks about these on the terminal, or with none given, about all until none is left.
pub fn walk(caller: &dyn Caller, approvals: Approvals, ids: Option<&[Name]>) -> Result<()> {
    if !caller.has_terminal() {
        let next_step =
            "Give the answer, and pipe in the rows that it is for: `agent inbox | first | agent answer yes`.";
        return Err(error("There is no terminal to ask on", "nothing was answered", Place::Command, next_step));
    }
    let open = waiting(caller)?;
    let gone = Vec::from_iter(ids.into_iter().flatten().filter(|id| open.iter().all(|request| request.id != **id)));
    if !gone.is_empty() {
        return Err(no_longer_waiting(&gone, gone.len()));
    }
    if open.is_empty() {
        caller.warn("nothing waits for an answer.");
    }
    let mut attendant = Attendant::new(caller, approvals)?;
    while attendant.attend(|request| ids.is_none_or(|ids| ids.contains(&request.id)), &mut Unattended)? {}
    Ok(())
}

/// Answers for the user as a send would: by a rule, on the terminal, or else with a no.
pub struct Attendant<'a> {
    caller: &'a dyn Caller,
    link: HostLink<'a>,
    approvals: Approvals,
    seen: HashSet<Name>,
    quiet_since: Instant,
}

impl<'a> Attendant<'a> {
    pub fn new(caller: &'a dyn Caller, approvals: Approvals) -> Result<Self> {
        Ok(Self { caller, link: HostLink::new(caller)?, approvals, seen: HashSet::new(), quiet_since: Instant::now() })
    }

    /// Takes the requests that are new, and says whether there were any.
    pub fn attend(&mut self, is_ours: impl Fn(&WaitingRequest) -> bool, progress: &mut dyn Progress) -> Result<bool> {
        let (inbox, mut has_any) = (self.link.root.inbox(), false);
        for id in inbox.ids() {
            if let Some(request) = self.seen.insert(id.clone()).then(|| inbox.read(&id)).flatten().filter(&is_ours) {
                progress.make_way();
                self.settle(&request)?;
                has_any = true;
            }
        }
        Ok(has_any)
    }

    fn settle(&mut self, request: &WaitingRequest) -> Result<()> {
        let turn = TurnRequest {
            session: SessionChoice::Named(request.session.clone()),
            cwd: Some(Given::unplaced(request.cwd.clone())),
            approvals: self.approvals.clone(),
            ..TurnRequest::default()
        };
        let turn = Turn::with_agent(self.caller, Some(&Given::unplaced(request.agent.clone())), turn)?;
        let prompts = turn.stored_session().scan(Query::of_kind(Log::Messages, "user")).flatten();
        let prompt =
            prompts.into_iter().find(|prompt| prompt.run.as_deref() == Some(&request.run)).map(|prompt| prompt.text);
        // A child's row comes last in its prompt.
        let about = format!(
            "{}: {}",
            request.run,
            prompt.as_deref().and_then(|text| text.lines().rfind(|line| !line.trim().is_empty())).unwrap_or_default()
        );
        let asker = Asker { agent: &request.agent, about: Some(&about), waited: self.quiet_since.elapsed() };
        let (open, inbox) =
            (OpenRequest { caller: self.caller, turn: &turn, asking: &request.asking, asker }, self.link.root.inbox());
        let is_served = || !matches!(self.link.root.try_lock(), Ok(Some(_)));
        let consent = open.decide(&mut *self.caller.reply_sink(&turn), &mut || inbox.has(&request.id) && is_served());
        self.quiet_since = Instant::now();
        if consent == Consent::Interrupt {
            return Err(Error::interrupted("It still waits in `agent inbox`."));
        }
        consent.answer().map_or(Ok(()), |answer| deliver(&self.link, request, answer).map(drop))
    }
}
