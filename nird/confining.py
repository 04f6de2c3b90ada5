"""`python -m nird.confining COMMAND...` runs the command with writes confined to the mounts that are writable now.

Installed systemd units start the daemon through this program, so its name is fixed.
"""

import os
import sys

from nird.service.landlock import confine, writable_mounts

if __name__ == "__main__":
    try:
        confine(["/dev", *writable_mounts()])
    except OSError as error:
        # The journal takes <4> for the level of a warning.
        print(f"<4>no Landlock ({error.strerror}): mount the export shares with the option ro", file=sys.stderr)
    os.execv(sys.argv[1], sys.argv[1:])
