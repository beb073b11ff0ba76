"""Picks the voiceprint that was meant, out of a recording's."""

from diarist.errors import VoiceprintError
from diarist.names.voiceprint import too_little
from diarist.result import Result

OWN_SHARE = 0.8  # of the talk, for a recording to count as one person's


def pick(result: Result, speaker: str | None) -> str:
    talk = result.talk_time()
    if not talk:
        raise too_little("nobody speaks in this recording")
    if speaker is None:
        speaker = max(talk, key=talk.__getitem__)
        if talk[speaker] < OWN_SHARE * sum(talk.values()):
            raise VoiceprintError(
                f"{len(talk)} people speak in this recording. Give one of {', '.join(talk)} as "
                "the speaker, or use a recording of one person"
            )
    elif speaker not in talk:
        raise VoiceprintError(f"there is no speaker {speaker!r:.70}, only {', '.join(talk)}")
    if made := (result.voiceprints or {}).get(speaker):
        return made
    raise too_little(f"there is too little clear speech (of {talk[speaker]:.1f} s in all)")
