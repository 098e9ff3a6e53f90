#include <csignal>

#include "dagward/os/socket.hpp"
#include "e2e/alerting.hpp"
#include "support/mail_server.hpp"

namespace dagward::test {
namespace {

class Channels : public Alerting {
 protected:
  static Receiver::Judge answering(int status, const std::string& body = "") {
    return [=](const api::Request&) { return api::Response{status, body}; };
  }

  /// Answers with these statuses first.
  static Receiver::Judge after(std::vector<int> statuses, Receiver::Judge judge) {
    return [statuses = std::move(statuses), judge = std::move(judge),
            next = std::size_t()](const api::Request& request) mutable {
      return next < statuses.size() ? api::Response{.status = statuses[next++], .headers = {{"retry-after", "1"}}}
                                    : judge(request);
    };
  }

  void use_pager(const Receiver& pagerduty, const std::string& key) {
    use_channels(fmt::format("pager: {{type: pagerduty, routing_key: {}, url: '{}'}}", key, pagerduty.url()));
  }
};

TEST_F(Channels, TwoHundredDagsThatFailAtOnceMakeAFewSlackMessagesAndNoneIsLost) {
  const Receiver slack(after({429, 503}, like_slack()));
  const std::string chat = fmt::format("chat: {{type: slack, url: '{}'}}", slack.url());
  // Each has a cause of its own, or they would share one alert.
  for (int i = 100; i < 300; ++i)
    put(fmt::format("d{}", i), fmt::format("tasks: {{a: {{run: 'echo \"<!channel> & port {}\"; false'}}}}", i));
  // The runs wait for room on the disk, so that they all start together.
  use_channels(chat, "min_free_disk: 1000TiB");
  start();
  for (int i = 100; i < 300; ++i)
    api::exchange(os::connect_to(home() / "control.sock").value(), {"POST", fmt::format("/api/v1/dags/d{}/runs", i)},
                  60s);
  use_channels(chat);
  json({"reload"});
  const auto told = [&] {
    std::string all;
    for (const Json& body : slack.bodies()) all += body["blocks"].dump();
    int count = 0;
    for (int i = 100; i < 300; ++i) count += all.contains(fmt::format("d{} failed", i)) ? 1 : 0;
    return count;
  };
  wait_until([&] { return told() == 200; });
  EXPECT_LE(slack.accepted().size(), 8);
  EXPECT_THAT(slack.statuses(), Not(Contains(400)));
}

TEST_F(Channels, PagerDutyGetsATriggerAndItsResolveInOrderThroughErrors) {
  const Receiver pagerduty(after({500, 429}, like_pagerduty()));
  use_pager(pagerduty, "key");
  run_job("echo no token; [ $DAGWARD_RUN = 2 ]");
  run();
  wait_until([&] { return pagerduty.accepted().size() == 2; });
  const auto events = pagerduty.bodies();
  EXPECT_EQ(events[0]["payload"]["summary"], "job failed at work: no token");
  EXPECT_EQ(std::pair(events[1]["event_action"], events[1]["dedup_key"]),
            std::pair(Json("resolve"), events[0]["dedup_key"]));
}

TEST_F(Channels, AlertsUnderAFormerRoutingKeyAreResolvedAtAReloadAndNamedAfterARestart) {
  const Receiver pagerduty(like_pagerduty());
  const auto events = [&](std::size_t count) {
    wait_until([&] { return pagerduty.accepted().size() >= count; });
    Words found;
    for (const Json& event : pagerduty.bodies()) {
      EXPECT_EQ(event["dedup_key"], pagerduty.bodies()[0]["dedup_key"]);
      found.push_back(fmt::format("{} {}{}", event.value("event_action", ""), event.value("routing_key", ""),
                                  event.dump().contains("resolve by hand") ? " with a note" : ""));
    }
    return found;
  };
  use_pager(pagerduty, "first");
  run_job("false");
  EXPECT_THAT(events(1), ElementsAre("trigger first"));
  use_pager(pagerduty, "second");
  json({"reload"});
  EXPECT_THAT(events(3), UnorderedElementsAre("trigger first", "resolve first", "trigger second"));
  stop();
  use_pager(pagerduty, "third");
  start();
  EXPECT_EQ(events(4).back(), "trigger third with a note");
}

TEST_F(Channels, AMailboxThatIsGoneIsAnIncidentThatTheOtherRecipientsHearOf) {
  const MailServer server(box);
  const auto mail_to = [&](const char* list) {
    use_channels(fmt::format("mail: {{type: email, smtp_url: '{}', from: d@localhost, to: {}}}", server.url(), list));
  };
  mail_to("[ann@localhost, gone@localhost]");
  run_job("false");
  expect_alert("opened", "failed");
  EXPECT_EQ(expect_alert("opened", "delivery", "550")["summary"], "gone@localhost of the channel mail takes no alerts");
  expect_no_other_alert();
  EXPECT_THAT(server.mail_for("ann@"), UnorderedElementsAre(HasSubstr("job failed"), HasSubstr("takes no alerts")));
  const Exited tested = dagward({"alert", "test", "mail:gone@localhost"});
  EXPECT_EQ(tested.status, 1);
  EXPECT_THAT(tested.out, HasSubstr("gone@localhost: the mail server answered 550"));
  mail_to("[ann@localhost]");
  json({"reload"});
  expect_alert("resolved", "delivery");
}

TEST_F(Channels, ARealMailServerGetsTheEmail) {
  const MailServer server(box);
  use_channels(
      fmt::format("mail: {{type: email, smtp_url: 'smtp://127.0.0.1:{}', from: 'Dagward <d@localhost>', to: "
                  "[a@localhost, b@localhost]}}",
                  server.port()));
  run_job("printf '.\\n오류: 토큰이 없습니다 = 0\\n'; false");
  EXPECT_THAT(server.decoded(), AllOf(StartsWith("a@localhost, b@localhost\n[dagward] job failed at work: 오류: 토큰이 "
                                                 "없습니다 = 0\njob failed at work\n"),
                                      HasSubstr("dagward retry 1")));
}

TEST_F(Channels, TlsIsVerified) {
  ASSERT_EQ(run_program({"openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test", "-addext",
                         "subjectAltName=IP:127.0.0.1", "-keyout", box / "key", "-out", box / "cert"})
                .status,
            0);
  const MailServer server(box, {"--smtpscert", box / "cert", "--smtpskey", box / "key"});
  const int port = server.port();
  const std::string mail =
      fmt::format("type: email, smtp_url: 'smtps://127.0.0.1:{}', from: d@localhost, to: a@localhost", port);
  use_channels(fmt::format(
      "stranger: {{{0}}}, trusted: {{{0}, ca_file: ../cert}}, web: {{type: webhook, url: 'https://127.0.0.1:{1}/'}}",
      mail, port));
  start();
  for (const char* channel : {"stranger", "web"})
    EXPECT_THAT(dagward({"alert", "test", channel}).out, HasSubstr("certificate"));
  EXPECT_EQ(dagward({"alert", "test", "trusted"}).status, 0);
  EXPECT_THAT(server.decoded(), HasSubstr("This is a test"));
}

TEST_F(Channels, ACommandGetsTheJsonAndASecretAsAVariableAndIsTriedAgain) {
  env["TOKEN"] = "a'; exit 1; '$(b)";
  use_channels(
      R"(script: {type: command, run: '[ -e $BOX/tried ] || { touch $BOX/tried; exit 1; }; printf %s "${TOKEN}" > $BOX/token; cat > $BOX/draft; mv $BOX/draft $BOX/alert'})");
  run_job("echo '$(touch x) `id`'; false");
  wait_until([&] { return box.has("alert"); });
  EXPECT_EQ(Json::parse(box.read("alert"))["cause"], "$(touch x) `id`");
  EXPECT_EQ(box.read("token"), env["TOKEN"]);
}

TEST_F(Channels, OneThatHangsDelaysNeitherSchedulingNorAnother) {
  use_channels("a_hung_one: {type: command, run: gate hung}");
  run_job("[ $DAGWARD_RUN = 2 ]");
  reached("hung");
  EXPECT_EQ(run()["state"], "success");
  expect_alert("opened", "failed");
  expect_alert("resolved", "failed");
  EXPECT_THAT(daemon->err(), Not(HasSubstr("did not take")));
}

TEST_F(Channels, AMessageSurvivesACrashOfTheDaemon) {
  hook.set_judge(answering(503));
  run_job("[ $DAGWARD_RUN = 2 ]");
  run();
  kill_daemon(SIGKILL);
  hook.set_judge({});
  start();
  expect_alert("opened", "failed");
  expect_alert("resolved", "failed");
  expect_no_other_alert();
}

TEST_F(Channels, OneThatRefusesForGoodIsReportedToTheOthersWithoutItsUrlAndToldAgainOnceMended) {
  const Receiver gone(answering(404, "no_service at /hunter2-path"));
  const Receiver mended(like_slack());
  use_channels(fmt::format("chat: {{type: slack, url: '{}'}}", gone.url("/hunter2-path")));
  run_job("echo no token; false");
  expect_alert("opened", "failed");
  EXPECT_THAT(expect_alert("opened", "delivery", "404: no_service").dump(),
              AllOf(HasSubstr("job failed at work"), Not(HasSubstr("hunter2"))));
  EXPECT_THAT(dagward({"doctor"}).out, HasSubstr("chat takes no alerts"));
  EXPECT_THAT(daemon->err(), Not(HasSubstr("hunter2")));
  EXPECT_THAT(gone.statuses(), SizeIs(1));

  use_channels(fmt::format("chat: {{type: slack, url: '{}'}}", mended.url()));
  json({"reload"});
  expect_alert("resolved", "delivery");
  EXPECT_THAT(mended.accepted().at(0).body, HasSubstr("no token"));
}

TEST_F(Channels, OneThatIsAddedIsToldOfOpenIncidentsOnceWhetherTheCommitOrItsAnswerIsLost) {
  Wiretap wire(box.root(), use_external_database());
  env["DAGWARD_DATABASE"] = wire.url();
  run_job("echo no token; false");
  expect_alert("opened", "failed");
  for (const Wiretap::Loss loss : {Wiretap::Loss::Request, Wiretap::Loss::Answer}) {
    const Receiver added;
    use_channels(fmt::format("newcomer: {{type: webhook, url: '{}'}}", added.url()));
    wire.cut_at("newcomer", loss);
    dagward({"reload"});
    wait_until([&] { return !added.accepted().empty(); });
    EXPECT_TRUE(wire.has_cut());
    expect_no_other_alert();
    ASSERT_THAT(added.bodies(), SizeIs(1));
    EXPECT_EQ(added.bodies()[0]["cause"], "no token");
  }
  stop();
}

TEST_F(Channels, OneThatIsAddedWhileNoDaemonRunsIsToldOfOpenIncidentsAndTheOthersAreNot) {
  run_job("echo no token; false");
  expect_alert("opened", "failed");
  expect_no_other_alert();
  stop();
  const Receiver added;
  use_channels(fmt::format("added: {{type: webhook, url: '{}'}}", added.url()));
  for (int starts = 0; starts < 2; ++starts) {
    start();
    expect_no_other_alert();
    ASSERT_THAT(added.bodies(), SizeIs(1));
    stop();
  }
  EXPECT_EQ(added.bodies()[0]["cause"], "no token");
}

TEST_F(Channels, TheFirstOneEverIsToldOfAnOpenIncidentOnce) {
  configure("");
  run_job("false");
  stop();
  use_channels("");
  start();
  expect_alert("opened", "failed");
  expect_no_other_alert();
}

TEST_F(Channels, OneThatIsAddedDuringAnOutageIsToldOfWhatWasSentWithoutTheDatabase) {
  Postgres& server = use_external_database();
  start();
  server.stop();
  wait_until([&] { return json({"ping"})["database_up"] == false; });
  use_channels("", "min_free_disk: 1000TiB");
  daemon->signal(SIGHUP);
  const Json disk = expect_alert("opened", "disk");
  const Receiver added;
  use_channels(fmt::format("added: {{type: webhook, url: '{}'}}", added.url()), "min_free_disk: 1000TiB");
  daemon->signal(SIGHUP);
  wait_until([&] { return !added.accepted().empty(); });
  EXPECT_EQ(added.bodies()[0]["id"], disk["id"]);
}

TEST_F(Channels, ARefusalIsReportedEvenIfTheCommitThatHasItIsLost) {
  Wiretap wire(box.root(), use_external_database());
  env["DAGWARD_DATABASE"] = wire.url();
  const Receiver gone(answering(404));
  use_channels(fmt::format("chat: {{type: slack, url: '{}'}}", gone.url()));
  start();
  wire.cut_at("takes no alerts", Wiretap::Loss::Request);
  run_job("false");
  expect_alert("opened", "failed");
  expect_alert("opened", "delivery", "404");
  EXPECT_TRUE(wire.has_cut());
  stop();
}

TEST_F(Channels, OneThatKeepsFailingIsReportedAndLosesNothing) {
  Receiver flaky(answering(502));
  use_channels(fmt::format("flaky: {{type: webhook, url: '{}', headers: {{Authorization: Bearer x}}}}", flaky.url()));
  run_job("false");
  expect_alert("opened", "failed");
  expect_alert("opened", "delivery", "502");
  flaky.set_judge({});
  json({"alert", "test", "flaky"});
  expect_alert("resolved", "delivery");
  wait_until([&] { return flaky.accepted().size() == 3; });
  EXPECT_EQ(flaky.bodies()[1]["kind"], "failed");
  EXPECT_EQ(flaky.accepted()[1].headers.at("authorization"), "Bearer x");
}

TEST_F(Channels, AlertTestTriesEachAndFailsIfAnyDoes) {
  const Receiver pagerduty(like_pagerduty());
  use_channels(fmt::format(
      "pager: {{type: pagerduty, routing_key: key, url: '{}'}}, script: {{type: command, run: [absent-program]}}",
      pagerduty.url()));
  start();
  const Exited result = dagward({"alert", "test"});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.out,
              AllOf(HasSubstr("hook    delivered"), HasSubstr("script  failed     cannot run 'absent-program'")));
  ASSERT_THAT(pagerduty.bodies(), SizeIs(1));
  EXPECT_EQ(pagerduty.bodies()[0]["payload"]["severity"], "critical");
  EXPECT_THAT(dagward({"alert", "test", "hok"}).err, HasSubstr("hook, pager, script"));
}

TEST_F(Channels, WithNoneServeSaysThatNobodyWillBeTold) {
  configure("");
  start();
  wait_until([&] { return daemon->err().contains("nobody will be told"); });
  EXPECT_EQ(dagward({"alert", "test"}).status, 1);
}

TEST_F(Channels, TheHeartbeatGoesOutOnlyWhileSchedulingAndDeliveryWork) {
  const Receiver monitor;
  Postgres& server = use_external_database();
  use_channels("", fmt::format("heartbeat_url: {}\nheartbeat_every: 100ms", monitor.url()));
  const auto expect_beats = [&] {
    wait_until([&, before = monitor.accepted().size()] { return monitor.accepted().size() > before + 1; });
  };
  // What beats ten times a second is never quiet for a whole one.
  const auto expect_quiet = [&] {
    wait_until([&, count = std::size_t(), since = os::now().steady]() mutable {
      if (const std::size_t beats = monitor.accepted().size(); std::exchange(count, beats) != beats)
        since = os::now().steady;
      return os::now().steady - since > 1s;
    });
  };
  start();
  expect_beats();
  server.stop();
  expect_quiet();
  server.start();
  expect_beats();
  hook.set_judge(answering(503));
  run_job("false");
  expect_quiet();
  hook.set_judge({});
  expect_beats();
  EXPECT_EQ(monitor.accepted()[0].method, "GET");
}

}  // namespace
}  // namespace dagward::test
