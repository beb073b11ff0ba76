"""POST /v1/export"""

import json

import pytest

from tests.serving import refusal

TURNS = [{"speaker": "B", "start": 5, "end": 8}, {"speaker": "A", "start": 1, "end": 4}]


def caption(turn, **changes):
    fields = {"id": 1, "turn": 1, "text": "yes", "words": [], "final": True}
    return turn | fields | {"language": "en", "pause": True} | changes


def export(server, output_format, **fields):
    result = {"duration": 9, "turns": TURNS, "speakers": ["A", "B"]} | fields
    return server.post("/v1/export", content=json.dumps(result), params={"format": output_format})


def test_turns_and_captions_in_any_order_are_all_written_in_order_of_time(server):
    assert export(server, "srt").text == (
        "1\n00:00:01,000 --> 00:00:04,000\nA\n\n2\n00:00:05,000 --> 00:00:08,000\nB\n\n"
    )
    written = export(server, "json", captions=[caption(turn) for turn in TURNS]).json()
    assert [(c["speaker"], c["turn"]) for c in written["captions"]] == [("A", 1), ("B", 2)]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"turns": [TURNS[0], TURNS[1] | {"end": 0.5}]}, "turn 2 ends at 0.5 s"),
        ({"captions": [caption(TURNS[0], end=2)]}, "caption 1 ends at 2 s"),
        ({"turns": [{}] * 300_000}, "turns.0.speaker"),
    ],
    ids=["turn", "caption", "empty"],
)
def test_what_is_not_a_result_is_refused_with_its_first_fault(server, fields, cause):
    reply = export(server, "rttm", **fields)
    assert (*refusal(reply), cause in reply.json()["message"]) == (422, "bad_annotation", True)


def test_too_many_values_are_refused_before_they_are_parsed(server):
    assert refusal(export(server, "json", turns=[[]] * 500_000)) == (413, "too_large")
    wordy = [caption(TURNS[0], text="a " * 500_000)]
    assert refusal(export(server, "srt", captions=wordy)) == (413, "too_large")


def test_advice_reaches_the_caller_in_every_format(server):
    reply = export(server, "srt", advice="Words are missing\r\nX: é")
    assert reply.headers["Diarist-Advice"] == "Words are missing X: ?"
