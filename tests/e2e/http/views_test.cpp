// What the web page reads, and the events that tell it to.

#include <future>

#include "dagward/model/text.hpp"
#include "support/served.hpp"

namespace dagward::test {
namespace {

using Views = Served;

Words ids_in(const Json& list) {
  Words ids;
  for (const Json& each : list)
    ids.push_back(each["id"].is_string() ? each["id"].get<std::string>() : each["id"].dump());
  return ids;
}

std::vector<Json> changes_in(Wire& stream) {
  constexpr std::string_view kStart = "data: {\"";
  std::vector<Json> changes;
  for (const std::string_view line : split(stream.received(), '\n')) {
    if (line.starts_with(kStart) && line.ends_with('}')) changes.push_back(Json::parse(line.substr(line.find('{'))));
  }
  return changes;
}

constexpr const char* kShardedDag = R"(
tasks:
  load: {run: 'true', needs: crawl}
  crawl:
    shards: 12
    run: |
      printf 'rows=%s\nnote=text\nhuge=1e999\nprogress=5\n' "$DAGWARD_SHARD.5" >> "$DAGWARD_OUTPUT"
      test "$DAGWARD_SHARD" != 10 || { echo before; echo 'Error: shard 10'; exit 1; })";

TEST_F(Views, AFanOutIsFoldedIntoCountsAndSums) {
  put("job", kShardedDag);
  start();
  const Json whole = run();
  const Json graph = get("runs/1/graph");
  EXPECT_EQ(graph["counts"], (Json{{"success", 11}, {"failed", 1}, {"upstream_failed", 1}}));
  EXPECT_THAT(ids_in(graph["nodes"]), ElementsAre("load", "crawl"));
  EXPECT_EQ(graph["nodes"][0]["needs"], Json{"crawl"});
  EXPECT_EQ(graph["nodes"][0]["started_at"], nullptr);
  const Json& node = graph["nodes"][1];
  EXPECT_EQ(node["counts"], (Json{{"success", 11}, {"failed", 1}}));
  std::set<Json> starts;
  std::set<Json> peaks;
  for (const Json& task : whole["tasks"]) {
    for (const Json& attempt : task["attempts"]) {
      starts.insert(attempt["started_at"]);
      peaks.insert(attempt["peak_memory_bytes"]);
    }
  }
  EXPECT_EQ(node["started_at"], *starts.begin());
  const Json summary = get("dags/job/history")[0]["tasks"][1];
  EXPECT_EQ(summary["outputs"], (Json{{"rows", 72}}));
  EXPECT_EQ(summary["peak_memory_bytes"], *peaks.rbegin());
  EXPECT_GT(summary["seconds"], 0);
}

TEST_F(Views, InstancesArePagedAndFilteredInTheRunsOrder) {
  put("job", kShardedDag);
  start();
  const Json whole = run();
  EXPECT_EQ(get("runs/1/tasks")["tasks"], whole["tasks"]);
  const Json page = get("runs/1/tasks?task=crawl&offset=9&limit=2");
  EXPECT_EQ(page["total"], 12);
  EXPECT_THAT(ids_in(page["tasks"]), ElementsAre("crawl[9]", "crawl[10]"));
  EXPECT_THAT(ids_in(get("runs/1/tasks?state=failed")["tasks"]), ElementsAre("crawl[10]"));
  EXPECT_THAT(ids_in(get("runs/1/tasks?search=L%5B1")["tasks"]), ElementsAre("crawl[1]", "crawl[10]", "crawl[11]"));
  EXPECT_EQ(get("runs/1/tasks?search=%25")["total"], 0);
  EXPECT_EQ(get("runs/1/tasks?task=craw")["total"], 0);
  EXPECT_THAT(get("runs/1/tasks/crawl%5B10%5D")["excerpt"].get<std::string>(), HasSubstr("before\nError: shard 10"));

  const Headers viewer = bearer(new_token("v", "viewer"));
  EXPECT_THAT(http("GET", "runs/1/tasks/crawl", viewer).body, HasSubstr("has 12 instances"));
  for (const char* path :
       {"runs/9/tasks", "runs/9/graph", "runs/1/tasks/x", "dags/x", "dags/x/history", "actions?dag=x"})
    EXPECT_EQ(http("GET", path, viewer).status, 404) << path;
}

TEST_F(Views, TheSummaryOfALargeRunFollowsItsRetry) {
  put("job",
      "tasks: {first: {run: 'false'}, wide: {run: 'true', shards: 2500, needs: second},"
      " second: {approval: Go, needs: first}}");
  start();
  run();
  const Json failed = get("runs/1/graph")["counts"];
  EXPECT_EQ(failed, (Json{{"failed", 1}, {"upstream_failed", 2501}}));
  EXPECT_EQ(get("runs/1/graph")["counts"], failed);
  json({"mark", "1", "first", "success"});
  json({"cancel", "1", "--force"});
  EXPECT_EQ(wait("1")["state"], "cancelled");
  EXPECT_EQ(get("runs/1/graph")["counts"], (Json{{"success", 1}, {"cancelled", 2501}}));
}

TEST_F(Views, ListsAreNewestFirstAndGoBackByPages) {
  put_job("true");
  put("other", "tasks: {a: {run: 'true'}}");
  put("idle", "tasks: {a: {run: 'true'}}");
  start();
  for (const char* dag : {"job", "other", "job", "job"}) run(dag);
  const Json dags = get("dags?recent=2&only=job,idle,unknown");
  EXPECT_THAT(ids_in(dags), ElementsAre("idle", "job"));
  EXPECT_EQ(dags[0]["recent_runs"], Json::array());
  EXPECT_THAT(ids_in(dags[1]["recent_runs"]), ElementsAre("4", "3"));
  EXPECT_EQ(dags[1]["recent_runs"][0].size(), 6);
  for (const auto& [field, value] : dags[1]["recent_runs"][0].items())
    EXPECT_EQ(value, dags[1]["last_run"].at(field)) << field;
  EXPECT_THAT(ids_in(get("dags/job/history?before=4&limit=5")), ElementsAre("3", "1"));
  const Json actions = get("actions?dag=job&limit=2");
  ASSERT_THAT(actions, SizeIs(2));
  EXPECT_EQ(actions[0]["run"], 4);
  EXPECT_EQ(get("actions?before=" + actions[1]["id"].dump())[0]["dag"], "other");
}

TEST_F(Views, MissedSlotsAreListed) {
  put("job", "schedule: every 1s\ncatchup: none\ntasks: {work: {run: 'gate g'}}");
  start();
  wait_until([&] { return !get("dags/job/missed").empty(); });
  EXPECT_EQ(get("dags/job/missed")[0]["reason"], "late");
  stop({"--cancel"});
}

TEST_F(Views, ABrokenOrRetiredDagStillShowsItsSource) {
  const std::string good = "tasks: {a: {run: 'true'}}";
  put("job", good);
  put("other", good);
  start();
  put("job", "tasks: 3");
  EXPECT_EQ(get("dags/job")["source"], good);
  EXPECT_EQ(get("dags/job")["broken_source"], "tasks: 3");
  std::filesystem::remove(box / "dags/job.yaml");
  wait_until([&] { return get("dags/job")["retired_at"] != nullptr; });
  EXPECT_EQ(get("dags/job")["source"], good);
  EXPECT_THAT(get("dags?only=job"), IsEmpty());
}

TEST_F(Views, ALogCanBeReadFromItsEndEvenPastItsCap) {
  configure("max_log_size: 16KiB");
  const Bytes size = run_job("seq 20000")["attempts"][0]["log_bytes"];
  const Headers viewer = bearer(new_token("v", "viewer"));
  const api::Response end = http("GET", "runs/1/tasks/work/log?tail=6", viewer);
  EXPECT_EQ(end.body, "20000\n");
  EXPECT_EQ(end.headers.at("dagward-offset"), std::to_string(size - 6));
  EXPECT_THAT(http("GET", "runs/1/tasks/work/log?tail=999999", viewer).body, StartsWith("1\n2\n"));
  EXPECT_EQ(http("GET", "runs/1/tasks/work/log?tail=1&offset=1", viewer).status, 400);
}

TEST_F(Views, ProgressAloneIsAnEventEvenOfARunThatWasTakenOver) {
  put_job("gate a; echo progress=1/2 >> $DAGWARD_OUTPUT; gate b; exit 1");
  start();
  trigger();
  reached("a");
  stop();
  start();
  Wire stream = events(bearer(new_token("v", "viewer")));
  open("a");
  wait_until([&] { return !changes_in(stream).empty(); });
  EXPECT_EQ(changes_in(stream)[0], (Json{{"all", false}, {"dags", {"job"}}, {"runs", {1}}, {"incidents", false}}));
  EXPECT_EQ(get("runs/1/tasks/work")["outputs"]["progress"], "1/2");
  open("b");
  wait_until([&] { return changes_in(stream).back()["incidents"] == true; });
  EXPECT_EQ(get("runs/1/graph")["state"], "failed");
}

TEST_F(Views, ABurstOfCommitsIsAFewEvents) {
  put_job("true", "shards: 200, max_parallel: 1");
  start();
  Wire stream = events(bearer(new_token("v", "viewer")));
  const auto began = std::chrono::steady_clock::now();
  run();
  const auto count = std::ssize(changes_in(stream));
  EXPECT_THAT(count, AllOf(::testing::Gt(0), ::testing::Le(1 + ((std::chrono::steady_clock::now() - began) / 250ms))));
}

TEST_F(Views, ManyPagesShareOneConnectionToTheDatabase) {
  run_job("true");
  std::vector<std::future<Json>> pages;
  while (pages.size() < 40) {
    const char* path = pages.size() % 2 == 0 ? "dags?recent=20" : "dags/job/history";
    pages.push_back(std::async(std::launch::async, [this, path] { return get(path); }));
  }
  for (auto& page : pages) EXPECT_THAT(page.get(), SizeIs(1));
  EXPECT_EQ(sql(database_url(),
                "SELECT application_name FROM pg_stat_activity WHERE application_name ~ '^dagward (?!test|retention)' "
                "ORDER BY 1"),
            "dagward reader\ndagward web\ndagward writer");
}

}  // namespace
}  // namespace dagward::test
