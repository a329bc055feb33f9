use std::collections::BTreeSet;
use std::rc::Rc;

use tokio::sync::mpsc;

use super::asking::Ticket;
use super::fault::{Fault, Result};
use super::lending::Lending;
use super::recorder::Recorder;
use super::run::{LiveRun, Steering};
use super::store::{Definition, Root, StoredSession};
use super::wire::{fresh_child_name, timestamp};
use crate::abi::extension::{Choices, SendOptions, WaitingRequest};
use crate::abi::{Asking, Content, Event, Message, Name, Spending, ToolResult};

/// The most answer or reasoning of one run, as JSON. Its stored line stays within what readers take.
const MAX_TEXT_BYTES: usize = 8 << 20;
/// The most frames that one run keeps for its clients.
const MAX_FEED_BYTES: usize = 64 << 20;

/// A run as its back end sees it: what was asked, and where the results go.
pub struct HostTurn {
    pub root: Root,
    pub run: Rc<LiveRun>,
    pub definition: Definition,
    pub options: SendOptions,
    /// A temp run has one too, though nothing is stored under it.
    pub session_name: Name,
    pub answer: BoundedText,
    pub reasoning: BoundedText,
    pub spent: Spending,
    pub has_retracted: bool,
    /// How many requests were refused, and the tools of those that were only because nobody could be asked.
    pub denied: u64,
    pub unanswered: BTreeSet<String>,
    /// It is told of each edit and command.
    pub recorder: Option<Rc<Recorder>>,
    pub lending: Option<Rc<Lending>>,
    /// A back end that can be steered takes this.
    pub steering: Option<mpsc::UnboundedReceiver<Steering>>,
}

#[derive(Default)]
pub struct BoundedText {
    pub text: String,
    encoded_bytes: usize,
    /// How much of the text is on record.
    stored: usize,
}

impl BoundedText {
    pub fn unstored(&self) -> &str {
        &self.text[self.stored..]
    }

    fn push(&mut self, text: &str) -> Result<()> {
        let escaped = |byte: u8| match byte {
            b'\n' | b'\t' | b'\r' | b'"' | b'\\' => 2,
            ..b' ' => 6,
            _ => 1,
        };
        self.encoded_bytes += text.bytes().map(escaped).sum::<usize>();
        if self.encoded_bytes > MAX_TEXT_BYTES {
            return Err(too_long("8 MiB of text"));
        }
        self.text.push_str(text);
        Ok(())
    }
}

fn too_long(limit: &str) -> Fault {
    Fault::new("EMSGSIZE", format!("the reply passed the limit of {limit}"))
        .help("The model may be repeating itself. What came before the limit is kept.")
}

impl HostTurn {
    pub fn new(root: Root, run: Rc<LiveRun>, session_name: Name, definition: Definition, options: SendOptions) -> Self {
        Self {
            root,
            session_name,
            run,
            definition,
            options,
            answer: BoundedText::default(),
            reasoning: BoundedText::default(),
            spent: Spending::default(),
            has_retracted: false,
            denied: 0,
            unanswered: BTreeSet::new(),
            recorder: None,
            steering: None,
            lending: None,
        }
    }

    pub fn input(&self) -> &str {
        &self.run.opening.input
    }

    pub fn session(&self) -> Option<&StoredSession> {
        self.run.session.as_ref()
    }

    /// The agent's own options, and over them this run's.
    pub fn choices(&self) -> Choices {
        self.definition.choices().into_iter().chain(self.options.choices.clone()).collect()
    }

    pub fn shown_bytes(&self) -> usize {
        self.answer.text.len() + self.reasoning.text.len()
    }

    /// Adds to the answer. A new message is a new paragraph, though agents send no break.
    pub fn say(&mut self, text: &str) -> Result<()> {
        if text.is_empty() {
            return Ok(());
        }
        let is_new_message = self.answer.stored > 0 && self.answer.unstored().is_empty();
        let newlines = self.answer.text.bytes().rev().take(2).take_while(|byte| *byte == b'\n').count()
            + text.bytes().take(2).take_while(|byte| *byte == b'\n').count();
        let gap = if is_new_message { &"\n\n"[newlines.min(2)..] } else { "" };
        let text = [gap, text].concat();
        self.answer.push(&text)?;
        self.answer.stored += gap.len();
        self.show(&Event::Delta { text })
    }

