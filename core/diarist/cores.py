"""How many cores this process may use."""

import os

from diarist.errors import OptionError


def cores() -> int:
    """`DIARIST_CORES` is for a container whose share is less than the cores that it can see."""
    if given := os.environ.get("DIARIST_CORES", "").strip():
        if not (given.isdecimal() and int(given)):
            raise OptionError(f"DIARIST_CORES={given!r:.60}: it must be a whole number above 0")
        return int(given)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
