//! Prompts that were typed during a turn. Some versions keep them only as operations on their queue.

use std::collections::VecDeque;

#[derive(Default)]
pub struct PromptQueue {
    waiting: VecDeque<String>,
    /// Those that were told since the last answer, for which another record may follow.
    told: Vec<String>,
    /// The next prompt comes from the queue, so others may still wait.
    has_dequeued: bool,
    /// This version stores each as an attachment, and does not keep its queue in order.
    has_attachments: bool,
}

impl PromptQueue {
    /// Gives the prompt that was taken into the turn, if this operation does that.
    pub fn operate(&mut self, operation: &str, content: String) -> Option<String> {
        match operation {
            "enqueue" => self.waiting.push_back(content),
            "dequeue" => (_, self.has_dequeued) = (self.waiting.pop_front(), true),
            "remove" if !self.has_attachments => {
                let place = self.waiting.iter().position(|waiting| content.is_empty() || *waiting == content);
                return Some(place.and_then(|place| self.waiting.remove(place)).unwrap_or(content));
            }
            // The user took them back to edit them.
            _ => self.waiting.clear(),
        }
        None
    }

    pub fn note_told(&mut self, text: &str) {
        self.told.push(text.trim().to_owned());
    }

    pub fn note_attachment(&mut self) {
        self.has_attachments = true;
    }

    /// Whether another kind of record has yet to tell this prompt.
    pub fn is_new(&mut self, text: &str) -> bool {
        let is_same = |known: &String| known.trim() == text.trim();
        if let Some(waiting) = self.waiting.iter_mut().find(|waiting| is_same(waiting)) {
            waiting.clear();
        }
        self.told.iter().position(is_same).map(|place| self.told.remove(place)).is_none()
    }

    /// What still waits when a prompt is entered directly was lost with an earlier process.
    pub fn note_prompt(&mut self) {
        if !self.has_dequeued {
            self.waiting.clear();
        }
    }

    pub fn note_answer(&mut self) {
        self.told.clear();
        self.has_dequeued = false;
    }
}
