// How commands, the API and the metrics show a run that was skipped, and a backfill that was skipped or given up.

#include "support/served.hpp"

namespace dagward::test {
namespace {

class ShownEndings : public Served {
 protected:
  /// Its slots are skipped until there is a file with their year as its name.
  void SetUp() override {
    put("job", R"(
schedule: '@yearly'
tasks:
  look: {run: 'test -e "$BOX/${DAGWARD_INTERVAL_END:0:4}" || test -e "$BOX/any"', skip_exit_codes: 1}
  load: {run: 'true', needs: look})");
    start();
  }

  Exited backfill() const {
    return dagward({"backfill", "job", "--from", "2020-01-01", "--to", "2022-01-01", "--wait"});
  }
};

TEST_F(ShownEndings, ASkippedRunExitsWithZeroAndIsNeverCalledASuccess) {
  for (const Words& command : {Words{"trigger", "job", "--wait"}, {"wait", "1"}, {"try", "dags/job.yaml"}}) {
    const Exited result = dagward(command);
    EXPECT_EQ(result.status, 0) << result;
    EXPECT_THAT(result.out,
                AllOf(HasSubstr("job: skipped"), HasSubstr("work was not done"), Not(HasSubstr("success"))));
  }
  EXPECT_THAT(json({"runs", "--state", "skipped"}), SizeIs(1));
  EXPECT_THAT(json({"runs", "--state", "success"}), IsEmpty());
  EXPECT_THAT(dagward({"status"}).out, HasSubstr("#1 skipped"));
  EXPECT_EQ(status_of("job")["health"], "new");
  EXPECT_EQ(status_of("job")["last_success"], nullptr);
  EXPECT_THAT(http("GET", "/metrics", bearer(new_token("prometheus", "viewer"))).body,
              AllOf(HasSubstr("dagward_runs_total{dag=\"job\",state=\"skipped\"} 1\n"),
                    HasSubstr("dagward_runs_total{dag=\"job\",state=\"success\"} 0\n"),
                    HasSubstr("dagward_dag_last_success_timestamp_seconds{dag=\"job\"} 0\n")));

  EXPECT_THAT(dagward({"show", "1"}).out, HasSubstr("dagward retry 1"));
  box.write("any", "");
  EXPECT_EQ(json({"retry", "1", "--wait"})["state"], "success");
}

TEST_F(ShownEndings, ABackfillCountsItsSkipsAndIsSkippedIfAllWere) {
  const Exited none = backfill();
  EXPECT_EQ(none.status, 0) << none;
  EXPECT_THAT(none.out, AllOf(HasSubstr("of job: skipped"), HasSubstr("3 slots: 3 skipped\n")));

  box.write("2021", "");
  const Exited some = backfill();
  EXPECT_EQ(some.status, 0) << some;
  EXPECT_THAT(some.out, AllOf(HasSubstr("of job: success"), HasSubstr("3 slots: 1 success, 2 skipped\n")));
  EXPECT_EQ(get("dags/job/backfills")[0]["runs"]["skipped"], 2);
  EXPECT_EQ(json({"backfill", "job", "--from", "2020-01-01", "--to", "2022-01-01", "--missing", "--dry-run"})["total"],
            2);
}

TEST_F(ShownEndings, ABackfillThatWasGivenUpSaysWhy) {
  put("doomed", "schedule: '@yearly'\ntasks: {work: {run: gate first}}");
  const std::string id = json({"backfill", "doomed", "--from", "2020-01-01", "--to", "2022-01-01"})["id"].dump();
  reached("first");
  EXPECT_EQ(get("backfills/" + id).at("cause"), nullptr);
  std::filesystem::remove(box / "dags/doomed.yaml");
  json({"reload"});
  open("first");
  const Exited ended = dagward({"wait", "--backfill", id});
  EXPECT_EQ(ended.status, 1);
  const Json shown = get("backfills/" + id);
  EXPECT_EQ(shown["state"], "cancelled");
  EXPECT_THAT(ended.out, HasSubstr("It was given up: " + shown["cause"].get<std::string>()));
}

TEST_F(ShownEndings, CompletionOffersTheStatesThatACommandTakes) {
  EXPECT_EQ(dagward({"__complete", "runs", "--state", "s"}).out, "words\nsuccess\nskipped\n");
  EXPECT_EQ(dagward({"__complete", "mark", "1", "look", ""}).out, "words\nsuccess\n");
}

}  // namespace
}  // namespace dagward::test
