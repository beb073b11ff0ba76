"""One whole recording, from its decoded track to its turns."""

import itertools
from collections.abc import Iterator

from diarist.arrays import Floats
from diarist.audio.container import Track
from diarist.clock import seconds
from diarist.features.spectrum import CEPSTRA
from diarist.hindsight.clustering import cluster
from diarist.hindsight.describing import describe_all
from diarist.hindsight.hearing import Hearing
from diarist.hindsight.resegmenting import Stretch, resegment
from diarist.hindsight.spool import Spool
from diarist.names.roster import Roster, voiceprints
from diarist.options import Options
from diarist.result import Result, label
from diarist.stages import Stages
from diarist.tracking.pieces import Piece, Span
from diarist.tracking.tracker import Tracker

BREATH_FRAMES = 50  # a shorter pause does not end a turn, unless someone else starts in it


def diarize_track(
    track: Track, stages: Stages, options: Options, roster: Roster, threads: int
) -> Result:
    tracker = Tracker(*options.speaker_range)
    with Spool.open(CEPSTRA) as cepstra:
        hearing = Hearing(
            stages, track.format, lambda tape, *new: cepstra.append(tape.cepstra.read(*new))
        )
        described = describe_all(_pieces(track, hearing), stages.voices, threads)
        speakers = cluster(described, stages.voices, tracker)
        stretches = _join(hearing.spans, speakers)
        resegment(stretches, cepstra)

    names, numbers = roster.match(tracker.memory, stages.voices, {}), itertools.count(1)
    arrivals = dict.fromkeys(stretch.speaker for stretch in stretches)
    labels = {speaker: names.get(speaker) or label(next(numbers)) for speaker in arrivals}
    turns = ((seconds(s.start), seconds(s.end), labels[s.speaker]) for s in stretches)
    result = Result.of((turn for turn in turns if turn[0] < turn[1]), hearing.duration_s)
    if not options.voiceprints:
        return result
    made = voiceprints({name: s for s, name in labels.items()}, tracker.memory, stages)
    return result.model_copy(update={"voiceprints": made})


def _pieces(track: Track, hearing: Hearing) -> Iterator[tuple[Piece, Floats]]:
    for chunk in track.chunks:
        yield from hearing.feed(chunk)
    yield from hearing.finish()


def _join(spans: list[Span], speakers: dict[int, int]) -> list[Stretch]:
    stretches: list[Stretch] = []
    latest: dict[int, Stretch] = {}
    for span in spans:
        speaker = speakers[span.key]
        pause = BREATH_FRAMES if stretches and stretches[-1].speaker == speaker else 0
        if speaker in latest and span.start - latest[speaker].end <= pause:
            latest[speaker].end = max(latest[speaker].end, span.end)
        else:
            latest[speaker] = Stretch(span.start, span.end, speaker)
            stretches.append(latest[speaker])
    return stretches
