// Deploys by a symlink, whose targets are someone else's to keep or delete.

#include "support/site.hpp"

namespace dagward::test {
namespace {

namespace fs = std::filesystem;

class Trees : public Site {
 protected:
  Trees() { env["DAGWARD_DAGS"] = box / "current/dags"; }

  /// Writes a release in which each way to reach a file prints `name`.
  void write_release(const std::string& folder, const std::string& name) const {
    box.write(folder + "/dags/name", name + "\n");
    fs::permissions(box.write(folder + "/bin/name", "#!/bin/sh\necho " + name + "\n"), fs::perms::owner_all);
    box.write(folder + "/dags/etl.yaml", fmt::format(R"(
tasks:
  fetch: {{run: "gate fetch; cat name || true"}}
  ask: {{needs: fetch, approval: "Load?"}}
  beside: {{needs: ask, run: cat name}}
  above: {{needs: ask, workdir: ../bin, run: ./name}}
  absolute: {{needs: ask, workdir: {0}/bin, run: ./name}}
  program: {{needs: ask, run: [{0}/bin/name]}}
)",
                                                     (box / "current").native()));
  }

  void deploy(const std::string& name) {
    write_release(name, name);
    switch_to(name);
  }

  void switch_to(const std::string& name) {
    fs::create_symlink(name, box / "next");
    fs::rename(box / "next", box / "current");
    if (daemon) json({"reload"});
  }

  void wait_for_question(const std::string& run) const {
    wait_until([&] { return task_of(json({"show", run}), "ask")["state"] == "waiting"; });
  }

  Json approve(const std::string& run) const {
    wait_for_question(run);
    json({"approve", run, "ask"});
    return wait(run);
  }

  void expect_files_of(const std::string& run, const std::string& name) const {
    for (const char* task : {"beside", "above", "absolute", "program"}) EXPECT_EQ(log(run, task), name + "\n") << task;
  }
};

TEST_F(Trees, ARunStaysInTheTargetThatItBeganWithThroughAKillOfTheDaemon) {
  deploy("one");
  start();
  const std::string run = trigger("etl");
  reached("fetch");
  deploy("two");
  kill_daemon(SIGKILL);
  start();
  open("fetch");
  EXPECT_EQ(approve(run)["state"], "success");
  expect_files_of(run, "one");
  const std::string next = trigger("etl");
  EXPECT_EQ(approve(next)["revision"], nullptr);
  expect_files_of(next, "two");
}

TEST_F(Trees, ARunWhoseTreeIsDeletedFailsAndARetryTakesThePresentOne) {
  deploy("one");
  start();
  open("fetch");
  const std::string run = trigger("etl");
  wait_for_question(run);
  deploy("two");
  fs::remove_all(box / "one");
  const Json failed = task_of(approve(run), "program");
  EXPECT_EQ(failed["reason"], "start_error");
  EXPECT_THAT(failed["cause"].get<std::string>(), HasSubstr("one/dags, which has been deleted"));
  const Exited retried = dagward({"retry", run, "--wait"});
  EXPECT_EQ(retried.status, 0);
  EXPECT_THAT(retried.out, testing::ContainsRegex("retry in [^ ]*/two/dags, no longer in [^ ]*/one/dags"));
  expect_files_of(run, "two");
}

TEST_F(Trees, ABrokenFileGoesOnInTheLastReleaseInWhichItWasValid) {
  deploy("one");
  start();
  open("fetch");
  write_release("two", "two");
  box.write("two/dags/etl.yaml", "tasks: [");
  switch_to("two");
  const std::string run = trigger("etl");
  EXPECT_EQ(approve(run)["state"], "success");
  expect_files_of(run, "one");
}

TEST_F(Trees, ATaskIsNotGreenIfItsTreeWasDeletedWhileItRan) {
  deploy("one");
  start();
  const std::string run = trigger("etl");
  reached("fetch");
  deploy("two");
  fs::remove_all(box / "one");
  open("fetch");
  const Json fetch = task_of(wait(run), "fetch");
  EXPECT_EQ(fetch["attempts"][0]["exit_code"], 0);
  EXPECT_EQ(fetch["reason"], "lost");
  EXPECT_THAT(fetch["cause"].get<std::string>(), HasSubstr("has been deleted"));
}

TEST_F(Trees, ARunDoesNotGoOnInAnotherFolderThatHasTakenItsTreesPlace) {
  deploy("blue");
  start();
  open("fetch");
  const std::string run = trigger("etl");
  wait_for_question(run);
  write_release("draft", "other");
  fs::remove_all(box / "blue");
  fs::rename(box / "draft", box / "blue");
  EXPECT_THAT(task_of(approve(run), "beside")["cause"].get<std::string>(), HasSubstr("has been replaced"));
  EXPECT_THAT(dagward({"retry", run, "--wait"}).out, HasSubstr("with the files that are now in"));
  expect_files_of(run, "other");
}

}  // namespace
}  // namespace dagward::test
