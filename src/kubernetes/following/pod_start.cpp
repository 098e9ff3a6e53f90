#include "kubernetes/following/pod_start.hpp"

#include <fmt/core.h>

#include "dagward/model/definition/pod_override.hpp"
#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"
#include "kubernetes/pod/pod_spec.hpp"

namespace dagward::kubernetes {
namespace {

/// Nodes may have different images under one tag, which could otherwise keep a pod being replaced.
constexpr int kMostReplacements = 4;
/// How long other pods of an image wait for the first one to show who its user is.
constexpr Duration kWaitForImageUser = 15s;

StartSteps::Limits start_limits_of(const Launch& launch, const Installation& installation) {
  return {.timeout = launch.dag->tasks.at(launch.spec).timeout,
          .run_deadline = launch.run_deadline,
          .poll_deadline = launch.poll_deadline,
          .waits_for_cluster = !installation.is_temporary};
}

}  // namespace

PodStart::PodStart(PodContext& context, const Launch& launch, NamespacePods& pods, TrackedPod& pod,
                   std::function<void()> on_change)
    : context_(context),
      launch_(launch),
      pods_(pods),
      pod_(pod),
      on_change_(std::move(on_change)),
      steps_(start_limits_of(launch, context.installation), os::now().steady),
      is_user_unsettled_(depends_on_image_user(launch, context.settings)) {}

bool PodStart::judge_pod() {
  const PodStatus* pod = pod_.status();
  if (pod == nullptr || pod_.is_being_replaced()) return false;
  // An earlier daemon has begun to remove it.
  if (!pod->has_finalizer && !context_.installation.is_temporary && !created_at_) pod_.replace();
  if (pod_.is_being_replaced() || !is_user_unsettled_ || pod->deleted_by) return false;

  if (user_lookup_ && user_lookup_->exit() && user_lookup_->exit()->code == 0) {
    context_.image_users.note_uid(launch_.image, parse_integer(trim(user_lookup_->exit()->output)).value_or(0));
    user_lookup_.reset();
  }
  const ImageUsers::Verdict verdict = context_.image_users.judge(launch_.image, *pod, was_refused_);
  was_refused_ = was_refused_ || ImageUsers::is_refused(*pod);
  if (verdict == ImageUsers::Verdict::Keep) is_user_unsettled_ = false;
  if (verdict == ImageUsers::Verdict::Replace && replacements_ < kMostReplacements) {
    ++replacements_;
    pod_.replace();
  }
  return verdict == ImageUsers::Verdict::LookUp;
}

std::optional<Obstacle> PodStart::failed_call() const {
  if (pod_.is_being_replaced()) return std::nullopt;
  if (pod_.status() == nullptr) return creation_ ? creation_->obstacle() : std::nullopt;
  if (user_lookup_ && user_lookup_->exit() && user_lookup_->exit()->code == 1)
    return Obstacle{"its image names a user that its /etc/passwd lacks; set 'user' to a uid", Patience::None};
  if (user_lookup_) return user_lookup_->obstacle("the user of its image cannot be looked up");
  if (!upload_ || !pod_.status()->setup.is_running()) return std::nullopt;
  if (const auto& exit = upload_->exit()) {
    if (auto refusal = worker::PodProgram::upload_refusal(exit->code, exit->errors))
      return Obstacle{std::move(*refusal), Patience::None};
  }
  return upload_->obstacle("Dagward's worker cannot be put into its pod");
}

Step PodStart::advance(bool is_stop_wanted, std::optional<Obstacle> link_obstacle, Deadlines& clock) {
  pod_.forget_if_replaced();
  const bool needs_user_lookup = judge_pod();
  if (!needs_user_lookup) user_lookup_.reset();
  if (pod_.is_being_replaced()) upload_.reset();

  Step step = steps_.next({.is_stop_wanted = is_stop_wanted,
                           .watch_failure = pods_.failure(),
                           .pod = pod_.is_being_replaced() ? nullptr : pod_.status(),
                           .is_pod_gone = pod_.is_gone(),
                           .failed_call = link_obstacle ? std::move(link_obstacle) : failed_call(),
                           .warning_event = pod_.warning()},
                          clock);
  leave_queue_when_due(step, clock);
  if (step.action == Step::Action::Create && pods_.is_in_step() && !pod_.is_being_replaced()) {
    if (!creation_) creation_.emplace(context_, launch_, pod_, on_change_);
    creation_->keep_asking(clock);
    // The queue that it has just joined may have an obstacle.
    if (step.obstacle.empty() && creation_->obstacle()) on_change_();
  }
  if (step.action == Step::Action::Upload) upload(clock);
  if (step.action == Step::Action::Wait && pods_.is_in_step()) {
    pod_.look_for_warning(clock);
    if (may_be_refused() && pod_.status()->setup.is_terminated()) pod_.prompt_kubelet(clock);
  }
  if (step.action == Step::Action::Follow && needs_user_lookup) {
    look_up_user(clock);
    step.action = Step::Action::Wait;
  }
  return step;
}

bool PodStart::may_be_refused() const {
  if (!is_user_unsettled_ || pod_.status()->chosen_uid) return false;
  return !context_.image_users.is_known(launch_.image) || context_.image_users.uid_for(launch_.image);
}

/// The first pod of an image keeps its turn until the image's user is known, or else all of them might be made twice.
void PodStart::leave_queue_when_due(const Step& step, Deadlines& clock) {
  if (!creation_ || pod_.status() == nullptr) return;
  if (!created_at_) created_at_ = clock.now();
  const bool holds_others =
      creation_->is_first() && may_be_refused() && !pod_.is_being_replaced() && step.obstacle.empty();
  if (!holds_others || clock.has_passed(*created_at_ + kWaitForImageUser)) creation_.reset();
}

void PodStart::upload(Deadlines& clock) {
  if (!upload_) {
    upload_.emplace(context_.client,
                    ExecCommand{pod_.name_space(), pod_.name(), std::string(kSetupContainer),
                                context_.program.upload_command(worker::PodLayout())},
                    context_.program.bytes(), on_change_);
  }
  upload_->keep_running(clock);
}

void PodStart::look_up_user(Deadlines& clock) {
  if (!user_lookup_) {
    user_lookup_.emplace(
        context_.client,
        ExecCommand{pod_.name_space(), pod_.name(), std::string(kTaskContainer),
                    worker::PodLayout().uid_command(context_.image_users.name_to_look_up(launch_.image))},
        nullptr, on_change_);
  }
  user_lookup_->keep_running(clock);
}

}  // namespace dagward::kubernetes
