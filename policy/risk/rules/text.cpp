// Programs that search, filter and show text.
#include "policy/risk/hazards.hpp"
#include "policy/risk/rules/areas.hpp"

namespace sbx::judging {
namespace {

constexpr std::string_view file_readers =
    "cat tac nl head tail wc od hexdump hd strings rev fold fmt pr expand unexpand column col colrm paste "
    "join comm cut tsort ptx look cmp diff diff3 colordiff diffstat base32 base64 basenc cksum sum md5sum "
    "sha1sum sha224sum sha256sum sha384sum sha512sum b2sum b3sum shasum zcat bzcat xzcat zstdcat lz4cat "
    "zdiff zcmp zless zmore more most nm objdump readelf size addr2line c++filt cloc tokei scc pdfinfo ldd "
    "wdiff dwdiff csvlook csvcut csvstat pv identify mediainfo";
constexpr std::string_view searchers = "grep egrep fgrep rgrep zgrep zegrep bzgrep xzgrep pcregrep pcre2grep";
constexpr std::string_view printers =
    "tr seq yes expr factor numfmt bc cal ncal tput clear figlet getopt envsubst uuidgen";
constexpr std::string_view awks = "awk gawk mawk nawk";

constexpr Syntax text_syntaxes[] = {
    {searchers, "",
     "-e|--regexp= -f|--file=read -m|--max-count= -A|--after-context= -B|--before-context= -C|--context= "
     "-d= -D= --include= --exclude= --exclude-dir= -r|-R|--recursive -i|--ignore-case",
     "text read*"},
    {"rg", "",
     "-e|--regexp= -f|--file=read -g|--glob= --iglob= -t|--type= -T|--type-not= -m|--max-count= -A= -B= -C= "
     "-r|--replace= -j= -M= -E= --pre=script --pre-glob= --hostname-bin=script",
     "text read*"},
    {"ag ack", "", "--pager=script -G= -A= -B= -C=", "text read*"},
    {"find", "", "", "text*", Syntax::whole_words, inspect_find},
    {"fd fdfind", "",
     "-x|--exec=rest -X|--exec-batch=rest -e|--extension= -t|--type= -d|--max-depth= -E|--exclude=", "text*",
     0, inspect_fd},
    {"sed gsed", "", "-e|--expression= -f|--file=read -i|--in-place=? -l|--line-length= -n|--quiet|--silent",
     "text read*", 0, inspect_sed},
    {awks, "",
     "-F|--field-separator= -v|--assign= -f|--file=read -e|--source= -i|--include= -l|--load= -E|--exec= "
     "-o|--pretty-print=? -p|--profile=? -d|--dump-variables=? -D|--debug=? -W=",
     "text read*", 0, inspect_awk},
    {"sort", "",
     "-o|--output=replace -k|--key= -t|--field-separator= -S|--buffer-size= -T|--temporary-directory= "
     "--compress-program=script --files0-from=read"},
    {"shuf", "", "-o|--output=replace -n|--head-count= -i|--input-range="},
    {"iconv sdiff", "", "-o|--output=replace -f|--from-code= -t|--to-code= --diff-program=script"},
    {"base64", "", "-o|--output=replace -w|--wrap="},
    {"diffstat", "", "-o=replace"},
    {"cloc scc", "", "-o|--out|--output|--report-file=replace"},
    {"nm", "", "--plugin=script"},
    {"uniq", "", "-f|--skip-fields= -s|--skip-chars= -w|--check-chars=", "read replace"},
    {"xxd", "", "-l|-len= -s|-seek= -c|-cols= -g= -o= -n|-name= -R=", "read replace", Syntax::whole_words},
    {"jq gojq", "", "-f|--from-file --indent=", "text read*"},
    {"yq", "", "-i|--inplace|--in-place -s|--split-exp -o= -p= -I=", "read*"},
    {"xmllint", "", "-o|--output=replace --xpath= --shell", "read*", Syntax::whole_words},
    {"less", "",
     "-o|-O|--log-file|--LOG-FILE=replace -p= -P= -k|--lesskey-file|--lesskey-src|--lesskey-content="},
    {"bat batcat", "", "--pager=script -l|--language="},
    {"man", "", "-P|--pager=script -H|--html=? -C|--config-file=", "text*"},
    {"info", "", "-o|--output=replace", "text*"},
    {printers, "", "", "text*"},
    {"vi vim nvim ex ed nano pico emacs micro hx dos2unix unix2dos", "", "-c= -u= -S=", "write*"},
};

constexpr Rule text_rules[] = {
    {file_readers, "", hazard::reads},
    {printers, "", hazard::reads},
    {searchers, "--recursive --regexp|--file", hazard::reads, "search*"},
    {searchers, "--recursive", hazard::reads, "text search*"},
    {"rg ag", "--hidden|-u|-. !--files", hazard::reads, "text search*"},
    {searchers, "--regexp|--file", hazard::reads, "read*"},
    {searchers, "", hazard::reads},
    {"rg", "--regexp|--file", hazard::reads, "read*"},
    {"ack", "--output|--ackrc", hazard::runs_code},

    {"sed gsed", "--in-place --expression|--file", hazard::writes, "write*"},
    {"sed gsed", "--in-place", hazard::writes, "text write*"},
    {"sed gsed", "--file", hazard::runs_code, "read*"},
    {"sed gsed", "--expression", hazard::reads, "read*"},
    {awks, "--include=inplace*", hazard::writes, "text write*"},
    {awks, "--file|--include|--load|--exec|--debug|-W", hazard::runs_code, "read*"},
    {awks, "--pretty-print|--profile|--dump-variables", hazard::writes},
    {awks, "--source", hazard::reads, "read*"},
    {awks, "", hazard::reads},

    {"yq", "--inplace|--split-exp", hazard::writes, "text* write"},
    {"xmllint", "--shell", hazard::changes},
    {"less", "--lesskey-file", hazard::runs_code},
    {"less", "... +*[^+0-9A-Za-z/?]*", hazard::runs_code},
    {"man", "--html|--config-file", hazard::runs_code},
    {"bat batcat", "cache", hazard::writes},
    {"rg ag ack find fd fdfind sed gsed sort shuf iconv sdiff uniq xxd jq gojq yq xmllint less bat batcat "
     "man info apropos whatis shellcheck",
     "", hazard::reads},
    {"vi vim nvim ex ed nano pico emacs micro hx dos2unix unix2dos", "", hazard::writes},
};

}  // namespace

constinit const Area text_area = area_of<text_syntaxes, text_rules>;

}  // namespace sbx::judging
