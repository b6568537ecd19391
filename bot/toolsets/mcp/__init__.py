"""Tools of MCP servers. Imported only where the config has one."""
