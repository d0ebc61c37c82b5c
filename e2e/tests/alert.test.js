import assert from "node:assert/strict";
import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { test } from "node:test";

import { PHONE, inSteps, inspect, openPage } from "../support/browser.js";
import { eventually, installation } from "../support/bursar.js";
import { selfSigned } from "../support/certificate.js";
import { mailServer } from "../support/mailpit.js";
import { day, signedIn } from "../support/people.js";

// A hundred days into a thousand, hasty has used 40% of its grant and steady 10%.
async function twoProjects(t, mail, settings = {}) {
  const bursar = await installation(t, { ...settings, BURSAR_SMTP_URL: mail.url, BURSAR_MAIL_FROM: "hpc@example.edu" });
  const project = (name, pi) => `
    [[people]]
    username = "${pi}"
    name = 'Zoë "${pi}" Sample, <x@example.org>'
    email = "${pi}@example.edu"
    [[projects]]
    name = "${name}"
    pi = "${pi}"
    members = ["cy"]
    [[allocations]]
    key = "${name}"
    account = "${name}"
    amount = 10000
    from = ${day(-100)}
    through = ${day(899)}`;
  const centre = `clusters = [{ name = "main" }]\n[centre]\nslug = "u"\nname = "Example University"\ntime_zone = "UTC"`;
  await bursar.load("apply", centre + project("hasty", "ada") + project("steady", "bo"));
  const hour = `${day(-5)}T10:00:00|${day(-5)}T11:00:00`;
  const log = `JobID|User|Account|Start|End|AllocCPUS\n1|cy|hasty|${hour}|4000\n2|bo|steady|${hour}|1000\n`;
  await bursar.load("import --cluster main", log);
  return bursar;
}

test("a project ahead of pace causes one mail, however often tick runs", async (t) => {
  const mail = await mailServer(t);
  const bursar = await twoProjects(t, mail);
  assert.equal(await bursar.run("tick"), "u: 1 email written, 0 sent, 1 waiting\n");
  await mail.start();
  await Promise.all([bursar.run("tick"), bursar.run("tick"), bursar.run("tick")]);
  assert.equal(await bursar.run("tick"), "u: 0 emails written, 0 sent, 0 waiting\n");
  assert.deepEqual(
    (await mail.inbox()).map(({ To, Subject }) => ({ To, Subject })),
    [
      {
        To: [{ Name: 'Zoë "ada" Sample, <x@example.org>', Address: "ada@example.edu" }],
        Subject: "hasty has used 40% of its allocation in 10% of the time",
      },
    ],
  );
});

// Returns a function that starts a small job on hasty, and gives the decision.
async function holder(bursar) {
  const token = (await bursar.run("token", "create", "--cluster", "main")).trim();
  return async (id, user) => {
    const now = new Date().toISOString().replace(/\.\d+/, "");
    const job = { job_id: id, user, account: "hasty", cores: 1, time_limit_seconds: 3600, submitted_at: now, started_at: now };
    const request = { method: "POST", headers: { authorization: `Bearer ${token}` }, body: JSON.stringify(job) };
    return (await (await fetch(`${bursar.url}/api/v1/jobs/hold`, request)).json()).decision;
  };
}

// Shows a mail as a phone would, with nothing loaded from anywhere.
async function readMail(page, mail, picture) {
  await page.goto("about:blank");
  await page.setContent(mail.HTML);
  await inspect(page, picture);
}

test("on a phone that has never signed in, the email about the weekly limit lets a member go on in two taps", async (t) => {
  const mail = await mailServer(t);
  await mail.start();
  const bursar = await twoProjects(t, mail);
  await bursar.load("apply", '[centre]\nslug = "u"\n[[projects]]\nname = "hasty"\nweekly_limit = 25');
  await bursar.start("serve");
  const hold = await holder(bursar);
  assert.deepEqual([await hold("10", "cy"), await hold("11", "ada")], ["defer", "run"]);
  await bursar.run("tick");

  const page = await openPage(t, bursar.url, PHONE);
  await readMail(page, await mail.latest("ada@example.edu", /weekly limit/), "mail-weekly-limit");
  await inSteps(page, 2, async () => {
    await page.getByRole("link", { name: "Let cy go on" }).click();
    await inspect(page, "weekly-limit");
    await page.getByRole("button", { name: "Let them go on" }).click();
    await inspect(page, "weekly-limit-lifted");
  });
  assert.equal(await page.locator("h1").innerText(), "cy may go on");
  assert.equal(await hold("10", "cy"), "run");
});

