"""What a client raises."""

from typing import Self

from pydantic import ValidationError

from diarist import DiaristError
from diarist.events import Error


class ServiceError(DiaristError):
    """The service refused, or could not be reached. Then `code` is `unreachable`."""

    def __init__(self, error: Error) -> None:
        super().__init__(error.message)
        self.code, self.retry_after = error.code, error.retry_after  # type: ignore[misc]

    @classmethod
    def unreachable(cls, url: str, cause: object) -> Self:
        return cls(Error(code="unreachable", message=f"cannot reach the service at {url}: {cause}"))

    @classmethod
    def from_reply(cls, url: str, status: int, body: bytes) -> Self:
        try:
            return cls(Error.model_validate_json(body))
        except ValidationError:  # a proxy's page
            return cls.unreachable(url, f"the answer was HTTP {status}")


class MicrophoneError(DiaristError):
    code = "no_microphone"
