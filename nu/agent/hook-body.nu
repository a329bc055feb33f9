# The failure hook, which hook.nu sources before the first command. After a plain success it starts no process and
# makes no plugin call.
#
# Its state is the record $env.NU_AGENT, which the plugin reads and adds to. Programs do not inherit a record.

use key.nu

const TAG = 'nu_plugin_agent'

const H_AMONG_FLAGS = '-([a-zA-Z]+h|h[a-zA-Z])'
# Bash's `$` in quotes or in a word, backticks, and a list in braces.
const EXPANSIONS = '"[^"]*(\$[a-zA-Z_({?]|`)|[^ ($\[{]\$[A-Z({]|(echo |print |=)`|\{[^ :|}]*(,|\.\.)[^ :|}]*\}'
# A table or a list that is piped to a program.
const DRAWN = '(\b(ls|ps|du|lines)\b|open \S+\.(csv|json|toml|tsv|ya?ml)).*\| *(wc|head|tail|awk|cut|xargs)\b'
# That, a flag that asks for help, `<(...)`, a call in backticks, and backslashes that bash reads otherwise.
const MISREAD = $DRAWN + '|\bdu -h| <\(| `[a-z]+[ `]|\w\\ | \\\n|\x27\\\x27|\$\x27\w*\\[nrt]|(grep|rg|sed) .*"[^"]*\\[|({b]'
# A loop over a list in braces, and a text that is compared with the file that it was meant for.
const EVALUATED = ' in \{\d|^\$?["\x27].*["\x27] > [\w~-]*[./]'
# A line that succeeded is looked at only if it has this.
const MAY_BE_BASH = '[<>&]| ' + $H_AMONG_FLAGS + '|' + $EXPANSIONS + '|' + $MISREAD

def --env install []: nothing -> nothing {
    let fresh = {
        # If the plugin was not there when this file was first parsed, `agent` below means a program on PATH.
        plugin: (which 'agent hook').type?.0?
        mode: null, seen: null, problem: null, sees_output: false, offer: [], is_offering: false
        # The plugin keeps this file while a run that this shell detached is going on.
        detached: ($nu.cache-dir | path join agent-detached $'($nu.pid)-(random chars --length 8)')
        # The local host keeps this folder while a request waits. `announced` has those that a prompt has told of.
        inbox: (data-home | path join nu_plugin_agent ctx .host inbox), announced: []
    }
    $env.NU_AGENT = $fresh | merge ($env.NU_AGENT? | default {})
    $env.config.hooks = $env.config.hooks | merge {
        pre_execution: ($env.config.hooks.pre_execution | with-ours {|| before-command })
        pre_prompt: ($env.config.hooks.pre_prompt | with-ours {|| before-prompt })
    }
    configure
}

def data-home []: nothing -> string {
    if ($env.XDG_DATA_HOME? | default '') starts-with / { $env.XDG_DATA_HOME } else { $nu.home-dir | path join .local share }
}

def with-ours [code: closure]: list<any> -> list<any> {
    where {|hook| (try { $hook.name? }) != $TAG } | append {name: $TAG, code: $code}
}

# Works out all that depends on the settings, so that a prompt need not.
def --env configure []: nothing -> nothing {
    let settings = $env.config.plugins.agent?
    let capture = try { $settings.capture? } | default --empty auto
    let key = key bind agent_analyze 'agent analyze' alt-a (try { $settings.analyze_key? })
    let ask_key = key bind agent_ask 'agent ask --line' alt-e (try { $settings.ask_key? })
    let is_relayed = $env.NU_AGENT_RELAY_SHELL? == $'($nu.pid)'
    let mark = {|name| if $is_relayed { $"\e]7741;($env.NU_AGENT_RELAY?);($name)\a" } else { '' } }
    $env.NU_AGENT = $env.NU_AGENT | merge {
        settings: $settings
        key: $key
        ask_key: $ask_key
        start_mark: (if $capture in [auto relay tmux] { do $mark start } else { '' })
        prompt_mark: (do $mark prompt)
        sees_output: (($capture in [auto relay] and $is_relayed) or ($capture == tmux and 'TMUX_PANE' in $env))
    }
}

def --env before-command []: nothing -> nothing {
    if $env.NU_AGENT? == null { return }
    if $env.NU_AGENT.is_offering {
        key unbind agent_take_fix agent_follow_up
        $env.NU_AGENT.is_offering = false
    }
    print --raw --no-newline $env.NU_AGENT.start_mark
}

