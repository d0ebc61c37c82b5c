import assert from "node:assert/strict";
import { test } from "node:test";

import { eventually } from "../support/bursar.js";
import { people } from "../support/people.js";
import { grant, slurmSite } from "./site.js";

const CENTRE = `${people(["games", "man", "bin"])}
  clusters = [{ name = "main", scheduling = { basis = "allocation", large_cores = 8 } }]
  projects = [{ name = "big", pi = "games" }, { name = "small", pi = "man" }]
  allocations = [${grant("big", 100)}, ${grant("small", 50)}]`;
const inSeconds = (seconds, now = Date.now()) => new Date(now + seconds * 1000).toISOString().replace(/\.\d+/, "");

test("Slurm follows Bursar's order, rundowns and reservations", async (t) => {
  const site = await slurmSite(t);
  const { submit, stateOf, until, call } = site;
  const rows = (path) => call("GET", path);
  const reservations = () => site.root("scontrol", "--oneliner", "show", "reservation");
  await site.apply(CENTRE);
  await site.serve();
  await site.configureAgent();
  const agent = site.startAgent();
  t.afterEach(async (sub) => {
    if (!sub.passed) console.error(agent.log.slice(-1500), await site.root("squeue", "-o", "%i %a %T %r %Q %v"), await reservations());
    await site.cancelAll();
  });
  await eventually("the accounts", () => submit("man", "-A small -t 1"));

  await t.test("jobs start in the order that the queue page shows", async () => {
    const filler = await submit("games", "-A big -n 7 -t 5", "sleep 300");
    await until(filler, /RUNNING/);
    const queue = (user, flags) => submit(user, `${flags} -n 5 -t 5`, "sleep 1");
    const [oldest, low, plain, high] = [await queue("man", "-A small"), await queue("games", "-A big --comment low"), await queue("games", "-A big"), await queue("man", "-A small --comment high")];
    await eventually("the page", async () => (await rows("clusters/main/order")).length === 4);
    const shown = (await rows("clusters/main/order")).map((job) => job.job_id).join(" ");
    assert.equal(shown, [plain, low, high, oldest].join(" "));
    await eventually("the order", async () => (await site.root("squeue", "-h", "-t", "PD", "-S", "-p,i", "-o", "%i")).replaceAll("\n", " ") === shown);
    await site.root("scancel", filler);
    await until(oldest, /COMPLETED/);
    assert.equal((await site.root("squeue", "-h", "-t", "all", "-j", shown.replaceAll(" ", ","), "-S", "S", "-o", "%i")).replaceAll("\n", " "), shown);
  });

  await t.test("jobs that a script submits in the same second keep their order", async () => {
    await until(await submit("games", "-A big -n 7 -t 5", "sleep 300"), /RUNNING/);
    const script = "for count in 1 2 3 4 5 6; do sbatch --parsable -o /dev/null -A big -n 5 -t 5 --wrap true; done";
    const submitted = (await site.as("games", "sh", "-c", script)).out.trim().split("\n");
    assert.equal(submitted.length, 6);
    const inSlurm = async (field) => (await site.root("squeue", "-h", "-t", "PD", "-S", "-p", "-o", field)).split("\n");
    await eventually("a priority for each", async () => new Set((await inSlurm("%Q")).filter((priority) => priority > 1)).size === 6);
    await eventually("their order", async () => String(await inSlurm("%i")) === String(submitted));
    assert.deepEqual((await rows("clusters/main/order")).map((job) => job.job_id), submitted);
  });

  await t.test("before a rundown a short job starts while a long one waits, and the large one may run into it", async () => {
    const clock = (hours) => inSeconds(hours * 3600).slice(11, 16);
    await call("PATCH", "clusters/main/scheduling", { rundowns: `daily ${clock(1)}-${clock(3)}` });
    const filler = await submit("games", "-A big -t 30", "sleep 300");
    await until(filler, /RUNNING/);
    const large = await submit("games", "-A big -n 8 -t 200", "sleep 1");
    await eventually("the rundown", async () => (await site.root("squeue", "-h", "-j", large, "-o", "%v")).startsWith("bursar-rundown"));
    const [long, short] = [await submit("man", "-A small -t 90"), await submit("man", "-A small -t 5")];
    await until(short, /COMPLETED/);
    assert.match(await stateOf(long), /PENDING/);
    await eventually("why", async () => /wait for a drain for large jobs.*time limit of 0:5\d:00 it could start now/.test((await site.as("man", "why", long)).out));
    const name = (await reservations()).match(/bursar-rundown\S+/)[0];
    assert.match((await site.sbatch("man", `-A small -t 90 --reservation ${name}`)).err, /Submit the job without this reservation/);
    await site.root("scancel", filler);
    await until(large, /COMPLETED/);
    await until(long, /COMPLETED/);
    await call("PATCH", "clusters/main/scheduling", { rundowns: [] });
  });

  await t.test("a rundown lets the site reserve nodes inside it, and then leaves those nodes alone", async () => {
    const clock = (hours) => inSeconds(hours * 3600).slice(11, 16);
    const rundown = async () => (await reservations()).match(/^ReservationName=bursar-rundown.*/m)[0];
    await call("PATCH", "clusters/main/scheduling", { rundowns: `daily ${clock(1)}-${clock(3)}` });
    await until(await submit("games", "-A big -t 30", "sleep 300"), /RUNNING/);
    const large = await submit("games", "-A big -n 8 -t 200");
    assert.match(await eventually("the rundown", rundown), /Nodes=extra,node .*OVERLAP/);
    await site.root("scontrol", "create", "reservation", "ReservationName=course", "StartTime=now+2hours", "Duration=30", "Nodes=extra", "Users=root");
    await eventually("a smaller rundown", async () => / Nodes=node (?!.*OVERLAP)/.test(await rundown()));
    await eventually("its job", async () => (await rundown()).includes(`=${await site.fieldsOf(large, "Reservation")} `));
    await site.root("scontrol", "delete", "ReservationName=course");
    await call("PATCH", "clusters/main/scheduling", { rundowns: [] });
  });

  await t.test("maintenance holds a job that would run into it", async () => {
    await call("POST", "clusters/main/maintenance", { starts_at: inSeconds(3600), ends_at: inSeconds(7200), title: "Disks" });
    await eventually("the maintenance", async () => /bursar-maintenance.*MAINT/.test(await reservations()));
    const long = await submit("man", "-A small -t 90");
    await eventually("why", async () => /wait for maintenance/.test((await site.as("man", "why", long)).out));
    await call("DELETE", "clusters/main/maintenance/1");
    await until(long, /COMPLETED/);
  });

  const reserve = async (cores, from, until, queue) => {
    const now = Date.now();
    const { id } = await call("POST", "projects/small/reservations", { cores, queue, starts_at: inSeconds(from, now), ends_at: inSeconds(until, now), purpose: "A class" });
    await call("POST", `reservations/${id}/approve`, {});
    return id;
  };
  const latest = async () => (await rows("reservations"))[0];

  await t.test("a reservation that Slurm rejects has failed, and one that is cancelled goes", async () => {
    await reserve(20, 600, 660);
    await eventually("the failure", async () => (await latest()).state === "failed");
    const id = await reserve(2, 200_000, 203_600, "gpu");
    await eventually("its place", async () => (await latest()).is_placed);
    assert.match(await reservations(), new RegExp(`bursar-${id} .* Nodes=extra .* PartitionName=gpu `));
    const job = await submit("man", `-A small -t 5 --reservation bursar-${id}`);
    await call("DELETE", `reservations/${id}`);
    await eventually("its end", async () => !(await reservations()).includes(`bursar-${id} `));
    await until(job, /PENDING JobHeldUser/);
    await eventually("no holds", async () => (await rows("holds")).length === 0);
  });

  await t.test("an approved reservation appears in scontrol, and its jobs are not charged twice", async () => {
    const id = await reserve(4, 10, 100);
    await eventually("its place", async () => new RegExp(`ReservationName=bursar-${id} .*CoreCnt=4 .*Accounts=small`).test(await reservations()));
    await site.bursar("withdraw", "--account", "small", "--amount", "49.88", "--reason", "Sample");
    const job = await submit("man", `-A small -n 4 -t 1 --reservation bursar-${id}`, "sleep 3");
    await until(job, /COMPLETED/);
    await eventually("the charge", async () => (await site.bursar("tick")) && (await latest()).state === "charged", 1_500);
    const charged = async (jobId) => (await rows(`jobs?job_id=${jobId}`)).map((run) => run.charged);
    assert.deepEqual([await charged(job), await charged(`reservation-${id}`), await rows("holds")], [[0], [0.1], []]);
    assert.match(await site.bursar("verify"), /all agree/);
  });
});
