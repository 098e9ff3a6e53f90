#include "worker/service/account_functions.hpp"

#include <unistd.h>

#include <cstdio>

#include "worker/protocol/cbor.hpp"

namespace dagward::worker {
namespace {

template <class Returned, class... Argument>
std::string call_with_cbor(Returned (*function)(Argument...), std::string_view arguments) {
  [[maybe_unused]] CborReader reader(arguments);
  // Braces have the arguments read from left to right.
  const std::tuple<std::decay_t<Argument>...> values{reader.next<std::decay_t<Argument>>()...};
  std::string result;
  CborWriter(result).write(std::apply(function, values));
  return result;
}

}  // namespace

std::vector<std::string> list_folder(const std::string& folder) {
  std::vector<std::string> names;
  std::error_code unreadable;
  for (std::filesystem::directory_iterator entry(folder, unreadable), end; entry != end; entry.increment(unreadable))
    names.push_back(entry->path().filename());
  return names;
}

std::vector<std::string> list_old_entries(const std::string& folder, Time cutoff) {
  std::vector<std::string> names = list_folder(folder);
  std::erase_if(names, [&](const std::string& name) {
    std::error_code gone;
    const auto changed_at = std::filesystem::last_write_time(os::Path(folder) / name, gone);
    return gone || std::chrono::file_clock::to_sys(changed_at) >= cutoff;
  });
  return names;
}

FolderContent look_into_folder(const std::string& folder) {
  std::error_code error;
  std::filesystem::recursive_directory_iterator entry(folder, error);
  if (error == std::errc::no_such_file_or_directory) return {};
  for (; !error && entry != std::filesystem::end(entry); entry.increment(error)) {
    if (std::error_code gone; !std::filesystem::is_directory(entry->symlink_status(gone))) return {true, true};
  }
  return {true, static_cast<bool>(error)};
}

os::TreeSize measure_tree_until(const std::string& tree, SteadyTime deadline) {
  return os::measure_tree(tree, [&] { return os::now().steady < deadline; });
}

bool rename_entry(const std::string& from, const std::string& to) { return std::rename(from.c_str(), to.c_str()) == 0; }

std::string remove_entry(const std::string& tree) {
  const auto removed = os::remove_tree_or_explain(tree);
  return removed ? "" : removed.error();
}

bool may_use_entry(const std::string& path, int rights) {
  return ::faccessat(AT_FDCWD, path.c_str(), rights, AT_EACCESS) == 0;
}

os::Capacity own_capacity() { return os::usable_capacity(); }

std::string call_account_function(std::string_view name, std::string_view arguments) {
  std::optional<std::string> result;
  const auto call_if_named = [&](const auto& row) {
    if (name == row.first) result = call_with_cbor(row.second, arguments);
  };
  std::apply([&](const auto&... rows) { (call_if_named(rows), ...); }, kAccountFunctions);
  return result.value();
}

}  // namespace dagward::worker
