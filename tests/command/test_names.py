"""diarist enroll, and diarize with --name and --captions."""

from tests.support import EXAMPLE, captioner, command, speech, wav


def test_an_enrolled_person_is_named_in_subtitles_however_the_file_was_saved(tmp_path):
    captioner()
    (clip := tmp_path / "clip.wav").write_bytes(wav(speech(10.5)))
    enrolling = "enroll", "Zoë", EXAMPLE, "--output", (kept := tmp_path / "Zoë.voiceprint")
    assert "S1, S2, S3" in command(*enrolling).stderr
    assert command(*enrolling, "--speaker=S2").returncode == 0
    assert "exists" in command(*enrolling, "--speaker=S1").stderr

    kept.write_text(kept.read_text(), "utf-16", newline="\r\n")
    subtitles = command("diarize", clip, "--captions", "--format=vtt", "--name", tmp_path).stdout
    assert "<v Zoë>Zoë: I walked around" in subtitles
    shown = command("diarize", clip, "--captions", "--live", "--name", f"Host={kept}").stdout
    assert "S1  Good morning" in shown
    assert "Host " in shown
