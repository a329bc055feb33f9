# `agent bash`. It is a `def`, and no plugin command, so that bash is an ordinary external: it has Nushell's job control,
# pipes and exit codes.

# Bash is given a private folder and the line as arguments, and saves its exported variables before and after the line.
# The line may `exit`, or set a trap of its own, so they are saved both ways. A job left in the background gets a moment
# to fail before the prompt is drawn. This is one line so that bash's messages count from the user's first.
const RUNNER = r#'__agent_folder=$1 __agent_line=$2; shift 2; __agent_save() { compgen -e | while IFS= read -r __agent_name; do printf "%s=%s\0" "$__agent_name" "${!__agent_name}"; done >| "$__agent_folder/$1"; }; __agent_end() { __agent_status=$?; set +eux; __agent_save after; }; __agent_save before; trap "{ __agent_end; } 2>/dev/null" EXIT; eval "$__agent_line"; { __agent_end; [ -z "$(jobs -pr)" ] || sleep 0.2; } 2>/dev/null; exit "$__agent_status"'#
# What each shell keeps for itself.
const OWN = '^(_|SHLVL|PWD|OLDPWD|FILE_PWD|CURRENT_FILE|LAST_EXIT_CODE|(?i:config)|__agent_.*)$'

# Run a line in bash, and keep the variables that it exports and the directory that it changes to.
#
# It ends with bash's exit code. Functions, aliases and variables that are not exported end with bash.
@example "Run a loop" r##'agent bash r#'for n in 1 2 3; do echo "step $n"; done'#'##
@example "Activate a Python environment" r#'agent bash 'source .venv/bin/activate' '#
@category agent
export def --env "agent bash" [
    line: string # Bash code. In a raw string, r#'...'#, it needs no escapes.
]: any -> any {
    # A statement before this one would swallow the piped input.
    run-and-adopt $line (mktemp --directory --tmpdir agent-bash.XXXXXX) (is-redirected)
}

def --env run-and-adopt [line: string, folder: path, is_redirected: bool]: any -> any {
    if $is_redirected {
        try { ^bash -c $RUNNER bash $folder $line } finally { adopt $folder }
    } else {
        # `finally` would make an empty string of output that went to the terminal, and that shows as a blank line.
        try { ^bash -c $RUNNER bash $folder $line; null } finally { adopt $folder }
    }
}

def --env adopt [folder: path]: any -> nothing {
    let before = saved ($folder | path join before)
    let after = saved ($folder | path join after)
    rm --recursive --permanent $folder
    # Bash was killed or suspended, or gave way to another program.
    if ($after | is-empty) { return }
    let names = $after.name
    hide-env --ignore-errors ...($before | where name not-in $names and name !~ $OWN).name
    for variable in ($after | where $it not-in $before) {
        if $variable.name == PWD {
            if ($variable.value | path exists) { cd $variable.value }
        } else if $variable.name !~ $OWN {
            load-env {$variable.name: (converted $variable.name $variable.value)}
        }
    }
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
