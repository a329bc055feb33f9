pub mod installed;
mod relay;
mod setup;
mod tmux;
