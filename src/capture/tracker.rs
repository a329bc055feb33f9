//! Finds the current command's output in what a shell writes to its terminal. Bytes in, marks out; no I/O.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use super::interactive::is_a_command_prompt;
use super::keep::Kept;
use super::typing::Typing;

const ESCAPE: u8 = 0x1b;
/// How much of a line editor's output is looked at for a prompt.
const LONGEST_PROMPT: usize = 4096;

/// A message to the relay that travels with the output, and so cannot overtake it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mark {
    /// A command starts.
    Start,
    /// The prompt is next, and the output is no longer needed.
    Prompt,
    /// The hook waits for the output on the socket.
    Take,
    /// The shell has ended.
    Exit,
}

impl Mark {
    /// A private OSC sequence, which terminals ignore. `nu/agent/hook.nu` writes the first two.
    pub fn sequence(self, token: &str) -> String {
        let name = match self {
            Self::Start => "start",
            Self::Prompt => "prompt",
            Self::Take => "take",
            Self::Exit => "exit",
        };
        format!("\x1b]7741;{token};{name}\x07")
    }
}

#[derive(Debug, PartialEq)]
pub struct Found {
    pub mark: Mark,
    /// The bytes to hide from the terminal. It is empty for a mark whose start has already been passed on.
    pub hide: Range<usize>,
    /// For `Mark::Take`, the output of the command whose start was seen.
    pub output: Option<Vec<u8>>,
}

#[derive(Clone, Copy)]
enum Meaning {
    Mark(Mark),
    FullScreen(bool),
    Wipe,
    /// A line editor switches bracketed paste on at its prompt, and off when it has the line.
    Editing(bool),
}

enum Match {
    Whole(usize, Meaning),
    Unfinished,
    None,
}

pub struct Tracker {
    sequences: Vec<(Vec<u8>, Meaning)>,
    /// The start of what may be one of `sequences`, from the end of the last chunk.
    unfinished: Vec<u8>,
    command: Option<Kept>,
    /// What a line editor has shown, until it is known whether it asks for a command.
    edited: Option<Vec<u8>>,
    full_screen: bool,
    /// A relay notes the keys here. A tap sees none.
    pub typing: Arc<Mutex<Typing>>,
}

impl Tracker {
    pub fn new(token: &str) -> Self {
        let marks = [Mark::Start, Mark::Prompt, Mark::Take, Mark::Exit];
        let mut sequences: Vec<_> = marks.map(|mark| (mark.sequence(token).into_bytes(), Meaning::Mark(mark))).into();
        for mode in [1049, 1047, 47] {
            sequences.push((format!("\x1b[?{mode}h").into_bytes(), Meaning::FullScreen(true)));
            sequences.push((format!("\x1b[?{mode}l").into_bytes(), Meaning::FullScreen(false)));
        }
        // Programs such as `top` redraw the main screen.
        sequences.extend(["\x1b[H", "\x1b[2J"].map(|wipe| (wipe.into(), Meaning::Wipe)));
        sequences.push((b"\x1b[?2004h".into(), Meaning::Editing(true)));
        sequences.push((b"\x1b[?2004l".into(), Meaning::Editing(false)));
        Self {
            sequences,
            unfinished: Vec::new(),
            command: None,
            edited: None,
            full_screen: false,
            typing: Arc::default(),
        }
    }

    pub fn feed(&mut self, chunk: &[u8]) -> Vec<Found> {
        let mut found = Vec::new();
        let mut done = self.finish_sequence(chunk, &mut found);
        let first = done;
        for at in memchr::memchr_iter(ESCAPE, &chunk[first..]).map(|at| first + at) {
            match self.recognise(&chunk[at..]) {
                Match::None => {}
                Match::Whole(length, meaning) => {
                    self.keep(&chunk[done..at]);
                    done = at + length;
                    found.extend(self.apply(meaning, at..done));
                }
                Match::Unfinished => {
                    self.keep(&chunk[done..at]);
                    self.unfinished.extend(&chunk[at..]);
                    return found;
                }
            }
        }
        self.keep(&chunk[done..]);
        found
    }

