#include "kubernetes/access/encodings.hpp"

#include <openssl/evp.h>

#include <algorithm>

#include "dagward/model/text.hpp"

namespace dagward::kubernetes {

std::string to_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  ::EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()), reinterpret_cast<const unsigned char*>(bytes.data()),
                    static_cast<int>(bytes.size()));
  return text;
}

std::optional<std::string> from_base64(std::string_view text) {
  std::string digits(text);
  std::erase_if(digits, [](char each) { return std::string_view(" \t\r\n").contains(each); });
  std::string bytes(digits.size(), '\0');
  const int size =
      ::EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                        reinterpret_cast<const unsigned char*>(digits.data()), static_cast<int>(digits.size()));
  if (size < 0) return std::nullopt;
  // OpenSSL counts the padding as bytes.
  bytes.resize(static_cast<std::size_t>(size) - (digits.ends_with("==") ? 2 : digits.ends_with('=') ? 1 : 0));
  return bytes;
}

std::string read_access_file(const os::Path& path) {
  constexpr Bytes kLargestAccessFile = 4 * kMiB;
  std::string text = os::read_file(path, kLargestAccessFile + 1);
  if (std::cmp_greater(text.size(), kLargestAccessFile))
    throw std::runtime_error(path.string() + " is larger than " + format_size(kLargestAccessFile));
  if (text.starts_with("\uFEFF")) text.erase(0, 3);
  return text;
}

std::string checked_token(std::string_view text, const std::string& origin) {
  const std::string_view token = trim(text);
  if (token.empty()) throw std::runtime_error(origin + " is empty");
  if (!std::ranges::all_of(token, [](char each) { return each > ' ' && each <= '~'; }))
    throw std::runtime_error(origin + " has a blank, a line break or a character that is not ASCII");
  return std::string(token);
}

}  // namespace dagward::kubernetes
