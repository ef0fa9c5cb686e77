"""The `toolq` command and the embedded stack."""
