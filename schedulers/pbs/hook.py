"""Bursar's hook for OpenPBS: check at submission and change, hold at the start, and settle at the end."""

import hashlib
import json
import os
import re
import ssl
import subprocess
import sys
import time
import types
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any, Dict, Iterable, Optional, Tuple

import pbs

Json = Dict[str, Any]

# The server does nothing else while it waits.
PATIENCE_SECONDS = 1.5
QUIET_SECONDS = 10
BACK_OFF_SECONDS = 120
MAX_TASKS = 4_000_000
ROUND_SECONDS = 20
QSELECT_SECONDS = 5
UNREACHABLE = "Bursar cannot be reached, and this cluster takes no job without it. Please try again later."
GPU_TYPE_RESOURCES = ("gpu_type", "gpu_model", "gputype", "gpumodel")
BYTES_EACH = {"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40, "p": 1 << 50}


class Unreachable(Exception):
    """The same call may succeed later."""


class Malformed(Exception):
    """The call is wrong in itself."""


def opener() -> urllib.request.OpenerDirector:
    """Reading the trusted certificates is slow. PBS clears a hook's globals after each event, but keeps its modules."""
    kept = vars(sys.modules.setdefault("bursar_hook_memory", types.ModuleType("bursar_hook_memory")))
    if "opener" not in kept:
        kept["opener"] = urllib.request.build_opener(urllib.request.HTTPSHandler(context=ssl.create_default_context()))
    found: urllib.request.OpenerDirector = kept["opener"]
    return found


class Bursar:
    def __init__(self, config_file: str) -> None:
        config = json.loads(Path(config_file).read_text())
        self.url = config["url"].rstrip("/")
        self.token_file = Path(config["token_file"])
        folder = Path(config["state_folder"])
        self.spool, self.failed = folder / "spool", folder / "failed"
        self.refuses, self.is_lenient = folder / "refuse-when-unreachable", folder / "does-not-enforce"
        self.spool.mkdir(mode=0o700, parents=True, exist_ok=True)

    def call(self, path: str, body: Json, patience: float = PATIENCE_SECONDS) -> Json:
        # Each job of a burst would otherwise wait its turn for the time-out.
        if patience <= PATIENCE_SECONDS and self.failed.exists() and 0 <= time.time() - self.failed.stat().st_mtime < QUIET_SECONDS:
            raise Unreachable("it failed a moment ago")
        request = urllib.request.Request(f"{self.url}/api/v1/{path}", json.dumps(body).encode())
        try:
            request.add_unredirected_header("Authorization", f"Bearer {self.token_file.read_text().strip()}")
            with opener().open(request, timeout=patience) as response:
                answer: Json = json.load(response)
        except (OSError, ValueError) as cause:
            if isinstance(cause, urllib.error.HTTPError) and cause.code == 400:
                raise Malformed(json.load(cause)["detail"]) from cause
            self.failed.touch()
            raise Unreachable(str(cause)) from cause
        if self.failed.exists():
            self.failed.unlink()
        return answer

    def objection(self, path: str, body: Json) -> Optional[str]:
        """Why the job may not go on, if it may not."""
        try:
            verdict = self.call(path, body)
        except Unreachable as cause:
            log(f"{path}: {cause}")
            return UNREACHABLE if self.refuses.exists() else None
        except Malformed as cause:
            return None if self.is_lenient.exists() else f"Bursar cannot take this job: {cause}"
        return None if verdict["decision"] == "run" else str(verdict["reason"])

    def keep(self, body: Json) -> Path:
        """A settlement is on disk before it is sent, so an outage loses none."""
        content = json.dumps(body).encode()
        draft = self.spool / hashlib.sha256(content).hexdigest()
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.rename(draft.with_suffix(".json"))
        return draft.with_suffix(".json")

    def settle(self, body: Json, patience: float) -> None:
        # Its user chose the limit and the account, and must not run free by spoiling them.
        for spoilt in ("time_limit_seconds", "account"):
            try:
                self.call("jobs/settle", body, patience)
                return
            except Malformed:
                body = dict(body, **{spoilt: None})
        self.call("jobs/settle", body, patience)

    def send(self, kept: Path, patience: float) -> None:
        try:
            self.settle(json.loads(kept.read_text()), patience)
            kept.unlink()
        except Malformed as cause:
            log(f"{kept} cannot be charged: {cause}")
            kept.rename(kept.with_suffix(".refused"))
        except Unreachable as cause:
            log(f"{kept} will be sent again: {cause}")
        except FileNotFoundError:
            pass  # The periodic hook has sent it meanwhile.


def set_flag(flag: Path, is_on: bool) -> None:
    if is_on:
        flag.touch()
    elif flag.exists():
        flag.unlink()


def log(message: str) -> None:
    pbs.logmsg(pbs.LOG_WARNING, f"bursar: {message}")


def moment(seconds: Any) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(int(seconds)))


