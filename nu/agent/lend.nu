# Calls a command that the user has lent to an agent. A plugin can call no `def`, but `run` sees all that the shell has.

const LOADER = path self lend-loader.nu

# The plugin writes the line of a call to `file`, with a placeholder for each value, and pipes the values into `call`.
# A program's output goes to `folder`. It gives the command's `value`, or its `error`.
export def runner []: nothing -> record<file: string, call: closure> {
    {
        file: ($nu.cache-dir | path join agent-lent $'($nu.pid).nu')
        call: {|values: record, folder: path|
            try {
                {value: (do { $values | run --full-reparse $LOADER | peek | metadata access {|meta| keep $meta.peek.type $'($folder)/output' } } e> $'($folder)/errors')}
            } catch {|error| {error: ($error | select rendered exit_code?)} }
        }
    }
}

def keep [type: string, file: path]: any -> any {
    if $type == 'byte stream' { save --raw $file } else { collect }
}
