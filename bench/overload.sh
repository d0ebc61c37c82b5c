#!/usr/bin/env bash
# overload.sh BURSAR: for 20 seconds, 1,000 clients ask for a report that no summary answers, each again a second after its
# answer; and then with no pause. It shows how soon they are refused, what holds get meanwhile, the server's memory, and how soon it has
# recovered. The baseline is that report alone. It needs wrk.
# shellcheck source=bench/common.sh
source "$(dirname "$0")/common.sh"

ulimit -n 4096
create_centre 1000 2020-01-01 2199-12-31 9000000
"$here/make-log.sh" 600000 1000 | "$bursar" import --cluster main - >/dev/null
start_server
header="Authorization: Bearer $("$bursar" token create --user root)"
report="http://$address/api/v1/stats?by=user&queue=batch&interval=day"
ask() { curl -s -o /dev/null -m "$1" -w '%{http_code} %{time_total}\n' -H "$header" "$report" || true; }
echo "alone, status and seconds: $(ask 60)"

for pause in 1000 0; do
  echo "with a pause of $pause ms:"
  echo "function delay() return $pause end" >"$scratch/pause.lua"
  wrk -t 1 -c 1000 -d 20s --timeout 60s -H "$header" -s "$scratch/pause.lua" "$report" >"$scratch/crowd" &
  crowd=$!
  start_calls 20 1000 "crowd$pause"
  sleep 3
  for _ in $(seq 100); do ask 1; sleep 0.05; done | grep '^503' | sort -k2 -n |
    awk '{ times[NR] = $2 } END { printf "%d refusals: median %.0f ms, longest %.0f ms\n", NR, 1000 * times[int((NR + 1) / 2)], 1000 * times[NR] }' &
  probes=$!
  report_calls holds
  wait "$crowd"
  echo "afterwards, status and seconds: $(ask 60)"
  wait "$probes"
  awk '/Requests.sec/ { printf "the crowd asked %d times a second\n", $2 }' "$scratch/crowd"
  awk '/VmHWM/ { printf "most memory: %d MiB\n", $2 / 1024 }' "/proc/$server/status"
done
