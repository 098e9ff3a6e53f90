#include "dagward/alert/formats.hpp"

#include "support/receiver.hpp"
#include "support/sandbox.hpp"

namespace dagward::test {
namespace {

const alert::Origin kOrigin{"vm1", "abc", " --home '/srv/my home'"};

Alert failure() {
  return {.id = 7,
          .at = at("2026-03-02T18:00:05Z"),
          .opened_at = at("2026-03-02T18:00:05Z"),
          .count = 1,
          .trouble = {.summary = "gems failed at fetch",
                      .cause = "KeyError: 'gems'",
                      .reason = Reason::Exit,
                      .run = 42,
                      .failed_tasks = {"fetch"},
                      .failed_count = 1,
                      .failures = {{"fetch", Reason::Exit, "KeyError: 'gems'", 3, 1}},
                      .blocked = {"load"},
                      .blocked_count = 1,
                      .log = "page 3\nKeyError: 'gems'",
                      .steps = {{"Retry", "dagward retry 42"}}},
          .dag = "gems",
          .owner = "data team",
          .runbook = "https://127.0.0.1/gems?a=1&b=2",
          .timezone = "Asia/Seoul",
          .last_success = at("2026-03-01T18:04:00Z"),
          .file_changed = true};
}

/// Every text as long as it can be, and made of what is longest once it is escaped.
Alert monster() {
  const auto text = [](std::size_t size) {
    std::string out;
    while (out.size() < size) out += "<!channel>&&&&```가";
    return out;
  };
  Alert alert = failure();
  alert.event = AlertEvent::Reminder;
  alert.name = alert.owner = text(200);
  alert.runbook = "https://" + std::string(990, '&');
  alert.trouble = {.summary = text(900),
                   .cause = text(2000),
                   .failed_tasks = std::vector(1000, text(384)),
                   .failed_count = 5000,
                   .failures = std::vector(10, TaskFailure{text(384), Reason::Exit, text(1000)}),
                   .blocked = std::vector(10, text(384)),
                   .blocked_count = 99,
                   .log = text(1200) + "\n" + text(1200),
                   .notes = {text(800), text(800)},
                   .steps = std::vector(4, Step{"Do", "dagward " + text(900)}),
                   .revision = std::string(40, 'f'),
                   .commits = std::vector(10, Commit{std::string(40, 'f'), text(300), text(300)}),
                   .commit_count = 999};
  return alert;
}

const alert::Origin kServedOrigin{.host = "vm1", .url = "https://vm1.test"};

TEST(Commits, EveryFormatListsThoseSinceTheLastSuccess) {
  std::vector one{failure()};
  const std::string id = "0123456789" + std::string(30, 'a');
  one[0].trouble.revision = id;
  one[0].trouble.commits = {{id, "ann", "Read\ngems"}};
  one[0].trouble.commit_count = 3;
  const std::string line = "0123456789 Read gems (ann)";
  EXPECT_THAT(alert::plain_text(one[0], kOrigin),
              AllOf(HasSubstr("Commits since the last success:\n  " + line + "\n  and 2 more\n"),
                    HasSubstr("Commit: 0123456789\n")));
  EXPECT_THAT(alert::slack_body(one, kOrigin), HasSubstr(line));
  EXPECT_THAT(alert::pagerduty_body(one[0], kOrigin, "key"), HasSubstr(line));
  const Json body = Json::parse(alert::webhook_body(one[0], kOrigin));
  EXPECT_EQ(body["revision"], id);
  EXPECT_EQ(body["commits"][0]["author"], "ann");
  EXPECT_EQ(body["commit_count"], 3);
}

TEST(Links, EveryFormatLeadsToTheFailedTask) {
  const std::string url = "https://vm1.test/runs/42/tasks/fetch";
  const std::vector one{failure()};
  EXPECT_EQ(Json::parse(alert::webhook_body(one[0], kServedOrigin))["url"], url);
  EXPECT_EQ(Json::parse(alert::webhook_body(one[0], kOrigin))["url"], nullptr);
  EXPECT_EQ(Json::parse(alert::pagerduty_body(one[0], kServedOrigin, "key"))["links"][0]["href"], url);
  EXPECT_THAT(alert::email_message(one, kServedOrigin, {}), HasSubstr("\r\n" + url + "\r\n"));
  EXPECT_THAT(alert::slack_body(one, kServedOrigin), HasSubstr("<" + url + "|"));
  EXPECT_THAT(alert::slack_body(std::vector(5, one[0]), kServedOrigin), HasSubstr("<" + url + "|"));
}

TEST(Links, WithoutATaskTheyLeadToTheRunTheDagOrTheIncidents) {
  const auto url_of = [](const Alert& alert) { return Json::parse(alert::webhook_body(alert, kServedOrigin))["url"]; };
  EXPECT_EQ(url_of({.trouble = {.run = 42}, .dag = "gems"}), "https://vm1.test/runs/42");
  EXPECT_EQ(url_of({.trouble = {.run = 42, .task = "load"}, .dag = "gems"}), "https://vm1.test/runs/42/tasks/load");
  EXPECT_EQ(url_of({.dag = "가"}), "https://vm1.test/dags/%EA%B0%80");
  EXPECT_EQ(url_of({.kind = IncidentKind::Disk}), "https://vm1.test/incidents");
}

TEST(Links, TheLongestStaysWithinSlacksLimits) {
  Alert alert = monster();
  alert.trouble.run = 42;
  for (const std::size_t count : {3U, 8U}) {
    const std::vector alerts(count, alert);
    const std::size_t fit = alert::slack_capacity(alerts, kServedOrigin);
    EXPECT_EQ(slack_objection(alert::slack_body(std::span(alerts).first(fit), kServedOrigin)), "") << count;
  }
}

TEST(Wording, WhatBrokeWhyAndWhatToTypeComeFirst) {
  EXPECT_EQ(alert::plain_text(failure(), kOrigin), R"(gems failed at fetch
KeyError: 'gems'

Retry:  dagward retry 42 --home '/srv/my home'

Around the cause:
  page 3
  KeyError: 'gems'

Run: 42 (exit 1, 3 attempts)
Blocked: load
Last success: 23h56m ago (2026-03-02 03:04 KST)
DAG file: changed since the last success
Owner: data team
Runbook: https://127.0.0.1/gems?a=1&b=2
Dagward on vm1, incident 7 (failed, critical), 2026-03-03 03:00 KST
)");
}

TEST(Wording, ARecoveryListsTheRunsThatWereNeverMadeGood) {
  Alert alert = failure();
  alert.event = AlertEvent::Resolved;
  alert.trouble = {.summary = "gems works again"};
  alert.failed_runs = {{42, at("2026-03-01T18:00:00Z"), at("2026-03-02T18:00:00Z")}};
  EXPECT_THAT(alert::plain_text(alert, {}),
              AllOf(StartsWith("Resolved: gems works again\n"),
                    HasSubstr("2026-03-02 03:00 KST to 2026-03-03 03:00 KST:  dagward retry 42\n")));
}

TEST(SlackFormat, NoAlertOrBurstPassesALimitOrMentionsAnybody) {
  for (const Alert& alert : {failure(), monster()}) {
    for (const std::size_t count : {1U, 3U, 4U, 200U}) {
      const std::vector alerts(count, alert);
      const std::size_t fit = alert::slack_capacity(alerts, kOrigin);
      ASSERT_GE(fit, alert == failure() ? std::min<std::size_t>(count, 60) : 1);
      EXPECT_EQ(slack_objection(alert::slack_body(std::span(alerts).first(fit), kOrigin)), "") << count;
    }
  }
}

TEST(SlackFormat, AListAndAReportGoAloneAndWhole) {
  Alert list = failure();
  list.group = {.id = 9, .dags = std::vector(1000, std::string(60, 'd')), .dag_count = 5000};
  Alert report{.kind = IncidentKind::Report,
               .trouble = {.summary = "a week", .notes = std::vector(60, std::string(99, 'r'))}};
  report.trouble.notes.back() = "the last line <!channel>";
  for (const auto& [alert, end] : {std::pair(list, "and 4934 more"), std::pair(report, "the last line &lt;")}) {
    const std::vector alerts{failure(), alert, failure()};
    EXPECT_EQ(alert::slack_capacity(alerts, kOrigin), 1);
    EXPECT_EQ(alert::slack_capacity(std::span(alerts).subspan(1), kOrigin), 1);
    const std::string body = alert::slack_body({&alert, 1}, kOrigin);
    EXPECT_EQ(slack_objection(body), "");
    EXPECT_THAT(body, HasSubstr(end));
  }
}

TEST(PagerDutyFormat, AnEventIsWithinItsLimitsAndItsEndHasTheSameKey) {
  Alert alert = monster();
  const std::string trigger = alert::pagerduty_body(alert, kOrigin, "key");
  EXPECT_EQ(pagerduty_objection(trigger), "");
  alert.event = AlertEvent::Resolved;
  alert.at += 1h;
  const auto key = [&](const alert::Origin& origin) {
    return Json::parse(alert::pagerduty_body(alert, origin, "key"))["dedup_key"];
  };
  EXPECT_EQ(key(kOrigin), Json::parse(trigger)["dedup_key"]);
  EXPECT_NE(key({"vm1", "another daemon"}), key(kOrigin));
}

TEST(EmailFormat, UsersTextAddsNoHeaderAndNoLineIsTooLong) {
  Alert alert = monster();
  alert.trouble.summary = "x\r\nBcc: someone@127.0.0.1\r\n";
  const std::string message =
      alert::email_message({&alert, 1}, kOrigin, {.from = "a@localhost", .to = {"b@localhost"}});
  EXPECT_THAT(message.substr(0, message.find("\r\n\r\n")), Not(HasSubstr("\nBcc")));
  std::istringstream lines(message);
  for (std::string line; std::getline(lines, line);) {
    EXPECT_LE(line.size(), 79);
    EXPECT_TRUE(std::ranges::all_of(line, [](unsigned char byte) { return byte < 0x80; }));
  }
}

}  // namespace
}  // namespace dagward::test
