# shellcheck shell=bash
# What the benchmarks share. Each works in one temporary folder, on the loopback address. $1 is the program.
set -euo pipefail
bursar=$(realpath "$1") here=$(realpath "$(dirname "${BASH_SOURCE[0]}")") server=
# shellcheck source=.ci/postgres.sh
source "$here/../.ci/postgres.sh"
scratch=$(mktemp -d -p "${TMPDIR:-/var/tmp}") address="127.0.0.1:$(free_port)"
trap 'stop_server; stop_postgres; rm -rf "$scratch"' EXIT
export BURSAR_DATABASE_URL="sqlite://$scratch/bursar.db" BURSAR_PUBLIC_URL="http://$address"

# write_centre PROJECTS FROM THROUGH [SU]: p0 has the members u0 to u4, and so on, in 20 departments. Each has a grant of
# so many SU, or with none is a paid pair. The admin is root, and u0 is the officer of d0.
write_centre() {
  awk -v projects="$1" -v from="$2" -v through="$3" -v su="${4:-}" 'BEGIN {
    print "clusters = [{ name = \"main\", cores = 8000 }]\n[[people]]\nusername = \"root\""
    print "[centre]\nslug = \"u\"\nname = \"Bench\"\ntime_zone = \"UTC\"\nadmins = [\"root\"]"
    for (d = 0; d < 20; d++) printf "[[departments]]\nname = \"d%d\"\nofficers = [\"u%d\"]\n", d, 5 * d
    for (p = 0; p < projects; p++) {
      for (u = 5 * p; u < 5 * p + 5; u++) printf "[[people]]\nusername = \"u%d\"\nemail = \"u%d@example.edu\"\n", u, u
      printf "[[projects]]\nname = \"p%d\"\ndepartment = \"d%d\"\npi = \"u%d\"\n", p, p % 20, 5 * p
      printf "members = [\"u%d\", \"u%d\", \"u%d\", \"u%d\"]\n", 5 * p + 1, 5 * p + 2, 5 * p + 3, 5 * p + 4
      if (su == "") printf "paid = { cores = 64, from = %s }\n", from
      else printf "[[allocations]]\nkey = \"p%d\"\naccount = \"p%d\"\namount = %d\nfrom = %s\nthrough = %s\n", p, p, su, from, through
    }
  }' >"$scratch/centre.toml"
}

# create_unconnected_centre takes the same arguments, and applies the file.
create_unconnected_centre() {
  write_centre "$@"
  "$bursar" apply "$scratch/centre.toml" >/dev/null
}

# create_centre also gives its scheduler a token.
create_centre() {
  create_unconnected_centre "$@"
  token=$("$bursar" token create --cluster main)
}

# start_server [COMMAND]
# shellcheck disable=SC2120
start_server() {
  "$bursar" "${1:-serve}" --listen "$address" 2>"$scratch/log" &
  server=$!
  until curl -sf -o /dev/null "http://$address/healthz"; do kill -0 "$server" && sleep 0.01; done
}

stop_server() {
  [ -z "$server" ] || { kill "$server" && wait "$server"; }
  server=
}

# milliseconds COMMAND… prints how long it took. It is called in substitutions, where a failure would stop nothing.
milliseconds() {
  local began=${EPOCHREALTIME/./}
  "$@" >/dev/null || printf 'FAILED after '
  echo $(((${EPOCHREALTIME/./} - began) / 1000))
}

# start_calls SECONDS ACCOUNTS TAG [FIRST]: 32 clients hold and settle, until the time is over or $caller gets SIGINT.
start_calls() {
  wrk -t 32 -c 32 -d "$1s" --timeout 30s -s "$here/admission.lua" "http://$address" -- \
    "$token" "$2" "$3" "${4:-0}" >"$scratch/calls" &
  caller=$!
}

# report_calls LABEL
report_calls() {
  wait "$caller"
  echo "$1: $(tail -n 1 "$scratch/calls")"
}

# during TAG COMMAND…: reports the calls for 1,000 accounts while the command runs.
during() {
  start_calls 3600 1000 "$1"
  took=$(milliseconds "${@:2}")
  kill -INT "$caller"
  report_calls "$1 for $took ms"
}

# time_pages USERNAME HEADING PAGE…: the 95th percentile of each page's time.
time_pages() {
  local page requests=20
  curl -sf -o /dev/null -c "$scratch/cookies" -X POST "$("$bursar" sign-in-link "$1")"
  echo "$2:"
  for page in "${@:3}"; do
    for _ in $(seq $requests); do
      curl -sf --compressed -o /dev/null -b "$scratch/cookies" -w '%{time_total}\n' "http://$address/u${page:+/}$page"
    done | sort -n | awk -v page="$page" -v rank=$((requests * 95 / 100)) 'NR == rank { printf "%5.0f ms  /%s\n", 1000 * $1, page }'
  done
}
