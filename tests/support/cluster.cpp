#include "support/cluster.hpp"

#include <sched.h>
#include <sys/file.h>

#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"

namespace dagward::test {
namespace {

constexpr const char* kClusterScript = SOURCE_DIR "/tests/kubernetes/cluster";

os::Path cluster_folder() { return os::environment("DAGWARD_TEST_CLUSTER").value_or(""); }

Exited try_cluster_script(const std::string& command, const Words& arguments = {}) {
  Words argv{kClusterScript, command, cluster_folder()};
  argv.insert(argv.end(), arguments.begin(), arguments.end());
  return run_program(std::move(argv));
}

std::string output_of(Exited result) {
  if (result.status != 0) throw std::runtime_error("a command for the cluster failed: " + result.err);
  return std::move(result.out);
}

void enter_network(const os::Fd& network) {
  os::checked(::setns(network.get(), CLONE_NEWNET), "cannot enter a network namespace");
}

}  // namespace

std::optional<std::string> Cluster::why_absent() {
  if (const Exited checked = run_program({kClusterScript, "check"}); checked.status != 0) return checked.out;
  if (cluster_folder().empty()) return "Run this with ctest, or name a running cluster in DAGWARD_TEST_CLUSTER.";
  return std::nullopt;
}

os::Path Cluster::admin_kubeconfig() { return cluster_folder() / "kubeconfig"; }

Cluster::Cluster(const Sandbox& box, Use use)
    : box_(box),
      use_(use),
      lock_(os::open_file(cluster_folder() / "lock", O_RDONLY | O_CREAT)),
      own_network_(os::open_file("/proc/thread-self/ns/net", O_RDONLY)),
      name_space_(fmt::format("test-{:x}", os::random_number())) {
  os::checked(::flock(lock_.get(), use == Use::Alone ? LOCK_EX : LOCK_SH), "cannot lock the cluster");
  kubeconfig_ = box.write("kubeconfig", output_of(try_cluster_script("namespace", {name_space_})));
  const std::string pid(trim(os::read_file(cluster_folder() / "pid", kKiB)));
  enter_network(os::open_file("/proc/" + pid + "/ns/net", O_RDONLY));
}

Cluster::~Cluster() {  // NOLINT(bugprone-exception-escape): that would end the test as failed, as it should.
  if (is_disrupted_) {
    for (const char* command : {"start-api", "remove-node"}) EXPECT_EQ(try_cluster_script(command).status, 0);
  }
  remove_namespace();
  ::setns(own_network_.get(), CLONE_NEWNET);
}

void Cluster::remove_namespace() const {
  // With no daemon left, a finalizer would keep a pod, and so the namespace, for good.
  const Exited listed = try_kubectl({"get", "pods", "--output=name"});
  if (const auto names = split_words(listed.out); !names.empty()) {
    Words patch{"patch", "--type=merge", R"(--patch={"metadata": {"finalizers": null}})"};
    patch.insert(patch.end(), names.begin(), names.end());
    try_kubectl(std::move(patch));
    try_kubectl({"delete", "pods", "--all", "--grace-period=1", "--wait=false"});
  }
  try_kubectl({"delete", "namespace", name_space_, "--wait=false"});
}

Exited Cluster::try_kubectl(Words arguments) const {
  arguments.insert(arguments.begin(), {"kubectl", "--namespace", name_space_});
  return try_cluster_script("enter", arguments);
}

std::string Cluster::kubectl(Words arguments) const { return output_of(try_kubectl(std::move(arguments))); }

void Cluster::apply(const std::string& yaml) const {
  // kubectl takes a text that starts with a brace for JSON, unless something comes before it.
  kubectl({"apply", "--filename", box_.write("manifest.yaml", "---\n" + yaml)});
}

Json Cluster::pods() const { return Json::parse(kubectl({"get", "pods", "--output=json"})).at("items"); }

void Cluster::disrupt(const std::string& command) {
  if (use_ != Use::Alone && command.ends_with("-api"))
    throw std::logic_error("only a test that has the cluster alone may " + command);
  is_disrupted_ = true;
  output_of(try_cluster_script(command));
}

void Cluster::stop_api_server() { disrupt("stop-api"); }
void Cluster::start_api_server() { disrupt("start-api"); }
void Cluster::restart_api_server() { disrupt("restart-api"); }
void Cluster::add_second_node() { disrupt("add-node"); }
void Cluster::cut_second_node() { disrupt("cut-node"); }
void Cluster::join_second_node() { disrupt("join-node"); }

void ClusterSite::SetUp() {
  if (const auto reason = Cluster::why_absent()) GTEST_SKIP() << *reason;
  cluster.emplace(box, use_);
}

void ClusterSite::TearDown() {
  if (cluster && HasFailure()) std::cout << cluster->try_kubectl({"get", "pods,events", "--output=wide"}).out;
  Site::TearDown();
  cluster.reset();
}

}  // namespace dagward::test
