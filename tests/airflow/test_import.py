"""Files that do not load, and importing a second time."""

import sys
import unittest

from harness import IMPORTS, Site


def simple(name, command="true"):
    return f"with DAG({name!r}):\n    BashOperator(task_id='work', bash_command={command!r})\n"


class Import(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        self.site = Site()
        self.addCleanup(self.site.close)

    def test_a_bad_file_is_reported_and_the_rest_are_written(self):
        site = self.site
        site.env["AIRFLOW__DAG_PROCESSOR__DAG_FILE_PROCESSOR_TIMEOUT"] = "20"
        site.write(
            "hangs.py",
            "import signal\nsignal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())\nsignal.pause()\n",
        )
        site.write("exits.py", "import os\nos._exit(0)\n")
        site.write("raises.py", "import no_such_module\n")
        site.write("ignored/other.py", simple("ignored"))
        site.write(".airflowignore", "ignored\n")
        site.write("good.py", "print('noise')\n" + simple("_private") + simple("주문") + simple("twice"))
        site.write(
            "enums.py",
            "from enum import Enum\nName = Enum('Name', {'A': 'a'}, type=str)\n"
            "EmptyOperator(task_id=Name.A, dag=(dag := DAG(Name.A)))",
        )
        site.write("second.py", simple("twice", "false"))
        (site.source / "windows.py").write_text(IMPORTS + simple("windows", "echo 가"), "utf-8-sig", newline="\r\n")
        (site.source / "windows.py").chmod(0o600)
        done = site.dagward(*site.import_words())
        self.assertEqual(done.returncode, 1)
        report = (site.dags / "airflow-report.md").read_text()
        for text in (
            "hangs.py has not loaded: it has not loaded within 20 seconds",
            "exits.py has not loaded: it has ended Python",
            "raises.py has not loaded: ModuleNotFoundError: No module named 'no_such_module', at ",
            "good.py has another DAG with the id twice",
        ):
            self.assertIn(text, done.stdout)
            self.assertIn(text, report.replace("`", ""))
        checked = site.json("check", site.dags)
        self.assertEqual(
            {each["id"]: each["valid"] for each in checked},
            dict.fromkeys(["a", "_private", "주문", "twice", "windows"], True),
        )
        self.assertEqual((site.dags / "windows.yaml").stat().st_mode & 0o777, 0o600)
        self.assertEqual([path.name for path in site.source.parent.iterdir()], ["dags"])
        self.assertEqual(list(site.source.rglob("__pycache__")), [])

    def test_a_second_import_overwrites_no_edit(self):
        site = self.site
        names = ["both", "deleted", "edited", "moved", "resaved", "same", "source"]
        site.write("all.py", "".join(map(simple, names)))
        site.bring_over()
        for name in ("both", "edited"):
            with open(site.dags / f"{name}.yaml", "a") as file:
                file.write("    retries: 5\n")
        (site.dags / "deleted.yaml").unlink()
        (site.dags / "moved.yaml").rename(site.dags / "other-name.yaml")
        (site.dags / "resaved.yaml").write_text((site.dags / "resaved.yaml").read_text(), "utf-8-sig", newline="\r\n")
        (site.dags / "mine.yaml").write_text("id: by_hand\ntasks: {work: {run: 'true'}}\n")
        changed = ("both", "moved", "resaved", "source", "by_hand")
        site.write(
            "all.py", "".join(simple(name, "echo new" if name in changed else "true") for name in [*names, "by_hand"])
        )
        site.bring_over()
        wanted = {"both": "beside", "by_hand": "beside", "deleted": "kept", "edited": "kept", "moved": "beside"}
        wanted |= {"resaved": "written", "same": "unchanged", "source": "written"}
        self.assertEqual({dag["id"]: dag["result"] for dag in site.result["dags"]}, wanted)
        self.assertEqual([site.file(name)["tasks"]["work"]["retries"] for name in ("both", "edited")], [5, 5])
        self.assertIn("echo new", (site.dags / "both.yaml.new").read_text())
        self.assertIn("echo new", (site.dags / "source.yaml").read_text())
        self.assertFalse((site.dags / "deleted.yaml").exists())
        self.assertEqual(site.dagward("check", site.dags).returncode, 0)

    def test_a_wrong_argument_is_named(self):
        site = self.site
        for words, message in (
            ([site.source, "--python", "/usr/bin/python3"], "/usr/bin/python3 has no Airflow"),
            ([site.source, "--python", "/absent/python"], "cannot run '/absent/python'"),
            ([site.root / "absent", "--python", sys.executable], "absent is no folder"),
            ([site.source, "--python", sys.executable, "--secrets", site.dags / "in"], "--secrets must be outside"),
        ):
            done = site.dagward("import", "airflow", "--out", site.dags, *words)
            self.assertEqual((done.returncode, site.dags.exists()), (1, False))
            self.assertIn(message, done.stderr)
