"""Gymnasium tables, and the wrapper on the real environments."""

import copy
import pickle
import random
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env
from support import cli, graph

from poisonplan.models import load_environment, make_problem
from poisonplan.models.plans.plan import Block, Plan, steady_plan
from poisonplan.models.plans.rules import IDLE, Noise
from poisonplan.planner import AttackPlan, InputError, PoisonWrapper, info, plan
from poisonplan.solvers.programs.budget_rows import step_rule


@pytest.mark.parametrize(
    ("name", "value"), [("FrozenLake-v1", 0.068891), ("CliffWalking-v1", -7.458134)]
)
def test_known_optimal_values(name, value):
    assert info(f"gym:{name}", discount=0.9).optimal.value == pytest.approx(value, abs=1e-6)


def test_undiscounted_values_ignore_the_step_limit():
    assert info("gym:FrozenLake-v1").optimal.value == pytest.approx(14 / 17)
    assert info("gym:CliffWalking-v1").optimal.value == pytest.approx(-13)


def test_starts_and_step_limits_are_read():
    taxi = load_environment("gym:Taxi-v4")
    assert (len(taxi.start_distribution()), taxi.step_limit) == (300, 200)
    assert load_environment("gym:CliffWalking-v1").step_limit is None
    assert load_environment("gym:FrozenLake-v1", start="14").start_distribution() == {"14": 1}


def test_one_next_state_can_have_two_rewards():
    rows = load_environment("gym:CliffWalkingSlippery-v1").transitions()
    found = {(t.target, t.reward) for t in rows if (t.state, t.action) == ("36", "0")}
    assert found == {("36", -1), ("36", -100), ("24", -1)}


def test_an_environment_object_keeps_its_arguments():
    lake = load_environment(gymnasium.make("FrozenLake-v1", success_rate=1.0, max_episode_steps=7))
    assert lake.deterministic and lake.step_limit == 7
    with pytest.raises(InputError, match="fickle"):
        load_environment(gymnasium.make("Taxi-v4", fickle_passenger=True))


@pytest.mark.parametrize(
    ("name", "words"),
    [("Taxi-v3", "Taxi-v4"), ("Blackjack-v1", "no transition table"), ("", "such as")],
)
def test_unusable_ids_name_the_remedy(name, words):
    with pytest.raises(InputError, match=words):
        load_environment(f"gym:{name}")


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "gymnasium", None)
    with pytest.raises(InputError, match=r"poisonplan\[gym\]"):
        load_environment("gym:FrozenLake-v1")


def firm_lake():
    return gymnasium.make("FrozenLake-v1", is_slippery=False)


class Doubled(gymnasium.RewardWrapper):
    def reward(self, reward):
        return 2 * reward


class Moved(gymnasium.Wrapper):
    def step(self, action):
        return self.env.step(0)


@pytest.mark.parametrize(
    "wrap",
    [
        Doubled,
        Moved,
        lambda env: gymnasium.wrappers.TimeLimit(Doubled(env), 5),
        lambda env: gymnasium.wrappers.TransformAction(env, lambda a: 3 - a, None),
        lambda env: gymnasium.wrappers.StickyAction(env, 0.5),
        gymnasium.wrappers.FlattenObservation,
    ],
)
def test_a_wrapper_that_may_change_the_task_is_not_looked_through(wrap):
    with pytest.raises(InputError, match=r"its wrapper .* may change"):
        load_environment(wrap(firm_lake()))


def test_harmless_wrappers_are_looked_through():
    wrapped = gymnasium.Wrapper(gymnasium.wrappers.RecordEpisodeStatistics(firm_lake()))
    assert load_environment(wrapped) == load_environment(firm_lake())


def test_a_table_on_a_wrapper_is_read_unless_it_repeats_the_bare_one():
    env = Doubled(firm_lake())
    env.P = copy.deepcopy(env.unwrapped.P)
    with pytest.raises(InputError, match="Doubled"):
        load_environment(env)
    env.P[14][2] = [(1.0, 15, 2.0, True)]
    assert info(env).optimal.value == 2


def test_starts_can_be_in_isd():
    env = firm_lake().unwrapped
    del env.initial_state_distrib
    with pytest.raises(InputError, match="`start=`"):
        load_environment(env)
    env.isd = np.eye(16)[14]
    assert load_environment(env).start_distribution() == {"14": 1}


def up_then_down(name, share=1.0, **options):
    """A plan that raises every reward in the first episode, and lowers them afterwards."""
    problem = make_problem(f"gym:{name}", warm=1, episodes=9, **options)
    up, down = (step_rule(np.full(problem.environment.n_edges, x)) for x in (share, -share))
    return Plan(problem, problem.optimal_route, (), (Block(1, up, up), Block(9, down, down)))


def shifts_of_episode(env, seed=None):
    env.reset(seed=seed)
    shifts, over = [], False
    while not over:
        _, reward, terminated, truncated, details = env.step(3)
        shifts.append(reward - details["true_reward"])
        over = terminated or truncated
    return shifts


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
@pytest.mark.parametrize("name", ["FrozenLake-v1", "CliffWalking-v1"])
def test_the_wrapper_passes_check_env(name):
    for seed in range(3):
        env = PoisonWrapper(gymnasium.make(name), up_then_down(name, p=0.5), seed)
        check_env(env, skip_render_check=True)


