// The installed tree, the Debian package, and root's commands on a service's home.

#include <unistd.h>

#include "daemon/config/config_keys.hpp"
#include "dagward/model/text.hpp"
#include "dagward/model/version.hpp"
#include "support/site.hpp"

namespace dagward::test {
namespace {

class Installed : public Site {
 protected:
  void SetUp() override {
    const Exited result = tool({"cmake", "--install", BINARY_DIR, "--prefix", prefix});
    ASSERT_EQ(result.status, 0) << result;
    program = prefix / "bin/dagward";
  }

  [[nodiscard]] Exited tool(Words argv) const {
    Variables variables = env;
    variables["PATH"] = os::environment("PATH").value();
    variables["LC_ALL"] = "C.UTF-8";
    variables["MANPATH"] = prefix / "share/man";
    variables["MANWIDTH"] = "200";
    return Child({.argv = std::move(argv), .env = variables, .workdir = box.root()}).wait();
  }

  /// What bash offers at the end of this line.
  [[nodiscard]] Words offers(const std::string& line) const {
    const Exited result = tool({"bash", "-c", R"sh(
      . /usr/share/bash-completion/bash_completion; . "$0/share/bash-completion/completions/dagward"
      COMP_LINE=$1 COMP_POINT=${#1}; read -ra COMP_WORDS <<< "$1"; [[ $1 != *' ' ]] || COMP_WORDS+=('')
      COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
      "$(complete -p dagward | cut -d ' ' -f 3)" "$0/bin/dagward"; printf '%s\n' "${COMPREPLY[@]}")sh",
                                prefix, line});
    const auto words = split_words(result.out);
    return {words.begin(), words.end()};
  }

  /// The first word of each entry under that heading of a command's help.
  [[nodiscard]] Words help_entries(Words command, const std::string& heading) const {
    command.emplace_back("--help");
    const std::string help = dagward(command).out;
    Words entries;
    for (const auto line : split(std::string_view(help).substr(std::min(help.find(heading), help.size())), '\n')) {
      if (line.empty()) break;
      if (line.starts_with("  ") && line[2] != ' ') entries.emplace_back(split(split_words(line).front(), ',').back());
    }
    return entries;
  }

