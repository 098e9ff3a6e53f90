// These names and labels are an interface. A new meaning gets a new name, and never a new label on an old one.

#include "dagward/api/metrics.hpp"

#include "dagward/model/version.hpp"

namespace dagward::api {
namespace {

using Samples = std::vector<PrometheusText::Sample>;

PrometheusText::Sample sample(auto value, const auto&... labels) {
  return {{std::string(labels)...}, static_cast<double>(value)};
}

double timestamp(std::optional<Time> time) {
  return std::chrono::duration<double>(time.value_or(Time()).time_since_epoch()).count();
}

template <class Key>
std::int64_t count_at(const std::map<Key, std::int64_t>& counts, const Key& key) {
  const auto found = counts.find(key);
  return found == counts.end() ? 0 : found->second;
}

void add_daemon(PrometheusText& out, const Measures& measures) {
  out.gauge({"dagward_build_info", "Always 1.", {"version"}}, {sample(1, version())});
  out.gauge({"dagward_start_timestamp_seconds", "When the daemon started, and its counters with it."},
            {sample(timestamp(measures.started_at))});
  out.gauge({"dagward_database_up", "1 while the database takes writes."}, {sample(measures.database_up)});
  out.gauge({"dagward_workers", "How many tasks may run at once."}, {sample(measures.workers)});
  out.gauge({"dagward_workers_busy", "Tasks that are running."}, {sample(measures.workers_busy)});
  out.gauge({"dagward_tasks_ready", "Tasks that wait only for a worker, a pool or memory."},
            {sample(measures.tasks_ready)});
  out.gauge({"dagward_runs_running", "Runs that have started and not ended."}, {sample(measures.runs_running)});
  out.histogram({"dagward_dispatch_latency_seconds", "From a task's being ready until its start is committed."},
                measures.dispatches);
  out.histogram({"dagward_commit_duration_seconds", "How long the database took to store a batch."}, measures.commits);

  Samples incidents;
  for (const IncidentKind kind : kIncidentKinds) {
    if (traits_of(kind).is_stored) incidents.push_back(sample(count_at(measures.incidents, kind), name_of(kind)));
  }
  out.gauge({"dagward_incidents_open", "Open incidents.", {"kind"}}, incidents);
}

void add_pools(PrometheusText& out, const std::vector<PoolUse>& pools) {
  const auto add = [&](const char* name, const char* help, std::int64_t PoolUse::* field) {
    Samples samples;
    for (const PoolUse& pool : pools) samples.push_back(sample(pool.*field, pool.name));
    out.gauge({name, help, {"pool"}}, samples);
  };
  add("dagward_pool_slots", "A pool's size.", &PoolUse::size);
  add("dagward_pool_slots_used", "Slots that running tasks hold.", &PoolUse::used);
  add("dagward_pool_tasks_waiting", "Ready tasks that claim the pool.", &PoolUse::waiting);
}

void add_dags(PrometheusText& out, const std::map<std::string, DagMeasures>& dags) {
  Samples successes;
  Samples next_runs;
  Samples pauses;
  Samples gaps;
  Samples incidents;
  Samples runs;
  Samples attempts;
  Samples seconds;
  Samples outputs;
  for (const auto& [id, dag] : dags) {
    successes.push_back(sample(timestamp(dag.last_success), id));
    if (dag.next_run) next_runs.push_back(sample(timestamp(dag.next_run), id));
    pauses.push_back(sample(dag.paused, id));
    gaps.push_back(sample(dag.gaps, id));
    for (const auto& [kind, count] : dag.incidents) incidents.push_back(sample(count, id, name_of(kind)));
    // From 0, or `increase` would miss a DAG's first failure.
    for (const RunState state : {RunState::Success, RunState::Failed, RunState::Cancelled, RunState::Skipped})
      runs.push_back(sample(count_at(dag.runs, state), id, name_of(state)));
    for (const auto& [key, totals] : dag.attempts) {
      attempts.push_back(sample(totals.count, id, key.first, name_of(key.second)));
      seconds.push_back(sample(std::chrono::duration<double>(totals.took).count(), id, key.first, name_of(key.second)));
    }
    for (const auto& [key, value] : dag.outputs) outputs.push_back(sample(value, id, key.task, key.part, key.name));
  }
  out.gauge({"dagward_dag_last_success_timestamp_seconds", "When a DAG last succeeded; 0 before that.", {"dag"}},
            successes);
  out.gauge({"dagward_dag_next_run_timestamp_seconds", "A scheduled DAG's next slot.", {"dag"}}, next_runs);
  out.gauge({"dagward_dag_paused", "1 while a DAG is paused.", {"dag"}}, pauses);
  out.gauge({"dagward_dag_gaps", "A DAG's slots whose work is not done.", {"dag"}}, gaps);
  out.gauge({"dagward_dag_incidents_open", "A DAG's open incidents.", {"dag", "kind"}}, incidents);
  out.counter({"dagward_runs_total", "Runs that have ended.", {"dag", "state"}}, runs);
  out.counter({"dagward_task_attempts_total", "Attempts that have ended.", {"dag", "task", "state"}}, attempts);
  out.counter({"dagward_task_duration_seconds_total", "How long those attempts took.", {"dag", "task", "state"}},
              seconds);
  out.gauge(
      {"dagward_task_output", "The latest value of a numeric output under expect.", {"dag", "task", "part", "name"}},
      outputs);
}

}  // namespace

std::string render_metrics(const Measures& measures) {
  PrometheusText out;
  add_daemon(out, measures);
  add_pools(out, measures.pools);
  add_dags(out, measures.dags);
  return out.text();
}

}  // namespace dagward::api
