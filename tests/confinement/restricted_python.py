"""Runs Python as another machine would: `restricted_python.py USER_ID NAMESPACES ABI ARGUMENTS...`.

It denies system calls with seccomp, as Docker's default profile denies `unshare`.
"""

import errno
import os
import stat
import subprocess
import sys
from pathlib import Path

import seccompy

RUN_WITH_ABI = """
import runpy, sys, landlockpy._syscall as syscalls
syscalls.abi_version = lambda version=int(sys.argv[1]): version
sys.argv = sys.argv[3:]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def expose_to_other_users(directories):
    """Bind-mounts those that lie in root's home, in a mount namespace of this process's own."""
    os.unshare(os.CLONE_NEWNS)
    subprocess.run(["mount", "--make-rslave", "/"], check=True)
    descriptors = {directory: os.open(directory, os.O_PATH) for directory in directories}
    for directory, descriptor in descriptors.items():
        for parent in reversed(directory.parents):
            if parent.exists() and not parent.stat().st_mode & stat.S_IXOTH:
                subprocess.run(["mount", "-t", "tmpfs", "tmpfs", parent], check=True)
        if not directory.exists():
            directory.mkdir(parents=True)
            command = ["mount", "--no-canonicalize", "--bind", "/proc/self/fd/0", directory]
            subprocess.run(command, stdin=descriptor, check=True)


user_id, has_namespaces, abi_version, *arguments = sys.argv[1:]
if int(user_id) != os.geteuid():
    expose_to_other_users([Path(__file__).parents[2], Path(sys.prefix), Path(sys.base_prefix)])
    os.setgroups([])
    os.setgid(int(user_id))
    os.setuid(int(user_id))
syscall_filter = seccompy.Filter()
if has_namespaces == "False":
    syscall_filter.errno("unshare", errno.EPERM)
if abi_version == "0":
    syscall_filter.errno("landlock_create_ruleset", errno.ENOSYS)
elif abi_version != "None":
    arguments = ["-P", "-c", RUN_WITH_ABI, abi_version, *arguments]
syscall_filter.load()
os.execv(sys.executable, [sys.executable, *arguments])
