// `import crontab`, and what the imported commands really see. The expected values are those of Debian's cron.

#include <unistd.h>

#include "dagward/model/text.hpp"
#include "support/site.hpp"

namespace dagward::test {
namespace {

namespace fs = std::filesystem;

class Import : public Site {
 protected:
  Exited import_text(const std::string& crontab, const Words& more = {}) const {
    Words arguments{"import", "crontab", box.write("crontab", crontab).filename(), "--out", "dags"};
    arguments.insert(arguments.end(), more.begin(), more.end());
    return dagward(arguments);
  }

  /// Runs each entry under a daemon, and gives their logs.
  Words logs_of(const std::string& crontab) {
    const Exited imported = import_text(crontab, {"--json", "--timezone", "America/Lima"});
    EXPECT_EQ(imported.status, 0) << imported;
    EXPECT_EQ(dagward({"check", "dags"}).err, "");
    start();
    Words logs;
    for (const Json report = imported.json(); const Json& dag : report["dags"]) {
      const Json ended = run(dag["id"]);
      EXPECT_EQ(ended["state"], "success") << ended;
      logs.push_back(log(ended["id"].dump(), "command"));
    }
    return logs;
  }

  Exited shell(const std::string& script) const {
    return Child({.argv = {"/bin/bash", "-c", script}, .env = env, .workdir = box.root()}).wait();
  }

