// `dagward try` and `dagward doctor` with a cluster.

#include <csignal>

#include "pods/pod_site.hpp"

namespace dagward::test {
namespace {

using PodCommands = PodSite;

TEST_F(PodCommands, TryRunsPodsAndLeavesNothingEvenAfterCtrlC) {
  add_claim("runs");
  configure_cluster("run_volume: runs");
  put_pods(R"(
  first: {run: 'echo hello | tee $DAGWARD_RUN_DIR/note'}
  held: {needs: first, run: /shared/gate held}
  nowhere: {run: 'true', kubernetes: {pod: {spec: {nodeSelector: {disk: none}}}}}
)");
  const Child trial = spawn({"try", "dags/job.yaml"});
  await_gate("held");
  EXPECT_THAT(trial.out(), HasSubstr("first | hello"));
  EXPECT_THAT(trial.err(), HasSubstr("nowhere: its pod cannot be scheduled"));
  trial.signal(SIGINT);
  wait_for_cluster([&] { return trial.has_exited(); });
  EXPECT_THAT(trial.out(), HasSubstr("Trial of job: cancelled"));
  EXPECT_THAT(cluster->pods(), IsEmpty());
  EXPECT_TRUE(is_empty(box / "runs"));
}

TEST_F(PodCommands, DoctorProvesTheRightsAndThatAPodStarts) {
  put_pods("  work: {run: 'true'}\n  elsewhere: {run: 'true', kubernetes: {namespace: default}}");
  start();
  const Exited examined = dagward({"doctor"});
  EXPECT_EQ(examined.status, 1);
  EXPECT_THAT(examined.out, AllOf(HasSubstr("one has run in " + cluster->name_space()),
                                  HasSubstr("in the namespace default, the daemon may not create pods, get pods"),
                                  Not(HasSubstr("containers"))));
  EXPECT_THAT(cluster->pods(), IsEmpty());

  cluster->kubectl({"patch", "role", "dagward", "--type=json", R"(--patch=[{"op": "remove", "path": "/rules/1"}])"});
  wait_for_cluster([&] { return dagward({"doctor"}).out.contains("may not get pods/exec, create pods/exec\n"); });
}

}  // namespace
}  // namespace dagward::test
