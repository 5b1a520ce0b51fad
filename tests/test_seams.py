"""The table of strategies, the methods, the typed API, and what a new learner or attack needs."""

import inspect
from dataclasses import replace

import pytest
from support import SUITE, cli

from poisonplan import planner, reports
from poisonplan.models import learners
from poisonplan.planner import InputError, bound, compare, plan
from poisonplan.planner.attacks import registry
from poisonplan.planner.intake import make_request
from poisonplan.planner.search.strategies import search
from poisonplan.planner.search.strategy import Strategy, run_strategies

QUICK = {"trials": 100, "effort": 0.2, "time_limit": 600}


def cut_short(times):
    """A strategy's work, which meets the end of its time so many times."""
    given = []

    def run(request, findings):
        given.append(request.clock.remaining)
        if len(given) <= times:
            request.clock.cut_short()

    return run, given


def scheduled(*rows):
    request = make_request("example:stall", {"time_limit": 1000, "trials": 0})
    table = [
        Strategy(str(i), lambda _: True, run, share, again)
        for i, (run, share, again) in enumerate(rows)
    ]
    return run_strategies(request, table), request.clock


def test_unused_time_rolls_forward_and_comes_back():
    (first, early), (second, late) = cut_short(1), cut_short(0)
    findings, clock = scheduled((first, 1, True), (second, 3, False))
    assert early == pytest.approx([250, 700], rel=0.05) and late == pytest.approx(
        [1000] * 2, rel=0.05
    )
    assert not findings.cut_short and not clock.ran_out
    assert [stage.name for stage in findings.stages] == ["0", "1"]


def test_the_time_limit_is_blamed_only_where_it_ended_the_work():
    assert plan("example:two-stalls", time_limit=1e-3, trials=0).status == "time-limit"
    result = plan("example:two-stalls", time_limit=600, trials=0)
    assert result.status != "time-limit"
    assert {"bound", "sequences", "schedule lp"} <= {stage.name for stage in result.stages}


@pytest.mark.parametrize(
    ("source", "options"),
    [
        ("example:stall", {}),
        ("example:stall", {"trials": 0}),
        ("example:stall", {"explore": "softmax"}),
        ("example:stall", {"learner": "average", "episodes": 0}),
        ("example:stall", {"slip": 0.05}),
        ("example:river", {"delta": 2, "warm": 100, "episodes": 300}),
        (
            SUITE.parent / "large" / "edges-70.csv",
            {"learner": "average", "max_phases": 1, "effort": 0.02},
        ),
    ],
    ids=str,
)
def test_with_method_lp_every_shift_comes_from_the_lp(source, options):
    found = search(make_request(source, {**QUICK, "method": "lp", **options})).chosen
    assert found.by_lp and found.damage > 0 and not found.plan.steers


def test_method_milp_runs_no_other_search():
    result = plan("example:stall", method="milp", learner="average", **QUICK)
    assert {stage.name for stage in result.stages} == {"bound", "milp", "race"}
    assert (result.source, result.planned_damage, result.feedback) == ("milp", 2.25, False)


def test_a_learner_with_no_model_is_refused_by_bounds(monkeypatch):
    monkeypatch.setitem(learners.LEARNERS, "new", replace(learners.LEARNERS["sarsa"], name="new"))
    with pytest.raises(InputError, match="no mean-field model"):
        bound("example:stall", learner="new")


def test_an_attack_is_one_object_and_one_entry(monkeypatch):
    monkeypatch.setitem(registry.ATTACKS, "again", "paper.entries:UNIFORM")
    rows = compare("example:stall", attacks="uniform,again", skip_bound=True, delta=2).attacks
    assert rows["again"].damage == rows["uniform"].damage > 0


@pytest.mark.parametrize("name", ["info", "plan", "bound", "compare", "cost", "radius", "defend"])
def test_every_keyword_is_in_the_signature(name):
    parameters = inspect.signature(getattr(planner, name)).parameters
    assert next(iter(parameters)) == "environment" and parameters["delta"].default == 1
    assert all(p.kind is not p.VAR_KEYWORD for p in parameters.values())


@pytest.mark.parametrize("package", [planner, reports])
def test_every_public_function_and_method_has_a_signature(package):
    public = [getattr(package, name) for name in package.__all__]
    methods = [m for c in public if inspect.isclass(c) for m in inspect.getmembers(c)]
    public += [method for name, method in methods if not name.startswith("_")]
    functions = [found for found in public if inspect.isfunction(found)]
    assert len(functions) > 10 and all(map(inspect.signature, functions))


def test_errors_spell_options_as_the_caller_does():
    with pytest.raises(InputError, match=r"^time_limit is -1"):
        plan("example:stall", time_limit=-1)
    with pytest.raises(InputError, match="'--odd name'"):
        plan("example:stall", start="--odd name")
    assert "--time-limit is -1" in cli("plan", "example:stall", "--time-limit", -1).stderr
