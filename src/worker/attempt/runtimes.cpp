#include "worker/attempt/runtimes.hpp"

#include "worker/container/container_runtime.hpp"
#include "worker/process/process_runtime.hpp"

namespace dagward::worker {

const TaskRuntime& runtime_for(const Job& job) { return job.container ? container_runtime() : process_runtime(); }

const TaskRuntime& runtime_for(const Status& status) {
  return status.container ? container_runtime() : process_runtime();
}

}  // namespace dagward::worker
