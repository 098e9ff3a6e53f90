#pragma once

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <random>
#include <source_location>
#include <string>

#include "dagward/model/json.hpp"
#include "dagward/os/file.hpp"

namespace dagward {

// So that a failed expectation prints names and not bytes.
template <Named E>
std::ostream& operator<<(std::ostream& out, E value) {
  return out << name_of(value);
}

}  // namespace dagward

namespace dagward::test {

using ::testing::AllOf;
using ::testing::AnyOf;
using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;
using ::testing::StartsWith;
using ::testing::UnorderedElementsAre;

/// A folder that goes with the test.
class Sandbox {
 public:
  Sandbox();
  ~Sandbox();
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;

  [[nodiscard]] const os::Path& root() const { return root_; }
  os::Path operator/(const os::Path& name) const { return root_ / name; }

  /// In place, making folders as needed.
  os::Path write(const os::Path& name, std::string_view bytes) const;
  /// Empty if there is no such file.
  [[nodiscard]] std::string read(const os::Path& name) const;
  [[nodiscard]] std::vector<std::string> lines(const os::Path& name) const;
  [[nodiscard]] bool has(const os::Path& name) const;

 private:
  os::Path root_;
};

/// Throws, and so fails the test, if the condition does not come true within a generous time.
void wait_until(const std::function<bool()>& condition, std::source_location where = std::source_location::current());

Time at(std::string_view text);

/// The number in that environment variable, for runs that are longer than the usual.
std::int64_t setting(const std::string& name, std::int64_t usual);

}  // namespace dagward::test
