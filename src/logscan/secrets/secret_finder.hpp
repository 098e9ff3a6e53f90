#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "logscan/prefix_filter.hpp"
#include "logscan/secrets/secret_encodings.hpp"

namespace dagward::logscan {

/// Finds the forms of secrets in one pass over a text, however many there are.
class SecretFinder {
 public:
  struct Find {
    std::size_t from = 0;
    std::size_t to = 0;
    bool is_undecided = false;  ///< Whether the text ends inside what may be a secret, so that `to` means nothing yet.
  };

  explicit SecretFinder(std::span<const std::string> secrets);

  /// Finds the first secret that begins at `from` or later, and takes the longest form that begins there. If there is
  /// none, the result's `from` is the size of the text. If the text `is_whole`, the result is never undecided.
  [[nodiscard]] Find next(std::string_view text, std::size_t from, bool is_whole) const;

 private:
  struct Start {
    std::uint16_t bytes;
    const SecretForm* form;

    auto operator<=>(const Start&) const = default;
  };

  void add_starts(const SecretForm& form);
  void add_prefixes(const SecretForm& form, std::size_t number);
  [[nodiscard]] std::size_t next_candidate(std::string_view text, std::size_t from) const;

  SecretEncodings forms_;
  PrefixFilter filter_;
  std::vector<Start> starts_;               ///< The first two bytes that each form can have, in order.
  std::array<bool, 1U << 16U> is_start_{};  ///< Whether `starts_` has these two bytes.
};

}  // namespace dagward::logscan
