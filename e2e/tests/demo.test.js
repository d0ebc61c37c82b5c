import assert from "node:assert/strict";
import { readFile, readdir } from "node:fs/promises";
import { test } from "node:test";

import { DESKTOP, PHONE, inSteps, inspect, openPage } from "../support/browser.js";
import { installation } from "../support/bursar.js";

// The two looks that every-page.test.js leaves out.
const LOOKS = { phone: PHONE, dark: { ...DESKTOP, colorScheme: "dark" } };

test("the demo", async (t) => {
  const bursar = await installation(t);
  await bursar.start("demo");

  await t.test("leaves the configured database alone", async () => {
    assert.deepEqual(await readdir(bursar.folder), []);
  });

  for (const [look, options] of Object.entries(LOOKS)) {
    await t.test(`a PI finds who is spending, and an admin funds more (${look})`, async (t) => {
      const page = await openPage(t, bursar.url, options);
      const follow = async (role, name, picture) => {
        await page.getByRole(role, { name }).first().click();
        await inspect(page, `${look}-${picture}`);
      };
      // Only a phone folds its menus away.
      const open = async (name) => look === "phone" && (await page.getByRole("button", { name, exact: true }).click());
      await page.goto("/");
      await inspect(page, `${look}-enter`);
      await follow("button", "Enter as PI", "home");
      await follow("link", "See who is spending", "project");
      assert.match(await page.locator(".verdict h2").innerText(), /^The funds are likely to run out around .*, \d+ days early\.$/);
      assert.deepEqual(await page.locator(".chart").first().locator(".legendtext").allTextContents(), [
        "Left",
        "With even spending",
        "Forecast",
      ]);
      await follow("link", "Set a cap for emil", "cap");
      await page.getByLabel("Amount").fill(look === "phone" ? "900k" : "800k");
      await follow("button", "Set the cap", "capped");
      assert.match(await page.getByRole("status").innerText(), /^Emil Sample can now use up to [89]00,000 SU/);
      await follow("link", "People", "members");
      await page.goBack();
      await follow("link", "Emil Sample", "jobs");
      assert.equal(await page.getByLabel("Username").inputValue(), "emil");
      await page.locator("#jobs tbody a").first().click();
      await inspect(page, `${look}-job`);
      assert.match(await page.locator("#price").innerText(), /cores × 1 SU an hour/);
      await page.goBack();
      await follow("link", "Quarterly summary", "quarter");
      await page.getByRole("link", { name: "Funding" }).click();
      await follow("link", "Statement", "statement");
      await open("Menu");
      await page.getByRole("link", { name: "Estimate" }).click();
      await inSteps(page, 1, async () => {
        await page.getByLabel("Cores").fill("64");
        await page.getByLabel("Time limit").fill("12h");
        await page.getByLabel("Account").selectOption("lensing");
        await page.locator(".calculator").getByText(/1 job of 12 hours would cost [\d,.]+ SU and 15\.36 USD/).waitFor();
        await follow("button", "Work out the cost", "estimate");
      });
      assert.match(await page.locator(".verdict").innerText(), /There are enough funds/);
      await open("Menu");
      await follow("link", "Emails", "mail");
      await follow("link", "optics has used", "letter");
      await open("Menu");
      await page.locator(".who").click();
      await inspect(page, `${look}-me`);
      await open("Menu");
      await page.getByRole("searchbox").fill("an");
      await follow("button", "Search", "search");
      assert.equal((await page.goto("/demo/projects/climate")).status(), 404);
      await inspect(page, `${look}-not-found`);

      await page.getByRole("link", { name: "Enter as someone else" }).click();
      await follow("button", "Enter as Admin", "admin");
      await follow("link", "visitors", "unfunded");
      await open("Menu");
      await follow("link", /^Admin$/, "admin-overview");
      for (const section of await page.locator(".side a").allTextContents()) {
        await open("Admin menu");
        await page.locator(".side").getByRole("link", { name: section, exact: true }).click();
        await inspect(page, `${look}-admin-${section.toLowerCase().replace(" ", "-")}`);
      }
      for (const [account, term] of Object.entries({
        climate: "Monthly top-up",
        genomes: "Refilling allocation",
        lensing: "Allocation from a budget",
      })) {
        await page.goto(`/demo/projects/${account}`);
        await inspect(page, `${look}-${account}`);
        assert.ok((await page.locator(".terms h3").allInnerTexts()).includes(term));
      }
      await page.goto("/demo/projects/lensing/funding");
      await follow("link", "Deposit", "move");
      await page.getByLabel("Amount").fill("1k");
      await page.getByLabel("Reason").fill("A gift");
      await follow("button", "Preview", "move-preview");
      await follow("button", "Make the deposit", "moved");
      await page.goto("/demo/projects/corpora/funding");
      await follow("link", "Give a one-time allocation", "grant");
      await page.getByLabel("Amount").fill("lots");
      await follow("button", "Preview", "grant-errors");
      await page.getByLabel("Amount").fill("50k");
      await page.getByLabel("Last day").fill("2099-12-31");
      await follow("button", "Preview", "grant-preview");
      await follow("button", "Make the allocation", "funding");
      assert.match(await page.locator("#allocations tbody tr").first().innerText(), /31 Dec 2099\s+50(\.00 k|,000 )SU/);
    });
  }

  await t.test("answers and downloads without JavaScript", async (t) => {
    const page = await openPage(t, bursar.url, { ...DESKTOP, javaScriptEnabled: false });
    await page.goto("/demo/projects/optics");
    await page.getByRole("button", { name: "Enter as Member" }).click();
    assert.match(await page.locator(".verdict").innerText(), /The funds are likely to run out around/);
    await page.getByText("Show as a table").first().click();
    const download = page.waitForEvent("download");
    await page.locator("#burn-down").getByRole("link", { name: "CSV" }).click();
    assert.match(await readFile(await (await download).path(), "utf8"), /day,left,even_pace,outlook,least,most,unit\n\d{4}-/);
  });
});
