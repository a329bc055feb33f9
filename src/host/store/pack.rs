use serde_json::{Value, json};

use super::files;
use super::session::StoredSession;
use crate::abi::file;
use crate::host::fault::Result;

/// One part of what a model was given.
pub struct PackItem {
    pub kind: &'static str,
    /// Where the text came from, relative to the session's folder.
    pub source: String,
    /// For messages, how many of them.
    pub tail: Option<usize>,
    pub tokens: usize,
    pub text: String,
}

impl StoredSession {
    /// Rewrites `pack.md` and `pack.json` in CortexFS's layout.
    pub fn write_pack(&self, budget: usize, items: &[PackItem]) -> Result<()> {
        let mut markdown =
            format!("# Context Pack\n\nsession: {}\nagent: {}\nbudget_tokens: {budget}\n", self.name, self.agent);
        let mut entries: Vec<Value> = Vec::new();
        for PackItem { kind, source, tail, tokens, text } in items {
            let fence = fence_around(text);
            markdown += &format!("\n## {kind}\n\nsource: {source}\ntokens: {tokens}\n\n{fence}\n{text}\n{fence}\n");
            let mut entry = json!({"kind": kind, "source": source, "tokens": tokens});
            if let Some(count) = tail {
                entry["range"] = format!("tail:{count}").into();
            }
            entries.push(entry);
        }
        let pack = json!({"session": self.name, "agent": self.agent, "budget_tokens": budget, "items": entries});
        files::make_folder(&self.path.join(file::CONTEXT))?;
        files::set(&self.path.join(file::BUDGET), &budget.to_string())?;
        files::replace(&self.path.join(file::PACK_JSON), format!("{pack}\n"))?;
        files::replace(&self.path.join(file::PACK_MD), markdown)
    }
}

/// More backticks than any run of them in `text`.
fn fence_around(text: &str) -> String {
    let (mut longest, mut run) = (2, 0..0);
    for at in memchr::memchr_iter(b'`', text.as_bytes()) {
        run = if at == run.end { run.start } else { at }..at + 1;
        longest = run.len().max(longest);
    }
    "`".repeat(longest + 1)
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_text_can_close_its_fence() {
        assert_eq!(["a `b`", "````\n```", "é ``` `"].map(super::fence_around), ["```", "`````", "````"]);
    }
}
