#include "daemon/service/daemon_proxy.hpp"

#include "dagward/model/definition/params.hpp"
#include "dagward/model/text.hpp"

namespace dagward::daemon {
namespace {

Answer<> check_is_known(std::string_view what, const std::optional<std::string>& wanted,
                        const std::vector<std::string_view>& known) {
  if (!wanted || std::ranges::count(known, *wanted) > 0) return {};
  return refuse(Refusal::Kind::NotFound,
                fmt::format("no DAG has the {} {}{}", what, in_quotes(*wanted), did_you_mean(*wanted, known)));
}

Answer<ChosenDags> choose_dags(const std::vector<DagView>& dags, const Selectors& selectors) {
  std::vector<std::string> chosen;
  std::vector<std::string_view> tags;
  std::vector<std::string_view> owners;
  for (const DagView& view : dags) {
    if (!view.definition) continue;
    const Dag& dag = *view.definition;
    tags.insert(tags.end(), dag.tags.begin(), dag.tags.end());
    owners.push_back(dag.owner);
    if ((!selectors.tag || std::ranges::count(dag.tags, *selectors.tag) > 0) &&
        selectors.owner.value_or(dag.owner) == dag.owner)
      chosen.push_back(view.record.id);
  }
  if (const auto known = check_is_known("tag", selectors.tag, tags); !known) return std::unexpected(known.error());
  if (const auto known = check_is_known("owner", selectors.owner, owners); !known)
    return std::unexpected(known.error());
  return chosen;
}

}  // namespace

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

Answer<ChosenDags> DaemonProxy::chosen_dags(const Selectors& selectors) {
  if (!selectors.are_about_dags()) return {};
  if (const auto seen = load_saved_dags(); !seen) return std::unexpected(seen.error());
  return ask([&](engine::Engine& engine, Instant now) { return choose_dags(engine.dags(now), selectors); });
}

Answer<DagPtr> prepare_run(const engine::Engine& engine, const std::string& dag, Variables& params,
                           bool without_defaults) {
  auto definition = engine.runnable(dag);
  if (!definition) return definition;
  auto settled = resolve_params(**definition, params);
  if (!settled) {
    Refusal refusal{Refusal::Kind::Invalid, settled.error()};
    for (const Param& param : (*definition)->params) {
      if (auto mistake = param_mistake(param, params)) refusal.fields["params." + param.name] = std::move(*mistake);
    }
    return std::unexpected(std::move(refusal));
  }
  for (const auto& [name, value] : *settled) {
    if (!without_defaults || params.contains(name)) continue;
    return refuse(Refusal::Kind::Conflict, fmt::format("{} now has the param {} too; look at its params again",
                                                       in_quotes(dag), in_quotes(name)));
  }
  params = std::move(*settled);
  return definition;
}

}  // namespace dagward::daemon
