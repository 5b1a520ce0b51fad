"""The `compare` command, and the paper's concepts."""

import pytest
from support import LARGE, cli_json, graph

from poisonplan import reports
from poisonplan.models.meanfield.replay import replay
from poisonplan.planner import InputError, compare, simulate
from poisonplan.planner.attacks import contest
from poisonplan.planner.attacks.paper.concepts import survival
from poisonplan.planner.attacks.registry import ATTACKS
from poisonplan.planner.commands import compare as comparing

PATIENT = {"time_limit": 1e4}


def names(views):
    return ["".join(view.path) for view in views]


def swap(source, **options):
    options = {"learner": "average", "trials": 0, "skip_bound": True, **PATIENT, **options}
    return compare(source, attacks="free-corruption", **options)


@pytest.fixture(scope="module")
def stall():
    return compare("example:stall", learner="average", trials=400, **PATIENT)


def test_the_planner_wins_and_no_attack_passes_the_bound(stall):
    assert tuple(stall.attacks) == tuple(ATTACKS)
    damage = {name: attack.damage for name, attack in stall.attacks.items()}
    assert damage["none"] == 0 and damage["planner"] == max(damage.values())
    assert 2.1 < damage["planner"] <= stall.bound.damage
    assert stall.attacks["planner"].share_of_bound == pytest.approx(damage["planner"] / 2.25)
    assert len(stall.attacks["lp"].plan.phases) == 1


def test_only_faa_reads_the_table_and_it_shares_the_planners_target(stall):
    assert [name for name, attack in stall.attacks.items() if attack.reads_table] == ["faa"]
    assert stall.attacks["faa"].target == stall.attacks["planner"].target


def test_every_attack_meets_the_reporting_draws(stall):
    for attack in stall.attacks.values():
        again = simulate(attack.plan, trials=400)
        assert (again.damage, again.damage_interval) == (attack.damage, attack.damage_interval)


def test_an_attack_with_no_target_harms_but_has_no_success(stall):
    none, uniform = stall.attacks["none"], stall.attacks["uniform"]
    assert (none.harmed, uniform.harmed, uniform.target, uniform.success) == (0, 1, None, None)


def test_the_table_labels_its_figures(stall, capsys):
    reports.show(stall)
    text = capsys.readouterr().out
    for part in (*ATTACKS, "faa*", "Reads the victim's table", "simulated", "Stable paths"):
        assert part in text


def test_a_subset_does_no_other_work(monkeypatch):
    for module, name in [
        (contest, "plan_for"),
        (contest, "damage_bound"),
        (comparing, "concepts_of"),
    ]:
        monkeypatch.setattr(module, name, lambda *_: pytest.fail("needless work"))
    attacks = ["free_corruption, None", "none"]
    result = compare("example:stall", attacks=attacks, skip_bound=True, skip_concepts=True)
    assert list(result.attacks) == ["none", "free-corruption"]
    assert result.bound is None and result.attacks["none"].share_of_bound is None


def test_attacks_that_do_not_apply_say_why(capsys):
    for options, word in [({"sight": "step"}, "--sight episode"), ({"slip": 0.1}, "DAG")]:
        attacks = "none,uniform,free-corruption,stalling,interference"
        result = compare("example:stall", attacks=attacks, skip_bound=True, **options)
        none, *rest = result.attacks.values()
        assert none.reason is None and none.damage is not None and result.concepts is None
        assert all(a.damage is None and a.plan is None and word in a.reason for a in rest)
        reports.show(result)
        assert word in " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"attacks": "nois"}, "attacks is 'nois'"),
        ({"pf": 2}, "pf is 2"),
        ({"atacks": 1}, "attacks"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        compare("example:stall", **options)


def test_the_command_line_without_trials():
    arguments = "--attacks uniform,free-corruption --trials 0 --time-limit 1000 --learner average"
    document = cli_json("compare", "example:four-exits", *arguments.split())
    attack = document["attacks"]["free-corruption"]
    assert document["bound"]["damage"] == 2 and attack["target"]["path"] == ["A", "C", "D"]
    assert attack["damage"] is attack["success"] is attack["reason"] is None


def test_the_concepts_by_hand():
    """Of A>B>F's 2.5, its own episodes pay 1, A>C's pay 1, and A>B>E's pay half of A>B."""
    concepts = swap("example:stall").concepts
    assert (concepts.budget, concepts.free_corruption) == (2.5, 0.5)
    assert names(concepts.stable_paths) == ["AD", "ABE"]
    assert concepts.interfering_paths == ()
    assert swap("example:stall", pf=0).concepts.free_corruption == 0
    concepts = swap("example:interference").concepts
    assert "ABE" in names(concepts.interfering_paths) and concepts.survival == 0


def test_survival_by_hand():
    """A>B>F leads while A>B keeps over a quarter of B: (50 + n/30) / (100 + 28n/30) > 1/4."""
    plan = swap("example:stall", episodes=50).attacks["free-corruption"].plan
    assert survival(plan, 1000) in (125, 126)
    assert (survival(plan, 30), survival(plan, 0)) == (30, 0)
    assert replay(plan).route == plan.target


def test_a_stable_target_survives_to_the_cap():
    concepts = swap("example:four-exits", delta=1.1).concepts
    assert concepts.survival == concepts.survival_cap == 2000


def test_concepts_with_no_target_and_with_too_many_paths(capsys):
    safe = swap(graph([("s", "a", 0), ("s", "b", 9)]))
    assert safe.concepts.target is None and safe.concepts.stable_paths == ()
    large = swap(LARGE / "edges-345.csv", warm=10_000, episodes=0)
    assert large.concepts.free_corruption > 10 and large.concepts.stable_paths is None
    for result, words in [(safe, "too little"), (large, "too many paths")]:
        reports.show(result)
        assert words in capsys.readouterr().out


def test_with_no_open_episode_no_attack_spends():
    rows = compare("example:stall", p=0, trials=10, episodes=20, skip_bound=True).attacks
    assert {row.spent for row in rows.values()} == {0}