test("on a phone, the mail leads to a capped member in four taps, and their next job waits", async (t) => {
  const mail = await mailServer(t);
  await mail.start();
  const bursar = await twoProjects(t, mail);
  await bursar.start("serve");
  const hold = await holder(bursar);
  assert.equal(await hold("10", "cy"), "run");

  const page = await openPage(t, bursar.url, PHONE);
  const alert = await mail.latest("ada@example.edu", /has used/);
  await readMail(page, alert, "mail-alert");
  await page.getByRole("link", { name: "See the graphs and jobs" }).click();
  await inspect(page, "sign-in");
  await page.getByLabel("Username or email address").fill("ada");
  await page.getByRole("button", { name: "Email me a link" }).click();
  await readMail(page, await mail.latest("ada@example.edu", /sign-in link/), "mail-sign-in");
  await page.getByRole("link", { name: "Sign in" }).click();
  await inspect(page, "link");
  await page.getByRole("button", { name: "Sign in" }).click();
  await inspect(page, "hasty");
  assert.match(await page.locator(".verdict").innerText(), /Used\s+40%\s+Time elapsed\s+10%/);

  // Signed in, it takes two taps.
  await readMail(page, alert, "mail-alert");
  await inSteps(page, 2, async () => {
    await page.getByRole("link", { name: "Set a cap for cy" }).click();
    await inspect(page, "cap");
    await page.getByRole("button", { name: "Set the cap" }).click();
    await inspect(page, "capped");
  });
  assert.deepEqual([await hold("11", "cy"), await hold("12", "ada")], ["defer", "run"]);

  await readMail(page, alert, "mail-alert");
  await page.getByRole("link", { name: "This is planned" }).click();
  await page.getByLabel("Last day of the planned heavy use").fill(day(14));
  await page.getByRole("button", { name: "Save" }).click();
  assert.match(await page.locator(".verdict").innerText(), /Alerts about fast spending are paused until/);

  await page.goto("/u/me/preferences");
  await page.getByLabel("Email me a summary of each quarter").check();
  await page.getByRole("button", { name: "Save my preferences" }).click();
  await bursar.run("tick");
  await readMail(page, await mail.latest("ada@example.edu", /hasty used/), "mail-summary");

  const headers = await mail.headers(alert);
  assert.deepEqual(headers["List-Unsubscribe-Post"], ["List-Unsubscribe=One-Click"]);
  const address = headers["List-Unsubscribe"][0].slice(1, -1);
  assert.equal((await fetch(address, { method: "POST", body: new URLSearchParams("List-Unsubscribe=One-Click") })).status, 200);
  await page.goto(address);
  await inspect(page, "unsubscribe");
  await page.goto("/u/me/preferences");
  assert.equal(await page.getByLabel("Email me alerts").inputValue(), "never");
});

test("mail goes over TLS with a password, and a wrong password is shown to the admin", async (t) => {
  const { folder, key, certificate } = await selfSigned(t);
  const passwords = join(folder, "passwords");
  await writeFile(passwords, "bursar:right\n");
  for (const [scheme, query, flag] of [["smtp", "?tls=required", "--smtp-require-starttls"], ["smtps", "", "--smtp-require-tls"]]) {
    const mail = await mailServer(t);
    await mail.start("--smtp-tls-cert", certificate, "--smtp-tls-key", key, "--smtp-auth-file", passwords, flag);
    const url = (password) => mail.url.replace("smtp://", `${scheme}://bursar:${password}@`) + query;
    const bursar = await twoProjects(t, { url: url("wrong") }, { SSL_CERT_FILE: certificate });
    await bursar.load("apply", '[centre]\nslug = "u"\nadmins = ["bo"]');
    await bursar.start("serve");
    const page = await signedIn(t, bursar, "bo");
    await page.goto("/u/mail");
    await page.press("link", "Send me a test");
    await page.press("button", "Send the test");
    await eventually("the refusal", async () => (await page.reload()) && /Waiting: .*535/.test(await page.locator(".envelope").innerText()));
    assert.equal(await bursar.run("tick", "--smtp-url", url("right")), "u: 0 emails written, 2 sent, 0 waiting\n");
  }
});

test("a refused address and a connection that hangs keep no other mail waiting", async (t) => {
  const mail = await mailServer(t);
  await mail.start("--smtp-allowed-recipients", "^(ada|cy|dee)@");
  // It never answers its first client, and passes the others on.
  const sockets = [];
  const relay = createServer((client) => {
    if (sockets.push(client) > 1) client.pipe(connect(new URL(mail.url).port, "127.0.0.1")).pipe(client);
  }).listen(0, "127.0.0.1");
  await once(relay, "listening");
  t.after(() => [relay.close(), sockets.map((socket) => socket.destroy())]);
  const bursar = await twoProjects(t, { url: `smtp://127.0.0.1:${relay.address().port}` });
  const people = '[[people]]\nusername = "dee"\nemail = "dee@example.edu"\n[[people]]\nusername = "cy"\nemail = "cy@example.edu"';
  await bursar.load("apply", `[centre]\nslug = "u"\nadmins = ["ada"]\n${people}\n[[projects]]\nname = "hasty"\nmanagers = ["bo", "cy", "dee"]`);
  await bursar.start("serve");
  const page = await signedIn(t, bursar, "ada");
  const states = async () => (await page.goto("/u/mail")) && (await page.locator("#mail tbody td:nth-of-type(2)").allInnerTexts()).sort().join();
  await eventually("three of four to be settled", async () => ["Failed,Sent,Sent,Waiting", "Sent,Sent,Sent,Waiting"].includes(await states()));
  await inspect(page, "mail-list");
  assert.ok(!sockets[0].destroyed && (await mail.count()) >= 2);
});
