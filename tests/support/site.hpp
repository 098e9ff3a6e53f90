#pragma once

#include "support/cgroups.hpp"
#include "support/postgres.hpp"
#include "support/process.hpp"
#include "support/sandbox.hpp"

namespace dagward::test {

using Words = std::vector<std::string>;

inline const std::string kProgram = BINARY_DIR "/dagward";

/// A home, a DAG folder and a real daemon, used as a person would use them.
///
/// Tasks find the test's own folder in `$BOX`. `gate NAME` notes the task's pid in `NAME.reached`, and holds the task
/// until the test calls `open(NAME)`.
class Site : public ::testing::Test {
 protected:
  Site();
  void TearDown() override;

  [[nodiscard]] os::Path home() const { return box / "home"; }
  /// Puts the file in place by a rename. A running daemon has read it when this returns.
  void put(const std::string& name, const std::string& yaml);
  /// Writes a DAG `job` with the one task `work`. `keys` are more keys for that task, in YAML's flow style.
  void put_job(const std::string& script, const std::string& keys = "");
  void configure(const std::string& yaml) const;

  /// Has the daemon run as this account from now on, from copies of the programs that it may execute.
  void run_as(const os::Account& owner);

  [[nodiscard]] Child spawn(Words arguments) const;
  /// Starts the daemon, and returns once it is ready. Unless the test has named a database, the home gets an embedded
  /// one.
  void start(Words arguments = {});
  Exited stop(Words arguments = {});
  Exited kill_daemon(int signal);
  /// Starts a server that the test controls, and makes the daemon use it from its next start.
  Postgres& use_external_database();

  Exited dagward(Words arguments) const { return spawn(std::move(arguments)).wait(); }
  /// Runs a command with `--json`, and returns its output. It throws unless the command exits with 0.
  Json json(Words arguments) const;
  std::string trigger(const std::string& dag = "job") const { return json({"trigger", dag})["id"].dump(); }
  [[nodiscard]] Json wait(const std::string& run) const { return dagward({"wait", run, "--json"}).json(); }
  Json run(const std::string& dag = "job") const { return wait(trigger(dag)); }
  /// Puts the job, runs it, and gives its task. It starts the daemon if need be.
  Json run_job(const std::string& script, const std::string& keys = "");
  [[nodiscard]] std::string log(const std::string& run = "1", const std::string& task = "work") const;
  [[nodiscard]] Json status_of(const std::string& dag) const;
  [[nodiscard]] Words active_dags() const;
  [[nodiscard]] std::string database_url() const { return json({"db", "url"})["url"]; }

  /// Waits until a task has reached the gate, and returns the pid of the task's shell.
  pid_t reached(const std::string& gate) const;
  void open(const std::string& gate) const { box.write(gate + ".open", ""); }
  [[nodiscard]] std::vector<os::Process> workers() const;

  OwnCgroup cgroup;  ///< With it go the cgroups that killed daemons have left.
  Sandbox box;
  Reaper reaper;
  Variables env;
  std::optional<os::Account> account;
  std::string program = kProgram;
  std::optional<Postgres> external;
  std::optional<Child> daemon;
};

/// Returns the run's task with this id.
Json task_of(const Json& run, const std::string& id);

/// Returns how many tasks ran at once at most, given a `+` line for each start and a `-` line for each end.
int greatest_overlap(const std::vector<std::string>& lines);

#define SKIP_UNLESS_ROOT() \
  if (::geteuid() != 0) GTEST_SKIP() << "this takes root"

}  // namespace dagward::test
