import numpy as np
import pytest

from nearfield.reinforcement import TabularMDP
from nearfield.reinforcement._environments import SpaceEncoder

gymnasium = pytest.importorskip("gymnasium")


@pytest.mark.parametrize("sizes", [[3, 2], [[2, 3], [1, 2]]])
def test_multi_discrete_elements_round_trip_within_their_space(sizes):
    space = gymnasium.spaces.MultiDiscrete(sizes, dtype=np.int16)
    encoder = SpaceEncoder.from_space(space)
    for index in range(np.prod(sizes)):
        assert space.contains(encoder.decode(index))
        assert encoder.encode(encoder.decode(index)) == index


def test_time_limit_is_found_in_inner_wrapper_of_unregistered_environment():
    from gymnasium.envs.toy_text import FrozenLakeEnv

    limited = gymnasium.wrappers.TimeLimit(FrozenLakeEnv(), 11)
    assert TabularMDP.from_gymnasium(gymnasium.Wrapper(limited)).max_steps == 11
    assert TabularMDP.from_gymnasium(FrozenLakeEnv()).max_steps is None
