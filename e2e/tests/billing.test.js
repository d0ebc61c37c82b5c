// From a log to a month's invoices, for a centre of 300 groups.
import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { test } from "node:test";

import { DESKTOP, inspect } from "../support/browser.js";
import { installation } from "../support/bursar.js";
import { people, signedIn } from "../support/people.js";

const GROUPS = Array.from({ length: 300 }, (_, index) => index + 100);
const now = new Date();
const FIRST = new Date(Date.UTC(now.getUTCFullYear(), now.getUTCMonth() - 1, 1));
const START = FIRST.getTime() / 1000;
const FIRST_DAY = FIRST.toISOString().slice(0, 10);
const CENTRE = `${people(["root"])}
clusters = [{ name = "main" }]
[centre]
slug = "u"
name = "Example University"
time_zone = "UTC"
admins = ["root"]`;

// Group n uses 10 n SU, of which 2,000 are free.
const LOG = ["JobID|User|Account|Start|End|AllocCPUS", ...GROUPS.map((n) => `${n}|pi${n}|group${n}|${START}|${START + 36_000}|${n}`)].join("\n");
const SHEET = ["Project\tPI\tPI email\tDepartment\tFund code", ...GROUPS.map((n) => `group${n}\tpi${n}\tpi${n}@example.edu\tdept${n % 7}\tNSF-${n}`)].join("\n");
const DOLLARS = GROUPS.reduce((sum, n) => sum + Math.max(0, 10 * n - 2000), 0) / 100;

test("an admin funds 300 groups and invoices a month, in under 20 clicks and one paste", async (t) => {
  const bursar = await installation(t);
  await bursar.load("apply", CENTRE);
  await bursar.load("import --cluster main", LOG);
  await bursar.start("serve");
  const page = await signedIn(t, bursar, "root", DESKTOP);
  let clicks = 0;
  const click = async (role, name, picture) => {
    clicks += 1;
    await page.getByRole(role, { name, exact: true }).first().click();
    await page.locator("form[aria-busy]").waitFor({ state: "detached" });
    await page.waitForLoadState();
    if (picture) await inspect(page, `billing-${picture}`);
  };

  await click("link", "Admin");
  await click("link", "Allocations");
  await click("link", "Add a recurring allocation", "recurring");
  await page.fillIn({ "Amount for each project": "2,000", "First day": FIRST_DAY });
  await click("button", "Preview");
  await click("button", "Save the allocation");

  await click("link", "Billing", "empty");
  await click("link", "Add a price");
  await page.fillIn({ "Price of one unit": "0.01", In: "USD" });
  await click("button", "Preview");
  await click("button", "Save the price");

  await click("link", "Enter fund codes from a sheet", "sheet");
  await page.fillIn({ "Paste from a spreadsheet": SHEET, "First day of the fund codes, price lists and moves": FIRST_DAY });
  await click("checkbox", "Add the departments that the centre does not have yet");
  await click("button", "Preview");
  await click("button", "Apply the sheet", "codes");

  await click("link", "Invoices", "drafts");
  await click("link", "Preview and issue", "issue");
  await click("button", "Issue the invoices", "issued");
  assert.ok(clicks < 20, `it took ${clicks} clicks`);

  const journal = JSON.parse(await bursar.run("journal", "--format", "json"));
  const total = (side) => journal.reduce((sum, row) => sum + Math.round(100 * (row[side] ?? 0)), 0) / 100;
  assert.deepEqual([total("debit"), total("credit"), new Set(journal.map((row) => row.invoice)).size], [DOLLARS, DOLLARS, 7]);

  await page.press("link", "1", "billing-invoice");
  const download = page.waitForEvent("download");
  await page.press("link", "Download the PDF");
  assert.equal((await readFile(await (await download).path())).subarray(0, 5).toString(), "%PDF-");
});
