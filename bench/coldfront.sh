#!/usr/bin/env bash
# coldfront.sh BURSAR [PROJECTS]: how long a made-up dump of ColdFront takes to adopt. Each project has ten people, a compute
# and a storage allocation, five publications and a research grant. The baseline is Python parsing the same file.
# shellcheck source=bench/common.sh
source "$(dirname "$0")/common.sh"
projects=${2:-2000} dump="$scratch/dump.json"

awk -v projects="$projects" -v year="$(date +%Y)" '
function record(model, fields) {
  gsub(/\047/, "\"", fields)
  printf "%s{\"model\": \"%s\", \"pk\": %d, \"fields\": {%s}}\n", (total++ ? "," : "["), model, ++count[model], fields
  return count[model]
}
function key(name, value) { return "\047" name "\047: [\047" value "\047], " }
function text(name, value) { return "\047" name "\047: \047" value "\047, " }
function last(name, number) { return "\047" name "\047: " number }
function attribute(allocation, kind, value) {
  record("allocation.allocationattribute", text("value", value) last("allocation_attribute_type", kind) ", " last("allocation", allocation))
}
function allocate(p, resource) {
  return record("allocation.allocation", key("status", "Active") text("start_date", year "-01-01") \
    text("end_date", year + 1 "-12-31") last("resources", "[" resource "]") ", " last("project", p))
}
BEGIN {
  record("resource.resource", key("resource_type", "Cluster") last("name", "\047main\047"))
  record("resource.resource", key("resource_type", "Storage") last("name", "\047work\047"))
  for (n = split("slurm_account_name,Core Usage (Hours),Storage Quota (GB),Purchase Order Number", kinds, ","); i++ < n;)
    record("allocation.allocationattributetype", text("name", kinds[i]) key("attribute_type", "Text") last("is_private", "false"))
  for (p = 1; p <= projects; p++) {
    record("project.project", text("title", "Sample project " p) text("description", "It studies sample " p) \
      text("created", "2020-01-01T00:00:00Z") key("status", "Active") key("field_of_science", "Field " p % 30) last("pi", 10 * p - 9))
    compute = allocate(p, 1)
    attribute(compute, 1, "p" p); attribute(compute, 2, 100000); attribute(compute, 4, "PO-" p)
    attribute(allocate(p, 2), 3, 1000)
    for (u = 10 * p - 9; u <= 10 * p; u++) {
      record("auth.user", text("username", "u" u) text("first_name", "Person " u) text("last_name", "Sample") \
        text("email", "u" u "@example.edu") text("password", "sample") last("is_active", "true"))
      record("project.projectuser", key("role", u % 10 == 2 ? "Manager" : "User") key("status", "Active") last("user", u) ", " last("project", p))
      record("allocation.allocationuser", key("status", "Active") last("user", u) ", " last("allocation", compute))
    }
    for (n = 0; n < 5; n++)
      record("publication.publication", text("title", "Paper " n " of " p) text("author", "Sample, Ada") text("journal", "Samples") \
        text("unique_id", "10.1000/" p "." n) last("year", year - n) ", " last("project", p))
    record("grant.grant", text("title", "Grant " p) text("grant_number", "SAMPLE-" p) key("funding_agency", "A trust") key("status", "Active") \
      text("grant_start", year - 1 "-01-01") text("grant_end", year + 1 "-12-31") text("total_amount_awarded", "450,000") last("project", p))
  }
  print "]"
}' >"$dump"
echo "the dump: $(($(wc -l <"$dump") - 1)) records, $(du -m "$dump" | cut -f 1) MiB"
echo "baseline: $(milliseconds python3 -c 'import json, sys; json.load(open(sys.argv[1]))' "$dump") ms"

printf '%s\n' 'people = [{ username = "root" }]' 'centre = { slug = "u", name = "Bench", time_zone = "UTC", admins = ["root"] }' >"$scratch/centre.toml"
"$bursar" apply "$scratch/centre.toml" >/dev/null
echo "preview: $(milliseconds "$bursar" adopt --coldfront "$dump" --dry-run 2>/dev/null) ms"
echo "adoption: $(milliseconds "$bursar" adopt --coldfront "$dump" 2>/dev/null) ms"
echo "the same dump again: $(milliseconds "$bursar" adopt --coldfront "$dump" 2>/dev/null) ms"
echo "adopted: $("$bursar" export | grep -c '^\[\[projects\]\]') projects and $("$bursar" export | grep -c '^\[\[people\]\]') people"
"$bursar" verify

start_server
time_pages u11 "A PI" "" projects/p2/outcomes
time_pages root "The admin" admin/outcomes "admin/annual-report?year=$(date +%Y)"
