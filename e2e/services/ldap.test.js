// Bursar against a real slapd: Unix groups, following a group, looking people up, and a directory that misbehaves.
import assert from "node:assert/strict";
import { appendFile } from "node:fs/promises";
import { test } from "node:test";

import { PHONE, inspect } from "../support/browser.js";
import { eventually, installation } from "../support/bursar.js";
import { day, signedIn } from "../support/people.js";
import { BASE, PASSWORD, group, person, personDn, slapd, unit } from "../support/slapd.js";

const numbered = (count) => Array.from({ length: count }, (_, number) => `s${number}`);

async function centre(t, options) {
  const directory = await slapd(t, options);
  const bursar = await installation(t, { BURSAR_SETTINGS: await directory.settings("u") });
  const apply = (tables, settings = "") => bursar.load("apply", `${tables}\n[centre]\nslug = "u"\nname = "Example University"\ntime_zone = "UTC"\n${settings}`);
  const sync = async (...flags) =>
    JSON.parse(await bursar.run("ldap-sync", "--format", "json", ...flags)).map(({ subject, change, problem }) => `${subject}: ${change ?? problem}`.replaceAll('"', ""));
  const membersOf = async (project) => (await bursar.run("export")).split("[[projects]]").find((part) => part.includes(`name = "${project}"`)).match(/^members = (.*)/m)?.[1];
  await apply(`people = [{ username = "ada" }, { username = "root" }]\nclusters = [{ name = "main" }]\nprojects = [{ name = "optics", pi = "ada", members = ["bo"] }]`, 'admins = ["root"]');
  return { directory, bursar, apply, sync, membersOf, keepGroups: () => apply("", "keep_unix_groups = true") };
}

test("Unix groups", async (t) => {
  const { directory, bursar, apply, sync, keepGroups } = await centre(t);
  const optics = `cn=hpc-optics,ou=hpc,${BASE}`;
  directory.add(person("ada") + person("Bo") + person("root") + group("staff", "groups", 200000, ["ada"]) + group("hpc-lab", "hpc", 5000, ["guest"]) + group("wheel", "hpc", 10, ["root"]));

  await t.test("nothing is written until an admin turns it on, and the dry run is what then happens", async () => {
    assert.deepEqual(await sync(), ["person ada: name ada Sample, email ada@example.edu", "person bo: declared, name Bo Sample, email Bo@example.edu"]);
    const planned = await sync("--dry-run");
    assert.deepEqual([planned, directory.values("(cn=hpc-optics)", "cn")], [["Unix group hpc-optics: made with the GID 200001, ada added, bo added"], []]);
    await keepGroups();
    assert.deepEqual([await sync(), await sync(), directory.membersOf("hpc-optics")], [planned, [], ["Bo", "ada"]]);
    assert.match(await bursar.run("doctor"), /u: the LDAP directory answers/);
  });

  await t.test("drift is repaired, and a deleted group comes back with its GID", async () => {
    directory.modify(optics, "replace: memberUid\nmemberUid: ada\nmemberUid: stranger\n-\nreplace: gidNumber\ngidNumber: 7777");
    assert.deepEqual(await sync(), ["Unix group hpc-optics: GID put back to 200001, bo added, stranger removed"]);
    directory.remove(optics);
    await sync();
    assert.deepEqual([directory.values("(cn=hpc-optics)", "gidNumber"), directory.membersOf("hpc-optics")], [["200001"], ["Bo", "ada"]]);
  });

  await t.test("a group that is someone else's is left alone until it is adopted", async () => {
    await apply(`projects = [{ name = "lab", pi = "ada", members = ["cy"] }]`);
    assert.match((await sync()).join(), /^project lab: A group hpc-lab exists already, and Bursar did not make it/);
    assert.deepEqual(directory.membersOf("hpc-lab"), ["guest"]);
    await apply(`unix_groups = [{ name = "hpc-lab", project = "lab" }]`);
    assert.match((await sync())[0], /stay in the group: guest\.$/);
    await apply(`projects = [{ name = "lab", members = [{ username = "cy", through = ${day(-1)} }] }]`);
    await sync();
    assert.deepEqual(directory.membersOf("hpc-lab"), ["ada", "guest"]);
    await apply(`unix_groups = [{ name = "hpc-lab", project = "lab", remove_others = true }]`);
    assert.deepEqual(await sync(), ["Unix group hpc-lab: guest removed"]);
  });

  await t.test("no centre file reaches a system group, a group elsewhere or a GID outside the range", async () => {
    for (const [table, problem] of [
      ['name = "wheel"', /GID 10 of a system group/],
      ['name = "staff"', /has no group staff in the place/],
      ['name = "sudo", gid = 200500, made = true', /outside what Bursar may use/],
      ['name = "hpc-low", gid = 1001, made = true', /outside what Bursar may use/],
    ]) {
      await apply(`unix_groups = [{ ${table}, project = "lab" }]`);
      assert.match((await sync()).join(), problem);
    }
    assert.deepEqual([directory.membersOf("wheel"), directory.values("(objectClass=posixGroup)", "cn")], [["root"], ["hpc-lab", "hpc-optics", "staff", "wheel"]]);
    await apply(`unix_groups = [{ name = "hpc-low", project = "lab", released = true }]`);
  });

  await t.test("no GID is used twice, and names stay text", async () => {
    await apply(`projects = [{ name = "tides", pi = "ada", members = ["*)(uid=*"] }, { name = "a,ou=people", pi = "ada" }]`);
    const steps = await sync();
    assert.match(steps.join("\n"), /hpc-a,ou=people has characters[^]*not in the group: \*\)\(uid=\*\.\nUnix group hpc-tides: made with the GID 200501, ada added$/);
    const file = await bursar.run("export");
    assert.match(file, /name = "hpc-lab"\nproject = "lab"\ngid = 5000\nremove_others = true\nreleased = true/);
    assert.equal(await bursar.load("apply", file), "no changes\n");
  });
});

