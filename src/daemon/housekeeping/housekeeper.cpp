#include "daemon/housekeeping/housekeeper.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "daemon/host/log.hpp"
#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"

namespace dagward::daemon {
namespace {

constexpr Duration kLargeClockStep = 1h;
constexpr Duration kSuspension = 24h;
/// A deletion is reported at once. Other damage, such as a changed mode, is found by looking this often while there is
/// work.
constexpr Duration kRepairInterval = 1s;
constexpr Duration kEmergencyInterval = 1min;
/// The first alert should name the large folder, so it waits for a short measurement.
constexpr Duration kFirstMeasurement = 2s;
constexpr Duration kMeasurementPatience = 15s;
/// A folder of the tasks that the service makes again within this time is worth no alert.
constexpr Duration kRestorePatience = 30s;
constexpr Duration kServiceRepairInterval = 10s;
constexpr Duration kServicePatience = 5min;
/// How long a run that has filled the disk gets to empty its folder, before old logs are removed so that others can
/// work.
constexpr Duration kCleanUpPatience = 5min;

}  // namespace

Housekeeper::Housekeeper(os::Loop& loop, Home home, const Config& config, store::Address address,
                         std::function<void()> changed)
    : loop_(loop),
      home_(std::move(home)),
      config_(config),
      address_(std::move(address)),
      changed_(std::move(changed)),
      last_sweep_(os::now()),
      sweep_timer_(loop, [this] { sweep(); }),
      look_timer_(loop, [this] { changed_(); }) {}

Housekeeper::~Housekeeper() { stopping_ = true; }

void Housekeeper::start() {
  if (!identity_) identity_ = home_.identity();
  next_look_ = {};
  sweep();
}

Hindrance Housekeeper::shortage() {
  const SteadyTime now = os::now().steady;
  if (now >= next_repair_) repair_home(now);
  if (now >= next_look_) look_at_disk(now);
  if (shortage_) return {shortage_, is_measuring_ && now < short_since_ + kMeasurementPatience};
  return {damage_, damage_ && now < damage_untold_until_};
}

worker::TaskAccount Housekeeper::urgent_account() const {
  const SteadyTime deadline = os::now().steady + kServicePatience;
  return worker::TaskAccount(home_.task_service(),
                             [this, deadline] { return !stopping_ && os::now().steady < deadline; });
}

// Only root can make a folder for another account, and it does so before each start of the task service.
void Housekeeper::restore_folders_of_tasks() {
  if (std::exchange(is_restoring_, true)) return;
  urgent_thread_.post([this] {
    try {
      urgent_account().capacity();
    } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): the pool tells of the service's outages.
    }
    loop_.post([this] {
      is_restoring_ = false;
      if (home_.lacks_folder_of_tasks()) return;
      log::warning("made again a folder of the tasks that was deleted from the home");
      next_repair_ = {};
      changed_();
    });
  });
}

void Housekeeper::repair_home(SteadyTime now) {
  next_repair_ = now + kRepairInterval;
  if (home_.lacks_folder_of_tasks() && (!damage_ || now < damage_untold_until_ || now >= next_service_repair_)) {
    next_service_repair_ = now + kServiceRepairInterval;
    restore_folders_of_tasks();
  }
  try {
    const std::vector<std::string> made = home_.repair(identity_);
    if (!made.empty())
      log::warning(fmt::format("made again what was deleted from {}: {}", home_.root().string(), some_of(made, 10)));
    if (std::exchange(damage_, std::nullopt)) log::info("the home is whole again");
  } catch (const std::runtime_error& error) {
    if (!std::exchange(damage_, one_line(error.what()))) {
      damage_untold_until_ = home_.task_service() ? now + kRestorePatience : now;
      log::error(*damage_ + ", so new tasks wait");
    }
    if (!look_timer_.is_set()) look_timer_.set(now + 1s);
  }
}

