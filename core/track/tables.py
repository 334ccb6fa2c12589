"""Bounded tables that count what they evict."""

from collections import OrderedDict
from typing import Generic, TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")


class Table(Generic[Key, Value]):
    """Items in order of age, under a cap on their number and on their summed weight.

    The owner keeps `weight` up to date, and evicts until it `has_room`.
    """

    __slots__ = ("evicted", "items", "max_items", "max_weight", "weight")

    def __init__(self, max_items: int, max_weight: int = 0) -> None:
        self.items: OrderedDict[Key, Value] = OrderedDict()
        self.max_items = max_items
        self.max_weight = max_weight
        self.weight = 0
        self.evicted = 0

    def has_room(self, items: int = 0, weight: int = 0) -> bool:
        return len(self.items) + items <= self.max_items and self.weight + weight <= self.max_weight

    def remember(self, key: Key, value: Value) -> None:
        """Adds an item that has no weight, forgetting the oldest if need be."""
        self.items[key] = value
        if len(self.items) > self.max_items:
            self.items.popitem(last=False)
            self.evicted += 1
