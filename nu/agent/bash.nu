# `agent bash`. It is a `def`, and no plugin command, so that bash is an ordinary external: it has Nushell's job control,
# pipes and exit codes.

# Bash is given a private folder, the line and its further words as arguments, and saves its exported variables before and
# after the line. The line may `exit`, or set a trap of its own, so they are saved both ways. A job left in the background
# gets a moment to fail before the prompt is drawn. Ctrl-C becomes an exit code, as Nushell quotes this file for a
# signal. This is one line so that bash's messages count from the user's first.
const RUNNER = r#'__agent_folder=$1 __agent_line=$2; shift 2; [ $# = 0 ] || { __agent_words=("$@"); __agent_line+=' "${__agent_words[@]}"'; set --; }; __agent_save() { compgen -e | while IFS= read -r __agent_name; do printf "%s=%s\0" "$__agent_name" "${!__agent_name}"; done >| "$__agent_folder/$1"; }; __agent_end() { __agent_status=$?; set +eux; __agent_save after; ! declare -F deactivate >| "$__agent_folder/deactivate"; }; __agent_save before; trap "{ __agent_end; } 2>/dev/null" EXIT; trap "exit 130" INT; eval "$__agent_line"; { __agent_end; [ -z "$(jobs -pr)" ] || sleep 0.2; exit "$__agent_status"; } 2>/dev/null'#
# These return early unless bash is interactive, and may go on to start another shell, which must not happen here.
const START_UP_FILE = '^\s*(source|\.)\s.*\.(bashrc|bash_profile|profile)\b'
const AT_START_UP = r#'unset HISTFILE; set +H; exec() { :; }; nu() { :; }; '#
# What each shell keeps for itself.
const OWN = '^(_|SHLVL|PWD|OLDPWD|FILE_PWD|CURRENT_FILE|LAST_EXIT_CODE|(?i:config)|__agent_.*)$'
const HOOK = 'nu_plugin_agent_deactivate'

# Run a line in bash, and keep the variables that it exports and the directory that it changes to.
#
# It ends with bash's exit code. Functions, aliases and variables that are not exported end with bash.
@example "Run a loop" r##'agent bash r#'for n in 1 2 3; do echo "step $n"; done'#'##
@example "Activate a Python environment" r#'agent bash 'source .venv/bin/activate' '#
@category agent
export def --env --wrapped "agent bash" [
    line?: string # Bash code. In a raw string, r#'...'#, it needs no escapes.
    --undo # Put back the variables that the last `agent bash` changed.
    ...words # Arguments for the line's last command, which bash takes as they are.
]: any -> any {
    # A statement before this one would swallow the piped input.
    if $undo or $line == deactivate {
        take-back ($line == deactivate)
    } else if $line in [null '--help' '-h'] {
        help agent bash
    } else {
        run-and-adopt $line $words (mktemp --directory --tmpdir agent-bash.XXXXXX) (is-redirected)
    }
}

def --env run-and-adopt [line: string, words: list<any>, folder: path, is_redirected: bool]: any -> any {
    if $is_redirected {
        try { ^bash ...(runner $line $words) bash $folder $line ...$words } finally { adopt $folder }
    } else {
        # `finally` would make an empty string of output that went to the terminal, and that shows as a blank line.
        try { ^bash ...(runner $line $words) bash $folder $line ...$words; null } finally { adopt $folder }
    }
}

def runner [line: string, words: list<any>]: any -> list<string> {
    let reads_start_up = ([$line ...$words] | str join ' ') =~ $START_UP_FILE and (is-terminal --stdin)
    if $reads_start_up { [--norc +m -i -c ($AT_START_UP + $RUNNER)] } else { [-c $RUNNER] }
}



def --env adopt [folder: path]: any -> nothing {
    let before = saved ($folder | path join before)
    let after = saved ($folder | path join after)
    let deactivates = try { open --raw ($folder | path join deactivate) | is-not-empty } catch { false }
    %rm --recursive --permanent $folder
    # Bash was killed or suspended, or gave way to another program.
    if ($after | is-empty) { return }
    let names = $after.name
    let removed = $before | where name not-in $names | update value null
    let changed = $after | where $it not-in $before
    let moved_to = ($changed | where name == PWD).value.0?
    if $moved_to != null and ($moved_to | path exists) { %cd $moved_to }
    let changes = $removed | append $changed | where name !~ $OWN | each {|variable|
        let value = if $variable.value != null { converted $variable.name $variable.value }
        {name: $variable.name, before: ($env | get --optional $variable.name), after: $value}
    }
    if ($changes | is-empty) { return }
    for change in $changes { set $change.name $change.after }
    $env.NU_AGENT_BASH = $env.NU_AGENT_BASH? | default [] | last 19 | append {changes: $changes, deactivates: $deactivates}
    if $deactivates { define-deactivate }
}

def --env set [name: string, value: any]: any -> nothing {
    if $value == null { hide-env --ignore-errors $name } else { load-env {$name: $value} }
}

# Only a hook can define a command in a running shell. A `deactivate` of the user's own stays.
def --env define-deactivate []: any -> nothing {
    if ($env.config.hooks.pre_prompt | any {|hook| (try { $hook.name? }) == $HOOK }) { return }
    $env.config.hooks.pre_prompt ++= [{
        name: $HOOK
        condition: {|| $env.NU_AGENT_BASH.deactivates | any {} | $in and (which deactivate | where type != external | is-empty) }
        code: 'def --env deactivate []: nothing -> nothing { agent bash deactivate }'
    }]
}

# What the user has changed since then stays as it is.
def --env take-back [is_deactivating: bool]: any -> nothing {
    let lines = $env.NU_AGENT_BASH? | default []
    let found = $lines | enumerate | where item.deactivates or not $is_deactivating | reverse | get 0?
    if $found == null {
        let msg = if $is_deactivating { '`agent bash` has activated no environment' } else { '`agent bash` has changed no variable' }
        error make --unspanned {msg: $'($msg) in this shell, so there is nothing to put back'}
    }
    for change in $found.item.changes {
        let now = $env | get --optional $change.name
        if $now == $change.after {
            set $change.name $change.before
        } else if ([$now $change.before $change.after] | all {|value| ($value | describe) starts-with list }) {
            set $change.name ($now | where $it in $change.before or $it not-in $change.after)
        }
    }
    $env.NU_AGENT_BASH = $lines | drop nth $found.index
}

def saved [file: path]: any -> table<name: string, value: string> {
    if not ($file | path exists) { return [] }
    open --raw $file | into binary | decode utf-8 | split row (char nul) | parse --regex '(?s)^(?<name>[^=]+)=(?<value>.*)$'
}

# As Nushell converts the variables that it starts with.
def converted [name: string, value: string]: any -> any {
    let from_string = $env.ENV_CONVERSIONS? | default {} | get --optional --ignore-case $name | get --optional from_string
    if $from_string != null {
        $value | do $from_string $value
    } else if $name == PATH {
        $value | split row (char esep)
    } else {
        $value
    }
}
