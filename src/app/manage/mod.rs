//! Adding, removing and stopping the agents of the local host.
