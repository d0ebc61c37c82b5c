// A real ColdFront's own sample data is dumped, adopted, and then used by one of its PIs.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";

import { inspect, openPage } from "../support/browser.js";
import { installation, required } from "../support/bursar.js";
import { blocks } from "../support/manual.js";

const CENTRE = `people = [{ username = "root" }]
[centre]
slug = "example"
name = "Example University"
time_zone = "UTC"
admins = ["root"]
`;

// The dump is made with the manual's own command.
async function dumpSampleData(folder) {
  const env = { PATH: process.env.PATH, COLDFRONT_BIN: required("COLDFRONT_BIN"), DEBUG: "True", SECRET_KEY: "sample", DB_URL: `sqlite:///${folder}/coldfront.db` };
  const { code } = blocks("docs/how-to/coldfront.md").find(({ code }) => code.includes("dumpdata"));
  const script = `set -e; coldfront() { "$COLDFRONT_BIN" "$@"; }; echo yes | coldfront initial_setup; coldfront load_test_data\n${code}`;
  await promisify(execFile)("bash", ["-c", script], { env, cwd: folder });
  return JSON.parse(await readFile(join(folder, "dump.json"), "utf8"));
}

test("a centre moves over from ColdFront", async (t) => {
  const bursar = await installation(t);
  const dump = await dumpSampleData(bursar.folder);
  const all = (model) => dump.filter((record) => record.model === model).map(({ fields }) => fields);
  await bursar.load("apply", CENTRE);
  await bursar.start("serve");
  const page = await openPage(t, bursar.url);
  const signIn = async (username) => {
    await page.context().clearCookies();
    await page.goto((await bursar.run("sign-in-link", username)).trim());
    await page.getByRole("button", { name: "Sign in" }).click();
    await page.waitForURL(/example$/);
  };

  await t.test("the admin previews the dump and brings it over", async () => {
    await signIn("root");
    await page.goto("/example/admin/moving-over");
    await page.getByLabel("ColdFront's dump").setInputFiles(join(bursar.folder, "dump.json"));
    await page.getByRole("button", { name: "Preview" }).click();
    await page.getByText("This is a preview").waitFor();
    await inspect(page, "coldfront-preview");
    assert.doesNotMatch(await bursar.run("export"), /cgray/);
    await page.getByRole("button", { name: "Bring it over" }).click();
    await page.getByText("The dump has been brought over").waitFor();
  });

  await t.test("the command then changes nothing, and no password is stored", async () => {
    const before = await bursar.run("export");
    await bursar.run("adopt", "--coldfront", "dump.json");
    assert.equal(await bursar.run("export"), before);
    const stored = Buffer.concat(await Promise.all(["", "-wal"].map((end) => readFile(join(bursar.folder, `bursar.db${end}`)))));
    const passwords = all("auth.user").flatMap(({ password }) => password || []);
    assert.ok(passwords.length > 0 && stored.includes("cgray"));
    assert.deepEqual(passwords.filter((password) => stored.includes(password)), []);
    await bursar.run("verify");
  });

  await t.test("PIs see their projects, storage and publications", async () => {
    await signIn("cgray");
    await page.locator("main a[href$='/projects/cgray-metered']").first().waitFor();
    await inspect(page, "coldfront-home");
    await page.goto("/example/projects/cgray/storage");
    await page.getByText(/10(\.0+)? TB/).first().waitFor();
    // In the sample data, the other PI has the publications and the grant.
    await signIn("sfoster");
    await page.goto("/example/projects/measuring-critical-behavior/outcomes");
    const outcomes = [...all("publication.publication"), ...all("grant.grant")];
    assert.ok(outcomes.length > 1);
    for (const { title } of outcomes) await page.getByText(title).first().waitFor();
    await inspect(page, "coldfront-outcomes");
  });

  await t.test("the PI's job is admitted, and a stranger's is not", async () => {
    const token = (await bursar.run("token", "create", "--cluster", "metered-hpc")).trim();
    const hold = async (user, job_id) => {
      const now = new Date().toISOString();
      const job = { job_id, submitted_at: now, started_at: now, user, account: "cgray-metered", cores: 4, time_limit_seconds: 3600 };
      const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
      return (await fetch(`${bursar.url}/api/v1/jobs/hold`, { method: "POST", headers, body: JSON.stringify(job) })).json();
    };
    assert.equal((await hold("cgray", "1")).decision, "run");
    assert.equal((await hold("root", "2")).decision, "refuse");
  });
});
