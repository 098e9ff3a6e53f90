// A step that is committed in the journal reaches the tables whatever happens next.

#include <boost/pfr/ops_fields.hpp>

#include "dagward/store/backup.hpp"
#include "dagward/store/writer.hpp"
#include "support/postgres.hpp"
#include "support/process.hpp"
#include "support/sandbox.hpp"

namespace dagward::test {
namespace {

class Journal : public ::testing::Test {
 protected:
  Journal() {
    const auto dag = std::make_shared<Dag>(Dag{.id = "d", .tasks = {{.id = "a"}, {.id = "b"}}});
    writer.open(address, claim);
    writer.commit({.versions = {{1, dag}},
                   .dags = {{.id = "d", .version = 1}},
                   .runs = {{.id = 1, .dag = "d", .version = 1, .state = RunState::Running}},
                   .first_records = {{1, dag}},
                   .attempts = {{.run = 1, .number = 1}}});
  }

  [[nodiscard]] std::string states() const {
    return server.sql("SELECT string_agg(state, ' ' ORDER BY position) FROM tasks");
  }

  /// Returns whether the changes went through the journal.
  bool commit_step(const Changes& changes) {
    bool is_told = false;
    writer.commit_step(changes, [&] { is_told = true; });
    return is_told;
  }

  void die_once_it_is_on_disk() {
    EXPECT_THROW(writer.commit_step(step, [] { throw std::domain_error("killed"); }), std::domain_error);
    writer.close();
    EXPECT_EQ(states(), "pending pending");
  }

  Sandbox box;
  Reaper reaper;
  Postgres server{box / "postgres"};
  store::Address address{server.url()};
  store::Writer::Claim claim{.identity = {.home = "ours"}};
  store::Writer writer;
  Time now = at("2026-01-01T00:00:00.000123Z");
  Changes step{
      .tasks = {{.run = 1, .id = "a", .state = TaskState::Success, .attempts = 1, .left_files = LeftFiles::None},
                {.run = 1,
                 .index = 1,
                 .id = "b",
                 .state = TaskState::Running,
                 .attempts = 1,
                 .cursor_name = "NULL",
                 .cursor_read = "{\"a\\\", 수집}",
                 .values = {"", ","}}},
      .attempts = {{.run = 1, .number = 1, .state = TaskState::Success, .exit_code = 0, .ended_at = now},
                   {.run = 1, .task = 1, .number = 1, .started_at = now, .boot = "this one"}},
      .baselines = {{.dag = "d", .task = "a", .seconds = {0, 2}, .habits = {.successes = 2}}}};
};

TEST_F(Journal, IsEmptyOnceTheRowsAreInTheirTablesAndLaterCommitsAreFlushed) {
  EXPECT_TRUE(commit_step(step));
  EXPECT_EQ(states(), "success running");
  EXPECT_EQ(server.sql("SELECT count(journal) FROM daemon"), "0");
  server.sql("ALTER TABLE daemon ADD CHECK (current_setting('synchronous_commit') = 'on')");
  EXPECT_NO_THROW(writer.commit({}));
}

TEST_F(Journal, GivesTheNextWriterEveryField) {
  die_once_it_is_on_disk();
  store::Writer next;
  EXPECT_FALSE(next.open(address, claim).refusal);
  const Snapshot stored = next.snapshot();
  EXPECT_TRUE(std::ranges::equal(stored.runs.at(0).tasks, step.tasks, boost::pfr::eq_fields<TaskRecord, TaskRecord>));
  EXPECT_TRUE(boost::pfr::eq_fields(stored.runs.at(0).attempts.at(0), step.attempts.at(1)));
  EXPECT_TRUE(stored.baselines == step.baselines);
  EXPECT_EQ(server.sql("SELECT state || exit_code FROM attempts WHERE task = 0"), "success0");
  EXPECT_EQ(server.sql("SELECT count(journal) FROM daemon"), "0");
}

TEST_F(Journal, LetsNoOtherHomeSendItsAttemptAgain) {
  die_once_it_is_on_disk();
  writer.open(address, {.identity = {.home = "other"}, .adopt = true});
  EXPECT_EQ(writer.snapshot().runs.at(0).attempts.at(0).boot, "");
}

TEST_F(Journal, IsPartOfABackup) {
  die_once_it_is_on_disk();
  store::write_backup(address, std::nullopt, box / "backup");
  store::restore_backup(address, {.file = box / "backup", .identity = claim.identity, .safety_copy = box / "copy"});
  writer.open(address, claim);
  EXPECT_EQ(states(), "success failed");
}

TEST_F(Journal, TakesNothingThatTheTablesMustCheckFirst) {
  const std::vector<std::function<void(Changes&)>> differences{
      [](Changes& changes) { changes.tasks[0].outputs = {{"rows", "1"}}; },
      [](Changes& changes) { changes.attempts[0].outputs = {{"rows", "1"}}; },
      [](Changes& changes) { changes.attempts[0].state = TaskState::Failed; },
      [](Changes& changes) { changes.attempts[1].run = 2; },
      [](Changes& changes) { changes.cursors = {{.dag = "d", .name = "a"}}; }};
  for (const auto& differ : differences) {
    Changes changes = step;
    differ(changes);
    EXPECT_FALSE(commit_step(changes));
  }
  step.attempts[1].number = 2;
  EXPECT_THROW(writer.commit_step(step, [] { FAIL() << "a task has two live attempts"; }), store::Rejected);
}

TEST_F(Journal, TakesNothingFromAWriterOfAnEarlierEpoch) {
  server.sql("UPDATE daemon SET epoch = epoch + 1");
  EXPECT_THROW(writer.commit_step(step, [] { FAIL() << "two daemons start tasks"; }), store::Rejected);
}

TEST_F(Journal, WaitsWhileTheTablesRefuseEveryRunAndNamesTheRunThatTheyRefuseAlone) {
  server.sql("ALTER TABLE attempts ADD CONSTRAINT never CHECK (false) NOT VALID");
  EXPECT_THROW(commit_step(step), store::Rejected);
  EXPECT_THROW(writer.open(address, claim), store::Rejected);
  server.sql("ALTER TABLE attempts DROP CONSTRAINT never, ADD CONSTRAINT not_b CHECK (task <> 1)");
  const auto refusal = writer.open(address, claim).refusal.value();
  EXPECT_EQ(refusal.run, 1);
  EXPECT_THAT(refusal.reason, AllOf(HasSubstr("not_b"), HasSubstr("; b may have run")));
}

}  // namespace
}  // namespace dagward::test
