//! Tells a title that an agent made up from a prompt that it only repeats.

use crate::abi::content_text;
use crate::host::store::StoredSession;
use crate::text::one_line;

/// A title can come a turn or two after the prompt that it repeats.
const RECENT_PROMPTS: usize = 4;
/// Longer than any title.
pub const COMPARED: usize = 400;

/// Until it has made up a title, Claude Code gives the latest prompt, which says less than the first.
/// `prefaced` is the latest prompt that was sent with words of the host's before it.
pub fn repeats_a_prompt(title: &str, session: &StoredSession, prefaced: &str) -> bool {
    let prompt = |line: String| {
        let fields = crate::jsonl::Fields::parse(&line)
            .ok()
            .filter(|fields| fields.string("role").as_deref() == Some("user"))?;
        Some(content_text(fields.raw("content")?).into_owned())
    };
    let recent = session.messages().backwards().flatten().filter_map(prompt).take(RECENT_PROMPTS);
    let title = title.trim().trim_end_matches('…');
    recent.chain([prefaced.to_owned()]).any(|prompt| one_line(&prompt, COMPARED).starts_with(title))
}
