# The failure hook. After a command that succeeds it starts no process and makes no plugin call.
#
# Its state is the record $env.NU_AGENT, which the plugin reads and adds to. Programs do not inherit a record.

use key.nu

const TAG = 'nu_plugin_agent'
# Tags the name of a missing command in the shell's mailbox: a `command_not_found` hook cannot change $env.
const NOT_FOUND = 7741

export def --env install []: nothing -> nothing {
    # If the plugin was not there when this file was first parsed, `agent` below means a program on PATH.
    let fresh = {plugin: (which 'agent hook').type?.0?, mode: null, seen: null, notified: false, not_found_hook: false}
    $env.NU_AGENT = $fresh | merge ($env.NU_AGENT? | default {})
    # Nushell checks the whole config at each assignment, so there is just one.
    $env.config.hooks = $env.config.hooks | merge {
        pre_execution: ($env.config.hooks.pre_execution | with-ours {|| before-command })
        pre_prompt: ($env.config.hooks.pre_prompt | with-ours {|| before-prompt })
    }
    configure
}

def with-ours [code: closure]: list<any> -> list<any> {
    where {|hook| (try { $hook.name? }) != $TAG } | append {name: $TAG, code: $code}
}

# Works out all that depends on the settings, so that a prompt need not.
def --env configure []: nothing -> nothing {
    let settings = $env.config.plugins.agent?
    let capture = try { $settings.capture? } | default --empty relay
    let key = key bind (try { $settings.analyze_key? })
    let is_relayed = $env.NU_AGENT_RELAY_SHELL? == $'($nu.pid)'
    let mark = {|name| if $is_relayed { $"\e]7741;($env.NU_AGENT_RELAY?);($name)\a" } else { '' } }
    $env.NU_AGENT = $env.NU_AGENT | merge {
        settings: $settings
        key: $key
        start_mark: (if $capture == relay { do $mark start } else { '' })
        prompt_mark: (do $mark prompt)
    }
    let sees_output = ($capture == relay and $is_relayed) or ($capture == tmux and 'TMUX_PANE' in $env)
    if not $sees_output and not $env.NU_AGENT.not_found_hook { watch-for-missing-commands }
}

# Nushell has room for one such hook, so ours calls the user's. One that is not a closure is left alone.
def --env watch-for-missing-commands []: nothing -> nothing {
    let theirs = $env.config.hooks.command_not_found?
    if ($theirs | describe) not-in [nothing closure] { return }
    $env.NU_AGENT.not_found_hook = true
    $env.config.hooks.command_not_found = {|name|
        $name | job send 0 --tag $NOT_FOUND
        if $theirs != null { do $theirs $name }
    }
}

def before-command []: nothing -> nothing {
    print --raw --no-newline ($env.NU_AGENT?.start_mark? | default '')
}

def --env before-prompt []: nothing -> nothing {
    if $env.NU_AGENT? == null { return }
    if $env.config.plugins.agent? != $env.NU_AGENT.settings { configure }
    # An empty line or Ctrl-C leaves $ans as it was. Its duration, in nanoseconds, tells one run from the next.
    if $ans.exit_code? not-in [0 null] and $ans.duration != $env.NU_AGENT.seen {
        $env.NU_AGENT.seen = $ans.duration
        if ($env.NU_AGENT.mode | default (try { $env.NU_AGENT.settings.analysis_mode? })) != off {
            let exit_code = $env.LAST_EXIT_CODE
            # A Ctrl-C that comes before the plugin has the keyboard would stick to the next command. Catching it clears it.
            try { report }
            $env.LAST_EXIT_CODE = $exit_code
        }
    }
    if $env.NU_AGENT.not_found_hook { job flush --tag $NOT_FOUND }
    print --raw --no-newline $env.NU_AGENT.prompt_mark
}

def --env report []: nothing -> nothing {
    if $env.NU_AGENT.notified { return }
    let run = {
        command: $ans.command
        exit_code: $ans.exit_code
        duration: $ans.duration
        not_found: (try { job recv --tag $NOT_FOUND --timeout 0sec })
    }
    let works = $env.NU_AGENT.plugin == plugin and (
        try { $run | agent hook; true } catch {|error| $error.msg =~ '(?i)interrupt' }
    )
    if not $works {
        $env.NU_AGENT.notified = true
        print $'(ansi d)agent: the plugin does not load. Run `nu_plugin_agent setup`, then a new shell.(ansi reset)'
    }
}
