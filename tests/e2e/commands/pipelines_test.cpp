#include <csignal>

#include "dagward/model/text.hpp"
#include "e2e/alerting.hpp"

namespace dagward::test {
namespace {

using Pipelines = Alerting;

TEST_F(Pipelines, AnAwkwardValueArrivesByteForByteThroughAParamAnOutputAndAMatrix) {
  const std::string value = R"( a  b 'c' "d" $HOME `touch $BOX/ran` $(id) ${{ params.v }} \n %s ../../é,[] )";
  put("job", fmt::format(R"(
params: {{v: , list: }}
tasks:
  param:
    env: {{V: "${{{{ params.v }}}}"}}
    run: |
      printf %s "$PARAM_V" > $BOX/1
      printf 'v=%s\nlist=%s\n' "$V" "$PARAM_LIST" >> "$DAGWARD_OUTPUT"
  output: {{needs: param, run: [printf, "%s", "${{{{ tasks.param.v }}}}"]}}
  made: {{needs: param, matrix: {{m: "${{{{ tasks.param.list }}}}"}}, run: 'printf %s "$MATRIX_M" | tee $BOX/2'}}
  fixed: {{matrix: {{m: [{}, other]}}, run: [printf, "%s", "${{{{ matrix.m }}}}"]}})",
                         Json(value).dump()));
  start();
  const Json run =
      json({"trigger", "job", "--param", "v=" + value, "--param", "list=" + Json::array({value}).dump(), "--wait"});
  EXPECT_EQ(run["params"]["v"], value);
  EXPECT_EQ(box.read("1"), value);
  EXPECT_EQ(log("1", "output"), value);
  EXPECT_EQ(box.read("2"), value);
  EXPECT_EQ(log("1", "made[" + value + "]"), value);
  EXPECT_EQ(log("1", "fixed[" + value + "]"), value);
  EXPECT_FALSE(box.has("ran"));
  EXPECT_THAT(dagward({"logs", "1", "fixed"}).err, HasSubstr("has 2 instances; name one"));
}

TEST_F(Pipelines, TheSameKeyGivesTheSameRunAtOnceAndAfterARestart) {
  put_job("echo start >> $BOX/starts");
  put("other", "tasks: {a: {run: 'true'}}");
  start();
  std::vector<Child> callers;
  for (int each = 0; each < 6; ++each) callers.push_back(spawn({"trigger", "job", "--key", "k", "--wait", "--json"}));
  for (const Child& caller : callers) EXPECT_EQ(caller.wait().json()["id"], 1);
  kill_daemon(SIGKILL);
  start();
  EXPECT_THAT(dagward({"trigger", "job", "--key", "k"}).err, HasSubstr("Run 1 has that key already"));
  EXPECT_THAT(box.lines("starts"), SizeIs(1));
  EXPECT_EQ(json({"trigger", "other", "--key", "k"})["id"], 2);
  EXPECT_EQ(dagward({"trigger", "job", "--key", ""}).status, 1);
}

TEST_F(Pipelines, ABadParamStartsNothing) {
  put("job", "params: {day: {pattern: '\\d+'}}\ntasks: {a: {run: 'true'}}");
  start();
  EXPECT_THAT(dagward({"trigger", "job"}).err, HasSubstr("--param day=VALUE"));
  EXPECT_EQ(dagward({"trigger", "job", "--param", "day=x"}).status, 1);
  EXPECT_EQ(dagward({"trigger", "job", "--param", "day"}).status, 2);
  EXPECT_EQ(dagward({"trigger", "job", "--param", "day=1", "--param", "day=2"}).status, 2);
  EXPECT_THAT(json({"runs"}), IsEmpty());
  json({"trigger", "job", "--param", "day=1", "--key", "k"});
  EXPECT_THAT(dagward({"trigger", "job", "--param", "day=2", "--key", "k", "--json"}).err,
              HasSubstr("day is '1', not '2'"));
}

TEST_F(Pipelines, APoolIsReachedAndNeverPassedByTwoDagsAndCanGrow) {
  use_channels("", "pools: {db: 2}\n");
  for (const char* dag : {"one", "two"})
    put(dag, "tasks: {t: {shards: 6, pool: db, run: 'echo + >> $BOX/trace; gate all; echo - >> $BOX/trace'}}");
  put("greedy", "tasks: {t: {pool: {db: 9}, run: 'true'}}");
  start();
  const Words runs{trigger("one"), trigger("two")};
  wait_until([&] { return box.lines("trace").size() == 2; });
  EXPECT_EQ(run("greedy")["reason"], "start_error");
  EXPECT_THAT(dagward({"doctor"}).out, HasSubstr("claims 9 slots of the pool db"));
  EXPECT_THAT(dagward({"why", runs[1]}).out, HasSubstr("pool db"));
  use_channels("", "pools: {db: 3}\n");
  EXPECT_EQ(json({"reload"})["pools"][0]["used"], 3);
  wait_until([&] { return box.lines("trace").size() == 3; });
  open("all");
  for (const std::string& each : runs) EXPECT_EQ(wait(each)["state"], "success");
  EXPECT_EQ(greatest_overlap(box.lines("trace")), 3);
}

TEST_F(Pipelines, APollLeavesTheOnlyWorkerToTheTaskThatItWaitsFor) {
  put("job", "tasks: {wait: {run: 'touch $BOX/asked; test -e $BOX/file', poll: 50ms}}");
  put("maker", "tasks: {make: {run: 'touch $BOX/file'}}");
  put("follower", "after: [job, maker]\ntasks: {t: {run: 'touch $BOX/followed'}}");
  start({"--workers", "1"});
  const std::string polling = trigger();
  wait_until([&] { return json({"show", polling})["tasks"][0]["attempts"].size() > 2; });
  run("maker");
  EXPECT_EQ(wait(polling)["state"], "success");
  EXPECT_EQ(wait("3")["trigger"], "after");
  EXPECT_THAT(dagward({"status"}).out, HasSubstr("after job"));
  expect_no_other_alert();
  EXPECT_EQ(run_job("gate never", "poll: 100ms, timeout: 300ms")["cause"],
            "it was not ready within its timeout of 300ms");
  EXPECT_THAT(run_job("no-such-probe", "poll: 1s")["attempts"], SizeIs(1));
}

TEST_F(Pipelines, ShardsKeepTheirCursorsThroughARestartAndGuardThem) {
  const auto put_shards = [&](int count) {
    put_job("echo cursor=$((DAGWARD_CURSOR + DAGWARD_SHARD)) >> $DAGWARD_OUTPUT",
            fmt::format("shards: {}, cursor: {{initial: 0}}", count));
  };
  put_shards(3);
  start();
  run();
  stop();
  put_shards(4);
  start();
  EXPECT_EQ(status_of("job")["health"], "broken");
  EXPECT_EQ(dagward({"cursor", "get", "job", "work[2]"}).out, "2\n");
  EXPECT_THAT(dagward({"trigger", "job"}).err, HasSubstr("dagward cursor reset job work"));
  json({"cursor", "reset", "job", "work", "10"});
  run();
  EXPECT_EQ(dagward({"cursor", "get", "job", "work[3]"}).out, "13\n");
  EXPECT_EQ(status_of("job")["health"], "ok");
}

class Backfills : public Alerting {
 protected:
  void put_daily(const std::string& schedule, const std::string& script) {
    put("job", fmt::format("schedule: {}\ntimezone: Europe/London\ntasks: {{work: {{run: {}}}}}", schedule,
                           Json(script).dump()));
  }
};

TEST_F(Backfills, AYearRunsEachSlotOnceThreeAtATimeThroughARestartWhileTheScheduleGoesOn) {
  // 01:30 is skipped on 30 March, and comes twice on 26 October.
  const std::string script = R"(
    case $DAGWARD_INTERVAL_END in 2025-*) ;; *) echo >> $BOX/scheduled; exit;; esac
    echo + >> $BOX/trace
    case $DAGWARD_INTERVAL_END in 2025-07-0[123]*) gate summer;; esac
    echo "$DAGWARD_INTERVAL_START $DAGWARD_INTERVAL_END" >> $BOX/slots
    echo - >> $BOX/trace)";
  put_daily("'30 1 * * *'", script);
  start();
  const Child waiter =
      spawn({"backfill", "job", "--from", "2025-01-01", "--to", "2025-12-31", "--parallel", "3", "--wait", "--json"});
  wait_until([&] { return box.lines("trace").size() == (2 * 181) + 3; });
  put_daily("['30 1 * * *', every 1s]", script);
  kill_daemon(SIGKILL);
  start();
  wait_until([&] { return box.lines("scheduled").size() >= 2; });
  open("summer");
  const Exited result = waiter.wait();
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_EQ(result.json()["runs"]["success"], 365);
  EXPECT_EQ(greatest_overlap(box.lines("trace")), 3);

  Words slots = box.lines("slots");
  std::ranges::sort(slots);
  ASSERT_THAT(slots, SizeIs(365));
  for (std::size_t day = 1; day < slots.size(); ++day)
    EXPECT_EQ(split(slots[day], ' ')[0], split(slots[day - 1], ' ')[1]);
  EXPECT_THAT(slots, Contains(EndsWith(" 2025-03-30T02:00:00+01:00")));
  EXPECT_THAT(slots, Contains(EndsWith(" 2025-10-26T01:30:00+01:00")));
}

