#pragma once

// The functions behind `TaskAccount`, which the task service calls by name.

#include <tuple>

#include "dagward/os/cgroup.hpp"
#include "dagward/os/file_tree.hpp"
#include "dagward/worker/folder_content.hpp"
#include "worker/container/trial_container.hpp"
#include "worker/pool/frozen_worker_detector.hpp"
#include "worker/pool/worker_recovery.hpp"
#include "worker/protocol/field_names.hpp"

// clang-format off
namespace dagward::os {

constexpr void each_field(TreeSize*, auto visit) { visit("bytes", &TreeSize::bytes); visit("files", &TreeSize::files); }
constexpr void each_field(Capacity*, auto visit) { visit("cores", &Capacity::cores); visit("memory", &Capacity::memory); }

}  // namespace dagward::os

namespace dagward::worker {

constexpr void each_field(FolderContent*, auto visit) {
  visit("exists", &FolderContent::exists); visit("has_files", &FolderContent::has_files);
}
// clang-format on

std::vector<std::string> list_folder(const std::string& folder);
std::vector<std::string> list_old_entries(const std::string& folder, Time cutoff);
FolderContent look_into_folder(const std::string& folder);
os::TreeSize measure_tree_until(const std::string& tree, SteadyTime deadline);
bool rename_entry(const std::string& from, const std::string& to);
std::string remove_entry(const std::string& tree);
bool may_use_entry(const std::string& path, int rights);
os::Capacity own_capacity();

inline constexpr std::tuple kAccountFunctions{
    std::pair{"list", &list_folder},
    std::pair{"list_unchanged_since", &list_old_entries},
    std::pair{"look_into", &look_into_folder},
    std::pair{"measure", &measure_tree_until},
    std::pair{"rename", &rename_entry},
    std::pair{"remove", &remove_entry},
    std::pair{"may_use", &may_use_entry},
    std::pair{"capacity", &own_capacity},
    std::pair{"has_living_tasks", &has_living_tasks},
    std::pair{"unresponsive_workers", &find_unresponsive_workers},
    std::pair{"try_container", &try_container},
};

/// The arguments follow each other in CBOR, and the result is CBOR too. Throws `std::exception`.
std::string call_account_function(std::string_view name, std::string_view arguments);

}  // namespace dagward::worker
