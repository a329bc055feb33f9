//! Small things done to text on its way into a record.

use chrono::{SecondsFormat, Utc};
use serde::Serialize;

use crate::abi::Name;

pub fn timestamp() -> String {
    Utc::now().to_rfc3339_opts(SecondsFormat::Millis, true)
}

/// A frame that belongs to no run, as a line.
pub fn line(frame: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(frame).unwrap_or_default();
    line.push(b'\n');
    line
}

/// A record as a line, with its run and the time.
pub fn stamped<T: Serialize>(record: &T, run: &Name) -> Vec<u8> {
    #[derive(Serialize)]
    struct Stamped<'a, T> {
        #[serde(flatten)]
        record: &'a T,
        run: &'a Name,
        ts: String,
    }
    line(&Stamped { record, run, ts: timestamp() })
}

/// At most `limit` bytes of `text`, and a mark if that is not all of it.
pub fn clip(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    format!("{}\n[truncated]", &text[..text.floor_char_boundary(limit)])
}

/// A name that is short enough for a table and sorts by age: the time and the process, in base 36.
pub fn fresh_child_name() -> Name {
    let number = Utc::now().timestamp_micros().unsigned_abs() * 36 * 36 + u64::from(std::process::id() % (36 * 36));
    let digits = (0..12).rev().filter_map(|place| char::from_digit((number / 36u64.pow(place) % 36) as u32, 36));
    Name::new(&String::from_iter(digits)).unwrap_or_else(|_| Name::fresh_run())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clips_between_characters() {
        assert_eq!(clip("añb", 2), "a\n[truncated]");
        assert_eq!(clip("añb", 4), "añb");
    }
}
