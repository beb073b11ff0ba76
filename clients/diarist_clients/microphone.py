"""A microphone, through PortAudio."""

import queue
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from diarist_clients.errors import MicrophoneError

BLOCK_S = 0.05
DEAD_S = 5  # with no block for this long, the device is gone
MOST_CHANNELS = 2  # an interface may have its microphone on either. Some devices claim dozens.

_INSTALL = {"darwin": "`brew install portaudio`", "win32": "`pip install -U sounddevice`"}.get(
    sys.platform, "`sudo apt install libportaudio2` or `sudo dnf install portaudio`"
)


class Device(NamedTuple):
    number: int
    name: str
    sample_rate: int
    channels: int
    is_default: bool


def devices() -> list[Device]:
    audio = _portaudio()
    return [
        Device(
            number,
            device["name"],
            round(device["default_samplerate"]),
            min(MOST_CHANNELS, device["max_input_channels"]),
            number == audio.default.device[0],
        )
        for number, device in enumerate(audio.query_devices())
        if device["max_input_channels"]
    ]


def choose(wanted: str | None) -> Device:
    """By number, by a part of its name, or else the system's default."""
    if not (found := devices()):
        raise MicrophoneError(
            "no microphone was found. Connect one, and let this terminal use it in the system's "
            "privacy settings"
        )
    if wanted is None:
        return max(found, key=lambda device: device.is_default)
    exact = [device for device in found if wanted in (str(device.number), device.name)]
    partial = [device for device in found if wanted.casefold() in device.name.casefold()]
    if not exact and (wanted.isdigit() or not partial):
        raise MicrophoneError(f"there is no microphone {wanted!r}; see `diarist mic --list`")
    return (exact or partial)[0]


class Microphone:
    """Records at the device's own rate, as 16-bit PCM."""

    def __init__(self, device: Device) -> None:
        self.device, self.level = device, 0.0  # the latest peak, where 1 is full scale
        self.has_failed = False
        self._blocks: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    @contextmanager
    def recording(self) -> Iterator[None]:
        audio, device = _portaudio(), self.device
        try:
            with audio.RawInputStream(
                device=device.number,
                samplerate=device.sample_rate,
                channels=device.channels,
                dtype="int16",
                blocksize=round(BLOCK_S * device.sample_rate),
                latency="high",
                callback=self._on_block,
            ):
                yield
        except audio.PortAudioError as error:
            raise MicrophoneError(
                f"cannot record from {device.name} ({error}). Close what else uses it, or choose "
                "another with --device"
            ) from error

    def chunks(self) -> Iterator[bytes]:
        """Until `stop`, or until the device fails."""
        try:
            yield from iter(lambda: self._blocks.get(timeout=DEAD_S), b"")
        except queue.Empty:
            self.has_failed = True

    def stop(self) -> None:
        """Safe in a signal handler."""
        self._blocks.put(b"")

    def _on_block(self, data: Any, *_: object) -> None:
        if block := bytes(data):
            self.level = float(np.abs(np.frombuffer(block, "<i2") / 2**15).max())
            self._blocks.put(block)


def _portaudio() -> Any:
    try:
        import sounddevice  # noqa: PLC0415 - it fails without PortAudio, and nothing else must
    except Exception as error:  # OSError, or an error of its own that cannot be imported
        raise MicrophoneError(
            f"the microphone needs PortAudio ({error}). Install it with {_INSTALL}, "
            "or run `diarist serve` and use its page"
        ) from error
    return sounddevice
