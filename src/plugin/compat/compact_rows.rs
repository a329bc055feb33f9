//! `nu-plugin` names each field of each value on the wire, and reading those names is a third of what a row costs Nushell.
//! Its decoder takes the same fields in order, with no names.
//!
//! Tested here, and against the real Nushell by `values_are_typed` in `tests/e2e/client/tables.rs`.

use nu_plugin_protocol::{PluginOutput, StreamData};
use nu_protocol::Value;

/// The bytes of a message that is a row of plain data.
pub fn encode(message: &PluginOutput) -> Option<Vec<u8>> {
    match message {
        PluginOutput::Data(_, StreamData::List(row)) if is_plain(row) => rmp_serde::to_vec(message).ok(),
        _ => None,
    }
}

/// Other values, such as errors, have fields that may be left out.
fn is_plain(value: &Value) -> bool {
    match value {
        Value::Record { val, .. } => val.values().all(is_plain),
        Value::List { vals, .. } => vals.iter().all(is_plain),
        Value::Nothing { .. } | Value::Bool { .. } | Value::Int { .. } | Value::Float { .. } => true,
        Value::String { .. } | Value::Filesize { .. } | Value::Duration { .. } | Value::Date { .. } => true,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use nu_plugin::MsgPackSerializer;
    use nu_plugin_core::Encoder;
    use nu_protocol::record;

    use super::*;

    #[test]
    fn nushells_decoder_reads_every_kind_of_plain_value_back() {
        let time = chrono::DateTime::parse_from_rfc3339("2026-03-01T10:00:00.5+05:30").unwrap();
        let items = vec![Value::test_nothing(), Value::test_bool(true), Value::test_int(-1), Value::test_float(2.0)];
        let row = Value::test_record(record! {
            "items" => Value::test_list(items),
            "text" => Value::test_string("é"),
            "size" => Value::test_filesize(3),
            "duration" => Value::test_duration(4),
            "time" => Value::test_date(time),
        });
        let message = PluginOutput::Data(7, StreamData::List(row));
        let bytes = encode(&message).unwrap();
        let read: PluginOutput = MsgPackSerializer.decode(&mut bytes.as_slice()).unwrap().unwrap();
        assert_eq!(format!("{read:?}"), format!("{message:?}"));
    }
}
