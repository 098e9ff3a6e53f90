#include "dagward/engine/routing.hpp"

#include <algorithm>

namespace dagward::engine {

bool lists_dag(const ChannelPolicy& channel, const Dag& dag) {
  return std::ranges::count(channel.owners, dag.owner) > 0 ||
         std::ranges::find_first_of(channel.tags, dag.tags) != channel.tags.end();
}

std::vector<std::string> AlertPolicy::channels_for(Severity severity, const Dag* dag, std::string_view failing) const {
  const auto those_that = [&](const auto& takes) {
    std::vector<std::string> names;
    for (const auto& [name, channel] : channels) {
      if (name != failing && severity >= channel.min_severity && takes(name, channel)) names.push_back(name);
    }
    return names;
  };
  const auto any = [](const auto&...) { return true; };
  if (dag != nullptr && dag->channels) {
    // If a DAG names a channel that does not exist, its alerts go to all channels, rather than to fewer than it meant.
    if (!std::ranges::all_of(*dag->channels, [&](const std::string& name) { return channels.contains(name); }))
      return those_that(any);
    return those_that([&](const auto& name, const auto&) { return std::ranges::count(*dag->channels, name) > 0; });
  }
  auto names = those_that([&](const auto&, const auto& each) { return dag != nullptr && lists_dag(each, *dag); });
  if (names.empty()) names = those_that([](const auto&, const auto& each) { return !is_selective(each); });
  return names.empty() ? those_that(any) : names;
}

}  // namespace dagward::engine
