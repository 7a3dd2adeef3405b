"""Ctrl-C, progress bars, threads and forks."""

import multiprocessing
import os
import re
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import locbayes as lb
from laws import curve

RNG = np.random.default_rng(0)


def slow_fit(**options):
    x, y, _ = curve("multiplicative_uniform", 100_000)
    return lambda: lb.regress(x, y, noise="multiplicative_uniform", method=lb.Lepski(3), **options)


def slow_trend(**options):
    x, covariates = RNG.standard_t(2, 50_000), RNG.random((50_000, 400))
    return lambda: lb.shrink(x, covariates=covariates, **options)


def slow_counts(**options):
    counts = RNG.integers(10**3, 10**5, 3 * 10**6)
    return lb.shrink_rates(counts, counts + counts[::-1], **options).interval


def slow_interval(**options):
    return lb.shrink(RNG.standard_t(2, 2 * 10**6), prior="npmle", **options).interval


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("prepare", [slow_fit, slow_trend, slow_counts, slow_interval])
def test_ctrl_c_stops_a_call_inside_the_core(prepare, threads):
    """Unstopped, each call takes seconds. The bound is in CPU time, which a busy machine keeps."""
    call = prepare(threads=threads)
    pressed = []

    def press():
        pressed.append(time.process_time())
        signal.raise_signal(signal.SIGINT)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.15, press)
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            call()
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)
    assert time.process_time() - pressed[0] < 0.5 * threads
    assert lb.regress([0, 1, 2], [4, 4, 4]).estimate == pytest.approx(4)


def test_the_bar_moves_and_changes_nothing(capsys):
    def slow_density(y, f):
        time.sleep(max(0, min(0.002, deadline - time.monotonic())))
        return -np.abs(y - f) * 5

    x, y, _ = curve("gaussian", 300)
    options = {"noise": lb.noise.Custom(slow_density), "method": lb.Window(0.1, 0)}
    deadline = time.monotonic() + 0.5
    fit = lb.regress(x, y, progress=True, **options)
    frames = capsys.readouterr().err.split("\r")
    assert any(re.match(r"locbayes, pass \d+: +\d?\d%", frame) for frame in frames)
    assert "100%" in frames[-1]
    assert_array_equal(fit.estimate, lb.regress(x, y, **options).estimate)
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize(
    ("module", "extra", "call"),
    [
        ("tqdm.auto", "progress", lambda: lb.shrink([1, 2, 3], progress=True)),
        ("pandas", "pandas", lambda: lb.shrink([1, 2, 3]).to_frame()),
        ("matplotlib.pyplot", "plot", lambda: lb.shrink([1, 2, 3]).plot()),
    ],
)
def test_a_missing_dependency_names_its_extra(monkeypatch, module, extra, call):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=f'"{extra}" extra'):
        call()


def several_jobs(seed):
    x, y, _ = curve("uniform", 40_000)
    y = np.roll(y, seed)
    fit = lb.regress(x, y, threads=2)
    return [fit.estimate, fit.interval()[0], lb.shrink(y, 0.1, prior="normal", threads=2).std]


def test_calls_from_several_threads_do_not_disturb_each_other():
    shared = lb.regress(*curve("uniform", 300)[:2], noise="uniform", method=lb.Lepski(1))
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(several_jobs, range(4))
        bands = pool.map(lambda _: shared.interval(), range(4))
    assert_array_equal(list(results), [several_jobs(seed) for seed in range(4)])
    assert_array_equal(list(bands), [shared.interval()] * 4)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_process_forked_during_a_call_can_compute():
    expected = several_jobs(0)
    with ThreadPoolExecutor(1) as pool:
        pool.map(several_jobs, range(3))
        with multiprocessing.get_context("fork").Pool(1) as children:
            assert_array_equal(children.apply_async(several_jobs, [0]).get(60), expected)


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_dask_worker_uses_one_thread_by_default():
    from distributed import Client

    from locbayes._scalars import as_threads

    loopback = {"host": "tcp://127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with Client(processes=False, scheduler_kwargs={"dashboard": False}, **loopback) as client:
        assert client.submit(as_threads, None).result() == 1
        assert client.submit(as_threads, 3).result() == 3
        assert as_threads(None) == 0
