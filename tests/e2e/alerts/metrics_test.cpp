#include <regex>

#include "dagward/model/text.hpp"
#include "support/served.hpp"

namespace dagward::test {
namespace {

/// scripts/test unpacks them there.
const os::Path kPrometheusPrograms = SOURCE_DIR "/build-prometheus/usr/bin";

class Metrics : public Served {
 protected:
  void SetUp() override {
    configure("pools: {api: 3}");
    box.write("rows", "5");
    put("job", R"(
schedule: '@yearly'
tasks:
  crawl: {run: 'echo rows=$(cat $BOX/rows) >> $DAGWARD_OUTPUT', expect: {rows: {min: 1}}, matrix: {site: [a, 'b"\']}})");
    put("other", "tasks: {work: {run: 'gate g', pool: api}}");
    database = &use_external_database();
    start();
    token = new_token("prometheus", "viewer");
  }

  [[nodiscard]] std::string scrape() const { return http("GET", "/metrics", bearer(token)).body; }

  /// Empty if there is no such series.
  [[nodiscard]] std::string value(const std::string& series) const {
    const std::string text = scrape();
    for (const std::string_view line : split(text, '\n')) {
      if (line.starts_with(series + ' ')) return std::string(line.substr(series.size() + 1));
    }
    return "";
  }

  void fail_a_run() {
    box.write("rows", "0");
    run();
  }

  Postgres* database = nullptr;
  std::string token;
};

std::string http_manual() { return os::read_file(SOURCE_DIR "/docs/http.md", kMiB); }

/// `name type label label`, for each metric.
std::set<std::string> shapes_in(const std::string& text) {
  static const std::regex label(R"re((\w+)="(\\.|[^"\\])*")re");
  std::set<std::string> shapes;
  std::string metric;
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with("# TYPE ")) metric = line.substr(7);
    if (line.empty() || line.starts_with('#')) continue;
    std::string shape = metric;
    for (std::cregex_iterator each(line.begin(), line.end(), label); each != std::cregex_iterator(); ++each) {
      if (each->str(1) != "le") shape += " " + each->str(1);
    }
    shapes.insert(shape);
  }
  return shapes;
}

// Dashboards and alert rules depend on these. Add a line for a new metric, and change none.
TEST_F(Metrics, TheseAreAllTheNamesAndLabels) {
  fail_a_run();
  const std::set<std::string> shapes{"dagward_build_info gauge version",
                                     "dagward_commit_duration_seconds histogram",
                                     "dagward_dag_incidents_open gauge dag kind",
                                     "dagward_dag_last_success_timestamp_seconds gauge dag",
                                     "dagward_dag_next_run_timestamp_seconds gauge dag",
                                     "dagward_dag_paused gauge dag",
                                     "dagward_dag_gaps gauge dag",
                                     "dagward_database_up gauge",
                                     "dagward_dispatch_latency_seconds histogram",
                                     "dagward_incidents_open gauge kind",
                                     "dagward_pool_slots gauge pool",
                                     "dagward_pool_slots_used gauge pool",
                                     "dagward_pool_tasks_waiting gauge pool",
                                     "dagward_runs_running gauge",
                                     "dagward_runs_total counter dag state",
                                     "dagward_start_timestamp_seconds gauge",
                                     "dagward_task_attempts_total counter dag state task",
                                     "dagward_task_duration_seconds_total counter dag state task",
                                     "dagward_task_output gauge dag name part task",
                                     "dagward_tasks_ready gauge",
                                     "dagward_workers gauge",
                                     "dagward_workers_busy gauge"};
  EXPECT_THAT(shapes_in(scrape()), ::testing::ContainerEq(shapes));
  const std::string manual = http_manual();
  for (const std::string& shape : shapes) {
    const auto words = split_words(shape);
    const std::string labels =
        words.size() > 2 ? fmt::format("`{}` ", fmt::join(std::span(words).subspan(2), "`, `")) : "";
    EXPECT_TRUE(manual.contains(fmt::format("| `{}` | {}|", words.front(), labels)))
        << shape << " is not in the manual";
  }
}

TEST_F(Metrics, PromtoolFindsNothing) {
  fail_a_run();
  EXPECT_THAT(http("GET", "/metrics", bearer(token)).type, StartsWith("text/plain; version=0.0.4"));
  const Exited checked = run_program({"/bin/sh", "-c", R"("$0" check metrics < "$1")", kPrometheusPrograms / "promtool",
                                      box.write("scrape", scrape())});
  EXPECT_EQ(checked.status, 0) << checked;
  EXPECT_EQ(checked.out + checked.err, "");
}

TEST_F(Metrics, PrometheusScrapesThemWithTheManualsConfiguration) {
  run();
  const std::string manual = http_manual();
  const std::size_t start = manual.find("scrape_configs:");
  std::string config = manual.substr(start, manual.find("```", start) - start);
  config = std::regex_replace(config, std::regex("/etc/prometheus/"), box.root().string() + "/");
  config = std::regex_replace(config, std::regex(":8780"), fmt::format(":{}", port()));
  box.write("dagward.token", token + "\n");
  box.write("prometheus.yml", "global: {scrape_interval: 200ms}\n" + config);
  const Child prometheus({.argv = {kPrometheusPrograms / "prometheus", "--config.file=prometheus.yml",
                                   "--storage.tsdb.path=series", "--web.listen-address=127.0.0.1:0"},
                          .workdir = box.root()});
  std::smatch address;
  std::string said;
  wait_until([&] {
    said = prometheus.err();
    return std::regex_search(said, address, std::regex(R"(Listening on" address=127.0.0.1:(\d+)\n)"));
  });
  const auto query = [&](const std::string& expression) {
    const api::Response answer = api::exchange(Wire(std::stoi(address.str(1))).socket(),
                                               {"GET", "/api/v1/query?query=" + percent_encoded(expression)}, 1min);
    return answer.status == 200 ? Json::parse(answer.body).value("/data/result/0/value/1"_json_pointer, "") : "";
  };
  wait_until([&] { return query(R"(up{job="dagward"})") == "1"; });
  EXPECT_EQ(query(R"(dagward_runs_total{dag="job",state="success"})"), "1");
  EXPECT_EQ(query(R"(dagward_task_output{part="b\"\\"})"), "5");
}

TEST_F(Metrics, TheyFollowRunsAndShowAnOutputThatFellShort) {
  const std::string success = R"(dagward_dag_last_success_timestamp_seconds{dag="job"})";
  const std::string rows = R"(dagward_task_output{dag="job",name="rows",part="a",task="crawl"})";
  EXPECT_EQ(value(success), "0");
  EXPECT_EQ(value(R"(dagward_runs_total{dag="job",state="failed"})"), "0");
  const Time ended = run()["ended_at"];
  EXPECT_EQ(value(rows), "5");
  fail_a_run();
  EXPECT_NEAR(std::stod(value(success)), std::chrono::duration<double>(ended.time_since_epoch()).count(), 0.001);
  EXPECT_EQ(value(rows), "0");
  EXPECT_EQ(value(R"(dagward_runs_total{dag="job",state="failed"})"), "1");
  EXPECT_EQ(value(R"(dagward_task_attempts_total{dag="job",state="failed",task="crawl"})"), "2");
  EXPECT_EQ(value(R"(dagward_incidents_open{kind="failed"})"), "1");
  EXPECT_EQ(value("dagward_dispatch_latency_seconds_count"), "4");

  trigger("other");
  reached("g");
  EXPECT_EQ(value("dagward_workers_busy"), "1");
  EXPECT_EQ(value(R"(dagward_pool_slots_used{pool="api"})"), "1");
  const std::string before = value(success);
  stop({"--cancel"});
  start();
  EXPECT_EQ(value(success), before);
  EXPECT_EQ(value(rows), "5");
}

TEST_F(Metrics, TheSeriesOfWhatIsRemovedGoWithIt) {
  run();
  put("job", "tasks: {renamed: {run: 'true'}}");
  EXPECT_THAT(scrape(), AllOf(HasSubstr(R"(dag="job")"), Not(HasSubstr("crawl"))));
  run();
  std::filesystem::remove(box / "dags/job.yaml");
  wait_until([&] { return active_dags().size() == 1; });
  EXPECT_THAT(scrape(), AllOf(HasSubstr(R"(dag="other")"), Not(HasSubstr(R"(dag="job")"))));
}

TEST_F(Metrics, ARunCountsOnceWhateverBecomesOfItsLastCommit) {
  put_job("echo needle; exit 1");
  stop();
  Wiretap wire(box.root(), *database);
  start({"--database", wire.url()});
  for (const auto loss : {Wiretap::Loss::Request, Wiretap::Loss::Answer}) {
    wire.cut_at("needle", loss);
    run();
    EXPECT_TRUE(wire.has_cut());
  }
  EXPECT_EQ(value(R"(dagward_runs_total{dag="job",state="failed"})"), "2");
  stop();
}

TEST_F(Metrics, TheyAreServedWhileTheDatabaseIsAway) {
  run();
  database->stop();
  wait_until([&] { return get("daemon")["database_up"] == false; });
  EXPECT_EQ(value("dagward_database_up"), "0");
  EXPECT_GT(std::stod(value(R"(dagward_dag_last_success_timestamp_seconds{dag="job"})")), 0);
  EXPECT_EQ(http("GET", "/metrics").status, 401);
  database->start();
  wait_until([&] { return value("dagward_database_up") == "1"; });
  EXPECT_EQ(value(R"(dagward_runs_total{dag="job",state="success"})"), "1");
}

}  // namespace
}  // namespace dagward::test
