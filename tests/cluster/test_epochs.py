import pytest

from fecscope.core.cluster.epochs import Epoch, Epochs, from_one_epoch
from fecscope.core.errors import InputError
from fecscope.core.units import parse_slot

MAINNET = Epochs(432_000)
TESTNET = Epochs(432_000, 14, 524_256)


def test_known_epochs():
    assert TESTNET.bounds(385_970_984).number == 906
    assert TESTNET.bounds(385_970_984).slots.index(385_970_984) == 102_728
    assert MAINNET.bounds(427_286_518) == Epoch(989, range(427_248_000, 427_680_000))


def test_warm_up_doubles_until_the_first_normal_epoch():
    first = 0
    for number in range(16):
        slots = range(first, first + min(32 << number, 432_000))
        assert TESTNET.bounds(slots[0]) == TESTNET.bounds(slots[-1]) == Epoch(number, slots)
        first = slots.stop


@pytest.mark.parametrize("truth", [MAINNET, TESTNET, Epochs(8192, 8, 8160), Epochs(32), Epochs(64)])
@pytest.mark.parametrize("now", [0, 40, 5000, 9000, 600_000, 385_970_984])
def test_one_epoch_implies_the_others(truth, now):
    current = truth.bounds(now)
    implied = from_one_epoch(current)
    for slot in (0, now // 2, now):
        assert implied.bounds(slot) == truth.bounds(slot)
    following = current.slots.stop
    assert implied.bounds(following).slots.start == following
    assert not implied.settled or implied.bounds(9 * following) == truth.bounds(9 * following)


@pytest.mark.parametrize(
    "text",
    ["427286518", " 427,286,518", "427.286.518", "427 286 518", "427286518.0", "4.27286518E+08"],
)
def test_slots_as_people_write_them(text):
    assert parse_slot(text) == 427_286_518


@pytest.mark.parametrize("text", ["", "-1", "4.27E+08", "1.234", "12,34", str(2**64)])
def test_what_is_no_slot(text):
    with pytest.raises(InputError, match="not a slot number"):
        parse_slot(text)
