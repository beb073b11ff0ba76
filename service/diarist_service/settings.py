"""What the operator may set. Each field is also a DIARIST_* variable."""

import ipaddress
import itertools
import re
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import parse_qsl, urlencode, urlsplit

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

SHORTEST_KEY = 16  # characters


def _items(value: object) -> object:
    """A list as people type it into a variable: with commas, with spaces, or as JSON."""
    return re.findall(r"""[^\s,"']+""", value.strip("[] ")) if isinstance(value, str) else value


def _keys(value: object) -> object:
    """Only commas separate keys. Any other character may be part of one."""
    if not isinstance(value, str):
        return value
    if not (keys := [key.strip() for key in value.split(",") if key.strip()]):
        raise ValueError("it is set, but holds no key")
    return keys


def _is_guessable(key: str) -> bool:
    """Whether a key is short, is one short part repeated, or mostly counts through an alphabet."""
    period = (key + key).find(key, 1)
    steps = sum(abs(ord(b) - ord(a)) <= 1 for a, b in itertools.pairwise(key))
    return period < SHORTEST_KEY or steps > 0.75 * len(key)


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

    api_keys: Annotated[list[SecretStr], NoDecode, BeforeValidator(_keys)] = []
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
    max_pause_seconds: PositiveFloat = 3600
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

    @property
    def has_guessable_key(self) -> bool:
        return any(_is_guessable(key.get_secret_value()) for key in self.api_keys)

    @property
    def verified_redis_url(self) -> str | None:
        """With TLS, it asks for the server's certificate to be checked, which Celery would not."""
        if not self.redis_url:
            return None
        url = urlsplit(self.redis_url.get_secret_value())
        if url.scheme != "rediss":
            return url.geturl()
        query = {"ssl_cert_reqs": "required"} | dict(parse_qsl(url.query))
        if query["ssl_cert_reqs"] == "required":
            query.setdefault("ssl_check_hostname", "true")
        return url._replace(query=urlencode(query)).geturl()

    def check_guarded(self) -> None:
        if self.has_guessable_key and not is_loopback(self.host):
            raise OptionError(
                f"on {self.host!r}, a key in DIARIST_API_KEYS could be guessed. Each needs "
                f"at least {SHORTEST_KEY} random characters, as from `openssl rand -hex 24`"
            )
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
