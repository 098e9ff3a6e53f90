// Forecasts, against what the real driver then does when each task takes its usual time.

#include "dagward/engine/forecast.hpp"

#include "daemon/driver/driver.hpp"
#include "simulation/catalog.hpp"
#include "simulation/fake_clock.hpp"
#include "simulation/fake_storage.hpp"
#include "support/sandbox.hpp"

namespace dagward::test {
namespace {

using ::testing::ContainerEq;

constexpr Duration kTick = 250ms;

std::string clock_of(std::optional<Time> time) { return time ? format_time(*time).substr(11, 5) : "-"; }

/// Returns each wait as `DAG/TASK TIMES LONGEST CONSTRAINT...`.
std::vector<std::string> waits_of(const Forecast& forecast) {
  std::vector<std::string> waits;
  for (const WaitForecast& wait : forecast.waits) {
    std::string& text = waits.emplace_back(fmt::format("{}/{} {} {}{}", wait.dag, wait.task, wait.count,
                                                       format_duration(wait.longest), wait.is_unfinished ? "+" : ""));
    for (const Constraint& each : wait.constraints)
      text += fmt::format(" {}{}{}", name_of(each.kind), each.name.empty() ? "" : ":", each.name);
  }
  return waits;
}

/// Returns each subject of an assumption as `KIND DAG/TASK DETAIL`.
std::vector<std::string> assumptions_of(const Forecast& forecast) {
  std::vector<std::string> lines;
  for (const Assumption& assumption : forecast.assumptions) {
    if (assumption.subjects.empty()) lines.emplace_back(name_of(assumption.kind));
    for (const auto& [dag, task, detail] : assumption.subjects)
      lines.push_back(
          fmt::format("{} {}/{}{}{}", name_of(assumption.kind), dag, task, detail.empty() ? "" : " ", detail));
  }
  return lines;
}

/// The real driver, with workers on which a script such as `sleep 5m` takes just that long. Every attempt reports
/// `rows` and a list of three `items`, and a poll says "not yet" twice.
class Forecasts : public ::testing::Test, private daemon::DriverHooks, private daemon::AttemptRunner {
 protected:
  struct Attempt {
    std::string task;  ///< It is `DAG/TASK`.
    Time ready_at;
    Time started_at;
  };

  void deploy(const Variables& files) {
    driver_.load(catalog_of(files));
    if (!storage_.is_connected()) storage_.connect();
    settle_all();
  }

  void command(daemon::EngineDriver::Command give) {
    driver_.submit(std::move(give), [](const Answer<>&) {});
    settle_all();
  }

  void trigger(const std::string& dag, const Variables& params = {}) {
    command([&](engine::Engine& engine, Instant now) { engine.trigger({dag, params}, "tester", now).value(); });
  }

  void pass(Duration span) {
    for (const Time end = clock_.now().wall + span; clock_.now().wall < end; settle_all()) {
      clock_.advance(kTick);
      while (!ends_.empty() && ends_.begin()->first.first <= clock_.now().wall)
        listener_.outcome(ends_.extract(ends_.begin()).mapped());
    }
  }

  [[nodiscard]] Answer<Forecast> ask(ForecastOptions options, const std::optional<Variables>& files = {}) const {
    return engine::forecast({store.snapshot(), last_runs(), limits_, clock_.now(),
                             driver_.engine() != nullptr ? driver_.engine()->waiting_order() : engine::WaitingOrder(),
                             files.transform(catalog_of)},
                            options);
  }

  [[nodiscard]] Forecast forecast(Duration span, const std::optional<Variables>& files = {}) const {
    auto answer = ask({span}, files);
    if (!answer) throw std::runtime_error(answer.error().message);
    return std::move(*answer);
  }

