#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace dagward::logscan {

class SecretFinder;

/// Replaces each line of each secret with `***`, however the stream is cut into pieces. It also knows a secret that is
/// escaped for a URL, JSON, a shell or a markup language, or is encoded in base64 or hexadecimal.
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
  struct Progress {
    std::size_t decided = 0;  ///< How much of the text has been dealt with.
    std::size_t covered = 0;  ///< How far the last mask reaches past that.
  };

  /// Appends what is decided of `text`, whose first `covered` bytes are masked already.
  Progress append_masked(std::string& out, std::string_view text, std::size_t covered, bool is_whole) const;

  std::shared_ptr<const SecretFinder> finder_;  ///< None if there is no secret.
  std::string held_;
  std::size_t covered_ = 0;
  std::string out_;
};

}  // namespace dagward::logscan
