#include "support/rig.hpp"

namespace dagward::test {
namespace {

class Deploys : public Rig {
 protected:
  /// Starts a new engine that has not seen the files yet.
  void crash() {
    engine.emplace(store.snapshot(), limits, boot, 1, now);
    engine->set_policy(policy, now);
  }
};

const std::string kFetchAndLoad = "tasks: {fetch: {run: x}, load: {run: x, needs: fetch}}";

TEST_F(Deploys, ARunKeepsItsTreeThroughADeployAndACrash) {
  files["etl"] = kFetchAndLoad;
  deploy("a");
  const RunId run = trigger("etl");
  deploy("b");
  restart();
  succeed("fetch");
  EXPECT_EQ(launch("load").tree.folder, "/trees/a");
  EXPECT_EQ(launch("load").variables.at("DAGWARD_REVISION"), "a");
  EXPECT_THAT(engine->revisions_in_use(), ElementsAre("a", "b"));
  succeed("load");
  EXPECT_EQ(store.runs.at(run).tree.revision, "a");
  EXPECT_THAT(engine->revisions_in_use(), ElementsAre("b"));
}

TEST_F(Deploys, ACommitStoresNothingForTheDagsThatItLeavesAsTheyWere) {
  files = {{"one", kFetchAndLoad}, {"other", kFetchAndLoad}};
  deploy("a");
  const DagRecord before = store.dags.at("other");
  files["one"] += "\nowner: ann";
  deploy("b");
  EXPECT_EQ(store.dags.at("other"), before);
  EXPECT_THAT(store.versions, SizeIs(3));
  trigger("other");
  EXPECT_EQ(launch("fetch").tree.revision, "b");
}

TEST_F(Deploys, ABrokenFileGoesOnInTheLastCommitInWhichItWasValid) {
  files["etl"] = kFetchAndLoad;
  deploy("a");
  deploy("b");
  crash();
  files["etl"] = "tasks: [";
  deploy("c");
  deploy("d");
  EXPECT_THAT(engine->revisions_in_use(), ElementsAre("b", "d"));
  trigger("etl");
  EXPECT_EQ(launch("fetch").tree.revision, "b");
  files["etl"] = kFetchAndLoad;
  deploy("e");
  EXPECT_EQ(engine->dag("etl", now)->revision, "e");
}

TEST_F(Deploys, ARetryTakesThePresentTreeAndSaysSo) {
  files["etl"] = kFetchAndLoad;
  deploy("a");
  const RunId run = trigger("etl");
  fail("fetch");
  ASSERT_TRUE(retry(run));
  EXPECT_EQ(store.actions.back().detail, "");
  fail("fetch");
  deploy("b");
  ASSERT_TRUE(retry(run));
  EXPECT_EQ(launch("fetch").tree.revision, "b");
  EXPECT_EQ(store.actions.back().detail, "in commit b, no longer in commit a");
}

TEST_F(Deploys, AMarkTakesThePresentTreeOnlyForARunThatHasEnded) {
  files["etl"] = "tasks: {a: {run: x}, b: {run: x, needs: a}, c: {run: x, needs: b}, slow: {run: x}}";
  deploy("a");
  const RunId run = trigger("etl");
  fail("a");
  deploy("b");
  ASSERT_TRUE(mark(run, "a"));
  EXPECT_EQ(launch("b").tree.revision, "a");
  fail("b");
  succeed("slow");
  ASSERT_TRUE(mark(run, "b"));
  EXPECT_EQ(launch("c").tree.revision, "b");
  EXPECT_EQ(store.actions.back().detail, "b success, in commit b, no longer in commit a");
}

TEST_F(Deploys, AMarkThatLeavesNothingToRunKeepsTheRunsCommit) {
  files["etl"] = "tasks: {fetch: {run: x}}";
  deploy("a");
  const RunId run = trigger("etl");
  fail("fetch");
  deploy("b");
  ASSERT_TRUE(mark(run, "fetch"));
  EXPECT_EQ(state(run), RunState::Success);
  EXPECT_EQ(store.runs.at(run).tree.revision, "a");
}

TEST_F(Deploys, GoingBackOverRenamesGivesTheOldIdItsStateAgain) {
  const std::string collector = "tasks: {fetch: {run: x, cursor: {}}}";
  files = {{"one", collector}};
  deploy("a");
  const RunId run = trigger("one");
  succeed("fetch", {{"cursor", "1"}});
  files = {{"two", "renamed_from: one\n" + collector}};
  deploy("b");
  files = {{"three", "renamed_from: two\n" + collector}};
  deploy("c");
  trigger("three");
  succeed("fetch", {{"cursor", "2"}});
  set_paused("three", true);
  restart();
  files = {{"one", collector}};
  deploy("d");
  EXPECT_EQ(cursor("one"), "2");
  EXPECT_TRUE(store.dags.at("one").paused);
  EXPECT_EQ(store.runs.at(run).dag, "one");
  files = {{"two", "renamed_from: one\n" + collector}};
  deploy("e");
  EXPECT_EQ(cursor("two"), "2");
  pass(1min);
  EXPECT_THAT(news(), IsEmpty());
}

TEST_F(Deploys, ANewDagUnderAnOldIdTakesNothingFromTheRenamedOne) {
  const std::string collector = "tasks: {fetch: {run: x, cursor: {initial: '0'}}}";
  put("one", collector);
  trigger("one");
  succeed("fetch", {{"cursor", "1"}});
  files.clear();
  put("two", "renamed_from: one\n" + collector);
  put("one", collector);
  EXPECT_EQ(cursor("one"), "0");
  EXPECT_EQ(cursor("two"), "1");
  EXPECT_FALSE(store.dags.at("one").paused);
}

TEST_F(Deploys, AFailureListsTheCommitsBetweenTheLastSuccessAndItsOwn) {
  files["etl"] = "tasks: {fetch: {run: x}}";
  deploy("good");
  trigger("etl");
  succeed("fetch");
  for (int number = 1; number <= 12; ++number) deploy(std::to_string(number));
  trigger("etl");
  deploy("later");
  fail("fetch");
  const IncidentDetails& trouble = last_alert().trouble;
  EXPECT_EQ(trouble.revision, "12");
  EXPECT_EQ(trouble.commit_count, 12);
  ASSERT_THAT(trouble.commits, SizeIs(10));
  EXPECT_EQ(trouble.commits.front(), (Commit{"12", "ann", "change 12"}));
}

TEST_F(Deploys, AFailureSaysWhenTheCommitIsTheSameOrTheHistoryWasRewritten) {
  files = {{"one", "tasks: {a: {run: x}}"}, {"other", "tasks: {a: {run: x}}"}};
  deploy("good");
  for (const char* dag : {"one", "other"}) {
    trigger(dag);
    succeed("a");
  }
  trigger("one");
  fail("a");
  EXPECT_THAT(last_alert().trouble.notes, Contains("The last success had the same commit."));
  commits.clear();
  deploy("forced");
  trigger("other");
  fail("a");
  EXPECT_THAT(last_alert().trouble.commits, IsEmpty());
  EXPECT_THAT(last_alert().trouble.notes, Contains(HasSubstr("had commit good, which is not among")));
}

class LikelyRenames : public Rig {
 protected:
  LikelyRenames() {
    put("other", "tasks: {a: {run: x}}");
    put("gems", kCollector);
    trigger("gems");
    succeed("fetch", {{"cursor", "2026"}});
  }

