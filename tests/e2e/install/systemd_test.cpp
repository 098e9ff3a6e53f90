// The daemon's side of systemd's notify protocol.

#include <poll.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <csignal>

#include "dagward/model/text.hpp"
#include "support/site.hpp"

namespace dagward::test {
namespace {

/// Listens where systemd would, at a path or at an abstract `@name`.
class NotifySocket {
 public:
  explicit NotifySocket(const std::string& name) {
    sockaddr_un address{.sun_family = AF_UNIX};
    const std::size_t size = offsetof(sockaddr_un, sun_path) + name.copy(address.sun_path, sizeof address.sun_path);
    if (name.starts_with('@')) address.sun_path[0] = '\0';
    os::checked(::bind(socket_.get(), reinterpret_cast<const sockaddr*>(&address), static_cast<socklen_t>(size)),
                "cannot bind");
    reader_ = std::jthread([this] {
      std::array<pollfd, 2> waits{{{socket_.get(), POLLIN, 0}, {closing_.fd(), POLLIN, 0}}};
      while (::poll(waits.data(), waits.size(), -1) > 0 && waits[1].revents == 0) heard();
    });
  }
  ~NotifySocket() { closing_.raise(); }

  /// Every line so far.
  Words heard() {
    const std::scoped_lock lock(mutex_);
    std::array<char, 4096> message{};
    for (ssize_t size = 0; (size = ::recv(socket_.get(), message.data(), message.size(), 0)) > 0;) {
      for (const auto line : split_words({message.data(), static_cast<std::size_t>(size)})) lines_.emplace_back(line);
    }
    return lines_;
  }

  std::int64_t count(std::string_view start) {
    return std::ranges::count_if(heard(), [&](const std::string& line) { return line.starts_with(start); });
  }

  void await_more(std::string_view start, std::int64_t more) {
    const std::int64_t wanted = count(start) + more;
    wait_until([&] { return count(start) >= wanted; });
  }

  Words states() {
    Words lines = heard();
    std::erase_if(lines,
                  [](const std::string& line) { return line.starts_with("WATCHDOG") || line.contains("_USEC="); });
    return lines;
  }

 private:
  os::Fd socket_{::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
  os::Wakeup closing_;
  std::mutex mutex_;
  Words lines_;
  std::jthread reader_;
};

class Systemd : public Site {
 protected:
  Systemd() {
    env["NOTIFY_SOCKET"] = box / "notify";
    env["WATCHDOG_USEC"] = "40000";
  }

  void start_a_task() {
    put_job("gate g");
    start();
    trigger();
    reached("g");
  }

