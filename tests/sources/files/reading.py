"""What the tests of input forms share: one small capture, and reading any input in this process."""

from functools import cache, partial

from fecscope.core.engine.engine import Engine
from fecscope.core.export.header_rows import HeaderRows
from fecscope.core.export.record import record_of
from fecscope.core.simulate.scenario import START
from fecscope.core.sources.files.forms import FileOptions
from fecscope.core.sources.files.reading import read_files, read_pasted
from fecscope.core.sources.files.writer import PcapngEncoder, ip_packet
from fecscope.core.sources.frames import RAW_IP, Interface
from fecscope.core.track.settings import Settings
from tests.support import WAY, make_sets, stream_of

SLOT = 439_208_344
COUNTS = (
    "slot", "fec_set_index", "k", "m", "data_received", "coding_received", "data_missing",
    "margin", "packets", "duplicates", "rejected", "duplicate_counts", "conflicts",
)  # fmt: skip
TIMES = ("first_arrival_ns", "first_data_after_ns", "recoverable_after_ns")
INTERFACE = Interface(RAW_IP, "eth0")


@cache
def shreds():
    """A 4:19 and a 5:20 set, each with one data shred lost, and one duplicate."""
    first, second = (sent.shreds for sent in make_sets((4, 19), (5, 20), slot=SLOT))
    return [
        *first.data[1:],
        *first.coding[2:5],
        first.coding[2],
        *second.data[:4],
        *second.coding[17:],
    ]


def times():
    return [START + 82_000 + 137_000 * n for n in range(len(shreds()))]


def frames(payloads=None, moments=None, interface=INTERFACE):
    packets = [ip_packet(*WAY[:4], payload) for payload in payloads or shreds()]
    return [
        (t, interface, p, len(p), None) for t, p in zip(moments or times(), packets, strict=False)
    ]


def pcapng(some_frames=None):
    encoder = PcapngEncoder()
    return encoder.header() + encoder.frames(some_frames or frames())


class Result:
    def __init__(self, open_stream, **settings):
        engine = Engine(Settings(**settings))
        rows = HeaderRows(engine)
        self.fec_sets = list(engine.run(stream_of(open_stream())))
        self.headers = [] if engine.described else rows.take()
        self.records = [record_of(fec_set) for fec_set in self.fec_sets]
        self.traffic = engine.traffic()
        self.warnings = [notice.text for notice in self.traffic.notices if notice.warning]
        assert self.traffic.outcomes.total() == self.traffic.packets

    def picked(self, *names):
        return sorted(([record[name] for name in names] for record in self.records), key=str)

    @property
    def counts(self):
        return self.picked(*COUNTS)

    @property
    def timed(self):
        return self.picked(*COUNTS, *TIMES)


def read(*paths, settings=None, **options):
    opened = partial(read_files, [str(path) for path in paths], FileOptions(**options))
    return Result(opened, **settings or {})


def read_bytes(folder, content, **options):
    path = folder / "input"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read(path, **options)


def pasted(text, **options):
    return Result(partial(read_pasted, text, "paste", FileOptions(**options)))


@cache
def clean():
    """What every form of `shreds` must give."""
    return Result(
        lambda: (
            batch
            for batch in [[(t, WAY, s, len(s)) for t, s in zip(times(), shreds(), strict=True)]]
        )
    )
