// A real Docker engine stops, or is killed, under a task.

#include <unistd.h>

#include <csignal>

#include "e2e/containers/shared_budget.hpp"
#include "support/site.hpp"

namespace dagward::test {
namespace {

/// The engine has mount and network namespaces of its own, and starts again whenever it exits. The containerd of a
/// killed engine stays a zombie of the test, and its pid file would make the next engine wait for it.
constexpr const char* kEngine = R"(#!/bin/sh
mount -t tmpfs run /run && mount -t tmpfs opt /opt || exit
echo '{"deprecated-key-path": "/run/key.json"}' > /run/config.json
until [ -e "$BOX/end" ]; do
  rm -f /run/exec/containerd/containerd.pid
  dockerd -H "$DOCKER_HOST" --config-file /run/config.json --data-root /run/data --exec-root /run/exec "$@" \
    --pidfile "$BOX/engine.pid" --storage-driver vfs --bridge=none --iptables=false --ip6tables=false \
    --ip-forward=false --ip-masq=false
done
)";

/// It exits with 0 on SIGTERM, with its work not done.
constexpr const char* kPolite =
    "trap 'exit 0' TERM; touch /shared/$DAGWARD_RUN; until [ -e /shared/open ]; do sleep 0.05; done";

class Docker : public Site {
 protected:
  void SetUp() override {
    SKIP_UNLESS_ROOT();
    env["PATH"] = SOURCE_DIR "/build-docker/usr/bin:" SOURCE_DIR "/build-docker/usr/sbin:" + env["PATH"] + ":/usr/sbin";
    if (shell("command -v dockerd containerd").status != 0) GTEST_SKIP() << "this takes Debian's docker.io";
    env["DOCKER_HOST"] = "unix://" + (box / "docker.sock").string();
    env["HOME"] = box.root();
    configure(
        fmt::format("container_engine: docker\ncontainer_args: --network=none --stop-timeout=1 --volume={}:/shared\n",
                    (box / "shared").string()));
  }

  void TearDown() override {
    if (engine) {
      EXPECT_EQ(shell("docker ps --all --quiet").out, "");
      box.write("end", "");
      if (box.has("engine.pid")) ::kill(engine_pid(), SIGTERM);
      const Exited ended = engine->wait();
      if (HasFailure()) std::cout << ended.err;
    }
    Site::TearDown();
  }

  Exited shell(const std::string& script) const {
    return Child({.argv = {"sh", "-ec", script}, .env = env, .workdir = box.root()}).wait();
  }

  void start_engine(const Words& options = {}) {
    Words command{"unshare", "--mount", "--net", "--propagation=private", box.write("bin/engine", kEngine)};
    command.insert(command.end(), options.begin(), options.end());
    engine.emplace(os::Spawn{.argv = command, .env = env});
    wait_for_engine();
    const Exited made = shell(
        "mkdir -p shared root/bin; cp /bin/busybox root/bin/\n"
        "for name in sh sleep touch mkdir chmod env true dd head cat rm; do ln -s busybox root/bin/$name; done; tar -C "
        "root -c . | "
        "docker import - "
        "tools:1");
    ASSERT_EQ(made.status, 0) << made;
    std::filesystem::permissions(box / "docker.sock", std::filesystem::perms::all);
    start();
  }

  void wait_for_engine() const {
    wait_until([&] { return shell("docker ps").status == 0; });
  }

  [[nodiscard]] pid_t engine_pid() const { return std::stoi(box.read("engine.pid")); }

  void restart_engine(int signal) const {
    const pid_t pid = engine_pid();
    ::kill(pid, signal);
    wait_until([&] { return is_gone(pid); });
    wait_for_engine();
  }

  /// Returns its run, once a polite program waits in a container.
  std::string begin(bool as_list) {
    put("job", fmt::format("tasks: {{work: {{image: 'tools:1', run: {}}}}}",
                           (as_list ? Json{"sh", "-c", kPolite} : Json(kPolite)).dump()));
    const std::string run = trigger();
    // The engine records a start only after it has happened, and one that is killed in between says that none did.
    wait_until([&] { return box.has("shared/" + run) && !shell("docker ps --quiet").out.empty(); });
    return run;
  }

