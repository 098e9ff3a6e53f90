#pragma once

// The forms in which programs print a secret: as it is, escaped for a URL, JSON, a shell or a markup language, and in
// base64 or hexadecimal. Encoders differ in which characters they escape, so each character has its own spellings, and
// any mixture of them counts.

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace dagward::logscan {

/// The ways to write one character. None is empty.
using Spellings = std::vector<std::string>;

/// A line break inside an encoded secret is recognised only after this many characters. Otherwise the end of any line
/// could be the start of a secret, and would be held back.
inline constexpr std::size_t kCharactersBeforeWrap = 3;

struct SecretForm {
  std::vector<const Spellings*> characters;
  /// How many characters must match. Later ones, such as padding, are masked too if they are there.
  std::size_t required = 0;
  bool may_wrap = false;  ///< Whether an encoder may have broken the form into lines.
};

/// All forms of a set of secrets. It owns the spellings that the forms point to.
class SecretEncodings {
 public:
  explicit SecretEncodings(std::span<const std::string> secrets);
  SecretEncodings(const SecretEncodings&) = delete;
  SecretEncodings& operator=(const SecretEncodings&) = delete;

  [[nodiscard]] const std::vector<SecretForm>& all() const { return forms_; }

 private:
  const Spellings* spellings_of(std::string_view character);
  /// Returns the spellings for a position at which any one of these characters may stand.
  const Spellings* any_of(std::string_view characters);
  void add_text(std::string_view text);
  void add_base64(std::string_view bytes);
  void add_hexadecimal(std::string_view bytes);
  void add_wrapping(SecretForm form);

  std::map<std::string, Spellings, std::less<>> characters_;
  std::map<std::string, Spellings, std::less<>> choices_;
  std::vector<SecretForm> forms_;
};

}  // namespace dagward::logscan
