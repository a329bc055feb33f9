# Work with AI agents: live replies, quick tables, and an explanation when a command fails.

export use wrappers.nu *
use hook.nu

export-env {
    if $nu.is-interactive { hook install }
}
