"""What the tools that call an outside service share. Its underscore says that it is no plugin."""
