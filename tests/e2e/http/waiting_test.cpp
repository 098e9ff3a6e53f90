// Clients that wait, however many and for however long, hold no thread and hold up nobody.

#include <sys/resource.h>
#include <sys/socket.h>

#include "dagward/os/socket.hpp"
#include "store/connection.hpp"
#include "support/served.hpp"

namespace dagward::test {
namespace {

class WaitingClients : public Served {
 protected:
  void SetUp() override {
    rlimit limit{};
    ::getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &limit);
    put("job", "schedule: '@yearly'\ntasks: {work: {run: gate g}}");
    start();
    token = new_token("ci", "operator");
  }

  void hold_a_run() {
    trigger();
    reached("g");
  }

  [[nodiscard]] std::string request_for(const std::string& path, const std::string& method = "GET") const {
    return fmt::format("{} /api/v1/{} HTTP/1.1\r\nAuthorization: Bearer {}\r\nConnection: close\r\n\r\n", method, path,
                       token);
  }

  /// Sends each request on a connection of its own, and reads no answer.
  [[nodiscard]] std::vector<Wire> send_many(std::size_t count, const std::string& request) const {
    std::vector<Wire> clients;
    const int daemons_port = port();
    while (clients.size() < count) clients.emplace_back(daemons_port).send(request);
    return clients;
  }

  /// `listing` is `fd` for the daemon's descriptors, or `task` for its threads.
  [[nodiscard]] std::ptrdiff_t count(const char* listing) const {
    return std::ranges::distance(std::filesystem::directory_iterator(os::proc_path(daemon->pid(), listing)));
  }

  [[nodiscard]] os::Fd control_socket() const { return os::connect_to(home() / "control.sock").value(); }

  /// It gives up sooner than any of the tests' waits or queries would end.
  [[nodiscard]] int status_of_path(const std::string& path, const std::string& method = "GET") const {
    return api::exchange(Wire(port()).socket(), {method, path, "", bearer(token)}, 8s).status;
  }

  std::string token;
};

TEST_F(WaitingClients, ThoseThatHaveHungUpAreForgottenAndDoNotBlockTheHealthCheck) {
  hold_a_run();
  const std::ptrdiff_t descriptors = count("fd");
  std::vector<Wire> clients = send_many(256, request_for("runs/1/progress?wait=60s"));
  wait_until([&] { return count("fd") > descriptors + 250; });
  clients.clear();
  EXPECT_EQ(status_of_path("/healthz"), 200);
  const SteadyTime long_before_the_waits_end = os::now().steady + 30s;
  wait_until([&] { return count("fd") < descriptors + 5; });
  EXPECT_LT(os::now().steady, long_before_the_waits_end);
  open("g");
  EXPECT_EQ(wait("1")["state"], "success");
}

TEST_F(WaitingClients, TwoThousandAddNoThreadAndAreAllAnsweredWhenTheRunEnds) {
  hold_a_run();
  const std::ptrdiff_t threads = count("task");
  std::vector<Wire> clients = send_many(2000, request_for("runs/1/progress?wait=60s"));
  wait_until([&] { return count("fd") > 2000; });
  EXPECT_EQ(status_of_path("/healthz"), 200);
  EXPECT_EQ(status_of_path("/api/v1/runs"), 200);
  EXPECT_LE(count("task"), threads);
  for (Wire& client : clients) ASSERT_EQ(client.received(), "");
  open("g");
  for (Wire& client : clients) ASSERT_THAT(client.rest(), EndsWith("{\"ended\":true}\n"));
}

TEST_F(WaitingClients, ThoseOfABackfillAreAllAnsweredWhenItEnds) {
  const std::string id = json({"backfill", "job", "--from", "2020-01-01", "--to", "2020-01-01"})["id"].dump();
  reached("g");
  std::vector<Wire> clients = send_many(300, request_for("backfills/" + id + "?wait=60s"));
  wait_until([&] { return count("fd") > 300; });
  EXPECT_TRUE(get("backfills/" + id + "?wait=10ms")["ended_at"].is_null());
  open("g");
  for (Wire& client : clients) ASSERT_THAT(client.rest(), HasSubstr("\"state\":\"success\""));
}

TEST_F(WaitingClients, AShortWaitRunsOutByItselfAndTheNextRequestOnItsConnectionIsServed) {
  hold_a_run();
  std::vector<Wire> patient = send_many(1, request_for("runs/1/progress?wait=60s"));
  Wire brief(port());
  brief.send(fmt::format("GET /api/v1/runs/1/progress?wait=200ms HTTP/1.1\r\nAuthorization: Bearer {}\r\n\r\n", token));
  EXPECT_EQ(status_of_path("/api/v1/runs/1/progress?wait=soon"), 400);
  brief.send(request_for("session"));
  EXPECT_THAT(brief.rest(), AllOf(HasSubstr("\"ended\":false"), HasSubstr("\"role\":\"operator\"")));
  EXPECT_EQ(patient.front().received(), "");
  EXPECT_EQ(stop().status, 0);
  EXPECT_THAT(patient.front().rest(), AllOf(StartsWith("HTTP/1.1 503"), HasSubstr("the daemon is stopping")));
  open("g");
}

TEST_F(WaitingClients, AClientThatShutsDownItsSendingSideStillGetsAnOrdinaryAnswer) {
  std::vector<Wire> clients = send_many(1, request_for("dags/job/pause", "POST"));
  ::shutdown(clients.front().socket().get(), SHUT_WR);
  EXPECT_THAT(clients.front().rest(), HasSubstr("\"paused\":true"));
}

TEST_F(WaitingClients, HealthMetricsAndAStopAreAnsweredWhileHandlersAreStuckOnALock) {
  const std::string url = database_url();
  store::Connection holder({url}, "test", 60s);
  holder.script("BEGIN; LOCK runs");
  std::vector<Wire> queries = send_many(300, request_for("runs"));
  std::vector<Wire> commands = send_many(300, request_for("runs/1/retry", "POST"));
  wait_until([&] {
    return count("fd") > 600 && sql(url, "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock'") != "0";
  });
  EXPECT_THAT(status_of_path("/healthz"), AnyOf(200, 503));
  EXPECT_EQ(status_of_path("/metrics"), 200);
  EXPECT_EQ(api::exchange(control_socket(), {"GET", "/api/v1/daemon"}, 8s).status, 200);
  EXPECT_EQ(queries.back().received(), "");
  EXPECT_EQ(commands.back().received(), "");
  EXPECT_EQ(stop().status, 0);
  EXPECT_THAT(queries.back().rest(), StartsWith("HTTP/1.1 503"));
}

}  // namespace
}  // namespace dagward::test
