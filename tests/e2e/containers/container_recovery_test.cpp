// The daemon, a worker, the machine or the engine fails while a container runs.

#include <csignal>

#include "dagward/worker/protocol.hpp"
#include "e2e/containers.hpp"

namespace dagward::test {
namespace {

namespace fs = std::filesystem;

/// A second attempt fails if the first still lives, since a pipe keeps its bytes while any process has it open.
constexpr const char* kResumable =
    "[ -p /shared/held ] || mkfifo /shared/held; exec 9<> /shared/held; echo $DAGWARD_ATTEMPT >&9\n"
    "if [ $DAGWARD_ATTEMPT = 2 ]; then read oldest <&9; [ $oldest = 2 ]; echo from $DAGWARD_CURSOR; exit; fi\n"
    "echo checkpoint=3 >> $DAGWARD_OUTPUT; gate g";
constexpr const char* kOneRetry = "retries: 1, retry_delay: 0s, cursor: {}, user: 1234";

class ContainerRecovery : public ContainerSite {
 protected:
  void kill_worker() const {
    const os::Process worker = workers().at(0);
    os::signal_process(worker, SIGKILL);
    wait_until([&] { return is_gone(worker.pid); });
  }

  void rewrite_record(void (*change)(worker::Status&)) const {
    for (const auto& entry : fs::directory_iterator(home() / "workers")) {
      if (entry.path().extension() != ".record" || entry.path().stem() == "daemon") continue;
      worker::Status status = worker::parse_record(os::read_file(entry.path(), kMiB)).value();
      change(status);
      box.write(entry.path(), encode(status));
    }
  }

  void kill_client() const {
    const pid_t worker = workers().at(0).pid;
    for (const os::Process& process : descendants()) {
      if (process.parent == worker) os::signal_process(process, SIGKILL);
    }
    wait_for_warning("output was cut off");
  }

  void wait_for_warning(const std::string& words) const {
    wait_until([&] { return daemon->err().contains(words); });
  }

