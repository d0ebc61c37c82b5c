#!/usr/bin/env bash
# demo-start.sh BURSAR: milliseconds from starting the demo until /healthz answers, five times.
set -euo pipefail
bursar=$1
# shellcheck source=.ci/postgres.sh
source "$(dirname "$0")/../.ci/postgres.sh"

for _ in 1 2 3 4 5; do
  address="127.0.0.1:$(free_port)"
  began=$(date +%s%3N)
  "$bursar" demo --listen "$address" 2>/dev/null &
  for _ in $(seq 3000); do
    curl -sf -o /dev/null "http://$address/healthz" && break
    sleep 0.01
  done
  echo "$(($(date +%s%3N) - began)) ms"
  kill $!
  wait $!
done
