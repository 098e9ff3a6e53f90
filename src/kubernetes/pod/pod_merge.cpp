#include "kubernetes/pod/pod_merge.hpp"

#include <algorithm>

#include "kubernetes/json/json_fields.hpp"

namespace dagward::kubernetes {
namespace {

struct MergedList {
  std::string_view name;
  std::string_view key;  ///< The field that tells items apart. If it is empty, the whole item does.
  /// A volume or a variable has one source out of several, so merging two would give an invalid one.
  bool merges_items = false;
};

constexpr auto kMergedLists = std::to_array<MergedList>({{"containers", "name", true},
                                                         {"initContainers", "name", true},
                                                         {"volumes", "name"},
                                                         {"env", "name"},
                                                         {"imagePullSecrets", "name"},
                                                         {"volumeMounts", "mountPath"},
                                                         {"hostAliases", "ip"},
                                                         {"tolerations"},
                                                         {"envFrom"}});

// NOLINTNEXTLINE(misc-no-recursion): a file's depth is bounded.
void merge_items(Json& list, const Json& patch, const MergedList& rule) {
  if (!list.is_array()) list = Json::array();
  for (const Json& item : patch) {
    const auto same = std::ranges::find_if(list, [&](const Json& earlier) {
      return rule.key.empty() ? earlier == item : field_at(earlier, {rule.key}) == field_at(item, {rule.key});
    });
    Json& target = same == list.end() ? list.emplace_back() : *same;
    if (!rule.merges_items) target = nullptr;
    merge_pod(target, item);
  }
}

}  // namespace

void merge_pod(Json& pod, const Json& patch) {  // NOLINT(misc-no-recursion): a file's depth is bounded.
  if (!patch.is_object()) {
    pod = patch;
    return;
  }
  if (!pod.is_object()) pod = Json::object();
  for (const auto& [key, value] : patch.items()) {
    const auto* const rule = std::ranges::find(kMergedLists, key, &MergedList::name);
    if (value.is_null()) {
      pod.erase(key);
    } else if (value.is_array() && rule != kMergedLists.end()) {
      merge_items(pod[key], value, *rule);
    } else {
      merge_pod(pod[key], value);
    }
  }
}

}  // namespace dagward::kubernetes
