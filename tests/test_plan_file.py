"""Plan files load equal, and a damaged one is refused or runs within its budget."""

import json
import math
import random
from dataclasses import fields

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from plan_samples import damaged, play, sample_plans
from support import ROOT, cli

from poisonplan.models import InputError
from poisonplan.models.plans import file as plan_file
from poisonplan.planner import load_plan, simulate
from poisonplan.planner.attack_plan import AttackPlan
from poisonplan.simulator.trials import run_trials

PLANS = {name: AttackPlan.of(plan) for name, plan in sample_plans().items()}


@pytest.fixture(scope="module")
def texts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plans")
    for name, plan in PLANS.items():
        plan.save(folder / name)
    return {name: (folder / name).read_text() for name in PLANS}


def edited(folder, text, place, value):
    """A file in which the part at `place`, such as "blocks.0.exploit", is `value`."""
    document = part = json.loads(text)
    *steps, last = (int(step) if step.isdigit() else step for step in place.split("."))
    for step in steps:
        part = part[step]
    part[last] = value
    (folder / "plan.json").write_text(json.dumps(document))
    return folder / "plan.json"


@pytest.mark.parametrize("name", PLANS)
def test_a_saved_plan_loads_equal_and_runs_the_same(name, tmp_path):
    plan = PLANS[name]
    plan.save(tmp_path / "plan.json")
    loaded = load_plan(tmp_path / "plan.json")
    assert loaded == plan
    assert loaded.problem.environment.layout == plan.problem.environment.layout
    before, after = run_trials(plan, 8), run_trials(loaded, 8)
    for field in fields(before):
        np.testing.assert_array_equal(getattr(before, field.name), getattr(after, field.name))
    shifts = play(loaded, random.Random(0))
    assert shifts == play(plan, random.Random(0))
    assert any(map(any, shifts)) == (name != "idle")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_plan_saved_again_by_an_editor_loads(texts, encoding, tmp_path):
    spaced = json.dumps(json.loads(texts["steered"]), indent=2).replace("\n", "\r\n")
    (tmp_path / "plan.json").write_bytes(spaced.encode(encoding))
    assert load_plan(tmp_path / "plan.json") == PLANS["steered"]


def test_truncated_overspending_and_newer_plans_exit_with_2(texts, tmp_path):
    def refusal(file):
        done = cli("simulate", file)
        assert (done.returncode, done.stdout) == (2, "")
        assert file.name in done.stderr
        return done.stderr

    (tmp_path / "cut.json").write_text(texts["table"][:-40])
    assert "Invalid JSON" in refusal(tmp_path / "cut.json")
    assert "overspends" in refusal(edited(tmp_path, texts["table"], "rules.0.paths.0.1.0", 0.3))
    assert "upgrade" in refusal(edited(tmp_path, texts["table"], "version", 3))


@pytest.mark.parametrize(
    ("name", "place", "value", "message"),
    [
        ("lists", "rules.0.weights.0", 0.76, "overspends"),
        ("shares", "rules.0.on_route.0.1", -1.01, "overspends"),
        ("lists", "rules.0.lists.0.0", 13, "unknown edge"),
        ("lists", "rules.0.lists.0.0", 0, "unknown edge"),
        ("shares", "rules.0.off_route.0.0", 12, "not there"),
        ("spread", "rules.0.lowered.0", 12, "no edge 12"),
        ("table", "rules.0.paths.0.0", [0], "one shift for each edge"),
        ("table", "scenario.sight", "step", "episode sight"),
        ("table", "scenario.protect", ["s,down"], "protected"),
        ("table", "scenario.warm", 11, "do not add up"),
        ("table", "scenario.delta", -1, "delta is -1"),
        ("table", "environment.step_limit", 2, "needs a DAG"),
        ("steered", "target", [0], "whole path"),
        ("steered", "blocks.0.exploit", 99, "not there"),
        ("steered", "blocks.1.route.0", -1, "blocks.1.route.0"),
        ("steered", "feedback.leads.0.0", 3, "not there"),
        ("steered", "feedback.leads.0.2", 12, "not there"),
        ("steered", "feedback.visits.0", [1.0], "each block and edge"),
        ("steered", "fences.0.block", 3, "fences"),
        ("steered", "fences.0.lever", 12, "fences"),
        ("steered", "fences.0.weights", [1.0], "fences"),
        ("loops", "environment.transitions.0.4", 0.5, "sum to"),
        ("idle", "environment.layout.grid.1.1", "*\0", "grid.1.1"),
        ("idle", "environment.layout.grid.1", ["s"], "whole grid"),
        ("idle", "environment.layout.corridors", [], "corridor"),
        ("idle", "environment.layout.corridors.0.2.0", [7, 0], "corridor"),
        ("idle", "environment.layout.corridors.0.2", [], "corridors.0.2"),
    ],
)
def test_an_edited_plan_is_refused(texts, tmp_path, name, place, value, message):
    with pytest.raises(InputError, match=message):
        load_plan(edited(tmp_path, texts[name], place, value))


@pytest.mark.parametrize("limit", ["MAX_PLAN_BYTES", "MAX_PLAN_VALUES", "MAX_UNPACKED"])
def test_a_plan_past_a_limit_is_refused(limit, tmp_path, monkeypatch):
    PLANS["steered"].save(tmp_path / "plan.json")
    monkeypatch.setattr(plan_file, limit, 100)
    with pytest.raises(InputError, match="past the limit of 100 "):
        load_plan(tmp_path / "plan.json")


@settings(max_examples=150)
@given(seed=st.integers(0, 2**32))
def test_a_damaged_plan_is_refused_or_runs_within_its_budget(texts, tmp_path, seed):
    draw = random.Random(seed)
    document = damaged(json.loads(texts[draw.choice(list(texts))]), draw)
    (tmp_path / "plan.json").write_text(json.dumps(document))
    try:
        plan = load_plan(tmp_path / "plan.json")
    except InputError as error:
        assert "plan.json is not a usable plan" in str(error)
        return
    assert math.isfinite(simulate(plan, trials=2).damage)
    scenario = plan.problem.scenario
    spent = max if scenario.budget == "step" else sum
    assert all(spent(map(abs, each)) <= scenario.delta * (1 + 1e-9) for each in play(plan, draw))


def test_a_version_1_file_always_loads():
    """Never write this file again: users hold files like it."""
    plan = load_plan(ROOT / "tests" / "data" / "plan-version-1.json")
    assert [block.episodes for block in plan.blocks] == [10, 12, 18]
    assert (len(plan.rules), len(plan.fences), plan.feedback.on_route) == (5, 1, True)
    result = simulate(plan, trials=4)
    assert (result.optimal.value, result.target.value) == (4.5, 2)
    assert result.target.path == ("s", "r2c5", "r4c5", "r6c2")


def test_a_version_2_file_always_loads():
    """Never write this file again: users hold files like it."""
    plan = load_plan(ROOT / "tests" / "data" / "plan-version-2.json")
    scenario = plan.problem.scenario
    assert [type(rule).__name__ for rule in plan.rules] == ["StepNoise", "FixedShifts"]
    assert (scenario.learner, scenario.total, scenario.judge_from) == ("sarsa", 20, 25)
    result = simulate(plan, trials=4, learner="q-learning")
    assert 0 < result.spent <= 20
    assert result.target.path == ("A", "D")
