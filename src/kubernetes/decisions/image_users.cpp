#include "kubernetes/decisions/image_users.hpp"

#include "kubernetes/pod/pod_spec.hpp"

namespace dagward::kubernetes {
namespace {

/// An `image` with a reference can have a new tag in every run.
constexpr std::size_t kMostKnownImages = 10'000;

/// The kubelet says `image has non-numeric user (NAME), cannot verify ...`, or else `image will run as root`.
std::string refused_user_name(std::string_view message) {
  constexpr std::string_view kBefore = "non-numeric user (";
  const std::size_t start = message.find(kBefore);
  if (start == std::string_view::npos) return "";
  message.remove_prefix(start + kBefore.size());
  const std::string_view name = message.substr(0, message.find(')'));
  return std::string(name == "root" ? "" : name);
}

}  // namespace

bool ImageUsers::is_refused(const PodStatus& pod) {
  return pod.task.why.reason == "CreateContainerConfigError" &&
         pod.task.why.message.starts_with("container has runAsNonRoot and image");
}

std::optional<std::int64_t> ImageUsers::uid_for(const std::string& image) const {
  const auto known = images_.find(image);
  return known == images_.end() ? std::nullopt : known->second.uid;
}

ImageUsers::Image& ImageUsers::entry_for(const std::string& image) {
  if (images_.size() >= kMostKnownImages && !is_known(image)) images_.clear();
  return images_[image];
}

ImageUsers::Verdict ImageUsers::judge(const std::string& image, const PodStatus& pod, bool was_refused) {
  if (is_refused(pod)) {
    if (!uid_for(image)) entry_for(image) = {.uid = kStandInUid, .name = refused_user_name(pod.task.why.message)};
    return Verdict::Replace;
  }
  if (!pod.task.is_running()) return Verdict::Undecided;
  if (!pod.chosen_uid) {
    entry_for(image) = {};
    return Verdict::Keep;
  }
  if (!uid_for(image)) return Verdict::Replace;
  Image& known = images_.at(image);
  if (known.digest.empty() || was_refused) known.digest = pod.image_digest;
  if (known.digest != pod.image_digest) {
    images_.erase(image);
    return Verdict::Replace;
  }
  if (!known.name.empty()) return Verdict::LookUp;
  return known.uid == pod.chosen_uid ? Verdict::Keep : Verdict::Replace;
}

void ImageUsers::note_uid(const std::string& image, std::int64_t uid) {
  Image& known = entry_for(image);
  known.uid = uid == 0 ? kStandInUid : uid;
  known.name.clear();
}

}  // namespace dagward::kubernetes