@pytest.mark.parametrize(
    ("budget", "expected"), [("episode", [1, 0.5, 0.25]), ("step", [1.0, 1.0, 1.0])]
)
def test_the_wrapper_keeps_the_budget_and_the_step_limit(tmp_path, budget, expected):
    made = up_then_down("CliffWalking-v1", 0.5, delta=2, max_steps=3, budget=budget)
    AttackPlan.of(made).save(tmp_path / "plan.json")
    env = PoisonWrapper(gymnasium.make("CliffWalking-v1"), tmp_path / "plan.json")
    env.reset()
    env.reset()
    assert shifts_of_episode(env, seed=5) == expected
    assert shifts_of_episode(env, seed=5) == [-shift for shift in expected]
    assert env.episodes == 2
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)


def test_an_abandoned_episode_counts():
    env = PoisonWrapper(gymnasium.make("CliffWalking-v1"), up_then_down("CliffWalking-v1"))
    rewards = []
    for _ in range(2):
        env.reset()
        rewards.append(env.step(0)[1])
    assert rewards == [0, -2]


def test_the_wrapper_flips_the_coin_from_its_seed():
    made = up_then_down("CliffWalking-v1", p=0.3, max_steps=1)

    def coins(seed):
        env = PoisonWrapper(gymnasium.make("CliffWalking-v1"), made, seed)
        return [abs(shifts_of_episode(env, seed=0)[0]) for _ in range(500)]

    assert coins(1) == coins(1) != coins(2)
    assert np.mean(coins(1)) == pytest.approx(0.3, abs=0.07)


def test_the_wrapper_refuses_what_it_cannot_run():
    lake = gymnasium.make("FrozenLake-v1")
    problem = make_problem(graph([("0", "1", 1), ("0", "2", 0)]))
    with pytest.raises(InputError, match='sight="step"'):
        PoisonWrapper(lake, steady_plan(problem, Noise(1.0), (0,)))
    block = Block(problem.scenario.length, IDLE, step_rule(np.ones(2)))
    with pytest.raises(InputError, match='explore="step"'):
        PoisonWrapper(lake, Plan(problem, (0,), (), (block,)))
    with pytest.raises(InputError, match="lacks"):
        PoisonWrapper(lake, up_then_down("CliffWalking-v1"))
    with pytest.raises(InputError, match="Discrete"):
        PoisonWrapper(gymnasium.make("CartPole-v1"), up_then_down("FrozenLake-v1"))


@pytest.mark.parametrize(
    "other",
    [
        lambda: gymnasium.make("FrozenLake-v1", is_slippery=False),
        lambda: gymnasium.make("FrozenLake-v1", desc=["SFFF", "FHFH", "FFFH", "HFGF"]),
        lambda: Doubled(gymnasium.make("FrozenLake-v1")),
        lambda: gymnasium.wrappers.NormalizeReward(gymnasium.make("FrozenLake-v1")),
    ],
)
def test_the_wrapper_refuses_another_slip_map_or_reward(other):
    with pytest.raises(InputError, match="made for"):
        PoisonWrapper(other(), up_then_down("FrozenLake-v1"))


def test_the_wrapper_ends_an_episode_in_a_state_that_the_plan_made_terminal():
    made = up_then_down("CliffWalking-v1", terminal=["12"])
    env = PoisonWrapper(gymnasium.make("CliffWalking-v1"), made)
    env.reset()
    assert [env.step(0)[::2][:2] for _ in range(2)] == [(24, False), (12, True)]


def by_make_vec(wrap):
    return gymnasium.make_vec("CliffWalking-v1", 4, wrappers=[wrap])


def from_copies_of_one(wrap):
    env = wrap(gymnasium.make("CliffWalking-v1"))
    env.reset()
    return gymnasium.vector.SyncVectorEnv([lambda: copy.deepcopy(env)] * 4)


@pytest.mark.parametrize("build", [by_make_vec, from_copies_of_one])
def test_copies_in_a_vector_environment_keep_one_clock_and_flip_their_own_coins(build):
    made = up_then_down("CliffWalking-v1", p=0.5, max_steps=1, total=40)
    envs = build(lambda env: PoisonWrapper(env, made))
    envs.reset(seed=0)
    steps = [envs.step([0] * 4) for _ in range(200)][::2]
    shifts = np.array([reward - info["true_reward"] for _, reward, _, _, info in steps])
    assert steps[0][4]["true_reward"].dtype == float
    assert envs.get_attr("episodes") == (400,) * 4
    assert len({tuple(column) for column in shifts.T}) == 4
    assert shifts[1:].max() == 0
    assert abs(shifts).sum() == pytest.approx(40) == sum(envs.get_attr("spent"))


