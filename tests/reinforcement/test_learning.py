import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from nearfield.reinforcement import (
    Decay,
    ExpectedSarsa,
    QLearning,
    Sarsa,
    TabularMDP,
    mc_prediction,
    td_prediction,
)

AGENT_TYPES = [Sarsa, QLearning, ExpectedSarsa]


@pytest.fixture
def gymnasium():
    return pytest.importorskip("gymnasium")


def make_random_process(seed=0, state_count=5, action_count=3, **options):
    """Return a process, its non-terminating transition probabilities and its expected rewards."""
    rng = np.random.default_rng(seed)
    probabilities = rng.dirichlet(np.ones(state_count + 1), (state_count, action_count))
    rewards = rng.normal(size=probabilities.shape)
    table = [
        [
            [
                (
                    probabilities[state, action, outcome],
                    outcome % state_count,
                    rewards[state, action, outcome],
                    outcome == state_count,
                )
                for outcome in range(state_count + 1)
            ]
            for action in range(action_count)
        ]
        for state in range(state_count)
    ]
    return (
        TabularMDP(table, np.ones(state_count), **options),
        probabilities[..., :-1],
        (probabilities * rewards).sum(axis=2),
    )


def make_cliff_walk():
    """Return the cliff walk of Sutton and Barto's example 6.6."""

    def get_outcomes(row, column, row_step, column_step):
        row, column = np.clip([row + row_step, column + column_step], 0, [3, 11])
        is_cliff = row == 3 and 0 < column < 11
        return [
            (
                1,
                36 if is_cliff else 12 * row + column,
                -100 if is_cliff else -1,
                (row, column) == (3, 11),
            )
        ]

    moves = (-1, 0), (0, 1), (1, 0), (0, -1)
    return TabularMDP(
        [[get_outcomes(*divmod(state, 12), *move) for move in moves] for state in range(48)], 36
    )


def test_exact_values_satisfy_bellman_equations():
    process, probabilities, rewards = make_random_process()
    optimal, policy = process.value_iteration(0.9), np.full((5, 3), 1 / 3)
    assert_allclose(optimal, rewards + 0.9 * probabilities @ optimal.max(axis=1))
    expected = np.linalg.solve(np.eye(5) - 0.9 * probabilities.mean(axis=1), rewards.mean(axis=1))
    assert_allclose(process.evaluate(policy, 0.9), expected)
    assert make_cliff_walk().value_iteration(1)[36].max() == -13
    with pytest.raises(ValueError, match="do not converge"):
        make_cliff_walk().evaluate(np.zeros(48, int), discount=1)


@pytest.mark.parametrize("agent_type", AGENT_TYPES)
@pytest.mark.parametrize("max_steps", [None, 2])
def test_control_converges_to_optimal_values_with_and_without_truncation(agent_type, max_steps):
    process = make_random_process(max_steps=max_steps)[0]
    optimal = process.value_iteration(0.9)
    episode_count = 4_000_000 if agent_type is ExpectedSarsa else 1_000_000
    fitted = agent_type(0.9, random_state=0).fit(process, episode_count)
    assert_allclose(fitted.values_, optimal.max(axis=1), atol=0.1)
    assert_allclose(fitted.q_, optimal, atol=0.2)
    assert (optimal[range(5), fitted.policy_] > optimal.max(axis=1) - 0.05).all()


@pytest.mark.parametrize("agent_type", AGENT_TYPES)
def test_control_converges_to_fixed_point_of_target_under_random_policy(agent_type):
    process, probabilities, rewards = make_random_process()
    values = process.evaluate(np.full((5, 3), 1 / 3), 0.9)
    expected = (
        process.value_iteration(0.9)
        if agent_type is QLearning
        else rewards + 0.9 * probabilities @ values
    )
    fitted = (
        agent_type(0.9, epsilon=1, random_state=0)
        .fit(process, 300_000)
        .partial_fit(process, 300_000)
    )
    assert_allclose(fitted.q_, expected, atol=0.1)
    assert fitted.visits_.sum() == fitted.lengths_.sum()


