#include "worker/container/container_runtime.hpp"

#include "dagward/os/machine.hpp"
#include "worker/container/container_supervisor.hpp"

namespace dagward::worker {
namespace {

class ContainerRuntime final : public TaskRuntime {
 public:
  [[nodiscard]] RuntimeTraits traits() const override {
    return {.outlives_worker = true, .needs_private_folders = true};
  }

  void write_handle(const Job& job, Status& status) const override { status.container = job.container.value().handle; }

  std::unique_ptr<StartedTask> start(Job& job, int log) const override {
    return std::make_unique<ContainerSupervisor>(job, log);
  }

  /// Names the usual reasons why a command that runs on the machine is not found in a container.
  [[nodiscard]] std::string_view hint_for(const Outcome& outcome) const override {
    const bool is_not_found = outcome.reason == Reason::Exit && outcome.exit_code == 127;
    if (outcome.reason != Reason::StartError && !is_not_found) return {};
    if (outcome.cause.contains(R"(exec: "/bin/sh")")) return "; for an image with no shell, write 'run' as a list";
    if (outcome.cause.contains(" ./")) return "; the DAG's folder is in a container only as a volume";
    return {};
  }

  /// If the engine does not answer, only a restart of the machine rules out that the container runs.
  [[nodiscard]] bool may_be_running(const Status& status) const override {
    return Container(status.container.value()).is_running().value_or(status.boot == os::boot_id());
  }

  [[nodiscard]] bool remove(const Status& status, const std::stop_token& stop,
                            const WarningHandler& warn) const override {
    Container container(status.container.value(), status.container_cgroup);
    return remove_until_gone(container, stop, warn);
  }
};

}  // namespace

const TaskRuntime& container_runtime() {
  static const ContainerRuntime runtime;
  return runtime;
}

}  // namespace dagward::worker
