#!/usr/bin/env bash
# import.sh BURSAR LOG…: the time, memory and disk that each log takes to import, price and post. A log is sacct -P output of
# 2024 and 2025, with the accounts p0 to p999. The baseline is the sqlite3 shell reading it into a table with two indexes.
# With CONNECTED=1 a scheduler has a token, so the import makes smaller commits.
# shellcheck source=bench/common.sh
source "$(dirname "$0")/common.sh"

for log in "${@:2}"; do
  rm -f "$scratch"/*.db*
  runs=$(($(wc -l <"$log") - 1))
  sqlite3 "$scratch/baseline.db" "CREATE TABLE runs ($(head -n 1 "$log" | sed 's/[^|]*/"&"/g; s/|/, /g'))" \
    'CREATE INDEX by_job ON runs (JobID)' 'CREATE INDEX by_account ON runs (Account, Start)'
  baseline=$(milliseconds sqlite3 "$scratch/baseline.db" ".import --skip 1 '$log' runs")
  create_unconnected_centre 1000 2024-01-01 2025-12-31 9000000
  [ -z "${CONNECTED:-}" ] || "$bursar" token create --cluster main >/dev/null
  own=$(milliseconds env time -o "$scratch/memory" -f %M "$bursar" import --cluster main "$log")
  printf '%d runs: %d ms, baseline %d ms; %d MiB of memory, %d bytes of database a run\n' \
    "$runs" "$own" "$baseline" $(($(cat "$scratch/memory") / 1024)) $(($(stat -c %s "$scratch/bursar.db") / runs))
done
