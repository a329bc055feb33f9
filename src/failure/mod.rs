//! Why a command failed: pure functions, plus the log.
