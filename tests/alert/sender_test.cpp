// What happens to alerts when a channel refuses them, is slow, or is changed.

#include <future>
#include <semaphore>

#include "dagward/alert/alert_sender.hpp"
#include "support/mail_server.hpp"

namespace dagward::test {
namespace {

using alert::ChannelType;
using ::testing::Pair;

Alert alert_about(const std::string& summary, const std::string& cause = "no token", const std::string& log = "") {
  return {.id = 7, .trouble = {.summary = summary, .cause = cause, .log = log}};
}

class Sender : public ::testing::Test {
 protected:
  Sender() {
    pause_loop();
    thread = std::thread([this] { loop.run(); });
    is_paused.acquire();
  }

  ~Sender() override {
    loop.stop();
    may_run.release();
    thread.join();
  }

  void use(alert::Channel channel) {
    channel.name = "ops";
    sender.configure({channel});
  }

  void use_mail(const MailServer& server, std::vector<std::string> to) {
    use({.type = ChannelType::Email, .url = server.url(), .from = "d@localhost", .to = std::move(to)});
  }

  void post(Alert alert) { sender.post({++posted, "ops", std::move(alert)}); }

  /// The loop runs only during this call, so a test needs no lock.
  void run_until(const std::function<bool()>& condition) {
    wait_until([&] {
      pause_loop();
      may_run.release();
      is_paused.acquire();
      return condition();
    });
  }

  void pause_loop() {
    loop.post([this] {
      is_paused.release();
      may_run.acquire();
    });
  }

  void run_until_all_are_done() {
    run_until([&] { return finished == posted; });
  }

  Sandbox box;
  Reaper reaper;
  os::Loop loop;
  std::binary_semaphore is_paused{0};
  std::binary_semaphore may_run{0};
  std::thread thread;
  std::int64_t posted = 0;
  std::int64_t finished = 0;
  std::map<std::string, std::string> errors;                 ///< The latest one of each channel and recipient.
  std::vector<std::pair<std::string, std::string>> dropped;  ///< Who has missed which summary.
  alert::AlertSender sender{loop,
                            {"vm1", "abc"},
                            {.done = [this](const auto& ids) { finished += std::ssize(ids); },
                             .tried =
                                 [this](const std::string& name, const auto& result, Duration, const auto& alerts) {
                                   errors[name] = result.error;
                                   for (const Alert& alert : alerts) dropped.emplace_back(name, alert.trouble.summary);
                                 }}};
};

TEST_F(Sender, EachMailRecipientGetsAnAlertOnceOrIsReportedAndNoneHoldsUpAnother) {
  const MailServer server(box);
  use_mail(server, {"busy@localhost", "Ann <ann@localhost>", "gone@localhost"});
  post(alert_about("first"));
  run_until([&] { return !dropped.empty(); });
  post(alert_about("second"));
  run_until([&] { return dropped.size() == 2; });
  EXPECT_THAT(errors, ElementsAre(Pair("ops", ""), Pair("ops:ann@localhost", ""),
                                  Pair("ops:busy@localhost", "the mail server answered 451 4.7.1 try again later"),
                                  Pair("ops:gone@localhost", "the mail server answered 550 5.1.1 no such user")));
  EXPECT_EQ(finished, 0);
  EXPECT_TRUE(sender.is_healthy());

  box.write("busy.open", "");
  sender.try_now("ops");
  run_until_all_are_done();
  EXPECT_THAT(server.mail_for("ann@"), UnorderedElementsAre(HasSubstr("first"), HasSubstr("second")));
  EXPECT_THAT(server.mail_for("busy@"), ElementsAre(AllOf(HasSubstr("first"), HasSubstr("second"))));
  EXPECT_THAT(dropped, ElementsAre(Pair("ops:gone@localhost", "first"), Pair("ops:gone@localhost", "second")));
}

TEST_F(Sender, MailThatIsRefusedForEveryRecipientWaitsUntilTheServerIsMended) {
  const MailServer server(box);
  use_mail(server, {"gone@localhost", "gone2@localhost"});
  post(alert_about("first"));
  run_until([&] { return errors["ops"].contains("550"); });
  EXPECT_FALSE(sender.is_healthy());
  box.write("gone.open", "");
  run_until_all_are_done();
  EXPECT_THAT(server.mail_for("gone2@"), SizeIs(1));
  EXPECT_THAT(dropped, IsEmpty());
}

TEST_F(Sender, AnAlertThatTheMailServerRefusesGoesWithoutItsLogAndTheOthersGoInFull) {
  const MailServer server(box);
  use_mail(server, {"ann@localhost"});
  post(alert_about("first", "no token", "page 1\nVIRUS"));
  post(alert_about("second", "no table", "page 2\nno table"));
  run_until_all_are_done();
  EXPECT_THAT(server.mail_for("ann@"),
              UnorderedElementsAre(AllOf(HasSubstr("first: no token"), HasSubstr("left out")), HasSubstr("page 2")));
  EXPECT_THAT(dropped, IsEmpty());
}

TEST_F(Sender, AnAlertIsDroppedOnlyIfItIsRefusedWithoutItsLogAndItsCauseToo) {
  const Receiver hook(
      [](const api::Request& request) { return api::Response{request.body.contains("VIRUS") ? 422 : 200}; });
  use({.url = hook.url()});
  post(alert_about("first", "VIRUS", "page 1\nVIRUS"));
  post(alert_about("VIRUS"));
  post(alert_about("third"));
  run_until_all_are_done();
  ASSERT_THAT(hook.bodies(), SizeIs(2));
  EXPECT_EQ(hook.bodies()[0]["summary"], "first");
  EXPECT_EQ(hook.bodies()[1]["cause"], "no token");
  EXPECT_THAT(dropped, ElementsAre(Pair("ops", "VIRUS")));
}

TEST_F(Sender, ADigestThatSlackRefusesIsSplitAndLosesNothing) {
  // This one has a lower limit than Dagward knows of.
  const Receiver slack(
      [](const api::Request& request) { return api::Response{request.body.size() > 6000 ? 400 : 200}; });
  use({.type = ChannelType::Slack, .url = slack.url()});
  for (int i = 100; i < 160; ++i) post(alert_about(fmt::format("d{} failed", i), std::string(200, 'x')));
  run_until_all_are_done();
  std::string all;
  for (const Json& body : slack.bodies()) all += body["blocks"].dump();
  std::size_t place = 0;
  for (int i = 100; i < 160; ++i) ASSERT_NE(place = all.find(fmt::format("d{} failed", i), place), std::string::npos);
  EXPECT_THAT(slack.statuses(), Contains(400));
  EXPECT_THAT(dropped, IsEmpty());
}

TEST_F(Sender, ANewCauseResolvesPagerDutysAlertOnceAndThenTriggersAnother) {
  const Receiver pagerduty(
      [count = 0](const api::Request&) mutable { return api::Response{++count == 3 ? 429 : 202}; });
  use({.type = ChannelType::PagerDuty, .url = pagerduty.url(), .routing_key = "key"});
  Alert alert = alert_about("job failed");
  for (const AlertEvent event : {AlertEvent::Opened, AlertEvent::Updated, AlertEvent::Reminder, AlertEvent::Resolved}) {
    alert.event = event;
    post(alert);
  }
  run_until_all_are_done();
  std::vector<std::string> actions;
  for (const Json& event : pagerduty.bodies()) {
    actions.push_back(event["event_action"]);
    EXPECT_EQ(event["dedup_key"], pagerduty.bodies()[0]["dedup_key"]);
  }
  EXPECT_THAT(actions, ElementsAre("trigger", "resolve", "trigger", "trigger", "resolve"));
}

TEST_F(Sender, AServerThatHangsDoesNotKeepAlertsFromTheOneThatReplacesIt) {
  const MailServer server(box);
  use_mail(server, {"slow@localhost"});
  post(alert_about("first"));
  run_until([&] { return !server.mail_for("slow@").empty(); });
  const Receiver hook;
  use({.url = hook.url()});
  run_until_all_are_done();
  EXPECT_THAT(hook.accepted(), SizeIs(1));
}

class Delivery : public ::testing::Test {
 protected:
  static std::string error_of(const alert::Channel& channel, alert::Patience patience = {}) {
    const Alert alert = alert_about("first");
    return alert::deliver(channel, alert::recipients_of(channel), {}, {&alert, 1}, patience, false)
        .begin()
        ->second.error;
  }

