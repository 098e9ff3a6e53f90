#include "dagward/crontab/crontab.hpp"

#include "crontab/shell_command.hpp"
#include "dagward/dagfile/dagfile.hpp"
#include "dagward/model/text.hpp"
#include "support/sandbox.hpp"

namespace dagward::test {
namespace {

using crontab::CronEntry;
using Texts = std::vector<std::string>;
using ::testing::IsSupersetOf;
using ::testing::Pair;

Result<crontab::Crontab> crontab_of(std::string_view text, std::optional<bool> has_user_column = std::nullopt) {
  return crontab::read_crontab(text, {.has_user_column = has_user_column, .user = "root", .timezone = "Europe/Paris"});
}

CronEntry last_entry(std::string_view text) {
  const auto entries = crontab_of(text).value().entries;
  return entries.at(entries.size() - 1);
}

Texts remarks_on(std::string_view text) {
  auto crontab = crontab_of(text, false).value();
  crontab::dags_of(crontab, {});
  Texts remarks;
  for (const auto& each : crontab.remarks)
    remarks.push_back(fmt::format("{} {}: {}", each.line, name_of(each.kind), each.message));
  return remarks;
}

/// Each DAG file's text by its id. It is empty for one that the target has.
Variables files_for(std::string_view text, const crontab::ImportTarget& target = {}) {
  auto crontab = crontab_of(text).value();
  Variables files;
  for (const auto& dag : crontab::dags_of(crontab, target)) files[dag.id] = dag.text.value_or("");
  return files;
}

TEST(Crontab, AnEntryBecomesAPausedDagWithCronsShellZoneAndFolder) {
  const auto files = files_for("HOME=/usr\n# It's: nightly\n30  2\t* * mon-fri  /opt/backup.sh \"a: b\" 'c' # all\n");
  const DagPtr dag = dagfile::check_text("backup.yaml", files.at("backup"), "UTC").dag;
  ASSERT_TRUE(dag);
  EXPECT_EQ(dag->description, "It's: nightly");
  EXPECT_THAT(dag->schedules, ElementsAre("30 2 * * mon-fri"));
  EXPECT_EQ(dag->timezone, "Europe/Paris");
  EXPECT_EQ(dag->catchup, Catchup::None);
  EXPECT_EQ(dag->cumulative, true);
  EXPECT_TRUE(dag->start_paused);
  const Task& task = dag->tasks.at(0);
  EXPECT_THAT(task.argv, ElementsAre("/bin/sh", "-c", "/opt/backup.sh \"a: b\" 'c' # all"));
  EXPECT_EQ(task.timeout, 24h);
  EXPECT_EQ(task.extras->user, "root");
  EXPECT_EQ(task.extras->workdir, "/usr");
  EXPECT_EQ(task.env.at("PATH"), "/usr/bin:/bin");
}

TEST(Crontab, VariablesAreReadAsCronReadsThem) {
  const Variables env = last_entry(R"(A = spaced value
B="  quoted  "
C='it"s'
D=$HOME/x # no comment
E="'both'"
"F G"=h
EMPTY=
LOGNAME=other
LATER=1
LATER=a=b
@daily ./job
A=too late)")
                            .env;
  EXPECT_THAT(env, IsSupersetOf(Variables{{"A", "spaced value"},
                                          {"B", "  quoted  "},
                                          {"C", "it\"s"},
                                          {"D", "$HOME/x # no comment"},
                                          {"E", "both"},
                                          {"F G", "h"},
                                          {"EMPTY", ""},
                                          {"LOGNAME", "root"},
                                          {"LATER", "a=b"}}));
  EXPECT_EQ(last_entry("@daily A=1 ./job").command, "A=1 ./job");
}

TEST(Crontab, TheMachinesVariablesYieldToCronsAndTheCrontabs) {
  const Variables machine =
      crontab::read_environment_file("# A=0\nPATH=\"/pam\"\nHOME=/pam\nexport B=2 # two\nC=3\nLANG=de_DE.UTF-8\n");
  const auto crontab = crontab::read_crontab("C=own\n@daily ./job", {.user = "u", .environment = machine});
  EXPECT_THAT(crontab.value().entries.at(0).env,
              ElementsAre(Pair("B", "2"), Pair("C", "own"), Pair("LANG", "de_DE.UTF-8"), Pair("LOGNAME", "u"),
                          Pair("PATH", "/usr/bin:/bin"), Pair("SHELL", "/bin/sh"), Pair("TMPDIR", "/tmp")));
}

TEST(Crontab, CronTzMovesOnlyTheScheduleAndTzOnlyTheCommand) {
  const auto entries = crontab_of("CRON_TZ=Asia/Seoul\n@daily ./a\nCRON_TZ=\nTZ=UTC\n@daily ./b").value().entries;
  EXPECT_EQ(entries.at(0).timezone, "Asia/Seoul");
  EXPECT_EQ(entries.at(0).env.at("TZ"), "Europe/Paris");
  EXPECT_EQ(entries.at(1).timezone, "Europe/Paris");
  EXPECT_EQ(entries.at(1).env.at("TZ"), "UTC");
}

TEST(Crontab, APercentSignEndsTheCommandUnlessItIsEscaped) {
  EXPECT_EQ(last_entry(R"(@daily ./a +\%F 'a\\b' 'c\d' 'e\\\%f')").command, R"(./a +%F 'a\b' 'c\d' 'e\%f')");
  EXPECT_EQ(last_entry(R"(@daily ./a%one%%t\%wo \\ x\y \\%z)").input, "one\n\nt%wo \\\\ x\\y \\%z");
  EXPECT_EQ(last_entry(R"(@daily ./a \\%in%)").input, "in");
  EXPECT_EQ(last_entry("@daily ./a%%").input, "");
  EXPECT_EQ(last_entry("@daily ./a%").input, std::nullopt);
}

TEST(Crontab, OnlyTheCommentRightAboveAnEntryDescribesIt) {
  EXPECT_EQ(last_entry("#######\n## Back up\n  #\tthe shop\n# -----\n@daily ./a").description, "Back up the shop");
  for (const std::string above :
       {"# A title\n\n", "# Of a variable\nA=1\n", "# Of another\n@daily ./b\n", "# Old\n#0 3 * * * ./old\n",
        "# Edit this file.\n# m h  dom mon dow   command\n", "# Do not edit\n# (Cron version 3)\n", "#MAILTO=me\n"})
    EXPECT_EQ(last_entry(above + "@daily ./a").description, "") << above;
}

TEST(Crontab, AFileAsPeopleSaveItGivesTheSameDags) {
  const Variables clean = files_for("A=1\n# Why\n0 3 * * * ./a%in\n");
  ASSERT_THAT(clean, SizeIs(1));
  std::string wide = "\xff\xfe";
  for (const char each : std::string("A=1\r\n# Why\r\n0 3 * * * ./a%in\r\n")) wide += {each, '\0'};
  for (const std::string& saved : Texts{"\uFEFFA=1\r\n# Why\r\n0 3 * * * ./a%in\r\n", "A=1\r# Why\r0 3 * * * ./a%in\r",
                                        "\n \n\tA = 1 \n #\u00A0Why \n  0\t3  *\t\t* *\t./a%in ", wide})
    EXPECT_EQ(files_for(saved), clean) << saved;
}

TEST(Crontab, TheEntriesShowWhetherThereIsAUserColumn) {
  const auto system = crontab_of("17 *\t* * *\troot\tcd / && ls\n@daily  no-such-user  ./a\n").value();
  EXPECT_EQ(system.entries.at(0).command, "cd / && ls");
  EXPECT_EQ(system.entries.at(1).user, "no-such-user");
  EXPECT_EQ(last_entry("@daily nobody /a").user, "nobody");
  for (const std::string command : {"mail -s hi me", "sync", "cd /a; b", "echo hi", "~/a b", "no-such-program --all"})
    EXPECT_EQ(last_entry("@daily " + command).command, command);
}

TEST(Crontab, ADoubtfulUserColumnIsNotGuessed) {
  EXPECT_THAT(crontab_of("\n@daily no-such-name /a").error(), AllOf(HasSubstr("line 2"), HasSubstr("--system")));
  EXPECT_THAT(crontab_of("@daily root /a\n@daily /b c").error(), HasSubstr("line 2 has none"));
  EXPECT_THAT(crontab_of("@daily root /a", false).error(), HasSubstr("the user 'root'"));
  EXPECT_EQ(crontab_of("@daily no-such-name /a", true).value().entries.at(0).command, "/a");
  EXPECT_EQ(crontab_of("@daily no-such-name /a", false).value().entries.at(0).command, "no-such-name /a");
  EXPECT_THAT(crontab_of("@daily /opt/a b", true).value().entries, IsEmpty());
}

TEST(Crontab, AWrongLineIsReportedAndTheOthersAreKept) {
  for (const auto& [line, cause] : Variables{{"61 * * * * ./a", "minute"},
                                             {"* * * * job", "day of the week"},
                                             {"* * * * * * ./a", "six fields"},
                                             {"0 0 12 * * ? ./a", "six fields"},
                                             {"0 0 12 1 * mon-fri ./a", "six fields"},
                                             {"* * * * * * * ./a", "seven fields"},
                                             {"0 0 12 * * ? 2030 ./a", "seven fields"},
                                             {"0 0 30 2 * ./a", "never fires"},
                                             {"@dayly ./a", "did you mean '@daily'"},
                                             {"@daily", "no command"},
                                             {"@daily -n ./a", "an option"},
                                             {"@daily ./a \\", "joins no lines"},
                                             {"@daily ./a\r@daily ./b", "U+000D"},
                                             {"@daily ./caf\xe9", "not UTF-8"},
                                             {"@daily\u00A0./a", "no-break space"},
                                             {"export A=1", "neither"}}) {
    const std::string text = "@daily ./first\n" + line + "\n@daily ./last\n";
    EXPECT_THAT(remarks_on(text), ElementsAre(AllOf(StartsWith("2 mistake"), HasSubstr(cause))));
    EXPECT_THAT(crontab_of(text).value().entries, SizeIs(2)) << line;
  }
}

TEST(Crontab, NoEntryIsImportedWithoutAVariableThatItWouldHave) {
  EXPECT_THAT(remarks_on("CRON_TZ=Seoul\n@daily ./a\nCRON_TZ=Europe/Paris\n@daily ./b\nA=\"x\" y\n@daily ./c"),
              ElementsAre(HasSubstr("'Asia/Seoul'"), "2 mistake: it depends on the variable in line 1",
                          StartsWith("5 mistake"), StartsWith("6 mistake")));
}

TEST(Crontab, WhatIsLeftOutOrMaySurpriseIsReportedByLine) {
  for (const auto& [line, remark] : Variables{{"MAILTO=ops", "left_out: MAILTO"},
                                              {"@reboot ./a", "left_out: @reboot"},
                                              {"RANDOM_DELAY=5", "left_out: RANDOM_DELAY"},
                                              {"# caf\xe9", "left_out: this comment"},
                                              {"CRON_TZ=UTC", "Debian's cron ignores"},
                                              {"TZ=UTC", "stay in Europe/Paris"},
                                              {"PATH=$PATH:/a", "not expanded"},
                                              {"PGPASSWORD=hunter2", "'secrets'"},
                                              {"@daily date +%F", "its input"},
                                              {"@daily psql -Xf a", "runs as in cron, but"},
                                              {"@daily ./a &> log", "background"},
                                              {"@daily screen -dm ./a", "killed"},
                                              {"@daily [ -x a ] && ./a", "fails the run"},
                                              {"@daily test -x a || ./b", "green"}}) {
    EXPECT_THAT(remarks_on("\n" + line),
                ElementsAre(AllOf(StartsWith("2 "), HasSubstr(remark), Not(HasSubstr("hunter2")))));
  }
  EXPECT_THAT(remarks_on("A=1\n@daily cd /a && ./b >> log 2>&1"), IsEmpty());
}

TEST(Crontab, AWeekdayMeansWhatItDoesToCronAndHasARemark) {
  for (const auto& [written, kept] :
       {std::pair{"0 3 * * 4#1", "0 3 * * 4"}, std::pair{"0 3 * * 1,4#1,5", "0 3 * * 1,4"},
        std::pair{"0 3 * * mon,THU-SUN", "0 3 * * mon"}, std::pair{"0 3 15 * 4-0", "0 3 15 * *"}}) {
    const std::string line = fmt::format("{} ./a\n", written);
    EXPECT_EQ(last_entry(line).schedule, kept);
    EXPECT_THAT(remarks_on(line), ElementsAre(AllOf(StartsWith("1 note: cron "), HasSubstr(kept))));
  }
  EXPECT_THAT(files_for("0 3 * * thu-sun ./a\n"), IsEmpty());
  EXPECT_THAT(remarks_on("0 3 * * thu-sun ./a\n"),
              ElementsAre(AllOf(StartsWith("1 left_out"), HasSubstr("never run"))));
  EXPECT_THAT(remarks_on("0 3 L * * ./a\n"), ElementsAre(HasSubstr("Debian's cron refuses")));
  EXPECT_THAT(remarks_on("0 3 * * sun-thu,4-7,0-0 ./a\n"), IsEmpty());
}

TEST(Crontab, AnIdIsNotTakenFromAProgramInAnotherLanguage) {
  EXPECT_EQ(crontab::id_for_command("test -x /usr/bin/renewer && perl -e 'sleep int(rand(600))' && renewer -q"),
            "renewer");
  EXPECT_EQ(crontab::id_for_command("python3 -u -c \"import time; time.sleep(9)\" && /opt/renew"), "renew");
  EXPECT_EQ(crontab::id_for_command("sh -c 'cd /srv && ./report'"), "report");
}

TEST(Crontab, ALargeFileIsRefused) {
  std::string entries;
  std::string variables;
  for (int i = 0; i <= 10'000; ++i) {
    entries += "@daily ./a\n";
    variables += fmt::format("A{}=1\n", i);
  }
  for (const std::string& text : {entries, variables, "A=" + std::string(kMiB / 2, 'a'), std::string(kMiB + 1, '#')})
    EXPECT_THAT(crontab_of(text, false).error(), HasSubstr("over the limit"));
}

TEST(Crontab, AnIdNamesWhatDoesTheWork) {
  for (const auto& [command, id] : Variables{
           {"/usr/local/bin/Backup.sh >> /var/log/b.log 2>&1", "backup"},
           {"cd /app && A=1 venv/bin/python3.11 manage.py clearsessions", "manage-clearsessions"},
           {"test -x /usr/sbin/anacron || { cd / && run-parts --report /etc/cron.daily; }", "run-parts-cron.daily"},
           {"sleep $((RANDOM % 60)); flock -n /tmp/a.lock nice -n 19 timeout 5m \"$HOME/sync\"", "sync"},
           {"mysqldump -p hunter2 | gzip > $(date +%F).gz", "mysqldump"},
           {"curl https://127.0.0.1/hunter2", "curl"},
           {"~/bin/_hidden.py # why", "hidden"},
           {"./수집.sh", "수집"},
           {"$JOB", "job"}})
    EXPECT_EQ(crontab::id_for_command(command), id) << command;
}

TEST(Crontab, BackgroundWorkIsToldFromOtherAmpersands) {
  for (const char* command : {"a &", "a & b", "(a&)", "a &>/dev/null", "sh -c 'a &'", "echo '\\' & b"})
    EXPECT_TRUE(crontab::runs_in_background(command, "/bin/sh")) << command;
  for (const char* command : {"a && b", "a 2>&1", "curl 'x?a&b'", "curl x?a\\&b", "a &> log", "a |& b"})
    EXPECT_FALSE(crontab::runs_in_background(command, "/bin/bash")) << command;
}

TEST(Crontab, IdsAreUniqueAndAnEntryIsImportedOnce) {
  crontab::ImportTarget target;
  target.add("Job-2", "");
  const Variables first = files_for("@daily ./job\n@daily ./job\n", target);
  ASSERT_THAT(first, ElementsAre(Pair("job", Not("")), Pair("job-3", Not(""))));
  for (const auto& [id, text] : first) target.add(id, text);
  EXPECT_THAT(files_for("@hourly ./job\n# Moved\n@daily ./job\n@daily ./job\n", target),
              ElementsAre(Pair("job", ""), Pair("job-3", ""), Pair("job-4", HasSubstr("@hourly"))));
}

}  // namespace
}  // namespace dagward::test
