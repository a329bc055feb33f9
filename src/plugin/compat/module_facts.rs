//! What a wrapper in the module tells its command, as only a `def` can know it.
//!
//! Tested by `tests/e2e/compat.rs`.

use std::sync::Arc;

use nu_protocol::{Category, Span, Value};

/// The flag that carries the facts.
pub const FROM_MODULE: &str = "from-module";

/// The hidden copy of a command that takes that flag. A `def` could not call a command of its own name.
pub fn twin_name(command: &str) -> String {
    command.replacen("agent", "agent-internal", 1)
}

#[derive(Clone, Default)]
pub struct ModuleFacts(pub Option<Arc<Value>>);

impl ModuleFacts {
    /// Whether the call is the last of a pipeline that is printed.
    pub fn is_displayed(&self) -> bool {
        self.field("displayed").is_some_and(|value| value.is_true())
    }

    /// The module gives their times Nushell's zone. That is not ours if `TZ` was set after Nushell had started.
    pub fn unpacks_rows(&self) -> bool {
        let now = self.field("unpacks_at").and_then(|now| now.as_date().ok());
        now.is_some_and(|now| now.offset() == now.with_timezone(&chrono::Local).offset())
    }

    /// A wrapper sends the usual variables along, which saves a round trip for each.
    pub fn variable(&self, name: &str) -> Option<Value> {
        self.field("env")?.get_data_by_key(name)
    }

    /// Where the user typed each of the wrapper's arguments.
    pub fn spans(&self) -> Vec<(String, Span)> {
        let metadata = self.field("metadata").and_then(|metadata| metadata.as_record().ok()).into_iter().flatten();
        metadata.filter_map(|(name, metadata)| Some((name.clone(), span_in(metadata)?))).collect()
    }

    fn field(&self, name: &str) -> Option<&Value> {
        self.0.as_ref()?.as_record().ok()?.get(name)
    }
}

/// The span in a result of Nushell's `metadata`.
fn span_in(metadata: &Value) -> Option<Span> {
    let span = metadata.as_record().ok()?.get("span")?.as_record().ok()?;
    let bound = |key| usize::try_from(span.get(key)?.as_int().ok()?).ok();
    let (start, end) = (bound("start")?, bound("end")?);
    (start <= end).then(|| Span::new(start, end))
}

// Nushell has no hidden commands, but help and completion leave out those that are marked as removed, which still run.
//
// Tested by `help_and_completion_leave_out_what_is_internal`, in `tests/e2e/display/help.rs`.

pub const HIDDEN: Category = Category::Removed;
