#include "store/embedded/server_programs.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "dagward/model/states.hpp"
#include "dagward/model/text.hpp"

namespace dagward::store {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kUsualFolder = "/usr/lib/postgresql";
constexpr Bytes kLeastRoomForCopy = 512 * kMiB;
/// These belong with the machine's dynamic loader, and a later version of them runs older programs.
constexpr auto kPartsOfCLibrary = names("libc.so", "libm.so", "libresolv.so", "libdl.so", "libpthread.so", "librt.so");

/// Returns the folder of each installed server's programs, by major version. Debian keeps them off the `PATH`.
std::map<int, os::Path> installed_servers() {
  std::map<int, os::Path> servers;
  std::error_code none;
  const os::Path folder = os::environment("DAGWARD_POSTGRES_FOLDER").value_or(std::string(kUsualFolder));
  for (const auto& entry : fs::directory_iterator(os::absolute(folder), none)) {
    const auto major = parse_integer(entry.path().filename().native());
    if (major && fs::exists(entry.path() / "bin/initdb", none)) servers.emplace(*major, entry.path() / "bin");
  }
  return servers;
}

os::Path debian_folder(int major) { return os::Path(kUsualFolder) / std::to_string(major); }

/// The dynamic loader lists them when it is asked to, in place of running the program.
std::vector<os::Path> libraries_of(const os::Path& program) {
  os::Pipe output = os::make_pipe();
  const pid_t loader = os::spawn({.argv = {program},
                                  .env = {{"LD_TRACE_LOADED_OBJECTS", "1"}},
                                  .descriptors = {output.read.get(), output.write.get(), output.write.get()}});
  output.write = {};
  os::reap(loader);
  std::string listing(64 * kKiB, '\0');
  listing.resize(static_cast<std::size_t>(
      os::checked(::read(output.read.get(), listing.data(), listing.size()), "cannot list PostgreSQL's libraries")));
  std::vector<os::Path> libraries;
  for (const std::string_view line : split(listing, '\n')) {
    const auto words = split_words(line);
    if (words.size() < 3 || words[1] != "=>") continue;
    if (std::ranges::none_of(kPartsOfCLibrary, [&](auto part) { return words[0].starts_with(part); }))
      libraries.emplace_back(words[2]);
  }
  return libraries;
}

void copy_and_flush(const os::Path& file, const os::Path& folder) {
  fs::create_directories(folder);
  fs::copy_file(file, folder / file.filename());
  if (::fsync(os::open_file(folder / file.filename(), O_RDONLY).get()) < 0)
    os::throw_errno("cannot write to " + folder.string());
}

}  // namespace

os::Path copy_folder(int major, const os::Path& folder) { return folder / "programs" / std::to_string(major); }

std::optional<ServerPrograms> newest_programs() {
  const auto servers = installed_servers();
  if (servers.empty()) return std::nullopt;
  return ServerPrograms{servers.rbegin()->first, servers.rbegin()->second};
}

std::optional<ServerPrograms> programs_of(int major, const os::Path& folder) {
  const auto servers = installed_servers();
  if (const auto found = servers.find(major); found != servers.end()) return ServerPrograms{major, found->second};
  const os::Path copy = copy_folder(major, folder);
  if (!fs::exists(copy)) return std::nullopt;
  return ServerPrograms{major, copy / debian_folder(major).relative_path() / "bin", copy / "libraries"};
}

// The server finds its other files by their place beside its own, so the copy has the layout of the machine's root.
void keep_copy(const ServerPrograms& programs, const ClusterFolder& folder) {
  const os::Path copy = copy_folder(programs.major, folder.path());
  if (fs::exists(copy)) return;
  os::remove_tree(copy.parent_path());
  const os::Path top = debian_folder(programs.major);
  if (std::error_code other; !fs::equivalent(programs.folder, top / "bin", other)) return;
  if (os::disk_space(folder.path()).free < kLeastRoomForCopy) return;

  const os::Path draft = copy.native() + ".new";
  std::vector<os::Path> files{top / "bin/postgres", top / "lib/plpgsql.so"};
  for (const auto& entry : fs::directory_iterator(fmt::format("/usr/share/postgresql/{}/timezonesets", programs.major)))
    files.push_back(entry.path());
  for (const os::Path& file : files) copy_and_flush(file, draft / file.parent_path().relative_path());
  for (const os::Path& library : libraries_of(files.front())) copy_and_flush(library, draft / "libraries");
  folder.hand_over_tree(copy.parent_path());
  os::publish(draft, copy);
}

}  // namespace dagward::store