test("a project that follows a group", async (t) => {
  const { directory, apply, sync, membersOf } = await centre(t, { scheme: "ldap" });
  const lab = `cn=lab,ou=groups,${BASE}`;
  const setMembers = (usernames) => directory.modify(lab, `replace: memberUid\n${usernames.map((name) => `memberUid: ${name}`).join("\n")}`);
  const count = async () => JSON.parse(await membersOf("optics")).length;
  directory.add(numbered(700).map((name) => person(name)).join("") + group("lab", "groups", 5000, numbered(700)));

  await t.test("gets all of a group that is larger than a page and than the directory's limit", async () => {
    await apply(`projects = [{ name = "optics", follows_group = "lab" }]`, "keep_unix_groups = true");
    const planned = await sync("--dry-run");
    assert.equal(await count(), 1);
    assert.deepEqual(await sync(), planned);
    assert.deepEqual([await count(), directory.membersOf("hpc-optics").length], [701, 702]);
    assert.ok(planned.includes("person s699: declared, name s699 Sample, email s699@example.edu"));
  });

  await t.test("loses those who leave, and nobody when the group is emptied, halved, gone or out of reach", async () => {
    setMembers(numbered(698));
    assert.deepEqual(await sync(), ["Unix group hpc-optics: s698 removed, s699 removed", "project optics: s698 left the group lab, s699 left the group lab"]);
    for (const [upset, problem] of [
      [() => setMembers([]), /has no members/],
      [() => setMembers(numbered(300)), /has lost 398 members at once/],
      [() => directory.remove(lab), /has no group lab/],
    ]) {
      upset();
      assert.match((await sync()).join(), problem);
    }
    await directory.stop();
    await assert.rejects(sync(), /the directory cannot be reached/);
    await directory.start();
    assert.equal(await count(), 699);
  });

  await t.test("loses them after it is closed too, and gains none", async () => {
    directory.add(group("lab", "groups", 5000, [...numbered(697), "s699"]));
    await apply(`projects = [{ name = "optics", closed = true }]`);
    assert.deepEqual(await sync(), ["Unix group hpc-optics: s697 removed", "project optics: s697 left the group lab"]);
  });

  await t.test("reads groups of DNs, and groups within them", async () => {
    const names = (name, dns) => `dn: cn=${name},ou=groups,${BASE}\nobjectClass: groupOfNames\ncn: ${name}\n${dns.map((dn) => `member: ${dn}\n`).join("")}\n`;
    directory.add(names("outer (all)", [personDn("s1"), personDn("gone"), `cn=inner,ou=groups,${BASE}`]) + names("inner", [personDn("s2"), `cn=outer (all),ou=groups,${BASE}`]));
    await apply(`projects = [{ name = "tides", pi = "ada", follows_group = "outer (all)" }, { name = "optics", follows_group = "*" }]`);
    assert.match((await sync())[0], /has no group \*/);
    assert.equal(await membersOf("tides"), '["s1", "s2"]');
    directory.remove(`ou=people,${BASE}`);
    assert.match((await sync()).join(), /outer \(all\) has no members/);
  });
});

