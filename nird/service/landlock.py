"""Confining a process's writes with the kernel's Landlock.

systemd makes the mounts read-only that exist when a service starts. A share that is mounted later arrives writable.
The kernel's Landlock goes by place in the tree, and so covers those too.
"""

import ctypes
import json
import os
import stat
import struct
import subprocess
from contextlib import suppress

CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
ASK_VERSION, PATH_BENEATH, SET_NO_NEW_PRIVS = 1, 1, 38
WRITE, MAKE_AND_REMOVE, MOVE, TRUNCATE = 1 << 1, 0x1FF0, 1 << 13, 1 << 14

libc = ctypes.CDLL(None, use_errno=True)


def confine(writable: list[str]) -> None:
    """From now on, this process and its children can write only under these paths."""
    version = _call(CREATE_RULESET, 0, 0, ASK_VERSION)
    rights = WRITE | MAKE_AND_REMOVE | (MOVE if version >= 2 else 0) | (TRUNCATE if version >= 3 else 0)
    rules = _call(CREATE_RULESET, struct.pack("=Q", rights), 8, 0)
    for path in writable:
        with suppress(OSError):  # some mounts are closed to this user
            handle = os.open(path, os.O_PATH)
            allowed = rights if stat.S_ISDIR(os.fstat(handle).st_mode) else rights & (WRITE | TRUNCATE)
            _call(ADD_RULE, rules, PATH_BENEATH, struct.pack("=Qi", allowed, handle), 0)
    libc.prctl(*map(ctypes.c_long, (SET_NO_NEW_PRIVS, 1, 0, 0, 0)))
    _call(RESTRICT_SELF, rules, 0)


def writable_mounts() -> list[str]:
    listing = subprocess.check_output(["findmnt", "--json", "--list", "--output=TARGET,FSTYPE,VFS-OPTIONS"])
    # Of mounts at the same place, the last one is on top.
    mounts = {each["target"]: each for each in json.loads(os.fsdecode(listing))["filesystems"]}
    return [path for path, each in mounts.items() if each["vfs-options"][:2] == "rw" and each["fstype"] != "autofs"]


def _call(*arguments: int | bytes) -> int:
    answer: int = libc.syscall(*(ctypes.c_long(each) if isinstance(each, int) else each for each in arguments))
    if answer < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return answer
