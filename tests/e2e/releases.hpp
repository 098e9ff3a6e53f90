#pragma once

#include "support/served.hpp"

namespace dagward::test {

/// A version of Dagward that people have run. Each is a folder of `tests/e2e/releases`, which `scripts/add-release`
/// makes. The folder has the release's commit, the system that it builds on, DAG files that it accepts, a backup that
/// it made, and what its API said at the time of that backup.
struct Release {
  std::string name;

  [[nodiscard]] os::Path folder() const { return os::Path(SOURCE_DIR) / "tests/e2e/releases" / name; }
  /// `scripts/build-releases` puts it there, if the repository has its history.
  [[nodiscard]] os::Path program() const { return os::Path(SOURCE_DIR) / "build-releases" / name / "dagward"; }

  friend std::ostream& operator<<(std::ostream& out, const Release& release) { return out << release.name; }
};

inline std::vector<Release> all_releases() {
  std::vector<Release> releases;
  for (const auto& entry : std::filesystem::directory_iterator(Release().folder()))
    releases.push_back({entry.path().filename()});
  std::ranges::sort(releases, {}, &Release::name);
  return releases;
}

/// A line for each thing that `before` says and `after` does not. `after` may have more fields, but no more items.
inline Words losses(const Json& before, const Json& after) {
  Words found;
  for (const Json& change : Json::diff(before, after)) {
    const Json::json_pointer place(change["path"].get<std::string>());
    if (change["op"] == "add" && before.at(place.parent_pointer()).is_object()) continue;
    found.push_back(fmt::format("{} was {}, and is {}", place.to_string(),
                                before.contains(place) ? before.at(place).dump() : "absent",
                                change.contains("value") ? change["value"].dump() : "absent"));
  }
  return found;
}

}  // namespace dagward::test
