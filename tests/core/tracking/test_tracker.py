"""The tracker, on made-up embeddings whose owners are known."""

import numpy as np

from diarist.tracking.pieces import Piece
from diarist.tracking.tracker import GUESS_CONFIDENCE, Tracker
from diarist.voices.embedding import EmbeddingVoices

MODEL = EmbeddingVoices.__new__(EmbeddingVoices)  # its scoring needs no network


class Room:
    def __init__(self, shared=0.0, **limits):
        self.rng, self.tracker, self.key = np.random.default_rng(0), Tracker(**limits), 0
        common, own = self.rng.normal(size=192), self.rng.normal(size=(30, 192))
        self.people = shared**0.5 * common + (1 - shared) ** 0.5 * own

    def say(self, person, pieces=1, frames=130):
        for _ in range(pieces):
            self.key += 1
            voice = self.people[person] + self.rng.normal(size=192) * (1.3 * 100 / frames) ** 0.5
            piece = Piece(self.key, np.arange(frames), frames / 100, {})
            self.tracker.observe(piece, voice / np.linalg.norm(voice), MODEL)
            self.tracker.memory.trim([self.key], MODEL)
        return self.tracker.verdicts[self.key]

    def speakers(self):
        return [verdict.speaker for verdict in self.tracker.verdicts.values()]


def test_a_stranger_goes_under_the_nearest_speaker_until_they_have_earned_a_label():
    room = Room()
    room.say(0, 5)
    scrap = room.say(1, frames=50)
    assert (scrap.speaker, scrap.earned) == (1, False)
    assert scrap.confidence <= GUESS_CONFIDENCE
    assert room.say(1, 2).speaker == 2
    assert room.speakers() == [1] * 5 + [2] * 3


def test_a_blend_of_two_people_is_split():
    room = Room()
    room.say(0, 8)
    room.say(1, 6)
    room.tracker.memory.groups[:] = 1
    room.say(0)
    assert room.speakers() == [1] * 8 + [3] * 6 + [1]


def test_two_labels_for_one_person_are_merged_into_the_older():
    room = Room()
    room.say(0, 10)
    room.tracker.memory.groups[5:] = room.tracker.founded = 2
    room.say(0)
    assert set(room.speakers()) == {1}
    assert room.tracker.merges == [(2, 1)]


def test_voices_that_share_a_channel_are_told_apart():
    room = Room(shared=0.55)
    for turn in range(8):
        room.say(turn % 2, 3)
    assert room.speakers() == ([1] * 3 + [2] * 3) * 4


def test_many_speakers_keep_their_labels_in_bounded_memory():
    room = Room()
    first = [room.say(person, 6).speaker for person in range(30)]
    assert [room.say(person, 6).speaker for person in range(30)] == first == list(range(1, 31))
    assert len(room.tracker.memory.keys) <= room.tracker.memory.most_in_all


def test_at_the_limit_a_wasted_label_goes_to_a_newcomer():
    room = Room(fewest=2, most=2)
    room.say(0, 10)
    room.tracker.memory.groups[7:] = room.tracker.founded = 2
    room.say(1, 4)
    assert room.speakers() == [1] * 10 + [2] * 4


def test_late_in_a_stream_a_recurring_sound_makes_no_strangers_and_a_newcomer_is_still_named():
    room = Room(shared=0.3)
    for turn in range(80):
        room.say(turn % 2, 3)
    for sound in room.rng.normal(size=(3, 192)):
        for _ in range(30):
            room.key += 1
            scrap = Piece(room.key, np.arange(35), 0.35, {})
            room.tracker.observe(scrap, sound / np.linalg.norm(sound), MODEL)
    founded = room.tracker.founded
    assert [room.say(turn % 2).speaker for turn in range(60)] == [1, 2] * 30
    assert room.tracker.founded == founded
    assert room.say(2, 4).speaker == founded + 1
