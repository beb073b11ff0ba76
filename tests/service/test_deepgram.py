"""/v1/listen, with Deepgram's SDK and LiveKit's plugin as they are published."""

import asyncio
import contextlib
import hashlib
import json

import aiohttp
import numpy as np
import pytest
from deepgram import DeepgramClient, DeepgramClientEnvironment
from deepgram.core.api_error import ApiError
from deepgram.listen.v1.types import ListenV1Metadata, ListenV1Results
from deepgram.types import ListenV1Response
from livekit import rtc
from livekit.agents.stt import SpeechEventType
from livekit.plugins.deepgram import STT
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from tests.serving import frames, serving
from tests.support import (
    RATE,
    THREE_LINES_S,
    captioner,
    encode,
    hiss,
    misheard,
    s16,
    speech,
    two_party_call,
    wav,
)

KEY = "deepgram-key-7e3a9c1f5b"
CLIP = speech(THREE_LINES_S)
RAW = "encoding=linear16&sample_rate=16000"
CLOSE, FINALIZE = '{"type":"CloseStream"}', '{"type":"Finalize"}'


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    captioner()
    with serving(tmp_path_factory.mktemp("deepgram"), DIARIST_API_KEYS=KEY) as running:
        yield running
    assert "Traceback" not in running.log.read_text()
    assert KEY not in running.log.read_text()


def sdk(server, key=KEY):
    ws = server.http.replace("http", "ws")
    here = DeepgramClientEnvironment(
        base=server.http, production=ws, agent=ws, agent_rest=server.http
    )
    return DeepgramClient(api_key=key, environment=here).listen.v1


def dial(server, query, key=KEY):
    """As a browser does."""
    address = f"ws://127.0.0.1:{server.port}/v1/listen?{query}"
    return connect(address, subprotocols=["token", key], proxy=None, max_queue=None)


def listen(server, query, *frames):
    with dial(server, query) as socket:
        assert socket.subprotocol == "token"
        messages = []
        with contextlib.suppress(ConnectionClosed):
            for frame in frames:
                socket.send(frame)
        with contextlib.suppress(ConnectionClosed):
            while True:
                messages.append(json.loads(socket.recv(60)))
        return messages, socket


def transcripts(messages):
    finals = (m for m in messages if m["type"] == "Results" and m["is_final"])
    pairs = ((m["channel_index"][0], m["channel"]["alternatives"][0]["transcript"]) for m in finals)
    return [pair for pair in pairs if pair[1]]


def test_the_sdk_gets_words_and_speakers_live(server):
    options = {"encoding": "linear16", "sample_rate": RATE, "diarize": True, "smart_format": True}
    notices = {"interim_results": True, "vad_events": True, "utterance_end_ms": 1000}
    audio = s16(np.concatenate((CLIP, hiss(3), speech()[len(CLIP) : 19 * RATE])))
    with sdk(server).connect(model="nova-3", numerals=True, **options | notices) as socket:
        socket.send_keep_alive()
        socket.send_media(audio[: 5 * RATE])
        messages = [socket.recv()]
        while messages[-1].type != "Results":
            messages.append(socket.recv())
        assert [messages[0].type, messages[-1].is_final] == ["SpeechStarted", False]
        for frame in frames(audio[5 * RATE :]):
            socket.send_media(frame)
        socket.send_close_stream()
        *messages, metadata = *messages, *socket

    results = [ListenV1Results.model_validate(m.dict()) for m in messages if m.type == "Results"]
    spoken = [r.channel.alternatives[0] for r in results if r.is_final]
    spoken = [({word.speaker for word in a.words}, a.transcript) for a in spoken if a.words]
    assert list(dict.fromkeys(speaker for (speaker,), _ in spoken)) == [0, 1, 2]
    assert misheard(((speaker, text) for (speaker,), text in spoken), range(4)) < 0.12
    (ending,) = (m for m in messages if m.type == "UtteranceEnd")
    assert ending.last_word_end == pytest.approx(14.7, abs=0.3)
    assert (
        ListenV1Metadata.model_validate(metadata.dict()).sha256 == hashlib.sha256(audio).hexdigest()
    )


def test_the_sdk_gets_words_utterances_and_paragraphs_for_a_file(server):
    options = {"diarize": True, "utterances": True, "smart_format": True, "detect_language": True}
    reply = sdk(server).media.transcribe_file(request=wav(CLIP), model="nova-3", **options)
    results = ListenV1Response.model_validate(reply.dict()).results
    assert [utterance.speaker for utterance in results.utterances] == [0, 1, 2]
    assert misheard(((u.speaker, u.transcript) for u in results.utterances), range(3)) < 0.12
    (channel,) = results.channels
    first = channel.alternatives[0].words[0]
    assert (first.word, first.speaker, first.speaker_confidence) == ("good", 0, 1)
    assert "\nSpeaker 1: I walked" in channel.alternatives[0].paragraphs.transcript
    assert (channel.detected_language, reply.metadata.duration) == ("en", THREE_LINES_S)