def test_cliff_walk_gives_q_learning_optimal_path_and_sarsa_higher_return():
    process, mean_returns = make_cliff_walk(), {agent_type: [] for agent_type in AGENT_TYPES}
    for seed in range(50):
        for agent_type in AGENT_TYPES:
            fitted = agent_type(1, epsilon=0.1, learning_rate=0.5, random_state=seed).fit(
                process, 500
            )
            mean_returns[agent_type].append(fitted.returns_[100:].mean())
            if agent_type is QLearning:
                assert mc_prediction(process, fitted.policy_, 1, discount=1)[36] == -13
    assert min(mean_returns[Sarsa]) > max(mean_returns[QLearning])
    assert np.mean(mean_returns[ExpectedSarsa]) > np.mean(mean_returns[Sarsa])


@pytest.mark.parametrize(
    ("predict", "options"),
    [(mc_prediction, {}), (mc_prediction, {"first_visit": False}), (td_prediction, {})],
)
@pytest.mark.parametrize("max_steps", [None, 3])
def test_prediction_converges_to_policy_values(predict, options, max_steps):
    process = make_random_process()[0]
    policy = np.random.default_rng(0).dirichlet(np.ones(3), 5)
    actual = predict(
        process, policy, 300_000, discount=0.9, max_steps=max_steps, random_state=0, **options
    )
    assert_allclose(actual, process.evaluate(policy, 0.9), atol=0.07)


def test_mc_prediction_distinguishes_first_visit_from_every_visit():
    process = TabularMDP([[[(1, 0, 1, False)]], [[(1, 1, 0, True)]]], max_steps=3)
    assert_array_equal(mc_prediction(process, [0, 0], 1, discount=1), [3, np.nan])
    assert mc_prediction(process, [0, 0], 1, discount=1, first_visit=False)[0] == 2


def test_gymnasium_environment_matches_its_transition_table(gymnasium):
    env = gymnasium.make("CliffWalking-v1")
    assert_allclose(
        TabularMDP.from_gymnasium(env).value_iteration(), make_cliff_walk().value_iteration()
    )
    first_agent, second_agent = (
        QLearning(1, epsilon=0.1, learning_rate=0.5, random_state=3).fit(env, 300) for _ in range(2)
    )
    assert_array_equal(first_agent.q_, second_agent.q_)
    assert td_prediction(env, first_agent.act, 20, discount=1, learning_rate=1)[36] == -13
    assert TabularMDP.from_gymnasium(gymnasium.make("FrozenLake-v1")).max_steps == 100


def test_agent_accepts_tuple_observations_and_rejects_continuous_space(gymnasium):
    agent = QLearning(1, random_state=0).fit(gymnasium.make("Blackjack-v1"), 8000)
    stick, hit = 0, 1
    assert (agent.act((20, 10, 0)), agent.act((10, 10, 0))) == (stick, hit)
    with pytest.raises(ValueError, match="must be Discrete"):
        agent.fit(gymnasium.make("CartPole-v1"))


@pytest.mark.parametrize(("flags", "expected"), [((True, False), 1), ((False, True), 2)])
def test_control_distinguishes_termination_from_truncation(gymnasium, flags, expected):
    class OneStepEnvironment(gymnasium.Env):
        observation_space = action_space = gymnasium.spaces.Discrete(1, start=7)

        def reset(self, seed=None):
            return 7, {}

        def step(self, action):
            assert action == 7
            return 7, 1, *flags, {}

    for agent_type in AGENT_TYPES:
        agent = agent_type(0.5, learning_rate=1).fit(OneStepEnvironment(), 60)
        assert agent.q_.item() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("invalid_call", "message"),
    [
        (lambda: TabularMDP([[[(0.5, 0, 0, False)]]]), "action 0 in state 0"),
        (lambda: TabularMDP([[[(1, 1, 0, False)]]]), "states below 1"),
        (lambda: Sarsa(learning_rate=1000).fit(make_cliff_walk()), "learning_rate"),
        (lambda: Sarsa(epsilon=Decay(power=-1)).fit(make_cliff_walk()), r"epsilon\.power"),
        (lambda: mc_prediction(make_cliff_walk(), [4] * 48), "an action below 4"),
    ],
)
def test_invalid_input_raises_value_error(invalid_call, message):
    with pytest.raises(ValueError, match=message):
        invalid_call()