  void expect_resumed() const {
    const Json ended = wait("1");
    EXPECT_EQ(ended["state"], "success");
    EXPECT_EQ(ended["tasks"][0]["attempts"][0]["reason"], "lost");
    EXPECT_EQ(ended["tasks"][0]["attempts"][0]["image_digest"], ended["tasks"][0]["attempts"][1]["image_digest"]);
    EXPECT_EQ(log(), "from 3\n");
    wait_until([&] { return fs::is_empty(home() / "tmp/containers"); });
  }
};

TEST_F(ContainerRecovery, ItOutlivesTheDaemon) {
  begin("echo before; gate g; echo after; echo rows=7 >> $DAGWARD_OUTPUT; exit 5");
  kill_daemon(SIGKILL);
  start();
  open("shared/g");
  const Json task = wait("1")["tasks"][0];
  ASSERT_THAT(task["attempts"], SizeIs(1));
  EXPECT_EQ(task["attempts"][0]["exit_code"], 5);
  EXPECT_EQ(task["outputs"]["rows"], "7");
  EXPECT_EQ(log(), "before\nafter\n");
}

TEST_F(ContainerRecovery, AnotherWorkerTakesItOverEachTimeItsWorkerDies) {
  begin(
      "echo start >> /shared/starts; echo before; echo checkpoint=1 >> $DAGWARD_OUTPUT; gate g\n"
      "echo checkpoint=2 >> $DAGWARD_OUTPUT; gate h; echo rows=7 >> $DAGWARD_OUTPUT",
      "cursor: {}");
  wait_until([&] { return dagward({"cursor", "get", "job"}).out == "1\n" && log() == "before\n"; });
  kill_worker();
  open("shared/g");
  wait_until([&] { return dagward({"cursor", "get", "job"}).out == "2\n"; });
  kill_daemon(SIGKILL);
  kill_worker();
  open("shared/h");
  wait_until([&] { return shell("own-podman ps --quiet").out.empty(); });
  start();
  const Json task = wait("1")["tasks"][0];
  EXPECT_EQ(task["state"], "success") << task;
  EXPECT_EQ(task["outputs"]["rows"], "7");
  EXPECT_THAT(box.lines("shared/starts"), SizeIs(1));
  EXPECT_THAT(log(), AllOf(StartsWith("before\n"), HasSubstr("output was cut off")));
  wait_until([&] { return fs::is_empty(home() / "tmp/containers"); });
}

TEST_F(ContainerRecovery, OneThatIsTakenOverKeepsItsFailureAndCanBeCancelled) {
  begin("gate g; exit 5");
  kill_worker();
  open("shared/g");
  EXPECT_EQ(wait("1")["tasks"][0]["attempts"][0]["exit_code"], 5);
  put_job("gate h", in_image());
  trigger();
  wait_until([&] { return box.has("shared/h.reached"); });
  kill_worker();
  json({"cancel", "2"});
  EXPECT_EQ(wait("2")["state"], "cancelled");
}

TEST_F(ContainerRecovery, OneThatEndedInTimeIsNoTimeoutHoweverLateItIsTakenOver) {
  put("job", fmt::format("tasks: {{work: {{{} timeout: 1h, run: gate g}}}}", in_image()));
  start();
  trigger();
  wait_until([&] { return box.has("shared/g.reached"); });
  kill_daemon(SIGKILL);
  kill_worker();
  open("shared/g");
  wait_until([&] { return shell("own-podman ps --quiet").out.empty(); });
  rewrite_record([](worker::Status& status) { status.started_at = status.started_at.value() - 2h; });
  start();
  EXPECT_EQ(wait("1")["state"], "success");
}

TEST_F(ContainerRecovery, OneThatWasToldToStopIsNotTakenOver) {
  put("job", fmt::format("tasks: {{work: {{{} kill_grace: 1h, run: [sh, -c, \"trap 'gate g; exit 0' TERM; "
                         "touch /shared/ready; while :; do sleep 0.05; done\"]}}}}",
                         in_image()));
  start();
  trigger();
  wait_until([&] { return box.has("shared/ready"); });
  os::signal_process(workers().at(0), SIGTERM);
  wait_until([&] { return box.has("shared/g.reached"); });
  kill_worker();
  open("shared/g");
  EXPECT_EQ(wait("1")["tasks"][0]["reason"], "lost");
}

TEST_F(ContainerRecovery, OneWithASecretIsTakenOverAndLeavesItInNoFileOfTheEngine) {
  env["DAGWARD_SECRETS_DIR"] = box / "secrets";
  box.write("secrets/KEY", "value-of-the-key");
  begin("gate g; test ${#KEY} = 16", "secrets: KEY");
  kill_worker();
  wait_until([&] { return box.read("calls").contains("attach --no-stdin"); });
  open("shared/g");
  EXPECT_EQ(wait("1")["state"], "success");
  // Podman writes some values in base64.
  EXPECT_EQ(
      shell("grep -rlE -D skip 'value-of-the-key|dmFsdWUtb2YtdGhlLWtleQ' store state libpod home/tmp || true").out, "");
}

TEST_F(ContainerRecovery, OneWhoseSecretHasChangedIsNotTakenOverSinceItsLogWouldShowIt) {
  env["DAGWARD_SECRETS_DIR"] = box / "secrets";
  box.write("secrets/KEY", "first-value");
  begin("gate g; while :; do echo $KEY; sleep 0.05; done", "secrets: KEY");
  box.write("secrets/KEY", "second-value");
  kill_worker();
  open("shared/g");
  EXPECT_THAT(wait("1")["tasks"][0]["cause"].get<std::string>(), HasSubstr("a secret has changed"));
  EXPECT_THAT(log(), Not(HasSubstr("value")));
}

TEST_F(ContainerRecovery, ADeadWorkersRetryWaitsForTheEngineAndOtherTasksDoNot) {
  put("other", "tasks: {a: {run: 'true'}}");
  begin(kResumable, kOneRetry);
  wait_until([&] { return dagward({"cursor", "get", "job"}).out == "3\n"; });
  box.write("away", "");
  // A worker that has begun to stop its container leaves it to nobody.
  os::signal_process(workers().at(0), SIGTERM);
  wait_until([&] { return box.read("calls").contains("kill --signal=TERM"); });
  kill_worker();
  wait_for_warning("known to be gone");
  kill_daemon(SIGKILL);
  start();
  EXPECT_EQ(run("other")["state"], "success");
  EXPECT_EQ(json({"show", "1"})["tasks"][0]["attempts"][0]["state"], "running");
  fs::remove(box / "away");
  expect_resumed();
}

TEST_F(ContainerRecovery, AShutdownDoesNotWaitForAnEngineThatHasGoneFirst) {
  begin(kResumable, std::string(kOneRetry) + ", kill_grace: 1s");
  stop();
  box.write("away", "");
  os::signal_process(workers().at(0), SIGTERM);
  wait_until([&] { return workers().empty(); });
  fs::remove(box / "away");
  start();
  expect_resumed();
}

TEST_F(ContainerRecovery, AfterARebootItIsRemovedBeforeTheRetry) {
  begin(kResumable, kOneRetry);
  wait_until([&] { return dagward({"cursor", "get", "job"}).out == "3\n"; });
  kill_daemon(SIGKILL);
  kill_worker();
  rewrite_record([](worker::Status& status) { status.boot = "earlier"; });
  start();
  expect_resumed();
}

TEST_F(ContainerRecovery, ItsResultOutlastsAnEngineThatIsAway) {
  begin("gate g; exit 5");
  box.write("away", "");
  open("shared/g");
  wait_for_warning("Cannot connect to the engine");
  put("other", "tasks: {a: {" + in_image() + "}}");
  const Json refused = run("other")["tasks"][0];
  EXPECT_EQ(refused["reason"], "start_error");
  EXPECT_THAT(refused["cause"].get<std::string>(), HasSubstr("Cannot connect to the engine"));
  fs::remove(box / "away");
  EXPECT_EQ(wait("1")["tasks"][0]["attempts"][0]["exit_code"], 5);
}

TEST_F(ContainerRecovery, TheDeathOfTheClientIsNotTheEndOfTheTask) {
  begin("gate g; exit 5");
  kill_client();
  open("shared/g");
  EXPECT_EQ(wait("1")["tasks"][0]["attempts"][0]["exit_code"], 5);
  EXPECT_THAT(log(), HasSubstr("output was cut off"));
}

TEST_F(ContainerRecovery, ALogWithAGapCannotPassItsPatterns) {
  begin("gate g", "fail_if_log_matches: ERROR");
  kill_client();
  open("shared/g");
  EXPECT_EQ(wait("1")["tasks"][0]["reason"], "lost");
}

}  // namespace
}  // namespace dagward::test
