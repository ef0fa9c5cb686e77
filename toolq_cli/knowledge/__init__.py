"""What `toolq kb` needs besides the plugin: its database role, and readers for files."""
