#include "kubernetes/following/access_details.hpp"

#include <unistd.h>

namespace dagward::kubernetes {

Result<Access> Access::read(const os::Path& kubeconfig, const std::string& context) {
  AccessSource source{.kubeconfig = kubeconfig, .context = context};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (const std::size_t sign = text.find('='); sign != std::string_view::npos)
      source.environment.emplace(text.substr(0, sign), text.substr(sign + 1));
  }
  auto access = read_access(source);
  if (!access) return std::unexpected(access.error());
  return Access(std::make_shared<const Details>(std::move(source), std::move(*access)));
}

const std::string& Access::server() const { return details_->access.server.url; }

const std::string& Access::name_space() const { return details_->access.name_space; }

bool Access::operator==(const Access& other) const {
  const auto& [source, access] = *other.details_;
  return details_->source.kubeconfig == source.kubeconfig && details_->source.context == source.context &&
         details_->access.server == access.server;
}

}  // namespace dagward::kubernetes
