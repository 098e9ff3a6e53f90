#include "engine/graph/inputs.hpp"

#include <fmt/core.h>

#include "dagward/model/json.hpp"

namespace dagward::engine {
namespace {

constexpr Bytes kLargestInputs = 16 * kMiB;

std::vector<bool> mark_upstream(const Dag& dag, TaskIndex task) {
  std::vector<bool> is_upstream(dag.tasks.size());
  for (std::vector<TaskIndex> open{task}; !open.empty();) {
    const TaskIndex next = open.back();
    open.pop_back();
    for (const TaskIndex need : dag.tasks[next].needs) {
      if (!is_upstream[need]) open.push_back(need);
      is_upstream[need] = true;
    }
  }
  return is_upstream;
}

/// Adds the outputs to `size`, and copies none once that has passed the limit.
Json render_input(const TaskRecord& record, Bytes& size) {
  for (const auto& [name, value] : record.outputs) size += std::ssize(name) + std::ssize(value);
  if (size > kLargestInputs) return {};
  return {{"id", record.id}, {"state", record.state}, {"outputs", record.outputs}};
}

}  // namespace

Result<std::string> inputs_of(const Run& run, TaskIndex task, bool is_trial) {
  const RunRecord& record = run.record;
  const TaskRecord& own = run.tasks[task].record;
  Json json{
      {"run", is_trial ? Json() : Json(record.id)},
      {"trigger", record.trigger},
      {"params", record.params},
      {"created_at", record.created_at},
      {"started_at", record.started_at},
      {"stopping", record.halt},
      {"task", run.spec(task).id},
      {"instance", own.place},
      {"instances", run.tasks[own.spec()].record.instances},
      {"failures", own.attempts - 1 - own.earlier_attempts - own.polls},
      {"retries", run.spec(task).retries},
      {"polling_since", own.wait_until ? Json(own.wait_until->wall - run.spec(task).timeout) : Json()},
      {"upstream", Json::object()},
      {"other_tasks", Json::array()},
      {"tasks_with_inputs", Json::array()},
      {"secrets", Json::array()},
  };
  for (const auto& [variable, secret] : secrets_of(*run.definition, run.spec(task)))
    json["secrets"].push_back(variable);
  const std::vector<bool> is_upstream = mark_upstream(*run.definition, own.spec());
  Bytes size = 0;
  for (TaskIndex index = 0; index < is_upstream.size(); ++index) {
    const TaskRecord& other = run.tasks[index].record;
    if (run.spec(index).has_inputs) json["tasks_with_inputs"].push_back(other.id);
    if (!is_upstream[index]) {
      if (index != own.spec()) json["other_tasks"].push_back(other.id);
      continue;
    }
    Json& input = json["upstream"][other.id] = render_input(other, size);
    if (const auto group = run.groups.find(index); group != run.groups.end()) {
      for (const TaskIndex instance : group->second.instances)
        input["instances"].push_back(render_input(run.tasks[instance].record, size));
    }
  }
  if (size <= kLargestInputs) return json_text(json);
  return std::unexpected(fmt::format(
      "the outputs upstream have {}, and 'inputs' takes at most {}; pass large values through DAGWARD_RUN_DIR",
      format_size(size), format_size(kLargestInputs)));
}

}  // namespace dagward::engine
