import assert from "node:assert/strict";
import { access } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";

import { eventually } from "../support/bursar.js";
import { day, people } from "../support/people.js";
import { grant, slurmSite } from "./site.js";

const CENTRE = `${people(["games", "man", "lp", "bin"])}
  clusters = [{ name = "main", adopted_accounts = ["spent", "tight"] }]
  rates = [{ cluster = "main", currency = "SU", core_hour = 1, factors = [{ queue = "free", times = 0 }] }]
  projects = [
    { name = "optics", pi = "games", members = ["man", "lp"], caps = [{ member = "man", amount = 1 }] },
    { name = "tight", pi = "games" },
    { name = "spent", pi = "games" },
    { name = "paid", pi = "games", paid = { cores = 8, from = ${day(-100)} } },
    { name = "a,b set x=y", pi = "games", members = ["where name=root"] },
  ]
  allocations = [${grant("optics", 100)}, ${grant("tight", 1)}, ${grant("spent", 1)}]`;
const FORGERY = "x'; $(touch owned) %s%n\n99|99|lp|optics|batch|normal|COMPLETED|1700000000|1700000000|1700000000|1700003600|3600|60|8|cpu=8|node|0|x";

test("Slurm obeys Bursar", async (t) => {
  const site = await slurmSite(t);
  const { sbatch, submit, stateOf, until, deposit, sacctmgr } = site;
  const associations = (...where) => site.root("sacctmgr", "-nP", "list", "assoc", ...where, "format=Account,User,GrpTRESMins,MaxSubmit");

  await sacctmgr("add account other GrpTRESMins=billing=77");
  await sacctmgr("add user news account=other");
  await sacctmgr("add account spent");
  await sacctmgr("add account tight parent=spent GrpTRESMins=cpu=1");
  await site.apply(CENTRE);
  await site.bursar("withdraw", "--account", "spent", "--amount", "1", "--reason", "Sample");
  let server = await site.serve();
  await site.configureAgent();

  await t.test("a dry run shows what would change, and changes nothing", async () => {
    const before = await associations();
    const steps = await site.root("bursar", "agent", "--config", "agent.toml", "--dry-run");
    assert.match(steps, /add account name=optics cluster=main Fairshare=100 GrpTRESMins=billing=6000\n/);
    assert.doesNotMatch(steps, /other|a,b|root/);
    assert.equal(await associations(), before);
  });

  const agent = site.startAgent();
  t.afterEach(async (sub) => {
    if (!sub.passed) console.error(agent.log.slice(-1500), await site.root("squeue", "-t", "all"), await associations());
    for (const partition of ["batch", "free"]) await site.root("scancel", "--quiet", "--partition", partition);
  });
  await eventually("the accounts", async () => /tight\|games/.test(await associations()));

  await t.test("a non-member and an exhausted grant are refused with a sentence, and other accounts are left alone", async () => {
    assert.match((await sbatch("lp", "-A tight -t 1")).err, /lp is not a member of tight\. Your accounts: optics\./);
    assert.match((await sbatch("mail", "-t 1")).err, /mail is not a member of any account/);
    const refused = await sbatch("games", "-A spent -t 1");
    assert.ok(!refused.ok && /The account spent has no SU available, and no more funds are due\./.test(refused.err), refused.err);
    await until(await submit("news", "-t 1"), /COMPLETED/);
    assert.equal(await associations("account=other"), "other||billing=77|\nother|news||");
  });

  await t.test("a job that is short waits, says why, and starts after a deposit", async () => {
    const first = await submit("games", "-A tight -n 2 -t 20", "sleep 300");
    await until(first, /RUNNING/);
    const second = await submit("games", "-A tight -n 2 -t 20");
    await until(second, /PENDING AssocGrpBillingMinutes/);
    await eventually("why", async () => /is 0\.33 SU short.*A time limit of 0:10:00 would fit now/.test((await site.as("games", "why", second)).out));
    assert.match((await site.as("lp", "why", second)).err, /no job "\d+" that you may see/);
    await deposit("tight", "0.5");
    await until(second, /COMPLETED/);
    await site.root("scancel", first);
  });

  await t.test("an srun that waits for another job's funds starts when that ends", async () => {
    const first = site.openEnded();
    await until(await submit("man", "-t 40", first.script), /RUNNING/);
    const srun = site.as("man", "srun", "-t", "40", "echo", "ran");
    await eventually("it to wait", async () => (await site.root("squeue", "-h", "-n", "echo", "-o", "%T")) === "PENDING");
    await first.end();
    assert.equal((await srun).out, "ran\n");
  });

  await t.test("a capped member waits while a colleague runs", async () => {
    const first = await submit("man", "-n 1 -t 40", "sleep 300");
    await until(first, /RUNNING/);
    const second = await submit("man", "-n 1 -t 40");
    await until(await submit("lp", "-n 1 -t 40"), /COMPLETED/);
    await until(second, /PENDING AssocGrpBillingMinutes/);
    await site.root("scancel", second, first);
  });

  await t.test("a job in the free queue runs at zero balance, and cannot be moved to a paid one", async () => {
    await until(await submit("games", "-A spent -p free -t 60"), /COMPLETED/);
    const held = await submit("games", "-A spent -p free -t 60 --hold");
    assert.match((await site.as("games", "scontrol", "update", `JobId=${held}`, "Partition=batch")).err, /violates accounting/);
    assert.equal(await site.root("squeue", "-h", "-j", held, "-o", "%P"), "free");
    await site.root("scancel", held);
  });

  await t.test("a high-priority job starts before an older normal one", async () => {
    const filler = await submit("games", "-A optics -n 8 -t 5", "sleep 300");
    await until(filler, /RUNNING/);
    const [normal, high] = [await submit("games", "-A paid -n 8 -t 5"), await submit("games", "-A paid-hi -n 8 -t 5", "sleep 300")];
    await site.root("scancel", filler);
    await until(high, /RUNNING/);
    assert.match(await stateOf(normal), /PENDING/);
    await site.root("scancel", high);
    await until(normal, /COMPLETED/);
  });

  await t.test("a user asks through the socket as themselves, and cannot ask for a check", async () => {
    assert.match((await site.as("lp", "mybalance", "-h")).out, /^Project Machines Balance\n.*\noptics +ANY +\d+\.\d\d\n$/);
    assert.equal((await site.as("lp", "env", "USER=games", "bursar", "gbalance", "-u", "games", "--show", "Name", "--quiet")).out, "optics\n");
    const curl = (path, ...rest) => site.as("lp", "curl", "-s", "--unix-socket", "agent.sock", `http://agent/${path}`, ...rest);
    const posing = ["-H", "Bursar-User: games", "--json", '{"arguments": ["mybalance"]}'];
    assert.doesNotMatch((await curl("api/v1/commands", ...posing)).out, /tight/);
    assert.equal((await curl("check", "-d", "uid=5&cores=1", "-w", "%{http_code}")).out, "403");
  });

  await t.test("with Bursar killed in the middle, charges equal sacct's and no hold is left", async () => {
    const optics = (flags, script) => submit("games", `-A optics ${flags}`, script);
    const rerun = site.openEnded();
    const [timedOut, cancelled, requeued] = [await optics("-t 1", "sleep 300"), await optics("-t 5", "sleep 300"), await optics("-t 5", rerun.script)];
    await optics("-t 5", "sleep 2; false");
    assert.ok((await site.as("games", "sbatch", "-A", "optics", "-t", "5", "-o", "/dev/null", "-J", FORGERY, "--wrap", "sleep 1")).ok);
    for (const id of [timedOut, cancelled, requeued]) await until(id, /RUNNING/);
    await eventually("the holds", async () => (await site.bursar("holds", "--format", "csv")).includes(`\n${requeued},`));
    await until(await optics("-t 5", "sleep 2"), /COMPLETED/);

    await server.stop("SIGKILL");
    await site.root("scontrol", "requeue", requeued);
    await rerun.end();
    await site.root("scancel", cancelled);
    await optics("-t 5 --array 1-3", "sleep 2");
    assert.ok((await site.as("games", "srun", "-A", "optics", "-n", "2", "-t", "5", "sleep", "2")).ok);
    const spanning = await optics("-t 5", "sleep 300");
    await until(spanning, /RUNNING/);
    server = await site.serve();
    await eventually("a late hold", async () => (await site.bursar("holds", "--format", "csv")).includes(`\n${spanning},`));
    await site.root("scancel", spanning);
    await optics("-t 5 -n 3", "sleep 2");
    await eventually("an empty queue", async () => (await site.root("squeue", "-h")) === "", 2_000);
    assert.match(await stateOf(timedOut), /TIMEOUT/);

    const ofSacct = async () => {
      const rows = await site.root("sacct", "-aXDnP", "-S", "now-3600", "-o", "JobID,Account,Partition,CPUTimeRAW");
      const paid = rows.split("\n").map((row) => row.split("|")).filter(([, , partition]) => partition !== "free");
      return Object.fromEntries(paid.map(([, account]) => [account, paid.filter((row) => row[1] === account).reduce((sum, row) => sum + Number(row[3]), 0)]));
    };
    const ofBursar = async () => {
      const rows = JSON.parse(await site.bursar("usage", "--by", "account", "--format", "json"));
      return Object.fromEntries(rows.map(({ account, charged }) => [account, Math.round(charged * 3600)]));
    };
    const compare = async () => {
      const positive = async (totals) => Object.entries(await totals).filter(([, seconds]) => seconds > 0).sort();
      assert.deepEqual(await positive(ofBursar()), await positive(ofSacct()));
      assert.deepEqual(JSON.parse(await site.bursar("holds", "--format", "json")), []);
      return true;
    };
    await eventually("the charges", compare).catch(compare);
    assert.ok((await ofSacct()).optics > 70);
    assert.match(await site.bursar("verify"), /all agree/);
    await assert.rejects(access(join(site.folder, "owned")));
  });

  await t.test("a group keeps running past its free allocation, and waits at its monthly limit", async () => {
    await site.apply(`recurring = [{ key = "free", amount = 0.25, every = "quarter", from = ${day(-5)}, projects = ["metered"] }]
      prices = [{ price = 10, in = "USD" }]
      projects = [{ name = "metered", pi = "games", fund_codes = [{ code = "NSF-1" }], monthly_limit = 7.5 }]`);
    await eventually("its limit", async () => /metered\|\|billing=60\|/.test(await associations()));
    const { out, err } = await eventually("its member", () => sbatch("games", "-A metered -n 2 -t 20", "sleep 300").then((reply) => reply.ok && reply));
    assert.match(err, /Up to 4\.17 USD will be billed to the project's fund codes/);
    await until(out.trim(), /RUNNING/);
    const second = await submit("games", "-A metered -n 2 -t 20");
    await until(second, /PENDING AssocGrpBillingMinutes/);
    await eventually("why", async () => /left of its monthly limit of 7\.50 USD/.test((await site.as("games", "why", second)).out));
    await site.call("DELETE", "projects/metered/monthly-limit");
    await until(second, /COMPLETED/);
  });

  await t.test("a hung Bursar lets a job through or stops it, as the cluster's policy says", async () => {
    await site.apply('clusters = [{ name = "main", refuse_when_unreachable = true }]');
    await eventually("the policy", () => access(join(site.folder, "agent/refuse-when-unreachable")).then(() => true));
    for (const hung of [server, agent]) {
      process.kill(hung.pid, "SIGSTOP");
      const { err } = await sbatch("games", "-A optics -t 1").finally(() => process.kill(hung.pid, "SIGCONT"));
      assert.match(err, /Bursar cannot be reached/);
    }
    await eventually("checks to resume", () => submit("games", "-A optics -t 1"));
  });

  await t.test("someone who leaves is removed once their jobs have ended, or blocked if it is their last account; and warning lifts the limits", async () => {
    await site.apply('projects = [{ name = "tight", members = ["lp"] }]');
    await eventually("lp to join", async () => /tight\|lp/.test(await associations()));
    const last = site.openEnded();
    const [running, waiting] = [await submit("lp", "-A optics -t 5", last.script), await submit("lp", "-A optics -t 5 --begin now+1hour")];
    await until(running, /RUNNING/);
    for (const user of ["lp", "man"]) await site.call("DELETE", `projects/optics/members/${user}`);
    await eventually("lp to be blocked", async () => (await associations()).includes("optics|lp|billing=0|0"));
    await eventually("the note", async () => /waiting will not help/.test(await site.fieldsOf(waiting, "admin_comment")));
    await last.end();
    await until(running, /COMPLETED/);
    await eventually("its charge", async () => (await site.call("GET", `jobs?job_id=${running}`))[0].charged > 0);
    await until(waiting, /PENDING JobHeldAdmin/);
    await site.root("scancel", waiting);
    await eventually("lp to leave", async () => String((await associations()).match(/.*\|(lp|man)\|.*/g)) === "optics|man|billing=0|0,tight|lp||");
    await site.apply('clusters = [{ name = "main", mode = "warn" }]');
    await eventually("no limits", async () => (await associations()).match(/billing=/g).length === 1);
    const warned = await eventually("a warning", async () => /does not enforce yet/.test((await sbatch("games", "-A spent -t 1")).err));
    assert.ok(warned);
  });
});
