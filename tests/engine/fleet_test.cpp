// Groups, flapping and routing: what people hear when there are many DAGs.

#include "dagward/model/text.hpp"
#include "engine/incidents/shared_signature.hpp"
#include "support/rig.hpp"

namespace dagward::test {
namespace {

using engine::Audience;

class Fleet : public Rig {
 protected:
  Fleet() {
    policy.channels = {
        {"hook", {}}, {"chat", {.audience = Audience::Reader}}, {"pager", {.audience = Audience::Pager}}};
    for (const char* id : {"a", "b", "c", "d"}) files[id] = "tasks: {work: {run: x}}";
    restart();
  }

  RunId fail_in(const std::string& dag, const std::string& cause = "the upstream is down") {
    const RunId run = trigger(dag);
    fail("work", 1, cause);
    return run;
  }

  void succeed_in(const std::string& dag) {
    trigger(dag);
    succeed("work");
  }

  /// Runs DAG `a` once for each letter, an hour apart: `f` fails, and `s` succeeds.
  void play(std::string_view results) {
    for (const char result : results) {
      result == 'f' ? void(fail_in("a")) : succeed_in("a");
      pass(1h);
    }
  }

  /// Returns the channel's messages since the last call, as `EVENT KIND DAG...`.
  std::vector<std::string> heard(const std::string& channel) {
    std::vector<std::string> each;
    for (std::size_t& next = heard_until[channel]; next < sent.size(); ++next) {
      const Alert& alert = sent[next].alert;
      if (sent[next].channel != channel) continue;
      std::string& text =
          each.emplace_back(fmt::format("{} {} {}", name_of(alert.event), name_of(alert.kind), alert.dag));
      for (const std::string& dag : alert.group.value_or(GroupSummary()).dags) text += dag;
    }
    return each;
  }

  void use_channels(std::map<std::string, engine::ChannelPolicy> channels) {
    policy.channels = std::move(channels);
    restart();
  }

