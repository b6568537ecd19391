"""People's own accounts. Imported only where the config has one."""
