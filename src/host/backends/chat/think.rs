//! Reasoning that a server leaves in the answer, between `<think>` tags at its start.

const OPEN: &str = "<think>";
const CLOSE: &str = "</think>";

#[derive(Default)]
pub struct ThinkSplitter {
    place: ThinkStage,
    /// Text that may be the start of a tag.
    held: String,
    /// The answer so far, while a closing tag with no opening one may still come.
    unproven: Option<String>,
    /// Such a tag is likely, so no text is given as the answer before it, or before the end.
    expects_lone_close: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum ThinkStage {
    #[default]
    Start,
    Reasoning,
    AfterReasoning,
    Answer,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct ThinkSplit {
    pub reasoning: String,
    pub answer: String,
    /// All that was given as the answer before this was reasoning.
    pub retracts: bool,
}

impl ThinkSplitter {
    pub fn new(expects_lone_close: bool) -> Self {
        Self { expects_lone_close, ..Self::default() }
    }

    pub fn feed(&mut self, text: &str) -> ThinkSplit {
        let mut split = ThinkSplit::default();
        self.held.push_str(text);
        if self.place == ThinkStage::Start {
            if let Some(rest) = self.held.trim_start().strip_prefix(OPEN) {
                (self.held, self.place) = (rest.to_owned(), ThinkStage::Reasoning);
            } else if !OPEN.starts_with(self.held.trim_start()) || self.held.len() > 1024 {
                (self.place, self.unproven) = (ThinkStage::Answer, Some(String::new()));
            }
        }
        if let Some(said) = &mut self.unproven {
            let Some((reasoning, rest)) = split_at_lone_close(said, &self.held) else {
                if self.expects_lone_close {
                    return split;
                }
                let tag = self.held.rfind('<').filter(|start| CLOSE.starts_with(&self.held[*start..]));
                split.answer = self.held.drain(..tag.unwrap_or(self.held.len())).collect();
                said.push_str(&split.answer);
                return split;
            };
            (split.reasoning, split.retracts) = (reasoning.to_owned(), true);
            (self.held, self.place, self.unproven) = (rest.to_owned(), ThinkStage::AfterReasoning, None);
        }
        if self.place == ThinkStage::Reasoning {
            if let Some((reasoning, rest)) = self.held.split_once(CLOSE) {
                split.reasoning = reasoning.to_owned();
                (self.held, self.place) = (rest.to_owned(), ThinkStage::AfterReasoning);
            } else {
                let tag = self.held.rfind('<').filter(|start| CLOSE.starts_with(&self.held[*start..]));
                split.reasoning = self.held.drain(..tag.unwrap_or(self.held.len())).collect();
            }
        }
        if self.place == ThinkStage::AfterReasoning {
            self.held = self.held.trim_start().to_owned();
            if !self.held.is_empty() {
                self.place = ThinkStage::Answer;
            }
        }
        if self.place == ThinkStage::Answer {
            split.answer = std::mem::take(&mut self.held);
        }
        split
    }

    pub fn finish(&mut self) -> ThinkSplit {
        let held = std::mem::take(&mut self.held);
        match self.place {
            ThinkStage::Reasoning => ThinkSplit { reasoning: held, ..ThinkSplit::default() },
            _ => ThinkSplit { answer: held, ..ThinkSplit::default() },
        }
    }
}

/// Some chat templates open the tag themselves. An answer that speaks of the tag has it in code, after the opening one,
/// or in the middle of a line.
fn split_at_lone_close<'a>(said: &str, new: &'a str) -> Option<(&'a str, &'a str)> {
    let (before, after) = new.split_once(CLOSE)?;
    let all_before = [said, before].concat();
    let is_spoken_of =
        all_before.contains(OPEN) || all_before.matches('`').count() % 2 == 1 || all_before.ends_with([' ', '"', '\'']);
    (!is_spoken_of).then_some((before, after))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_leading_block_is_reasoning_in_any_chunking() {
        for (text, reasoning, answer) in [
            ("\n<think>a < é</think>\n\nb <think>", "a < é", "b <think>"),
            ("use <think>x</think>", "", "use <think>x</think>"),
            ("<think>cut </thi", "cut </thi", ""),
            (" <th", "", " <th"),
        ] {
            let letters: Vec<char> = text.chars().collect();
            for size in 1..=letters.len() {
                let mut splitter = ThinkSplitter::default();
                let mut parts: Vec<_> =
                    letters.chunks(size).map(|part| splitter.feed(&String::from_iter(part))).collect();
                parts.push(splitter.finish());
                let joined: (String, String) = parts.into_iter().map(|part| (part.reasoning, part.answer)).unzip();
                assert_eq!(joined, (reasoning.to_owned(), answer.to_owned()));
            }
        }
    }
}
