#include "dagward/kubernetes/rights.hpp"

#include <fmt/core.h>

#include <latch>

#include "kubernetes/client/client.hpp"
#include "kubernetes/following/access_details.hpp"
#include "kubernetes/json/json_fields.hpp"

namespace dagward::kubernetes {
namespace {

struct Right {
  std::string_view verb;
  std::string_view resource;
  std::string_view subresource;
};

constexpr auto kNeededRights = std::to_array<Right>({{"create", "pods"},
                                                     {"get", "pods"},
                                                     {"list", "pods"},
                                                     {"watch", "pods"},
                                                     {"patch", "pods"},
                                                     {"delete", "pods"},
                                                     {"get", "pods", "exec"},
                                                     {"create", "pods", "exec"},
                                                     {"list", "events"}});

Json review_of(const Right& right, const std::string& name_space) {
  Json review{{"apiVersion", "authorization.k8s.io/v1"}, {"kind", "SelfSubjectAccessReview"}};
  review["spec"]["resourceAttributes"] = {{"namespace", name_space},
                                          {"verb", right.verb},
                                          {"resource", right.resource},
                                          {"subresource", right.subresource}};
  return review;
}

}  // namespace

Result<std::vector<std::string>> find_missing_rights(const Access& access, const std::string& name_space) {
  LoopThread loop;
  Client client(loop, access.details().source, access.details().access, {.requests = kNeededRights.size()});
  std::array<Handle, kNeededRights.size()> requests;
  std::array<ApiAnswer, kNeededRights.size()> answers;
  std::latch answered(kNeededRights.size());
  loop.post([&] {
    for (std::size_t index = 0; index < kNeededRights.size(); ++index) {
      requests[index] = client.create("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
                                      review_of(kNeededRights[index], name_space), [&, index](ApiAnswer answer) {
                                        answers[index] = std::move(answer);
                                        answered.count_down();
                                      });
    }
  });
  answered.wait();
  loop.stop();

  std::vector<std::string> missing;
  for (std::size_t index = 0; index < kNeededRights.size(); ++index) {
    if (!answers[index]) return std::unexpected(answers[index].error().message);
    const auto& [verb, resource, subresource] = kNeededRights[index];
    if (field_at(*answers[index], {"status", "allowed"}) != true)
      missing.push_back(fmt::format("{} {}{}{}", verb, resource, subresource.empty() ? "" : "/", subresource));
  }
  return missing;
}

}  // namespace dagward::kubernetes
