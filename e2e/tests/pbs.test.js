// The PBS hook with a real Bursar, and a stand-in for the pbs module.
import assert from "node:assert/strict";
import { execFile, execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFile, readdir, writeFile } from "node:fs/promises";
import { createServer } from "node:https";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

import { freeAddress, installation } from "../support/bursar.js";
import { selfSigned } from "../support/certificate.js";
import { day, people } from "../support/people.js";

const [STAND_IN, HOOK] = ["../support/pbs.py", "../../schedulers/pbs/hook.py"].map((path) => fileURLToPath(new URL(path, import.meta.url)));
const CENTRE = `${people(["ada", "bo"])}
  clusters = [{ name = "main" }]
  rates = [{ cluster = "main", currency = "SU", core_hour = 1, factors = [{ queue = "free", times = 0 }] }]
  projects = [{ name = "optics", pi = "ada" }, { name = "empty", pi = "ada" }]
  allocations = [{ key = "g", account = "optics", amount = 100, from = ${day(-5)}, through = ${day(5)} }]
  [centre]
  slug = "u"
  name = "Example University"
  time_zone = "UTC"`;

async function hookedUp(t) {
  const bursar = await installation(t);
  await bursar.load("apply", CENTRE);
  await bursar.start("serve");
  const [config, token_file, state_folder] = ["hook.json", "token", "state"].map((name) => join(bursar.folder, name));
  await writeFile(token_file, await bursar.run("token", "create", "--cluster", "main"));
  const pointAt = (url) => writeFile(config, JSON.stringify({ url, token_file, state_folder }));
  await pointAt(bursar.url);
  return { bursar, config, state_folder, pointAt };
}

test("the hook gives the types of a job's GPUs", async (t) => {
  const { bursar, config } = await hookedUp(t);
  await bursar.load("apply", 'rates = [{ cluster = "main", gpu_hour = 100, gpu_types = { a100 = 200, h100 = 400 } }]\n[centre]\nslug = "u"');
  for (const [select, cost] of [
    ["2:ngpus=1:gpu_type=A100+ngpus=1:gpu_type=h100", /cost 800.00 SU/],
    ["ngpus=3:gpu_type=a,b", /cost 1,200.00 SU/],
  ]) {
    const job = { Account_Name: "optics", Resource_List: { select, walltime: 3600 } };
    const input = JSON.stringify([{ type: "queuejob", requestor: "ada", job }]);
    assert.match(JSON.parse(execFileSync("python3", [STAND_IN, HOOK, config], { input })).rejection, cost);
  }
});

test("the hook checks, holds and settles, and loses nothing to an outage", async (t) => {
  const { bursar, config, state_folder, pointAt } = await hookedUp(t);
  const fire = (type, event) => {
    const outcome = JSON.parse(execFileSync("python3", [STAND_IN, HOOK, config], { input: JSON.stringify([{ type, ...event }]) }));
    delete outcome.work;
    return outcome;
  };
  const accepts = (type, event) => assert.deepEqual(fire(type, event), { log: [], rejection: null });
  const balance = async () => (await bursar.run("gbalance", "-p", "optics", "-h", "--raw", "--quiet", "--show", "Amount,Reserved")).trim();
  const now = Math.floor(Date.now() / 1000);
  const asked = { Account_Name: "optics", Resource_List: { select: "2:ncpus=4:mem=1gb+ncpus=2", walltime: 6 * 3600 } };
  const Resource_List = { ...asked.Resource_List, ncpus: 10, nodect: 3, mem: "2gb" };
  const queued = (id) => ({ ...asked, id, euser: "ada", queue: "workq", ctime: now - 7200, run_count: 0, job_state: "Q", Resource_List });
  const ended = (id, run_count, walltime) => ({ ...queued(id), run_count, stime: now - 3600, obittime: now, resources_used: { walltime } });

  accepts("queuejob", { requestor: "ada", job: asked });
  assert.match(fire("queuejob", { requestor: "bo", job: asked }).rejection, /bo is not a member/);
  const free = { ...queued("1.pbs"), Account_Name: "empty", queue: "free" };
  accepts("queuejob", { requestor: "ada", job: free });
  assert.match(fire("movejob", { job: { ...free, queue: "workq" } }).rejection, /empty has no current allocation/);
  assert.match(fire("modifyjob", { job: { Account_Name: "empty" }, job_o: queued("1.pbs") }).rejection, /You could use optics/);
  assert.match(fire("modifyjob", { job: { Resource_List: { select: "30:ncpus=2" } }, job_o: queued("1.pbs") }).rejection, /cost 360.00 SU/);
  accepts("modifyjob", { job: { Job_Name: "renamed" }, job_o: { ...free, queue: "workq" } });
  const spoilt = [{ Account_Name: "a\tb" }, { Resource_List: { ...Resource_List, walltime: 360_000_000 } }];
  for (const job of spoilt) assert.match(fire("queuejob", { requestor: "ada", job: { ...asked, ...job } }).rejection, /cannot take this job/);

  accepts("runjob", { job: queued("1.pbs") });
  const deferred = fire("runjob", { job: queued("2.pbs") });
  assert.match(deferred.rejection, /20.00 SU short/);
  assert.ok(deferred.Execution_Time > now);
  accepts("periodic", { jobs: [queued("2.pbs")] });
  assert.match(await bursar.run("why", "2"), /^Job 2.pbs of ada on optics: .*A time limit of 4:00:00 would fit now/);
  assert.equal(await balance(), "100.00|60.00");

  // A rerun is two attempts. Neither a job that never started nor an array's parent is charged.
  for (const job of [ended("1.pbs", 1, 360), ended("1.pbs", 1, 360), queued("2.pbs"), ended("3[].pbs", 1, 3600)]) accepts("jobobit", { job });
  assert.equal(await balance(), "99.00|0.00");
  accepts("runjob", { job: { ...queued("1.pbs"), run_count: 1 } });

  await pointAt(`http://${await freeAddress()}`);
  assert.equal(fire("jobobit", { job: { ...ended("1.pbs", 2, 720), Job_Name: '"; $(x)\n' } }).rejection, null);
  assert.equal(fire("runjob", { job: queued("4.pbs") }).rejection, null);
  assert.equal(await balance(), "99.00|60.00");
  await bursar.load("apply", 'clusters = [{ name = "main", refuse_when_unreachable = true }]\n[centre]\nslug = "u"');
  await pointAt(bursar.url);
  accepts("periodic", {});
  assert.deepEqual([await balance(), await readdir(join(state_folder, "spool"))], ["97.00|0.00", []]);
  accepts("jobobit", { job: { ...ended("5.pbs", 1, 360), ...spoilt[1] } });
  assert.equal(await balance(), "96.00|0.00");
  // Nine hours of CPU time cannot fit in a walltime of 0, so the whole hour is charged.
  accepts("jobobit", { job: { ...ended("7.pbs", 1, 0), resources_used: { walltime: 0, cput: 9 * 3600 } } });
  assert.equal(await balance(), "86.00|0.00");
  accepts("jobobit", { job: { ...ended("6.pbs", 1, 360), ...spoilt[0] } });
  assert.match(await bursar.run("usage", "--by", "account", "--format", "csv"), /^unassigned,1,3600,/m);
  await pointAt(`http://${await freeAddress()}`);
  assert.match(fire("queuejob", { requestor: "ada", job: asked }).rejection, /cannot be reached/);
});

