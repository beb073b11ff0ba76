import csv
import io
import itertools
import json
import re

from hypothesis import given
from hypothesis import strategies as st

from diarist import Caption, Result, Word
from diarist.subtitles import cues
from diarist.writers import write
from tests.support import result

TALK = result((0.5, 4, "S1"), (1, 2, "S2"), (3.5, 3661.25, "S2"))


def test_json_and_csv_keep_every_turn():
    assert Result(**json.loads(write(TALK, "json"))) == TALK
    rows = csv.DictReader(io.StringIO(write(TALK, "csv")))
    assert result(*((float(r["start"]), float(r["end"]), r["speaker"]) for r in rows)) == TALK


def test_rttm_has_ten_fields_whatever_the_name():
    first = write(TALK, "rttm", "réunion du\tlundi <b>").splitlines()[0]
    assert first == "SPEAKER réunion_du_lundi_<b> 1 0.500 3.500 <NA> <NA> S1 <NA> <NA>"


def test_subtitles_show_one_speaker_at_a_time():
    assert write(TALK, "srt") == (
        "1\n00:00:00,500 --> 00:00:04,000\nS1\n\n2\n00:00:04,000 --> 01:01:01,250\nS2\n\n"
    )
    assert write(TALK, "vtt").startswith("WEBVTT\n\n00:00:00.500 --> 00:00:04.000\n<v S1>S1\n\n")


def captioned(speaker, text, joiner=" "):
    parts = text.split() if joiner else list(text)
    words = [Word(word=w, start=n / 3, end=(n + 1) / 3, confidence=1) for n, w in enumerate(parts)]
    span = {"speaker": speaker, "start": 0, "end": words[-1].end}
    caption = Caption(
        id=1, turn=1, text=text, words=words, final=True, language="en", pause=True, **span
    )
    return result((0, words[-1].end, speaker)).model_copy(update={"captions": [caption]})


@given(st.lists(st.text("abcé", min_size=1, max_size=14), min_size=1, max_size=60))
def test_cues_are_short_name_the_speaker_and_lose_no_word(words):
    cut = cues(captioned("Chair", " ".join(words)))
    assert all(len(cue.lines) <= 2 and max(map(len, cue.lines)) <= 42 for cue in cut)
    assert all(cue.end - cue.start <= 7 for cue in cut)
    assert all(a.end <= b.start for a, b in itertools.pairwise(cut))
    texts = [" ".join(cue.lines).split() for cue in cut]
    assert {text[0] for text in texts} == {"Chair:"}
    assert [word for text in texts for word in text[1:]] == words


def test_a_script_without_spaces_gets_none():
    lines = [line for cue in cues(captioned("S1", "花园" * 30, "")) for line in cue.lines]
    assert "".join(lines).replace("S1:", "").replace(" ", "") == "花园" * 30
    assert not any(" " in line.removeprefix("S1: ") for line in lines)


def test_names_and_words_stay_text():
    hostile = captioned("=A1<b>", "-2 {\\an8} --> <i>so</i> & so")
    assert list(csv.reader(io.StringIO(write(hostile, "csv"))))[1][::3] == [
        "'=A1<b>",
        "'-2 {\\an8} --> <i>so</i> & so",
    ]
    for subtitles in (write(hostile, "srt"), write(hostile, "vtt")):
        assert subtitles.count("-->") == 1
        assert not re.search("<[/bi]", subtitles)
    assert "{\\" not in write(hostile, "srt")
    assert "=A1<b>: -2 {\\an8} --> <i>so</i> & so" in write(hostile, "srt").replace("\u2060", "")


def test_text_that_was_corrected_by_hand_is_all_shown():
    talk = captioned("S1", "it floats")
    for change in ({"text": "it floods every spring"}, {"words": []}):
        (caption,) = edited = [talk.captions[0].model_copy(update=change)]
        assert f"S1: {caption.text}\n" in write(talk.model_copy(update={"captions": edited}), "srt")


@given(st.text('a =-\r\n\t;"\x1b\x85\u2028', max_size=12), st.booleans())
def test_no_name_or_text_can_start_a_line_or_a_formula(text, has_captions):
    talk = captioned(text, f"so{text}") if has_captions else result((0, 1, text))
    for delimiter in ",;":
        rows = list(csv.reader(io.StringIO(write(talk, "csv"), newline=""), delimiter=delimiter))
        assert len(rows) == 2
        assert not any(cell.startswith(("=", "-", "\t")) for cell in rows[1])
    for output_format in ("srt", "vtt"):
        blocks = write(talk, output_format).removeprefix("WEBVTT\n\n").rstrip("\n").split("\n\n")
        assert len(blocks) == len(cues(talk))
        assert all(line.strip() for block in blocks for line in block.splitlines())
    for output_format in ("text", "rttm"):
        assert len(write(talk, output_format).splitlines()) == 1
        assert "\x1b" not in write(talk, output_format)


def test_subtitles_do_not_grow_with_a_names_length_times_the_words():
    talk = captioned("x" * 100_000, "word " * 999 + "end")
    assert len(write(talk, "vtt")) < 1000 * 200
    assert write(talk, "srt").count("word") == 999


def test_without_overlap_a_caption_still_points_at_its_own_speakers_turn():
    (said,) = captioned("S2", "yes indeed quite so").captions
    alone = TALK.with_captions([said.model_copy(update={"start": 3.6, "end": 5})]).one_at_a_time()
    assert alone.turns[alone.captions[0].turn - 1].speaker == "S2"
