"""What stands behind the names that `toolq` exports to the authors of tools."""
