#include "worker/files/run_folder_permissions.hpp"

#include <endian.h>
#include <sys/stat.h>
#include <sys/xattr.h>
// These two come last, as they leave out what the C library has defined.
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>

#include <cstring>
#include <set>

namespace dagward::worker {
namespace {

constexpr const char* kAccessList = "system.posix_acl_access";
using AccessEntry = posix_acl_xattr_entry;

/// Tasks that an earlier daemon started may still need their way in.
std::set<uid_t> listed_users(const os::Path& folder) {
  std::string bytes(64 * kKiB, '\0');
  const ssize_t size = ::getxattr(folder.c_str(), kAccessList, bytes.data(), bytes.size());
  std::set<uid_t> users;
  for (std::size_t at = sizeof(posix_acl_xattr_header); std::cmp_less(at, size); at += sizeof(AccessEntry)) {
    AccessEntry entry{};
    std::memcpy(&entry, &bytes[at], sizeof entry);
    if (le16toh(entry.e_tag) == ACL_USER) users.insert(le32toh(entry.e_id));
  }
  return users;
}

std::string access_list(const std::set<uid_t>& users, bool others_pass) {
  std::string bytes;
  const auto append = [&](const auto& part) { bytes.append(reinterpret_cast<const char*>(&part), sizeof part); };
  const auto allow = [&](std::uint16_t tag, std::uint16_t rights, uid_t user = 0) {
    append(AccessEntry{htole16(tag), htole16(rights), htole32(user)});
  };
  append(posix_acl_xattr_header{htole32(POSIX_ACL_XATTR_VERSION)});
  allow(ACL_USER_OBJ, ACL_READ | ACL_WRITE | ACL_EXECUTE);
  for (const uid_t user : users) allow(ACL_USER, ACL_EXECUTE, user);
  allow(ACL_GROUP_OBJ, 0);
  allow(ACL_MASK, ACL_EXECUTE);
  allow(ACL_OTHER, others_pass ? ACL_EXECUTE : 0);
  return bytes;
}

}  // namespace

void RunFolderPermissions::close() const {
  os::make_folder(folder_, 0710);
  // The group's bit is the mask of the access list.
  if (::chmod(folder_.c_str(), 0710) < 0) os::throw_errno("cannot close " + folder_.string() + " to other accounts");
}

void RunFolderPermissions::admit(uid_t user) const {
  os::make_folder(folder_, 0711);
  std::set<uid_t> users = listed_users(folder_);
  if (!users.insert(user).second) return;
  struct stat status{};
  const bool others_pass = ::stat(folder_.c_str(), &status) == 0 && (status.st_mode & S_IXOTH) != 0;
  const std::string list = access_list(users, others_pass);
  if (::setxattr(folder_.c_str(), kAccessList, list.data(), list.size(), 0) < 0 && !others_pass)
    os::throw_errno("cannot let the task's user into " + folder_.string() + " with an access control list");
}

}  // namespace dagward::worker
