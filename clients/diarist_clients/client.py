"""A client for streams, uploads and jobs."""

import json
import os
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, BinaryIO, Self, TypedDict, Unpack

import httpx

from diarist import Result
from diarist.events import Event
from diarist.jobs import Job, Jobs, Status
from diarist.names.roster import Names
from diarist.options import Encoding, SegmenterChoice, VoicesChoice
from diarist.writers import Format
from diarist_clients.errors import ServiceError
from diarist_clients.streaming import Streaming

Audio = str | os.PathLike[str] | BinaryIO | bytes

POLL_S = 0.5
CONNECT_TIMEOUT_S = 10


class Choices(TypedDict, total=False):
    """The service's options. None leaves one to the service."""

    sample_rate: int | None
    channels: int | None
    encoding: Encoding | None
    segmenter: SegmenterChoice | None
    voices: VoicesChoice | None
    latency: float | None
    speakers: int | None
    max_speakers: int | None
    kcd_features: str | None
    captions: bool | None
    language: str | None
    interim: bool | None
    pause: float | None
    voiceprints: bool | None
    track: int | None
    per_channel: bool | None
    one_at_a_time: bool | None


class Client:
    """`api_key` defaults to `DIARIST_API_KEY`. One client can be shared by threads."""

    def __init__(self, url: str = "http://127.0.0.1:8000", api_key: str | None = None) -> None:
        url = re.sub(r"(/v1/stream)?/?$", "", re.sub("^ws(?=s?://)", "http", url))
        self.url = url if "://" in url else f"http://{url}"
        key = (api_key or os.environ.get("DIARIST_API_KEY", "")).strip()
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}
        timeout = httpx.Timeout(None, connect=CONNECT_TIMEOUT_S)
        self._http = httpx.Client(headers=self._headers, timeout=timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def stream(
        self,
        audio: Iterable[bytes],
        *,
        names: Names | None = None,
        patience_s: float = 120,
        **options: Unpack[Choices],
    ) -> Iterator[Event]:
        """Send audio as it comes, and yield events from `ready` to `summary`.

        Raw PCM, which has a `sample_rate`, outlives a lost connection or a restart, if the service
        is back within `patience_s`. No event is then lost or repeated.
        """
        return Streaming(self.url, self._headers, _query(options), names, patience_s).run(audio)

    def diarize(
        self, audio: Audio, *, names: Names | None = None, **options: Unpack[Choices]
    ) -> Result:
        reply = self._upload("/v1/diarize", audio, options, names=names)
        return Result.model_validate_json(reply.content)

    def assign_speakers(
        self,
        audio: Audio,
        words: Iterable[Mapping[str, Any]],
        *,
        names: Names | None = None,
        **options: Unpack[Choices],
    ) -> list[dict[str, Any]]:
        """Another recogniser's words, which have `start` and `end`, each with a `speaker`."""
        reply = self._upload("/v1/words", audio, options, names=names, words=[*map(dict, words)])
        return list(reply.json()["words"])

    def voiceprint(
        self, audio: Audio, speaker: str | None = None, **options: Unpack[Choices]
    ) -> str:
        reply = self._upload("/v1/voiceprints", audio, {**options, "speaker": speaker})
        return str(reply.json()["voiceprint"])

    def submit(
        self, audio: Audio, *, names: Names | None = None, **options: Unpack[Choices]
    ) -> Job:
        return Job.model_validate_json(
            self._upload("/v1/jobs", audio, options, names=names).content
        )

    def job(self, job_id: str) -> Job:
        return Job.model_validate_json(self._request("GET", f"/v1/jobs/{job_id}").content)

    def jobs(self, status: Status | None = None, limit: int = 100, offset: int = 0) -> list[Job]:
        query = _query({"status": status, "limit": limit, "offset": offset})
        return Jobs.model_validate_json(self._request("GET", "/v1/jobs", params=query).content).jobs

    def wait(self, job_id: str) -> Result:
        """For a job to end. One that failed raises its error."""
        while (job := self.job(job_id)).status in ("queued", "running"):
            time.sleep(POLL_S)
        if job.error:
            raise ServiceError(job.error)
        return Result.model_validate_json(self.export(job_id, "json"))

    def export(self, job_id: str, output_format: Format) -> str:
        query = {"format": output_format}
        return self._request("GET", f"/v1/jobs/{job_id}/result", params=query).text

    def cancel(self, job_id: str) -> Job:
        return Job.model_validate_json(self._request("POST", f"/v1/jobs/{job_id}/cancel").content)

    def delete(self, job_id: str) -> None:
        self._request("DELETE", f"/v1/jobs/{job_id}")

    def token(self) -> str:
        """For a browser, which must not get the key."""
        return str(self._request("POST", "/v1/tokens").json()["token"])

    def _upload(
        self, path: str, audio: Audio, options: Mapping[str, object], **documents: object
    ) -> httpx.Response:
        fields = {k: json.dumps(v, default=_plain) for k, v in documents.items() if v is not None}
        with ExitStack() as stack:
            if isinstance(audio, str | os.PathLike):
                audio = stack.enter_context(Path(audio).open("rb"))
            files = {"file": audio}
            return self._request("POST", path, params=_query(options), data=fields, files=files)

    def _request(self, method: str, path: str, **request: Any) -> httpx.Response:
        try:
            reply = self._http.request(method, self.url + path, **request)
        except (httpx.TransportError, httpx.InvalidURL) as error:
            raise ServiceError.unreachable(self.url, error) from error
        if not reply.is_success:
            raise ServiceError.from_reply(self.url, reply.status_code, reply.content)
        return reply


def _query(options: Mapping[str, object]) -> dict[str, str]:
    return {name: str(value) for name, value in options.items() if value is not None}


def _plain(value: Any) -> object:
    """Recognisers often give their times as NumPy's numbers."""
    return dict(value) if isinstance(value, Mapping) else float(value)
