#include "dagfile/files/named_files.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "dagward/dagfile/source.hpp"
#include "dagward/model/text.hpp"
#include "dagward/os/file.hpp"
#include "dagward/os/machine.hpp"

namespace dagward::dagfile {

FileBytes read_bytes(const std::string& path) {
  try {
    return os::read_file(path, kLargestFile + 1);
  } catch (const std::system_error& error) {
    return std::unexpected(error.code());
  }
}

std::uint64_t digest_of(const FileBytes& bytes) {
  return bytes ? checksum(*bytes) : static_cast<std::uint64_t>(bytes.error().value());
}

std::string cannot_read(std::string_view what, std::error_code error) {
  const bool is_denied = error == std::errc::permission_denied;
  return fmt::format("cannot read {}{}: {}", what, is_denied ? " as " + os::account_name(::geteuid()) : "",
                     error.message());
}

const NamedFiles::File& NamedFiles::read(const std::string& path) {
  const auto [entry, is_new] = files_.try_emplace(path);
  File& file = entry->second;
  if (is_new) {
    file.bytes = reader_(path);
    file.digest = digest_of(file.bytes);
  }
  return file;
}

const FileBytes& NamedFiles::use(const std::string& path) {
  const File& file = read(path);
  used_.emplace(path, file.digest);
  return file.bytes;
}

bool NamedFiles::still_are(const Digests& earlier) {
  return std::ranges::all_of(earlier, [&](const auto& each) { return read(each.first).digest == each.second; });
}

}  // namespace dagward::dagfile
