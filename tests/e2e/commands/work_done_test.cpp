// "Green means the work got done", tried on the built program: skips, DAGWARD_SINCE, and retries after a change.

#include "dagward/model/text.hpp"
#include "support/site.hpp"

namespace dagward::test {
namespace {

class WorkDone : public Site {
 protected:
  /// A line of script that notes the task's span as `FROM TO`.
  static constexpr const char* kNoteSpan = R"(echo "$DAGWARD_SINCE $DAGWARD_INTERVAL_END" >> "$BOX/spans")";

  /// Waits until that many spans are noted, and expects each to begin where the one before it ended.
  void expect_unbroken_spans(std::size_t count) const {
    wait_until([&] { return box.lines("spans").size() >= count; });
    std::optional<Time> reached;
    for (const std::string& line : box.lines("spans")) {
      const Time from = at(split(line, ' ').at(0));
      const Time to = at(split(line, ' ').at(1));
      EXPECT_LT(from, to);
      EXPECT_EQ(from, reached.value_or(from)) << box.read("spans");
      reached = to;
    }
  }

  [[nodiscard]] Json cursor() const { return json({"cursor", "list", "job"}).at(0)["value"]; }

  void expect_retry_to_fetch_again() const {
    EXPECT_THAT(dagward({"retry", "1"}).err, HasSubstr("dagward retry 1 --from fetch"));
    EXPECT_EQ(json({"retry", "1", "--from", "fetch", "--wait"})["state"], "success");
    EXPECT_THAT(box.lines("loaded"), ElementsAre("1", "2", "3"));
  }

