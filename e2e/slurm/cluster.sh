#!/usr/bin/env bash
# cluster.sh FOLDER: runs a Slurm cluster called main, with Bursar's hooks, until it is told to stop. One node has eight cores, and the
# other, in the partition gpu, has four threads and two dummy GPUs of each of two types.
# FOLDER has the program as bin/bursar, and gets all settings and state; FOLDER/ready appears once jobs are taken. Run it as
# root, in a network namespace of its own, as slurmdbd listens on every address.
set -euo pipefail
folder=$1 host=$(hostname -s)
export SLURM_CONF="$folder/slurm.conf"
daemons=()
stop() {
  for partition in batch free gpu endless; do
    scancel --quiet --partition $partition 2>/dev/null || true
  done
  # Their steps would outlive the daemons.
  sleep 2
  for ((index = ${#daemons[@]} - 1; index >= 0; index--)); do
    kill "${daemons[index]}" 2>/dev/null || continue
    wait "${daemons[index]}" || true
  done
}
trap stop EXIT
start() {
  "$@" >>"$folder/$1.log" 2>&1 &
  daemons+=($!)
}
await() {
  for _ in $(seq 300); do
    "$@" &>/dev/null && return
    sleep 0.2
  done
  echo "gave up waiting for: $*" >&2
  tail -n 5 "$folder"/*.log >&2
  return 1
}

# Without a second address, names cannot be looked up.
ip link set lo up
ip address replace 127.0.0.2/8 dev lo
mkdir -p "$folder"/{state,spool-node,spool-extra}
chmod 755 "$folder"

head -c 128 /dev/urandom >"$folder/munge.key"
chmod 600 "$folder/munge.key"
start munged --foreground --force --key-file "$folder/munge.key" --socket "$folder/munge.socket" \
  --pid-file "$folder/munge.pid" --seed-file "$folder/munge.seed"

mariadb-install-db --no-defaults --user=root --datadir="$folder/db" --skip-test-db >"$folder/mariadbd.log" 2>&1
start mariadbd --no-defaults --user=root --datadir="$folder/db" --socket="$folder/db.socket" --port=3306 --skip-grant-tables \
  --innodb-flush-log-at-trx-commit=0
await mariadb --no-defaults --socket="$folder/db.socket" -e 'SELECT 1'

cat >"$folder/slurmdbd.conf" <<END
AuthInfo=socket=$folder/munge.socket
DbdHost=localhost
SlurmUser=root
PidFile=$folder/slurmdbd.pid
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StorageUser=root
Parameters=PreserveCaseUser
END
chmod 600 "$folder/slurmdbd.conf"
cat >"$SLURM_CONF" <<END
ClusterName=main
SlurmctldHost=$host(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$folder/munge.socket,cred_expire=10
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool-%n
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd-%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
GresTypes=gpu
JobCompType=jobcomp/filetxt
JobCompLoc=$folder/jobcomp.txt
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=2,bf_interval=2,batch_sched_delay=0
ReturnToService=2
KillWait=1
MaxJobCount=30000
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=localhost
AccountingStoragePass=$folder/munge.socket
NodeName=node NodeHostname=$host NodeAddr=127.0.0.1 CPUs=8 RealMemory=1000
NodeName=extra NodeHostname=$host NodeAddr=127.0.0.1 Port=6820 CoresPerSocket=2 ThreadsPerCore=2 RealMemory=1000 Gres=gpu:a100:2,gpu:h100:2
PartitionName=gpu Nodes=extra MaxTime=2:00:00
PartitionName=endless Nodes=node
PartitionName=batch Nodes=node Default=YES MaxTime=1-0
PartitionName=free Nodes=node MaxTime=1-0 TRESBillingWeights=CPU=0
Include $folder/site.conf
END
for gpu in 0 1 2 3; do mknod "$folder/gpu$gpu" c 1 3; done
cat >"$folder/gres.conf" <<END
NodeName=extra Name=gpu Type=a100 File=$folder/gpu[0-1]
NodeName=extra Name=gpu Type=h100 File=$folder/gpu[2-3]
END
# The files that a site installs, with their paths moved into the folder.
moved() {
  sed -E "s#/etc/bursar|/run/bursar#$folder#; s#/var/lib/bursar-agent#$folder/agent#; s#/usr/local/bin#$folder/bin#" \
    "$(dirname "$0")/../../schedulers/slurm/$1" >"$folder/$2"
}
moved slurm.conf site.conf
sed -i 's#^AccountingStorageTRES=.*#&,gres/gpu:a100,gres/gpu:h100#' "$folder/site.conf"
moved job_submit.lua job_submit.lua
moved bursar.lua bursar.lua
moved prolog prolog
chmod +x "$folder/prolog"

start slurmdbd -D
await sacctmgr --immediate add cluster main
start slurmctld -D
start slurmd -D -N node
start slurmd -D -N extra
await bash -c 'sinfo --noheader --Node --states idle --format %N | sort -u | wc -l | grep -q 2'
touch "$folder/ready"
wait
