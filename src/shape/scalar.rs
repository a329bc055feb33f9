//! The types that JSON lacks. A bare number is no duration, as its unit would be a guess.

use chrono::{DateTime, FixedOffset, NaiveDate, NaiveDateTime};

/// RFC 3339 or RFC 2822. A time with no zone, or a bare date, is taken as UTC.
pub fn datetime(text: &str) -> Option<DateTime<FixedOffset>> {
    let text = text.trim();
    let naive = || {
        let time = text.replacen(' ', "T", 1);
        let formats = ["%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%dT%H:%M"];
        (formats.iter().find_map(|format| NaiveDateTime::parse_from_str(&time, format).ok()))
            .or_else(|| NaiveDate::parse_from_str(text, "%Y-%m-%d").ok()?.and_hms_opt(0, 0, 0))
    };
    let zoned = text.parse().or_else(|_| DateTime::parse_from_rfc2822(text));
    zoned.ok().or_else(|| Some(naive()?.and_utc().fixed_offset()))
}

/// Such as `90sec`, `1hr 30min`, `2 hours` or `PT1H30M`.
pub fn nanoseconds(text: &str) -> Option<i64> {
    const SECOND: i64 = 1_000_000_000;
    let text = text.trim().to_lowercase();
    let text = match text.strip_prefix('p').map(|iso| iso.split_once('t').unwrap_or((iso, ""))) {
        // Before the T, an M is months, which have no fixed length.
        Some((date, _)) if date.contains('m') => return None,
        Some((date, time)) => format!("{date}{time}"),
        None => text,
    };
    sum(&text, |unit| {
        Some(match unit {
            "ns" | "nanosecond" | "nanoseconds" => 1,
            "us" | "µs" | "microsecond" | "microseconds" => 1_000,
            "ms" | "millisecond" | "milliseconds" => 1_000_000,
            "s" | "sec" | "secs" | "second" | "seconds" => SECOND,
            "m" | "min" | "mins" | "minute" | "minutes" => 60 * SECOND,
            "h" | "hr" | "hrs" | "hour" | "hours" => 3_600 * SECOND,
            "d" | "day" | "days" => 86_400 * SECOND,
            "w" | "wk" | "week" | "weeks" => 604_800 * SECOND,
            _ => return None,
        })
    })
}

/// Such as `512`, `1.5MB` or `4 KiB`. As in Nushell, kB is 1000 bytes.
pub fn bytes(text: &str) -> Option<i64> {
    let text = text.trim().to_lowercase();
    text.parse().ok().or_else(|| {
        sum(&text, |unit| {
            let power = "kmgtpe".find(unit.chars().next()?).map(|at| at as u32 + 1);
            match (power, unit.get(1..)?) {
                (None, _) => matches!(unit, "b" | "byte" | "bytes").then_some(1),
                (Some(power), "b") => Some(1000_i64.pow(power)),
                (Some(power), "ib") => Some(1024_i64.pow(power)),
                _ => None,
            }
        })
    })
}

/// Adds up a series of numbers, each followed by a unit.
fn sum(text: &str, scale: impl Fn(&str) -> Option<i64>) -> Option<i64> {
    let (sign, mut rest) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
    let mut total: i64 = 0;
    loop {
        let (number, after) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit() && c != '.')?);
        let after = after.trim_start();
        let (unit, after) = after.split_at(after.find(|c: char| !c.is_alphabetic()).unwrap_or(after.len()));
        let scale = scale(unit)?;
        let amount = match number.parse::<i64>() {
            Ok(whole) => whole.checked_mul(scale)?,
            Err(_) => Some((number.parse::<f64>().ok()? * scale as f64).round()).filter(|n| *n < 9e18)? as i64,
        };
        total = total.checked_add(amount)?;
        rest = after.trim_start();
        if rest.is_empty() {
            return Some(sign * total);
        }
    }
}
