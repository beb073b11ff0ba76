"""Who must give up a place when the service is full and another caller comes.

Places are shared equally between keys, and a key's part equally between its tokens. Only a caller
who has more than the newcomer would have loses a place. No key loses its last one, and no token
loses its last one to another token of the same key.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

from diarist_service.keys import Caller

_ROUNDING = 1e-6


class Holding(Protocol):
    """A place for a stream or an upload."""

    @property
    def caller(self) -> Caller: ...
    @property
    def share(self) -> float:
        """The part of the service's room that it takes, from 0 to 1."""


H = TypeVar("H", bound=Holding)


def to_displace(held: Sequence[H], wanted: Holding, room: float = 1) -> list[H] | None:
    """The places that must go for `wanted` to fit, or None if it has no right to them.

    Of one caller's places, the earliest in `held` goes first.
    """
    kept, displaced = list(held), []
    while _total(kept) + wanted.share > room + _ROUNDING:
        if not (loser := _next_to_go(kept, wanted)):
            return None
        kept.remove(loser)
        displaced.append(loser)
    return displaced


def _next_to_go(held: list[H], wanted: Holding) -> H | None:
    own_key = [place for place in held if place.caller.owner == wanted.caller.owner]
    own_token = [place for place in own_key if place.caller.token == wanted.caller.token]
    for among, own, level in ((held, own_key, _key), (own_key, own_token, _token)):
        groups = [group for group in _grouped(among, level) if len(group) > 1]
        richest = max(groups, key=_total, default=[])
        if _total(richest) > _total(own) + wanted.share + _ROUNDING:
            return max(_grouped(richest, _token), key=_total)[0]
    return None


def _key(caller: Caller) -> str:
    return caller.owner


def _token(caller: Caller) -> str:
    return caller.token


def _grouped(places: list[H], level: Callable[[Caller], str]) -> list[list[H]]:
    groups = defaultdict(list)
    for place in places:
        groups[level(place.caller)].append(place)
    return list(groups.values())


def _total(places: Sequence[Holding]) -> float:
    return sum(place.share for place in places)
