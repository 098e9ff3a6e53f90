#include <unistd.h>

#include <csignal>

#include "support/mounts.hpp"
#include "support/site.hpp"

namespace dagward::test {
namespace {

namespace fs = std::filesystem;

class Watch : public Site {
 protected:
  Watch() { fs::create_directory(box / "in"); }

  /// The task notes the content of its file in `ran`, and then runs `then`.
  void put_watcher(const std::string& then = "", const std::string& keys = "") {
    put("job", fmt::format("watch: ../in/*.csv\nsettle: 50ms\n{}\ntasks: {{work: {{run: {}}}}}", keys,
                           Json("cat \"$DAGWARD_FILE\" >> $BOX/ran; " + then).dump()));
  }

  void deliver(const std::string& name, const std::string& content) const {
    fs::rename(box.write("in/.draft", content + "\n"), box / "in" / name);
  }

  void await_run_of(const std::string& content) const {
    wait_until([&] { return std::ranges::count(box.lines("ran"), content) > 0; });
  }

  void await_waiting(int files) const {
    wait_until([&] { return dagward({"why", "job"}).out.contains(fmt::format("wait for their run: {}.", files)); });
  }
};

TEST_F(Watch, EachFileOfAFloodRunsOnceThroughKills) {
  put_watcher("", "max_active_runs: 3");
  Words expected;
  for (int round = 0; round < 3; ++round) {
    for (int file = 0; file < 20; ++file) {
      const std::string& name = expected.emplace_back(fmt::format("{}-{}", round, file));
      deliver(name + ".csv", name);
    }
    start();
    await_run_of(fmt::format("{}-5", round));
    kill_daemon(SIGKILL);
  }
  start();
  wait_until([&] { return box.lines("ran").size() >= expected.size(); });
  deliver("last.csv", expected.emplace_back("last"));
  await_run_of("last");
  EXPECT_THAT(box.lines("ran"), ::testing::UnorderedElementsAreArray(expected));
  EXPECT_EQ(sql(database_url(), "SELECT count(*) FROM runs"), "61");
}

TEST_F(Watch, FilesThatCameDuringAnOutageOfTheDatabaseRunOnce) {
  Postgres& database = use_external_database();
  put_watcher();
  deliver("a.csv", "before");
  start();
  await_run_of("before");
  database.stop();
  deliver("b.csv", "during");
  wait_until([&] { return daemon->err().contains("the database is unavailable"); });
  database.start();
  await_run_of("during");
  EXPECT_THAT(box.lines("ran"), ElementsAre("before", "during"));
}

TEST_F(Watch, AFileThatIsReplacedOrRemovedWhileItWaitsRunsOnlyAsItIsThen) {
  put_watcher("gate g");
  deliver("a.csv", "a");
  start();
  reached("g");
  deliver("b.csv", "first b");
  deliver("c.csv", "c");
  await_waiting(2);
  deliver("b.csv", "second b");
  fs::remove(box / "in/c.csv");
  await_waiting(1);
  wait_until([&] { return daemon->err().contains("b.csv") && daemon->err().contains("c.csv"); });
  open("g");
  await_run_of("second b");
  deliver("d.csv", "d");
  await_run_of("d");
  EXPECT_THAT(box.lines("ran"), ElementsAre("a", "second b", "d"));
}

TEST_F(Watch, FilesWaitThroughAPauseAndATaskMayRemoveItsOwn) {
  put_watcher("rm \"$DAGWARD_FILE\"", "start_paused: true");
  deliver("daily.csv", "monday");
  start();
  await_waiting(1);
  EXPECT_FALSE(box.has("ran"));
  json({"resume", "job"});
  await_run_of("monday");
  EXPECT_EQ(wait("1")["state"], "success");
  deliver("daily.csv", "tuesday");
  await_run_of("tuesday");
  EXPECT_EQ(wait("2")["trigger"], "watch");
}

TEST_F(Watch, AVersionThatWasTriggeredByHandGetsNoOtherRun) {
  put_watcher("", "start_paused: true");
  deliver("a.csv", "a");
  start();
  json({"trigger", "job", "--file", "dags/../in/a.csv", "--wait"});
  json({"resume", "job"});
  deliver("b.csv", "b");
  await_run_of("b");
  EXPECT_THAT(box.lines("ran"), ElementsAre("a", "b"));
}

TEST_F(Watch, ARetryIsRefusedOnceTheFileHasAnotherVersion) {
  put_watcher("grep -q good \"$DAGWARD_FILE\"");
  deliver("a.csv", "bad");
  start();
  await_run_of("bad");
  EXPECT_EQ(wait("1")["state"], "failed");
  json({"retry", "1"});
  EXPECT_EQ(wait("1")["state"], "failed");

  json({"pause", "job"});
  deliver("a.csv", "good");
  EXPECT_THAT(dagward({"retry", "1"}).err, HasSubstr("gets a run of its own"));
  json({"resume", "job"});
  await_run_of("good");
  EXPECT_THAT(dagward({"retry", "1"}).err, HasSubstr("has had a run of its own"));
  EXPECT_THAT(box.lines("ran"), ElementsAre("bad", "bad", "good"));
}

TEST_F(Watch, AFolderThatIsMountedAgainRunsNoOldFile) {
  const MountArea area(box / "in");
  if (!area.is_ready()) GTEST_SKIP() << "this takes the right to mount";
  put_watcher();
  deliver("old.csv", "old");
  start();
  await_run_of("old");
  box.write("other/stray.csv", "stray\n");
  ASSERT_EQ(::mount((box / "other").c_str(), (box / "in").c_str(), nullptr, MS_BIND, nullptr), 0);
  await_run_of("stray");
  ASSERT_EQ(::umount2((box / "in").c_str(), MNT_DETACH), 0);
  deliver("new.csv", "new");
  await_run_of("new");
  EXPECT_THAT(box.lines("ran"), ElementsAre("old", "stray", "new"));
}

TEST_F(Watch, DoctorNamesAFolderThatIsMissingOrClosedToTheDaemon) {
  put_watcher();
  EXPECT_THAT(dagward({"doctor"}).out, HasSubstr("the folders can be read, for job"));
  fs::remove(box / "in");
  EXPECT_THAT(dagward({"doctor"}).out, HasSubstr("in: No such file"));
  SKIP_UNLESS_ROOT();
  fs::create_directory(box / "in");
  fs::permissions(box / "in", fs::perms::owner_all);
  run_as(os::find_account("nobody").value());
  EXPECT_THAT(dagward({"doctor"}).out, HasSubstr("in: Permission denied for nobody"));
}

}  // namespace
}  // namespace dagward::test
