use crate::abi::Event;

/// Assembles the answer. Its text may come as deltas, as a message, or as both in either order.
#[derive(Default)]
pub struct AnswerText {
    text: String,
    /// Where the deltas that no message has covered yet begin.
    deltas_from: usize,
    /// Where the deltas since the last tool call begin.
    step_from: usize,
    /// A message that came with no deltas before it, and how much of it deltas have repeated since.
    echo: Option<(String, usize)>,
}

impl AnswerText {
    /// Takes an event, and gives the text that it adds.
    pub fn push(&mut self, event: &Event) -> &str {
        let known = self.text.len();
        match event {
            Event::Delta { text } => self.push_delta(text),
            Event::Message(message) if message.role() == "assistant" => self.push_message(&message.text()),
            Event::Message(message) if message.role() != "tool" => {}
            Event::ToolCall(_) | Event::Message(_) | Event::Done { .. } => {
                self.end_echo();
                self.step_from = self.text.len();
            }
            _ => {}
        }
        &self.text[known..]
    }

    /// Drops the start of the answer, and gives how many bytes went.
    pub fn retract(&mut self, bytes: usize) -> usize {
        let bytes = self.text.floor_char_boundary(bytes);
        self.text.drain(..bytes);
        (self.deltas_from, self.step_from) =
            (self.deltas_from.saturating_sub(bytes), self.step_from.saturating_sub(bytes));
        bytes
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    fn push_delta(&mut self, delta: &str) {
        match &mut self.echo {
            Some((message, repeated)) if message[*repeated..].starts_with(delta) => {
                *repeated += delta.len();
                self.echo.take_if(|(message, repeated)| *repeated == message.len());
            }
            _ => {
                self.end_echo();
                self.text.push_str(delta);
            }
        }
    }

    /// Deltas that only began like the last message were new text after all.
    fn end_echo(&mut self) {
        if let Some((message, repeated)) = self.echo.take() {
            self.text.push_str(&message[..repeated]);
        }
    }

    fn push_message(&mut self, message: &str) {
        self.end_echo();
        let has_deltas = self.deltas_from < self.text.len();
        let streamed = [0, self.deltas_from, self.step_from.max(self.deltas_from)].map(|from| &self.text[from..]);
        let rest = streamed
            .iter()
            .filter(|text| has_deltas && !text.is_empty())
            .find_map(|text| message.strip_prefix(text).or_else(|| (message.trim() == text.trim()).then_some("")));
        // One of several messages that each repeat a stretch of the deltas.
        let stretch = streamed[1].strip_prefix(message).map(str::len);
        let uncovered = match (rest, stretch) {
            (None, Some(uncovered)) => uncovered,
            _ => {
                self.text.push_str(rest.unwrap_or(message));
                0
            }
        };
        self.deltas_from = self.text.len() - uncovered;
        self.echo = (!has_deltas).then(|| (message.to_owned(), 0));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::abi::{Content, Message};

    /// `d:` is a delta, `m:` a message and `t` a tool result.
    fn answer(steps: &[&str]) -> String {
        let events = steps.iter().map(|step| match step.split_once(':') {
            Some(("d", text)) => Event::Delta { text: text.into() },
            Some((_, text)) => Event::Message(Message::new("assistant", Content::of(text)).into()),
            None => Event::Message(Message::new("tool", Content::default()).into()),
        });
        let mut answer = AnswerText::default();
        events.chain([Event::Done { status: "ok".into() }]).map(|event| answer.push(&event).to_owned()).collect()
    }

    #[test]
    fn text_that_comes_twice_is_given_once() {
        assert_eq!(answer(&["d:a", "d:b", "m:ab"]), "ab");
        assert_eq!(answer(&["m:ab", "d:a", "d:b"]), "ab");
        assert_eq!(answer(&["d:a", "m:ab"]), "ab");
        assert_eq!(answer(&["d:ab\n", "m:ab"]), "ab\n");
        assert_eq!(answer(&["d:a", "t", "d:b", "m:ab"]), "ab");
        assert_eq!(answer(&["d:a", "t", "d:b", "m:b"]), "ab");
        assert_eq!(answer(&["d:a", "t", "d:b", "m:a", "m:b"]), "ab");
        assert_eq!(answer(&["d:a", "m:a", "t", "d:b", "m:b"]), "ab");
        assert_eq!(answer(&["d:a", "m:a", "t", "d:b", "m:ab"]), "ab");
    }

    #[test]
    fn different_text_is_all_kept() {
        assert_eq!(answer(&["d:a", "t", "m:b"]), "ab");
        assert_eq!(answer(&["m:a", "m:a"]), "aa");
        assert_eq!(answer(&["m:ab", "d:a", "d:c"]), "abac");
        assert_eq!(answer(&["m:ab", "d:a"]), "aba");
        assert_eq!(answer(&["d:a", "d:a"]), "aa");
    }
}
