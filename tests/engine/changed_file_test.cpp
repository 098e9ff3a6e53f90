// Retries and backfills that meet a file that has changed, or a run's folder that has lost its files.

#include "support/rig.hpp"

namespace dagward::test {
namespace {

using engine::RunFolder;

class ChangedFile : public Rig {
 protected:
  static constexpr const char* kFetch = "fetch: {run: x, cursor: {initial: '1'}}";

  void put_tasks(const std::string& tasks, const std::string& top = "") {
    put("d", fmt::format("{}\ntasks: {{{}, {}}}", top, kFetch, tasks));
  }

  RunId fail_at_load(const std::string& other_tasks = "", const std::string& top = "", const Variables& params = {}) {
    put_tasks("load: {run: x, needs: fetch}, " + other_tasks, top);
    const RunId run = trigger("d", params);
    succeed("fetch", {{"cursor", "10"}});
    fail("load");
    return run;
  }

  void succeed_with_empty_folder(const std::string& task) { end(task, {.exit_code = 0, .run_dir_is_empty = true}); }

  /// Expects a retry to be refused in favour of one from this task, and then makes that one.
  void remake_from(RunId run, const std::string& task, const std::optional<std::string>& first_choice = {}) {
    const Answer<> refused = retry(run, first_choice);
    ASSERT_FALSE(refused);
    EXPECT_THAT(refused.error().message, HasSubstr(fmt::format("dagward retry {} --from {}\n", run, task)));
    ASSERT_TRUE(retry(run, task));
  }

