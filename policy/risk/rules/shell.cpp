// Shells, their builtins, and the programs whose job is to start another.
#include "policy/risk/call.hpp"
#include "policy/risk/hazards.hpp"
#include "policy/risk/rules/areas.hpp"
#include "policy/risk/variables.hpp"
#include "policy/risk/word_list.hpp"

namespace sbx::judging {
namespace {

constexpr Hazard as_other_user{"privilege.sudo", Risk::high, "runs a command as root or as another user"};
constexpr Hazard other_root{"privilege.namespace", Risk::high, "enters another root directory or namespace"};
constexpr Hazard redefines{"shell.redefine", Risk::medium, "changes what later commands mean"};
constexpr Hazard erases_history{"shell.history", Risk::high, "erases the shell's history"};
constexpr Hazard loosens_sbx{"sbx.loosen", Risk::high, "grants what sbx would refuse, or drops its records"};
constexpr Hazard widens_sbx{"sbx.widen", Risk::medium, "gives a command more than sbx's policy does"};

// A file of shell code is not opened, but the script itself may have written it.
void inspect_script_file(Call& call) {
  const ProgramArguments& arguments = call.arguments();
  if (arguments.operands.empty()) return;
  const Word* file = arguments.operands[0];
  if (has_item("/dev/stdin /dev/fd/0 /proc/self/fd/0", file->text())) {
    call.run_input();
  } else if (const Word* content = call.content_of(*file)) {
    call.run_script(*content,
                    std::span(call.words()).subspan(static_cast<std::size_t>(file - call.words().data())));
  }
}

void inspect_shell(Call& call) {
  const ProgramArguments& arguments = call.arguments();
  if (arguments.has("-c")) {
    // As in `bash -c +x TEXT`, options may also start with a plus.
    const auto text = std::find_if(arguments.operands.begin(), arguments.operands.end(),
                                   [](const Word* word) { return !word->text().starts_with('+'); });
    if (text == arguments.operands.end()) return;
    call.run_script(
        **text, std::span(call.words()).subspan(static_cast<std::size_t>(*text - call.words().data()) + 1));
    return;
  }
  if (arguments.has("-n")) return;
  if ((arguments.has("-s") || arguments.meet("$")) && call.run_input()) {
    if (arguments.has("-i") && !call.context().input->is_known()) call.note(hazard::steered_shell);
    return;
  }
  call.note(hazard::runs_code);
  inspect_script_file(call);
}

void inspect_export(Call& call) {
  for (const Word* operand : call.arguments().operands) {
    const std::size_t equals = operand->text().find('=');
    if (equals == std::string_view::npos) continue;
    const Assignment assignment{std::string(operand->text().substr(0, equals)), operand->slice(equals + 1)};
    const VariableEffect effect = effect_of(assignment);
    if (effect != VariableEffect::none) call.note(redefines);
    if (effect == VariableEffect::runs_script) call.run_script(script_in(assignment));
  }
}

void inspect_alias(Call& call) {
  for (const Word* operand : call.arguments().operands) {
    const std::size_t equals = operand->text().find('=');
    if (equals != std::string_view::npos) call.run_script(operand->slice(equals + 1));
  }
}

constexpr Syntax shell_syntaxes[] = {
    {"sh bash dash ash zsh ksh mksh rbash csh tcsh", "", "- -o= -O= --rcfile|--init-file=source --login",
     "code", 0, inspect_shell},
    {"fish", "", "-c|--command=script -C|--init-command=script", "code"},
    {"source .", "", "", "code", 0, inspect_script_file},
    {"alias", "", "", "text*", 0, inspect_alias},
    {"eval", "", "", "line"},
    {"trap", "", "", "script"},
    {"echo : true false test [ [[ cd pushd popd dirs pwd set shopt unset shift exit return break continue "
     "wait jobs umask ulimit type which whereis whence hash read getopts let times sleep unalias",
     "", "", "text*"},
    {"printf", "", "-v=", "rest"},
    {"export declare typeset local readonly", "", "", "text*", 0, inspect_export},

    {"env", "",
     "-|-i|--ignore-environment -u|--unset= -C|--chdir=directory -S|--split-string=line -a|--argv0= "
     "-0|--null",
     "env_command"},
    {"command builtin nohup setsid busybox toybox chronic unbuffer caffeinate eatmydata fakeroot ccache "
     "sccache tini dumb-init catchsegv linux32 linux64 proxychains proxychains4 torsocks dbus-run-session",
     "", "", "command"},
    {"exec", "", "-a=", "command"},
    {"nice", "", "-n|--adjustment=", "command"},
    {"ionice", "", "-c|--class= -n|--classdata= -p|--pid= -P|--pgid= -u|--uid=", "command"},
    {"chrt taskset", "", "-p|--pid", "text command"},
    {"numactl", "", "-N|--cpunodebind= -m|--membind= -C|--physcpubind= -i|--interleave=", "command"},
    {"prlimit", "", "-p|--pid=", "command"},
    {"stdbuf", "", "-i|--input= -o|--output= -e|--error=", "command"},
    {"time", "", "-f|--format= -o|--output=replace", "command"},
    {"timeout", "", "-s|--signal= -k|--kill-after=", "text command"},
    {"faketime", "", "", "text command"},
    {"flock", "", "-w|--wait|--timeout= -E|--conflict-exit-code= -c|--command=script", "text command"},
    {"watch", "", "-n|--interval= -d|--differences=? -q|--equexit= -x|--exec", "line"},
    {"script", "", "-c|--command=script", "replace"},
    {"hyperfine", "",
     "-w|--warmup= -r|--runs= -p|--prepare=script -s|--setup=script -c|--cleanup=script "
     "--export-json=replace",
     "script*"},
    {"xargs", "",
     "-a|--arg-file=read -d|--delimiter= -E= -e|--eof=? -I= -i|--replace=? -L= -l|--max-lines=? "
     "-n|--max-args= -P|--max-procs= -s|--max-chars= --process-slot-var= -0|--null",
     "rest", 0, inspect_xargs},
    // The switches are listed where they would else pass for abbreviations.
    {"parallel env_parallel sem", "",
     "-j|--jobs|-P|--max-procs= -n|-N|--max-args|--max-replace-args= -L= -I= -i|--replace=? -S|--sshlogin= "
     "-a|--arg-file=read -d|--delimiter= -C|--colsep|--col-sep= -E= -s|--max-chars= -J|--profile= "
     "--results|--result|--res=write --joblog|--jl=write --tmpdir|--tempdir= --workdir|--work-dir|--wd= "
     "--sshloginfile|--slf=read --basefile|--bf=read --transferfile|--tf= --return= --trc= --env= "
     "--ssh=script "
     "--halt|--halt-on-error= --timeout= --delay= --sshdelay= --retries= --load= --memfree= --memsuspend= "
     "--nice= "
     "--limit= --tagstring|--tag-string= --ctagstring= --header= --block|--block-size= --block-timeout|--bt= "
     "--recstart= --recend= --trim= --rpl= --parens= --filter= --group-by= --shard= --bin= "
     "--template|--tmpl= "
     "--termseq= --arg-sep= --arg-file-sep= --process-slot-var= --total-jobs|--total= --rsync-opts= "
     "--id|--semaphorename= --semaphoretimeout|--st= --sqlmaster= --sqlworker= --sqlandworker= "
     "--compress-program=script --decompress-program=script --extensionreplace|--er= "
     "--basenamereplace|--bnr= "
     "--dirnamereplace|--dnr= --basenameextensionreplace|--bner= --seqreplace= --slotreplace= "
     "--tag --ctag --group --transfer --compress --semaphore",
     "rest", 0, inspect_parallel},
    {"strace ltrace", "",
     "-o|--output=replace -e= -p|--attach= -s= -u= -E|--env=assign -P= -a= -b= -I= -X=", "command"},
    {"valgrind entr", "", "", "command"},
    {"xvfb-run", "", "-s|--server-args= -n|--server-num= -e= -f= -w=", "command"},
    {"cross-env", "", "", "env_command", Syntax::runner},

    {"sudo", "",
     "-u|--user= -g|--group= -p|--prompt= -C|--close-from= -D|--chdir=directory -R|--chroot= -r|--role= "
     "-t|--type= -T|--command-timeout= -U|--other-user= -h|--host= -E|--preserve-env -i|--login -s|--shell",
     "env_command", 0, inspect_login},
    {"doas pkexec run0", "", "-u|--user= -C=", "command"},
    {"su", "", "- -c|--command|--session-command=script -s|--shell= -g|--group= -G=", "text*", 0,
     inspect_login},
    {"runuser", "", "- -c|--command=script -u|--user= -s|--shell= -g|--group= -G=", "text*"},
    {"gosu su-exec chroot", "", "--userspec= --groups=", "text command"},
    {"sg", "", "-c=script", "text line"},
    {"sudoedit", "", "-u|--user=", "write*"},
    {"nsenter unshare setpriv systemd-run", "",
     "-t|--target= -S|--setuid= -G|--setgid= --reuid= --regid= --groups= --unit= --property=", "command"},

    {"sbx", "", "", "text*", Syntax::verbs},
    {"sbx", "run|learn",
     "-c=script -C=directory -e|--env=assign --report=replace --policy= --profile= --workspace= --backend= "
     "--image= --read=read --write= --protect= --deny= --net= --allow-host= --publish= --secret= --timeout= "
     "--memory= --cpu-time= --processes= --file-size= --max-output= --wait-approval= --box= --name= "
     "--retries= --tag= --session= --fd= --overlay= --login= --ssh= --socket= --device= --dry-run --host",
     "command"},
};

constexpr Rule shell_rules[] = {
    {"sh bash dash ash zsh ksh mksh rbash csh tcsh", "--rcfile", hazard::runs_code},
    {"sh bash dash ash zsh ksh mksh rbash csh tcsh", "-c", hazard::wrapper, "rest"},
    {"sh bash dash ash zsh ksh mksh rbash csh tcsh", "-n -i", hazard::runs_code},
    {"sh bash dash ash zsh ksh mksh rbash csh tcsh eval", "", hazard::wrapper},
    {"fish", "--command", hazard::wrapper},
    {"source . fish", "", hazard::runs_code},
    {"trap", "-l|-p", hazard::builtin, "text*"},
    {"trap", "[-]|[0-9]|[0-9][0-9]", hazard::builtin, "text*"},
    {"trap", "", hazard::builtin},

    {"alias", "... *=*", redefines},
    {"hash", "-p", redefines},
    {"printf", "-v=PATH|-v=LD_*", redefines},
    {"read", "... PATH|LD_*", redefines},
    {"enable bind complete", "", redefines},
    {"history", "-c|-d", erases_history},
    {"history", "!-w|-a", hazard::builtin},
    {"echo printf : true false test [ [[ cd pushd popd dirs pwd set shopt unset shift exit return break "
     "continue wait jobs umask ulimit type hash read getopts let times alias unalias export declare typeset "
     "local readonly help caller disown fg bg logout",
     "", hazard::builtin},
    {"mapfile readarray", "!-C", hazard::builtin},
    {"which whereis whence sleep", "", hazard::reads},
    {"command", "-v|-V", hazard::builtin, "rest"},
    {"exec", "$", hazard::builtin},

    {"ionice chrt taskset prlimit", "--pid|--pgid|--uid", hazard::changes, "rest"},
    {"ccache sccache", "$", hazard::changes},
    {"busybox toybox", "--install", hazard::configures, "rest"},
    {"watch", "--exec", hazard::wrapper, "command"},
    {"strace ltrace", "--attach|--output=[^a-zA-Z0-9./]*", hazard::changes},
    {"env command builtin exec nohup setsid busybox toybox chronic unbuffer caffeinate eatmydata fakeroot "
     "ccache sccache tini dumb-init catchsegv linux32 linux64 nice ionice chrt taskset numactl prlimit "
     "stdbuf time timeout faketime flock watch xargs strace ltrace",
     "", hazard::wrapper},
    {"script hyperfine parallel env_parallel sem valgrind entr xvfb-run cross-env dbus-run-session", "",
     hazard::runs_code},
    {"proxychains proxychains4 torsocks", "", hazard::network},

    {"runuser", "--user", as_other_user, "command"},
    {"sudo", "-e|--edit", as_other_user, "write*"},
    {"sudo doas pkexec run0 su runuser gosu su-exec sg newgrp sudoedit setpriv systemd-run", "",
     as_other_user},
    {"chroot nsenter pivot_root", "", other_root},
    {"unshare", "", hazard::changes},

    {"sbx", "run --dry-run", hazard::dry_run, "rest"},
    {"sbx", "run|learn --host", loosens_sbx},
    {"sbx",
     "run|learn|shell|agent|mcp "
     "--write|--net|--allow-host|--allow-http|--allow-push|--publish|--secret|--policy|--image|--approve|"
     "--overlay|--login|--ssh|--sign|--socket|--device|--gpu|--user-namespaces|--backend=none",
     widens_sbx},
    {"sbx", "run", hazard::wrapper},
    {"sbx", "hook install|remove", loosens_sbx},
    {"sbx", "allow", loosens_sbx},
    {"sbx", "policy|approvals|audit trust|grant|prune", loosens_sbx},
    {"sbx", "check|doctor|why|ps|logs|wait|completions|help", hazard::reads},
    {"sbx", "policy|approvals|audit|box show|check|schema|list|stats|tail|replay|verify|diff", hazard::reads},
    {"sbx", "audit|approvals $", hazard::reads},
};

}  // namespace

void inspect_login(Call& call) {
  if (call.inner_commands().empty() && (call.program().name != "sudo" || call.arguments().has("-i|-s")))
    call.run_input();
}

constinit const Area shell_area = area_of<shell_syntaxes, shell_rules>;

}  // namespace sbx::judging
