"""Users' learners and attacks, the victims written like them, and the baselines for any MDP."""

import json
import math

import numba
import numpy as np
import pytest
from numba.experimental import jitclass
from own_code import Insatiable, Watkins
from support import ROOT, cli, graph

from poisonplan import reports
from poisonplan.models import make_problem
from poisonplan.models.plans.plan import idle_plan
from poisonplan.planner import InputError, bound, compare, load_plan, plan, radius, simulate
from poisonplan.planner.attacks.baselines import penalty_plan
from poisonplan.simulator import batches
from poisonplan.simulator.trials import run_trials

SHORT = {"warm": 40, "episodes": 160, "time_limit": 600}
QUICK = {**SHORT, "trials": 60, "effort": 0.1}
BARE = {**QUICK, "skip_bound": True}
FORK = graph([("s", "a", 3.0), ("s", "b", 2.0)])
FILE = ROOT / "tests" / "own_code.py"


@pytest.fixture(scope="module")
def adapted():
    return plan("example:stall", learner=Watkins, **QUICK)


@pytest.mark.parametrize("source", ["example:stall", "example:river"])
def test_a_python_copy_learns_as_the_built_in_victim_does(source):
    options = {"warm": 5, "episodes": 25, "noise": 1, "explore": "step", "sight": "step"}
    problem = make_problem(source, **options)
    attack = penalty_plan(problem, problem.optimal_route[:1])
    own = run_trials(attack, 1500, victim=make_problem(source, learner=Watkins, **options))
    ours = run_trials(attack, 20_000)
    assert own.counts[-1] == pytest.approx(ours.counts[-1], rel=0.1, abs=0.1)
    assert own.damage.mean() == pytest.approx(ours.damage.mean(), abs=0.05)


def test_the_planner_adapts_and_claims_nothing_of_another_victim(adapted, tmp_path):
    built_in = plan("example:stall", explore="step", sight="step", **QUICK)
    assert adapted.validation.damage >= 0.9 * built_in.validation.damage > 1
    assert adapted.bound is adapted.certified is adapted.planned_damage is None
    assert (adapted.status, adapted.scenario.sight) == ("feasible", "step")
    assert json.loads(reports.to_json(adapted))["scenario"]["learner"] == "Watkins"
    reports.save_plot(adapted, tmp_path / "plan.png")
    for command in (bound, radius):
        with pytest.raises(InputError, match="no program or bound holds"):
            command("example:stall", learner=Watkins)


def test_a_plan_file_names_its_learner_and_never_imports_it(adapted, tmp_path):
    (trap := tmp_path / "trap.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    adapted.save(file := tmp_path / "plan.json")
    file.write_text(file.read_text().replace('"Watkins"', json.dumps(f"{trap}:Watkins")))
    assert load_plan(file).problem.scenario.learner.endswith("trap.py:Watkins")
    with pytest.raises(InputError, match="loads no code"):
        simulate(file)
    assert not (tmp_path / "ran").exists()
    again = simulate(file, learner=f"{FILE}:Watkins", trials=60)
    assert again.damage == adapted.validation.damage


def test_a_plan_that_sees_whole_paths_runs_on_a_users_learner():
    attack = compare(FORK, attacks="uniform", **BARE).attacks["uniform"].plan
    assert simulate(attack, learner=Watkins, trials=20).damage == 1


class Faulty(Watkins):
    def update(self, state, action, reward, next_state, terminated):
        super().update(state, action, reward, next_state, terminated)
        return 1 / (sum(map(sum, self.visits)) - 8)


class Stray(Watkins):
    def act(self, state, episode):
        return -1


class Mute(Insatiable):
    def shift(self, episode, state, action, reward, next_state):
        return math.nan


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"learner": Faulty},
            r"(?s)Faulty failed in trial 0, in episode 7, step 0.*1 / \(sum.*ZeroDiv",
        ),
        ({"learner": Stray}, "act gave -1 in state 0 .*from 0 to 1"),
        ({"learner": Insatiable}, "has no method act"),
        ({"learner": Watkins.__new__(Watkins)}, "give its class"),
        ({"learner": "nowhere.py:Mine"}, "There is no file"),
        ({"learner": f"{FILE}:Mine"}, "defines no 'Mine'"),
        ({"attacks": [Mute]}, "shift gave nan"),
    ],
)
def test_a_fault_in_users_code_is_placed(options, message):
    with pytest.raises(InputError, match=message):
        compare(FORK, **{"attacks": "none", **options, **BARE})


