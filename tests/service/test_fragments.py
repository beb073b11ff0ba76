"""Large frames are passed on as they arrive."""

import random

from hypothesis import given, settings
from hypothesis import strategies as st
from websockets.frames import Frame, Opcode
from websockets.protocol import Protocol, Side

from diarist_service.transport.fragments import SMALL_FRAME_BYTES, Fragmenter
from tests.serving import open_stream, parse
from tests.support import RATE, s16, speech

SIZES = st.sampled_from([0, 1, 125, 126, SMALL_FRAME_BYTES, SMALL_FRAME_BYTES + 1, 200_003])


@settings(max_examples=60)
@given(st.lists(st.lists(SIZES, min_size=1, max_size=3), max_size=4), st.integers())
def test_messages_are_the_same_wherever_the_bytes_are_cut(fragment_sizes, seed):
    rng, wire, sent = random.Random(seed), b"", []
    for sizes in fragment_sizes:
        parts = [rng.randbytes(size) for size in sizes]
        sent.append(b"".join(parts))
        for number, part in enumerate(parts, 1):
            frame = Frame(Opcode.CONT if number > 1 else Opcode.BINARY, part, number == len(parts))
            wire += frame.serialize(mask=True) + Frame(Opcode.PING, b"?").serialize(mask=True)
    fragmenter, parser, received = Fragmenter(2**20), Protocol(Side.SERVER), [b""]
    while wire:
        cut = rng.choice([1, 2, 7, 4099, 70_001])
        parser.receive_data(fragmenter.feed(wire[:cut]))
        wire = wire[cut:]
    for frame in parser.events_received():
        if frame.opcode is not Opcode.PING:
            received[-1:] = [received[-1] + frame.data, *[b""] * frame.fin]
    assert (received[:-1], parser.parser_exc) == (sent, None)


def test_labels_come_before_a_large_frame_has_ended(server):
    frame = Frame(Opcode.BINARY, s16(speech())).serialize(mask=True)
    with open_stream(server, f"sample_rate={RATE}", close_timeout=0) as stream:
        stream.socket.sendall(frame[: len(frame) // 4])
        while parse(stream.recv(30)).type != "turn_start":
            pass
        stream.close_socket()
