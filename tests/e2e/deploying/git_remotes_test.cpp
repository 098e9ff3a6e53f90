// Remotes that fail or ask for credentials, and fetches that are cut off.

#include <atomic>
#include <csignal>

#include "dagward/model/text.hpp"
#include "e2e/deploying/git_site.hpp"
#include "support/mounts.hpp"
#include "support/receiver.hpp"

namespace dagward::test {
namespace {

namespace fs = std::filesystem;

const std::string kToken = "s3cret-t0ken-0123456789";

std::vector<os::Process> processes_of_git() {
  std::vector<os::Process> found = descendants();
  std::erase_if(found, [](const os::Process& each) { return !each.name.starts_with("git"); });
  return found;
}

class GitRemotes : public GitSite {
 protected:
  /// Serves the repository as a forge does, to whoever has `USER:PASSWORD`.
  void demand(const std::string& credentials) {
    const std::string header = "Basic " + run_program({"base64", "-w0", box.write("credentials", credentials)}).out;
    server.set_judge([this, header](const api::Request& request) -> api::Response {
      for (const os::Process& each : descendants())
        has_seen_token = has_seen_token || os::read_proc_file(each.pid, "cmdline", kMiB).value_or("").contains(kToken);
      if (request.header("authorization") != header)
        return {.status = 401, .headers = {{"www-authenticate", "Basic realm=\"git\""}}};
      const std::size_t query = request.target.find('?');
      const std::string answer =
          run_program({"sh", "-c", "git http-backend < \"$0\"", box.write("request", request.body)},
                      {{"GIT_PROJECT_ROOT", box.root()},
                       {"GIT_HTTP_EXPORT_ALL", "1"},
                       {"GIT_PROTOCOL", std::string(request.header("git-protocol"))},
                       {"REQUEST_METHOD", request.method},
                       {"PATH_INFO", std::string(request.path())},
                       {"QUERY_STRING", query == std::string::npos ? "" : request.target.substr(query + 1)},
                       {"CONTENT_TYPE", std::string(request.header("content-type"))}})
              .out;
      return {.body = answer.substr(answer.find("\r\n\r\n") + 4),
              .type = request.method == "GET" ? "application/x-git-upload-pack-advertisement"
                                              : "application/x-git-upload-pack-result"};
    });
  }

  [[nodiscard]] std::string url_with(const std::string& credentials) const {
    return server.url("/repo").insert(std::string_view("http://").size(), credentials + "@");
  }

  void await_git_incidents(std::size_t count) const {
    wait_until([&] { return json({"incidents"}).size() == count; });
  }

