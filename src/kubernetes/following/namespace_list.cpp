#include "kubernetes/following/namespace_list.hpp"

#include "dagward/model/definition/pod_override.hpp"
#include "dagward/model/text.hpp"

namespace dagward::kubernetes {

std::set<std::string> read_namespace_list(const os::Path& file) {
  const std::string text = os::try_read_file(file, kMiB).value_or("");
  std::set<std::string> names;
  for (const std::string_view name : split_words(text)) {
    if (!namespace_problem(name)) names.emplace(name);
  }
  return names;
}

void write_namespace_list(const os::Path& file, const std::set<std::string>& names) {
  std::string text;
  for (const std::string& name : names) text += name + '\n';
  os::replace_file(file, text);
}

}  // namespace dagward::kubernetes
