"""DAGs that start each other, or wait for each other."""

from harness import SiteTest

TRIGGERS = """
from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator

with DAG("child", params={"table": "none"}):
    BashOperator(task_id="work", bash_command="echo {{ params.table }}")

with DAG("caller"):
    TriggerDagRunOperator(task_id="call", trigger_dag_id="child", conf={"table": "gems", "day": "{{ ds }}"},
                          wait_for_completion=True)

with DAG("starter"):
    TriggerDagRunOperator(task_id="start", trigger_dag_id="child")

with DAG("dated_child"):
    BashOperator(task_id="work", bash_command="echo {{ ds }} {{ dag_run.conf['who'] }}")

with DAG("dated_caller"):
    TriggerDagRunOperator(task_id="call", trigger_dag_id="dated_child", conf={"who": "me"}, logical_date="2020-02-03",
                          wait_for_completion=True, poke_interval=0.1)
"""
SENSORS = """
from airflow.providers.standard.sensors.external_task import ExternalTaskSensor

with DAG("orders", schedule="0 1 * * *"):
    BashOperator(task_id="load", bash_command="true")

for name, hours in {"same_night": 2, "night_before": 26}.items():
    with DAG(name, schedule="0 3 * * *"):
        ExternalTaskSensor(task_id="wait", external_dag_id="orders", external_task_id="load", failed_states=["failed"],
                           execution_delta=timedelta(hours=hours)) >> BashOperator(task_id="work", bash_command="true")
"""
ASSETS = """
for name in ("a", "b"):
    with DAG("makes_" + name):
        BashOperator(task_id="make", bash_command="true", outlets=[Asset(name)])

a, b = Asset("a"), Asset("b")
for name, assets in {"both": [a, b], "either": a | b, "orphan": [Asset("outside")]}.items():
    with DAG(name, schedule=assets):
        BashOperator(task_id="work", bash_command="true")
"""
SKIPPED_ASSET = """
with DAG("sometimes"):
    make = BashOperator(task_id="make", bash_command="test -e BOX/news || exit 99", outlets=[Asset("c")])
    EmptyOperator(task_id="start") >> make

with DAG("follows", schedule=[Asset("c")]):
    BashOperator(task_id="work", bash_command="true")
"""


class Links(SiteTest):
    @staticmethod
    def prepare(site):
        for name, text in {"triggers": TRIGGERS, "sensors": SENSORS, "assets": ASSETS, "skips": SKIPPED_ASSET}.items():
            site.write(name + ".py", text)
        site.bring_over()
        site.start(workers=1)

    def test_a_trigger_becomes_a_call(self):
        params = {"table": "gems", "airflow_conf": '{"day": "${{ tasks.airflow_dates.ds }}"}'}
        self.assertEqual(self.site.file("caller")["tasks"]["call"]["params"], params)
        self.assertEqual(self.site.run("caller").value("call"), "gems")

    def test_a_trigger_that_does_not_wait_keeps_its_python(self):
        self.assertEqual(self.site.forms["starter"], {"start": "python"})

    def test_a_trigger_with_a_date_and_a_conf_passes_both(self):
        self.site.run("dated_caller").value("call")
        self.assertEqual(len(self.site.json("runs", "dated_child")), 1)
        self.assertEqual(self.site.await_run("dated_child").value("work"), "2020-02-03 me")

    def test_a_sensor_becomes_after_only_if_that_waits_for_the_same_run(self):
        self.assertEqual(self.site.file("same_night")["after"], "orders")
        self.assertNotIn("after", self.site.file("night_before"))
        self.site.run("orders", "--slot", "2026-03-01")
        self.assertEqual(self.site.run("night_before", "--slot", "2026-03-02").state, "success")

    def test_assets_become_after(self):
        self.assertEqual(self.site.file("both")["after"], ["makes_a", "makes_b"])
        for dag in ("both", "either", "either-after-makes_a", "either-after-makes_b"):
            self.site.json("resume", dag)
        self.site.run("makes_a")
        self.assertEqual(self.site.await_run("either").state, "success")
        self.assertEqual(self.site.json("runs", "both"), [])
        self.site.run("makes_b")
        self.assertEqual(self.site.await_run("either", 2).state, "success")
        self.assertEqual(self.site.await_run("both").state, "success")
        self.assertEqual([each["dag"] for each in self.site.result["not_carried_over"]], ["orphan"])

    def test_a_skipped_task_updates_no_asset(self):
        self.site.json("resume", "follows")
        self.assertEqual(self.site.run("sometimes").state, "success")
        self.assertEqual(self.site.await_run("follows").states, {"airflow_assets": "skipped", "work": "skipped"})
        (self.site.root / "news").touch()
        self.site.run("sometimes")
        self.assertEqual(self.site.await_run("follows", 2).states, {"airflow_assets": "success", "work": "success"})
