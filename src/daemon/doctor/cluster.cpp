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
constexpr const char* kPodCheck = "pods";

Finding failure_of_pod(const std::string& name_space, const Outcome& outcome) {
  if (outcome.reason == Reason::RunTimeout) {
    return {kPodCheck, Warning,
            fmt::format("no pod has started in the namespace {} within {}{}{}", name_space,
                        format_duration(kHelperPodPatience), outcome.cause.empty() ? "" : ": ", outcome.cause),
            "make room in the namespace and on its nodes, unless it is only busy"};
  }
  return {kPodCheck, Problem, fmt::format("no pod runs in the namespace {}: {}", name_space, outcome.cause),
          "correct 'pod', 'init_image' or 'run_volume' under 'kubernetes', or the namespace's rules"};
}

void check_pods(const kubernetes::Settings& settings, const std::vector<std::string>& namespaces,
                std::vector<Finding>& findings) {
  const auto outcomes = run_helper_pods(settings, namespaces, fmt::format("0-{:016x}", os::random_number()));
  std::vector<std::string> working;
  for (std::size_t index = 0; index < outcomes.size(); ++index) {
    if (outcomes[index].reason) {
      findings.push_back(failure_of_pod(namespaces[index], outcomes[index]));
    } else {
      working.push_back(namespaces[index]);
    }
  }
  if (working.size() == namespaces.size()) findings.push_back({kPodCheck, Ok, "one has run in " + some_of(working)});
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
  if (allowed.size() == namespaces.size())
    findings.push_back(
        {kClusterCheck, Ok, fmt::format("{} gives the daemon its rights in {}", server, some_of(allowed))});
  if (!allowed.empty()) check_pods(settings, allowed, findings);
}

}  // namespace

void check_cluster(const Config& config, const std::vector<DagPtr>& dags, std::vector<Finding>& findings) try {
  std::vector<std::string> users;
  std::set<std::string> namespaces;
  const std::string usual = config.kubernetes ? config.kubernetes->name_space : "";
  for (const DagPtr& dag : dags) {
    for (const Task& task : dag->tasks) {
      if (!task.extras->kubernetes) continue;
      if (users.empty() || users.back() != dag->id) users.push_back(dag->id);
      namespaces.insert(task.extras->kubernetes->name_space.empty() ? usual : task.extras->kubernetes->name_space);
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