  /// `fetch` leaves a file and reports a cursor, and `load` fails until `mended` is there.
  void put_pipeline(const std::string& more_tasks = "", const std::string& top = "") {
    put("job", top + R"(
tasks:
  fetch:
    run: |
      echo fetch >> "$BOX/ran"
      seq 3 > "$DAGWARD_RUN_DIR/rows"
      echo cursor=3 >> "$DAGWARD_OUTPUT"
    cursor: {initial: "0"}
  load:
    needs: fetch
    run: |
      test -e "$BOX/mended"
      find "$DAGWARD_RUN_DIR" -type f -exec cat {} + > "$BOX/loaded"
)" + more_tasks);
  }
};

TEST_F(WorkDone, TheSpanOfASkippedRunIsLoadedByTheNext) {
  put("job", fmt::format(R"(
schedule: every 1s
tasks:
  load:
    skip_exit_codes: 9
    run: |
      if [ "$DAGWARD_RUN" = 2 ]; then exit 9; fi
      {}
)",
                         kNoteSpan));
  start();
  expect_unbroken_spans(3);
  EXPECT_EQ(json({"show", "2"})["state"], "skipped");
}

TEST_F(WorkDone, ANewScheduleGoesOnFromTheLastSpan) {
  const auto put_schedule = [&](const std::string& schedule) {
    put("job", fmt::format("schedule: {}\ntasks:\n  load:\n    run: {}\n", schedule, kNoteSpan));
  };
  put_schedule("every 1s");
  start();
  wait_until([&] { return !box.lines("spans").empty(); });
  put_schedule("every 3s");
  expect_unbroken_spans(box.lines("spans").size() + 2);
}

TEST_F(WorkDone, ADagWithOnlyAfterHasSpansToo) {
  put_job("true");
  put("follower", fmt::format("after: job\ntasks:\n  load:\n    run: {}\n", kNoteSpan));
  start();
  for (std::size_t count = 1; count <= 3; ++count) {
    run();
    expect_unbroken_spans(count);
  }
}

TEST_F(WorkDone, ARunThatEndsAtAGateIsSkippedAndStartsNothing) {
  put("job", R"(
tasks:
  start: {run: "true"}
  gate: {run: exit 9, needs: start, skip_exit_codes: 9}
  load: {run: "true", needs: gate}
)");
  put("follower", "after: job\ntasks: {work: {run: 'true'}}");
  start();
  const Exited waited = dagward({"trigger", "job", "--wait", "--json"});
  EXPECT_EQ(waited.status, 0);
  EXPECT_EQ(waited.json()["state"], "skipped");
  EXPECT_EQ(status_of("job")["health"], "new");
  EXPECT_THAT(json({"runs", "follower"}), IsEmpty());
  EXPECT_THAT(dagward({"why", "1"}).out, HasSubstr("allow_skip"));
}

TEST_F(WorkDone, ARetryWhoseFolderIsGoneFetchesAgain) {
  put_pipeline();
  start();
  EXPECT_EQ(run()["state"], "failed");
  for (const auto& folder : std::filesystem::directory_iterator(home() / "runs")) std::filesystem::remove_all(folder);
  box.write("mended", "");
  expect_retry_to_fetch_again();
  EXPECT_THAT(box.lines("ran"), ElementsAre("fetch", "fetch"));
}

TEST_F(WorkDone, ARetryFetchesAgainWhatACleanUpHasRemoved) {
  put_pipeline("  tidy: {needs: load, when: always, run: 'rm \"$DAGWARD_RUN_DIR/rows\"'}\n");
  start();
  EXPECT_EQ(run()["state"], "failed");
  box.write("mended", "");
  expect_retry_to_fetch_again();
}

TEST_F(WorkDone, AFileThatTheCleanUpLeavesDoesNotPassForThoseThatItRemoved) {
  put_pipeline(R"(  index: {needs: [fetch, load], run: 'true'}
  tidy: {needs: index, when: always, run: 'cd "$DAGWARD_RUN_DIR"; mv rows .kept; : > .kept'})");
  start();
  EXPECT_EQ(run()["state"], "failed");
  EXPECT_THAT(dagward({"mark", "1", "load", "success"}).err, HasSubstr("no longer has"));
  box.write("mended", "");
  expect_retry_to_fetch_again();
}

TEST_F(WorkDone, ARetryFetchesAgainWhatATaskAfterTheCleanUpHasRemoved) {
  put_pipeline(R"(  unlock: {needs: load, when: always, run: 'touch "$DAGWARD_RUN_DIR/unlocked"'}
  tidy: {needs: unlock, run: 'rm "$DAGWARD_RUN_DIR/rows"'})");
  start();
  EXPECT_EQ(run()["state"], "failed");
  box.write("mended", "");
  expect_retry_to_fetch_again();
}

TEST_F(WorkDone, ARetryFetchesAgainWhatACleanUpHasEmptied) {
  put_pipeline("  tidy: {needs: load, when: always, run: ': > \"$DAGWARD_RUN_DIR/rows\"'}\n");
  start();
  EXPECT_EQ(run()["state"], "failed");
  box.write("mended", "");
  expect_retry_to_fetch_again();
}

TEST_F(WorkDone, ARetryWithoutFilesRepeatsNoSuccess) {
  put_pipeline("  tidy: {needs: load, when: always, run: 'rm -r \"$DAGWARD_RUN_DIR\"'}\n");
  start();
  EXPECT_EQ(run()["state"], "failed");
  box.write("mended", "");
  EXPECT_EQ(json({"retry", "1", "--without-files", "--wait"})["state"], "success");
  EXPECT_THAT(box.lines("ran"), ElementsAre("fetch"));
}

TEST_F(WorkDone, ARetryRepeatsNothingForAHandlerThatOnlyAddedAFile) {
  put_pipeline("  report: {needs: load, when: failure, run: 'touch \"$DAGWARD_RUN_DIR/report\"'}\n");
  start();
  EXPECT_EQ(run()["state"], "failed");
  box.write("mended", "");
  EXPECT_EQ(json({"retry", "1", "--wait"})["state"], "success");
  EXPECT_THAT(box.lines("ran"), ElementsAre("fetch"));
}

TEST_F(WorkDone, AHandlerDoesNotHideFromTheNextTaskThatTheFolderIsGone) {
  put("job", R"(
tasks:
  fetch: {run: 'seq 3 > "$DAGWARD_RUN_DIR/rows"; gate fetch'}
  note: {needs: fetch, when: always, run: 'touch "$DAGWARD_RUN_DIR/note"'}
  load: {needs: note, run: 'find "$DAGWARD_RUN_DIR" -type f -exec cat {} + > "$BOX/loaded"'}
)");
  start();
  trigger();
  reached("fetch");
  for (const auto& folder : std::filesystem::directory_iterator(home() / "runs")) std::filesystem::remove_all(folder);
  open("fetch");
  const Json failed = wait("1");
  EXPECT_EQ(task_of(failed, "note")["state"], "success");
  EXPECT_EQ(task_of(failed, "load")["reason"], "start_error");
  expect_retry_to_fetch_again();
}

TEST_F(WorkDone, ATaskWhoseInputIsDeletedUnderItIsNoSuccess) {
  put("job", R"(
tasks:
  fetch: {run: 'seq 3 > "$DAGWARD_RUN_DIR/rows"'}
  load: {needs: fetch, run: 'gate load; cat "$DAGWARD_RUN_DIR"/* > "$BOX/loaded" || true'}
)");
  start();
  trigger();
  reached("load");
  std::filesystem::remove_all(home() / "runs");
  open("load");
  EXPECT_EQ(wait("1")["reason"], "lost");
  expect_retry_to_fetch_again();
}

TEST_F(WorkDone, ABrokenFileIsNamedByATriggerAndRefusesARetry) {
  put_pipeline();
  start();
  run();
  put_pipeline("  commit: {neds: load, run: 'true'}\n");
  const Exited refused = dagward({"retry", "1"});
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, HasSubstr("job is broken"));
  EXPECT_THAT(dagward({"trigger", "job"}).err, HasSubstr("job is broken, so the run has its last good version"));
}

