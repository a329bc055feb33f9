//! Child tasks: starting them, waiting for them and cancelling them.
