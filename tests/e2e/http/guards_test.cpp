// What the TCP port turns away.

#include "support/served.hpp"

namespace dagward::test {
namespace {

class Guards : public Served {
 protected:
  void SetUp() override {
    put_job("true");
    start();
    token = new_token("ci", "operator");
  }

  [[nodiscard]] std::string answer_to(const std::string& bytes) const {
    Wire wire(port());
    wire.send(bytes);
    return wire.rest();
  }

  std::string token;
};

TEST_F(Guards, ThePageIsServedToAnybodyUnderAStrictPolicy) {
  const api::Response page = http("GET", "/runs/7/tasks/a.b", {{"sec-fetch-site", "cross-site"}});
  EXPECT_THAT(page.type, StartsWith("text/html"));
  EXPECT_THAT(page.body, HasSubstr("/assets/app.js"));
  const api::Response script = http("GET", "/assets/app.js");
  EXPECT_THAT(script.type, StartsWith("text/javascript"));
  EXPECT_EQ(http("GET", "/assets/app.js", {{"if-none-match", script.headers.at("etag")}}).status, 304);
  EXPECT_EQ(http("GET", "/assets/../../etc/passwd").status, 404);

  const api::Response data = http("GET", "dags", bearer(token));
  EXPECT_EQ(data.headers.at("cache-control"), "no-store");
  for (const api::Response& each : {page, script, data, http("GET", "dags")}) {
    EXPECT_THAT(each.headers.at("content-security-policy"),
                AllOf(StartsWith("default-src 'none'"), HasSubstr("frame-ancestors 'none'"), Not(HasSubstr("unsafe"))));
    EXPECT_EQ(each.headers.at("x-content-type-options"), "nosniff");
  }
}

TEST_F(Guards, AWriteFromAnotherOriginIsRefused) {
  const Headers browser = sign_in({{"token", token}});
  const auto trigger_with = [&](Headers headers) {
    headers.insert(browser.begin(), browser.end());
    headers.emplace("host", "localhost:8780");
    return http("POST", "dags/job/runs", headers, Json::object()).status;
  };
  for (const char* origin : {"https://other.test", "http://localhost:3000", "http://localhost:8780.other.test", "null"})
    EXPECT_EQ(trigger_with({{"origin", origin}}), 403) << origin;
  EXPECT_EQ(trigger_with({{"sec-fetch-site", "same-site"}}), 403);
  EXPECT_EQ(trigger_with({{"content-type", "text/plain"}}), 403);
  EXPECT_EQ(http("POST", "session", {{"origin", "https://other.test"}}, {{"token", token}}).status, 403);
  EXPECT_THAT(get("runs"), IsEmpty());
  EXPECT_EQ(trigger_with({{"origin", "http://localhost:8780"}, {"sec-fetch-site", "same-origin"}}), 201);
}

TEST_F(Guards, AnUnknownHostIsRefusedUntilItIsConfigured) {
  const auto status_as = [&](const std::string& host) {
    return http("GET", "dags", {*bearer(token).begin(), {"host", host}}).status;
  };
  for (const char* host : {"localhost:9", "LOCALHOST", "127.0.0.1:8780", "[::1]:8780"})
    EXPECT_EQ(status_as(host), 200) << host;
  for (const char* host : {"dagward.test", "inside", "localhost.other.test", "127.0.0.1.other.test", "a@localhost"})
    EXPECT_EQ(status_as(host), 403) << host;
  EXPECT_THAT(http("GET", "/", {{"host", "dagward.test"}}).body, HasSubstr("public_url"));
  configure("public_url: https://dagward.test\nallowed_hosts: inside");
  json({"reload"});
  EXPECT_EQ(status_as("dagward.test"), 200);
  EXPECT_EQ(status_as("inside:8780"), 200);
}

TEST_F(Guards, OversizedAndMalformedRequestsAreToldWhy) {
  const Json large{{"key", std::string(api::kLargestRequest, 'x')}};
  EXPECT_EQ(http("POST", "dags/job/runs", bearer(token), large).status, 413);
  EXPECT_EQ(http("GET", "dags", {{"padding", std::string(9000, 'x')}}).status, 413);
  EXPECT_THAT(http("POST", "session", {}, {{"token", std::string(5000, 'x')}}).body, HasSubstr("4KiB"));
  EXPECT_THAT(answer_to("POST /api/v1/session HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"), HasSubstr("4KiB"));
  EXPECT_THAT(answer_to("\x16\x03\x01 not HTTP\r\n\r\n"), StartsWith("HTTP/1.1 400"));
  EXPECT_EQ(http("POST", "dags/job/runs", bearer(token), {{"key", std::string(5000, 'x')}}).status, 400);
  const Json many{{"params", std::vector(300'000, Json::object())}};
  EXPECT_THAT(http("POST", "dags/job/runs", bearer(token), many).body, HasSubstr("100 objects"));
  EXPECT_THAT(get("runs"), IsEmpty());
}

TEST_F(Guards, SlowAndIdleClientsAreCutOffButAStreamIsNot) {
  Wire stream = events(bearer(token));
  Wire idle(port());
  Wire slow(port());
  slow.send("GET /healthz HTTP/1.1\r\nPadding: ");
  Wire unfinished(port());
  unfinished.send("POST /api/v1/session HTTP/1.1\r\nContent-Length: 100\r\n\r\n{");
  wait_until([&] {
    slow.send("x");
    return slow.is_closed();
  });
  EXPECT_THAT(slow.rest(), StartsWith("HTTP/1.1 408"));
  EXPECT_THAT(unfinished.rest(), StartsWith("HTTP/1.1 408"));
  EXPECT_EQ(idle.rest(), "");
  run();
  wait_until([&] { return stream.received().contains("event: change"); });
}

TEST_F(Guards, ACrowdWithNoTokenShutsNobodyOut) {
  Wire stream = events(bearer(token));
  std::vector<Wire> crowd;
  for (int each = 0; each < 600; ++each) crowd.emplace_back(port()).send("GET / HTTP/1.1\r\n");
  EXPECT_EQ(http("POST", "dags/job/runs", bearer(token)).status, 201);
  // It did not have to wait for their time to run out.
  EXPECT_TRUE(std::ranges::none_of(crowd, [](Wire& each) { return each.received().contains("408"); }));
  EXPECT_TRUE(crowd.front().is_closed());
  EXPECT_EQ(wait("1")["state"], "success");
  wait_until([&] { return stream.received().contains("event: change"); });
}

TEST_F(Guards, AClientThatNeverPausesDoesNotHoldUpAStop) {
  std::string requests;
  while (requests.size() < 2 * kKiB) requests += "GET /healthz HTTP/1.1\r\n\r\n";
  Wire wire(port());
  wire.send(requests);
  wait_until([&] { return wire.received().contains("200 OK"); });
  const Child stopper = spawn({"stop"});
  wait_until([&] {
    wire.send(requests);
    return wire.is_closed();
  });
  EXPECT_EQ(stopper.wait().status, 0);
}

TEST_F(Guards, ClientsWithNoTokenNeverReachTheDatabase) {
  const std::string url = database_url();
  const auto activity = [&] {
    return sql(url,
               "SELECT application_name || query_start FROM pg_stat_activity "
               "WHERE application_name ~ '^dagward (writer|reader|web)' ORDER BY 1");
  };
  const std::string before = activity();
  ASSERT_THAT(before, HasSubstr("dagward web"));
  EXPECT_EQ(http("GET", "/healthz").body, "ok\n");
  EXPECT_EQ(http("GET", "runs", bearer("wrong")).status, 401);
  EXPECT_EQ(http("POST", "session", {}, {{"token", "wrong"}}).status, 401);
  EXPECT_EQ(http("POST", "session", {}, {{"code", "wrong"}}).status, 401);
  EXPECT_EQ(activity(), before);
}

TEST_F(Guards, StreamsHaveALimitAndAClosedOneMakesRoom) {
  std::vector<Wire> streams;
  while (streams.size() < 128) streams.push_back(events(bearer(token)));
  EXPECT_EQ(http("GET", "/healthz").status, 200);
  EXPECT_EQ(http("GET", "events", bearer(token)).status, 429);
  streams.pop_back();
  wait_until([&] { return http("HEAD", "events", bearer(token)).status == 200; });
  EXPECT_EQ(stop().status, 0);
}

}  // namespace
}  // namespace dagward::test
