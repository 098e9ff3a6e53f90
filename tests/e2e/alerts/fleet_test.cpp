#include <set>

#include "e2e/alerting.hpp"

namespace dagward::test {
namespace {

class ManyDags : public Alerting {
 protected:
  /// Returns what a bulk command did, as `NAME RESULT` for each.
  Words results(Words command, int status = 0) {
    command.emplace_back("--json");
    const Exited done = dagward(command);
    EXPECT_EQ(done.status, status) << done;
    Words found;
    for (const Json& each : done.json()) {
      found.push_back(fmt::format("{} {}", each.contains("run") ? each["run"].dump() : each.value("dag", ""),
                                  each.value("result", "")));
    }
    return found;
  }

  Words ids(const Words& command) {
    Words found;
    for (const Json& each : json(command))
      found.push_back(each["id"].is_string() ? each.value("id", "") : each["id"].dump());
    return found;
  }

  void put_teams() {
    put("a", "owner: data\ntags: [etl]\ntasks: {w: {run: 'echo \"Error: No Token\"; test -e $BOX/mended'}}");
    put("b", "owner: data\ntasks: {w: {run: 'echo \"Error: no table\"; test -e $BOX/mended'}}");
    put("c", "owner: web\ntags: [etl]\ntasks: {w: {run: 'true'}}");
  }
};

TEST_F(ManyDags, SixtyThatFailByOneCausePageOnceAndOneCommandRecoversThem) {
  const Receiver slack(like_slack());
  const Receiver pagerduty(like_pagerduty());
  use_channels(fmt::format("chat: {{type: slack, url: '{}'}}, pager: {{type: pagerduty, routing_key: k, url: '{}'}}",
                           slack.url(), pagerduty.url()));
  Words dags;
  for (int i = 0; i < 60; ++i) {
    dags.push_back(fmt::format("feed-{}{}", static_cast<char>('a' + (i / 26)), static_cast<char>('a' + (i % 26))));
    put(dags.back(),
        "tasks: {w: {run: 'echo \"Error: $DAGWARD_DAG: 503 from http://hub.test/$DAGWARD_DAG\"; test -e $BOX/up'}}");
  }
  put("other", "tasks: {w: {run: 'echo \"Error: no token\"; false'}}");
  start();
  for (const std::string& dag : dags) trigger(dag);
  run(dags.front());
  run("other");
  const auto open_pages = [&] {
    std::set<std::string> keys;
    for (const Json& event : pagerduty.bodies()) {
      if (event["event_action"] == "trigger") keys.insert(event["dedup_key"].get<std::string>());
      if (event["event_action"] == "resolve") keys.erase(event["dedup_key"].get<std::string>());
    }
    return keys.size();
  };
  wait_until([&] { return !slack.bodies().empty() && slack.bodies().back().dump().contains("60 DAGs have failed"); });
  const std::string list = slack.bodies().back()["blocks"].dump();
  for (const std::string& dag : dags) EXPECT_THAT(list, HasSubstr(dag));
  wait_until([&] { return pagerduty.accepted().size() == 3; });
  EXPECT_EQ(open_pages(), 2);
  EXPECT_LE(slack.accepted().size(), 3);

  const std::size_t start = list.find("dagward retry --group ") + std::string_view("dagward retry --group ").size();
  const std::string group = list.substr(start, list.find_first_not_of("0123456789", start) - start);
  const Json incidents = json({"incidents", "--group", group});
  EXPECT_THAT(incidents, SizeIs(60));
  EXPECT_EQ(incidents.back()["group"].dump(), group);
  EXPECT_EQ(next_alert()["group"].dump(), group);

  box.write("up", "");
  EXPECT_THAT(results({"retry", "--group", group, "--dry-run"}),
              AllOf(SizeIs(61), ::testing::Each(EndsWith("would be retried"))));
  EXPECT_THAT(results({"retry", "--group", group, "--wait"}), AllOf(SizeIs(61), ::testing::Each(EndsWith(" retried"))));
  EXPECT_THAT(results({"retry", "--group", group}), IsEmpty());
  EXPECT_THAT(json({"incidents"}), SizeIs(1));
  wait_until([&] { return open_pages() == 1; });
  EXPECT_THAT(pagerduty.accepted(), SizeIs(4));
}

TEST_F(ManyDags, SelectorsChooseDagsRunsAndIncidentsAndACutListSaysSo) {
  put_teams();
  start();
  for (const char* dag : {"a", "b", "c"}) run(dag);
  EXPECT_THAT(ids({"status", "--tag", "etl"}), ElementsAre("a", "c"));
  EXPECT_THAT(ids({"status", "--tag", "etl", "--failed"}), ElementsAre("a"));
  EXPECT_THAT(ids({"runs", "--owner", "data"}), ElementsAre("2", "1"));
  EXPECT_THAT(ids({"runs", "--cause", "no token", "--since", "1h"}), ElementsAre("1"));
  EXPECT_THAT(ids({"runs", "--cause", "%"}), IsEmpty());
  EXPECT_THAT(ids({"runs", "--since", "2999-01-01T00:00:00Z"}), IsEmpty());
  EXPECT_THAT(dagward({"runs", "--limit", "2", "--json"}).err, HasSubstr("cut after 2 runs"));
  EXPECT_EQ(dagward({"runs", "--limit", "3"}).err, "");
  EXPECT_THAT(dagward({"retry", "--tag", "etk"}).err, HasSubstr("did you mean 'etl'"));
  for (const Words& wrong :
       {Words{"retry", "1", "--dry-run"}, Words{"pause", "a", "--tag", "etl"}, Words{"retry"}, Words{"ack"}})
    EXPECT_EQ(dagward(wrong).status, 2) << wrong.size();
  EXPECT_EQ(dagward({"pause", "--tag", ""}).status, 1);

  EXPECT_THAT(results({"pause", "--owner", "data", "--dry-run"}),
              ElementsAre("a would be paused", "b would be paused"));
  EXPECT_THAT(results({"pause", "--tag", "etl"}), ElementsAre("a paused", "c paused"));
  EXPECT_THAT(results({"resume", "--owner", "data"}), ElementsAre("a resumed", "b unchanged"));
  EXPECT_EQ(status_of("c")["paused"], true);
  EXPECT_THAT(results({"silence", "--failed", "--for", "1h"}), ElementsAre("a silenced", "b silenced"));
  EXPECT_EQ(status_of("c")["silenced_until"], Json());
  EXPECT_THAT(results({"ack", "--cause", "table"}), ElementsAre("b acked"));
  EXPECT_THAT(results({"retry", "b", "--failed", "--wait"}, 1), ElementsAre("2 retried"));
}

TEST_F(ManyDags, ABulkRetryLeavesWhatIsMadeGoodAndGoesOnAfterARefusal) {
  put_teams();
  put("daily", "schedule: '@daily'\nstart_paused: true\ntasks: {w: {run: 'test -e $BOX/mended'}}");
  start();
  const auto run_slot = [&](const char* slot) { dagward({"trigger", "daily", "--slot", slot, "--wait"}); };
  run("a");
  run_slot("2026-01-01");
  run_slot("2026-01-02");
  box.write("mended", "");
  run_slot("2026-01-01");
  put("a", "tasks: nonsense");
  EXPECT_THAT(results({"retry", "--failed", "--wait"}, 1), ElementsAre("1 refused", "3 retried"));
}

TEST_F(ManyDags, ABulkRetryRunsASlotThatHasFailedTwiceOnlyOnce) {
  put("daily", "schedule: '@daily'\nstart_paused: true\ntasks: {w: {run: 'test -e $BOX/mended; gate w'}}");
  start();
  for (int twice = 0; twice < 2; ++twice)
    dagward({"backfill", "daily", "--from", "2026-01-02", "--to", "2026-01-02", "--wait"});
  box.write("mended", "");
  EXPECT_THAT(results({"retry", "--failed"}), ElementsAre("1 unchanged", "2 retried"));
  reached("w");
  EXPECT_THAT(results({"retry", "--failed"}), ElementsAre("1 unchanged"));
  open("w");
}

TEST_F(ManyDags, ABulkRetryLeavesTheWorkOfOlderRunsToTheNewestWhereThatDoesIt) {
  put("cursor", "tasks: {w: {run: 'test -e $BOX/mended; echo cursor=1 >> $DAGWARD_OUTPUT', cursor: {initial: '0'}}}");
  put("since", "tasks: {w: {run: 'test -e $BOX/mended; echo $DAGWARD_SINCE'}}");
  start();
  for (const char* dag : {"cursor", "cursor", "since", "since"}) run(dag);
  box.write("mended", "");
  EXPECT_THAT(results({"retry", "--failed", "--wait"}),
              ElementsAre("2 retried", "4 retried", "1 unchanged", "3 unchanged"));
  EXPECT_THAT(json({"incidents"}), IsEmpty());
  EXPECT_THAT(results({"retry", "--failed"}), ElementsAre("1 unchanged", "3 unchanged"));
  EXPECT_THAT(dagward({"retry", "--group", "999"}).err, HasSubstr("there is no group 999"));
}

TEST_F(ManyDags, ABulkCancelStopsQueuedRunsFirstAndCalledOnesThroughTheirCallers) {
  put("callee", "tags: [x]\ntasks: {w: {run: gate w}}");
  put("caller", "tags: [x]\ntasks: {w: {dag: callee}}");
  start();
  trigger("caller");
  reached("w");
  trigger("caller");
  EXPECT_THAT(results({"cancel", "--tag", "x", "--wait"}), ElementsAre("3 cancelled", "2 unchanged", "1 cancelled"));
  EXPECT_THAT(ids({"runs", "--state", "cancelled"}), SizeIs(3));
  EXPECT_THAT(results({"cancel", "--tag", "x"}), IsEmpty());
  expect_no_other_alert();
}

TEST_F(ManyDags, AChannelGetsTheAlertsAndTheReportOfItsOwnDagsAndALateReportOnce) {
  const Receiver team;
  const auto configure_team = [&](const char* schedule) {
    use_channels(fmt::format("team: {{type: webhook, url: '{}', tags: etl, report: '{}'}}", team.url(), schedule));
  };
  configure_team("@yearly");
  put_teams();
  start();
  for (const char* dag : {"a", "b"}) run(dag);
  EXPECT_EQ(expect_alert("opened", "failed")["dag"], "b");
  wait_until([&] { return team.accepted().size() == 1; });
  expect_no_other_alert();
  stop();
  box.write("home/reports_sent", R"({"team": "2020-06-01T00:00:00Z"})");
  start();
  wait_until([&] { return team.accepted().size() == 2; });
  const Json report = team.bodies().back();
  EXPECT_EQ(report["kind"], "report");
  EXPECT_THAT(report["text"].get<std::string>(), AllOf(HasSubstr("No Token"), Not(HasSubstr("no table"))));
  wait_until([&] { return !box.read("home/reports_sent").contains("2020"); });
  expect_no_other_alert();
  EXPECT_THAT(team.accepted(), SizeIs(2));

  configure_team("every 1s");
  json({"reload"});
  wait_until([&] { return team.accepted().size() >= 4; });
}

}  // namespace
}  // namespace dagward::test
