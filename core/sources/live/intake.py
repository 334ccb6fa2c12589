"""What is done with frames as soon as they are read: they are decoded, kept and put in order.

The recording gets the frames of exactly these packets, so a replay gives the same report.
"""

from dataclasses import replace

from fecscope.core.arrays import np
from fecscope.core.batch import Batch
from fecscope.core.cluster.counters import HostCounters
from fecscope.core.errors import InputError
from fecscope.core.packets import Edge, Notice
from fecscope.core.sources.decoder import FrameDecoder
from fecscope.core.sources.frames import Frame, FrameBatch
from fecscope.core.sources.live.diagnosis import Diagnosis, shreds_by_path
from fecscope.core.sources.live.listener import LISTEN
from fecscope.core.sources.live.options import LiveOptions
from fecscope.core.sources.live.recorder import Mark, RecentPackets, Recorder, RecordingError
from fecscope.core.sources.offload import divided
from fecscope.core.sources.order import FrameSorter, PacketSorter
from fecscope.core.units import counted


class Intake:
    """Raises `InputError` if a recording cannot start."""

    def __init__(
        self, options: LiveOptions, disorder: int, diagnosis: Diagnosis, counters: HostCounters
    ) -> None:
        self._ports = options.ports
        self._diagnosis, self._counters = diagnosis, counters
        self._decoder = FrameDecoder()
        self._packet_order = PacketSorter(disorder)
        self._frame_order = FrameSorter(disorder)
        self._recent = RecentPackets(disorder) if options.keep_recent else None
        self._recorder = Recorder(options.recording) if options.recording else None
        self._notices: list[Notice] = []

    def take(
        self, read: FrameBatch | None, up_to: int | None, now: int, *, headers_only: bool = False
    ) -> Batch:
        """The packets that are due up to a time, or all."""
        packets: list[Batch] = []
        frames: list[Frame] = []
        if read:
            batch, decoded = self._on_our_ports(read, self._decoder.decode(read))
            decoded = divided(decoded)
            if headers_only:
                decoded = replace(decoded, contents=decoded.contents.headers_only())
            shreds = shreds_by_path(decoded)
            self._diagnosis.saw(shreds, now)
            self._counters.saw(shreds)
            packets.append(self._packet_order.add(decoded))
            if self._recent and decoded:
                self._recent.write(batch, now)
            if self._recorder:
                frames += self._frame_order.add(batch)
        self._record(frames + self._frame_order.release(up_to), now)
        return Batch.joined([*packets, self._packet_order.release(up_to)])

    def keep(self, mark: Mark, now: int) -> None:
        if self._recent and not isinstance(mark, Edge):
            self._recent.write(mark, now)
        self._record(mark, now)

    def save_recent(self) -> str:
        """Says how it went."""
        if self._recent is None:
            return "not saved: no packets are kept"
        try:
            name, count = self._recent.save()
        except (InputError, RecordingError) as error:
            return f"not saved: {error}"
        return f"saved the last {counted(count, 'packet')} to {name}"

    def new_notices(self) -> list[Notice]:
        notices = self._notices + self._decoder.notices
        self._notices, self._decoder.notices = [], []
        return notices

    def close(self) -> None:
        if self._recorder:
            self._recorder.close()

    def _on_our_ports(self, batch: FrameBatch, packets: Batch) -> tuple[FrameBatch, Batch]:
        if not self._ports:
            return batch, packets
        ports = {*self._ports, None}
        wanted = np.array([w.port in ports or w.interface == LISTEN for w in packets.paths], bool)
        self._diagnosis.passed_over(shreds_by_path(packets[~wanted]))
        ours = packets[wanted]
        return batch.where(wanted), replace(ours, contents=ours.contents.packed())

    def _record(self, item: list[Frame] | Mark, now: int) -> None:
        try:
            if self._recorder:
                self._recorder.write(item, now)
        except RecordingError as error:
            self._recorder = None
            text = f"{error}; what it holds is readable, and watching goes on"
            self._notices.append(Notice("recording", text))
