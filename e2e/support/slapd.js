// A real OpenLDAP on the loopback address, which takes only TLS and gives at most 500 entries, as Debian's does.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";

import { eventually, freeAddress } from "./bursar.js";
import { selfSigned } from "./certificate.js";

export const BASE = "dc=example,dc=edu";
const ROOT = `cn=root,${BASE}`;
const BURSAR = `cn=bursar,${BASE}`;
export const PASSWORD = "sample-password";

// Just enough of the other directories' schemas for slapd to stand in for them. The arc 1.3.6.1.4.1.32473 is for examples.
const text = (number, name) => `attributetype ( 1.3.6.1.4.1.32473.1.${number} NAME '${name}' EQUALITY caseIgnoreMatch SUBSTR caseIgnoreSubstringsMatch SYNTAX 1.3.6.1.4.1.1466.115.121.1.15 )`;
const SCHEMAS = {
  openldap: "include /etc/ldap/schema/nis.schema",
  active_directory: `${text(1, "sAMAccountName")}
objectclass ( 1.3.6.1.4.1.32473.2.1 NAME 'group' SUP top STRUCTURAL MUST ( cn $ sAMAccountName ) MAY ( member $ gidNumber $ description ) )
objectclass ( 1.3.6.1.4.1.32473.2.2 NAME 'user' SUP top STRUCTURAL MUST ( cn $ sAMAccountName ) MAY ( mail $ displayName ) )
objectclass ( 1.3.6.1.4.1.32473.2.3 NAME 'computer' SUP user STRUCTURAL )`,
};

export const unit = (name) => `dn: ou=${name},${BASE}\nobjectClass: organizationalUnit\nou: ${name}\n\n`;
export const personDn = (username) => `uid=${username},ou=people,${BASE}`;
export const person = (username, name = `${username} Sample`) =>
  `dn: ${personDn(username)}\nobjectClass: inetOrgPerson\nuid: ${username}\ncn:: ${Buffer.from(name).toString("base64")}\nsn: Sample\nmail: ${username}@example.edu\n\n`;
export const group = (name, place, gid, usernames) =>
  `dn: cn=${name},ou=${place},${BASE}\nobjectClass: posixGroup\ncn: ${name}\ngidNumber: ${gid}\n${usernames.map((each) => `memberUid: ${each}\n`).join("")}\n`;

export async function slapd(t, { kind = "openldap", scheme = "ldaps" } = {}) {
  const { folder, key, certificate } = await selfSigned(t);
  const url = `${scheme}://${await freeAddress()}`;
  await mkdir(join(folder, "data"));
  await writeFile(
    join(folder, "slapd.conf"),
    `${["core", "cosine", "inetorgperson"].map((name) => `include /etc/ldap/schema/${name}.schema`).join("\n")}
${SCHEMAS[kind]}
modulepath /usr/lib/ldap
moduleload back_mdb
TLSCertificateFile ${certificate}
TLSCertificateKeyFile ${key}
security tls=1
database mdb
maxsize 268435456
suffix "${BASE}"
rootdn "${ROOT}"
rootpw ${PASSWORD}
directory ${join(folder, "data")}
index objectClass,cn,uid,gidNumber eq
access to attrs=userPassword by anonymous auth
access to dn.subtree="ou=hpc,${BASE}" by dn.exact="${BURSAR}" write by users read
access to * by users read
`,
  );
  const flags = ["-x", "-H", url, "-D", ROOT, "-w", PASSWORD, ...(scheme === "ldap" ? ["-ZZ"] : [])];
  const tool = (name, args, input) => execFileSync(name, [...flags, ...args], { input, env: { PATH: "/usr/bin", LDAPTLS_CACERT: certificate }, stdio: "pipe" }).toString();
  let child;
  const directory = {
    url,
    async start() {
      child = spawn("/usr/sbin/slapd", ["-d", "0", "-f", join(folder, "slapd.conf"), "-h", url], { stdio: "inherit" });
      await eventually("slapd", async () => tool("ldapwhoami", []));
    },
    async stop() {
      if (child.exitCode === null && child.kill("SIGKILL")) await once(child, "exit");
    },
    signal: (name) => child.kill(name),
    add: (ldif) => tool("ldapadd", [], ldif),
    modify: (dn, changes) => tool("ldapmodify", [], `dn: ${dn}\nchangetype: modify\n${changes}\n`),
    remove: (dn) => tool("ldapdelete", ["-r", dn]),
    /** Returns the values of one attribute of the entries that meet a filter, in order. */
    values: (filter, attribute) =>
      [...tool("ldapsearch", ["-LLL", "-o", "ldif-wrap=no", "-b", BASE, filter, attribute]).matchAll(new RegExp(`^${attribute}: (.*)`, "gm"))].map(([, value]) => value).sort(),
    membersOf: (name) => directory.values(`(cn=${name})`, "memberUid"),
    /** Writes a settings file for Bursar, and returns its path. */
    async settings(centre, changes = {}) {
      const table = { centre, url, kind, bind_dn: BURSAR, password: PASSWORD, ca_file: certificate, base: BASE, groups: `ou=hpc,${BASE}`, gids: [200000, 200999], ...changes };
      const lines = Object.entries(table).filter(([, value]) => value !== undefined).map(([name, value]) => `${name} = ${JSON.stringify(value)}\n`);
      await writeFile(join(folder, "settings.toml"), ["[[ldap]]\n", ...lines]);
      return join(folder, "settings.toml");
    },
  };
  await directory.start();
  t.after(directory.stop);
  directory.add(`dn: ${BASE}\nobjectClass: domain\ndc: example\n\ndn: ${BURSAR}\nobjectClass: person\ncn: bursar\nsn: bursar\nuserPassword: ${PASSWORD}\n\n`);
  directory.add(["people", "groups", "hpc"].map(unit).join(""));
  return directory;
}
