//! A bounded copy of output of any length: its head, its tail, and the error lines between.

use std::collections::{HashSet, VecDeque};
use std::hash::{DefaultHasher, Hasher};
use std::sync::LazyLock;

use memchr::{memchr2, memrchr2};
use regex::bytes::Regex;

const HEAD: usize = 32 * 1024;
const TAIL: usize = 96 * 1024;
/// Room for the first error lines, and as much again for the last ones.
const ERRORS: usize = 24 * 1024;
const LONGEST_LINE: usize = 2048;
/// Compilers and test runners put the place or the message below the line that says "error".
const LINES_AFTER_ERROR: usize = 3;
const REMEMBERED_SHAPES: usize = 4096;

/// Plain literals with no first letter, because a case-insensitive search is several times slower.
static ERROR_WORD: LazyLock<Regex> = LazyLock::new(|| {
    let words = "rror|ERR|ailed|ailure|FAIL|atal|FATAL|CRIT|panic|xception|raceback|ssertion|enied|not found|not ok|\
                 o such |annot |ould not|nable to|ndefined|egmentation|efused|imed out|✗|✘|✖";
    Regex::new(words).expect("the pattern is constant")
});

#[derive(Default)]
pub struct Kept {
    head: Option<Vec<u8>>,
    errors: ErrorLines,
    /// Bytes leave only when this is exactly full, so the result does not depend on how they arrived.
    recent: Vec<u8>,
}

impl Kept {
    pub fn push(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let (fits, rest) = bytes.split_at(bytes.len().min(2 * TAIL - self.recent.len()));
            self.recent.extend_from_slice(fits);
            bytes = rest;
            if self.recent.len() == 2 * TAIL {
                self.shrink_to_tail();
            }
        }
    }

    pub fn finish(mut self) -> Vec<u8> {
        if self.recent.len() > HEAD + TAIL {
            self.shrink_to_tail();
        }
        let Some(mut output) = self.head else { return self.recent };
        for passage in self.errors.first.iter().chain(&self.errors.last) {
            mark_cut(&mut output);
            output.extend(passage);
        }
        mark_cut(&mut output);
        output.extend(self.recent);
        output
    }

    fn shrink_to_tail(&mut self) {
        let mut start = 0;
        if self.head.is_none() {
            start = boundary_before(&self.recent[..HEAD]);
            self.head = Some(self.recent[..start].to_vec());
        }
        let excess = self.recent.len() - TAIL;
        let end = excess + boundary_after(&self.recent[excess..]);
        self.errors.collect(&self.recent[start..end]);
        self.recent.drain(..end);
    }
}

fn mark_cut(output: &mut Vec<u8>) {
    if !output.is_empty() && !output.ends_with(b"\n") {
        output.extend(b"\r\n");
    }
    output.extend(b"[... output cut ...]\r\n");
}

/// Cuts fall between lines, else between words: half of a secret would no longer be recognised as one.
fn boundary_before(bytes: &[u8]) -> usize {
    memrchr2(b'\n', b'\r', bytes).or_else(|| memrchr2(b' ', b',', bytes)).map_or(0, |at| at + 1)
}

fn boundary_after(bytes: &[u8]) -> usize {
    let between = || memchr::memchr(b'\r', bytes).or_else(|| memchr2(b' ', b',', bytes));
    memchr::memchr(b'\n', bytes).or_else(between).map_or(bytes.len(), |at| at + 1)
}

#[derive(Default)]
struct ErrorLines {
    first: Vec<Vec<u8>>,
    first_size: usize,
    last: VecDeque<Vec<u8>>,
    last_size: usize,
    shapes: HashSet<u64>,
}

impl ErrorLines {
    fn collect(&mut self, bytes: &[u8]) {
        let line_end = |from: usize| memchr::memchr(b'\n', &bytes[from..]).map_or(bytes.len(), |at| from + at + 1);
        let mut done = 0;
        while let Some(word) = ERROR_WORD.find_at(bytes, done) {
            let start = memrchr2(b'\n', b'\r', &bytes[done..word.start()]).map_or(done, |at| done + at + 1);
            done = line_end(word.end());
            if done - start > LONGEST_LINE || !self.is_new(&bytes[start..done]) {
                continue;
            }
            for _ in 0..LINES_AFTER_ERROR {
                let next = line_end(done);
                if next - done <= LONGEST_LINE {
                    done = next;
                }
            }
            self.keep(bytes[start..done].to_vec());
        }
    }

    /// Lines that differ only in their numbers count as one, so that a chatty log leaves room for its one real error.
    fn is_new(&mut self, line: &[u8]) -> bool {
        let mut shape = DefaultHasher::new();
        line.split(u8::is_ascii_digit).filter(|part| !part.is_empty()).for_each(|part| shape.write(part));
        if self.shapes.len() == REMEMBERED_SHAPES {
            self.shapes.clear();
        }
        self.shapes.insert(shape.finish())
    }

    fn keep(&mut self, passage: Vec<u8>) {
        if self.first_size < ERRORS {
            self.first_size += passage.len();
            self.first.push(passage);
            return;
        }
        self.last_size += passage.len();
        self.last.push_back(passage);
        while self.last_size > ERRORS {
            self.last_size -= self.last.pop_front().map_or(0, |oldest| oldest.len());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(output: &str) -> String {
        let mut kept = Kept::default();
        kept.push(output.as_bytes());
        String::from_utf8(kept.finish()).unwrap()
    }

    fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
        (0..count).map(|number| line(number) + "\r\n").collect()
    }

    #[test]
    fn short_output_is_kept_whole() {
        let output = lines(5000, |number| format!("compiling part {number}"));
        assert_eq!(kept(&output), output);
    }

    #[test]
    fn an_error_in_the_middle_is_kept_with_its_place() {
        let noise = lines(50_000, |number| format!("compiling part {number}"));
        let output = kept(&format!("first\r\n{noise}error[E0308]: mismatched types\r\n --> a.rs:1\r\n{noise}last"));
        assert!(output.starts_with("first\r\n") && output.ends_with("\r\nlast"));
        assert!(output.contains("cut ...]\r\nerror[E0308]: mismatched types\r\n --> a.rs:1\r\n"));
        let whole = |line: &str| !line.starts_with("compiling") || noise.contains(&format!("{line}\r\n"));
        assert!(output.lines().step_by(50).all(whole));
    }

    #[test]
    fn repeated_errors_leave_room_for_a_different_one() {
        let noise = lines(50_000, |number| format!("test {number}: 0 errors"));
        assert!(kept(&format!("{noise}fatal: disk on fire\r\n{noise}")).contains("disk on fire"));
    }

    #[test]
    fn the_size_is_bounded_whatever_is_printed() {
        let letters = |number: usize| number.to_string().bytes().map(|digit| (digit + 49) as char).collect::<String>();
        let distinct_errors = lines(100_000, |number| format!("error: {}", letters(number)));
        for output in [distinct_errors, "error ".repeat(500_000), "é".repeat(1_000_000), "\r".repeat(1_000_000)] {
            let mut kept = Kept::default();
            kept.push(output.as_bytes());
            assert!(kept.finish().len() < 220 * 1024);
        }
    }

    #[test]
    fn an_endless_line_is_cut_between_words() {
        let output = kept(&"sk-abcdefghijklmnopqrstuvw ".repeat(50_000));
        let words = output.replace("[... output cut ...]", "");
        assert!(words.split_whitespace().all(|word| word == "sk-abcdefghijklmnopqrstuvw"));
    }
}
