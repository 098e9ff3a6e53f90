"""The operators that need no Python any more."""

import subprocess

from harness import SiteTest, until

BASH = r'''
from airflow.timetables.interval import CronDataIntervalTimetable

with DAG("nightly", dag_display_name="밤마다", description="Loads: all", tags=["etl"], catchup=True,
         schedule=CronDataIntervalTimetable("30 1 * * *", "Asia/Seoul"), start_date=datetime(2024, 1, 1),
         max_active_runs=2, dagrun_timeout=timedelta(hours=3),
         params={"table": "gems", "mode": Param("a", enum=["a", "b"])},
         default_args={"owner": "data", "retries": 2, "retry_delay": timedelta(seconds=90)}):
    start = EmptyOperator(task_id="start")
    dates = BashOperator(task_id="dates", pool="database", pool_slots=2, priority_weight=5,
                         execution_timeout=timedelta(minutes=20), bash_command="""
        echo {{ ds }} '{{ ds_nodash }}' "{{ ts }}" {{ ts_nodash }} "$(echo '{{ macros.ds_add(ds, -1) }}')" \
            {{ data_interval_end | ds }} {{ logical_date.strftime("%Y/%m") }} "{{ data_interval_end }}"
        """)
    table = BashOperator(task_id="table", bash_command="echo \"{{ params.table }}\" '{{ params.table }}' \"$A\"",
                         env={"A": "$x `y` {{ dag.dag_id }}"})
    lenient = BashOperator(task_id="lenient", bash_command="false | true; false; touch here; ls")
    reader = BashOperator(task_id="reader", bash_command="echo \"got {{ ti.xcom_pull(task_ids='lenient') }}\"")
    secret = BashOperator(task_id="secret", bash_command="echo {{ var.value.region }} | tee BOX/region")
    skips = BashOperator(task_id="skips", bash_command="exit 99")
    script = BashOperator(task_id="script", bash_command="scripts/load.sh")
    end = EmptyOperator(task_id="end", trigger_rule="none_failed")
    start >> [dates, table, lenient, secret, skips, script]
    lenient >> reader
    [dates, table, reader, secret, skips, script] >> end
'''
NOT_NATIVE = r"""
with DAG("not_native", params={"code": "a; b", "flag": True, "none": None, "n": 3, "most": Param(1, maximum=9)}):
    BashOperator(task_id="none", bash_command="echo {{ params.none }}")
    BashOperator(task_id="most", bash_command="echo {{ params.most }}")
    BashOperator(task_id="range", bash_command="echo {1..{{ params.n }}}")
    BashOperator(task_id="loop", bash_command="{% for i in range(2) %}echo {{ i }};{% endfor %}")
    BashOperator(task_id="here_document", bash_command="cat <<'END'\n{{ ds }}\nEND")
    BashOperator(task_id="code", bash_command="echo {{ params.code }}")
    BashOperator(task_id="flag", bash_command="echo {{ params.flag }}")
    BashOperator(task_id="callback", bash_command="true", on_failure_callback=print)
    BashOperator(task_id="processed", bash_command="true", output_processor=int)
    BashOperator(task_id="refused", bash_command="curl -o out.csv http://localhost/")
"""
CHANGING = """
import os
with DAG("changing", params={"day": str(datetime.now())}):
    BashOperator(task_id="today", bash_command=f"echo {datetime.now():%F}")
    BashOperator(task_id="password", bash_command="true", env={"PASSWORD": os.environ["PASSWORD"]})
    BashOperator(task_id="literal", bash_command="echo fixed $PASSWORD $STAGE")
"""
SENSORS = """
from airflow.providers.standard.sensors.filesystem import FileSensor
from airflow.providers.standard.sensors.time import TimeSensor
from airflow.providers.standard.sensors.time_delta import TimeDeltaSensor

with DAG("sensors", default_args={"poke_interval": 0.05}):
    FileSensor(task_id="file", filepath="BOX/drop box/{{ ds_nodash }}*.csv")
    TimeSensor(task_id="midnight", target_time=time(0, 0))
    TimeDeltaSensor(task_id="past", delta=timedelta(0))
    TimeDeltaSensor(task_id="future", delta=timedelta(hours=1), timeout=1)
"""
CONTAINERS = """
from airflow.providers.stand_ins.containers import DockerOperator, KubernetesPodOperator

with DAG("containers", params={"table": "gems"}):
    DockerOperator(task_id="command", image="team/etl:1", command="load --day {{ ds }} 'two words'", mem_limit="512m",
                   environment={"TABLE": "{{ params.table }}", "KEY": "{{ var.value.key }}", "PRICE": "$US"},
                   mounts=[{"Source": "/srv", "Target": "/data", "Type": "bind", "ReadOnly": True}],
                   network_mode="host")
    DockerOperator(task_id="privileged", image="team/etl:1", privileged=True)
    KubernetesPodOperator(task_id="pod", image="team/etl:1", cmds=["sh", "-c"], arguments=["echo '{{ ds }}'"],
                          namespace="batch", name="any", node_selector={"disk": "ssd"}, env_vars={"A": "b"})
    KubernetesPodOperator(task_id="no_command", image="team/etl:1", arguments=["load"])
"""
SCHEDULES = """
from airflow.timetables.trigger import MultipleCronTriggerTimetable

SEOUL = pendulum.datetime(2024, 1, 1, tz="Asia/Seoul")
for name, schedule in {
    "zoned": "@daily",
    "hours": timedelta(hours=6),
    "days": timedelta(days=1),
    "several": MultipleCronTriggerTimetable("0 9 * * *", "30 17 * * 1-5", timezone="UTC"),
    "seconds": "* * * * * */10",
    "endless": "@continuous",
}.items():
    with DAG(name, schedule=schedule, start_date=SEOUL, catchup=name == "days", max_active_runs=1):
        BashOperator(task_id="work", bash_command="echo worked")
"""


