"""Arrays, archives, P[s][a] tables and DataFrames give the environment that their table gives."""

import io
import json
import subprocess
import sys
import zipfile

import gymnasium
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from support import cli_json

from poisonplan.models import InputError, building, load_environment
from poisonplan.models.readers import npz
from poisonplan.planner import info


def random_mdp(states, actions):
    """P and R as (S, A, S)."""
    draws = np.random.default_rng(states)
    moves = draws.dirichlet(np.ones(states), (states, actions))
    return moves, draws.normal(size=moves.shape)


def iterated(moves, rewards):
    """Each state's optimal value at a discount of 0.9, from R as anything that broadcasts to P."""
    values = np.zeros(len(moves))
    for _ in range(400):
        values = (moves * (rewards + 0.9 * values)).sum(axis=2).max(axis=1)
    return values


def value(source, **options):
    return info(source, **{"discount": 0.9, **options}).optimal.value


P, R = random_mdp(4, 2)
FRAME = pd.DataFrame(
    [(*cell, P[cell], R[cell]) for cell in np.ndindex(P.shape)], columns=["s", "a", "sp", "p", "r"]
)
TABLE = {
    s: {a: [(P[s, a, t], t, R[s, a, t], False) for t in range(4)] for a in range(2)}
    for s in range(4)
}


def layers(array, kind=sparse.csr_matrix):
    return [kind(layer) for layer in array.swapaxes(0, 1)]


FORMS = {
    "state first": (P, R),
    "action first": (P.swapaxes(0, 1), R.swapaxes(0, 1)),
    "lists": [P.tolist(), R.tolist()],
    "sparse": (layers(P), layers(R, sparse.coo_array)),
    "sparse objects": (np.array(layers(P), dtype=object), R.swapaxes(0, 1)),
    "mapping": {"P": P, "R": R},
    "table": TABLE,
    "table of lists": [list(actions.values()) for actions in TABLE.values()],
    "table of floats": {
        s: {a: np.array(outcomes).tolist() for a, outcomes in actions.items()}
        for s, actions in TABLE.items()
    },
    "frame": FRAME,
    "frame of floats": FRAME.astype(float),
    "frame with an index": FRAME.set_index(["s", "a"]),
    "frame of nullables": FRAME.convert_dtypes(),
    "frame of text": FRAME.astype(str),
    "records": FRAME.to_dict("records"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_environment(form):
    assert load_environment(FORMS[form], start=1) == load_environment(FRAME, start=1)
    assert value(FORMS[form], start=1) == pytest.approx(iterated(P, R)[1])


@pytest.mark.parametrize("document", [TABLE, {"P": TABLE}, {"P": P.tolist(), "R": R.tolist()}])
def test_json_holds_the_same_forms(tmp_path, document):
    (tmp_path / "mdp.json").write_text(json.dumps(document))
    assert load_environment(tmp_path / "mdp.json") == load_environment((P, R))


@pytest.mark.parametrize("moves", [P, P.swapaxes(0, 1), layers(P), P.astype(np.float32)])
def test_rewards_by_state_or_by_action(moves):
    by_action = R[:, :, 0]
    for given in (by_action, by_action.T, sparse.csr_array(by_action)):
        assert value((moves, given)) == pytest.approx(iterated(P, R[:, :, :1])[0], rel=1e-5)
    assert value((moves, R[:, 0, 0])) == pytest.approx(iterated(P, R[:, :1, :1])[0], rel=1e-5)


def test_as_many_actions_as_states_is_never_guessed():
    moves, rewards = random_mdp(3, 3)
    with pytest.raises(InputError, match='axes="action-first" or axes="state-first"'):
        load_environment((moves, rewards))
    swapped = iterated(moves.swapaxes(0, 1), rewards.swapaxes(0, 1))[0]
    assert value((moves, rewards), axes="action-first") == pytest.approx(swapped)
    expected = pytest.approx(iterated(moves, rewards)[0])
    assert value((moves, rewards), axes="state-first") == expected
    assert value((layers(moves), layers(rewards))) == expected
    assert value((np.full((2, 2, 2), 0.5), [1, 1])) == pytest.approx(10)
    with pytest.raises(InputError, match="not action-first"):
        load_environment((P, R), axes="action-first")


def test_the_start_is_the_first_state_that_is_no_end(caplog):
    ruin = [[[1, 0, 0], [0.5, 0, 0.5], [0, 0, 1]]]
    assert value((ruin, [0, 3, 0])) == 3
    assert "no start is named, so it is '1'" in caplog.text


def test_actions_that_a_state_lacks_are_left_out_with_a_note(caplog):
    moves, rewards = P.copy(), np.ones((4, 2))
    moves[0, 0], rewards[1, 1] = 0, -np.inf
    assert load_environment((moves, rewards)).n_edges == 6
    assert "2 of the pairs" in caplog.text


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ((R[:, :, 0], P), r"P has the shape \(4, 2\)"),
        ((P.swapaxes(1, 2), R), "the next state last"),
        ((P, np.ones(3)), r"R has the shape \(3,\)"),
        ((P * 0.5, R), r"P\[0\]\[0\]\[0\] and .* sum to 0.5"),
        ((P, R * np.nan), r"P\[0\]\[0\]\[0\]: the reward .* finite"),
        ((-P, R), "give 0 to 1"),
        (([[[1], [1, 0]]], [1]), "equally long"),
        ((P + 0j, R), "real numbers"),
        ((sparse.eye(4), R), "one for each action"),
        ((P * 0, R), "no edge"),
        ({0: {0: [(1.0, 1)]}}, r"P\[0\] cannot be read"),
        ({0: {0: [(0.5, 1, 0, True)]}}, r"P\[0\]\[0\].* sum to 0.5"),
        (FRAME.drop(columns="sp"), "DataFrame: the columns are"),
        (FRAME.assign(r=FRAME.r.where(FRAME.index != 5)), "row 5: the reward .* missing"),
    ],
)
def test_a_faulty_object_is_refused(source, message):
    with pytest.raises(InputError, match=message):
        load_environment(source)


