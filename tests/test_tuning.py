"""The training problems, and the script that fits the constants."""

import re
import subprocess
import sys

import numpy as np
import pytest

from project import ROOT, run
from tuning import __main__ as script
from tuning import curves, table
from tuning.measure import SCORES


def test_problems_follow_their_seed():
    first, again, other = (curves.problems(9, seed) for seed in (0, 0, 1))
    for one, same, fresh in zip(first, again, other, strict=True):
        np.testing.assert_array_equal(one.y, same.y)
        assert not np.array_equal(one.y, fresh.y)
        assert np.isfinite([*one.y, *one.truth_on_grid]).all()
        assert (np.diff(one.x) >= 0).all()


@pytest.mark.parametrize(
    ("law", "mean", "sd"),
    [
        ("gaussian", 0, 1),
        ("uniform", 0, 1),
        ("exponential", 1, 1),
        ("multiplicative_uniform", 0.5, 12**-0.5),
    ],
)
def test_clean_noise_follows_its_law(law, mean, sd):
    clean = [p for index in range(40) if "clean" in (p := curves.draw(law, 0, index)).label]
    remove = np.divide if law == "multiplicative_uniform" else np.subtract
    noise = np.concatenate([remove(p.y, p.truth) for p in clean])
    np.testing.assert_allclose([noise.mean(), noise.std()], [mean, sd], atol=0.03)


@pytest.mark.parametrize("path", table.TABLES.values(), ids=table.TABLES)
def test_every_entry_of_a_table_is_read_and_used(path):
    declared = re.findall(r"^LOCBAYES_\w+\((\w+)", path.read_text("utf-8"), re.M)
    assert [entry.name for entry in table.read(path)] == declared
    users = [*path.parent.rglob("*.cpp")]
    if path.parent.name == "structural":
        users += path.parents[1].glob("series/*.cpp")
    sources = "".join(source.read_text("utf-8") for source in users)
    assert set(re.findall(r"tuning::(\w+)", sources)) == set(declared)


def test_writing_changes_one_value(tmp_path):
    copy = tmp_path / "tuning.hpp"
    copy.write_bytes(table.TABLES["curve"].read_bytes())
    table.write(copy, {"kTemperature": 7.25})
    assert set(table.read(copy)) - set(table.read(table.TABLES["curve"])) == {
        table.Entry("kTemperature", 7.25, 1.0, edge_only=False)
    }


def experiment(best):
    """Of a smoother whose error is least where its constant `k` is `best`."""

    def measure(problems, constants):
        scores = np.zeros(len(problems), SCORES)
        scores["error"] = np.log(constants.get("k", 1) / best) ** 2
        return scores

    return script.Experiment(curves.problems(1, 0), measure)


@pytest.mark.parametrize(
    ("training", "fresh", "fitted"),
    [(1.7, 1.7, {"k": 1.69}), (0.6, 0.6, {"k": 0.592}), (1, 1, {}), (1.7, 1, {})],
)
def test_a_constant_moves_only_if_fresh_problems_agree(training, fresh, fitted):
    entries = [table.Entry("k", 1.0, None, edge_only=False)]
    assert script.fit(entries, experiment(training), experiment(fresh)) == fitted


def test_ablation_reports_the_rise_in_error(capsys):
    script.ablate([table.Entry("k", 1.0, np.e, edge_only=True)], experiment(1))
    _, row = capsys.readouterr().out.splitlines()
    assert row.startswith("| k | edge | 100.0 | 0.0 |")


def test_a_value_at_which_fits_fail_is_not_taken():
    def measure(problems, constants):
        return np.full(len(problems), np.nan if constants else 0.0).astype(SCORES)

    failing = script.Experiment(curves.problems(1, 0), measure)
    assert script.fit([table.Entry("k", 1.0, None, edge_only=False)], failing, failing) == {}


def test_real_fits_get_finite_scores():
    code = """if True:
        from tuning import curves, measure
        print(*sum(measure.measure(curves.problems(3, 0), {}).tolist(), ()))"""
    scores = np.array(run(sys.executable, "-c", code, cwd=ROOT / "bench").split(), float)
    assert scores.size == len(curves.problems(3, 0)) * len(SCORES)
    assert np.isfinite(scores).all()


def test_an_ordinary_build_ignores_the_environment_and_the_script_says_so():
    command = [sys.executable, "-m", "tuning", "ablate", "kTemperature", "--count", "1"]
    done = subprocess.run(command, cwd=ROOT / "bench", capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert "-DLOCBAYES_TUNING=ON" in done.stderr
