"""What we lean on inside cvxpy, highspy and numba. If one of these fails after an upgrade, see
`solvers/internals.py` or `models/jit/`."""

import gc
import multiprocessing
import subprocess
import sys
from typing import NamedTuple

import cvxpy as cp
import numba
import numpy as np
import pytest
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from support import ROOT

from poisonplan.models.clock import Clock
from poisonplan.models.compiled import inline, routine
from poisonplan.models.jit.pipeline import UNCOUNTED, KernelCompiler
from poisonplan.models.jit.shared import Shared, shared
from poisonplan.solvers.backend import Backend, Status
from poisonplan.solvers.internals import StandardForm, takes_integers

uncached = numba.njit(pipeline_class=KernelCompiler, **UNCOUNTED)


def knapsack(size=12):
    weights, values = np.random.default_rng(0).integers(10**4, 10**5, (2, size))
    taken = cp.Variable(size, boolean=True)
    return cp.Problem(cp.Maximize(values @ taken + 3), [weights @ taken <= weights.sum() // 2])


def market_split():
    """No solver settles it in minutes, and every solver has a solution at once."""
    rows = np.random.default_rng(0).integers(100, size=(6, 50))
    taken = cp.Variable(50, boolean=True)
    return cp.Problem(cp.Minimize(cp.norm1(rows @ taken - rows.sum(axis=1) // 2)))


def test_cvxpy_lays_a_program_out_as_we_expect():
    x, z = cp.Variable(2, bounds=[-1, 5]), cp.Variable(boolean=True)
    rows = [x[0] + z <= 3, cp.sum(x) == 4, x[1] <= 7]
    form = StandardForm(cp.Problem(cp.Maximize(2 * x[0] + z), rows))
    order = [*form.columns_of(x), *form.columns_of(z)]
    assert form.rows.toarray()[:, order].tolist() == [[1, 1, 0], [1, 0, 1], [0, 1, 0]]
    assert (form.equalities, form.caps.tolist()) == (1, [4, 3, 7])
    assert np.array([form.costs, form.least, form.most])[:, order].tolist() == [
        [-2, 0, -1],
        [-1, -1, 0],
        [5, 5, 1],
    ]
    assert takes_integers("SCIPY") and not takes_integers("CLARABEL")


@pytest.mark.parametrize("solver", ["HIGHS", "SCIPY"])
def test_a_solve_agrees_with_cvxpys_own(solver):
    ours, theirs = knapsack(), knapsack()
    outcome = Backend(solver).solve(ours)
    assert outcome.status is Status.OPTIMAL
    assert outcome.value == pytest.approx(theirs.solve("HIGHS", mip_rel_gap=0)) == outcome.bound
    assert ours.variables()[0].value == pytest.approx(theirs.variables()[0].value)


@pytest.mark.parametrize("solver", ["HIGHS", "SCIPY", "SCIP", "CBC"])
def test_a_solver_keeps_its_limits_and_then_claims_no_proof(solver):
    if solver not in cp.installed_solvers():
        pytest.skip(f"{solver} is not installed")
    backend = Backend(solver, Clock(0.5))
    assert backend.solve(market_split()).status in (Status.STOPPED, Status.EMPTY)
    assert backend.clock.ran_out
    backend = Backend(solver, Clock(60))
    assert backend.solve(market_split(), nodes=5).status in (Status.STOPPED, Status.EMPTY)
    assert not backend.clock.ran_out


def test_a_series_of_programs_starts_from_the_last_basis():
    rows, backend, found = np.random.default_rng(0).random((30, 30)), Backend().for_series(), []
    for cap in (1.0, 2.0):
        x = cp.Variable(30, nonneg=True)
        found.append(backend.solve(cp.Problem(cp.Maximize(cp.sum(x)), [rows @ x <= cap])).value)
    assert found[1] == pytest.approx(2 * found[0]) and len(backend.bases) == 1


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="forks")
def test_a_forked_child_solves_after_its_parent_did_on_several_threads():
    script = f"""
import os, signal, sys
sys.path.insert(0, {str(ROOT / "tests")!r})
from test_internals import Backend, knapsack
first = Backend().solve(knapsack(40), threads=4).value
if not (child := os.fork()):
    signal.alarm(60)
    os._exit(Backend().solve(knapsack(40), threads=4).value != first)
sys.exit(os.waitpid(child, 0)[1] != 0)
"""
    assert subprocess.run([sys.executable, "-Pc", script], check=False).returncode == 0


@pytest.mark.parametrize(
    ("owner", "name"),
    [
        (JITCodeLibrary, "add_ir_module"),
        (JITCodeLibrary, "_optimize_functions"),
        (JITCodeLibrary, "_optimize_final_module"),
        (JITCodeLibrary, "_finalize_final_module"),
        (FunctionCache, "_load_overload"),
        (FunctionCache, "_guard_against_spurious_io_errors"),
    ],
)
def test_numba_still_has_what_we_override(owner, name):
    assert callable(getattr(owner, name))


@shared
class Inner(NamedTuple):
    cube: np.ndarray
    flag: bool


@shared
class Outer(NamedTuple):
    scale: float
    inner: Inner
    marks: np.ndarray


@inline
def _last_row(inner, plane):
    return inner.cube[plane][inner.cube.shape[1] - 1]


@uncached
def _mark(outer):
    row = _last_row(outer.inner, 1)
    for place in range(len(row)):
        outer.marks[place] = outer.inner.flag and row[place] > 21
        outer.inner.cube[0, 0, place] = outer.scale * row[place]
    return _last_row(outer.inner, len(outer.inner.cube) - 2)[0]


@pytest.mark.parametrize("step", [1, 2])
def test_a_shared_tuple_acts_as_python_does_even_if_an_array_has_gaps(step):
    ours, plain = (
        Outer(0.5, Inner(np.arange(24.0).reshape(2, 3, 4), True), np.zeros(4 * step, bool)[::step])
        for _ in range(2)
    )
    assert isinstance(numba.typeof(ours), Shared) == (step == 1)
    assert _mark(ours) == 8 and gc.isenabled()
    plain.marks[:], plain.inner.cube[0, 0] = plain.inner.cube[1, 2] > 21, plain.inner.cube[1, 2] / 2
    assert np.array_equal(ours.marks, plain.marks)
    assert np.array_equal(ours.inner.cube, plain.inner.cube)
    assert len(_last_row.signatures) == 1  # The constant 1 gets no version of its own.


@routine
def _doubled(x):
    return 2 * x


@inline
def _twice_doubled(x):
    return _doubled(_doubled(x))


def test_a_routine_stays_out_of_the_inlined_function_that_calls_it():
    whole = uncached(lambda x: _twice_doubled(x))
    assert whole(1.5) == 6
    lines = whole.inspect_llvm(whole.signatures[0]).splitlines()
    defined = [line for line in lines if line.startswith("define")]
    assert sum("_doubled" in x for x in defined) == 1 and not any("_twice" in x for x in defined)


def test_a_generator_cannot_keep_a_shared_tuple():
    @uncached
    def counts(inner):
        while True:
            yield len(inner.cube)

    with pytest.raises(Exception, match="cannot be kept"):
        counts(Inner(np.zeros(3), True))


def test_compiling_holds_the_lock_that_the_clock_watches():
    with event.install_recorder("numba:compiler_lock") as seen:
        uncached(lambda x: x + 1)(1)
    assert seen.buffer


def test_a_kernel_is_cached_until_a_constant_or_a_callee_in_another_file_changes(tmp_path):
    head = "from poisonplan.models.compiled import inline, kernel\n"
    main = "from parts import FIRST, second\n@kernel\ndef both():\n    return FIRST + second()\n"
    (tmp_path / "whole.py").write_text(head + main)
    show = "from whole import both; print(both(), len(both.stats.cache_hits))"

    def run(first, second):
        parts = f"from numbers_ import FIRST\n@inline\ndef second():\n    return {second}\n"
        (tmp_path / "parts.py").write_text(head + parts)
        (tmp_path / "numbers_.py").write_text(f"FIRST = {first}\n")
        call = [sys.executable, "-Bc", f"import sys; sys.path.append('.'); {show}"]
        return subprocess.check_output(call, cwd=tmp_path, text=True).split()

    runs = [run(*numbers) for numbers in ((1, 10), (1, 10), (2, 10), (2, 20))]
    assert runs == [["11", "0"], ["11", "1"], ["12", "0"], ["22", "0"]]
