# A file must exist when the line that runs it is parsed. This one always does, and is parsed only for a call.
run --full-reparse ($nu.cache-dir | path join agent-lent $'($nu.pid).nu')
