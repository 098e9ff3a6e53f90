#include "support/served.hpp"

namespace dagward::test {
namespace {

class ForecastCommand : public Served {
 protected:
  ForecastCommand() { configure("workers: 4\npools: {db: 1}"); }

  [[nodiscard]] std::string next() const { return box / "next"; }
};

double seconds_between(const Json& first, const Json& second) {
  return std::chrono::duration<double>(second.get<Time>() - first.get<Time>()).count();
}

double seconds_of_task(const Json& run, const std::string& task) {
  const Json attempt = task_of(run, task)["attempts"][0];
  return seconds_between(attempt["started_at"], attempt["ended_at"]);
}

TEST_F(ForecastCommand, RealTasksThenWaitAsItHasSaid) {
  put("job", R"(
tasks:
  list: {run: 'test -e $BOX/hold && gate list; echo "items=[1,2,3]" >> $DAGWARD_OUTPUT'}
  load: {needs: list, run: sleep 0.7, pool: db, matrix: {n: '${{ tasks.list.items }}'}})");
  start();
  const Json earlier = run();
  ASSERT_EQ(earlier["state"], "success");
  box.write("hold", "");
  const std::string id = trigger();
  reached("list");
  const Json actions = get("actions");

  const Json forecast = json({"forecast", "--for", "1h"});
  ASSERT_THAT(forecast["waits"]["items"], SizeIs(1)) << forecast["waits"]["items"];
  const Json& wait = forecast["waits"]["items"][0];
  EXPECT_EQ(wait["task"], "load");
  EXPECT_EQ(wait["for"], Json::parse(R"([{"kind": "pool", "name": "db"}])"));
  EXPECT_EQ(forecast["runs"]["items"][0]["id"].dump(), id);
  EXPECT_EQ(forecast["runs"]["items"][0]["state"], "success");
  EXPECT_THAT(dagward({"forecast"}).out, AllOf(HasSubstr("pool db"), HasSubstr("job/load (3 instances)")));
  EXPECT_EQ(get("runs/" + id)["state"], "running");
  EXPECT_EQ(get("actions"), actions);

  open("list");
  const Json ended = Site::wait(id);
  const double waited = seconds_between(task_of(ended, "list")["attempts"][0]["ended_at"],
                                        task_of(ended, "load[3]")["attempts"][0]["started_at"]);
  // The last instance waits for the other two, which a busy machine may slow down differently in each run.
  const auto two_loads = [](const Json& run) {
    return seconds_of_task(run, "load[1]") + seconds_of_task(run, "load[2]");
  };
  EXPECT_NEAR(wait["longest_seconds"].get<double>(), two_loads(earlier), 1e-5);
  EXPECT_GE(waited, two_loads(ended));
  EXPECT_LT(waited, two_loads(ended) * 2);
}

TEST_F(ForecastCommand, AFolderIsPlayedWithTheDaemonsHistoryAndDeploysNothing) {
  put("job", "tasks: {work: {run: sleep 0.3}}");
  start();
  const double took = seconds_of_task(run(), "work");
  box.write("next/job.yaml", "schedule: every 1h\ntasks: {work: {run: sleep 0.3}}");
  box.write("next/new.yaml", "schedule: every 1h\ndue: 15m\ntasks: {work: {run: 'true', shards: 2, pool: db}}");

  const Json forecast = json({"forecast", "--dags", next(), "--for", "3h", "--assume", "10m"});
  EXPECT_EQ(forecast["runs"]["total"], 6);
  const Json& first = forecast["runs"]["items"][0];
  EXPECT_EQ(first["dag"], "job");
  EXPECT_NEAR(seconds_between(first["started_at"], first["ended_at"]), took, 1e-5);
  EXPECT_EQ(seconds_between(forecast["late"]["items"][0]["due_at"], forecast["late"]["items"][0]["done_at"]), 300);
  EXPECT_EQ(forecast["assumptions"][0]["subjects"]["items"],
            Json::parse(R"([{"dag": "new", "task": "work", "detail": null}])"));
  EXPECT_THAT(active_dags(), ElementsAre("job"));

  const Json larger = json({"forecast", "--dags", next(), "--assume", "10m", "--limit", "2", "--config",
                            box.write("larger.yaml", "pools: {db: 2}")});
  EXPECT_THAT(larger["late"]["items"], IsEmpty());
  EXPECT_THAT(larger["runs"]["items"], SizeIs(2));
  EXPECT_EQ(larger["runs"]["total"], 48);
  EXPECT_THAT(dagward({"forecast", "--dags", next(), "--assume", "10m", "--limit", "2"}).out,
              AllOf(HasSubstr("Missed 'due'"), HasSubstr("more; a higher --limit lists them")));
  EXPECT_EQ(http("GET", "forecast?for=40d", bearer(new_token("looks", "viewer"))).status, 400);
}

TEST_F(ForecastCommand, WithoutADaemonItTakesAFolderAndRefusesABrokenOne) {
  EXPECT_EQ(dagward({"forecast"}).status, 3);
  box.write("next/job.yaml", "schedule: every 1h\ntasks: {work: {run: 'true', pool: db}}");
  const Json forecast = json({"forecast", "--dags", next()});
  EXPECT_EQ(forecast["runs"]["total"], 24);
  EXPECT_THAT(forecast["failures"]["items"], IsEmpty());
  EXPECT_EQ(forecast["assumptions"][0]["kind"], "no_daemon");

  EXPECT_EQ(dagward({"forecast", "--dags", next(), "--for", "soon"}).status, 2);
  EXPECT_THAT(dagward({"forecast", "--dags", box / "none"}).err, HasSubstr("there is no folder"));
  box.write("next/bad.yaml", "schedul: every 1h\ntasks: {work: {run: 'true'}}");
  const Exited refused = dagward({"forecast", "--dags", next()});
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, AllOf(HasSubstr("bad.yaml:1"), HasSubstr("did you mean 'schedule'")));
}

}  // namespace
}  // namespace dagward::test
