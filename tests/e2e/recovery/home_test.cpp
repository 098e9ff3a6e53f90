// Somebody copies or moves the home, or deletes parts of it.

#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "e2e/containers.hpp"

namespace dagward::test {
namespace {

namespace fs = std::filesystem;

constexpr const char* kCountedTask =
    "echo start >> $BOX/starts; touch $TMPDIR/mine; gate g; rm $TMPDIR/mine; echo rows=7 >> $DAGWARD_OUTPUT";

void empty_folder(const os::Path& folder) {
  for (const auto& entry : fs::directory_iterator(folder)) fs::remove_all(entry);
}

class HomeTest : public Site {
 protected:
  pid_t begin(const std::string& script = kCountedTask, const std::string& keys = "") {
    put_job(script, keys);
    start();
    trigger();
    return reached("g");
  }

  void expect_one_start_and_its_result() {
    open("g");
    const Json task = wait("1")["tasks"][0];
    EXPECT_EQ(task["state"], "success");
    EXPECT_EQ(task["outputs"]["rows"], "7");
    EXPECT_THAT(box.lines("starts"), SizeIs(1));
  }

  void expect_one_start_that_is_lost() {
    EXPECT_EQ(wait("1")["tasks"][0]["reason"], "lost");
    EXPECT_THAT(box.lines("starts"), SizeIs(1));
  }
};

/// A second daemon, on a copy of the site's home.
class Copy {
 public:
  Copy(const os::Path& home, std::function<Child(Words)> spawn)
      : root_(home.parent_path() / "copy"), spawn_(std::move(spawn)) {
    EXPECT_EQ(run_program({"cp", "-a", home, root_}).status, 0);
  }

  void serve() {
    daemon_ = spawn_({"serve", "--home", root_});
    wait_until([&] { return daemon_->has_exited() || daemon_->err().contains(" is ready"); });
    ASSERT_FALSE(daemon_->has_exited()) << daemon_->err();
  }

  Json json(Words arguments) const {
    arguments.insert(arguments.end(), {"--json", "--home", root_});
    return spawn_(std::move(arguments)).wait().json();
  }

  void stop() {
    json({"stop"});
    EXPECT_EQ(daemon_->wait().status, 0);
  }