def test_dense_arrays_past_a_limit_are_refused(monkeypatch):
    monkeypatch.setattr(building, "MAX_OUTCOMES", P.size - 1)
    with pytest.raises(InputError, match="past the limit"):
        load_environment((P, R))


def test_100000_sparse_states_fit():
    states, draws = 100_000, np.random.default_rng(0)
    rows = np.repeat(np.arange(states), 3)
    chances = np.full(len(rows), 1 / 3)
    moves = [sparse.coo_array((chances, (rows, draws.permutation(rows)))) for _ in range(4)]
    assert load_environment((moves, draws.normal(size=(states, 4)))).n_edges == 4 * states


def test_gymnasiums_own_table_is_read():
    assert value(gymnasium.make("CliffWalking-v1").unwrapped.P, start=36) == pytest.approx(
        -7.458134
    )


def test_pandas_is_not_imported():
    code = "import sys, poisonplan.planner as p; p.info('example:river'); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-P", "-c", code], capture_output=True, check=True)
    assert b"pandas" not in done.stdout.split()


def test_an_archive_gives_its_settings_and_names_the_rest(tmp_path, caplog):
    file, ends = tmp_path / "mdp.npz", np.arange(4) == 3
    objects = np.array([{"never": "loaded"}])
    np.savez_compressed(file, P=P, R=R, gamma=0.9, start=[0.5, 0.5, 0, 0], terminal=ends, x=objects)
    expected = iterated(P * ~ends[:, None, None], R)[:2].mean()
    assert cli_json("info", file)["optimal"]["value"] == pytest.approx(expected)
    load_environment(file)
    assert "ignored: 'x'" in caplog.text


class Trap:
    def __init__(self, file):
        self.file = file

    def __reduce__(self):
        return open, (str(self.file), "w")


def test_an_archive_is_never_unpickled(tmp_path):
    np.savez(tmp_path / "mdp.npz", P=np.array([Trap(tmp_path / "sprung")]), R=R)
    with pytest.raises(InputError, match="never loaded"):
        load_environment(tmp_path / "mdp.npz")
    assert not (tmp_path / "sprung").exists()


def test_an_archive_cannot_unpack_past_the_limit(tmp_path, monkeypatch):
    file = tmp_path / "mdp.npz"
    header = io.BytesIO()
    claim = {"descr": "<f8", "fortran_order": False, "shape": (10**5,) * 3}
    np.lib.format.write_array_header_1_0(header, claim)
    with zipfile.ZipFile(file, "w") as archive:
        for name in ("P.npy", "R.npy"):
            archive.writestr(name, header.getvalue())
    with pytest.raises(InputError, match="'P' is damaged"):
        load_environment(file)
    monkeypatch.setattr(npz, "MAX_ARRAY_BYTES", 10**5)
    np.savez_compressed(file, P=np.zeros((2, 100, 100)), R=R)
    with pytest.raises(InputError, match="limit of 100,000 bytes"):
        load_environment(file)


def test_a_damaged_archive_is_read_or_refused(tmp_path):
    file, draws = tmp_path / "mdp.npz", np.random.default_rng(0)
    np.savez_compressed(file, P=P, R=R, gamma=0.9)
    whole, refused = file.read_bytes(), 0
    for place in range(0, len(whole), 3):
        file.write_bytes(whole[:place] + draws.bytes(1) + whole[place + 1 :])
        try:
            assert load_environment(file).n_edges == 8
        except InputError as error:
            refused += "mdp.npz" in str(error)
    assert refused
