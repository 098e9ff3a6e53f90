#include "support/rig.hpp"

namespace dagward::test {
namespace {

/// Which deploy a called run has, and a run that has not started.
class KeptDeploys : public Rig {
 protected:
  KeptDeploys() {
    files = {{"parent", "tasks: {fetch: {run: x}, call: {dag: middle, needs: fetch}}"},
             {"middle", "tasks: {call: {dag: child}}"},
             {"child", child_that_runs("old")}};
    deploy("a");
  }

  static std::string child_that_runs(const std::string& script) {
    return fmt::format("tasks: {{load: {{run: {}, cursor: {{initial: 0}}}}}}", script);
  }

  /// Returns the commit and the command of the running task, as in `a old`.
  [[nodiscard]] std::string version_of(const std::string& task) const {
    return launch(task).tree.revision + " " + launch(task).dag->tasks[launch(task).spec].script;
  }
};

TEST_F(KeptDeploys, EveryCalleeHasTheCallersDeployThroughARestartAndARetryTakesThePresentOne) {
  const RunId run = trigger("parent");
  files["child"] = child_that_runs("new");
  deploy("b");
  restart();
  succeed("fetch");
  EXPECT_EQ(version_of("load"), "a old");
  EXPECT_THAT(store.runs.at(launch("load").key.run).callees, IsEmpty());
  EXPECT_THAT(engine->revisions_in_use(), ElementsAre("a", "b"));
  fail("load");
  retry(run).value();
  EXPECT_EQ(version_of("load"), "b new");
  EXPECT_THAT(engine->revisions_in_use(), ElementsAre("b"));
}

TEST_F(KeptDeploys, ACalleeThatIsRetiredOrBrokenMeanwhileRunsAsItWas) {
  const RunId run = trigger("parent");
  files.erase("middle");
  files["child"] = "tasks: []";
  deploy("b");
  succeed("fetch");
  EXPECT_EQ(version_of("load"), "a old");
  succeed("load");
  EXPECT_EQ(state(run), RunState::Success);
}

TEST_F(KeptDeploys, ACalleeThatIsRenamedMeanwhileMovesItsOwnCursorsEvenIfItsIdIsTaken) {
  trigger("parent");
  files["kid"] = "renamed_from: child\n" + child_that_runs("new");
  files.erase("child");
  deploy("b");
  files["child"] = child_that_runs("other");
  deploy("c");
  restart();
  succeed("fetch");
  EXPECT_EQ(version_of("load"), "a old");
  succeed("load", {{"cursor", "5"}});
  EXPECT_EQ(cursor("kid"), "5");
  EXPECT_EQ(cursor("child"), "0");
}

TEST_F(KeptDeploys, ACalleeWhoseCursorsHaveOtherShardsByNowDoesNotReadThem) {
  files["child"] = "tasks: {load: {run: x, shards: 1, cursor: {}}}";
  deploy("b");
  trigger("parent");
  files["child"] = "tasks: {load: {run: x, shards: 2, cursor: {}}}";
  deploy("c");
  trigger("child");
  succeed("load[0]", {{"cursor", "5"}});
  succeed("load[1]", {{"cursor", "5"}});
  succeed("fetch");
  EXPECT_THAT(launch("load[0]").refusal, HasSubstr("is now for 2 shards"));
}

TEST_F(KeptDeploys, ACallFailsIfItsDeployHasNoValidCallee) {
  files["middle"] = "tasks: []";
  deploy("b");
  const RunId in_two_commits = trigger("parent");
  succeed("fetch");
  EXPECT_THAT(task(in_two_commits, "call").cause, HasSubstr("has commit b and middle would have commit a"));
  files.erase("middle");
  deploy("c");
  const RunId too_early = trigger("parent");
  files["middle"] = "tasks: {call: {dag: child}}";
  deploy("d");
  succeed("fetch");
  EXPECT_THAT(task(too_early, "call").cause, HasSubstr("had no valid file when this run began"));
}

TEST_F(KeptDeploys, AChildIsNotRetriedInAnotherDeployThanItsRunningCaller) {
  files["parent"] = "tasks: {beside: {run: x}, call: {dag: child}}";
  deploy("b");
  const RunId child = task(trigger("parent"), "call").child.value();
  fail("load");
  deploy("c");
  EXPECT_THAT(retry(child).error().message, HasSubstr("the files of an earlier deploy"));
  succeed("beside");
  retry(child).value();
  EXPECT_EQ(version_of("load"), "c old");
}

TEST_F(KeptDeploys, AQueuedChildKeepsItsDeployAndAnyOtherQueuedRunTakesThePresentOne) {
  trigger("child");
  trigger("child");
  trigger("middle");
  files["child"] = child_that_runs("new");
  deploy("b");
  succeed("load");
  EXPECT_EQ(version_of("load"), "b new");
  succeed("load");
  EXPECT_EQ(version_of("load"), "a old");
}

TEST_F(KeptDeploys, AQueuedRunThatDoesNotFitThePresentFileKeepsItsTreeToo) {
  trigger("child");
  trigger("child");
  files["child"] = "params: {required: }\n" + child_that_runs("new");
  deploy("b");
  succeed("load");
  EXPECT_EQ(version_of("load"), "a old");
}

TEST_F(KeptDeploys, AMarkTakesThePresentFileWithThePresentTree) {
  files["etl"] = "tasks: {check: {run: x}, load: {run: old, needs: check}}";
  deploy("b");
  const RunId run = trigger("etl");
  fail("check");
  files["etl"] = "tasks: {check: {run: x}, load: {run: new, needs: check}}";
  deploy("c");
  mark(run, "check").value();
  EXPECT_EQ(version_of("load"), "c new");
}

TEST_F(KeptDeploys, ARunOfADagThatACommitHasRemovedIsNotRetried) {
  const RunId run = trigger("child");
  fail("load");
  files.erase("child");
  deploy("b");
  EXPECT_THAT(retry(run).error().message, HasSubstr("bring its file back"));
}

TEST_F(KeptDeploys, WhyListsTheCommitsSinceTheLastSuccess) {
  trigger("child");
  succeed("load");
  deploy("b");
  deploy("c");
  const RunId run = trigger("child");
  fail("load");
  const auto lists_them = HasSubstr("The commits since the last success:\n  c change c (ann)\n  b change b (ann)");
  EXPECT_THAT(why("child"), lists_them);
  EXPECT_THAT(engine->explain_commits(store.runs.at(run)).value().text, lists_them);
  pass(1s);
  trigger("child");
  succeed("load");
  EXPECT_EQ(engine->explain_commits(store.runs.at(run)).value().text, "It has commit c.");
}

TEST_F(KeptDeploys, WhyExplainsThePauseOfADagThatLooksRenamed) {
  trigger("child");
  succeed("load", {{"cursor", "5"}});
  files["kid"] = files.at("child");
  files.erase("child");
  deploy("b");
  EXPECT_THAT(why("kid"), HasSubstr("kid was paused by Dagward, since it appeared just as child retired"));
}

}  // namespace
}  // namespace dagward::test
