from benchmarks.soak import Soak


def test_kill_9_at_random_moments_leaves_each_measurement_once(tmp_path):
    counts, faults = Soak(tmp_path, seed=1).run(kills=6)
    assert counts["Results before the last start"] > 0
    assert faults == dict.fromkeys(faults, 0)
