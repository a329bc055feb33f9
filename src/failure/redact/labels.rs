//! Values after a name that is not one ASCII word.

use std::ops::Range;

use super::named::{Joint, joint};
use super::scan::{occurrences, quoted, run_length};

const LABELS: &[&str] = &[
    "密码",
    "密碼",
    "口令",
    "密钥",
    "令牌",
    "パスワード",
    "トークン",
    "비밀번호",
    "토큰",
    "key provided",
    "IDENTIFIED BY",
    "identified by",
];

pub fn find(text: &str, ranges: &mut Vec<Range<usize>>) {
    for label in LABELS {
        for after in occurrences(text, label).map(|at| &text[at + label.len()..]) {
            let rest = match joint(label, after) {
                Some((Joint::Space, rest)) => quoted(rest).map(|_| rest),
                Some((_, rest)) => Some(rest),
                None => {
                    after.strip_prefix(['是', '为', '為', 'は']).map(|rest| rest.trim_start_matches([' ', ':', '：']))
                }
            };
            if let Some(rest) = rest {
                let value = quoted(rest).unwrap_or(0..run_length(rest, |b| b.is_ascii_graphic()));
                let start = text.len() - rest.len();
                ranges.push(start + value.start..start + value.end);
            }
        }
    }
}
