//! The answer of macOS to `sysctl(KERN_PROCARGS2)`. It is apart from `macos.rs` so that its test runs everywhere.

/// The arguments and the environment. The block holds the number of arguments, the program's path, zero bytes of
/// padding, the arguments, and the variables up to an empty one.
pub fn split(block: &[u8]) -> Option<(Vec<u8>, Vec<u8>)> {
    let (count, strings) = block.split_first_chunk()?;
    let strings = strings.split_inclusive(|byte| *byte == 0);
    let mut strings = strings.skip(1).skip_while(|string| *string == [0]);
    let arguments = strings.by_ref().take(u32::from_ne_bytes(*count) as usize).flatten().copied().collect();
    Some((arguments, strings.take_while(|string| *string != [0]).flatten().copied().collect()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn padding_goes_and_an_empty_argument_stays() {
        let block = [&3_u32.to_ne_bytes()[..], b"/bin/nu\0\0\0-nu\0-e\0\0A=1\0B=\0\0\0ptr_munge=\0"].concat();
        assert_eq!(super::split(&block), Some((b"-nu\0-e\0\0".to_vec(), b"A=1\0B=\0".to_vec())));
    }
}
