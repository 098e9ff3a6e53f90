#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace dagward::logscan {

class SecretFinder;

/// Replaces each line of each secret with `***`, however the stream is cut into pieces. It also recognises a secret
/// that is escaped for a URL, JSON, a shell or a markup language, or is encoded in base64 or hexadecimal.
class Masker {
 public:
  explicit Masker(std::span<const std::string> secrets);

  /// Takes the next piece of the stream, and returns the masked text that may be passed on. It holds back an ending
  /// that could be the start of a secret. The result is valid until the next call.
  std::string_view feed(std::string_view piece);

  /// Ends the stream, and returns the masked text that was still held back.
  std::string_view finish();

  /// These two work on a complete text, and do not affect the stream.
  [[nodiscard]] std::string masked(std::string_view text) const;
  [[nodiscard]] bool finds_secret_in(std::string_view text) const;

 private:
  struct Progress {
    std::size_t decided = 0;  ///< How many bytes of the text have been dealt with.
    std::size_t covered = 0;  ///< How far the last mask reaches beyond `decided`.
  };

  /// Appends the part of `text` that later input cannot change, masked. Its first `covered` bytes are under a mask
  /// already.
  Progress append_masked(std::string& out, std::string_view text, std::size_t covered, bool is_whole) const;

  std::shared_ptr<const SecretFinder> finder_;  ///< It is null if there are no secrets.
  std::string held_;
  std::size_t covered_ = 0;
  std::string out_;
};

}  // namespace dagward::logscan
