#include "logscan/secrets/secret_encodings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cctype>

#include "dagward/model/text.hpp"

namespace dagward::logscan {
namespace {

/// With fewer than about 42 bits, an encoded secret would turn up by chance in a large log of hashes or of base64.
constexpr std::size_t kShortestBase64 = 7;
constexpr std::size_t kShortestHexadecimal = 12;

constexpr std::string_view kBase64Digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

bool has_content(std::string_view line) {
  return std::ranges::any_of(line, [](unsigned char byte) { return byte >= 0x80 || std::isalnum(byte) != 0; });
}

/// Returns the first character of the text. A byte that is not UTF-8 counts as a character by itself.
std::string_view first_character(std::string_view text) {
  const auto length = static_cast<std::size_t>(std::countl_one(static_cast<unsigned char>(text.front())));
  const std::string_view character = text.substr(0, std::max<std::size_t>(length, 1));
  return find_unstorable(character) == std::string_view::npos ? character : text.substr(0, 1);
}

unsigned code_point_of(std::string_view character) {
  unsigned code = static_cast<unsigned char>(character.front());
  if (character.size() > 1) code &= 0x7FU >> character.size();
  for (const char byte : character.substr(1)) code = (code << 6U) | (static_cast<unsigned char>(byte) & 0x3FU);
  return code;
}

/// Adds the spellings `%C3%A9`, `\xe9`, `\u00e9`, `&#xe9;` and their like.
void add_hexadecimal_escapes(Spellings& spellings, std::string_view character, bool is_upper) {
  const auto digits = [&](unsigned number, int width) {
    return is_upper ? fmt::format("{:0{}X}", number, width) : fmt::format("{:0{}x}", number, width);
  };
  for (const char* prefix : {"%", "\\x"}) {
    std::string& bytes = spellings.emplace_back();
    for (const char byte : character) bytes += prefix + digits(static_cast<unsigned char>(byte), 2);
  }
  const unsigned code = code_point_of(character);
  if (code <= 0xFF) spellings.push_back("\\x" + digits(code, 2));
  if (code <= 0xFFFF) {
    spellings.push_back("\\u" + digits(code, 4));
  } else {
    spellings.push_back("\\U" + digits(code, 8));
    spellings.push_back(
        fmt::format("\\u{}\\u{}", digits(0xD800 + ((code - 0x10000) >> 10U), 4), digits(0xDC00 + (code & 0x3FFU), 4)));
  }
  spellings.push_back(fmt::format("\\u{{{}}}", digits(code, 1)));
  spellings.push_back(fmt::format("&#x{};", digits(code, 1)));
}

Spellings escapes_with_names(char character) {
  switch (character) {
    case ' ': return {"+"};
    case '\b': return {"\\b"};
    case '\f': return {"\\f"};
    case '\r': return {"\\r"};
    case '\t': return {"\\t"};
    case '&': return {"&amp;"};
    case '<': return {"&lt;"};
    case '>': return {"&gt;"};
    case '"': return {"&quot;", R"("")"};
    case '\'': return {"&apos;", "&#039;", "''", R"('\'')", R"('"'"')"};
    default: return {};
  }
}

std::string inside_json(std::string_view text) {
  std::string escaped;
  for (const char each : text) escaped.append(each == '"' || each == '\\' ? 1 : 0, '\\').push_back(each);
  return escaped;
}

Spellings find_spellings(std::string_view character) {
  // No usual encoder escapes a letter or a digit.
  if (std::isalnum(static_cast<unsigned char>(character.front())) != 0) return {std::string(character)};
  Spellings spellings = escapes_with_names(character.front());
  spellings.emplace_back(character);
  spellings.push_back(fmt::format("\\{}", character));
  spellings.push_back(fmt::format("&#{};", code_point_of(character)));
  std::string& octal = spellings.emplace_back();
  for (const char byte : character) octal += fmt::format("\\{:03o}", static_cast<unsigned char>(byte));
  for (const bool is_upper : {false, true}) add_hexadecimal_escapes(spellings, character, is_upper);
  // A request's body or its URL is often printed inside a JSON log record, or inside another URL.
  for (const std::string& once : Spellings(spellings)) {
    spellings.push_back(inside_json(once));
    spellings.push_back(percent_encoded(once));
  }
  std::ranges::sort(spellings);
  spellings.erase(std::ranges::unique(spellings).begin(), spellings.end());
  return spellings;
}

/// Returns the digits for this value in both alphabets of base64, the usual one and the one for URLs.
std::string base64_digits(unsigned value) {
  if (value >= 62) return value == 62 ? "+-" : "/_";
  return {kBase64Digits[value]};
}

/// Returns the six bits that start at `bit`. Bits past the end are 0.
unsigned six_bits(std::string_view bytes, std::size_t bit) {
  const auto byte = [&](std::size_t at) { return at < bytes.size() ? static_cast<unsigned char>(bytes[at]) : 0U; };
  return (((byte(bit / 8) << 8U) | byte((bit / 8) + 1)) >> (10 - (bit % 8))) & 0x3FU;
}

}  // namespace

SecretEncodings::SecretEncodings(std::span<const std::string> secrets) {
  for (const std::string& secret : secrets) {
    const auto lines = split(trim(secret), '\n');
    if (lines.size() > 1) add_base64(trim(secret));
    for (const std::string_view line : lines) {
      // The `{` and `}` lines of a JSON key file would mask every brace in the log.
      if (trim(line).empty() || (lines.size() > 1 && !has_content(line))) continue;
      add_text(trim(line));
      add_base64(trim(line));
      add_hexadecimal(trim(line));
    }
  }
}

const Spellings* SecretEncodings::spellings_of(std::string_view character) {
  auto found = characters_.find(character);
  if (found == characters_.end()) found = characters_.emplace(character, find_spellings(character)).first;
  return &found->second;
}

const Spellings* SecretEncodings::any_of(std::string_view characters) {
  if (characters.size() == 1) return spellings_of(characters);
  const auto [choice, is_new] = choices_.try_emplace(std::string(characters));
  for (std::size_t at = 0; is_new && at < characters.size(); ++at)
    std::ranges::copy(*spellings_of(characters.substr(at, 1)), std::back_inserter(choice->second));
  return &choice->second;
}

void SecretEncodings::add_text(std::string_view text) {
  SecretForm form;
  while (!text.empty()) {
    const std::string_view character = first_character(text);
    form.characters.push_back(spellings_of(character));
    text.remove_prefix(character.size());
  }
  form.required = form.characters.size();
  forms_.push_back(std::move(form));
}

// What comes before a secret, such as `user:`, shifts its bits among the digits. The digits that hold its bits alone
// begin at its bit 0, 2 or 4.
void SecretEncodings::add_base64(std::string_view bytes) {
  for (const std::size_t first_bit : {0U, 2U, 4U}) {
    SecretForm form;
    std::size_t bit = first_bit;
    for (; bit + 6 <= 8 * bytes.size(); bit += 6)
      form.characters.push_back(any_of(base64_digits(six_bits(bytes, bit))));
    form.required = form.characters.size();
    if (const std::size_t own_bits = (8 * bytes.size()) - bit; own_bits > 0) {
      // The next digit shares its bits with whatever follows the secret.
      std::string digits;
      for (unsigned rest = 0; rest < 1U << (6 - own_bits); ++rest) digits += base64_digits(six_bits(bytes, bit) | rest);
      form.characters.push_back(any_of(digits));
      form.characters.insert(form.characters.end(), own_bits == 2 ? 2 : 1, spellings_of("="));
    }
    if (form.required >= kShortestBase64) {
      add_wrapping(std::move(form));
    } else if (form.characters.size() >= kShortestBase64) {
      // A short secret is told from chance by its padding, which it has only where nothing follows it.
      forms_.push_back({form.characters, form.characters.size(), true});
    }
  }
}

void SecretEncodings::add_hexadecimal(std::string_view bytes) {
  std::string digits;
  for (const char byte : bytes) digits += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  if (digits.size() < kShortestHexadecimal) return;
  for (const std::string& text : {digits, upper_ascii(digits)}) {
    SecretForm form{.required = text.size()};
    for (const char& digit : text) form.characters.push_back(spellings_of({&digit, 1}));
    add_wrapping(std::move(form));
  }
}

void SecretEncodings::add_wrapping(SecretForm form) {
  form.may_wrap = true;
  forms_.push_back(form);
  // If a line ends too early in the secret to count as a wrap, this shorter form finds the rest on the next line. For
  // the shortest secrets it has only 30 bits, but a needless mask in a gigabyte of base64 is better than a leak.
  constexpr std::size_t kDropped = kCharactersBeforeWrap - 1;
  form.characters.erase(form.characters.begin(), form.characters.begin() + kDropped);
  form.required -= kDropped;
  forms_.push_back(std::move(form));
}

}  // namespace dagward::logscan
