//! Names that the shell cannot list in time, or only by running a program.

/// The words of a list in `vocabulary.txt`, such as `git stash`. There are none if it has no such list.
pub fn words(list: &str) -> Vec<&'static str> {
    let lines = include_str!("vocabulary.txt").lines();
    lines.filter_map(|line| line.strip_prefix(list)?.strip_prefix(": ")).flat_map(str::split_whitespace).collect()
}

pub fn has(list: &str, word: &str) -> bool {
    words(list).contains(&word)
}

/// What a word stands for, in a list of `word=meaning` pairs.
pub fn meaning(list: &str, word: &str) -> Option<&'static str> {
    words(list).into_iter().find_map(|pair| pair.strip_prefix(word)?.strip_prefix('='))
}
