"""Tasks that keep their Python."""

import json

from harness import SiteTest

VALUES = """
from helpers import read_key

with DAG("values", schedule="0 3 * * *", start_date=pendulum.datetime(2024, 1, 1, tz="Asia/Seoul"),
         params={"limit": Param(3, type="integer")}):
    @task(multiple_outputs=True, retries=1, retry_delay=timedelta(0))
    def first(day, ti=None, params=None):
        if ti.try_number == 1:
            raise OSError("not yet")
        print("the key is", read_key())
        return {"day": day, "limit": params["limit"], "key": read_key(), "large": "가" * 100_000,
                "when": pendulum.datetime(2020, 1, 2)}

    @task
    def second(found):
        return [found["day"], found["limit"], found["key"][::-1], len(found["large"]), found["when"].year]

    second(first("{{ ts }}"))
"""
HELPERS = """
KEY_NAME = "api_key"

def read_key():
    return Variable.get(KEY_NAME, deserialize_json=True)["password"]
"""
BRANCHES = """
with DAG("branches"):
    @task.branch
    def choose():
        return "left"

    join = EmptyOperator(task_id="join", trigger_rule="none_failed_min_one_success")
    choose() >> [BashOperator(task_id=side, bash_command=f"echo {side}") for side in ("left", "right")] >> join
"""
MAPPED = """
with DAG("mapped"):
    @task
    def items():
        return [3, 4]

    @task
    def square(item):
        return item * item

    @task
    def total(squares):
        return sum(squares)

    total(square.expand(item=items()))

with DAG("grouped"):
    @task_group
    def steps(item):
        square(square(item))

    steps.expand(item=[2, 3])
"""
LOUD = """
with DAG("loud", on_failure_callback=lambda context: open("BOX/called", "w").write(context["task"].dag_id)):
    @task(retries=3)
    def hidden_variable():
        try:
            return Variable.get("a" + "b", default="usual")
        except Exception:
            return "caught"

    @task
    def writes():
        Variable.set("mark", "1")

    hidden_variable(), writes()
"""
WAITING = """
import os
from airflow.sdk import BaseOperator
from airflow.providers.standard.triggers.temporal import TimeDeltaTrigger

class Defers(BaseOperator):
    def execute(self, context):
        self.defer(trigger=TimeDeltaTrigger(timedelta(0)), method_name="go_on", kwargs={"word": "resumed"})

    def go_on(self, context, event, word):
        return word

with DAG("waiting"):
    @task.sensor(mode="reschedule", poke_interval=0.1)
    def second_look():
        return os.path.exists("BOX/looked") or open("BOX/looked", "w").close()

    @task.sensor(timeout=0, soft_fail=True)
    def gives_up():
        return False

    [Defers(task_id="defers"), second_look()] >> gives_up()
"""
EDITED = """
with DAG("edited"):
    task(lambda: None, task_id="old")()
"""
OLD_STYLE = """
from airflow import DAG
from airflow.operators.bash_operator import BashOperator
from airflow.operators.dummy_operator import DummyOperator
from airflow.operators.python_operator import PythonOperator
from airflow.utils.dates import days_ago

def dates(execution_date, next_ds, **context):
    return f"{execution_date:%F} {next_ds} {context['ti'].xcom_pull(task_ids='bash')}"

dag = DAG("old_style", schedule_interval="@daily", start_date=days_ago(9000), concurrency=3)
start = DummyOperator(task_id="start", dag=dag)
bash = BashOperator(task_id="bash", bash_command="echo {{ ds }} {{ yesterday_ds }}", xcom_push=True, dag=dag)
start >> bash >> PythonOperator(task_id="python", python_callable=dates, provide_context=True, dag=dag)
"""


