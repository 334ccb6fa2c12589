"""Which slots make an epoch. With warm-up, epochs start at 32 slots and double to full length."""

from dataclasses import dataclass
from typing import Any, NamedTuple, TypeGuard

_FIRST_LENGTH = 32


def is_slot(value: object) -> TypeGuard[int]:
    return type(value) is int and 0 <= value < 2**64


class Epoch(NamedTuple):
    number: int
    slots: range


@dataclass(frozen=True, slots=True)
class Epochs:
    """`settled` is False where the length of epochs to come is a guess: ask again next epoch."""

    length: int
    first_normal_epoch: int = 0
    first_normal_slot: int = 0
    settled: bool = True

    def bounds(self, slot: int) -> Epoch:
        if slot < self.first_normal_slot:
            number = (slot // _FIRST_LENGTH + 1).bit_length() - 1
            return Epoch(number, range(_warm_start(number), _warm_start(number + 1)))
        count, offset = divmod(slot - self.first_normal_slot, self.length)
        first = slot - offset
        return Epoch(self.first_normal_epoch + count, range(first, first + self.length))


def _warm_start(epoch: int) -> int:
    return (_FIRST_LENGTH << epoch) - _FIRST_LENGTH


def _numbers(result: Any, *names: str) -> list[int] | None:
    if isinstance(result, dict) and all(is_slot(result.get(name)) for name in names):
        return [result[name] for name in names]
    return None


def from_epoch_schedule(result: Any) -> Epochs | None:
    """From the result of getEpochSchedule, or None if it is not one."""
    numbers = _numbers(result, "slotsPerEpoch", "firstNormalEpoch", "firstNormalSlot")
    if numbers is None or not 0 < numbers[0] < 2**32:
        return None
    return Epochs(numbers[0], numbers[1], numbers[2])


def epoch_in_info(result: Any) -> Epoch | None:
    """The epoch that a result of getEpochInfo describes, or None if it is not one."""
    numbers = _numbers(result, "epoch", "absoluteSlot", "slotIndex", "slotsInEpoch")
    if numbers is None:
        return None
    number, slot, offset, length = numbers
    if offset > slot or not offset < length < 2**32:
        return None
    return Epoch(number, range(slot - offset, slot - offset + length))


def from_one_epoch(epoch: Epoch) -> Epochs:
    """The schedule that one epoch implies: only warm-up shifts an epoch off its multiple."""
    number, first, length = epoch.number, epoch.slots.start, len(epoch.slots)
    normal = max(0, (length - 1).bit_length() - 5)
    if number >= normal and first == _warm_start(normal) + (number - normal) * length:
        # An epoch as long as warm-up would make it may be followed by a longer one.
        warming = number == normal and length == _FIRST_LENGTH << number
        return Epochs(length, normal, _warm_start(normal), settled=not warming)
    return Epochs(length, number - first // length, first % length)
