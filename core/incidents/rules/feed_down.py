"""`feed_down`: a feed that was steady stops while others go on."""

from collections import Counter, deque
from dataclasses import dataclass, field

from fecscope.core.incidents.incident import Figure, Incident
from fecscope.core.incidents.readings import Beat, middle
from fecscope.core.incidents.situation import Situation
from fecscope.core.incidents.wording import lasting
from fecscope.core.units import SECOND, printable

# In beats. A feed is steady if it was there in nine of ten; it is down for longer than a turn.
_REMEMBERED, _STEADY_AFTER, _DOWN_AFTER, _BACK_AFTER = 240, 6, 4, 4
# A beat with fewer shreds in all shows nothing. A feed with under this share is no feed to miss.
_LEAST_SHREDS, _LEAST_SHARE = 32, 0.02
# Of its usual share: less is as good as none.
_TRICKLE = 0.05
# With no real set for this long, what still comes is no feed that goes on.
_ONLY_JUNK_AFTER = SECOND


@dataclass(slots=True)
class _Feed:
    # Its share of each beat's shreds in thousandths, and their number a second.
    shares: deque[int] = field(default_factory=lambda: deque(maxlen=_REMEMBERED))
    rates: deque[int] = field(default_factory=lambda: deque(maxlen=_REMEMBERED))
    missing_since: int | None = None
    missing: int = 0
    # Since then: the time of the beats that missed it, its shreds in them, and all shreds.
    meanwhile: Counter[str] = field(default_factory=Counter)
    back_since: int = 0
    back: int = 0
    was_steady: bool = False
    number: int | None = None


class FeedDown:
    """The feed finder bounds the names."""

    def __init__(self, situation: Situation) -> None:
        self._situation = situation
        self._feeds: dict[str, _Feed] = {}

    def judge(self, beat: Beat) -> None:
        total, newest = sum(beat.feeds.values()), beat.newest_slot
        # Turbine brings a leader none of its own slots, while another feed may.
        if total < _LEAST_SHREDS or newest is None or self._situation.clock.is_own(newest):
            return
        if beat.horizon - (self._situation.clock.heard or 0) > _ONLY_JUNK_AFTER:
            return
        for name in beat.feeds:
            self._feeds.setdefault(name, _Feed())
        if len(self._feeds) < 2 and len(next(iter(self._feeds.values())).shares) == _REMEMBERED:
            return
        for name, feed in self._feeds.items():
            count = beat.feeds.get(name, 0)
            share = 1000 * count // total
            if share > _TRICKLE * (middle(list(feed.shares)) or 0):
                self._came(feed, beat, share, count)
            else:
                self._missed(name, feed, beat, total)

    def finish(self, now: int) -> None:
        for feed in self._feeds.values():
            if feed.back:
                self._situation.logbook.end(feed.number, feed.back_since)

    def _came(self, feed: _Feed, beat: Beat, share: int, count: int) -> None:
        if feed.missing_since is not None:
            feed.back_since = feed.back_since if feed.back else beat.start
            feed.back += 1
            if feed.was_steady and feed.back == 1:
                self._note_missing(feed.missing_since, beat.end)
            if feed.number is not None and feed.back < _BACK_AFTER:
                return
            self._situation.logbook.end(feed.number, feed.back_since)
            if feed.number is None:
                feed.shares.extend([0] * min(feed.missing, _REMEMBERED))
            feed.missing_since, feed.number, feed.missing, feed.back = None, None, 0, 0
        feed.shares.append(share)
        feed.rates.append(count * SECOND // max(1, beat.end - beat.start))

    def _missed(self, name: str, feed: _Feed, beat: Beat, total: int) -> None:
        if feed.missing_since is None:
            feed.missing_since, shares = beat.start, list(feed.shares)
            feed.meanwhile.clear()
            feed.was_steady = (
                len(shares) >= _STEADY_AFTER
                and 10 * shares.count(0) <= len(shares)
                and (middle(shares) or 0) >= 1000 * _LEAST_SHARE
            )
        feed.missing, feed.back = feed.missing + 1, 0
        feed.meanwhile.update(time=beat.end - beat.start, its=beat.feeds.get(name, 0), all=total)
        if not feed.was_steady:
            return
        self._note_missing(feed.missing_since, beat.end)
        since, rate = feed.missing_since, middle(list(feed.rates)) or 0
        if feed.missing < _DOWN_AFTER or (
            feed.number is None
            and self._situation.explains(since, beat.end, rate * (beat.end - since) / SECOND)
        ):
            return
        seconds, usual = max(1, feed.meanwhile["time"]) / SECOND, self._situation.usual
        incident = Incident(
            kind="feed_down",
            at="feed",
            severity="warning",
            start=since,
            feed=name,
            summary=(
                f"Feed {printable(name)} has stopped for {lasting(beat.end - since)} (usually "
                f"{rate:,} shreds a second), while others go on."
            ),
            advice=(
                "Check that feed's proxy or tunnel, its subscription, and the firewall for its "
                "port. Until it is back, sets have only the other feeds to recover from."
            ),
            evidence=(
                Figure("its shreds", "per_second", feed.meanwhile["its"] / seconds, rate),
                Figure(
                    "all shreds", "per_second", feed.meanwhile["all"] / seconds, usual.rate.typical
                ),
            ),
        )
        feed.number = self._situation.logbook.write(incident, feed.number)

    def _note_missing(self, since: int, until: int) -> None:
        """It stopped some time in the beat before it was first missed."""
        self._situation.feed_missing = range(since - SECOND // 2, until + SECOND // 2)