class Runner(SiteTest):
    @staticmethod
    def prepare(site):
        site.write("values.py", VALUES)
        site.write("helpers.py", HELPERS, imports="from airflow.sdk import Variable\n")
        site.write("shapes.py", BRANCHES + MAPPED + LOUD)
        site.write("waiting.py", WAITING)
        site.write("edited.py", EDITED)
        site.write("old_style.py", OLD_STYLE, imports="")
        site.bring_over()
        site.add_secret("AIRFLOW_VAR_API_KEY", '{"password": "open-sesame"}')
        site.start()

    def test_a_task_gets_dates_params_xcoms_and_variables(self):
        run = self.site.run("values", "--slot", "2026-03-02", "--param", "limit=7")
        self.assertEqual(
            json.loads(run.value("second")), ["2026-03-01T18:00:00+00:00", 7, "emases-nepo", 100_000, 2020]
        )
        self.assertEqual([attempt["state"] for attempt in run.tasks["first"]["attempts"]], ["failed", "success"])
        self.assertIn("the key is ***", run.log("first"))
        self.assertEqual({"large", "large-file"} & run.tasks["first"]["outputs"].keys(), {"large-file"})
        self.assertNotIn("open-sesame", json.dumps(run.json))

    def test_a_branch_skips_the_others_even_if_they_are_rewritten(self):
        file = self.site.file("branches")
        python = file["tasks"]["right"]
        file["tasks"]["right"] = {"needs": "choose", "run": "echo new"}
        (self.site.dags / "branches.yaml").write_text(json.dumps(file))
        self.assertIn(
            "right would run even if this task skipped it", self.site.run("branches").tasks["choose"]["cause"]
        )
        file["tasks"]["right"] = python | {"run": " ".join(python["run"]) + " --decide\necho new"}
        file["tasks"]["left"] |= {"run": file["tasks"]["right"]["run"], "last_line": "return_value"}
        (self.site.dags / "branches.yaml").write_text(json.dumps(file))
        run = self.site.run("branches")
        self.assertEqual(run.states, {"choose": "success", "left": "success", "right": "skipped", "join": "success"})
        self.assertEqual((run.state, run.value("left")), ("success", "new"))

    def test_mapped_tasks_fan_out(self):
        self.assertEqual(self.site.run("mapped").value("total"), "25")
        self.assertEqual(self.site.file("grouped")["tasks"]["steps.square__1"]["each"], "steps.square")
        run = self.site.run("grouped")
        self.assertEqual([run.value(f"steps.square__1[{index}]") for index in (0, 1)], ["16", "81"])

    def test_tasks_defer_and_poll_and_a_sensor_that_gives_up_leaves_no_green_run(self):
        run = self.site.run("waiting")
        self.assertEqual((run.value("defers"), len(run.tasks["second_look"]["attempts"])), ("resumed", 2))
        self.assertEqual((run.states["gives_up"], run.state), ("skipped", "skipped"))

    def test_what_a_task_lacks_fails_it_even_if_it_catches_errors(self):
        run = self.site.run("loud")
        self.assertEqual(run.states, {"hidden_variable": "failed", "writes": "failed", "airflow_callbacks": "success"})
        self.assertIn("has no secret AIRFLOW_VAR_AB", run.tasks["hidden_variable"]["cause"])
        self.assertEqual(len(run.tasks["hidden_variable"]["attempts"]), 1)
        self.assertIn("it writes an Airflow variable", run.tasks["writes"]["cause"])
        self.assertIn("`loud`: the task `writes` fails", self.site.report)
        self.assertEqual((self.site.root / "called").read_text(), "loud")

    def test_a_task_that_is_added_to_the_python_is_not_left_out_of_a_green_run(self):
        self.site.write("edited.py", EDITED + "    EmptyOperator(task_id='new')\n")
        self.assertIn(
            "edited.py has the task new, and the DAG file does not", self.site.run("edited").tasks["old"]["cause"]
        )

    def test_a_file_for_airflow_2_gets_the_dates_of_airflow_2(self):
        self.assertEqual(self.site.forms["old_style"], {"start": "native", "bash": "native", "python": "python"})
        file = self.site.file("old_style")
        self.assertEqual((file["catchup"], file["max_active_tasks"]), ("all", 3))
        run = self.site.run("old_style", "--slot", "2026-03-02")
        self.assertEqual(run.value("python"), "2026-03-01 2026-03-02 2026-03-01 2026-02-28")
