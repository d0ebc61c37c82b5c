#!/usr/bin/env bash
# recurring.sh BURSAR [SECONDS]: how long a new quarter of a recurring allocation takes for 10,000 projects, and how fast
# calls are on accounts that pay as they go, beside 1,000 more that have a one-time allocation. It needs wrk and faketime.
# shellcheck source=bench/common.sh
source "$(dirname "$0")/common.sh"
seconds=${2:-10} projects=10000 long_ago=$(date -uI -d '-1 year')
next_quarter=$(date -uI -d "$(date -u +%Y)-01-01 +$((($(date -u +%-m) + 2) / 3 * 3)) months")

# apply TABLES prints how long it took.
apply() {
  printf '%s\n[centre]\nslug = "u"\n' "$1" >"$scratch/more.toml"
  milliseconds "$bursar" apply "$scratch/more.toml"
}

# What is done on a copy leaves nothing behind for later runs. The wait is for the server's first tick to end.
serve_copy() {
  "$bursar" tick >/dev/null
  cp "$scratch/bursar.db" "$scratch/copy.db"
  BURSAR_DATABASE_URL="sqlite://$scratch/copy.db" start_server
  sleep 10
}

# calls KIND takes turns with the one-time accounts, as the machine's speed drifts.
calls() {
  serve_copy
  for round in 1 2; do
    start_calls "$seconds" 1000 "one-time-$round" $projects && report_calls one-time
    start_calls "$seconds" 1000 "$1-$round" && report_calls "$1"
  done
  stop_server
}

# bill [KEYS] gives each project a fund code.
bill() {
  seq 0 $((projects - 1)) | sed "s/.*/[[projects]]\nname = 'p&'\nfund_codes = [{ code = 'F-&' }]\n${1:-}/"
}

create_centre $((projects + 1000)) "$long_ago" 2199-12-31 1000000
awk -v projects=$((projects + 1000)) -v now="$(date +%s)" 'BEGIN {
  print "JobID|User|Account|Start|End|AllocCPUS"
  for (day = 360; day > 0; day -= day > 30 ? 30 : 1) for (p = 0; p < projects; p++)
    printf "%d|u%d|p%d|%d|%d|100\n", ++id, 5 * p, p, now - day * 86400, now - day * 86400 + 3600
}' >"$scratch/jobs.txt"
"$bursar" import --cluster main "$scratch/jobs.txt" >/dev/null

apply "$(sed -n '/^\[\[allocations/,/^through/{s/^amount.*/amount = 0/;p}' "$scratch/centre.toml" | sed -n "1,$((6 * projects))p")" >/dev/null
rule="recurring = [{ key = 'free', every = 'quarter', from = $long_ago, amount"
left_out=$(seq $projects $((projects + 999)) | sed "s/.*/[[projects]]\nname = 'p&'\nrecurring = [{ key = 'free', amount = 0, from = $long_ago }]/")
echo "the rule, back to a year ago: $(apply "$rule = 1000000 }]"$'\n'"$left_out") ms"
calls recurring

apply "$rule = 50 }]"$'\n'"prices = [{ price = 0.01, in = 'USD' }]"$'\n'"$(bill)" >/dev/null
calls pay-as-you-go
apply "$(bill 'monthly_limit = 1000000')" >/dev/null
calls monthly-limit

admin=(curl -sf -H "Authorization: Bearer $("$bursar" token create --user root --write)")
issue() {
  "${admin[@]}" -H "Idempotency-Key: $1" "http://$address/api/v1/invoices" \
    -d "{\"currency\": \"USD\", \"period\": \"$(date -u +%Y-%m -d "$(date -u +%Y-%m-01) -$1 month")\"}"
}
start_server
echo "the drafts of a year: $(milliseconds "${admin[@]}" "http://$address/api/v1/draft-invoices") ms"
echo "a month's invoices: $(milliseconds issue 2) ms"
apply "prices = [{ price = 0.02, in = 'USD' }]" >/dev/null
echo "the next month's, with a correction for every project: $(milliseconds issue 1) ms"
stop_server

serve_copy
for lines in 300 3000; do
  seq "$lines" | awk -v tag="$lines" 'BEGIN { printf "{\"sheet\": \"Project,PI,Department,Fund code" }
    { printf "\\nnew%d-%d,u%d,d%d,F-%d", tag, $1, $1, $1 % 20, $1 } END { print "\"}" }' >"$scratch/sheet.json"
  echo "a sheet of $lines new projects: $(milliseconds "${admin[@]}" "http://$address/api/v1/project-sheets" -d "@$scratch/sheet.json") ms"
done
stop_server

echo "a tick in the same quarter: $(milliseconds "$bursar" tick) ms"
echo "the first tick of a new quarter: $(milliseconds faketime "$next_quarter 00:01 UTC" "$bursar" tick) ms"
echo "a month's charges: $(milliseconds faketime "$next_quarter 00:02 UTC" "$bursar" charges --month "$(date -u +%Y-%m)") ms"
faketime "$next_quarter 00:03 UTC" "$bursar" verify
