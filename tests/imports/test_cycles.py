from graphlib import CycleError, TopologicalSorter

from hypothesis import given
from hypothesis import strategies as st

from keepwell.domain.curation.graph import closing_cycles, shape_of


def has_cycle(edges):
    sorter = TopologicalSorter()
    for edge in edges:
        sorter.add(*edge)
    try:
        sorter.prepare()
    except CycleError:
        return True
    return False


@given(st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7)), unique=True))
def test_exactly_the_edges_that_would_close_a_cycle_are_left_out(edges):
    kept = []
    for edge in edges:
        kept += [] if has_cycle([*kept, edge]) else [edge]
    assert closing_cycles(kept[:1], [edge for edge in edges if edge not in kept[:1]]) == set(edges) - set(kept)


def test_a_long_chain_needs_no_deep_stack():
    chain = [(n, n + 1) for n in range(5_000)]
    assert closing_cycles(chain, [(5_000, 0)]) == {(5_000, 0)}
    assert shape_of([-1], chain)[:2] == ([1, 5_001], 1)
