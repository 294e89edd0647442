"""Keeps the benchmarks working. They check their own results; nothing here depends on how long they take."""

import sys

import pytest

from benchmarks import rows
from benchmarks.__main__ import lines, main, measure

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the benchmarks read /proc")

ROWS = [*rows.AGAINST_PEER, *rows.AGAINST_A_TENTH]
ON_ENGINE = ("parallel", "construct", "stack", "rest")
BUILT = ("built", "preview", "preview200")
"""These run together, since they share two builds."""


def check_report(names, capsys):
    main([*names, "--tiny"])
    _, _, *results = capsys.readouterr().out.strip().splitlines()
    table = [[cell.strip() for cell in result.strip("|").split("|")] for result in results]
    assert {cells[0] for cells in table} == {f"`{name}`" for name in names}
    assert all(len(cells) == 7 and float(cells[4]) >= 0 for cells in table)


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[pytest.mark.engine] * (n in ON_ENGINE)) for n in ROWS if n not in BUILT]
)
def test_row_runs_and_reports(name, request, capsys):
    if name in ON_ENGINE:
        request.getfixturevalue("pulumi_bin")
    check_report([name], capsys)


@pytest.mark.engine
@pytest.mark.usefixtures("pulumi_bin")
def test_the_rows_of_built_plugins_run_and_report(capsys):
    check_report(BUILT, capsys)


def test_sides_take_turns_at_going_first():
    order = []
    row = rows.Row("", [lambda: order.append("a") or {"time": 1}, lambda: order.append("b") or {"time": 2}], {}, 1, [])
    assert measure(row, 3) == ([{"time": 1}] * 3, [{"time": 2}] * 3)
    assert "".join(order) == "abbaab"


def test_report_compares_medians_and_marks_a_miss():
    row = rows.Row("Work", [], {"time": 0.5, "memory": 1.0}, 3, [])
    samples = [[{"time": time, "memory": 30} for time in times] for times in ((1, 2, 9), (4, 4, 3))]
    samples[1] = [sample | {"memory": 20} for sample in samples[1]]
    assert list(lines("row", row, samples)) == [
        "| `row` | Work: time | 2.00 s | 4.00 s | 0.50 | 0.25 to 3.00 in 3 | ≤ 0.5 |",
        "| `row` | Work: memory | 30.0 MB | 20.0 MB | 1.50 | 1.50 to 1.50 in 3 | ≤ 1.0, **missed** |",
    ]


@pytest.mark.parametrize(("argv", "message"), [(["lunch"], "there is no row 'lunch'"), (["--rounds=0"], "at least 1")])
def test_bad_arguments_are_refused(argv, message, capsys):
    with pytest.raises(SystemExit):
        main(argv)
    assert message in capsys.readouterr().err
