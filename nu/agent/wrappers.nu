# Thin wrappers around plugin commands.
