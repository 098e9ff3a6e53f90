// Tokens, links and browser sessions.

#include <csignal>

#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"
#include "support/receiver.hpp"
#include "support/served.hpp"

namespace dagward::test {
namespace {

using Access = Served;

TEST_F(Access, ATokenIsShownOnceAndStoredNowhere) {
  put_job("true");
  start();
  const std::string printed = dagward({"token", "create", "ci", "--role", "operator"}).out;
  ASSERT_THAT(printed, ::testing::MatchesRegex("dagward_[0-9a-f]{64}\n"));
  const std::string token(trim(printed));
  const Headers browser = sign_in({{"token", token}});
  const std::string& cookie = browser.at("cookie");

  const Json run = Json::parse(http("POST", "dags/job/runs", bearer(token)).body);
  EXPECT_EQ(run["actions"][0]["actor"], "ci");
  json({"db", "backup", "backup"});
  for (const std::string& text : {box.read("backup"), daemon->err(), json({"token", "list"}).dump()}) {
    EXPECT_THAT(text, HasSubstr("operator"));
    EXPECT_THAT(text, Not(AnyOf(HasSubstr(token.substr(8)), HasSubstr(cookie.substr(cookie.find('=') + 1)),
                                HasSubstr(browser.at("dagward-session-key")))));
  }
}

TEST_F(Access, MistakesWithTokensAreNamed) {
  start();
  const std::string token = new_token("ci", "viewer");
  EXPECT_THAT(dagward({"token", "create", "ci", "--role", "operator"}).err, HasSubstr("a token 'ci' already"));
  EXPECT_THAT(dagward({"token", "create", "a b", "--role", "viewer"}).err, HasSubstr("it holds a space"));
  EXPECT_EQ(dagward({"token", "create", "x"}).status, 2);
  EXPECT_EQ(dagward({"token", "create", "x", "--role", "admin"}).status, 2);
  EXPECT_THAT(dagward({"token", "revoke", "x"}).err, HasSubstr("there is no token 'x'"));
  EXPECT_THAT(dagward({"token", "revoke", token}).err, HasSubstr("this one's is 'ci'"));
  EXPECT_EQ(get("tokens")[0]["role"], "viewer");
}

TEST_F(Access, ALinkSignsInOneBrowserAsWhoeverAskedForIt) {
  start();
  EXPECT_THAT(dagward({"ui"}).out, StartsWith(base_url() + "/signin#"));
  const std::string code = link_code();
  EXPECT_EQ(http("GET", "session", bearer(code)).status, 401);
  const api::Response first = http("POST", "session", {}, {{"code", code}});
  EXPECT_EQ(Json::parse(first.body)["name"], os::account_name(::geteuid()));
  EXPECT_EQ(Json::parse(first.body)["role"], "operator");
  EXPECT_THAT(first.headers.at("set-cookie"), EndsWith("; HttpOnly; SameSite=Lax"));
  const api::Response second = http("POST", "session", {}, {{"code", code}});
  EXPECT_EQ(second.status, 401);
  EXPECT_THAT(second.body, HasSubstr("dagward ui"));
}

TEST_F(Access, NeitherHalfOfASignInWorksWithoutItsOwnOtherHalf) {
  start();
  const Headers admin = sign_in({{"code", link_code()}});
  const Headers viewer = sign_in({{"token", new_token("wall", "viewer")}});
  const std::string& cookie = admin.at("cookie");
  const std::string& key = admin.at("dagward-session-key");
  const std::string name = cookie.substr(0, cookie.find('=') + 1);
  const std::string value = cookie.substr(name.size());
  const auto status_with = [&](const std::string& cookies, const std::string& sent_key) {
    return http("GET", "dags", {{"cookie", cookies}, {"dagward-session-key", sent_key}}).status;
  };
  EXPECT_EQ(status_with(cookie, key), 200);
  EXPECT_EQ(status_with(cookie, ""), 401);
  EXPECT_EQ(status_with(cookie, value), 401);
  EXPECT_EQ(status_with(cookie, viewer.at("dagward-session-key")), 401);
  EXPECT_EQ(status_with("", key), 401);
  EXPECT_EQ(http("GET", "dags", bearer(value)).status, 401);
  EXPECT_EQ(http("POST", "session", {}, {{"token", value}}).status, 401);
  EXPECT_THAT(http("GET", "session", admin).body, Not(HasSubstr(key)));
  // Another port may plant a cookie of that name, which comes first if its path is longer.
  EXPECT_EQ(status_with(name + "planted; " + cookie, key), 200);
}

TEST_F(Access, BehindHttpsLinksLeadThereAndTheCookieIsSecure) {
  configure("public_url: https://Dagward.test:443/");
  start();
  EXPECT_THAT(dagward({"ui"}).out, StartsWith("https://dagward.test/signin#"));
  const auto cookie_from = [&](const Headers& headers) {
    return http("POST", "session", headers, {{"code", link_code()}}).headers.at("set-cookie");
  };
  EXPECT_THAT(cookie_from({{"origin", "https://dagward.test"}}), EndsWith("; Secure"));
  // Through a tunnel, where a browser might refuse such a cookie.
  EXPECT_THAT(cookie_from({{"origin", "http://127.0.0.1:9"}, {"host", "127.0.0.1:9"}}), Not(HasSubstr("Secure")));
}

TEST_F(Access, SignInsOutliveTheDaemonAndSignOutsDoToo) {
  start();
  const std::string token = new_token("phone", "viewer");
  const Headers by_token = sign_in({{"token", token}});
  const Headers by_link = sign_in({{"code", link_code()}});
  const Headers leaves = sign_in({{"token", token}});
  EXPECT_THAT(http("DELETE", "session", leaves, Json::object()).headers.at("set-cookie"), HasSubstr("Max-Age=0"));
  EXPECT_EQ(http("GET", "session", leaves).status, 401);
  env["DAGWARD_LISTEN"] = fmt::format("127.0.0.1:{}", port());
  kill_daemon(SIGKILL);
  start();
  EXPECT_EQ(Json::parse(http("GET", "session", by_token).body), (Json{{"name", "phone"}, {"role", "viewer"}}));
  EXPECT_EQ(http("GET", "session", by_link).status, 200);
  EXPECT_EQ(http("GET", "session", leaves).status, 401);

  Wire stream = events(by_link);
  EXPECT_EQ(dagward({"ui", "--sign-out"}).out, "signed out 2 browsers\n");
  EXPECT_THAT(stream.rest(), Not(HasSubstr("event: change")));
  EXPECT_EQ(http("GET", "session", by_link).status, 401);
  EXPECT_EQ(http("GET", "session", bearer(token)).status, 200);
}

TEST_F(Access, RevokingATokenEndsItsBrowsersAndStreamsAndNoOthers) {
  put_job("true");
  start();
  const std::string token = new_token("lost", "operator");
  const Headers browser = sign_in({{"token", token}});
  Wire by_cookie = events(browser);
  Wire by_token = events(bearer(token));
  Wire other = events(bearer(new_token("kept", "viewer")));
  json({"token", "revoke", "lost"});
  run();
  EXPECT_THAT(by_cookie.rest(), Not(HasSubstr("event: change")));
  EXPECT_THAT(by_token.rest(), Not(HasSubstr("event: change")));
  wait_until([&] { return other.received().contains("event: change"); });

  // Nor does a new token of that name bring them back.
  std::ignore = new_token("lost", "operator");
  for (int life = 0; life < 2; ++life) {
    EXPECT_EQ(http("GET", "dags", browser).status, 401);
    EXPECT_EQ(http("GET", "dags", bearer(token)).status, 401);
    stop();
    start();
  }
}

TEST_F(Access, ARestoreRevokesEverything) {
  start();
  const std::string token = new_token("ci", "operator");
  const Headers browser = sign_in({{"code", link_code()}});
  json({"db", "backup", "backup"});
  stop();
  EXPECT_THAT(dagward({"db", "restore", "backup"}).out, HasSubstr("Every token is revoked"));
  start();
  EXPECT_EQ(http("GET", "dags", bearer(token)).status, 401);
  EXPECT_EQ(http("GET", "dags", browser).status, 401);
}

TEST_F(Access, AnOutageRefusesChangesAndUsesUpNoLink) {
  Postgres& server = use_external_database();
  start();
  const std::string token = new_token("ci", "viewer");
  const std::string code = link_code();
  server.stop();
  wait_until([&] { return http("GET", "/healthz").status == 503; });
  EXPECT_EQ(http("GET", "daemon", bearer(token)).status, 200);
  EXPECT_EQ(http("POST", "session", {}, {{"code", code}}).status, 503);
  EXPECT_EQ(http("POST", "session", {}, {{"code", "wrong"}}).status, 401);
  EXPECT_THAT(dagward({"token", "revoke", "ci"}).err, HasSubstr("the database is unavailable"));
  server.start();
  wait_until([&] { return http("GET", "/healthz").status == 200; });
  EXPECT_EQ(http("POST", "session", {}, {{"code", code}}).status, 200);
}

TEST_F(Access, APortThatIsTakenOrOffIsExplained) {
  const Listener other = listen_on_loopback();
  const Exited refused = dagward({"serve", "--listen", fmt::format("127.0.0.1:{}", other.port)});
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, AllOf(HasSubstr("Address already in use"), HasSubstr("--listen off")));
  start({"--listen", "off"});
  EXPECT_THAT(dagward({"ui"}).err, HasSubstr("'listen' is off"));
}

TEST_F(Access, AChangeOfAddressAsksForARestartAndTheRestOfTheReloadHolds) {
  env.erase("DAGWARD_LISTEN");
  configure("listen: off");
  start();
  configure("workers: 3\nlisten: 127.0.0.1:0");
  EXPECT_EQ(dagward({"reload"}).status, 1);
  EXPECT_EQ(get("daemon")["workers"], 3);
  wait_until([&] { return dagward({"incidents"}).out.contains("waits for a restart"); });
  EXPECT_THAT(dagward({"doctor"}).out, HasSubstr("remedy: restart the daemon"));
  stop();
  start();
  wait_until([&] { return json({"incidents"}).empty(); });
}

TEST_F(Access, AlertsLinkToTheFailedTaskAndFollowAReload) {
  const Receiver hook;
  const std::string channels = fmt::format("channels: {{hook: {{type: webhook, url: '{}'}}}}\n", hook.url());
  configure(channels);
  put_job("test $MATRIX_PATH = a", "matrix: {path: [a, 'b/c d']}");
  start();
  run();
  wait_until([&] { return !hook.bodies().empty(); });
  EXPECT_EQ(hook.bodies()[0]["url"], base_url() + "/runs/1/tasks/work%5Bb%2Fc%20d%5D");
  EXPECT_EQ(get("runs/1/tasks/work%5Bb%2Fc%20d%5D")["state"], "failed");
  EXPECT_THAT(dagward({"doctor"}).out, HasSubstr(fmt::format(":{}, which only this machine can open", port())));

  configure(channels + "public_url: https://dagward.test");
  put("typo", "tasks: 3");
  wait_until([&] { return hook.bodies().size() > 1; });
  EXPECT_EQ(hook.bodies()[1]["url"], "https://dagward.test/dags/typo");
}

}  // namespace
}  // namespace dagward::test
