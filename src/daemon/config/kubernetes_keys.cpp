#include "daemon/config/kubernetes_keys.hpp"

#include "dagward/dagfile/container.hpp"
#include "dagward/dagfile/pod.hpp"

namespace dagward::daemon {
namespace {

using dagfile::Key;
using dagfile::Value;

/// Kubernetes supports no more in a cluster.
constexpr int kMostPods = 150'000;

kubernetes::Settings& settings_of(ConfigDraft& draft) { return *draft.config.kubernetes; }

void read_kubeconfig(const Value& value, ConfigDraft& draft) {
  if (std::string text; value.nonempty_text(text)) settings_of(draft).kubeconfig = os::absolute(draft.base / text);
}

void read_init_image(const Value& value, ConfigDraft& draft) {
  std::string& image = settings_of(draft).init_image;
  if (!value.nonempty_text(image)) return;
  if (const auto problem = dagfile::image_problem(image)) value.report(*problem);
}

// clang-format off
constexpr auto kKubernetesKeys = std::to_array<Key<ConfigDraft>>({
    {"kubeconfig", read_kubeconfig},
    {"context",    [](const Value& v, ConfigDraft& d) { v.nonempty_text(settings_of(d).context); }},
    {"namespace",  [](const Value& v, ConfigDraft& d) { dagfile::read_namespace(v, settings_of(d).name_space); }},
    {"max_pods",   [](const Value& v, ConfigDraft& d) { v.integer(settings_of(d).max_pods, 1, kMostPods); }},
    {"pod",        [](const Value& v, ConfigDraft& d) { dagfile::read_pod(v, settings_of(d).pod); }},
    {"run_volume", [](const Value& v, ConfigDraft& d) { v.nonempty_text(settings_of(d).run_volume); }},
    {"init_image", read_init_image},
});
// clang-format on

}  // namespace

void read_kubernetes(const Value& value, ConfigDraft& draft) {
  draft.config.kubernetes.emplace();
  value.keys<ConfigDraft>(kKubernetesKeys, draft, "namespace: batch");
  if (settings_of(draft).kubeconfig.empty() && !settings_of(draft).context.empty())
    value.report("'context' chooses a part of a kubeconfig, so it needs 'kubeconfig'");
}

void read_cluster_access(kubernetes::Settings& settings) {
  settings.access = kubernetes::Access::read(settings.kubeconfig, settings.context);
  if (settings.access && settings.name_space.empty()) settings.name_space = settings.access->name_space();
}

}  // namespace dagward::daemon
