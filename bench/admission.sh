#!/usr/bin/env bash
# admission.sh BURSAR [SECONDS]: durable holds and settlements a second from 32 clients, beside pgbench.
# It needs wrk and PostgreSQL. Everything runs on the loopback address and in one temporary folder.
set -euo pipefail
bursar=$1 seconds=${2:-15} here=$(dirname "$0")
# shellcheck source=.ci/postgres.sh
source "$here/../.ci/postgres.sh"
scratch=$(mktemp -d -p "${TMPDIR:-/var/tmp}")
server=
trap '[ -z "$server" ] || kill "$server"; stop_postgres; rm -rf "$scratch"' EXIT

centre_file() {
  printf '[centre]\nslug = "bench"\nname = "Bench"\ntime_zone = "UTC"\n[[clusters]]\nname = "main"\n'
  for n in $(seq 1000); do
    printf '[[people]]\nusername = "u%d"\n[[projects]]\nname = "p%d"\npi = "u%d"\n' "$n" "$n" "$n"
    printf '[[allocations]]\nkey = "p%d"\naccount = "p%d"\namount = 1000000\n' "$n" "$n"
    printf 'from = 2020-01-01\nthrough = 2199-12-31\n'
  done
}

measure() {
  local label=$1 address token accounts rate p99 failed
  export BURSAR_DATABASE_URL=$2
  "$bursar" apply "$scratch/centre.toml" >/dev/null
  address="127.0.0.1:$(free_port)" token=$("$bursar" token create --cluster main)
  "$bursar" serve --listen "$address" 2>/dev/null &
  server=$!
  curl -sf -o /dev/null --retry 10 --retry-connrefused "http://$address/healthz"
  for accounts in 1000 1; do
    read -r _ rate p99 failed < <(wrk -t 32 -c 32 -d "${seconds}s" --timeout 10s -s "$here/admission.lua" \
      "http://$address" -- "$token" "$accounts" "of$accounts" | grep '^result')
    printf '%-10s %4d accounts: %5d calls/s, %3d%% of pgbench, 99th percentile %s ms, %d failed\n' \
      "$label" "$accounts" "$rate" $((100 * rate / baseline)) "$p99" "$failed"
  done
  kill "$server"
  wait "$server"
  server=
  "$bursar" verify
}

centre_file >"$scratch/centre.toml"
start_postgres "$scratch"
psql -q "$postgres_url/postgres" -c 'CREATE DATABASE baseline' -c 'CREATE DATABASE bursar'
"$(postgres_bin)/pgbench" -q -i -s 10 "$postgres_url/baseline" 2>/dev/null
baseline=$("$(postgres_bin)/pgbench" -c 32 -j 2 -M prepared -T "$seconds" "$postgres_url/baseline" 2>/dev/null |
  sed -n 's/^tps = \([0-9]*\).*/\1/p')
echo "pgbench -c 32 -M prepared, scale 10: $baseline transactions/s"
measure SQLite "sqlite://$scratch/bursar.db"
measure PostgreSQL "$postgres_url/bursar"
