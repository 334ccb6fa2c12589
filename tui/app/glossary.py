"""What help says of the words on each view."""

from fecscope.core.session import filters

Terms = tuple[tuple[str, str], ...]

INTRODUCTION = (
    "A leader sends a block as sets of k data and m coding shreds. Any k different shreds of a "
    "set, its symbols, rebuild the data that is missing."
)

TOP_LINES: Terms = (
    ("wait", "from a set's first symbol to its k-th, when it can be rebuilt."),
    ("never", "the share that never got there. Percentiles leave them out."),
    ("margin", "symbols to spare without repair. Below 0, a set needs repair."),
)
LIVE: Terms = (
    ("age", "the time since the last shred."),
    ("drops, lag", "what our own capture lost, and how far behind it we are."),
)

SET: Terms = (
    ("■ □ ✗", "received; missing; rejected, as it contradicts its set."),
    ("◆ ▲", "rebuilt; late, as it came after the k-th symbol. Both are healthy."),
    ("dup, ×3", "duplicates. They never raise the margin."),
    ("entry-ready", "when the first entry batch that it has a part in was in hand."),
)
_STRIP: Terms = (
    ("▂▄▆", "in a slot's strip, a set and its margin."),
    ("· ! ? F", "a set that is absent; short; of unknown k; failed."),
    ("✗ r s …", "in conflict; repaired; slow or rejected; arriving or cut."),
)
SETS: Terms = (
    *SET,
    *_STRIP,
    ("▸ slot", "its margin and wait are those of its worst sets."),
    ("cut, stray", "at the capture's edge; likely forged or foreign. In no figure."),
    ("filter", f"{', '.join(filters.WORDS)}."),
    ("", f"Or compare {', '.join(filters.FIELDS)}, as in margin<5. All terms must hold; "
         "a|b is either, and !a is not."),
)  # fmt: skip

_FORK_STATES = ("fork", "rooted is final, pruned can never be, and live is undecided.")
SLOTS: Terms = (
    ("window", "the slots that one leader sends in a row: under its key, or in a bracket."),
    ("parent", "how many slots back it builds on. Past -1, slots were skipped."),
    ("rebuilt", "the share of its data that came from coding shreds."),
    ("repair", "the share that came only when asked for again."),
    ("complete", "from its first shred until all its data was in hand."),
    ("txs", "transactions; + marks a lower bound."),
    _FORK_STATES,
    *_STRIP,
)
FORKS: Terms = (
    ("● ○", "a slot, above its parent; one that was never seen."),
    _FORK_STATES,
    *_STRIP,
)

DEADLINE: Terms = (
    ("the plots", "how many got there at each time, and the share that had by then."),
    ("coverage", "the share of all, even the lost, that is ready within a wait."),
    ("saves", "the mean time that decoding at the k-th symbol gains."),
    SET[-1],
    ("not seen", "recovered, but the capture does not show the instant asked for."),
)
FEEDS: Terms = (
    ("feed", "an address and port, unless --feed NAME=MATCH names it."),
    ("rescued", "sets that reach k with this feed, and not without it."),
    ("saved", "how much sooner sets reach k with it, over those that do either way."),
    ("alone", "the waits, and the share that never recovers, with this feed only."),
    ("coverage", "the share of all symbols that it had."),
    ("first", "the share that it had before any other feed."),
    ("lead, lag", "by how much it was first, or was not."),
    ("only here", "the share that no other feed had."),
    ("redundant", "a sender's packets that brought nothing new."),
)
TREE: Terms = (
    ("stakes", "whether arrivals come from the parents that the node list predicts."),
    ("layer", "our depth in that symbol's tree; the root is 0."),
    ("lost via", "the parents that owed the most symbols that never came."),
)
