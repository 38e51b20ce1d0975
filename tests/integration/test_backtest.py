from datetime import date, timedelta

import pytest
from typer.testing import CliRunner

from carl.cli import app
from carl.core.errors import CarlError
from carl.jobs.models.backtest import EXPERIMENTS, backtest
from tests.support.shop import add_orders, add_products

DAY = date(2026, 1, 1)


def add_regulars(workspace):
    add_products(workspace, {"product_id": "cup"})
    add_orders(workspace, *((f"c{n}", "cup", DAY - timedelta(1 + n + 60 * k)) for n in range(60) for k in range(8)))


def test_an_empty_shop_is_told_why_there_are_no_results(workspace):
    with pytest.raises(CarlError, match="too little history"):
        backtest(workspace, EXPERIMENTS, DAY)


def test_the_period_beats_a_year_later_for_regulars(workspace, caplog):
    add_regulars(workspace)
    found = backtest(workspace, ["timing", "reminders"], DAY).query("measure == 'F1'").set_index("method")
    assert found.loc["a year later", "value"] == 0
    assert 0.9 < found.loc["by period", "low"] <= found.loc["by period", "value"] <= found.loc["by period", "high"] <= 1
    assert "too little history to backtest reminders" in caplog.text


def test_the_command_prints_methods_beside_each_other(sqlite_workspace):
    add_regulars(sqlite_workspace)
    output = CliRunner().invoke(app, ["backtest", "timing"], env={"CARL_HOME": str(sqlite_workspace.home)}).stdout
    starts = [line.split("  ")[0] for line in output.splitlines()]
    assert starts[:2] + starts[3:6] == ["Timing: daily campaign", "method", "a year later", "by period", "learned"]
    assert "prediction, not extra sales" in output
