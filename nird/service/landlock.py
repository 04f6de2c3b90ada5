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

# System calls, which have these numbers on every architecture but Alpha and MIPS.
CREATE_RULESET = 444
ADD_RULE = 445
RESTRICT_SELF = 446

# From linux/landlock.h and linux/prctl.h.
CREATE_RULESET_VERSION = 1
RULE_PATH_BENEATH = 1
PR_SET_NO_NEW_PRIVS = 38

# Rights, LANDLOCK_ACCESS_FS_*.
WRITE_FILE = 1 << 1
MAKE_AND_REMOVE = 0x1FF0  # REMOVE_DIR to MAKE_SYM
REFER = 1 << 13  # moving between folders; since version 2
TRUNCATE = 1 << 14  # since version 3
FILE_RIGHTS = WRITE_FILE | TRUNCATE  # the others apply only to folders

libc = ctypes.CDLL(None, use_errno=True)


def confine(writable: list[str]) -> None:
    """From now on, this process and its children can write only under these paths."""
    rights = _rights_of_this_kernel()
    ruleset_attr = struct.pack("=Q", rights)
    ruleset = _syscall(CREATE_RULESET, ruleset_attr, len(ruleset_attr), 0)
    for path in writable:
        with suppress(OSError):  # some mounts are closed to this user
            _allow(ruleset, path, rights)
    # The kernel asks this of a process without privileges before it may restrict itself.
    libc.prctl(*map(ctypes.c_long, (PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)))
    _syscall(RESTRICT_SELF, ruleset, 0)


def writable_mounts() -> list[str]:
    """The mount points that are writable now, without those that only wait to mount a share."""
    listing = subprocess.check_output(["findmnt", "--json", "--list", "--output=TARGET,FSTYPE,VFS-OPTIONS"])
    mounts = json.loads(os.fsdecode(listing))["filesystems"]
    # Of mounts at the same place, the last one is on top.
    on_top = {mount["target"]: mount for mount in mounts}
    return [
        path for path, mount in on_top.items() if mount["vfs-options"].startswith("rw") and mount["fstype"] != "autofs"
    ]


def _rights_of_this_kernel() -> int:
    version = _syscall(CREATE_RULESET, 0, 0, CREATE_RULESET_VERSION)
    rights = WRITE_FILE | MAKE_AND_REMOVE
    if version >= 2:
        rights |= REFER
    if version >= 3:
        rights |= TRUNCATE
    return rights


def _allow(ruleset: int, path: str, rights: int) -> None:
    descriptor = os.open(path, os.O_PATH)
    try:
        if not stat.S_ISDIR(os.fstat(descriptor).st_mode):
            rights &= FILE_RIGHTS
        path_beneath_attr = struct.pack("=Qi", rights, descriptor)
        _syscall(ADD_RULE, ruleset, RULE_PATH_BENEATH, path_beneath_attr, 0)
    finally:
        os.close(descriptor)


def _syscall(*arguments: int | bytes) -> int:
    c_arguments = [ctypes.c_long(argument) if isinstance(argument, int) else argument for argument in arguments]
    answer: int = libc.syscall(*c_arguments)
    if answer < 0:
        number = ctypes.get_errno()
        raise OSError(number, os.strerror(number))
    return answer
