//! Keys that came along with a line's Enter are already inside Nushell, where only `input listen` can see them.
//!
//! Tested by `keys_sent_with_enter_wait_inside_nushell`, in `tests/e2e/hook/assumptions.rs`.

use nu_plugin::{EngineInterface, EvaluatedCall};
use nu_protocol::{IntoSpanned, PipelineData, Span, Value};

use super::builtin;

/// With a timeout of zero, `input listen` does not look.
const TIMEOUT_NANOSECONDS: i64 = 1_000_000;

/// Takes the first waiting key, and gives what a terminal sends for it. That is empty for a rare key.
pub fn take_first(engine: &EngineInterface, span: Span) -> Option<String> {
    // When `input listen` times out, it leaves that protocol switched on.
    if engine.get_config().ok()?.use_kitty_protocol {
        return None;
    }
    let types = Value::list(vec![Value::string("key", span), Value::string("paste", span)], span);
    let call = EvaluatedCall::new(span)
        .with_named("types".into_spanned(span), types)
        .with_named("timeout".into_spanned(span), Value::duration(TIMEOUT_NANOSECONDS, span));
    let event = builtin::call(engine, "input listen", call, PipelineData::empty());
    // It leaves bracketed paste on too.
    crate::terminal::card::end_bracketed_paste();
    let event = event.ok()?.into_value(span).ok()?;
    let text = |field| event.get_data_by_key(field)?.into_string().ok();
    let modifiers = event.get_data_by_key("modifiers").and_then(|list| list.into_list().ok()).unwrap_or_default();
    let has = |wanted| modifiers.iter().any(|modifier| modifier.as_str().is_ok_and(|name| name.contains(wanted)));
    let Some(code) = text("code") else { return Some(text("content").unwrap_or_default()) };
    let key = match (text("key_type").as_deref(), code.as_bytes()) {
        (Some("char"), &[letter]) if has("control") => char::from(letter & 0x1f).to_string(),
        (Some("char"), _) => code,
        (_, b"enter") => "\r".to_owned(),
        (_, b"tab") => "\t".to_owned(),
        (_, b"backspace") => "\x7f".to_owned(),
        (_, b"up") => "\x1b[A".to_owned(),
        (_, b"down") => "\x1b[B".to_owned(),
        (_, b"right") => "\x1b[C".to_owned(),
        (_, b"left") => "\x1b[D".to_owned(),
        _ => return Some(String::new()),
    };
    Some(if has("alt") { format!("\x1b{key}") } else { key })
}
