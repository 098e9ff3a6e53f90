#pragma once

#include <map>

#include "dagward/kubernetes/pod_assignment.hpp"
#include "dagward/kubernetes/settings.hpp"
#include "dagward/worker/pod_program.hpp"
#include "kubernetes/client/client.hpp"
#include "kubernetes/decisions/creation_queue.hpp"
#include "kubernetes/decisions/image_users.hpp"

namespace dagward::kubernetes {

/// What the attempts of one pool share. It is used on the module's thread.
struct PodContext {
  LoopThread& loop;
  Client& client;
  const worker::PodProgram& program;
  Installation installation;
  Settings settings;
  ImageUsers image_users;
  std::map<std::string, CreationQueue> creation_queues;  ///< By the shape of their pods. None is empty.
};

}  // namespace dagward::kubernetes
