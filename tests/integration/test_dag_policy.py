import json
import subprocess
import sys
from datetime import datetime, timedelta
from itertools import pairwise
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from carl.core.bundled import bundled
from carl.jobs.operations.scheduled import check_hour
from tests.support.airflow import DAGS, environment, midday
from tests.support.shop import configured

ZONE, HOUR = "Europe/Vienna", 2  # An hour that March skips and October has twice.


def ask(home, variables, *module):
    done = subprocess.run(
        [sys.executable, "-m", *module],
        env=environment(home, f"sqlite:///{home}/airflow.db", 0, variables),
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("airflow")


@pytest.fixture(scope="module")
def parsed(home):
    """Parsed through a link in somebody's DAG folder, which puts Carl's folder on no import path."""
    (home / "dags").mkdir()
    (home / "dags" / "carl").symlink_to(bundled("dags"))
    variables = {"CARL_HOME": home / "workspace", "CARL_SHOP__TIMEZONE": ZONE, "CARL_CAMPAIGN_HOUR": HOUR}
    return ask(home, variables, "tests.support.dag_facts", home / "dags")


@pytest.fixture(params=DAGS)
def dag(parsed, request):
    return parsed["dags"][request.param]


def test_the_folder_holds_these_dags(parsed):
    assert parsed["errors"] == {}
    assert set(parsed["dags"]) == set(DAGS)


def test_parsing_imports_neither_carl_nor_its_libraries(parsed):
    assert not {"carl", "pandas", "xgboost"} & set(parsed["modules"])


def test_parsing_reaches_no_workspace_database_or_network(parsed, home):
    assert {event for event, _ in parsed["touched"]} == {"open"}
    assert not [path for _, path in parsed["touched"] if str(home / "workspace") in path]


def test_a_dag_never_catches_up_and_no_task_overlaps_itself(dag):
    assert (dag["catchup"], dag["start_date"]) == (False, None)
    assert {task["at_once"] for task in dag["tasks"].values() if not task["mapped"]} == {1}


def test_a_run_that_cannot_start_blocks_no_other_and_ends_within_a_day(dag):
    assert dag["max_active_runs"] > 1
    assert dag["hours"] <= 24


def test_a_dag_says_what_to_do_when_it_fails(dag):
    assert "If it fails" in dag["doc"]


def test_every_task_has_retries_and_a_time_out(dag):
    assert dag["tasks"]
    for task in dag["tasks"].values():
        assert task["retries"] > 0
        assert 0 < task["hours"] < 24


def test_the_campaign_sends_in_shards_after_fresh_data_and_models(parsed):
    campaign = parsed["dags"]["carl_campaign"]
    assert campaign["params"] == ["rehearse", "as_of", "customers", "limit"]
    assert {name for name, task in campaign["tasks"].items() if task["mapped"]} == {"plan", "send"}
    assert {"sync", "train"} <= set(campaign["tasks"]["plan"]["after"])
    assert "plan" in campaign["tasks"]["send"]["after"]
    assert "check_models" not in campaign["tasks"]["send"]["after"]


def test_the_campaign_runs_once_on_each_of_the_shops_days_through_both_clock_changes(parsed, sqlite_workspace):
    ticks = [datetime.fromisoformat(tick) for tick in parsed["dags"]["carl_campaign"]["ticks"]]
    local = [tick.astimezone(ZoneInfo(ZONE)) for tick in ticks]
    assert {later.date() - earlier.date() for earlier, later in pairwise(local)} == {timedelta(days=1)}
    assert [f"{moment:%F %H:%M}" for moment in local if moment.hour != HOUR] == ["2026-03-29 03:00"]
    shop = configured(sqlite_workspace, shop={"timezone": ZONE})
    for tick in ticks:
        check_hour(shop, tick, HOUR)


def test_the_report_is_weekly(parsed):
    assert {datetime.fromisoformat(tick).strftime("%A") for tick in parsed["dags"]["carl_report"]["ticks"]} == {
        "Monday"
    }


def test_a_refused_model_and_a_zone_that_only_carl_toml_knows_fail_their_runs(home, sqlite_workspace):
    zone = midday()["CARL_SHOP__TIMEZONE"]
    (sqlite_workspace.home / "carl.toml").write_text(f'shop.timezone = "{zone}"')
    failures = ask(home, {"CARL_HOME": sqlite_workspace.home}, "tests.support.dag_alarms")
    assert failures["first model"] is None
    assert failures["worse model"].startswith("AirflowFailException: Kept the current saleability model")
    assert f"not at 09:00; set CARL_SHOP__TIMEZONE={zone}" in failures["wrong hour"]