TEST_F(Backfills, MissingRunsOnlyWhatDidNotSucceedAndADryRunNothing) {
  put_daily("'@monthly'", "test -e $BOX/mended || [[ $DAGWARD_INTERVAL_END != 2025-02* ]]");
  start();
  json({"pause", "job"});
  const auto backfill = [&](const std::string& to, Words more) {
    more.insert(more.begin(), {"backfill", "job", "--from", "2025-01-01", "--to", to});
    return dagward(more);
  };
  EXPECT_THAT(backfill("2025-03-01", {"--dry-run"}).out,
              AllOf(HasSubstr("2025-02-01 00:00 Europe/London"), HasSubstr("3 slots")));
  EXPECT_THAT(json({"runs"}), IsEmpty());
  const Exited first = backfill("2025-03-01", {"--wait"});
  EXPECT_EQ(first.status, 1);
  EXPECT_THAT(first.out, HasSubstr("3 slots: 2 success, 1 failed"));
  box.write("mended", "");
  const Json second = backfill("2025-04-01", {"--missing", "--wait", "--json"}).json();
  EXPECT_THAT(second["slots"], ElementsAre("2025-02-01T00:00:00.000000Z", "2025-03-31T23:00:00.000000Z"));
  EXPECT_THAT(json({"runs", "--backfill", second["id"].dump(), "--state", "success"}), SizeIs(2));
  const Exited third = backfill("2025-04-01", {"--missing", "--wait"});
  EXPECT_EQ(third.status, 0);
  EXPECT_THAT(third.out, HasSubstr("nothing to do"));
}

TEST_F(Backfills, ACancelStopsItAllAndARestoreDoesToo) {
  put_daily("'@yearly'", "gate g");
  start();
  const Words command{"backfill", "job", "--from", "2000-01-01", "--to", "2020-01-01", "--parallel", "2"};
  const std::string id = json(command)["id"].dump();
  json({"db", "backup", "saved"});
  EXPECT_EQ(json({"cancel", "--backfill", id, "--wait"})["runs"]["cancelled"], 2);
  const Exited waited = dagward({"wait", "--backfill", id});
  EXPECT_EQ(waited.status, 1);
  EXPECT_THAT(waited.out, HasSubstr("19 never started"));
  EXPECT_THAT(dagward({"cancel", "--backfill", "999"}).err, HasSubstr("there is no backfill 999"));
  stop();
  json({"db", "restore", "saved"});
  start();
  EXPECT_EQ(dagward({"wait", "--backfill", id}).status, 1);
  EXPECT_THAT(json({"runs"}), SizeIs(2));
}

}  // namespace
}  // namespace dagward::test