void Housekeeper::look_at_disk(SteadyTime now) {
  next_look_ = now + 1s;
  const auto shortage = disk_shortage(home_, config_.min_free_disk);
  if (!shortage) {
    if (std::exchange(shortage_, std::nullopt)) log::info("the disk has room again");
    // A reserve that cannot be made is left to the ordinary passes.
    if (identity_ && !sweeping_ && std::exchange(had_reserve_, !lacks_reserve(home_)) && !had_reserve_) sweep();
    return;
  }
  const bool is_new = !shortage_;
  if (is_new) {
    short_since_ = next_emergency_ = now;
    largest_.reset();
    find_largest_folder(*shortage);
  }
  shortage_ = largest_ ? fmt::format("{}; {}", shortage->text, largest_->text) : shortage->text;
  if (is_new) log::error(*shortage_ + "; new tasks wait");
  look_timer_.set(next_look_);
  if (identity_ && !sweeping_ && now >= next_emergency_) {
    next_emergency_ = now + kEmergencyInterval;
    sweep();
  }
}

void Housekeeper::find_largest_folder(const Shortage& shortage) {
  if (std::exchange(is_measuring_, true)) return;
  urgent_thread_.post([this, shortage] {
    std::optional<TaskFolder> largest;
    try {
      worker::TaskAccount tasks = urgent_account();
      // The time for the measurement counts from when the service has started.
      tasks.capacity();
      largest = largest_task_folder(home_, tasks, shortage, os::now().steady + kFirstMeasurement);
    } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): the alert then names no folder.
    }
    loop_.post([this, largest] {
      is_measuring_ = false;
      if (largest) log::warning(largest->text);
      // A clean-up pass may have measured more thoroughly meanwhile.
      if (!largest_) largest_ = largest;
      next_look_ = {};
      changed_();
    });
  });
}

/// A clock that has jumped ahead would make all history look old.
bool Housekeeper::trusts_clock(Instant now) {
  const Instant last = std::exchange(last_sweep_, now);
  if ((now.wall - last.wall) - (now.steady - last.steady) > kLargeClockStep) {
    suspended_until_ = now.steady + kSuspension;
    log::warning("the clock has jumped ahead, so retention removes nothing for a day");
  }
  return now.steady >= suspended_until_;
}

void Housekeeper::sweep() {
  if (std::exchange(sweeping_, true)) return;
  const Instant now = os::now();
  const auto cutoff = trusts_clock(now) ? std::optional(now.wall - config_.retention) : std::nullopt;
  const bool is_patient = !shortage_ || now.steady < short_since_ + kCleanUpPatience;
  thread_.post([this, cutoff, is_patient, min_free = config_.min_free_disk] {
    try {
      store::Retention retention(address_);
      worker::TaskAccount tasks(home_.task_service(), goes_on_);
      OldRunRemover remover(home_, tasks, goes_on_, unremovable_);
      if (cutoff) remover.remove_old(retention, *cutoff);
      if (const auto shortage = disk_shortage(home_, min_free)) {
        const auto largest = largest_task_folder(home_, tasks, *shortage, os::now().steady + kLongestMeasurement);
        loop_.post([this, largest] { largest_ = largest; });
        remover.remove_logs(retention, min_free, is_patient ? largest : std::nullopt);
      }
      allocate_disk_reserve(home_);
    } catch (const store::Unavailable&) {  // NOLINT(bugprone-empty-catch): the driver tells of outages.
    } catch (const std::exception& error) {
      if (!stopping_) log::warning(fmt::format("cannot clear away old runs: {}", error.what()));
    }
    loop_.post([this] { conclude_sweep(); });
  });
}

void Housekeeper::conclude_sweep() {
  sweeping_ = false;
  sweep_timer_.set(os::now().steady + std::clamp<Duration>(config_.retention / 4, 1s, 1h));
  changed_();
}

}  // namespace dagward::daemon
