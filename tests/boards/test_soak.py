from spotmesh_hil.boards.soak import soak


def test_a_node_on_a_128_kb_heap_loses_nothing_and_does_not_grow_through_outages_and_a_tick_wrap(tmp_path):
    run = soak(tmp_path, 20_000, heap_kb=128)
    assert sorted(run.counts) == list(range(1, len(run.counts) + 1))
    assert len(run.counts) >= 20_000
    assert (run.longest_gap, run.undated) == (10, 0)
    assert run.growth < 1024