def mib(size: Any) -> int:
    match = re.fullmatch(r"(\d+)([kmgtp]?)([bw]?)", str(size).lower())
    return int(match[1]) * BYTES_EACH[match[2]] * (8 if match[3] == "w" else 1) >> 20 if match else 0


def totals_of(select: str) -> Tuple[int, int, int, int]:
    """The cores, GPUs, chunks and MiB of a request such as 2:ncpus=8:mem=4gb+ngpus=1."""
    cores = gpus = chunks = memory = 0
    for chunk in select.split("+"):
        first = chunk.split(":")[0]
        count = int(first) if first.isdigit() else 1
        each = dict(part.split("=", 1) for part in chunk.split(":") if "=" in part)
        cores += count * int(each.get("ncpus", 1))
        gpus += count * int(each.get("ngpus", 0))
        memory += count * mib(each.get("mem"))
        chunks += count
    return cores, gpus, chunks, memory


def gpu_types_of(resources: Any, gpus: int) -> Dict[str, int]:
    """The GPUs by type. PBS has no standard resource for that, so this knows the names that sites give theirs."""
    counts: Dict[str, int] = {}
    for chunk in str(resources["select"] or "").split("+"):
        each = dict(part.split("=", 1) for part in chunk.split(":") if "=" in part)
        name = next((each[key].lower() for key in GPU_TYPE_RESOURCES if key in each), None)
        if name:
            counts[name] = counts.get(name, 0) + totals_of(chunk)[1]
    of_job = next((getattr(resources, key) for key in GPU_TYPE_RESOURCES if getattr(resources, key, None)), None)
    counts = counts or ({str(of_job): gpus} if of_job else {})
    # Its user chose the name, and must not run free by spoiling it.
    counts = {name: count for name, count in counts.items() if count > 0 and re.fullmatch(r"[^\W_][\w.+-]{0,63}", name, re.ASCII)}
    return counts if sum(counts.values()) <= gpus and len(counts) <= 100 else {}


def describe(user: Any, *jobs: Any) -> Json:
    """Each thing from the first of the jobs that has it: a change has only what it changes."""

    def attribute(name: str) -> Optional[str]:
        return next((str(getattr(job, name)) for job in jobs if getattr(job, name) not in (None, "")), None)

    def resource(name: str) -> Any:
        return next((job.Resource_List[name] for job in jobs if job.Resource_List[name] is not None), None)

    # Until the server has summed the chunks, only they have the totals.
    sized = next((job for job in jobs if job.Resource_List["select"] or job.Resource_List["ncpus"]), jobs[0]).Resource_List
    if sized["select"] and (sized["ncpus"] is None or sized["nodect"] is None):
        cores, gpus, nodes, memory = totals_of(str(sized["select"]))
    else:
        cores, nodes, memory = int(sized["ncpus"] or 1), int(sized["nodect"] or 1), mib(sized["mem"])
        # It is a site's own resource, and asking for one that is not defined is an error.
        gpus = int(getattr(sized, "ngpus", None) or 0)
    project = attribute("project")
    return {
        "user": str(user),
        "account": attribute("Account_Name") or (project if project != "_pbs_project_default" else None),
        "queue": (attribute("queue") or "").split("@")[0] or str(pbs.server().default_queue or ""),
        "cores": max(cores, 1),
        "gpus": gpus,
        "gpu_types": gpu_types_of(sized, gpus) or None,
        "nodes": max(nodes, 1),
        "memory_mib": memory,
        "time_limit_seconds": int(resource("walltime") or 0) or None,
    }


def tasks_in(indices: Any) -> Optional[int]:
    """The number of an array's subjobs, from indices such as 1-99:2,200. A job that is no array has none."""
    ranges = re.findall(r"(\d+)(?:-(\d+)(?::([1-9]\d*))?)?", str(indices or "").split("%")[0])
    return min(sum(len(range(int(first), int(last or first) + 1, int(step or 1))) for first, last, step in ranges), MAX_TASKS) or None


def identify(job: Any) -> Json:
    return dict(describe(job.euser, job), job_id=job.id, submitted_at=moment(job.ctime))


def start(bursar: Bursar, job: Any) -> Optional[str]:
    # The server raises the run count after this hook, and before the one at the end.
    objection = bursar.objection("jobs/hold", dict(identify(job), attempt=int(job.run_count or 0) + 1, started_at=moment(time.time())))
    if objection:
        job.Execution_Time = int(time.time()) + BACK_OFF_SECONDS
    return objection