  /// The time of the forecast must have passed, and so must the waits that began in it.
  void expect_same_waits(const Forecast& forecast) const {
    using Totals = std::map<std::string, std::array<std::int64_t, 3>>;
    Totals real;
    for (const Attempt& attempt : attempts) {
      const Duration waited = std::min(attempt.started_at, forecast.to) - std::max(attempt.ready_at, forecast.from);
      if (waited < 1s) continue;
      auto& [count, total, longest] = real[attempt.task];
      ++count;
      total += waited / 1ms;
      longest = std::max(longest, waited / 1ms);
    }
    Totals played;
    for (const WaitForecast& wait : forecast.waits) {
      if (!wait.task.empty()) played[wait.dag + "/" + wait.task] = {wait.count, wait.total / 1ms, wait.longest / 1ms};
    }
    EXPECT_THAT(played, ContainerEq(real));
    EXPECT_GE(real.size(), 5);
  }

  void expect_same_runs(const Forecast& forecast) const {
    const auto line = [&](const auto& run) {
      const auto time = [&](std::optional<Time> each) {
        return each && *each < forecast.to ? format_time(*each) : "-";
      };
      return fmt::format("{} {} {} {}", run.dag, name_of(run.trigger), time(run.started_at), time(run.ended_at));
    };
    std::vector<std::string> real;
    for (const auto& [id, run] : store.runs) {
      if (run.ended_at.value_or(Time::max()) > forecast.from && run.created_at < forecast.to) real.push_back(line(run));
    }
    std::vector<std::string> played;
    std::ranges::transform(forecast.runs, std::back_inserter(played), line);
    EXPECT_THAT(played, ContainerEq(real));
  }

  [[nodiscard]] std::int64_t missed_slots() const {
    std::int64_t count = 0;
    for (const auto& [id, range] : store.missed) count += range.count.value();
    return count;
  }

  engine::Limits& settings() { return limits_; }

  MemoryStore store;
  std::vector<Attempt> attempts;
  std::set<std::string> late_alerts;  ///< The summaries of the critical ones.

 private:
  engine::Limits limits() override { return limits_; }
  std::optional<engine::AlertPolicy> alert_policy() override { return engine::AlertPolicy{{{"ops", {}}}}; }
  void before_commit(const Changes& changes) override {
    for (const Incident& incident : changes.incidents) {
      if (incident.kind == IncidentKind::Late && !incident.trouble.is_forecast && !incident.resolved_at)
        late_alerts.insert(incident.trouble.summary);
    }
  }

  void open(Listener listener) override { listener_ = std::move(listener); }
  void start(std::vector<Launch> launches) override {
    const Instant now = clock_.now();
    for (const Launch& launch : launches) {
      const Task& spec = launch.dag->tasks[launch.spec];
      attempts.push_back({launch.dag->id + "/" + spec.id, now.wall - (now.steady - launch.ready_at.value()), now.wall});
      Outcome outcome{.key = launch.key, .exit_code = 0, .outputs = {{"rows", "5"}, {"items", R"(["a","b","c"])"}}};
      if (spec.poll && launch.key.number <= 2) outcome = {.key = launch.key, .reason = Reason::Exit, .exit_code = 1};
      ends_[{now.wall + parse_duration(spec.script.substr(6)).value(), launch.key}] = outcome;
    }
  }
  void stop(AttemptKey) override { ADD_FAILURE() << "no attempt is stopped in these tests"; }
  void settle(std::span<const AttemptKey>) override {}
  void reconcile(std::vector<LiveAttempt>) override {}
  [[nodiscard]] bool is_adopting() const override { return false; }
  [[nodiscard]] bool has_strays() const override { return false; }

  void settle_all() {
    for (clock_.run_one_turn(); !driver_.is_settled(); clock_.run_one_turn()) {
      if (storage_.has_commit()) storage_.store_and_answer();
    }
  }

  [[nodiscard]] std::vector<LastRunTask> last_runs() const {
    std::map<std::string, RunId> last;
    for (const auto& [id, run] : store.runs) {
      if (run.state == RunState::Success) last[run.dag] = id;
    }
    std::vector<LastRunTask> tasks;
    for (const auto& [dag, id] : last) {
      for (const TaskRecord& task : store.run(id).tasks) {
        const auto attempt = store.attempts.find({id, task.index, task.attempts});
        if (task.is_listed()) tasks.push_back({dag, task.id, task.polls});
        if (attempt != store.attempts.end()) tasks.back().took = *attempt->second.ended_at - attempt->second.started_at;
      }
    }
    return tasks;
  }

