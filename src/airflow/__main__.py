"""`dagward import airflow` starts this program with `import`, and a task starts it with `run`."""

import sys

if sys.version_info < (3, 10):
    sys.exit("dagward: " + sys.executable + " is too old for Airflow 3, which takes Python 3.10 or later")

# The DAG folder may be a deployed commit, which must stay as it is.
sys.dont_write_bytecode = True

if sys.argv[1:2] == ["import"]:
    from dagward_airflow.importer.command import main
else:
    from dagward_airflow.runner.command import main

sys.exit(main(sys.argv[2:]))
