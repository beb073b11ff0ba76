"""POST /v1/diarize"""

import csv
import io
import shutil
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import pytest

import diarist
from diarist import Result, writers
from diarist.models.catalog import EMBEDDING, SEGMENTATION
from tests.media import Sound, muxed
from tests.serving import END, converse, refusal, serving
from tests.support import (
    EXAMPLE,
    RATE,
    der,
    diarizer,
    encode,
    resampled,
    s16,
    speech,
    two_party_call,
    wait_until,
    wav,
    without_models,
)

CLIP = speech(20)


def upload(server, audio, **options):
    reply = server.post("/v1/diarize", content=audio, params=options)
    assert reply.is_success, reply.text
    return Result.model_validate_json(reply.text)


@pytest.fixture(scope="module")
def clean(server):
    return upload(server, wav(CLIP))


def test_a_body_and_a_form_get_the_librarys_result(server):
    audio, expected = EXAMPLE.read_bytes(), diarist.diarize(EXAMPLE)
    as_curl_sends_it = {"Content-Type": "application/x-www-form-urlencoded"}
    replies = [
        server.post("/v1/diarize", files={"file": ("talk.flac", audio)}),
        server.post("/v1/diarize", content=audio, headers=as_curl_sends_it),
        server.post("/v1/diarize", content=iter([audio[:99], audio[99:]])),
    ]
    assert [reply.json() for reply in replies] == [expected.model_dump()] * 3
    assert set(replies[0].json()) == {"duration", "turns", "speakers"}
    assert not server.stored_files()


@pytest.mark.parametrize(
    "make",
    [
        lambda: wav(resampled(CLIP, 44_100), 44_100, "PCM_24"),
        lambda: wav(resampled(CLIP, 8_000), 8_000, "ULAW"),
        lambda: wav(CLIP / 100, subtype="FLOAT"),
        lambda: wav(CLIP[:, None] * [0, 0, 1, 0, 0, 0]),
        lambda: wav(CLIP[:, None] * [1, -1], container="AIFF"),
        lambda: encode(CLIP, "mp3", "libmp3lame", 44_100),
        lambda: encode(CLIP, "webm", "libopus", 48_000, live=True),
        lambda: encode(CLIP, "mp4", "aac", 48_000, video=True),
    ],
    ids=["24-bit", "telephone", "quiet", "5.1", "opposed", "mp3", "browser", "video"],
)
def test_any_ordinary_file_gives_the_turns_of_a_clean_wav(server, clean, make):
    reply = server.post("/v1/diarize", files={"file": ("notes.txt", make(), "text/plain")})
    found = Result.model_validate_json(reply.text)
    assert found.speakers == clean.speakers
    assert der(clean, found) < 0.06


def test_raw_pcm_works_if_its_rate_is_stated(server, clean):
    assert der(clean, upload(server, s16(CLIP), sample_rate=16_000)) < 0.005


@pytest.mark.parametrize("output_format", ["text", "rttm", "csv", "srt", "vtt"])
def test_every_format_comes_from_the_commands_writers(server, clean, output_format):
    reply = server.post("/v1/diarize", content=wav(CLIP), params={"format": output_format})
    assert reply.text == writers.write(clean, output_format)
    assert "html" not in reply.headers["Content-Type"]


def test_a_file_name_is_only_ever_text(server):
    files = {"file": ("../../réunion <b> 1.wav", wav(speech(5)))}
    reply = server.post("/v1/diarize", files=files, data={"format": "rttm"})
    assert reply.text.split()[:3] == ["SPEAKER", "réunion_<b>_1", "1"]


def test_a_call_can_be_read_by_channel_and_one_speaker_at_a_time(server):
    call, truth = two_party_call()
    both = upload(server, wav(call), per_channel=True)
    assert der(truth, both) < 0.1
    options = {"per_channel": True, "one_at_a_time": True, "format": "csv"}
    rows = csv.DictReader(
        io.StringIO(server.post("/v1/diarize", content=wav(call), params=options).text)
    )
    times = [float(row[edge]) for row in rows for edge in ("start", "end")]
    assert times == sorted(times)
    assert both != both.one_at_a_time()


@pytest.mark.parametrize("seconds", [0, 0.1, 1.2])
def test_a_short_clip_and_silence_succeed_with_true_times(server, seconds):
    assert upload(server, wav(speech(seconds))).duration == seconds
    assert upload(server, wav(np.zeros_like(speech(seconds)))).turns == []