  void rename() {
    files.erase("gems");
    put("rubygems", kCollector);
  }

  [[nodiscard]] std::string cause_of_incident() const {
    for (const Incident& incident : engine->open_incidents()) {
      if (incident.dag == "rubygems") return incident.trouble.cause;
    }
    return "";
  }

  inline static const std::string kCollector =
      "schedule: '@hourly'\ntasks: {fetch: {run: x, cursor: {initial: '2020'}}}";
};

TEST_F(LikelyRenames, TheNewDagWaitsUntilItsFileSaysWhatItWas) {
  rename();
  restart();
  pass(3h);
  EXPECT_THAT(running(), IsEmpty());
  EXPECT_THAT(cause_of_incident(), HasSubstr("add 'renamed_from: gems' to its file, or resume it"));
  put("rubygems", "renamed_from: gems\n" + kCollector);
  EXPECT_EQ(cause_of_incident(), "");
  EXPECT_EQ(launch("fetch").cursor, "2026");
}

TEST_F(LikelyRenames, ResumingItByNameStartsItFromTheBeginningForGood) {
  rename();
  ASSERT_TRUE(engine->set_paused(std::nullopt, false, "ann", now));
  decide();
  EXPECT_TRUE(store.dags.at("rubygems").paused);
  set_paused("rubygems", false);
  restart();
  EXPECT_EQ(cause_of_incident(), "");
  pass(1h);
  EXPECT_EQ(launch("fetch").cursor, "2020");
}

TEST_F(LikelyRenames, ALaterRetirementDoesNotChangeTheAdvice) {
  put("npm", kCollector);
  pass(2h);
  rename();
  remove("npm");
  EXPECT_THAT(cause_of_incident(), HasSubstr("'renamed_from: gems'"));
}

TEST_F(LikelyRenames, ADeletionAndThenTheNewFileCountAsOneRename) {
  remove("gems");
  pass(5min);
  put("rubygems", kCollector);
  EXPECT_TRUE(store.dags.at("rubygems").paused);
}

TEST_F(LikelyRenames, ACopyAndThenTheDeletionCountAsOneRename) {
  put("rubygems", kCollector);
  pass(5min);
  EXPECT_FALSE(store.dags.at("rubygems").paused);
  remove("gems");
  EXPECT_TRUE(store.dags.at("rubygems").paused);
}

TEST_F(LikelyRenames, ANewDagWithOtherCursorsOrLongAfterIsLeftAlone) {
  files.erase("gems");
  put("npm", "tasks: {crawl: {run: x, cursor: {}}}");
  pass(2h);
  put("rubygems", kCollector);
  EXPECT_FALSE(store.dags.at("npm").paused);
  EXPECT_FALSE(store.dags.at("rubygems").paused);
}

TEST_F(LikelyRenames, AProperRenameBesideANewDagPausesNeither) {
  files = {{"rubygems", "renamed_from: gems\n" + kCollector}, {"npm", kCollector}};
  load();
  EXPECT_FALSE(store.dags.at("npm").paused);
  EXPECT_FALSE(store.dags.at("rubygems").paused);
}

}  // namespace
}  // namespace dagward::test
