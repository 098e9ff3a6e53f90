#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace dagward::logscan {

/// Replaces each line of each secret with `***`, however the stream is cut into pieces.
class Masker {
 public:
  explicit Masker(std::span<const std::string> secrets);

  /// What may be passed on so far; an end that could begin a secret is held back. Valid until the next call.
  std::string_view feed(std::string_view piece);

  /// What was held back.
  std::string_view finish();

  /// For text that is whole. Neither touches the stream.
  [[nodiscard]] std::string masked(std::string_view text) const;
  [[nodiscard]] bool finds_secret_in(std::string_view text) const;

 private:
  [[nodiscard]] std::size_t undecided_length(std::string_view text) const;
  /// Appends `text` up to `end`, of which `covered` bytes are masked already. Returns how far masks reach past `end`.
  std::size_t append_masked(std::string& out, std::string_view text, std::size_t end, std::size_t covered) const;

  std::vector<std::string> needles_;
  std::string held_;
  std::size_t covered_ = 0;
  std::string out_;
};

}  // namespace dagward::logscan
