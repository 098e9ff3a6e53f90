#include "kubernetes/following/pod_follower.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <system_error>

#include "dagward/os/machine.hpp"
#include "kubernetes/following/namespace_list.hpp"
#include "kubernetes/pod/pod_spec.hpp"

namespace dagward::kubernetes {
namespace {

/// A request for a pod that was given up may still be carried out, and the watch has to see that pod to remove it.
constexpr Duration kIdleWatchLife = 2min;
/// An API server that restarts is back within this time, and is worth no alert.
constexpr Duration kApiHiccup = 30s;
/// The time for a settled attempt's last order to reach its worker, and for a pod that it had just asked for to show.
constexpr Duration kPartingTime = 3s;
constexpr Duration kLongestWaitForRemoval = 30s;

}  // namespace

PodFollower::PodFollower(PodContext context, AttemptListener listener,
                         std::function<void(const PoolCondition&)> on_condition)
    : context_(std::move(context)), listener_(std::move(listener)), on_condition_(std::move(on_condition)) {
  listener_.heard = [this](AttemptKey key) {
    if (unheard_.erase(key) > 0 && unheard_.empty()) review_soon();
  };
}

void PodFollower::reconcile(std::vector<PodAssignment> live) {
  std::map<AttemptKey, std::string> folders;
  for (const PodAssignment& each : live) folders.emplace(each.launch.key, each.launch.run_folder);
  std::vector<AttemptKey> unlisted;
  for (const auto& [key, attempt] : attempts_) {
    // A database that has lost commits gives a run's id out again.
    if (!folders.contains(key) || folders.at(key) != attempt->run_folder()) unlisted.push_back(key);
  }
  for (const AttemptKey key : unlisted) settle(key);

  if (!std::exchange(has_reconciled_, true)) {
    stored_namespaces_ = read_namespace_list(context_.installation.namespaces_file);
    if (!context_.installation.is_temporary) use_namespace(context_.settings.name_space);
    for (const std::string& name : std::set(stored_namespaces_)) use_namespace(name);
  }
  for (PodAssignment& each : live) {
    if (PodAttempt* known = find(each.launch.key)) {
      known->reconcile(each.pod);
    } else {
      start(std::move(each));
    }
  }
}

void PodFollower::start(PodAssignment assignment) {
  const Launch& launch = assignment.launch;
  const AttemptKey key = launch.key;
  NamespacePods& pods = use_namespace(
      assignment.pod ? assignment.pod->name_space : namespace_of(launch.dag->tasks.at(launch.spec), context_.settings));
  if (stored_namespaces_.insert(pods.name()).second) store_namespaces();
  if (assignment.pod) unheard_.insert(key);
  attempts_[key] = std::make_unique<PodAttempt>(context_, pods, std::move(assignment), listener_);
}

void PodFollower::settle(AttemptKey key) {
  const auto node = attempts_.extract(key);
  if (!node) return;
  unheard_.erase(key);
  auto place = cleaner_ || context_.installation.is_temporary ? std::nullopt : node.mapped()->place_for_volume_work();
  if (!place) return dismiss(std::move(node.mapped()));
  cleaner_ = Cleaner{std::move(node.mapped()), std::move(*place)};
}

void PodFollower::dismiss(std::unique_ptr<PodAttempt> attempt) {
  if (!attempt->dismiss_worker()) return release(std::move(attempt));
  ended_.push_back({std::move(attempt), os::now().steady + kLongestWaitForRemoval});
}

// A removal costs a node nearly as much as a start, and a pod that has ended is in nobody's way. So starts go first.
void PodFollower::release_ended(Deadlines& clock) {
  if (ended_.empty()) return;
  const bool are_pods_starting =
      std::ranges::any_of(attempts_, [](const auto& each) { return each.second->has_starting_pod(); });
  for (; !ended_.empty() && (!are_pods_starting || clock.has_passed(ended_.front().until)); ended_.pop_front())
    release(std::move(ended_.front().attempt));
}

void PodFollower::release(std::unique_ptr<PodAttempt> attempt) {
  attempt->release();
  released_.push_back({std::move(attempt), os::now().steady + kPartingTime});
}

void PodFollower::advance_cleaning(Deadlines& clock) {
  try {
    if (!cleaner_->cleaning) {
      cleaner_->cleaning = std::make_unique<VolumeCleaning>(
          context_.client, cleaner_->place, VolumeNotes(context_.installation.volume_notes), [this] { review_soon(); });
    }
    if (!cleaner_->cleaning->advance(clock)) return;
  } catch (const std::runtime_error& error) {
    if (std::exchange(cleaning_problem_, error.what()) != cleaning_problem_)
      listener_.warning("cannot clear old runs from the 'run_volume': " + cleaning_problem_);
  }
  dismiss(std::move(cleaner_->attempt));
  cleaner_.reset();
}

PodAttempt* PodFollower::find(AttemptKey key) {
  const auto found = attempts_.find(key);
  return found == attempts_.end() ? nullptr : found->second.get();
}

void PodFollower::count_order() {
  ++orders_;
  review_soon();
}

NamespacePods& PodFollower::use_namespace(const std::string& name) {
  WatchedNamespace& watched = namespaces_[name];
  watched.idle_since.reset();
  if (!watched.pods) {
    watched.pods = std::make_unique<NamespacePods>(
        context_.loop, context_.client, name, context_.installation.id,
        NamespacePods::Listener{.warning = listener_.warning, .changed = [this] { review_soon(); }});
  }
  return *watched.pods;
}

void PodFollower::store_namespaces() try {
  if (!context_.installation.is_temporary)
    write_namespace_list(context_.installation.namespaces_file, stored_namespaces_);
} catch (const std::system_error& error) {
  listener_.warning(fmt::format("after a crash, ended pods may be left in the cluster: {}", error.what()));
}

void PodFollower::review_soon() {
  if (!std::exchange(is_review_due_, true)) review_timer_ = context_.loop.after({}, [this] { review(); });
}

void PodFollower::review() {
  is_review_due_ = false;
  Deadlines clock(os::now().steady);
  if (cleaner_) advance_cleaning(clock);
  release_ended(clock);
  while (!released_.empty() && clock.has_passed(released_.front().until)) released_.pop_front();

  PoolCondition condition{.orders = orders_,
                          .is_adopting = !unheard_.empty(),
                          .is_removing = cleaner_ || !ended_.empty() || !released_.empty(),
                          .is_in_touch = has_reconciled_};
  for (auto each = namespaces_.begin(); each != namespaces_.end();) {
    auto& [pods, idle_since] = each->second;
    idle_since = pods->is_idle() ? idle_since.value_or(clock.now()) : std::optional<SteadyTime>();
    if (idle_since && clock.has_passed(*idle_since + kIdleWatchLife)) {
      if (stored_namespaces_.erase(pods->name()) > 0) store_namespaces();
      each = namespaces_.erase(each);
      continue;
    }
    condition.has_strays = condition.has_strays || pods->has_strays();
    condition.is_removing = condition.is_removing || pods->has_removals();
    condition.is_in_touch = condition.is_in_touch && (idle_since || pods->is_in_step());
    if (pods->failure() && !idle_since && clock.has_passed(pods->failing_since() + kApiHiccup))
      condition.outage = pods->failure()->message;
    ++each;
  }
  if (std::exchange(condition_, condition) != condition) on_condition_(condition);
  if (!is_review_due_ && clock.next() != Deadlines::kNever)
    review_timer_ = context_.loop.after(clock.next() - clock.now(), [this] { review(); });
}

}  // namespace dagward::kubernetes