test("over TLS, the hook spares the PBS server, and names each attempt", async (t) => {
  const { bursar, config, pointAt } = await hookedUp(t);
  const [{ key, certificate }, calls] = [await selfSigned(t), []];
  const front = createServer({ key: await readFile(key), cert: await readFile(certificate) }, async (request, response) => {
    const body = await text(request);
    calls.push(JSON.parse(body));
    const answer = await fetch(bursar.url + request.url, { method: "POST", headers: { authorization: request.headers.authorization }, body });
    response.writeHead(answer.status).end(await answer.text());
  }).listen(0, "127.0.0.1");
  await once(front, "listening");
  t.after(() => front.close());
  await pointAt(`https://127.0.0.1:${front.address().port}`);
  const fireAll = async (events, trusted = { SSL_CERT_FILE: certificate }) => {
    calls.length = 0;
    const running = promisify(execFile)("python3", [STAND_IN, HOOK, config], { env: { PATH: process.env.PATH, ...trusted } });
    running.child.stdin.end(JSON.stringify(events));
    return (await running).stdout.trim().split("\n").map((line) => JSON.parse(line));
  };
  const ctime = Math.floor(Date.now() / 1000) - 60;
  const job = (id, job_state, more) => ({ id, job_state, ctime, euser: "ada", Account_Name: "optics", Resource_List: { ncpus: 1, walltime: 3600 }, ...more });

  await t.test("each start of a job has the next attempt, and the certificates are read once", async () => {
    const outcomes = await fireAll([0, 1, 2].map((run_count) => ({ type: "runjob", job: job("1.pbs", "Q", { run_count }) })));
    assert.deepEqual(outcomes.map(({ log, rejection, work }) => [log, rejection, work.certificate_loads]), [[[], null, 1], [[], null, 0], [[], null, 0]]);
    const submitted = new Date(ctime * 1000).toISOString().replace(".000", "");
    assert.deepEqual(calls.map((call) => [call.job_id, call.submitted_at, call.attempt]), [1, 2, 3].map((attempt) => ["1.pbs", submitted, attempt]));
  });

  await t.test("the round reads no finished job, unless qselect fails", async () => {
    const live = [job("2.pbs", "Q"), job("3.pbs", "H"), job("4[].pbs", "W", { array_indices_remaining: "1-99:2,200" }), job("5.pbs", "R", { stime: ctime }), job("6[1].pbs", "R", { stime: ctime })];
    const history = Array.from({ length: 200 }, (_, index) => job(`${100 + index}.pbs`, "F", { stime: ctime }));
    const jobs = [...history, ...live, job("6[].pbs", "B"), job("7.pbs", "Q", { is_newer_than_hook: true })];
    const [spared, whole] = await fireAll([{ type: "periodic", jobs }, { type: "periodic", jobs, qselect_fails: true }]);
    assert.deepEqual([spared.log, spared.work.jobs_built], [[], live.length]);
    assert.match(whole.log.join(), /qselect failed/);
    assert.deepEqual(calls.map((call) => call.jobs.map((each) => each.job_id)), [0, 1].map(() => live.map((each) => each.id)));
    assert.deepEqual(calls[0].jobs.map((each) => each.tasks ?? null), [null, null, 51, null, null]);
  });

  await t.test("a certificate that is not trusted gets no call", async () => {
    const [{ log }] = await fireAll([{ type: "runjob", job: job("8.pbs", "Q") }], {});
    assert.match(log.join(), /CERTIFICATE_VERIFY_FAILED/);
    assert.deepEqual(calls, []);
  });
});
