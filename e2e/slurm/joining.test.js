// A student's whole stay, in Chromium with a real Slurm, slapd and mail server.
import assert from "node:assert/strict";
import { readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";

import { PHONE, inSteps, inspect, openPage } from "../support/browser.js";
import { eventually } from "../support/bursar.js";
import { mailServer } from "../support/mailpit.js";
import { day, people, signedIn } from "../support/people.js";
import { person, slapd } from "../support/slapd.js";
import { grant, slurmSite } from "./site.js";

const CENTRE = `${people(["games", "man", "bin"])}
  clusters = [{ name = "main" }]
  projects = [{ name = "optics", title = "Light in cavities", pi = "games" }]
  allocations = [${grant("optics", 1000)}]
  terms_of_use = [{ version = "1", text = "These are sample terms." }]`;

test("a student joins and leaves with no ticket", async (t) => {
  const site = await slurmSite(t);
  const [directory, mail] = [await slapd(t), await mailServer(t)];
  const settings = { BURSAR_SETTINGS: await directory.settings("u"), BURSAR_SMTP_URL: mail.url };
  const balances = async () => JSON.parse(await readFile(join(site.folder, "balances.json"), "utf8")).balances.map(({ user }) => user).join();
  directory.add(person("games") + person("man"));
  await mail.start();
  await site.apply(CENTRE);
  const server = await site.serve(settings);
  await site.call("PATCH", "directory", { keeps_groups: true });
  await site.configureAgent({ ondemand_folder: site.folder });
  site.startAgent();
  const student = await signedIn(t, { url: site.url, run: site.bursar }, "man");
  await eventually("the project's group", async () => directory.membersOf("hpc-optics").join() === "games");

  await t.test("the student asks, the PI approves on a phone, and the group and Slurm follow", async () => {
    assert.equal((await site.sbatch("man", "-A optics -t 1")).ok, false);
    await student.press("link", "Join a project");
    await student.fillIn({ "The project's name, or its PI": "games" });
    await student.press("button", "Show", "join-search");
    await student.press("link", "Ask to join");
    await student.fillIn({ "Why do you want to join?": "I am the new student." });
    await student.press("button", "Ask to join");

    const [link, phone] = [await mail.linkTo("games@example.edu", /asks to join optics/), await openPage(t, site.url, PHONE)];
    await inSteps(phone, 2, async () => {
      await phone.goto(link);
      await inspect(phone, "join-answer");
      await phone.getByText("Add a last day or a note").click();
      await phone.getByLabel("Last day").fill(day(2));
      await phone.getByRole("button", { name: "Approve" }).click();
      await phone.getByRole("heading", { name: "man is a member of optics" }).waitFor();
    });
    await eventually("the Unix group", async () => directory.membersOf("hpc-optics").includes("man"));
    await eventually("the file for Open OnDemand", async () => (await balances()) === "games,man");
    assert.equal((await stat(join(site.folder, "quotas.json"))).mode & 0o777, 0o644);
  });

  await t.test("their job waits for the terms of use, and runs once they have accepted them", async () => {
    const { out, err } = await eventually("Slurm to take a job", async () => {
      const answer = await site.sbatch("man", "-A optics -t 1");
      return answer.ok && answer;
    });
    assert.match(err, /waits until you have accepted the centre's terms of use.*\/u\/terms-of-use/);
    await site.until(out.trim(), /^PENDING JobHeld/);
    await student.goto("/u");
    await student.press("link", "Read and accept them", "terms-of-use");
    await student.press("button", "I accept these terms");
    await site.until(out.trim(), /^COMPLETED/);
  });

  await t.test("after their last day, both have ended", async () => {
    await server.stop();
    // The faketime command would not pass on the signal that stops the server, so its library is loaded directly.
    const library = await site.root("faketime", "-m", "now", "printenv", "LD_PRELOAD");
    await site.serve({ ...settings, LD_PRELOAD: library, FAKETIME: "+4d", DONT_FAKE_MONOTONIC: "1" });
    await eventually("the Unix group", async () => directory.membersOf("hpc-optics").join() === "games");
    await eventually("Slurm to block them", async () => (await site.root("sacctmgr", "-nP", "list", "assoc", "user=man", "format=MaxSubmitJobs")) === "0");
    assert.match((await site.sbatch("man", "-A optics -t 1")).err, /man is not a member of any account/);
    await eventually("the file for Open OnDemand", async () => (await balances()) === "games");
  });
});
