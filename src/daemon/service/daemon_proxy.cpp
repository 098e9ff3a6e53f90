#include "daemon/service/daemon_proxy.hpp"

#include "dagward/model/definition/params.hpp"

namespace dagward::daemon {

void DaemonProxy::close() {
  const std::scoped_lock lock(mutex_);
  closed_ = true;
  for (std::condition_variable* each : awaiting_) each->notify_one();
}

// The loop may use the caller's variables, because the caller leaves early only once the loop has stopped for good.
Answer<> DaemonProxy::await(const std::function<void(EngineDriver::Done)>& start) {
  std::condition_variable answered;
  std::optional<Answer<>> answer;
  std::unique_lock lock(mutex_);
  awaiting_.insert(&answered);
  loop_.post([&] {
    start([&](Answer<> result) {
      const std::scoped_lock answering(mutex_);
      answer = std::move(result);
      answered.notify_one();
    });
  });
  answered.wait(lock, [&] { return answer || closed_; });
  awaiting_.erase(&answered);
  return answer.value_or(refuse(Refusal::Kind::Unavailable, "the daemon is stopping"));
}

Answer<> DaemonProxy::wait_for_earlier_commits() {
  return ask([](engine::Engine&, Instant) { return Answer<>(); });
}

Answer<> DaemonProxy::load_saved_dags() {
  if (!daemon_.has_unread_dags()) return {};
  return await([&](EngineDriver::Done done) { daemon_.reload_dags(std::move(done)); });
}

Answer<DagView> DaemonProxy::dag_view(const std::string& id) {
  return ask([&](engine::Engine& engine, Instant now) { return engine.dag(id, now); });
}

Answer<DagPtr> prepare_run(const engine::Engine& engine, const std::string& dag, Variables& params) {
  auto definition = engine.runnable(dag);
  if (!definition) return definition;
  auto settled = resolve_params(**definition, params);
  if (!settled) return refuse(Refusal::Kind::Invalid, settled.error());
  params = std::move(*settled);
  return definition;
}

}  // namespace dagward::daemon
