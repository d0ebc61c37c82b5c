// The manual's commands, flags, examples and links.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";

import { openPage } from "../support/browser.js";
import { installation, required } from "../support/bursar.js";
import { ROOT, blocks, followTutorial, text } from "../support/manual.js";

const FILES = ["README.md", ...readdirSync(join(ROOT, "docs"), { recursive: true }).map((name) => `docs/${name}`)];
const PAGES = FILES.filter((name) => name.endsWith(".md"));
const TUTORIAL = "docs/tutorial.md";
const examples = (page, wanted) => blocks(page).flatMap(({ language, code }) => (language === wanted ? [code] : []));
const links = (page) =>
  [...text(page).matchAll(/\]\(([^):#]*)(?:#([^)]+))?\)/g)].map(([link, file, anchor]) => ({ link, anchor, target: file ? join(dirname(page), file) : page }));

const CENTRE = `clusters = [{ name = "main" }]
people = [{ username = "ada" }, { username = "root" }]
projects = [{ name = "optics", pi = "ada" }]
[centre]
slug = "example"
name = "Example University"
time_zone = "UTC"
admins = ["root"]
`;

// What would build the program again, change this machine or never end is not run. Slurm, Gold and ColdFront are stand-ins.
const PRELUDE = `set -eo pipefail
cargo() { :; }; useradd() { :; }; systemctl() { :; }; journalctl() { :; }; docker() { :; }
bursar() { [ "$1" = serve ] || "$BURSAR_BIN" "$@"; }
curl() { command curl --silent --show-error --fail-with-body "$@"; }
sacctmgr() { printf "%s\\n" "Cluster - 'main'" "Parent - 'root'" "Account - 'tides'" "Parent - 'tides'" "User - 'ada'" >"\${3#file=}"; }
gbalance() { printf "%s\\n" "Id|Name|Amount|Reserved|Balance|CreditLimit|Available" "1|tides|72000000|0|72000000|0|72000000"; }
coldfront() { echo '[{"model": "auth.user", "pk": 1, "fields": {"username": "ada"}}, {"model": "project.project", "pk": 1, "fields": {"title": "Reefs", "pi": 1, "status": ["Active"], "field_of_science": ["Ecology"]}}]'; }
echo "1|1|main|batch|normal|kelp|kelp|100|ada|1001|2025-04-01T01:00:00|2025-04-01T01:00:00|2025-04-01T02:00:00|2025-04-01T03:00:00|0-01:00:00|0:0|COMPLETED|1|4|4|4Gn|cpu=4|cpu=4|0-02:00:00|n1|run" >jobs.log
echo "marine,Marine Science," >hierarchy.csv; echo "kelp,marine" >group-to-hierarchy.csv; echo "ada,Ada,Sample" >names.csv
mkdir -p etc/systemd/system usr/local/bin srv
`;

test("the manual", async (t) => {
  const bursar = await installation(t);
  await bursar.load("apply", CENTRE);
  await bursar.start("serve");
  const env = {
    PATH: process.env.PATH,
    HOME: bursar.folder,
    BURSAR_BIN: required("BURSAR_BIN"),
    BURSAR_DATABASE_URL: `sqlite://${bursar.folder}/bursar.db`,
    scheduler_token: (await bursar.run("token", "create", "--cluster", "main")).trim(),
    admin_token: (await bursar.run("token", "create", "--user", "root", "--write")).trim(),
  };
  const shell = (script) => promisify(execFile)("bash", ["-c", script], { env, cwd: bursar.folder });
  await shell(`cp -r "${ROOT}/deploy" . && rm -rf deploy/secrets`);

  for (const page of PAGES) {
    await t.test(page, async () => {
      // The tutorial starts from an empty database, so it has a test of its own.
      for (const block of page === TUTORIAL ? [] : examples(page, "sh")) {
        const local = block.replaceAll(/(?<=[ /])\/(etc|usr|srv)\//g, `${bursar.folder}/$1/`).replaceAll("http://127.0.0.1:8080", bursar.url);
        const postgres = `source "${ROOT}/.ci/postgres.sh"; trap stop_postgres EXIT; start_postgres "$PWD"\n`;
        const script = local.includes("postgres://db/") ? postgres + local.replace("postgres://db/bursar", "$postgres_url/postgres") : local;
        await shell(PRELUDE + script);
      }
      for (const block of examples(page, "toml")) {
        assert.notEqual(await bursar.load("apply --dry-run", `${block}\n[centre]\nslug = "example"`), "");
      }
      for (const [, command, rest] of text(page).matchAll(/`bursar ((?:token )?[a-z][a-z-]+)([^`]*)`/g)) {
        const help = await bursar.run(...command.split(" "), "--help");
        for (const [flag] of rest.matchAll(/--[a-z-]+/g)) assert.ok(help.includes(flag), `${command} ${flag}`);
      }
      for (const { link, target, anchor } of links(page)) {
        assert.ok(existsSync(join(ROOT, target)), link);
        const anchors = () => [...text(target).matchAll(/^#+ (.*)/gm)].map(([, title]) => title.toLowerCase().replaceAll(/[^\w -]/g, "").replaceAll(" ", "-"));
        assert.ok(!anchor || anchors().includes(anchor), link);
      }
    });
  }

  await t.test("each flag in the table of commands exists", async () => {
    for (const [, command, rest] of text("docs/commands.md").matchAll(/^\| `((?:token )?[a-z_-]+)( [^`]*)`/gm)) {
      const help = await bursar.run(...command.split(" "), "--help");
      for (const [flag] of rest.matchAll(/--[a-z-]+/g)) assert.ok(help.includes(flag), `${command} ${flag}`);
    }
  });
});

test("every page and image of the manual is linked to", () => {
  const linked = new Set(PAGES.flatMap((page) => links(page).flatMap(({ target }) => (target === page ? [] : [target]))));
  assert.deepEqual(FILES.filter((name) => /^docs\/.*\.(md|png)$/.test(name) && !linked.has(name)), []);
});

test("the tutorial prints what it shows, and ends in the PI's alert", async (t) => {
  const { url, steps, link } = await followTutorial(t);
  const undated = (output) => output.replaceAll(/\d{4}-\d\d-\d\d/g, "DAY");
  for (const { printed, shown } of steps.slice(0, -1)) assert.equal(undated(printed), undated(shown));

  const page = await openPage(t, url);
  await page.goto(link);
  await page.getByRole("button", { name: "Sign in" }).click();
  await page.getByRole("link", { name: "See who is spending" }).waitFor();
  await page.getByRole("link", { name: "Emails", exact: true }).click();
  await page.getByRole("link", { name: "optics has used 60% of its allocation" }).click();
  await page.getByText("Set a cap for Bo Sample").waitFor();
});
