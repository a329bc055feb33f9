//! A conversation as the turns that its user saw.

use std::collections::{HashMap, VecDeque};

use super::entry::{Entry, Form, Log, Query, REWOUND, Reading, TreeError};
use super::source::Conversation;
use crate::abi::{ChangedFile, Event, Message, RunStatus, ToolResult};

#[derive(Default)]
pub struct PastTurn {
    pub run: Option<String>,
    pub parts: Vec<TurnPart>,
    is_rewound: bool,
    /// Where each question is among the parts, by its id.
    questions: HashMap<String, usize>,
}

pub enum TurnPart {
    Prompt(String),
    Answer(String),
    Reasoning(String),
    Call {
        id: Option<String>,
        summary: String,
        result: Option<ToolResult>,
    },
    /// A notice, an error, or that the run was cancelled.
    Remark(String),
    Changes(Vec<ChangedFile>),
    Plan(String),
    Todo(String),
    Question {
        text: String,
        answer: Option<String>,
    },
    /// The tokens in the context, and the most that it holds.
    Context(i64, i64),
}

/// The turns, oldest first. Only the one in hand is held in memory.
pub fn turns(session: &Conversation) -> Reading<PastTurn> {
    let read = |query: Query| session.source.entries(&session.name, query.into());
    let mut prompts = HashMap::<Option<String>, VecDeque<String>>::new();
    for prompt in read(Query::of_kind(Log::Messages, "user")).flatten() {
        prompts.entry(prompt.run).or_default().push_back(prompt.text);
    }
    // CortexFS stores no run with a message, and nothing in its events that the messages lack.
    let first = read(Query::events()).next();
    let log = if !prompts.contains_key(&None) && first.is_some() { Log::Events } else { Log::Messages };
    // A fork has only the messages of the turns that it copied.
    let copied: Reading<Entry> = match first {
        Some(Ok(Entry { event: Event::Start { fork: Some(_), .. }, run, .. })) if log == Log::Events => Box::new(
            read(Query::all(Log::Messages, Form::Event))
                .take_while(move |entry| !entry.as_ref().is_ok_and(|entry| entry.run == run)),
        ),
        _ => Box::new(std::iter::empty()),
    };
    let turns_in = |log, entries, prompts| {
        let mut reader = TurnReader { log, entries, prompts, open: PastTurn::default() };
        std::iter::from_fn(move || reader.next_turn())
    };
    let turns = turns_in(Log::Messages, copied, HashMap::new()).chain(turns_in(
        log,
        read(Query::all(log, Form::Event)),
        prompts,
    ));
    Box::new(turns.filter(|turn| !turn.as_ref().is_ok_and(|turn| turn.is_rewound || turn.parts.is_empty())))
}

struct TurnReader {
    log: Log,
    entries: Reading<Entry>,
    prompts: HashMap<Option<String>, VecDeque<String>>,
    open: PastTurn,
}

impl TurnReader {
    fn next_turn(&mut self) -> Option<Result<PastTurn, TreeError>> {
        loop {
            let entry = match self.entries.next() {
                Some(Ok(entry)) => entry,
                Some(Err(problem)) => return Some(Err(problem)),
                None => return Some(std::mem::take(&mut self.open)).filter(|last| !last.parts.is_empty()).map(Ok),
            };
            let prompt = match (self.log, entry.kind.as_deref()) {
                (Log::Messages, Some("user")) => Some(entry.text),
                (Log::Events, Some("start")) => self.prompts.get_mut(&entry.run).and_then(VecDeque::pop_front),
                _ => {
                    self.open.add(entry);
                    continue;
                }
            };
            let next = PastTurn {
                run: entry.run,
                parts: prompt.map(TurnPart::Prompt).into_iter().collect(),
                ..PastTurn::default()
            };
            return Some(Ok(std::mem::replace(&mut self.open, next)));
        }
    }
}

impl PastTurn {
    fn add(&mut self, entry: Entry) {
        let part = match entry.event {
            Event::Message(message) => match message.role() {
                "user" if matches!(&self.parts[..], [TurnPart::Prompt(first)] if *first == entry.text) => return,
                "user" => TurnPart::Prompt(entry.text),
                "assistant" if !entry.text.trim().is_empty() => TurnPart::Answer(entry.text),
                "tool" => return self.add_results(&message, entry.text),
                _ => return,
            },
            Event::Reasoning(_) => TurnPart::Reasoning(entry.text),
            Event::Notice { .. } | Event::Error(_) => TurnPart::Remark(entry.text),
            Event::ToolCall(call) => TurnPart::Call { summary: call.headline(), id: call.id, result: None },
            Event::Changes { files, .. } => TurnPart::Changes(files),
            Event::Plan { .. } => TurnPart::Plan(entry.text),
            Event::Todo { .. } => TurnPart::Todo(entry.text),
            Event::Context { used, size } => TurnPart::Context(used, size),
            Event::Question(question) => {
                self.questions.insert(question.id, self.parts.len());
                TurnPart::Question { text: entry.text, answer: None }
            }
            Event::Answer { id, text } => {
                if let Some(TurnPart::Question { answer, .. }) =
                    self.questions.get(&id).and_then(|at| self.parts.get_mut(*at))
                {
                    *answer = text.map(|_| entry.text);
                }
                return;
            }
            Event::Done { status } if status == RunStatus::Cancelled.as_str() => {
                TurnPart::Remark("The run was cancelled.".to_owned())
            }
            Event::Done { status } => return self.is_rewound |= status == REWOUND,
            _ => return,
        };
        self.parts.push(part);
    }

    fn add_results(&mut self, message: &Message, text: String) {
        let mut results = message.tool_results();
        if results.is_empty() {
            results.push(ToolResult { text, ..ToolResult::default() });
        }
        for ended in results {
            let awaits_it =
                |part: &&mut TurnPart| matches!(part, TurnPart::Call { id, result: None, .. } if *id == ended.call_id);
            match self.parts.iter_mut().rfind(awaits_it) {
                Some(TurnPart::Call { result, .. }) => *result = Some(ended),
                _ => {
                    let summary = message.name.as_deref().unwrap_or("tool").to_owned();
                    self.parts.push(TurnPart::Call { id: None, summary, result: Some(ended) });
                }
            }
        }
    }
}
