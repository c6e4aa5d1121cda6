import pytest

from tests.simulator.night import night_of, play
from tests.simulator.real_engine import calls_by_real_engine


@pytest.mark.parametrize("seed", [85, 89, 242])
def test_the_real_engine_and_channels_send_what_the_stand_in_does(seed, tmp_path):
    record = play(night_of(seed))
    assert {"notify", "page", "acknowledge", "resolve"} <= {call for *_, call in record.calls}
    assert sorted(calls_by_real_engine(record, tmp_path)) == sorted(record.calls)
