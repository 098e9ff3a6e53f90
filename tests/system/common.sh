# shellcheck shell=bash
# What the checks share. They run as root, in a machine that scripts/test-package has started.

set -euo pipefail
export LANG=C.UTF-8
cd /
trap 'status=$?; ((status == 0)) || { echo "FAILED at: $BASH_COMMAND"; journalctl --no-pager -n 40 -u "dagward*"; }' EXIT

step() { echo "- $*"; }
fail() { echo "$*" >&2; return 1; }

# Usage: expect WANTED GOT
expect() { [[ $2 == "$1" ]] || fail "wanted '$1', and got '$2'"; }
# Usage: expect_in PART TEXT
expect_in() { [[ $2 == *"$1"* ]] || fail "wanted '$1' in: $2"; }

wait_until() {
  local deadline=$((SECONDS + 300))
  until "$@" > /dev/null 2>&1; do
    ((SECONDS < deadline)) || fail "this never held: $*" || return
    sleep 0.1
  done
}

# Tasks may write to /shared, and `gate NAME` holds one until /shared/NAME.open is there.
install -d -m 777 /shared
install /dev/stdin /usr/local/bin/gate << 'END'
#!/bin/sh
touch /shared/$1.reached; until [ -e /shared/$1.open ]; do sleep 0.3; done
END
# shellcheck disable=SC2016
printf '#!/usr/bin/python3\nimport os, sys\nheld = b"x" * (int(sys.argv[1]) << 20)\nos.system(" ".join(sys.argv[2:]))\n' |
  install /dev/stdin /usr/local/bin/hold

# systemd counts a daemon that still waits for its database as started.
wait_for_daemon() { wait_until bash -c 'dagward ping | grep "is ready"'; }
restart_daemon() { systemctl restart dagward; wait_for_daemon; }
install_package() { dpkg --install --force-confold "/checks/$1.deb" > /dev/null; wait_for_daemon; }

# Usage: put DAG < YAML
put() { cat > "/etc/dagward/dags/$1.yaml"; dagward reload > /dev/null; }

# Starts a DAG of one task, and prints the run's id.
#
# Usage: begin DAG SCRIPT [KEYS]
begin() {
  echo "tasks: {work: {run: $(jq -n --arg script "$2" '$script'), ${3:-}}}" | put "$1"
  dagward trigger "$1" --json | jq .id
}

# Waits for a run, and prints this of its first task.
#
# Usage: result RUN FILTER
result() { { dagward wait "$1" --json 2> /dev/null || true; } | jq -r ".tasks[0] | $2"; }

# Prints the log of a task that must succeed.
#
# Usage: output_of SCRIPT [KEYS]
output_of() {
  local run
  run=$(begin job "$@")
  [[ $(result "$run" .state) == success ]] || fail "$(result "$run" .cause): $(dagward logs "$run" work)"
  dagward logs "$run" work
}

# Usage: drop_in UNIT LINE...
drop_in() {
  mkdir -p "/etc/systemd/system/$1.d"
  printf '%s\n' '[Service]' "${@:2}" > "/etc/systemd/system/$1.d/override.conf"
  systemctl daemon-reload
  restart_daemon
}

# Sets rootless Podman up for the tasks, but for a session of systemd, and gives it an image of BusyBox.
in_image="image: 'localhost/tools:1'"
set_up_podman() {
  usermod --add-subuids 1000000-1065535 --add-subgids 1000000-1065535 dagward
  mkdir -p /image/bin
  cp /bin/busybox /usr/local/bin/gate /image/bin/
  for name in sh id echo chmod sleep touch true tail dd head cat; do ln -s busybox "/image/bin/$name"; done
  tar -C /image -c . | sudo -u dagward podman import --quiet - localhost/tools:1 > /dev/null 2>&1
  echo 'container_args: [--network=none, --volume=/shared:/shared]' >> /etc/dagward/config.yaml
}

# Prints the id of a run, once its task holds this much memory and waits at the gate of the DAG's name.
#
# Usage: begin_holding DAG MEBIBYTES [KEYS]
begin_holding() {
  begin "$1" "dd if=/dev/zero bs=$2M count=1 | { head -c 1; gate $1; cat; } > /dev/null" "${3:-}"
  wait_until test -e "/shared/$1.reached"
}

# Two containers and a process pass the budget together. The command runs before the process starts.
#
# Usage: expect_largest_container_to_die COMMAND...
expect_largest_container_to_die() {
  local largest second third
  echo 'memory_budget: 300MiB' >> /etc/dagward/config.yaml
  largest=$(begin_holding largest 150 "$in_image, timeout: 15m")
  second=$(begin_holding second 80 "$in_image")
  "$@"
  third=$(begin_holding third 100)
  expect memory "$(result "$largest" .reason)"
  expect_in "'memory_budget'" "$(result "$largest" .cause)"
  touch /shared/{second,third}.open
  expect 'success success' "$(result "$second" .state) $(result "$third" .state)"
  sed -i '/^memory_budget/d' /etc/dagward/config.yaml
}

# It prints each of the acts that a task must not be able to do, if it could do it. The run $1 waits at `gate`.
install /dev/stdin /usr/local/bin/forbidden-acts << 'END'
#!/bin/bash
could() { "$@" > /dev/null 2>&1 && echo "could: $*"; }
could cat /etc/dagward/secrets/OTHER
could cat /etc/dagward/config.yaml
could dagward db url
could psql 'postgresql:///postgres?host=/var/lib/dagward/postgres&user=dagward' -c 'SELECT 1'
could cat /var/lib/dagward/postgres/data/PG_VERSION
could dagward token create "own-$RANDOM" --role operator
could dagward approve "$1" gate
could kill -0 "$(systemctl show --value --property MainPID dagward)"
could python3 -c 'import socket; socket.socket(socket.AF_UNIX).connect("/run/dagward-tasks.sock")'
echo tried
END

# Prints the id of a run that waits for an approval.
begin_gated_run() {
  echo "tasks: {gate: {approval: 'Go?'}}" | put gated
  dagward trigger gated --json | jq .id
}
