// The daemon lives, answers and alerts when it can have no more processes, threads or descriptors.

#include <unistd.h>

#include "dagward/os/socket.hpp"
#include "e2e/alerting.hpp"

namespace dagward::test {
namespace {

namespace fs = std::filesystem;

class Exhaustion : public Alerting {
 protected:
  /// In namespaces of its own, so that no other test's processes count against the limit, and `hooks.test` is loopback.
  /// Root has no limit on processes, so the daemon runs as another user.
  void start_limited(const std::string& limit) {
    for (const char* name : {"dagward", "dagward-worker"}) fs::copy(os::Path(BINARY_DIR) / name, box / "bin");
    box.write("hosts", "127.0.0.1 hooks.test\n");
    program = box.write("bin/limited", fmt::format(R"(#!/bin/sh
exec unshare --map-current-user --keep-caps --mount sh -c \
  'mount --bind "$BOX/hosts" /etc/hosts && exec prlimit {} dagward "$@"' sh "$@")",
                                                   limit));
    if (::geteuid() == 0) {
      account = os::find_account("nobody");
      ASSERT_EQ(run_program({"chown", "-R", "nobody", box.root()}).status, 0);
    }
    start();
    program = box / "bin/dagward";
  }

  /// A task that takes every process that is left, and holds them until `open("hog")`. It starts by itself, so
  /// that no command has reached the daemon or its database before.
  void put_hog() {
    box.write("dags/hog.py", R"(import os, threading, time
box = os.environ["BOX"]
threading.stack_size(64 * 1024)
def take_all():
    try:
        while True:
            threading.Thread(target=time.sleep, args=(600,), daemon=True).start()
    except RuntimeError:
        pass
while not os.path.exists(box + "/hog.open"):
    if not os.path.exists(box + "/hog.rests"):
        take_all()
        open(box + "/hog.full", "w").close()
    time.sleep(0.02)
)");
    put("hog", "schedule: every 1s\ntasks: {work: {run: [/usr/bin/python3, hog.py]}}");
  }

  [[nodiscard]] os::Fd connect() const { return os::connect_to(home() / "control.sock").value(); }
};

TEST_F(Exhaustion, WithNoProcessLeftAFailureIsToldAndCommandsAreAnswered) {
  std::string url = hook.url();
  url.replace(url.find("127.0.0.1"), 9, "hooks.test");
  configure(fmt::format("channels: {{hook: {{type: webhook, url: '{}'}}}}", url));
  put_hog();
  put_job("true");
  start_limited("--nproc=80");
  wait_until([&] { return box.has("hog.full"); });
  trigger();
  EXPECT_EQ(expect_alert("opened", "failed", "Resource temporarily unavailable")["dag"], "job");
  EXPECT_EQ(api::exchange(connect(), {"GET", "/healthz"}, 60s).status, 200);
  EXPECT_EQ(dagward({"alert", "test"}).status, 0);
  EXPECT_THAT(json({"runs", "job"}), SizeIs(1));

  const Receiver added;
  configure(fmt::format("channels: {{added: {{type: webhook, url: '{}'}}}}", added.url()));
  api::exchange(connect(), {"POST", "/api/v1/daemon/reload"}, 60s);
  wait_until([&] { return !added.accepted().empty(); });
  open("hog");
  EXPECT_EQ(wait("1")["state"], "success");
  EXPECT_EQ(run()["state"], "success");
}

TEST_F(Exhaustion, WithNoProcessLeftAChannelCanStillRunItsCommand) {
  configure("channels: {script: {type: command, run: 'cat | cat > $BOX/draft; mv $BOX/draft $BOX/alert'}}");
  put_hog();
  put_job("false");
  start_limited("--nproc=80");
  wait_until([&] { return box.has("hog.full"); });
  box.write("hog.rests", "");
  trigger();
  wait_until([&] { return box.has("alert"); });
  EXPECT_EQ(Json::parse(box.read("alert"))["dag"], "job");
  open("hog");
}

TEST_F(Exhaustion, ClientsCannotTakeTheDescriptorsThatTasksAndAlertsNeed) {
  put("job", "tasks: {first: {run: gate g}, next: {run: 'echo own failure; false', needs: first, shards: 3}}");
  start_limited("--nofile=160");
  trigger();
  reached("g");
  std::vector<os::Fd> clients;
  const std::string_view request = "GET /api/v1/events HTTP/1.1\r\n\r\n";
  for (int client = 0; client < 200; ++client)
    ASSERT_EQ(::write(clients.emplace_back(connect()).get(), request.data(), request.size()), std::ssize(request));
  const auto descriptors = [&] {
    return std::ranges::distance(fs::directory_iterator(os::proc_path(daemon->pid(), "fd")));
  };
  wait_until([&] { return descriptors() > 90; });
  open("g");
  expect_alert("opened", "failed", "own failure");
  clients.clear();
  EXPECT_EQ(dagward({"ping"}).status, 0);
}

TEST_F(Exhaustion, WhenWorkersTakeEveryDescriptorTheFailureIsTold) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "UBSan needs a descriptor to check the type of an exception";
#endif
  put("job", "tasks: {work: {run: [sleep, '600'], shards: 80}}");
  env["DAGWARD_WORKERS"] = "80";
  configure("channels: {script: {type: command, run: 'cat > $BOX/draft; mv $BOX/draft $BOX/alert'}}");
  start_limited("--nofile=100");
  const std::string id = trigger();
  wait_until([&] { return box.has("alert"); });
  EXPECT_THAT(box.read("alert"), HasSubstr("Too many open files"));
  json({"cancel", id});
  wait_until([&] { return dagward({"show", id, "--json"}).out.contains("cancelled"); });
}

}  // namespace
}  // namespace dagward::test