  std::optional<Child> engine;
};

TEST_F(Docker, AnEngineThatRestartsOrIsKilledLosesTheAttempt) {
  start_engine();
  for (const bool as_list : {true, false}) {
    for (const int signal : {SIGTERM, SIGKILL}) {
      const std::string run = begin(as_list);
      restart_engine(signal);
      EXPECT_EQ(wait(run)["tasks"][0]["reason"], "lost") << "as a list: " << as_list << ", signal " << signal;
    }
  }
}

TEST_F(Docker, AStopFromOutsideLosesTheAttempt) {
  start_engine();
  const std::string run = begin(true);
  shell("docker stop $(docker ps --quiet)");
  EXPECT_EQ(wait(run)["tasks"][0]["reason"], "lost");
}

TEST_F(Docker, AProgramThatEndsByItselfKeepsItsCode) {
  start_engine();
  put("job", R"(
defaults: {image: 'tools:1'}
tasks: {zero: {run: [sh, -c, exit 0]}, list: {run: [sh, -c, exit 255]}, text: {run: exit 255}}
)");
  const Json ended = run();
  EXPECT_EQ(task_of(ended, "zero")["state"], "success");
  for (const char* id : {"list", "text"}) EXPECT_EQ(task_of(ended, id)["reason"], "exit") << id;
}

TEST_F(Docker, WithLiveRestoreAContainerOutlivesARestart) {
  start_engine({"--live-restore"});
  const std::string run = begin(true);
  restart_engine(SIGTERM);
  box.write("shared/open", "");
  EXPECT_EQ(wait(run)["state"], "success");
}

TEST_F(Docker, AContainerIsTakenOverWhenItsWorkerDies) {
  start_engine();
  for (const bool as_list : {true, false}) {
    std::filesystem::remove(box / "shared/open");
    const std::string run = begin(as_list);
    for (const os::Process& worker : workers()) os::signal_process(worker, SIGKILL);
    wait_until([&] { return daemon->err().contains("run " + run + " of job: work: its output was cut off"); });
    box.write("shared/open", "");
    EXPECT_EQ(wait(run)["state"], "success") << wait(run);
  }
}

TEST_F(Docker, TheNextTaskCanUseWhatAContainersRootHasWritten) {
  run_as(os::find_account("nobody").value());
  std::filesystem::copy(SOURCE_DIR "/build-docker/usr/bin/docker", box / "bin");
  start_engine();
  put("job", R"yaml(tasks:
  make:
    image: tools:1
    run: cd $DAGWARD_RUN_DIR; echo a > plain; umask 077; echo b > private; mkdir folder; echo c > folder/file
  work:
    needs: make
    run: cd $DAGWARD_RUN_DIR; for file in plain private folder/file; do echo more >> $file; cat $file; done; touch folder/new)yaml");
  EXPECT_EQ(run()["state"], "success");
  EXPECT_EQ(log(), "a\nmore\nb\nmore\nc\nmore\n");
}

TEST_F(Docker, ATasksOwnProxyVariablesWinOverTheClientsConfiguration) {
  box.write(
      ".docker/config.json",
      R"({"proxies": {"default": {"noProxy": "theirs", "httpProxy": "http://theirs", "ftpProxy": "ftp://kept"}}})");
  start_engine();
  run_job("env", "image: 'tools:1', env: {NO_PROXY: own, http_proxy: 'http://user:word@own'}");
  EXPECT_THAT(log(), AllOf(HasSubstr("NO_PROXY=own\n"), HasSubstr("http_proxy=http://user:word@own\n"),
                           HasSubstr("FTP_PROXY=ftp://kept\n"), Not(HasSubstr("theirs"))));
}

using DockerBudget = SharedBudget<Docker>;

TEST_F(DockerBudget, TheLargestOfThreeContainersDiesAfterATakeOverAndTheCacheOfFilesDoesNotCount) {
  start_engine();
  expect_largest_container_to_die_after_a_take_over("tools:1");
}

TEST_F(DockerBudget, AProcessDiesIfItIsLargerThanTheContainers) {
  start_engine();
  expect_largest_to_die_beside_a_process("tools:1", 100, 70);
}

TEST_F(Docker, DoctorStartsAContainer) {
  put_job("true", "image: 'tools:1'");
  start_engine();
  EXPECT_THAT(dagward({"doctor"}).out, HasSubstr("docker has started a container"));
  configure("container_engine: docker\ncontainer_args: --network=absent");
  json({"reload"});
  EXPECT_THAT(dagward({"doctor"}).out, AllOf(HasSubstr("no container of tools:1 starts"), HasSubstr("absent")));
}

}  // namespace
}  // namespace dagward::test
