#include "daemon/doctor/cluster.hpp"

#include <fmt/core.h>

#include <set>
#include <system_error>

#include "daemon/jobs/helper_pods.hpp"
#include "dagward/kubernetes/rights.hpp"
#include "dagward/model/text.hpp"

namespace dagward::daemon {
namespace {

using enum Finding::Level;

constexpr const char* kClusterCheck = "kubernetes";

Finding judge_trial_pod(const std::string& name_space, const Outcome& outcome) {
  if (!outcome.reason) return {kClusterCheck, Ok, "a pod has run in the namespace " + name_space};
  if (outcome.reason == Reason::RunTimeout) {
    return {kClusterCheck, Warning,
            fmt::format("no pod has started in the namespace {} within {}{}{}", name_space,
                        format_duration(kHelperPodPatience), outcome.cause.empty() ? "" : ": ", outcome.cause),
            "make room in the namespace and on its nodes, unless it is only busy"};
  }
  return {kClusterCheck, Problem, fmt::format("no pod runs in the namespace {}: {}", name_space, outcome.cause),
          "correct 'pod', 'init_image' or 'run_volume' under 'kubernetes', or the namespace's rules"};
}

void check_namespaces(const kubernetes::Settings& settings, const std::set<std::string>& namespaces,
                      std::vector<Finding>& findings) {
  const std::string server = one_line(settings.access->server());
  std::vector<std::string> allowed;
  for (const std::string& name : namespaces) {
    const auto missing = kubernetes::find_missing_rights(*settings.access, name);
    if (!missing) {
      findings.push_back({kClusterCheck, Problem, fmt::format("{} cannot be used: {}", server, missing.error()),
                          "correct the kubeconfig, or mend the way to the server"});
      return;
    }
    if (missing->empty()) {
      allowed.push_back(name);
      continue;
    }
    findings.push_back({kClusterCheck, Problem,
                        fmt::format("in the namespace {}, the daemon may not {}", name, some_of(*missing, 10)),
                        fmt::format("run 'kubectl apply --namespace {} -f rbac.yaml' with Dagward's rbac.yaml", name)});
  }
  if (allowed.empty()) return;
  findings.push_back(
      {kClusterCheck, Ok, fmt::format("{} gives the daemon its rights in {}", server, some_of(allowed))});
  for (std::size_t index = 0;
       const Outcome& outcome : run_helper_pods(settings, allowed, fmt::format("0-{:016x}", os::random_number())))
    findings.push_back(judge_trial_pod(allowed[index++], outcome));
}

}  // namespace

void check_cluster(const Config& config, const std::vector<DagPtr>& dags, std::vector<Finding>& findings) try {
  std::vector<std::string> users;
  std::set<std::string> namespaces;
  const std::string usual = config.kubernetes ? config.kubernetes->name_space : "";
  for (const DagPtr& dag : dags) {
    for (const Task& task : dag->tasks) {
      if (!task.kubernetes) continue;
      if (users.empty() || users.back() != dag->id) users.push_back(dag->id);
      namespaces.insert(task.kubernetes->name_space.empty() ? usual : task.kubernetes->name_space);
    }
  }
  if (!config.kubernetes) {
    if (users.empty()) return;
    findings.push_back({kClusterCheck, Problem,
                        fmt::format("tasks of {} run as pods, but the configuration names no cluster", some_of(users)),
                        "add 'kubernetes' to the configuration, and run 'dagward reload'"});
  } else if (!config.kubernetes->access) {
    findings.push_back(
        {kClusterCheck, Problem, config.kubernetes->access.error(), "mend it; no daemon starts until then"});
  } else {
    check_namespaces(*config.kubernetes, namespaces.empty() ? std::set{usual} : namespaces, findings);
  }
} catch (const std::system_error& error) {
  findings.push_back({kClusterCheck, Problem, one_line(error.what()), "install Dagward again if a file is missing"});
}

}  // namespace dagward::daemon