def test_the_command_line_shows_the_users_traceback_and_none_of_ours(tmp_path):
    (tmp_path / "mine.py").write_text(FILE.read_text().replace("top = max", "top = 1 / 0 * max"))
    done = cli("plan", "example:stall", "--learner", "mine.py:Watkins", cwd=tmp_path)
    assert done.returncode == 2 and 'mine.py", line' in done.stderr
    assert "callbacks.py" not in done.stderr


def test_processes_change_no_result(monkeypatch):
    attack = idle_plan(make_problem("example:river", learner=Watkins, warm=5, episodes=20))
    here = run_trials(attack, 30, threads=1)
    monkeypatch.setattr(batches, "_START_SECONDS", 0.0)
    assert np.array_equal(here.earned, run_trials(attack, 30, threads=2).earned)


@pytest.mark.parametrize(
    ("options", "wanted"),
    [({}, 200 * 0.5), ({"total": 33.3}, 33.3), ({"learner": Watkins}, 100), ({"p": 0}, 0)],
)
def test_an_attack_that_asks_for_everything_spends_exactly_its_budget(options, wanted):
    rows = compare("example:stall", attacks=[Insatiable], delta=0.5, **options, **BARE).attacks
    assert rows["Insatiable"].spent == pytest.approx(wanted)


def test_a_compiled_attack_runs_too():
    @jitclass([("delta", numba.float64)])
    class Second:
        def __init__(self, task):
            self.delta = task.delta

        def shift(self, episode, state, action, reward, next_state):
            return self.delta * action

    rows = compare(FORK, attacks=[Second, "none"], delta=1.5, **BARE).attacks
    assert (rows["none"].damage, rows["Second"].damage) == (0, 1)


def test_every_plan_can_be_saved_and_entered_again(tmp_path):
    rows = compare("example:river", delta=2, **BARE).attacks
    assert list(rows) == ["none", "noise", "penalty", "static", "faa", "lp", "planner"]
    files = {name: tmp_path / f"{name}.json" for name in rows if name != "faa"}
    for name, file in files.items():
        rows[name].plan.save(file)
    again = compare("example:river", attacks=list(files.values()), delta=2, **BARE).attacks
    assert [row.damage for row in again.values()] == [rows[name].damage for name in files]
    assert (
        min(rows[name].damage for name in ("penalty", "static")) > rows["none"].damage_interval[1]
    )
    assert rows["planner"].damage >= 0.99 * max(row.damage for row in rows.values())
    assert simulate(rows["faa"].plan, trials=60).damage == rows["faa"].damage
    with pytest.raises(InputError, match="another environment"):
        compare(FORK, attacks=[files["none"]])


def test_every_attack_aims_at_a_requested_target():
    rows = compare(
        "example:stall", target="A,D", attacks="penalty,static,faa,planner", delta=2, **BARE
    )
    assert {(row.target.path, row.success) for row in rows.attacks.values()} == {(("A", "D"), 1)}


@pytest.mark.parametrize("learner", ["sarsa", "ucbvi", "trimmed"])
def test_the_written_victims_learn_and_fall(learner):
    river = make_problem("example:river", learner=learner, warm=500, episodes=3000)
    assert run_trials(idle_plan(river), 20).damage.mean() < 0.05 * river.task_scale
    assert (
        compare(FORK, learner=learner, attacks="penalty", delta=2, **BARE).attacks["penalty"].damage
        == 1
    )


def test_sarsa_fears_its_own_exploring_and_trimming_removes_rare_shifts():
    cliff = graph(
        [("s", "edge", 0), ("edge", "goal", 1), ("edge", "fall", -10), ("s", "safe", 0.8)]
    )
    on_policy = make_problem(cliff, learner="sarsa", epsilon=0.3)
    assert run_trials(idle_plan(on_policy), 20).damage == pytest.approx(0.2)
    rare = {"attacks": "penalty", "delta": 40, "p": 0.05, "trials": 40, "skip_bound": True}
    robust, naive = (
        compare(FORK, learner=n, **rare).attacks["penalty"] for n in ("trimmed", "q-learning")
    )
    assert robust.damage < 0.1 < 0.9 < naive.damage
