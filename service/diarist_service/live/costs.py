"""What part of a machine one real-time stream needs. docs/benchmarks.md has the measurements."""

from diarist import Diarizer
from diarist.options import AudioFormat

# The share of a core that each stage needs at a latency of 1 s. Only the sums were measured.
SEGMENTER_CORES = {"neural": 0.022, "bic": 0.006, "kcd": 0.007}
VOICES_CORES = {"embedding": 0.014, "gaussian": 0.002}
# For final captions with the default recogniser. Interim ones use what is left.
CAPTION_CORES = 0.15
# Python runs one thread at a time, so any stream takes about this share of its process.
PYTHON_CORES = 0.009
# The part of those costs that grows with the number of steps, so that 0.25 s costs 1.7 times 1 s.
PER_STEP = 0.24
# Of its process, for each million samples a second beyond those of stereo at 48 kHz.
WIDTH_CORES, USUAL_SAMPLES_PER_S = 0.008, 96_000
USABLE = 0.85  # of the cores. Nearer to 1, steps queue behind each other.
LARGEST_SHARE = 0.5  # so that no one stream keeps every other out


def share(diarizer: Diarizer, audio: AudioFormat | None, cores: int, processes: int) -> float:
    """From 0 to 1. `audio` is None until a container's header has been read."""
    pace = 1 + PER_STEP * max(0, 1 / diarizer.latency - 1)
    samples_per_s = audio.sample_rate * audio.channels if audio else 0
    width = WIDTH_CORES * max(0, samples_per_s - USUAL_SAMPLES_PER_S) / 1e6
    stages = SEGMENTER_CORES[diarizer.segmenter] + VOICES_CORES[diarizer.voices]
    all_cores = pace * stages + width + CAPTION_CORES * diarizer.options.captions
    needed = max(all_cores / cores, (pace * PYTHON_CORES + width) / processes) / USABLE
    return min(needed, LARGEST_SHARE)