  NotifySocket systemd{box / "notify"};
};

TEST_F(Systemd, HearsOfEachChangeOfStateOnceAndInOrder) {
  copy_cluster(home() / "postgres");
  daemon = spawn({"serve"});
  wait_until([&] { return systemd.count("READY=1") == 1; });
  EXPECT_EQ(dagward({"ping"}).status, 0);
  for (const char* yaml : {"workers: 3", "workers: many"}) {
    configure(yaml);
    const std::int64_t before = systemd.count("READY=1");
    daemon->signal(SIGHUP);
    wait_until([&] { return systemd.count("READY=1") > before; });
    EXPECT_EQ(json({"ping"})["workers"], 3);
  }
  EXPECT_EQ(kill_daemon(SIGTERM).status, 0);
  EXPECT_THAT(systemd.states(),
              ElementsAre("READY=1", "RELOADING=1", "READY=1", "RELOADING=1", "READY=1", "STOPPING=1"));
  EXPECT_EQ(systemd.count("MONOTONIC_USEC="), 2);
}

TEST_F(Systemd, ADaemonThatCannotStartIsNeverReady) {
  EXPECT_EQ(dagward({"serve", "--database", "sslmode=sometimes host=" + box.root().string()}).status, 1);
  EXPECT_THAT(systemd.states(), ElementsAre("STOPPING=1"));
}

TEST_F(Systemd, ADaemonThatWaitsForItsDatabaseHoldsUpNoBootAndIsWatched) {
  Postgres& server = use_external_database();
  server.stop();
  daemon = spawn({"serve"});
  wait_until([&] { return systemd.count("READY=1") == 1; });
  EXPECT_EQ(systemd.count("STATUS=waiting"), 1);
  systemd.await_more("WATCHDOG=1", 3);
  server.start();
  wait_until([&] { return systemd.states().back() == "STATUS="; });
  EXPECT_EQ(systemd.count("READY=1"), 1);
}

TEST_F(Systemd, ASlowDatabaseGetsTheDaemonKilledNeitherAtTheStartNorLater) {
  const Postgres& server = use_external_database();
  put_job("true");
  server.signal_all(SIGSTOP);
  daemon = spawn({"serve"});
  systemd.await_more("EXTEND_TIMEOUT_USEC=", 3);
  daemon->signal(SIGHUP);
  systemd.await_more("WATCHDOG=1", 3);
  EXPECT_THAT(systemd.states(), IsEmpty());
  server.signal_all(SIGCONT);
  wait_until([&] { return systemd.count("READY=1") == 1; });

  server.signal_all(SIGSTOP);
  const Child waiting = spawn({"trigger", "job"});
  wait_until([&] { return daemon->err().contains("the database is slow"); });
  systemd.await_more("WATCHDOG=1", 3);
  server.signal_all(SIGCONT);
  waiting.wait();
}

TEST_F(Systemd, TheWatchdogStarvesWhileTheLoopHangs) {
  start();
  // This holds only the loop's thread, where SIGSTOP would hold all.
  if (::ptrace(PTRACE_SEIZE, daemon->pid(), nullptr, nullptr) < 0) GTEST_SKIP() << "this takes the right to trace";
  ::ptrace(PTRACE_INTERRUPT, daemon->pid(), nullptr, nullptr);
  ASSERT_TRUE(WIFSTOPPED(os::reap(daemon->pid())));
  const std::int64_t fed = systemd.count("WATCHDOG=1");

  // A second daemon with the same watchdog measures the time.
  NotifySocket other(box / "other-notify");
  env["NOTIFY_SOCKET"] = box / "other-notify";
  copy_cluster(box / "other/postgres");
  const Child second = spawn({"serve", "--home", box / "other"});
  other.await_more("WATCHDOG=1", 10);
  EXPECT_EQ(systemd.count("WATCHDOG=1"), fed);

  ::ptrace(PTRACE_DETACH, daemon->pid(), nullptr, nullptr);
  systemd.await_more("WATCHDOG=1", 3);
  second.signal(SIGTERM);
  EXPECT_EQ(second.wait().status, 0);
}

TEST_F(Systemd, ADrainGetsTimeForAsLongAsItLasts) {
  configure("on_sigterm: drain");
  start_a_task();
  daemon->signal(SIGTERM);
  systemd.await_more("EXTEND_TIMEOUT_USEC=", 3);
  daemon->signal(SIGHUP);
  systemd.await_more("EXTEND_TIMEOUT_USEC=", 3);
  open("g");
  EXPECT_EQ(std::exchange(daemon, std::nullopt)->wait().status, 0);
  EXPECT_THAT(systemd.states(), ElementsAre("READY=1", "STOPPING=1"));
}

TEST_F(Systemd, ADrainByCommandIsStillWatched) {
  start_a_task();
  const Child stopper = spawn({"stop", "--drain"});
  wait_until([&] { return stopper.err().contains("waiting for"); });
  systemd.await_more("WATCHDOG=1", 3);
  EXPECT_THAT(systemd.states(), ElementsAre("READY=1"));
  open("g");
  EXPECT_EQ(stopper.wait().status, 0);
  EXPECT_THAT(systemd.states(), ElementsAre("READY=1", "STOPPING=1"));
}

TEST_F(Systemd, NoTaskInheritsItsVariables) {
  env["DAGWARD_PASS_ENV"] = "BOX,NOTIFY_SOCKET,WATCHDOG_USEC";
  run_job("env");
  EXPECT_THAT(log(), AllOf(HasSubstr("BOX="), Not(HasSubstr("NOTIFY_SOCKET")), Not(HasSubstr("WATCHDOG"))));
}

TEST_F(Systemd, AnAbstractSocketWorksAndAWatchdogMeantForAnotherIsNotFed) {
  NotifySocket abstract(env["NOTIFY_SOCKET"] = "@" + box.root().string());
  env["WATCHDOG_PID"] = std::to_string(::getpid());
  run_job("true");
  stop();
  EXPECT_THAT(abstract.states(), ElementsAre("READY=1", "STOPPING=1"));
  EXPECT_EQ(abstract.count("WATCHDOG"), 0);
}

TEST_F(Systemd, ASocketThatIsGoneStopsNoWork) {
  env["NOTIFY_SOCKET"] = box / "gone";
  env.erase("WATCHDOG_USEC");
  EXPECT_EQ(run_job("true")["state"], "success");
  EXPECT_THAT(daemon->err(), HasSubstr("cannot notify systemd"));
}

TEST_F(Systemd, WithNoWatchdogAnIdleDaemonIsSilent) {
  env.erase("WATCHDOG_USEC");
  start();
  wait_until([&] { return systemd.count("READY=1") == 1; });
  // The timer that asked for more time to start must rest, as every other does with no DAG and no channel.
  const auto is_timer_due_soon = [](const os::Path& descriptor) {
    const std::string facts = os::try_read_file(descriptor, kKiB).value_or("");
    const std::size_t value = facts.find("it_value: (");
    return value != std::string::npos && !facts.contains("it_value: (0, 0)") &&
           std::stol(facts.substr(value + 11)) < 10;
  };
  wait_until([&] {
    return std::ranges::none_of(std::filesystem::directory_iterator(os::proc_path(daemon->pid(), "fdinfo")),
                                is_timer_due_soon);
  });
  EXPECT_EQ(systemd.heard().back(), "READY=1");
}

}  // namespace
}  // namespace dagward::test
