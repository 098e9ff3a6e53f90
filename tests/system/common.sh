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
  local deadline=$((SECONDS + 120))
  until "$@" > /dev/null 2>&1; do
    ((SECONDS < deadline)) || fail "this never held: $*"
    sleep 0.1
  done
}

# Tasks may write to /shared, and `gate NAME` holds one until /shared/NAME.open is there.
install -d -m 777 /shared
install /dev/stdin /usr/local/bin/gate << 'END'
#!/bin/sh
touch /shared/$1.reached; until [ -e /shared/$1.open ]; do sleep 0.05; done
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
