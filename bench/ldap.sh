#!/usr/bin/env bash
# ldap.sh BURSAR [PROJECTS]: how long syncs with a real slapd take over TLS, with ten people in each project. The baseline
# is ldapadd making the same groups.
# shellcheck source=bench/common.sh
source "$(dirname "$0")/common.sh"
projects=${2:-1000} base=dc=example,dc=edu url="ldaps://127.0.0.1:$(free_port)"
export BURSAR_SETTINGS="$scratch/settings.toml" LDAPTLS_CACERT="$scratch/certificate"

openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=IP:127.0.0.1 \
  -addext basicConstraints=CA:FALSE -keyout "$scratch/key" -out "$LDAPTLS_CACERT" 2>/dev/null
mkdir "$scratch/data"
printf 'include /etc/ldap/schema/%s.schema\n' core cosine inetorgperson nis >"$scratch/slapd.conf"
cat >>"$scratch/slapd.conf" <<END
modulepath /usr/lib/ldap
moduleload back_mdb
TLSCertificateFile $LDAPTLS_CACERT
TLSCertificateKeyFile $scratch/key
database mdb
maxsize 2147483648
suffix "$base"
rootdn "cn=root,$base"
rootpw sample
directory $scratch/data
index objectClass,cn,uid,gidNumber eq
END
cat >"$BURSAR_SETTINGS" <<END
[[ldap]]
centre = "u"
url = "$url"
ca_file = "$LDAPTLS_CACERT"
bind_dn = "cn=root,$base"
password = "sample"
base = "$base"
groups = "ou=hpc,$base"
gids = [200000, 299999]
END

awk -v people=$((projects * 10)) -v base=$base 'BEGIN {
  printf "dn: %s\nobjectClass: domain\ndc: example\n\n", base
  for (n = split("people hpc baseline", units); n > 0; n--) printf "dn: ou=%s,%s\nobjectClass: organizationalUnit\nou: %s\n\n", units[n], base, units[n]
  for (u = 0; u < people; u++)
    printf "dn: uid=u%d,ou=people,%s\nobjectClass: inetOrgPerson\nuid: u%d\ncn: Sample %d\nsn: Sample\nmail: u%d@example.edu\n\n", u, base, u, u, u
}' | /usr/sbin/slapadd -q -f "$scratch/slapd.conf"
/usr/sbin/slapd -d 0 -f "$scratch/slapd.conf" -h "$url" &
slapd=$!
trap 'kill "$slapd"; wait "$slapd"; stop_server; rm -rf "$scratch"' EXIT
until ldapwhoami -x -H "$url" &>/dev/null; do kill -0 "$slapd" && sleep 0.1; done

# Bursar knows only the usernames, so the first sync also fills in every name and address.
awk -v projects="$projects" 'BEGIN {
  print "[centre]\nslug = \"u\"\nname = \"Bench\"\ntime_zone = \"UTC\"\nkeep_unix_groups = true\nadmins = [\"root\"]\n[[people]]\nusername = \"root\""
  for (p = 0; p < projects; p++) {
    printf "[[people]]\nusername = \"u%d\"\n[[projects]]\nname = \"p%d\"\npi = \"u%d\"\nmembers = [", 10 * p, p, 10 * p
    for (u = 10 * p + 1; u < 10 * p + 10; u++) printf "\"u%d\", ", u
    print "]"
    printf "[[allocations]]\nkey = \"p%d\"\naccount = \"p%d\"\namount = 1000\nfrom = 2020-01-01\nthrough = 2045-12-31\n", p, p
  }
}' >"$scratch/centre.toml"
"$bursar" apply "$scratch/centre.toml" >/dev/null

echo "dry run: $(milliseconds "$bursar" ldap-sync --dry-run 2>/dev/null) ms"
echo "first sync: $(milliseconds "$bursar" ldap-sync) ms"
echo "next sync: $(milliseconds "$bursar" ldap-sync 2>/dev/null) ms"
login=(-x -H "$url" -D "cn=root,$base" -w sample)
ldapsearch "${login[@]}" -LLL -b "ou=hpc,$base" objectClass=posixGroup | sed 's/,ou=hpc,/,ou=baseline,/' >"$scratch/groups"
echo "in the directory: $(grep -c ^dn: "$scratch/groups") groups with $(grep -c ^memberUid: "$scratch/groups") members"
echo "ondemand balances: $(milliseconds "$bursar" ondemand balances) ms"

start_server
time_pages u10 "A PI" "" "join?search=sample" projects/p1/members "projects/p1/directory?search=u77"
time_pages root "The admin" admin/directory admin/without-project
stop_server
echo "baseline: $(milliseconds ldapadd "${login[@]}" -f "$scratch/groups") ms"

# Every project becomes a class, and all their terms end at one midnight.
sed -i "s/^pi = .*/&\nclass = true\nterm_ends = $(date -u -d tomorrow +%F)/" "$scratch/centre.toml"
"$bursar" apply "$scratch/centre.toml" >/dev/null
echo "the end of term: $(milliseconds faketime -f +3d "$bursar" balance --account p1) ms"
echo "the sync after it: $(milliseconds faketime -f +3d "$bursar" ldap-sync) ms"
