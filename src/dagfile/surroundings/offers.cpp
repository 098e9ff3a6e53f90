#include <fmt/core.h>

#include <ranges>

#include "dagfile/surroundings/task_values.hpp"
#include "dagward/dagfile/surroundings.hpp"
#include "dagward/model/text.hpp"

namespace dagward::dagfile {
namespace {

template <class Names>
void report_not_offered(const Value& value, std::string_view what, const Names& offered) {
  const std::string& name = value.node().text;
  const std::vector<std::string> known(offered.begin(), offered.end());
  std::string hint = did_you_mean(name, std::vector<std::string_view>(known.begin(), known.end()));
  if (hint.empty()) hint = known.empty() ? fmt::format(" under '{}s'", what) : "; it has " + some_of(known);
  value.report(fmt::format("the configuration has no {} {}{}", what, in_quotes(name), hint));
}

void check_pool_claims(const Value& value, const Task& task, const Offers& offers) {
  const auto check_claim = [&](const Value& name, const Value& size) {
    const auto pool = offers.pools.find(name.node().text);
    if (pool == offers.pools.end()) return report_not_offered(name, "pool", std::views::keys(offers.pools));
    if (const int slots = task.extras->pools.at(pool->first); slots > pool->second)
      size.report(
          fmt::format("this claims {} slots of the pool {}, which has only {}", slots, pool->first, pool->second));
  };
  if (value.node().kind != Node::Kind::Map) check_claim(value, value);
  for (const Entry& entry : value.node().entries) check_claim(value.key_of(entry), value.value_of(entry));
}

void check_pod(const Value& value, const Task& task, const Offers& offers) {
  if (!offers.has_cluster) return value.report("the configuration has no 'kubernetes', so no task can run as a pod");
  if (!offers.has_run_volume && names_variable(task, "DAGWARD_RUN_DIR"))
    value.report(task.id + " uses DAGWARD_RUN_DIR, which a pod has only if the configuration names a 'run_volume'");
}

}  // namespace

void check_offers(const Value& root, const Dag& dag, const Offers& offers) {
  if (dag.channels) {
    const Value alerts = root.value_of(*root.node().find("alerts"));
    for (const Value& name : alerts.value_of(*alerts.node().find("channels")).items()) {
      if (std::ranges::count(offers.channels, name.node().text) == 0)
        report_not_offered(name, "channel", offers.channels);
    }
  }
  for (TaskIndex index = 0; index < dag.tasks.size(); ++index) {
    const Task& task = dag.tasks[index];
    if (!task.has_command()) continue;
    if (!task.extras->pools.empty()) check_pool_claims(task_value(root, index, "pool"), task, offers);
    if (task.extras->kubernetes) {
      check_pod(task_value(root, index, "kubernetes"), task, offers);
    } else if (offers.memory_budget && task.memory > *offers.memory_budget) {
      task_value(root, index, "memory")
          .report("this is more than the whole memory_budget of " + format_size(*offers.memory_budget));
    }
  }
}

}  // namespace dagward::dagfile