  const os::Path prefix = box / "a prefix";
};

TEST_F(Installed, RunsAnExampleWithTheCheckoutHidden) {
  if (tool({"unshare", "--mount", "true"}).status != 0) GTEST_SKIP() << "this takes the right to mount";
  env["PROGRAM"] = program;
  env["HIDDEN_BUILD"] = BINARY_DIR;
  env["HIDDEN_SOURCE"] = SOURCE_DIR;
  program = box.write("hidden", R"sh(#!/usr/bin/env -S unshare --mount sh -e
    mount -t tmpfs none "$HIDDEN_BUILD"; mount -t tmpfs none "$HIDDEN_SOURCE"; exec "$PROGRAM" "$@")sh");
  EXPECT_EQ(dagward({"--version"}).out, fmt::format("dagward {}\n", version()));
  start({"--dags", prefix / "share/dagward/examples"});
  EXPECT_EQ(run("hello")["state"], "success");
}

TEST_F(Installed, SystemdAcceptsTheUnitWithoutARemark) {
  const os::Path unit = prefix / "lib/systemd/system/dagward.service";
  const Exited result = tool({"systemd-analyze", "verify", "--recursive-errors=no", unit});
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_THAT(result.out + result.err, Not(HasSubstr("dagward")));
  EXPECT_THAT(box.lines(unit), ::testing::IsSupersetOf(Words{"Type=notify", "KillMode=process", "OOMPolicy=continue"}));
  EXPECT_THAT(box.read(unit), HasSubstr(fmt::format("ExecStart=\"{}\" serve", program)));
}

TEST_F(Installed, TheManPageAndTheCompletionHaveEveryCommandAndOptionOfTheHelp) {
  const Exited page = tool({"man", "--warnings", "dagward"});
  EXPECT_EQ(page.err, "");
  int seen = 0;
  for (std::vector<Words> pending{{}}; !pending.empty(); ++seen) {
    const Words command = pending.back();
    pending.pop_back();
    const std::string line = fmt::format("dagward {}{}", fmt::join(command, " "), command.empty() ? "" : " ");
    const Words options = help_entries(command, "Options:\n");
    const Words inner = help_entries(command, "Commands:\n");
    EXPECT_THAT(offers(line + "-"), ::testing::UnorderedElementsAreArray(options)) << line;
    for (const std::string& option : options) EXPECT_TRUE(page.out.contains(option)) << line << option;
    if (inner.empty()) {
      const std::string help = tool({"sh", "-c", "\"$0\" " + line.substr(8) + "--help", program}).out;
      EXPECT_THAT(page.out, HasSubstr(trim(help.substr(help.find("Example:") + 8))));
    } else {
      EXPECT_EQ(offers(line), inner);
    }
    for (const std::string& word : inner) pending.emplace_back(command).push_back(word);
  }
  EXPECT_GT(seen, 25);
}

TEST_F(Installed, CompletionOffersPathsAndWhatTheDaemonHas) {
  EXPECT_THAT(offers("dagward trigger "), IsEmpty());
  EXPECT_THAT(offers("dagward serve --dags da"), ElementsAre("dags"));
  EXPECT_THAT(offers("dagward check one da"), ElementsAre("dags"));
  put("other", "tasks: {a: {run: 'true', shards: 1}}");
  run_job("true");
  run("other");
  EXPECT_THAT(offers("dagward trigger --wait --key k "), UnorderedElementsAre("job", "other"));
  EXPECT_THAT(offers("dagward cursor list j"), ElementsAre("job"));
  EXPECT_THAT(offers("dagward trigger job "), IsEmpty());
  EXPECT_THAT(offers("dagward trigger --key "), IsEmpty());
  EXPECT_THAT(offers("dagward --home elsewhere trigger "), IsEmpty());
  EXPECT_THAT(offers("dagward logs "), ElementsAre("2", "1"));
  EXPECT_THAT(offers("dagward logs 1 "), ElementsAre("work"));
  EXPECT_THAT(offers("dagward logs 2 "), Contains(StartsWith("a\\[")));
}

TEST_F(Installed, TheConfigurationShowsEveryKeyAndIsValidWithEachInUse) {
  std::string yaml;
  for (const std::string& line : box.lines(prefix / "share/dagward/config.yaml")) {
    const bool is_setting = line.size() > 2 && line[0] == '#' && (line[1] != ' ' || line[2] == ' ');
    yaml += "\n" + line.substr(is_setting ? 1 : 0);
  }
  for (const auto& key : daemon::config_keys()) EXPECT_THAT(yaml, HasSubstr(fmt::format("\n{}:", key.name)));
  // The file says to remove `dags` when `git` is set.
  yaml.insert(yaml.find("\ndags:") + 1, "#");
  box.write("secrets/SLACK_URL", "http://127.0.0.1/hook");
  for (const std::string name : {"PAGERDUTY_KEY", "DATABASE_PASSWORD"}) box.write("secrets/" + name, "0123456789");
  const auto config =
      daemon::load_config(daemon::Home(home()), {box.write("all.yaml", yaml), {{"secrets_dir", box / "secrets"}}});
  ASSERT_TRUE(config) << config.error();
  EXPECT_THAT(config->channels, SizeIs(3));
}

TEST_F(Installed, ThePackageHasTheSameTreeItsConfigurationAndItsDependencies) {
  const Exited packed = tool({"cpack", "--config", os::Path(BINARY_DIR) / "CPackConfig.cmake", "-B", box / "deb"});
  ASSERT_EQ(packed.status, 0) << packed;
  const Exited unpacked = tool({"sh", "-c", "dpkg-deb --raw-extract deb/dagward_*.deb tree"});
  ASSERT_EQ(unpacked.status, 0) << unpacked;
  const auto listing = [&](const os::Path& folder) {
    return tool({"sh", "-c", "find \"$0\" -type f -printf '%P %m\\n' | sort", folder}).out;
  };
  EXPECT_EQ(listing("tree/usr"), listing(prefix));
  EXPECT_EQ(listing("tree/etc"), "dagward/config.yaml 640\n");
  EXPECT_EQ(box.read("tree/DEBIAN/conffiles"), "/etc/dagward/config.yaml\n");
  EXPECT_THAT(box.read("tree/DEBIAN/control"),
              AllOf(HasSubstr("postgresql"), HasSubstr("libpq5"), HasSubstr("tzdata")));
  EXPECT_THAT(box.read("tree/usr/lib/systemd/system/dagward.service"), HasSubstr("ExecStart=\"/usr/bin/dagward\""));
}

/// The daemon runs as `nobody`, and the test types its commands as root.
class ServiceHome : public Site {
 protected:
  void SetUp() override {
    SKIP_UNLESS_ROOT();
    for (const char* name : {"dagward", "dagward-worker"})
      std::filesystem::copy(os::Path(BINARY_DIR) / name, box / name);
    program = box / "dagward";
    ASSERT_EQ(run_program({"chown", "-R", fmt::format("{}:{}", owner.uid, owner.gid), home()}).status, 0);
    os::make_folder(box / "closed", 0700);
    put_job("echo cursor=$DAGWARD_RUN >> $DAGWARD_OUTPUT", "cursor: {}");
    start_as_owner();
    run();
  }