test("no project follows another centre's Unix group", async (t) => {
  const { directory, apply, sync } = await centre(t);
  directory.add(group("theirs", "groups", 5000, ["cy"]));
  await appendFile(await directory.settings("u"), `\n[[ldap]]\ncentre = "other"\nurl = "ldaps://127.0.0.1:1"\nbase = "${BASE}"\ngroups = "ou=groups,${BASE}"\ngids = [5000, 5999]\n`);
  await apply(`projects = [{ name = "optics", follows_group = "theirs" }]`);
  assert.match((await sync()).join(), /has no group theirs/);
});

test("groups that hold DNs, as Active Directory's do", async (t) => {
  const { directory, apply, sync, keepGroups } = await centre(t, { kind: "active_directory" });
  const user = (username) => `dn: cn=Sample\\, ${username},ou=people,${BASE}\nobjectClass: user\ncn: Sample, ${username}\nsAMAccountName: ${username}\n\n`;
  const members = () => directory.values("(sAMAccountName=hpc-optics)", "member").map((dn) => dn.match(/ (\w+),ou/)[1]);
  directory.add(["ada", "bo", "cy"].map(user).join(""));
  await keepGroups();
  await apply(`projects = [{ name = "optics", members = ["cy", "absent"] }]`);
  assert.match((await sync())[0], /no Unix user for these members, so they are not in the group: absent/);
  await apply(`projects = [{ name = "optics", members = [{ username = "cy", through = ${day(-1)} }] }]`);
  await sync();
  assert.deepEqual(members(), ["ada", "bo"]);
  directory.remove(`ou=people,${BASE}`);
  directory.add(unit("people"));
  await sync();
  assert.deepEqual(members(), ["ada", "bo"]);
});