def --env before-prompt []: nothing -> nothing {
    if $env.NU_AGENT? == null { return }
    if $env.config.plugins.agent? != $env.NU_AGENT.settings { configure }
    # An empty line or Ctrl-C leaves $ans as it was. Its duration, in nanoseconds, tells one run from the next.
    let is_suspect = $ans.exit_code? != null and ($ans.exit_code != 0 or $ans.command =~ $MAY_BE_BASH)
    if $is_suspect and $ans.duration != $env.NU_AGENT.seen {
        $env.NU_AGENT.seen = $ans.duration
        # A Ctrl-C that comes before the plugin has the keyboard would stick to the next command. Catching it clears it.
        keeping-exit-code { report }
    }
    if ($env.NU_AGENT.detached | path exists) and $env.NU_AGENT.plugin == plugin {
        keeping-exit-code { agent hook --detached }
    }
    if ($env.NU_AGENT.inbox | path exists) { announce-inbox }
    # These keys last until the next command.
    if $env.NU_AGENT.offer != [] {
        $env.config.keybindings ++= $env.NU_AGENT.offer
        $env.NU_AGENT = $env.NU_AGENT | merge {offer: [], is_offering: true}
    }
    
    print --raw --no-newline $env.NU_AGENT.prompt_mark
}

def --env announce-inbox []: nothing -> nothing {
    let waiting = try { %ls --short-names $env.NU_AGENT.inbox | get name } catch { [] }
    if ($waiting | all {|id| $id in $env.NU_AGENT.announced }) { return }
    $env.NU_AGENT.announced = $waiting
    let count = if ($waiting | length) == 1 { '1 request waits' } else { $'($waiting | length) requests wait' }
    let line = $'($count) for you: agent inbox, or agent answer'
    print (if (config use-colors) { $'(ansi d)($line)(ansi reset)' } else { $line })
}

def --env keeping-exit-code [work: closure]: nothing -> nothing {
    let exit_code = $env.LAST_EXIT_CODE
    try { do --env $work }
    $env.LAST_EXIT_CODE = $exit_code
}

def --env report []: nothing -> nothing {
    if ($env.NU_AGENT.mode | default (try { $env.NU_AGENT.settings.analysis_mode? })) == off { return }
    if $ans.exit_code == 0 and not (was-meant-as-bash $ans.command) { return }
    let run = {
        command: $ans.command
        exit_code: $ans.exit_code
        duration: $ans.duration
        not_found: (if $ans.exit_code == 1 and not $env.NU_AGENT.sees_output { try { missing-program $ans.command } })
    }
    let problem = if $env.NU_AGENT.plugin != plugin { 'It is not registered' } else {
        try { $run | agent hook; null } catch {|error| if $error.msg !~ '(?i)interrupt' { $error.msg } }
    }
    # Each failure tries again, but the notice is not repeated until a call has worked.
    if $problem != null and $env.NU_AGENT.problem == null {
        print $'(ansi d)agent: the plugin does not load. Run `nu_plugin_agent setup`, then a new shell.(ansi reset)'
    }
    $env.NU_AGENT.problem = $problem
}

# The program that stopped the line, unless one in an earlier statement may have. Nushell's `command_not_found` hook would
# be surer, but with any such hook Nushell loses the `cd` of `cd src; gti`.
def missing-program [line: string]: nothing -> oneof<string, nothing> {
    let programs = ast --flatten $line | where shape == shape_external and content !~ '^[$(]'
    let missing = $programs | where (which $it.content | is-empty) | get 0?
    if $missing == null or not ($line | nu-check) { return null }
    let between = $line | str substring --utf-8-bytes $programs.0.span.start..$missing.span.start
    if $between !~ '[;\n]' { $missing.content }
}

# Whether a command was handed bash's syntax as text, or flags such as `-lah` showed Nushell's help. The plugin, which
# takes longer to start, decides whether that was meant. `ast` only parses the line.
def was-meant-as-bash [line: string]: nothing -> bool {
    if $line =~ $MISREAD or $line =~ $EVALUATED or $line =~ '[^ ]\$\(' { return true }
    ast --flatten $line | any {|token|
        let is_unquoted = ($token.content | str length --utf-8-bytes) == $token.span.end - $token.span.start
        if $token.shape == shape_flag {
            $token.content =~ ('^' + $H_AMONG_FLAGS)
        } else if $token.shape in [shape_externalarg shape_string shape_globpattern shape_filepath shape_directory] {
            ($is_unquoted and $token.content =~ '^[12&]?[<>]|^&$|\{.*(,|\.\.).*\}') or $token.content =~ '\$[a-zA-Z_({?]|`' or $line =~ 'echo `'
        } else {
            false
        }
    }
}

install
# The hook that sourced this stood in for that one.
before-command