    /// Continues a sequence from the last chunk, and gives the number of bytes that belonged to it.
    fn finish_sequence(&mut self, chunk: &[u8], found: &mut Vec<Found>) -> usize {
        let mut used = 0;
        while !self.unfinished.is_empty() && used < chunk.len() {
            let mut sequence = std::mem::take(&mut self.unfinished);
            sequence.push(chunk[used]);
            match self.recognise(&sequence) {
                Match::Unfinished => self.unfinished = sequence,
                Match::Whole(_, meaning) => found.extend(self.apply(meaning, used + 1..used + 1)),
                Match::None => {
                    self.keep(&sequence[..sequence.len() - 1]);
                    break;
                }
            }
            used += 1;
        }
        used
    }

    fn recognise(&self, bytes: &[u8]) -> Match {
        // Most sequences are colours, and leave here.
        if matches!(bytes, [_, b'[', b'0'..=b'9', next, ..] if *next != b'J') {
            return Match::None;
        }
        for (sequence, meaning) in &self.sequences {
            if bytes.starts_with(sequence) {
                return Match::Whole(sequence.len(), *meaning);
            }
            if sequence.starts_with(bytes) {
                return Match::Unfinished;
            }
        }
        Match::None
    }

    fn keep(&mut self, bytes: &[u8]) {
        let mut typing = self.typing.lock().unwrap_or_else(PoisonError::into_inner);
        let without_echo = typing.awaits_an_echo().then(|| typing.without_echo(bytes));
        drop(typing);
        let mut bytes = without_echo.as_deref().unwrap_or(bytes);
        if let Some(edited) = &mut self.edited {
            let (fits, rest) = bytes.split_at(bytes.len().min(LONGEST_PROMPT - edited.len()));
            edited.extend(fits);
            if rest.is_empty() {
                return;
            }
            self.end_editing();
            bytes = rest;
        }
        if let Some(kept) = self.command.as_mut().filter(|_| !self.full_screen) {
            kept.push(bytes);
        }
    }

    /// What came before the prompt of a subshell or a REPL belongs to its earlier commands.
    fn end_editing(&mut self) {
        let Some((edited, kept)) = self.edited.take().zip(self.command.as_mut()) else { return };
        if is_a_command_prompt(&String::from_utf8_lossy(&edited)) {
            *kept = Kept::default();
        }
        kept.push(&edited);
    }