  [[nodiscard]] Words files() const {
    Words found;
    for (const auto& file : fs::directory_iterator(box / "dags")) found.push_back(file.path().filename());
    return found;
  }
};

TEST_F(Import, ACommandHasCronsShellEnvironmentFolderAndZone) {
  const os::Account me = os::find_account(::geteuid()).value();
  EXPECT_THAT(logs_of(R"cron(@daily echo "$0 $SHELL $PATH $LOGNAME $HOME"; cat
GREETING = " it's $HOME "
HOME=/usr
SHELL=/bin/bash
PATH=/bin
CRON_TZ=Asia/Seoul
0 3 * * * echo "$0 $PATH $PWD [$GREETING] $(date +\%z)"
TZ=Asia/Tokyo
HOME=/no/such/folder
0 3 * * * echo "$HOME $(date +\%z)"
)cron"),
              ElementsAre(fmt::format("/bin/sh /bin/sh /usr/bin:/bin {} {}\n", me.name, me.home),
                          "/bin/bash /bin /usr [ it's $HOME ] -0500\n", "/no/such/folder +0900\n"));
  EXPECT_EQ(json({"next", "dags/echo-2.yaml", "--after", "2030-01-01T00:00:00Z"})[0],
            "2030-01-02T03:00:00.000000+09:00");
  EXPECT_EQ(status_of("echo")["paused"], true);
}

TEST_F(Import, BashsOptionsAndReferencesDoNotReachACommand) {
  box.write("profile", "false\nFROM_PROFILE=yes\n");
  EXPECT_THAT(logs_of(fmt::format("BASH_ENV={}\nSHELL=/bin/bash\n", (box / "profile").string()) + R"(
@daily false; echo "$FROM_PROFILE"; false | true
SHELL=/bin/sh
BRACES=${{ params.x }}
DAGWARD_HOME=/elsewhere
@daily false; echo '${{ tasks.a.b }}' "$BRACES" "$DAGWARD_HOME"; false | true
)"),
              ElementsAre("yes\n", "${{ tasks.a.b }} ${{ params.x }} /elsewhere\n"));
}

TEST_F(Import, WhatFollowsAPercentSignIsInput) {
  EXPECT_THAT(logs_of(R"(@daily cat%  it's $HOME `id` ${{ a }}%%	100\% \\ #%
@daily printf '\%s|' 'a\\b' 'c\d'; false; cat%no end
@daily true%never read
)"),
              ElementsAre("  it's $HOME `id` ${{ a }}\n\n\t100% \\\\ #\n", "a\\b|c\\d|no end\n", ""));
}

TEST_F(Import, WorkInTheBackgroundIsWaitedForAndAFailureIsStillOne) {
  EXPECT_THAT(logs_of("@daily (sleep 0.5; echo late) &\n@daily (sleep 0.5; echo later) &> /dev/null; echo first\n"),
              ElementsAre("late\n", AnyOf("first\nlater\n", "later\nfirst\n")));
  ASSERT_EQ(import_text("@daily /bin/true & exit 3\n").status, 0);
  json({"reload"});
  EXPECT_THAT(run("true")["cause"].dump(), HasSubstr("exited with 3"));
}

TEST_F(Import, WhatCheckWouldRefuseStillRunsAsInCron) {
  const Postgres data(box / "data");
  const std::string psql = fmt::format("@daily psql -At '{}' -c 'SELECT 1 / 0' -c 'SELECT 1' 2> /dev/null", data.url());
  EXPECT_THAT(logs_of(fmt::format("{0}\n{0} -X\n", fmt::join(split(psql, '%'), "\\%")) + R"(
@daily echo "[$PARAM_A]" '{{ ds }}' $#
DAY={{ ds }}
DATA=$HOME/data
PATH=/opt/bin:$PATH
@daily echo "$DAY $DATA $PATH"
)"),
              ElementsAre("1\n", "1\n", "[] {{ ds }} 0\n", "{{ ds }} $HOME/data /opt/bin:$PATH\n"));
}

TEST_F(Import, ASystemCrontabsEntriesRunAsTheirUsers) {
  SKIP_UNLESS_ROOT();
  EXPECT_THAT(logs_of("17 *\t* * *\troot\tid -un; pwd\r\n@daily nobody id -un; echo $LOGNAME $HOME\r\n"),
              ElementsAre("root\n/root\n", "nobody\nnobody /nonexistent\n"));
}

TEST_F(Import, AUsersCrontabStaysThatUsers) {
  const auto user_of = [&](const std::string& path, const Words& more = {}) {
    Words arguments{"import", "crontab", box.write(path, "@daily ./job\n"), "--out", "dags"};
    arguments.insert(arguments.end(), more.begin(), more.end());
    return json(arguments)["dags"][0]["user"];
  };
  EXPECT_EQ(user_of("spool/cron/crontabs/daemon"), "daemon");
  EXPECT_EQ(user_of("mine", {"--user", "bin"}), "bin");
  env["SUDO_USER"] = "nobody";
  EXPECT_EQ(user_of("mine"), ::geteuid() == 0 ? "nobody" : os::account_name(::geteuid()));
}

TEST_F(Import, ItReportsByLineAndFailsOnlyForAMistake) {
  const Exited result = import_text("MAILTO=ops\n@reboot ./up\n@daily ./backup.sh\n");
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_THAT(result.err, AllOf(HasSubstr("crontab:1: not carried over: MAILTO"), HasSubstr("crontab:2: not carried")));
  EXPECT_THAT(result.out, AllOf(HasSubstr("backup"), HasSubstr("dagward resume")));
  const Exited mistaken = import_text("61 * * * * ./a\n@daily ./b\n", {"--json"});
  EXPECT_EQ(mistaken.status, 1);
  EXPECT_EQ(mistaken.json()["remarks"][0]["line"], 1);
  EXPECT_THAT(files(), UnorderedElementsAre("backup.yaml", "b.yaml"));
  EXPECT_THAT(import_text("# Nothing\n").err, HasSubstr("has no entry"));
  EXPECT_THAT(dagward({"import", "crontab", "missing", "--out", "dags"}).err, HasSubstr("cannot open missing"));
  EXPECT_EQ(dagward({"import", "crontab", "crontab"}).status, 2);
}

TEST_F(Import, NothingIsOverwrittenAndNoEntryIsImportedTwice) {
  box.write("dags/job.yaml", "mine");
  box.write("dags/team/other.yml", "id: job-2\ntasks: {a: {run: x}}");
  fs::create_symlink(box / "victim", box / "dags/job-3.yaml");
  ASSERT_EQ(import_text("@daily ./job\n").status, 0);
  const std::string edited = "owner: me\n" + box.read("dags/job-4.yaml");
  fs::rename(box.write("dags/job-4.yaml", edited), box / "dags/team/renamed.yaml");
  EXPECT_THAT(import_text("@daily ./job\n").out, AllOf(HasSubstr("renamed"), HasSubstr("already there")));
  EXPECT_THAT(files(), UnorderedElementsAre("job.yaml", "job-3.yaml", "team"));
  EXPECT_EQ(box.read("dags/job.yaml"), "mine");
  EXPECT_EQ(box.read("dags/team/renamed.yaml"), edited);
  EXPECT_FALSE(box.has("victim"));
}

TEST_F(Import, AFailedWriteLeavesNoHalfFileAndTheSameCommandGoesOn) {
  box.write("crontab", "@daily ./small\n@daily ./large --" + std::string(8 * kKiB, 'x'));
  const std::string command = "dagward import crontab crontab --out dags";
  const Exited cut_off = shell("trap '' XFSZ; ulimit -f 4; " + command);
  EXPECT_EQ(cut_off.status, 1);
  EXPECT_THAT(cut_off.err, AllOf(HasSubstr("large.yaml"), HasSubstr("File too large")));
  EXPECT_THAT(files(), ElementsAre("small.yaml"));
  EXPECT_EQ(shell(command).status, 0);
  EXPECT_THAT(files(), UnorderedElementsAre("small.yaml", "large.yaml"));
}

TEST_F(Import, APipeIsReadAndWhatWasPrivateStaysSo) {
  const Exited result = shell(R"(set -e; umask 022
    echo '@daily ./a' | dagward import crontab - --out dags/new
    dagward import crontab <(echo '@daily ./b') --out dags/new
    echo '@daily ./c' > public; dagward import crontab public --out dags/new
    stat -c %a dags/new/{a,b,c}.yaml >&2)");
  EXPECT_EQ(result.err, "640\n640\n644\n");
}

}  // namespace
}  // namespace dagward::test
