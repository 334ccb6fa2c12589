"""The reserve that nothing of ours may take from a disk."""

import os

# The validator's ledger may share the disk, so this much of it is left: the smaller of the two.
RESERVE_BYTES, RESERVE_SHARE = 2**30, 0.02


def is_nearly_full(place: str | int) -> bool:
    """Whether the disk of a path or a descriptor is down to its reserve."""
    disk = os.statvfs(place)
    reserve = min(RESERVE_BYTES, disk.f_blocks * disk.f_frsize * RESERVE_SHARE)
    return bool(disk.f_blocks) and disk.f_bavail * disk.f_frsize < reserve
