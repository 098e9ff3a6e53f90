// Gaps, waiting slots and backfills downstream, with the cookbook's shop as it is in dags/.

#include <csignal>

#include "dagward/model/text.hpp"
#include "support/site.hpp"

namespace dagward::test {
namespace {

class Shop : public Site {
 protected:
  Shop() {
    env["HOME"] = box / "user";
    std::filesystem::copy(SOURCE_DIR "/dags/_shop", box / "dags");
    for (int day = 1; day <= 28; ++day) {
      for (const char* name : {"orders", "refunds", "visits"}) put_export(name, day, "a\nb\n");
    }
    // The real midnight must add neither a run nor a gap in the middle of a test.
    for (const char* file : {"dags/_collector.yaml", "dags/month_report.yaml"})
      box.write(file, "catchup: all\n" + box.read(file));
    start();
    json({"pause", "--all"});
  }

  void put_export(const std::string& name, int day, const std::string& rows) const {
    box.write(fmt::format("user/shop/exports/{}-2026-02-{:02}.csv", name, day), rows);
  }

  Exited backfill_february(const std::string& dag, const Words& more) const {
    Words words{"backfill", dag, "--from", "2026-02-02", "--to", "2026-03-01"};
    words.insert(words.end(), more.begin(), more.end());
    return dagward(words);
  }

  [[nodiscard]] Json runs(const std::string& dag, const std::string& state) const {
    return json({"runs", dag, "--state", state, "--limit", "1000"});
  }
};

TEST_F(Shop, TwoFailedDaysHoldUpWhatBuildsOnThemUntilOneCommandFillsThem) {
  put_export("refunds", 10, "");
  put_export("refunds", 11, "");
  EXPECT_EQ(backfill_february("orders", {"--wait"}).status, 0);
  EXPECT_EQ(backfill_february("visits", {"--wait"}).status, 0);
  EXPECT_THAT(backfill_february("refunds", {"--downstream", "--dry-run"}).out,
              AllOf(HasSubstr("It would run: 28 slots of daily_stats"),
                    HasSubstr("It would run: 1 slot of month_report from 2026-03-01 00:00 Asia/Seoul")));
  EXPECT_EQ(backfill_february("refunds", {"--downstream", "--wait"}).status, 1);
  wait_until([&] { return runs("daily_stats", "success").size() == 26 && runs("month_report", "queued").size() == 1; });

  EXPECT_EQ(json({"gaps"}), Json::parse(R"([{"dag": "refunds", "from": "2026-02-10T15:00:00.000000Z",
      "to": "2026-02-11T15:00:00.000000Z", "slots": 2, "why": "failed", "timezone": "Asia/Seoul"}])"));
  EXPECT_THAT(dagward({"gaps"}).out, HasSubstr("2026-02-11 00:00 Asia/Seoul  2026-02-12 00:00 Asia/Seoul"));
  EXPECT_EQ(status_of("refunds")["gaps"], 2);
  EXPECT_THAT(dagward({"status"}).out, HasSubstr("2 slots whose work is not done"));
  EXPECT_THAT(dagward({"why", "daily_stats"}).out, HasSubstr("refunds has not covered its slot of 2026-02-11"));
  EXPECT_THAT(runs("daily_stats", "queued"), SizeIs(2));
  EXPECT_FALSE(box.has("user/shop/stats/2026-02-10"));
  EXPECT_FALSE(box.has("user/shop/report-2026-02.txt"));