def run_time(used: Any, span: int, cores: int) -> int:
    """A restart of pbs_mom sets the walltime back. CPU time that cannot fit in it shows this, as it does in a log."""
    if used["walltime"] is None:
        return span
    walltime, cpu_seconds = int(used["walltime"]), int(used["cput"] or 0)

    def fits(seconds: int) -> bool:
        return cpu_seconds <= cores * (seconds + seconds // 20 + 60)

    was_reset = span > walltime + 60 and not fits(walltime) and (fits(span) or walltime == 0)
    return span if was_reset else walltime


def end(bursar: Bursar, job: Any) -> None:
    # The parent of an array repeats its subjobs.
    if not job.stime or "[]" in job.id:
        return
    started, used = int(job.stime), job.resources_used
    ended = max(int(job.obittime or time.time()), started)
    known = identify(job)
    body = dict(
        known,
        attempt=int(job.run_count or 1),
        started_at=moment(started),
        ended_at=moment(ended),
        elapsed_seconds=run_time(used, ended - started, known["cores"]),
        cpu_seconds=int(used["cput"] or 0) or None,
        state={None: None, 0: "COMPLETED", -29: "TIMEOUT"}.get(job.Exit_status, "FAILED"),
        job_name=str(job.Job_Name or "") or None,
    )
    bursar.send(bursar.keep(body), PATIENCE_SECONDS)


def qselect(*options: str) -> Iterable[str]:
    command = [os.path.join(pbs.pbs_conf["PBS_EXEC"], "bin", "qselect"), *options]
    return [job_id.split("@")[0] for job_id in subprocess.check_output(command, timeout=QSELECT_SECONDS).decode().split()]


def unfinished_jobs() -> Iterable[Any]:
    """The server's own list has its whole history too, and builds an object for each job before it can be passed over.

    A periodic hook runs in a copy of the server's process, so the server itself is free to answer qselect.
    """
    server = pbs.server()
    try:
        # A waiting array is listed once, and a running one by its subjobs.
        job_ids = dict.fromkeys([*qselect("-s", "QHW"), *qselect("-T", "-s", "R")])
    except (OSError, subprocess.SubprocessError) as cause:
        log(f"qselect failed, so finished jobs are read too: {cause}")
        every_job: Iterable[Any] = server.jobs()
        return every_job
    # The copy does not have a job that came after it was made.
    return (job for job in map(server.job, job_ids) if job is not None)


def go_round(bursar: Bursar) -> None:
    deadline = time.time() + ROUND_SECONDS
    for kept in sorted(bursar.spool.glob("*.json")):
        if time.time() < deadline:
            bursar.send(kept, 10)
    jobs = []
    for job in unfinished_jobs():
        if job.job_state in (pbs.JOB_STATE_QUEUED, pbs.JOB_STATE_HELD, pbs.JOB_STATE_WAITING):
            reason = f"PBS says: {job.comment}" if job.comment else None
            tasks = tasks_in(getattr(job, "array_indices_remaining", None))
            jobs.append(dict(identify(job), tasks=tasks, reason=reason, blocked=job.job_state != pbs.JOB_STATE_QUEUED))
        elif job.job_state == pbs.JOB_STATE_RUNNING and job.stime:
            jobs.append(dict(identify(job), started_at=moment(job.stime)))
    orders = bursar.call("sync", {"jobs": jobs, "places_reservations": False}, 15)
    set_flag(bursar.refuses, orders["refuse_when_unreachable"] and orders["mode"] == "enforce")
    set_flag(bursar.is_lenient, orders["mode"] != "enforce")


def handle(event: Any) -> Optional[str]:
    bursar = Bursar(pbs.hook_config_filename)
    if event.type == pbs.QUEUEJOB:
        return bursar.objection("jobs/check", describe(event.requestor, event.job))
    if event.type == pbs.MOVEJOB:
        return bursar.objection("jobs/check", describe(event.job.euser, event.job))
    if event.type == pbs.MODIFYJOB:
        after = describe(event.job_o.euser, event.job, event.job_o)
        return None if after == describe(event.job_o.euser, event.job_o) else bursar.objection("jobs/check", after)
    if event.type == pbs.RUNJOB:
        return start(bursar, event.job)
    if event.type == pbs.PERIODIC:
        go_round(bursar)
    else:
        end(bursar, event.job)
    return None


def main() -> None:
    event = pbs.event()
    try:
        objection = handle(event)
    except Exception as cause:  # PBS would reject the request, and a fault here must not stop the cluster.
        log(f"{type(cause).__name__}: {cause}")
        objection = None
    if objection:
        event.reject(objection)
    event.accept()


main()
