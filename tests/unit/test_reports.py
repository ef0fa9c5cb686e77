import csv
import io
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st
from wcwidth import width

from toolq.records.reports import Question, Report
from toolq_cli.reports import as_csv, as_table

BY_USER = Question(by=["user"])
SUMS = {
    **dict.fromkeys(["tool_calls", "tool_errors", "refusals", "cache_hits", "model_calls"], 1),
    **dict.fromkeys(["model_errors", "uncounted_calls", "unpriced_calls", "estimated_calls"], 0),
    "input_tokens": None,
    "output_tokens": 12_345,
    "cost": "0.0000001",
}


def report_on(*users):
    lines = [{"user": user, "service": "shop", **SUMS} for user in users]
    day = date(2027, 1, 1)
    return Report(since=day, until=day, time_zone="UTC", data=lines, has_more=False, total=SUMS)


def row_of(user):
    [row] = csv.DictReader(io.StringIO(as_csv(BY_USER, report_on(user)).decode("utf-8-sig"), ""))
    return row


@pytest.mark.parametrize(
    "user",
    [
        *("=1+1", "+1", "-a", "@SUM(A1)", " =1", "\t=1", "＝1", "'a"),
        *("0017", "1e5", "3/4", "1234567890123456789", "2027-01-02", "50%", "TRUE", "mar1"),
    ],
)
def test_what_a_spreadsheet_would_run_or_change_is_marked_as_text(user):
    assert row_of(user)["user"] == f"'{user}"


@pytest.mark.parametrize("user", ["ann", "42", "a=1", 'a;"b",c', "张三", "ann@example.com", "mark"])
def test_other_text_and_the_numbers_are_as_they_are(user):
    row = row_of(user)
    assert (row["user"], row["cost"], row["input_tokens"]) == (user, "0.0000001", "")


@given(st.text(min_size=1))
def test_a_cell_is_never_a_formula_and_can_be_read_back(user):
    cell = row_of(user)["user"]
    assert cell.removeprefix("'") == user
    assert not cell.lstrip().startswith(tuple("=+-@"))


def test_a_tiny_cost_does_not_look_like_none():
    assert as_table(BY_USER, report_on("ann")).endswith("<$0.0001")


def test_a_table_lines_up_and_holds_no_escape_sequence():
    table = as_table(BY_USER, report_on("张三", "ann\x1b[2J", None))
    assert len({width(line) for line in table.splitlines()[2:]}) == 1
    assert "\x1b" not in table and "(none)" in table
