"""Tells a slow sender from one who sends just enough bytes to hold a place."""

from dataclasses import dataclass

LEAST_HTTP_BYTES_PER_S = 500  # a tenth of what the slowest mobile network carries


@dataclass
class Trickle:
    """How long the service has waited since a client last sent a worthwhile amount.

    Time in which the service was busy, and so not reading, does not count.
    """

    idle_s: float
    least_bytes_per_s: float
    waited_s: float = 0.0
    _bytes: int = 0

    def add(self, waited_s: float, size: int) -> bool:
        """Note one wait and the bytes that ended it. True if those made up a worthwhile amount."""
        self.waited_s, self._bytes = self.waited_s + waited_s, self._bytes + size
        if is_worthwhile := self._bytes >= self.least_bytes_per_s * self.idle_s:
            self.waited_s, self._bytes = 0.0, 0
        return is_worthwhile
