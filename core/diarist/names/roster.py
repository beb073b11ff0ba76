"""Decides which of the tracker's speakers are the people whose voiceprints were given."""

import contextlib
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from diarist.arrays import Floats
from diarist.errors import VoiceprintError
from diarist.names.voiceprint import Voiceprint
from diarist.stages import Stages
from diarist.tracking.memory import Memory
from diarist.tracking.survey import Survey
from diarist.tracking.tracker import MOST_SPEAKERS
from diarist.voices.base import VoiceModel

Names = Mapping[str, str]  # each person's voiceprint

LONGEST_NAME = 64
NAMING_DOUBT = 0.8  # of the voice model's. That, over a speaker's seconds, is added to the bar.
KEEPING_BONUS = 0.08  # for whoever has a name already, so that it does not flicker


@dataclass
class Roster:
    prints: dict[str, Voiceprint] = field(default_factory=dict)

    @classmethod
    def of(cls, names: Names | None, stages: Stages) -> Self:
        if len(names or ()) > MOST_SPEAKERS:
            raise VoiceprintError(f"at most {MOST_SPEAKERS} names can be given")
        prints = {}
        for name, text in (names or {}).items():
            try:
                prints[checked_name(name)] = Voiceprint.load(text, stages)
            except VoiceprintError as error:
                raise VoiceprintError(
                    f"cannot use the voiceprint of {name!r:.70}: {error}"
                ) from None
        return cls(prints)

    def match(self, memory: Memory, model: VoiceModel, held: Mapping[int, str]) -> dict[int, str]:
        """Names by speaker, the surest first. Nobody gets two, and none is given twice."""
        if not (self.prints and len(memory.keys)):
            return {}
        survey, evidence, names = (
            Survey(memory, memory.groups, model.evidence),
            model.evidence,
            [*self.prints],
        )
        affinity = np.array([_affinity(p, survey, memory, model) for p in self.prints.values()])
        bars = evidence.naming_affinity + NAMING_DOUBT * evidence.doubt / survey.seconds
        lead = np.where((survey.ids > 0) & np.isfinite(affinity), affinity - bars, -np.inf)
        for speaker, name in held.items():
            lead[names.index(name), survey.ids == speaker] += KEEPING_BONUS
        matched = {}
        while lead.max() > 0:
            row, column = np.unravel_index(lead.argmax(), lead.shape)
            matched[int(survey.ids[column])] = names[row]
            lead[row], lead[:, column] = -np.inf, -np.inf
        return matched


def voiceprints(speakers: Mapping[str, int], memory: Memory, stages: Stages) -> dict[str, str]:
    """By label, for each speaker who has said enough."""
    made = {}
    for label, speaker in speakers.items():
        with contextlib.suppress(VoiceprintError):
            made[label] = Voiceprint.of(speaker, memory, stages).dump(stages)
    return made


def checked_name(name: str) -> str:
    if not name.strip() or len(name) > LONGEST_NAME:
        raise VoiceprintError(f"a name has 1 to {LONGEST_NAME} characters")
    if any(unicodedata.category(letter) in ("Cc", "Cs", "Zl", "Zp") for letter in name):
        raise VoiceprintError("a name is one line, with no control characters")
    if re.fullmatch(r"S\d+", name.strip()):
        raise VoiceprintError("labels such as S1 are for strangers, so choose another name")
    return name


def _affinity(known: Voiceprint, survey: Survey, memory: Memory, model: VoiceModel) -> Floats:
    own = known.voices, known.frames
    weights = np.array([model.evidence.weight(frames) for frames in known.frames.tolist()])
    across = model.similarity(*own, memory.voices, memory.frames)
    return survey.affinity_of(across, model.similarity(*own, *own), weights)
