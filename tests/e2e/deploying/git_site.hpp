#pragma once

#include <set>

#include "support/site.hpp"

namespace dagward::test {

/// A site whose DAGs come from the folder `dags` of a repository beside it.
class GitSite : public Site {
 protected:
  GitSite() {
    env["HOME"] = box / "account";
    std::filesystem::create_directory(box / "repo");
    git({"init", "--quiet", "--initial-branch=main"});
    follow();
  }

  /// Runs git in the repository, and returns its output's first line.
  std::string git(Words arguments) const {
    arguments.insert(arguments.begin(),
                     {"git", "-C", box / "repo", "-c", "user.name=Tester", "-c", "user.email=tester@example.com"});
    const Exited result = run_program(std::move(arguments));
    if (result.status != 0) throw std::runtime_error("git failed: " + result.err);
    return result.out.substr(0, result.out.find('\n'));
  }

  /// `keys` are more keys under `git`, in flow style. Unless they have `every`, only a reload fetches.
  void follow(const std::string& keys = "", const std::string& url = "") const {
    configure(fmt::format("secrets_dir: ../secrets\ngit: {{url: '{}', {}{}{}}}",
                          url.empty() ? (box / "repo").native() : url, keys.contains("path") ? "" : "path: dags, ",
                          keys.contains("every") ? "" : "every: 1h, ", keys));
  }

  std::string commit(const Variables& files, const std::string& subject = "Change") const {
    for (const auto& [path, text] : files) box.write("repo/" + path, text);
    git({"add", "--all"});
    git({"commit", "--quiet", "--allow-empty", "-m", subject});
    return git({"rev-parse", "HEAD"});
  }

  /// Commits the DAG `job`, which prints `version` twice. With the param `gate`, it waits there in between.
  std::string commit_job(const std::string& version) const {
    return commit({{"dags/job.yaml", R"(params: {gate: ""}
max_active_runs: 5
tasks:
  first: {run: 'cat version; [ -z "$PARAM_GATE" ] || gate "$PARAM_GATE"'}
  work: {needs: first, run: cat version}
)"},
                   {"dags/version", version + "\n"}},
                  "Make it " + version);
  }

  /// Starts a run of `job`, and returns once it waits at the gate.
  std::string trigger_held(const std::string& gate) const {
    std::string id = json({"trigger", "job", "--param", "gate=" + gate})["id"].dump();
    reached(gate);
    return id;
  }

  /// Stops the daemon once the task at the gate has ended, and before its run goes on.
  void drain_through(const std::string& gate) {
    const Child drain = spawn({"stop", "--drain"});
    wait_until([&] { return daemon->err().contains("stopping once"); });
    open(gate);
    drain.wait();
    std::exchange(daemon, std::nullopt)->wait();
  }

  static void lose(const os::Path& file) {
    std::filesystem::permissions(file.parent_path(), std::filesystem::perms::owner_all);
    std::filesystem::remove(file);
  }

  /// Waits for the run, and returns the version that its last task has seen.
  [[nodiscard]] std::string version_of(const std::string& id) const {
    const Json ended = wait(id);
    EXPECT_EQ(ended["state"], "success") << ended;
    const std::string text = log(id);
    return text.substr(0, text.find('\n'));
  }

  [[nodiscard]] Json live() const { return json({"ping"})["revision"]; }
  [[nodiscard]] std::string problems() const { return json({"ping"})["problems"].dump(); }

  /// Returns what a reload says as it fails.
  [[nodiscard]] std::string failed_reload() const {
    const Exited result = dagward({"reload"});
    EXPECT_EQ(result.status, 1) << result;
    return result.err;
  }

  void await_trees(const std::set<std::string>& commits) const {
    wait_until([&] {
      std::set<std::string> names;
      std::error_code absent;
      for (const auto& entry : std::filesystem::directory_iterator(home() / "git/trees", absent))
        names.insert(entry.path().stem());
      return names == commits;
    });
  }
};

}  // namespace dagward::test
