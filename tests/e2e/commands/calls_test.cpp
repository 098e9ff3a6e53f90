#include <csignal>

#include "e2e/alerting.hpp"

namespace dagward::test {
namespace {

using LargerPipelines = Alerting;

TEST_F(LargerPipelines, MoreCallersThanWorkersFinishThroughAKillOfTheDaemon) {
  use_channels("", "workers: 2");
  put("child", R"(
params: {site: }
max_active_runs: 4
tasks:
  load: {run: 'echo $PARAM_SITE >> $BOX/loads; gate g; echo "rows=$PARAM_SITE" >> "$DAGWARD_OUTPUT"'})");
  put("job", R"(
tasks:
  call: {dag: child, matrix: {site: [a, b, c, d]}, params: {site: "${{ matrix.site }}"}}
  work: {needs: call, run: [echo, "${{ tasks.call.rows }}"]})");
  start();
  const std::string id = trigger();
  reached("g");
  EXPECT_THAT(dagward({"why", id}).out, HasSubstr("call[a] waits for run 2 of child"));
  kill_daemon(SIGKILL);
  open("g");
  start();
  EXPECT_EQ(wait(id)["state"], "success");
  EXPECT_EQ(log(id), "[\"a\",\"b\",\"c\",\"d\"]\n");
  EXPECT_THAT(box.lines("loads"), UnorderedElementsAre("a", "b", "c", "d"));
}

TEST_F(LargerPipelines, AChildsFailureIsOneAlertAndARetryOfEitherRunMendsBoth) {
  put("child", R"(
tasks:
  fetch: {run: 'echo fetched >> $BOX/trace'}
  load: {needs: fetch, run: 'test -e $BOX/mended || { echo "ERROR: no table"; exit 1; }'})");
  put("job", "tasks: {call: {dag: child}}");
  start();
  EXPECT_EQ(run()["state"], "failed");
  EXPECT_EQ(expect_alert("opened", "failed", "run 2 of child failed at load: ERROR: no table")["dag"], "job");
  EXPECT_EQ(dagward({"retry", "1", "--wait"}).status, 1);
  box.write("mended", "");
  json({"retry", "2"});
  EXPECT_EQ(wait("1")["state"], "success");
  expect_alert("resolved", "failed");
  expect_no_other_alert();
  EXPECT_THAT(box.lines("trace"), ElementsAre("fetched"));
}

TEST_F(LargerPipelines, ACancelKillsTheChildsProcess) {
  put("child", "tasks: {load: {run: gate g}}");
  put("job", "tasks: {call: {dag: child}}");
  start();
  const std::string id = trigger();
  const pid_t shell = reached("g");
  dagward({"cancel", id, "--wait"});
  EXPECT_EQ(json({"show", "2"})["state"], "cancelled");
  EXPECT_NE(::kill(shell, 0), 0);
}

TEST_F(LargerPipelines, OneMapItemFailsAloneAndItsHandlerIsToldWhy) {
  put("job", R"(
tasks:
  fetch:
    matrix: {site: [{name: kr, url: "http://kr/a b"}, {name: jp, url: down}]}
    run: |
      test "$MATRIX_SITE_URL" != down || { echo "ERROR: it is down"; exit 1; }
      echo "from=$MATRIX_SITE_URL" >> "$DAGWARD_OUTPUT"
  load: {each: fetch, run: [echo, "${{ tasks.fetch.from }}"]}
  all: {needs: load}
  tell: {needs: all, when: failure, run: 'echo "$DAGWARD_FAILED_TASKS: $DAGWARD_CAUSE"'})");
  start();
  EXPECT_EQ(task_of(run(), "load[jp]")["state"], "upstream_failed");
  EXPECT_EQ(log("1", "load[kr]"), "http://kr/a b\n");
  EXPECT_EQ(log("1", "tell"), "fetch[jp]: ERROR: it is down\n");
}

TEST_F(LargerPipelines, CheckFindsACycleAndTryRefusesACallButTriesAFollower) {
  const std::string one = box.write("one.yaml", R"(
tasks:
  a: {run: 'true', matrix: {x: [1, 2]}}
  b: {each: a, run: 'echo item $MATRIX_X'}
  call: {dag: two})");
  const std::string two = box.write("two.yaml", "tasks: {call: {dag: one}}");
  const Exited checked = dagward({"check", one, two});
  EXPECT_EQ(checked.status, 1);
  EXPECT_THAT(checked.out + checked.err, HasSubstr("'dag' forms a cycle: one -> two -> one"));
  EXPECT_THAT(dagward({"try", one}).err,
              HasSubstr("the task 'call' calls the DAG 'two', and 'try' runs only one file"));
  EXPECT_THAT(dagward({"try", one, "--task", "b[2]"}).out, HasSubstr("item 2"));
}

}  // namespace
}  // namespace dagward::test
