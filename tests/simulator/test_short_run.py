from tests.simulator.night import night_of, play
from tests.simulator.oracle import judge


def test_300_nights_have_no_findings():
    """To see one: make simulate ARGS='--seed N'."""
    findings = {seed: found[0] for seed in range(1, 301) if (found := judge(play(night_of(seed))))}
    assert findings == {}
