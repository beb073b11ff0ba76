"""Clients of the Diarist service, and the `diarist` command."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from diarist_clients.client import Client
    from diarist_clients.errors import ServiceError

__all__ = ["Client", "ServiceError"]


def __getattr__(name: str) -> Any:
    """Imported when first used, since the command starts from this package and is in a hurry."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from diarist_clients import client  # noqa: PLC0415

    return getattr(client, name)
