"""Which kind of file system a path is on."""

import os
import re
from pathlib import Path

from nird.errors import ConfigError

MOUNTS = Path("/proc/self/mounts")
NETWORK = re.compile(r"nfs\d?|cifs|smb.*|9p|afs|ceph|lustre|davfs|(fuse\.)?(sshfs|glusterfs|rclone|s3fs|ceph.*)")
# These send an event for every change, and stamp it with this machine's clock.
LOCAL = frozenset({"ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "tmpfs", "overlay"})


def file_system(path: str | bytes | Path, mounts: Path = MOUNTS) -> str:
    """The type, such as "ext4", or "" where the system does not tell."""
    real = Path(os.fsdecode(os.path.realpath(path)))
    kinds = {}
    for line in mounts.read_bytes().splitlines() if mounts.exists() else ():
        _, point, kind = line.split(b" ")[:3]
        point = re.sub(rb"\\([0-7]{3})", lambda escape: bytes([int(escape[1], 8)]), point)
        kinds[Path(os.fsdecode(point))] = kind.decode()
    return next((kinds[each] for each in (real, *real.parents) if each in kinds), "")


def require_local(state_dir: Path, mounts: Path = MOUNTS) -> None:
    """Raise `ConfigError` if the folder is on a network file system."""
    kind = file_system(state_dir, mounts)
    if NETWORK.fullmatch(kind):
        raise ConfigError(f"{state_dir} is on a network file system ({kind}), which can corrupt it; use a local disk")