 private:
  os::Path root_;
  std::function<Child(Words)> spawn_;
  std::optional<Child> daemon_;
};

class CopiedHome : public HomeTest {
 protected:
  Copy copy_home() const {
    return {home(), [this](Words arguments) { return spawn(std::move(arguments)); }};
  }
};

TEST_F(CopiedHome, LeavesTheFirstDaemonsTaskAndDatabaseAloneAndRetriesOnlyAfterIt) {
  const pid_t task = begin(kCountedTask, "retries: 1, retry_delay: 0s");
  Copy copy = copy_home();
  copy.serve();
  EXPECT_THAT(copy.json({"show", "1"})["tasks"][0]["attempts"], SizeIs(1));
  EXPECT_FALSE(is_gone(task));
  EXPECT_THAT(box.lines("starts"), SizeIs(1));
  open("g");
  EXPECT_THAT(wait("1")["tasks"][0]["attempts"], SizeIs(1));
  const Json first = copy.json({"wait", "1"})["tasks"][0]["attempts"][0];
  EXPECT_EQ(first["reason"], "lost");
  EXPECT_THAT(first["cause"].get<std::string>(), HasSubstr("is a copy"));
  copy.stop();
  EXPECT_EQ(run()["state"], "success");
  EXPECT_THAT(daemon->err(), Not(HasSubstr("unavailable")));
}

TEST_F(CopiedHome, ACancelThereDoesNotReachTheFirstDaemonsTask) {
  begin();
  Copy copy = copy_home();
  copy.serve();
  EXPECT_EQ(copy.json({"cancel", "1", "--force", "--wait"})["state"], "cancelled");
  copy.stop();
  expect_one_start_and_its_result();
}

TEST_F(CopiedHome, WithoutItsRecordsItDoesNotRunTheAttemptAgain) {
  begin();
  Copy copy = copy_home();
  empty_folder(box / "copy/workers");
  copy.serve();
  EXPECT_EQ(copy.json({"wait", "1"})["tasks"][0]["reason"], "lost");
  copy.stop();
  expect_one_start_and_its_result();
}

TEST_F(CopiedHome, WhatADeadWorkerLeftIsForTheFirstHomeToKill) {
  const pid_t task = begin();
  stop();
  os::signal_process(workers().at(0), SIGKILL);
  Copy copy = copy_home();
  copy.serve();
  copy.json({"cancel", "1", "--wait"});
  copy.stop();
  EXPECT_FALSE(is_gone(task));
  EXPECT_TRUE(box.has("home/tmp/1-0-1/mine"));
}

TEST_F(CopiedHome, ACopyThatTakesThePlaceOfTheFirstTakesItsTaskOver) {
  begin();
  stop();
  copy_home();
  for (const char* name : {"workers", "postgres"}) {
    fs::rename(home() / name, box / name);
    fs::rename(box / "copy" / name, home() / name);
  }
  start();
  expect_one_start_and_its_result();
}

class CopiedHomeWithContainers : public ContainerSite {};

TEST_F(CopiedHomeWithContainers, LeavesTheFirstDaemonsContainerAlone) {
  begin("gate g");
  const Words before = containers();
  Copy copy(home(), [this](Words arguments) { return spawn(std::move(arguments)); });
  copy.serve();
  copy.json({"cancel", "1", "--wait"});
  copy.stop();
  // With no record, it removes the container that its own attempt would have had.
  fs::remove_all(box / "copy");
  Copy emptied(home(), [this](Words arguments) { return spawn(std::move(arguments)); });
  empty_folder(box / "copy/workers");
  emptied.serve();
  EXPECT_EQ(emptied.json({"wait", "1"})["tasks"][0]["reason"], "lost");
  emptied.stop();
  EXPECT_EQ(containers(), before);
  open("shared/g");
  EXPECT_EQ(wait("1")["state"], "success");
}

class EmptiedWorkers : public HomeTest {
 protected:
  void empty_workers() const { empty_folder(home() / "workers"); }
};

TEST_F(EmptiedWorkers, TheRunningTaskIsTakenOverWithItsCheckpointsAndResult) {
  begin(std::string("gate g; echo checkpoint=1 >> $DAGWARD_OUTPUT; gate h; ") + kCountedTask, "cursor: {}");
  stop();
  empty_workers();
  start();
  open("g");
  wait_until([&] { return dagward({"cursor", "get", "job"}).out == "1\n"; });
  open("h");
  expect_one_start_and_its_result();
  wait_until([&] { return workers().empty(); });
}

TEST_F(EmptiedWorkers, TheRunningTaskCanBeCancelledAndBarsARestore) {
  const pid_t task = begin();
  json({"db", "backup", "backup"});
  stop();
  fs::remove_all(home() / "workers");
  EXPECT_THAT(dagward({"db", "restore", "backup"}).err, HasSubstr("still running"));
  start();
  EXPECT_EQ(json({"cancel", "1", "--wait"})["tasks"][0]["state"], "cancelled");
  EXPECT_TRUE(is_gone(task));
}

TEST_F(EmptiedWorkers, ATaskThatThenEndsWithNoDaemonKeepsItsResult) {
  begin();
  stop();
  fs::remove_all(home() / "workers");
  open("g");
  wait_until([&] { return workers().empty(); });
  start();
  expect_one_start_and_its_result();
}

TEST_F(EmptiedWorkers, ATaskThatHadEndedIsLostAndNotRunAgain) {
  begin();
  stop();
  open("g");
  wait_until([&] { return workers().empty(); });
  for (const auto& entry : fs::directory_iterator(home() / "workers")) {
    if (entry.path().filename() != "errors.log") fs::remove(entry);
  }
  start();
  expect_one_start_that_is_lost();
}

TEST_F(EmptiedWorkers, TheTaskOfAWorkerThatIsThenKilledIsKilledAndNotRunAgain) {
  const pid_t task = begin();
  empty_workers();
  os::signal_process(workers().at(0), SIGKILL);
  expect_one_start_that_is_lost();
  EXPECT_TRUE(is_gone(task));
}

class DeletedUnderTheDaemon : public HomeTest {
 protected:
  /// Each goes in one step, since the daemon may be removing or making files in it.
  void remove(const Words& names) const {
    for (const std::string& name : names) {
      fs::rename(home() / name, box / "deleted");
      wait_until([&] { return os::remove_tree(box / "deleted"); });
    }
  }

