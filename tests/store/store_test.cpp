#include <csignal>

#include "dagward/dagfile/dagfile.hpp"
#include "dagward/store/connection_limit.hpp"
#include "dagward/store/reader.hpp"
#include "dagward/store/retention.hpp"
#include "dagward/store/writer.hpp"
#include "store/connection.hpp"
#include "support/postgres.hpp"
#include "support/process.hpp"
#include "support/sandbox.hpp"

namespace dagward::test {
namespace {

constexpr const char* kEveryKey = R"(
id: d
name: "\"quoted\" \\ {braces}, 수집"
description: NULL
owner: data team
runbook: http://127.0.0.1/runbook
tags: [a, b]
renamed_from: earlier
start_paused: true
schedule: ["@daily", every 5m]
timezone: Asia/Seoul
catchup: all
max_active_runs: 2
max_active_tasks: 3
timeout: 2h
env: {A: b}
secrets: TOKEN
freshness: 2d
alerts: {channels: [], after_failures: 2}
after: other
params: {p: {default: "", description: x, choices: ["", y], pattern: "y?"}}
tasks:
  a: {run: [x, y], cursor: {name: c, initial: "1", order: number, changes_within: 1d}, memory: 5MiB, user: nobody,
      workdir: sub, expect: {rows: {min: 1, max: 2.5, equals: "", max_drop: 12.5%, changes_within: 1h}},
      fail_if_log_matches: ERROR, stall_timeout: 1m, slow_after: 2m}
  b: {run: z, needs: a, when: always, timeout: 1m, kill_grace: 1s, retries: 2, retry_delay: 1s, max_retry_delay: 9s,
      fatal_exit_codes: 3, skip_exit_codes: 4, allow_failure: true, env: {C: d}, secrets: OTHER}
  c: {run: z, needs: a, matrix: {x: [1], y: "${{ tasks.a.y }}"}, max_parallel: 2, pool: {db: 2}, priority: -1, poll: 1m}
  d: {approval: Go, shards: 2}
)";

class Store : public ::testing::Test {
 protected:
  Store() {
    writer.open(address, claim);
    writer.commit({.versions = {{1, definition}}, .dags = {{.id = "d", .version = 1}}});
  }

  static Changes run(RunId id, RunState state = RunState::Running) {
    const Time time = at("2026-01-01T00:00:00.000123Z") + std::chrono::hours(id);
    return {.counters = {.last_run = id},
            .runs = {{.id = id,
                      .dag = "d",
                      .version = 1,
                      .folder = fmt::format("{}-x", id),
                      .state = state,
                      .interval_end = time,
                      .ended_at = has_ended(state) ? std::optional(time) : std::nullopt}},
            .tasks = {{.run = id, .index = 0, .id = "a"}, {.run = id, .index = 1, .id = "b"}}};
  }

