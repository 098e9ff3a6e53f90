#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <random>
#include <source_location>
#include <string>

#include "dagward/model/json.hpp"
#include "dagward/os/file.hpp"

namespace dagward {

// Makes a failed expectation print an enumerator's name rather than its bytes.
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

/// A temporary folder, which is removed when the object is destroyed.
class Sandbox {
 public:
  Sandbox();
  ~Sandbox();
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;

  [[nodiscard]] const os::Path& root() const { return root_; }
  os::Path operator/(const os::Path& name) const { return root_ / name; }

  /// Writes a file in place, without a rename, and makes its folders as needed.
  os::Path write(const os::Path& name, std::string_view bytes) const;
  /// Returns the file's content, or an empty text if there is no such file.
  [[nodiscard]] std::string read(const os::Path& name) const;
  [[nodiscard]] std::vector<std::string> lines(const os::Path& name) const;
  [[nodiscard]] bool has(const os::Path& name) const;

 private:
  os::Path root_;
};

/// Waits for the condition. It throws, and so fails the test, if that takes over a minute.
void wait_until(const std::function<bool()>& condition, std::source_location where = std::source_location::current());

Time at(std::string_view text);

/// Returns the number in an environment variable, or `usual` if it is unset. It lets a test be made to run longer.
std::int64_t setting(const std::string& name, std::int64_t usual);

}  // namespace dagward::test
