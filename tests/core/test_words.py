import pytest

from diarist import AnnotationError, assign_speakers
from tests.support import result

TALK = result((0, 4, "S1"), (1, 2, "S2"), (3.5, 6, "S2"), (10, 12, "S1"))


def test_a_word_goes_to_whoever_has_the_floor_for_most_of_it_or_is_nearest():
    times = [(11, 11), (1.2, 1.5), (3.8, 4.5), (7, 7.2), (9, 9.5), (13, 14)]
    words = [{"text": "word", "start": start, "end": end} for start, end in times]
    assigned = assign_speakers(words, TALK)
    assert [word.pop("speaker") for word in assigned] == ["S1", "S1", "S2", "S2", "S1", "S1"]
    assert assigned == words


def test_with_nobody_speaking_a_word_has_no_speaker():
    assert assign_speakers([{"start": 0, "end": 1}], result())[0]["speaker"] is None


@pytest.mark.parametrize(
    ("word", "cause"),
    [
        ({"start": 1}, "needs"),
        ({"start": 2, "end": 1}, "from 2 to 1"),
        ({"start": "nan", "end": 1}, "from nan"),
        ({"start": 1200, "end": 1500}, "seconds"),
    ],
)
def test_a_word_with_impossible_times_is_named(word, cause):
    with pytest.raises(AnnotationError, match=f"word 2 .*{cause}"):
        assign_speakers([{"start": 0, "end": 1}, word], TALK)
