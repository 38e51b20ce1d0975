"""Print what Airflow makes of a DAG folder, as JSON. Run apart, because importing Airflow rewires logging."""

import json
import sys
from datetime import timedelta
from itertools import islice

import pendulum
from airflow.dag_processing.dagbag import DagBag
from airflow.serialization.encoders import coerce_to_core_timetable
from airflow.timetables.base import TimeRestriction

IO_EVENTS = ("open", "socket.connect", "socket.getaddrinfo", "sqlite3.connect", "subprocess.Popen")


def ticks(dag):
    """When the schedule fires, from the start of 2026 on."""
    timetable, last = coerce_to_core_timetable(dag.timetable), None
    restriction = TimeRestriction(pendulum.datetime(2026, 1, 1), None, catchup=True)
    while run := timetable.next_dagrun_info(last_automated_data_interval=last, restriction=restriction):
        last = run.data_interval
        yield run.run_after.isoformat()


def facts(dag):
    return {
        "doc": dag.doc_md,
        "catchup": dag.catchup,
        "start_date": dag.start_date,
        "max_active_runs": dag.max_active_runs,
        "hours": dag.dagrun_timeout / timedelta(hours=1),
        "params": list(dag.params),
        "ticks": list(islice(ticks(dag), 360)),
        "tasks": {
            task.task_id: {
                "retries": task.retries,
                "hours": task.execution_timeout / timedelta(hours=1),
                "at_once": task.max_active_tis_per_dag,
                "mapped": task.is_mapped,
                "after": sorted(task.get_flat_relative_ids(upstream=True)),
            }
            for task in dag.tasks
        },
    }


if __name__ == "__main__":
    touched = []
    sys.addaudithook(lambda event, arguments: event in IO_EVENTS and touched.append([event, str(arguments[0])]))
    bag = DagBag(sys.argv[1])
    parsing = {"touched": list(touched), "modules": list(sys.modules), "errors": bag.import_errors}
    print(json.dumps(parsing | {"dags": {name: facts(dag) for name, dag in bag.dags.items()}}, default=str))
