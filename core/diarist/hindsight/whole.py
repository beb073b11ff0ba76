"""All that can be asked of a whole recording: turns, by voice or by channel, and then captions."""

from typing import TYPE_CHECKING

from diarist.audio.container import OnProgress, Track
from diarist.errors import OptionError
from diarist.hindsight.captioning import Soundtrack, caption
from diarist.hindsight.channels import diarize_channels
from diarist.hindsight.recording import diarize_track
from diarist.hindsight.spool import Spool
from diarist.names.roster import Roster
from diarist.options import Options
from diarist.result import Result
from diarist.stages import Stages

if TYPE_CHECKING:
    from diarist.captions.recogniser import Recogniser

TURNS_SHARE = 0.2  # of the work on a recording that also gets captions


def label(
    track: Track,
    stages: Stages,
    options: Options,
    roster: Roster,
    recogniser: "Recogniser | None",
    *,
    per_channel: bool,
    threads: int,
    on_progress: OnProgress | None,
) -> Result:
    def turns(heard: Track) -> Result:
        if not per_channel:
            return diarize_track(heard, stages, options, roster, threads)
        if options.speakers or options.max_speakers or options.voiceprints or roster.prints:
            raise OptionError(
                "with per_channel the channels are the speakers, so give no count or voiceprints"
            )
        return diarize_channels(
            heard, stages, scaled(on_progress, 0, TURNS_SHARE if recogniser else 1)
        )

    if recogniser is None:
        return turns(track)
    with Spool.open(track.format.channels if per_channel else 1) as spool:
        sound = Soundtrack(spool)
        result = turns(sound.recording(track))
        report = scaled(on_progress, TURNS_SHARE, 1)
        return caption(result, sound, recogniser, options.fixed_language, threads, report)


def scaled(on_progress: OnProgress | None, first: float, last: float) -> OnProgress | None:
    """Reports one pass over the audio as the part of the work from `first` to `last`."""
    if on_progress is None:
        return None
    return lambda done_s, all_s: on_progress(first * (all_s or 0) + (last - first) * done_s, all_s)
