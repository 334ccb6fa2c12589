from fecscope.core.capture.writer import PcapngEncoder
from fecscope.core.live import dumpcap, waiting
from tests.capture.reading import frames


class FastChild:
    """A dumpcap that always has a full pipe, until its capture is used up."""

    def __init__(self, capture):
        self.left = capture

    def read(self, _, most):
        chunk, self.left = self.left[:most], self.left[most:]
        return chunk


def test_a_backlog_is_bounded_says_when_it_is_full_and_loses_nothing(monkeypatch):
    encoder, sent = PcapngEncoder(), frames() * 1000
    child = FastChild(encoder.header() + encoder.frames(sent))
    total = len(child.left)
    monkeypatch.setattr(waiting, "MAX_WAITING_BYTES", 2_000_000)
    monkeypatch.setattr(
        dumpcap.Dumpcap, "_start", lambda tap, *_, **__: setattr(tap, "_child", child)
    )
    tap, got, overflows = dumpcap.Dumpcap(["eth0"], [], None), [], []
    while some := tap.read(0):
        got += [frame for batch in some for frame in batch]
        overflows.append(tap.is_overflowing)
        ahead = total - len(child.left) - len(got) * total / len(sent)
        assert ahead < 2_000_000 + dumpcap.PIPE_BYTES
    assert [frame[2] for frame in got] == [frame[2] for frame in sent]
    assert (overflows[0], any(overflows), overflows[-1], tap.can_wait) == (False, True, False, True)
