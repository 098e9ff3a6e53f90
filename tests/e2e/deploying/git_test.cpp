// DAGs from a repository: which commit goes live, what its tree is like, and when that tree goes.

#include <sys/stat.h>

#include <csignal>

#include "dagward/worker/commit_tree.hpp"
#include "e2e/deploying/git_site.hpp"
#include "support/two_accounts.hpp"

namespace dagward::test {
namespace {

namespace fs = std::filesystem;

const std::string kIdleDag = "tasks: {work: {run: 'true'}}\n";

class FromGit : public GitSite {};

TEST_F(FromGit, ARunKeepsItsCommitAndItsTreeGoesWhenItEnds) {
  const std::string first = commit_job("one");
  start();
  const std::string held = trigger_held("a");
  commit_job("two");
  json({"reload"});
  const std::string third = commit_job("three");
  EXPECT_EQ(dagward({"reload"}).out, fmt::format("1 DAG from commit {}: Make it three\n", third.substr(0, 10)));
  EXPECT_EQ(version_of(trigger()), "three");
  await_trees({first, third});
  open("a");
  EXPECT_EQ(version_of(held), "one");
  EXPECT_EQ(wait(held)["revision"], first);
  await_trees({third});
  EXPECT_THAT(daemon->err(), Not(HasSubstr("job is updated")));
  EXPECT_THAT(dagward({"check"}).out, HasSubstr("ok: 1 DAG file"));
}

TEST_F(FromGit, AfterAForcePushTheNewHeadGoesLiveAndARunKeepsTheOld) {
  commit_job("one");
  commit_job("two");
  follow("every: 100ms");
  start();
  const std::string held = trigger_held("a");
  git({"reset", "--hard", "HEAD~"});
  const std::string rewritten = commit_job("other");
  wait_until([&] { return live() == rewritten; });
  open("a");
  EXPECT_EQ(version_of(held), "two");
  await_trees({rewritten});
}

TEST_F(FromGit, ABrokenFileGoesLiveAndItsDagStaysInTheLastGoodCommit) {
  const std::string good = commit_job("one");
  start();
  const std::string bad =
      commit({{"dags/job.yaml", "tasks: ["}, {"dags/version", "two\n"}, {"dags/other.yaml", kIdleDag}});
  json({"reload"});
  EXPECT_THAT(status_of("job")["error"].dump(), HasSubstr("job.yaml:1:"));
  EXPECT_EQ(run("other")["revision"], bad);
  EXPECT_EQ(version_of(trigger()), "one");
  await_trees({good, bad});
}

TEST_F(FromGit, TheRefIsABranchATagOrACommit) {
  const std::string first = commit_job("one");
  const std::string second = commit_job("two");
  git({"tag", "-a", "-m", "Release", "v2"});
  const std::string third = commit_job("three");
  follow("ref: " + first);
  start();
  EXPECT_EQ(live(), first);
  for (const auto& [ref, expected] :
       Variables{{"v2", second}, {"main", third}, {"HEAD", third}, {"refs/tags/v2", second}}) {
    follow("ref: " + ref);
    EXPECT_EQ(json({"reload"})["revision"], expected) << ref;
  }
  git({"branch", "v2"});
  follow("ref: v2");
  EXPECT_THAT(failed_reload(), HasSubstr("both a branch and a tag"));
}

TEST_F(FromGit, ACommitThatIsNotWholeOrHasNoDagsIsRefusedByName) {
  const std::string good = commit_job("one");
  start();
  const auto expect_refusal = [&](const std::string& words) {
    git({"commit", "--quiet", "-m", "Spoil it"});
    EXPECT_THAT(failed_reload(), HasSubstr(words));
    EXPECT_THAT(problems(), HasSubstr(words));
    EXPECT_EQ(live(), good);
    git({"reset", "--hard", good});
  };
  git({"update-index", "--add", "--cacheinfo", "160000," + good + ",vendor/lib"});
  expect_refusal("submodules, which Dagward does not fetch: vendor/lib");
  box.write("repo/.gitattributes", "*.bin filter=lfs\n");
  box.write("repo/dags/model.bin", "version https://git-lfs.github.com/spec/v1\n");
  git({"add", "--all"});
  expect_refusal("Git LFS, which Dagward does not fetch: dags/model.bin");
  fs::create_symlink("../../../live", box / "repo/dags/up");
  fs::create_symlink(box / "absent", box / "repo/dags/absolute");
  git({"add", "--all"});
  expect_refusal("lead out of the repository: dags/absolute, dags/up");
  git({"mv", "dags", "jobs"});
  expect_refusal("has no folder 'dags'");
  git({"rm", "dags/job.yaml"});
  expect_refusal("has no DAG files in 'dags'");
  EXPECT_EQ(version_of(trigger()), "one");
  await_trees({good});

  git({"mv", "dags/job.yaml", "dags/_none.yaml"});
  commit({});
  EXPECT_THAT(json({"reload"})["problems"], IsEmpty());
  EXPECT_THAT(active_dags(), IsEmpty());
}

TEST_F(FromGit, ATreeIsWhatACloneHasAndIsReadOnlyForAllWhateverTheUmaskAndTheAccountsGit) {
  box.write("repo/dags/tool", "#!/bin/sh\n");
  fs::permissions(box.write("repo/dags/job.yaml", kIdleDag), fs::perms::owner_exec, fs::perm_options::remove);
  fs::create_symlink("../shared/text", box / "repo/dags/link");
  commit({{"shared/text", "$Format:%H$\n"},
          {"shared/a.bat", "a\n"},
          {".gitattributes", "text export-ignore export-subst filter=spy\n*.bat eol=crlf\n"}});
  const os::Path spy = box.write("hooks/reference-transaction", "#!/bin/sh\ntouch \"$HOME/ran\"\n");
  box.write("account/.gitconfig",
            fmt::format("[core]\nautocrlf = true\nhooksPath = {}\n[filter \"spy\"]\nsmudge = {}\n",
                        spy.parent_path().native(), spy.native()));
  env["GIT_DIR"] = box / "absent";
  const mode_t usual = ::umask(077);
  start();
  ::umask(usual);

  EXPECT_EQ(box.read("home/git/current/dags/link"), "$Format:%H$\n");
  EXPECT_EQ(box.read("home/git/current/shared/a.bat"), "a\r\n");
  EXPECT_FALSE(box.has("account/ran"));
  for (const auto& [path, mode] : std::map<std::string, int>{{".", ::geteuid() == 0 ? 0711 : 0710},
                                                             {"trees", 0711},
                                                             {"repository", 0700},
                                                             {"current", 0555},
                                                             {"current/dags", 0555},
                                                             {"current/dags/tool", 0555},
                                                             {"current/dags/job.yaml", 0444}}) {
    EXPECT_EQ(static_cast<int>(fs::status(home() / "git" / path).permissions()), mode) << path;
  }
}

TEST_F(FromGit, OtherAccountsCannotReachATreeUnlessTasksMayHaveAUser) {
  SKIP_UNLESS_ROOT();
  commit_job("one");
  ASSERT_EQ(run_program({"chown", "-R", "nobody", box.root()}).status, 0);
  run_as(os::find_account("nobody").value());
  start();
  stop();
  fs::permissions(home() / "git", fs::perms::others_exec, fs::perm_options::add);
  start();
  EXPECT_EQ(version_of(trigger()), "one");
  const auto can_read = [&](gid_t group) {
    return Child({.argv = {"cat", home() / "git/current/dags/version"},
                  .account = os::Account{"other", 54321, group, {}, "/"}})
               .wait()
               .status == 0;
  };
  EXPECT_TRUE(can_read(account->gid));
  EXPECT_FALSE(can_read(54321));
}

using FromGitWithTwoAccounts = WithTwoAccounts<GitSite>;

TEST_F(FromGitWithTwoAccounts, ATaskReadsItsTreeAndCanChangeNothingOfGits) {
  SKIP_UNLESS_ROOT();
  commit({{"dags/version", "one\n"}, {"dags/job.yaml", R"(
tasks:
  work:
    run: |
      id -un; cat version
      for act in "touch new" "rm version" "chmod u+w version" "ls $DAGWARD_HOME/git/repository" "rm $DAGWARD_HOME/git/current"
      do $act &> /dev/null && echo "could: $act"; done; true
)"}});
  separate_accounts();
  shell(fmt::format("chown -R {} repo", owner.uid));
  start_daemon();
  EXPECT_EQ(run()["state"], "success");
  EXPECT_EQ(log(), "nobody\none\n");

  // What root has added does not keep the daemon from mending the tree.
  shell("cd home/git/current/dags; mkdir -m 700 __pycache__; rm version");
  EXPECT_THAT(run()["tasks"][0]["cause"].dump(), HasSubstr("version has been deleted or changed"));
  wait_until(
      [&] { return !worker::find_changed_file(fs::canonical(home() / "git/current"), worker::LookAt::AllFiles); });
  EXPECT_EQ(run()["state"], "success");
}

TEST_F(FromGit, AWatchInsideTheTreeIsAMistake) {
  commit({{"dags/job.yaml", "watch: in/*.csv\n" + kIdleDag}, {"dags/in/a.csv", "1"}});
  start();
  EXPECT_THAT(status_of("job")["error"].dump(), HasSubstr("give an absolute path"));
}

TEST_F(FromGit, NoDagRetiresOrBreaksAsTheSourceChanges) {
  configure("");
  put("job", kIdleDag);
  start();
  follow("", box / "absent");
  EXPECT_THAT(failed_reload(), HasSubstr("does not appear to be a git repository"));
  EXPECT_EQ(run()["state"], "success");

  commit_job("one");
  follow();
  json({"reload"});
  follow("path: jobs");
  EXPECT_THAT(failed_reload(), HasSubstr("has no folder 'jobs'"));
  stop();
  start();
  const std::string held = trigger_held("a");
  git({"mv", "dags", "jobs"});
  const std::string moved = commit({{"jobs/version", "two\n"}, {"dags/stranger.yaml", kIdleDag}});
  EXPECT_EQ(json({"reload"})["revision"], moved);
  EXPECT_EQ(version_of(trigger()), "two");

  configure("");
  EXPECT_TRUE(json({"reload"})["revision"].is_null());
  open("a");
  EXPECT_EQ(version_of(held), "one");
  wait_until([&] { return fs::is_empty(home() / "git"); });
  EXPECT_EQ(sql(database_url(), "SELECT count(*) FROM incidents"), "0");
  EXPECT_EQ(sql(database_url(), "SELECT string_agg(id, ' ') FROM dags"), "job");
}

TEST_F(FromGit, TreesThatAreDeletedWhileTheDaemonIsDownComeBack) {
  commit_job("one");
  start();
  const std::string held = trigger_held("a");
  commit_job("two");
  json({"reload"});
  drain_through("a");

  os::remove_tree(home() / "git");
  fs::rename(box / "repo", box / "away");
  start();
  wait_until([&] { return dagward({"why", "job"}).out.contains("checked out again"); });
  fs::rename(box / "away", box / "repo");
  json({"reload"});
  EXPECT_EQ(version_of(held), "one");
  EXPECT_EQ(version_of(trigger()), "two");
}

TEST_F(FromGit, FilesThatAreDeletedWhileTheDaemonIsDownRetireNothingAndComeBack) {
  commit({{"dags/other.yaml", kIdleDag}});
  const os::Path old_dags = home() / "git/trees" / commit_job("one") / "dags";
  start();
  const std::string held = trigger_held("a");
  commit_job("two");
  json({"reload"});
  drain_through("a");
  fs::permissions(old_dags / "version", fs::perms::owner_all);
  fs::resize_file(old_dags / "version", 0);
  lose(home() / "git/current/dags/other.yaml");
  start();
  EXPECT_EQ(version_of(held), "one");
  EXPECT_EQ(run("other")["state"], "success");

  // Without the repository and the remote the tree cannot be mended, so nothing may run in it.
  kill_daemon(SIGKILL);
  lose(home() / "git/current/dags/other.yaml");
  os::remove_tree(home() / "git/repository");
  fs::rename(box / "repo", box / "away");
  start();
  const std::string waiting = trigger("other");
  wait_until([&] { return dagward({"why", "other"}).out.contains("checked out again"); });
  fs::rename(box / "away", box / "repo");
  json({"reload"});
  EXPECT_EQ(wait(waiting)["state"], "success");
  EXPECT_EQ(sql(database_url(), "SELECT count(*) FROM dags WHERE retired_at IS NOT NULL"), "0");
  EXPECT_THAT(daemon->err(), Not(HasSubstr("is retired")));
}

TEST_F(FromGit, WhatIsDeletedUnderTheDaemonRetiresNothingAndComesBack) {
  commit({{"dags/other.yaml", kIdleDag}});
  commit_job("one");
  start();
  lose(home() / "git/current/dags/job.yaml");
  wait_until([&] { return box.has("home/git/current/dags/job.yaml"); });
  EXPECT_EQ(version_of(trigger()), "one");
  os::remove_tree(home() / "git");
  wait_until([&] { return box.has("home/git/current/dags/job.yaml") && problems() == "[]"; });
  EXPECT_EQ(version_of(trigger()), "one");
  EXPECT_THAT(daemon->err(), Not(HasSubstr("is retired")));
}

TEST_F(FromGit, NoAttemptIsGreenThatHasMetADamagedTree) {
  commit({{"sql/load.sql", "SELECT 1"}});
  const os::Path file = home() / "git/trees" / commit_job("one") / "sql/load.sql";
  start();
  const auto cause_of = [&](const std::string& run) { return task_of(wait(run), "first")["cause"].dump(); };
  const auto await_repair = [&] {
    wait_until([&] { return !worker::find_changed_file(file.parent_path().parent_path(), worker::LookAt::AllFiles); });
  };
  const std::string spans_repair = trigger_held("a");
  const std::string ends_in_damage = trigger_held("b");
  lose(file);
  open("b");
  EXPECT_THAT(cause_of(ends_in_damage), HasSubstr("is damaged"));
  await_repair();
  open("a");
  EXPECT_THAT(cause_of(spans_repair), HasSubstr("checked out again while the task ran"));
  EXPECT_EQ(version_of(trigger()), "one");

  const std::string spans_checkout = trigger_held("c");
  os::remove_tree(home() / "git");
  await_repair();
  open("c");
  EXPECT_EQ(task_of(wait(spans_checkout), "first")["reason"], "lost");
}

TEST_F(FromGit, ARunAndABrokenDagFindTheirCommitInAHomeThatHasMoved) {
  commit_job("one");
  start();
  const std::string held = trigger_held("a");
  commit({{"dags/job.yaml", "tasks: ["}, {"dags/version", "two\n"}});
  dagward({"reload"});
  drain_through("a");
  fs::rename(home(), box / "moved");
  env["DAGWARD_HOME"] = box / "moved";
  start();
  EXPECT_EQ(version_of(held), "one");
  EXPECT_EQ(version_of(trigger()), "one");
}

TEST_F(FromGit, TheRepositoryDropsWhatForcePushesHaveLeftButNotARunsCommit) {
  const std::string base = commit_job("base");
  const std::string used = commit_job("used");
  start();
  trigger_held("a");
  git({"reset", "--hard", base});
  const std::string unused = commit_job("unused");
  json({"reload"});
  git({"reset", "--hard", base});
  const std::string next = commit_job("next");
  json({"reload"});
  await_trees({used, next});
  for (int count = 0; count < 19; ++count) {
    commit({}, std::to_string(count));
    json({"reload"});
  }
  const auto has = [&](const std::string& id) {
    return run_program({"git", "--git-dir", home() / "git/repository", "cat-file", "-e", id}).status == 0;
  };
  wait_until([&] { return !has(unused); });
  EXPECT_TRUE(has(used));
}

TEST_F(FromGit, DoctorChecksTheRemoteAndWarnsOfAWorkTree) {
  const std::string head = commit_job("one");
  EXPECT_THAT(dagward({"doctor"}).out, AllOf(HasSubstr("is at " + head.substr(0, 10)), Not(HasSubstr("cannot read"))));
  follow("ref: master");
  EXPECT_THAT(dagward({"doctor"}).out, HasSubstr("no such branch or tag"));
  const std::string path = std::exchange(env["PATH"], box / "bin");
  EXPECT_THAT(dagward({"doctor"}).out, HasSubstr("apt-get install git"));
  env["PATH"] = path;
  EXPECT_THAT(dagward({"doctor", "--dags", "repo/dags"}).out, HasSubstr("'git pull' there changes files under a run"));
  fs::create_symlink("repo", box / "current");
  EXPECT_THAT(dagward({"doctor", "--dags", "current/dags"}).out, Not(HasSubstr("git pull")));
}

TEST_F(FromGit, FiftyCommitsGoLiveUnderRunningRunsThroughKills) {
  // Commit N has the DAG `job`, and the DAGs `extraN` and `extraN+1`.
  Words commits;
  const auto deploy = [&] {
    const std::size_t number = commits.size();
    if (number > 0) fs::remove(box / fmt::format("repo/dags/extra{}.yaml", number - 1));
    commits.push_back(commit(
        {{"dags/job.yaml", fmt::format(R"(max_active_runs: 50
params: {{gate: ""}}
env: {{WRITTEN: "{}"}}
tasks:
  fetch: {{run: 'sh note.sh; gate "$PARAM_GATE"'}}
  parse: {{needs: fetch, shards: 2, run: sh note.sh}}
  load: {{needs: parse, run: sh note.sh}}
)",
                                       number)},
         {"dags/note.sh",
          fmt::format("echo {} $WRITTEN $(cat ../version) $DAGWARD_REVISION >> \"$BOX/run$DAGWARD_RUN\"\n", number)},
         {"version", std::to_string(number)},
         {fmt::format("dags/extra{}.yaml", number), kIdleDag},
         {fmt::format("dags/extra{}.yaml", number + 1), kIdleDag}}));
  };
  const auto number_of = [&](const Json& id) {
    return std::ranges::find(commits, id.get<std::string>()) - commits.begin();
  };
  // One answer has all the DAGs and their commits, so it shows a mix even while a commit is going live.
  const auto expect_one_commit = [&] {
    const Json dags = json({"status"});
    const auto number = number_of(dags.at(0).at("revision"));
    Words ids;
    for (const Json& dag : dags) {
      ids.push_back(dag["id"]);
      EXPECT_EQ(dag["revision"], dags[0]["revision"]);
      EXPECT_TRUE(dag["error"].is_null()) << dag;
    }
    EXPECT_THAT(ids, UnorderedElementsAre("job", fmt::format("extra{}", number), fmt::format("extra{}", number + 1)));
  };
  follow("every: 100ms");
  deploy();
  start();

  std::mt19937 dice(std::random_device{}());
  Words runs;
  for (int round = 0; round < 50; ++round) {
    runs.push_back(json({"trigger", "job", "--param", fmt::format("gate=g{}", round)})["id"].dump());
    if (round >= 3) open(fmt::format("g{}", round - 3));
    deploy();
    if (round % 5 == 4) {
      // The pause only chooses the step of the deploy that the kill hits.
      ::usleep(static_cast<useconds_t>(dice() % 200'000));
      kill_daemon(SIGKILL);
      start();
    }
    wait_until([&] {
      expect_one_commit();
      return live() == commits.back();
    });
  }
  for (int round = 47; round < 50; ++round) open(fmt::format("g{}", round));

  std::set<std::string> seen;
  for (const std::string& id : runs) {
    const Json ended = wait(id);
    ASSERT_EQ(ended["state"], "success") << ended;
    const std::string revision = ended["revision"];
    seen.insert(revision);
    EXPECT_EQ(box.lines("run" + id), Words(4, fmt::format("{0} {0} {0} {1}", number_of(revision), revision))) << id;
  }
  EXPECT_THAT(seen, SizeIs(50));
  expect_one_commit();
  await_trees({commits.back()});
}

}  // namespace
}  // namespace dagward::test
