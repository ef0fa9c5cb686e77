"""Keeps hosts away from toolq's secrets and processes, with whatever this kernel offers.

| Mechanism | Applied | Enforces |
|---|---|---|
| Mount namespace | In the zygote | The hidden paths |
| Dropped privileges | In each host | That the host can't undo the rest |
| Landlock | In each host | Process isolation, `Sandbox`, and without mounts the hidden paths |
| seccomp | In each host of a `Sandbox` | `Network`, and what Landlock doesn't cover |
"""
