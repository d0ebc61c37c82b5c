import assert from "node:assert/strict";
import { access } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";

import { eventually } from "../support/bursar.js";
import { people } from "../support/people.js";
import { grant, slurmSite } from "./site.js";

// A second of an a100 costs 1 SU, and one of an h100 costs 3.
const CENTRE = `${people(["games", "man", "bin"])}
  clusters = [{ name = "main" }]
  rates = [{ cluster = "main", gpu_hour = 360, gpu_types = { a100 = 3600, h100 = 10800 } }]
  projects = [${["rich", "tight", "cheap"].map((name) => `{ name = "${name}", pi = "games", members = ["man"] }`)}]
  allocations = [${grant("rich", 100000)}, ${grant("tight", 1000)}, ${grant("cheap", 500)}]`;

test("GPUs are reserved and charged by type", async (t) => {
  const site = await slurmSite(t);
  const { submit, until, fieldsOf, call } = site;
  const holdOf = (id) => eventually(`the hold of ${id}`, async () => (await call("GET", "holds")).find((hold) => hold.job_id === id));
  const runsOf = (id) => call("GET", `jobs?job_id=${id}`);
  const ended = (id) => eventually(`the charge of ${id}`, async () => (await runsOf(id)).find((run) => run.state === "COMPLETED"));
  await site.apply(CENTRE);
  await site.serve();
  await site.configureAgent();
  const agent = site.startAgent();
  t.afterEach(async (sub) => {
    if (!sub.passed) console.error(agent.log.slice(-2500), await site.root("squeue", "-O", "JobArrayID,State,Reason,admin_comment:200"));
    await site.cancelAll();
    await eventually("no holds", async () => (await call("GET", "holds")).length === 0);
  });
  await eventually("the accounts", async () => (await site.root("sacctmgr", "-nP", "list", "assoc", "user=man")).split("\n").length === 3);

  await t.test("each type has its own price, also when a job has both", async () => {
    for (const [flags, types, price] of [
      ["--gres gpu:a100:2", "a100=2", 2],
      ["--gpus h100:1", "h100=1", 3],
      ["--gres gpu:a100:1,gpu:h100:1", "a100=1, h100=1", 4],
    ]) {
      const job = site.openEnded();
      const id = await submit("man", `-A rich -p gpu ${flags} -t 10`, `sleep 2; ${job.script}`);
      assert.equal(Number((await holdOf(id)).amount), 600 * price);
      await job.end();
      const run = await ended(id);
      assert.ok(run.elapsed_seconds >= 2);
      assert.deepEqual([run.gpu_types, Number(run.charged)], [types, run.elapsed_seconds * price]);
    }
  });

  await t.test("a job of no type is checked at the dearest, and charged for what it got", async () => {
    const refused = await site.sbatch("man", "-A cheap -p gpu --gpus 1 -t 5");
    assert.match(refused.err, /900\.00 SU.*names no GPU type|names no GPU type.*900\.00 SU/s);
    await holdOf(await submit("games", "-A rich -p gpu --gres gpu:h100:2 -t 5", "sleep 300"));
    const run = await ended(await submit("man", "-A rich -p gpu --gpus 1 -t 5", "sleep 2"));
    assert.deepEqual([run.gpu_types, Number(run.charged)], ["a100=1", run.elapsed_seconds]);
  });

  await t.test("a job that can pay for cheap GPUs runs, although the account could not pay for the dearest", async () => {
    await ended(await submit("man", "-A cheap -p gpu --gres gpu:a100:1 -t 8", "sleep 1"));
  });

  await t.test("jobs that funds do not cover wait in the queue, and are never turned back", async () => {
    assert.match(await site.root("sacctmgr", "-nP", "list", "assoc", "account=tight", "format=GrpTRESMins"), /gres\/gpu=5\b/);
    const [ids, both] = [[], site.openEnded()];
    for (let count = 0; count < 2; count++) ids.push(await submit("man", "-A tight -p gpu --gres gpu:h100:1 -t 4", both.script));
    await holdOf(ids[0]);
    // The limit on GPUs stops the job first. Once the agent has seen it wait, Slurm names the limit on billing instead.
    await until(ids[1], /^PENDING (AssocGrp(GRES|Billing)Minutes|JobHeldAdmin)/);
    await both.end();
    await ended(ids[1]);
    assert.deepEqual([await fieldsOf(ids[1], "RestartCnt"), (await runsOf(ids[1])).length], ["0", 1]);
  });

  await t.test("a job with no time limit that is short of funds gets its partition's, and is held from the start until it has them", async () => {
    await site.deposit("tight", "7000");
    await holdOf(await submit("games", "-A tight -p gpu --gres gpu:h100:1 -t 20", "sleep 300"));
    const id = await submit("man", "-A tight -p gpu --gres gpu:a100:1");
    assert.equal(await fieldsOf(id, "TimeLimit", "PriorityLong"), "2:00:00|0");
    await until(id, /^PENDING JobHeldAdmin/);
    await site.deposit("tight", "900000");
    await eventually("its release", async () => (await fieldsOf(id, "PriorityLong")) !== "0");
  });

  await t.test("once GPUs have no price their limits are lifted, and the site's own then stay", async () => {
    const limits = () => site.root("sacctmgr", "-nP", "list", "assoc", "account=rich", "format=GrpTRESMins");
    await site.apply('rates = [{ cluster = "main", core_hour = 1 }]');
    await eventually("the limit to go", async () => !/gres/.test(await limits()));
    await eventually("the agent to be done", () => access(join(site.folder, "agent/has-gpu-limits")).then(() => false, () => true));
    await site.sacctmgr("modify account rich set GrpTRESMins=gres/gpu=77");
    const before = await limits();
    await site.deposit("rich", "50000");
    await eventually("a new limit", async () => (await limits()) !== before);
    assert.match(await limits(), /gres\/gpu=77\b/);
  });
});
