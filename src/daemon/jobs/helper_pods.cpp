#include "daemon/jobs/helper_pods.hpp"

#include <fmt/core.h>

#include "dagward/kubernetes/pod_pool.hpp"

namespace dagward::daemon {
namespace {

constexpr Duration kHelperRemovalPatience = 15s;

kubernetes::PodAssignment helper_pod_in(const std::string& name_space, TaskIndex position, const std::string& image,
                                        const std::string& run_folder) {
  auto dag = std::make_shared<Dag>(Dag{.id = "dagward"});
  dag->tasks.push_back({.id = "dagward",
                        .timeout = kHelperPodPatience,
                        .kill_grace = 1s,
                        .extras = Shared(TaskExtras{.kubernetes = PodKeys{name_space}})});
  // The task prints nothing, so the log is never made.
  return {.launch = {.key = {0, position, 1},
                     .dag = std::move(dag),
                     .name = "dagward",
                     .run_folder = run_folder,
                     .image = image,
                     .run_deadline = os::now().steady + kHelperPodPatience},
          .log = "/dev/null/helper/log",
          .max_log_size = kMiB};
}

worker::Pool::PendingJob give_helper_job(const Launch& launch, const worker::Pool::JobReceiver& receive) {
  receive(worker::Job{.key = launch.key,
                      .run_folder = launch.run_folder,
                      .script = R"(exec > /dev/null 2>&1; [ -z "${DAGWARD_RUN_DIR:-}" ] || rm -rf "$DAGWARD_RUN_DIR")",
                      .timeout = kHelperPodPatience,
                      .kill_grace = 1s,
                      .max_log_size = kMiB});
  return nullptr;
}

}  // namespace

std::vector<Outcome> run_helper_pods(const kubernetes::Settings& settings, const std::vector<std::string>& namespaces,
                                     const std::string& run_folder) {
  os::Loop loop;
  os::Timer<SteadyTime> timer(loop, [&] { loop.stop(); });
  std::vector<Outcome> outcomes(namespaces.size(), {.reason = Reason::Lost, .cause = "its pod does not answer"});
  std::optional<kubernetes::PodPool> pool;
  pool.emplace(loop, settings,
               kubernetes::Installation{.id = fmt::format("{:016x}", os::random_number()), .is_temporary = true},
               kubernetes::PodPool::Listener{.prepare_job = give_helper_job,
                                             .placement =
                                                 [&](const Placement& placement) {
                                                   if (placement.pod) pool->placed(placement.key);
                                                 },
                                             .report = [](const Report&) {},
                                             .outcome =
                                                 [&](const Outcome& outcome) {
                                                   const AttemptKey key = outcome.key;
                                                   outcomes.at(key.task) = outcome;
                                                   pool->settle(key);
                                                 },
                                             .warning = [](const std::string&) {},
                                             .changed =
                                                 [&] {
                                                   if (!pool->has_attempts() && !pool->is_removing()) loop.stop();
                                                 }});
  std::vector<kubernetes::PodAssignment> pods;
  pods.reserve(namespaces.size());
  for (const std::string& name : namespaces)
    pods.push_back(helper_pod_in(name, static_cast<TaskIndex>(pods.size()), settings.init_image, run_folder));
  pool->reconcile(std::move(pods));
  timer.set(os::now().steady + kHelperPodPatience + kHelperRemovalPatience);
  loop.run();
  return outcomes;
}

}  // namespace dagward::daemon