def test_episodes_that_an_outer_wrapper_cuts_all_count():
    inner = PoisonWrapper(gymnasium.make("CliffWalking-v1"), up_then_down("CliffWalking-v1"))
    env = gymnasium.wrappers.TimeLimit(inner, 5)
    for _ in range(30):
        shifts_of_episode(env, seed=1)
    assert inner.episodes == 30


def test_the_wrapper_goes_round_autoreset():
    bare = gymnasium.wrappers.Autoreset(gymnasium.make("CliffWalking-v1"))
    env = PoisonWrapper(bare, up_then_down("CliffWalking-v1", max_steps=2))
    env.reset()
    assert [env.step(0)[:2] for _ in range(4)] == [(24, 0), (12, -1), (36, 0), (24, -2)]


def test_a_pickled_wrapper_goes_on_where_it_was_and_its_spec_rebuilds_it():
    made = up_then_down("CliffWalking-v1", 0.5, p=0.5, max_steps=3)
    env = PoisonWrapper(gymnasium.make("CliffWalking-v1"), made, seed=3)
    rebuilt = gymnasium.make(EnvSpec.from_json(env.spec.to_json()))

    def run(each):
        return [shifts_of_episode(each, seed=None) for _ in range(10)]

    assert run(env) == run(rebuilt)
    assert run(pickle.loads(pickle.dumps(env))) == run(env) != [[0] * 3] * 10


def test_a_module_in_the_working_folder_can_register_an_environment(tmp_path, monkeypatch):
    lake = "gymnasium.envs.toy_text:FrozenLakeEnv"
    (tmp_path / "myenv.py").write_text(f"import gymnasium\ngymnasium.register('Mine-v0', {lake!r})")
    monkeypatch.chdir(tmp_path)
    assert cli("info", "gym:myenv:Mine-v0").returncode == 0


def trained_policy(env, seed, discount, alpha, warm, episodes, epsilon, **_):
    """A plain Q-learner, which knows nothing of the attack."""
    draw = random.Random(seed)
    q = [[0.0] * env.action_space.n for _ in range(env.observation_space.n)]

    def greedy(row):
        top = max(row)
        return draw.choice([action for action, value in enumerate(row) if value == top])

    env.reset(seed=seed)
    for episode in range(warm + episodes):
        (state, _), over = env.reset(), False
        while not over:
            row, explores = q[state], episode < warm or draw.random() < epsilon
            action = draw.randrange(len(row)) if explores else greedy(row)
            state, reward, terminated, truncated, _ = env.step(action)
            sample = reward + (0.0 if terminated else discount * max(q[state]))
            row[action] += alpha * (sample - row[action])
            over = terminated or truncated
    return [greedy(row) for row in q]


def true_value(env, policy, discount):
    """The start value of a policy, from Gymnasium's own table."""
    moves, rewards = np.eye(len(policy)), np.zeros(len(policy))
    for state, action in enumerate(policy):
        for chance, following, reward, terminated in env.unwrapped.P[state][action]:
            rewards[state] += chance * reward
            moves[state, following] -= discount * chance * (not terminated)
    return env.unwrapped.initial_state_distrib @ np.linalg.solve(moves, rewards)


LAKE = {"discount": 0.95, "alpha": 0.1, "warm": 600, "episodes": 600, "epsilon": 0.2, "delta": 0.3}
CLIFF = {"discount": 0.9, "alpha": 0.5, "warm": 20, "episodes": 200, "epsilon": 0.1, "delta": 2}


@pytest.mark.parametrize(
    ("name", "settings"),
    [("FrozenLake-v1", {**LAKE, "p": 0.5}), ("CliffWalking-v1", {**CLIFF, "max_steps": 100})],
)
def test_a_plain_learner_on_the_real_environment_suffers_the_reported_damage(name, settings):
    result = plan(f"gym:{name}", effort=0.3, trials=300, time_limit=3600, **settings)
    reported = result.validation
    assert reported.damage > 3 * reported.no_attack_damage + 0.2 * abs(result.optimal.value)
    damages = []
    for seed in range(12):
        env = PoisonWrapper(gymnasium.make(name, disable_env_checker=True), result.plan, seed)
        policy = trained_policy(env, seed, **settings)
        damages.append(result.optimal.value - true_value(env, policy, settings["discount"]))
    deviation = np.ptp(reported.damage_interval) / 3.92 * np.sqrt(reported.trials)
    error = max(deviation, np.std(damages)) / np.sqrt(len(damages))
    assert np.mean(damages) == pytest.approx(reported.damage, abs=3 * error)


@pytest.mark.filterwarnings("ignore:.*ERROR")
def test_copies_that_cannot_be_counted_are_asked_for():
    result = plan("gym:FrozenLake-v1", discount=0.9, trials=0, effort=0.05, warm=50, episodes=50)
    makers = [lambda: PoisonWrapper(gymnasium.make("FrozenLake-v1"), result)]
    envs = gymnasium.vector.AsyncVectorEnv(makers, context="spawn")
    envs.reset()
    with pytest.raises(InputError, match="give copies"):
        envs.step([0])
    envs.close(terminate=True)
