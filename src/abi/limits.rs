/// The longest request line that a server reads, with its newline.
pub const MAX_REQUEST_BYTES: usize = 1 << 20;
/// The longest `input` that CortexFS can pass to its agent, as one exec argument.
pub const MAX_CORTEXFS_INPUT_BYTES: usize = 131_071;

/// The largest control or index file. The runtime treats a bigger one as unreadable.
pub const MAX_CONTROL_BYTES: usize = 64 << 10;
