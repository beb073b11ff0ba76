import unicodedata

import pytest

from diarist import AnnotationError
from diarist.scoring.annotations import read_rttm, read_uem
from tests.support import result

RTTM = "SPEAKER café 1 0.5 2 <NA> <NA> Zoë <NA> <NA>\nSPEAKER café 1 3 1 <NA> <NA> b <NA> <NA>\n"


@pytest.mark.parametrize(
    "data",
    [
        RTTM.encode(),
        RTTM.replace("\n", "\r\n").encode("utf-8-sig"),
        RTTM.encode("utf-16"),
        RTTM.replace("é", "e\N{COMBINING ACUTE ACCENT}", 1).encode(),
        unicodedata.normalize("NFD", RTTM).encode(),
        RTTM.replace(" ", "\t").encode(),
        RTTM.replace(" <NA> <NA>\n", "\n\n").encode(),
        f";; note\nSPKR-INFO café 1 <NA> <NA> <NA> unknown b <NA>\n{RTTM}".encode(),
    ],
)
def test_rttm_as_people_save_it_reads_the_same(tmp_path, data):
    (tmp_path / "a.RTTM").write_bytes(data)
    assert read_rttm(tmp_path) == {"café": result((0.5, 2.5, "Zoë"), (3, 4, "b"))}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (" 3 ", " 3,5 ", "line 2: '3,5' is not a number"),
        (" 3 1 ", " 3 -1 ", "line 2: '-1' is not a number"),
        (" b ", " Dr b ", "line 2: over 10 fields"),
        (" ", ",", "line 1: expected"),
    ],
)
def test_a_bad_line_is_named(tmp_path, old, new, cause):
    (tmp_path / "a.rttm").write_text(RTTM.replace(old, new), "utf-8")
    with pytest.raises(AnnotationError, match=cause):
        read_rttm(tmp_path / "a.rttm")


def test_an_empty_file_is_a_silent_recording(tmp_path):
    (tmp_path / unicodedata.normalize("NFD", "café music.rttm")).touch()
    assert read_rttm(tmp_path) == {"café_music": result()}


def test_uem_gives_regions(tmp_path):
    (tmp_path / "a.uem").write_text("x 1 0 5\nx 1 7 9.5\n")
    assert read_uem(tmp_path) == {"x": [(0, 5), (7, 9.5)]}
