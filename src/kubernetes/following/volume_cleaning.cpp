#include "kubernetes/following/volume_cleaning.hpp"

#include <stdexcept>

#include "dagward/os/machine.hpp"
#include "dagward/worker/pod_layout.hpp"

namespace dagward::kubernetes {
namespace {

constexpr std::size_t kMostFoldersAtOnce = 100;
/// The pod keeps its share of the quota meanwhile.
constexpr Duration kLongestCleaning = 30s;

}  // namespace

VolumeCleaning::VolumeCleaning(Client& client, ExecCommand place, VolumeNotes notes, std::function<void()> on_change)
    : notes_(std::move(notes)),
      name_space_(place.name_space),
      folders_(notes_.expired_in(name_space_, kMostFoldersAtOnce)),
      ends_at_(os::now().steady + kLongestCleaning) {
  if (folders_.empty()) return;
  place.argv = worker::PodLayout().removal_command(folders_);
  command_.emplace(client, std::move(place), nullptr, std::move(on_change));
}

bool VolumeCleaning::advance(Deadlines& clock) {
  if (!command_) return true;
  const auto& exit = command_->exit();
  if (!exit) {
    command_->keep_running(clock);
    return clock.has_passed(ends_at_);
  }
  if (exit->code != 0) throw std::runtime_error(failure_of(exit->code, exit->errors).message);
  for (const std::string& folder : folders_) notes_.forget({folder, name_space_});
  return true;
}

}  // namespace dagward::kubernetes
