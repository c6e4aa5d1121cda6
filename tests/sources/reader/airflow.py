"""Airflow's REST API, with the answers that its releases from 2.11 to 3.3 give, on a test's clock."""

import re
from base64 import b64encode
from datetime import datetime, timedelta
from itertools import groupby
from urllib.parse import parse_qs, unquote, urlsplit

from tests.fakes.http_server import HttpFake

LOGIN = {"username": "reader", "password": "only-Looks-41"}
_BASIC = "Basic " + b64encode(":".join(LOGIN.values()).encode()).decode()
_FILTER = re.compile(r"(updated_at|start_date|end_date|execution_date|run_after)_([gl]te)")
_NOT_FOUND = 404, {"detail": "Not Found"}
FORBIDDEN = 403, {"detail": None, "title": "Forbidden"}


class FakeAirflow(HttpFake):
    def __init__(self, version, clock):
        super().__init__()
        self.version = version
        self.release = tuple(map(int, version.split(".")))
        self.is_2 = self.release < (3,)
        self.clock = clock
        self.dags, self.tasks, self.runs, self.instances = {}, {}, {}, {}
        self.import_errors, self.logs, self.tries = {}, {}, {}
        self.assets, self.xcoms, self.audit_log = {}, {}, []
        self.timezone = "UTC"
        self.hidden = set()
        """The DAGs that the role may not read."""
        self.reads_audit_log = not self.is_2
        """As the role `Viewer` of each version's usual auth manager."""
        self.health = {"metadatabase": "healthy", "scheduler": "healthy", "dag_processor": "healthy"}
        self.token = "first-token"
        self.overrides = {}
        """Answers by a pattern of the path. They need no credentials."""
        self.shuffle = None
        self.page_limit = 100
        self.before_page = lambda offset: None

    def add_dag(self, dag_id, tags=(), owner="airflow", file=None, **downstream):
        file = file or f"{dag_id}.py"
        self.dags[dag_id] = {
            "dag_id": dag_id,
            "owners": [owner],
            "tags": [{"name": tag} for tag in tags],
            "fileloc": f"/opt/airflow/dags/{file}",
            "has_import_errors": False,
            "is_paused": False,
            "max_consecutive_failed_dag_runs": 0,
            "last_parsed_time": self.clock().isoformat(),
            **({} if self.is_2 else {"relative_fileloc": file, "bundle_name": "dags-folder"}),
        }
        self.set_stale(dag_id, False)
        self.set_schedule(dag_id, None)
        self.tasks[dag_id] = [
            {"task_id": task, "owner": owner, "trigger_rule": "all_success", "downstream_task_ids": children}
            for task, children in (downstream or {"load": []}).items()
        ]

    def set_schedule(self, dag_id, timetable, next_run=None):
        if not self.is_2:
            shown = {"timetable_summary": timetable and str(timetable)}
        elif isinstance(timetable, timedelta):
            parts = {"days": timetable.days, "seconds": timetable.seconds, "microseconds": 0}
            shown = {"schedule_interval": {"__type": "TimeDelta", **parts}}
        else:
            shown = {"schedule_interval": timetable and {"__type": "CronExpression", "value": timetable}}
        planned = "next_dagrun_create_after" if self.is_2 else "next_dagrun_run_after"
        self.dags[dag_id] |= shown | dict.fromkeys((planned, "next_dagrun_data_interval_end"), next_run)

    def set_asset(self, uri, consumers=(), producers=()):
        """Each producer is a DAG's id and a task's."""
        self.assets[uri] = {
            "id": self.assets.get(uri, {}).get("id", len(self.assets) + 1),
            "uri": uri,
            "consuming_dags" if self.is_2 else "scheduled_dags": [{"dag_id": each} for each in consumers],
            "producing_tasks": [{"dag_id": dag, "task_id": task} for dag, task in producers],
        }

    def pause(self, dag_id, by="ada"):
        self.dags[dag_id]["is_paused"] = True
        self.audit_log.append({"dag_id": dag_id, "event": "paused", "owner": by, "when": self.clock()})

    def set_stale(self, dag_id, is_stale=True):
        self.dags[dag_id] |= {"is_active": not is_stale} if self.is_2 else {"is_stale": is_stale}

    def break_file(self, file, stack_trace):
        where = {"filename": f"/opt/airflow/dags/{file}" if self.release < (3, 1) else file}
        where |= {} if self.is_2 else {"bundle_name": "dags-folder"}
        self.import_errors[file] = {**where, "stack_trace": stack_trace}
        for dag_id, dag in self.dags.items():
            if dag["fileloc"].endswith(f"/{file}"):
                dag["has_import_errors"] = True
                self.set_stale(dag_id)

    def run(self, state, dag="orders", run="2026-03-09"):
        if dag not in self.dags:
            self.add_dag(dag)
        now, date = self.clock(), datetime.fromisoformat(f"{run}T00:00:00+00:00")
        self.runs[dag, run] = {
            "dag_id": dag,
            "dag_run_id": run,
            "state": state,
            "run_type": "scheduled",
            **dict.fromkeys(("logical_date", "data_interval_end", self._run_date), date),
            "start_date": self.runs.get((dag, run), {}).get("start_date", now),
            "end_date": None if state == "running" else now,
            "updated_at": now,
        }

    def task(self, state, task="load", dag="orders", run="2026-03-09", index=-1, attempt=1, **fields):
        if (dag, run) not in self.runs:
            self.run("running", dag, run)
        now = self.clock()
        self.instances[dag, run, task, index] = {
            "dag_id": dag,
            "dag_run_id": run,
            "task_id": task,
            "map_index": index,
            "state": state,
            "try_number": attempt,
            "max_tries": max(attempt - 1, 0),
            "hostname": "worker",
            "rendered_fields": {},
            **dict.fromkeys(("queued_when", "start_date", "end_date", "updated_at"), now),
            **fields,
        }

    @property
    def _run_date(self):
        return "execution_date" if self.is_2 else "run_after"

    def mark(self, state, task="load", dag="orders", run="2026-03-09"):
        self.instances[dag, run, task, -1] |= {"state": state, "updated_at": self.clock()}

    def paths(self):
        """Those asked for since the last call."""
        asked, self.requests = self.requests, []
        return [urlsplit(request.path).path for request in asked]

    def answer(self, request):
        url = urlsplit(request.path)
        for pattern, answer in self.overrides.items():
            if re.search(pattern, request.path):
                return answer
        if url.path == "/auth/token" and not self.is_2:
            return (
                (201, {"access_token": self.token})
                if request.json == LOGIN
                else (401, {"detail": "Invalid credentials"})
            )
        prefix, _, path = url.path.partition("/api/v1/" if self.is_2 else "/api/v2/")
        if prefix:
            return _NOT_FOUND
        if path == "version":
            return 200, {"version": self.version, "git_version": None}
        if path == ("health" if self.is_2 else "monitor/health"):
            beat = self.clock().isoformat()
            return 200, {
                part: {"status": status, f"latest_{part}_heartbeat": beat}
                for part, status in self.health.items()
            }
        if request.headers["Authorization"] != (_BASIC if self.is_2 else f"Bearer {self.token}"):
            return FORBIDDEN
        query = parse_qs(url.query)
        if refusal := self._refusal(path.split("/"), query):
            return refusal
        takes_only_text = (3, 0, 0) <= self.release <= (3, 0, 1)
        other_format = "application/x-ndjson" if takes_only_text or self.is_2 else "text/plain"
        if "/logs/" in path and request.headers["Accept"] == other_format:
            return 406, {"detail": "Only application/json or one other format is supported"}
        found = self._get(path, query)
        return _NOT_FOUND if found is None else (200, found)

    def _refusal(self, path, query):
        if (path == ["eventLogs"] and not self.reads_audit_log) or self.hidden & {*path[1:2]}:
            return FORBIDDEN
        orders = {"dags": "dag_id", "dagRuns": "execution_date" if self.is_2 else "run_after"}
        if any(order.lstrip("-") != orders.get(path[-1], "id") for order in query.get("order_by", ())):
            return 400, {"detail": "Ordering is disallowed or the attribute does not exist on the model"}
        return None

    def _get(self, path, query):
        lists = {
            "dags/~/dagRuns/~/taskInstances": ("task_instances", self.instances),
            "dags/~/dagRuns": ("dag_runs", self.runs),
            **dict.fromkeys(["datasets" if self.is_2 else "assets"], (path, self.assets)),
        }
        if path == "dags":
            wants_stale = query.get("only_active" if self.is_2 else "exclude_stale") == ["false"]
            listed = {
                dag_id: dag
                for dag_id, dag in sorted(self.dags.items())
                if dag_id not in self.hidden
                and (wants_stale or dag.get("is_active", not dag.get("is_stale")))
            }
            return self._page("dags", listed, query)
        if path == "importErrors":
            return self._import_errors(query)
        if path == "eventLogs":
            entries = [
                _shown(entry)
                for entry in self.audit_log
                if all([entry[name]] == query[name] for name in ("dag_id", "event", "owner"))
                and entry["when"] > datetime.fromisoformat(*query["after"])
            ]
            return {"event_logs": entries[:1], "total_entries": len(entries)}
        if path in lists:
            return self._page(*lists[path], query)
        match [unquote(part) for part in path.split("/")]:
            case ["dags", dag]:
                return _shown(self.dags[dag]) if dag in self.dags else None
            case ["dags", dag, "details"] if dag in self.dags:
                return _shown(self.dags[dag]) | {"timezone": self.timezone}
            case ["dags", dag, "dagRuns"]:
                newest_first = {key: row for key, row in sorted(self.runs.items())[::-1] if key[0] == dag}
                return self._page("dag_runs", newest_first, {"offset": [0], **query})
            case ["dags", dag, "dagRuns", run, "taskInstances", task] if (
                dag,
                run,
                task,
                -1,
            ) in self.instances:
                return _shown(self.instances[dag, run, task, -1])
            case ["dags", dag, "dagRuns", _, "taskInstances", task, "xcomEntries", key]:
                value = self.xcoms.get((dag, task, key))
                return value and {"key": key, "value": str(value) if self.is_2 else value}
            case ["dags", dag, "tasks"] if dag in self.dags:
                return {"tasks": self.tasks[dag], "total_entries": len(self.tasks[dag])}
            case ["dags", dag, "tasks", task]:
                return next((each for each in self.tasks.get(dag, ()) if each["task_id"] == task), None)
            case ["dags", dag, "dagRuns", run, "taskInstances"]:
                of_run = {
                    key: row for key, row in self.instances.items() if key[0] == dag and run in ("~", key[1])
                }
                return self._page("task_instances", of_run, query)
            case ["dags", dag, "dagRuns", run, "taskInstances", task, "listMapped"]:
                of_task = {key: row for key, row in self.instances.items() if key[:3] == (dag, run, task)}
                return self._page("task_instances", of_task, {"offset": [0], **query})
            case ["dags", dag, "dagRuns", run] if (dag, run) in self.runs:
                return _shown(self.runs[dag, run])
            case ["dags", dag, "dagRuns", _, "taskInstances", task, "logs", attempt]:
                return self.logs.get((dag, task, int(attempt)))
            case ["dags", dag, "dagRuns", _, "taskInstances", task, "tries"] if (dag, task) in self.tries:
                return {"task_instances": [_shown(each) for each in self.tries[dag, task]]}
        return None

    def _import_errors(self, query):
        """Some releases page through each file's DAGs, and then show the file once."""
        joined = {}
        for file, row in self.import_errors.items():
            dag_ids = [dag_id for dag_id, dag in self.dags.items() if dag["fileloc"].endswith(f"/{file}")]
            is_joined = (3, 1, 7) <= self.release < (3, 3) and dag_ids
            joined |= {(file, dag_id): row for dag_id in (dag_ids if is_joined else [None])}
        page = self._page("import_errors", joined, query)
        return page | {"import_errors": [row for row, _ in groupby(page["import_errors"])]}

    def _page(self, name, table, query):
        offset, limit = int(query["offset"][0]), min(int(query["limit"][0]), self.page_limit)
        self.before_page(offset)
        rows = [row for row in table.values() if "state" not in query or row["state"] in query["state"]]
        for key, (value, *_) in query.items():
            if bound := _FILTER.fullmatch(key):
                time, (column, side) = datetime.fromisoformat(value), bound.groups()
                times = ((row, self._time_of(row, column)) for row in rows)
                rows = [row for row, at in times if at and (at >= time if side == "gte" else at <= time)]
        if self.version.startswith(("3.0", "3.1")) and name == "task_instances":
            rows = [row | {"rendered_fields": {}} for row in rows]
        if self.shuffle:
            self.shuffle.shuffle(rows)
        return {name: [_shown(row) for row in rows[offset : offset + limit]], "total_entries": len(rows)}

    def _time_of(self, row, column):
        return row[column] if column in row else self.runs[row["dag_id"], row["dag_run_id"]][column]


def _shown(row):
    """Airflow filters by `updated_at`, but does not tell it."""
    shown = {name: value for name, value in row.items() if name != "updated_at"}
    return {
        name: value.isoformat() if isinstance(value, datetime) else value for name, value in shown.items()
    }
