#pragma once

#include <unistd.h>

#include "dagward/model/text.hpp"
#include "support/site.hpp"

namespace dagward::test {

inline constexpr const char* kImage = "localhost/tools:1";

/// A site with a real Podman whose storage is the test's own, and an image of BusyBox.
///
/// Each call of the engine is noted in `calls`, and fails while `away` exists. Containers see `shared` as `/shared`,
/// and have a `gate NAME` that waits there.
class ContainerSite : public Site {
 protected:
  void SetUp() override {
    box.write("bin/own-podman",
              fmt::format("#!/bin/sh\nexport PATH=/usr/bin:/bin:/usr/sbin:/sbin PODMAN_IGNORE_CGROUPSV1_WARNING=1\n"
                          "exec podman "
                          "--root {0}/store --runroot {0}/state --tmpdir {0}/libpod --runtime runc "
                          "--storage-driver vfs --cgroup-manager cgroupfs --events-backend none \"$@\"\n",
                          box.root().string()));
    box.write("bin/engine",
              fmt::format("#!/bin/sh\necho \"$*\" >> {0}/calls; env >> {0}/client-variables\n"
                          "if [ -e {0}/away ]; then echo 'Cannot connect to the engine' >&2; exit 125; fi\n"
                          "exec {0}/bin/own-podman \"$@\"\n",
                          box.root().string()));
    box.write("root/bin/gate",
              "#!/bin/sh\ntouch /shared/$1.reached\nuntil [ -e /shared/$1.open ]; do sleep 0.05; done\n");
    const Exited made = shell(
        fmt::format("mkdir -m 777 shared; cp /bin/busybox root/bin/; chmod 755 root root/bin\n"
                    "for name in $(busybox --list); do [ -e root/bin/$name ] || ln -s busybox root/bin/$name; done\n"
                    "tar -C root -c . | own-podman import -q --change 'ENTRYPOINT [\"echo\", \"entry\"]' --change 'CMD "
                    "[\"usual\"]' "
                    "--change 'ENV PATH=/bin:/of/image' - {0}\nown-podman run --rm --user 1234 {1} {0}",
                    kImage, kOptions));
    if (made.status != 0) GTEST_SKIP() << "this takes podman, runc and busybox-static, and they failed: " << made.err;
    if (const auto runtime = os::environment("XDG_RUNTIME_DIR")) env["XDG_RUNTIME_DIR"] = *runtime;
    env["HOME"] = box.root();
    configure(fmt::format("container_engine: {}\ncontainer_args: {} --volume={}:/shared\n",
                          (box / "bin/engine").string(), kOptions, (box / "shared").string()));
  }

  void TearDown() override {
    if (!IsSkipped()) {
      EXPECT_THAT(containers(), IsEmpty());
    }
    Site::TearDown();
    shell("own-podman rm --all --force --time 0; own-podman rmi --all --force; own-podman volume rm --all");
  }

  Exited shell(const std::string& script) const {
    Variables variables{{"PATH", env.at("PATH")}, {"HOME", box.root()}};
    if (const auto runtime = os::environment("XDG_RUNTIME_DIR")) variables["XDG_RUNTIME_DIR"] = *runtime;
    return Child({.argv = {"sh", "-ec", script}, .env = variables, .workdir = box.root()}).wait();
  }

  [[nodiscard]] Words containers() const {
    const Exited listed = shell("own-podman ps --all --format '{{.Names}}'");
    EXPECT_EQ(listed.status, 0) << listed;
    const auto words = split_words(listed.out);
    return {words.begin(), words.end()};
  }

  static std::string in_image(const std::string& keys = "") { return fmt::format("image: '{}', {}", kImage, keys); }

  /// Returns once the container waits at the gate `g`.
  void begin(const std::string& script, const std::string& keys = "") {
    put_job(script, in_image(keys));
    start();
    trigger();
    wait_until([&] { return box.has("shared/g.reached"); });
  }

 private:
  static constexpr const char* kOptions =
      "--network=none --pull=never --ulimit nofile=1024:1024 --ulimit nproc=1024:1024";
};

}  // namespace dagward::test
