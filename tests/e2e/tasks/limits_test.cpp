#include "dagward/model/text.hpp"
#include "support/served.hpp"

namespace dagward::test {
namespace {

class Limits : public Served {
 protected:
  /// Tasks that note their own start and end, and wait for the test between the two.
  void put_wide(const std::string& name, int tasks, const std::string& keys) {
    std::string yaml = keys + "\ntasks:\n";
    for (int i = 0; i < tasks; ++i) {
      yaml += fmt::format(
          "  t{}: {{run: 'echo + >> $BOX/overlap; until [ -e $BOX/go ]; do sleep 0.02; done; sleep 0.05; echo - >> "
          "$BOX/overlap'}}\n",
          i);
    }
    put(name, yaml);
  }

  void expect_reached_and_never_passed(int limit, const Words& dags) {
    Words runs;
    for (const std::string& dag : dags) runs.push_back(trigger(dag));
    wait_until([&] { return std::ssize(box.lines("overlap")) >= limit; });
    box.write("go", "");
    for (const std::string& id : runs) EXPECT_EQ(wait(id)["state"], "success");
    EXPECT_EQ(greatest_overlap(box.lines("overlap")), limit);
  }

  /// How often the daemon's threads have gone to sleep.
  [[nodiscard]] std::int64_t daemon_sleeps() const {
    std::int64_t sleeps = 0;
    for (const auto& thread : std::filesystem::directory_iterator(os::proc_path(daemon->pid(), "task"))) {
      const std::string status = os::try_read_file(thread.path() / "status", kMiB).value_or("");
      const auto words = split_words(status);
      if (const auto label = std::ranges::find(words, "voluntary_ctxt_switches:"); label != words.end())
        sleeps += parse_integer(label[1]).value();
    }
    return sleeps;
  }
};

TEST_F(Limits, WorkersIsReachedAndNeverPassed) {
  put_wide("a", 8, "");
  put_wide("b", 8, "");
  start({"--workers", "3"});
  expect_reached_and_never_passed(3, {"a", "b"});
  EXPECT_THAT(workers(), SizeIs(3));
}

TEST_F(Limits, MaxActiveTasksHoldsOverAllOfADagsRuns) {
  put_wide("a", 3, "max_active_tasks: 4\nmax_active_runs: 4");
  start({"--workers", "16"});
  expect_reached_and_never_passed(4, {"a", "a", "a", "a"});
}

TEST_F(Limits, MaxActiveRunsIsReachedAndNeverPassed) {
  put_wide("a", 1, "max_active_runs: 2");
  start({"--workers", "16"});
  expect_reached_and_never_passed(2, {"a", "a", "a", "a", "a", "a"});
}

TEST_F(Limits, MemoryBudgetIsReachedAndNeverPassed) {
  configure("memory_budget: 1GiB");
  put_wide("a", 6, "defaults: {memory: 500MiB}");
  start({"--workers", "16"});
  expect_reached_and_never_passed(2, {"a"});
}

TEST_F(Limits, ARetryOfARunThatIsSlowToDieNeverOverlapsTheNext) {
  put_job(
      "echo + >> $BOX/overlap; trap 'gate dying; echo - >> $BOX/overlap; exit 1' TERM; gate g & wait; echo - >> "
      "$BOX/overlap",
      "kill_grace: 1m");
  start();
  const std::string first = trigger();
  const std::string second = trigger();
  reached("g");
  json({"cancel", first});
  reached("dying");
  EXPECT_EQ(dagward({"retry", first}).status, 1);
  EXPECT_EQ(json({"show", second})["state"], "queued");
  open("dying");
  EXPECT_EQ(wait(first)["state"], "cancelled");
  EXPECT_EQ(json({"retry", first})["state"], "queued");
  open("g");
  EXPECT_EQ(wait(first)["state"], "success");
  EXPECT_EQ(greatest_overlap(box.lines("overlap")), 1);
}

TEST_F(Limits, EachLinkOfAChainIsCommittedOnceAndBeforeItStarts) {
  std::string yaml = "tasks:\n  t0: {run: 'true'}\n";
  for (int i = 1; i < 200; ++i) yaml += fmt::format("  t{}: {{needs: t{}, run: 'true'}}\n", i, i - 1);
  put("job", yaml + "  last: {needs: t199, run: gate g}\n");
  start();
  const auto batches = [&] { return std::stoi(sql(database_url(), "SELECT batch FROM daemon")); };
  const int before = batches();
  trigger();
  reached("g");
  EXPECT_EQ(batches() - before, 201);
  EXPECT_EQ(sql(database_url(), "SELECT count(*) FROM attempts WHERE state = 'success'"), "200");
}

TEST_F(Limits, DatabaseConnectionsDoNotGrowWithWorkers) {
  put_wide("a", 40, "");
  start({"--workers", "40"});
  trigger("a");
  wait_until([&] { return box.lines("overlap").size() == 40; });
  EXPECT_LE(std::stoi(sql(database_url(),
                          "SELECT count(*) FROM pg_stat_activity WHERE application_name ~ '^dagward (?!test)'")),
            4);
}

TEST_F(Limits, AnIdleDaemonDoesNotPollEvenWithAPageOpen) {
  put("job", "schedule: '@yearly'\ntasks: {a: {run: 'true'}}");
  start();
  const Wire stream = events(bearer(new_token("page", "viewer")));
  if (os::read_file(os::proc_path(daemon->pid(), "maps"), kMiB).contains("libtsan"))
    GTEST_SKIP() << "the sanitizer's own thread polls";
  // What polls is never still for three seconds, however long the test waits.
  std::int64_t sleeps = -1;
  SteadyTime still_since;
  wait_until([&] {
    if (const std::int64_t count = daemon_sleeps(); std::exchange(sleeps, count) != count)
      still_since = os::now().steady;
    return os::now().steady - still_since > 3s;
  });
  EXPECT_GT(sleeps, 0);
}

}  // namespace
}  // namespace dagward::test
