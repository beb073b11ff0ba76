"""Brings a stream that an earlier release saved up to today's format, one format at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np

from diarist.arrays import dump_array, load_array
from diarist.audio.intake import downmix


def _from_format_2(state: dict[str, Any]) -> None:
    """Format 2 held a whole block with all its channels. Format 3 mixes them as they come.

    It also lists the phrases that the recogniser failed on, which is an empty list by default.
    """
    intake = state["listener"]["intake"]
    held = load_array(intake.pop("held"))[: intake["filled"]]
    intake["mixed"] = [dump_array(downmix(held))] if len(held) else []
    intake["unmixed"], intake["filled"] = dump_array(np.zeros(0, np.float32)), 0


# Each changes the JSON of a stream's state in place, from its format to the next.
MIGRATIONS: dict[int, Callable[[dict[str, Any]], None]] = {2: _from_format_2}