  engine::Limits limits_{.workers = 4, .memory_budget = 4 * kGiB, .pools = {{"db", 2}}};
  Dice dice_{1};
  FakeClock clock_{dice_, {at("2026-03-02T00:00:30Z"), SteadyTime(1h)}};
  FakeStorage storage_{store, [this](const Changes& changes) { store.apply(changes); }};
  Listener listener_;
  std::map<std::pair<Time, AttemptKey>, Outcome> ends_;
  daemon::EngineDriver driver_{clock_, storage_, *this, *this};
};

const Variables kFleet{
    {"collect", R"(
schedule: '0 * * * *'
tasks:
  list: {run: sleep 1250ms, expect: {rows: {min: 1}}, cursor: {}}
  fetch: {needs: list, run: sleep 7m, matrix: {item: '${{ tasks.list.items }}'}, pool: db}
  parse: {each: fetch, run: sleep 2m10s, env: {ROWS: '${{ tasks.fetch.rows }}'}})"},
    {"tiles", "schedule: '5 */3 * * *'\ntasks: {cut: {run: sleep 250ms, shards: 300}}"},
    {"overrun", "schedule: '*/20 * * * *'\ntasks: {work: {run: sleep 47m, priority: 1}}"},
    {"train", R"(
schedule: '0 2 * * *'
due: '03:00'
max_active_tasks: 2
tasks:
  ready: {run: sleep 2s, poll: 5m}
  fit: {needs: ready, run: sleep 25m, shards: 3, memory: 3GiB}
  publish: {needs: fit, dag: publish})"},
    {"publish", "tasks: {upload: {run: sleep 11m, pool: {db: 2}}}"},
    {"export", "schedule: '2,32 * * * *'\ntasks: {dump: {run: sleep 4m, shards: 2, pool: db}}"},
    {"summary", "after: collect\ntasks: {sum: {run: sleep 3m}}"},
    {"report", "schedule: '30 2 * * *'\nafter: train\ndue: 6h\ntasks: {write: {run: sleep 9m, pool: db}}"}};

TEST_F(Forecasts, ADayGoesAsForecast) {
  deploy(kFleet);
  pass(26h);
  command([](engine::Engine& engine, Instant now) {
    engine.backfill({.dag = "report", .from = "2026-03-02", .to = "2026-03-02"}, "tester", now).value();
  });
  trigger("overrun");
  // These are the day's busiest minutes, so each forecast starts with other runs and tasks under way and waiting.
  std::vector<Forecast> days;
  for (int minute = 0; minute < 30; ++minute) {
    pass(1min);
    days.push_back(forecast(24h));
  }
  const Forecast& last = days.back();
  const std::int64_t missed_before = missed_slots();
  late_alerts.clear();
  pass(24h - kTick);

  ASSERT_THAT(last.missed, SizeIs(1));
  EXPECT_EQ(last.missed[0].count, missed_slots() - missed_before);
  EXPECT_THAT(late_alerts,
              ElementsAre("train is late: its slot of 2026-03-03 02:00 UTC was due at 2026-03-03 03:00 UTC"));
  ASSERT_THAT(last.late, SizeIs(1));
  EXPECT_EQ(last.late[0].slot, at("2026-03-03T02:00:00Z"));
  EXPECT_EQ(last.late[0].due_at, at("2026-03-03T03:00:00Z"));
  EXPECT_THAT(last.late[0].cause, ::testing::MatchesRegex("run [0-9]+ is still going"));
  EXPECT_EQ(last.late[0].done_at, store.dags.at("train").last_success);
  EXPECT_THAT(assumptions_of(last), ElementsAre("poll train/ready 3 tries", "matrix collect/fetch 3 instances"));

  pass(2h);
  for (const Forecast& day : days) {
    SCOPED_TRACE(format_time(day.from));
    expect_same_waits(day);
    expect_same_runs(day);
  }
}

TEST_F(Forecasts, EachWaitIsPutDownToWhatWasFull) {
  const auto at_hour = [](int hour, const std::string& rest) {
    return fmt::format("schedule: '0 {} * * *'\n{}", hour, rest);
  };
  const Variables files{{"wide", at_hour(1, "tasks: {t: {run: x, shards: 6}}")},
                        {"pooled", at_hour(2, "tasks: {t: {run: x, shards: 3, pool: db}}")},
                        {"large", at_hour(3, "tasks: {t: {run: x, shards: 2, memory: 3GiB}}")},
                        {"narrow", at_hour(4, "max_active_tasks: 1\ndue: 15m\ntasks: {t: {run: x, shards: 2}}")},
                        {"podded", at_hour(5, "tasks: {t: {run: x, shards: 2, image: busybox, kubernetes: true}}")},
                        {"chosen", at_hour(6, "tasks: {t: {run: x, shards: 3, max_parallel: 1}}")},
                        {"quick", at_hour(6, "tasks: {t: {run: x}}")},
                        {"below", at_hour(6, "after: [quick, chosen]\ntasks: {t: {run: x}}")},
                        {"often", "schedule: '0,4 8 * * *'\ntasks: {t: {run: x}}"},
                        {"follower", "after: often\ntasks: {a: {run: x}, b: {run: x, needs: a}}"}};
  settings().max_pods = 1;
  const Forecast day = ask({12h, 10min}, files).value();
  EXPECT_THAT(waits_of(day), UnorderedElementsAre("wide/t 2 10m workers", "pooled/t 1 10m pool:db",
                                                  "large/t 1 10m memory", "narrow/t 1 10m max_active_tasks",
                                                  "podded/t 1 10m pods", "below/ 1 30m upstream:chosen",
                                                  "often/ 1 6m earlier_runs", "follower/ 1 10m earlier_runs"));
  EXPECT_EQ(day.late.at(0).cause, "a run is still going");
  ASSERT_THAT(day.resources, SizeIs(4));
  const ResourceForecast& workers = day.resources[0];
  ASSERT_THAT(workers.full, SizeIs(1));
  EXPECT_EQ(clock_of(workers.full[0].from) + clock_of(workers.full[0].to), "01:0001:10");
  EXPECT_EQ(workers.full[0].most_waiting, 2);
  // The forecast begins at 00:00:30, so 01:00 lies a fifth of a step before the end of this point.
  ASSERT_EQ(day.step, 150s);
  EXPECT_DOUBLE_EQ(workers.timeline.at(23).mean, 0.8);
  EXPECT_EQ(workers.timeline.at(23).peak, 4);
  EXPECT_EQ(workers.timeline.at(23).most_waiting, 2);
  EXPECT_EQ(workers.timeline.at(22).peak, 0);
  const ResourceForecast& memory = day.resources[2];
  EXPECT_EQ(memory.peak, 3 * kGiB);
  EXPECT_EQ(memory.full_for, 10min);
  EXPECT_NEAR(day.resources[1].mean, 3 * 10.0 / (12 * 60), 1e-9);
}

TEST_F(Forecasts, WhatStillWaitsAtTheEndIsShown) {
  const Variables files{{"hog", "schedule: '0,10 1 * * *'\ntasks: {t: {run: x, shards: 5}}"},
                        {"below", "schedule: '0 1 * * *'\nafter: hog\ndue: 20m\ntasks: {t: {run: x}}"}};
  const Forecast short_day = ask({89min + 30s, 1h}, files).value();
  EXPECT_THAT(waits_of(short_day),
              UnorderedElementsAre("hog/t 1 30m+ workers", "hog/ 1 20m+ earlier_runs", "below/ 1 30m+ upstream:hog"));
  ASSERT_THAT(short_day.late, SizeIs(1));
  EXPECT_EQ(short_day.late[0].done_at, std::nullopt);
  EXPECT_THAT(short_day.late[0].cause, HasSubstr("hog has not covered its slot"));
}

TEST_F(Forecasts, ADeployKeepsTheHistoryOfItsTasks) {
  deploy({{"old", "tasks: {t: {run: sleep 2500ms, shards: 2}}"},
          {"slow", "tasks: {t: {run: sleep 5m}}"},
          {"gone", "tasks: {t: {run: sleep 1s}}"}});
  trigger("old");
  trigger("slow");
  pass(10min);
  const Forecast day =
      forecast(2h, Variables{{"new", "renamed_from: old\nschedule: 0 1 * * *\ntasks: {t: {run: x, shards: 8}}"},
                             {"slow", "schedule: 30 1 * * *\ntasks: {t: {run: x, timeout: 1m}}"},
                             {"typo", "schedule: 40 1 * * *\ntasks: {t: {run: x, pool: dbs}}"}});
  EXPECT_THAT(waits_of(day), ElementsAre("new/t 4 2s500ms workers"));
  ASSERT_THAT(day.failures, SizeIs(2));
  EXPECT_THAT(day.failures[0].cause, HasSubstr("it takes 5m, and its timeout is 1m"));
  EXPECT_THAT(day.failures[1].cause, HasSubstr("no pool 'dbs'"));
  EXPECT_THAT(assumptions_of(day), ElementsAre("retired gone/"));
}

TEST_F(Forecasts, WhatCannotBeKnownIsNamed) {
  deploy({{"asks", "tasks: {ok: {approval: Go}, then: {needs: ok, run: sleep 1s}}"},
          {"crawl", "tasks: {t: {run: sleep 30m}}"},
          {"files", "watch: /in/*.csv\ntasks: {t: {run: sleep 1s}}"},
          {"idle", "schedule: '@hourly'\ndue: 10m\nstart_paused: true\ntasks: {t: {run: sleep 1s}}"},
          {"listed", "params: {n: {default: '[1]'}}\ntasks: {t: {run: sleep 1s, matrix: {n: '${{ params.n }}'}}}"}});
  trigger("asks");
  trigger("crawl");
  pass(5min);
  settings().start_runs = false;
  settings().hold = "the disk is full";
  trigger("listed", {{"n", "[1,2,3,4,5,6,7]"}});
  const Forecast day = forecast(90min);
  EXPECT_THAT(assumptions_of(day),
              ElementsAre("hold", "unknown_duration asks/then", "unknown_duration crawl/t", "unknown_duration listed/t",
                          "overdue crawl/t 5m in run 2", "approval asks/ok", "watch files/", "paused idle/"));
  EXPECT_EQ(day.attempts, 9);
  EXPECT_EQ(std::ranges::count(day.runs, RunState::Success, &RunForecast::state), 3);
  ASSERT_THAT(day.late, SizeIs(1));
  EXPECT_EQ(day.late[0].cause, "it is paused");
  ASSERT_THAT(day.missed, SizeIs(1));
  EXPECT_EQ(day.missed[0].reason, MissReason::Paused);
}

TEST_F(Forecasts, TooMuchIsRefused) {
  deploy({{"tick", "schedule: every 1s\ntasks: {t: {run: sleep 250ms}}"}});
  EXPECT_THAT(ask({33 * 24h}).error().message, HasSubstr("from 1s to 32d"));
  EXPECT_THAT(ask({7 * 24h}).error().message, AllOf(HasSubstr("604800 of them in 'tick'"), HasSubstr("ask for 5d18h")));
  EXPECT_EQ(forecast(1min).attempts, 59);
}

TEST(RandomForecasts, NoTaskFailsForLackOfAnOutput) {
  std::int64_t attempts = 0;
  for (std::uint64_t seed = 1; seed <= 300; ++seed) {
    Dice dice(seed);
    engine::ForecastInputs inputs{.limits = {.workers = 3, .memory_budget = kGiB, .pools = {{"p", 2}, {"q", 3}}},
                                  .now = {at("2026-03-02T00:00:30Z"), SteadyTime(1h)},
                                  .deploy = Catalog()};
    for (const char* id : {"dag1", "dag2", "dag3"})
      inputs.deploy->files.push_back({id, id, std::make_shared<const Dag>(random_dag(dice, id))});
    const Forecast played = engine::forecast(std::move(inputs), {10min}).value();
    attempts += played.attempts;
    for (const FailureForecast& failure : played.failures)
      EXPECT_THAT(failure.cause, Not(HasSubstr("output"))) << "seed " << seed;
    EXPECT_LE(played.resources.at(0).peak, 3) << "seed " << seed;
  }
  EXPECT_GT(attempts, 5000);
}

}  // namespace
}  // namespace dagward::test
