// The next task is prepared while its commit is in flight, and starts before that commit's rows are in their tables.

#include <csignal>

#include "dagward/os/cgroup.hpp"
#include "store/connection.hpp"
#include "support/site.hpp"

namespace dagward::test {
namespace {

class EarlyStart : public Site {
 protected:
  void SetUp() override {
    if (os::usable_capacity().cores < 2) GTEST_SKIP() << "this takes two cores";
    server = &use_external_database();
    put("job", "tasks: {a: {run: gate a}, b: {needs: a, run: 'echo start >> $BOX/starts; gate b'}}");
    start();
    trigger();
    reached("a");
    administrator.emplace(store::Address{server->url()}, "test", 60s);
  }

  void kill_daemon_and_its_connection() {
    kill_daemon(SIGKILL);
    wait_until([&] {
      return server->sql("SELECT pid FROM pg_stat_activity WHERE application_name = 'dagward writer'").empty();
    });
  }

  void expect_each_task_to_run_once() const {
    open("b");
    const Json ended = wait("1");
    EXPECT_EQ(ended["state"], "success") << ended;
    for (const Json& task : ended["tasks"]) EXPECT_THAT(task["attempts"], SizeIs(1)) << ended;
    EXPECT_THAT(box.lines("starts"), SizeIs(1));
  }

  const Postgres* server = nullptr;
  std::optional<store::Connection> administrator;
};

TEST_F(EarlyStart, NothingOfATaskRunsWhileItsCommitWaits) {
  administrator->script("BEGIN; LOCK daemon");
  open("a");
  wait_until([&] { return daemon->err().contains("waits for a lock"); });
  EXPECT_FALSE(box.has("starts"));
  administrator->script("ROLLBACK");
  expect_each_task_to_run_once();
}

TEST_F(EarlyStart, ATaskWhoseCommitNeverLandsLeavesNoTrace) {
  administrator->script("BEGIN; LOCK daemon");
  open("a");
  wait_until([&] { return !server->sql("SELECT pid FROM pg_locks WHERE NOT granted").empty(); });
  kill_daemon_and_its_connection();
  wait_until([&] { return workers().empty(); });
  EXPECT_FALSE(box.has("starts"));
  EXPECT_TRUE(std::filesystem::is_empty(home() / "tmp"));
  administrator->script("ROLLBACK");
  start();
  expect_each_task_to_run_once();
}

TEST_F(EarlyStart, ATaskThatOnlyTheJournalKnowsOfIsAdopted) {
  administrator->script("BEGIN; LOCK attempts");
  open("a");
  reached("b");
  kill_daemon_and_its_connection();
  administrator->script("ROLLBACK");
  ASSERT_EQ(server->sql("SELECT state FROM tasks WHERE id = 'b'"), "pending");
  start();
  expect_each_task_to_run_once();
}

TEST_F(EarlyStart, RowsThatAnAdministratorsRuleRefusesFailTheirRunAndStopItsTask) {
  administrator->script("ALTER TABLE attempts ADD CONSTRAINT not_b CHECK (task <> 1)");
  open("a");
  const Json failed = wait("1");
  EXPECT_EQ(failed["state"], "failed");
  EXPECT_THAT(failed["cause"].get<std::string>(), HasSubstr("not_b"));
  // No task starts while one runs that the database does not know of.
  EXPECT_EQ(run_job("true")["state"], "success");
  EXPECT_EQ(server->sql("SELECT count(journal) FROM daemon"), "0");
}

}  // namespace
}  // namespace dagward::test
