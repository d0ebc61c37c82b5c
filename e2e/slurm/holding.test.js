import assert from "node:assert/strict";
import { test } from "node:test";

import { eventually } from "../support/bursar.js";
import { day, people } from "../support/people.js";
import { grant, slurmSite } from "./site.js";

// Slurm counts a core-minute in the partition gpu as one, and Bursar as four. So Slurm's limits let too much through.
const CENTRE = `${people(["games", "man", "bin"])}
  clusters = [{ name = "main" }]
  rates = [{ cluster = "main", currency = "SU", core_hour = 1, factors = [{ queue = "free", times = 0 }, { queue = "gpu", times = 4 }] }]
  projects = [${["dear", "whole", "parts", "plenty", "braked"].map((name) => `{ name = "${name}", pi = "games", members = ["man"] }`)}]
  allocations = [${grant("dear", 2)}, ${grant("whole", 2)}, ${grant("parts", 2)}, ${grant("plenty", 1000)}, ${grant("braked", 10)}]`;

test("the agent holds jobs that have no funds", async (t) => {
  const site = await slurmSite(t);
  const { submit, stateOf, until, fieldsOf, deposit, call } = site;
  const noted = (id, note) => eventually(`job ${id} to have the note ${note}`, async () => note.test(await fieldsOf(id, "admin_comment")));
  const has = (id, fields, values) => eventually(`job ${id} to have ${values}`, async () => (await fieldsOf(id, ...fields)) === values);
  const holdOf = (id) => eventually(`the hold of ${id}`, async () => (await call("GET", "holds")).some((hold) => hold.job_id === id));
  const attemptsOf = async (id) => (await call("GET", `jobs?job_id=${encodeURIComponent(id)}`)).map((run) => run.state);
  await site.apply(CENTRE);
  await site.serve();
  await site.configureAgent();
  const agent = site.startAgent();
  t.afterEach(async (sub) => {
    if (!sub.passed) console.error(agent.log.slice(-2500), await site.root("squeue", "-O", "JobArrayID,State,Reason,Requeue,admin_comment:200"));
    await site.cancelAll();
    await eventually("no holds", async () => (await call("GET", "holds")).length === 0);
  });
  await eventually("the accounts", async () => (await site.root("sacctmgr", "-nP", "list", "assoc", "user=man")).split("\n").length === 5);

  await t.test("a job that Slurm would start is held, keeps its comments, and starts after a deposit", async () => {
    const first = await submit("games", "-A dear -p gpu -c 4 -t 5", "sleep 300");
    await holdOf(first);
    const second = await submit("man", "-A dear -p gpu -t 15 --comment high --no-requeue --array 1-3%2");
    const [byUser, byAdmin] = [await submit("man", "-A dear -p gpu -t 15 --hold"), await submit("man", "-A dear -p gpu -t 15 --hold")];
    await site.root("scontrol", "hold", byAdmin);
    const elsewhere = await submit("man", "-A dear -p gpu,free -t 15 --begin now+1hour");
    await noted(second, /^\[Bursar: held until it may run/);
    await site.root("scontrol", "update", `JobId=${second}`, `AdminComment=it's "ours" ${await fieldsOf(second, "admin_comment")}`);
    await has(second, ["Reason", "Comment", "Requeue"], "JobHeldAdmin|high|0");
    await eventually("why", async () => /0\.33 SU short/.test((await site.as("man", "why", second)).out));
    assert.match(await fieldsOf(elsewhere, "Reason", "admin_comment"), /^(None|BeginTime)\|\(null\)$/);
    await deposit("dear", "5");
    await noted(second, /^it's "ours"$/);
    await site.root("scancel", first);
    await until(`${second}_3`, /COMPLETED/);
    await until(byUser, /PENDING JobHeldUser/);
    await until(byAdmin, /PENDING JobHeldAdmin/);
  });

  await t.test("an array that exceeds the funds is warned of at the prompt, and its PI gets an alert", async () => {
    const { ok, err } = await site.sbatch("man", "-A braked -p gpu -t 15 --begin now+1hour --array 1-21:2%2");
    assert.ok(ok, err);
    assert.match(err, /These 11 jobs could cost 11\.00 SU at their time limits, and braked has only 10\.00 SU available/);
    await eventually("the alert", async () => (await call("GET", "alerts")).some((alert) => alert.kind === "queue" && alert.about === "man"));
  });

  await t.test("a job past the weekly limit waits and says why, while the PI's runs, until the PI lets it go on", async () => {
    await call("PUT", "projects/braked/weekly-limit", { percent: 5 });
    await eventually("the limit", async () => /billing=30/.test(await site.root("sacctmgr", "-nP", "list", "assoc", "user=man", "account=braked", "format=GrpTRESMins")));
    const [own, pis] = [await submit("man", "-A braked -p gpu -c 4 -t 15"), await submit("games", "-A braked -p gpu -c 4 -t 15")];
    await until(pis, /COMPLETED/);
    await eventually("why", async () => /Your weekly limit on braked/.test((await site.as("man", "why", own)).out));
    await eventually("the question", async () => (await call("GET", "projects/braked/weekly-limit/answers")).length === 1);
    assert.match(await stateOf(own), /^PENDING/);
    await call("PUT", "projects/braked/weekly-limit/answers", { member: "man", answer: "go_on" });
    await until(own, /COMPLETED/);
  });

  await t.test("the owner of a job that can never fit is told, and warning releases it", async () => {
    const job = await submit("man", "-A dear -p gpu -t 30 --begin now+1hour");
    await site.bursar("withdraw", "--account", "dear", "--amount", "6", "--reason", "Sample");
    await noted(job, /waiting will not help/);
    await eventually("the alert", async () => (await call("GET", "alerts")).some((alert) => alert.kind === "stuck-job"));
    await site.apply('clusters = [{ name = "main", mode = "warn" }]');
    await noted(job, /^(\(null\))?$/);
    assert.notEqual(await fieldsOf(job, "PriorityLong"), "0");
    await site.apply('clusters = [{ name = "main", mode = "enforce" }]');
  });

  await t.test("a job that gets more than it asked for is turned back once, and keeps --no-requeue", async () => {
    const job = await submit("man", "-A whole -p gpu --exclusive -t 10 --no-requeue --comment low");
    await noted(job, /waiting will not help/);
    await has(job, ["State", "Comment", "Requeue"], "PENDING|low|0");
    await deposit("whole", "1");
    await noted(job, /^(\(null\))?$/);
    await until(job, /COMPLETED/);
    await eventually("both attempts", async () => String((await attemptsOf(job)).sort()) === "COMPLETED,TURNED_BACK");
    assert.match(await site.bursar("waittime", "sacct", "-a", "-S", day(-1)), new RegExp(`^${job} .*TURNED_BACK`, "m"));
  });

  await t.test("the parts of a heterogeneous job are judged together, and each is charged", async () => {
    const job = await submit("man", "-A parts -t 20 -n 4 --begin now+1hour : -A parts -p gpu -t 20 -n 1", "sleep 2");
    await noted(`${job}+1`, /waiting will not help/);
    await eventually("why", async () => /0\.67 SU short/.test((await site.as("man", "why", `${job}+1`)).out));
    await deposit("parts", "1");
    // Whichever part it is asked for, squeue prints them all.
    await noted(job, /^(?!.*Bursar)/s);
    for (const part of [0, 1]) await site.root("scontrol", "update", `JobId=${job}+${part}`, "StartTime=now");
    await eventually("the charges", async () => String([await attemptsOf(`${job}+0`), await attemptsOf(`${job}+1`)]) === "COMPLETED,COMPLETED");
  });

  await t.test("a job whose state has a flag is in the queue", async () => {
    const job = await submit("man", "-A plenty -t 5", "sleep 300");
    await holdOf(job);
    await site.root("scontrol", "requeuehold", "State=SpecialExit", job);
    await until(job, /SPECIAL_EXIT/);
    await eventually("why", async () => /is on hold|has put it on hold/.test((await site.as("man", "why", job)).out));
  });

  await t.test("a job with no --time gets its partition's limit, or a shorter one of Slurm's", async () => {
    const limitOnceRun = async (flags) => {
      const job = await submit("man", `-A plenty ${flags}`);
      await until(job, /COMPLETED/);
      return fieldsOf(job, "TimeLimit");
    };
    assert.equal(await limitOnceRun("-p gpu"), "2:00:00");
    assert.match((await site.sbatch("man", "-A plenty -p endless")).err, /Give the job a time limit/);
    await site.sacctmgr("modify user where name=games account=plenty set MaxWall=30");
    await eventually("the agent to know", () => site.root("test", "-e", "agent/has-time-limits").then(() => true));
    assert.equal(await fieldsOf(await submit("games", "-A plenty --hold"), "TimeLimit"), "30:00");
    assert.equal(await limitOnceRun("-p gpu"), "2:00:00");
    await until(await submit("games", "-A plenty"), /COMPLETED/);
    assert.match(await site.bursar("verify"), /all agree/);
  });
});
