"""The leader schedule that comes with a sample: its recipe's `leader_of`, if it has one."""

from collections.abc import Callable
from functools import cache
from importlib import import_module

from fecscope import samples
from fecscope.core.simulate.leader import signer_for
from fecscope.core.simulate.scenario import FIRST_SLOT
from fecscope.core.wire.keys import Signer

_WINDOW_SLOTS, _LEADERS = 4, 7


def sample_leaders(name: str) -> Callable[[int], bytes | None] | None:
    recipe = import_module(f"{samples.__name__}.recipes.{samples.checked(name).replace('-', '_')}")
    return getattr(recipe, "leader_of", None)


@cache
def _signer(turn: int) -> Signer:
    return signer_for(turn, "rotating leader")


def signer_of(slot: int) -> Signer:
    """Seven leaders take turns, four slots each."""
    return _signer((slot - FIRST_SLOT) // _WINDOW_SLOTS % _LEADERS)


def rotating_leader(slot: int) -> bytes:
    return signer_of(slot).key
