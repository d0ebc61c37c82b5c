#!/usr/bin/env bash
# long-changes.sh BURSAR [RUNS [PROJECTS]]: holds and settlements from 32 clients, alone as the baseline, and then while jobs are repriced, their
# import is undone, and a large centre file is applied. Each of these begins with its own preview. It needs wrk.
# shellcheck source=bench/common.sh
source "$(dirname "$0")/common.sh"

"$here/make-log.sh" "${2:-1000000}" 1000 >"$scratch/log.txt"
create_centre 1000 2020-01-01 2199-12-31 900000000
"$bursar" import --cluster main "$scratch/log.txt" >/dev/null
start_server
during alone sleep 5

printf 'rates = [{ cluster = "main", core_hour = 2 }]\ncentre = { slug = "u" }\n' >"$scratch/rates.toml"
during repricing "$bursar" apply "$scratch/rates.toml"
during undoing "$bursar" undo-import 1
write_centre "${3:-10000}" 2020-01-01 2199-12-31 900000000
during applying "$bursar" apply "$scratch/centre.toml"
stop_server
"$bursar" verify
