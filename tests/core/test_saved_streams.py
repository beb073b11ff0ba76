"""Streams that earlier releases saved."""

from pathlib import Path

from tests.support import der, diarizer, resampled, run, speech

# Written by 0.1.0: the example's first 13,000 samples at 8 kHz, on two opposed channels.
FORMAT_2 = Path(__file__).with_name("saved") / "format2.stream"


def test_a_stream_in_format_2_goes_on_as_if_it_had_never_stopped():
    audio = resampled(speech(), 8000)[:, None] * [1, -0.8]
    unbroken = diarizer().stream(8000, 2)
    unbroken.feed(audio[:13_000])
    restored = diarizer().restore(FORMAT_2.read_bytes())
    assert (restored.bytes_fed, restored.bytes_wanted) == (52_000, unbroken.bytes_wanted)
    # Another processor rounds the features differently, so the turns may differ by a frame.
    ours, theirs = (run(stream, audio[13_000:])[-1] for stream in (unbroken, restored))
    assert (theirs.duration, theirs.speakers) == (ours.duration, ours.speakers)
    assert der(ours, theirs) < 0.005
