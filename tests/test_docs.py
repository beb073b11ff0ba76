"""The examples and benchmarks that the docs show, run as they are written."""

import re
import subprocess
import sys

from diarist_service.settings import Settings
from tests.serving import serving
from tests.support import COMMAND, ROOT


def python(*arguments):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True).stdout


def examples(name):
    page = (ROOT / "docs" / name).read_text("utf-8")
    return "".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))


def test_the_librarys_examples_run():
    # The page saves a stream that is still open.
    code = examples("library.md").replace("summary = stream.finish()[-1]", "") + "stream.finish()"
    assert "S3" in python("-c", code)
    assert "'speaker': 'S2'" in python("-c", examples("captions.md"))
    assert "S2" in python("-c", examples("papers.md"))


def test_every_setting_is_documented():
    pages = "".join(
        (ROOT / "docs" / name).read_text("utf-8") for name in ("service.md", "cluster.md")
    )
    assert [name for name in Settings.model_fields if f"{name.upper()}`" not in pages] == []


def test_the_example_client_hears_three_speakers(tmp_path):
    with serving(tmp_path) as server:
        output = python("examples/stream.py", "examples/conversation.flac", server.ws)
        ours = python("-c", examples("clients.md").replace("http://127.0.0.1:8000", server.http))
    assert "['S1', 'S2', 'S3']" in ours
    assert output.endswith("3 speakers in 41 s\n")


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target, anchor in re.findall(
            r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
        ):
            linked = page.parent / target if target else page
            assert linked.exists(), (page, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
                assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_a_perturbed_folder_is_compared_with_a_peer(tmp_path):
    python("-m", "benchmarks.perturb", "examples", tmp_path)
    peer = f"'{COMMAND}' diarize --voices gaussian --speakers 1 --format rttm --output-dir {{out}}"
    table = python("-m", "benchmarks.compare", tmp_path, "--systems", "bic", "--peer", "one", peer)
    der = {
        row[2].strip(): float(row[3])
        for line in table.splitlines()[2:]
        for row in [line.split("|")]
    }
    assert der["bic"] < 40 < der["one"]