def test_livekits_plugin_gets_words_and_speakers(server):
    async def converse():
        async with aiohttp.ClientSession() as session:
            address = f"{server.http}/v1/listen"
            plugin = STT(
                base_url=address, api_key=KEY, enable_diarization=True, http_session=session
            )
            stream = plugin.stream()
            for frame in frames(s16(CLIP), 640):
                stream.push_frame(rtc.AudioFrame(frame, RATE, 1, len(frame) // 2))
            stream.end_input()
            return [event async for event in stream]

    events = asyncio.run(converse())
    finals = [e.alternatives[0] for e in events if e.type == SpeechEventType.FINAL_TRANSCRIPT]
    assert misheard(((final.speaker_id, final.text) for final in finals), range(3)) < 0.12
    assert SpeechEventType.END_OF_SPEECH in {event.type for event in events}


@pytest.mark.parametrize(
    ("query", "audio"),
    [
        ("", encode(speech(5), "webm", "libopus", 48_000, live=True)),
        (RAW, wav(speech(5))),
        ("encoding=linear32&sample_rate=16000", speech(5).tobytes()),
    ],
    ids=["browser", "header", "floats"],
)
def test_raw_and_container_audio_give_plain_words_by_default(server, query, audio):
    messages, socket = listen(server, query, *frames(audio), CLOSE)
    assert transcripts(messages)[0][1].startswith("good morning to you both we")
    assert "speaker" not in messages[0]["channel"]["alternatives"][0]["words"][0]
    assert ({m.get("is_final") for m in messages}, socket.close_code) == ({True, None}, 1000)


def test_finalize_is_always_answered_and_flushes_the_last_words(server):
    messages, _ = listen(server, RAW, FINALIZE, s16(speech(4.72)), FINALIZE, FINALIZE, "?", CLOSE)
    answers = [m for m in messages if m.get("from_finalize")]
    assert len(answers) == 3
    assert transcripts(answers)[0][1].endswith("will go")
    assert transcripts(answers) == transcripts(messages)
    assert [m["type"] for m in messages[-2:]] == ["Error", "Metadata"]


def test_multichannel_hears_each_channel_on_its_own(server):
    call = two_party_call()[0][: 11 * RATE]
    messages, _ = listen(server, f"{RAW}&channels=2&multichannel=true", *frames(s16(call)), CLOSE)
    assert misheard(transcripts(messages), range(2)) < 0.12
    assert messages[-1]["channels"] == 2
    reply = sdk(server).media.transcribe_file(request=wav(call), multichannel=True)
    texts = [channel.alternatives[0].transcript for channel in reply.results.channels]
    assert misheard(enumerate(texts), range(2)) < 0.12


def test_undecodable_audio_and_a_silent_client_get_deepgrams_close_codes(server, tmp_path):
    _, socket = listen(server, "", b"not audio" * 999, CLOSE)
    assert (socket.close_code, socket.close_reason[:9]) == (1008, "DATA-0000")
    with serving(tmp_path, DIARIST_IDLE_SECONDS=0.5) as impatient:
        _, socket = listen(impatient, RAW)
    assert (socket.close_code, socket.close_reason[:8]) == (1011, "NET-0001")


@pytest.mark.parametrize("option", ["redact=pci", "callback=x", "profanity_filter=true"])
def test_an_option_whose_absence_would_mislead_is_refused_by_name(server, option):
    name = option.split("=")[0]
    with pytest.raises(InvalidStatus) as refusal, dial(server, f"{option}&{name}=false"):
        pass
    assert (refusal.value.response.status_code, name.encode() in refusal.value.response.body) == (
        400,
        True,
    )
    reply = server.post(f"/v1/listen?{option}", headers={"Authorization": f"tOkEn {KEY}"})
    assert (reply.status_code, name in reply.json()["err_msg"]) == (400, True)


def test_a_wrong_key_and_a_url_to_fetch_are_refused(server):
    with pytest.raises(InvalidStatus, match="401"), dial(server, RAW, "wrong"):
        pass
    with pytest.raises(ApiError, match="401"):
        sdk(server, "wrong").media.transcribe_file(request=b"audio")
    with pytest.raises(ApiError, match="does not fetch"):
        sdk(server).media.transcribe_url(url=f"{server.http}/web/conversation.flac")
    assert "/web/" not in server.log.read_text()
