#include "support/sandbox.hpp"

#include <fmt/core.h>

#include <thread>

#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"

namespace dagward::test {

Sandbox::Sandbox()
    : root_(std::filesystem::temp_directory_path() / fmt::format("dagward-test-{:x}", os::random_number())) {
  os::make_folder(root_, 0755);
}

Sandbox::~Sandbox() { os::remove_tree(root_); }

os::Path Sandbox::write(const os::Path& name, std::string_view bytes) const {
  os::Path path = root_ / name;
  std::filesystem::create_directories(path.parent_path());
  os::write_at(os::open_file(path, O_WRONLY | O_CREAT | O_TRUNC, 0755), 0, bytes);
  return path;
}

std::string Sandbox::read(const os::Path& name) const { return os::try_read_file(root_ / name, kGiB).value_or(""); }

std::vector<std::string> Sandbox::lines(const os::Path& name) const {
  const std::string text = read(name);
  const auto parts = split(text, '\n');
  return {parts.begin(), parts.end() - 1};
}

bool Sandbox::has(const os::Path& name) const { return std::filesystem::exists(root_ / name); }

void wait_until(const std::function<bool()>& condition, std::source_location where) {
  const SteadyTime start = os::now().steady;
  while (!condition()) {
    const Duration waited = os::now().steady - start;
    if (waited > 60s) throw std::runtime_error(fmt::format("{}:{}: waited in vain", where.file_name(), where.line()));
    std::this_thread::sleep_for(std::clamp<Duration>(waited / 5, 5ms, 200ms));
  }
}

Time at(std::string_view text) { return parse_time(text).value(); }

std::int64_t setting(const std::string& name, std::int64_t usual) {
  const auto text = os::environment(name);
  return text ? parse_integer(*text).value() : usual;
}

}  // namespace dagward::test
