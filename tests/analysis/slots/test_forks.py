from random import Random

import pytest

from fecscope.core.analysis.slots.forks import ForkGraph, fork_states
from fecscope.tui.render.fork_graph import MAX_LANES, graph_rows
from fecscope.tui.render.line import to_ascii

A, B, C, D, E = range(10, 15)


def grown(parents, **limits):
    graph = ForkGraph(**limits)
    for slot, parent in parents.items():
        graph.see(slot, (parent,), 64)
    graph.settle()
    return graph


def states(graph):
    graph.settle()
    return {slot: node.state for slot, node in graph.nodes.items()}


def test_rooting_one_fork_prunes_the_other_and_children_still_attach():
    graph = grown({A: A - 1, B: A, C: A, D: C})
    assert set(states(graph).values()) == {"live"}
    graph.root(C)
    assert states(graph) == {A: "rooted", B: "pruned", C: "rooted", D: "live"}
    graph.see(E, (D,), 1)
    assert states(graph)[E] == "live"


def test_only_shreds_that_come_after_the_pruning_are_counted_as_late():
    graph = grown({A: A - 1, B: A, C: A})
    graph.see(B, (A,), 70)
    graph.root(C)
    graph.settle()
    graph.see(B, (A,), 75)
    graph.see(D, (B,), 9)
    assert states(graph)[D] == "pruned"
    assert [graph.nodes[slot].late_symbols for slot in (B, C, D)] == [5, 0, 9]


@pytest.mark.parametrize(
    ("parents", "roots", "pruned", "rooted"),
    [
        ({1: 0, 2: 1, 3: 1}, [900], [], []),  # a root far ahead proves nothing
        ({1: 0, 2: 1, 9: 8, 7: 6}, [9], [], [9]),  # nor does one across a hole
        ({1: 0, 2: 0, 9: 8}, [2, 9], [1], [2, 9]),  # but an earlier root still does
        ({5: 1, 6: 5, 7: 3}, [3], [5, 6], []),  # a root that was never seen
        ({5: 1, 8: 3}, [5], [8], [5]),  # a parent that was never seen, and skipped
        ({5: None, 4: 1, 6: None}, [5], [], [5]),
        ({0: 0, 1: 0}, [1], [], [0, 1]),
    ],
)
def test_nothing_is_pruned_without_proof(parents, roots, pruned, rooted):
    found = fork_states(parents, roots)
    assert [slot for slot in found if found[slot] == "pruned"] == pruned
    assert [slot for slot in found if found[slot] == "rooted"] == rooted


def test_a_slot_with_two_parents_roots_neither():
    graph = grown({A: A - 1, B: A})
    graph.see(C, (A, B), 64)
    graph.root(C)
    assert states(graph) == {A: "live", B: "live", C: "rooted"}


@pytest.mark.parametrize("seed", range(30))
def test_states_agree_with_the_whole_tree_and_holes_only_make_them_live(seed):
    random = Random(seed)
    tree = {slot: max(0, slot - random.choice((1, 1, 2, 4))) for slot in range(40)}
    root = random.randrange(40)

    def lineage(slot):
        return {slot} | lineage(tree[slot]) if slot else {0}

    truth = {
        s: "rooted" if s in lineage(root) else "live" if root in lineage(s) else "pruned"
        for s in tree
    }
    assert fork_states(tree, [root]) == truth
    seen = {
        slot: random.choice((p, p, p, None)) for slot, p in tree.items() if random.random() < 0.8
    }
    assert all(state in (truth[s], "live") for s, state in fork_states(seen, [root]).items())


def test_excess_forks_are_evicted_and_counted_but_never_the_one_in_view():
    graph = grown({1: 0, 2: 1, 3: 2}, max_forks=4)
    graph.pinned = 10
    for slot in range(10, 40):
        graph.see(slot, (1,), 3)
        graph.settle()
    assert graph.evicted_forks == 27
    assert {1, 2, 3, 10, 39} < set(graph.nodes)
    assert len(graph.nodes) == 6
    assert graph.was_evicted(11)
    graph.see(11, (1,), 500)
    assert 11 in states(graph)


def test_old_slots_go_but_never_the_one_in_view_and_their_proof_stays():
    graph = grown({1: 0, 2: 1, 3: 1}, max_slots=5)
    graph.root(3)
    graph.pinned = 2
    for slot in range(4, 30):
        graph.see(slot, (slot - 1,), 64)
        graph.settle()
    assert states(graph) == {2: "pruned", 26: "live", 27: "live", 28: "live", 29: "live"}


def drawn(parents):
    rows = graph_rows(parents)
    labels = [f"skip {list(r.skipped)}" if r.skipped else r.slot or "" for r in rows]
    return [to_ascii(f"{r.lanes.rstrip()} {n}".rstrip()) for r, n in zip(rows, labels, strict=True)]


def test_the_graph_is_drawn_as_git_draws():
    assert drawn({2: 1, 3: 2, 4: 2, 5: 4, 7: 5}) == [
        "* 7", "| skip [6]", "* 5", "* 4", "| * 3", "|/", "* 2", "o 1",
    ]  # fmt: skip


def test_a_lane_crosses_others_to_join_its_own():
    assert drawn({9: 4, 8: 3, 7: 2, 6: 4, 5: None, 4: 3, 3: None, 2: None}) == [
        "* 9",
        "| * 8",
        "| | * 7",
        "| | | * 6",
        "| |_|/",
        "|/| |",
        "| | | * 5",
        "* | | 4",
        "|/ /",
        "* | 3",
        " /",
        "* 2",
    ]


def test_lanes_are_bounded():
    rows = graph_rows({slot: slot - 500 for slot in range(1000, 1400)})
    assert max(len(row.lanes.rstrip()) for row in rows) <= 2 * MAX_LANES + 2
    assert sum("●" in row.lanes for row in rows) == 400