  void start_as_owner() {
    account = owner;
    start();
    account.reset();
  }

  const os::Account owner = os::find_account("nobody").value();
};

TEST_F(ServiceHome, RootBacksUpAndRestoresAndLeavesNothingOfItsOwn) {
  json({"db", "backup", "closed/live"});
  run();
  stop();
  json({"db", "backup", "closed/stopped"});
  json({"db", "backup", "closed/stopped"});
  EXPECT_EQ(json({"db", "restore", "closed/stopped"})["runs"], 2);
  EXPECT_EQ(json({"db", "restore", "closed/live"})["runs"], 1);
  EXPECT_EQ(run_program({"find", home(), "-user", "root", "-o", "-group", "root", "-o", "-name", "*.part"}).out, "");
  EXPECT_EQ(run_program({"find", box / "closed", "-type", "f", "-printf", "%u %m,"}).out, "root 600,root 600,");
  start_as_owner();
  EXPECT_EQ(dagward({"cursor", "get", "job"}).out, "1\n");
}

TEST_F(ServiceHome, RootsMistakesNameRootsFiles) {
  box.write("closed/notes", "not a backup");
  EXPECT_THAT(dagward({"db", "backup", "closed/notes"}).err, HasSubstr("closed/notes is not a backup"));
  EXPECT_EQ(box.read("closed/notes"), "not a backup");
  EXPECT_THAT(dagward({"db", "backup", "absent/file"}).err, HasSubstr("there is no folder"));
  json({"db", "backup", "closed/whole"});
  EXPECT_THAT(dagward({"db", "restore", "closed/whole"}).err, HasSubstr("is in use"));
  stop();
  box.write("closed/half", box.read("closed/whole").substr(0, 500));
  EXPECT_THAT(dagward({"db", "restore", "closed/half"}).err, HasSubstr("dagward: closed/half is "));
}

TEST_F(ServiceHome, RootDoesNotServeThereUntilItIsGivenTheHome) {
  stop();
  EXPECT_THAT(dagward({"serve"}).err, AllOf(HasSubstr("sudo -u nobody dagward serve"), HasSubstr("chown -R root")));
  run_program({"chown", "-R", "root", home()});
  start();
  EXPECT_EQ(run()["id"], 2);
}

TEST_F(ServiceHome, RootsDoctorSeesWhatTheDaemonWould) {
  stop();
  configure("secrets_dir: ../closed");
  box.write("closed/TOKEN", "hunter2");
  put_job("true", "secrets: TOKEN");
  EXPECT_THAT(dagward({"doctor"}).out, HasSubstr("the secret TOKEN is unreadable"));
}

TEST_F(ServiceHome, WhileItsDaemonIsDownItsGroupIsNotSentToAnotherHome) {
  if (run_program({"unshare", "--mount", "true"}).status != 0) GTEST_SKIP() << "this takes the right to mount";
  stop();
  env["PROGRAM"] = program;
  program = box.write("as-member", fmt::format(R"sh(#!/usr/bin/env -S unshare --mount sh -e
    mount -t tmpfs none /var/lib; mkdir /var/lib/dagward; mount --bind "$DAGWARD_HOME" /var/lib/dagward
    unset DAGWARD_HOME; exec setpriv --reuid {} --regid {} --clear-groups "$PROGRAM" "$@")sh",
                                               owner.uid - 1, owner.gid));
  EXPECT_THAT(dagward({"status"}).err, AllOf(HasSubstr("no daemon runs in /var/lib/dagward;"), HasSubstr("'sudo ")));
  EXPECT_THAT(dagward({"doctor"}).out, AllOf(HasSubstr("sudo dagward doctor\n"), Not(HasSubstr("DAG files"))));
}

TEST_F(ServiceHome, ItsGroupCommandsTheDaemonButNeedsSudoForABackup) {
  account = os::Account{"member", owner.uid - 1, owner.gid - 1, {owner.gid}, "/"};
  EXPECT_EQ(run()["state"], "success");
  EXPECT_THAT(dagward({"db", "backup", "backup"}).err, HasSubstr("only root and the daemon's user"));
  account->groups.clear();
  EXPECT_THAT(dagward({"status"}).err, HasSubstr("join its group"));
}

}  // namespace
}  // namespace dagward::test
