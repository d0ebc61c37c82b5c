// Follows the demo's links as each reader, and inspects one page of each route: light on a desktop, and dark on a phone.
import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { test } from "node:test";

import { DESKTOP, PHONE, inspect, openPage } from "../support/browser.js";
import { installation } from "../support/bursar.js";

const SNAPSHOT = new URL("../../server/tests/system/snapshots/system__every_route__pages.snap", import.meta.url);
// Files and redirects, and what other tests inspect: the pages of mailed links, providers and publishing. The demo is too
// young for a pull-back to be due, and has no LDAP directory.
const NO_PAGE = /\{(secret|file|token|attachment|\*rest)\}$|directory|follow-group|stop-following|healthz|logo$|css$|export$|pdf$|commands$|providers|\{name\}\/(publish|pull-back)$|\/$/;
const below = (path, pages) => pages.split(" ").map((page) => `/demo/${path}${page}`);
// Each reader begins with their own first screen and these, and goes on to whatever no reader before them reached.
const READERS = {
  PI: below("", "projects/optics/former-members/pat/extend projects/phys410/term projects/phys410/join-link projects/phys410/end-join-link projects/lensing/join-requests/nia/approve projects/lensing/join-requests/nia/decline projects/optics projects/optics/stats?compare=true requests/new?project=optics&kind=renewal search?q=an"),
  Applicant: [...below("requests/8/", "edit submit attachments/1/remove"), ...below("", "join-requests/lensing/withdraw")],
  Reviewer: below("requests/", "4"),
  Chair: [
    ...below("committees/allocations/", "decisions packet?round=second round fit?round=second people/hana/remove pools/committee-pool/overbook"),
    ...below("requests/4/", "assign comment decide publish return undecide reviewers/hana/remove"),
  ],
  "Budget officer": below("departments/", "physics"),
  Member: below("", "join?search=sample"),
  Student: below("projects/", "phys410"),
  Admin: [
    ...below("", "stats?by=queue&chart=shares admin/test-mail departments/physics/people/wen/remove"),
    ...below("clusters/aurora?section=", "jobs waits limits efficiency"),
    ...below("admin/clusters/aurora/", "accounts/texts/adopt accounts/texts/detach calendar-address maintenance maintenance/1/remove scheduling"),
    ...below("projects/", "climate/funding genomes/funding visitors/remove corpora/pull-backs/1/ask-exemption"),
    ...below("projects/ecology/", "fund-codes/stop monthly-limit/remove price-list"),
    ...below("invoices/", "1/cancel"),
    ...below("admin/storage/", "scratch/remove work/mark-deleted work/unmark-deleted?directory=optics"),
    ...below("admin/people/ada/", "anonymise disconnect restore"),
    ...below("projects/optics/", "credit-limit deposit opening-balance remove-cap reopen required-currencies storage transfer withdraw"),
  ],
  Operator: [],
};

async function routes() {
  const paths = [...(await readFile(SNAPSHOT, "utf8")).matchAll(/^GET (\S+):/gm)].map(([, path]) => path);
  const placeholders = (path) => path.split("{").length;
  const literalFirst = paths.filter((path) => !path.includes("*")).toSorted((one, other) => placeholders(one) - placeholders(other));
  return literalFirst.map((path) => ({ path, pattern: new RegExp(`^${path.replaceAll(/\{.*?\}/g, "[^/]+")}$`) }));
}

test("every page that the demo leads to", async (t) => {
  const bursar = await installation(t);
  await bursar.start("demo");
  const [page, all, seen] = [await openPage(t, bursar.url), await routes(), new Set()];
  const routeOf = (address) => all.find(({ pattern }) => pattern.test(new URL(address, bursar.url).pathname))?.path;
  for (const [reader, more] of Object.entries(READERS)) {
    await t.test(reader, async () => {
      await page.goto("/demo/sign-in");
      await page.getByRole("button", { name: `Enter as ${reader}` }).click();
      await page.waitForURL(/(demo|operator)$/);
      const addresses = [page.url(), ...more];
      addresses.forEach((address) => seen.add(routeOf(address)));
      for (const address of addresses) {
        await page.setViewportSize(DESKTOP.viewport);
        assert.equal((await page.goto(address)).status(), 200, address);
        for (const [colorScheme, { viewport }] of Object.entries({ light: DESKTOP, dark: PHONE })) {
          await page.emulateMedia({ colorScheme });
          await page.setViewportSize(viewport);
          // A chart follows its card's new width a moment later.
          await page.waitForFunction(() => [...document.querySelectorAll(".chart svg")].every((svg) => svg.clientWidth <= innerWidth));
          await inspect(page, `${colorScheme}-${reader}${address.replace(bursar.url, "").replace(/\?back.*/, "")}`.toLowerCase().replaceAll(/\W/g, "-"));
        }
        for (const link of await page.locator("a[href^='/']").evaluateAll((links) => links.map(({ href }) => href))) {
          const route = routeOf(link);
          assert.ok(route, `${address} links to ${link}`);
          if (!seen.has(route) && !NO_PAGE.test(route) && !link.includes("download=")) {
            seen.add(route);
            addresses.push(link);
          }
        }
      }
    });
  }
  const unseen = all.map(({ path }) => path).filter((path) => !seen.has(path) && !NO_PAGE.test(path));
  assert.deepEqual(unseen, []);
});