class NativeForms(SiteTest):
    @staticmethod
    def prepare(site):
        site.write("bash.py", BASH)
        site.write("scripts/load.sh", "#!/bin/bash\n# It's for {{ ds }}.\necho 'of {{ ds }}'\n")
        site.write("others.py", NOT_NATIVE + SENSORS + CONTAINERS + SCHEDULES)
        site.write("changing.py", CHANGING)
        site.env["PASSWORD"] = "hunter-two"
        site.bring_over()
        site.add_secret("AIRFLOW_VAR_REGION", "north-east")
        site.start(pools={"database": 2})

    def test_a_dag_keeps_its_settings_and_starts_paused(self):
        file = self.site.file("nightly")
        wanted = {"name": "밤마다", "description": "Loads: all", "owner": "data", "tags": ["etl"], "catchup": "all"}
        wanted |= {"schedule": "30 1 * * *", "timezone": "Asia/Seoul", "max_active_runs": 2, "timeout": "3h"}
        wanted |= {"params": {"table": "gems", "mode": {"default": "a", "choices": ["a", "b"]}}}
        wanted |= {"defaults": {"retries": 2, "retry_delay": "1m30s", "max_retry_delay": "1m30s"}}
        self.assertEqual({key: file.get(key) for key in wanted}, wanted)
        task = file["tasks"]["dates"]
        self.assertEqual((task["pool"], task["priority"], task["timeout"]), ({"database": 2}, 5, "20m"))
        self.assertEqual(file["tasks"]["end"].keys(), {"needs", "when"})
        self.assertTrue(all(dag["paused"] for dag in self.site.json("status")))
        self.assertEqual(self.site.result["pools"], {"database": None})

    def test_bash_gets_airflows_dates_and_values_as_text(self):
        self.assertEqual(set(self.site.forms["nightly"].values()), {"native"})
        hostile = "$(touch pwned)'\" *"
        run = self.site.run("nightly", "--slot", "2026-03-02 01:30", "--param", "table=" + hostile)
        dates = "2026-02-28 20260228 2026-02-28T16:30:00+00:00 20260228T163000 2026-02-27 2026-03-01 2026/02"
        self.assertEqual(run.value("dates"), dates + " 2026-03-01 16:30:00+00:00")
        self.assertEqual(run.value("table"), f"{hostile} {hostile} $x `y` nightly")
        self.assertEqual(run.value("reader"), "got here")
        self.assertEqual(run.value("script"), "of 2026-02-28")
        self.assertEqual(run.log("secret"), "***\n")
        self.assertEqual((self.site.root / "region").read_text(), "north-east\n")
        self.assertEqual((run.states["skips"], run.states["end"], run.state), ("skipped", "success", "success"))

    def test_bash_keeps_its_python_where_a_variable_would_mean_something_else(self):
        self.assertEqual(set(self.site.forms["not_native"].values()), {"python"})
        self.assertIn("`processed` keeps its Python, since it has the argument output_processor", self.site.report)

    def test_what_came_from_the_clock_or_the_environment_is_not_copied(self):
        self.assertEqual(self.site.forms["changing"], {"today": "python", "password": "python", "literal": "native"})
        self.assertEqual(self.site.file("changing")["params"].keys(), {"airflow_conf"})
        self.assertEqual(self.site.file("changing")["tasks"]["literal"]["secrets"], ["PASSWORD"])
        self.assertEqual(self.site.file("changing")["tasks"]["today"]["secrets"], ["PASSWORD"])
        self.assertIn("Its code reads STAGE", self.site.report)
        self.assertEqual(subprocess.run(["grep", "-r", "hunter-two", self.site.dags]).returncode, 1)

    def test_sensors_poll(self):
        self.assertEqual(set(self.site.forms["sensors"].values()), {"native"})
        started = self.site.json("trigger", "sensors")

        def looks():
            return next(
                len(task["attempts"])
                for task in self.site.json("show", str(started["id"]))["tasks"]
                if task["id"] == "file"
            )

        until(lambda: looks() > 1, "a look in vain")
        (self.site.root / "drop box").mkdir()
        (self.site.root / "drop box" / (started["interval_end"][:10].replace("-", "") + "-1.csv")).touch()
        states = self.site.await_run("sensors").states
        self.assertEqual(states, {"file": "success", "midnight": "success", "past": "success", "future": "failed"})

    def test_containers_and_pods_get_an_image(self):
        forms = {"command": "native", "privileged": "python", "pod": "native", "no_command": "python"}
        self.assertEqual(self.site.forms["containers"], forms)
        tasks = self.site.file("containers")["tasks"]
        day = "${{ tasks.airflow_dates.ds }}"
        docker = {"needs": "airflow_dates", "image": "team/etl:1", "run": ["load", "--day", day, "two words"]}
        docker |= {"keep_entrypoint": True, "volumes": ["/srv:/data:ro"], "container_args": ["--network=host"]}
        docker |= {"env": {"TABLE": "${{ params.table }}", "PRICE": "$US"}, "secrets": {"KEY": "AIRFLOW_VAR_KEY"}}
        self.assertEqual(tasks["command"], docker | {"memory": "512MiB", "last_line": "return_value"})
        pod = {"needs": "airflow_dates", "image": "team/etl:1", "run": ["sh", "-c", 'echo "${AIRFLOW_DS}"']}
        pod |= {"kubernetes": {"namespace": "batch", "pod": {"spec": {"nodeSelector": {"disk": "ssd"}}}}}
        self.assertEqual(tasks["pod"], pod | {"env": {"A": "b", "AIRFLOW_DS": day}})
        self.assertEqual(
            self.site.dagward("try", self.site.dags / "containers.yaml", "--task", "airflow_dates").returncode, 0
        )

    def test_schedules_have_the_same_slots(self):
        found = {
            name: (file["schedule"], file["timezone"])
            for name in ("zoned", "hours", "days", "several")
            if (file := self.site.file(name))
        }
        wanted = {"zoned": ("0 0 * * *", "Asia/Seoul"), "hours": ("every 6h", "UTC"), "days": ("0 15 * * *", "UTC")}
        self.assertEqual(found, wanted | {"several": (["0 9 * * *", "30 17 * * 1-5"], "UTC")})

    def test_a_schedule_that_has_no_form_fails_its_runs_and_says_why(self):
        self.assertEqual([each["dag"] for each in self.site.result["not_carried_over"]], ["endless", "seconds"])
        self.assertEqual(self.site.run("endless").value("work"), "worked")
        self.site.dagward("backfill", "endless", "--from", "2026-03-01", "--to", "2026-03-01")
        run = self.site.await_run("endless", 2)
        self.assertEqual(run.states, {"not_carried_over": "failed", "work": "upstream_failed"})
        self.assertIn("its timetable ContinuousTimetable has no form", run.tasks["not_carried_over"]["cause"])
