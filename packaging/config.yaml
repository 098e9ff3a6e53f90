# Dagward's configuration. 'dagward reload' applies a change, or says what is wrong with it; 'database' and 'listen'
# take a restart. Running tasks go on through both. Every key is described in the manual's operating.md.

# Each .yaml file in this folder is a DAG, and is live as soon as it is saved.
dags: /etc/dagward/dags

# To take the DAGs from a repository, remove 'dags' and set this. 'secret' names a token or an SSH key: see deploying.md.
#git: {url: "https://git.example.com/data/pipelines.git", ref: main, path: dags, every: 1m, secret: GIT_TOKEN}

# On a staging machine, 'false' lets no run start by itself.
#schedules: true

# A file for each secret, owned by dagward-daemon. Tasks ask for them by name, and in this file ${NAME} stands for one.
secrets_dir: /etc/dagward/secrets

# Where alerts go. With no channel, nobody is told of a failure. 'dagward alert test' tries them.
#channels:
#  chat: {type: slack, url: "${SLACK_URL}"}
#  pager: {type: pagerduty, routing_key: "${PAGERDUTY_KEY}", min_severity: critical}
#  mail: {type: email, smtp_url: "smtp://localhost", from: dagward@example.com, to: [ops@example.com]}
#remind_every: 12h

# This is called while all is well. Only a monitor elsewhere notices that the machine has died.
#heartbeat_url: https://monitor.example.com/ping/dagward
#heartbeat_every: 1m

# The web page, the API and the metrics. Behind a reverse proxy, give its address, so that links in alerts lead there.
#listen: 127.0.0.1:8780
#public_url: https://dagward.example.com
#allowed_hosts: [dagward.internal]

# Without this, Dagward runs a private PostgreSQL in /var/lib/dagward.
#database: postgresql://dagward:${DATABASE_PASSWORD}@localhost/dagward

# For DAGs that name no zone.
#timezone: UTC

# What may run at once. The defaults are 4 tasks for each core, no pools, and 80% of the memory for all tasks together.
#workers: 16
#pools: {database: 4}
#memory_budget: 6GiB

# Variables for every task, and those of the daemon that tasks get too.
#env: {STAGE: production}
#pass_env: [https_proxy]

# For tasks with an 'image', once the user dagward has an engine: see install.md. The default is Docker where it runs,
# and else Podman.
#container_engine: [podman]
#container_args: [--cpus=2]

# For tasks with 'kubernetes', which run as pods: see kubernetes.md.
#kubernetes: {kubeconfig: /etc/dagward/kubeconfig, namespace: batch, max_pods: 100}

# What is kept, and the free space below which old logs go and new tasks wait.
#retention: 30d
#max_log_size: 100MiB
#min_free_disk: 1GiB

# With 'drain', a stop, a restart and an upgrade each wait for the running tasks.
#on_sigterm: detach
