"""The leader schedule that comes with a sample, and the leaders who take turns in them."""

from collections.abc import Callable
from functools import cache

from fecscope import samples
from fecscope.core.analysis.slots.leader_windows import window_of
from fecscope.core.simulate.leader import signer_for
from fecscope.core.simulate.scenario import FIRST_SLOT
from fecscope.core.wire.keys import Signer

_LEADERS = 7


def sample_leaders(name: str) -> Callable[[int], bytes | None] | None:
    return getattr(samples.recipe(name), "leader_of", None)


@cache
def _signer(turn: int) -> Signer:
    return signer_for(turn, "rotating leader")


def signer_of(slot: int) -> Signer:
    """Seven leaders take turns, four slots each."""
    return _signer(window_of(slot - FIRST_SLOT) % _LEADERS)


def rotating_leader(slot: int) -> bytes:
    return signer_of(slot).key
