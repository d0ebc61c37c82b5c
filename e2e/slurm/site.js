// A real Slurm with Bursar's hooks and agent. Its users are accounts that Debian has anyway.
// Waits keep their full minute, because after a slow pass over the queue the agent rests for twenty times as long.
import { execFile, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { access, copyFile, mkdir, mkdtemp, rm, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

import { eventually, required } from "../support/bursar.js";
import { day } from "../support/people.js";

const ADDRESS = "127.0.0.1:8080";

export const grant = (account, amount) =>
  `{ key = "${account}", account = "${account}", amount = ${amount}, from = ${day(-5)}, through = ${day(30)} }`;

export async function slurmSite(t) {
  const folder = await mkdtemp(join(tmpdir(), "bursar-slurm-"));
  const inFolder = (name) => join(folder, name);
  const env = { PATH: `${inFolder("bin")}:/usr/sbin:/usr/bin`, SLURM_CONF: inFolder("slurm.conf"), BURSAR_SOCKET: inFolder("agent.sock") };
  const withDatabase = { ...env, BURSAR_DATABASE_URL: `sqlite://${inFolder("private/bursar.db")}` };
  const daemons = [];
  const start = (program, args, env) => {
    const child = spawn(program, args, { env, stdio: ["ignore", "inherit", "pipe"] });
    const daemon = { log: "", pid: child.pid, exited: once(child, "exit"), stop: (signal) => (child.kill(signal), daemon.exited) };
    child.stderr.on("data", (text) => (daemon.log += text));
    daemons.unshift(daemon);
    return daemon;
  };
  t.after(async () => {
    for (const daemon of daemons) await daemon.stop();
    await rm(folder, { recursive: true, force: true });
  });
  const attempt = (program, args, env) =>
    new Promise((resolve) => execFile(program, args, { env, cwd: folder }, (error, out, err) => resolve({ ok: !error, out, err })));
  const must = async (program, args, env) => {
    const { ok, out, err } = await attempt(program, args, env);
    if (!ok) throw new Error(`${program} ${args.join(" ")}: ${err}${out}`);
    return out.trim();
  };

  await mkdir(inFolder("bin"));
  await mkdir(inFolder("private"), { mode: 0o700 });
  await copyFile(required("BURSAR_BIN"), inFolder("bin/bursar"));
  for (const name of ["mybalance", "why"]) await symlink("bursar", inFolder(`bin/${name}`));
  const cluster = start(fileURLToPath(new URL("cluster.sh", import.meta.url)), [folder], env);
  await eventually("Slurm", () => access(inFolder("ready")).then(() => true)).catch(() => Promise.reject(new Error(cluster.log)));

  const site = {
    folder,
    root: (program, ...args) => must(program, args, env),
    as: (user, ...command) => attempt("setpriv", ["--reuid", user, "--regid", "nogroup", "--clear-groups", ...command], env),
    bursar: (...args) => must("bursar", args, withDatabase),
    async apply(tables) {
      await writeFile(inFolder("centre.toml"), `${tables}\n[centre]\nslug = "u"\nname = "Example University"\ntime_zone = "UTC"\nadmins = ["bin"]`);
      await site.bursar("apply", "centre.toml");
    },
    url: `http://${ADDRESS}`,
    async serve(variables = {}) {
      const server = start("bursar", ["serve", "--listen", ADDRESS], { ...withDatabase, ...variables });
      await eventually("Bursar", async () => (await fetch(`http://${ADDRESS}/healthz`)).ok);
      return server;
    },
    async configureAgent(more = {}) {
      const settings = { url: `http://${ADDRESS}`, socket: env.BURSAR_SOCKET, state_folder: inFolder("agent"), interval_seconds: 1, ...more };
      for (const [key, flags] of Object.entries({ token_file: [], login_token_file: ["--login"] })) {
        settings[key] = inFolder(`private/${key}`);
        await writeFile(settings[key], await site.bursar("token", "create", "--cluster", "main", ...flags));
      }
      await writeFile(inFolder("agent.toml"), Object.entries(settings).map(([key, value]) => `${key} = ${JSON.stringify(value)}\n`));
    },
    /** Calls the API as an admin. */
    async call(method, path, body) {
      const headers = { authorization: `Bearer ${(site.token ??= await site.bursar("token", "create", "--user", "bin", "--write"))}`, "idempotency-key": randomUUID() };
      const response = await fetch(`http://${ADDRESS}/api/v1/${path}`, { method, headers, body: JSON.stringify(body) });
      if (!response.ok) throw new Error(await response.text());
      return response.json();
    },
    sbatch: (user, flags, script = "true") => site.as(user, "sbatch", "--parsable", "-o", "/dev/null", ...flags.split(" "), "--wrap", script),
    async submit(...job) {
      const { ok, out, err } = await site.sbatch(...job);
      if (!ok) throw new Error(err);
      return out.trim();
    },
    stateOf: (id) => site.root("squeue", "-h", "-t", "all", "-j", id, "-o", "%T %r"),
    /** A waiting job has no reason until Slurm's next pass, also after the agent has changed it, so reasons are awaited. */
    async until(id, state) {
      const seen = new Set();
      const isReached = async () => {
        const now = await site.stateOf(id);
        seen.add(now);
        return state.test(now);
      };
      await eventually(`job ${id} to be ${state}`, isReached).catch((error) => {
        throw new Error(`${error.message}; it was ${[...seen].join(", ")}`);
      });
    },
    /** Makes a script that runs until `end` is called, for a job that a test must see running on however slow a machine. */
    openEnded() {
      const file = inFolder(`end-${randomUUID()}`);
      return { script: `until [ -e ${file} ]; do sleep 0.2; done`, end: () => writeFile(file, "") };
    },
    /** Returns some of a job's fields, as squeue's --Format names them, with | between them. */
    fieldsOf: async (id, ...fields) => (await site.root("squeue", "-h", "-t", "all", "-j", id, "-O", fields.map((field) => `${field}:|`).join())).slice(0, -1),
    sacctmgr: (line) => site.root("sacctmgr", "-i", ...line.split(" ")),
    deposit: (account, amount) => site.bursar("deposit", "--account", account, "--amount", amount, "--reason", "Sample"),
    async cancelAll() {
      for (const user of new Set((await site.root("squeue", "-h", "-o", "%u")).split("\n"))) if (user) await site.root("scancel", "--quiet", "--user", user);
      await eventually("an empty queue", async () => (await site.root("squeue", "-h")) === "");
    },
    /** `wrapper` is a command that runs the agent. */
    startAgent({ config = "agent.toml", variables = {}, wrapper = [] } = {}) {
      const [program, ...args] = [...wrapper, inFolder("bin/bursar"), "agent", "--config", inFolder(config)];
      return start(program, args, { ...env, ...variables });
    },
  };
  return site;
}