  Sandbox box;
  Reaper reaper;
};

TEST_F(Delivery, TheAnswerToAMessageMayTakeLongerThanAnyOtherStep) {
  const MailServer server(box);
  const Receiver hook([&](const api::Request&) {
    wait_until([&] { return box.has("slow.open"); });
    return api::Response();
  });
  const alert::Channel mail{
      .type = ChannelType::Email, .url = server.url(), .from = "d@localhost", .to = {"slow@localhost"}};
  std::vector<std::future<std::string>> patient;
  for (const alert::Channel& channel : {mail, alert::Channel{.url = hook.url()}}) {
    const alert::Patience patience{4s, alert::patience_with(channel.type).answer};
    patient.push_back(std::async(std::launch::async, error_of, channel, patience));
  }
  wait_until([&] { return !server.mail_for("slow@").empty(); });
  // This try begins later and gives up, which shows that the others have waited for longer than a step.
  EXPECT_EQ(error_of(mail, {.answer = 5s}), "Timeout was reached");
  box.write("slow.open", "");
  for (auto& each : patient) EXPECT_EQ(each.get(), "");
}

TEST_F(Delivery, NamesInAddressesArriveAsTheyWereWritten) {
  const MailServer server(box);
  ASSERT_EQ(error_of({.type = ChannelType::Email,
                      .url = server.url(),
                      .from = "알림 <d@localhost>",
                      .to = {"Ops, night <a@localhost>", R"("Zoë \"Z\"" <b@localhost>)", "c@localhost"}}),
            "");
  EXPECT_TRUE(std::ranges::all_of(server.mail_for("a@").at(0), [](unsigned char byte) { return byte < 0x80; }));
  EXPECT_THAT(server.decoded("From To"),
              StartsWith("a@localhost, b@localhost, c@localhost\n알림 <d@localhost>\n"
                         R"("Ops, night" <a@localhost>, "Zoë \"Z\"" <b@localhost>, c@localhost)"));
}

TEST_F(Delivery, ATestNamesEachRecipientThatItDidNotReachUnlessTheAddressIsASecret) {
  const MailServer server(box);
  EXPECT_EQ(alert::test_channel({.name = "ops",
                                 .type = ChannelType::Email,
                                 .url = server.url(),
                                 .from = "d@localhost",
                                 .to = {"ann@localhost", "busy@localhost", "gone@localhost"},
                                 .secrets = {"gone@localhost"}},
                                {}, "tester"),
            "ops:busy@localhost: the mail server answered 451 4.7.1 try again later; "
            "ops:recipient-3: the mail server answered 550 5.1.1 no such user");
}

}  // namespace
}  // namespace dagward::test
