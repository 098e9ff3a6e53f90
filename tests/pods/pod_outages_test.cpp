// The API server goes away, and a node is cut off.

#include "pods/pod_site.hpp"

namespace dagward::test {
namespace {

class PodOutages : public PodSite {
 protected:
  using PodSite::PodSite;

  void await_incident(const std::string& words) const {
    wait_for_cluster([&] { return dagward({"incidents"}).out.contains(words); });
  }
};

class PodOutagesAlone : public PodOutages {
 protected:
  PodOutagesAlone() : PodOutages(Cluster::Use::Alone) {}
};

TEST_F(PodOutagesAlone, WithoutTheApiServerPodsWaitAndLocalTasksGoOn) {
  put_pods(R"(
  work: {run: 'echo before; /shared/gate work; echo after'}
  here: {kubernetes: false, image: false, user: root, run: gate here}
  later: {needs: here, run: 'true'}
  here_too: {kubernetes: false, image: false, user: root, needs: here, run: 'true'}
)");
  start();
  trigger();
  await_gate("work");
  cluster->stop_api_server();
  open_gate("work");
  // A daemon that starts meanwhile is not held up either.
  stop();
  start();
  open("here");
  EXPECT_EQ(await_task("here_too")["state"], "success");
  await_why("it waits for the cluster");
  await_incident("the cluster is away");
  cluster->start_api_server();
  const Json ended = wait("1");
  EXPECT_EQ(ended["state"], "success") << ended;
  EXPECT_EQ(log(), "before\nafter\n");
  EXPECT_THAT(json({"incidents"}), IsEmpty());
  await_no_pods();
}

TEST_F(PodOutages, ATaskOnASilentNodeIsNotTriedAgainUntilProofOrItsDeadline) {
  cluster->add_second_node();
  // A first attempt looks out for its retry, in a folder that the node still has while it is cut off.
  put_pods(fmt::format(R"(
  expires: &task
    kubernetes: {{pod: {}}}
    timeout: 20s
    retries: 1
    retry_delay: 0s
    run: |
      if [ $DAGWARD_ATTEMPT = 2 ]; then : > /shared/$DAGWARD_TASK.retried; sleep 1; exit; fi
      : > /shared/$DAGWARD_TASK.reached
      until [ -e /shared/$DAGWARD_TASK.open ]; do
        if [ -e /shared/$DAGWARD_TASK.retried ]; then echo $DAGWARD_TASK >> /shared/overlaps; fi
        sleep 0.2
      done
  forced: {{<<: *task, timeout: 1h}}
  survives: {{<<: *task, timeout: 1h}}
)",
                       Cluster::kOnSecondNode));
  start();
  trigger();
  for (const char* task : {"expires", "forced", "survives"}) await_gate(task);
  cluster->cut_second_node();
  cluster->kubectl({"delete", "pod", pod_name_of("forced"), "--force", "--grace-period=0", "--wait=false"});
  open_gate("survives");
  EXPECT_THAT(await_why("on the node second does not answer"), HasSubstr("it is not tried again before"));
  await_incident("does not answer");

  const auto attempts_of = [&](const char* task) { return task_of(json({"show", "1"}), task)["attempts"]; };
  wait_for_cluster([&] { return attempts_of("expires").size() == 2; });
  expect_failure(attempts_of("expires")[0], "lost", "its time has run out");
  EXPECT_THAT(attempts_of("forced"), SizeIs(1));

  cluster->join_second_node();
  const Json ended = wait("1");
  EXPECT_EQ(ended["state"], "success") << ended;
  expect_failure(attempts_of("forced")[0], "lost", "its pod was deleted");
  EXPECT_THAT(attempts_of("survives"), SizeIs(1));
  EXPECT_EQ(box.read("shared/overlaps"), "");
  EXPECT_THAT(json({"incidents"}), IsEmpty());
  await_no_pods();
}

}  // namespace
}  // namespace dagward::test