@pytest.mark.parametrize(
    ("sent", "expected", "cause"),
    [
        ({"content": b""}, (400, "bad_request"), "`file`"),
        ({"content": b"not audio" * 99}, (422, "bad_audio"), "not a known"),
        ({"content": wav(CLIP)[:99_999]}, (422, "bad_audio"), "cut short"),
        ({"files": {"file": ("empty.wav", b"")}}, (422, "bad_audio"), "not a known"),
        ({"files": {"audio": b"RIFF"}}, (400, "bad_request"), "'audio'"),
        ({"files": [("file", b"1"), ("file", b"2")]}, (400, "bad_request"), "one file"),
        ({"files": {"file": b"1"}, "data": {"speaker": 2}}, (422, "bad_option"), "'speaker'"),
        ({"params": {"format": "doc"}}, (422, "bad_option"), "format='doc'"),
        ({"params": {"encoding": "alaw"}}, (422, "bad_option"), "sample_rate"),
        ({"content": wav(CLIP), "params": {"sample_rate": 8000}}, (422, "bad_audio"), "WAV"),
        ({"content": wav(CLIP), "params": {"per_channel": 1}}, (422, "bad_audio"), "only one"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_is_refused_with_its_cause(server, sent, expected, cause):
    reply = server.post("/v1/diarize", **sent)
    assert refusal(reply) == expected
    assert cause in reply.json()["message"]
    assert not server.stored_files()


def test_a_form_that_breaks_off_is_not_taken_for_a_shorter_file(server):
    form = httpx.Request("POST", "/", files={"file": encode(CLIP, "webm", "libopus", live=True)})
    kind = {"Content-Type": form.headers["Content-Type"]}
    reply = server.post("/v1/diarize", content=form.read()[:-9999], headers=kind)
    assert "cut short" in reply.json()["message"]


@pytest.mark.parametrize(
    "playlist",
    [
        "#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:9,\n{}\n#EXT-X-ENDLIST\n",
        "ffconcat version 1.0\nfile '{}'\n",
    ],
)
def test_a_playlist_reads_no_file_and_reaches_no_server(server, playlist):
    for target in (EXAMPLE, f"{server.http}/v1/schemas/frames"):
        files = {"file": ("list.m3u8", playlist.format(target))}
        assert refusal(server.post("/v1/diarize", files=files)) == (422, "bad_audio")
    assert "/v1/schemas/frames" not in server.log.read_text()


def test_uploads_at_once_each_get_their_own_result(server):
    clips = [wav(speech(seconds)) for seconds in (3, 4, 5, 6)]
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda clip: upload(server, clip).duration, clips)
    assert list(found) == [3, 4, 5, 6]


def test_work_stops_when_the_client_stops_waiting(server):
    with pytest.raises(httpx.ReadTimeout):
        server.post(
            "/v1/diarize", content=wav(np.tile(speech(), 90)), timeout=httpx.Timeout(60, read=1)
        )
    wait_until(lambda: not server.stored_files(), patience_s=15)


def test_a_track_can_be_chosen_for_an_upload_and_for_a_stream(server):
    recording = muxed("matroska", Sound(speech(5)), Sound(speech(11)[5 * RATE :], 5))
    assert len(upload(server, recording).speakers) == 2
    uploaded = upload(server, recording, track=1)
    streamed = converse(server, "track=1", recording, END)[0][-1]
    for result in (uploaded, streamed):
        assert (result.speakers, result.turns[0].start) == (["S1"], pytest.approx(5.2, abs=0.2))


def test_words_come_back_only_as_json(server):
    form = {"files": {"file": wav(speech(2))}, "data": {"words": "[]"}}
    assert refusal(server.post("/v1/words?format=srt", **form)) == (422, "bad_option")
    assert server.post("/v1/words?format=json", **form).json()["words"] == []


def test_every_route_keeps_to_the_models_that_the_service_started_with(tmp_path):
    files = diarizer("neural", "embedding")._stages.files
    (models := tmp_path / "models" / "onnx").mkdir(parents=True)
    variables = without_models(tmp_path) | {"DIARIST_MODEL_DIR": models.parent}
    with serving(tmp_path, **variables) as server:
        for model, file in zip((SEGMENTATION, EMBEDDING), files, strict=True):
            shutil.copy(file, models.parent / model.file)
        voiceprint = server.post("/v1/voiceprints", content=wav(speech(5))).json()["voiceprint"]
        form = {"files": {"file": wav(speech(5))}, "data": {"names": f'{{"Host": "{voiceprint}"}}'}}
        assert server.post("/v1/diarize", **form).json()["speakers"] == ["Host"]