  put_export("refunds", 10, "a\nb\n");
  put_export("refunds", 11, "a\nb\n");
  box.write("bin/install", "#!/bin/sh\ngate held\nexec /usr/bin/install \"$@\"\n");
  Child filling = spawn({"backfill", "refunds", "--missing", "--downstream", "--wait"});
  reached("held");
  kill_daemon(SIGKILL);
  start();
  open("held");
  const Exited filled = filling.wait();
  EXPECT_EQ(filled.status, 0) << filled.out << filled.err;
  EXPECT_EQ(box.read("user/shop/report-2026-02.txt"), "28 days, 168 rows\n");
  EXPECT_THAT(json({"gaps"}), IsEmpty());
  EXPECT_EQ(
      sql(database_url(),
          "SELECT dag || ' ' || count(*) || ' ' || count(DISTINCT interval_end) FROM runs JOIN attempts ON run = id "
          "WHERE attempts.state = 'success' AND trigger = 'backfill' GROUP BY dag ORDER BY dag"),
      "daily_stats 28 28\nmonth_report 1 1\norders 28 28\nrefunds 28 28\nvisits 28 28");
  EXPECT_THAT(runs("daily_stats", "failed"), IsEmpty());
}

TEST_F(Shop, AGapOutlivesItsRunAndCanBeGivenUp) {
  put_export("orders", 3, "");
  EXPECT_EQ(backfill_february("orders", {"--wait"}).status, 1);
  sql(database_url(), "DELETE FROM runs");
  stop();
  start();
  EXPECT_EQ(json({"backfill", "orders", "--missing", "--dry-run"})["total"], 1);
  EXPECT_EQ(dagward({"gaps", "--accept"}).status, 2);
  EXPECT_THAT(dagward({"gaps", "orders", "--accept", "--from", ""}).err, HasSubstr("must not be empty"));
  EXPECT_THAT(json({"gaps", "orders", "--accept", "--to", "2026-02-03"}), IsEmpty());
  EXPECT_THAT(json({"gaps", "orders", "--accept"}), SizeIs(1));
  EXPECT_EQ(dagward({"gaps"}).out, "There is no gap.\n");
}

TEST_F(Shop, AnEditReachesARunThatIsWaiting) {
  put("job", "{schedule: '@yearly', after: orders, tasks: {work: {run: 'false', shards: 3}}}");
  const std::string id = json({"trigger", "job", "--slot", "2026-01-01"})["id"].dump();
  put("job", "{schedule: '@yearly', tasks: {mended: {run: 'true'}}}");
  const Json ended = wait(id);
  EXPECT_EQ(ended["state"], "success");
  EXPECT_THAT(ended["tasks"], SizeIs(1));
}

TEST_F(Shop, ABackfillThatOverridesAParamSaysThatItCoversNothingAndCanBeResumed) {
  put("job", R"(
schedule: '@yearly'
params: {target: live}
tasks: {work: {run: 'echo $PARAM_TARGET >> $BOX/loads; test -e $BOX/mended -o ${DAGWARD_INTERVAL_END:0:4} = 2020'}})");
  const auto backfill = [&](const std::string& target) {
    return dagward({"backfill", "job", "--from", "2020-01-01", "--to", "2021-01-01", "--missing", "--wait", "--param",
                    "target=" + target});
  };
  const Exited first = backfill("staging");
  EXPECT_EQ(first.status, 1);
  EXPECT_THAT(first.err, HasSubstr("override the param target, so they cover no slot"));
  box.write("mended", "");
  EXPECT_EQ(backfill("staging").status, 0);
  EXPECT_THAT(backfill("live").err, Not(HasSubstr("override")));
  EXPECT_EQ(box.read("loads"), "staging\nstaging\nstaging\nlive\nlive\n");
  EXPECT_THAT(dagward({"trigger", "job", "--slot", "2020-01-01", "--param", "target=x"}).err,
              HasSubstr("will not cover its slot"));
}

TEST_F(Shop, ARestoreLeavesAGapForEachSlotThatWasUnfinished) {
  json({"backfill", "month_report", "--from", "2026-02-01", "--to", "2026-03-01"});
  json({"db", "backup", box / "backup"});
  stop();
  json({"db", "restore", box / "backup"});
  start();
  EXPECT_EQ(status_of("month_report")["gaps"], 2);
}

TEST_F(Shop, ATriggerOrATrialRunsForASlotThatIsShownInTheDagsZone) {
  EXPECT_THAT(dagward({"trigger", "orders", "--slot", "2026-02-05", "--wait"}).out,
              HasSubstr("for 2026-02-05 00:00 Asia/Seoul"));
  EXPECT_TRUE(box.has("user/shop/orders/2026-02-04.csv"));
  const std::string file = box / "dags/orders.yaml";
  EXPECT_EQ(dagward({"try", file, "--slot", "2026-02-07"}).status, 0);
  EXPECT_TRUE(box.has("user/shop/orders/2026-02-06.csv"));
  EXPECT_THAT(dagward({"try", file, "--slot", "2026-02-07T01:00:00"}).err, HasSubstr("has no slot at"));
  box.write("user/shop/stats/2026-01-01", "5\n");
  EXPECT_EQ(dagward({"try", box / "dags/month_report.yaml", "--slot", "2026-02-01"}).status, 0);
  EXPECT_EQ(box.read("user/shop/report-2026-01.txt"), "1 days, 5 rows\n");
}

}  // namespace
}  // namespace dagward::test
