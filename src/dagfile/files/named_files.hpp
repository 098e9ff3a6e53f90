#pragma once

#include <cstdint>
#include <expected>
#include <functional>
#include <map>
#include <string>
#include <system_error>

namespace dagward::dagfile {

using FileBytes = std::expected<std::string, std::error_code>;

/// Reads a file, up to one byte more than a DAG file may have.
FileBytes read_bytes(const std::string& path);

/// Returns a number that changes when the bytes do, or the reason why they cannot be read.
std::uint64_t digest_of(const FileBytes& bytes);

/// Returns `cannot read WHAT: REASON`.
std::string cannot_read(std::string_view what, std::error_code error);

/// The files that DAG files name: their bases and their holidays. Each is read once, so all its users see the same
/// bytes. Paths are absolute.
class NamedFiles {
 public:
  using Reader = std::function<FileBytes(const std::string& path)>;
  using Digests = std::map<std::string, std::uint64_t>;

  explicit NamedFiles(Reader reader = read_bytes) : reader_(std::move(reader)) {}

  /// Returns the file's bytes, and adds it to `used`.
  const FileBytes& use(const std::string& path);
  [[nodiscard]] const Digests& used() const { return used_; }
  void forget_uses() { used_.clear(); }

  /// Whether each of these files is as it was when it was used.
  bool still_are(const Digests& earlier);

 private:
  struct File {
    FileBytes bytes;
    std::uint64_t digest = 0;
  };

  const File& read(const std::string& path);

  Reader reader_;
  std::map<std::string, File> files_;
  Digests used_;
};

}  // namespace dagward::dagfile
