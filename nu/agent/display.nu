# Displays the plugin's results, which it tags in the pipeline's metadata. The user's own hook gets all the rest.

const TAG = 'agent_view'

# The `display_output` hook to use in place of `theirs`. Nushell has room for only one.
export def with-ours [theirs: any]: nothing -> any {
    match ($theirs | describe) {
        # Only Nushell can run a string, and it does so afresh each time, with the commands that exist then.
        string if $TAG not-in $theirs => $"metadata access {|meta| if $meta.($TAG)? == null {
($theirs)
} else { agent-internal display | metadata access {|meta| if $meta.agent_undrawn? == null { do {} } else {
($theirs)
} } } }"
        closure if $TAG not-in (view source $theirs) => {||
            metadata access {|meta| if $meta.agent_view? == null { do --env $theirs } else { draw $theirs } }
        }
        nothing => (with-ours table)
        _ => $theirs
    }
}

def --env draw [theirs: closure]: any -> any {
    agent-internal display | metadata access {|meta| if $meta.agent_undrawn? == null { do {} } else { do --env $theirs } }
}
