#include "support/rig.hpp"

namespace dagward::test {
namespace {

class Cursors : public Rig {
 protected:
  /// Has `fetch` report 10, with these tasks beside it.
  RunId fetched(const std::string& other_tasks) {
    put("d", "tasks: {fetch: {run: x, cursor: {initial: '1'}}, " + other_tasks + "}");
    const RunId run = trigger("d");
    succeed("fetch", {{"cursor", "10"}});
    return run;
  }

  void set(const std::string& value) {
    engine->move_cursor("d", "fetch", value, CursorSource::Set, "operator", now).value();
    decide();
  }
};

TEST_F(Cursors, MoveOnceEverythingDownstreamHasSucceeded) {
  fetched("load: {run: x, needs: fetch}, index: {run: x, needs: load}, beside: {run: x}");
  succeed("load");
  restart();
  EXPECT_EQ(cursor("d"), "1");
  succeed("index");
  EXPECT_EQ(cursor("d"), "10");
}

TEST_F(Cursors, AFailureHoldsThemBackUntilTheRetrySucceeds) {
  const RunId run = fetched("load: {run: x, needs: fetch}");
  fail("load");
  EXPECT_EQ(cursor("d"), "1");
  EXPECT_EQ(task(run, "fetch").cursor_write, CursorWrite::HeldBack);
  ASSERT_TRUE(retry(run));
  succeed("load");
  EXPECT_EQ(cursor("d"), "10");
}

TEST_F(Cursors, AnAllowedFailureHoldsThemBack) {
  const RunId run = fetched("load: {run: x, needs: fetch, allow_failure: true}");
  fail("load");
  EXPECT_EQ(state(run), RunState::Success);
  EXPECT_EQ(cursor("d"), "1");
}

TEST_F(Cursors, ASkipHoldsThemBack) {
  fetched("load: {run: x, needs: fetch, skip_exit_codes: 9}");
  fail("load", 9);
  EXPECT_EQ(cursor("d"), "1");
}

TEST_F(Cursors, ACancelHoldsThemBack) {
  cancel(fetched("load: {run: x, needs: fetch}"));
  obey_stops();
  EXPECT_EQ(cursor("d"), "1");
}

TEST_F(Cursors, AnUnneededHandlerAndWhatFollowsItDoNot) {
  fetched("handler: {run: x, needs: fetch, when: failure}, page: {run: x, needs: handler}");
  EXPECT_EQ(cursor("d"), "10");
}

TEST_F(Cursors, ACheckpointCountsAtOnceAndARetryResumesFromIt) {
  put("d", "tasks: {fetch: {run: x, cursor: {}, retries: 1, retry_delay: 0s}}");
  trigger("d");
  EXPECT_EQ(launch("fetch").variables.at("DAGWARD_CURSOR"), "");
  report("fetch", {.checkpoint = "5"});
  end("fetch", {.reason = Reason::Lost});
  EXPECT_EQ(launch("fetch").variables.at("DAGWARD_CURSOR"), "5");
}

TEST_F(Cursors, AReportFromBeforeAPowerCutUndoesNoLaterOne) {
  put("d", "tasks: {fetch: {run: x, cursor: {}}}");
  trigger("d");
  report("fetch", {.checkpoint = "7", .number = 7});
  restart();
  report("fetch", {.checkpoint = "5", .number = 5});
  EXPECT_EQ(cursor("d"), "7");
}

TEST_F(Cursors, AnOperatorsValueIsNotOverwrittenByARunThatReadAnother) {
  const RunId run = fetched("load: {run: x, needs: fetch}");
  set("3");
  succeed("load");
  EXPECT_EQ(cursor("d"), "3");
  EXPECT_EQ(task(run, "fetch").cursor_write, CursorWrite::Dropped);
}

TEST_F(Cursors, TheRetryOfAnOldRunDoesNotUndoALaterRun) {
  const RunId old = fetched("load: {run: x, needs: fetch}");
  fail("load");
  trigger("d");
  succeed("fetch", {{"cursor", "20"}});
  succeed("load");
  ASSERT_TRUE(retry(old, "load"));
  succeed("load");
  EXPECT_EQ(cursor("d"), "20");
}

TEST_F(Cursors, AResetHoldsAgainstAnOlderRunThroughARename) {
  const std::string tasks = "tasks: {fetch: {run: x, cursor: {initial: '1'}}, load: {run: x, needs: fetch}}";
  put("d", tasks);
  trigger("d");
  succeed("fetch", {{"cursor", "10"}});
  ASSERT_TRUE(engine->move_cursor("d", "fetch", std::nullopt, CursorSource::Reset, "operator", now));
  files.erase("d");
  put("e", "renamed_from: d\n" + tasks);
  succeed("load");
  EXPECT_EQ(task(1, "fetch").cursor_write, CursorWrite::Dropped);
}

TEST_F(Cursors, OneRunHasThemAtATime) {
  put("d", "max_active_runs: 3\ntasks: {fetch: {run: x, cursor: {}}}");
  trigger("d");
  EXPECT_EQ(state(trigger("d")), RunState::Queued);
  succeed("fetch", {{"cursor", "10"}});
  EXPECT_EQ(launch("fetch").cursor, "10");
}

TEST_F(Cursors, CanBeSetBeforeTheFirstRunAndKeptAcrossATaskRename) {
  put("d", "tasks: {fetch: {run: x, cursor: {order: number}}}");
  EXPECT_FALSE(engine->move_cursor("d", "fetch", "many", CursorSource::Set, "operator", now));
  set("42");
  put("d", "tasks: {pull: {run: x, cursor: {name: fetch}}}");
  trigger("d");
  EXPECT_EQ(launch("pull").cursor, "42");
  EXPECT_EQ(store.cursor_changes.at(0).actor, "operator");
}

TEST_F(Cursors, ACheckpointIsTakenBackIfWorkWasCutOff) {
  put("d", "tasks: {fetch: {run: x, cursor: {initial: '1'}}}");
  trigger("d");
  report("fetch", {.checkpoint = "5"});
  EXPECT_EQ(cursor("d"), "5");
  end("fetch", {.reason = Reason::Leftover, .exit_code = 0, .outputs = {{"checkpoint", "5"}}});
  EXPECT_EQ(cursor("d"), "1");
}

TEST_F(Cursors, MovingOneDoesNotStoreItsTasksOutputsAgain) {
  const RunId run = fetched("load: {run: x, needs: fetch}");
  engine->finish({.key = launch("load").key, .exit_code = 0}, now);
  const Changes changes = engine->decide(now).changes.value();
  EXPECT_THAT(changes.tasks, ElementsAre(::testing::Field(&TaskRecord::id, "load")));
  store.apply(changes);
  EXPECT_EQ(task(run, "fetch").cursor_write, CursorWrite::Written);
}

}  // namespace
}  // namespace dagward::test
