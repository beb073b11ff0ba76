"""What the libraries that run the models would otherwise record or send."""

from huggingface_hub.constants import HF_HUB_CACHE

from tests.support import EXAMPLE, INHERITED_OPT_OUTS, command, diarizer


def test_a_run_leaves_no_device_id_and_no_queued_report(tmp_path):
    diarizer("neural")
    home = {"HOME": tmp_path, "XDG_CACHE_HOME": tmp_path / ".cache", "HF_HUB_CACHE": HF_HUB_CACHE}
    run = command("diarize", EXAMPLE, "--segmenter=neural", **home, **INHERITED_OPT_OUTS)
    assert run.returncode == 0
    assert [path.name for path in tmp_path.glob("*/*")] == ["diarist"]