TEST_F(WorkDone, AMistakeInArithmeticFailsTheTask) {
  int run = 0;
  for (const std::string first_line : {"", "#!/bin/bash\n", "#!/usr/bin/env bash\n"}) {
    EXPECT_EQ(run_job(first_line + "for month in 07 08; do echo $((month)); done\necho the rest")["state"], "failed");
    EXPECT_THAT(log(std::to_string(++run)), AllOf(HasSubstr("7\n"), Not(HasSubstr("the rest"))));
  }
  EXPECT_EQ(run_job("text=abc start=08\nfor i in 1; do echo ${text:start}; done\necho the rest")["state"], "failed");
}

TEST_F(WorkDone, AScriptForShMeansTheSameWithAndWithoutAPipeline) {
  run_job("#!/bin/sh\necho 'a\\tb' {1,2}");
  run_job("#!/bin/sh\necho 'a\\tb' {1,2} | cat");
  EXPECT_EQ(log("2"), log("1"));
}

TEST_F(WorkDone, ARetryRunsATaskThatWasSplitOff) {
  put_pipeline();
  start();
  EXPECT_EQ(run()["state"], "failed");
  put_pipeline("  commit: {needs: load, run: gate commit}\n");
  box.write("mended", "");
  json({"retry", "1"});
  reached("commit");
  EXPECT_EQ(cursor(), "0");
  open("commit");
  EXPECT_EQ(wait("1")["state"], "success");
  EXPECT_EQ(cursor(), "3");
  EXPECT_THAT(box.lines("ran"), ElementsAre("fetch"));
}

TEST_F(WorkDone, ARetryThatLacksANewParamIsRefused) {
  put_pipeline();
  start();
  run();
  put_pipeline("", "params: {table: {}}");
  const Exited refused = dagward({"retry", "1"});
  EXPECT_NE(refused.status, 0);
  EXPECT_THAT(refused.err, HasSubstr("dagward trigger job --param table=VALUE"));
}

TEST_F(WorkDone, ABackfillEndsAndSaysWhyWhenItsFileChangesOrGoes) {
  const std::string file = "schedule: '@yearly'\ntasks: {work: {run: gate slot$DAGWARD_RUN}}\n";
  put("other", "tasks: {work: {run: 'true'}}");
  put("job", "params: {table: gems}\n" + file);
  start();
  const auto give_up = [&](const std::string& gate, const std::function<void()>& change) {
    const std::string id =
        json({"backfill", "job", "--from", "2020-01-01", "--to", "2023-01-01", "--param", "table=ores"})["id"].dump();
    reached(gate);
    change();
    open(gate);
    const Exited ended = dagward({"wait", "--backfill", id});
    EXPECT_EQ(ended.status, 1);
    return ended.out + ended.err;
  };
  EXPECT_THAT(give_up("slot1", [&] { put("job", "params: {tables: gems}\n" + file); }),
              HasSubstr("has no param 'table'"));
  put("job", "params: {table: gems}\n" + file);
  EXPECT_THAT(give_up("slot2",
                      [&] {
                        std::filesystem::remove(box / "dags/job.yaml");
                        json({"reload"});
                      }),
              HasSubstr("job.yaml is gone"));
  EXPECT_THAT(json({"runs"}), SizeIs(2));
}

TEST_F(WorkDone, ABackfillFromTheYearOneIsRefused) {
  put("job", "schedule: '@yearly'\ntasks: {work: {run: 'true'}}");
  start();
  EXPECT_THAT(dagward({"backfill", "job", "--from", "0001-01-01", "--to", "0003-01-01"}).err,
              HasSubstr("before the year 1800"));
  EXPECT_EQ(run()["state"], "success");
}

}  // namespace
}  // namespace dagward::test
