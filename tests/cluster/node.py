"""The methods of a validator's RPC server, with and without its full API."""

from functools import cache

from fecscope.core.wire.keys import to_base58
from tests.cluster.server import RefusalError

MINIMAL = ("getSlot", "getEpochInfo", "getLeaderSchedule")
FULL = (*MINIMAL, "getEpochSchedule", "getSlotLeaders")
spelled = cache(to_base58)


def key_of(slot):
    return bytes([100 + slot // 4 % 11]) * 32


class Node:
    """`now` is its finalized slot. It knows the next epoch, the current one and five past ones."""

    def __init__(self, epochs, now, leader_of=key_of):
        self.epochs, self.now, self.leader_of = epochs, now, leader_of

    def methods(self, api):
        every = {
            "getSlot": lambda options: self.now + 32 * (options != {"commitment": "finalized"}),
            "getEpochInfo": self.epoch_info,
            "getLeaderSchedule": self.leader_schedule,
            "getSlotLeaders": self.slot_leaders,
            "getEpochSchedule": {
                "slotsPerEpoch": self.epochs.length,
                "warmup": self.epochs.first_normal_epoch > 0,
                "firstNormalEpoch": self.epochs.first_normal_epoch,
                "firstNormalSlot": self.epochs.first_normal_slot,
            },
        }
        return {name: every[name] for name in api}

    def knows(self, slot):
        return -5 <= self.epochs.bounds(slot).number - self.epochs.bounds(self.now).number <= 1

    def epoch_info(self):
        number, slots = self.epochs.bounds(self.now)
        return {
            "absoluteSlot": self.now,
            "epoch": number,
            "slotIndex": slots.index(self.now),
            "slotsInEpoch": len(slots),
        }

    def leader_schedule(self, slot):
        if not self.knows(slot):
            return None
        schedule = {}
        for offset, each in enumerate(self.epochs.bounds(slot).slots):
            schedule.setdefault(spelled(self.leader_of(each)), []).append(offset)
        return schedule

    def slot_leaders(self, start, limit):
        if limit > 5000 or not (self.knows(start) and self.knows(start + limit - 1)):
            raise RefusalError(-32602, "Invalid slot range: leader schedule is unavailable")
        return [spelled(self.leader_of(slot)) for slot in range(start, start + limit)]