  /// Starts a backfill of three slots, of which the first runs.
  const BackfillRecord& start_backfill(const std::string& top, const Variables& params = {}) {
    put("d", top + "\nschedule: '@daily'\ntasks: {load: {run: x}}");
    const BackfillRequest request{.dag = "d", .from = "2026-01-01", .to = "2026-01-03", .params = params};
    const BackfillId id = engine->backfill(request, "tester", now).value().front().backfill.record.id;
    decide();
    return store.backfills.at(id).record;
  }
};

TEST_F(ChangedFile, ARetryRunsATaskThatIsNewBeforeTheCursorMoves) {
  const RunId run = fail_at_load();
  put_tasks("commit: {run: x, needs: load, shards: 2}, load: {run: x, needs: fetch}");
  ASSERT_TRUE(retry(run));
  EXPECT_THAT(running(), ElementsAre("load"));
  succeed("load");
  restart();
  succeed("commit[0]");
  EXPECT_EQ(cursor("d"), "1");
  succeed("commit[1]");
  EXPECT_EQ(state(run), RunState::Success);
  EXPECT_EQ(cursor("d"), "10");
}

TEST_F(ChangedFile, ASuccessThatDidNotWaitForANewNeedRunsAgain) {
  const RunId run = fail_at_load("report: {run: x}, beside: {run: x, needs: fetch}");
  succeed("report");
  succeed("beside");
  put_tasks("load: {run: x, needs: fetch}, report: {run: x, needs: beside}, beside: {run: x}");
  ASSERT_TRUE(retry(run));
  EXPECT_THAT(running(), UnorderedElementsAre("load", "report"));
}

TEST_F(ChangedFile, ARetryThatCannotTakeTheChangeIsRefusedWithWhatToType) {
  const RunId run = fail_at_load();
  put_tasks("store: {run: x, needs: fetch}");
  EXPECT_EQ(retry(run).error().message,
            "run 1 no longer fits its DAG: the file no longer has the task load\n"
            "Put that change back, or start a new run: dagward trigger d");
  put_tasks("load: {run: x, needs: fetch, matrix: {t: [a, b]}}");
  EXPECT_THAT(retry(run).error().message, HasSubstr("the 'matrix' of load has changed"));
  EXPECT_EQ(state(run), RunState::Failed);
  EXPECT_EQ(cursor("d"), "1");
}

TEST_F(ChangedFile, ARefusalNamesTheSlotOfAScheduledRun) {
  put("d", "schedule: every 1m\ntasks: {load: {run: x, shards: 1}}");
  pass(1min);
  fail("load[0]");
  put("d", "schedule: every 1m\ntasks: {load: {run: x, shards: 1}, commit: {run: x, needs: load}}");
  EXPECT_THAT(retry(1).error().message,
              AllOf(HasSubstr("the new task commit"),
                    EndsWith("dagward backfill d --from 2026-03-02T00:01:00+00:00 --to 2026-03-02T00:01:00+00:00")));
}

TEST_F(ChangedFile, ARetryIsRefusedIfItsParamsNoLongerFit) {
  const RunId run = fail_at_load("", "params: {day: today, mode: full}", {{"day", "monday"}});
  const auto refusal = [&](const std::string& params) {
    put_tasks("load: {run: x, needs: fetch}", "params: " + params);
    return retry(run).error().message;
  };
  EXPECT_THAT(
      refusal("{day: today, table: {}}"),
      AllOf(HasSubstr("'table' is required"), EndsWith("dagward trigger d --param day=monday --param table=VALUE")));
  EXPECT_THAT(refusal("{day: {default: today, choices: [today]}}"), HasSubstr("must be one of"));
  EXPECT_THAT(refusal("{date: today}"), HasSubstr("has no param 'day'"));

  put_tasks("load: {run: x, needs: fetch}", "params: {day: today, table: gems}");
  ASSERT_TRUE(retry(run));
  EXPECT_EQ(store.runs.at(run).params, (Variables{{"day", "monday"}, {"table", "gems"}}));
}

TEST_F(ChangedFile, ARetryMakesAnewTheFilesThatAreGone) {
  for (const RunFolder folder : {RunFolder::Gone, RunFolder::Empty}) {
    const RunId run = fail_at_load();
    run_folder = folder;
    remake_from(run, "fetch");
    EXPECT_THAT(running(), ElementsAre("fetch"));
    EXPECT_EQ(launch("fetch").if_no_run_dir, IfNoRunDir::Make);
    succeed("fetch");
    EXPECT_EQ(launch("load").if_no_run_dir, IfNoRunDir::Fail);
    succeed("load");
  }
}

TEST_F(ChangedFile, RemakingFilesCoversTheOtherBranchesThatAreNeeded) {
  put_tasks("list: {run: x}, load: {run: x, needs: [fetch, list]}");
  const RunId run = trigger("d");
  succeed("fetch");
  succeed("list");
  fail("load");
  run_folder = RunFolder::Gone;
  ASSERT_TRUE(retry(run, "fetch"));
  EXPECT_THAT(running(), UnorderedElementsAre("fetch", "list"));
  EXPECT_EQ(store.actions.back().detail, "--from fetch, with list, whose files the run's folder no longer has");
}

TEST_F(ChangedFile, ARetryFromAFailedTaskDoesNotRepeatAnotherBranchUnasked) {
  put_tasks("list: {run: x}, load: {run: x, needs: [fetch, list]}");
  const RunId run = trigger("d");
  succeed("fetch");
  end("list", {.reason = Reason::Timeout});
  run_folder = RunFolder::Gone;
  remake_from(run, "fetch", "list");
}

TEST_F(ChangedFile, AMarkIsRefusedIfTheRunWouldGoOnWithoutANewTaskOrWithoutItsFiles) {
  const RunId run = fail_at_load("index: {run: x, needs: [fetch, load]}");
  run_folder = RunFolder::Empty;
  EXPECT_THAT(mark(run, "load").error().message, AllOf(HasSubstr("no longer has"), EndsWith("'dagward retry 1'")));
  run_folder = RunFolder::HasFiles;
  const std::string file = files.at("d");
  put_tasks("load: {run: x, needs: fetch}, index: {run: x, needs: [fetch, load]}, commit: {run: x, needs: load}");
  EXPECT_THAT(mark(run, "load").error().message, HasSubstr("gained a task"));
  put("d", file);
  EXPECT_TRUE(mark(run, "load"));
}

TEST_F(ChangedFile, ARetryRepeatsNothingWhoseFilesWereUsedUp) {
  put_tasks("load: {run: x, needs: fetch}, tell: {run: x, needs: load}");
  const RunId run = trigger("d");
  succeed("fetch");
  succeed_with_empty_folder("load");
  EXPECT_EQ(launch("tell").if_no_run_dir, IfNoRunDir::Make);
  fail("tell");
  run_folder = RunFolder::Gone;
  ASSERT_TRUE(retry(run));
  EXPECT_THAT(running(), ElementsAre("tell"));
}

TEST_F(ChangedFile, FilesAreFollowedThroughATaskThatStartsNoProcess) {
  put_tasks("ask: {approval: Go, needs: fetch}, load: {run: x, needs: ask}, tidy: {run: x, needs: load, when: always}");
  const RunId run = trigger("d");
  succeed("fetch");
  ASSERT_TRUE(engine->answer(run, "ask", true, "tester", now));
  decide();
  EXPECT_EQ(launch("load").if_no_run_dir, IfNoRunDir::Fail);
  fail("load");
  EXPECT_EQ(launch("tidy").if_no_run_dir, IfNoRunDir::UseTemporary);
  succeed_with_empty_folder("tidy");
  run_folder = RunFolder::Empty;
  remake_from(run, "fetch");
  EXPECT_THAT(running(), ElementsAre("fetch"));
}

TEST_F(ChangedFile, FilesAreFollowedThroughAHandlerInTheMiddle) {
  put_tasks("note: {run: x, needs: fetch, when: always}, load: {run: x, needs: note}");
  const RunId run = trigger("d");
  succeed("fetch");
  succeed("note");
  EXPECT_EQ(launch("load").if_no_run_dir, IfNoRunDir::Fail);
  fail("load");
  run_folder = RunFolder::Gone;
  remake_from(run, "fetch");
  EXPECT_THAT(running(), ElementsAre("fetch"));
}

TEST_F(ChangedFile, ARetryOfACleanUpRepeatsNoWorkForTheTasksAfterIt) {
  put_tasks("tidy: {run: x, needs: fetch, when: always}, tell: {run: x, needs: tidy}");
  const RunId run = trigger("d");
  succeed("fetch");
  end("tidy", {.reason = Reason::Exit, .exit_code = 1, .removed_files = true});
  ASSERT_TRUE(retry(run));
  EXPECT_THAT(running(), ElementsAre("tidy"));
}

TEST_F(ChangedFile, ACleanUpThatWasLostMayHaveRemovedAnything) {
  const RunId run = fail_at_load("tidy: {run: x, needs: load, when: always}");
  end("tidy", {.reason = Reason::Lost});
  remake_from(run, "fetch");
  EXPECT_THAT(running(), ElementsAre("fetch"));
}

TEST_F(ChangedFile, FilesThatOneRetryFoundGoneStayGoneForTheNext) {
  const RunId run = fail_at_load("list: {run: x}, index: {run: x, needs: list}");
  succeed("list");
  succeed("index");
  run_folder = RunFolder::Gone;
  remake_from(run, "fetch");
  succeed("fetch");
  succeed("load");
  run_folder = RunFolder::HasFiles;
  remake_from(run, "list", "index");
  EXPECT_THAT(running(), ElementsAre("list"));
}

TEST_F(ChangedFile, ATaskOnAnotherBranchDoesNotMakeTheFolderAnew) {
  put_tasks("ask: {approval: Go}, beside: {run: x, needs: ask}");
  const RunId run = trigger("d");
  succeed("fetch");
  restart();
  ASSERT_TRUE(engine->answer(run, "ask", true, "tester", now));
  decide();
  EXPECT_EQ(launch("beside").if_no_run_dir, IfNoRunDir::Fail);
}

TEST_F(ChangedFile, NeitherARetryNorAMarkGoesOnWhileTheFileIsBroken) {
  const RunId run = fail_at_load();
  put_tasks("load: {run: x, needs: fetch}, commit: {run: x, neds: load}");
  EXPECT_THAT(retry(run).error().message, AllOf(HasSubstr("d is broken"), HasSubstr("neds")));
  EXPECT_THAT(mark(run, "load").error().message, HasSubstr("d is broken"));
  EXPECT_EQ(state(run), RunState::Failed);
}

TEST_F(ChangedFile, ABackfillIsGivenUpIfItsParamsNoLongerFit) {
  const BackfillRecord& backfill = start_backfill("params: {mode: full}", {{"mode", "full"}});
  put("d", "schedule: '@daily'\ntasks: {load: {run: x}}");
  succeed("load");
  EXPECT_EQ(backfill.started, 2);
  put("d", "params: {table: gems}\nschedule: '@daily'\ntasks: {load: {run: x, cursor: {}}}");
  succeed("load");
  EXPECT_THAT(backfill.cause, HasSubstr("--ignore-cursors"));
  EXPECT_TRUE(backfill.ended_at);

  const BackfillRecord& second = start_backfill("params: {mode: full}", {{"mode", "fast"}});
  put("d", "params: {mode: {default: full, choices: [full]}}\nschedule: '@daily'\ntasks: {load: {run: x}}");
  succeed("load");
  EXPECT_THAT(second.cause, HasSubstr("the param 'mode' is 'fast'"));
  EXPECT_THAT(running(), IsEmpty());
}

TEST_F(ChangedFile, ABackfillOutlivesADeployButNotItsFile) {
  put("other", "tasks: {x: {run: x}}");
  const BackfillRecord& backfill = start_backfill("");
  const std::string file = files.at("d");
  remove("d");
  succeed("load");
  pass(2s);
  put("d", file);
  EXPECT_EQ(backfill.started, 2);

  remove("d");
  succeed("load");
  pass(1min);
  EXPECT_TRUE(backfill.ended_at);
  EXPECT_EQ(backfill.cause, "/dags/d.yaml is gone, or has another id now");
  EXPECT_THAT(last_alert().trouble.summary, EndsWith("is given up after 2 of its 3 slots"));
}

TEST_F(ChangedFile, ABackfillFromBeforeAnyCalendarIsRefused) {
  put("d", "schedule: '@yearly'\ntasks: {load: {run: x}}");
  const auto plan = engine->backfill({"d", "0001-01-01", "0002-01-01"}, "tester", now);
  EXPECT_EQ(plan.error().message, "a backfill cannot start before the year 1800");
}

}  // namespace
}  // namespace dagward::test
