//! The `approve_if` setting.

use nu_protocol::{IntoSpanned, Value, record};

use crate::app::turn::{ApprovalRule, RequestedCall};
use crate::app::{Place, Result, error};
use crate::plugin::shell::Shell;

pub const SETTING: &str = "approve_if";

/// The setting is read only when there is a call to judge.
pub struct ApproveIf(pub Shell);

impl ApprovalRule for ApproveIf {
    fn judge(&self, call: &RequestedCall) -> Result<Option<bool>> {
        let Some(setting) = self.0.setting_value(SETTING)? else { return Ok(None) };
        let wrong = |what: String| error(what, "here", Place::Command, "Use a closure that gives true, false or null.");
        let (span, kind) = (setting.span(), setting.get_type());
        let closure = setting.into_closure().map_err(|_| wrong(format!("it is a {kind}, not a closure")))?;
        // Nothing is scrubbed: the rule must see exactly what would run.
        let text = |text: &str| Value::string(text, span);
        let facts = record! {
            "agent" => text(call.agent),
            "tool" => text(call.tool),
            "command" => call.command.as_deref().map_or(Value::nothing(span), text),
            "paths" => Value::list(call.paths.iter().map(|path| text(path)).collect(), span),
            "cwd" => text(call.cwd),
        };
        let facts = Value::record(facts, span);
        match self.0.engine.eval_closure(&closure.into_spanned(span), vec![facts.clone()], Some(facts))? {
            Value::Bool { val, .. } => Ok(Some(val)),
            Value::Nothing { .. } => Ok(None),
            other => Err(wrong(format!("it gave a {}, not true, false or null", other.get_type()))),
        }
    }
}
