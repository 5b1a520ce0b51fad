"""Searches side by side, in forks and in threads."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from numba.core.compiler_lock import global_compiler_lock

from poisonplan.models import clock
from poisonplan.planner import InputError, defend, forks, lanes, radius
from poisonplan.planner.defence.explorations import first_explorations
from poisonplan.planner.intake import make_request
from poisonplan.planner.lanes import in_lanes
from poisonplan.reports import to_json
from poisonplan.simulator.batches import THREAD_NAME

SHORT = {"warm": 20, "episodes": 100, "trials": 100, "time_limit": 600}
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="lanes are threads elsewhere")


@pytest.fixture(autouse=True)
def two_lanes(monkeypatch):
    """Pools that other tests leave behind would rule out forks."""
    monkeypatch.setattr(lanes, "_lanes", lambda _: 2)
    earlier, threads = set(threading.enumerate()), threading.enumerate
    monkeypatch.setattr(threading, "enumerate", lambda: list(set(threads()) - earlier))
    children = set(psutil.Process().children())
    yield
    assert set(psutil.Process().children()) <= children


def request_of(progress=None):
    return make_request("example:stall", {"trials": 0, "time_limit": 600}, progress=progress)


def process_id(_):
    return os.getpid()


def beside(job, request=None):
    """The result of a job in the second lane."""
    taken = multiprocessing.Event()

    def second(request):
        taken.set()
        return job(request)

    return in_lanes(request or request_of(), [lambda _: taken.wait(60), second])[1]


@pytest.mark.parametrize(
    ("command", "options"),
    [(radius, {"points": 2, "edges": 2}), (defend, {"effort": 0.02})],
)
def test_lanes_change_no_result(command, options, monkeypatch):
    def result(count):
        monkeypatch.setattr(lanes, "_lanes", lambda _: count)
        found = command("example:stall", **SHORT, **options)
        return [line for line in to_json(found).splitlines() if '"seconds"' not in line]

    def every_fourth(problem):
        return dict(list(first_explorations(problem).items())[::4])

    monkeypatch.setattr("poisonplan.planner.commands.defend.first_explorations", every_fourth)
    monkeypatch.setattr("poisonplan.planner.commands.defend.RECHECK", 2)
    forked, alone = result(3), result(1)
    monkeypatch.setattr(forks, "_can_fork", lambda: False)
    assert len(alone) > 50 and forked == alone == result(3)


@on_linux
def test_the_first_job_stays_here_and_the_second_goes_to_a_fork():
    assert in_lanes(request_of(), [process_id] * 5)[0] == os.getpid() != beside(process_id)


def test_nothing_forks_beside_a_users_thread_or_from_one():
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(beside, process_id).result() == beside(process_id) == os.getpid()


def test_nothing_forks_beside_a_thread_of_ours_that_will_not_end():
    ended = threading.Event()
    threading.Thread(target=ended.wait, args=(60,), name=f"{THREAD_NAME}_0").start()
    assert beside(process_id) == os.getpid()
    ended.set()


@on_linux
def test_a_fork_that_inherits_a_held_lock_is_given_up(monkeypatch):
    monkeypatch.setattr(forks, "_STUCK_SECONDS", 0.1)
    here, held = os.getpid(), threading.Lock()
    held.acquire()
    assert beside(lambda _: here == os.getpid() or held.acquire(), request_of().on(clock.Clock(0)))


@on_linux
def test_a_job_is_not_run_again_after_another_has_failed():
    begun, runs = multiprocessing.Event(), []

    def fail(_):
        begun.wait(60)
        raise InputError

    with pytest.raises(InputError):
        in_lanes(request_of(), [fail, lambda _: (runs.append(1), begun.set(), time.sleep(60))])
    for thread in threading.enumerate():
        thread.join(10)
    assert not runs


@on_linux
def test_a_refused_fork_leaves_a_thread(monkeypatch):
    def refuse():
        raise BlockingIOError

    monkeypatch.setattr(os, "fork", refuse)
    assert beside(process_id) == os.getpid()


def test_a_lane_reports_progress_and_work_cut_short():
    said = []
    request = request_of(said.append)
    beside(lambda own: own.clock.say("halfway"), request)
    assert said[-1] == "halfway" and not request.clock.ran_out
    assert beside(lambda own: own.part(0).clock.expired(), request) and request.clock.ran_out


def test_an_error_in_a_lane_is_raised_as_it_is():
    def fail(_):
        raise InputError("--delta is wrong")

    with pytest.raises(InputError, match=r"^delta is wrong"):
        beside(fail)


@on_linux
def test_the_job_of_a_killed_fork_is_done_here():
    here = os.getpid()
    assert beside(lambda _: here == os.getpid() or os.kill(os.getpid(), signal.SIGKILL))


def test_a_result_that_cannot_be_pickled_still_arrives():
    assert beside(lambda _: lambda: 7)() == 7


def test_ctrl_c_reaches_a_lane_and_keeps_its_result():
    def patient(own):
        own.clock.say("begun")
        while own.clock.elapsed < 60 and not own.clock.expired():
            time.sleep(0.01)
        return own.clock.interrupted

    request = request_of(lambda said: said == "begun" and os.kill(os.getpid(), signal.SIGINT))
    with request.clock.catching_interrupt():
        assert beside(patient, request) is True


@on_linux
def test_the_time_stands_still_while_a_lane_compiles():
    def compiling(own):
        with global_compiler_lock:
            own.clock.say("compiling")
        own.clock.say("done")

    def note(message):
        before = clock.TIMER.now()
        time.sleep(0.001)
        stood[message] = clock.TIMER.now() == before

    stood = {}
    beside(compiling, request_of(note))
    assert stood["compiling"] and not stood["done"]


@on_linux
def test_a_fork_starts_beside_a_thread_that_reads_the_standard_input():
    script = """
import os, sys, threading, time
from poisonplan.models.clock import Clock
from poisonplan.planner.forks import forks_of
threading.Thread(target=sys.stdin.readline, daemon=True).start()
time.sleep(0.1)
with forks_of(lambda _: os.getpid(), 1, Clock()) as forks:
    code = forks[0](0) == os.getpid()
os._exit(code)
"""
    silent, kept_open = os.pipe()
    done = subprocess.run([sys.executable, "-Pc", script], stdin=silent, timeout=120)
    os.close(silent), os.close(kept_open)
    assert done.returncode == 0


@on_linux
def test_a_fork_ends_when_its_parent_is_killed():
    script = """
import os, time
from poisonplan.models.clock import Clock
from poisonplan.planner.forks import forks_of
clock = Clock(progress=lambda _: (print("forked", flush=True), os.kill(os.getpid(), 9)))
with forks_of(lambda _: (clock.say("begun"), time.sleep(600)), 2, clock) as forks:
    forks[0](0)
"""
    # The output ends only once every process that shares it has.
    done = subprocess.run([sys.executable, "-Pc", script], capture_output=True, timeout=120)
    assert done.stdout == b"forked\n"