  Sandbox box;
  Reaper reaper;
  Postgres server{box / "postgres"};
  store::Address address{server.url()};
  store::Writer::Claim claim{.identity = {.home = "ours"}, .holder = "the first daemon"};
  DagPtr definition = dagfile::check_text("d.yaml", kEveryKey, "UTC").dag;
  store::Writer writer;
};

TEST_F(Store, ADefinitionComesBackWhole) { EXPECT_TRUE(*writer.snapshot().dags.at(0).definition == *definition); }

TEST_F(Store, UsersTextStaysText) {
  const std::string text = "NULL\", \\ {'); DROP TABLE runs; -- \n\t수집";
  Changes changes = run(1);
  changes.runs[0].deadline = Instant{at("2026-01-02T03:04:05.678901Z"), SteadyTime(12345us)};
  changes.tasks[0].outputs = {{"k", text}};
  changes.tasks[0].cause = std::string("a\0b\xff", 4);
  changes.cursors = {{"d", "c", text}, {"d", "null", "NULL"}, {"d", "unset"}};
  writer.commit(changes);
  const Snapshot snapshot = writer.snapshot();
  EXPECT_EQ(snapshot.runs.at(0).record.deadline, changes.runs[0].deadline);
  EXPECT_EQ(snapshot.runs.at(0).record.interval_end, changes.runs[0].interval_end);
  EXPECT_EQ(snapshot.runs.at(0).tasks.at(0).outputs.at("k"), text);
  EXPECT_EQ(snapshot.runs.at(0).tasks.at(0).cause, "a\uFFFDb\uFFFD");
  for (std::size_t i = 0; i < 3; ++i) EXPECT_EQ(snapshot.cursors.at(i).value, changes.cursors[i].value);
}

TEST_F(Store, ARowReplacesTheLastWholeWhicheverOfItsFieldsAreSet) {
  const auto fields = [](const TaskRecord& task) {
    return std::tuple(task.state, task.cause, task.exit_code, task.outputs, task.cursor_read, task.values, task.opened);
  };
  // More combinations than there are kept statements.
  for (unsigned turn = 0; turn < 128; ++turn) {
    const auto has = [set = turn * 37](unsigned bit) { return (set >> bit) % 2 == 1; };
    Changes changes = run(1);
    TaskRecord& task = changes.tasks[turn % 3 % 2];
    if (has(0)) task.state = TaskState::Failed;
    if (has(1)) task.cause = "why";
    if (has(2)) task.exit_code = 0;
    if (has(3)) task.outputs["a"] = "";
    if (has(4)) task.cursor_read = "NULL";
    if (has(5)) task.values.emplace_back("x");
    task.opened = has(6);
    writer.commit(changes);
    const auto stored = writer.snapshot().runs.at(0).tasks;
    ASSERT_TRUE(fields(stored.at(0)) == fields(changes.tasks[0]) && fields(stored.at(1)) == fields(changes.tasks[1]))
        << turn;
  }
}

TEST_F(Store, ARunThatIsDeletedTakesItsOwnTasksAndAttemptsAndAnUnknownStateIsRefused) {
  for (const RunId id : {1, 2}) {
    Changes changes = run(id);
    changes.attempts = {{.run = id, .number = 1}};
    writer.commit(changes);
  }
  server.sql("SET search_path = public; DELETE FROM dagward.runs WHERE id = 1; SET search_path = dagward");
  EXPECT_EQ(
      server.sql("SELECT string_agg(run::text, '') FROM (SELECT run FROM tasks UNION ALL SELECT run FROM attempts) _"),
      "222");
  EXPECT_THROW(server.sql("UPDATE tasks SET state = 'gone'"), store::Rejected);
  EXPECT_THROW(server.sql("UPDATE attempts SET state = 'pending', ended_at = now()"), store::Rejected);
}

TEST_F(Store, IncidentsMessagesAndBaselinesComeBackWhole) {
  const Time time = at("2026-01-02T03:04:05.678901Z");
  const IncidentDetails trouble{
      "summary", "cause", Reason::Stalled, 4,        {"a"},           1, {{"a", Reason::Exit, "why", 2}},
      {"b"},     1,       "log",           {"note"}, {{"do", "this"}}};
  const Incident incident{3, "d",  IncidentKind::Slow,  "a",  time, std::nullopt, trouble, 5, {"x"}, {{4, time, time}},
                          2, true, AlertEvent::Updated, time, time};
  const Alert alert{AlertEvent::Reminder,
                    3,
                    IncidentKind::Slow,
                    time,
                    time,
                    5,
                    trouble,
                    incident.failed_runs,
                    "d",
                    "name",
                    "owner",
                    "runbook",
                    "UTC",
                    time,
                    false};
  const Baseline baseline{"d",    "a",
                          {1, 2}, {{"rows", {{0.1, 1e300}, "7", ~std::uint64_t(), time}}},
                          {},     {3, {{"|a", Standing::Occasional, 1, 2, 3, time}}, {{"rows", 2}}, {{"rows"}}}};
  Changes changes = run(1);
  changes.attempts = {{.run = 1, .number = 1, .pace = ProgressRate{SteadyTime(5s), 1, 2, 3, SteadyTime(6s), 4, 5, 6}}};
  changes.baselines = {baseline};
  changes.incidents = {incident};
  changes.messages = {{8, "ops", alert}, {9, "ops", alert}};
  changes.delivered = {8};
  writer.commit(changes);
  const Snapshot snapshot = writer.snapshot();
  EXPECT_TRUE(snapshot.incidents == std::vector{incident});
  EXPECT_TRUE(snapshot.baselines == std::vector{baseline});
  EXPECT_TRUE(snapshot.messages.size() == 1 && snapshot.messages[0].alert == alert);
  EXPECT_TRUE(snapshot.runs.at(0).attempts.at(0).pace == changes.attempts[0].pace);
}

TEST_F(Store, InstancesWaitsAndBackfillsComeBackWhole) {
  const Time time = at("2026-01-02T03:04:05Z");
  const auto new_fields = [](const TaskRecord& task) {
    return std::tuple(task.instances, task.part_of, task.place, task.values, task.opened, task.approved, task.waits_for,
                      task.wait_until, task.polls, task.question);
  };
  Changes changes = run(1);
  changes.runs[0].params = {{"p", "y"}};
  changes.runs[0].backfill = 7;
  changes.runs[0].has_own_limit = true;
  changes.tasks[1] = {.run = 1,
                      .index = 1,
                      .instances = 3,
                      .part_of = 0,
                      .place = 0,
                      .values = {"a\"b", ""},
                      .opened = true,
                      .approved = true,
                      .waits_for = Wait::Poll,
                      .wait_until = Instant{time, SteadyTime(5s)},
                      .polls = 4,
                      .question = "Go?"};
  changes.backfills = {{.id = 7, .dag = "d", .total = 2, .started = 1, .parallel = 3, .params = {{"p", "y"}}},
                       {.id = 6, .dag = "d", .ended_at = time}};
  changes.plans = {{6, {}}, {7, {{time, time + 1h}, {time + 1h, time + 2h}}}};
  changes.dags = {{.id = "d", .version = 1, .succeeded_upstreams = {"other"}}};
  changes.baselines = {{.dag = "d", .task = "c", .parts = {"[1,a]"}}, {.dag = "d", .task = "e", .habits = {1}}};
  writer.commit(changes);
  const Snapshot snapshot = writer.snapshot();
  const StoredRun& stored = snapshot.runs.at(0);
  EXPECT_TRUE(new_fields(stored.tasks.at(1)) == new_fields(changes.tasks[1]));
  EXPECT_EQ(std::tuple(stored.record.params, stored.record.backfill, stored.record.has_own_limit),
            std::tuple(changes.runs[0].params, 7, true));
  ASSERT_THAT(snapshot.backfills, SizeIs(1));
  EXPECT_TRUE(snapshot.backfills[0].slots == changes.plans[1].slots);
  EXPECT_EQ(std::pair(snapshot.backfills[0].record.started, snapshot.backfills[0].record.params),
            std::pair(1L, changes.runs[0].params));
  EXPECT_TRUE(snapshot.dags.at(0).record == changes.dags[0]);
  EXPECT_TRUE(snapshot.baselines == changes.baselines);
}

TEST_F(Store, ARunOfManyTasksIsReadWholeAndInOrder) {
  Changes changes = run(1);
  for (TaskIndex index = 2; index < 12'000; ++index) {
    changes.tasks.push_back({.run = 1, .index = index});
    if (index % 5000 == 4999 || index % 5000 == 0) changes.attempts.push_back({.run = 1, .task = index, .number = 1});
  }
  writer.commit(changes);
  const StoredRun stored = store::Reader(address).run(1).value().run;
  EXPECT_TRUE(std::ranges::equal(stored.tasks, changes.tasks, {}, &TaskRecord::index, &TaskRecord::index));
  EXPECT_TRUE(std::ranges::equal(stored.attempts, changes.attempts, {}, &AttemptRecord::key, &AttemptRecord::key));
}

TEST_F(Store, RefusesASecondLiveAttemptAndStoresNoneOfThatBatch) {
  Changes changes = run(1);
  changes.attempts = {{.run = 1, .number = 1}, {.run = 1, .number = 2}};
  EXPECT_THROW(writer.commit(changes), store::Rejected);
  EXPECT_THAT(writer.snapshot().runs, IsEmpty());
}

TEST_F(Store, RefusesASecondRunOfASlotAndFindsWhichItIs) {
  Changes first = run(1);
  first.runs[0].scheduled_by = "d";
  writer.commit(first);
  Changes changes = run(2);
  changes.runs.push_back(first.runs[0]);
  changes.runs[1].id = 3;
  EXPECT_THROW(writer.commit(changes), store::Rejected);
  EXPECT_THAT(writer.runs_at_fault(changes), ElementsAre(::testing::Field(&RunRecord::id, 3)));
}

TEST_F(Store, NoRunIsAtFaultIfAnOrdinaryOneIsRefusedToo) {
  server.sql("ALTER TABLE tasks ADD owner text NOT NULL");
  EXPECT_THROW(writer.commit(run(1)), store::Rejected);
  EXPECT_THAT(writer.runs_at_fault(run(1)), IsEmpty());
}

TEST_F(Store, TheCheckFindsWhatWouldStopACommitAndWritesNothing) {
  const auto next_transaction = [&] { return server.sql("SELECT pg_snapshot_xmax(pg_current_snapshot())"); };
  server.sql("ALTER SYSTEM SET autovacuum = off");
  server.sql("SELECT pg_reload_conf()");
  const std::string before = next_transaction();
  EXPECT_TRUE(writer.check().flushes_to_disk);
  EXPECT_EQ(next_transaction(), before);
  server.sql("ALTER TABLE cursors RENAME value TO other");
  EXPECT_THROW(writer.check(), store::Misconfigured);
}

TEST_F(Store, AConnectionKeepsItsPlaceInTheLimitUntilTheServerHasLetGoOfIt) {
  const store::Address limited{.url = server.url(), .limit = std::make_shared<store::ConnectionLimit>(1)};
  std::optional<store::Connection> first(std::in_place, limited, "test", 60s);
  const os::Process backend = os::find_process(store::libpq().PQbackendPID(first->get())).value();
  os::signal_process(backend, SIGSTOP);
  first.reset();
  EXPECT_THROW(store::Connection(limited, "test", 60s), store::Unavailable);
  os::signal_process(backend, SIGCONT);
  wait_until([&] { return is_gone(backend.pid); });
  EXPECT_EQ(store::Connection(limited, "test", 60s).query("SELECT 1").text(0, 0), "1");
}

TEST_F(Store, AStatementThatIsGivenUpEndsOnTheServerToo) {
  EXPECT_THROW(store::Connection(address, "impatient", 2s).script("SELECT pg_sleep(1000)"), store::Unavailable);
  wait_until(
      [&] { return server.sql("SELECT pid FROM pg_stat_activity WHERE application_name ~ 'impatient'").empty(); });
}

TEST_F(Store, ARenameLeavesTheRunsOfANewDagWithTheOldId) {
  writer.commit(run(1));
  Changes changes = run(2);
  changes.dags = {{.id = "heir"}};
  changes.renames = {{.from = "d", .to = "heir", .last_run = 1}};
  writer.commit(changes);
  EXPECT_EQ(server.sql("SELECT dag FROM runs ORDER BY id"), "heir\nd");
}

TEST_F(Store, FirstRecordsAreStoredForEachTaskOfEachRunAndGiveWayToLaterOnes) {
  auto large = std::make_shared<Dag>();
  for (int task = 0; task < 7000; ++task) large->tasks.push_back({.id = std::to_string(task)});
  Changes changes = run(1);
  changes.runs.push_back(run(2).runs.at(0));
  changes.first_records = {{1, large}, {2, large}};
  writer.commit(changes);
  EXPECT_EQ(server.sql("SELECT count(*) FROM tasks WHERE id = position::text AND state = 'pending'"), "13998");
  EXPECT_EQ(server.sql("SELECT id FROM tasks WHERE run = 1 AND position < 2 ORDER BY position"), "a\nb");
}

TEST_F(Store, AlikeTasksShareTheirExtrasWhichAreStoredAmongTheirOtherKeys) {
  const DagPtr alike =
      dagfile::check_text("d.yaml", "{defaults: {user: x}, tasks: {a: {run: a}, b: {run: b}, c: {run: c, user: y}}}",
                          "UTC")
          .dag;
  writer.commit({.versions = {{2, alike}}, .dags = {{.id = "d", .version = 2}}});
  EXPECT_EQ(server.sql("SELECT definition::json #>> '{tasks,1,user}' FROM versions WHERE id = 2"), "x");
  for (const DagPtr& dag : {alike, writer.snapshot().dags.at(0).definition}) {
    EXPECT_EQ(&*dag->tasks.at(0).extras, &*dag->tasks.at(1).extras);
    EXPECT_EQ(dag->tasks.at(2).extras->user, "y");
    Task edited = dag->tasks.at(1);
    edited.extras.edit().user = "z";
    EXPECT_EQ(dag->tasks.at(0).extras->user, "x");
  }
}

TEST_F(Store, AWriterOfAnEarlierEpochIsShutOut) {
  server.sql("UPDATE daemon SET epoch = epoch + 1");
  EXPECT_THROW(writer.commit(run(1)), store::Rejected);
}

TEST_F(Store, CommitsAreSynchronousWhateverTheServersDefault) {
  server.sql("ALTER DATABASE postgres SET synchronous_commit = off");
  EXPECT_EQ(server.sql("SELECT current_setting('synchronous_commit')"), "on");
}

TEST_F(Store, CommitsStaySynchronousWhenTheServerIsReloaded) {
  store::Connection connection(address, "test", 60s);
  server.sql("ALTER SYSTEM SET synchronous_commit = off");
  server.sql("ALTER SYSTEM SET work_mem = '5MB'");
  server.sql("SELECT pg_reload_conf()");
  wait_until([&] { return connection.query("SHOW work_mem").text(0, 0) == "5MB"; });
  EXPECT_EQ(connection.query("SHOW synchronous_commit").text(0, 0), "on");
}

TEST_F(Store, RetentionKeepsTheLastTwentyRunsTheLastSuccessAndWhatIsUnfinishedOrBeingRetried) {
  writer.commit(run(1));
  for (RunId id = 2; id <= 30; ++id) writer.commit(run(id, id <= 4 ? RunState::Success : RunState::Failed));
  store::Reader reader(address);
  ASSERT_TRUE(reader.run_to_retry(6));
  store::Retention retention(address);
  std::vector<std::string> folders;
  while (retention.remove_some_runs(at("2026-01-01T09:30:00Z"),
                                    [&](const std::string& folder) { folders.push_back(folder); })) {
  }
  EXPECT_THAT(folders, ElementsAre("2-x", "3-x", "5-x", "7-x", "8-x", "9-x"));
  retention.remove_some_runs(at("2030-01-01"), [&](const std::string&) {});
  EXPECT_EQ(server.sql("SELECT string_agg(id::text, ' ' ORDER BY id) FROM runs WHERE id < 13"), "1 4 6 11 12");
  EXPECT_EQ(server.sql("SELECT count(DISTINCT run) FROM tasks"), "23");
}

TEST_F(Store, RetentionKeepsABackfillsRunsWithItAndTakesNoneForTheLastSuccess) {
  writer.commit({.backfills = {{.id = 7, .dag = "d"}}});
  for (RunId id = 1; id <= 25; ++id) {
    Changes changes = run(id, RunState::Success);
    if (id > 2) changes.runs[0].backfill = 7;
    writer.commit(changes);
  }
  const auto old_runs_left = [&] {
    store::Retention(address).remove_some_runs(at("2030-01-01"), [](const std::string&) {});
    return server.sql("SELECT string_agg(id::text, ' ' ORDER BY id) FROM runs WHERE id < 7");
  };
  EXPECT_EQ(old_runs_left(), "2 3 4 5 6");
  writer.commit({.backfills = {{.id = 7, .dag = "d", .ended_at = at("2029-01-01")}}});
  EXPECT_EQ(old_runs_left(), "2 6");
}

TEST_F(Store, RetentionKeepsEveryDefinitionThatIsInUse) {
  writer.commit(run(1));
  writer.commit({.versions = {{2, definition}, {3, definition}}, .dags = {{.id = "d", .version = 3}}});
  store::Retention(address).remove_leftovers(at("2030-01-01"));
  EXPECT_EQ(server.sql("SELECT id FROM versions ORDER BY id"), "1\n3");
}

}  // namespace
}  // namespace dagward::test
