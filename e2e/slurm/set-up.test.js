import assert from "node:assert/strict";
import { access, mkdir, readFile, rm, stat, utimes, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";

import { eventually } from "../support/bursar.js";
import { day, people } from "../support/people.js";
import { grant, slurmSite } from "./site.js";

const CENTRE = `${people(["games", "man", "lp", "bin", "Sample"])}
  clusters = [{ name = "main" }]
  rates = [{ cluster = "main", currency = "SU", core_hour = 1, gpu_hour = 10 }]
  projects = [
    { name = "optics", pi = "games", members = ["Sample"] },
    { name = "staff", pi = "man", members = ["lp"] },
    { name = "paid", pi = "games", paid = { cores = 8, from = ${day(-100)} } },
  ]
  allocations = [${grant("optics", 100)}, ${grant("staff", 100)}]`;

test("Bursar fits in with a site's own set-up", async (t) => {
  const site = await slurmSite(t);
  const { sbatch, submit, until, fieldsOf, sacctmgr, call } = site;
  const inFolder = (name) => join(site.folder, name);
  const associations = (account) => site.root("sacctmgr", "-nP", "list", "assoc", `account=${account}`, "format=User,Partition,GrpTRESMins");
  const checks = async () => (await call("GET", "clusters/main/checks")).map(({ subject, result, detail }) => `${subject} ${result}: ${detail}`).join("\n");
  const found = (pattern) => eventually(`the check ${pattern}`, async () => pattern.test(await checks()));
  const noFault = () => eventually("no fault", async () => /Limits ok/.test(await checks()) && !/ fault: /.test(await checks()));
  let edits = 0;
  /** Changes one of the cluster's files, and returns a function that changes it back. */
  async function edit(name, change) {
    const before = await readFile(inFolder(name), "utf8");
    const write = async (text) => {
      await writeFile(inFolder(name), text);
      // Slurm loads the script again only if its time is a later second.
      await utimes(inFolder("job_submit.lua"), new Date(), new Date(Date.now() + ++edits * 1000));
    };
    await write(change(before));
    return () => write(before);
  }
  /** Puts a script in front of one of Slurm's commands, for the agent and the prolog. */
  async function wrap(command, script) {
    await writeFile(inFolder(`opt/${command}`), `#!/bin/bash\n${script}\nexec /usr/bin/${command} "$@"`, { mode: 0o755 });
    return () => rm(inFolder(`opt/${command}`));
  }

  await sacctmgr("add account staff GrpTRESMins=billing=77");
  await sacctmgr("add user news account=staff");
  await sacctmgr("add user man account=staff partition=batch");
  await mkdir(inFolder("opt"));
  await site.apply(CENTRE);
  const server = await site.serve();
  await site.configureAgent();
  const variables = { PATH: `${inFolder("opt")}:/usr/bin` };
  let agent = site.startAgent({ variables });
  const restartAgent = async (meanwhile = async () => {}) => {
    await agent.stop();
    await meanwhile();
    agent = site.startAgent({ variables });
  };
  t.afterEach(async (sub) => {
    if (!sub.passed) console.error(agent.log.slice(-2500), await checks(), await site.root("squeue", "-t", "all"));
    await site.cancelAll();
  });
  await eventually("the accounts", async () => /games/.test(await associations("paid-hi")));

  await t.test("an account of the site's own is left alone until an admin adopts it", async () => {
    await found(/Accounts to adopt fault/);
    assert.equal(await associations("staff"), "||billing=77\nman|batch|\nnews||");
    await submit("news", "-A staff -t 1 --hold");
    await site.cancelAll();
    await call("POST", "clusters/main/accounts/staff/adopt", {});
    await eventually("its members", async () => (await associations("staff")) === "||billing=6000,gres/gpu=600\nlp||\nman|batch|\nnews||billing=0");
    await found(/Associations by partition note: In 1 account, such as staff/);
    await noFault();
  });

  await t.test("a username keeps its capitals, and threads are noted", async () => {
    assert.match(await associations("optics"), /^Sample\|/m);
    assert.match(await checks(), /Threads note/);
  });

  await t.test("GPUs are charged, and it is a fault if Slurm does not record them", async () => {
    const job = await submit("games", "-A optics -p gpu --gpus 2 -t 5", "sleep 2");
    await eventually("its GPUs", async () => (await call("GET", `jobs?job_id=${job}`))[0].gpus === 2);
    const unwrap = await wrap("scontrol", '[ "$2" != config ] || { /usr/bin/scontrol "$@" | sed "s#,gres/gpu##"; exit; }');
    const { ok, out } = await site.as("root", "env", `PATH=${variables.PATH}`, inFolder("bin/bursar"), "agent", "--config", "agent.toml", "--check");
    await unwrap();
    assert.ok(!ok);
    assert.match(out, /^fault +GPUs: .*charged nothing.* set AccountingStorageTRES=cpu,mem,.*,gres\/gpu, and restart/m);
  });

  await t.test("the site's own script calls the module, also with the LuaSocket of RHEL 8", async () => {
    const undo = await edit("job_submit.lua", (script) => `
      stream = stream or require("socket.unix").stream
      package.loaded["socket.unix"] = function() return stream() end
      ${script.replace("  return bursar.submit", '  job.comment = "seen by the site"\n$&')}`);
    assert.equal(await fieldsOf(await submit("games", "-A optics -t 1 --hold"), "Comment"), "seen by the site");
    assert.match((await sbatch("lp", "-A optics -t 1")).err, /lp is not a member of optics/);
    await undo();
  });

  await t.test("a submit check that cannot reach the agent is a fault", async () => {
    const undo = await edit("bursar.lua", (module) => module.replace('require("socket.url")', 'require("absent")'));
    await submit("games", "-A optics -t 1 --hold");
    assert.match(await readFile(inFolder("slurmctld.log"), "utf8"), /bursar: a job was not checked: .*module 'absent' not found/);
    await restartAgent();
    await found(/Submit check fault: A trial job did not reach the agent/);
    await undo();
    await noFault();
  });

  await t.test("the prolog finds Slurm where the agent does, and it is a fault if it fails or never runs", async () => {
    const unwrap = await wrap("squeue", '[[ $* != *--jobs=* ]] || { echo "Sample failure" >&2; exit 1; }');
    await until(await submit("games", "-A optics -t 1"), /COMPLETED/);
    await unwrap();
    await restartAgent();
    await found(/Prolog fault: .*Sample failure/);
    const undo = await edit("prolog", () => "#!/bin/sh\n");
    await restartAgent(() => Promise.all(["ran", "error"].map((name) => rm(inFolder(`agent/prolog-${name}`)))));
    await found(/Prolog note/);
    await submit("games", "-A optics -t 5 --begin now+2", "sleep 300");
    await found(/Prolog fault: Jobs have started without Bursar's prolog/);
    await undo();
    await until(await submit("games", "-A optics -t 1"), /COMPLETED/);
    await noFault();
  });

  await t.test("the site can name the QOS, and is told when Bursar's own will not do", async () => {
    await sacctmgr("add qos urgent Priority=5000");
    await restartAgent();
    await found(/High priority fault: The QOS urgent outranks bursar-high/);
    await site.root("scontrol", "update", "PartitionName=batch", "AllowQos=normal,urgent");
    await found(/High priority fault: High-priority jobs cannot run in batch/);
    await call("PATCH", "clusters/main/scheduling", { high_priority_qos: "urgent" });
    await noFault();
    const job = await submit("games", "-A paid-hi -t 1");
    await until(job, /COMPLETED/);
    assert.equal(await fieldsOf(job, "QOS"), "urgent");
  });

  await t.test("an update that Slurm refuses is made again, and limits do not wait for the queue", async () => {
    const refusal = 'function slurm_job_modify() return slurm.ERROR end\nreturn slurm.SUCCESS';
    const undo = await edit("job_submit.lua", (script) => script.replace(/return slurm.SUCCESS\s*$/, refusal));
    const job = await submit("games", "-A optics -t 1 --begin now+1hour");
    await found(/Changes in Slurm fault: scontrol cannot change some jobs/);
    await undo();
    await eventually("its priority", async () => Number(await fieldsOf(job, "PriorityLong")) > 1_000_000);
    const unwrap = await wrap("squeue", `touch ${inFolder("stalled")}; while [ -e ${inFolder("stalled")} ]; do sleep 0.2; done`);
    await eventually("a stalled squeue", () => access(inFolder("stalled")).then(() => true));
    await site.deposit("staff", "100");
    await eventually("the new limit", async () => /billing=12000/.test(await associations("staff")), 200);
    await unwrap();
    await restartAgent(() => rm(inFolder("stalled")));
  });

  await t.test("after an outage the agent catches up an hour at a time", async () => {
    const then = Math.floor(Date.now() / 1000) - 8 * 3600;
    await wrap("sacct", `echo "$*" >>${inFolder("sacct.calls")}`);
    let job;
    await restartAgent(async () => {
      await until((job = await submit("games", "-A optics --exclusive -t 1", "sleep 1")), /COMPLETED/);
      await writeFile(inFolder("agent/settled"), JSON.stringify([then, then]));
    });
    await eventually("the charge", async () => (await call("GET", `jobs?job_id=${job}`)).length === 1);
    const asked = async () => [...(await readFile(inFolder("sacct.calls"), "utf8")).matchAll(/starttime=now-(\d+) --endtime=now-?(\d*)/g)];
    const windows = await eventually("each hour", () => asked().then((all) => all.length > 8 && all));
    assert.ok(windows.every(([, from, until]) => from - until < 4_000), String(windows));
  });

  await t.test("jobcomp's record of an exclusive job is charged for the cores that it got", async () => {
    const records = (await readFile(inFolder("jobcomp.txt"), "utf8")).replaceAll("Cluster=main", "Cluster=copy");
    assert.match(records, /ProcCnt=8 .*Tres=cpu=1,.*billing=1 /);
    await writeFile(inFolder("copy.txt"), records.match(/.*ProcCnt=8 .*\n/)[0]);
    await site.apply('clusters = [{ name = "copy" }]\nrates = [{ cluster = "copy", currency = "SU", billing_hour = 3600 }]');
    await site.bursar("import", "--cluster", "copy", "copy.txt");
    const [run] = (await call("GET", "jobs")).sort((one, other) => other.charged - one.charged);
    assert.ok(run.charged >= 8 && run.charged === 8 * run.elapsed_seconds, JSON.stringify(run));
  });

  await t.test("the agent of a backup controller changes nothing, but is ready to check jobs", async () => {
    const [conf, toml] = await Promise.all(["slurm.conf", "agent.toml"].map((name) => readFile(inFolder(name), "utf8")));
    await writeFile(inFolder("backup.conf"), conf.replace("SlurmUser=", "SlurmctldHost=spare(127.0.0.2)\n$&"));
    await writeFile(inFolder("backup.toml"), toml.replace('/agent.sock"', '/backup.sock"').replace('/agent"', '/backup"'));
    await restartAgent(async () => {
      await site.deposit("staff", "100");
      // The running controller does not know of the backup, so its settings lack the line that a real pair would print.
      await wrap("scontrol", `[ "$2" != config ] || { /usr/bin/scontrol "$@" | grep -v '^Slurmctld('; exec /usr/bin/scontrol ping; }`);
      const wrapper = ["unshare", "--uts", "sh", "-c", 'hostname spare && exec "$@"', "sh"];
      const backup = site.startAgent({ config: "backup.toml", variables: { ...variables, SLURM_CONF: inFolder("backup.conf") }, wrapper });
      await eventually("its word", async () => /another controller is in charge/.test(backup.log)).catch(() => assert.fail(backup.log));
      await backup.stop();
      assert.match(await readFile(inFolder("backup/accounts"), "utf8"), /^optics$/m);
      assert.match(await associations("staff"), /billing=12000/);
    });
    await eventually("the new limit", async () => /billing=18000/.test(await associations("staff")));
  });

  await t.test("a slow Bursar is soon left out of submissions and prologs", async () => {
    const log = () => readFile(inFolder("slurmctld.log"), "utf8");
    const whileStopped = (meanwhile) => (process.kill(server.pid, "SIGSTOP"), meanwhile().finally(() => process.kill(server.pid, "SIGCONT")));
    const waitedAt = async () => (await stat(inFolder("agent/prolog-waited"))).mtimeMs;
    const [first, second] = [await submit("games", "-A optics -t 5 --hold", "sleep 300"), await submit("games", "-A optics -t 5 --hold")];
    const isLeftOut = async () => {
      await Promise.all([whileStopped(() => setTimeout(800)), sbatch("games", "-A optics -t 1 --hold")]);
      return /bursar: a job was not checked: .*has lately been slow/.test(await log());
    };
    await eventually("a submission without Bursar", isLeftOut, 30);
    await rm(inFolder("agent/prolog-waited"), { force: true });
    await whileStopped(async () => {
      await site.root("scontrol", "release", first);
      const at = await eventually("the prolog's word", waitedAt);
      await site.root("scontrol", "release", second);
      await until(second, /COMPLETED/);
      assert.equal(await waitedAt(), at);
    });
  });
});