    fn apply(&mut self, meaning: Meaning, hide: Range<usize>) -> Option<Found> {
        self.end_editing();
        match meaning {
            Meaning::Editing(on) => self.edited = (on && !self.full_screen).then(Vec::new),
            Meaning::FullScreen(on) => self.full_screen = on,
            Meaning::Wipe if self.full_screen => {}
            Meaning::Wipe => self.command = self.command.take().map(|_| Kept::default()),
            Meaning::Mark(mark) => {
                self.full_screen = false;
                let ended = std::mem::replace(&mut self.command, (mark == Mark::Start).then(Kept::default));
                let mut typing = self.typing.lock().unwrap_or_else(PoisonError::into_inner);
                let output =
                    ended.filter(|_| mark == Mark::Take).map(|kept| typing.without_typed_lines(&kept.finish()));
                typing.start_command();
                return Some(Found { mark, hide, output });
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Writes `<start>`, `<prompt>` and `<take>` as marks.
    fn marked(text: &str) -> String {
        let marks = [("<start>", Mark::Start), ("<prompt>", Mark::Prompt), ("<take>", Mark::Take)];
        marks.iter().fold(text.to_owned(), |text, (name, mark)| text.replace(name, &mark.sequence("token")))
    }

    fn taken(text: &str) -> String {
        let found = Tracker::new("token").feed(marked(text).as_bytes()).pop().unwrap();
        String::from_utf8(found.output.unwrap_or_default()).unwrap()
    }

    #[test]
    fn only_the_current_command_is_kept() {
        assert_eq!(taken("<start>old<prompt>nu> ls<start>\x1b[31mnew\x1b[0m<take>"), "\x1b[31mnew\x1b[0m");
        assert_eq!(taken("<start>old<prompt>nu> typing<take>"), "");
        assert_eq!(taken("<start>once<take><take>"), "");
    }

    #[test]
    fn full_screens_are_not_kept() {
        assert_eq!(taken("<start>before \x1b[?1049h\x1b[H\x1b[2Jprivate\x1b[?1049lafter<take>"), "before after");
        assert_eq!(taken("<start>\x1b[Hframe 1\x1b[Hframe 2<take>"), "frame 2");
        assert_eq!(taken("<start>\x1b[?1049hcrashed<prompt><start>next<take>"), "next");
    }

    #[test]
    fn a_subshells_earlier_commands_are_not_kept() {
        assert_eq!(taken("<start>\x1b[?2004h$ cat secret\nprivate\n\x1b[?2004h$ exit<take>"), "$ exit");
    }

    #[test]
    fn a_question_after_an_error_does_not_wipe_it() {
        assert_eq!(taken("<start>error\n\x1b[?2004hPress Enter\n\x1b[?2004lbye<take>"), "error\nPress Enter\nbye");
    }

    #[test]
    fn a_mark_with_another_token_is_plain_output() {
        let forged = Mark::Start.sequence("other");
        assert_eq!(taken(&format!("<start>a{forged}b<take>")), format!("a{forged}b"));
    }

    #[test]
    fn a_mark_is_hidden_whole_or_not_at_all() {
        let text = marked("ab<start>cd");
        assert_eq!(Tracker::new("token").feed(text.as_bytes())[0].hide, 2..text.len() - 2);
        let mut tracker = Tracker::new("token");
        assert_eq!(tracker.feed(&text.as_bytes()[..5]), []);
        assert!(tracker.feed(&text.as_bytes()[5..])[0].hide.is_empty());
    }

    fn piece() -> impl Strategy<Value = Vec<u8>> {
        let fixed = [
            "<start>",
            "<prompt>",
            "<take>",
            "\x1b[?1049h",
            "\x1b[?1049l",
            "\x1b[2J",
            "\x1b[?2004h",
            "\x1b[?2004l",
            "$ ",
            "\x1b[2m",
            "\x1b",
        ];
        prop_oneof![
            6 => prop::sample::select(fixed.to_vec()).prop_map(|text| marked(text).into_bytes()),
            2 => (0..16_usize).prop_map(|length| marked("<take>").as_bytes()[..length].to_vec()),
            4 => prop::collection::vec(any::<u8>(), 0..20),
            3 => "error: [a-z]{1,9}\r\n".prop_map(String::into_bytes),
            1 => (0..9000_usize).prop_map(|count| b"a line of a rather long log\r\n".repeat(count)),
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_chunking_gives_the_same_result(
            pieces in prop::collection::vec(piece(), 0..20),
            sizes in prop::collection::vec(prop_oneof![1..8_usize, 1..8_usize, 1..5000_usize], 1..8),
        ) {
            let bytes = [marked("<start>").into_bytes(), pieces.concat(), marked("<take>").into_bytes()].concat();
            let whole = Tracker::new("token").feed(&bytes);
            let (mut tracker, mut rest, mut chunked) = (Tracker::new("token"), &bytes[..], Vec::new());
            // Long inputs get longer chunks, which keeps the test quick.
            for size in sizes.iter().cycle().map(|size| size + bytes.len() / 5000) {
                let (chunk, later) = rest.split_at(size.min(rest.len()));
                chunked.extend(tracker.feed(chunk));
                rest = later;
                if rest.is_empty() {
                    break;
                }
            }
            let result = |found: Vec<Found>| found.into_iter().map(|f| (f.mark, f.output)).collect::<Vec<_>>();
            prop_assert!(result(chunked) == result(whole));
        }
    }
}
