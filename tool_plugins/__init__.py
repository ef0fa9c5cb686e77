"""The built-in tools. Workers load this folder exactly as they load a plugin folder."""
