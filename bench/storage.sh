#!/usr/bin/env bash
# storage.sh BURSAR [QUOTAS [DAYS]]: how long a year of daily mmrepquota reports takes to load, one command for each day,
# and then the 95th percentile of each page's time. The baseline is awk adding up the same reports.
# shellcheck source=bench/common.sh
source "$(dirname "$0")/common.sh"
quotas=${2:-10000} days=${3:-365}
first=$(date -uI -d "-$((days - 1)) days")

write_centre "$quotas" "$first" "$(date -uI -d '+1 year')" 10000
awk -v quotas="$quotas" -v from="$first" 'BEGIN {
  print "[[filesystems]]\nname = \"work\"\ntype = \"gpfs\"\ncapacity = \"200 PB\"\nbilling = \"use\"\nfree_tb = 1\ntb_month = 8\ncurrency = \"USD\""
  for (p = 0; p < quotas; p++) printf "[[storage]]\nkey = \"s%d\"\nproject = \"p%d\"\nfilesystem = \"work\"\nquota = \"10 TB\"\nfrom = %s\n", p, p, from
}' >>"$scratch/centre.toml"
"$bursar" apply "$scratch/centre.toml" >/dev/null

# Every directory changes each day. One in twenty ends nearly full, and one in a hundred has the wrong limit.
mkdir "$scratch/reports"
awk -v quotas="$quotas" -v days="$days" -v folder="$scratch/reports" 'BEGIN {
  for (day = 0; day < days; day++) {
    file = folder "/" day
    print "mmrepquota::HEADER:version:reserved:reserved:filesystemName:quotaType:id:name:blockUsage:blockQuota:blockLimit:filesUsage:filesQuota:filesLimit:" >file
    for (p = 0; p < quotas; p++)
      printf "mmrepquota::0:1:::work:FILESET:%d:p%d:%.0f:%.0f:0:%d:0:0:\n", p + 1, p, (p % 20 + 1) * 4.6e8 * (day + 1) / days + rand() * 1e7, p % 100 ? 9765625000 : 1e9, 1000 * day + p >file
    close(file)
  }
}'

load_each_day() {
  for day in $(seq 0 $((days - 1))); do
    "$bursar" import --filesystem work --at "$(date -uI -d "$first +$day days")" "$scratch/reports/$day"
  done
}
# shellcheck disable=SC2016
echo "baseline: $(milliseconds awk -F: '{ sum[$10] += $11 }' "$scratch"/reports/*) ms"
echo "$days reports: $(milliseconds load_each_day) ms"
echo "first tick: $(milliseconds "$bursar" tick) ms"
echo "next tick: $(milliseconds "$bursar" tick) ms"
echo "a month's charges: $(milliseconds "$bursar" charges --month "$(date -u -d '-40 days' +%Y-%m)") ms"
echo "verify: $(milliseconds "$bursar" verify) ms"
echo "database: $(du -m "$scratch/bursar.db" | cut -f 1) MiB"

start_server
time_pages u95 "A PI" "" projects/p19{,/storage,/quarter,/statement,/billing}
time_pages u5 "An officer of a twentieth" "" departments/d1{,/quarter}
time_pages root "The admin" "" admin admin/storage{,/work} admin/invoices