  [[nodiscard]] mode_t mode_of(const std::string& name) const {
    return static_cast<mode_t>(fs::status(home() / name).permissions());
  }
};

TEST_F(DeletedUnderTheDaemon, TheFoldersAreMadeAgainAndTasksAndRetentionGoOn) {
  configure("retention: 1s");
  run_job("echo hi; touch $TMPDIR/f $DAGWARD_RUN_DIR/f");
  const Words folders{"logs", "tmp", "runs", "workers"};
  remove(folders);
  EXPECT_EQ(run()["state"], "success");
  EXPECT_EQ(log("2"), "hi\n");
  EXPECT_THAT((std::vector{mode_of("logs"), mode_of("tmp"), mode_of("runs"), mode_of("workers")}),
              ElementsAre(0750, 0711, 0711, 0700));
  for (int i = 0; i < 20; ++i) trigger();
  EXPECT_EQ(run()["state"], "success");
  remove(folders);
  wait_until([&] { return json({"runs", "--limit", "99"}).size() == 20; });
  EXPECT_THAT(daemon->err(), AllOf(HasSubstr("made again what was deleted"), Not(HasSubstr("cannot"))));
}

TEST_F(DeletedUnderTheDaemon, TheLockStillKeepsASecondDaemonOutAndTheHomeKeepsItsIdentity) {
  run_job("true");
  wait_until([&] { return box.has("home/reserve/15"); });
  const std::string identity = box.read("home/identity");
  remove({"lock", "identity", "reserve"});
  EXPECT_THAT(dagward({"serve"}).err, HasSubstr(fmt::format("in use by a running dagward (pid {})", daemon->pid())));
  wait_until([&] { return json({"ping"})["database_up"] == true && box.has("home/reserve/15"); });
  EXPECT_EQ(box.read("home/identity"), identity);
  remove({"lock"});
  json({"stop"});
  start();
  EXPECT_EQ(run()["state"], "success");
}

TEST_F(HomeTest, ALockThatAKilledDaemonsChildStillSharesIsWaitedFor) {
  start();
  kill_daemon(SIGKILL);
  os::Fd shared = os::open_file(home(), O_RDONLY | O_DIRECTORY);
  wait_until([&] { return os::try_lock(shared); });
  daemon = spawn({"serve"});
  wait_until([&] {
    const std::string waits_in = os::read_proc_file(daemon->pid(), "wchan", kKiB).value_or("");
    return waits_in.contains("nanosleep") || daemon->has_exited();
  });
  shared = {};
  wait_until([&] { return daemon->err().contains(" is ready") || daemon->has_exited(); });
  EXPECT_FALSE(daemon->has_exited()) << daemon->err();
}

TEST_F(DeletedUnderTheDaemon, AFolderThatCannotBeMadeHoldsTasksAndDoctorSaysSo) {
  run_job("echo hi");
  daemon->signal(SIGSTOP);
  remove({"logs"});
  fs::create_directory_symlink(box / "unmounted", home() / "logs");
  daemon->signal(SIGCONT);
  const Exited doctor = dagward({"doctor"});
  EXPECT_EQ(doctor.status, 1);
  EXPECT_THAT(doctor.out, HasSubstr("logs: it is a link that leads nowhere"));
  EXPECT_EQ(json({"show", trigger()})["tasks"][0]["state"], "pending");
  fs::create_directory(box / "unmounted");
  EXPECT_EQ(wait("2")["state"], "success");
  EXPECT_EQ(log("2"), "hi\n");
  EXPECT_EQ(dagward({"doctor"}).status, 0);
}

TEST_F(DeletedUnderTheDaemon, ATaskOfAnotherUserGetsThroughANewRunsFolderThatOthersCannotList) {
  SKIP_UNLESS_ROOT();
  run_job("touch $DAGWARD_RUN_DIR/f; ! ls $DAGWARD_RUN_DIR/..", "user: nobody");
  daemon->signal(SIGSTOP);
  remove({"runs"});
  os::make_folder(home() / "runs", 0755);
  daemon->signal(SIGCONT);
  EXPECT_EQ(run()["state"], "success");
}

}  // namespace
}  // namespace dagward::test
