"""diarist mic, through PortAudio, on a PulseAudio device that plays a recording."""

import json
import re
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.serving import serving
from tests.support import (
    COMMAND,
    DIALOGUE,
    captioner,
    command,
    dialogue,
    environment,
    misheard,
    program,
    speech,
    wait_until,
    wav,
)


@pytest.fixture(scope="module")
def sound_card():
    """The variables with which a program hears whatever `paplay` plays."""
    with tempfile.TemporaryDirectory() as folder:
        socket = Path(folder, "socket")
        modules = [
            f"--load=module-native-protocol-unix socket={socket} auth-anonymous=1",
            "--load=module-null-sink rate=44100 norewinds=1",
        ]
        private = environment(HOME=folder, XDG_RUNTIME_DIR=folder, DBUS_SESSION_BUS_ADDRESS="none:")
        daemon = [program("pulseaudio"), "-n", "--exit-idle-time=-1", "--disable-shm", *modules]
        with subprocess.Popen(daemon, env=private) as process:
            wait_until(socket.exists)
            Path(folder, "alsa.conf").write_text("pcm.pulse { type pulse }\npcm.default pulse\n")
            yield {"PULSE_SERVER": f"unix:{socket}", "ALSA_CONFIG_PATH": Path(folder, "alsa.conf")}
            process.terminate()


def overhear(sound_card, folder, samples, *options):
    captioner()
    (clip := folder / "clip.wav").write_bytes(wav(samples))
    arguments = [COMMAND, "mic", "--device=pulse", f"--save={folder / 'talk.json'}", *options]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(arguments, env=environment(**sound_card), **pipes) as mic:
        try:
            assert any("Listening" in line for line in mic.stderr)
            subprocess.run([program("paplay"), clip], env=environment(**sound_card), check=True)
        finally:
            mic.send_signal(signal.SIGINT)
        shown, errors = mic.communicate(timeout=60)
    assert mic.returncode == 0, errors
    saved = json.loads((folder / "talk.json").read_text())
    return shown, [(caption["speaker"], caption["text"]) for caption in saved["captions"]]


def test_it_captions_a_device_and_on_ctrl_c_shows_talk_time_and_saves(sound_card, tmp_path):
    assert "pulse" in command("mic", "--list", **sound_card).stdout
    shown, said = overhear(sound_card, tmp_path, dialogue())
    assert misheard(said, DIALOGUE) < 0.2
    assert misheard(re.findall(r"^ *0:\S+  (S\d)  (.*)", shown, re.MULTILINE), DIALOGUE) < 0.2
    assert shown.count("%") == 2


def test_it_works_against_a_service(sound_card, tmp_path):
    with serving(tmp_path) as server:
        _, said = overhear(sound_card, tmp_path, speech(5), f"--url={server.http}")
    assert misheard(said, range(1)) < 0.2


def test_it_will_not_overwrite_a_transcript_or_guess_a_device(sound_card, tmp_path):
    (kept := tmp_path / "talk.txt").write_text("earlier")
    assert "exists" in command("mic", "--save", kept, **sound_card).stderr
    assert kept.read_text() == "earlier"
    assert "--list" in command("mic", "--device=studio", **sound_card).stderr


def test_a_missing_microphone_or_portaudio_gets_the_remedy(tmp_path):
    (tmp_path / "alsa.conf").write_text("pcm.pulse { type pulse }\n")
    no_devices = {"ALSA_CONFIG_PATH": tmp_path / "alsa.conf", "PULSE_SERVER": f"unix:{tmp_path}/no"}
    assert "no microphone was found" in command("mic", **no_devices).stderr

    (tmp_path / "sounddevice.py").write_text("raise OSError('PortAudio library not found')")
    refused = command("mic", PYTHONPATH=tmp_path)
    assert (refused.returncode, "libportaudio2" in refused.stderr) == (1, True)
    assert command("diarize", "--help", PYTHONPATH=tmp_path).returncode == 0
