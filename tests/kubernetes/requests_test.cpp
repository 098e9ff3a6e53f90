#include "dagward/os/machine.hpp"
#include "kubernetes/client/backoff.hpp"
#include "kubernetes/fake_api_server.hpp"

namespace dagward::test {
namespace {

using kubernetes::ApiFailure;
using kubernetes::PatchType;

class ApiRequests : public FakeCluster {};

TEST_F(ApiRequests, SendJsonWithItsTypeOnOneConnectionBelowTheServersPrefix) {
  serve([](const SeenRequest&, ApiPeer& peer) {
    peer.answer(201, R"({"metadata": {"name": "a", "managedFields": []}})");
  });
  connect("token: first-token", "server: 'https://{}/k8s/clusters/c-1/', certificate-authority: authority.crt");
  const std::string pod = kubernetes::pods_path("batch", "a/b c");
  EXPECT_EQ(caller->create(kubernetes::pods_path("batch")).value().dump(), R"({"metadata":{"name":"a"}})");
  for (const PatchType type : {PatchType::Json, PatchType::Merge, PatchType::StrategicMerge})
    ASSERT_TRUE(caller->patch(pod, type, Json::array()));
  ASSERT_TRUE(caller->remove(pod, {{"gracePeriodSeconds", 1}}));
  ASSERT_TRUE(caller->get("/a b\r\nX: y"));

  std::vector<std::string> seen;
  for (SeenRequest& request : server->requests()) {
    seen.push_back(
        fmt::format("{} {} {} {}", request.method, request.target, request.headers["content-type"], request.body));
    EXPECT_EQ(request.connection, 1);
  }
  const std::string pods = " /k8s/clusters/c-1/api/v1/namespaces/batch/pods";
  EXPECT_THAT(seen, ElementsAre("POST" + pods + R"( application/json {"a":1})",
                                "PATCH" + pods + "/a%2Fb%20c application/json-patch+json []",
                                "PATCH" + pods + "/a%2Fb%20c application/merge-patch+json []",
                                "PATCH" + pods + "/a%2Fb%20c application/strategic-merge-patch+json []",
                                "DELETE" + pods + R"(/a%2Fb%20c application/json {"gracePeriodSeconds":1})",
                                "GET /k8s/clusters/c-1/a%20b%0D%0AX:%20y  "));
  EXPECT_THAT(authorizations(), Each("Bearer first-token"));
}

TEST_F(ApiRequests, TellARefusalFromAnAnswerThatProvesNothing) {
  serve([](const SeenRequest& request, ApiPeer& peer) {
    if (request.target == "/exists") peer.answer(409, R"({"reason": "AlreadyExists", "message": "it is\nthere"})");
    if (request.target == "/timeout")
      peer.answer(500, R"({"reason": "ServerTimeout", "message": "later"})", "Retry-After: 0\r\n");
    if (request.target == "/gateway") peer.answer(502, "<html>Bad gateway</html>");
    if (request.target == "/echo") peer.answer(400, "bad header " + request.headers.at("authorization"));
    if (request.target == "/login") peer.answer(200, "Please sign in");
    if (request.target == "/half") peer.write("HTTP/1.1 201 Created\r\nContent-Length: 9\r\n\r\n{}");
    if (request.target == "/half" || request.target == "/nothing") peer.hang_up();
  });
  connect();
  const ApiFailure exists = caller->create("/exists").error();
  EXPECT_EQ(exists.kind, ApiFailure::Kind::Refused);
  EXPECT_EQ(exists.status, 409);
  EXPECT_EQ(exists.reason, "AlreadyExists");
  EXPECT_THAT(exists.message, AllOf(StartsWith("it is"), Not(HasSubstr("\n"))));
  EXPECT_THAT(caller->create("/echo").error().message, EndsWith("answered 400: bad header Bearer ***"));
  EXPECT_THAT(caller->create("/gateway").error().message, EndsWith("answered 502"));
  for (const char* path : {"/timeout", "/gateway", "/login", "/nothing", "/half"})
    EXPECT_EQ(caller->create(path).error().kind, ApiFailure::Kind::Uncertain) << path;
  EXPECT_THAT(server->requests(), SizeIs(8));

  server.reset();
  const ApiFailure closed = caller->create().error();
  EXPECT_EQ(closed.kind, ApiFailure::Kind::NotSent);
  EXPECT_THAT(closed.message,
              AllOf(StartsWith("cannot connect to the API server https://127.0.0.1:"), EndsWith("Connection refused")));
}

TEST_F(ApiRequests, GiveUpOnSilence) {
  limits.answer = 200ms;
  serve([](const SeenRequest&, ApiPeer& peer) { peer.hang(); });
  const ApiFailure unanswered = connect().create().error();
  EXPECT_EQ(unanswered.kind, ApiFailure::Kind::Uncertain);
  EXPECT_THAT(unanswered.message, EndsWith("no answer came within 200ms"));

  limits.connect = 100ms;
  const os::TcpListener deaf = os::listen_on({"127.0.0.1", 0}).value();
  const ApiFailure unconnected = connect("token: a", "server: 'https://" + deaf.endpoint.text() + "'").create().error();
  EXPECT_EQ(unconnected.kind, ApiFailure::Kind::NotSent);
  EXPECT_THAT(unconnected.message, EndsWith("no answer came within 100ms"));
}

TEST_F(ApiRequests, WaitAsLongAsABusyServerAsks) {
  serve([](const SeenRequest& request, ApiPeer& peer) {
    if (request.number == 1) return peer.answer(429, "Too many requests", "Retry-After: 1\r\n");
    if (request.number == 2) return peer.answer(429);
    if (request.number == 4) return peer.answer(503, "{}", "Retry-After: 0\r\n");
    if (request.number == 6) return peer.answer(429, "{}", "Retry-After: 120\r\n");
    peer.answer(200);
  });
  const SteadyTime start = os::now().steady;
  EXPECT_TRUE(connect().create());
  EXPECT_GE(os::now().steady - start, 1s);
  EXPECT_EQ(server->requests().at(2).body, R"({"a":1})");
  EXPECT_TRUE(caller->get());

  const ApiFailure too_long = caller->create().error();
  EXPECT_EQ(too_long.kind, ApiFailure::Kind::Refused);
  EXPECT_EQ(too_long.retry_after, 120s);
  EXPECT_THAT(server->requests(), SizeIs(6));
}

TEST_F(ApiRequests, RepeatOnlyAReadWhenAKeptConnectionCloses) {
  serve([](const SeenRequest& request, ApiPeer& peer) {
    if (request.number % 2 == 0) return peer.hang_up();
    peer.answer(200);
  });
  ASSERT_TRUE(connect().get());
  EXPECT_TRUE(caller->get());
  EXPECT_EQ(caller->create().error().kind, ApiFailure::Kind::Uncertain);
  EXPECT_THAT(server->requests(), SizeIs(4));
}

TEST_F(ApiRequests, UseNoConnectionThatTheServerHasClosed) {
  std::atomic<bool> has_closed = false;
  serve([&](const SeenRequest&, ApiPeer& peer) {
    peer.answer(200);
    peer.hang_up();
    has_closed = true;
  });
  ASSERT_TRUE(connect().create());
  wait_until([&] { return has_closed.load(); });
  EXPECT_TRUE(caller->create());
  server.reset();
}

TEST_F(ApiRequests, TakeTurnsAndCanBeDroppedWhileTheyWait) {
  limits.requests = 2;
  serve([&](const SeenRequest&, ApiPeer& peer) {
    wait_until([&] { return box.has("open"); });
    peer.answer(200);
  });
  connect();
  std::vector<std::future<kubernetes::ApiAnswer>> answers;
  for (int i = 0; i < 10; ++i) answers.push_back(caller->begin_get(fmt::format("/{}", i)));
  wait_until([&] { return server->requests().size() == 2; });
  caller->on_loop([&] { caller->handles.at(5) = {}; });
  box.write("open", "");

  EXPECT_THROW((void)answers[5].get(), std::future_error);
  for (auto& answer : answers) EXPECT_TRUE(!answer.valid() || answer.get());
  EXPECT_THAT(server->requests(), SizeIs(9));
  for (const SeenRequest& request : server->requests()) EXPECT_LE(request.connection, 2);
}

TEST_F(ApiRequests, AreNotSentIfTheirTurnNeverComes) {
  limits.requests = 1;
  limits.queue = 2s;
  serve([](const SeenRequest& request, ApiPeer& peer) { request.number == 1 ? peer.hang() : peer.answer(200); });
  connect().begin_get("/stuck");
  EXPECT_EQ(caller->create().error().kind, ApiFailure::Kind::NotSent);
  caller->on_loop([&] { caller->handles.clear(); });
  EXPECT_TRUE(caller->create());
}

TEST_F(ApiRequests, GoOnlyToAServerWithTheRightCertificate) {
  serve();
  write_certificate(box, "stranger");
  const auto refusal = [&](const std::string& keys) {
    const ApiFailure failure = connect("token: a", "server: 'https://{}', " + keys).get().error();
    EXPECT_EQ(failure.kind, ApiFailure::Kind::NotSent);
    return failure.message;
  };
  EXPECT_THAT(refusal(""), HasSubstr("its certificate is not trusted"));
  EXPECT_THAT(refusal("certificate-authority: stranger.crt"), HasSubstr("its certificate is not trusted"));
  EXPECT_THAT(refusal("certificate-authority: authority.crt, tls-server-name: other.test"),
              EndsWith("hostname mismatch"));
  EXPECT_THAT(refusal("certificate-authority: authority.crt, tls-server-name: server"), EndsWith("hostname mismatch"));
  EXPECT_THAT(refusal("certificate-authority: authority.crt, tls-server-name: 127.0.0.2"),
              EndsWith("IP address mismatch"));
  EXPECT_THAT(refusal("certificate-authority: authority.crt, tls-server-name: ' '"), HasSubstr("the server's name"));
  EXPECT_THAT(refusal("certificate-authority: authority.key"), EndsWith("is no certificate"));
  EXPECT_THAT(server->requests(), IsEmpty());

  EXPECT_TRUE(
      connect("token: a", "server: 'https://{}', certificate-authority: authority.crt, tls-server-name: api.test")
          .get());
  EXPECT_TRUE(connect("token: a", "server: 'https://{}', certificate-authority: server.crt").get());
  EXPECT_TRUE(connect("token: a", "server: 'https://{}', insecure-skip-tls-verify: true").get());
  EXPECT_TRUE(connect("token: a", fmt::format("server: 'https://localhost:{}', certificate-authority: authority.crt",
                                              *server->endpoint().port))
                  .get());
  std::vector<std::string> names;
  for (const SeenRequest& request : server->requests()) names.push_back(request.tls_name);
  EXPECT_THAT(names, ElementsAre("api.test", "", "", "localhost"));
}

TEST_F(ApiRequests, GoThroughAProxy) {
  serve();
  const std::string cluster = "server: 'https://api.test:6443', certificate-authority: authority.crt, proxy-url: ";
  EXPECT_THAT(connect("token: a", cluster + "'http://{}'").get().error().message, EndsWith("the proxy answered 407"));
  ASSERT_TRUE(connect("token: a", cluster + "'http://me:p%40ss@{}'").get());
  const SeenRequest request = server->requests().at(0);
  EXPECT_EQ(request.tunnel,
            "CONNECT api.test:6443 HTTP/1.1\r\nHost: api.test:6443\r\nProxy-Authorization: Basic bWU6cEBzcw==\r\n\r\n");
  EXPECT_EQ(request.headers.at("host"), "api.test:6443");
  EXPECT_FALSE(request.headers.contains("proxy-authorization"));
}

TEST(ApiBackoff, DoublesUpToItsLimitAndVaries) {
  kubernetes::Backoff backoff(1s, 4s);
  std::set<Duration> pauses;
  for (const Duration whole : {1s, 2s, 4s, 4s, 4s, 4s}) {
    const Duration pause = backoff.next();
    EXPECT_TRUE(pause >= whole / 2 && pause <= whole);
    pauses.insert(pause);
  }
  EXPECT_GT(pauses.size(), 3);
  backoff.reset();
  EXPECT_LE(backoff.next(), 1s);
}

}  // namespace
}  // namespace dagward::test
