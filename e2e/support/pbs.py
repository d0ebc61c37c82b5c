"""A stand-in for OpenPBS's pbs module. `pbs.py HOOK CONFIG` runs a hook on the events that standard input has as JSON.

As in OpenPBS, what is not set is None, an unknown attribute or resource is an error, a queue is an object, a duration is a number
that prints as a clock time, only some attributes can be set, and accept and reject raise SystemExit. Events share an
interpreter but no globals, and the server's list of jobs includes the finished ones, which qselect leaves out.
"""

import contextlib
import json
import runpy
import ssl
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

QUEUEJOB, MODIFYJOB, MOVEJOB, RUNJOB, PERIODIC, JOBOBIT = "queuejob", "modifyjob", "movejob", "runjob", "periodic", "jobobit"
JOB_STATE_QUEUED, JOB_STATE_HELD, JOB_STATE_WAITING, JOB_STATE_RUNNING = "Q", "H", "W", "R"
LOG_WARNING = 1
ATTRIBUTES = "id Account_Name project euser ctime stime obittime run_count Exit_status Job_Name job_state comment Execution_Time"
ATTRIBUTES += " array_indices_remaining"
BUILT_IN_RESOURCES = "select ncpus nodect mem walltime cput"

hook_config_filename = sys.argv[2]
pbs_conf = {}
given, outcome, work = {}, {}, {}


class Duration(int):
    def __str__(self):
        return f"{self // 3600:02}:{self // 60 % 60:02}:{self % 60:02}"


class Resources:
    def __init__(self, values):
        vars(self).update(dict.fromkeys(BUILT_IN_RESOURCES.split()))
        vars(self).update({name: Duration(value) if name in ("walltime", "cput") else value for name, value in values.items()})

    def __getitem__(self, name):
        return getattr(self, name)


class Queue:
    def __init__(self, name):
        self.name = name

    def __str__(self):
        return self.name


class Job:
    def __init__(self, values):
        work["jobs_built"] += 1
        vars(self).update({name: values.get(name) for name in ATTRIBUTES.split()})
        vars(self).update({name: Resources(values.get(name, {})) for name in ("Resource_List", "resources_used")})
        vars(self)["queue"] = Queue(values["queue"]) if "queue" in values else ""

    def __setattr__(self, name, value):
        if (given["type"], name) != (RUNJOB, "Execution_Time"):
            raise AttributeError(f"{name} cannot be set here")
        outcome[name] = value


def finish(rejection=None):
    print(json.dumps(dict(outcome, work=work, rejection=rejection)))
    raise SystemExit


def event():
    jobs = {name: Job(given[name]) for name in ("job", "job_o") if name in given}
    return SimpleNamespace(type=given["type"], requestor=given.get("requestor"), accept=finish, reject=finish, **jobs)


def server():
    jobs = {job["id"]: job for job in given.get("jobs", []) if not job.get("is_newer_than_hook")}
    return SimpleNamespace(
        default_queue=Queue("workq"),
        jobs=lambda: map(Job, jobs.values()),
        job=lambda job_id: Job(jobs[job_id]) if job_id in jobs else None,
    )


def install_qselect(folder):
    def ids(states, never):
        return " ".join(f"'{job['id']}'" for job in given.get("jobs", []) if job["job_state"] in states and not never(job["id"]))

    waiting = ids("QHW", lambda job_id: "[" in job_id and "[]" not in job_id)
    running = ids("R", lambda job_id: "[]" in job_id)
    cases = "" if given.get("qselect_fails") else f"'-s QHW') echo {waiting} ;; '-T -s R') echo {running} ;;"
    program = Path(folder, "bin", "qselect")
    program.parent.mkdir()
    program.write_text(f'#!/bin/sh\ncase "$*" in {cases} *) exit 2 ;; esac\n')
    program.chmod(0o755)
    pbs_conf["PBS_EXEC"] = folder


def count_certificate_loads(load):
    def counted(*args, **options):
        work["certificate_loads"] += 1
        return load(*args, **options)

    return counted


def logmsg(_level, message):
    outcome["log"].append(message)


sys.modules["pbs"] = sys.modules["__main__"]
ssl.SSLContext.load_default_certs = count_certificate_loads(ssl.SSLContext.load_default_certs)
for each in json.load(sys.stdin):
    given, outcome, work = each, {"log": []}, {"jobs_built": 0, "certificate_loads": 0}
    with tempfile.TemporaryDirectory() as folder, contextlib.suppress(SystemExit):
        install_qselect(folder)
        runpy.run_path(sys.argv[1])
