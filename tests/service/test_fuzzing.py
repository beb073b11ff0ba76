"""Whatever a client sends, the service answers in its own terms and never hangs."""

import subprocess
import sys
from urllib.parse import urlencode

import jsonschema_rs
from hypothesis import given, settings
from hypothesis import strategies as st

from diarist_service.queries import AudioQuery
from tests.serving import END, converse
from tests.support import encode, s16, speech

PCM = s16(speech(3))
CONTAINERS = [
    encode(speech(3), container, codec, live=True)
    for container, codec in (("webm", "libopus"), ("wav", "pcm_s16le"), ("mp3", "libmp3lame"))
]


@st.composite
def damaged(draw):
    data = bytearray(draw(st.sampled_from([PCM, *CONTAINERS])))
    for place, value in draw(st.lists(st.tuples(st.integers(0, 999), st.integers(0, 255)))):
        data[place] = value
    return bytes(data[: draw(st.integers(0, len(data)))])


values = st.sampled_from(["8000", "16000", "2", "0.25", "f32le", "alaw", "kcd", "nan", "-1"])
queries = st.sampled_from([{}, {"sample_rate": 16_000}, {"sample_rate": 8000, "encoding": "f32le"}])
queries |= st.dictionaries(
    st.sampled_from(sorted(AudioQuery.model_fields)), values | st.text(max_size=8), max_size=3
)
texts = st.sampled_from([END, '{"type":"keepalive"}', "{}", "[", ""]) | st.text(max_size=9)


@settings(max_examples=120)
@given(query=queries, messages=st.lists(damaged() | st.binary(max_size=99) | texts, max_size=4))
def test_any_conversation_ends_in_a_summary_or_a_named_error(server, query, messages):
    events, close_code = converse(server, urlencode(query), *messages, END)
    assert (events[-1].type, close_code) in {("summary", 1000), ("error", 1008)}
    numbers = [event.seq for event in events if hasattr(event, "seq")]
    assert numbers == list(range(1, len(numbers) + 1))


def test_events_fit_the_published_schema(server):
    schema = jsonschema_rs.validator_for(server.get("/v1/schemas/events").json())
    events, _ = converse(server, "sample_rate=16000", s16(speech(10)), END)
    assert all(schema.is_valid(event.model_dump()) for event in events)
    assert not schema.is_valid({"type": "turn_start", "seq": 1})


def test_schemathesis_finds_no_server_error_and_no_undocumented_reply(server, tmp_path):
    checks = "not_a_server_error,status_code_conformance,response_schema_conformance"
    options = [f"--checks={checks}", "--seed=1", "--max-examples=20", "--request-timeout=60"]
    run = subprocess.run(
        [sys.executable, "-m", "schemathesis.cli", "run", f"{server.http}/openapi.json", *options],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=False,
    )
    assert run.returncode == 0, run.stdout + run.stderr
    assert "passed" in run.stdout
