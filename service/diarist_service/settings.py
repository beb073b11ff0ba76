"""What the operator may set. Each field is also a DIARIST_* variable."""

import ipaddress
import re
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal, Self

from platformdirs import user_data_path
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from diarist import Diarizer, OptionError
from diarist.options import Language, Latency, SegmenterChoice, VoicesChoice, explain


def _items(value: object) -> object:
    """A list as people type it into a variable: with commas, with spaces, or as JSON."""
    return re.findall(r"""[^\s,"']+""", value.strip("[] ")) if isinstance(value, str) else value


def _origin(text: str) -> str:
    origin = text.lower().removesuffix("/")
    if not re.fullmatch(r"\*|[a-z][\w+.-]*://[^/*]+", origin):
        raise ValueError("an origin is a scheme and a host, such as https://app.example.com")
    return origin.removesuffix(":443" if origin.startswith("https:") else ":80")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


Folder = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]
Origin = Annotated[str, AfterValidator(_origin)]
Host = Annotated[str, AfterValidator(str.lower)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="DIARIST_", env_ignore_empty=True, frozen=True)

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65_535)
    workers: PositiveInt = 1
    model_dir: Folder | None = None
    recogniser: str | None = None
    data_dir: Folder = Field(default_factory=lambda: user_data_path("diarist"))
    log_format: Literal["auto", "json", "text"] = "auto"

    # For requests that do not choose.
    segmenter: SegmenterChoice = "auto"
    voices: VoicesChoice = "auto"
    latency: Latency | None = None
    language: Language = "auto"

    api_keys: Annotated[list[SecretStr], NoDecode, BeforeValidator(_items)] = []
    proxy_authenticates: bool = False
    token_seconds: PositiveInt = 300
    allowed_origins: Annotated[list[Origin], NoDecode, BeforeValidator(_items)] = []
    allowed_hosts: Annotated[list[Host], NoDecode, BeforeValidator(_items)] = []

    max_streams: PositiveInt | None = None
    max_uploads: PositiveInt = 32
    max_upload_mb: PositiveFloat = 4096
    max_duration_hours: PositiveFloat = 12
    max_queued_jobs: PositiveInt = 1000
    idle_seconds: PositiveFloat = 60
    upload_workers: PositiveInt = 2
    job_workers: int = Field(1, ge=0)
    retention_hours: PositiveFloat = 168

    checkpoint_seconds: PositiveFloat = 10
    resume_seconds: PositiveFloat = 120
    drain_seconds: float = Field(20, ge=0)

    # For several machines. They may hold passwords.
    database_url: SecretStr | None = None
    redis_url: SecretStr | None = None
    storage_url: SecretStr | None = None

    @model_validator(mode="after")
    def _cluster_is_whole(self) -> Self:
        """With any one missing, jobs would be lost between the machines."""
        urls = {"DATABASE": self.database_url, "REDIS": self.redis_url, "STORAGE": self.storage_url}
        missing = [f"DIARIST_{name}_URL" for name, url in urls.items() if not url]
        if 0 < len(missing) < len(urls):
            raise ValueError(f"several machines also need {' and '.join(missing)}")
        for name, scheme in (("DATABASE", r"postgres(ql)?(\+\w+)?"), ("REDIS", "rediss?")):
            if (url := urls[name]) and not re.match(f"{scheme}://", url.get_secret_value()):
                example = "postgresql" if name == "DATABASE" else "redis"
                raise ValueError(f"DIARIST_{name}_URL must start with {example}://")
        if not missing and not all(map(find_spec, ("celery", "psycopg", "redis"))):
            raise ValueError("several machines need the `cluster` extra: pip install '.[cluster]'")
        return self

    def check_guarded(self) -> None:
        if not (is_loopback(self.host) or self.api_keys or self.proxy_authenticates):
            raise OptionError(
                f"on {self.host!r}, anyone who can reach this machine could use the service. Set "
                "DIARIST_API_KEYS, or DIARIST_PROXY_AUTHENTICATES=true if a proxy checks callers"
            )

    @classmethod
    def load(cls) -> Self:
        """Like the constructor, but a bad value is an `OptionError` that names it."""
        try:
            return cls()
        except ValidationError as error:
            raise OptionError(explain(error.errors())) from None

    def diarizer(self) -> Diarizer:
        """What a request gets if it chooses nothing."""
        return Diarizer(
            model_dir=self.model_dir,
            recogniser=self.recogniser,
            language=self.language,
            segmenter=self.segmenter,
            voices=self.voices,
            latency=self.latency,
        )
