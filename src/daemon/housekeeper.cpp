#include "housekeeper.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"
#include "disk.hpp"
#include "log.hpp"

namespace dagward::daemon {
namespace {

namespace fs = std::filesystem;

constexpr Duration kLargeClockStep = 1h;
constexpr Duration kSuspension = 24h;
constexpr std::string_view kDiscarded = ".discarded";

/// A rename is quick whatever the folder holds, so it can be done while the run's row is locked.
void put_away(const os::Path& folder, std::vector<os::Path>& discarded) {
  std::error_code absent;
  fs::rename(folder, discarded.emplace_back(folder.native() + std::string(kDiscarded)), absent);
  if (absent) discarded.back() = folder;
}

bool is_run_folder(const std::string& name) { return parse_integer(split(name, '-').front()) && name.contains('-'); }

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
  started_ = true;
  next_look_ = {};
  sweep();
}

const std::optional<std::string>& Housekeeper::shortage() {
  const SteadyTime now = os::now().steady;
  if (now < next_look_) return shortage_;
  next_look_ = now + 1s;
  const bool was_short = std::exchange(shortage_, disk_shortage(home_, config_.min_free_disk)).has_value();
  if (shortage_ && !was_short) log::error(*shortage_ + "; old logs are removed, and new tasks wait");
  if (!shortage_ && was_short) log::info("the disk has room again");
  if (shortage_) look_timer_.set(next_look_);
  if (shortage_ && started_ && now >= next_emergency_) {
    next_emergency_ = now + 1min;
    sweep();
  }
  return shortage_;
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
  lane_.post([this, cutoff, min_free = config_.min_free_disk] {
    try {
      store::Retention retention(address_);
      if (cutoff) remove_old(retention, *cutoff);
      remove_logs(retention, min_free);
      keep_reserve(home_);
    } catch (const store::Unavailable&) {  // NOLINT(bugprone-empty-catch): the driver tells of outages.
    } catch (const std::exception& error) {
      log::warning(fmt::format("cannot clear away old runs: {}", error.what()));
    }
    loop_.post([this] { schedule_sweep(); });
  });
}

void Housekeeper::schedule_sweep() {
  sweeping_ = false;
  sweep_timer_.set(os::now().steady + std::clamp<Duration>(config_.retention / 4, 1s, 1h));
  changed_();
}

void Housekeeper::remove_old(store::Retention& retention, Time cutoff) {
  for (bool more = true; more && !stopping_;) {
    std::vector<os::Path> discarded;
    more = retention.remove_some_runs(cutoff, [&](const std::string& folder) {
      if (!is_run_folder(folder) || folder.contains('/')) return;
      put_away(home_.logs() / folder, discarded);
      put_away(home_.runs() / folder, discarded);
    });
    for (const os::Path& path : discarded) os::remove_tree(path);
  }
  retention.remove_leftovers(cutoff);
  remove_unknown_folders(retention, cutoff);
}

/// Those of runs that a restore took away, and those that were put away just before a crash.
void Housekeeper::remove_unknown_folders(store::Retention& retention, Time cutoff) {
  for (const os::Path& parent : {home_.logs(), home_.runs()}) {
    std::vector<std::string> old;
    for (const auto& entry : fs::directory_iterator(parent)) {
      const std::string name = entry.path().filename();
      std::error_code gone;
      const bool is_old = std::chrono::file_clock::to_sys(entry.last_write_time(gone)) < cutoff;
      if (is_run_folder(name) && !gone && (is_old || name.ends_with(kDiscarded))) old.push_back(name);
    }
    if (old.empty()) continue;
    for (const std::string& name : retention.unknown_folders(old)) os::remove_tree(parent / name);
  }
}

void Housekeeper::remove_logs(store::Retention& retention, Bytes min_free) {
  std::int64_t removed = 0;
  const auto must_go_on = [&] { return !stopping_ && disk_shortage(home_, min_free); };
  for (RunId after = 0; must_go_on();) {
    const std::vector<RunRecord> runs = retention.spare_runs(after);
    if (runs.empty()) break;
    after = runs.back().id;
    for (const RunRecord& run : runs) {
      const os::Path folder = home_.logs() / run.folder;
      if (is_run_folder(run.folder) && fs::exists(folder) && must_go_on() && os::remove_tree(folder)) ++removed;
    }
  }
  if (removed > 0) log::warning(fmt::format("the logs of {} are removed, to make room", count_of(removed, "old run")));
}

}  // namespace dagward::daemon
