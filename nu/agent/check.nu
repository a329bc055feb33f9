# Runs the closure of `--until` or `--setup`, since a plugin can get a program's output or its exit code, but not both.

# What the check prints goes to `file`. It gives the check's `value`, or its `error`.
export def runner []: nothing -> closure {
    {|check: closure, file: path, directory: path|
        try {
            cd $directory
            do { do $check | peek | metadata access {|meta| keep-value $meta.peek.type $'($file).value' } } o+e> $file
            {value: (try { open --raw $'($file).value' | from nuon })}
        } catch {|error| {error: ($error | select rendered exit_code?)} }
    }
}

# A program's output passes on. Of a value, only a verdict is kept: a bool, or what `complete` gives.
def keep-value [type: string, file: path]: any -> any {
    if $type in [binary string 'byte stream'] { } else {
        collect {|value| if $type == bool or ($type == record and 'exit_code' in $value) { $value | to nuon --serialize | save $file } }
    }
}
