#pragma once

#include "support/site.hpp"

namespace dagward::test {

/// The daemon is `daemon`, tasks are `nobody`, and the test types its commands as root. A script does for the home what
/// the package's does, and systemd's own tool starts the service for each connection.
template <class AnySite>
class WithTwoAccounts : public AnySite {
 protected:
  using AnySite::account;
  using AnySite::box;

  /// Call it once the configuration is written. It takes root.
  void separate_accounts() {
    this->run_as(owner);
    box.write("bin/instance", fmt::format(R"sh(#!/bin/sh -e
      if [ -e {0}/slow ]; then echo $$ >> {0}/held; while [ -e {0}/slow ]; do sleep 0.02; done; fi
      for folder in workers:700 logs:750 runs:711 tmp:711; do
        path={0}/home/${{folder%:*}}
        [ -e $path ] || install -d -m ${{folder#*:}} -o {1} -g {2} $path
      done
      umask 077; ulimit -Sn 4000
      exec setpriv --reuid {1} --regid {2} --clear-groups {0}/bin/dagward-tasks > /dev/null)sh",
                                          box.root().string(), tasks.uid, tasks.gid));
    shell(
        fmt::format("mkdir -p secrets; chmod 1777 .; chmod 751 home; chmod 600 home/config.yaml; chown -R {} secrets; "
                    "chmod -R go= secrets\n"
                    "ln -s ../tasks.sock home/tasks.sock; chown -h {} home/tasks.sock",
                    owner.uid, tasks.uid));
    start_socket();
  }

  void shell(const std::string& script) const {
    const Exited result = Child({.argv = {"sh", "-ec", script}, .workdir = box.root()}).wait();
    if (result.status != 0) throw std::runtime_error(result.err);
  }

  void start_socket() {
    std::filesystem::remove(box / "tasks.sock");
    socket.emplace(os::Spawn{.argv = {"systemd-socket-activate", "--accept", "--inetd", "--listen", box / "tasks.sock",
                                      box / "bin/instance"}});
    wait_until([&] { return socket->err().contains("Listening"); });
    shell(fmt::format("chown {} tasks.sock; chmod 600 tasks.sock", owner.uid));
  }

  void start_daemon() {
    account = owner;
    this->start();
    account.reset();
  }

  const os::Account tasks = os::find_account("nobody").value();
  const os::Account owner{"daemon", os::find_account("daemon").value().uid, tasks.gid, {tasks.gid}, "/"};
  std::optional<Child> socket;
};

}  // namespace dagward::test
