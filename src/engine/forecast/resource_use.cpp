#include "engine/forecast/resource_use.hpp"

#include <algorithm>

namespace dagward::engine {
namespace {

double share_of(Duration part, Duration whole) {
  return static_cast<double>(part.count()) / static_cast<double>(whole.count());
}

}  // namespace

ResourceUse::ResourceUse(Constraint resource, std::int64_t size, Interval span, std::optional<Duration> step)
    : found_{std::move(resource), size}, span_(span), step_(step), reached_(span.start) {
  if (step) found_.timeline.resize(static_cast<std::size_t>((span.end - span.start - 1us) / *step) + 1);
}

void ResourceUse::each_point(Interval stretch, const auto& visit) {
  if (!step_) return;
  for (auto index = (stretch.start - span_.start) / *step_; span_.start + index * *step_ < stretch.end; ++index) {
    const Time start = span_.start + index * *step_;
    const Time end = std::min(start + *step_, span_.end);
    visit(found_.timeline.at(static_cast<std::size_t>(index)),
          share_of(std::min(end, stretch.end) - std::max(start, stretch.start), end - start));
  }
}

void ResourceUse::advance(Time now) {
  const Time from = std::exchange(reached_, now);
  if (from == now) return;
  if (used_ > 0) {
    found_.peak = std::max(found_.peak, used_);
    found_.mean += static_cast<double>(used_) * share_of(now - from, span_.end - span_.start);
    each_point({from, now}, [&](UsePoint& point, double share) {
      point.peak = std::max(point.peak, used_);
      point.mean += static_cast<double>(used_) * share;
    });
  }
  if (used_ < found_.size && !is_contended_) return;
  if (found_.full.empty() || found_.full.back().to != from) {
    found_.full.push_back({from});
    full_before_.push_back(found_.full_for);
  }
  found_.full.back().to = now;
  found_.full_for += now - from;
}

void ResourceUse::take(Time now, std::int64_t amount) {
  advance(now);
  used_ += amount;
}

void ResourceUse::set_contended(Time now, bool is_contended) {
  advance(now);
  is_contended_ = is_contended;
}

Duration ResourceUse::full_within(Interval stretch) {
  advance(stretch.end);
  const auto first = std::ranges::upper_bound(found_.full, stretch.start, {}, &FullStretch::to);
  if (first == found_.full.end()) return {};
  return found_.full_for - full_before_[static_cast<std::size_t>(first - found_.full.begin())] -
         std::max(stretch.start - first->from, Duration());
}

void ResourceUse::note_wait(Interval wait) {
  changes_of_waiting_.emplace_back(wait.start, 1);
  changes_of_waiting_.emplace_back(wait.end, -1);
}

void ResourceUse::count_waiting(Interval stretch, std::int64_t waiting) {
  each_point(stretch, [&](UsePoint& point, double) { point.most_waiting = std::max(point.most_waiting, waiting); });
  for (auto full = std::ranges::upper_bound(found_.full, stretch.start, {}, &FullStretch::to);
       full != found_.full.end() && full->from < stretch.end; ++full)
    full->most_waiting = std::max(full->most_waiting, waiting);
}

ResourceForecast ResourceUse::finish() && {
  advance(span_.end);
  std::ranges::sort(changes_of_waiting_);
  std::int64_t waiting = 0;
  Time since;
  for (const auto& [time, change] : changes_of_waiting_) {
    if (waiting > 0 && time > since) count_waiting({since, time}, waiting);
    waiting += change;
    since = time;
  }
  std::erase_if(found_.full, [](const FullStretch& full) { return full.to - full.from < kShortestDelay; });
  std::ranges::sort(found_.full, {}, [](const FullStretch& full) {
    return std::tuple(full.most_waiting == 0, full.from - full.to, full.from);
  });
  return std::move(found_);
}

}  // namespace dagward::engine