  std::atomic<bool> has_seen_token = false;
  Receiver server;
};

TEST_F(GitRemotes, WithTheRemoteAwayTheLastCommitGoesOnThroughARestartAndAnIncidentComesAndGoes) {
  commit_job("one");
  follow("every: 100ms");
  start();
  fs::rename(box / "repo", box / "away");
  EXPECT_THAT(failed_reload(), HasSubstr("cannot fetch main from"));
  EXPECT_THAT(dagward({"status"}).out, HasSubstr("cannot fetch main from"));
  await_git_incidents(1);
  kill_daemon(SIGKILL);
  start();
  EXPECT_EQ(version_of(trigger()), "one");
  const Json incident = json({"incidents"}).at(0);
  EXPECT_EQ(std::pair(incident["id"], incident["kind"]), std::pair(Json(1), Json("broken")));
  fs::rename(box / "away", box / "repo");
  await_git_incidents(0);
  EXPECT_EQ(problems(), "[]");
}

TEST_F(GitRemotes, ADeletedBranchIsAProblemAtOnceButNoIncidentYet) {
  commit_job("one");
  start();
  git({"branch", "--move", "trunk"});
  EXPECT_THAT(failed_reload(), HasSubstr("no such branch or tag"));
  EXPECT_EQ(version_of(trigger()), "one");
  EXPECT_THAT(json({"incidents"}), IsEmpty());
  EXPECT_THAT(dagward({"doctor"}).out, HasSubstr("no such branch or tag"));
}

TEST_F(GitRemotes, WithNoCommitYetTheDaemonStartsAndSaysWhy) {
  follow("every: 100ms");
  start();
  EXPECT_THAT(dagward({"status"}).out, AllOf(HasSubstr("no commit is live yet"), HasSubstr("no such branch")));
  EXPECT_THAT(failed_reload(), HasSubstr("no such branch"));
  const std::string first = commit_job("one");
  wait_until([&] { return live() == first; });
  await_git_incidents(0);
}

TEST_F(GitRemotes, ARemoteThatHangsHoldsUpNothingAndLeavesNoProcess) {
  const Listener silent = listen_on_loopback();
  const std::string url = fmt::format("http://127.0.0.1:{}/repo", silent.port);
  commit_job("one");
  start();
  follow("timeout: 1s", url);
  EXPECT_THAT(failed_reload(), HasSubstr("no answer came for 1s"));
  wait_until([] { return processes_of_git().empty(); });
  stop();

  follow("timeout: 1h", url);
  for (const int signal : {SIGKILL, SIGTERM}) {
    start();
    wait_until([] { return processes_of_git().size() > 1; });
    EXPECT_EQ(version_of(trigger()), "one");
    kill_daemon(signal);
    wait_until([] { return processes_of_git().empty(); });
  }
  start();
  const std::string next = commit_job("two");
  follow();
  EXPECT_EQ(json({"reload"})["revision"], next);
}

TEST_F(GitRemotes, AKillInTheMiddleOfAFetchOrACheckoutLeavesNothingInTheWay) {
  const std::string first = commit_job("one");
  // This git does its work, leaves what one that is killed just before its end does, and waits for the kill.
  box.write("bin/git", R"(#!/bin/sh
PATH=/usr/bin:/bin
git "$@" || exit
box=$(dirname "$0")/..
case " $* " in *" $(cat "$box/step") "*)
  touch "$box/home/git/repository/refs/dagward/fetched.lock" "$box/home/git/repository/objects/pack/tmp_pack_1" "$box/hung"
  sleep 600
esac
)");
  box.write("step", "none");
  start();
  stop();
  commit_job("two");
  for (const char* step : {"fetch", "read-tree"}) {
    box.write("step", step);
    start();
    wait_until([&] { return fs::remove(box / "hung"); });
    EXPECT_EQ(live(), first);
    kill_daemon(SIGKILL);
  }
  box.write("step", "none");
  const std::string third = commit_job("three");
  start();
  EXPECT_EQ(json({"reload"})["revision"], third);
  await_trees({third});
  EXPECT_FALSE(box.has("home/git/repository/objects/pack/tmp_pack_1"));
}

TEST_F(GitRemotes, ADamagedRepositoryIsFetchedAnew) {
  commit_job("one");
  follow("every: 100ms");
  start();
  for (const auto& file : fs::directory_iterator(home() / "git/repository/objects/pack")) {
    fs::permissions(file, fs::perms::owner_all);
    fs::resize_file(file, 20);
  }
  const std::string next = commit_job("two");
  wait_until([&] { return live() == next; });
}

TEST_F(GitRemotes, AFullDiskLeavesTheLastCommitRunning) {
  const MountArea area(box.root());
  if (!area.is_ready()) GTEST_SKIP() << "this takes the right to mount";
  fs::create_directory(home() / "git");
  ASSERT_EQ(::mount("small", (home() / "git").c_str(), "tmpfs", 0, "size=1m"), 0);
  const std::string first = commit_job("one");
  start();
  // One letter over and over takes no room until it is checked out, and noise is too much for the fetch.
  std::string noise(2 * kMiB, 'a');
  commit({{"data", noise}});
  EXPECT_THAT(failed_reload(), HasSubstr("is not put live"));
  std::ranges::generate(noise, [dice = std::mt19937()]() mutable { return static_cast<char>(dice()); });
  const std::string last = commit({{"data", noise}});
  EXPECT_THAT(failed_reload(), HasSubstr("No space left"));
  EXPECT_EQ(version_of(trigger()), "one");
  await_trees({first});
  EXPECT_GT(os::disk_space(home() / "git").free, 500 * kKiB);
  ASSERT_EQ(::mount("small", (home() / "git").c_str(), "tmpfs", MS_REMOUNT, "size=20m"), 0);
  EXPECT_EQ(json({"reload"})["revision"], last);
  stop();
}

TEST_F(GitRemotes, HttpCredentialsComeFromASecretTheUrlOrTheAccountAndShowNowhere) {
  commit({{"dags/job.yaml", "tasks: {work: {run: env}}"}});
  demand("x-access-token:" + kToken);
  box.write("account/.gitconfig", "[credential]\nhelper = store\n");
  env["GIT_ASKPASS"] = box.write("bin/ask", "#!/bin/sh\ntouch \"$HOME/asked\"\n");
  follow("", server.url("/repo"));
  start();
  std::string shown = failed_reload();
  EXPECT_THAT(shown, HasSubstr("terminal prompts disabled"));
  EXPECT_FALSE(box.has("account/asked"));

  const auto expect_fetch = [&](const std::string& keys, const std::string& url) {
    const std::string head = commit({});
    follow(keys, url);
    EXPECT_EQ(json({"reload"})["revision"], head);
    shown += dagward({"doctor"}).out + json({"ping"}).dump();
  };
  follow("secret: ghp_pasted0123", server.url("/repo"));
  EXPECT_THAT(failed_reload(), AllOf(HasSubstr("is missing"), Not(HasSubstr("pasted"))));
  box.write("secrets/TOKEN", kToken + "\r\n");
  expect_fetch("secret: TOKEN", server.url("/repo"));
  demand("me:" + kToken);
  shown += failed_reload() + dagward({"doctor"}).out + dagward({"status"}).out;
  EXPECT_THAT(shown, HasSubstr("Authentication failed"));
  expect_fetch("secret: TOKEN", url_with("me"));
  expect_fetch("", url_with("me:${TOKEN}"));
  box.write("secrets/PAIR", "me:" + kToken);
  expect_fetch("secret: PAIR", server.url("/repo"));
  EXPECT_THAT(box.read("account/.git-credentials"), IsEmpty());
  box.write("account/.git-credentials", url_with("me:" + kToken) + "\n");
  expect_fetch("", server.url("/repo"));
  fs::remove(box / "account/.gitconfig");
  demand(kToken + ":");
  expect_fetch("", url_with("${TOKEN}"));

  shown += log(run()["id"].dump()) + daemon->err() + json({"incidents", "--all"}).dump();
  EXPECT_THAT(shown, Not(HasSubstr(kToken)));
  EXPECT_FALSE(has_seen_token);
  EXPECT_EQ(run_program({"grep", "-r", kToken, home() / "git"}).status, 1);
}

TEST_F(GitRemotes, AnSshKeyFromASecretReachesSshThoughItWasSavedOnWindows) {
  const std::string head = commit_job("one");
  ASSERT_EQ(run_program({"ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", box / "key"}).status, 0);
  box.write("secrets/KEY", fmt::format("{}", fmt::join(box.lines("key"), "\r\n")));
  // OpenSSH itself reads the key, with no inherited descriptor, and this stands in for the server.
  box.write("bin/ssh", R"(#!/bin/bash
while [ "$1" != -i ]; do shift || exit; done
ssh-keygen -y -f "$2" 3<&- > "$BOX/offered" && exec sh -c "${!#}"
)");
  follow("secret: KEY", "git@localhost:" + (box / "repo").native());
  start();
  EXPECT_EQ(live(), head) << problems();
  EXPECT_EQ(box.read("offered"), box.read("key.pub"));
  box.write("secrets/KEY", kToken);
  EXPECT_THAT(failed_reload(), HasSubstr("must be a private key"));
  ASSERT_EQ(run_program({"ssh-keygen", "-q", "-p", "-P", "", "-N", "a phrase", "-f", box / "key"}).status, 0);
  box.write("secrets/KEY", box.read("key"));
  EXPECT_THAT(failed_reload(), HasSubstr("has a passphrase"));
}

}  // namespace
}  // namespace dagward::test
