#include "dagward/worker/pod_program.hpp"

#include <fmt/core.h>

#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"
#include "worker/pod/installation.hpp"

namespace dagward::worker {
namespace {

struct Architecture {
  const char* in_kubernetes;
  const char* in_uname;
};

#if defined(__x86_64__)
constexpr Architecture kArchitecture{"amd64", "x86_64"};
#elif defined(__aarch64__)
constexpr Architecture kArchitecture{"arm64", "aarch64"};
#elif defined(__powerpc64__)
constexpr Architecture kArchitecture{"ppc64le", "ppc64le"};
#elif defined(__s390x__)
constexpr Architecture kArchitecture{"s390x", "s390x"};
#elif defined(__riscv)
constexpr Architecture kArchitecture{"riscv64", "riscv64"};
#else
#error "Add the names that Kubernetes and uname have for this architecture."
#endif

/// A shell reports a command that was killed with this plus the signal's number.
constexpr int kFirstCodeOfKill = 128;

/// The architecture is checked first, because a shell would take a foreign program for a script. Removing the drafts of
/// earlier uploads, which may hang for ever, keeps them from filling the disk. BusyBox's `head` and `wc` would go byte
/// by byte.
constexpr const char* kReceiveProgram = R"sh(export LC_ALL=C
machine=$(uname -m) || exit
[ "$machine" = {machine} ] || {{ echo "its node is $machine, and this Dagward is built for {machine}" >&2; exit 1; }}
rm -f "$1".*
draft=$1.$$
said=$(dd bs={size} count=1 iflag=fullblock of="$draft" 2>&1) || {{ echo "$said" >&2; exit 1; }}
case $said in *"1+0 records out"*) ;; *) exit {incomplete} ;; esac
chmod 755 "$draft" && exec "$draft" install "$2" {checksum}
[ -e "$draft" ] || exit {incomplete}
exit 1)sh";

}  // namespace

PodProgram::PodProgram(const os::Path& file)
    : bytes_(std::make_shared<const std::string>(os::read_file(file, kGiB))), checksum_(checksum(*bytes_)) {}

os::Path PodProgram::installed_path() { return os::own_executable().parent_path() / PodLayout().program().filename(); }

std::string_view PodProgram::architecture() { return kArchitecture.in_kubernetes; }

std::vector<std::string> PodProgram::upload_command(const PodLayout& layout) const {
  return {"sh",
          "-c",
          fmt::format(kReceiveProgram, fmt::arg("machine", kArchitecture.in_uname), fmt::arg("size", bytes_->size()),
                      fmt::arg("incomplete", kUploadIncomplete), fmt::arg("checksum", checksum_)),
          "dagward-upload",
          layout.program(),
          layout.root()};
}

std::optional<std::string> PodProgram::upload_refusal(int exit_code, std::string_view errors) {
  if (exit_code <= 0 || exit_code == kUploadIncomplete || exit_code >= kFirstCodeOfKill) return std::nullopt;
  const std::string words = one_line(trim(errors));
  return "its pod cannot take Dagward's worker: " + (words.empty() ? fmt::format("exit {}", exit_code) : words);
}

}  // namespace dagward::worker
