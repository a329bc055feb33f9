# The first prompt needs only the plugin's own commands. Nushell parses a line after this hook has run, so the module can wait.
do --env {
    use ../../nu/agent/hook.nu
    hook install [{name: nu_plugin_agent_module, code: 'CODE'}]
}