test("settings that are wrong", async (t) => {
  const { directory, bursar, sync } = await centre(t);
  for (const [changes, cause] of [
    [{ ca_file: undefined }, /cannot be reached.*certificate/i],
    [{ password: `${PASSWORD}!` }, /refused Bursar's bind DN or password \(invalidCredentials/],
    [{ password: "" }, /bind_dn and a password go together/],
    [{ password: 73519 }, /a password is written in quotes/],
    [{ url: `ldaps://bursar:${PASSWORD}@127.0.0.1` }, /with no password in it/],
    [{ gids: [10, 20] }, /write gids like/],
    [{ base: `ou=absent,${BASE}` }, /refused a search of ou=absent/],
    [{ centre: "other" }, /this centre has no LDAP directory/],
  ]) {
    await directory.settings("u", changes);
    await assert.rejects(sync(), ({ stderr }) => cause.test(stderr) && !stderr.includes(PASSWORD) && !stderr.includes("73519"), String(cause));
  }
  await assert.rejects(bursar.run("doctor"), ({ stdout }) => stdout.includes("a directory for other, which is not a centre"));
});

test("the portal, with a directory", async (t) => {
  const { directory, bursar } = await centre(t);
  directory.add(person("ada") + person("bo") + person("zoe", 'Zoë "Z" <b>O\'Sample</b>, Jr') + person("zoltan") + group("lab", "groups", 5000, ["zoltan"]));
  await bursar.start("serve");
  const [admin, pi] = [await signedIn(t, bursar, "root"), await signedIn(t, bursar, "ada", PHONE)];
  const shows = (page, text) => eventually(text, async () => (await page.reload(), (await page.locator("main").innerText()).includes(text)));

  await t.test("an admin sees the dry run, turns the groups on and sees the result", async () => {
    await admin.goto("/u/admin/directory");
    await admin.press("link", "Dry run: see what a sync would change", "ldap-dry-run");
    await admin.getByText("made with the GID 200000").waitFor();
    await admin.goto("/u/admin/directory");
    await admin.press("link", "Turn Unix groups on or off");
    await admin.getByLabel("Keep a Unix group for each project").check();
    await admin.press("button", "Save");
    await shows(admin, "1 Unix group made or changed");
    await inspect(admin, "ldap-groups");
  });

  await t.test("a PI finds someone by name, and they are in the Unix group with a confirmed address", async () => {
    await pi.goto("/u/projects/optics/add-members");
    await pi.press("link", "Find people in the directory");
    for (const [sought, found] of [["*)(", "Nobody was found"], ["ZOË jr", "zoe, zoe@example.edu"]]) {
      await pi.fillIn({ "Name or username": sought });
      await pi.press("button", "Search", "ldap-look-up");
      await pi.getByText(found).waitFor();
    }
    await pi.press("button", "Preview adding them");
    await pi.press("button", "Add members");
    await pi.getByText('Zoë "Z" <b>O\'Sample</b>, Jr is now a member of optics.').waitFor();
    await eventually("the group", async () => directory.membersOf("hpc-optics").includes("zoe"));
    assert.doesNotMatch(await bursar.run("export"), /address_from/);
    assert.equal(await pi.getByRole("link", { name: "Follow a group" }).count(), 0);
    await admin.goto("/u/projects/optics/members");
    await admin.press("link", "Follow a group");
    await admin.fillIn({ "Name of the group": "lab" });
    await admin.press("button", "Save");
    await shows(pi, "zoltan Sample");
    await inspect(pi, "ldap-following");
    await pi.press("link", "Stop following");
    await pi.press("button", "Stop following");
    await pi.getByText("follows no group").waitFor();
  });

  await t.test("a directory that hangs keeps no page, change or job waiting", async () => {
    const authorization = `Bearer ${(await bursar.run("token", "create", "--cluster", "main")).trim()}`;
    await admin.goto("/u/admin/directory");
    directory.signal("SIGSTOP");
    await admin.press("link", "Sync now");
    await admin.press("button", "Sync now");
    let isAnswered = false;
    const lookUp = pi.goto("/u/projects/optics/directory?search=zo").then(() => (isAnswered = true));
    const check = await fetch(`${bursar.url}/api/v1/jobs/check`, { method: "POST", headers: { authorization }, body: '{"user": "zoltan", "cores": 1}' });
    assert.deepEqual([(await check.json()).account, isAnswered], ["optics", false]);
    await lookUp;
    await pi.getByText("The directory did not answer within 5 seconds.").waitFor();
    await shows(admin, "did not answer within");
    directory.signal("SIGCONT");
    await eventually("a sync that succeeds", async () => (await admin.reload(), !(await admin.locator("main").innerText()).includes("Why it failed")));
    assert.deepEqual(directory.membersOf("hpc-optics"), ["ada", "bo", "zoe", "zoltan"]);
  });
});
