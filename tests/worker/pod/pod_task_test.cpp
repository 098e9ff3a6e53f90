// What a task sees in a pod, and how it is judged there.

#include <sys/stat.h>

#include "support/cgroups.hpp"
#include "worker/pod/local_pod.hpp"
#include "worker/pod/pod_cgroup.hpp"

namespace dagward::test {
namespace {

using TaskInPod = LocalPod;

TEST_F(TaskInPod, HasItsLogMaskedAndItsOutputsDelivered) {
  job.env["TOKEN"] = job.secrets.emplace_back("swordfish");
  const Time before = os::now().wall;
  const Outcome end = run("echo is $TOKEN; echo wrong >&2; echo rows=3 >> $DAGWARD_OUTPUT");
  EXPECT_EQ(end.reason, std::nullopt) << end.cause;
  EXPECT_EQ(end.key, kPodAttempt);
  EXPECT_EQ(end.outputs, (Variables{{"rows", "3"}}));
  EXPECT_EQ(log(), "is ***\nwrong\n");
  EXPECT_EQ(box.read("pod/work/log"), log());
  EXPECT_EQ(end.log_size, 13);
  EXPECT_LE(before, end.started_at);
  EXPECT_LT(end.started_at, end.ended_at);
  EXPECT_LE(end.ended_at, os::now().wall);

  session->forget();
  exchange_until([&] { return bytes_until_cut == 0; });
  const Exited exited = container->wait();
  EXPECT_EQ(exited.status, 0);
  EXPECT_EQ(exited.out + exited.err, "");
}

TEST_F(TaskInPod, HasTheErrorsOfItsSuccessDelivered) {
  const Outcome end = run("echo 'ERROR feed is empty'");
  EXPECT_EQ(end.errors.at(0).line, "ERROR feed is empty");
  EXPECT_TRUE(end.has_all_errors);
}

TEST_F(TaskInPod, GetsTheJobsVariablesOnTopOfTheContainers) {
  start_worker({{"OF_IMAGE", "image"}, {"BOTH", "image"}, {"TMPDIR", "/read-only"}});
  job.env = {{"BOTH", "$(OF_IMAGE) $$ \xff"}};
  job.run_dir = box / "home/runs/7-folder";
  job.tree.folder = "/only/on/the/daemons/machine";
  const Outcome end = run(R"(printf '%s\n' "$OF_IMAGE" "$BOTH" "${DAGWARD_RUN_DIR-unset} ${DAGWARD_POD_UID-unset}"
                             pwd; touch "$TMPDIR/file")");
  EXPECT_EQ(end.reason, std::nullopt) << end.cause;
  EXPECT_EQ(log(), "image\n$(OF_IMAGE) $$ \xff\nunset unset\n" + box.root().string() + "\n");
}

TEST_F(TaskInPod, RunsAListInItsWorkdir) {
  job.argv = {"pwd"};
  job.workdir = "/dev";
  EXPECT_EQ(finish().exit_code, 0);
  EXPECT_EQ(log(), "/dev\n");
}

TEST_F(TaskInPod, IsToldThatTheDagsFolderIsNotThere) {
  job.argv = {"./crawl.py"};
  EXPECT_EQ(finish().reason, Reason::StartError);
  EXPECT_THAT(outcome->cause, AllOf(StartsWith("cannot run './crawl.py'"), EndsWith("is not in a pod")));
}

TEST_F(TaskInPod, RunsInTheProgramOfItsFirstLine) {
  EXPECT_EQ(run("#!/usr/bin/env cat\ntext").exit_code, 0);
  EXPECT_EQ(log(), "#!/usr/bin/env cat\ntext");
}

TEST_F(TaskInPod, CannotPassOverAFailedPipelineInAnImageWithoutBash) {
  const bool has_pipefail = run_program({"/bin/sh", "-o", "pipefail", "-c", ":"}).status == 0;
  start_worker({{"PATH", "/nowhere"}});
  EXPECT_EQ(run("false | true\necho reached").reason, has_pipefail ? Reason::Exit : Reason::StartError);
  EXPECT_EQ(outcome->cause.contains("no shell in the image has 'pipefail'"), !has_pipefail);
  EXPECT_EQ(log(), "");
}

struct FailingTask {
  const char* name;
  const char* script;
  void (*set_up)(worker::Job&);
  Reason reason;
  const char* cause;
};

// clang-format off
const std::array kFailingTasks{
    FailingTask{"Exit", "echo 'KeyError: rows'; echo bye; exit 3", [](worker::Job&) {}, Reason::Exit, "KeyError: rows"},
    FailingTask{"Pipeline", "false | true; echo reached", [](worker::Job&) {}, Reason::Exit, "exited with 1"},
    FailingTask{"Substitution", "x=$(false; echo no)", [](worker::Job&) {}, Reason::Exit, "exited with 1"},
    FailingTask{"Timeout", "trap '' TERM; sleep 999", [](worker::Job& job) { job.timeout = job.kill_grace = 100ms; },
                Reason::Timeout, "its timeout of 100ms"},
    FailingTask{"Stall", "sleep 999", [](worker::Job& job) { job.stall_timeout = 100ms; }, Reason::Stalled, "no progress"},
    FailingTask{"RunDeadline", "sleep 999", [](worker::Job& job) { job.run_deadline = os::now().steady + 200ms; },
                Reason::RunTimeout, ""},
    FailingTask{"LogMatch", "echo HTTP 429", [](worker::Job& job) { job.fail_if_log_matches = {"4[0-9]+"}; },
                Reason::LogMatch, "HTTP 429"},
    FailingTask{"Leftover", "sleep 999 &", [](worker::Job& job) { job.kill_grace = 100ms; }, Reason::Leftover,
                "had not finished"},
    FailingTask{"Cursor", "echo cursor=4 >> $DAGWARD_OUTPUT",
                [](worker::Job& job) { job.has_cursor = true; job.cursor_order = CursorOrder::Number; job.cursor = "5"; },
                Reason::BadOutput, "a step backwards"}};
// clang-format on

class FailureInPod : public LocalPod, public ::testing::WithParamInterface<FailingTask> {};

TEST_P(FailureInPod, IsJudgedAsOnTheMachine) {
  GetParam().set_up(job);
  EXPECT_EQ(run(GetParam().script).reason, GetParam().reason);
  EXPECT_THAT(outcome->cause, HasSubstr(GetParam().cause));
}

INSTANTIATE_TEST_SUITE_P(Each, FailureInPod, ::testing::ValuesIn(kFailingTasks),
                         [](const auto& each) { return each.param.name; });

TEST_F(TaskInPod, ReportsItsCheckpointAndCanBeStopped) {
  begin(
      "echo checkpoint=page-2 >> $DAGWARD_OUTPUT; trap 'echo saved; exit 0' TERM; echo ready\n"
      "while :; do sleep 0.05 & wait; done");
  exchange_until([&] { return !reports.empty(); });
  EXPECT_EQ(reports.back().checkpoint, "page-2");
  session->stop();
  EXPECT_TRUE(finish().stopped);
  EXPECT_THAT(log(), EndsWith("saved\n"));
}

TEST_F(TaskInPod, DeliversOutputsOfTheLargestSize) {
  const Outcome end =
      run(R"(for name in a b c d; do echo $name=$(head -c 1048576 /dev/zero | tr '\0' x); done >> $DAGWARD_OUTPUT)");
  EXPECT_EQ(end.reason, std::nullopt) << end.cause;
  EXPECT_EQ(std::ssize(end.outputs.at("d")), kMiB);
}

TEST_F(TaskInPod, CannotReadItsWorkerOrWriteToTheContainersOutput) {
  if (::geteuid() == 0) account = os::Account{.uid = 54321, .gid = 54321};
  run(R"(for file in environ mem; do if (exec < /proc/$PPID/$file); then echo opened $file; fi; done
         if (echo text > /proc/$PPID/fd/1); then echo opened output; fi; cat /proc/$PPID/comm)");
  EXPECT_THAT(log(), AllOf(Not(HasSubstr("opened")), EndsWith("dagward-pod\n")));
}

TEST_F(TaskInPod, KeepsItsLogAndResultThoughItDeletesTheWorkersFiles) {
  begin(fmt::format(
      "echo ready; until [ -e go ]; do sleep 0.01; done; cd {}; echo one; rm log socket; echo two; touch {}",
      layout.work_folder().string(), (box / "removed").string()));
  box.write("go", "");
  wait_until([&] { return box.has("removed"); });
  restart_daemon();
  EXPECT_EQ(finish().reason, std::nullopt);
  EXPECT_EQ(log(), "ready\none\ntwo\n");
}

TEST_F(TaskInPod, LeavesItsFilesOnTheRunVolumeOpenToAnyUid) {
  pod_job.has_run_volume = true;
  EXPECT_FALSE(run("umask 077; cd $DAGWARD_RUN_DIR; mkdir part; echo 1 > part/rows").run_dir_is_empty);
  const auto mode_of = [&](const char* name) {
    return static_cast<int>(std::filesystem::status(layout.runs_folder() / name).permissions());
  };
  EXPECT_THAT((std::array{mode_of("7-folder"), mode_of("7-folder/part"), mode_of("7-folder/part/rows")}),
              ElementsAre(0777, 0777, 0666));

  box.write("pod/runs/8-folder/rows", "");
  EXPECT_EQ(run_program(layout.removal_command({"7-folder", "gone-already"})).status, 0);
  for (const char* name : {"", ".", "..", "8-folder/.."})
    EXPECT_EQ(run_program(layout.removal_command({name})).status, 1);
  EXPECT_FALSE(box.has("pod/runs/7-folder"));
  EXPECT_TRUE(box.has("pod/runs/8-folder/rows"));
}

TEST_F(TaskInPod, DoesNotStartIfTheFilesOfEarlierTasksAreGone) {
  pod_job.has_run_volume = true;
  job.if_no_run_dir = IfNoRunDir::Fail;
  EXPECT_EQ(run("true").reason, Reason::StartError);
}

TEST_F(TaskInPod, FailsAsMemoryIfTheKernelKillsAnyOfItsProcesses) {
  const OwnCgroup cgroup;
  if (cgroup.folder().empty()) GTEST_SKIP() << "it takes root and cgroups of version 1";
  start_worker();
  os::write_cgroup_setting(cgroup.folder().parent_path() / "tasks", "0");
  job.memory = 32 * kMiB;
  ASSERT_TRUE(os::write_cgroup_setting(cgroup.folder() / "memory.limit_in_bytes", std::to_string(job.memory)));
  os::write_cgroup_setting(cgroup.folder() / "memory.swappiness", "0");
  EXPECT_EQ(run("dd if=/dev/zero of=/dev/null bs=200M count=1 || true; sleep 999").reason, Reason::Memory);
  EXPECT_EQ(outcome->cause, "it needed more than its 'memory' of 32MiB");
  EXPECT_GT(outcome->peak_memory, 24 * kMiB);
  container->signal(SIGKILL);
  container->wait();
}

TEST(CgroupOfPod, CountsFromTheTasksStartWithVersion2) {
  const Sandbox box;
  box.write("proc/self/cgroup", "0::/\n");
  box.write("proc/self/mountinfo", fmt::format("30 20 0:26 / {} ro - cgroup2 cgroup rw\n", (box / "cgroup").string()));
  box.write("cgroup/cpu.stat", "usage_usec 1000\n");
  box.write("cgroup/memory.events", "oom 0\noom_kill 1\n");
  const worker::PodCgroup cgroup(box / "proc/self");
  box.write("cgroup/cpu.stat", "usage_usec 251000\n");
  box.write("cgroup/memory.peak", std::to_string(100 * kMiB));
  box.write("cgroup/memory.stat", fmt::format("active_file 0\ninactive_file {}\n", 60 * kMiB));
  worker::TaskEnd end{.exit_code = 0};
  cgroup.complete(end, kGiB);
  EXPECT_EQ(end.reason, std::nullopt);
  EXPECT_EQ(end.cpu_time, 250ms);
  EXPECT_EQ(end.peak_memory, 40 * kMiB);

  box.write("cgroup/memory.events", "oom 0\noom_kill 2\n");
  cgroup.complete(end, kGiB);
  EXPECT_EQ(end.reason, Reason::Memory);
  EXPECT_THAT(end.cause, HasSubstr("its pod or its node"));
}

TEST_F(TaskInPod, HasItsUserLookedUpInTheImage) {
  EXPECT_EQ(run_program(layout.uid_command("root")).out, "0\n");
  EXPECT_EQ(run_program(layout.uid_command("roo")).status, 1);
}

}  // namespace
}  // namespace dagward::test
