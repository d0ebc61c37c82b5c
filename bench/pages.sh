#!/usr/bin/env bash
# pages.sh BURSAR [RUNS [PROJECTS]]: the 95th percentile of each page's time in a large centre, with five people to a project. The
# baseline is the sqlite3 shell adding up the runs by account. With KEEP=FILE the database is made once and kept.
# shellcheck source=bench/common.sh
source "$(dirname "$0")/common.sh"
runs=${2:-10000000} projects=${3:-10000} file=${KEEP:-$scratch/bursar.db}
export BURSAR_DATABASE_URL="sqlite://$file"

if [ ! -e "$file" ]; then
  create_unconnected_centre "$projects" "$(date -uI -d '-3 years')" "$(date -uI -d '+1 year')" 90000000
  echo "import: $(milliseconds "$bursar" import --cluster main <("$here/make-log.sh" "$runs" "$projects")) ms"
fi
echo "baseline: $(milliseconds sqlite3 "$file" 'SELECT account_id, SUM(charged) FROM runs NOT INDEXED GROUP BY 1') ms"
start_server

project_pages=("" /quarter /stats /jobs /members /funding /statement /alerts)
usual=$((projects / 10))
time_pages u$((5 * usual)) "The PI of a busy project" "" me alerts jobs stats estimate "search?q=p1" "${project_pages[@]/#/projects/p$usual}"
time_pages u1 "A member of the busiest" "" "${project_pages[@]/#/projects/p0}"
time_pages u5 "An officer of a twentieth" "" departments/d1{,/grid,/stats,/quarter} jobs
time_pages root "The admin" "" admin{,/people,/projects,/funding,/ledger} alerts "search?q=p1" jobs "jobs?job_id=500000" stats "stats?by="{user,department,queue} \
  "stats?"{compare=true,"measure=active_users&by=total"} "workload?"{project=p0,section={activity,jobs,waits,limits,efficiency}}
