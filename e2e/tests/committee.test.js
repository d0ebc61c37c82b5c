import assert from "node:assert/strict";
import { test } from "node:test";

import { DESKTOP, PHONE, inSteps, inspect } from "../support/browser.js";
import { installation } from "../support/bursar.js";
import { mailServer } from "../support/mailpit.js";
import { day, people, signedIn } from "../support/people.js";

const CENTRE = `${people(["nia", "chair", "rev1", "rev2"])}
clusters = [{ name = "main" }]
allocations = [{ key = "pool", account = "panel", amount = 100000, from = ${day(-30)}, through = ${day(300)} }]
[centre]
slug = "u"
name = "Example University"
time_zone = "UTC"
[[committees]]
name = "panel"
title = "The Panel"
criteria = ["Merit", "Readiness"]
reviews_needed = 2
chairs = ["chair"]
reviewers = ["rev1", "rev2"]
rounds = [{ name = "spring", pool = "pool", opens = ${day(-5)}, deadline = ${day(10)}, reviews_due = ${day(20)} }]`;

for (const hasScript of [true, false]) {
  test(`a newcomer is awarded time, ${hasScript ? "with" : "without"} JavaScript`, async (t) => {
    const mail = await mailServer(t);
    await mail.start();
    const bursar = await installation(t, { BURSAR_SMTP_URL: mail.url });
    await bursar.load("apply", CENTRE);
    await bursar.start("serve");
    const enter = (username, look = DESKTOP) => signedIn(t, bursar, username, { ...look, javaScriptEnabled: hasScript });
    const picture = (name) => (hasScript ? `committee-${name}` : undefined);

    const applicant = await enter("nia", PHONE);
    await inSteps(applicant, 3, async () => {
      await applicant.press("link", "Ask for time for a new project", picture("form"));
      await applicant.fillIn({ Title: "Tidal mixing", "Short name of the new project": "tides", Justification: "Fifty runs." });
      await applicant.getByText("Work out the amount").click();
      await applicant.fillIn({ "Number of jobs": "50", Cores: "100", "Run time": "10h" });
      if (hasScript) await applicant.getByText("50 jobs of 10 hours would cost 50,000.00 SU").waitFor();
      await applicant.press("button", "Use this as the amount", picture("calculated"));
      assert.equal(await applicant.getByLabel("Amount", { exact: true }).inputValue(), "50,000");
      await applicant.getByLabel("Attachments").setInputFiles({ name: "plan.html", mimeType: "text/html", buffer: Buffer.from("<h1>Plan</h1>") });
      await applicant.press("button", "Submit the request", picture("submitted"));
    });
    assert.equal(await applicant.locator(".verdict h2").innerText(), "This request is waiting for The Panel.");

    const chair = await enter("chair");
    await chair.press("link", "Decide");
    await chair.press("link", "Assign reviewers");
    await chair.press("button", "Preview", picture("share-out"));
    await chair.press("button", "Assign the reviewers");

    for (const [username, score, amount] of [["rev1", "5", "40k"], ["rev2", "3", "20k"]]) {
      const reviewer = await enter(username);
      await reviewer.goto(await mail.linkTo(`${username}@example.edu`, /Please review/));
      const download = reviewer.waitForEvent("download");
      await reviewer.press("link", "plan.html");
      assert.equal((await download).suggestedFilename(), "plan.html");
      for (const name of ["Merit", "Readiness"]) await reviewer.getByRole("group", { name }).getByLabel(score).check();
      await reviewer.fillIn({ "Amount that you recommend": amount });
      await reviewer.press("button", "Save the review", picture("reviewed"));
    }

    await chair.reload();
    assert.match(await chair.locator("tbody").innerText(), /2 of 2\s+4\.00\s+30,000\.00/);
    if (hasScript) {
      await chair.fillIn({ "Award for request 1": "130k" });
      await chair.getByText("That is 30,000.00 SU more than is available.").waitFor();
    }
    await chair.fillIn({ "Award for request 1": "30,000" });
    if (hasScript) await chair.locator(".totals").getByText("70,000.00 SU").waitFor();
    if (hasScript) await inspect(chair, picture("decisions"));
    // With the double click, which must publish once, that is the chair's two steps.
    await inSteps(chair, 1, () => chair.press("button", "Save and preview publishing", picture("publish")));
    await chair.getByRole("button", { name: "Publish" }).dblclick();
    await chair.waitForURL(/decisions/);

    await applicant.goto(await mail.linkTo("nia@example.edu", /^Awarded: Tidal mixing/));
    assert.match(await applicant.locator(".verdict h2").innerText(), /^The award is 30,000\.00 SU/);
    await applicant.press("link", "Go to the project", picture("project"));
    assert.equal((await mail.inbox()).filter(({ Subject }) => Subject.startsWith("Awarded")).length, 1);
    assert.match(await bursar.run("balance", "--account", "tides", "--format", "csv"), /\ntides,SU,30000\.00,/);

    const token = (await bursar.run("token", "create", "--cluster", "main")).trim();
    const now = new Date().toISOString();
    const job = { job_id: "1", user: "nia", account: "tides", cores: 64, time_limit_seconds: 3600, submitted_at: now, started_at: now };
    const hold = await fetch(`${bursar.url}/api/v1/jobs/hold`, { method: "POST", headers: { authorization: `Bearer ${token}` }, body: JSON.stringify(job) });
    assert.equal((await hold.json()).decision, "run");
  });
}