    /// Stores what has been said so far as a message of its own.
    pub fn end_message(&mut self) -> Result<()> {
        self.store_reasoning()?;
        self.session().map_or(Ok(()), |session| session.add_answer(self.run.id(), self.answer.unstored()))?;
        self.answer.stored = self.answer.text.len();
        Ok(())
    }

    /// The whole answer so far has turned out to be reasoning.
    pub fn retract(&mut self) -> Result<()> {
        let said = std::mem::take(&mut self.answer).text;
        self.has_retracted = true;
        self.reasoning.push(&said)?;
        if said.is_empty() { Ok(()) } else { self.show(&Event::Retract { bytes: said.len() }) }
    }

    pub fn think(&mut self, text: &str) -> Result<()> {
        self.reasoning.push(text)?;
        if text.is_empty() { Ok(()) } else { self.show(&Event::ReasoningDelta { text: text.to_owned() }) }
    }

    /// The failure of a reply that stopped before its end. `how` completes "cut short".
    pub fn cut_short(&self, how: &str) -> Fault {
        let way_on = match self.session() {
            Some(session) => format!(
                "What came is in the history. To go on: `agent send {} continue --session {}`.",
                session.agent, session.name
            ),
            None => "Ask for less at a time.".to_owned(),
        };
        Fault::new("EOVERFLOW", format!("the reply was cut short {how}")).help(way_on)
    }

    /// Asks the user. A run in the background waits for the answer in the inbox.
    pub fn ask(&self, asking: Asking) -> Result<Ticket> {
        if let Asking::Question(_) = asking {
            self.run.store(&asking.event())?;
        }
        let request = WaitingRequest {
            id: fresh_child_name(),
            agent: self.definition.name.clone(),
            session: self.session_name.clone(),
            run: self.run.id().clone(),
            cwd: self.run.opening.cwd.clone(),
            since: timestamp(),
            asking,
        };
        let listed = self.options.detach.then(|| self.root.inbox().add(&request)).transpose()?;
        Ok(self.run.ask(&request.asking, listed))
    }

    /// Puts on record what the user said in the middle of the run.
    pub fn hear(&mut self, text: &str) -> Result<()> {
        self.end_message()?;
        self.add_message(Message::new("user", Content::of(text)))
    }

    /// Tells the user something that is not part of the answer.
    pub fn notice(&self, text: &str) -> Result<()> {
        self.record(&Event::Notice { text: text.to_owned() })
    }

    pub fn spend(&mut self, spending: &Spending) -> Result<()> {
        self.spent.add(spending);
        self.record(&Event::Usage(spending.clone().into()))
    }

    pub fn tool_result(&self, name: &str, result: &ToolResult) -> Result<()> {
        self.add_message(result.message(Some(name.to_owned())))
    }

    fn add_message(&self, message: Message) -> Result<()> {
        self.run.add_message(message).and_then(|()| self.check_feed())
    }

    /// Stores an event, then shows it.
    pub fn record(&self, frame: &Event) -> Result<()> {
        self.run.record(frame).and_then(|()| self.check_feed())
    }

    /// Stores the reasoning as one event. It is no part of the conversation.
    pub fn store_reasoning(&mut self) -> Result<()> {
        if self.reasoning.unstored().is_empty() {
            return Ok(());
        }
        self.run.store(&Event::Reasoning(Message::new("assistant", Content::of(self.reasoning.unstored())).into()))?;
        self.reasoning.stored = self.reasoning.text.len();
        Ok(())
    }

    fn show(&self, frame: &Event) -> Result<()> {
        self.run.show(frame);
        self.check_feed()
    }

    fn check_feed(&self) -> Result<()> {
        if self.run.bytes_shown() > MAX_FEED_BYTES { Err(too_long("64 MiB of events")) } else { Ok(()) }
    }
}