  std::map<std::string, std::size_t> heard_until;
};

bool have_one_cause(const std::string& one, const std::string& other) {
  const TaskRecord first{.reason = Reason::Exit, .cause = one, .exit_code = 1};
  const TaskRecord second{.reason = Reason::Exit, .cause = other, .exit_code = 7};
  const std::string forms = engine::shared_signature({.dag = "gems"}, &first);
  const std::string other_forms = engine::shared_signature({.dag = "npm"}, &second);
  return std::ranges::any_of(split(forms, '\n'),
                             [&](auto form) { return std::ranges::count(split(other_forms, '\n'), form) > 0; });
}

TEST(SharedSignatures, DagsNamesAndPathsDoNotPartACauseAndServersDo) {
  for (const auto& [one, other] :
       Variables{{"gems: connection refused", "npm: connection refused"},
                 {"cannot reach gems.test", "cannot reach gems.test"},
                 {"503 Server Error for url: https://hub.test/v1/ruby?page=2",
                  "503 Server Error for url: https://hub.test/js"},
                 {"Max retries exceeded with url: /ruby (refused)", "Max retries exceeded with url: /js (refused)"},
                 {"03:00:01 read tcp 10.0.0.1:5301->10.0.0.5:443: reset",
                  "03:00:09 read tcp 10.0.0.1:6112->10.0.0.5:443: reset"}}) {
    EXPECT_TRUE(have_one_cause(one, other)) << one;
  }
  for (const auto& [one, other] : Variables{{"cannot reach 10.0.0.5", "cannot reach 10.0.0.6"},
                                            {"cannot reach localhost:5432", "cannot reach localhost:6379"},
                                            {"Failed to connect to db port 5432", "Failed to connect to db port 6379"},
                                            {"HTTP 503 from https://a.test/x", "HTTP 503 from https://b.test/x"},
                                            {"HTTP 503", "HTTP 401"}}) {
    EXPECT_FALSE(have_one_cause(one, other)) << one;
  }
}

TEST_F(Fleet, PeopleGetTheFirstAtOnceThenOneListOneReminderAndOneEnd) {
  fail_in("a");
  EXPECT_THAT(heard("pager"), ElementsAre("opened failed a"));
  fail_in("b");
  restart();
  fail_in("c");
  fail_in("d", "no token");
  EXPECT_THAT(heard("pager"), ElementsAre("opened failed d"));
  pass(10s);
  EXPECT_THAT(heard("pager"), ElementsAre("joined failed abc"));
  const GroupId group = last_alert().group.value().id;
  EXPECT_EQ(last_alert().trouble.steps.back().command, fmt::format("dagward retry --group {}", group));
  succeed_in("d");
  restart();
  pass(13h);
  EXPECT_THAT(heard("pager"), ElementsAre("resolved failed d", "reminder failed abc"));
  succeed_in("a");
  succeed_in("c");
  EXPECT_THAT(heard("pager"), IsEmpty());
  succeed_in("b");
  EXPECT_THAT(heard("pager"), ElementsAre("resolved failed b"));
  EXPECT_EQ(last_alert().group.value().id, group);
  EXPECT_THAT(heard("chat"), SizeIs(6));
  EXPECT_THAT(heard("hook"), SizeIs(4 + 3 + 4));
}

TEST_F(Fleet, LaterListsKeepTheirDistanceAndAGroupClosesAfterAGap) {
  fail_in("a");
  fail_in("b");
  pass(1min);
  fail_in("c");
  pass(3min);
  EXPECT_THAT(heard("chat"), ElementsAre("opened failed a", "joined failed ab"));
  pass(8min);
  fail_in("d");
  EXPECT_THAT(heard("chat"), ElementsAre("joined failed abc", "opened failed d"));
}

TEST_F(Fleet, AGroupTakesNoDagAfterAnHour) {
  fail_in("a");
  for (int round = 0; round < 7; ++round) {
    pass(9min);
    const std::string id = fmt::format("e{}", round);
    put(id, "tasks: {work: {run: x}}");
    heard("pager");
    fail_in(id);
    EXPECT_EQ(heard("pager").size(), round == 6 ? 1 : 0) << round;
  }
}

TEST_F(Fleet, ANewCausePagesAndThePageOfTheOldOneEndsWithItsLastDag) {
  fail_in("a");
  fail_in("b");
  pass(1min);
  heard("pager");
  heard("chat");
  fail_in("a", "no token");
  EXPECT_THAT(heard("pager"), ElementsAre("updated failed a"));
  fail_in("b", "no table");
  EXPECT_THAT(heard("pager"), ElementsAre("resolved failed b", "updated failed b"));
  EXPECT_THAT(heard("chat"), ElementsAre("updated failed a", "updated failed b"));
}

TEST_F(Fleet, ASilencedFirstDagDoesNotHideTheOthers) {
  engine->silence("a", 1h, "tester", now).value();
  fail_in("a");
  fail_in("b");
  EXPECT_THAT(heard("pager"), ElementsAre("opened failed b"));
  pass(2h);
  EXPECT_THAT(heard("pager"), ElementsAre("joined failed ab"));
}

TEST_F(Fleet, ARenamedOrRetiredDagLeavesNoPageOpen) {
  fail_in("a");
  fail_in("b");
  files.erase("a");
  put("e", "renamed_from: a\ntasks: {work: {run: x}}");
  pass(1min);
  remove("b");
  succeed_in("e");
  EXPECT_THAT(heard("pager"), ElementsAre("opened failed a", "joined failed be", "resolved failed e"));
}

TEST_F(Fleet, AnIncidentOfAnEarlierVersionKeepsItsOwnPageUntilANewCause) {
  fail_in("a");
  store.incidents.at(1).groups.clear();
  store.incidents.at(1).told_to.clear();
  sent.clear();
  restart();
  pass(13h);
  fail_in("a", "no token");
  EXPECT_THAT(heard("pager"), ElementsAre("reminder failed a", "resolved failed a", "updated failed a"));
  for (const Message& each : sent)
    EXPECT_EQ(each.alert.group.has_value(), each.alert.event == AlertEvent::Updated) << each.channel;
}

TEST_F(Fleet, ANewChannelGetsOneMessageAndOneListForAGroup) {
  for (const char* id : {"a", "b", "c"}) fail_in(id);
  pass(1h);
  policy.channels["mail"] = {.audience = Audience::Reader};
  engine->set_policy(policy, now);
  engine->resend_open_incidents("mail", now);
  pass(1min);
  EXPECT_THAT(heard("mail"), ElementsAre("reminder failed a", "joined failed abc"));
}

TEST_F(Fleet, ADagThatFailsEveryOtherRunIsSaidOnceToFlapAndResolvesWhenSteady) {
  play("fsfs");
  EXPECT_THAT(heard("chat"), SizeIs(4));
  play("fsfsffsf");
  restart();
  EXPECT_THAT(heard("chat"), ElementsAre("opened flapping a"));
  EXPECT_EQ(last_alert().trouble.summary, "a is flapping: 3 of its last 5 runs failed");
  play("ssss");
  EXPECT_THAT(heard("chat"), ElementsAre("reminder flapping a"));
  pass(48h);
  play("s");
  EXPECT_THAT(heard("chat"), ElementsAre("resolved flapping a"));
  play("f");
  EXPECT_THAT(heard("chat"), ElementsAre("opened failed a"));
}

TEST_F(Fleet, AfterFailuresDoesNotHideFlapping) {
  put("a", "alerts: {after_failures: 2}\ntasks: {work: {run: x}}");
  play("fsfsfsfs");
  EXPECT_THAT(heard("pager"), ElementsAre("opened flapping a"));
}

TEST_F(Fleet, FlappingHidesNeitherANewCauseNorFailuresInARow) {
  play("fsfsfs");
  heard("chat");
  fail_in("a", "no token");
  EXPECT_THAT(heard("chat"), ElementsAre("updated flapping a"));
  fail_in("a", "no token");
  fail_in("a", "no token");
  EXPECT_THAT(heard("chat"), ElementsAre("opened failed a"));
}

TEST_F(Fleet, RetriesAndRareFailuresAreNoFlapping) {
  for (int night = 0; night < 5; ++night) {
    ASSERT_TRUE(retry(fail_in("a")));
    succeed("work");
  }
  play("sssssfsssssfsssssf");
  EXPECT_THAT(heard("chat"), Not(Contains(HasSubstr("flapping"))));
}

TEST_F(Fleet, AChannelWithOwnersOrTagsTakesThoseAndTheOthersTakeTheRest) {
  put("a", "owner: data\ntasks: {work: {run: x}}");
  put("b", "tags: [web, money]\ntasks: {work: {run: x}}");
  put("d", "owner: data\nalerts: {channels: [rest]}\ntasks: {work: {run: x}}");
  use_channels({{"data", {.audience = Audience::Pager, .owners = {"data"}}},
                {"money", {.audience = Audience::Pager, .tags = {"money"}}},
                {"rest", {}}});
  for (const char* id : {"a", "b", "c", "d"}) fail_in(id);
  engine->raise_incident({"", IncidentKind::Disk}, {.summary = "the disk is full"}, now);
  pass(1min);
  EXPECT_THAT(heard("data"), ElementsAre("opened failed a"));
  EXPECT_THAT(heard("money"), ElementsAre("opened failed b"));
  EXPECT_THAT(heard("rest"), ElementsAre("opened failed c", "opened failed d", "opened disk "));

  policy.channels.erase("rest");
  restart();
  EXPECT_THAT(heard("money"), Contains("reminder disk "));
}

TEST_F(Fleet, WhoeverHeardOfAnIncidentHearsOfItsEndThoughTheOwnerHasChanged) {
  use_channels({{"old", {.owners = {"old"}}}, {"new", {.owners = {"new"}}}});
  put("a", "owner: old\ntasks: {work: {run: x}}");
  fail_in("a");
  put("a", "owner: new\ntasks: {work: {run: x}}");
  succeed_in("a");
  EXPECT_THAT(heard("old"), ElementsAre("opened failed a", "resolved failed a"));
}

TEST_F(Fleet, AWarningThatItsOwnersChannelDoesNotTakeGoesToTheOthers) {
  const engine::AlertPolicy routes{{{"pager", {.min_severity = Severity::Critical, .owners = {"data"}}}, {"chat", {}}}};
  const Dag dag{.owner = "data"};
  EXPECT_THAT(routes.channels_for(Severity::Critical, &dag), ElementsAre("pager"));
  EXPECT_THAT(routes.channels_for(Severity::Warning, &dag), ElementsAre("chat"));
  EXPECT_THAT(routes.channels_for(Severity::Critical, nullptr, "chat"), ElementsAre("pager"));
}

}  // namespace
}  // namespace dagward::test
