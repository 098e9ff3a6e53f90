#include "support/rig.hpp"

namespace dagward::test {
namespace {

class Catalogs : public Rig {
 protected:
  [[nodiscard]] std::vector<std::string> active() const {
    std::vector<std::string> ids;
    for (const DagView& dag : engine->dags(now)) ids.push_back(dag.record.id);
    return ids;
  }
};

const std::string kTasks = "\ntasks: {a: {run: x, cursor: {}}}";

TEST_F(Catalogs, ABrokenFileKeepsItsLastGoodVersionThroughARestart) {
  put("file", "id: etl\nschedule: '@hourly'" + kTasks);
  put("file", "id: [etl");
  restart();
  pass(1h);
  EXPECT_THAT(active(), ElementsAre("etl"));
  EXPECT_THAT(store.dags.at("etl").error, HasSubstr("file.yaml:"));
  EXPECT_THAT(running(), ElementsAre("a"));
}

TEST_F(Catalogs, ACopyWithTheSameIdIsNamedAndTheOriginalKeepsIt) {
  put("z_etl", "id: etl\ntasks: {original: {run: x}}");
  put("etl_old", "id: etl\ntasks: {copy: {run: x}}");
  restart();
  EXPECT_THAT(store.dags.at("etl").error, AllOf(HasSubstr("z_etl.yaml"), HasSubstr("etl_old.yaml")));
  trigger("etl");
  EXPECT_THAT(running(), ElementsAre("original"));
  remove("etl_old");
  EXPECT_EQ(store.dags.at("etl").error, "");
}

TEST_F(Catalogs, ADeletedFileRetiresItsDagAndItsCursorWaitsForItsReturn) {
  put("other", kTasks);
  put("d", "schedule: '@hourly'\ncatchup: all" + kTasks);
  trigger("d");
  succeed("a", {{"cursor", "5"}});
  remove("d");
  pass(5h);
  EXPECT_THAT(active(), ElementsAre("other"));
  put("d", "schedule: '@hourly'\ncatchup: all" + kTasks);
  EXPECT_THAT(slots(), IsEmpty());
  EXPECT_EQ(cursor("d"), "5");
}

TEST_F(Catalogs, AFolderThatIsSuddenlyEmptyRetiresNothing) {
  put("d", kTasks);
  remove("d");
  EXPECT_THAT(active(), ElementsAre("d"));
  EXPECT_THAT(engine->folder_problems(), SizeIs(1));
}

TEST_F(Catalogs, RenamedFromTakesOverHistoryPauseCursorsAndTheRunningRun) {
  put("old", kTasks);
  const RunId finished = trigger("old");
  succeed("a", {{"cursor", "5"}});
  const RunId unfinished = trigger("old");
  set_paused("old", true);
  files.clear();
  put("new", "renamed_from: old" + kTasks);
  EXPECT_THAT(active(), ElementsAre("new"));
  EXPECT_TRUE(store.dags.at("new").paused);
  EXPECT_EQ(store.runs.at(finished).dag, "new");
  EXPECT_EQ(cursor("new"), "5");
  EXPECT_EQ(state(trigger("new")), RunState::Queued);
  succeed("a", {{"cursor", "6"}});
  EXPECT_EQ(store.runs.at(unfinished).dag, "new");
  EXPECT_EQ(launch("a").cursor, "6");
}

TEST_F(Catalogs, RenamedFromThatIsAddedLateStillTakesOverTheCursor) {
  put("old", kTasks);
  trigger("old");
  succeed("a", {{"cursor", "14"}});
  files.clear();
  put("new", kTasks);
  trigger("new");
  succeed("a", {{"cursor", "3"}});
  put("new", "renamed_from: old" + kTasks);
  EXPECT_EQ(cursor("new"), "14");
  EXPECT_EQ(store.cursor_changes.back().actor, "renamed_from");
}

TEST_F(Catalogs, ARunThatWasReadBeforeARenameIsNotReopenedUnderTheOldId) {
  put("old", kTasks);
  const RunId run = trigger("old");
  fail("a");
  const StoredRun stale = store.run(run);
  files.clear();
  put("new", "renamed_from: old" + kTasks);
  EXPECT_FALSE(engine->retry(stale, {}, "tester", now));
  EXPECT_FALSE(engine->mark_success(stale, "a", "tester", now));
  EXPECT_TRUE(retry(run));
}

TEST_F(Catalogs, ARenameNeitherRepeatsNorLosesASlot) {
  performer = always_succeeds;
  put("old", "schedule: '@hourly'\ncatchup: all" + kTasks);
  pass(1h);
  files = {{"new", "renamed_from: old\nschedule: '@hourly'\ncatchup: all" + kTasks}};
  restart(2h);
  EXPECT_THAT(slots(), ElementsAre("01:00", "02:00", "03:00"));
}

TEST_F(Catalogs, RenamedFromADagThatStillHasAFileIsRefused) {
  put("old", kTasks);
  put("new", "renamed_from: old" + kTasks);
  EXPECT_THAT(store.dags.at("new").error, HasSubstr("old.yaml"));
  EXPECT_FALSE(store.dags.at("old").retired_at);
}

TEST_F(Catalogs, StartPausedAppliesOnlyWhenTheIdIsFirstSeen) {
  put("d", "start_paused: true" + kTasks);
  EXPECT_TRUE(store.dags.at("d").paused);
  set_paused("d", false);
  put("d", "start_paused: true\nname: edited" + kTasks);
  restart();
  EXPECT_FALSE(store.dags.at("d").paused);
}

TEST_F(Catalogs, AnUnchangedFolderStoresNothing) {
  put("d", kTasks);
  restart();
  EXPECT_THAT(store.versions, SizeIs(1));
}

}  // namespace
}  // namespace dagward::test
