# The keybindings that run `agent analyze` and `agent ask`.

const MODIFIERS = {ctrl: control, control: control, alt: alt, shift: shift}

# Binds a key such as "alt-a", "ctrl-alt-e" or "f2" to a command, and gives the key's name. It gives null for "none",
# for a key that makes no sense, and for the default key if the user has bound that already.
export def --env bind [name: string, command: string, default: string, setting: any]: nothing -> oneof<string, nothing> {
    unbind $name
    let key = read-key ($setting | default $default)
    if $key == null { return null }
    let is_taken = $env.config.keybindings | any {|other| $other.modifier == $key.modifier and $other.keycode == $key.keycode }
    if $is_taken and $setting == null { return null }
    $env.config.keybindings ++= [{
        name: $name
        modifier: $key.modifier
        keycode: $key.keycode
        mode: [emacs vi_insert vi_normal helix_insert helix_normal helix_select]
        event: {send: executehostcommand, cmd: $command}
    }]
    $key.name
}

export def --env unbind [...names: string]: nothing -> nothing {
    let others = $env.config.keybindings | where $it.name? not-in $names
    if ($others | length) < ($env.config.keybindings | length) {
        # Assigning a list merges it with the old one. Only an empty list removes anything.
        $env.config.keybindings = []
        $env.config.keybindings = $others
    }
}

def read-key [setting: any]: nothing -> oneof<record, nothing> {
    if ($setting | describe) != string { return null }
    let parts = $setting | str lowercase | split row --regex '[-+_ ]'
    let key = $parts | last
    let modifiers = $parts | drop
    let is_function_key = $key =~ '^f([1-9]|1[0-2])$'
    # A letter with neither Alt nor Ctrl could no longer be typed.
    let is_letter = $key =~ '^.$' and ($modifiers | any {|modifier| $modifier != shift })
    if not ($is_function_key or $is_letter) or ($modifiers | any {|modifier| $modifier not-in $MODIFIERS }) {
        return null
    }
    {
        name: ($parts | str capitalize | str join '-')
        modifier: ($modifiers | each {|modifier| $MODIFIERS | get $modifier } | default --empty [none] | str join _)
        keycode: (if $is_function_key { $key } else { $'char_($key)' })
    }
}
