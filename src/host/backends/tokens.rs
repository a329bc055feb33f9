//! How many tokens a text may take, without a tokenizer.

/// A guess that errs on the side of fitting: English has about four, code and CJK about three.
pub const BYTES_PER_TOKEN: usize = 3;
/// What a chat template adds to each message.
pub const TOKENS_PER_MESSAGE: usize = 4;

pub fn estimate(text: &str) -> usize {
    text.len().div_ceil(BYTES_PER_TOKEN) + TOKENS_PER_MESSAGE
}
